"""The `Machine`: the lanes of the host or of one launch, and what its checkers are told."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation, Buffer, Cells, Contents
from cuda_ls.machine.process import Process
from cuda_ls.machine.threads import Threads
from cuda_ls.machine.values import (
    KNOWN,
    NOT_INTEGER,
    Array,
    Bits,
    Mask,
    Unknown,
    Value,
    in_lane,
    select,
)
from cuda_ls.machine.witnesses import AccessKind, LaunchRecord, Place, Thread, Touch, Witness
from cuda_ls.text.structs import struct

_MAX_LANE_VALUES = 5_000_000
"""In registers and locals, at 8 bytes each."""

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_HANDLERS: dict[type, Callable[[Machine, Any], Value]] = {}


def handles(kind: type) -> Callable[[_Handler], _Handler]:
    """Registers the function that runs nodes of this kind."""

    def register(handler: _Handler) -> _Handler:
        _HANDLERS[kind] = handler
        return handler

    return register


class Halt(Exception):
    """The launch, or the host's run, cannot go on. With no reason, it is because a fault was found."""

    def __init__(self, reason: str = "", site: ir.Site | None = None) -> None:
        self.reason, self.site = reason, site


class OutOfSteps(Halt):
    def __init__(self) -> None:
        super().__init__("it takes too many steps")


@struct
class Access:
    """One load, store or atomic, by all the lanes that run."""

    place: Place
    address: ir.Node
    kind: AccessKind
    size: int
    alignment: int
    allocation: Allocation | None = None
    """None if the pointer is null."""
    lanes: Array | None = None
    """None on the host."""
    offsets: Bits = 0
    """One for each of `lanes`, or one for them all."""
    is_outside: bool = False
    is_misaligned: bool = False
    is_volatile: bool = False
    is_update: bool = False
    is_copy: bool = False
    subscripts: tuple[tuple[Value, int], ...] = ()
    """The indices into arrays within the object, with their lengths."""
    root: Value = 0
    """The pointer that the address starts from."""
    step: int = 0
    """When it happened."""
    stored: Bits = 0
    """A fingerprint of what each lane writes."""

    @property
    def is_shared(self) -> bool:
        return self.allocation is not None and self.allocation.space is Space.SHARED

    @property
    def is_global(self) -> bool:
        return self.allocation is not None and self.allocation.space in (Space.GLOBAL, Space.MANAGED)


class Observer:
    """A checker. It is told only of what certainly happens, unless a method says otherwise."""

    def access(self, machine: Machine, access: Access) -> None:
        """Before it takes effect."""

    def possible_access(self, machine: Machine, access: Access) -> None:
        """One in doubt, at a known place."""

    def possible_overrun(self, machine: Machine, access: Access) -> None:
        """One in doubt, outside its allocation."""

    def stored(self, machine: Machine, access: Access, value: Value) -> None:
        """Of a buffer."""

    def lost_access(self, machine: Machine, allocation: Allocation | None) -> None:
        """One in doubt, or at an unknown place."""

    def scattered(self, machine: Machine, access: Access, address: Unknown) -> None:
        """One at an unknown place in a known allocation. Also in doubt."""

    def decided(self, machine: Machine, value: Unknown, site: ir.Site | None) -> None:
        """A branch or an address depends on a value that is not known."""

    def first_round(self, machine: Machine, loop: ir.Loop, before: dict[ir.Variable, Value]) -> None:
        """It has ended. These were the registers at its start."""

    def cutting(self, machine: Machine, loop: ir.Loop) -> None:
        """Rounds are about to be skipped, and what they change will be unknown."""

    def compared(self, machine: Machine, node: ir.Binary, left: Bits, right: Bits) -> None:
        """Two integers, by their order."""

    def block_barrier(self, machine: Machine, site: ir.Site | None, is_opaque: bool) -> None:
        """Also one in doubt, as are the next two."""

    def warp_barrier(self, machine: Machine) -> None:
        """Of the lanes that run."""

    def masked_call(self, machine: Machine, node: ir.Intrinsic, mask: Value) -> None:
        """Of a warp intrinsic that names its lanes. Also in doubt."""

    def grid_barrier(self, machine: Machine) -> None:
        """Of a cooperative launch."""

    def finish(self, machine: Machine) -> None:
        """The launch has ended, or has been halted."""


class Meter:
    """Is told of the work that the lanes do. These events are frequent, so no other checker hears them."""

    def indexed(self, machine: Machine, site: ir.Site | None, value: Value) -> None:
        """A subscript, or the first value of a variable."""

    def calculated(self, machine: Machine) -> None:
        """One floating-point operation."""

    def branched(self, machine: Machine, node: ir.If, true: Mask, false: Mask) -> None:
        """Before either arm runs."""

    def began_round(self, machine: Machine) -> None:
        """Of the innermost loop."""

    def left_loop(self, machine: Machine, skipped: int | None) -> None:
        """With the number of rounds that did not run, if that is known."""


class Snapshot(NamedTuple):
    """One way through code in doubt."""

    mask: Mask
    registers: dict[ir.Variable, Value]
    locals: dict[Cells, Contents]


@struct
class Assumption:
    """That the lanes which run went one way, at a branch that the run cannot decide."""

    branch: ir.Node | None
    tests: list[tuple[ir.Expression, Unknown]]
    """The parts of its condition that are not known."""
    mask: Mask
    """The lanes that came to the branch."""
    region: int
    is_uniform: bool = False
    """Something besides its tests shows that all of a block goes one way."""
    exit: ir.Label | None = None
    """The way is the one that did not jump to this label."""
    key: object = None
    """The same for assumptions that may well hold together, as one test does in two rounds."""


class Round(NamedTuple):
    loop: ir.Loop
    began: int
    """The step at which the loop did."""
    number: int


class Branching(NamedTuple):
    """How the lanes last went at a branch or a loop's test."""

    true: Mask
    false: Mask
    step: int


@struct
class Exit:
    """The lanes that wait at the end of a labelled block."""

    region: int
    certain: Mask = False
    doubtful: Snapshot | None = None


@struct
class Frame:
    in_memory: frozenset[ir.Variable]
    registers: dict[ir.Variable, Value] = field(default_factory=dict)
    born: dict[ir.Variable, Mask] = field(default_factory=dict)
    """The lanes that ran when each register was declared. No other lane can read it."""
    objects: dict[ir.Variable, Allocation] = field(default_factory=dict)
    exits: dict[ir.Label, Exit] = field(default_factory=dict)


class Machine:
    def __init__(self, process: Process, limit: int, threads: Threads | None = None, width: int = 0) -> None:
        self.process, self.memory = process, process.memory
        self.threads = threads
        """None on the host."""
        self.width = threads.count if threads else width
        """The number of lanes. The host has none, unless it runs the rounds of a loop side by side."""
        self.steps, self.limit = 0, limit
        self.charged = 0
        """The step up to which the making of inputs has been paid for."""
        self.step_cost = 2 + self.width // 1500 if self.width else 1
        self.mask: Mask = True
        self.region = 0
        """0 where the code certainly runs. Each stretch in doubt gets a number above all before it."""
        self.outer_regions: dict[int, int] = {}
        """For each stretch in doubt, the one that it lies in."""
        self.loose = 0
        """How many blocks have been left in doubt, and have not ended yet."""
        self.assumptions: tuple[Assumption, ...] = ()
        """Those that put a kernel's code in doubt."""
        self.open_tests: dict[ir.Expression, Unknown] = {}
        self.branchings: dict[ir.If | ir.Loop, Branching] = {}
        self.frame = Frame(frozenset())
        self.depth = 0
        self.outer_registers = 0
        self.entered: dict[ir.Function, int] = {}
        """The functions that are running, each with the step at which its outermost call began."""
        self.calls: tuple[ir.Site, ...] = ()
        self.locals: list[Cells] = []
        self.final_labels: set[ir.Label] = set()
        """Leaving one of these ends the thread, or the program."""
        self.returned: Mask = False
        self.guards: list[tuple[ir.Binary, Bits, Bits]] = []
        """The comparisons on the way here."""
        self.loops: list[ir.Loop] = []
        self.rounds: tuple[Round, ...] = ()
        self.observers: list[Observer] = []
        self.meter = Meter()
        self.watchers: dict[ir.Operator, Callable[[Machine, ir.Binary, Value, Value], None]] = {}
        """Those who are told the operands of an operator."""
        self.witnesses: list[Witness] = []
        self.launch: LaunchRecord | None = None
        self.shared: dict[ir.Global | None, Buffer] = {}
        self.given: list[Allocation] = []
        """The global memory that a launch can reach."""
        self.deferred: list[tuple[Buffer, Callable[[], None]]] | None = None
        """The stores of rounds that run side by side, which count only if all goes well."""
        self.read: set[Allocation] = set()
        self.written: set[Allocation] = set()
        self.known_stores = 0
        """Of whole numbers into buffers."""
        self.index_stores = 0
        """Those that put an integer on the heap, where a kernel's indices come from."""
        self.is_exact = True
        """Every block and every round has run so far."""
        self.is_summarising = False
        self.patience: Callable[[], bool] | None = None
        """Whether the outermost loop of the nest can afford more."""
        self.chosen_parameters: set[ir.Variable] = set()
        self.has_fence = False
        self.collectives: set[Place] = set()
        """The calls of CUB's block collectives."""
        self.unseen_calls: set[str] = set()
        self.may_lock = False
        """It has called code that we do not see."""
        self.has_own_order = False
        """Its threads wait for each other by means that lockstep does not follow."""
        self._active: tuple[Mask, Array] | None = None

    def run(self, node: ir.Node) -> Value:
        self.steps += self.step_cost
        return _HANDLERS[type(node)](self, node)

    def assign(self, variable: ir.Variable, value: Value) -> None:
        """To a register, in the lanes that run."""
        frame = self.frame
        if self.mask is not frame.born.get(variable) and variable in frame.registers:
            value = select(self.mask, value, frame.registers[variable])
        frame.registers[variable] = value

    def is_within(self, region: int) -> bool:
        """Whether the code that runs now can only be reached through that region."""
        own = self.region
        while own > region:
            own = self.outer_regions.get(own, 0)
        return own == region

    def check_steps(self) -> None:
        self.process.session.poll()
        if self.steps > self.limit or (self.width and self._held_values() * self.width > _MAX_LANE_VALUES):
            raise OutOfSteps

    def _held_values(self) -> int:
        return (
            self.outer_registers
            + len(self.frame.registers)
            + sum(len(cells.contents) for cells in self.locals)
        )

    @property
    def active(self) -> Array:
        """The lanes that run."""
        if self._active is None or self._active[0] is not self.mask:
            lanes = np.arange(self.width) if self.mask is True else np.flatnonzero(self.mask)
            self._active = self.mask, lanes
        return self._active[1]

    def gather(self, bits: Bits) -> Bits:
        """Of the lanes that run."""
        return bits if isinstance(bits, int) or self.mask is True else bits.take(self.active)

    def scatter(self, bits: Bits) -> Bits:
        """The reverse. Idle lanes copy a busy one, so that they look no different."""
        if isinstance(bits, int) or self.mask is True:
            return bits
        wide = np.full(self.width, bits[0])
        wide[self.active] = bits
        return wide

    def settle(self, value: Value) -> Value:
        """Simpler, if the lanes that run all have one state."""
        if not isinstance(value, Unknown) or isinstance(value.state, int) or self.mask is False:
            return value
        states = np.asarray(self.gather(value.state))
        if (lowest := int(states.min())) != states.max():
            return value
        return value.bits if lowest == KNOWN else Unknown(value.bits, lowest, value.base)

    def uniform(self, value: Value) -> int | None:
        """The integer that all lanes which run agree on."""
        value = self.settle(value)
        if isinstance(value, NOT_INTEGER) or self.mask is False:
            return None
        lanes = self.gather(value)
        return lanes if isinstance(lanes, int) else int(lanes[0]) if lanes.min() == lanes.max() else None

    def place(self, site: ir.Site | None) -> Place:
        """Within the prelude, the user's call stands for the site."""
        if site is None and self.calls:
            return Place(self.calls[-1], self.calls[:-1])
        return Place(site, self.calls)

    def thread(self, lane: int) -> Thread:
        assert self.threads
        return self.threads.thread(lane)

    def touch(self, access: Access, position: int) -> Touch:
        """The part of the lane at this position among those of the access."""
        offset = access.offsets if isinstance(access.offsets, int) else int(access.offsets[position])
        thread = (
            self.thread(int(access.lanes[position])) if self.threads and access.lanes is not None else None
        )
        storage = access.allocation.storage if access.allocation else None
        return Touch(
            access.place,
            thread,
            access.kind,
            root_name(access.address) or (storage.name if storage else ""),
            storage,
            offset,
            access.size,
            access.is_update,
            access.is_copy,
            access.allocation is None or self._starts_at(access, position) == access.allocation.address,
        )

    def _starts_at(self, access: Access, position: int) -> int | None:
        if isinstance(access.root, NOT_INTEGER):
            return None
        return in_lane(access.root, 0 if access.lanes is None else int(access.lanes[position]))

    def report(self, witness: Witness) -> None:
        witness.launch = witness.launch or self.launch
        self.witnesses.append(witness)


def root_name(address: ir.Node) -> str:
    """Of the user's variable that an address is computed from."""
    whole, address = address, ir.root_pointer(address)
    if address.site is None:
        return ""
    if isinstance(address, ir.Load) and whole is not address and whole.site == address.site:
        return root_name(address.address)  # All of an inlined `v[i]` has the site of that call.
    if isinstance(address, ir.Read):
        return address.variable.name if address.variable.name != "this" else ""
    if isinstance(address, ir.Address):
        return address.target.name
    return address.site.text if isinstance(address, ir.Load) else ""
