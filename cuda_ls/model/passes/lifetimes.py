"""What becomes of each allocation: who releases it and how, who uses it after that, and whether it is lost."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.cuda import api
from cuda_ls.model.effects import Access, Action, Event, Launch, Summary, Transfer
from cuda_ls.model.passes.homes import Home, Homes, origins, pointers_within
from cuda_ls.model.passes.memo import for_each, host_functions
from cuda_ls.model.passes.timeline import can_run, running_events, successors, timeline
from cuda_ls.model.program import Program
from cuda_ls.model.regions import Region
from cuda_ls.model.sizes import Symbol
from cuda_ls.syntax.items import Site

_CUDA_HOMES = ("device", "managed", "pinned")
_RELEASE_OF_HOME = {"device": "cudaFree", "managed": "cudaFree", "pinned": "cudaFreeHost"}
_RELEASE_OF_ALLOCATOR = {"new": "delete", "new[]": "delete[]", "": "", "parameter": ""}
_SAME_RELEASE = {"device": "cudaFree", "pinned": "cudaFreeHost", "host": "free"}


def memory_of(event: Event) -> list[tuple[Symbol, Site]]:
    """The memory that an event names."""
    if isinstance(event, Access):
        return [(event.place.root, event.site)]
    operands = (
        event.memory
        if isinstance(event, Transfer)
        else event.arguments
        if isinstance(event, Launch)
        else event.operands
    )
    return [(pointer.target.root, site) for value, site in operands for pointer in pointers_within(value)]


def is_action(event: Event, *kinds: str) -> bool:
    return isinstance(event, Action) and event.kind in kinds


def is_backwards(summary: Summary, copy: Transfer) -> bool:
    """The function made the source and has not touched it since, but has used the destination."""
    events = timeline(summary)
    destination, source = (each.value.pointer and each.value.pointer.target.root for each in copy.memory)
    touched = {
        root
        for each in events[: events.index(copy)]
        if not (isinstance(each, Transfer) and each.effect == "allocates")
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


@for_each(host_functions)
def missing_addresses(program: Program, summary: Summary) -> Iterator[Transfer]:
    """Allocations that get a pointer where its address is due."""
    for event in filter(can_run, summary.transfers):
        address = event.value if isinstance(event, Transfer) and event.effect == "allocates" else None
        pointer = address.value.pointer if address else None
        if (
            isinstance(event, Transfer)
            and address
            and pointer
            and not pointer.is_object
            and "&" not in address.site.expanded
        ):
            kind = pointer.element.kind if pointer.element else "void"
            is_data = kind in ("real", "half") or (
                pointer.element is not None and pointer.element.size in (1, 2, 4)
            )
            is_unset = address.value.constant == 0 and kind not in ("pointer", "unknown", "opaque")
            if is_data or is_unset:
                yield event


def right_release(home: Home) -> str | None:
    """Empty for memory that its scope or its container releases. None if we cannot tell."""
    if home.buffer.kind == "view":
        return None
    if home.buffer.kind != "allocation":
        return ""
    names = {
        ""
        if name.endswith("[]") and name != "new[]"
        else _RELEASE_OF_HOME.get(home.name) or _RELEASE_OF_ALLOCATOR.get(name, "free")
        for name in home.allocators
    }
    return names.pop() if len(names) == 1 and home.name != "array" else None


class Mismatch(NamedTuple):
    release: Action
    home: Home
    right: str


@for_each(host_functions)
def mismatches(program: Program, summary: Summary) -> Iterator[Mismatch]:
    homes = program.result(Homes)
    for event in running_events(summary):
        if not isinstance(event, Action) or event.kind not in ("releases", "owns"):
            continue
        home = homes.of_value(summary, event.operands[0].value)
        right = right_release(home) if home and not home.is_symbol else None
        row = api.lookup(event.name)
        used = _SAME_RELEASE.get(row.home or "", "") if row else event.name
        if (
            home
            and right is not None
            and (home.name in _CUDA_HOMES if event.kind == "owns" else used != right)
        ):
            yield Mismatch(event, home, right)


class LateUse(NamedTuple):
    release: Action
    event: Event
    site: Site
    loop: Region | None


@for_each(host_functions)
def uses_after_release(program: Program, summary: Summary) -> Iterator[LateUse]:
    homes = program.result(Homes)
    events = timeline(summary)
    releases = [(index, each) for index, each in enumerate(events) if is_action(each, "releases")]
    users: dict[Symbol, dict[Event, Site]] = {}
    for event in events if releases else ():
        if can_run(event) and _is_use(event):
            for root, site in memory_of(event):
                users.setdefault(root, {}).setdefault(event, site)
    has_graph = any(isinstance(each, Action) and "Graph" in each.name for each in events)
    for index, release in releases:
        assert isinstance(release, Action)
        for root, _ in memory_of(release) if can_run(release) else ():
            home = homes.of(summary, root)
            # A graph allocates its memory anew, at the same address, each time it is launched.
            if home.name in _CUDA_HOMES if home else release.name.startswith("cu") and not has_graph:
                yield from _late_uses(events, index, release, root, users[root])


def _is_use(event: Event) -> bool:
    if isinstance(event, Access):
        return event.reads or event.writes or event.mode == "passed"
    return (
        event.effect != "allocates"
        if isinstance(event, Transfer)
        else not isinstance(event, Action) or event.kind == "releases"
    )


def _late_uses(
    events: list[Event], index: int, release: Action, root: Symbol, users: dict[Event, Site]
) -> Iterator[LateUse]:
    if len(users) == 1 and not release.region.loops:
        return
    seen = set()
    for event, loop, _ in successors(events, index, set(), set(users)):
        is_same_macro = loop is None and event.site.span == release.site.span and event.via == release.via
        if event in seen or is_same_macro or (loop and not _is_the_same_each_round(events, root, loop)):
            continue
        conditions = release.region.conditions_beyond(event.region if loop is None else loop)
        if not any(each.site is None or not _tests_pointer(each, release) for each in conditions) and not (
            conditions
            and any(
                is_action(each, "clears") and memory_of(each)[:1] == [(root, each.site)] for each in events
            )
        ):
            seen.add(event)
            yield LateUse(release, event, users[event], loop)


def _tests_pointer(branch: Region, release: Action) -> bool:
    """`if (p) cudaFree(p);` releases it whenever there is anything to release."""
    assert branch.site
    words = set(branch.site.expanded.replace("!=", " ").split()) - {"NULL", "nullptr", "0"}
    return words == {release.operands[0].site.expanded}


def _is_the_same_each_round(events: list[Event], root: Symbol, loop: Region) -> bool:
    is_renewed = any(
        loop.holds(each.region)
        and (
            is_action(each, "clears", "skipped")
            or (isinstance(each, Transfer) and each.effect == "allocates")
        )
        for each in events
    )
    is_parameter = root.is_input and root.parent is not None and root.parent.parent is None
    return not is_renewed and (is_parameter or root.storage is not None)


class Leak(NamedTuple):
    summary: Summary
    allocation: Transfer
    home: str
    loop: Region | None = None
    """It is released, but only once, after this loop."""

    @property
    def parameter(self) -> Symbol | None:
        """The by-value parameter that received it, or whose field did."""
        address = self.allocation.value and self.allocation.value.value.pointer
        root = address.target.root if address else None
        return root if root and root.storage and root.storage.allocator == "parameter" else None


def leaks(program: Program) -> list[Leak]:
    found = _leaks(program)
    lost_by_callees = {each.allocation.site for each in found if not each.allocation.via}
    sites: dict[Site, Leak] = {}
    for leak in sorted(found, key=lambda each: len(each.allocation.via)):
        chain = (leak.allocation.site, *leak.allocation.via)
        if not (chain[0] in lost_by_callees and chain[1:]) and not any(site in sites for site in chain):
            sites[chain[-1]] = leak
    return list(sites.values())


def _may_be_any(event: Event, roots: list[Symbol]) -> bool:
    """A pointer that we have lost track of is returned or stored."""
    if isinstance(event, Action):
        value = event.operands[0].value
        if not roots and value.constant != 0:
            return value.type.kind in ("unknown", "opaque", "record")
    elif isinstance(event, Access) and event.mode != "stored":
        return False
    return any(root.storage is None and not root.is_input for root in roots)


@for_each(host_functions)
def _leaks(program: Program, summary: Summary) -> Iterator[Leak]:
    events = timeline(summary)
    allocations = [
        each
        for each in events
        if isinstance(each, Transfer)
        and each.effect == "allocates"
        and each.name.startswith("cu")
        and can_run(each)
    ]
    if not allocations or not summary.returns or summary.is_damaged or summary.function.runs_on_device:
        return
    kept: set[Symbol] = set()
    released: dict[Symbol, list[Event]] = {}
    for event in events:
        if is_action(event, "skipped") or (
            isinstance(event, Action) and event.name.endswith(("Reset", "ThreadExit", "CtxDestroy"))
        ):
            return
        roots = [origin for root, _ in memory_of(event) for origin in origins(root)]
        if is_action(event, "releases"):
            if any(root.storage is None and not root.is_input for root in roots):
                return  # It may be any of them.
            for root in roots:
                released.setdefault(root, []).append(event)
        elif is_action(event, "returns") or (
            isinstance(event, Access) and event.mode in ("stored", "escaped")
        ):
            if _may_be_any(event, roots):
                return
            kept.update(roots)
    for value in (summary.result, *summary.writes.values()):
        kept.update(origin for pointer in pointers_within(value) for origin in origins(pointer.target.root))
    for allocation in allocations:
        address = allocation.value and allocation.value.value.pointer
        for root, _ in memory_of(allocation) if address and address.is_object else ():
            if root in kept or not root.storage or root.storage.home not in _CUDA_HOMES:
                continue
            loop = next(iter(allocation.region.loops), None)
            if root not in released:
                yield Leak(summary, allocation, root.storage.home)
            elif (
                loop
                and allocation.region.goes_round(loop)
                and not allocation.region.conditions_beyond(loop)
                and not loop.jumps
                and not any(is_action(each, "releases") and loop.holds(each.region) for each in events)
            ):
                yield Leak(summary, allocation, root.storage.home, loop)
