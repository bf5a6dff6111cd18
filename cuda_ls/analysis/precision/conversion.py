"""Everything that must change together if a kernel is to stop using `double`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from cuda_ls.analysis.link_index import scope_of
from cuda_ls.analysis.precision.observer import doubles_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.faults import memories
from cuda_ls.cuda.maths import DOUBLE_CONSTANTS, float_form
from cuda_ls.flow.summary import Summary
from cuda_ls.sema.entities import Function, Overloads
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax.items import Site
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span

_NUMBER = re.compile(r"[\d.]")
_FIXED = Span("", 0, 0)
"""Stands for a double that we cannot change."""


def convert_to_float(program: Program, kernel: Summary) -> list[Edit] | None:
    """None unless all of it can be converted."""
    everything = list(dict.fromkeys(program.code + program.device_code))
    ties = _Ties()
    for summary in everything:
        for group in _must_stay_alike(summary):
            ties.join(group)
    chosen = ties.reached_from(_doubles_in_kernel(program, kernel))
    if (
        not chosen
        or _FIXED in chosen
        or any(_breaks_others(program, summary.function, chosen) for summary in everything)
    ):
        return None
    edits = [_as_float(span, ties.sites[span].expanded) for span in sorted(chosen)]
    return None if None in edits else [edit for edit in edits if edit]


class _Ties:
    """A graph of the places where `double` is written. Those that are connected must change together.

    None in place of a site stands for a double that we cannot change.
    """

    def __init__(self) -> None:
        self.sites: dict[Span, Site] = {}
        self._neighbours: dict[Span, set[Span]] = defaultdict(set)

    def join(self, sites: list[Site | None]) -> None:
        for first, second in pairwise(map(self._span, sites)):
            self._neighbours[first].add(second)
            self._neighbours[second].add(first)

    def reached_from(self, sites: Iterable[Site | None]) -> set[Span]:
        pending = [self._span(site) for site in sites]
        reached: set[Span] = set()
        while pending:
            if (span := pending.pop()) not in reached:
                reached.add(span)
                pending += self._neighbours[span]
        return reached

    def _span(self, site: Site | None) -> Span:
        span = site and site.written
        if site and span:
            self.sites[span] = site
        return span or _FIXED


def _must_stay_alike(summary: Summary) -> Iterator[list[Site | None]]:
    """The groups of doubles that one function ties together."""
    for first, second in doubles_of(summary).same_types:
        yield _written_doubles(first) + (_written_doubles(second) if second else [None])
    for transfer in summary.transfers:
        count = transfer.count.value
        sizeofs = count.integer.sizeofs if count.integer else ()
        if held := [site for memory in memories(transfer) for site in _written_doubles(memory.element)]:
            yield held + [site for sizeof in sizeofs for site in _written_doubles(sizeof.type)]
            if not transfer.counts_elements and not sizeofs and count.constant is not None:
                yield [held[0], None]  # A bare 8 would have to become a 4.
    yield from map(list, _prototype_doubles(summary.function))


def _doubles_in_kernel(program: Program, kernel: Summary) -> Iterator[Site | None]:
    """The doubles of the kernel and its callees, and those of the memory that its launches pass."""
    for summary in program.called_by(kernel):
        for variable in (*summary.locals, *summary.device_globals):
            yield from _written_doubles(variable.type)
        yield from doubles_of(summary).names
        for step in doubles_of(summary).operations:
            if step.is_call and float_form(step.name):
                yield step.site
            yield from (
                value.type.written
                for value, _ in step.operands
                if value.type.is_double and value.type.written
            )
    for launch in program.launches:
        for value, _ in launch.arguments if program.kernel_of(launch) is kernel else ():
            if value.type.kind is not TypeKind.REAL:
                yield from _written_doubles(value.type)


def _written_doubles(type: Type) -> list[Site | None]:
    """Where a type spells out its doubles. `double2` counts as one, and its members do not."""
    parts = type.parts()
    named = [part for part in parts if part.written and part.mentions_double]
    return [part.written for part in named or [part for part in parts if part.is_double]]


def _signature_doubles(function: Function) -> list[list[Site]]:
    """For the definition and each prototype, where its head says `double`."""
    return [
        [
            Site(item, *word.span())
            for word in re.compile(r"\bdouble[1-4]?\b").finditer(
                item.parsed.expansion.text, node.start, node.body_start
            )
        ]
        for node, item in ((function.node, function.item), *function.prototypes)
    ]


def _prototype_doubles(function: Function) -> list[tuple[Site | None, Site | None]]:
    own, *prototypes = _signature_doubles(function) if function.prototypes else [[]]
    pairs: list[tuple[Site | None, Site | None]] = []
    for prototype in prototypes:
        pairs += (
            zip(own, prototype, strict=True)
            if len(own) == len(prototype)
            else [(site, None) for site in own + prototype]
        )
    return pairs


def _breaks_others(program: Program, function: Function, chosen: set[Span]) -> bool:
    """Its signature changes, and it would then clash with an overload, or with a caller in another file."""
    if not any(site.written in chosen for site in _signature_doubles(function)[0]):
        return False
    overloads = function.scope.find(function.name)
    if (
        isinstance(overloads, Overloads)
        and sum(len(other.node.parameters) == len(function.node.parameters) for other in overloads.functions)
        > 1
    ):
        return True
    others = [
        path for path in program.sources.mentioning(function.name, program.path) if path not in program.files
    ]
    return "static" not in function.attributes and any(
        callee.name == function.name and callee.path in (None, function.site.source.path)
        for path in others[:8]
        if program.sources.can_refer(path, function.name, scope_of(function), program.path)
        for callee in program.sources.calls_to(function.name, path)
    )


def _as_float(span: Span, text: str) -> Edit | None:
    if _NUMBER.match(text):
        return Edit(span, f"{text.rstrip('lL')}f")
    if form := float_form("double" if text.split() == ["long", "double"] else text.removeprefix("std::")):
        return Edit(span, form)
    return Edit(span, f"(float){text}") if text in DOUBLE_CONSTANTS else None
