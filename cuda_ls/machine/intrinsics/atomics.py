"""Atomics. The lanes take their turns in order, which is one of the schedules that a GPU may pick."""

from collections.abc import Callable

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import Scalar, Space
from cuda_ls.machine.accesses import Reference
from cuda_ls.machine.arithmetic import is_unsigned64, wrap
from cuda_ls.machine.expressions import note_waiting, type_of
from cuda_ls.machine.intrinsics.table import implements
from cuda_ls.machine.kernel_code import is_same_code
from cuda_ls.machine.maths import unknown_function
from cuda_ls.machine.state import Access, Machine
from cuda_ls.machine.values import NOT_INTEGER, Array, Unknown, Value
from cuda_ls.machine.witnesses import AccessKind

_MAX_SERIAL_LANES = 4_096

_OPERATIONS: dict[Primitive, Callable[[int, int, int], int]] = {
    Primitive.ATOMIC_MIN: lambda old, operand, _: min(old, operand),
    Primitive.ATOMIC_MAX: lambda old, operand, _: max(old, operand),
    Primitive.ATOMIC_AND: lambda old, operand, _: old & operand,
    Primitive.ATOMIC_OR: lambda old, operand, _: old | operand,
    Primitive.ATOMIC_XOR: lambda old, operand, _: old ^ operand,
    Primitive.ATOMIC_INCREMENT: lambda old, limit, _: 0 if old >= limit else old + 1,
    Primitive.ATOMIC_DECREMENT: lambda old, limit, _: limit if old == 0 or old > limit else old - 1,
    Primitive.ATOMIC_EXCHANGE: lambda old, operand, _: operand,
    Primitive.ATOMIC_COMPARE_EXCHANGE: lambda old, operand, expected: operand if old == expected else old,
}


def _may_poll(machine: Machine, addend: Value, type: Scalar) -> bool:
    """A sum that reads a flag adds 0, and a semaphore subtracts. Any other takes a ticket, or just adds."""
    if isinstance(addend, float):
        return addend == 0
    number = machine.uniform(addend)
    return number is not None and not 0 < number < 1 << (8 * type.size - 1)


def _is_awaited(machine: Machine, atomic: ir.Intrinsic) -> bool:
    """The loop around it tests the very sum that it adds to."""
    test = machine.loops[-1].condition if machine.loops else None
    return test is not None and any(
        isinstance(node, ir.Load) and is_same_code(node.address, atomic.arguments[0])
        for node in ir.descendants(test)
    )


@implements(Primitive.ATOMIC_ADD, *_OPERATIONS)
def _atomic(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    type, (address, *operands) = type_of(node), arguments
    kind = AccessKind.ATOMIC_ADD if node.primitive is Primitive.ATOMIC_ADD else AccessKind.ATOMIC
    if kind is AccessKind.ATOMIC or _may_poll(machine, operands[0], type) or _is_awaited(machine, node):
        note_waiting(machine)
    access = Access(machine.place(node.site), node.arguments[0], kind, type.size, type.size, is_update=True)
    target = Reference(machine, access, address)
    old = target.read(type)
    known = [
        np.broadcast_to(machine.gather(value), len(machine.active))
        for value in (address, old, *operands)
        if machine.width and not isinstance(value, NOT_INTEGER)
    ]
    is_serial = kind is AccessKind.ATOMIC
    if len(known) < len(arguments) + 1 or machine.region or (is_serial and _is_too_slow(machine, type)):
        replaces = node.primitive is Primitive.ATOMIC_EXCHANGE
        target.write(type, unknown_function(operands if replaces else [old, *operands]))
        ticket = np.arange(machine.width) if machine.width else 0
        return Unknown(unknown_function([ticket], machine.process.fresh()).bits)
    if machine.threads and access.allocation and access.allocation.space is Space.SHARED:
        known[0] = np.broadcast_to(target.positions, len(machine.active))  # Each block has its own.
    before, final = _in_turn(_OPERATIONS[node.primitive], *known) if is_serial else _added(*known)
    machine.steps += len(before) if is_serial else machine.width // 20
    target.write(type, machine.scatter(wrap(final, type)))
    return machine.scatter(wrap(before, type))


def _is_too_slow(machine: Machine, type: Scalar) -> bool:
    return len(machine.active) > _MAX_SERIAL_LANES or is_unsigned64(type)


def _added(addresses: Array, old: Array, terms: Array) -> tuple[Array, Array]:
    """What each lane finds at its address, and what is there at the end."""
    order = np.argsort(addresses, kind="stable")
    sorted_addresses, running = addresses[order], np.cumsum(terms[order])
    first = np.searchsorted(sorted_addresses, sorted_addresses, "left")
    last = np.searchsorted(sorted_addresses, sorted_addresses, "right") - 1
    earlier = running - terms[order]
    before, final = np.empty_like(running), np.empty_like(running)
    before[order], final[order] = earlier - earlier[first], running[last] - earlier[first]
    return old + before, old + final


def _in_turn(
    operation: Callable[[int, int, int], int], addresses: Array, old: Array, *operands: Array
) -> tuple[Array, Array]:
    places = addresses.tolist()
    current = dict(zip(places, old.tolist(), strict=True))
    before = []
    for place, operand, expected in zip(places, operands[0].tolist(), operands[-1].tolist(), strict=True):
        before.append(current[place])
        current[place] = operation(current[place], operand, expected)
    return np.array(before), np.array([current[place] for place in places])
