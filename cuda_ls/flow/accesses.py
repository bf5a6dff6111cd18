"""A read or a write of memory."""

from enum import StrEnum

from cuda_ls.flow.regions import Region
from cuda_ls.flow.symbolic import Guards, Place
from cuda_ls.sema.types import Type
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct


class AccessMode(StrEnum):
    READ = "read"
    WRITE = "write"
    UPDATE = "update"
    ATOMIC = "atomic"
    ADDRESS = "address"
    """Only its address is taken."""
    PASSED = "passed"
    """A pointer to it is passed to a library function that we know."""
    STORED = "stored"
    """A pointer to it is put into memory."""
    ESCAPED = "escaped"
    """A pointer to it is passed to code that we cannot see."""


@struct
class Access:
    place: Place
    type: Type
    mode: AccessMode
    site: Site
    guards: Guards
    region: Region
    on_device: bool
    via: tuple[Site, ...] = ()

    @property
    def reads(self) -> bool:
        return self.mode in (AccessMode.READ, AccessMode.UPDATE, AccessMode.ATOMIC)

    @property
    def writes(self) -> bool:
        return self.mode in (AccessMode.WRITE, AccessMode.UPDATE, AccessMode.ATOMIC)
