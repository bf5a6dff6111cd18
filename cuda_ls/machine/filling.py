"""Runs the rounds of a host loop side by side, a lane each, so that large inputs of integers are known."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.counting import Increments, advance
from cuda_ls.machine.loop_facts import LoopFacts
from cuda_ls.machine.state import Frame, Halt, Machine

_MAX_ROUNDS = 1 << 17
_MAX_STEPS = 60_000


def fill(host: Machine, loop: ir.Loop, facts: LoopFacts, increments: Increments, rounds: int) -> bool:
    """False, with nothing changed, if one round may depend on another."""
    if rounds > _MAX_ROUNDS or facts.has_exit or increments.keys() != set(facts.assigned):
        return False
    lanes = Machine(host.process, _MAX_STEPS, width=rounds)
    lanes.region, lanes.calls, lanes.depth = host.region, host.calls, host.depth
    lanes.frame = Frame(host.frame.in_memory, host.frame.registers.copy())
    lanes.frame.objects = {
        variable: held for variable, held in host.frame.objects.items() if variable not in facts.declared
    }
    lanes.deferred = []
    advance(lanes, increments, np.arange(rounds))
    try:
        lanes.run(loop.body)
    except Halt:
        return False
    finally:
        host.steps += lanes.steps
        for cells in lanes.locals:
            host.memory.free(cells)
    if lanes.read & lanes.written or lanes.mask is not True:
        return False
    for buffer, store in lanes.deferred:
        if buffer.data is not None:  # Else a later store has lost its contents.
            store()
    advance(host, increments, rounds)
    return True
