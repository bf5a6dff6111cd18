"""Variables, functions and lambdas."""

from functools import partial

from tree_sitter import Node as Syntax

from cuda_ls.syntax import tree
from cuda_ls.syntax.lower_base import Lowering, lowers
from cuda_ls.syntax.lower_types import apply_declarator, function_type, qualifiers_of, specifier
from cuda_ls.syntax.tree import Derivation

_KEYWORD_KINDS = {"storage_class_specifier", "type_qualifier", "virtual", "explicit_function_specifier"}


def _keywords(lowering: Lowering, node: Syntax, end: int) -> dict[str, str]:
    attributes = lowering.attributes(node.start_byte, end)
    for child in node.children:
        if child.type in _KEYWORD_KINDS:
            attributes[lowering.source(child)] = ""
    return attributes


def _variable(
    lowering: Lowering,
    node: Syntax,
    type: tree.Node,
    name: Syntax | None,
    initial: tree.Node | None,
    attributes: dict[str, str],
) -> tree.VariableDecl:
    where = name or node
    return tree.VariableDecl(
        where.start_byte, where.end_byte, "".join(lowering.source(name).split()), type, initial, attributes
    )


@lowers("declaration", "field_declaration")
def declaration(lowering: Lowering, node: Syntax) -> tree.Node:
    """A block that is no scope, with a node for each declarator."""
    base = specifier(lowering, node)
    declarators = node.children_by_field_name("declarator")
    attributes = _keywords(
        lowering,
        node,
        declarators[0].end_byte
        if node.type != "declaration" and declarators
        else _head_end(node, declarators),
    )
    declared: list[tree.Node] = [base] if isinstance(base, (tree.Record, tree.Enum)) else []
    if not declarators and isinstance(base, tree.Record) and base.name is None:
        declared.append(_variable(lowering, node, base, None, None, attributes))
    for declarator in declarators:
        if declarator.type == "operator_cast":
            base, declarator = specifier(lowering, declarator), declarator.named_children[-1]
        type, name, function = apply_declarator(lowering, base or tree.Builtin(0, 0, "void"), declarator)
        if name and name.type == "structured_binding_declarator":
            declared += _structured_binding(
                lowering, node, type, name, lowering.optional(declarator, "value")
            )
        elif function and not (lowering.in_function and (arguments := _as_arguments(lowering, function))):
            declared.append(function_head(lowering, node, type if base else None, name, function, attributes))
        else:
            initial = arguments if function else _initial_value(lowering, node, declarator)
            variable = _variable(lowering, node, type, name, initial, attributes)
            if (following := declarator.next_sibling) and following.type == "bitfield_clause":
                variable.width = lowering.lower(following.named_children[0])
            declared.append(variable)
    return tree.Block(node.start_byte, node.end_byte, declared, is_scope=False)


def _structured_binding(
    lowering: Lowering, node: Syntax, type: tree.Node, names: Syntax, value: tree.Node | None
) -> list[tree.VariableDecl]:
    """As C++ defines it: a hidden variable, and a reference to each of its fields by position."""
    whole = _variable(lowering, node, type, names, value, {})
    start, end = whole.start, whole.end
    reference = tree.Derived(start, end, Derivation.REFERENCE, tree.Builtin(start, end, "auto"))
    fields = [
        tree.Member(start, end, tree.Name(start, end, whole.name), tree.Name(start, end, str(n)), False)
        for n in range(names.named_child_count)
    ]
    return [
        whole,
        *[
            _variable(lowering, node, reference, name, field, {})
            for name, field in zip(names.named_children, fields, strict=True)
        ],
    ]


def _head_end(node: Syntax, declarators: list[Syntax]) -> int:
    """Where the first declarator's value starts: attributes beyond that belong to a lambda."""
    if not declarators:
        return node.start_byte
    value = declarators[0].child_by_field_name("value")
    return value.start_byte if value else declarators[0].end_byte


def _initial_value(lowering: Lowering, node: Syntax, declarator: Syntax) -> tree.Node | None:
    if declarator.type == "init_declarator":
        return lowering.optional(declarator, "value")
    if node.type == "declaration":
        return lowering.optional(node, "value")  # A declaration that is a condition.
    value = declarator.next_sibling
    if value and value.type == "=":
        value = value.next_sibling
    return (
        lowering.lower(value)
        if value and value.is_named and value.type != "bitfield_clause" and node.type == "field_declaration"
        else None
    )


def _as_arguments(lowering: Lowering, function: Syntax) -> tree.Braces | None:
    """The grammar reads `dim3 grid(n, m);` as a function. In a body, it nearly always is a variable."""
    group = function.child_by_field_name("parameters")
    if group is None or not group.named_children:
        return None
    arguments = []
    for parameter in group.named_children:
        argument = lowering.optional(parameter, "type")
        if not isinstance(argument, tree.Name) or parameter.children[0].type == "type_qualifier":
            return None
        declarator = parameter.child_by_field_name("declarator")
        if declarator and declarator.type == "identifier":
            return None
        arguments.append(_as_expression(lowering, argument, declarator, parameter))
    return tree.Braces(group.start_byte, group.end_byte, arguments, len(arguments), in_parentheses=True)


def _as_expression(
    lowering: Lowering, name: tree.Name, declarator: Syntax | None, parameter: Syntax
) -> tree.Node:
    """`n`, `n * m` and `f(n)`, read as parameters."""
    if declarator is None:
        return name
    start, end = parameter.start_byte, parameter.end_byte
    if declarator.type == "abstract_function_declarator" and not declarator.child_by_field_name("declarator"):
        arguments = _as_arguments(lowering, declarator)
        return tree.Call(start, end, name, arguments.elements if arguments else [])
    product: tree.Node = name
    inner: Syntax | None = declarator
    while inner and inner.type == "pointer_declarator":
        inner = inner.child_by_field_name("declarator")
        if inner and inner.type in ("identifier", "qualified_identifier"):
            return tree.Binary(start, end, "*", product, lowering.lower(inner))
    return tree.Damaged(start, end, [], is_error=False, is_expression=True)


def parameters(lowering: Lowering, group: Syntax | None) -> list[tree.VariableDecl]:
    variables = []
    for node in group.named_children if group else ():
        base = specifier(lowering, node) or lowering.damaged(node)
        declarator = node.child_by_field_name("declarator")
        type, name, function = apply_declarator(lowering, base, declarator)
        if function:
            type = function_type(lowering, type, function)
            type = tree.Derived(type.start, type.end, Derivation.POINTER, type)
        if not (isinstance(type, tree.Builtin) and type.name == "void"):
            attributes = {
                lowering.source(child): "" for child in node.children if child.type == "type_qualifier"
            }
            if node.type == "variadic_parameter_declaration":
                attributes["..."] = ""
            variables.append(
                _variable(lowering, node, type, name, lowering.optional(node, "default_value"), attributes)
            )
    return variables


def function_head(
    lowering: Lowering,
    node: Syntax,
    returns: tree.Node | None,
    name: Syntax | None,
    declarator: Syntax,
    attributes: dict[str, str],
) -> tree.FunctionDecl:
    lowered = lowering.lower(name) if name else None
    if not isinstance(lowered, tree.Name):
        lowered = tree.Name(declarator.start_byte, declarator.start_byte, "operator conversion")
    for child in declarator.named_children[1:]:
        if child.type == "trailing_return_type":
            returns = lowering.lower(child.named_children[0])
        elif child.type in ("noexcept", "virtual_specifier"):
            attributes = {**attributes, "noexcept" if child.type == "noexcept" else "virtual": ""}
    group = declarator.child_by_field_name("parameters")
    declared = parameters(lowering, group)
    is_variadic = bool(group and any(child.type == "..." for child in group.children))
    pack = declared.pop() if declared and "..." in declared[-1].attributes else None
    return tree.FunctionDecl(
        node.start_byte,
        node.end_byte,
        lowered,
        returns,
        declared,
        is_variadic or pack is not None,
        attributes,
        node.end_byte,
        None,
        pack=pack,
        qualifiers=qualifiers_of(lowering, declarator),
    )


@lowers("function_definition")
def _definition(lowering: Lowering, node: Syntax) -> tree.Node:
    base = specifier(lowering, node)
    outer, block = node.child_by_field_name("declarator"), node.child_by_field_name("body")
    if outer and outer.type == "operator_cast":
        base, outer = specifier(lowering, outer), outer.child_by_field_name("declarator")
    returns, name, declarator = apply_declarator(lowering, base or tree.Builtin(0, 0, "void"), outer)
    if declarator is None or declarator.has_error:
        return lowering.damaged(node)
    attributes = _keywords(lowering, node, declarator.end_byte)
    if lowering.in_function and attributes.keys() & {"__global__", "__device__"}:
        return lowering.damaged(node)
    if lowering.in_function and block:  # `FOR_EACH(i, n) { ... }`, with a macro that we cannot see
        head = lowering.damaged_range(node.start_byte, block.start_byte, is_error=False)
        first = len(lowering.changed)
        body = lowering.lower(block)
        return tree.Loop(
            node.start_byte, node.end_byte, None, head, None, body, set(lowering.changed[first:])
        )
    function = function_head(lowering, node, returns if base else None, name, declarator, attributes)
    if block is None:
        function.is_defaulted = node.named_children[-1].type == "default_method_clause"
        return function
    function.body_start, function.body = block.start_byte, _LazyBody(lowering, node, block)
    return function


class _LazyBody:
    __slots__ = ("_body", "_syntax")

    def __init__(self, lowering: Lowering, definition: Syntax, block: Syntax) -> None:
        self._syntax: tuple[Lowering, Syntax, Syntax] | None = lowering, definition, block
        self._body: tree.Body | None = None

    def __call__(self) -> tree.Body:
        if self._syntax:
            lowering, definition, block = self._syntax
            was_in_function, lowering.in_function = lowering.in_function, True
            first, first_unread = len(lowering.changed), len(lowering.unread)
            initializers, lowered = _initializers(lowering, definition), lowering.lower(block)
            # A line that was taken out may have left no statement to stand for it.
            for start, end in lowering.damaged_lines:
                is_shown = any(low <= start < high for low, high in lowering.unread[first_unread:])
                if isinstance(lowered, tree.Block) and lowered.start < start < lowered.end and not is_shown:
                    lowered.statements.insert(0, lowering.damaged_range(start, end))
            self._body = tree.Body(
                initializers, lowered, set(lowering.changed[first:]), lowering.unread[first_unread:]
            )
            lowering.in_function = was_in_function
            self._syntax = None  # Lets the parser's tree go.
        assert self._body
        return self._body


def _initializers(lowering: Lowering, definition: Syntax) -> tree.Initializers:
    found = []
    for group in definition.named_children:
        if group.type == "field_initializer_list" and group.has_error:
            lowering.damaged(group)
        elif group.type == "field_initializer_list":
            for initializer in group.named_children:
                name, arguments = (lowering.lower(initializer.named_children[index]) for index in (0, -1))
                if isinstance(name, tree.Name) and isinstance(arguments, tree.Braces):
                    found.append((name, arguments))
    return tree.Initializers(definition.start_byte, definition.end_byte, found)


def _capture(lowering: Lowering, node: Syntax) -> tree.Capture:
    name = node.child_by_field_name("left") or node
    by_reference = name.prev_sibling is not None and name.prev_sibling.type == "&"
    lowered = tree.Name(name.start_byte, name.end_byte, lowering.source(name))
    return tree.Capture(lowered, by_reference, lowering.optional(node, "right"))


@lowers("lambda_expression")
def _lambda(lowering: Lowering, node: Syntax) -> tree.Node:
    declarator, block = node.child_by_field_name("declarator"), node.child_by_field_name("body")
    introducer = node.named_children[0].named_children
    captures = [_capture(lowering, child) for child in introducer if child.type != "lambda_default_capture"]
    by_reference = any(lowering.source(child) == "&" for child in introducer)
    by_copy = any(lowering.source(child) == "=" for child in introducer)
    declared = parameters(lowering, declarator.child_by_field_name("parameters") if declarator else None)
    was_in_function, lowering.in_function = lowering.in_function, True
    first, first_unread = len(lowering.changed), len(lowering.unread)
    body = lowering.field(node, "body")
    lowering.in_function = was_in_function
    attributes = lowering.attributes(node.start_byte + 1, block.start_byte if block else node.end_byte)
    changed, unread = set(lowering.changed[first:]), lowering.unread[first_unread:]
    lowered = tree.Lambda(
        node.start_byte,
        node.end_byte,
        declared,
        body,
        attributes,
        changed,
        captures,
        by_reference,
        by_copy,
        unread,
    )
    for child in declarator.named_children if declarator else ():
        if child.type == "trailing_return_type":
            lowered.returns = partial(lowering.lower, child.named_children[0])
    if not was_in_function:
        lowering.lambdas.append(lowered)
    return lowered
