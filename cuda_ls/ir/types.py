"""Scalar types. Structs and arrays are never values in the IR: they are bytes in memory."""

import enum
from typing import NamedTuple


class Kind(enum.Enum):
    BOOL = "b"
    SIGNED = "i"
    UNSIGNED = "u"
    FLOAT = "f"
    POINTER = "p"
    """Also a reference, and a handle such as a stream."""


class Scalar(NamedTuple):
    kind: Kind
    size: int
    """In bytes: 1, 2, 4 or 8."""

    def __str__(self) -> str:
        return f"{self.kind.value}{8 * self.size}"


BOOL = Scalar(Kind.BOOL, 1)
UINT8 = Scalar(Kind.UNSIGNED, 1)
INT32 = Scalar(Kind.SIGNED, 4)
UINT32 = Scalar(Kind.UNSIGNED, 4)
INT64 = Scalar(Kind.SIGNED, 8)
UINT64 = Scalar(Kind.UNSIGNED, 8)
POINTER = Scalar(Kind.POINTER, 8)

Layout = tuple[tuple[int, Scalar], ...]
"""The scalars of an object, each with its offset. Padding is left out."""


class Space(enum.IntEnum):
    """Where memory lives. The prelude passes these numbers to `Primitive.ALLOCATE`."""

    HOST = 0
    GLOBAL = 1
    MANAGED = 2
    """Also pinned host memory: both sides may touch it."""
    CONSTANT = 3
    SHARED = 4
    LOCAL = 5
