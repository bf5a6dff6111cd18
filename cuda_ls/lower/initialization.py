"""Gives objects their first value: constructors, copies and initialiser lists."""

from collections import deque

from cuda_ls.ir import nodes as ir
from cuda_ls.lower import code, operands, unseen
from cuda_ls.lower.conversions import as_base, by_conversion_function, conversion_function, convert
from cuda_ls.lower.copies import constructors_of, copiers, copy_bytes, copy_object, is_copy
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import Part, is_empty, is_number, is_object, is_polymorphic, parts_of
from cuda_ls.lower.operands import (
    Braced,
    Operand,
    Text,
    Unsupported,
    address_of,
    effects_of,
    element_of,
    new_variable,
    number,
    part_of,
    store,
    temporary,
)
from cuda_ls.lower.virtuals import table_pointers
from cuda_ls.sema.calls import THIS
from cuda_ls.sema.context import Typed
from cuda_ls.sema.conversions import conversion
from cuda_ls.sema.entities import Field, Instance, Overloads, Variable
from cuda_ls.sema.item_binder import class_of
from cuda_ls.sema.overloads import choose
from cuda_ls.sema.templates import instantiate, parameter_types
from cuda_ls.sema.types import BUILTIN, INT, SIZE_T, UNKNOWN, Type, TypeKind, array_of, pointer_to
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def initialize(frame: Frame, target: Operand, source: Operand) -> list[ir.Node]:
    """As `T target = source`. Here and below, the target's address may be repeated."""
    type = target.type
    if not is_object(type):
        return [store(target, convert(frame, source, type), source.site)]
    if isinstance(source, Braced):
        return _from_list(frame, target, source)
    if isinstance(source, Text) and type.kind is TypeKind.ARRAY:
        characters = source.content and [number(BUILTIN["char"], byte, None) for byte in source.content]
        fitting = characters[: type.length] if characters else None
        return _from_list(frame, target, Braced(UNKNOWN, source.site, elements=fitting))
    if same := as_base(source, type):
        is_moved = same.variable is not None
        return copy_bytes(target, same) if is_moved else copy_object(frame, target, same, assigns=False)
    if source.type.is_unseen:
        return copy_bytes(target, unseen.operation(unseen.why_unknown(source), [source], type, source.site))
    if conversion_function(frame, source.type, type):
        return initialize(frame, target, by_conversion_function(frame, source, type))
    return construct(frame, target, [source])


def materialize(frame: Frame, source: Operand, type: Type) -> Operand:
    """A temporary of a class's type, which nothing else refers to."""
    if source.variable and source.type.key == type.key:
        return source
    variable, place = new_variable(type.unqualified, "", source.site)
    return temporary(place.type, variable, initialize(frame, place, source), source.site)


def referred(frame: Frame, source: Operand, type: Type) -> Operand:
    """What a reference to `type` is bound to: the source, or a temporary that is made from it."""
    if not isinstance(source, Braced) and (same := as_base(source, type)):
        return same
    if type.kind is TypeKind.ARRAY and source.type.kind is TypeKind.ARRAY:
        return source
    if source.type.is_unseen and source.is_lvalue:
        return operands.in_memory(type, address_of(source), source.site)
    if type.is_unseen and source.is_lvalue and not type.is_const:
        pointer = operands.rvalue(pointer_to(source.type), address_of(source), source.site)
        return unseen.operation(f"the type `{type}` is unseen", [pointer], type, source.site)
    if conversion_function(frame, source.type, type):
        return referred(frame, by_conversion_function(frame, source, type), type)
    if is_object(type):
        return materialize(frame, source, type)
    return operands.rvalue(type, convert(frame, source, type), source.site)


def construct(frame: Frame, target: Operand, arguments: list[Operand]) -> list[ir.Node]:
    """As `T target(arguments)`, where none make it `T()`."""
    type, site = target.type, target.site
    if type.is_unseen:
        made = unseen.operation(f"the type `{type}` is unseen", arguments, type, site)
        return [store(target, operands.load(made), site)]
    if len(arguments) == 1 and (not type.record or is_copy(type, arguments[0])):
        return initialize(frame, target, arguments[0])
    if not arguments:
        return value_initialize(frame, target)
    constructors, typed = constructors_of(type), [argument.typed for argument in arguments]
    base = _base_with_constructors(frame, type)
    if base and not (constructors and choose(frame.context, constructors, (), typed)):
        return initialize_members(frame, target, {base.key: Arguments(UNKNOWN, site, elements=arguments)})
    if constructors:
        return _call_constructor(frame, target, constructors, arguments)
    if len(arguments) == 1 and (arguments[0].type.is_unseen or arguments[0].type.record):
        return _from_other_class(frame, target, arguments[0])
    return _aggregate(frame, target, deque(arguments))


def _base_with_constructors(frame: Frame, type: Type) -> Type | None:
    """The one of `using Base::Base;`."""
    declared = class_of(type) if type.record and type.record.bases else None
    if declared is None or type.members is None:
        return None
    targets = [member.target for member in declared.node.members if isinstance(member, tree.Using)]
    base = next((each.scope for each in targets if each.scope and each.scope.name == each.name), None)
    return frame.context.elsewhere(declared.item, type.members).type_of(base) if base else None


def _from_other_class(frame: Frame, target: Operand, source: Operand) -> list[ir.Node]:
    if isinstance(source, Braced) or conversion_function(frame, source.type, target.type):
        return initialize(frame, target, source)
    if {source.type.name, target.type.name} == {"dim3", "uint3"}:
        return copy_bytes(target, source)
    reason = f"a conversion from `{source.type}` is unseen"
    return copy_bytes(target, unseen.operation(reason, [source], target.type, source.site))


def _call_constructor(
    frame: Frame, target: Operand, constructors: Overloads, arguments: list[Operand]
) -> list[ir.Node]:
    if len(arguments) == 1 and not isinstance(arguments[0], Braced):
        if conversion_function(frame, arguments[0].type, target.type):
            return initialize(frame, target, arguments[0])
        # One that copies would need the very conversion that is being looked for.
        copying = copiers(frame, target.type, assigns=False)
        constructors = Overloads([each for each in constructors.functions if each not in copying])
    candidates = choose(frame.context, constructors, (), [argument.typed for argument in arguments])
    candidates = [each for each in candidates if not (arguments and each.function.node.is_defaulted)]
    if len(candidates) == 1 and not candidates[0].function.node.is_defaulted:
        return effects_of(frame.invoke(candidates[0], target, arguments, target.site))
    if not arguments:
        return initialize_members(frame, target, {})
    effects = ir.Effect.NONE if frame.side.is_of_library(target.type) else unseen.anything(frame)
    call = unseen.Unseen(f"no one constructor of `{target.type}` fits", target.site, effects)
    call.keeps_pointers = True
    call.writes(address_of(target))
    for argument in arguments:
        call.takes(argument, by_reference=True)
    return effects_of(call.result(BUILTIN["void"]))


def _has_own_constructor(type: Type) -> bool:
    constructors = constructors_of(type)
    return bool(constructors and any(not each.node.is_defaulted for each in constructors.functions))


def value_initialize(frame: Frame, target: Operand) -> list[ir.Node]:
    """As `T target{}`."""
    type, site = target.type, target.site
    if not is_object(type):
        return initialize(frame, target, Braced(UNKNOWN, site, elements=[]))
    constructors = constructors_of(type.element)
    candidates = choose(frame.context, constructors, (), []) if constructors else []
    if any(not each.function.node.is_defaulted for each in candidates):
        return default_initialize(frame, target)
    return _zeroed(target) + default_initialize(frame, target)


def _zeroed(target: Operand) -> list[ir.Node]:
    type, site = target.type, target.site
    if type.size is None:
        return [
            each
            for part in parts_of(type)
            for each in _zeroed(part_of(target, part._replace(bits=None), site))
        ]
    return [] if is_empty(type) else [code.zeros(address_of(target), code.size(type.size), site)]


def default_initialize(frame: Frame, target: Operand) -> list[ir.Node]:
    """As `T target;`."""
    type = target.type
    if not needs_construction(type) or (type.kind is TypeKind.ARRAY and type.size is None):
        return []
    if type.kind is TypeKind.ARRAY:
        count = code.size(type.length or 0)
        return code.repeat(count, lambda at: default_initialize(frame, element_of(target, at)), target.site)
    if constructors := constructors_of(type):
        return _call_constructor(frame, target, constructors, [])
    return initialize_members(frame, target, {})


def needs_construction(type: Type) -> bool:
    type = type.element
    if type.record is None or type.record.scope is None:
        return type.name == "dim3"
    return (
        _has_own_constructor(type)
        or is_polymorphic(type)
        or any(
            part.bits or _default_of(type, part) or needs_construction(part.type) for part in parts_of(type)
        )
    )


def _default_of(owner: Type, part: Part) -> Field | None:
    field = owner.members.names.get(part.name) if owner.members else None
    return field if isinstance(field, Field) and field.node.initial else None


def initialize_members(frame: Frame, target: Operand, given: dict[str, Braced]) -> list[ir.Node]:
    """What a constructor does before its body. `given` has the arguments of fields, and of bases by key."""
    statements: list[ir.Node] = []
    parts = parts_of(target.type)
    # A bit-field is written by reading its unit, which must not count as the use of something unwritten.
    for part in (part for part in parts if part.bits):
        statements += value_initialize(frame, part_of(target, part._replace(bits=None), target.site))
    for part in parts:
        member = part_of(target, part, target.site)
        if arguments := given.get(part.name or part.type.key):
            statements += _initialize_part(frame, member, part, arguments)
        elif part.name and not part.name.isidentifier() and given:
            statements += initialize_members(frame, member, given)
        else:
            statements += _by_default(frame, target, part) or default_initialize(frame, member)
    return statements + table_pointers(frame, target)


def _by_default(frame: Frame, owner: Operand, part: Part) -> list[ir.Node]:
    """By the initialiser that the class gives the member."""
    member = part_of(owner, part, owner.site)
    if owner.type.name == "dim3" and owner.type.members is None:
        return initialize(frame, member, number(INT, 1, owner.site))
    field = _default_of(owner.type, part)
    if not (field and field.node.initial and owner.type.members):
        return []
    inside = frame.elsewhere(field.item, owner.type.members, owner.site)
    this = Variable(pointer_to(owner.type.unqualified), inside.context.site(field.node))
    inside.declare(THIS, this)
    inside.places[this] = operands.rvalue(this.type, address_of(owner), owner.site)
    return _initialize_part(inside, member, part, inside.expression(field.node.initial))


class Arguments(Braced):
    """A list in parentheses."""

    __slots__ = ()


def _initialize_part(frame: Frame, member: Operand, part: Part, source: Operand) -> list[ir.Node]:
    if part.type.kind is not TypeKind.REFERENCE:
        return initialize(frame, member, source)
    return [store(member, address_of(referred(frame, sole(source), part.type.value_type)), member.site)]


def sole(source: Operand) -> Operand:
    """Of `T &x(y)` or `auto x{y}`, the `y`."""
    return (
        source.elements[0]
        if isinstance(source, Braced) and len(source.elements or ()) == 1 and source.elements
        else source
    )


def _from_list(frame: Frame, target: Operand, source: Braced) -> list[ir.Node]:
    type, elements = target.type, source.elements
    if elements is None:
        return [ir.Opaque(None, "a table is too long to follow", [], [address_of(target)], site=source.site)]
    if isinstance(source, Arguments) or not elements:
        return construct(frame, target, elements)
    if type.name == "initializer_list" and isinstance(type.arguments[0], Type):
        return _initializer_list(frame, target, type.arguments[0], elements)
    if len(elements) == 1 and (is_copy(type, elements[0]) or _is_string_for(type, elements[0])):
        return initialize(frame, target, elements[0])
    if constructor := _list_constructor(frame, type, elements):
        if _may_be_arguments(type, elements):
            raise Unsupported("braces may hold elements or a constructor's arguments")
        return effects_of(frame.invoke(constructor, target, [source], target.site))
    if _has_own_constructor(type) or _base_with_constructors(frame, type):
        return construct(frame, target, elements)
    if source.designators:
        return _designated(frame, target, source.designators, elements)
    return _aggregate(frame, target, deque(elements))


def _is_string_for(array: Type, source: Operand) -> bool:
    return isinstance(source, Text) and array.kind is TypeKind.ARRAY and is_number(array.inner or UNKNOWN)


def _list_constructor(frame: Frame, type: Type, elements: list[Operand]) -> Instance | None:
    constructors = constructors_of(type)
    for function in constructors.functions if constructors else ():
        if not function.template and len(function.node.parameters) == 1:
            instance = instantiate(function, ())
            taken = parameter_types(frame.context, instance)[0].value_type
            element = taken.arguments[0] if taken.name == "initializer_list" and taken.arguments else None
            if isinstance(element, Type) and all(
                conversion(frame.context, Typed(each.type), element) for each in elements
            ):
                return instance
    return None


def _may_be_arguments(type: Type, elements: list[Operand]) -> bool:
    """`vector<int>{a, b}` is a range if they are iterators, which only their type tells."""
    constructors = constructors_of(type)
    counts = {len(each.node.parameters) for each in constructors.functions} if constructors else set()
    return len(elements) in counts and all(each.type.is_unseen for each in elements)


def _initializer_list(frame: Frame, target: Operand, element: Type, elements: list[Operand]) -> list[ir.Node]:
    listed = Braced(UNKNOWN, target.site, elements=elements)
    array = materialize(frame, listed, array_of(element, len(elements)))
    return _aggregate(frame, target, deque([array, number(SIZE_T, len(elements), target.site)]))


def _designated(
    frame: Frame, target: Operand, designators: list[str | None], elements: list[Operand]
) -> list[ir.Node]:
    parts = {part.name: part for part in parts_of(target.type)}
    statements = value_initialize(frame, target)
    for name, element in zip(designators, elements, strict=True):
        if name not in parts or name is None:
            raise Unsupported("a designator is not understood")
        statements += _initialize_part(frame, part_of(target, parts[name], target.site), parts[name], element)
    return statements


def _aggregate(frame: Frame, target: Operand, pending: deque[Operand]) -> list[ir.Node]:
    """It takes as many elements as it has room for, since inner braces may be left out."""
    type, site = target.type, target.site
    if type.kind is TypeKind.ARRAY:
        return _array(frame, target, pending)
    parts = parts_of(type)[: 1 if type.record and type.record.is_union else None]
    statements: list[ir.Node] = []
    if any(part.bits for part in parts) or (type.record and type.record.is_union):
        statements += _zeroed(target)
    for part in parts:
        member = part_of(target, part, site)
        if not pending:
            statements += _by_default(frame, target, part) or value_initialize(frame, member)
        elif part.type.kind is TypeKind.REFERENCE:
            statements += _initialize_part(frame, member, part, pending.popleft())
        else:
            statements += _next_element(frame, member, pending)
    return statements


def _array(frame: Frame, target: Operand, pending: deque[Operand]) -> list[ir.Node]:
    length, element = target.type.length, target.type.inner or UNKNOWN
    statements: list[ir.Node] = []
    count = 0
    while pending and (length is None or count < length):
        before = len(pending)
        statements += _next_element(frame, element_of(target, code.size(count)), pending)
        count += 1
        if len(pending) == before:
            raise Unsupported("an initialiser list is not understood")
    if length and count < length and element.size:
        start = code.displaced(address_of(target), count * element.size, target.site)
        rest = operands.in_memory(array_of(element, length - count), start, target.site)
        statements += value_initialize(frame, rest)
    return statements


def _next_element(frame: Frame, member: Operand, pending: deque[Operand]) -> list[ir.Node]:
    type, first = member.type, pending[0]
    is_whole = (
        not is_object(type)
        or isinstance(first, Braced)
        or _is_string_for(type, first)
        or is_copy(type, first)
        or _has_own_constructor(type)
        or type.name == "dim3"
        or conversion_function(frame, first.type, type)
    )
    return initialize(frame, member, pending.popleft()) if is_whole else _aggregate(frame, member, pending)


def constructed(frame: Frame, type: Type, arguments: list[Operand], site: Site | None) -> Operand:
    """`T(arguments)`, for a class."""
    variable, place = new_variable(type.unqualified, "", site)
    return temporary(place.type, variable, construct(frame, place, arguments), site)
