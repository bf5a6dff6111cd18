"""A read or a write of memory."""

from cuda_ls.flow.regions import Region
from cuda_ls.flow.symbolic import Guards, Place
from cuda_ls.sema.types import Type
from cuda_ls.text.structs import struct


@struct
class Access:
    place: Place
    type: Type
    mode: str
    """read, write, update, or the name of an atomic function.

    With no access of its own: `address`; `passed` to a library, `stored` in memory, `escaped` to unseen code.
    """
    site: Site
    guards: Guards
    region: Region
    on_device: bool
    via: tuple[Site, ...] = ()
    statement: Site | None = None
    """The assignment that writes."""

    @property
    def reads(self) -> bool:
        return self.mode in ("read", "update") or self.is_atomic

    @property
    def writes(self) -> bool:
        return self.mode in ("write", "update") or self.is_atomic

    @property
    def is_atomic(self) -> bool:
        return self.mode.startswith("atomic")
