"""What a caller takes over from its callee's summary."""

from collections.abc import Iterator
from dataclasses import replace

from cuda_ls.cuda.api import Effect
from cuda_ls.flow.binding import Binding
from cuda_ls.flow.events import Launch, OptIn, Transfer
from cuda_ls.flow.summary import Inlined, Summary
from cuda_ls.flow.symbolic import (
    POINTEE,
    ZERO,
    Guards,
    Place,
    Symbol,
)
from cuda_ls.flow.values import Operand, Value, unknown_value
from cuda_ls.flow.walk.core import Walk
from cuda_ls.sema.types import UNKNOWN, TypeKind, pointer_to
from cuda_ls.syntax.items import Site

MAX_INHERITED = 300
"""Transfers, and launches, that one function takes over from its callees."""


_MAX_VIA = 6


_MAX_NEW_OBJECTS = 64
"""Of those that one call makes, how many keep their contents. The nearest to the caller do."""


def inherit(walk: Walk, callee: Summary, binding: Binding, site: Site) -> None:
    """Take over the callee's transfers, launches and opt-ins, then what it wrote."""
    summary = walk.summary
    bound: dict[Transfer | Launch, Transfer | Launch | None] = {}
    for transfer in callee.transfers[: max(MAX_INHERITED - len(summary.transfers), 0)]:
        if (guards := binding.guards(transfer.guards)) is None:
            bound[transfer] = None
        elif len(transfer.via) < _MAX_VIA:
            summary.transfers.append(_transfer(binding, transfer, walk.state.guards + guards, site))
            bound[transfer] = summary.transfers[-1]
    for launch in callee.launches[: max(MAX_INHERITED - len(summary.launches), 0)]:
        if (guards := binding.guards(launch.guards)) is None:
            bound[launch] = None
        elif len(launch.via) < _MAX_VIA and launch.kernel:
            summary.launches.append(_launch(binding, launch, walk.state.guards + guards, site))
            bound[launch] = summary.launches[-1]
    summary.registers |= callee.registers
    if callee.events:
        summary.events.append(Inlined(callee, binding, site, walk.state.guards, walk.region, bound))
        binding.read = walk.snapshot()
    for opt_in in callee.opt_ins[:MAX_INHERITED]:
        guards = binding.guards(opt_in.guards)
        bytes = opt_in.bytes and binding.size(opt_in.bytes)
        summary.opt_ins.append(
            OptIn(binding.value(opt_in.kernel), bytes, opt_in.site, (ZERO,) if guards is None else guards)
        )
    _write_back(walk, callee, binding)


def _transfer(binding: Binding, transfer: Transfer, guards: Guards, site: Site) -> Transfer:
    memory = [binding.operand(operand) for operand in transfer.memory]
    value = transfer.value and binding.operand(transfer.value)
    if transfer.effect is Effect.ALLOCATES and value and memory:
        memory = [typed_by_address(memory[0], value.value)]
    total = transfer.total and binding.size(transfer.total)
    return replace(
        transfer,
        guards=guards,
        memory=memory,
        count=binding.operand(transfer.count),
        total=total,
        pitches=tuple(map(binding.operand, transfer.pitches)),
        value=value,
        via=(*transfer.via, site),
        direction=transfer.direction and binding.operand(transfer.direction),
        stream=transfer.stream and binding.operand(transfer.stream),
    )


def typed_by_address(fresh: Operand, address: Value) -> Operand:
    """New memory holds what the pointer that receives it is declared to point to."""
    holder = address.pointer.element if address.pointer else None
    pointer = fresh.value.pointer
    if (
        pointer is None
        or holder is None
        or holder.kind is not TypeKind.POINTER
        or not holder.inner
        or holder.inner.kind is TypeKind.VOID
    ):
        return fresh
    return Operand(
        Value(pointer_to(holder.inner), pointer=pointer._replace(element=holder.inner)), fresh.site
    )


def _launch(binding: Binding, launch: Launch, guards: Guards, site: Site) -> Launch:
    configuration = [binding.operand(each) for each in launch.configuration]
    arguments = [
        each if each.value.type.kind is TypeKind.REAL else binding.operand(each) for each in launch.arguments
    ]
    held = tuple(each and binding.value(each) for each in launch.held)
    return replace(
        launch,
        configuration=configuration,
        arguments=arguments,
        held=held,
        guards=guards,
        via=(*launch.via, site),
    )


def _write_back(walk: Walk, callee: Summary, binding: Binding) -> None:
    """Everything is read before anything is written."""
    writes = [
        write
        for root in _visible_to_callers(callee)
        for write in _writes(binding, Place(root), root, callee.writes[root])
    ]
    for place, value in writes:
        walk.write(place, value)


def _writes(binding: Binding, place: Place, symbol: Symbol, value: Value) -> Iterator[tuple[Place, Value]]:
    """In the caller's terms, the parts of `value` that differ from `symbol`, which the place held before."""
    is_memory = not place.steps and symbol.step == POINTEE and symbol.is_input
    if value.identity is not symbol and not is_memory:
        if target := binding.place(place):
            yield target, binding.value(value)
        return
    if value.identity is not symbol and symbol.parent and (pointer := binding.symbol(symbol.parent).pointer):
        yield pointer.target, unknown_value(UNKNOWN)
    for step, field in (value.fields or {}).items():
        yield from _writes(binding, place.then(step), symbol.child(step), field)


def _visible_to_callers(callee: Summary) -> list[Symbol]:
    """The written memory that is an input, or that the result or an input leads to.

    The callee's temporaries must stay behind: handed up, they would multiply at each level of calls.
    """
    roots = dict.fromkeys(root for root in callee.writes if root.is_input)
    most = len(roots) + _MAX_NEW_OBJECTS
    if len(roots) == len(callee.writes):
        return list(roots)
    pending = [callee.result, *(callee.writes[root] for root in roots)]
    for value in pending:
        pending += value.fields.values() if value.fields else ()
        pointers = [value.pointer] if value.pointer else []
        pointers += (value.identity and value.identity.choices) or ()
        for pointer in pointers[:]:
            pointers += pointer.target.root.choices or ()
        for root in (pointer.target.root for pointer in pointers):
            if root in callee.writes and root not in roots and len(roots) < most:
                roots[root] = None
                pending.append(callee.writes[root])
    return [root for root in callee.writes if root in roots]
