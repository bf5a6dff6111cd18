"""Runs the nodes that give a value."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import BOOL, INT64, Kind, Layout, Scalar
from cuda_ls.machine import doubt
from cuda_ls.machine.accesses import (
    Address,
    Reference,
    evaluate_address,
    offset_address,
    read_local,
    refer,
    with_state,
    write_local,
)
from cuda_ls.machine.allocations import Cells
from cuda_ls.machine.arithmetic import binary, convert, rounded
from cuda_ls.machine.inputs import terms
from cuda_ls.machine.inputs.trace import Step, is_unexplained, trace_of
from cuda_ls.machine.loop_facts import loop_facts
from cuda_ls.machine.process import Origin
from cuda_ls.machine.state import Access, Machine, handles
from cuda_ls.machine.traced_accesses import TracedReference
from cuda_ls.machine.values import (
    KNOWN,
    NOT_INTEGER,
    UNKNOWN,
    UNWRITTEN,
    Mask,
    Unknown,
    Value,
    invert,
    is_tainted,
    narrow,
    select,
    signed,
    state_of,
    union,
)
from cuda_ls.machine.witnesses import AccessKind, Place, Touch, UnwrittenRead, Witness

_ORDERINGS = (ir.Operator.LESS, ir.Operator.LESS_EQUAL, ir.Operator.GREATER, ir.Operator.GREATER_EQUAL)
_MAX_COPIED_SCALARS = 256


def type_of(node: ir.Expression) -> Scalar:
    return node.type or INT64


@handles(ir.Constant)
def _constant(machine: Machine, node: ir.Constant) -> Value:
    value, type = node.value, node.type
    if isinstance(value, str) or type is None:
        return 0
    if type.kind is Kind.FLOAT:
        return rounded(float(value), type)
    return signed(int(value)) if type.size == 8 else int(value)


@handles(ir.Read)
def _read(machine: Machine, node: ir.Read) -> Value:
    variable = node.variable
    value = machine.frame.registers.get(variable)
    if value is None:
        if variable not in machine.frame.objects:
            return machine.process.unknown()  # A jump has passed its declaration.
        return _object(machine, node, variable, AccessKind.READ).read(type_of(node))
    if not isinstance(value, Unknown):
        return value
    value, trace = _taint(machine, node, machine.settle(value)), trace_of(machine)
    if trace is None or not is_unexplained(value):
        return value
    value = trace.opened(value, variable, variable.name, type_of(node), may_be_rounded=True)
    for input in terms.lacking([value]) | terms.resting_on([value]):
        input.is_lost = True
    return value


def _refer(machine: Machine, access: Access, address: Address) -> Reference:
    trace = trace_of(machine)
    return TracedReference(machine, trace, access, address) if trace else refer(machine, access, address)


def _object(machine: Machine, node: ir.Expression, variable: ir.Variable, kind: AccessKind) -> Reference:
    access = Access(machine.place(node.site), node, kind, type_of(node).size, 1)
    return _refer(machine, access, (machine.frame.objects[variable].address, 0, ()))


def _taint(machine: Machine, node: ir.Read, value: Value) -> Value:
    if not isinstance(value, Unknown) or (is_unset := value.state == UNWRITTEN) is False:
        return value
    if machine.region or not machine.threads or not node.variable.name or node.site is None:
        return with_state(value, is_unset, UNKNOWN)
    place = machine.place(node.site)

    def describe(lane: int, use: Place) -> Witness:
        touch = Touch(place, machine.thread(lane), AccessKind.READ, node.variable.name, None, 0, 0)
        return UnwrittenRead(place, touch, use, variable=node.variable, launch=machine.launch)

    return with_state(value, is_unset, machine.process.taint((node, machine), lambda: Origin(describe)))


@handles(ir.Write)
def _write(machine: Machine, node: ir.Write) -> Value:
    value = machine.run(node.value)
    variable, frame = node.variable, machine.frame
    if variable in frame.objects:
        _object(machine, node.value, variable, AccessKind.WRITE).write(variable.type or INT64, value)
    else:
        machine.assign(variable, value)
    if isinstance(value, int) and value == 0 and variable.type and variable.type.kind is Kind.POINTER:
        machine.process.nulls[variable] = machine.place(node.site)
    return value


@handles(ir.Binary)
def _binary(machine: Machine, node: ir.Binary) -> Value:
    left, right = machine.run(node.left), machine.run(node.right)
    result = binary(node.operator, left, right, type_of(node.left))
    if not machine.width and (trace := machine.process.trace):
        result = trace.derived(
            result, terms.by_operator(node.operator, type_of(node.left)), [left, right], node.type
        )
    if node.operator in machine.watchers:
        machine.watchers[node.operator](machine, node, left, right)
    if type(result) is Unknown and type_of(node).kind is Kind.FLOAT:
        machine.meter.calculated(machine)
    is_guard = node.operator in _ORDERINGS and node.site and not machine.region
    if is_guard and not isinstance(left, NOT_INTEGER) and not isinstance(right, NOT_INTEGER):
        machine.guards.append((node, left, right))
        for observer in machine.observers:
            observer.compared(machine, node, left, right)
    return result


@handles(ir.Convert)
def _convert(machine: Machine, node: ir.Convert) -> Value:
    value = machine.run(node.operand)
    return _converted(machine, value, type_of(node.operand), node.type) if node.type else 0


def _converted(machine: Machine, value: Value, source: Scalar, target: Scalar) -> Value:
    result = convert(value, source, target)
    if not machine.width and (trace := machine.process.trace):
        return trace.derived(result, terms.by_conversion(source, target), [value], target)
    return result


def _computed(machine: Machine, operator: ir.Operator, left: Value, right: Value, type: Scalar) -> Value:
    if trace_of(machine):
        return terms.computed(operator, left, right, type)
    return binary(operator, left, right, type)


@handles(ir.Sequence)
def _sequence(machine: Machine, node: ir.Sequence) -> Value:
    for statement in node.statements:
        machine.run(statement)
    return machine.run(node.value)


@handles(ir.Offset)
def _offset(machine: Machine, node: ir.Offset) -> Value:
    return offset_address(machine.run(node.base), machine.run(node.index), node.stride)


# Conditions


def decide(machine: Machine, condition: ir.Expression) -> tuple[Mask, Mask]:
    """The lanes in which it may be true, and those in which it may be false."""
    if isinstance(condition, ir.Not):
        return decide(machine, condition.operand)[::-1]
    if isinstance(condition, ir.Logical):
        return _decide_logical(machine, condition)
    value = machine.settle(machine.run(condition))
    mask = machine.mask
    if not machine.width and (trace := machine.process.trace):
        trace.decided(value, is_of_loop=any(condition is loop.condition for loop in machine.loops))
    if isinstance(value, int | float):
        return (mask, False) if value else (False, mask)
    if not isinstance(value, Unknown):
        holds = value != 0
        true = narrow(mask, holds)
        return true, False if true is mask else mask if true is False else narrow(mask, ~holds)
    machine.open_tests[condition] = value
    if not machine.region and mask is not False:
        for observer in machine.observers:
            observer.decided(machine, value, condition.site)
    is_open, is_true = value.state != KNOWN, value.bits != 0
    return narrow(mask, is_open | is_true), narrow(mask, is_open | invert(is_true))


def _decide_logical(machine: Machine, node: ir.Logical) -> tuple[Mask, Mask]:
    mask = machine.mask
    goes_on, stops = decide(machine, node.left)[:: 1 if node.is_and else -1]
    results: list[tuple[Mask, Mask]] = [(False, False)]

    def right() -> None:
        results[0] = decide(machine, node.right)

    if overlap(goes_on, stops):
        doubt.either(machine, [(goes_on, right), (stops, lambda: None)], node)
    elif goes_on is not False:
        machine.mask = goes_on
        right()
    machine.mask = mask
    true, false = results[0]
    if node.is_and:
        return narrow(mask, true), narrow(mask, union(stops, false))
    return narrow(mask, union(stops, true)), narrow(mask, false)


def overlap(first: Mask, second: Mask) -> bool:
    return first is not False and second is not False and bool(np.any(first & second))


@handles(ir.Not)
def _not(machine: Machine, node: ir.Not) -> Value:
    return _computed(machine, ir.Operator.EQUAL, machine.run(node.operand), 0, BOOL)


@handles(ir.Logical)
def _logical(machine: Machine, node: ir.Logical) -> Value:
    trace = trace_of(machine)
    first = len(trace.doubts) if trace else 0
    true, false = decide(machine, node)
    if overlap(true, false):
        if trace:
            value = terms.Open(machine.process.unknown(), terms.lacking(trace.doubts[first:]))
            value.is_tied = any(each.is_tied for each in trace.doubts[first:])
            return value
        return select(narrow(true, false), machine.process.unknown(), select(true, 1, 0))
    return 1 if false is False else select(true, 1, 0)


@handles(ir.Select)
def _select(machine: Machine, node: ir.Select) -> Value:
    guards, trace = len(machine.guards), trace_of(machine)
    depth, first = (len(trace.path), len(trace.doubts)) if trace else (0, 0)
    true, false = decide(machine, node.condition)
    if trace and overlap(true, false):
        trace.path.append(Step((node, machine.calls), 0, terms.lacking(trace.doubts[first:])))
    value = _choose(machine, node, true, false)
    if trace:
        del trace.path[depth:]
    del machine.guards[guards:]
    return value


def _choose(machine: Machine, node: ir.Select, true: Mask, false: Mask) -> Value:
    if true is False or false is False:
        return machine.run(node.other if true is False else node.chosen)
    values: list[Value] = []
    if overlap(true, false):
        chosen = (true, lambda: values.append(machine.run(node.chosen)))
        doubt.either(machine, [chosen, (false, lambda: values.append(machine.run(node.other)))], node)
        return doubt.merger(machine, true, false)(*values)
    mask = machine.mask
    for lanes, arm in ((true, node.chosen), (false, node.other)):
        machine.mask = lanes
        values.append(machine.run(arm))
    machine.mask = mask
    return machine.settle(select(true, *values))


# Memory


def note_waiting(machine: Machine) -> None:
    """An atomic or a volatile load in a loop that does not count may be a lock, or a wait."""
    if machine.loops and machine.process.session.fact(loop_facts, machine.loops[-1]).may_wait:
        machine.has_own_order = True


@handles(ir.Load)
def _load(machine: Machine, node: ir.Load) -> Value:
    type, address = type_of(node), evaluate_address(machine, node.address)
    value = None if address[2] else read_local(machine, address[0], type)
    if value is not None and (machine.width or not machine.process.trace or not is_unexplained(value)):
        return value
    if node.is_volatile:
        note_waiting(machine)
    return _refer(machine, _access(machine, node, AccessKind.READ), address).read(type)


@handles(ir.Store)
def _store(machine: Machine, node: ir.Store) -> Value:
    type, value = type_of(node), machine.run(node.value)
    address = evaluate_address(machine, node.address)
    if address[2] or not write_local(machine, address[0], type, value):
        _refer(machine, _access(machine, node, AccessKind.WRITE), address).write(type, value)
    return value


def load_host(host: Machine, node: ir.Node, address: Value, type: Scalar) -> Value:
    """For a primitive that is given the address of its operands."""
    access = Access(host.place(node.site), node, AccessKind.READ, type.size, 1)
    return _refer(host, access, (address, address, ())).read(type)


def _access(machine: Machine, node: ir.Load | ir.Store | ir.Update, kind: AccessKind) -> Access:
    size = type_of(node).size
    access = Access(machine.place(node.site), node.address, kind, size, size)
    access.is_volatile, access.is_update = node.is_volatile, isinstance(node, ir.Update)
    return access


@handles(ir.Update)
def _update(machine: Machine, node: ir.Update) -> Value:
    type, operand = type_of(node), machine.run(node.operand)
    address = evaluate_address(machine, node.address)
    old = None if address[2] else read_local(machine, address[0], type)
    if old is None:
        old = _refer(machine, _access(machine, node, AccessKind.READ), address).read(type)
    common = type_of(node.operand)
    if node.operator in (ir.Operator.SHIFT_LEFT, ir.Operator.SHIFT_RIGHT):
        common = type if type.size >= 4 else Scalar(Kind.SIGNED, 4)
    if common == type:
        new = _computed(machine, node.operator, old, operand, type)
    else:
        widened = _converted(machine, old, type, common)
        new = _converted(machine, _computed(machine, node.operator, widened, operand, common), common, type)
    if common.kind is Kind.FLOAT:
        machine.meter.calculated(machine)
    if not write_local(machine, address[0], type, new):
        _refer(machine, _access(machine, node, AccessKind.WRITE), address).write(type, new)
    return old if node.gives_previous else new


@handles(ir.Copy)
def _copy(machine: Machine, node: ir.Copy) -> Value:
    def side(site: ir.Site | None, address: ir.Expression, kind: AccessKind) -> Reference:
        access = Access(machine.place(site), address, kind, node.size, node.alignment)
        access.is_volatile = node.is_volatile
        return _refer(machine, access, evaluate_address(machine, address))

    source = side(node.source_site or node.site, node.source, AccessKind.READ)
    target = side(node.site, node.target, AccessKind.WRITE)
    copy_scalars(
        source, target, plain_layout(node.size, node.alignment) if node.layout is None else node.layout
    )
    return 0


def plain_layout(size: int, alignment: int) -> Layout | None:
    """Of bytes whose types are not known. None if they are too many to copy one by one."""
    word = Scalar(Kind.UNSIGNED, min(alignment, 8))
    if size > _MAX_COPIED_SCALARS * word.size:
        return None
    return tuple((offset, word) for offset in range(0, size, word.size))


def copy_scalars(source: Reference, target: Reference, layout: Layout | None) -> None:
    machine = source.machine
    if layout is None:
        machine.memory.escape([source.address])
        machine.memory.forget(machine.memory.pointees(target.address))
        return
    machine.steps += 4 * machine.step_cost * len(layout)
    values = [source.read(type, offset) for offset, type in layout]
    # Fields that were never set, beside some that were, are padding.
    origin = source.access.allocation
    fields = [value for _, value in origin.contents.values()] if isinstance(origin, Cells) else values
    is_padded = any(map(is_tainted, values)) and any(np.any(state_of(value) <= UNKNOWN) for value in fields)
    for (offset, type), value in zip(layout, values, strict=True):
        if is_padded and isinstance(value, Unknown):
            value = with_state(value, (value.state > UNKNOWN) & (value.state & 1 == 0), UNKNOWN)
        target.write(type, value, offset)
