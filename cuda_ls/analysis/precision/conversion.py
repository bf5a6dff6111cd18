"""Everything that must change together if a kernel is to stop using `double`."""

import re
from collections import defaultdict

from cuda_ls.analysis.other_files import scope_of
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
    sites: dict[Span, Site] = {}
    ties: dict[Span, set[Span]] = defaultdict(set)

    def key(site: Site | None) -> Span:
        span = site and site.written
        if site and span:
            sites[span] = site
        return span or _FIXED

    def doubles(type: Type) -> list[Span]:
        return [key(part.written) for part in _named_doubles(type)]

    def tie(spans: list[Span]) -> None:
        for span in spans[1:]:
            ties[span].add(spans[0])
            ties[spans[0]].add(span)

    everything = list(dict.fromkeys(program.code + program.device_code))
    for summary in everything:
        for first, second in doubles_of(summary).same_types:
            tie(doubles(first) + (doubles(second) if second else [_FIXED]))
        for transfer in summary.transfers:
            sizeofs = transfer.count.value.integer.sizeofs if transfer.count.value.integer else ()
            held = [span for each in memories(transfer) for span in doubles(each.element)]
            tie(held + [span for each in sizeofs for span in doubles(each.type)] if held else [])
            if (
                held
                and not transfer.counts_elements
                and not sizeofs
                and transfer.count.value.constant is not None
            ):
                tie([held[0], _FIXED])  # A bare 8 would have to become a 4.
        for pair in _prototype_doubles(summary.function):
            tie([key(site) for site in pair])

    device = program.called_by(kernel)
    pending = [
        span
        for summary in device
        for local in (*summary.locals, *summary.device_globals)
        for span in doubles(local.type)
    ]
    pending += [key(site) for summary in device for site in doubles_of(summary).names]
    pending += [
        key(step.site)
        for summary in device
        for step in doubles_of(summary).operations
        if step.is_call and float_form(step.name)
    ]
    pending += [
        span
        for launch in program.launches
        if program.kernel_of(launch) is kernel
        for each in launch.arguments
        if each.value.type.kind is not TypeKind.REAL
        for span in doubles(each.value.type)
    ]
    pending += [
        key(value.type.written)
        for summary in device
        for step in doubles_of(summary).operations
        for value, _ in step.operands
        if value.type.is_double and value.type.written
    ]
    chosen: set[Span] = set()
    while pending:
        if (span := pending.pop()) not in chosen:
            chosen.add(span)
            pending += ties[span]
    if (
        not chosen
        or _FIXED in chosen
        or any(_breaks_others(program, summary.function, chosen) for summary in everything)
    ):
        return None
    edits = [_as_float(span, sites[span].expanded) for span in sorted(chosen)]
    return None if None in edits else [edit for edit in edits if edit]


def _named_doubles(type: Type) -> list[Type]:
    """The parts that spell out a double; `double2` is one, and its members are not."""
    parts = type.parts()
    named = [part for part in parts if part.written and part.mentions_double]
    return named or [part for part in parts if part.is_double]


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
            else [(each, None) for each in own + prototype]
        )
    return pairs


def _breaks_others(program: Program, function: Function, chosen: set[Span]) -> bool:
    """Its signature changes, and it would then clash with an overload, or with a caller in another file."""
    if not any(site.written in chosen for site in _signature_doubles(function)[0]):
        return False
    overloads = function.scope.find(function.name)
    if (
        isinstance(overloads, Overloads)
        and sum(len(each.node.parameters) == len(function.node.parameters) for each in overloads.functions)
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
