"""Finds a barrier that only some threads of a block reach."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.state import Halt, Machine, Observer
from cuda_ls.machine.values import invert
from cuda_ls.machine.witnesses import DivergentBarrier


class Barriers(Observer):
    def block_barrier(self, machine: Machine, site: ir.Site | None, is_opaque: bool) -> None:
        threads = machine.threads
        if machine.mask is True or threads is None:
            return
        waiting = np.asarray(machine.mask)
        has_waiting = waiting.reshape(-1, threads.per_block).any(axis=1).take(threads.slot)
        # From sm_70 on, a barrier does not wait for threads that have returned.
        absent = has_waiting & ~waiting & invert(machine.returned)
        if not absent.any():
            return
        if is_opaque or machine.region:
            machine.has_own_order = True
            return
        lane = int(np.argmax(absent))
        first = lane - int(threads.rank[lane])
        present = first + int(np.argmax(waiting[first:]))
        machine.report(DivergentBarrier(machine.place(site), threads.thread(present), threads.thread(lane)))
        raise Halt
