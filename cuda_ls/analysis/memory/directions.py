"""Copies whose kind contradicts where their two ends live."""

import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import product, starmap
from typing import NamedTuple

from cuda_ls.analysis.certainty import Certainty, certainty_of_running
from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import Home, Homes, certainty_of_home
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import (
    memory_of,
    running_events,
    timeline,
)
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Symbol
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


class Side(StrEnum):
    HOST = "Host"
    DEVICE = "Device"


class CopyKind(NamedTuple):
    """A `cudaMemcpyKind` that names both sides."""

    source: Side
    destination: Side

    @property
    def name(self) -> str:
        return f"cudaMemcpy{self.source}To{self.destination}"

    @property
    def reversed(self) -> "CopyKind":
        return CopyKind(self.destination, self.source)


_KINDS = {kind.name: kind for kind in starmap(CopyKind, product(Side, Side))}
_SIDES = {
    **dict.fromkeys((MemorySpace.DEVICE, MemorySpace.CONSTANT), Side.DEVICE),
    **dict.fromkeys((MemorySpace.HOST, MemorySpace.PINNED, MemorySpace.REGISTERED), Side.HOST),
}
_SIDE_OF_WORD = {
    **dict.fromkeys(("d", "dev", "device", "gpu"), Side.DEVICE),
    **dict.fromkeys(("h", "host", "cpu"), Side.HOST),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


class End(NamedTuple):
    """The destination or the source of a copy."""

    site: Site
    side: Side | None
    home: Home | None = None
    memory: Symbol | None = None
    is_destination: bool = False


class WrongDirection(NamedTuple):
    summary: Summary
    transfer: Transfer
    said: CopyKind
    actual: CopyKind | None
    culprit: End
    certainty: Certainty
    is_by_name: bool = False
    is_certain_at_both_ends: bool = False


def wrong_directions(program: Program) -> list[WrongDirection]:
    """Names count only where no caller tells us more."""
    judged = _judged(program)
    known = {site for site, wrong in judged if wrong is None or not wrong.is_by_name}
    return [wrong for site, wrong in judged if wrong and not (wrong.is_by_name and site in known)]


@for_each(host_functions)
def _judged(program: Program, summary: Summary) -> Iterator[tuple[Site, WrongDirection | None]]:
    """The copies that are wrong, and those of callees that are known to be right."""
    homes = program.result(Homes)
    for transfer in running_events(summary) if summary.transfers else ():
        if not isinstance(transfer, Transfer) or transfer.direction is None:
            continue
        said, ends = _KINDS.get(transfer.direction.value.unseen_name or ""), _ends(homes, summary, transfer)
        if said is None or len(ends) != 2 or transfer.count.value.constant == 0:
            continue
        culprit = next((end for end in ends if _contradicts(end, said)), None)
        # A device variable that is passed as an address is another rule's finding.
        if culprit and not (culprit.home and culprit.home.is_symbol and not transfer.symbol):
            yield transfer.site, _by_memory(summary, transfer, said, ends, culprit)
        elif not transfer.via:
            yield from ((transfer.site, wrong) for wrong in _by_names(summary, transfer, said, ends))
        elif any(end.home for end in ends):
            yield transfer.site, None


def _ends(homes: Homes, summary: Summary, transfer: Transfer) -> list[End]:
    """The destination and the source. A CUDA array is on the device."""
    ends = []
    for value, site in transfer.memory:
        home, root = homes.of_value(summary, value), value.pointer and value.pointer.target.root
        ends.append(End(site, _SIDES.get(home.space) if home else None, home, root))
    if transfer.array:
        ends.insert(int(transfer.has_destination), End(transfer.array, Side.DEVICE))
    return [end._replace(is_destination=position == 0) for position, end in enumerate(ends)]


def _contradicts(end: End, said: CopyKind) -> bool:
    """The device can reach pinned memory, so calling that the device's does no harm."""
    is_pinned = end.home is not None and end.home.space in (MemorySpace.PINNED, MemorySpace.REGISTERED)
    return not is_pinned and end.side not in (None, said.destination if end.is_destination else said.source)


def _by_memory(
    summary: Summary, transfer: Transfer, said: CopyKind, ends: list[End], culprit: End
) -> WrongDirection | None:
    certainty = (
        certainty_of_home(summary, transfer, culprit.memory, culprit.home)
        if culprit.memory and culprit.home
        else certainty_of_running(summary, transfer)
    )
    if not certainty:
        return None
    destination, source = (end.side for end in ends)
    actual = CopyKind(source, destination) if source and destination else None
    are_certain = certainty is Certainty.CERTAIN and not any(
        end.home and end.home.is_inferred for end in ends
    )
    return WrongDirection(
        summary, transfer, said, actual, culprit, certainty, is_certain_at_both_ends=are_certain
    )


def _by_names(
    summary: Summary, transfer: Transfer, said: CopyKind, ends: list[End]
) -> Iterator[WrongDirection]:
    """Both names contradict the kind, or one does so and the other is the same name without its mark."""
    source, destination = said
    if source is destination or any(end.side for end in ends):
        return
    names = [_words(end.site) for end in ends]
    sides = [_side_in_name(words) for words in names]
    shorter, longer = sorted(names, key=len)
    is_pair = bool(shorter) and shorter in (longer[1:], longer[:-1])  # `d_x` and `x`.
    if sides == [source, destination] or (sides in ([source, None], [None, destination]) and is_pair):
        index = int(sides[0] is None)
        culprit = ends[index]._replace(side=sides[index])
        yield WrongDirection(
            summary, transfer, said, said.reversed, culprit, Certainty.LIKELY, is_by_name=True
        )


def _words(site: Site) -> list[str]:
    cursor = cursor_at(site)
    return [word.lower() for word in _WORD.findall(_buffer_name(cursor.node))] if cursor else []


def _buffer_name(node: tree.Node) -> str:
    """The `x` of `s.x + i`, `&x[i]` and `x.data()`."""
    match node:
        case tree.Name(name=name) | tree.Member(name=tree.Name(name=name)):
            return name
        case tree.Call(callee=tree.Member(owner=inner, name=tree.Name(name="data" | "get")), arguments=[]):
            return _buffer_name(inner)
        case tree.Cast(operand=inner) | tree.Unary(operator="&", operand=inner) | tree.Index(base=inner):
            return _buffer_name(inner)
        case tree.Binary(operator="+" | "-", left=inner) | tree.Call(callee=inner):
            return _buffer_name(inner)
    return ""


def _side_in_name(words: list[str]) -> Side | None:
    """One name alone proves nothing: `d_x` may be a derivative, and `sum_gpu` a result on the host."""
    if len(words) < 2 or {"per", "to", "from", "of"} & set(words):
        return None
    first, last = _SIDE_OF_WORD.get(words[0]), _SIDE_OF_WORD.get(words[-1])
    if first and last and first != last:
        return None
    return last or first


def is_backwards(summary: Summary, copy: Transfer) -> bool:
    """The function made the source and has not touched it since, but has used the destination."""
    events = timeline(summary)
    destination, source = (
        operand.value.pointer and operand.value.pointer.target.root for operand in copy.memory
    )
    touched = {
        root
        for event in events[: events.index(copy)]
        if not (isinstance(event, Transfer) and event.effect is Effect.ALLOCATES)
        for root, _ in memory_of(event)
    }
    return bool(source and source.storage and not source.is_input and not copy.region.loops) and (
        destination in touched and source not in touched
    )


def arguments_giving(summary: Summary, copy: Transfer) -> list[Site]:
    """Where the function's own call passes the memory that a callee copies."""
    roots = [operand.value.pointer.target.root for operand in copy.memory if operand.value.pointer]
    call = next((call for call in summary.calls if call.site == copy.via[-1]), None)
    return [
        site
        for value, site in (call.arguments if call else ())
        if value.pointer and value.pointer.target.root in roots
    ]
