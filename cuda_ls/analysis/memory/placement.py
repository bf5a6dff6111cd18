"""Memory that is used from the side where it does not live."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.certainty import Certainty, levels, selects
from cuda_ls.analysis.cursor import Cursor
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import Home, Homes, certainty_of_home, may_have_own_new, origins
from cuda_ls.analysis.other_files import kernel_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import is_declared
from cuda_ls.analysis.surroundings import is_evaluated_in_place, may_be_offloaded
from cuda_ls.analysis.timeline import pointers_within, running_events, timeline
from cuda_ls.analysis.value_uses import consumer
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.cuda.host_library import CHECKING_MACRO, HOST_ACCESSES, SYSTEM_CALLS
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.binding import Binding
from cuda_ls.flow.events import Event, Launch, Transfer
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.symbolic import POINTEE, ZERO, BufferKind, Operation, Place, Pointer, Symbol
from cuda_ls.flow.values import Operand, Value, unknown_value
from cuda_ls.sema.library_types import STD_ARRAY
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_CPU_FUNCTIONS = ("memcpy", "memmove", "memset")


class Misuse(NamedTuple):
    summary: Summary
    event: Event
    site: Site
    home: Home
    writes: bool
    certainty: Certainty


def device_memory_on_host(program: Program) -> list[Misuse]:
    """What the CPU reads or writes, and variables of the device that host code passes as addresses."""
    # An edit of a directive keeps the summaries, and with them what `_misuses` found.
    return [
        misuse
        for misuse in _misuses(program)
        if not any(map(may_be_offloaded, (misuse.site, *misuse.event.via)))
    ]


@for_each(host_functions)
def _misuses(program: Program, summary: Summary) -> Iterator[Misuse]:
    homes = program.result(Homes)
    for event in running_events(summary):
        if isinstance(event, Access):
            is_touched = (event.reads or event.writes) and not event.on_device
            uses = [(event.place.root, event.site, event.writes)] if is_touched else []
        elif isinstance(event, (Transfer, Launch)):
            uses = [
                (
                    value.pointer.target.root,
                    site,
                    index == 0 and isinstance(event, Transfer) and event.has_destination,
                )
                for index, (value, site) in enumerate(_addresses(event))
                if value.pointer
                and (home := homes.of_value(summary, value))
                and (home.is_symbol or event.name in _CPU_FUNCTIONS)
            ]
        else:
            continue
        for root, site, writes in uses:
            home = homes.of(summary, root)
            if home and home.name in (MemorySpace.DEVICE, MemorySpace.CONSTANT):
                certainty = certainty_of_home(summary, event, root, home)
                if certainty and isinstance(event, Access):
                    certainty = min(certainty, _certainty_of_touching(program, summary, event))
                if certainty:
                    yield Misuse(summary, event, site, home, writes, certainty)


def _certainty_of_touching(program: Program, summary: Summary, access: Access) -> Certainty:
    """The walk records a read for each lvalue that is not written or bound, so some reads are none."""
    if not all(is_evaluated_in_place(site, program) for site in (access.site, *access.via)):
        return Certainty.UNKNOWN
    if access.writes:
        return Certainty.CERTAIN
    way = levels(summary, access)
    function = way[-1].summary if way else summary
    if any(
        call.name in HOST_ACCESSES and not is_declared(program, call.name_site)
        for call in function.calls
        if access.site in [site for _, site in call.arguments]
    ):
        return Certainty.CERTAIN
    if access.type.is_unseen or (access.type.record and not access.type.record.fields):
        return Certainty.UNKNOWN  # It may be an array, or have nothing to read.
    user = consumer(access.site)
    returns_reference = function.context and function.context.returns.kind is TypeKind.REFERENCE
    if user and isinstance(user.node, tree.Jump) and returns_reference:
        caller = way[-2].summary if len(way) > 1 else summary
        is_read = bool(access.via) and not _may_bind(program, consumer(access.via[0]), caller)
        return Certainty.LIKELY if is_read else Certainty.UNKNOWN
    return Certainty.UNKNOWN if _may_bind(program, user, function) else Certainty.CERTAIN


def _may_bind(program: Program, user: Cursor | None, summary: Summary) -> bool:
    """It may take an lvalue's address, or nothing at all, in the place of its value."""
    match user and user.node:
        case tree.Unary(operator="&") | tree.Cast(type=tree.Builtin(name="void")):
            return True
        case tree.Braces(start=start):  # The arguments of a constructor.
            return any(
                local.type.kind is TypeKind.OPAQUE and not local.type.contained and local.site.end == start
                for local in summary.locals
            )
        case tree.Call(launch=None) if user:
            return any(_may_take_reference(program, call) for call in summary.calls if call.site == user.site)
        case tree.Call(start=start):
            return any(launch.site.start == start and launch.kernel is None for launch in summary.launches)
    return False


def _may_take_reference(program: Program, call: CallSite) -> bool:
    """The walk has bound the references of the functions that it followed."""
    if call.api:
        return "Symbol" in call.api.name
    reads_values = call.name in SYSTEM_CALLS or CHECKING_MACRO.search(call.name)
    return call.callee is None and (not reads_values or is_declared(program, call.name_site))


def _addresses(event: Transfer | Launch) -> list[Operand]:
    if isinstance(event, Launch):
        return [] if event.context.on_device else event.arguments
    if event.effect is Effect.ALLOCATES:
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
    certainty: Certainty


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
            if (home := homes.of(summary, pointer.target.root))
            and home.name is MemorySpace.HOST
            and value.type.name != STD_ARRAY
            and not (
                home.buffer.kind is BufferKind.ALLOCATION
                and "alloc" not in home.buffer.allocator
                and may_have_own_new(pointer.element)
            )
        }
        for root, access in kernel_accesses(launch, kernel) if suspects else ():
            if root in suspects and _is_followed(launch, kernel, access):
                argument, home = suspects[root]
                if certainty := certainty_of_home(summary, launch, root, home):
                    yield HostPointer(summary, launch, argument, home, access, root, certainty)
                    break


def _is_followed(launch: Launch, kernel: Summary, access: Access) -> bool:
    """The kernel reads or writes through this very pointer, and no argument may keep it from that."""
    if not (access.reads or access.writes) or len(origins(access.place.root)) > 1:
        return False
    binding = Binding(kernel.inputs, dict(enumerate(argument.value for argument in launch.arguments)))
    for guard in access.guards:
        bound = binding.size(guard)
        test = bound.atom
        if isinstance(test, Operation) and test.name == "<" and test.right.constant == 0:
            return False  # The count is zero.
        if selects(bound) and guard.symbols and all(map(_is_argument, guard.symbols)):
            return False
    return True


def _is_argument(symbol: Symbol) -> bool:
    """Or a field of one, but nothing that is loaded through a pointer."""
    return (
        symbol.is_input and symbol.step != POINTEE and (symbol.parent is None or _is_argument(symbol.parent))
    )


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
                    and home.name is MemorySpace.DEVICE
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

    binding = Binding(kernel.inputs, dict(enumerate(each.value for each in launch.arguments)), read)
    for access in timeline(kernel):
        if (
            isinstance(access, Access)
            and access.mode is not AccessMode.ADDRESS
            and not access.region.is_doubtful
        ):
            for root in origins(access.place.root):
                if root.is_input and binding.guards(access.guards) is not None:
                    pointer = binding.pointer(Pointer(Place(root))) if root.step == POINTEE else None
                    yield pointer.target.root if pointer else root, access
