"""Dispatches on the kind of an expression."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cuda_ls.ir import nodes as ir
from cuda_ls.lower import allocation, assignments, calls, code, operators, packs, places, storage, unseen
from cuda_ls.lower.assembly import assembly
from cuda_ls.lower.checks import check
from cuda_ls.lower.conversions import condition, conversion_function, convert
from cuda_ls.lower.discards import discard
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import (
    Arguments,
    referred,
)
from cuda_ls.lower.lambdas import closure
from cuda_ls.lower.launches import is_launch, launch
from cuda_ls.lower.layouts import is_number, is_object
from cuda_ls.lower.operands import (
    Braced,
    Operand,
    Text,
    Unsupported,
    address_of,
    after,
    effects_of,
    number,
    unseen_value,
    void,
)
from cuda_ls.lower.pointers import unsized
from cuda_ls.sema.ambiguities import as_meant
from cuda_ls.sema.data_models import literal_type
from cuda_ls.sema.type_names import names_type
from cuda_ls.sema.types import BOOL, BUILTIN, SIZE_T, UNKNOWN, VOID, Type, TypeKind, array_of, pointer_to
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.masking import INCLUDED
from cuda_ls.syntax.rereading import reread

_MAX_ELEMENTS = 4096


def expression(frame: Frame, node: tree.Node, is_used: bool = True) -> Operand:
    if frame.is_in_expression or type(node) in (tree.Braces, tree.Block):
        return _operand(frame, node, is_used)
    text, comparisons = frame.context.item.parsed.expansion.text, []
    meant: tree.Node | None = node
    frame.is_in_expression = True
    try:
        while meant:
            try:
                return _operand(frame, meant, is_used)
            except places.Misparsed as error:
                comparisons.append(error.offset)
                meant = reread(text, node, comparisons)
    finally:
        frame.is_in_expression = False
    return unseen.not_understood(frame, node, "a comparison is not understood")


def _operand(frame: Frame, node: tree.Node, is_used: bool) -> Operand:
    try:
        if handler := _PLAIN_HANDLERS.get(type(node)):
            return handler(frame, node)
        node = packs.exact_form(as_meant(frame.context, node))
        if isinstance(node, tree.Binary):
            return _binary(frame, node, is_used)
        if isinstance(node, tree.Assign):
            return _assign(frame, node, is_used)
        if isinstance(node, tree.Unary):
            return _unary(frame, node, is_used)
        return _HANDLERS.get(type(node), _unknown_kind)(frame, node)
    except Unsupported as error:
        return unseen.not_understood(frame, node, str(error))


def effects(frame: Frame, node: tree.Node, comma: tree.Binary | None = None) -> list[ir.Node]:
    """`comma` is the expression whose left operand it is."""
    if isinstance(node, tree.Block):  # A declaration in a condition.
        return frame.statement(node)
    operand = expression(frame, node, is_used=False)
    return discard(frame, node, operand, comma) + effects_of(operand)


def _unknown_kind(frame: Frame, node: tree.Node) -> Operand:
    text = frame.context.item.parsed.expansion.text
    if isinstance(node, tree.Damaged) and node.is_expression and (meant := reread(text, node, [])):
        return expression(frame, meant)
    is_error = isinstance(node, tree.Damaged) and node.is_error
    reason = "the code does not parse" if is_error else "this kind of expression is not understood"
    return unseen.not_understood(frame, node, reason, ir.Effect.JUMP if is_error else None)


def _call(frame: Frame, node: tree.Call) -> Operand:
    return launch(frame, node) if is_launch(frame, node) else check(frame, node) or calls.call(frame, node)


def _literal(frame: Frame, node: tree.Literal) -> Operand:
    site = frame.site(node)
    if node.type == "string":
        return storage.string(frame, node)
    type = literal_type(node, frame.context.item) or pointer_to(VOID)
    if node.value is None or isinstance(node.value, str):
        return unseen_value("the compiler chooses this character's value", site, type)
    return number(type, node.value, site)


def _assign(frame: Frame, node: tree.Assign, is_used: bool) -> Operand:
    target, source, site = frame.expression(node.target), frame.expression(node.value), frame.site(node)
    if node.operator:
        return assignments.compound(frame, node.operator, target, source, site)
    return assignments.assign(frame, target, source, site, is_used)


def _unary(frame: Frame, node: tree.Unary, is_used: bool) -> Operand:
    inner = node.operand
    if node.operator[0] == "x" and isinstance(inner, (tree.Unary, tree.Cast)) and inner.start == node.start:
        # The grammar reads `-i++` as `(-i)++`.
        stepped = replace(node, start=inner.operand.start, operand=inner.operand)
        return expression(frame, replace(inner, end=node.end, operand=stepped))
    operand, site = frame.expression(inner), frame.site(node)
    if len(node.operator) > 1:
        return assignments.step(frame, node.operator, operand, site, is_used)
    return operators.unary(frame, node.operator, operand, site)


def _binary(frame: Frame, node: tree.Binary, is_used: bool) -> Operand:
    if node.operator == ",":
        return after(effects(frame, node.left, node), expression(frame, node.right, is_used))
    left, right = frame.expression(node.left), frame.expression(node.right)
    return operators.binary(frame, node.operator, left, right, frame.site(node))


def _fold(frame: Frame, node: tree.Fold) -> Operand:
    site, operator = frame.site(node), node.operator
    folded = packs.fold(frame, node, lambda left, right: operators.binary(frame, operator, left, right, site))
    return folded or (void([], site) if operator == "," else number(BOOL, operator == "&&", site))


def _index(frame: Frame, node: tree.Index) -> Operand:
    base, index, site = frame.expression(node.base), frame.expression(node.index), frame.site(node)
    found = operators.overloaded(frame, "[]", [base, index], site) if base.type.record else None
    return found or places.subscript(frame, base, index, site)


def _conditional(frame: Frame, node: tree.Conditional) -> Operand:
    test, site = condition(frame, frame.expression(node.condition)), frame.site(node)
    arms = [frame.expression(node.chosen), frame.expression(node.other)]
    type = _type_of_arms(frame, *arms)
    if type.kind is TypeKind.VOID:
        return void(
            [ir.If(test, ir.Block(effects_of(arms[0])), ir.Block(effects_of(arms[1])), site=site)], site
        )
    is_lvalue = all(arm.is_lvalue and arm.type.key == type.key and not arm.bits for arm in arms)
    result = Operand(type if is_lvalue else type.unqualified, site, is_lvalue=is_lvalue)
    if is_object(type):
        result.address = _select(test, [address_of(referred(frame, arm, type)) for arm in arms], site)
        return result
    result.value = _select(test, [convert(frame, arm, type) for arm in arms], site)
    if is_lvalue and all(arm.address for arm in arms):
        result.address = _select(test, [address_of(arm) for arm in arms], site)
    return result


def _select(test: ir.Expression, arms: list[ir.Expression], site: Site | None) -> ir.Expression:
    known = code.integer_in(test)
    return ir.Select(arms[0].type, test, arms[0], arms[1], site=site) if known is None else arms[not known]


def _type_of_arms(frame: Frame, chosen: Operand, other: Operand) -> Type:
    first, second = chosen.type.decayed, other.type.decayed
    if TypeKind.VOID in (first.kind, second.kind):
        return VOID
    if first.key == second.key:
        return first.qualified(second.qualifiers)
    if first.record or second.record:
        converts = first.record and conversion_function(frame, first, second)
        return (
            second
            if converts or (not first.record and not conversion_function(frame, second, first))
            else first
        )
    if first.inner or second.inner:
        return second if chosen.typed.is_null or not first.inner else first
    return operators.common_type(first, second) if is_number(first) and is_number(second) else UNKNOWN


def _cast(frame: Frame, node: tree.Cast) -> Operand:
    return calls.cast(
        frame, frame.expression(node.operand), frame.context.type_of(node.type), frame.site(node)
    )


def _size(frame: Frame, node: tree.SizeOf | tree.AlignOf) -> Operand:
    site = frame.site(node)
    if names_type(frame.context, node.operand):
        type = frame.context.type_of(node.operand).value_type
    else:
        operand = frame.expression(node.operand)
        type = operand.type
        if isinstance(operand, Text):
            type = array_of(BUILTIN["char"], len(operand.content) if operand.content else None)
    known = type.size if isinstance(node, tree.SizeOf) else type.alignment
    return unseen_value(unsized(type), site, SIZE_T) if known is None else number(SIZE_T, known, site)


def _pack_size(frame: Frame, node: tree.SizeOfPack) -> Operand:
    known = frame.context.integer(node)
    if known is None:
        return unseen_value("the length of a pack is unknown", frame.site(node), SIZE_T)
    return number(SIZE_T, known, frame.site(node))


def _braces(frame: Frame, node: tree.Braces) -> Operand:
    is_unread = any(isinstance(each, tree.Damaged) and INCLUDED in each.names for each in node.elements)
    nodes = node.all_elements() if (node.length or 0) <= _MAX_ELEMENTS and not is_unread else None
    elements = None if nodes is None else packs.spread(frame, nodes)
    kind = Arguments if node.in_parentheses else Braced
    return kind(UNKNOWN, frame.site(node), elements=elements, designators=node.designators)


def _statement_expression(frame: Frame, node: tree.Block) -> Operand:
    """GNU's `({ ...; value; })`."""
    last = node.statements[-1] if node.statements else None
    if not isinstance(last, tree.Expression):
        return void(frame.statement(node), frame.site(node))
    with frame.inner_scope():
        statements = [each for statement in node.statements[:-1] for each in frame.statement(statement)]
        return after(statements, frame.expression(last.value))


_PLAIN_HANDLERS: dict[type, Callable[[Frame, Any], Operand]] = {
    tree.Literal: _literal,
    tree.Name: places.name,
    tree.Member: places.member,
    tree.Index: _index,
    tree.Call: _call,
    tree.Braces: _braces,
}
"""For the commonest kinds, which never stand for another."""
_HANDLERS: dict[type, Callable[[Frame, Any], Operand]] = {
    **_PLAIN_HANDLERS,
    tree.Fold: _fold,
    tree.Conditional: _conditional,
    tree.Cast: _cast,
    tree.SizeOf: _size,
    tree.AlignOf: _size,
    tree.SizeOfPack: _pack_size,
    tree.New: allocation.new,
    tree.Delete: allocation.delete,
    tree.Asm: assembly,
    tree.Lambda: closure,
    tree.Block: _statement_expression,
}
