"""The faults in the order of work. Nothing here needs NumPy."""

import enum
from typing import NamedTuple

from cuda_ls.ir.nodes import Function
from cuda_ls.machine.witnesses import Place, Storage, Touch, Witness
from cuda_ls.text.structs import struct


class Operation(NamedTuple):
    """A launch, a copy, a fill or a release, with its part in a conflict."""

    place: Place
    kernel: Function | None
    touch: Touch
    stream: Place | None
    """Where its stream was created. None for a default stream, or one from elsewhere."""


@struct
class StreamRace(Witness):
    first: Operation
    second: Operation


@struct
class EarlyRead(Witness):
    """By a programmatic dependent launch, before it waits for the kernel that it depends on."""

    first: Operation
    second: Operation


@struct
class HostRace(Witness):
    work: Operation
    touch: Touch


class Forbidden(enum.Enum):
    DEVICE_WAIT = enum.auto()
    WAIT = enum.auto()
    """For a stream or an event that is being captured."""
    ALLOCATION = enum.auto()
    LEGACY_STREAM = enum.auto()


@struct
class CaptureViolation(Witness):
    what: Forbidden
    capture: Place


@struct
class PendingRead(Witness):
    """Of shared memory that an asynchronous copy is still filling."""

    touch: Touch
    copy: Place
    is_committed: bool
    is_complete: bool
    """The thread that copies has waited, but no barrier has told the one that reads."""

    @property
    def is_of_threads(self) -> bool:
        return True


@struct
class LateUse(Witness):
    storage: Storage
    name: str
    release: Place | None
    """None for a local whose function has returned."""
    is_release: bool = False
    is_certain: bool = True


@struct
class ReturnedLocal(Witness):
    name: str
    declared: Place
