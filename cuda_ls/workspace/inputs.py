"""What a result was worked out from: the questions that were asked of the project, and their answers.

A result holds for exactly as long as each of its questions has the same answer. Questions and answers are
strings, so a record can go to another process or to disk.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import sha256
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple, cast
from weakref import WeakKeyDictionary

from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source

if TYPE_CHECKING:
    from cuda_ls.workspace.cache import Cache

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
        """From now on neither the result nor what used it holds, whatever the files are."""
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
        self.cache: Cache | None = None
        self._files = files
        self._askers: dict[str, Callable[..., object]] = {_TEXT: self._read}
        self._digests: WeakKeyDictionary[Source, str] = WeakKeyDictionary()
        self._now: dict[Question, tuple[object, str]] | None = None
        self._facts: dict[Question, tuple[Inputs, Any]] = {}
        self._assumed: set[Question] = set()
        self._trial: Inputs | None = None
        files.observer = self._note_text

    def question(self, kind: str, ask: Callable[[*_Arguments], _Answer]) -> Callable[[*_Arguments], _Answer]:
        """`ask`, with its answer noted in place of what it reads. Its arguments are strings.

        So a build file can be edited, and a result holds if the settings come out the same.
        """
        self._askers[kind] = ask

        def noted(*arguments: *_Arguments) -> _Answer:
            if self._now is None:
                return ask(*arguments)
            question = kind, *cast(Question, arguments)
            answer, digest = self._ask(question)
            if self.current:
                self.current.note(question, digest)
            return cast(_Answer, answer)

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
        with self.moment():
            return all(self._answer(question) == digest for question, digest in inputs.answers())

    def fact(self, name: Question, work_out: Callable[[], _Answer], variant: object = None) -> _Answer:
        """Plain data, which is worked out again only when its own inputs no longer hold.

        The cache on disk keeps one value for each `variant`.
        """
        known = self._facts.get(name)
        if not (known and self.holds(known[0])):
            stored_as = *name, digest_of(variant)
            known = self.load(stored_as)
            if known is None:
                with self._using(None), self.recording() as inputs:
                    value = work_out()
                known = Inputs(inputs.record()), value
                self.store(stored_as, *known)
            self._facts[name] = known
        self.use(known[0])
        # What the fact is for the real text says nothing of what it is for the assumed one.
        if self._trial and any(question in self._assumed for question, _ in known[0].answers()):
            self._trial.add(known[0])
        return cast(_Answer, known[1])

    def load(self, name: Question) -> tuple[Inputs, Any] | None:
        """From the cache on disk, if its inputs hold."""
        stored = self.cache.get(name) if self.cache else None
        if stored is None:
            return None
        answers, value = stored
        inputs = Inputs({tuple(question): answer for *question, answer in answers})
        return (inputs, value) if self.holds(inputs) else None

    def store(self, name: Question, inputs: Inputs, value: object) -> None:
        if self.cache and not self._assumed:
            self.cache.put(
                name, ([(*question, answer) for question, answer in inputs.record().items()], value)
            )

    @contextmanager
    def moment(self) -> Iterator[None]:
        """Within one, files are taken not to change, so each question is asked only once."""
        outer = self._now
        self._now = {} if outer is None else outer
        try:
            yield
        finally:
            self._now = outer

    @contextmanager
    def assuming(self, sources: dict[str, Source]) -> Iterator[None]:
        """As if these were the files' texts. What is asked meanwhile is recorded with its real answer."""
        files, trial = self._files, Inputs()
        outer = files.buffers, self._now, self._assumed, self._trial
        files.buffers, self._now, self._trial = files.buffers | sources, {}, trial
        self._assumed = self._assumed | {(_TEXT, path) for path in sources}
        try:
            with self._using(trial):
                yield
        finally:
            files.buffers, self._now, self._assumed, self._trial = outer
            if inputs := self.current:
                for question, answer in trial.answers():
                    real = None if answer == _UNSETTLED else self._answer(question)
                    inputs.note(question, _UNSETTLED if real is None else real)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For other work that is done in the middle of a recording, and that may change the files."""
        outer = self.current, self._now
        self.current = self._now = None
        try:
            yield
        finally:
            self.current, self._now = outer

    @property
    def is_assuming(self) -> bool:
        return self._trial is not None

    @contextmanager
    def _using(self, inputs: Inputs | None) -> Iterator[None]:
        outer, self.current = self.current, inputs
        try:
            yield
        finally:
            self.current = outer

    def _ask(self, question: Question) -> tuple[object, str]:
        """The answer, and its digest."""
        assert self._now is not None
        if question not in self._now:
            with self._using(None):
                answer = self._askers[question[0]](*question[1:])
            self._now[question] = answer, self._digest(answer)
        return self._now[question]

    def _answer(self, question: Question) -> str | None:
        """Its digest, or None if asking fails. The check that follows reports that."""
        try:
            return self._ask(question)[1]
        except Exception:
            return None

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
            return digest_of(answer)
        if answer not in self._digests:
            self._digests[answer] = _hashed(f"{answer.path}\0{answer.codec}\0{answer.bom}{answer.text}")
        return self._digests[answer]


def digest_of(value: object) -> str:
    return _hashed(_spelled(value))


def _hashed(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def _spelled(value: object) -> str:
    """As `repr`, but the same in every process, whatever order it gives a set."""
    if isinstance(value, (tuple, list)):
        return f"({','.join(map(_spelled, value))})"
    if isinstance(value, dict):
        return "{" + ",".join(sorted(map(_spelled, value.items()))) + "}"
    if isinstance(value, (set, frozenset)):
        return _spelled_set(frozenset(value))
    return repr(value)


@lru_cache(maxsize=64)
def _spelled_set(members: frozenset[object]) -> str:
    """Every file's settings have the same set of rules."""
    return "{" + ",".join(sorted(map(_spelled, members))) + "}"
