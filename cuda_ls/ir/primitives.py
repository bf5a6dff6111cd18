"""What the machine does itself. The prelude builds the libraries from these."""

import enum


class Primitive(enum.Enum):
    """Each is described by its arguments. A flag, an axis or a name among them is a `Constant`."""

    # Threads
    THREAD_INDEX = enum.auto()
    """(axis), with 0 for x. The next three take the same."""
    BLOCK_INDEX = enum.auto()
    BLOCK_SIZE = enum.auto()
    GRID_SIZE = enum.auto()
    SYNC_BLOCK = enum.auto()
    SYNC_WARP = enum.auto()
    """(mask)"""
    SYNC_GRID = enum.auto()
    FENCE = enum.auto()
    """(whether it reaches beyond the block)"""
    ACTIVE_MASK = enum.auto()
    BALLOT = enum.auto()
    """(mask, predicate)"""
    MATCH = enum.auto()
    """(mask, value): the lanes that hold the same value."""
    SHUFFLE = enum.auto()
    """(mask, value, lane, width). The next three take a distance or bits in place of the lane."""
    SHUFFLE_UP = enum.auto()
    SHUFFLE_DOWN = enum.auto()
    SHUFFLE_XOR = enum.auto()
    GROUP_SUM = enum.auto()
    """(value, width): in every thread, the sum over the active ones of its `width` consecutive threads."""
    GROUP_PREFIX_SUM = enum.auto()
    """(value, width): the same over those up to and including itself."""
    PARTIAL = enum.auto()
    """(value, is_whole): the value, which a thread must not use unless `is_whole` holds for it."""

    # Memory
    ATOMIC_ADD = enum.auto()
    """(address, operand): the old value, of the intrinsic's type. Those below take the same."""
    ATOMIC_MIN = enum.auto()
    ATOMIC_MAX = enum.auto()
    ATOMIC_AND = enum.auto()
    ATOMIC_OR = enum.auto()
    ATOMIC_XOR = enum.auto()
    ATOMIC_INCREMENT = enum.auto()
    ATOMIC_DECREMENT = enum.auto()
    ATOMIC_EXCHANGE = enum.auto()
    ATOMIC_COMPARE_EXCHANGE = enum.auto()
    """(address, operand, expected)"""
    ALLOCATE = enum.auto()
    """(bytes, space): the address of unwritten memory."""
    RESIZE = enum.auto()
    """(address, bytes): the allocation grows or shrinks where it is."""
    FREE = enum.auto()
    """(address)"""
    COPY = enum.auto()
    """(target, source, bytes): `memcpy`, and `cudaMemcpy` in any direction."""
    COPY_ROWS = enum.auto()
    """(target, target's pitch, source, source's pitch, bytes in a row, rows)"""
    FILL = enum.auto()
    """(target, value, count): stores `count` scalars of the value's type."""
    USE = enum.auto()
    """(address, bytes): a library computes with all of these bytes."""
    CLOBBER = enum.auto()
    """(address): the allocation counts as written, with unknown contents."""
    ESCAPE = enum.auto()
    """(address): code that we do not see may read and write the allocation, now and later."""

    # Values
    UNKNOWN = enum.auto()
    """(any...): an unknown function of the arguments alone. With none it is a new unknown each time."""
    RANDOM = enum.auto()
    """`rand`. Any number is one that some seed gives, so the machine takes a fixed sequence."""
    MATHS = enum.auto()
    """(name, operands...): a pure function by its C name, with no `f` suffix, such as "ceil" or "sin".

    Of integers there are "min", "max", "abs", "popc", "clz", "ffs", "brev" and "mulhi". A name that the
    machine does not know gives an unknown.
    """
    BIT_CAST = enum.auto()
    """(value): its bits, as the intrinsic's type."""
    PARSE_NUMBER = enum.auto()
    """(text): `atoi` and its kin. The machine chooses the number if the text is one of `argv`."""
    DEVICE_PROPERTY = enum.auto()
    """(typical value): a number that depends on the card, such as its count of multiprocessors."""

    # Asynchronous copies within a kernel
    COPY_ASYNC = enum.auto()
    """(target, source, bytes, bytes that are read): the rest is filled with zeros."""
    COMMIT_COPIES = enum.auto()
    """The thread's copies since the last commit become a group."""
    AWAIT_COPIES = enum.auto()
    """(how many of the newest groups may stay in flight). With no argument, it waits for the oldest."""
    SHARED_OFFSET = enum.auto()
    """(address): the small number by which PTX names a place in shared memory."""
    SHARED_ADDRESS = enum.auto()
    """(offset): the reverse."""
    AWAIT_GRID = enum.auto()
    """A programmatic dependent launch waits for the kernel before it."""

    # Streams
    CREATE_STREAM = enum.auto()
    """(flags): a handle."""
    CREATE_EVENT = enum.auto()
    START_WORK = enum.auto()
    """(stream): the accesses up to `END_WORK` are the device's, in the order of this stream."""
    END_WORK = enum.auto()
    """(whether the call is a synchronous one)"""
    RECORD_EVENT = enum.auto()
    """(event, stream)"""
    ORDER_STREAM = enum.auto()
    """(stream, event): the stream waits, and the host does not."""
    SYNC_STREAM = enum.auto()
    """(stream)"""
    SYNC_EVENT = enum.auto()
    """(event)"""
    SYNC_DEVICE = enum.auto()
    MAY_WAIT = enum.auto()
    """A library may wait for any work, or order it."""
    CHANGE_MEMORY = enum.auto()
    """CUDA allocates or frees, outside the order of any stream."""
    PIN = enum.auto()
    """(address): gives it back. The host and the device may both use the allocation, at any time."""
    RELEASE = enum.auto()
    """(address): as `FREE`, but any later use is a fault."""
    BEGIN_CAPTURE = enum.auto()
    """(stream, mode): work is recorded for a graph, so it no longer runs in the order of its calls."""
    RELAX_CAPTURE = enum.auto()
    """It is no longer known what a capture forbids."""
    END_CAPTURE = enum.auto()
    ALLOW_OVERLAP = enum.auto()
    """(flag): the next launch is a programmatic dependent one."""

    TENSOR = enum.auto()
    """(name, operands...): an operation on one of PyTorch's tensors, as `machine.tensors` names it."""
    # Libraries
    OPERAND = enum.auto()
    """(address, position, use, side, element's size, rows, columns, leading dimension): a call's array."""
    REQUIRE = enum.auto()
    """(name, condition, position, numbers...): a contract of the call's argument at that position."""
    SIDE = enum.auto()
    """(address): 0 if only the host can reach it, 1 if only the device, and otherwise 2."""
    ROOM = enum.auto()
    """(address): the bytes from there to the end of its allocation."""
    IS_COOPERATIVE = enum.auto()
    """Whether the launch may be a cooperative one."""

    # Control
    EXIT = enum.auto()
    """The program or the thread ends: `exit`, `abort`, `throw`, `__trap`, a failed `assert`."""
