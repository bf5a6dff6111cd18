"""What outlasts a launch: a `Process` for one run of a program, and a `Session` for all runs of a file."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.cooperation import FIRST_WITH_INDEPENDENT_THREADS
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation, Buffer, Contents
from cuda_ls.machine.inputs.trace import Trace
from cuda_ls.machine.memory import Memory
from cuda_ls.machine.values import (
    FIRST_TAINT,
    UNKNOWN,
    UNWRITTEN,
    Unknown,
    Value,
    fingerprint,
)
from cuda_ls.machine.witnesses import Dim3, LaunchRecord, Outcome, Place, Witness
from cuda_ls.text.structs import struct

_INPUT_STEPS = 500_000
"""For all the host's loops that make the integers which a kernel may use as indices."""

_Key = TypeVar("_Key")
_Fact = TypeVar("_Fact")


class Scenario(NamedTuple):
    """What the machine takes for the things that only the real run decides."""

    argument_count: int = 1
    numbers: tuple[int, ...] = ()
    """For the arguments of `main`, in order. With none they are unknown."""
    is_smaller_card: bool = False
    focus: ir.Function | None = None
    """The kernel whose witness is to be confirmed. Other large launches are skipped."""
    awaited: frozenset[ir.Site | None] = frozenset()
    """The places of launches. With any, the host runs alone until it has seen them all, each as if open."""


class Linker:
    """The program's other files. This one has none."""

    def __init__(self, path: str) -> None:
        self.path = path
        """Of the file that is checked. The kernels of others are left to their own checks."""
        self.leads: set[str] = set()
        """The names of the functions that lie between an entry point and that file's launches."""

    def definition(self, symbol: ir.Symbol) -> ir.Function | None:
        return None

    def variable(self, declared: ir.Global) -> ir.Global | None:
        return None


class Session:
    """What the runs of one file share."""

    def __init__(
        self, steps: int, whole_steps: int, poll: Callable[[], None], archs: tuple[Arch, ...], linker: Linker
    ) -> None:
        self.steps_left = steps
        """A step is about two microseconds' work. Counting them, and not time, makes results repeat."""
        self.linker = linker
        self.poll = poll
        """Raises to cancel."""
        before_volta = [arch < FIRST_WITH_INDEPENDENT_THREADS for arch in archs]
        self.warps_keep_in_step = bool(archs) and all(before_volta)
        self.barriers_miss_returned = any(before_volta)
        self.functions: dict[ir.Function, Any] = {}
        """The facts of those that have been lowered."""
        self.launching: dict[ir.Loop, bool] = {}
        self.whole_steps = whole_steps
        """What a launch may cost if all of its blocks run."""
        self.tries_many_lanes = True
        self.costly: set[ir.Function | ir.Once] = set()
        """The constructors and first values that are left out of runs from entry points."""
        self.tensor_misuses: dict[object, Witness] = {}
        """By their keys. They rest on no size, so those of any run count."""
        self.input_steps = _INPUT_STEPS
        self.launch_costs: dict[object, dict[object, int]] = {}
        """For each place, what the launches from it have cost, by their sizes."""
        self._facts: dict[tuple[object, object], Any] = {}

    def fact(self, compute: Callable[[_Key], _Fact], key: _Key) -> _Fact:
        """Of the code alone, so computed once."""
        if (compute, key) not in self._facts:
            self._facts[compute, key] = compute(key)
        return self._facts[compute, key]  # type: ignore[no-any-return]


@struct
class Origin:
    """Where garbage came from."""

    describe: Callable[[int, Place], Witness]
    """Given the lane that uses it, and where."""
    allocation: Allocation | None = None
    is_unwritten: bool = True
    is_harmless: bool = False


class OpenLaunch(NamedTuple):
    """One whose grid, block or sizes are unknown."""

    record: LaunchRecord
    grid: Dim3 | None
    block: Dim3 | None
    arguments: list[Value]
    structs: dict[int, Contents]
    """Of the arguments that are the address of one."""
    array_bytes: tuple[int, ...] = ()
    """Of the device memory that it can reach, with 0 for an unknown size."""


class Process:
    def __init__(self, session: Session, scenario: Scenario) -> None:
        self.session, self.scenario = session, scenario
        self.memory = Memory()
        self.outcome = Outcome()
        self.globals: dict[ir.Global, Buffer] = {}
        self.done_once: set[ir.Once] = set()
        self.linked_globals: dict[tuple[str, Space], ir.Global] = {}
        self.trace: Trace | None = None
        """Of a run from an entry point whose inputs are open."""
        self.functions: list[ir.Function] = []
        """Those whose address was taken."""
        self.are_globals_unknown = False
        self.are_device_globals_unknown = False
        self.command_line: list[Allocation] = []
        self.argument_table: Buffer | None = None
        self.wants_arguments = False
        self.is_exhausted = False
        self.parsed_arguments: list[int] = []
        self.has_asked_card = False
        self.launch_count = 0
        self.exact_steps: Counter[ir.Function] = Counter()
        self.open_launches: list[OpenLaunch] = []
        self.skipped_launches: set[ir.Launch | None] = set()
        """Those in loops whose middle rounds were skipped."""
        self.chosen: dict[str, int] = {}
        self.open_size: int | None = None
        """What a kernel that runs without its host takes for a size in memory."""
        self.open_values: dict[int, int] = {}
        self.reach: Counter[Allocation] = Counter()
        """The end of the furthest access to each open buffer."""
        self.nulls: dict[ir.Variable, Place] = {}
        self.origins: list[Origin] = []
        self.checkers: dict[type, Any] = {}
        """The state of those that look beyond one launch."""
        self._taints: dict[object, int] = {}
        self._counter = 0

    def release(self) -> None:
        """Drops the large arrays. They are in cycles, which the collector may not look at for long."""
        for allocation in self.memory.allocations.values():
            allocation.forget()
        self.origins.clear()
        self._taints.clear()
        self.checkers.clear()

    def fresh(self) -> int:
        self._counter += 1
        return self._counter

    def unknown(self) -> Unknown:
        return Unknown(fingerprint(self.fresh()))

    def taint(self, key: object, make: Callable[[], Origin]) -> int:
        """The state for garbage from this source. When the numbers run out, it is merely unknown."""
        if key not in self._taints:
            state = FIRST_TAINT + 2 * len(self.origins)
            if state + 1 >= UNWRITTEN:
                return UNKNOWN
            self._taints[key] = state
            self.origins.append(make())
        return self._taints[key]

    def origin(self, state: int) -> Origin:
        return self.origins[(state - FIRST_TAINT) // 2]
