"""Mends what the grammar, which does not know which names are types, has parsed the wrong way."""

from dataclasses import replace

from cuda_ls.sema.context import Context
from cuda_ls.sema.entities import Class, Declared, Field, Variable
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.lookup import find
from cuda_ls.sema.types import UNKNOWN, Constant, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.operators import PRECEDENCE

_UNARY_OR_BINARY = ("-", "+", "*", "&")

_Chain = list[tuple[str, tree.Node]]
"""Operands in the order of the text, each with the operator before it."""


def as_meant(context: Context, node: tree.Node) -> tree.Node:
    """`(real)-x * y` has a cast, `(n) - x * y` has none, and `sizeof(a[0])` may have an element."""
    if isinstance(node, tree.Derived) and node.kind is tree.Derivation.ARRAY:
        index = node.length or tree.Literal(node.end, node.end, 0, "int")
        return tree.Index(node.start, node.end, as_meant(context, node.inner), index)
    if not (
        isinstance(node, (tree.Cast, tree.Unary)) or (isinstance(node, tree.Binary) and node.may_be_misparsed)
    ):
        return node
    chain = _with_casts(context, _chain(context, node, ""))
    return node if _operands(node) == [operand for _, operand in chain] else _regrouped(context, chain)


def as_declarations(context: Context, node: tree.Node) -> list[tree.VariableDecl]:
    """The variables of `tile<32> warp = ...`, which the grammar may read as two comparisons."""
    if not isinstance(node, tree.Binary) or node.operator not in (">", ","):
        return _in_parentheses(context, node)
    (_, name), *rest = _chain(context, node, "")
    template = find(context, name) if isinstance(name, tree.Name) and rest[0][0] == "<" else None
    is_alias = isinstance(template, Declared) and isinstance(template.node, tree.Alias)
    operators = [operator for operator, _ in rest]
    is_of_library = template is None and isinstance(name, tree.Name) and name.scope and operators[0] == "<"
    is_template = is_alias or is_of_library or isinstance(template, Class)
    if not (isinstance(name, tree.Name) and ">" in operators and is_template):
        return []
    closing = operators.index(">")
    starts = [0, *(position for position in range(closing) if operators[position] == ",")]
    ends = [*starts[1:], closing]
    arguments = [_regrouped(context, rest[start:end]) for start, end in zip(starts, ends, strict=True)]
    declared = [_declarator(replace(name, arguments=arguments), operand) for _, operand in rest[closing:]]
    return [each for each in declared if each] if all(declared) else []


def _in_parentheses(context: Context, node: tree.Node) -> list[tree.VariableDecl]:
    """`int (*f)(long) = g` and `float (&rows)[4] = a` may be read as assignments to what a call gives."""
    head, initial = (node.target, node.value) if isinstance(node, tree.Assign) else (node, None)
    suffixes: list[tree.Index | tree.Call] = []
    while isinstance(head, (tree.Index, tree.Call)):
        suffixes.append(head)
        head = head.base if isinstance(head, tree.Index) else head.callee
    if len(suffixes) < 2 or not (isinstance(head, tree.Builtin) or _is_type(context, head)):
        return []
    inner = suffixes.pop()
    if not (isinstance(inner, tree.Call) and [type(each) for each in inner.arguments] == [tree.Unary]):
        return []
    for suffix in suffixes:
        head = tree.Derived(node.start, suffix.end, tree.Derivation.ARRAY, head)
        if isinstance(suffix, tree.Index):
            head.length = suffix.index
        else:
            head.kind, head.parameters = tree.Derivation.FUNCTION, suffix.arguments.copy
    declared = _declarator(head, inner.arguments[0], initial)
    return [declared] if declared else []


def _declarator(
    type: tree.Node, node: tree.Node, initial: tree.Node | None = None
) -> tree.VariableDecl | None:
    start, end = type.start, node.end
    if isinstance(node, tree.Assign):
        return _declarator(type, node.target, node.value)
    if isinstance(node, tree.Call):
        arguments = tree.Braces(
            node.callee.end, end, node.arguments, len(node.arguments), in_parentheses=True
        )
        return _declarator(type, node.callee, arguments)
    if isinstance(node, tree.Index):
        return _declarator(
            tree.Derived(start, end, tree.Derivation.ARRAY, type, node.index), node.base, initial
        )
    if isinstance(node, tree.Unary) and node.operator in ("*", "&"):
        return _declarator(
            tree.Derived(start, end, tree.Derivation(node.operator), type), node.operand, initial
        )
    return (
        tree.VariableDecl(node.start, end, node.name, type, initial, {})
        if isinstance(node, tree.Name)
        else None
    )


def _operands(node: tree.Node) -> list[tree.Node]:
    """As the grammar has them."""
    if not isinstance(node, tree.Binary):
        return [node]
    left, right = node.left, node.right
    first = _operands(left) if left.start == node.start else [left]
    return first + (_operands(right) if right.end == node.end else [right])


def _chain(context: Context, node: tree.Node, before: str) -> _Chain:
    """The tree keeps no parentheses, but an operand within some ends short of its operation."""
    if not isinstance(node, tree.Binary):
        return _without_false_cast(context, before, node)
    left, right, operator = node.left, node.right, node.operator
    first = _chain(context, left, before) if left.start == node.start else [(before, left)]
    return first + (_chain(context, right, operator) if right.end == node.end else [(operator, right)])


def _without_false_cast(context: Context, before: str, node: tree.Node) -> _Chain:
    if not isinstance(node, (tree.Cast, tree.Unary)) or node.operand.end != node.end:
        return [(before, node)]
    if isinstance(node, tree.Cast) and (right := _right_operand(context, node)):
        operator, operand = right
        rest = _chain(context, operand, operator) if operand.end == node.end else [right]
        return [(before, node.type), *rest]
    # In `-(n) - x`, the sign belongs to the first operand alone.
    (_, first), *rest = _without_false_cast(context, before, node.operand)
    return [(before, replace(node, operand=first, end=first.end + 1) if rest else node), *rest]


def _right_operand(context: Context, cast: tree.Cast) -> tuple[str, tree.Node] | None:
    """With its operator, if the cast's type is really the left one."""
    rest = cast.operand
    if not (
        isinstance(cast.type, tree.Name)
        and isinstance(rest, tree.Unary)
        and rest.operator in _UNARY_OR_BINARY
    ):
        return None
    if rest.operator == "&" and isinstance(rest.operand, tree.Unary) and rest.operand.operator == "&":
        return "&&", rest.operand.operand
    is_value = isinstance(context.lookup(cast.type), (Variable, Field, Constant))
    return (rest.operator, rest.operand) if is_value else None


def _with_casts(context: Context, chain: _Chain) -> _Chain:
    mended: _Chain = []
    for operator, operand in chain:
        if mended and operator in _UNARY_OR_BINARY and _is_type(context, type := mended[-1][1]):
            unary = tree.Unary(*_extent(context, operand, operand), operator, operand)
            mended[-1] = mended[-1][0], tree.Cast(*_extent(context, type, operand), type, unary)
        else:
            mended.append((operator, operand))
    return mended


def _is_type(context: Context, node: tree.Node) -> bool:
    if not isinstance(node, tree.Name):
        return False
    entity = context.lookup(node) or (
        None if node.scope else library_type(node.name, context.item.macros.platform)
    )
    return isinstance(entity, Type) and entity is not UNKNOWN


def _regrouped(context: Context, chain: _Chain) -> tree.Node:
    """Split at the last of the operators that bind least."""
    if len(chain) == 1:
        return chain[0][1]
    split = min(range(len(chain) - 1, 0, -1), key=lambda position: PRECEDENCE.get(chain[position][0], -1))
    left, right = _regrouped(context, chain[:split]), _regrouped(context, chain[split:])
    return tree.Binary(*_extent(context, left, right), chain[split][0], left, right)


def _extent(context: Context, first: tree.Node, last: tree.Node) -> tuple[int, int]:
    """From one node to another, with the parentheses that open or close between them."""
    text, start, end = context.item.parsed.expansion.text, first.start, last.end
    for _ in range(text.count(")", first.end, last.start)):
        start = max(text.rfind("(", 0, start), 0)
    for _ in range(text.count("(", start, end) - text.count(")", start, end)):
        end = text.find(")", end) + 1 or end
    return start, end
