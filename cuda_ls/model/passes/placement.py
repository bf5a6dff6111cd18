"""Memory that is used from the side where it does not live."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.model.effects import Access, Event, Launch, Operand, Summary, Transfer
from cuda_ls.model.passes.homes import Home, Homes, origins
from cuda_ls.model.passes.memo import for_each, host_functions
from cuda_ls.model.passes.other_files import kernel_of
from cuda_ls.model.passes.timeline import pointers_within, running_events, timeline
from cuda_ls.model.program import Program
from cuda_ls.model.sizes import POINTEE, ZERO, Symbol
from cuda_ls.model.types import Type
from cuda_ls.model.values import Place, Pointer, Value, unknown_value
from cuda_ls.model.walk.binding import Binding
from cuda_ls.syntax.items import Site

_CPU_FUNCTIONS = ("memcpy", "memmove", "memset")


class Misuse(NamedTuple):
    summary: Summary
    event: Event
    site: Site
    home: Home
    writes: bool = False


@for_each(host_functions)
def device_memory_on_host(program: Program, summary: Summary) -> list[Misuse]:
    """What the CPU reads or writes, and variables of the device that host code passes as addresses."""
    homes, found = program.result(Homes), []
    for event in running_events(summary):
        if isinstance(event, Access):
            is_touched = (event.reads or event.writes) and not event.on_device
            uses = [(homes.of(summary, event.place.root), event.site, event.writes)] if is_touched else []
        elif isinstance(event, (Transfer, Launch)):
            uses = [
                (home, operand.site, index == 0 and isinstance(event, Transfer) and event.has_destination)
                for index, operand in enumerate(_addresses(event))
                if (home := homes.of_value(summary, operand.value))
                and (home.is_symbol or event.name in _CPU_FUNCTIONS)
            ]
        else:
            continue
        found += [
            Misuse(summary, event, site, home, writes)
            for home, site, writes in uses
            if home and home.name in ("device", "constant")
        ]
    return found


def _addresses(event: Transfer | Launch) -> list[Operand]:
    if isinstance(event, Launch):
        return [] if event.context.on_device else event.arguments
    if event.effect == "allocates":
        return []
    if "Symbol" not in event.name:
        return event.memory
    return [each for each in event.memory if each.site != event.symbol]


class HostPointer(NamedTuple):
    summary: Summary
    launch: Launch
    argument: Operand
    home: Home
    access: Access
    memory: Symbol


@for_each(host_functions)
def host_pointers_on_device(program: Program, summary: Summary) -> Iterator[HostPointer]:
    homes = program.result(Homes)
    for launch in running_events(summary) if summary.launches else ():
        if not isinstance(launch, Launch) or not (kernel := kernel_of(program, launch)):
            continue
        suspects = {
            pointer.target.root: (argument, home)
            for argument, held in zip(launch.arguments, launch.held, strict=False)
            for value in filter(None, (argument.value, held))
            for pointer in pointers_within(value)
            if (home := homes.of(summary, pointer.target.root)) and home.name == "host"
        }
        for root, access in kernel_accesses(launch, kernel) if suspects else ():
            if root in suspects:
                yield HostPointer(summary, launch, *suspects[root], access, root)
                break


def device_twin(program: Program, found: HostPointer) -> str | None:
    """The name of the device memory that the launcher copies a host argument to or from."""
    pointer, names, fitting = found.argument.value.pointer, set(), set()
    summary = found.summary
    for copy in running_events(summary):
        if isinstance(copy, Transfer) and len(copy.memory) == 2 and copy.site.item is found.launch.site.item:
            for (mine, _), (other, site) in (copy.memory, copy.memory[::-1]):
                home = program.result(Homes).of_value(summary, other)
                if (
                    pointer
                    and mine.pointer
                    and mine.pointer.target == pointer.target
                    and home
                    and home.name == "device"
                ):
                    names.add(site.text)
                    if (copy.site.start < found.launch.site.start) == found.access.reads:
                        fitting.add(site.text)
    names = fitting or names
    return names.pop() if len(names) == 1 and not found.launch.has_status else None


def kernel_accesses(launch: Launch, kernel: Summary) -> Iterator[tuple[Symbol, Access]]:
    """What a kernel does to the launch's memory and to globals, by the launcher's name for that."""
    held = {
        argument.value.pointer.target.root: value
        for argument, value in zip(launch.arguments, launch.held, strict=False)
        if value and argument.value.pointer
    }

    def read(place: Place, type: Type) -> Value:
        value = held.get(place.root)
        if value is None or place.steps[:1] != (ZERO,):
            return unknown_value(type)
        for step in place.steps[1:]:
            value = value.field(step, type)
        return value

    binding = Binding(kernel, dict(enumerate(each.value for each in launch.arguments)), read)
    for access in timeline(kernel):
        if isinstance(access, Access) and access.mode != "address" and not access.region.is_doubtful:
            for root in origins(access.place.root):
                if root.is_input and binding.guards(access.guards) is not None:
                    pointer = binding.pointer(Pointer(Place(root))) if root.step == POINTEE else None
                    yield pointer.target.root if pointer else root, access
