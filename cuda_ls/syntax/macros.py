"""Macro definitions, and which of them is in force at each point of a translation unit."""

import re
from bisect import bisect_right
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from cuda_ls.cuda.platforms import Platform
from cuda_ls.text.source import Span

_DEFINITION = re.compile(r"([^\W\d]\w*)(?:\(([^()]*)\))?\s*")
_CLOCK = itemgetter(0)
_QUALIFIERS = re.compile(r"(?:(?:__\w++(?<=__)|inline|static|constexpr|extern|\"C\")\s*+)*+")


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None
    """None for an object-like macro."""
    body: str | None
    """None if the macro has several possible definitions, or one that we cannot see."""
    variadic: bool = False
    certain: bool = True
    """False if it may not be defined at all."""


def is_qualifiers(macro: Macro) -> bool:
    """Or nothing at all."""
    return macro.parameters is None and macro.body is not None and bool(_QUALIFIERS.fullmatch(macro.body))


class Definition(NamedTuple):
    clock: int
    macro: Macro | None
    """None after `#undef`."""
    body_span: Span | None


@lru_cache(maxsize=2**14)
def parse_definition(text: str) -> tuple[Macro, int] | None:
    """Read what follows `#define`. Also gives the offset of the body."""
    head = _DEFINITION.match(text)
    if not head:
        return None
    if head[2] is None:
        return Macro(head[1], None, text[head.end() :]), head.end()
    names = [name.strip() for name in head[2].split(",") if name.strip()]
    variadic = bool(names) and names[-1].endswith("...")
    if variadic:
        names[-1] = names[-1].removesuffix("...").strip() or "__VA_ARGS__"
    return Macro(head[1], tuple(names), text[head.end() :], variadic), head.end()


def _device_first(qualifiers: str) -> tuple[bool, bool, str]:
    return "__global__" in qualifiers, "__device__" in qualifiers, qualifiers


class MacroTable:
    """Every definition is kept with the time on a clock that ticks at each change."""

    def __init__(self) -> None:
        self.history: dict[str, list[Definition]] = {}
        self.platform = Platform.LINUX
        """The one whose compiler has predefined the first macros."""
        self.clock = 0
        self.states = [0]
        """For each time on the clock, a hash of every change so far. Equal ones mean equal macros."""
        self.complete = True
        """False once a project header was not found: it may define any name."""
        self.possible: dict[str, re.Pattern[str]] = {}
        """Patterns for the names that the build, the compiler or a library's header may define."""
        self.never_assumed: re.Pattern[str] | None = None
        """Names that no unseen header or flag defines."""
        self.built_in: re.Pattern[str] | None = None
        """Names that count as defined, and are left for the parser to read."""

    def definition(self, name: str, clock: int) -> Definition | None:
        history = self.history.get(name)
        if history and history[-1].clock <= clock:
            return history[-1]
        count = bisect_right(history, clock, key=_CLOCK) if history else 0
        return history[count - 1] if history and count else None

    def changes(self, name: str, after: int, until: int) -> list[Definition]:
        history = self.history[name]
        return history[bisect_right(history, after, key=_CLOCK) : bisect_right(history, until, key=_CLOCK)]

    def at(self, name: str, clock: int) -> Macro | None:
        definition = self.definition(name, clock)
        return definition.macro if definition else None

    def current(self, name: str) -> Macro | None:
        history = self.history.get(name)
        return history[-1].macro if history else None

    def is_defined(self, name: str) -> bool | None:
        if macro := self.current(name):
            return macro.certain or None
        if name not in self.history and self.built_in and self.built_in.fullmatch(name):
            return True
        if name in self.history or (self.never_assumed and self.never_assumed.fullmatch(name)):
            return False
        is_possible = not self.complete or any(names.fullmatch(name) for names in self.possible.values())
        return None if is_possible else False

    def allow(self, pattern: str) -> None:
        """From here on, macros with such names may be defined."""
        if pattern:
            self.possible[pattern] = re.compile(pattern)

    def define(self, macro: Macro, body_span: Span | None = None) -> None:
        self._record(macro.name, macro, body_span)

    def define_maybe(self, macro: Macro, body_span: Span, is_fallback: bool) -> None:
        """Define in a branch that may not be compiled. A fallback stands under its own `#ifndef`."""
        earlier = self.current(macro.name)
        body = macro.body
        if is_fallback or (earlier and earlier.body != body):
            # Qualifiers change no value, and the code does not parse without them.
            bodies = [body, earlier.body if earlier else ""]
            qualifiers = [text for text in bodies if text is not None and _QUALIFIERS.fullmatch(text)]
            are_qualifiers = len(qualifiers) == 2 and any(qualifiers)
            body = max(qualifiers, key=_device_first) if are_qualifiers else None
        certain = is_fallback or bool(earlier and earlier.certain)
        self._record(macro.name, macro._replace(body=body, certain=certain), body_span)

    def undefine(self, name: str, certain: bool = True) -> None:
        earlier = self.current(name)
        if certain or earlier:
            self._record(name, None if certain or not earlier else earlier._replace(certain=False), None)

    def _record(self, name: str, macro: Macro | None, body_span: Span | None) -> None:
        self.clock += 1
        self.states.append(hash((self.states[-1], name, macro)))
        self.history.setdefault(name, []).append(Definition(self.clock, macro, body_span))
