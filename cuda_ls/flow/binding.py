"""Puts a call's arguments into its callee's summary."""

from collections.abc import Callable
from dataclasses import replace

from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.budget import Budget
from cuda_ls.flow.marks import Division, Loaded, Product
from cuda_ls.flow.regions import EVERYTHING, Choice, Counter, Region
from cuda_ls.flow.symbolic import (
    POINTEE,
    THREAD_SYMBOLS,
    Atom,
    Buffer,
    BufferKind,
    Guards,
    Place,
    Pointer,
    Selector,
    SizeOf,
    Symbol,
    SymInt,
    of,
    unknown,
)
from cuda_ls.flow.values import Operand, Value, unknown_value
from cuda_ls.sema.types import UNKNOWN, Type

_MAX_CHOICES = 128
"""Of the places that one call's pointers may lead to. They too multiply at each level of calls."""


class Binding:
    """`arguments` is by position, with `this` at -1. A reference is passed as a pointer."""

    def __init__(
        self,
        inputs: dict[Symbol, int],
        arguments: dict[int, Value],
        read: Callable[[Place, Type], Value] | None = None,
    ):
        self.inputs = inputs
        """The callee's."""
        self.arguments = arguments
        self.read = read
        self.budget: Budget | None = None
        """The caller's, while it is walked."""
        self._choices_left = _MAX_CHOICES
        self._values: dict[Symbol, Value] = {}
        self._renamed: dict[Symbol, Symbol] = {}
        self._sizes: dict[int, tuple[SymInt, SymInt]] = {}
        self._buffers: dict[Buffer, Buffer] = {}
        self._regions: dict[Region, Region] = {}
        self._choices: dict[object, Choice] = {}

    def size(self, size: SymInt) -> SymInt:
        if size.constant is not None and not size.has_inputs:
            return size
        # By identity: equal sizes may differ in how they were computed.
        known = self._sizes.get(id(size))
        if known is None:
            known = self._sizes[id(size)] = size, size.mapped(self._atom, self.size)
        return known[1]

    def guards(self, guards: Guards) -> Guards | None:
        """None if one of them cannot hold."""
        kept = []
        for guard in guards:
            bound = self.size(guard) if guard.has_inputs else guard
            if bound.constant == 0:
                return None
            if guard.has_inputs and bound.constant is None:
                kept.append(bound)
        return tuple(kept)

    def value(self, value: Value) -> Value:
        if self.budget:
            self.budget.spend(1)
        identity = value.identity
        if (
            value.integer
            and type(atom := value.integer.atom) is Symbol
            and atom.is_input
            and value.type.is_integer
        ):
            actual = self.symbol(atom)  # It keeps the mark of how the caller computed it.
            return Value(value.type, self.size(value.integer), meaning=actual.meaning)
        if identity and identity.is_input:
            bound = self.symbol(identity).copy()
            bound.place, bound.meaning = None, bound.meaning or value.meaning
            if value.type is not UNKNOWN:
                bound.type = value.type
        else:
            bound = Value(
                value.type, value.integer and self.size(value.integer), value.number, meaning=value.meaning
            )
            bound.identity = identity and self._rename(identity)
            if type(mark := value.meaning) is Division:
                bound.meaning = mark._replace(
                    dividend=self.size(mark.dividend), divisor=self.size(mark.divisor)
                )
            elif type(mark) is Product:
                bound.meaning = mark._replace(size=self.size(mark.size))
            elif type(mark) is Loaded:
                bound.meaning = Loaded(self.size(mark.offset))
            if value.pointer:
                bound.pointer = self.pointer(value.pointer)
                root = value.pointer.target.root
                if root.is_input and root.parent:
                    bound.meaning = self.symbol(root.parent).meaning
        if value.fields:
            bound.fields = {
                **(bound.fields or {}),
                **{self._step(step): self.value(field) for step, field in value.fields.items()},
            }
        return bound

    def operand(self, operand: Operand) -> Operand:
        return Operand(self.value(operand.value), operand.site)

    def symbol(self, symbol: Symbol) -> Value:
        """What the caller holds in the place of an input."""
        if symbol not in self._values:
            self._values[symbol] = self._look_up(symbol)
        return self._values[symbol]

    def _look_up(self, symbol: Symbol) -> Value:
        type = symbol.type or UNKNOWN
        if symbol in self.inputs:
            return self.arguments.get(self.inputs[symbol]) or unknown_value(type)
        if place := self.place_of(symbol):
            return self.read(place, type) if self.read else unknown_value(type)
        if symbol.parent and symbol.step != POINTEE:
            return self.symbol(symbol.parent).field(self._step(symbol.step), type)
        return unknown_value(type)

    def place_of(self, symbol: Symbol) -> Place | None:
        """Where the caller keeps an input, unless it is passed by value."""
        parent = symbol.parent
        if parent is None:
            return None if symbol in self.inputs else Place(symbol)
        if symbol.step == POINTEE:
            return None
        return (
            self.place(Place(parent, (symbol.step,)))
            if parent.step == POINTEE
            else (outer := self.place_of(parent)) and outer.then(self._step(symbol.step))
        )

    def place(self, place: Place) -> Place | None:
        root, steps = place
        steps = tuple(map(self._step, steps))
        if not root.is_input:
            return Place(self._rename(root), steps)
        if root.parent is None:
            return Place(root, steps)
        actual = self.symbol(root.parent).pointer
        if actual is None or not steps or not isinstance(steps[0], SymInt):
            return None
        base = actual.moved(steps[0]).pointee
        return base and Place(base.root, base.steps + steps[1:])

    def pointer(self, pointer: Pointer) -> Pointer | None:
        root, steps = pointer.target
        offset, buffer = (
            pointer.offset and self.size(pointer.offset),
            pointer.buffer and self._buffer(pointer.buffer),
        )
        if root.is_input and root.parent and not steps:
            actual = self.symbol(root.parent).pointer
            if actual is None:
                return Pointer(Place(Symbol()), None, buffer, pointer.element)
            offset = actual.offset + offset if actual.offset and offset else None
            is_typed = pointer.element and pointer.element.key not in ("void*", "?")
            return Pointer(
                actual.target,
                offset,
                actual.buffer or buffer,
                pointer.element if is_typed else actual.element,
                actual.is_object,
            )
        target = self.place(pointer.target) or Place(Symbol())
        return Pointer(target, offset, buffer, pointer.element, pointer.is_object)

    def region(self, region: Region, around: Region, on_device: bool) -> Region:
        """One of the callee's regions, within the caller's."""
        bound = self._regions.get(region)
        if bound is None:
            if region is EVERYTHING:
                return region
            parent = self.region(region.parent, around, on_device) if region.parent else around
            # Only threads are told apart by their conditions.
            condition = self.size(region.condition) if region.condition and on_device else None
            choice = region.choice and self._choices.setdefault(region.choice, Choice())
            bound = Region(region.kind, parent, region.site, condition, choice, region.statement)
            self._regions[region] = bound
            bound.jumps_past = region.jumps_past and self.region(region.jumps_past, around, on_device)
            bound.jumps = [self.region(each, around, on_device) for each in region.jumps]
            bound.counters = tuple(
                Counter(self._rename(symbol), first and self.size(first), then and self.size(then), name)
                for symbol, first, then, name in region.counters
            )
        return bound

    def _atom(self, atom: Atom) -> SymInt | None:
        if isinstance(atom, SizeOf) and atom.pointer_to:
            moved = self.pointer(Pointer(Place(atom.pointer_to)))
            return SymInt(
                {(SizeOf(atom.type, atom.site, atom.operand, moved.target.root if moved else None),): 1}
            )
        if not isinstance(atom, Symbol):
            return None
        if not atom.is_input:
            return of(self._rename(atom))
        value = self.symbol(atom)
        if value.integer is None:
            self._values[atom] = value = value.copy()
            value.integer = unknown()
        return value.integer

    def _step(self, step: Selector) -> Selector:
        return step if isinstance(step, str) else self.size(step)

    def _rename(self, symbol: Symbol) -> Symbol:
        """What the callee does not know differs from one call to the next."""
        if renamed := self._renamed.get(symbol):
            return renamed
        if THREAD_SYMBOLS.get(symbol.name) is symbol.root or (
            symbol.storage and symbol.storage.home is MemorySpace.SHARED
        ):
            return symbol
        parent = symbol.parent
        renamed = self._rename(parent).child(self._step(symbol.step)) if parent else Symbol(symbol.name)
        self._renamed[symbol] = renamed
        renamed.type = symbol.type
        if symbol.storage:
            renamed.storage = self._buffer(symbol.storage)
        if symbol.depends:
            renamed.depends = self.size(symbol.depends)
        if symbol.choices and self._choices_left > 0:
            self._choices_left -= len(symbol.choices)
            renamed.choices = [self.pointer(each) or Pointer(Place(Symbol())) for each in symbol.choices]
        return renamed

    def _buffer(self, buffer: Buffer) -> Buffer:
        if buffer.kind is not BufferKind.ALLOCATION and not (buffer.bytes and buffer.bytes.has_inputs):
            return buffer
        if buffer not in self._buffers:
            self._buffers[buffer] = replace(buffer, bytes=buffer.bytes and self.size(buffer.bytes))
        return self._buffers[buffer]
