"""Device memory that the CPU reads or writes, and variables of the device that it takes for addresses."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.certainty import Certainty, levels
from cuda_ls.analysis.cursor import Cursor
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.homes import Home, Homes, certainty_of_home
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import is_declared
from cuda_ls.analysis.surroundings import is_evaluated_in_place, may_be_offloaded
from cuda_ls.analysis.timeline import running_events
from cuda_ls.analysis.value_uses import consumer
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.cuda.host_library import CHECKING_MACRO, HOST_ACCESSES, SYSTEM_CALLS
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.events import Event, Launch, Transfer
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.symbolic import Symbol
from cuda_ls.flow.values import Operand
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

CPU_FUNCTIONS = ("memcpy", "memmove", "memset")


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
        for root, site, writes in _uses(homes, summary, event):
            home = homes.of(summary, root)
            if home and home.space in (MemorySpace.DEVICE, MemorySpace.CONSTANT):
                certainty = certainty_of_home(summary, event, root, home)
                if certainty and isinstance(event, Access):
                    certainty = min(certainty, _certainty_of_touching(program, summary, event))
                if certainty:
                    yield Misuse(summary, event, site, home, writes, certainty)


def _uses(homes: Homes, summary: Summary, event: Event) -> Iterator[tuple[Symbol, Site, bool]]:
    """The memory that an event needs on the host, each with whether it is written."""
    if isinstance(event, Access):
        if (event.reads or event.writes) and not event.on_device:
            yield event.place.root, event.site, event.writes
    elif isinstance(event, Transfer | Launch):
        is_by_cpu = isinstance(event, Transfer) and event.name in CPU_FUNCTIONS
        has_destination = isinstance(event, Transfer) and event.has_destination
        for index, (value, site) in enumerate(_addresses(event)):
            home = homes.of_value(summary, value)
            if value.pointer and home and (home.is_symbol or is_by_cpu):
                yield value.pointer.target.root, site, index == 0 and has_destination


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
    return [operand for operand in event.memory if operand.site != event.symbol]
