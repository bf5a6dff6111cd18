"""Where the memory behind a pointer lives: by its allocation, or by all that is ever stored in its field."""

from collections import defaultdict
from typing import NamedTuple

from cuda_ls.analysis.certainty import (
    Certainty,
    certainty_of_passing,
    certainty_of_running,
    levels,
    may_exclude_each_other,
)
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.surroundings import declaration
from cuda_ls.analysis.timeline import memory_of
from cuda_ls.cuda.api import Effect, MemorySpace
from cuda_ls.flow.events import Event, Transfer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import NOWHERE, POINTEE, ZERO, Buffer, BufferKind, Place, Selector, Symbol, SymInt
from cuda_ls.flow.values import Value
from cuda_ls.flow.walk.transfers import POOL
from cuda_ls.sema.entities import Field
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import IDENTIFIER

Slot = tuple[Symbol | str | None, tuple[Selector, ...]]
"""A global or a class's key, with the fields that lead from there to a pointer."""
CUDA_HOMES = (MemorySpace.DEVICE, MemorySpace.MANAGED, MemorySpace.PINNED)
_ANY_OBJECT = None
"""The start of a slot in an object that we cannot identify. What is stored there counts for every class."""


class Home(NamedTuple):
    """Where the memory behind a pointer lives, and how it was allocated."""

    space: MemorySpace
    buffer: Buffer
    """One of the allocations that it may be."""
    allocators: frozenset[str]
    is_inferred: bool = False
    """It goes by what we saw stored in the same field or array. Code that we do not see may store more."""

    @property
    def is_symbol(self) -> bool:
        """A `__device__` or `__constant__` variable."""
        return self.space in (MemorySpace.DEVICE, MemorySpace.CONSTANT) and self.buffer.kind in (
            BufferKind.ARRAY,
            BufferKind.OBJECT,
        )


def origins(root: Symbol) -> list[Symbol]:
    """The memories that one may be, after branches, loops and arrays of pointers."""
    if root.storage:
        return [root]
    found, pending, seen = [], [root], {root}
    while pending:
        memory = pending.pop()
        element = memory.parent
        table = element.parent if element and isinstance(element.step, SymInt) else None
        if choices := memory.choices or (table.choices if table else None):
            fresh = {pointer.target.root for pointer in choices} - seen
            seen |= fresh
            pending += sorted(fresh, key=lambda origin: origin.storage.site.start if origin.storage else -1)
        elif memory.name != NOWHERE:
            found.append(memory)
    return found


class Homes:
    def __init__(self, program: Program) -> None:
        self._stored: dict[Slot, list[Buffer | None]] = defaultdict(list)
        self._set_up: dict[tuple[Summary, Symbol | None], list[Buffer | None]] = defaultdict(list)
        """A field of an argument that a function allocates on some paths, as on its first call."""
        self._registered: set[Buffer] = set()
        self._registers_unknown = False
        """Some function registers memory that we cannot identify."""
        self._registering_unknown: set[Summary] = set()
        """Those that register a pointer which we have lost track of. It may be any of their own."""
        self._has_own_new = any(name.startswith("operatornew") for name in program.host.scope.names)
        self._homes: dict[tuple[Summary, Symbol], Home | None] = {}
        self._pinned_types = {name.rpartition("::")[2] for name in program.pinned_types}
        for summary in program.host_code:
            for place, value in summary.stores:
                self._note_store(summary, place, value)
            for transfer in summary.transfers if summary.registers else ():
                # Only memory that the device can reach is registered, prefetched or advised on.
                if transfer.effect is Effect.COVERS and (pointer := transfer.memory[0].value.pointer):
                    self._note_registration(summary, transfer, pointer.target.root)

    def _note_registration(self, summary: Summary, transfer: Transfer, root: Symbol) -> None:
        self._registered.update(filter(None, (origin.storage for origin in origins(root))))
        if root.storage is None:
            self._registers_unknown |= not transfer.via
            if not root.is_input:
                self._registering_unknown.add(summary)

    def _note_store(self, summary: Summary, place: Place, value: Value) -> None:
        symbol = place.root
        for step in place.steps:
            symbol = symbol.child(step)
        slot = _slot(summary, symbol) or (_ANY_OBJECT, place.steps[-1:])
        for origin in origins(value.pointer.target.root) if value.pointer else [Symbol()]:
            is_moved = origin.is_input and origin.parent and (origin.parent.step,) == slot[1][-1:]
            if not is_moved:  # From the same field of another object.
                self._stored[slot].append(origin.storage)
                if symbol.is_input and slot[0] is _ANY_OBJECT:
                    self._set_up[summary, symbol].append(origin.storage)

    def of(self, summary: Summary, root: Symbol) -> Home | None:
        """None unless every possibility agrees."""
        key = summary, root
        if key not in self._homes:
            self._homes[key] = self._home(summary, root)
        return self._homes[key]

    def _home(self, summary: Summary, root: Symbol) -> Home | None:
        sources = origins(root)
        buffers = [buffer for origin in sources for buffer in self._buffers(summary, origin)]
        known = [buffer for buffer in buffers if buffer]
        if not known or len(known) < len(buffers) or any(buffer.home != known[0].home for buffer in known):
            return None
        space = self._space(known[0])
        if space is MemorySpace.HOST and self._may_be_registered(summary, root, known):
            space = MemorySpace.REGISTERED
        is_element = root.storage is None and root.parent is not None and isinstance(root.parent.step, SymInt)
        is_inferred = is_element or any(origin.storage is None for origin in sources)
        allocators = frozenset(buffer.allocator for buffer in known)
        return None if space is MemorySpace.UNKNOWN else Home(space, known[0], allocators, is_inferred)

    def _buffers(self, summary: Summary, origin: Symbol) -> list[Buffer | None]:
        """All that one origin may be. None stands for memory that we know nothing of."""
        if origin.storage:
            return [origin.storage]
        if own := self._set_up.get((summary, origin.parent)):
            return own
        slot = _slot(summary, origin.parent) if origin.step == POINTEE and origin.parent else None
        if not slot or slot not in self._stored or _starts_set(summary, slot):
            return [None]
        return self._stored[slot] + self._stored.get((_ANY_OBJECT, slot[1][-1:]), [])

    def _space(self, buffer: Buffer) -> MemorySpace:
        """A container of an unseen type has that type as its allocator. The settings may call it pinned."""
        if buffer.home is MemorySpace.UNKNOWN and self._pinned_types & set(
            IDENTIFIER.findall(buffer.allocator)
        ):
            return MemorySpace.PINNED
        uses_new = buffer.kind is BufferKind.CONTAINER or buffer.allocator.endswith("[]")
        return (
            MemorySpace.UNKNOWN
            if buffer.home is MemorySpace.HOST and uses_new and self._has_own_new
            else buffer.home
        )

    def _may_be_registered(self, summary: Summary, root: Symbol, buffers: list[Buffer]) -> bool:
        # Memory that the function made and kept to itself is registered only by calls that we follow.
        is_reachable = root.storage is None or root.is_input or root.escaped
        return (
            (self._registers_unknown and is_reachable)
            or summary in self._registering_unknown
            or not self._registered.isdisjoint(buffers)
        )

    def of_value(self, summary: Summary, value: Value) -> Home | None:
        return self.of(summary, value.pointer.target.root) if value.pointer and value.constant != 0 else None


def certainty_of_home(summary: Summary, event: Event, root: Symbol, home: Home) -> Certainty:
    """That an event runs, and finds this kind of memory behind a pointer."""
    certainty = certainty_of_running(summary, event)
    if home.is_inferred:
        # The function's own tests may then tell this case from those that we did not see.
        own = levels(summary, event)[:1]
        return min(certainty, Certainty.LIKELY, *map(certainty_of_passing, own))
    allocations = [
        transfer
        for transfer in summary.transfers
        if transfer.effect is Effect.ALLOCATES and any(root is memory for memory, _ in memory_of(transfer))
    ]
    if any(may_exclude_each_other(allocation, event) for allocation in allocations):
        return Certainty.UNKNOWN
    return min(certainty, Certainty.LIKELY) if POOL in home.allocators else certainty


def may_have_own_new(type: Type | None) -> bool:
    """A class may inherit `operator new` and `operator delete`, also from one that we cannot see."""
    if type is None or type.kind in (TypeKind.OPAQUE, TypeKind.UNKNOWN):
        return type is not None
    record = type.record
    if record is None or record.scope is None:
        return False
    return any(
        name.replace(" ", "").startswith(("operatornew", "operatordelete")) for name in record.scope.names
    ) or any(may_have_own_new(base) for base in record.bases)


def _starts_set(summary: Summary, slot: Slot) -> bool:
    """The global or the field has an initialiser other than null, which is no store that we see."""
    key, steps = slot
    initial = None
    if isinstance(key, Symbol) and key.storage:
        variable = declaration(key.storage.site)
        initial = variable and variable.initial
    elif steps and (field := _field(summary, steps[0])):
        initial = field.node.initial
    if isinstance(initial, tree.Braces):
        initial = next(iter(initial.elements), None)
    return initial is not None and not isinstance(initial, tree.Literal)


def _field(summary: Summary, name: Selector) -> Field | None:
    owner = summary.function.owner
    scope = owner.record.scope if owner and owner.record else None
    entity = scope.member(name) if scope and isinstance(name, str) else None
    return entity if isinstance(entity, Field) else None


def _slot(summary: Summary, symbol: Symbol) -> Slot | None:
    steps: list[Selector] = []
    while symbol.parent:
        steps.insert(0, symbol.step)
        symbol = symbol.parent
    if not symbol.is_input:
        return None
    owner = summary.function.owner
    key: Symbol | str
    if owner and summary.inputs.get(symbol) == -1 and steps[:2] == [POINTEE, ZERO]:
        # By the class that declares it, so that what a derived class stores counts for its base.
        field = _field(summary, steps[2]) if steps[2:] else None
        key, steps = (field.owner if field else owner).key, steps[2:]
    elif symbol.storage:
        key = symbol
    else:
        return None
    # All elements of an array count as one.
    return None if POINTEE in steps else (key, tuple(step for step in steps if isinstance(step, str)))
