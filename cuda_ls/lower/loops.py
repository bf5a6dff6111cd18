"""`for`, `while`, `do` and the `for` over a range."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import BOOL
from cuda_ls.lower import assignments, code, operands, operators, unseen, variables
from cuda_ls.lower.conversions import as_scalar, condition
from cuda_ls.lower.frame import Frame, Target
from cuda_ls.lower.initialization import materialize
from cuda_ls.lower.layouts import is_object
from cuda_ls.lower.operands import Braced, Operand, Unsupported, effects_of, load, new_variable, number
from cuda_ls.sema.calls import methods_for
from cuda_ls.sema.entities import Variable
from cuda_ls.sema.types import SIZE_T, UNKNOWN, TypeKind, array_of
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


def substatement(frame: Frame, node: tree.Node) -> list[ir.Node]:
    with frame.inner_scope():
        return frame.statement(node)


def loop(frame: Frame, node: tree.Loop) -> list[ir.Node]:
    with frame.inner_scope():
        if node.over:
            return _over_range(frame, node, node.over)
        setup = frame.statement(node.setup) if node.setup else []
        test = condition(frame, frame.expression(node.condition)) if node.condition else None
        step = frame.effects(node.step) if node.step else []
        return _assemble(frame, node, setup, test, [], step)


def _assemble(
    frame: Frame,
    node: tree.Loop,
    setup: list[ir.Node],
    test: ir.Expression | None,
    first: list[ir.Node],
    step: list[ir.Node],
) -> list[ir.Node]:
    """`first` starts each round."""
    end, next_round = Target(), Target()
    frame.breaks.append(end)
    frame.continues.append(next_round)
    statements = first + substatement(frame, node.body)
    frame.breaks.pop()
    frame.continues.pop()
    body = ir.Block(statements, next_round.label) if next_round.label else code.block(statements)
    known = code.integer_in(test)
    if known == 0 and not node.tests_first:  # `do { ... } while (0)`
        lowered = body
    else:
        later = code.block(step) if step else None
        lowered = ir.Loop(None if known else test, body, later, node.tests_first, site=frame.site(node))
    return [ir.Block([*setup, lowered], end.label) if setup or end.label else lowered]


def _over_range(frame: Frame, node: tree.Loop, over: tree.Node) -> list[ir.Node]:
    site = frame.site(over)
    setup: list[ir.Node] = []
    whole = frame.expression(over)
    if isinstance(whole, Braced) and whole.elements:
        whole = materialize(
            frame, whole, array_of(whole.elements[0].type.decayed.unqualified, len(whole.elements))
        )
    ends = _ends(frame, whole, setup, site)
    if ends is None:
        reason = f"the range `{whole.type}` is unseen"
        setup += effects_of(unseen.operation(reason, [whole], UNKNOWN, site))
        first = _declare(frame, node.setup, operands.unseen_value(reason, site))
        return _assemble(frame, node, setup, ir.Opaque(BOOL, reason, [], [], site=site), first, [])
    position, end = (_held(frame, each, setup) for each in ends)
    test = condition(frame, operators.binary(frame, "!=", position, end, site))
    first = _declare(frame, node.setup, operators.unary(frame, "*", position, site))
    step = effects_of(assignments.step(frame, "++", position, site, is_used=False))
    return _assemble(frame, node, setup, test, first, step)


def _ends(frame: Frame, whole: Operand, setup: list[ir.Node], site: Site | None) -> list[Operand] | None:
    type = whole.type
    if type.kind is TypeKind.ARRAY and type.length is not None:
        start = as_scalar(frame, operands.reusable(whole, setup))
        return [start, operators.binary(frame, "+", start, number(SIZE_T, type.length, site), site)]
    found = [methods_for(frame.context, whole.typed, name, (), []) for name in ("begin", "end")]
    if not all(found):
        return None
    whole = operands.reusable(whole, setup)
    return [frame.invoke(candidates[0], whole, [], site) for candidates in found]


def _held(frame: Frame, iterator: Operand, setup: list[ir.Node]) -> Operand:
    if is_object(iterator.type):
        copy = operands.reusable(materialize(frame, iterator, iterator.type), setup)
        copy.is_lvalue = True
        return copy
    variable, place = new_variable(iterator.type.unqualified, "", iterator.site)
    setup.append(ir.Declare(variable, load(iterator), site=iterator.site))
    return place


def _declare(frame: Frame, setup: tree.Node | None, element: Operand) -> list[ir.Node]:
    """The loop's variable, and the names of a structured binding after it."""
    nodes = setup.statements if isinstance(setup, tree.Block) else []
    if not nodes or not isinstance(first := nodes[0], tree.VariableDecl):
        raise Unsupported("the variable of a loop is not understood")
    variable = Variable(frame.context.type_of(first.type), frame.context.site(first), first)
    frame.declare(first.name, variable)
    statements = variables.define(frame, variable, element)
    return statements + [each for node in nodes[1:] for each in frame.statement(node)]
