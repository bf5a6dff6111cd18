"""Watches a launch, and notes just enough of it to work out its profile later."""

import math
from functools import cache, partial

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation
from cuda_ls.machine.profile import Neighbour
from cuda_ls.machine.speed.logs import AccessKey, AccessLog, Arm, BranchLog, IndexLog, Logs, NestLog, Request
from cuda_ls.machine.speed.subscripts import subscripts
from cuda_ls.machine.speed.summing import summed
from cuda_ls.machine.speed.warps import Activity, Warps
from cuda_ls.machine.state import Access, Machine, Meter, Observer
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.values import NOT_INTEGER, Bits, Mask, Value

_COUNTED_SPACES = (Space.GLOBAL, Space.MANAGED, Space.SHARED)
_WIDEST = 16
_FIRST_EXECUTIONS, _PERIOD = 16, 13
"""The first are all measured, and then one in so many. A prime does not fall into step with a loop."""
_FIRST_INDICES = 3
"""With the last, these give the range of an index that moves one way."""


def _stands_for(execution: int) -> int:
    return 1 if execution <= _FIRST_EXECUTIONS else _PERIOD * (execution % _PERIOD == 0)


def _add(arm: Arm, activity: Activity, times: int = 1) -> None:
    arm.warps += times * activity.warps
    arm.lanes += times * activity.lanes


class Profiler(Observer, Meter):
    def __init__(self, threads: Threads) -> None:
        self._threads, self._warps = threads, Warps(threads)
        self._logs = Logs(is_whole_grid=threads.is_whole_grid)
        self._lost = 0
        self._last_indices: dict[ir.Site, tuple[Bits, Mask]] = {}

    def access(self, machine: Machine, access: Access) -> None:
        allocation, site = access.allocation, access.place.site
        if allocation is None or allocation.space not in _COUNTED_SPACES:
            return
        # The prelude's loops, and `memcpy`, reach the right bytes, but not as the real code would.
        is_made_up = access.is_copy or len(access.place.calls) < len(machine.calls)
        if site is None or is_made_up or access.is_outside or access.is_misaligned:
            self._logs.has_gaps = True
            return
        is_shared = allocation.space is Space.SHARED
        shown = machine.calls[-1] if _is_by_reference(machine, access) else site
        key = AccessKey(shown, access.kind, access.size, is_shared, not machine.region, tuple(machine.loops))
        log = self._logs.accesses.get(key)
        if log is None:
            log = self._logs.accesses[key] = AccessLog(
                site,
                allocation.number,
                allocation.place.site if is_shared else None,
                min(access.alignment, _WIDEST),
                _is_field(access),
                None if is_shared else self._neighbour(machine, access),
            )
        activity = self._warps.activity(machine.mask)
        _add(log.total, activity)
        log.executions += 1
        if stands_for := _stands_for(log.executions):
            sample, offsets = self._warps.sample(activity, machine.active), access.offsets
            is_uniform = isinstance(offsets, int)
            rows = (
                np.full(sample.positions.shape, offsets) if is_uniform else np.take(offsets, sample.positions)
            )
            log.requests.append(Request(rows, sample, stands_for))

    def possible_access(self, machine: Machine, access: Access) -> None:
        if access.allocation and access.allocation.space in _COUNTED_SPACES:
            self._lost -= 1  # It was first reported as lost.
            self.access(machine, access)

    def lost_access(self, machine: Machine, allocation: Allocation | None) -> None:
        if not machine.is_summarising and (allocation is None or allocation.space in _COUNTED_SPACES):
            self._lost += 1

    def _neighbour(self, machine: Machine, access: Access) -> Neighbour | None:
        offsets = access.offsets
        if isinstance(offsets, int):
            return None
        is_next = offsets == offsets[0] + access.size
        if not is_next[position := is_next.argmax()]:
            return None
        distance = machine.active[position] - machine.active[0]
        is_next_row = self._threads.block[1] > 1 and distance == self._threads.block[0]
        return Neighbour.NEXT_IN_Y if is_next_row else Neighbour.OTHER_THREAD

    def indexed(self, machine: Machine, site: ir.Site | None, value: Value) -> None:
        if site is None or machine.region or machine.mask is False or isinstance(value, NOT_INTEGER):
            return
        log = self._logs.indices.get(site)
        if log is None:
            lanes = machine.gather(value)
            sample = self._warps.sample(self._warps.activity(machine.mask), machine.active)
            first = lanes if isinstance(lanes, int) else lanes.take(sample.positions[0])
            self._logs.indices[site] = IndexLog(first, sample.is_active[0], *_extremes(lanes))
            return
        log.executions += 1
        if log.executions <= _FIRST_INDICES:
            _widen(log, machine.gather(value))
        else:
            self._last_indices[site] = value, machine.mask

    def calculated(self, machine: Machine) -> None:
        if not machine.region and machine.mask is not False:
            self._nest(machine).operations += self._warps.activity(machine.mask).lanes

    def branched(self, machine: Machine, node: ir.If, true: Mask, false: Mask) -> None:
        if machine.region or node.site is None:
            return
        log = self._logs.branches.get(node) or self._logs.branches.setdefault(node, BranchLog((Arm(), Arm())))
        log.executions += 1
        if stands_for := _stands_for(log.executions):
            for arm, mask in zip(log.arms, (true, false if node.otherwise else False), strict=True):
                if mask is not False:
                    _add(arm, self._warps.activity(mask), stands_for)

    def began_round(self, machine: Machine) -> None:
        if not machine.is_summarising and machine.mask is not False:
            log = self._nest(machine)
            log.rounds += 1
            if not machine.region:
                _add(log.body, self._warps.activity(machine.mask))

    def left_loop(self, machine: Machine, skipped: int | None) -> None:
        if not machine.is_summarising:
            log = self._nest(machine)
            log.entries += 1
            if skipped is not None:
                log.known_entries += 1
                log.lengths += log.rounds - log.rounds_before + skipped
            log.rounds_before = log.rounds

    def _nest(self, machine: Machine) -> NestLog:
        nests, nest = self._logs.nests, tuple(machine.loops)
        return nests.get(nest) or nests.setdefault(nest, NestLog())

    def finish(self, machine: Machine) -> None:
        logs, record = self._logs, machine.launch
        assert record
        for site, (value, mask) in self._last_indices.items():
            _widen(logs.indices[site], value if isinstance(value, int) or mask is True else value[mask])
        logs.shared_bytes = sum(buffer.size or 0 for buffer in machine.shared.values())
        logs.share = 1 / math.prod(record.grid) if record.is_grid_assumed else 1
        logs.has_gaps |= bool(self._lost or machine.depth or record.unseen)
        study = partial(subscripts, record.kernel, machine.process.session.functions)
        record.profile = cache(lambda: summed(logs, study(), _FIRST_INDICES + 1))
        machine.meter = Meter()  # The witnesses keep the machine alive.


def _is_by_reference(machine: Machine, access: Access) -> bool:
    """Through a reference parameter, so that it is the caller which picks the element."""
    node = access.address
    if not machine.calls or not isinstance(node, ir.Read) or node.site != node.variable.site:
        return False
    return node.variable in next(reversed(machine.entered)).body().parameters


def _is_field(access: Access) -> bool:
    """Of a struct, whose alignment may let the compiler load its fields together."""
    node = access.address
    if not isinstance(node, ir.Offset):
        return False
    return node.stride > access.size or node.extent is not None or node.stride == 1 < access.size


def _extremes(lanes: Bits) -> tuple[int, int]:
    return (lanes, lanes) if isinstance(lanes, int) else (int(lanes.min()), int(lanes.max()))


def _widen(log: IndexLog, lanes: Bits) -> None:
    low, high = _extremes(lanes)
    log.low, log.high = min(log.low, low), max(log.high, high)
