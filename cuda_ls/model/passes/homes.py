"""Where the memory behind a pointer lives: by its allocation, or by all that is ever stored in its field."""

import re
from collections import defaultdict
from typing import NamedTuple

from cuda_ls.model.effects import Summary
from cuda_ls.model.program import Program
from cuda_ls.model.sizes import NOWHERE, POINTEE, ZERO, Size, Step, Symbol
from cuda_ls.model.values import Buffer, Place, Value

Slot = tuple[object, tuple[Step, ...]]
"""A global, or a class's name, with the fields that lead from there to a pointer."""
CUDA_HOMES = ("device", "managed", "pinned")
_ANY_OBJECT = object()


class Home(NamedTuple):
    name: str
    buffer: Buffer
    """One of the allocations that it may be."""
    allocators: frozenset[str]

    @property
    def is_symbol(self) -> bool:
        """A `__device__` or `__constant__` variable."""
        return self.name in ("device", "constant") and self.buffer.kind in ("array", "object")


def origins(root: Symbol) -> list[Symbol]:
    """The memories that one may be, after branches, loops and arrays of pointers."""
    if root.storage:
        return [root]
    found, pending, seen = [], [root], {root}
    while pending:
        memory = pending.pop()
        element = memory.parent
        table = element.parent if element and isinstance(element.step, Size) else None
        if choices := memory.choices or (table.choices if table else None):
            fresh = {each.target.root for each in choices} - seen
            seen |= fresh
            pending += sorted(fresh, key=lambda each: each.storage.site.start if each.storage else -1)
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
        self._homes: dict[tuple[Summary, Symbol], Home | None] = {}
        self._pinned_types = {name.rpartition("::")[2] for name in program.pinned_types}
        for summary in program.host_code:
            for place, value in summary.stores:
                self._note_store(summary, place, value)
            for transfer in summary.transfers if summary.registers else ():
                if "Register" in transfer.name and (pointer := transfer.memory[0].value.pointer):
                    self._registered.update(
                        filter(None, (each.storage for each in origins(pointer.target.root)))
                    )
                    self._registers_unknown |= not transfer.via and pointer.target.root.storage is None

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
        buffers: list[Buffer | None] = []
        for origin in origins(root):
            slot = _slot(summary, origin.parent) if origin.step == POINTEE and origin.parent else None
            if not origin.storage and (own := self._set_up.get((summary, origin.parent))):
                buffers += own
            elif origin.storage or not slot or slot not in self._stored:
                buffers.append(origin.storage)
            else:
                buffers += self._stored[slot] + self._stored.get((_ANY_OBJECT, slot[1][-1:]), [])
        known = [each for each in buffers if each]
        if not known or len(known) < len(buffers) or any(each.home != known[0].home for each in known):
            return None
        name = known[0].home
        if name == "unknown" and not self._pinned_types.isdisjoint(re.findall(r"\w+", known[0].allocator)):
            name = "pinned"
        # Memory that the function made itself is registered only by calls that we follow.
        is_exposed = self._registers_unknown and (root.storage is None or root.is_input or root.escaped)
        if name == "host" and (is_exposed or not self._registered.isdisjoint(known)):
            name = "registered"
        return (
            None if name == "unknown" else Home(name, known[0], frozenset(each.allocator for each in known))
        )

    def of_value(self, summary: Summary, value: Value) -> Home | None:
        return self.of(summary, value.pointer.target.root) if value.pointer and value.constant != 0 else None


def _slot(summary: Summary, symbol: Symbol) -> Slot | None:
    steps: list[Step] = []
    while symbol.parent:
        steps.insert(0, symbol.step)
        symbol = symbol.parent
    if not symbol.is_input:
        return None
    owner = summary.function.owner
    key: object
    if owner and summary.inputs.get(symbol) == -1 and steps[:2] == [POINTEE, ZERO]:
        key, steps = owner.name, steps[2:]
    elif symbol.storage:
        key = symbol
    else:
        return None
    # All elements of an array count as one.
    return None if POINTEE in steps else (key, tuple(step for step in steps if isinstance(step, str)))
