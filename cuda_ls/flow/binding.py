"""Puts a call's arguments into its callee's summary."""

from collections.abc import Callable
from dataclasses import replace

from cuda_ls.flow.budget import Budget
from cuda_ls.flow.marks import Blocks, Division, Loaded, Product
from cuda_ls.flow.regions import EVERYTHING, Counter, Region
from cuda_ls.flow.summary import Guards, Inlined, Launch, Operand, OptIn, Summary, Transfer
from cuda_ls.flow.symbolic import POINTEE, THREAD_SYMBOLS, ZERO, Atom, Size, SizeOf, Step, Symbol, of, unknown
from cuda_ls.flow.values import Buffer, Place, Pointer, Value, unknown_value
from cuda_ls.flow.walk.core import Walk
from cuda_ls.sema.types import UNKNOWN, Type, pointer_to
from cuda_ls.syntax.items import Site

MAX_INHERITED = 300
"""Transfers, and launches, that one function takes over from its callees."""
_MAX_VIA = 6
_MAX_CHOICES = 128
"""Of the places that one call's pointers may lead to. They too multiply at each level of calls."""
_MAX_NEW_OBJECTS = 64
"""Of those that one call makes, how many keep their contents. The nearest to the caller do."""


class Binding:
    """`arguments` is by position, with `this` at -1. A reference is passed as a pointer."""

    def __init__(
        self, callee: Summary, arguments: dict[int, Value], read: Callable[[Place, Type], Value] | None = None
    ):
        self.callee = callee
        self.arguments = arguments
        self.read = read
        self.budget: Budget | None = None
        """The caller's, while it is walked."""
        self._choices_left = _MAX_CHOICES
        self._values: dict[Symbol, Value] = {}
        self._renamed: dict[Symbol, Symbol] = {}
        self._sizes: dict[int, tuple[Size, Size]] = {}
        self._buffers: dict[Buffer, Buffer] = {}
        self._regions: dict[Region, Region] = {}
        self._choices: dict[object, object] = {}

    def size(self, size: Size) -> Size:
        if size.constant is not None and not size.has_inputs:
            return size
        # By identity: equal sizes may differ in how they were computed.
        known = self._sizes.get(id(size))
        if known is None:
            known = self._sizes[id(size)] = size, size.mapped(self._atom)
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
        if value.size and type(atom := value.size.atom) is Symbol and atom.is_input and value.type.is_integer:
            actual = self.symbol(atom)  # It keeps the mark of how the caller computed it.
            return Value(value.type, self.size(value.size), meaning=actual.meaning)
        if identity and identity.is_input:
            bound = self.symbol(identity).copy()
            bound.place, bound.meaning = None, bound.meaning or value.meaning
            if value.type is not UNKNOWN:
                bound.type = value.type
        else:
            bound = Value(
                value.type, value.size and self.size(value.size), value.number, meaning=value.meaning
            )
            bound.identity = identity and self._rename(identity)
            if type(mark := value.meaning) is Division:
                bound.meaning = mark._replace(
                    dividend=self.size(mark.dividend), divisor=self.size(mark.divisor)
                )
            elif type(mark) is Product:
                bound.meaning = mark._replace(size=self.size(mark.size))
            elif type(mark) is Blocks:
                bound.meaning = Blocks(self.size(mark.items))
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
        if symbol in self.callee.inputs:
            return self.arguments.get(self.callee.inputs[symbol]) or unknown_value(type)
        if place := self.place_of(symbol):
            return self.read(place, type) if self.read else unknown_value(type)
        if symbol.parent and symbol.step != POINTEE:
            return self.symbol(symbol.parent).field(self._step(symbol.step), type)
        return unknown_value(type)

    def place_of(self, symbol: Symbol) -> Place | None:
        """Where the caller keeps an input, unless it is passed by value."""
        parent = symbol.parent
        if parent is None:
            return None if symbol in self.callee.inputs else Place(symbol)
        if symbol.step == POINTEE:
            return None
        return (
            self.place(Place(parent, (symbol.step,)))
            if parent.step == POINTEE
            else (outer := self.place_of(parent)) and outer.then(self._step(symbol.step))
        )

    def place(self, place: Place) -> Place | None:
        root, steps = place
        steps = tuple([self._step(step) for step in steps])
        if not root.is_input:
            return Place(self._rename(root), steps)
        if root.parent is None:
            return Place(root, steps)
        actual = self.symbol(root.parent).pointer
        if actual is None or not steps or not isinstance(steps[0], Size):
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

    def region(self, region: Region, around: Region) -> Region:
        """One of the callee's regions, within the caller's."""
        bound = self._regions.get(region)
        if bound is None:
            if region is EVERYTHING:
                return region
            parent = self.region(region.parent, around) if region.parent else around
            is_needed = (
                region.condition and self.callee.function.runs_on_device
            )  # Only threads are told apart.
            condition = self.size(region.condition) if region.condition and is_needed else None
            choice = region.choice and self._choices.setdefault(region.choice, object())
            bound = Region(
                region.kind, parent, region.site, condition, choice, region.statement, step=region.step
            )
            self._regions[region] = bound
            bound.jumps_past = region.jumps_past and self.region(region.jumps_past, around)
            bound.jumps = [self.region(each, around) for each in region.jumps]
            bound.counters = tuple(
                Counter(self._rename(symbol), first and self.size(first), then and self.size(then), name)
                for symbol, first, then, name in region.counters
            )
        return bound

    def _atom(self, atom: Atom) -> Size | None:
        if isinstance(atom, SizeOf) and atom.pointer_to:
            moved = self.pointer(Pointer(Place(atom.pointer_to)))
            return Size(
                {(SizeOf(atom.type, atom.site, atom.operand, moved.target.root if moved else None),): 1}
            )
        if not isinstance(atom, Symbol):
            return None
        if not atom.is_input:
            return of(self._rename(atom))
        value = self.symbol(atom)
        if value.size is None:
            self._values[atom] = value = value.copy()
            value.size = unknown()
        return value.size

    def _step(self, step: Step) -> Step:
        return step if isinstance(step, str) else self.size(step)

    def _rename(self, symbol: Symbol) -> Symbol:
        """What the callee does not know differs from one call to the next."""
        if renamed := self._renamed.get(symbol):
            return renamed
        if THREAD_SYMBOLS.get(symbol.name) is symbol.root or (
            symbol.storage and symbol.storage.home == "shared"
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
        if buffer.kind != "allocation" and not (buffer.bytes and buffer.bytes.has_inputs):
            return buffer
        if buffer not in self._buffers:
            self._buffers[buffer] = replace(buffer, bytes=buffer.bytes and self.size(buffer.bytes))
        return self._buffers[buffer]


def inherit(walk: Walk, binding: Binding, site: Site) -> None:
    """Take over the callee's transfers, launches and opt-ins, then what it wrote."""
    callee, summary = binding.callee, walk.summary
    bound: dict[Transfer | Launch, Transfer | Launch | None] = {}
    for transfer in callee.transfers[: max(MAX_INHERITED - len(summary.transfers), 0)]:
        if (guards := binding.guards(transfer.guards)) is None:
            bound[transfer] = None
        elif len(transfer.via) < _MAX_VIA:
            summary.transfers.append(_transfer(binding, transfer, walk.state.guards + guards, site))
            bound[transfer] = summary.transfers[-1]
    for launch in callee.launches[: max(MAX_INHERITED - len(summary.launches), 0)]:
        if (guards := binding.guards(launch.guards)) is None:
            bound[launch] = None
        elif len(launch.via) < _MAX_VIA and launch.kernel:
            summary.launches.append(_launch(binding, launch, walk.state.guards + guards, site))
            bound[launch] = summary.launches[-1]
    summary.registers |= callee.registers
    if callee.events:
        summary.events.append(Inlined(binding, site, walk.state.guards, walk.region, bound))
        binding.read = walk.snapshot()
    for opt_in in callee.opt_ins[:MAX_INHERITED]:
        guards = binding.guards(opt_in.guards)
        bytes = opt_in.bytes and binding.size(opt_in.bytes)
        summary.opt_ins.append(
            OptIn(binding.value(opt_in.kernel), bytes, opt_in.site, (ZERO,) if guards is None else guards)
        )
    _write_back(walk, binding)


def _transfer(binding: Binding, transfer: Transfer, guards: Guards, site: Site) -> Transfer:
    memory = [binding.operand(operand) for operand in transfer.memory]
    value = transfer.value and binding.operand(transfer.value)
    if transfer.effect == "allocates" and value and memory:
        memory = [typed_by_address(memory[0], value.value)]
    total = transfer.total and binding.size(transfer.total)
    return replace(
        transfer,
        guards=guards,
        memory=memory,
        count=binding.operand(transfer.count),
        total=total,
        pitches=tuple(map(binding.operand, transfer.pitches)),
        value=value,
        via=(*transfer.via, site),
        direction=transfer.direction and binding.operand(transfer.direction),
        stream=transfer.stream and binding.operand(transfer.stream),
    )


def typed_by_address(fresh: Operand, address: Value) -> Operand:
    """New memory holds what the pointer that receives it is declared to point to."""
    holder = address.pointer.element if address.pointer else None
    pointer = fresh.value.pointer
    if (
        pointer is None
        or holder is None
        or holder.kind != "pointer"
        or not holder.inner
        or holder.inner.kind == "void"
    ):
        return fresh
    return Operand(
        Value(pointer_to(holder.inner), pointer=pointer._replace(element=holder.inner)), fresh.site
    )


def _launch(binding: Binding, launch: Launch, guards: Guards, site: Site) -> Launch:
    configuration = [binding.operand(each) for each in launch.configuration]
    arguments = [
        each if each.value.type.kind == "real" else binding.operand(each) for each in launch.arguments
    ]
    held = tuple(each and binding.value(each) for each in launch.held)
    return replace(
        launch,
        configuration=configuration,
        arguments=arguments,
        held=held,
        guards=guards,
        via=(*launch.via, site),
    )


def _write_back(walk: Walk, binding: Binding) -> None:
    """Everything is read before anything is written."""
    writes: list[tuple[Place, Value]] = []

    def collect(place: Place, symbol: Symbol, value: Value) -> None:
        is_memory = not place.steps and symbol.step == POINTEE and symbol.is_input
        if value.identity is not symbol and not is_memory:
            if target := binding.place(place):
                writes.append((target, binding.value(value)))
            return
        if (
            value.identity is not symbol
            and symbol.parent
            and (pointer := binding.symbol(symbol.parent).pointer)
        ):
            writes.append((pointer.target, unknown_value(UNKNOWN)))
        for step, field in (value.fields or {}).items():
            collect(place.then(step), symbol.child(step), field)

    for root in _visible_to_callers(binding.callee):
        collect(Place(root), root, binding.callee.writes[root])
    for place, value in writes:
        walk.write(place, value)


def _visible_to_callers(callee: Summary) -> list[Symbol]:
    """The written memory that is an input, or that the result or an input leads to.

    The callee's temporaries must stay behind: handed up, they would multiply at each level of calls.
    """
    roots = dict.fromkeys(root for root in callee.writes if root.is_input)
    most = len(roots) + _MAX_NEW_OBJECTS
    if len(roots) == len(callee.writes):
        return list(roots)
    pending = [callee.result, *(callee.writes[root] for root in roots)]
    for value in pending:
        pending += value.fields.values() if value.fields else ()
        pointers = [value.pointer] if value.pointer else []
        pointers += (value.identity and value.identity.choices) or ()
        for pointer in pointers[:]:
            pointers += pointer.target.root.choices or ()
        for root in (pointer.target.root for pointer in pointers):
            if root in callee.writes and root not in roots and len(roots) < most:
                roots[root] = None
                pending.append(callee.writes[root])
    return [root for root in callee.writes if root in roots]
