"""Statements. One that holds a parse error becomes `Damaged`; those around it are kept."""

from tree_sitter import Node as Syntax

from cuda_ls.syntax import tree
from cuda_ls.syntax.lower_base import Lowering, lowers
from cuda_ls.syntax.lower_declarations import declaration
from cuda_ls.syntax.masking import INCLUDED
from cuda_ls.syntax.run_on import doubting_run_on

_BODIES = {"compound_statement", "else_clause", "catch_clause", "case_statement", "labeled_statement"}


def statement(lowering: Lowering, node: Syntax) -> tree.Node:
    if node.has_error and not _only_its_bodies_are_damaged(node):
        return lowering.damaged(node)
    lowered = doubting_run_on(lowering, lowering.lower(node))
    if isinstance(lowered, tree.Block) and lowering.text.startswith(INCLUDED, node.start_byte):
        # The parser took the mark of an `#include` for the type of a declaration.
        included = lowering.damaged_range(node.start_byte, node.start_byte + len(INCLUDED))
        lowered = tree.Block(lowered.start, lowered.end, [included, lowered], is_scope=False)
    if lowering.is_maybe and lowering.is_maybe(node.start_byte) and node.type not in _BODIES:
        return tree.Maybe(lowered.start, lowered.end, lowered)
    return lowered


def _only_its_bodies_are_damaged(node: Syntax) -> bool:
    if node.type in _BODIES:
        return True
    children = node.children
    return (
        not node.is_error
        and bool(children)
        and all(
            child.type in _BODIES or child.type.endswith("_statement")
            for child in children
            if child.has_error
        )
    )


def _body(lowering: Lowering, node: Syntax, name: str) -> tree.Node:
    child = node.child_by_field_name(name)
    return statement(lowering, child) if child else lowering.damaged(node)


@lowers("compound_statement")
def _block(lowering: Lowering, node: Syntax) -> tree.Node:
    return tree.Block(
        node.start_byte, node.end_byte, [statement(lowering, child) for child in node.named_children]
    )


@lowers("expression_statement")
def _expression(lowering: Lowering, node: Syntax) -> tree.Node:
    start, end = node.start_byte, node.end_byte
    if node.named_child_count:
        return tree.Expression(start, end, lowering.lower(node.children[0]))
    for first, last in lowering.damaged_lines:
        if first <= start < last:
            return lowering.damaged_range(first, last)
    return tree.Block(start, end, [], is_scope=False)


def _clause(lowering: Lowering, node: Syntax) -> tuple[tree.Node | None, tree.Node]:
    """What comes before the `;` in a condition, and the condition. A declared variable is in both."""
    clause = node.child_by_field_name("condition")
    if clause is None or clause.type != "condition_clause":
        return None, lowering.field(node, "condition")
    initializer = clause.child_by_field_name("initializer")
    setup = lowering.lower(initializer.named_children[0]) if initializer else None
    value = lowering.field(clause, "value")
    if (
        isinstance(value, tree.Block)
        and value.statements
        and isinstance(last := value.statements[-1], tree.VariableDecl)
    ):
        value.statements[:0] = [setup] if setup else []
        return value, tree.Name(last.start, last.end, last.name)
    return setup, value


@lowers("if_statement")
def _if(lowering: Lowering, node: Syntax) -> tree.Node:
    setup, condition = _clause(lowering, node)
    then = _body(lowering, node, "consequence")
    alternative = node.child_by_field_name("alternative")
    otherwise = statement(lowering, alternative.named_children[-1]) if alternative else None
    return tree.If(
        node.start_byte,
        node.end_byte,
        setup,
        condition,
        then,
        otherwise,
        node.children[1].type == "constexpr",
    )


@lowers("while_statement", "do_statement")
def _while(lowering: Lowering, node: Syntax) -> tree.Node:
    first = len(lowering.changed)
    setup, condition = _clause(lowering, node)
    body = _body(lowering, node, "body")
    if setup:  # The declared variable gets a new value in each round.
        condition = tree.Binary(condition.start, condition.end, ",", setup, condition)
    changed = set(lowering.changed[first:])
    return tree.Loop(
        node.start_byte, node.end_byte, None, condition, None, body, changed, node.type == "while_statement"
    )


@lowers("for_statement")
def _for(lowering: Lowering, node: Syntax) -> tree.Node:
    setup = lowering.optional(node, "initializer")
    first = len(lowering.changed)
    condition, step = lowering.optional(node, "condition"), lowering.optional(node, "update")
    body = _body(lowering, node, "body")
    return tree.Loop(
        node.start_byte, node.end_byte, setup, condition, step, body, set(lowering.changed[first:])
    )


@lowers("for_range_loop")
def _range_for(lowering: Lowering, node: Syntax) -> tree.Node:
    variable, over = declaration(lowering, node), lowering.field(node, "right")
    first = len(lowering.changed)
    body = _body(lowering, node, "body")
    return tree.Loop(
        node.start_byte, node.end_byte, variable, None, None, body, set(lowering.changed[first:]), over=over
    )


@lowers("switch_statement")
def _switch(lowering: Lowering, node: Syntax) -> tree.Node:
    return tree.Switch(
        node.start_byte, node.end_byte, *_clause(lowering, node), _body(lowering, node, "body")
    )


@lowers("case_statement", "labeled_statement")
def _labelled(lowering: Lowering, node: Syntax) -> tree.Node:
    start, end = node.start_byte, node.end_byte
    children = node.named_children
    label: tree.Node
    if node.type == "labeled_statement":
        label = tree.Label(start, end, lowering.source(children.pop(0)))
    else:
        label = tree.Case(
            start, end, lowering.lower(children.pop(0)) if node.child_by_field_name("value") else None
        )
    return tree.Block(
        start, end, [label, *[statement(lowering, child) for child in children]], is_scope=False
    )


@lowers("return_statement", "break_statement", "continue_statement", "throw_statement", "goto_statement")
def _jump(lowering: Lowering, node: Syntax) -> tree.Node:
    kind = tree.JumpKind(node.type.removesuffix("_statement"))
    operand = next(iter(node.named_children), None)
    if kind is tree.JumpKind.GOTO:
        return tree.Jump(node.start_byte, node.end_byte, kind, label=lowering.source(operand))
    return tree.Jump(node.start_byte, node.end_byte, kind, lowering.lower(operand) if operand else None)


@lowers("try_statement")
def _try(lowering: Lowering, node: Syntax) -> tree.Node:
    first = len(lowering.changed)
    body = _body(lowering, node, "body")
    changed = set(lowering.changed[first:])
    handlers = [
        _body(lowering, child, "body") for child in node.named_children if child.type == "catch_clause"
    ]
    return tree.Try(node.start_byte, node.end_byte, body, handlers, changed)
