"""Copies whose kind contradicts where their two ends live."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.certainty import Certainty, certainty_of_running
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import Home, Homes, certainty_of_home
from cuda_ls.analysis.pointer_names import pointer_name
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
from cuda_ls.syntax.items import Site

_SIDES = {
    MemorySpace.DEVICE: "Device",
    MemorySpace.CONSTANT: "Device",
    MemorySpace.HOST: "Host",
    MemorySpace.PINNED: "Host",
    MemorySpace.REGISTERED: "Host",
}
_KINDS = ("HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice")
_WORDS = {"gpu": "Device", "dev": "Device", "device": "Device", "host": "Host", "cpu": "Host"}
_INITIALS = {"d": "Device", "h": "Host"}


class End(NamedTuple):
    role: str
    site: Site
    side: str | None
    home: Home | None = None
    memory: Symbol | None = None


class WrongDirection(NamedTuple):
    summary: Summary
    transfer: Transfer
    said: str
    actual: str | None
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
        said = (transfer.direction.value.unseen_name or "").removeprefix("cudaMemcpy")
        ends = _ends(homes, summary, transfer)
        if said not in _KINDS or len(ends) != 2 or transfer.count.value.constant == 0:
            continue
        actual = f"{ends[1].side}To{ends[0].side}" if ends[0].side and ends[1].side else None
        # The device can reach pinned memory, so calling that the device's does no harm.
        wrong = [
            end
            for end, side in zip(ends, reversed(said.split("To")), strict=True)
            if end.side not in (None, side)
            and not (end.home and end.home.name in (MemorySpace.PINNED, MemorySpace.REGISTERED))
        ]
        if wrong and not (wrong[0].home and wrong[0].home.is_symbol and not transfer.symbol):
            culprit = wrong[0]
            certainty = (
                certainty_of_home(summary, transfer, culprit.memory, culprit.home)
                if culprit.memory and culprit.home
                else certainty_of_running(summary, transfer)
            )
            are_certain = certainty is Certainty.CERTAIN and not any(
                end.home and end.home.is_inferred for end in ends
            )
            found = WrongDirection(summary, transfer, said, actual, culprit, certainty, False, are_certain)
            yield transfer.site, found if certainty else None
        elif not transfer.via:
            yield from ((transfer.site, each) for each in _by_names(summary, transfer, said, ends))
        elif any(end.home for end in ends):
            yield transfer.site, None


def _ends(homes: Homes, summary: Summary, transfer: Transfer) -> list[End]:
    """The destination and the source. A CUDA array is on the device."""
    ends = []
    for value, site in transfer.memory:
        home, root = homes.of_value(summary, value), value.pointer and value.pointer.target.root
        ends.append(End("", site, _SIDES.get(home.name) if home else None, home, root))
    if transfer.array:
        ends.insert(int(transfer.has_destination), End("", transfer.array, "Device"))
    return [end._replace(role=role) for end, role in zip(ends, ("destination", "source"), strict=False)]


def _by_names(summary: Summary, transfer: Transfer, said: str, ends: list[End]) -> Iterator[WrongDirection]:
    """Both names contradict the kind, or one does so and the other is the same name without its mark."""
    source, destination = said.split("To")
    if source == destination or any(end.side for end in ends):
        return
    sides = [_side_in_name(end.site) for end in ends]
    shorter, longer = sorted((_words(end.site) for end in ends), key=len)
    is_pair = bool(shorter) and shorter in (longer[1:], longer[:-1])  # `d_x` and `x`.
    if sides == [source, destination] or (sides in ([source, None], [None, destination]) and is_pair):
        index = int(sides[0] is None)
        culprit = ends[index]._replace(side=sides[index])
        yield WrongDirection(
            summary, transfer, said, f"{destination}To{source}", culprit, Certainty.LIKELY, is_by_name=True
        )


def _words(site: Site) -> list[str]:
    path = re.match(r"[\w.>-]*\w", re.sub(r"(?:\.|->)(?:data|get)\(\)", "", pointer_name(site).lstrip("&")))
    name = re.split(r"\W+", path[0])[-1] if path else ""
    return [each.lower() for each in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _side_in_name(site: Site) -> str | None:
    """One name alone proves nothing: `d_x` may be a derivative, and `sum_gpu` a result on the host."""
    words = _words(site)
    if len(words) < 2 or {"per", "to", "from", "of"} & set(words):
        return None
    marks = _WORDS | _INITIALS
    first, last = marks.get(words[0]), marks.get(words[-1])
    if first and last and first != last:
        return None
    return last or first


def is_backwards(summary: Summary, copy: Transfer) -> bool:
    """The function made the source and has not touched it since, but has used the destination."""
    events = timeline(summary)
    destination, source = (each.value.pointer and each.value.pointer.target.root for each in copy.memory)
    touched = {
        root
        for each in events[: events.index(copy)]
        if not (isinstance(each, Transfer) and each.effect is Effect.ALLOCATES)
        for root, _ in memory_of(each)
    }
    return bool(source and source.storage and not source.is_input and not copy.region.loops) and (
        destination in touched and source not in touched
    )


def arguments_giving(summary: Summary, copy: Transfer) -> list[Site]:
    """Where the function's own call passes the memory that a callee copies."""
    roots = [each.value.pointer.target.root for each in copy.memory if each.value.pointer]
    call = next((each for each in summary.calls if each.site == copy.via[-1]), None)
    return [
        site
        for value, site in (call.arguments if call else ())
        if value.pointer and value.pointer.target.root in roots
    ]
