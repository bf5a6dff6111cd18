"""Names and expressions."""

from functools import cache, partial

from tree_sitter import Node as Syntax

from cuda_ls.syntax import tree
from cuda_ls.syntax.literals import parse_character, parse_number
from cuda_ls.syntax.lower_base import Lowering, lowers
from cuda_ls.syntax.masking import INCLUDED, UNKNOWN_TEXT
from cuda_ls.syntax.scan import FROM_STAND_INS

_LONGEST_LIST = 64
_READ_ONLY_METHODS = {"size", "data", "get", "begin", "end", "empty", "at"}
_CASTS = {"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"}
_SPELLED_OUT = {
    "and": "&&",
    "or": "||",
    "not": "!",
    "bitand": "&",
    "bitor": "|",
    "xor": "^",
    "not_eq": "!=",
    "compl": "~",
}


@lowers("identifier", "type_identifier", "field_identifier", "namespace_identifier", "this")
def _identifier(lowering: Lowering, node: Syntax) -> tree.Node:
    start, end = node.start_byte, node.end_byte
    name = lowering.text[start:end]
    if lowering.masked[start : start + 1] == UNKNOWN_TEXT != name[:1]:
        return lowering.damaged(node, is_error=False)
    if name != INCLUDED and lowering.masked[start:end] == INCLUDED:  # The elements of a very long table.
        return tree.Damaged(start, end, [INCLUDED], is_error=False)
    return tree.Name(start, end, name) if name != INCLUDED else lowering.damaged(node)


@lowers("operator_name", "destructor_name")
def _special_name(lowering: Lowering, node: Syntax) -> tree.Node:
    return tree.Name(node.start_byte, node.end_byte, "".join(lowering.source(node).split()))


@lowers("template_type", "template_function", "template_method")
def _template_name(lowering: Lowering, node: Syntax) -> tree.Node:
    name, *rest = node.named_children
    arguments = [lowering.lower(argument) for argument in rest[-1].named_children] if rest else []
    return tree.Name(node.start_byte, node.end_byte, lowering.source(name), None, arguments)


@lowers("qualified_identifier")
def _qualified(lowering: Lowering, node: Syntax) -> tree.Node:
    scope = lowering.optional(node, "scope") or tree.Name(node.start_byte, node.start_byte, "")
    name = lowering.field(node, "name")
    if isinstance(name, tree.Damaged):  # Only the scope is still to be searched for names.
        before = lowering.damaged_range(node.start_byte, name.start)
        return tree.Damaged(
            node.start_byte, node.end_byte, list(dict.fromkeys(before.names + name.names)), False
        )
    if not isinstance(name, tree.Name) or not isinstance(scope, tree.Name):
        return lowering.damaged(node, is_error=False)
    outermost = name
    while outermost.scope:
        outermost = outermost.scope
    outermost.scope = scope
    name.start = node.start_byte
    return name


@lowers("dependent_name", "dependent_type")
def _last_child(lowering: Lowering, node: Syntax) -> tree.Node:
    return lowering.lower(node.named_children[-1])


@lowers("parenthesized_expression")
def _parenthesized(lowering: Lowering, node: Syntax) -> tree.Node:
    inner = lowering.lower(node.named_children[0])
    if lowering.text[node.start_byte] != "{":
        return inner
    elements = [inner]  # Masking turned `<<<{x, y}, ...>>>` into a comma expression.
    while isinstance(last := elements[-1], tree.Binary) and last.operator == ",":
        elements[-1:] = last.left, last.right
    return tree.Braces(node.start_byte, node.end_byte, elements, len(elements))


@lowers("number_literal")
def _number(lowering: Lowering, node: Syntax) -> tree.Node:
    start, end = node.start_byte, node.end_byte
    sign = lowering.text[start] in "+-"
    number = parse_number(lowering.text[start + sign : end])
    if number is None:
        return lowering.damaged(node, is_error=False)
    literal = tree.Literal(start + sign, end, *number)
    return tree.Unary(start, end, lowering.text[start], literal) if sign else literal


@lowers("true", "false")
def _boolean(_: Lowering, node: Syntax) -> tree.Node:
    return tree.Literal(node.start_byte, node.end_byte, int(node.type == "true"), "bool")


@lowers("null")
def _null(_: Lowering, node: Syntax) -> tree.Node:
    return tree.Literal(node.start_byte, node.end_byte, 0, "null")


@lowers("char_literal")
def _character(lowering: Lowering, node: Syntax) -> tree.Node:
    return tree.Literal(
        node.start_byte, node.end_byte, *parse_character(lowering.source(node).translate(FROM_STAND_INS))
    )


@lowers("string_literal", "concatenated_string", "raw_string_literal")
def _string(lowering: Lowering, node: Syntax) -> tree.Node:
    return tree.Literal(node.start_byte, node.end_byte, lowering.source(node)[1:-1], "string")


@lowers("binary_expression", "comma_expression")
def _binary(lowering: Lowering, node: Syntax) -> tree.Node:
    left, operator, right = node.children
    name = _SPELLED_OUT.get(operator.type, operator.type)
    if name == ">":  # It may stand for a `<`: see `rereading`.
        name = lowering.text[operator.start_byte]
    lowered = tree.Binary(node.start_byte, node.end_byte, name, lowering.lower(left), lowering.lower(right))
    lowered.may_be_misparsed = _may_be_cast(lowered.left, left) or _may_be_cast(lowered.right, right)
    if name == ">>":  # Perhaps `std::cin >> n`.
        lowering.note_change(lowered.right)
    return lowered


def _may_be_cast(operand: tree.Node, written: Syntax) -> bool:
    if isinstance(operand, tree.Binary):
        return operand.may_be_misparsed and operand.start == written.start_byte
    if isinstance(operand, (tree.Cast, tree.Unary)):
        is_doubtful = isinstance(operand, tree.Cast) and isinstance(operand.type, tree.Name)
        return isinstance(operand.operand, tree.Cast) or (
            is_doubtful and isinstance(operand.operand, tree.Unary)
        )
    return isinstance(operand, tree.Name) and operand.start != written.start_byte


@lowers("assignment_expression")
def _assignment(lowering: Lowering, node: Syntax) -> tree.Node:
    left, operator, right = node.children
    target = lowering.lower(left)
    lowering.note_change(target)
    return tree.Assign(
        node.start_byte,
        node.end_byte,
        operator.type.removesuffix("=").removesuffix("_eq"),
        target,
        lowering.lower(right),
    )


@lowers("unary_expression", "pointer_expression", "update_expression")
def _unary(lowering: Lowering, node: Syntax) -> tree.Node:
    first, second = node.children
    is_postfix = first.is_named
    operator = f"x{second.type}" if is_postfix else _SPELLED_OUT.get(first.type, first.type)
    operand = lowering.lower(first if is_postfix else second)
    if operator == "&" or len(operator) > 1:
        lowering.note_change(operand)
    return tree.Unary(node.start_byte, node.end_byte, operator, operand)


@lowers("conditional_expression")
def _conditional(lowering: Lowering, node: Syntax) -> tree.Node:
    parts = [lowering.field(node, name) for name in ("condition", "consequence", "alternative")]
    return tree.Conditional(node.start_byte, node.end_byte, *parts)


@lowers("fold_expression")
def _fold(lowering: Lowering, node: Syntax) -> tree.Node:
    """It runs for each element of a pack, which may be empty. Its value is unknown."""
    start, end = node.start_byte, node.end_byte
    exactly = cache(partial(_exact_fold, lowering, node))
    if not lowering.holds_code(start, end):
        damaged = lowering.damaged(node, is_error=False)
        damaged.exactly = exactly
        return damaged
    unknown = tree.Damaged(start, start, [], is_error=False, exactly=exactly)
    operands = [lowering.lower(operand) for operand in node.named_children]
    done = operands[0] if len(operands) == 1 else tree.Binary(start, end, ",", operands[0], operands[-1])
    return tree.Conditional(start, end, unknown, done, unknown)


def _exact_fold(lowering: Lowering, node: Syntax) -> tree.Node:
    start, end = node.start_byte, node.end_byte
    if node.type == "parameter_pack_expansion":
        return _exact_expansion(lowering, node)
    sides = [node.child_by_field_name(name) for name in ("left", "right")]
    left, right = (lowering.lower(side) if side and side.is_named else None for side in sides)
    operator = lowering.source(node.child_by_field_name("operator"))
    return tree.Fold(start, end, _SPELLED_OUT.get(operator, operator), left, right)


@lowers("call_expression")
def _call(lowering: Lowering, node: Syntax) -> tree.Node:
    function, *rest = node.named_children
    callee = lowering.lower(function)
    arguments = [lowering.lower(argument) for argument in rest[-1].named_children]
    if isinstance(callee, tree.Name) and callee.name in _CASTS and callee.arguments and len(arguments) == 1:
        return tree.Cast(node.start_byte, node.end_byte, callee.arguments[0], arguments[0])
    launch = [lowering.lower(argument) for argument in rest[0].named_children] if len(rest) > 1 else None
    if isinstance(callee, tree.Member) and callee.name.name not in _READ_ONLY_METHODS:
        lowering.note_change(tree.Index(0, 0, callee.owner, callee))
    elif isinstance(callee, tree.Name) and callee.name == "swap":
        for argument in arguments:
            lowering.note_change(argument)
    return tree.Call(node.start_byte, node.end_byte, callee, arguments, launch)


@lowers("field_expression")
def _member(lowering: Lowering, node: Syntax) -> tree.Node:
    owner, operator, field = node.children
    name = lowering.lower(field)
    if not isinstance(name, tree.Name):
        return lowering.damaged(node, is_error=False)
    return tree.Member(node.start_byte, node.end_byte, lowering.lower(owner), name, operator.type == "->")


@lowers("subscript_expression")
def _subscript(lowering: Lowering, node: Syntax) -> tree.Node:
    base, indices = node.named_children
    if indices.named_child_count != 1:
        return lowering.damaged(node, is_error=False)
    return tree.Index(
        node.start_byte, node.end_byte, lowering.lower(base), lowering.lower(indices.named_children[0])
    )


@lowers("cast_expression", "compound_literal_expression")
def _cast(lowering: Lowering, node: Syntax) -> tree.Node:
    return tree.Cast(
        node.start_byte, node.end_byte, lowering.field(node, "type"), lowering.field(node, "value")
    )


@lowers("sizeof_expression")
def _sizeof(lowering: Lowering, node: Syntax) -> tree.Node:
    if node.children[1].type == "...":
        pack = node.named_children[-1]
        name = tree.Name(pack.start_byte, pack.end_byte, lowering.source(pack))
        return tree.SizeOfPack(node.start_byte, node.end_byte, name)
    return tree.SizeOf(node.start_byte, node.end_byte, lowering.lower(node.named_children[-1]))


@lowers("offsetof_expression")
def _offsetof(lowering: Lowering, node: Syntax) -> tree.Node:
    def exactly() -> tree.Node:
        start, end = node.start_byte, node.end_byte
        pointer = tree.Derived(start, end, tree.Derivation.POINTER, lowering.field(node, "type"))
        null = tree.Cast(start, end, pointer, tree.Literal(start, end, 0, "null"))
        name = tree.Name(start, end, lowering.source(node.child_by_field_name("member")))
        address = tree.Unary(start, end, "&", tree.Member(start, end, null, name, through_pointer=True))
        return tree.Cast(start, end, tree.Builtin(start, end, "unsigned long"), address)

    damaged = lowering.damaged(node, is_error=False)
    damaged.exactly = exactly
    return damaged


@lowers("alignof_expression")
def _alignof(lowering: Lowering, node: Syntax) -> tree.Node:
    return tree.AlignOf(node.start_byte, node.end_byte, lowering.field(node, "type"))


@lowers("parameter_pack_expansion")
def _pack_expansion(lowering: Lowering, node: Syntax) -> tree.Node:
    is_code = lowering.holds_code(node.start_byte, node.end_byte)
    return _fold(lowering, node) if is_code else _exact_expansion(lowering, node)


def _exact_expansion(lowering: Lowering, node: Syntax) -> tree.Node:
    start, end = node.start_byte, node.end_byte
    return tree.PackExpansion(start, end, lowering.field(node, "pattern"), lowering.doubt(start, end).names)


def _table(lowering: Lowering, node: Syntax) -> list[tree.Node]:
    return [lowering.lower(child) for child in node.named_children]


@lowers("initializer_list", "argument_list")
def _braces(lowering: Lowering, node: Syntax) -> tree.Node:
    start, end, length = node.start_byte, node.end_byte, node.named_child_count
    in_parentheses = lowering.text[start] == "("
    if length > _LONGEST_LIST and not lowering.holds_code(start, end):
        if lowering.text.find(INCLUDED, start, end) >= 0:
            return tree.Braces(start, end, [], None, in_parentheses=in_parentheses)
        table = cache(partial(_table, lowering, node))
        return tree.Braces(start, end, [], length, table=table, in_parentheses=in_parentheses)
    elements: list[tree.Node] = []
    designators: list[str | None] = []
    for child in node.named_children:
        is_pair = child.type == "initializer_pair"
        elements.append(lowering.field(child, "value") if is_pair else lowering.lower(child))
        designators.append(lowering.source(child.named_children[0]).lstrip(". ") if is_pair else None)
    is_counted = not any(designators) and not any(
        isinstance(element, (tree.Damaged, tree.PackExpansion)) for element in elements
    )
    return tree.Braces(
        start,
        end,
        elements,
        length if is_counted else None,
        designators if any(designators) else None,
        in_parentheses=in_parentheses,
    )


@lowers("new_expression")
def _new(lowering: Lowering, node: Syntax) -> tree.Node:
    type = lowering.field(node, "type")
    length = None
    if declarator := node.child_by_field_name("declarator"):
        for _ in range(lowering.text.count("*", type.end, declarator.start_byte)):
            type = tree.Derived(type.start, type.end, tree.Derivation.POINTER, type)
        length = lowering.field(declarator, "length")
        if declarator.named_child_count > 1:
            type = tree.Derived(
                type.start,
                type.end,
                tree.Derivation.ARRAY,
                type,
                lowering.field(declarator.named_children[1], "length"),
            )
    arguments = lowering.optional(node, "arguments")
    placement = node.child_by_field_name("placement")
    place = next(iter(placement.named_children), None) if placement else None
    return tree.New(
        node.start_byte,
        node.end_byte,
        type,
        length,
        arguments if isinstance(arguments, tree.Braces) else None,
        placement is not None,
        partial(lowering.lower, place) if place and not lowering.source(place).endswith("nothrow") else None,
    )


@lowers("delete_expression")
def _delete(lowering: Lowering, node: Syntax) -> tree.Node:
    is_array = any(child.type == "[" for child in node.children)
    return tree.Delete(node.start_byte, node.end_byte, lowering.lower(node.named_children[-1]), is_array)


@lowers("gnu_asm_expression")
def _asm(lowering: Lowering, node: Syntax) -> tree.Node:
    def operands(name: str) -> list[tree.Node]:
        group = node.child_by_field_name(name)
        return [lowering.field(operand, "value") for operand in group.named_children] if group else []

    outputs = operands("output_operands")
    for output in outputs:
        lowering.note_change(output)
    code = node.child_by_field_name("assembly_code")
    group = node.child_by_field_name("output_operands")
    constraints = tuple(
        lowering.source(operand.child_by_field_name("constraint"))
        for operand in (group.named_children if group else ())
    )
    start, inputs = (code or node).start_byte, operands("input_operands")
    return tree.Asm(
        node.start_byte, node.end_byte, lowering.source(code), outputs, inputs, constraints, start
    )
