"""Values that reading cannot work out.

Each is one private-use character in an ordinary string, so it travels through every operation of a
build language. It makes the arch unknown only if it reaches the compiler in a place where it could matter.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice, product
from typing import NamedTuple, TypeVar

from cuda_ls.cuda.flags import read_options
from cuda_ls.project.builds.traced import TooComplex, concat, group, join, shared_length, split, substitute

HOLE = re.compile("[\U000f0000-\U000ffffd]")
_FIRST, _MAX_DOUBTS, _MAX_VALUES = 0xF0000, 0xFFFD, 32
_SEPARATORS = " \t;"
_ARCH_WORDS = re.compile(r"(?<![^\s;])(?:-(?:arch|gencode)[ =;][^\s;]+|\$\((?i:\w*(?:arch|gencode)\w*)\))")

Key = TypeVar("Key")


class Fork(NamedTuple):
    """A condition that cannot be decided, so that both of its sides are followed."""

    number: int
    reason: str


Sides = frozenset[tuple[Fork, bool]]
"""The side of each fork on which something happens."""


class Doubt(NamedTuple):
    reason: str
    options: tuple[str, ...] | None
    """What it may be, where the fork's condition holds and where not. None: anything."""
    fork: Fork | None = None
    harmless: bool = False
    """It may be anything but a flag that chooses the arch."""


def is_known(text: str) -> bool:
    return text.isascii() or not HOLE.search(text)


class Doubts:
    def __init__(self) -> None:
        self._doubts: dict[str, Doubt] = {}
        self._forks = count()

    def new(self, doubt: Doubt) -> str:
        if len(self._doubts) >= _MAX_DOUBTS:
            raise TooComplex
        hole = chr(_FIRST + len(self._doubts))
        self._doubts[hole] = doubt
        return hole

    def anything(self, reason: str, harmless: bool = False) -> str:
        return self.new(Doubt(reason, None, harmless=harmless))

    def one_of(self, reason: str, *options: str) -> str:
        return self.new(Doubt(reason, options))

    def derived(self, *texts: str) -> str:
        """The result of an operation on texts, some of which are in doubt."""
        text = " ".join(texts)
        harmless = not self.may_hold(text, r"(?i)arch|gencode|sm_|compute_")
        return self.anything(self.why(text) or "", harmless)

    def fork(self, reason: str) -> Fork:
        return Fork(next(self._forks), reason)

    def fork_at(self, where: str, cause: str | None) -> Fork:
        """Only the first cause is kept: the conditions in between add nothing but length."""
        cause = re.sub(r"^it depends on the condition at [^ ]+: ", "", cause or "")
        return self.fork(f"it depends on the condition at {where}" + (f": {cause}" if cause else ""))

    def either_side(self, fork: Fork, taken: str, other: str) -> str:
        return self.new(Doubt(fork.reason, (taken, other), fork))

    def within(self, text: str) -> Iterator[Doubt]:
        return (self._doubts[hole] for hole in HOLE.findall(text) if hole in self._doubts)

    def why(self, text: str) -> str | None:
        return next((doubt.reason for doubt in self.within(text)), None)

    def merge(self, fork: Fork, taken: str, other: str) -> str:
        """One text for both sides of a fork. Whole words that they share at either end stay known."""
        if taken == other:
            return taken
        head = _shared_words(taken, other)
        tail = _shared_words(taken[head:][::-1], other[head:][::-1])
        first, second = (text[head : len(text) - tail] for text in (taken, other))
        hole = self._around_shared(fork, first, second) or self.either_side(fork, first, second)
        # Where one side ends, its separator is the other's: without it, the hole would join a known word.
        before = (first or second)[0] if head and taken[head - 1] not in _SEPARATORS else ""
        after = (first or second)[-1] if tail and taken[-tail] not in _SEPARATORS else ""
        return concat([taken[:head], before, hole, after, taken[len(taken) - tail :]])

    def _around_shared(self, fork: Fork, taken: str, other: str) -> str | None:
        """Keeps the arch known in `-G -arch=sm_86 -g` against `-O2 -arch=sm_86`."""
        found = [_ARCH_WORDS.search(text) for text in (taken, other)]
        if not (found[0] and found[1]) or found[0][0] != found[1][0]:
            return None
        before = [text[: match.start()] for text, match in ((taken, found[0]), (other, found[1]))]
        if not all(map(_is_balanced, [*before, found[0][0]])):
            return None
        after = [taken[found[0].end() :], other[found[1].end() :]]
        separator = ";" if ";" in taken + other else " "
        return join(separator, [self.merge(fork, *before), group(found[0]), self.merge(fork, *after)])

    def merge_tables(self, fork: Fork, taken: dict[Key, str], other: dict[Key, str]) -> dict[Key, str]:
        merged = other | taken
        for key in sorted({key for key, _ in taken.items() ^ other.items()}, key=str):
            merged[key] = self.merge(fork, taken.get(key, ""), other.get(key, ""))
        return merged

    def transform(self, text: str, change: Callable[[str], str]) -> str:
        """Apply a change to whatever each hole may be."""

        def changed(match: re.Match[str]) -> str:
            doubt = self._doubts.get(match[0])
            if doubt is None or doubt.options is None:
                return match[0]
            options = tuple(map(change, doubt.options))
            if len(set(options)) == 1:
                return options[0]
            return match[0] if options == doubt.options else self.new(doubt._replace(options=options))

        return text if text.isascii() else substitute(text, HOLE, changed)

    def settle(self, text: str, sides: Sides) -> str:
        """The text as it is for something that exists only on these sides of their forks."""
        settled: dict[str, str] = {}
        side_of = dict(sides)

        def inner(match: re.Match[str]) -> str:
            hole, doubt = match[0], self._doubts.get(match[0])
            if hole not in settled:
                if doubt and doubt.options and doubt.fork in side_of:
                    settled[hole] = outer(doubt.options[0 if side_of[doubt.fork] else 1])
                else:
                    settled[hole] = self.transform(hole, outer)
            return settled[hole]

        def outer(part: str) -> str:
            return substitute(part, HOLE, inner)

        return outer(text) if sides and not text.isascii() else text

    def values(self, text: str) -> list[str] | None:
        """All that the text may be. None if there is no telling, or too many."""
        done: list[str] = []
        open_texts = [text]
        for _ in range(4 * _MAX_VALUES):
            if not open_texts:
                return done
            text = open_texts.pop()
            if not (hole := HOLE.search(text)):
                done.append(text)
            elif (doubt := self._doubts.get(hole[0])) and doubt.options:
                open_texts += [text.replace(hole[0], option) for option in doubt.options]
            else:
                return None
        return None

    def decide(self, test: Callable[..., bool | None], *texts: str) -> bool | None:
        """The test's answer, if that is the same whatever the texts may be."""
        if all(map(is_known, texts)):
            return test(*texts)
        values = [self.values(text) or [] for text in texts]
        answers = {test(*case) for case in islice(product(*values), _MAX_VALUES**2)}
        return answers.pop() if len(answers) == 1 else None

    def _reachable(self, text: str) -> Iterator[tuple[Doubt, str]]:
        """Each text that a hole may stand for, at any depth, with the doubt that leads to it."""
        seen, texts = set(), [text]
        while texts:
            for hole in HOLE.findall(texts.pop()):
                if hole not in seen and (doubt := self._doubts.get(hole)):
                    seen.add(hole)
                    texts += doubt.options or ()
                    yield from ((doubt, option) for option in doubt.options or ())

    def possible_words(self, text: str, separator: str = r"[;\s]+") -> list[str]:
        """The words that are there on any side of a fork."""
        texts = [text, *(option for _, option in self._reachable(text))]
        return [word for part in texts for word in split(part, separator) if word]

    def may_be_anything(self, text: str) -> str | None:
        """Why a hole could bring in any flag at all, if one could."""
        for part in (text, *(option for _, option in self._reachable(text))):
            for word in _loose_words(re.split(r"[;\s]+", part)):
                # A hole inside a word is part of a path or of some flag's value.
                if not HOLE.sub("", word):
                    for doubt in self.within(word):
                        if doubt.options is None and not doubt.harmless:
                            return doubt.reason
        return None

    def may_hold(self, text: str, pattern: str) -> str | None:
        """Why a hole could bring in a flag that matches, if one could."""
        if is_known(text):
            return None
        return self.may_be_anything(text) or next(
            (doubt.reason for doubt, option in self._reachable(text) if re.search(pattern, option)), None
        )


def _loose_words(words: Sequence[str]) -> Iterator[str]:
    return (option.value for option in read_options(words) if not option.name)


def _is_balanced(text: str) -> bool:
    return all(text.count(opening) == text.count(closing) for opening, closing in ("()", "{}", "<>"))


def _shared_words(first: str, second: str) -> int:
    """The length of a common start that ends between words and outside all brackets."""
    length = shared_length(first, second)
    while length:
        between = all(text[length : length + 1] in _SEPARATORS for text in (first, second))
        start = str.__getitem__(first, slice(length))
        if (between or start[-1] in _SEPARATORS) and _is_balanced(start):
            return length
        length = max(start.rfind(separator, 0, length - 1) for separator in _SEPARATORS) + 1
    return 0


def both(first: bool | None, second: bool | None) -> bool | None:
    return False if False in (first, second) else first and second


def either(first: bool | None, second: bool | None) -> bool | None:
    return True if True in (first, second) else None if None in (first, second) else False
