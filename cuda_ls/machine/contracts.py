"""The witnesses of calls that go against a library's contract. Nothing here needs NumPy."""

import enum

from cuda_ls.machine.witnesses import Place, Storage, Witness
from cuda_ls.text.structs import struct


class Contract(enum.Enum):
    """The prelude names these in lower case. Each is described by its numbers."""

    DEVICE_MEMORY = enum.auto()
    HOST_MEMORY = enum.auto()
    LEADING_DIMENSION = enum.auto()
    """(rows, columns, leading dimension)"""
    ROOM = enum.auto()
    """(rows, columns, leading dimension, the elements that there are)"""
    POINTER_MODE = enum.auto()
    """(whether the mode is that of the device)"""
    TRANSFORM_TYPE = enum.auto()
    """(the plan's `cufftType`)"""
    TRANSFORM_ROOM = enum.auto()
    """(the elements that it needs, those that there are, its last size, whether it is in place)"""
    TILE_STRIDE = enum.auto()
    """(stride, the multiple that it must be)"""
    WHOLE_WARP = enum.auto()
    """(the lanes that call it)"""
    COOPERATIVE_LAUNCH = enum.auto()


@struct
class Breach(Witness):
    contract: Contract
    position: int
    """Of the argument at fault, from 0. It is -1 for the call as a whole."""
    numbers: tuple[int, ...] = ()
    storage: Storage | None = None

    @property
    def key(self) -> tuple[type, object]:
        return type(self), (self.place.site, self.contract)


class TensorFault(enum.Enum):
    STRIDED = enum.auto()
    """A kernel gets a view whose elements do not lie in order, and none of its strides."""
    UNCHECKED = enum.auto()
    """The same of a tensor that the entry point was given, which may be such a view."""
    ON_CPU = enum.auto()
    """A kernel gets a tensor of the CPU."""
    ON_DEVICE = enum.auto()
    """The host reads or writes one of the device."""


@struct
class TensorMisuse(Witness):
    fault: TensorFault
    pointers: list[Place]
    """The calls of `data_ptr`."""

    @property
    def key(self) -> tuple[type, object]:
        return type(self), (self.place.site, self.fault)
