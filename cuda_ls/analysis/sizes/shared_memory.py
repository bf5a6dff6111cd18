"""How much shared memory each kernel uses, and what each launch gives it."""

from dataclasses import dataclass
from functools import cached_property

from cuda_ls.analysis.extents import bounds_of, launch_binding
from cuda_ls.analysis.memo import for_each, kernels
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run, timeline
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.events import Indexing, Launch, OptIn
from cuda_ls.flow.summary import Local, Summary
from cuda_ls.flow.symbolic import ONE, THREAD_SYMBOLS, ZERO, Buffer, BufferKind, Symbol, SymInt
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.types import UNSIGNED


@dataclass
class SharedUse:
    static: list[Local]
    dynamic: list[Local]
    accesses: list[Indexing]
    """The kernel's own, to dynamic memory."""
    is_partitioned: bool
    """The dynamic memory is cast to another type, or has several names."""

    @cached_property
    def static_bytes(self) -> int:
        """A lower bound: what has no known size counts as nothing."""
        return sum(local.type.size or 0 for local in self.static)


def shared_uses(program: Program) -> dict[Summary, SharedUse]:
    return dict(_uses(program))


@for_each(kernels)
def _uses(program: Program, kernel: Summary) -> list[tuple[Summary, SharedUse]]:
    return [(kernel, _shared_use(program, kernel))]


def _shared_use(program: Program, kernel: Summary) -> SharedUse:
    summaries = program.called_by(kernel)
    declared = {
        local.shared: local
        for summary in summaries
        for local in (*summary.locals, *summary.device_globals)
        if local.shared
    }
    if not declared:
        return SharedUse([], [], [], False)
    pointers = [access.pointer for summary in summaries for access in summary.indexings]
    pointers += [
        operand.value.pointer
        for summary in summaries
        for call in summary.calls
        for operand in call.arguments
        if operand.value.pointer
    ]
    # The compiler drops an array that nothing uses.
    used = {pointer.buffer for pointer in pointers}
    static = [
        local
        for buffer, local in declared.items()
        if buffer.kind is BufferKind.OBJECT or (buffer.kind is BufferKind.ARRAY and buffer in used)
    ]
    dynamic = [
        local for buffer, local in declared.items() if buffer.kind is BufferKind.DYNAMIC and buffer in used
    ]
    is_cast = any(
        _is_dynamic(pointer.buffer) and pointer.target.root in summary.reinterpreted
        for summary in summaries
        for pointer in pointers
    )
    accesses = [access for access in kernel.indexings if _is_dynamic(access.pointer.buffer)]
    return SharedUse(static, dynamic, accesses, is_cast or len({local.type.key for local in dynamic}) > 1)


def _is_dynamic(buffer: Buffer | None) -> bool:
    return buffer is not None and buffer.kind is BufferKind.DYNAMIC


def certain_static_bytes(kernel: Summary, use: SharedUse) -> int:
    """Of the variables that the compiler cannot drop: code that is certainly compiled reads them."""
    kept = {
        event.place.root.storage
        for event in timeline(kernel)
        if isinstance(event, Access) and can_run(event) and event.mode is not AccessMode.WRITE
    }
    return sum(local.type.size or 0 for local in use.static if local.shared in kept)


def may_switch_off_dynamic(launch: Launch, kernel: Summary) -> bool:
    """An argument or the build may keep every use from running."""
    binding = launch_binding(launch, kernel)
    return not any(
        all(
            binding.size(guard).constant
            for guard in event.guards
            if guard.symbols and all(symbol.is_input for symbol in guard.symbols)
        )
        for event in timeline(kernel)
        if isinstance(event, Access)
        and _is_dynamic(event.place.root.storage)
        and event.mode is not AccessMode.ADDRESS
        and can_run(event)
    )


def may_opt_in_elsewhere(program: Program, kernel: Instance) -> bool:
    """Another file names the kernel, and raises a limit."""
    paths = program.sources.mentioning(kernel.function.name, program.path)
    return any(
        path not in program.files and "FuncSetAttribute" in program.sources.text(path) for path in paths
    )


def element_counts(launch: Launch, kernel: Summary, use: SharedUse) -> set[SymInt]:
    """Numbers that count the dynamic array's elements: the block's threads, and the bounds of its indices."""
    block = launch.configuration[1].value
    threads = ONE
    for axis in "xyz":
        threads *= block.field(axis, UNSIGNED).integer or ZERO
    binding = launch_binding(launch, kernel)
    counts = {binding.size(bound).plain for access in use.accesses for bound in bounds_of(access)}
    by_thread = any(
        isinstance(atom, Symbol) and atom.root is THREAD_SYMBOLS["threadIdx"]
        for access in use.accesses
        if access.subscript
        for atom in access.subscript.atoms
    )
    return counts | {threads.plain} if by_thread else counts


def opt_ins(program: Program) -> list[OptIn]:
    """A helper's own, whose kernel is a parameter, count only through its callers."""
    called = {call.callee for summary in program.code for call in summary.calls}
    return [
        opt_in
        for summary in program.code
        for opt_in in summary.opt_ins
        if not any(guard.constant == 0 for guard in opt_in.guards)
        and (opt_in.kernel.meaning is not None or summary not in called)
    ]


def may_apply(opt_in: OptIn, kernel: Instance) -> bool:
    meaning = opt_in.kernel.meaning
    if not isinstance(meaning, Instance):
        return True
    return meaning.function is kernel.function and (
        meaning is kernel or meaning.is_generic or kernel.is_generic
    )
