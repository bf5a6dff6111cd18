"""Marks the lanes in which a shuffle's or a reduction's result means nothing."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.accesses import with_state
from cuda_ls.machine.process import Origin
from cuda_ls.machine.state import Machine
from cuda_ls.machine.values import (
    FIRST_TAINT,
    NOT_INTEGER,
    UNKNOWN,
    UNWRITTEN,
    Array,
    Mask,
    Unknown,
    Value,
    bits_of,
    in_lane,
    narrow,
    state_of,
)
from cuda_ls.machine.witnesses import LaneFault, MaskFault, Place, UndefinedLane, Witness, WrongMask


def _marked(value: Value, lanes: Mask, state: int) -> Value:
    return with_state(
        value if isinstance(value, Unknown) else Unknown(bits_of(value), state_of(value)), lanes, state
    )


def continues_reduction(machine: Machine, value: Value) -> bool:
    """Whether a shuffle's operand was computed from an earlier shuffle's."""
    states = np.unique(machine.gather(state_of(value))).tolist()
    return any(
        FIRST_TAINT <= state < UNWRITTEN and state % 2 and not machine.process.origin(state).is_unwritten
        for state in states
    )


def partial(machine: Machine, site: ir.Site | None, value: Value, lanes: Mask, is_reduction: bool) -> Value:
    """One shuffle alone gives the last lanes their own value, which is well defined and often meant."""
    if machine.region or narrow(machine.mask, lanes) is False:
        return _marked(value, lanes, UNKNOWN) if is_reduction and machine.region else value
    place, launch, process = machine.place(site), machine.launch, machine.process

    def describe(lane: int, use: Place) -> Witness:
        return UndefinedLane(place, LaneFault.PARTIAL, machine.thread(lane), use, launch=launch)

    state = process.taint((place, machine), lambda: Origin(describe, is_unwritten=False, is_harmless=True))
    if is_reduction and state != UNKNOWN:
        process.origin(state).is_harmless = False
    return _marked(value, lanes, state)


def from_absent(
    machine: Machine, site: ir.Site | None, value: Value, lanes: Array, sources: Array, mask: Value
) -> Value:
    """These lanes read from lanes that take no part."""
    reading = narrow(machine.mask, lanes)
    if reading is False:
        return value
    place, launch, first = machine.place(site), machine.launch, int(np.argmax(reading))

    def describe(lane: int, use: Place) -> Witness:
        reader = lane if lanes[lane] else first
        source = int(sources[reader])
        thread = machine.thread(reader)
        if not isinstance(mask, NOT_INTEGER) and in_lane(mask, reader) >> source & 1:
            return WrongMask(place, MaskFault.ABSENT, thread, source=source, launch=launch)
        return UndefinedLane(place, LaneFault.ABSENT_SOURCE, thread, use, source, launch=launch)

    state = UNKNOWN
    if not machine.region:
        state = machine.process.taint(
            (place, machine, "absent"), lambda: Origin(describe, is_unwritten=False)
        )
    return _marked(value, lanes, state)
