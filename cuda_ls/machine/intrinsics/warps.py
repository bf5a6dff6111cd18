"""Thread indices, barriers, votes and shuffles."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import UINT32, Kind
from cuda_ls.machine.arithmetic import wrap
from cuda_ls.machine.checkers import lanes
from cuda_ls.machine.checkers.block_shapes import check_collective
from cuda_ls.machine.checkers.masks import wrong_mask
from cuda_ls.machine.expressions import type_of
from cuda_ls.machine.intrinsics.table import implements
from cuda_ls.machine.reach import is_sure
from cuda_ls.machine.state import Halt, Machine
from cuda_ls.machine.threads import WARP_SIZE, Threads
from cuda_ls.machine.values import (
    KNOWN,
    NOT_INTEGER,
    UNKNOWN,
    Array,
    Bits,
    Unknown,
    Value,
    base_of,
    bits_of,
    computed,
    state_of,
    worst,
)
from cuda_ls.machine.witnesses import MaskFault

_WIDTHS = (1, 2, 4, 8, 16, 32)


def _threads(machine: Machine) -> Threads:
    if machine.threads is None:
        raise Halt("the host runs device code")
    return machine.threads


def _wide(machine: Machine, bits: Bits | bool) -> Array:
    return np.broadcast_to(bits, machine.width)


@implements(Primitive.THREAD_INDEX, Primitive.BLOCK_INDEX, Primitive.BLOCK_SIZE, Primitive.GRID_SIZE)
def _geometry(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    threads, axis = _threads(machine), int(bits_of(arguments[0]))
    if node.primitive is Primitive.THREAD_INDEX:
        return threads.thread_index(axis)
    if node.primitive is Primitive.BLOCK_INDEX:
        return threads.block_index(axis)
    return (threads.block if node.primitive is Primitive.BLOCK_SIZE else threads.grid)[axis]


@implements(Primitive.SYNC_BLOCK)
def _sync_block(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    """That of a collective is given the block which it is declared for."""
    if arguments:
        check_collective(machine, node.site, arguments)
    for observer in machine.observers:
        observer.block_barrier(machine, node.site, is_opaque=False)
    return 0


@implements(Primitive.SYNC_WARP)
def _sync_warp(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    _converge(machine, node, arguments[0] if arguments else -1)
    return 0


def _converge(machine: Machine, node: ir.Intrinsic, mask: Value) -> None:
    """Shuffles and votes promise no order of memory, but no card is known to break it."""
    for observer in machine.observers:
        if node.arguments:
            observer.masked_call(machine, node, mask)
        observer.warp_barrier(machine)


@implements(Primitive.SYNC_GRID)
def _sync_grid(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    if not _threads(machine).is_whole_grid:
        # The blocks that do not run have had their turn.
        machine.memory.forget(
            buffer for buffer in machine.given if buffer not in machine.read - machine.written
        )
    for observer in machine.observers:
        observer.grid_barrier(machine)
    return 0


@implements(Primitive.FENCE)
def _fence(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    machine.has_fence |= not arguments or arguments[0] != 0
    return 0


def _group_sums(machine: Machine, groups: Array, bits: Bits) -> Array:
    """For each lane, over the lanes of its group that run."""
    totals = np.zeros(int(groups[-1]) + 1, np.int64)
    np.add.at(totals, machine.gather(groups), machine.gather(bits))
    return totals.take(groups)


def _collective(machine: Machine, groups: Array, bits: Array, operand: Value) -> Value:
    """A result that all the group's lanes have a part in."""
    machine.steps += 10 * machine.step_cost
    state = state_of(operand)
    if not isinstance(state, int):
        states = np.zeros(int(groups[-1]) + 1, np.uint8)
        np.maximum.at(states, machine.gather(groups), machine.gather(state))
        state = states.take(groups)
    if machine.region:
        state = worst(state, UNKNOWN)  # It is not known which lanes take part.
    return bits if isinstance(state, int) and state == KNOWN else Unknown(bits, computed(state))


@implements(Primitive.ACTIVE_MASK, Primitive.BALLOT)
def _ballot(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    threads = _threads(machine)
    mask, predicate = arguments or (-1, 1)
    _converge(machine, node, mask)
    votes = _group_sums(machine, threads.warp, (bits_of(predicate) != 0) * (1 << threads.lane_id))
    operand = mask if isinstance(mask, Unknown) else predicate
    return _collective(
        machine, threads.warp, np.asarray(wrap(votes & bits_of(mask), node.type or UINT32)), operand
    )


@implements(Primitive.MATCH)
def _match(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    threads, (mask, value) = _threads(machine), arguments
    _converge(machine, node, mask)
    _, peers = np.unique(
        np.stack([threads.warp, _wide(machine, bits_of(value))]), axis=1, return_inverse=True
    )
    totals = np.zeros(machine.width, np.int64)
    np.add.at(totals, machine.gather(peers), machine.gather(1 << threads.lane_id))
    operand = mask if isinstance(mask, Unknown) else value
    return _collective(machine, threads.warp, totals.take(peers) & bits_of(mask), operand)


@implements(Primitive.GROUP_SUM, Primitive.GROUP_PREFIX_SUM)
def _group_sum(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    threads, value, width = _threads(machine), arguments[0], machine.uniform(arguments[1])
    if width is None or width < 1:
        return machine.process.unknown()
    groups = threads.group(width)
    if node.primitive is Primitive.GROUP_SUM:
        sums = _group_sums(machine, groups, bits_of(value))
    else:
        terms = _wide(machine, bits_of(value)) * machine.mask
        running = np.cumsum(terms)
        sums = running - (running - terms).take(np.arange(machine.width) - threads.rank % width)
    type = type_of(node)
    return _collective(
        machine, groups, sums if type.kind is Kind.FLOAT else np.asarray(wrap(sums, type)), value
    )


@implements(Primitive.PARTIAL)
def _partial(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    value, is_whole = arguments
    if isinstance(is_whole, NOT_INTEGER):
        return Unknown(bits_of(value))
    return lanes.partial(machine, node.site, value, is_whole == 0, is_reduction=True)


def _source_lanes(primitive: Primitive, own: Array, operand: Bits, width: int) -> tuple[Array, Array]:
    """The lane that each reads, and whether that is within its segment of the warp."""
    first = own & ~(width - 1)
    operand = operand & (WARP_SIZE - 1)
    if primitive is Primitive.SHUFFLE:
        return first | (operand & (width - 1)), np.ones(len(own), bool)
    if primitive is Primitive.SHUFFLE_UP:
        return own - operand, own - operand >= first
    source = own + operand if primitive is Primitive.SHUFFLE_DOWN else own ^ operand
    return source, source < first + width


@implements(Primitive.SHUFFLE, Primitive.SHUFFLE_UP, Primitive.SHUFFLE_DOWN, Primitive.SHUFFLE_XOR)
def _shuffle(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    threads, (mask, value, operand, segment) = _threads(machine), arguments
    _converge(machine, node, mask)
    machine.steps += 15 * machine.step_cost
    width = machine.uniform(segment)
    if width is not None and width not in _WIDTHS and is_sure(machine):
        machine.report(wrong_mask(machine, node.site, MaskFault.WIDTH, int(machine.active[0])))
    if isinstance(operand, NOT_INTEGER) or width not in _WIDTHS:
        # Lanes that ask for one lane of one warp get one value.
        return Unknown(_group_sums(machine, threads.warp, bits_of(value)) + bits_of(operand))
    own = threads.lane_id
    source, is_inside = _source_lanes(node.primitive, own, operand, width)
    moved = np.where(is_inside, source - own, 0)
    exists = threads.rank + moved < threads.per_block
    index = np.arange(machine.width) + moved * exists
    result = _permuted(value, index)
    if node.primitive is Primitive.SHUFFLE_DOWN:
        result = lanes.partial(
            machine, node.site, result, ~is_inside, lanes.continues_reduction(machine, value)
        )
    is_present = exists if machine.mask is True else exists & np.asarray(machine.mask).take(index)
    return lanes.from_absent(machine, node.site, result, ~is_present, own + moved, mask)


def _permuted(value: Value, index: Array) -> Value:
    if isinstance(value, int | float):
        return value
    if not isinstance(value, Unknown):
        return value.take(index)
    bits, state = (part if isinstance(part, int) else part.take(index) for part in (value.bits, value.state))
    return Unknown(bits, state, base_of(value))
