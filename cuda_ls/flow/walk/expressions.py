"""Operators, casts, `sizeof`, `new`, and text that did not parse."""

from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind
from cuda_ls.flow.marks import MAGNITUDE, Loaded, Tiny
from cuda_ls.flow.observer import UseKind
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import (
    ONE,
    POINTEE,
    ZERO,
    Buffer,
    Place,
    Pointer,
    SizeOf,
    Symbol,
    bytes_of,
    either,
    negate,
    number,
    of,
    operate,
)
from cuda_ls.flow.values import Braced, Closure, Operand, Value, integer, unknown_value
from cuda_ls.flow.walk.accesses import hand_over, touch
from cuda_ls.flow.walk.arithmetic import binary, note_double, real_result
from cuda_ls.flow.walk.core import Walk, walks
from cuda_ls.flow.walk.extrema import of_choice
from cuda_ls.flow.walk.invocation import (
    call_member,
    call_operator,
    cast,
    construct,
    defines_copy,
    destroy,
    initialize,
)
from cuda_ls.flow.walk.memory import (
    address_of,
    dereference,
    element_address,
    elements_of,
    forget_pointee,
    load,
)
from cuda_ls.flow.walk.names import value_of_constant
from cuda_ls.flow.walk.state import join_values
from cuda_ls.flow.walk.tensors import SIZES, extent, note_kept
from cuda_ls.flow.walk.transfers import allocate_elements
from cuda_ls.flow.walk.unseen import escape, forget_globals, new_call
from cuda_ls.sema import types
from cuda_ls.sema.ambiguities import as_meant
from cuda_ls.sema.arithmetic import to_float
from cuda_ls.sema.data_models import literal_type
from cuda_ls.sema.definitions import definitions, generic_instance
from cuda_ls.sema.entities import Field
from cuda_ls.sema.type_names import names_type
from cuda_ls.sema.types import BOOL, BUILTIN, INT, SIZE_T, UNKNOWN, VOID, Constant, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.masking import INCLUDED

_STRING = types.pointer_to(BUILTIN["char"])


@walks(tree.Literal)
def _literal(walk: Walk, node: tree.Literal) -> Value:
    value = node.value
    if isinstance(value, float):
        if node.type == "float":
            return Value(types.FLOAT, number=to_float(value), fixed=True)
        site = walk.site(node)
        walk.note_double_name(site)
        return Value(BUILTIN[node.type].at(None, site), number=value, fixed=True)
    if isinstance(value, int):
        return integer(value, literal_type(node, walk.item) or types.pointer_to(VOID))
    return Value(_STRING, meaning=node) if node.type == "string" else unknown_value(BUILTIN[node.type])


def _names_in(walk: Walk, node: tree.Damaged) -> list[str]:
    """A file that is included among a function's statements may name any local variable or member."""
    if INCLUDED not in node.names:
        return node.names
    names, scope = list(node.names), walk.scope
    while scope.parent:
        names += scope.names
        scope = scope.parent
    return names


@walks(tree.Damaged)
def _damaged(walk: Walk, node: tree.Damaged) -> Value:
    """It may have read or changed whatever it names, and may be any call."""
    for name in _names_in(walk, node):
        entity = walk.scope.find(name)
        if isinstance(entity, StoredVariable) and not entity.constant:
            value = walk.read(entity.place, entity.type)
            walk.consume(value)
            if value.pointer:
                forget_pointee(walk, value.pointer)
            hand_over(walk, load(walk, entity.place, entity.type), AccessMode.ESCAPED, walk.site(node))
            touch(walk, entity.place, AccessMode.ESCAPED, walk.site(node))
            walk.state.forget(entity.place)
        elif isinstance(entity, Field) and walk.this:
            walk.state.forget(walk.this.then(name))
    if INCLUDED in node.names:
        forget_globals(walk)
    walk.act(ActionKind.UNSEEN, "", walk.site(node))
    if node.is_error:
        site = walk.site(node)
        walk.emit(CallSite("", site, site, [], walk.frame.context, (), may_check=True))
        walk.summary.is_damaged = True
    return unknown_value(UNKNOWN)


@walks(tree.Binary)
def _binary(walk: Walk, node: tree.Binary) -> Value:
    if node.may_be_misparsed and (meant := as_meant(walk.sema, node)) is not node:
        return walk.forward(meant)
    name = node.operator
    if name == ",":
        walk.forward(node.left)
        return walk.forward(node.right)
    if name in ("&&", "||"):
        return _logical(walk, node)
    left = walk.forwarded(node.left)
    right = walk.forwarded(node.right)
    if (
        left.value.type.record
        or right.value.type.record
        or (name in ("<<", ">>") and not left.value.type.is_integer)
    ):
        walk.summary.statuses.read |= left.value.statuses | right.value.statuses
        if name == ">>" and right.value.place:  # `std::cin >> n`
            walk.state.forget(right.value.place)
        return call_operator(walk, name, [left, right], walk.site(node))
    return binary(walk, name, left, right, walk.site(node))


def _logical(walk: Walk, node: tree.Binary) -> Value:
    left = walk.evaluate(node.left)
    is_and = node.operator == "&&"
    if left.fixed and left.constant is not None and bool(left.constant) != is_and:
        return integer(int(not is_and), BOOL)
    skipped = walk.state.fork()
    walk.state.assume(left.integer and (left.integer if is_and else negate(left.integer)))
    right = walk.forward(node.right)
    walk.merge(skipped)
    first, second = left.integer or of(Symbol()), right.integer or of(Symbol())
    for known in (first, second):
        if known.constant is not None and bool(known.constant) != is_and:
            return Value(BOOL, ZERO if is_and else ONE, statuses=right.statuses)
    return Value(
        BOOL, operate(node.operator, first, second), fixed=left.fixed and right.fixed, statuses=right.statuses
    )


@walks(tree.Unary)
def _unary(walk: Walk, node: tree.Unary) -> Value:
    if isinstance(node.operand, tree.Cast) and (meant := as_meant(walk.sema, node)) is not node:
        return walk.forward(meant)
    name = node.operator
    if name == "&":
        return address_of(walk, node.operand)
    operand = walk.operand(node.operand)
    value = operand.value
    if name == "*":
        value = _as_pointer(walk, operand, "operator*").value
        address = element_address(walk, value, operand.site, ZERO, walk.site(node))
        return dereference(walk, address, walk.site(node))
    if name == "!":
        return Value(BOOL, negate(value.integer), fixed=value.fixed) if value.integer else unknown_value(BOOL)
    if len(name) > 1:
        return _increment(walk, node, operand)
    return value if name == "+" else _negate(walk, node, operand)


def _increment(walk: Walk, node: tree.Unary, operand: Operand) -> Value:
    """`++` and `--`, before or after the operand."""
    name, value = node.operator, operand.value
    stepped = binary(walk, name[-1], operand, Operand(integer(1), operand.site), walk.site(node))
    stepped.type = value.type
    if value.access:
        value.access.mode = AccessMode.UPDATE
    if value.place:
        walk.write(value.place, stepped)
    return value if name[0] == "x" else stepped


def _negate(walk: Walk, node: tree.Unary, operand: Operand) -> Value:
    """`-` and `~`."""
    name, value = node.operator, operand.value
    if value.type.kind is TypeKind.REAL:
        negated = Value(value.type, number=None if value.number is None else -value.number, fixed=value.fixed)
        negated.meaning = value.meaning if isinstance(value.meaning, (Tiny, Loaded)) else None
        if value.type.is_double:
            note_double(walk, negated, "negate", [operand], walk.site(node))
        return negated
    if value.integer is None or not value.type.is_integer:
        return unknown_value(value.type)
    size = ZERO - value.integer - (ONE if name == "~" else ZERO)
    if value.type.kind is TypeKind.UNSIGNED and size.constant is not None and value.type.size:
        size = number(size.constant % 2 ** (8 * max(value.type.size, 4)))
    return Value(value.type if (value.type.size or 0) >= 4 else INT, size, fixed=value.fixed)


@walks(tree.Assign)
def _assign(walk: Walk, node: tree.Assign) -> Value:
    source, target = walk.forwarded(node.value), walk.forwarded(node.target)
    type, place = target.value.type, target.value.place
    if access := target.value.access:
        access.mode = AccessMode.UPDATE if node.operator else AccessMode.WRITE
    if target.value.pointer and source.value.constant == 0 and not walk.on_device:
        walk.act(ActionKind.CLEARS, "", target.site, [target])
    if not node.operator and defines_copy(type, "operator="):
        escape(walk, [target, source], by_reference=True)
        value = unknown_value(type)
    elif node.operator and (type.record or source.value.type.record):
        call_operator(walk, f"{node.operator}=", [target, source], walk.site(node))
        value = unknown_value(type)
    else:
        if node.operator:
            source = Operand(binary(walk, node.operator, target, source, walk.site(node)), source.site)
        if source.value.operation and type is UNKNOWN:
            source.value.operation.sink = UNKNOWN
        value = initialize(walk, source, type)
    note_kept(walk, value, source)
    if place is None:
        walk.keep(value)
    else:
        for observer in walk.observers:
            observer.on_assignment(walk, target, value)
    if place is None or type.kind in (TypeKind.UNKNOWN, TypeKind.OPAQUE, TypeKind.RECORD):
        walk.consume(value)
    if place is not None and type.kind is TypeKind.REAL:
        walk.write_real(place, value)
    elif place is not None:
        note_stored(walk, value, target)
        walk.write(place, value)
    return value


def note_stored(walk: Walk, value: Value, target: Operand) -> None:
    for status in value.statuses:
        if isinstance(status, CallSite) and status.statement is None and walk.statement:
            status.statement = walk.site(walk.statement)
            status.stored_in = (
                target.site
                if target.value.type.kind is TypeKind.STATUS
                or target.value.type.key == value.type.key != "bool"
                else None
            )


@walks(tree.Conditional)
def _conditional(walk: Walk, node: tree.Conditional) -> Value:
    condition = walk.evaluate(node.condition)
    other_state = walk.state.fork()
    walk.state.assume(condition.integer)
    chosen = walk.forwarded(node.chosen)
    chosen_state, walk.state = walk.state, other_state
    walk.state.assume(condition.integer and negate(condition.integer))
    other = walk.forwarded(node.other)
    walk.merge(chosen_state)
    arms = [chosen, other]
    taken = None if condition.constant is None else arms[not condition.constant].value
    if chosen.value.type.kind is TypeKind.REAL or other.value.type.kind is TypeKind.REAL:
        result = Value(real_result(arms), number=taken.real if taken else None)
        result.meaning = of_choice(node, condition, chosen, other)
        if result.type.is_double:
            note_double(walk, result, "?:", arms, walk.site(node))
            if result.operation:
                result.operation.is_constant = result.number is not None
        return result
    if taken is None:
        is_wider = other.value.type.is_integer and (other.value.type.size or 0) > (
            chosen.value.type.size or 8
        )
        result = join_values(*(arm.value for arm in (arms[::-1] if is_wider else arms)))
        if size := either(condition.integer, chosen.value.integer, other.value.integer):
            result = Value(result.type, size, statuses=result.statuses)
        elif not result.type.is_integer and any(arm.value.meaning is MAGNITUDE for arm in arms):
            result = result.copy()  # It is a half, or has a type that we do not know.
            result.meaning = MAGNITUDE
        return result
    result = taken.copy()
    result.fixed, result.statuses = (
        taken.fixed and condition.fixed,
        chosen.value.statuses | other.value.statuses,
    )
    if chosen.value.type.is_integer and (other.value.type.size or 0) != chosen.value.type.size:
        result.type = max(chosen.value.type, other.value.type, key=lambda type: type.size or 8)
    return result


def _as_pointer(walk: Walk, operand: Operand, operator: str) -> Operand:
    """An object whose class lacks the operator gets the built-in one, if it converts to a pointer."""
    record, name = operand.value.type.record, "operator conversion"
    if record is None or record.scope is None or record.scope.member(operator):
        return operand
    converted = call_member(
        walk, operand.value, name, (), new_call(walk, name, operand.site, [], operand.site)
    )
    return Operand(converted, operand.site) if converted and converted.pointer else operand


@walks(tree.Index)
def _index(walk: Walk, node: tree.Index) -> Value:
    base = _as_pointer(walk, walk.operand(node.base), "operator[]")
    outer, walk.is_in_subscript = walk.is_in_subscript, True
    index = walk.operand(node.index)
    walk.is_in_subscript = outer
    if base.value.type.record:
        return call_operator(walk, "[]", [base, index], walk.site(node))
    if base.value.type is SIZES:
        return extent(base.value, index.value.integer)
    site = walk.site(node)
    if base.value.pointer is None and not base.value.type.contained:
        hand_over(walk, base.value, AccessMode.ESCAPED, site)
    return dereference(walk, element_address(walk, base.value, base.site, index.value.integer, site), site)


@walks(tree.Cast)
def _cast(walk: Walk, node: tree.Cast) -> Value:
    if (meant := as_meant(walk.sema, node)) is not node:
        return walk.forward(meant)
    return cast(walk, walk.forwarded(node.operand), walk.sema.type_of(node.type), walk.site(node))


@walks(tree.Braces)
def _braces(walk: Walk, node: tree.Braces) -> Value:
    if not node.elements and node.length != 0:
        return unknown_value(UNKNOWN)
    operands = [walk.operand(element) for element in node.elements]
    return Value(meaning=Braced(operands, node.designators, node.in_parentheses))


@walks(tree.SizeOf)
def _sizeof(walk: Walk, node: tree.SizeOf) -> Value:
    operand, pointer_to = node.operand, None
    # An undeclared name that was used as a value is no type.
    is_unseen_value = isinstance(operand, tree.Name) and operand.name in walk.summary.free_names
    if names_type(walk.sema, operand) and not is_unseen_value:
        type = walk.sema.type_of(operand).value_type
    else:
        value = walk.unevaluated(as_meant(walk.sema, operand))
        type = UNKNOWN if isinstance(value.meaning, tree.Literal) else value.type
        if type.kind is TypeKind.POINTER or type.contained:
            data = elements_of(value, walk.site(operand)).pointer
            pointer_to = data.target.root if data else Symbol()
    atom = SizeOf(type, walk.site(node), walk.site(operand), pointer_to)
    return Value(SIZE_T, of(atom), fixed=type.size is not None)


def _constant(walk: Walk, node: tree.Node) -> Value:
    return value_of_constant(walk.sema.evaluate(node) or Constant(SIZE_T, None))


for _kind in (tree.AlignOf, tree.SizeOfPack):
    walks(_kind)(_constant)


@walks(tree.PackExpansion)
def _pack_expansion(walk: Walk, node: tree.PackExpansion) -> Value:
    """It stands for any number of values, which we do not follow."""
    return walk.forward(tree.Damaged(node.start, node.end, node.names, is_error=False))


@walks(tree.New)
def _new(walk: Walk, node: tree.New) -> Value:
    type, site = walk.sema.type_of(node.type), walk.site(node)
    home = MemorySpace.HOST if _is_plain_new(walk, node, type) else MemorySpace.UNKNOWN
    if node.length:
        return allocate_elements(walk, "new", type, walk.operand(node.length), site, home)
    pointer = Pointer(Place(Symbol().child(POINTEE)), element=type)
    pointer.target.root.storage = Buffer(bytes_of(type), home, site, allocator="new")
    arguments = [walk.operand(argument) for argument in node.arguments.elements] if node.arguments else []
    place = pointer.target.then(ZERO)
    walk.write(place, construct(walk, type, arguments, site))
    return Value(types.pointer_to(type), pointer=pointer)


def _is_plain_new(walk: Walk, node: tree.New, type: Type) -> bool:
    """A placement, or an `operator new` of the program's own, may put the object anywhere."""
    scope = type.record.scope if type.record else None
    return not (
        walk.on_device
        or type.kind in (TypeKind.OPAQUE, TypeKind.UNKNOWN)
        or node.is_placed
        or (type.record is not None and type.record.has_unseen_base)
        or any(
            searched.find(name)
            for searched in filter(None, (scope, walk.scope))
            for name in ("operatornew", "operatornew[]", "operator new")
        )
    )


@walks(tree.Delete)
def _delete(walk: Walk, node: tree.Delete) -> None:
    operand = walk.operand(node.operand)
    if not node.is_array and operand.value.type.inner and operand.value.type.inner.record:
        object = dereference(walk, operand.value)
        if object.place:
            destroy(walk, StoredVariable(object.type, walk.site(node), place=object.place))
    walk.act(ActionKind.RELEASES, "delete[]" if node.is_array else "delete", walk.site(node), [operand])


@walks(tree.Asm)
def _asm(walk: Walk, node: tree.Asm) -> None:
    walk.note_use(UseKind.ASM, node.text, Site(walk.item, node.start, node.start + len("asm")))
    walk.act(ActionKind.UNSEEN, "asm", walk.site(node))
    for operand in node.inputs:
        hand_over(walk, walk.evaluate(operand), AccessMode.ESCAPED, walk.site(operand))
    for operand in node.outputs:
        if place := walk.evaluate(operand).place:
            walk.state.forget(place)


@walks(tree.Lambda)
def _lambda(walk: Walk, node: tree.Lambda) -> Value:
    closure = Closure(node, walk.item, walk.scope, walk.body)
    walk.closures.append(closure)
    # One that captures nothing is a function of its own, whenever the code that it is given to may call it.
    is_free = not (node.captures or node.captures_by_reference or node.captures_by_copy or node.attributes)
    if is_free and walk.summary.instance and not walk.on_device and walk.frame.region is walk.summary.region:
        walk.summary.referenced += map(generic_instance, definitions([node], walk.item, walk.scope, set()))
    return Value(meaning=closure)
