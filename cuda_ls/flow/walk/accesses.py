"""Records the reads and writes of memory, and the pointers that go where we cannot follow."""

from collections.abc import Iterator

from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.marks import Loaded
from cuda_ls.flow.symbolic import POINTEE, ZERO, BufferKind, Place, Pointer, Symbol, SymInt
from cuda_ls.flow.values import Value
from cuda_ls.flow.walk.core import Walk
from cuda_ls.sema.types import UNKNOWN, Type, TypeKind
from cuda_ls.syntax.items import Site

_MAX_DEPTH = 3


def accessed(walk: Walk, value: Value, site: Site) -> Value:
    """Note that a value was read from its place.

    If the expression turns out to be assigned to, or its address is taken, the access gets another mode.
    """
    place = value.place
    if place is None or value.type.kind is TypeKind.ARRAY:
        return value
    root = place.root
    if root.step != POINTEE and not _is_followed(walk, root):
        return value
    value = value.copy()
    value.access = touch(walk, place, AccessMode.READ, site, value.type)
    if walk.on_device and value.type.kind is TypeKind.REAL:
        offsets = [step for step in place.steps if isinstance(step, SymInt) and step.constant is None]
        value.meaning = Loaded(offsets[0]) if offsets else None
    return value


def _is_followed(walk: Walk, variable: Symbol) -> bool:
    """Accesses are not recorded for a thread's own locals, nor for host scalars whose address is unused."""
    storage = variable.storage
    if storage is None or storage.home is MemorySpace.UNKNOWN:
        return False
    return storage.home is not MemorySpace.HOST or not (
        walk.on_device or (storage.kind is not BufferKind.ARRAY and not variable.is_shared)
    )


def touch(walk: Walk, place: Place, mode: AccessMode, site: Site, type: Type = UNKNOWN) -> Access:
    access = Access(place, type, mode, site, walk.state.guards, walk.region, walk.on_device)
    walk.summary.events.append(access)
    return access


def start_of(pointer: Pointer) -> Place:
    """Some place in the memory that it points into."""
    return pointer.pointee or (pointer.target if pointer.is_object else pointer.target.then(ZERO))


def hand_over(walk: Walk, value: Value, mode: AccessMode, site: Site) -> None:
    """A value goes elsewhere, with all the memory that can be reached from it."""
    is_object = value.type.kind in (TypeKind.RECORD, TypeKind.OPAQUE, TypeKind.UNKNOWN)
    if value.access and mode is AccessMode.ESCAPED and is_object:  # It may be passed by reference.
        value.access.mode = AccessMode.ESCAPED
    for pointer in pointers_in(walk, value):
        touch(walk, start_of(pointer), mode, site)


def pointers_in(walk: Walk, value: Value, depth: int = 0) -> Iterator[Pointer]:
    if depth > _MAX_DEPTH:
        return
    if (pointer := value.pointer) and value.constant != 0:
        yield pointer
        if held := walk.state.store.get(pointer.target.root):
            for step in pointer.target.steps:
                held = held.field(step, UNKNOWN)
            yield from pointers_in(walk, held, depth + 1)
    for field in value.fields.values() if value.fields else ():
        yield from pointers_in(walk, field, depth + 1)
