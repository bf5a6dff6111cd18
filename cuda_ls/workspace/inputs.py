"""What a result was worked out from: the questions that were asked of the project, and their answers.

A result holds for exactly as long as each of its questions has the same answer. Questions and answers are
strings, so a record can go to another process or to disk.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, TypeVar, TypeVarTuple, cast
from weakref import WeakKeyDictionary

from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source

_Arguments = TypeVarTuple("_Arguments")
_Answer = TypeVar("_Answer")

Question = tuple[str, ...]
"""Its kind, then its arguments: `("text", path)`."""
Record = dict[Question, str]
"""A digest of each question's answer, in the order of asking."""

_TEXT = "text"
_UNSETTLED = "unsettled"
"""Equal to no digest: the answer changed while the result was being worked out."""


class Inputs:
    """A record that is being written, with those of the earlier results that were used."""

    def __init__(self, record: Record | None = None) -> None:
        self._record = record or {}
        self._parts: dict[Inputs, None] = {}

    def note(self, question: Question, digest: str) -> None:
        if self._record.setdefault(question, digest) != digest:
            self._record[question] = _UNSETTLED

    def add(self, part: "Inputs") -> None:
        self._parts[part] = None

    def revoke(self) -> None:
        """The result is gone, so neither it nor what used it holds, whatever the files are."""
        self._record = dict.fromkeys(self._record, _UNSETTLED)

    def answers(self) -> Iterator[tuple[Question, str]]:
        yield from self._record.items()
        for part in self._parts:
            yield from part.answers()

    def record(self) -> Record:
        whole = Inputs()
        for question, digest in self.answers():
            whole.note(question, digest)
        return whole._record


class Recorder:
    """Notes every file that is read, and every `question` that is asked, while something is `recording`."""

    def __init__(self, files: Files) -> None:
        self.current: Inputs | None = None
        self._files = files
        self._askers: dict[str, Callable[..., object]] = {_TEXT: self._read}
        self._digests: WeakKeyDictionary[Source, str] = WeakKeyDictionary()
        self._now: Record | None = None
        self._facts: dict[Question, tuple[Inputs, Any]] = {}
        files.observer = self._note_text

    def question(self, kind: str, ask: Callable[[*_Arguments], _Answer]) -> Callable[[*_Arguments], _Answer]:
        """`ask`, with its answer noted in place of what it reads. Its arguments are strings.

        So a build file can be edited, and a result holds if the settings come out the same.
        """
        self._askers[kind] = ask

        def noted(*arguments: *_Arguments) -> _Answer:
            with self._using(None):
                answer = ask(*arguments)
            if self.current:
                self.current.note((kind, *cast(Question, arguments)), self._digest(answer))
            return answer

        return noted

    @contextmanager
    def recording(self) -> Iterator[Inputs]:
        """What is recorded within another recording is part of that one too."""
        inputs = Inputs()
        self.use(inputs)
        with self.moment(), self._using(inputs):
            yield inputs

    def use(self, inputs: Inputs) -> None:
        """An earlier result goes into the one that is being recorded."""
        if self.current:
            self.current.add(inputs)

    def holds(self, inputs: Inputs) -> bool:
        with self.moment(), self._using(None):
            return all(self._answer(question) == digest for question, digest in inputs.answers())

    def fact(self, name: Question, work_out: Callable[[], _Answer]) -> _Answer:
        """Plain data, which is worked out again only when its own inputs no longer hold."""
        known = self._facts.get(name)
        if not (known and self.holds(known[0])):
            with self._using(None), self.recording() as inputs:
                value = work_out()
            known = self._facts[name] = Inputs(inputs.record()), value
        self.use(known[0])
        return cast(_Answer, known[1])

    @contextmanager
    def moment(self, is_new: bool = False) -> Iterator[None]:
        """Within one, files are taken not to change, so `holds` asks each question only once."""
        outer = self._now
        if outer is None or is_new:
            self._now = {}
        try:
            yield
        finally:
            self._now = outer

    @contextmanager
    def _using(self, inputs: Inputs | None) -> Iterator[None]:
        outer, self.current = self.current, inputs
        try:
            yield
        finally:
            self.current = outer

    def _answer(self, question: Question) -> str | None:
        """None if asking fails. The check that follows reports that."""
        assert self._now is not None
        if question not in self._now:
            try:
                self._now[question] = self._digest(self._askers[question[0]](*question[1:]))
            except Exception:
                return None
        return self._now[question]

    def _read(self, path: str) -> Source | InputError | None:
        try:
            return self._files.read(path)
        except InputError as error:
            return error

    def _note_text(self, path: str, answer: Source | InputError | None) -> None:
        if self.current:
            self.current.note((_TEXT, path), self._digest(answer))

    def _digest(self, answer: object) -> str:
        if answer is None:
            return ""
        if not isinstance(answer, Source):
            return digest(_spelled(answer))
        if answer not in self._digests:
            self._digests[answer] = digest(f"{answer.path}\0{answer.codec}\0{answer.bom}{answer.text}")
        return self._digests[answer]


def digest(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def _spelled(value: object) -> str:
    """As `repr`, but the same in every process, whatever order it gives a set."""
    if isinstance(value, (tuple, list)):
        return f"({','.join(map(_spelled, value))})"
    if isinstance(value, dict):
        return _spelled(sorted(map(_spelled, value.items())))
    if isinstance(value, (set, frozenset)):
        return _spelled(sorted(map(_spelled, value)))
    return repr(value)
