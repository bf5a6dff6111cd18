"""Chooses the numbers on a program's command line, each to suit what it does.

A repeat count, a radius and a block size would all be absurd at the value that suits a size. They are told
apart by running the host alone, with one number changed at a time, and comparing the launches.
"""

import enum
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import cycle
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.kernels import refusal
from cuda_ls.machine.memory import MAX_TRACKED_BYTES
from cuda_ls.machine.process import OpenLaunch, Process
from cuda_ls.machine.values import base_of
from cuda_ls.machine.witnesses import Dim3, OutOfBounds

Numbers = tuple[int, ...]

FRIENDLY = 1_024
"""A multiple of any likely block, tile and vector."""
_LADDER = ((FRIENDLY, 2_048, 4_096), (256, 512, 128), (64, 128, 32), (16, 32, 8))
"""They differ, so that swapped sizes show. Many sizes together must be smaller than one alone."""
_BLOCKS = (256, 64, 16, 8)
_SETTINGS = (2, 1)
"""Two rounds show what one leaves to the next."""
_MODEST = ((256, 128, 64), (128, 64, 32), (64, 32, 16), (32, 16, 8))
_MAX_BYTES, _ROOMY_BYTES = 1 << 30, 16 << 20
_MODEST_BYTES = MAX_TRACKED_BYTES // 8
"""An array keeps its contents, even if it has three dimensions and each is doubled."""


class Role(enum.Enum):
    SIZE = enum.auto()
    BLOCK = enum.auto()
    MODE = enum.auto()
    """It decides which kernels are launched."""
    SETTING = enum.auto()
    """Any other number that a launch depends on."""
    IDLE = enum.auto()
    """As a repeat count is."""


class Shape(NamedTuple):
    """Of the first launch from one place."""

    grid: Dim3 | None
    block: Dim3 | None
    numbers: list[object]
    array_bytes: tuple[int, ...]


Plan = dict[tuple[ir.Launch | None, ir.Function], Shape]
"""Empty if the program or the card refuses the numbers."""


def _plan(process: Process) -> Plan:
    launches = {(each.record.node, each.record.kernel): each for each in reversed(process.open_launches)}
    plan = {key: _shape(launch) for key, launch in launches.items() if not refusal(launch.record)}
    overruns = any(isinstance(witness, OutOfBounds) for witness in process.outcome.witnesses)
    return {} if overruns or _largest(plan) > _MAX_BYTES else plan


def _shape(launch: OpenLaunch) -> Shape:
    fields = [value for contents in launch.structs.values() for _, value in contents.values()]
    numbers = [each for each in (*launch.arguments, *fields) if isinstance(each, int) and not base_of(each)]
    return Shape(launch.grid, launch.block, [launch.record.shared_bytes, *numbers], launch.array_bytes)


def _largest(plan: Plan) -> int:
    return max((size for shape in plan.values() for size in shape.array_bytes), default=0)


def _has_grown(old: Plan, new: Plan) -> bool:
    """An array that shrinks instead shows that a product has overflowed."""
    pairs = [
        pair
        for key in old.keys() & new.keys()
        for pair in zip(old[key].array_bytes, new[key].array_bytes, strict=False)
    ]
    return any(before < after for before, after in pairs) and all(
        after or not before for before, after in pairs
    )


def _with(numbers: Numbers, position: int, number: int) -> Numbers:
    return (*numbers[:position], number, *numbers[position + 1 :])


class CommandLine:
    def __init__(self, count: int, run_host: Callable[[Numbers], Process]) -> None:
        self.plan = cache(lambda numbers: _plan(run_host(numbers)))
        self.numbers: Numbers = next(filter(self.plan, _first_tries(count)), ())
        """Empty if the program accepts none that were tried."""
        self.roles = [self._role(position) for position in range(len(self.numbers))]
        has_grown = self._grow()
        for position, role in enumerate(self.roles):
            if role is not Role.SIZE:
                self._settle(position)
        if not has_grown:
            self._grow()  # An absurd setting may have been in the way.
        # A limit on one size, such as that of shared memory, need not keep the others small.
        for position in self._small_sizes():
            if 0 < _largest(self.plan(raised := _with(self.numbers, position, FRIENDLY))) <= _ROOMY_BYTES:
                self.numbers = raised

    def of(self, role: Role) -> list[int]:
        return [number for number, own in zip(self.numbers, self.roles, strict=True) if own is role]

    def changed(self, role: Role, values: Iterable[int], start: Numbers = ()) -> Numbers:
        """With `values`, in order, for the numbers that have this role."""
        given, pairs = iter(values), zip(start or self.numbers, self.roles, strict=True)
        return tuple(next(given) if own is role else number for number, own in pairs)

    def scaled(self, factor: int, start: Numbers = ()) -> Numbers:
        pairs = zip(start or self.numbers, self.roles, strict=True)
        return tuple(number * factor if own is Role.SIZE else number for number, own in pairs)

    def swapped(self, start: Numbers) -> Numbers:
        sizes = [number for number, role in zip(start, self.roles, strict=True) if role is Role.SIZE]
        return self.changed(Role.SIZE, reversed(sizes), start)

    def doubled(self, start: Numbers) -> Iterator[Numbers]:
        """All sizes, and then each alone."""
        yield self.scaled(2, start)
        sizes = [position for position, role in enumerate(self.roles) if role is Role.SIZE]
        yield from (_with(start, position, 2 * start[position]) for position in sizes)

    def raised_alone(self) -> Iterator[Numbers]:
        """Each size that had to be small, made friendly while the others stay."""
        return (_with(self.numbers, position, FRIENDLY) for position in self._small_sizes())

    def modest(self) -> Numbers:
        """With arrays that are smaller, and keep their contents. Empty if there are none."""
        limit = min(_MODEST_BYTES, _largest(self.plan(self.numbers)) - 1)
        smaller = (self.changed(Role.SIZE, cycle(sizes)) for sizes in _MODEST)
        return next((numbers for numbers in smaller if 0 < _largest(self.plan(numbers)) <= limit), ())

    def _small_sizes(self) -> list[int]:
        pairs = enumerate(zip(self.numbers, self.roles, strict=True))
        return [position for position, (number, role) in pairs if role is Role.SIZE and number < FRIENDLY]

    def _role(self, position: int) -> Role:
        number, plan, role = self.numbers[position], self.plan(self.numbers), Role.IDLE
        # The last two are for an exponent, and for a number that is at its limit.
        for other in (4 * FRIENDLY, 2 * number, number + 2, number // 2):
            probe = self.plan(_with(self.numbers, position, other))
            if probe == plan:
                break
            if not probe:
                continue
            is_larger = _has_grown(plan, probe) if other > number else _has_grown(probe, plan)
            has_other_block = any(probe[key].block != plan[key].block for key in probe.keys() & plan.keys())
            # A block may follow a size up to its limit.
            if is_larger and (not has_other_block or (other > FRIENDLY and _largest(probe) > _largest(plan))):
                return Role.SIZE
            if has_other_block:
                return Role.BLOCK
            role = Role.SETTING if probe.keys() & plan.keys() else Role.MODE
            if other > FRIENDLY:
                break
        return role

    def _grow(self) -> bool:
        for sizes in _LADDER if Role.SIZE in self.roles else ():
            if _has_grown(
                self.plan(self.numbers), self.plan(larger := self.changed(Role.SIZE, cycle(sizes)))
            ):
                self.numbers = larger
                return True
        return False

    def _settle(self, position: int) -> None:
        """A small size may have hidden its role, as in `min(block, size)`."""
        role = self.roles[position] = self._role(position)
        places = self.plan(self.numbers).keys()
        for number in {Role.BLOCK: _BLOCKS, Role.SETTING: _SETTINGS, Role.IDLE: _SETTINGS}.get(role, ()):
            if self.plan(numbers := _with(self.numbers, position, number)).keys() >= places:
                self.numbers = numbers
                return


def _first_tries(count: int) -> Iterator[Numbers]:
    """Small enough that any one can grow. A check may want one to be the largest, or to be a mode."""
    yield from ((number,) * count for number in (16, 128, FRIENDLY))
    for usual, odd in ((16, FRIENDLY), (128, 1)):
        yield from (_with((usual,) * count, position, odd) for position in range(count))
    yield from ((number,) * count for number in (4, 3, 2, 1))
