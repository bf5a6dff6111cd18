"""Finds updates that threads make to one element, where data decide which threads or which element."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.kernel_code import KernelCode, Update, running_code
from cuda_ls.machine.reach import (
    assumptions,
    differs_within_block,
    follows_data,
    is_uniform,
    surely_passing,
)
from cuda_ls.machine.state import Access, Assumption, Machine, Observer
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.uniformity import BLOCK, DATA, OPAQUE, VARYING
from cuda_ls.machine.values import Unknown
from cuda_ls.machine.witnesses import AccessKind, Collision, Race, Scope

_BYTE_VALUES = 256


class Updates(Observer):
    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        self.reported: set[Update] = set()

    def possible_access(self, machine: Machine, access: Access) -> None:
        update = self._update(machine, access)
        if update is None:
            return
        positions = np.flatnonzero(surely_passing(machine, tuple(machine.guards), machine.active))
        offsets = np.broadcast_to(access.offsets, machine.active.shape)[positions]
        blocks = self.threads.slot.take(machine.active[positions])
        order = np.lexsort((blocks, offsets))
        is_same_element = np.diff(offsets[order]) == 0
        within_block = is_same_element & (np.diff(blocks[order]) == 0)
        scope, pairs = (Scope.BLOCK, within_block) if within_block.any() else (Scope.GRID, is_same_element)
        if not pairs.any() or (scope is Scope.GRID and access.is_shared):
            return
        if all(_lets_many_through(machine, each, scope) for each in assumptions(machine)):
            at = int(np.argmax(pairs))
            sources = running_code(machine).sources(access.address)
            first, second = (machine.touch(access, int(positions[row])) for row in order[at : at + 2])
            self.reported.add(update)
            machine.report(Race(access.place, first, second, scope, True, True, sources, update=update))

    def scattered(self, machine: Machine, access: Access, address: Unknown) -> None:
        """An index from data may be a permutation, but not if it has fewer values than there are threads."""
        update = self._update(machine, access)
        if update is None or not differs_within_block(machine, address):
            return
        scope = Scope.BLOCK if access.is_shared else Scope.GRID
        doubts, code = assumptions(machine), running_code(machine)
        few = _count_values(code, index) if (index := data_index(code, access)) else None
        # A test of data may leave no more threads than the array has elements.
        is_filtered = not all(is_uniform(machine, each) for each in doubts)
        size = access.allocation.size if access.allocation and not is_filtered else None
        values = min(filter(None, [few, size and size // access.size]), default=None)
        if values is None or not all(_lets_many_through(machine, each, scope) for each in doubts):
            return
        lanes = machine.active[surely_passing(machine, tuple(machine.guards), machine.active)]
        threads = (
            int(np.bincount(self.threads.slot.take(lanes)).max()) if scope is Scope.BLOCK else len(lanes)
        )
        # A loop over a stream of data does not keep its threads apart, however many values there are.
        if threads > values or (threads > 1 and few and machine.loops and scope is Scope.BLOCK):
            self.reported.add(update)
            machine.report(Collision(access.place, machine.touch(access, 0), update, threads, values))

    def _update(self, machine: Machine, access: Access) -> Update | None:
        is_common = access.is_shared or access.is_global
        if access.kind is not AccessKind.WRITE or not is_common or machine.is_summarising:
            return None
        code = running_code(machine)
        update = code.updates.get(access.address)
        return None if update in self.reported or code.only_sets_bits(access.address) else update


def _lets_many_through(machine: Machine, assumption: Assumption, scope: Scope) -> bool:
    code = running_code(machine)
    if follows_data(machine, assumption):
        return not _may_pick_one(code, [test for test, _ in assumption.tests])
    may_pick_block = any(code.sources(test) & (BLOCK | OPAQUE) for test, _ in assumption.tests)
    return is_uniform(machine, assumption) and not (scope is Scope.GRID and may_pick_block)


def _may_pick_one(code: KernelCode, tests: list[ir.Expression]) -> bool:
    """As `keys[i] == wanted` does, and `keys[i] <= wanted && wanted < keys[i + 1]`."""
    searches = [
        test.operator
        for test in map(code.defined, tests)
        if isinstance(test, ir.Binary)
        and not any(isinstance(code.defined(side), ir.Constant) for side in (test.left, test.right))
    ]
    return len(searches) > 1 or not {ir.Operator.EQUAL, ir.Operator.NOT_EQUAL}.isdisjoint(searches)


def data_index(code: KernelCode, access: Access) -> ir.Expression | None:
    """The index, if the threads' data alone pick the element of an array that is the same for them all."""
    address = code.defined(access.address) if isinstance(access.address, ir.Expression) else None
    if not isinstance(address, ir.Offset) or code.sources(address.base) & VARYING:
        return None
    index = code.defined(address.index)
    is_plain = isinstance(index, ir.Load) or _count_values(code, index)
    return index if is_plain and code.sources(index) & VARYING == DATA else None


def _count_values(code: KernelCode, index: ir.Expression) -> int | None:
    if isinstance(index, ir.Binary) and (limit := code.constant(index.right)) and limit > 0:
        return {ir.Operator.REMAINDER: limit, ir.Operator.AND: 1 << limit.bit_count()}.get(index.operator)
    return _BYTE_VALUES if isinstance(index, ir.Load) and index.type and index.type.size == 1 else None
