"""`__device__` and `__constant__` variables that host code takes for its own."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.certainty import Certainty
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.host_accesses import CPU_FUNCTIONS, Misuse, device_memory_on_host
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import references_around
from cuda_ls.analysis.surroundings import declaration
from cuda_ls.analysis.timeline import can_run
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Buffer, BufferKind
from cuda_ls.flow.values import Value
from cuda_ls.sema.entities import Declared, Variable, is_constant
from cuda_ls.sema.scopes import Entity
from cuda_ls.syntax.items import Site
from cuda_ls.text.source import Span


class Allocation(NamedTuple):
    """`cudaMalloc(&p, ...)`, which sets only the host's placeholder of `p`."""

    summary: Summary
    transfer: Transfer
    variable: Buffer
    is_used_on_device: bool


def _variable(value: Value) -> Buffer | None:
    storage = value.pointer.target.root.storage if value.pointer else None
    is_symbol = (
        storage
        and storage.home in (MemorySpace.DEVICE, MemorySpace.CONSTANT)
        and storage.kind in (BufferKind.ARRAY, BufferKind.OBJECT)
    )
    return storage if is_symbol else None


def _transfers(program: Program) -> Iterator[tuple[Summary, Transfer]]:
    for summary in program.host_code:
        if not summary.function.runs_on_device:
            yield from ((summary, transfer) for transfer in summary.transfers if can_run(transfer))


def _staged(program: Program) -> set[Buffer]:
    """Those whose placeholder is copied to or from the variable itself, which keeps the two alike."""
    return {
        variable
        for _, transfer in _transfers(program)
        if "Symbol" in transfer.name
        and len(transfer.memory) == 2
        and (variable := _variable(transfer.memory[0].value))
        and variable is _variable(transfer.memory[1].value)
    }


def _used_on_device(program: Program) -> set[Span]:
    return {local.site.span for summary in program.device_code for local in summary.device_globals}


@for_each(host_functions)
def _allocations(program: Program, summary: Summary) -> Iterator[tuple[Summary, Transfer, Buffer]]:
    for transfer in summary.transfers:
        address = transfer.value if transfer.effect is Effect.ALLOCATES else None
        if address and (variable := _variable(address.value)) and can_run(transfer):
            yield summary, transfer, variable


def allocations_into_symbols(program: Program) -> list[Allocation]:
    """The first for each variable."""
    found: dict[Buffer, Allocation] = {}
    for summary, transfer, variable in _allocations(program):
        if variable not in found and variable not in program.result(_staged):
            is_used = variable.site.span in program.result(_used_on_device)
            found[variable] = Allocation(summary, transfer, variable, is_used)
    return list(found.values())


def symbols_on_host(program: Program) -> Iterator[Misuse]:
    """Without the uses of a variable whose allocation is the cause."""
    allocated = {allocation.variable for allocation in program.result(allocations_into_symbols)}
    for misuse in device_memory_on_host(program):
        variable = misuse.home.buffer
        if misuse.home.is_symbol and variable not in allocated and variable not in program.result(_staged):
            certainty = min(misuse.certainty, _certainty_of_harm(program, misuse))
            if certainty:
                yield misuse._replace(certainty=certainty)


def _certainty_of_harm(program: Program, misuse: Misuse) -> Certainty:
    """The placeholder holds the initial value, and serves well where the host alone uses it."""
    event, variable = misuse.event, misuse.home.buffer
    if not isinstance(event, Access) and not (isinstance(event, Transfer) and event.name in CPU_FUNCTIONS):
        return Certainty.CERTAIN
    if misuse.summary.instance and misuse.summary.instance.is_generic:
        return Certainty.LIKELY
    declared = declaration(variable.site)
    if declared and declared.initial and not misuse.writes:
        is_fixed = is_constant(declared) or misuse.home.space is MemorySpace.CONSTANT
        is_copied_to = any(
            "ToSymbol" in transfer.name and _variable(transfer.memory[0].value) is variable
            for _, transfer in _transfers(program)
        )
        return Certainty.UNKNOWN if is_fixed and not is_copied_to else Certainty.LIKELY
    return Certainty.CERTAIN if variable.site.span in program.result(_used_on_device) else Certainty.LIKELY


def place_that_names(program: Program, misuse: Misuse) -> Site:
    """The use itself, or the last place before it that names the variable, as when its address is kept."""
    variable = misuse.home.buffer.site
    for use in (misuse.site, *misuse.event.via):
        names = [
            Site(use.item, reference.node.start, reference.node.end)
            for reference in references_around(program, use)
            if reference.node.end <= use.end and _declares(reference.entity, variable)
        ]
        if names:
            last = max(names, key=lambda name: name.start)
            return use if use is misuse.site and use.contains(last) else last
    return misuse.site


def _declares(entity: Entity | None, variable: Site) -> bool:
    if isinstance(entity, Declared):
        return Site(entity.item, entity.node.start, entity.node.end) == variable
    return isinstance(entity, Variable) and entity.site == variable
