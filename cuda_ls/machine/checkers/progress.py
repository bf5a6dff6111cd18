"""Finds a loop that can never end, because a round changes nothing that its condition depends on."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.state import Halt, Machine
from cuda_ls.machine.values import NOT_INTEGER, Mask, Unknown, Value, in_lane, narrow
from cuda_ls.machine.witnesses import EndlessLoop


def check_progress(
    machine: Machine, loop: ir.Loop, deciding: list[ir.Variable], previous: dict[ir.Variable, Value]
) -> None:
    if machine.region or not machine.threads:
        return
    stuck: Mask = machine.mask
    for variable in deciding:
        now = machine.settle(machine.frame.registers.get(variable, Unknown(0)))
        before = machine.settle(previous.get(variable, Unknown(0)))
        if isinstance(now, NOT_INTEGER) or isinstance(before, NOT_INTEGER):
            return
        if now is not before:
            stuck = narrow(stuck, now == before)
        if stuck is False:
            return
    lane, counter = int(np.argmax(stuck)), deciding[0]
    value = machine.settle(machine.frame.registers[counter])
    assert not isinstance(value, NOT_INTEGER)
    place = machine.place(loop.condition.site if loop.condition else loop.site)
    machine.report(EndlessLoop(place, machine.thread(lane), counter, in_lane(value, lane)))
    raise Halt
