"""What a run reports. Nothing here needs NumPy."""

import enum
from collections.abc import Callable
from dataclasses import field
from typing import NamedTuple

from cuda_ls.ir.nodes import Binary, Function, Launch, Loop, Site, Store, Update, Variable, Write
from cuda_ls.ir.types import Space
from cuda_ls.machine.profile import Profile
from cuda_ls.machine.uniformity import SIZE
from cuda_ls.text.structs import struct

Dim3 = tuple[int, int, int]


class Place(NamedTuple):
    site: Site | None
    calls: tuple[Site, ...] = ()
    """The user's calls that lead to it, outermost first."""


class Thread(NamedTuple):
    within_block: Dim3
    block: Dim3


class Storage(NamedTuple):
    """An allocation, as it was when it was accessed."""

    name: str
    space: Space
    size: int | None
    place: Place
    is_dynamic: bool = False
    """It is the shared memory that the launch sizes."""


class AccessKind(enum.Enum):
    READ = enum.auto()
    WRITE = enum.auto()
    ATOMIC_ADD = enum.auto()
    ATOMIC = enum.auto()
    """Any other."""


class Touch(NamedTuple):
    """One thread's part in an access."""

    place: Place
    thread: Thread | None
    """None on the host."""
    kind: AccessKind
    name: str
    """The variable through which it goes."""
    storage: Storage | None
    offset: int
    size: int
    is_update: bool = False
    """It is one half of `a[i] += x`."""
    is_copy: bool = False
    """It is `cudaMemcpy` or its like."""
    is_from_start: bool = True
    """`name` points to the start of the allocation."""

    @property
    def is_shared(self) -> bool:
        return self.storage is not None and self.storage.space is Space.SHARED


@struct
class LaunchRecord:
    kernel: Function
    node: Launch | None
    """None if nothing that ran launches the kernel."""
    place: Place
    grid: Dim3
    block: Dim3
    shared_bytes: int | None = None
    arguments: list[tuple[str, int]] = field(default_factory=list)
    """The integer ones."""
    chosen: list[tuple[str, int]] = field(default_factory=list)
    """The numbers that the program leaves open, with what the machine took for them."""
    counts: dict[int, int] = field(default_factory=dict)
    """For each axis whose last block has threads to spare, the count that the grid was rounded up from."""
    dense_lengths: dict[int, set[int]] = field(default_factory=dict)
    """For each axis along which threads take an element each with no test: those arrays' known lengths."""
    is_explored: bool = False
    """The launch is not fully known, so the first blocks ran, on memory of unknown size."""
    is_block_chosen: bool = False
    """The host computed it from numbers that were chosen."""
    is_block_assumed: bool = False
    is_grid_assumed: bool = False
    is_underfilled: bool = False
    """It read shared memory beyond all that it wrote, as in a block that is too small."""
    is_overfilled: bool = False
    """Under a branch that whole blocks take, its threads overran shared memory."""
    fits_dynamic_shared: bool = False
    """Every access that it may make to that memory was followed, and is within it."""
    barriers: set[Site | None] = field(default_factory=set)
    """Those that it came to."""
    blocks_run: int = 0
    is_cut: bool = False
    """Rounds of a long loop were skipped."""
    is_unfinished: bool = False
    """It ran until its steps were spent."""
    obstacle: str = ""
    """Why it was not simulated, or not to its end."""
    obstacle_site: Site | None = None
    unseen: tuple[str, Site | None] | None = None
    """The first code in it that may write memory, and that we do not see."""
    has_fault: bool = False
    is_inconclusive: bool = False
    """It showed a fault, but only for some of the sizes that were chosen."""
    profile: Callable[[], Profile] | None = None
    """Adds up what was counted. That is put off, since only one launch of each kernel is shown."""


@struct
class Witness:
    place: Place
    launch: LaunchRecord | None = field(default=None, kw_only=True)
    chosen: list[tuple[str, int]] = field(default_factory=list, kw_only=True)

    @property
    def key(self) -> tuple[type, object]:
        """The same in two runs that show the same fault."""
        return type(self), self.place.site

    @property
    def is_of_threads(self) -> bool:
        """It is a fault in how threads work together, which small sizes merely hide."""
        return isinstance(self, DivergentBarrier | UndefinedLane | WrongMask | WrongBlock | WrongStride)


class Guard(NamedTuple):
    """A comparison that a thread passed, with its operands in that thread."""

    node: Binary
    left: int
    right: int


@struct
class Spare:
    """The threads from some index on, along an axis of the grid, have no element."""

    axis: int
    first: int
    guards: list[Binary] = field(default_factory=list)
    """Those that are off by one. With none, nothing tests the index."""
    index: Variable | None = None
    """The kernel's variable for it."""
    may_return: bool = False


@struct
class OutOfBounds(Witness):
    touch: Touch
    dimension: tuple[int, int] | None = None
    """The index and the length, if it is one dimension of an array that is overrun."""
    guard: Guard | None = None
    """It is off by one: every thread at fault has its two sides equal."""
    spare: Spare | None = None
    is_thread_index: bool = False
    """The element is the thread's rank in its block, or the dimension's index is one of `threadIdx`."""
    highest: int | None = None
    """Of the elements, if the threads each write their own and only the later ones overrun."""
    shift: int = 0
    """The element is the thread's rank and this much."""
    is_switched: bool = False
    """It stands under a test of chosen sizes alone."""

    @property
    def key(self) -> tuple[type, object]:
        """Which access spare threads overrun first depends on the sizes."""
        return (
            (Spare, self.launch.kernel.site) if self.spare and self.launch else (OutOfBounds, self.place.site)
        )


@struct
class NullAccess(Witness):
    touch: Touch
    assigned: Place | None = None
    """Where the pointer last became null."""


@struct
class Misaligned(Witness):
    touch: Touch
    alignment: int


class Scope(enum.Enum):
    """The smallest group that holds both threads of a race."""

    WARP = enum.auto()
    BLOCK = enum.auto()
    GRID = enum.auto()


@struct
class Race(Witness):
    first: Touch
    second: Touch
    scope: Scope
    is_simultaneous: bool
    """One statement makes both accesses in one round, so no barrier can stand between them."""
    is_on_written_element: bool
    """Both threads write the element, as they do when they add to one sum."""
    sources: int = 0
    """Of the two addresses, as the uniformity analysis has them."""
    is_warp_synced: bool = False
    """A warp's barrier lies between the two, which would do if the block were one warp."""
    others: list[Place] = field(default_factory=list)
    """Further reads of the array that race before the next barrier."""
    update: Update | Store | None = None
    """The assignment, if both threads make it to read and change the element."""
    is_in_collective: bool = False
    """Both accesses are those of CUB to its storage."""
    loop: Loop | None = None
    """The second access is in a later round of it than the first."""

    @property
    def is_of_threads(self) -> bool:
        return self.needs_barrier or (self.update is not None and not self.sources & SIZE)

    @property
    def needs_barrier(self) -> bool:
        return self.second.is_shared and not self.is_simultaneous and self.update is None


@struct
class Collision(Witness):
    """More threads update an array than their unknown indices have values."""

    touch: Touch
    update: Update | Store
    threads: int
    values: int


class Parting(enum.Enum):
    """How threads come to miss a barrier."""

    BRANCH = enum.auto()
    LOOP = enum.auto()
    JUMP = enum.auto()
    RETURN = enum.auto()


@struct
class DivergentBarrier(Witness):
    parting: Parting
    test: Site | None
    threads: tuple[Thread, Thread] | None
    """One that waits, and one that does not come. None if their data decide."""
    may_suit_block: bool = False
    """The test is as `threadIdx.x < n`, where the block may be made to fit `n`."""
    others: list[Place] = field(default_factory=list)
    """The further barriers that the same test keeps threads from."""


class MaskFault(enum.Enum):
    WIDTH = enum.auto()
    VALUE = enum.auto()
    """A float or a bool stands where the mask belongs."""
    UNNAMED = enum.auto()
    """A lane calls that is not in the mask."""
    ABSENT = enum.auto()
    """One that is in the mask does not call."""


@struct
class WrongMask(Witness):
    fault: MaskFault
    thread: Thread
    mask: int = 0
    arriving: int = 0
    """The lanes of the thread's warp that call, as a mask."""
    source: int | None = None
    """The absent lane that the thread reads."""


@struct
class UnwrittenRead(Witness):
    touch: Touch
    use: Place
    variable: Variable | None = None
    """The local scalar, if it is one."""
    unwritten: tuple[int, int] | None = None
    """Of a copy: the range of bytes that nothing wrote."""
    is_past_block: bool = False
    """Threads write only the slots of their own ranks in this shared array, and it is beyond them."""

    @property
    def is_local_sum(self) -> bool:
        storage = self.touch.storage
        return self.touch.is_update and storage is not None and storage.space is Space.LOCAL


@struct
class WrongBlock(Witness):
    declared: Dim3 | None
    """The block of a collective. None for a reduction that halves an odd count."""


class StrideFault(enum.Enum):
    STEP = enum.auto()
    START = enum.auto()
    """The step is the grid's, but every block starts at the same place."""
    INDEX = enum.auto()
    """An access takes the thread's first index in every round."""


@struct
class WrongStride(Witness):
    fault: StrideFault
    loop: Loop
    step: Write
    axis: int


@struct
class WrappedIndex(Witness):
    thread: Thread
    factors: tuple[int, int]


class LaneFault(enum.Enum):
    PARTIAL = enum.auto()
    """A reduction's result outside the lane that has all of it."""
    ABSENT_SOURCE = enum.auto()


@struct
class UndefinedLane(Witness):
    fault: LaneFault
    thread: Thread
    use: Place
    source: int = 0
    """The lane that takes no part."""


@struct
class Uncovered(Witness):
    guard: Guard
    """Its left is the first value that no thread has, and its right is the bound."""
    index_text: str
    last_missing: int
    storage: Storage
    name: str
    is_loop: bool
    short_axis: int | None = None
    """One more block along this axis would cover the gap."""


@struct
class EndlessLoop(Witness):
    thread: Thread
    variable: Variable
    value: int


class Loss(enum.Enum):
    UNCALLED = enum.auto()
    DISCARDED = enum.auto()
    OVERWRITTEN = enum.auto()
    UNUSED = enum.auto()
    UNREAD = enum.auto()


@struct
class LostValue(Witness):
    loss: Loss
    name: str = ""
    declared: Site | None = None
    writes: list[Site] = field(default_factory=list)


@struct
class Outcome:
    witnesses: list[Witness] = field(default_factory=list)
    launches: list[LaunchRecord] = field(default_factory=list)
