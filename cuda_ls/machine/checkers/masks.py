"""Finds warp intrinsics whose mask or width contradicts the lanes that call them."""

from typing import NamedTuple

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.reach import is_sure
from cuda_ls.machine.state import Machine, Observer
from cuda_ls.machine.threads import ALL_LANES, Threads
from cuda_ls.machine.values import NOT_INTEGER, Array, Bits, Value, in_lane, narrow
from cuda_ls.machine.witnesses import MaskFault, Place, WrongMask


class _ShortCall(NamedTuple):
    """One that some of the lanes in its mask stayed away from."""

    witness: WrongMask
    arriving: Array
    absent: Array


class Masks(Observer):
    """A lane may stay away if it ends, or calls in another branch. So it counts once it meets the others."""

    def __init__(self, threads: Threads) -> None:
        self.threads = threads
        self.short_calls: dict[Place, _ShortCall] = {}

    def masked_call(self, machine: Machine, node: ir.Intrinsic, mask: Value) -> None:
        self._meet(machine)
        if not isinstance(mask, int) and _is_value(machine, node.arguments[0]):
            machine.report(wrong_mask(machine, node.site, MaskFault.VALUE, int(machine.active[0])))
        elif not isinstance(mask, NOT_INTEGER):
            self._check_lanes(machine, node.site, mask)

    def block_barrier(self, machine: Machine, site: ir.Site | None, is_opaque: bool) -> None:
        if not is_opaque:
            self._meet(machine)

    def _check_lanes(self, machine: Machine, site: ir.Site | None, mask: Bits) -> None:
        threads, is_full = self.threads, isinstance(mask, int) and mask & ALL_LANES == ALL_LANES
        outside = False if is_full else narrow(machine.mask, (mask >> threads.lane_id) & 1 == 0)
        if outside is not False and is_sure(machine):
            machine.report(wrong_mask(machine, site, MaskFault.UNNAMED, int(np.argmax(outside)), mask))
        if outside is not False or machine.mask is True or machine.place(site) in self.short_calls:
            return
        named, arriving = np.zeros(int(threads.warp[-1]) + 1, np.int64), np.asarray(machine.mask)
        np.bitwise_or.at(named, threads.warp.take(machine.active), machine.gather(mask))
        absent = ~arriving & ((named.take(threads.warp) >> threads.lane_id) & 1 == 1)
        if absent.any() and is_sure(machine):
            warp = threads.warp == threads.warp[np.argmax(absent)]
            witness = wrong_mask(machine, site, MaskFault.ABSENT, int(np.argmax(arriving & warp)), mask)
            self.short_calls[witness.place] = _ShortCall(witness, arriving & warp, absent & warp)

    def _meet(self, machine: Machine) -> None:
        calls = list(self.short_calls.values())
        for call in calls:
            if np.any(call.absent & machine.mask) and np.any(call.arriving & machine.mask):
                del self.short_calls[call.witness.place]
                if not any(np.any(other.arriving & call.absent) for other in calls):
                    machine.report(call.witness)


def _is_value(machine: Machine, mask: ir.Expression) -> bool:
    type = running_code(machine).defined(mask).type
    return type is not None and type.kind in (Kind.FLOAT, Kind.BOOL)


def wrong_mask(
    machine: Machine, site: ir.Site | None, fault: MaskFault, lane: int, mask: Bits = 0
) -> WrongMask:
    assert machine.threads
    warps, own = machine.threads.warp.take(machine.active), machine.threads.lane_id.take(machine.active)
    arriving = int(np.sum(1 << own[warps == machine.threads.warp[lane]]))
    return WrongMask(
        machine.place(site), fault, machine.thread(lane), in_lane(mask, lane) & ALL_LANES, arriving
    )
