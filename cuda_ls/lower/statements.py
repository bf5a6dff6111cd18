"""Statements, and the jumps between them."""

from collections.abc import Callable, Iterator
from typing import Any

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import BOOL
from cuda_ls.lower import code, loops, unseen, variables
from cuda_ls.lower.conversions import as_scalar, condition, convert
from cuda_ls.lower.copies import copy_bytes
from cuda_ls.lower.destruction import destroy
from cuda_ls.lower.frame import Frame, Live, Target
from cuda_ls.lower.initialization import initialize, referred
from cuda_ls.lower.layouts import UNSEEN, is_object
from cuda_ls.lower.operands import Operand, Unsupported, address_of, effects_of, store
from cuda_ls.lower.results import deduce_result
from cuda_ls.sema.ambiguities import as_declarations
from cuda_ls.sema.arithmetic import promoted
from cuda_ls.sema.declarations import declare
from cuda_ls.sema.entities import Overloads, Variable
from cuda_ls.sema.types import VOID, TypeKind
from cuda_ls.syntax import tree


def statement(frame: Frame, node: tree.Node) -> list[ir.Node]:
    handler = _HANDLERS.get(type(node))
    try:
        return handler(frame, node) if handler else frame.effects(node)
    except Unsupported as error:
        return effects_of(unseen.not_understood(frame, node, str(error), ir.Effect.JUMP))


def _flattened(statements: list[tree.Node]) -> Iterator[tree.Node]:
    """The tree wraps a label, a case or a declaration in a block that is no scope."""
    for node in statements:
        if isinstance(node, tree.Block) and not node.is_scope:
            yield from _flattened(node.statements)
        else:
            yield node


def sequence(frame: Frame, statements: list[tree.Node]) -> list[ir.Node]:
    """All that precedes a label becomes a block, which a `goto` leaves."""
    nodes = list(_flattened(statements))
    frame.labels.update((node.name, Target()) for node in nodes if isinstance(node, tree.Label))
    lowered: list[ir.Node] = []
    for node in nodes:
        if not isinstance(node, tree.Label):
            lowered += frame.statement(node)
        elif label := frame.labels.pop(node.name, Target()).label:
            lowered = [ir.Block(lowered, label)]
    return lowered


def _block(frame: Frame, node: tree.Block) -> list[ir.Node]:
    if not node.is_scope:
        return sequence(frame, node.statements)
    outer = len(frame.live)
    with frame.inner_scope():
        lowered = sequence(frame, node.statements)
        has_left = bool(lowered) and isinstance(lowered[-1], ir.Leave)
        return lowered + _destroyed(frame, [] if has_left else frame.live[outer:])


def _destroyed(frame: Frame, ending: list[Live]) -> list[ir.Node]:
    return [each for local in reversed(ending) for each in destroy(frame, local.place, local.place.site)]


def _variable(frame: Frame, node: tree.VariableDecl) -> list[ir.Node]:
    lowered = variables.local(frame, node)
    variable = frame.context.scope.names.get(node.name)
    place = frame.places.get(variable) if isinstance(variable, Variable) and variable.type.record else None
    if place and _is_own_local(place) and not frame.is_doubtful and not frame.in_prelude:
        frame.live.append(Live(place, len(frame.breaks), len(frame.continues)))
    return lowered


def _expression(frame: Frame, node: tree.Expression) -> list[ir.Node]:
    if declarations := as_declarations(frame.context, node.value):
        return [each for declaration in declarations for each in _variable(frame, declaration)]
    if isinstance(node.value, tree.Name) and frame.context.lookup(node.value) is None:
        return effects_of(
            unseen.not_understood(frame, node.value, f"the macro `{node.value.name}` is unseen")
        )
    return frame.effects(node.value)


def _record(frame: Frame, node: tree.Record) -> list[ir.Node]:
    is_alone = frame.context.item.parsed.expansion.text[node.end :].lstrip().startswith(";")
    if node.name is None and is_alone:
        return variables.local(frame, tree.VariableDecl(node.start, node.end, "", node, None, {}))
    return _declaration(frame, node)


def _declaration(frame: Frame, node: tree.Node) -> list[ir.Node]:
    """A local prototype must not hide the definition."""
    scope = frame.context.scope
    if not (isinstance(node, tree.FunctionDecl) and isinstance(scope.find(node.name.name), Overloads)):
        declare(node, frame.context.item, scope)
    return []


def _maybe(frame: Frame, node: tree.Maybe) -> list[ir.Node]:
    site, was_doubtful = frame.site(node), frame.is_doubtful
    frame.is_doubtful = True
    lowered = frame.statement(node.statement)
    frame.is_doubtful = was_doubtful
    if was_doubtful or not lowered:
        return lowered
    return [ir.If(code.unknown(BOOL, [], site), code.block(lowered), site=site)]


def _if(frame: Frame, node: tree.If) -> list[ir.Node]:
    with frame.inner_scope():
        setup = frame.statement(node.setup) if node.setup else []
        known = frame.context.integer(node.condition) if node.is_constexpr else None
        test = condition(frame, frame.expression(node.condition))
        known = code.integer_in(test) if known is None else known
        if known is not None:
            taken = node.then if known else node.otherwise
            return setup + (loops.substatement(frame, taken) if taken else [])
        then = code.block(loops.substatement(frame, node.then))
        otherwise = code.block(loops.substatement(frame, node.otherwise)) if node.otherwise else None
        return [*setup, ir.If(test, then, otherwise, site=frame.site(node))]


def _switch(frame: Frame, node: tree.Switch) -> list[ir.Node]:
    with frame.inner_scope():
        setup = frame.statement(node.setup) if node.setup else []
        operand = as_scalar(frame, frame.expression(node.value))
        value = convert(frame, operand, promoted(operand.type))
        groups = _case_groups(node.body)
        labels = [frame.expression(case.value) if case.value else None for case, _ in groups[1:]]
        numbers = [code.integer_in(label.value) if label else None for label in labels]
        is_known = all(
            label is None or number is not None for label, number in zip(labels, numbers, strict=True)
        )
        end = Target()
        frame.breaks.append(end)
        try:
            sequence(frame, groups[0][1])  # It is never run, but may declare something.
            bodies = [code.block(sequence(frame, statements)) for _, statements in groups[1:]]
        finally:
            frame.breaks.pop()
    site, scalar = frame.site(node), value.type or UNSEEN
    if not is_known:  # Any case may be the one.
        value = ir.Opaque(scalar, "the value of a case is unknown", [value], [], site=site)
        numbers = [None if label is None else index for index, label in enumerate(labels)]
    cases = [
        ir.Case(
            [] if number is None else [int(code.constant(scalar, number).value)],
            number is None,
            body,
            site=frame.site(case),
        )
        for number, body, (case, _) in zip(numbers, bodies, groups[1:], strict=True)
    ]
    switch = ir.Switch(value, cases, site=site)
    return [*setup, ir.Block([switch], end.label) if end.label else switch]


def _case_groups(body: tree.Node) -> list[tuple[tree.Case, list[tree.Node]]]:
    """Each label with its statements. The first group has what precedes all labels."""
    groups: list[tuple[tree.Case, list[tree.Node]]] = [(tree.Case(body.start, body.start, None), [])]
    for node in _flattened(body.statements if isinstance(body, tree.Block) else [body]):
        if isinstance(node, tree.Case):
            groups.append((node, []))
        elif _holds_case(node):
            raise Unsupported("a case lies within another statement")
        else:
            groups[-1][1].append(node)
    return groups


def _holds_case(node: tree.Node) -> bool:
    if isinstance(node, (tree.Block, tree.If, tree.Loop, tree.Maybe, tree.Try)):
        return any(map(_holds_case, tree.children(node)))
    return isinstance(node, tree.Case)


def _jump(frame: Frame, node: tree.Jump) -> list[ir.Node]:
    site = frame.site(node)
    if node.kind is tree.JumpKind.RETURN:
        # A local that the result is made from may have been moved into it.
        result = returning(frame, node) if node.value else []
        is_moved = frame.live and node.value and is_object(frame.returns or VOID)
        kept = (
            [frame.places.get(each) for each in unseen.variables_in(frame, node.value)]
            if is_moved and node.value
            else []
        )
        ending = [local for local in frame.live if local.place not in kept]
        return [*result, *_destroyed(frame, ending), frame.exit.leave(site)]
    if node.kind is tree.JumpKind.THROW:
        return [ir.Intrinsic(None, Primitive.EXIT, [], site=site)]
    if node.kind is tree.JumpKind.GOTO:
        if node.label not in frame.labels:
            raise Unsupported(f"`goto {node.label}` goes back, or into a block")
        return [frame.labels[node.label].leave(site)]
    targets = frame.breaks if node.kind is tree.JumpKind.BREAK else frame.continues
    if not targets:
        raise Unsupported(f"`{node.kind}` is outside any loop")
    is_break = node.kind is tree.JumpKind.BREAK
    ending = [
        local for local in frame.live if (local.breaks if is_break else local.continues) >= len(targets)
    ]
    return [*_destroyed(frame, ending), targets[-1].leave(site)]


def returning(frame: Frame, node: tree.Jump) -> list[ir.Node]:
    assert node.value
    operand, site = frame.expression(node.value), frame.site(node)
    type = frame.returns or deduce_result(frame, operand)
    result = frame.result
    if result is None:
        return effects_of(operand)
    if type.kind is TypeKind.REFERENCE:
        return [store(result, address_of(referred(frame, operand, type.value_type)), site)]
    if not is_object(type):
        return [store(result, convert(frame, operand, type), site)]
    if _is_own_local(operand) and operand.type.key == type.key:
        return copy_bytes(result.at(site), operand)
    return initialize(frame, result.at(site), operand)


def _is_own_local(operand: Operand) -> bool:
    """It ends with the call, so it can be moved."""
    return isinstance(operand.address, ir.Address) and isinstance(operand.address.target, ir.Variable)


_HANDLERS: dict[type, Callable[[Frame, Any], list[ir.Node]]] = {
    tree.Block: _block,
    tree.Expression: _expression,
    tree.VariableDecl: _variable,
    tree.Maybe: _maybe,
    tree.If: _if,
    tree.Loop: loops.loop,
    tree.Switch: _switch,
    tree.Jump: _jump,
    tree.Try: lambda frame, node: frame.statement(node.body),
    tree.Record: _record,
    **dict.fromkeys((tree.Enum, tree.Alias, tree.Using, tree.FunctionDecl), _declaration),
}
