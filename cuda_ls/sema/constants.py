"""Constant expressions. Nothing is guessed: what the compiler would reject, or we cannot follow, is None."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from cuda_ls.sema import arithmetic
from cuda_ls.sema.ambiguities import as_meant
from cuda_ls.sema.arithmetic import common_type, converted
from cuda_ls.sema.calls import callee_of, member_named
from cuda_ls.sema.context import MAX_DEPTH, Context, Typed
from cuda_ls.sema.data_models import literal_type
from cuda_ls.sema.entities import CONSTRUCTORS, Instance, Overloads, Variable
from cuda_ls.sema.library_names import library_constant
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.scopes import Entity
from cuda_ls.sema.templates import arguments_of
from cuda_ls.sema.traits import numeric_limit, trait_value
from cuda_ls.sema.type_names import names_type
from cuda_ls.sema.types import BOOL, INT, SIZE_T, UNKNOWN, Constant, Pack, Type, TypeKind
from cuda_ls.syntax import tree

_MAX_ELEMENTS = 4096


class Evaluator(ABC):
    """Evaluates expressions. What runs statements is left to `constexpr.Interpreter`."""

    def __init__(self, context: Context) -> None:
        self.context = context

    @abstractmethod
    def call(self, instance: Instance, arguments: list[Constant]) -> Constant | None: ...

    @abstractmethod
    def assign(self, target: tree.Node, value: Constant | None) -> Constant | None: ...

    @abstractmethod
    def elsewhere(self, context: Context) -> "Evaluator": ...

    def evaluate(self, node: tree.Node) -> Constant | None:
        node = as_meant(self.context, node)
        handler = _HANDLERS.get(type(node))
        result = handler(self, node) if handler else None
        return result if result and result.value is not None else None

    def initial_value(self, node: tree.Node, type: Type) -> Constant | None:
        """Of something of that type that is initialised with the node."""
        type = type.value_type
        if not isinstance(node, tree.Braces):
            value = self.evaluate(node)
            return value if type is UNKNOWN else converted(value, type)
        elements = node.all_elements() if (node.length or 0) <= _MAX_ELEMENTS else None
        return None if elements is None or node.designators else self.aggregate(elements, type)

    def aggregate(self, elements: list[tree.Node], type: Type) -> Constant | None:
        if type.is_arithmetic:
            return self.initial_value(elements[0], type) if elements else converted(Constant(INT, 0), type)
        parts = _parts(type)
        if not parts or len(elements) > len(parts):
            return None
        values = [self.initial_value(element, part) for element, part in zip(elements, parts, strict=False)]
        # Where braces are left out, the later elements shift.
        if any(value is None and not part.is_arithmetic for value, part in zip(values, parts, strict=False)):
            return None
        filler = Constant(INT, int(type.name == "dim3"))
        has_defaults = type.record is not None and type.record.scope is not None
        rest = [None if has_defaults else converted(filler, part) for part in parts[len(values) :]]
        return Constant(type, (*values, *rest))

    def value_of(self, variable: Variable) -> Constant | None:
        if not variable.is_evaluated and self.context.depth < MAX_DEPTH:
            variable.is_evaluated = True
            type, initializer = variable.type, variable.initializer
            if initializer and (type.is_const or _is_constexpr(variable)) and not type.is_volatile:
                inside = self.elsewhere(self.context.elsewhere(initializer.item, initializer.scope))
                variable.value = inside.initial_value(initializer.node, type)
        return variable.value


def _is_constexpr(variable: Variable) -> bool:
    return variable.node is not None and "constexpr" in variable.node.attributes


def _parts(type: Type) -> list[Type]:
    """Of an aggregate, which has no constructor, base or alternative members."""
    if type.inner and type.kind is TypeKind.ARRAY:
        return [type.inner] * type.length if type.length and type.length <= _MAX_ELEMENTS else []
    record = type.record
    if record is None or record.bases or record.is_union:
        return []
    has_constructor = record.scope and isinstance(record.scope.names.get(CONSTRUCTORS), Overloads)
    return [] if has_constructor else list(record.fields.values())


def _literal(evaluator: Evaluator, node: tree.Literal) -> Constant | None:
    type = literal_type(node, evaluator.context.item)
    return converted(Constant(type, node.value), type) if type and not isinstance(node.value, str) else None


def _name(evaluator: Evaluator, node: tree.Name) -> Constant | None:
    entity = evaluator.context.lookup(node)
    if entity is None:
        return trait_value(evaluator.context, node) or library_constant(node.name)
    return _entity(evaluator, entity)


def _entity(evaluator: Evaluator, entity: Entity | None) -> Constant | None:
    if isinstance(entity, Variable):
        return evaluator.value_of(entity)
    return entity if isinstance(entity, Constant) else None


def _member(evaluator: Evaluator, node: tree.Member) -> Constant | None:
    context, name = evaluator.context, node.name.name
    owner = None if node.through_pointer else evaluator.evaluate(node.owner)
    if owner and owner.type.record and name in owner.type.record.fields:
        return _element(owner, list(owner.type.record.fields).index(name))
    static = member_named(owner.type if owner else context.typed(node.owner).type, name)
    return _entity(evaluator, resolve(context, static, node.name))


def _element(aggregate: Constant | None, position: int | None) -> Constant | None:
    elements = aggregate.value if aggregate and isinstance(aggregate.value, tuple) else ()
    return elements[position] if position is not None and 0 <= position < len(elements) else None


def _index(evaluator: Evaluator, node: tree.Index) -> Constant | None:
    base, index = evaluator.evaluate(node.base), evaluator.evaluate(node.index)
    return _element(base, index.integer) if index and base and not base.type.record else None


def _unary(evaluator: Evaluator, node: tree.Unary) -> Constant | None:
    operand, name = evaluator.evaluate(node.operand), node.operator
    if operand is None or len(name) == 1:
        return operand and arithmetic.unary(name, operand)
    stepped = evaluator.assign(node.operand, arithmetic.binary(name[-1], operand, Constant(INT, 1)))
    return operand if stepped and name[0] == "x" else stepped


def _binary(evaluator: Evaluator, node: tree.Binary) -> Constant | None:
    left, name = evaluator.evaluate(node.left), node.operator
    if left is None:
        return None
    if name in ("&&", "||"):
        first = converted(left, BOOL)
        is_decided = first is None or first.value == (name == "||")
        return first if is_decided else converted(evaluator.evaluate(node.right), BOOL)
    right = evaluator.evaluate(node.right)
    return right if name == "," or right is None else arithmetic.binary(name, left, right)


def _assign(evaluator: Evaluator, node: tree.Assign) -> Constant | None:
    value = evaluator.evaluate(node.value)
    if node.operator and value:
        earlier = evaluator.evaluate(node.target)
        value = earlier and arithmetic.binary(node.operator, earlier, value)
    return evaluator.assign(node.target, value)


def _conditional(evaluator: Evaluator, node: tree.Conditional) -> Constant | None:
    condition = converted(evaluator.evaluate(node.condition), BOOL)
    if condition is None:
        return None
    taken, other = (node.chosen, node.other) if condition.value else (node.other, node.chosen)
    value, other_type = evaluator.evaluate(taken), evaluator.context.typed(other).type
    if value is None or value.type.key == other_type.key or not other_type.is_arithmetic:
        return value
    return converted(value, common_type(value.type, other_type))


def _cast(evaluator: Evaluator, node: tree.Cast) -> Constant | None:
    type = evaluator.context.type_of(node.type)
    return None if type is UNKNOWN else evaluator.initial_value(node.operand, type)


def operand_type(context: Context, operand: tree.Node) -> Type:
    """Of the operand of `sizeof`, which is a type or an expression."""
    if names_type(context, operand):
        return context.type_of(operand).value_type
    is_string = isinstance(operand, tree.Literal) and operand.type == "string"
    return UNKNOWN if is_string else context.typed(operand).type


def _pack_size(evaluator: Evaluator, node: tree.SizeOfPack) -> Constant | None:
    pack = evaluator.context.lookup(node.pack)
    return Constant(SIZE_T, len(pack.arguments)) if isinstance(pack, Pack) else None


def _call(evaluator: Evaluator, node: tree.Call) -> Constant | None:
    context = evaluator.context
    values = [evaluator.evaluate(argument) for argument in node.arguments]
    arguments = [value for value in values if value]
    if len(arguments) < len(values):
        return None
    candidates, constructed = callee_of(context, node, [Typed(argument.type) for argument in arguments])
    if constructed and constructed.is_arithmetic:
        return converted(arguments[0] if arguments else Constant(INT, 0), constructed)
    if constructed or candidates:
        return evaluator.call(candidates[0], arguments) if len(candidates) == 1 else None
    is_library = isinstance(node.callee, tree.Name) and context.lookup(node.callee) is None
    return (
        _library_call(context, node.callee, arguments)
        if isinstance(node.callee, tree.Name) and is_library
        else None
    )


def _library_call(context: Context, name: tree.Name, arguments: list[Constant]) -> Constant | None:
    if name.name not in ("min", "max") or len(arguments) != 2:
        return None if arguments else numeric_limit(context, name)
    first, second = arguments
    type = next(iter(arguments_of(context, name)), common_type(first.type, second.type))
    left, right = (converted(argument, type) if isinstance(type, Type) else None for argument in arguments)
    is_less = arithmetic.binary("<", left, right) if left and right else None
    return is_less and (left if is_less.value == (name.name == "min") else right)


_HANDLERS: dict[type, Callable[[Evaluator, Any], Constant | None]] = {
    tree.Literal: _literal,
    tree.Name: _name,
    tree.Member: _member,
    tree.Index: _index,
    tree.Unary: _unary,
    tree.Binary: _binary,
    tree.Assign: _assign,
    tree.Conditional: _conditional,
    tree.Cast: _cast,
    tree.Call: _call,
    tree.SizeOfPack: _pack_size,
    tree.SizeOf: lambda evaluator, node: Constant(SIZE_T, operand_type(evaluator.context, node.operand).size),
    tree.AlignOf: lambda evaluator, node: Constant(
        SIZE_T, operand_type(evaluator.context, node.operand).alignment
    ),
}
