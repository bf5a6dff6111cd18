"""Types, declarators, variables, functions, classes and templates."""

from tree_sitter import Node as Syntax

from cuda_ls.syntax import tree
from cuda_ls.syntax.lower_base import MAX_NESTING, Lowering, lowers

_KEYWORD_KINDS = {"storage_class_specifier", "type_qualifier", "virtual"}
_DERIVATIONS = {
    f"{prefix}{name}_declarator": kind
    for prefix in ("", "abstract_")
    for name, kind in {
        "pointer": "*",
        "reference": "&",
        "array": "[",
        "function": "(",
        "parenthesized": "",
    }.items()
} | {"variadic_declarator": "", "attributed_declarator": "", "init_declarator": ""}
_BUILTIN_WORDS = {
    "void",
    "bool",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "unsigned",
    "signed",
    "auto",
}


@lowers("primitive_type", "sized_type_specifier", "placeholder_type_specifier")
def _builtin(lowering: Lowering, node: Syntax) -> tree.Node:
    start, end = node.start_byte, node.end_byte
    words = [word for word in lowering.text[start:end].split() if word not in ("const", "volatile")]
    if node.type == "placeholder_type_specifier":
        return tree.Builtin(start, end, "auto")
    if len(words) == 1 and words[0] not in _BUILTIN_WORDS:  # `size_t` and its kin
        return tree.Name(start, end, words[0])
    if "double" in words:
        return tree.Builtin(start, end, "long double" if "long" in words else "double")
    sign = (
        ["unsigned"] if "unsigned" in words else ["signed"] if "signed" in words and "char" in words else []
    )
    rest = [word for word in words if word not in ("signed", "unsigned", "int")] or ["int"]
    return tree.Builtin(start, end, " ".join(sign + rest))


@lowers("decltype")
def _decltype(lowering: Lowering, node: Syntax) -> tree.Node:
    return tree.Decltype(node.start_byte, node.end_byte, lowering.lower(node.named_children[0]))


@lowers("type_descriptor")
def _type_descriptor(lowering: Lowering, node: Syntax) -> tree.Node:
    return _declare(lowering, lowering.field(node, "type"), node.child_by_field_name("declarator"))[0]


def _declare(
    lowering: Lowering, type: tree.Node, declarator: Syntax | None
) -> tuple[tree.Node, Syntax | None, Syntax | None]:
    """Apply a declarator to a type. Gives the type, the name and, for a function, its own declarator.

    For a function, the type is what it returns.
    """
    function: Syntax | None = None
    depth = 0
    while declarator and (kind := _DERIVATIONS.get(declarator.type)) is not None:
        depth += 1
        if depth % MAX_NESTING == 0:
            type = tree.Damaged(type.start, type.end, [], is_error=False)
        if function and kind:
            type, function = tree.Derived(type.start, type.end, "(", type), None
        if kind == "(":
            function = declarator
        elif kind:
            length = lowering.optional(declarator, "size") if kind == "[" else None
            type = tree.Derived(type.start, declarator.end_byte, kind, type, length)
        inner = declarator.child_by_field_name("declarator")
        if inner is None and kind in ("", "&"):
            inner = next(iter(declarator.named_children), None)
        declarator = inner
    return type, declarator, function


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
) -> tree.Variable:
    where = name or node
    return tree.Variable(
        where.start_byte, where.end_byte, "".join(lowering.source(name).split()), type, initial, attributes
    )


@lowers("declaration", "field_declaration")
def declaration(lowering: Lowering, node: Syntax) -> tree.Node:
    """A block that is no scope, with a node for each declarator."""
    base = lowering.optional(node, "type")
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
        type, name, function = _declare(lowering, base or tree.Builtin(0, 0, "void"), declarator)
        if name and name.type == "structured_binding_declarator":
            declared += _structured_binding(
                lowering, node, type, name, lowering.optional(declarator, "value")
            )
        elif function and not (lowering.in_function and (arguments := _as_arguments(lowering, function))):
            declared.append(_function(lowering, node, type if base else None, name, function, attributes))
        else:
            initial = arguments if function else _initial_value(lowering, node, declarator)
            own = attributes
            if (following := declarator.next_sibling) and following.type == "bitfield_clause":
                own = {**attributes, "bitfield": ""}
            declared.append(_variable(lowering, node, type, name, initial, own))
    return tree.Block(node.start_byte, node.end_byte, declared, is_scope=False)


def _structured_binding(
    lowering: Lowering, node: Syntax, type: tree.Node, names: Syntax, value: tree.Node | None
) -> list[tree.Variable]:
    """As C++ defines it: a hidden variable, and a reference to each of its fields by position."""
    whole = _variable(lowering, node, type, names, value, {})
    start, end = whole.start, whole.end
    reference = tree.Derived(start, end, "&", tree.Builtin(start, end, "auto"))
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
    return tree.Braces(group.start_byte, group.end_byte, arguments, len(arguments))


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
    return tree.Damaged(start, end, [], is_error=False)


def parameters(lowering: Lowering, group: Syntax | None) -> list[tree.Variable]:
    variables = []
    for node in group.named_children if group else ():
        base = lowering.field(node, "type")
        declarator = node.child_by_field_name("declarator")
        type, name, function = _declare(lowering, base, declarator)
        if function:
            type = tree.Derived(type.start, type.end, "*", tree.Derived(type.start, type.end, "(", type))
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


def _function(
    lowering: Lowering,
    node: Syntax,
    returns: tree.Node | None,
    name: Syntax | None,
    declarator: Syntax,
    attributes: dict[str, str],
) -> tree.Function:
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
    if declared and "..." in declared[-1].attributes:
        declared, is_variadic = declared[:-1], True
    return tree.Function(
        node.start_byte,
        node.end_byte,
        lowered,
        returns,
        declared,
        is_variadic,
        attributes,
        node.end_byte,
        None,
    )


@lowers("function_definition")
def _definition(lowering: Lowering, node: Syntax) -> tree.Node:
    base = lowering.optional(node, "type")
    outer, block = node.child_by_field_name("declarator"), node.child_by_field_name("body")
    if outer and outer.type == "operator_cast":
        base, outer = lowering.field(outer, "type"), outer.child_by_field_name("declarator")
    returns, name, declarator = _declare(lowering, base or tree.Builtin(0, 0, "void"), outer)
    if declarator is None or declarator.has_error:
        return lowering.damaged(node)
    if lowering.in_function and block:  # `FOR_EACH(i, n) { ... }`, with a macro that we cannot see
        head = lowering.damaged_range(node.start_byte, block.start_byte, is_error=False)
        first = len(lowering.changed)
        body = lowering.lower(block)
        return tree.Loop(
            node.start_byte, node.end_byte, None, head, None, body, set(lowering.changed[first:])
        )
    attributes = _keywords(lowering, node, declarator.end_byte)
    function = _function(lowering, node, returns if base else None, name, declarator, attributes)
    if block is None:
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
            first = len(lowering.changed)
            initializers = _initializers(lowering, definition)
            self._body = tree.Body(initializers, lowering.lower(block), set(lowering.changed[first:]))
            lowering.in_function = was_in_function
            self._syntax = None  # Lets the parser's tree go.
        assert self._body
        return self._body


def _initializers(lowering: Lowering, definition: Syntax) -> tree.Initializers:
    found = []
    for group in definition.named_children:
        if group.type == "field_initializer_list" and not group.has_error:
            for initializer in group.named_children:
                name, arguments = (lowering.lower(initializer.named_children[index]) for index in (0, -1))
                if isinstance(name, tree.Name) and isinstance(arguments, tree.Braces):
                    found.append((name, arguments))
    return tree.Initializers(definition.start_byte, definition.end_byte, found)


@lowers("lambda_expression")
def _lambda(lowering: Lowering, node: Syntax) -> tree.Node:
    declarator, block = node.child_by_field_name("declarator"), node.child_by_field_name("body")
    captures = [
        (lowering.source(capture.child_by_field_name("left")), lowering.field(capture, "right"))
        for capture in node.named_children[0].named_children
        if capture.type == "lambda_capture_initializer"
    ]
    declared = parameters(lowering, declarator.child_by_field_name("parameters") if declarator else None)
    was_in_function, lowering.in_function = lowering.in_function, True
    first = len(lowering.changed)
    body = lowering.field(node, "body")
    lowering.in_function = was_in_function
    attributes = lowering.attributes(node.start_byte + 1, block.start_byte if block else node.end_byte)
    return tree.Lambda(
        node.start_byte, node.end_byte, declared, body, attributes, set(lowering.changed[first:]), captures
    )


def members(lowering: Lowering, group: Syntax) -> list[tree.Node]:
    """The declarations of a file, a namespace or a class."""
    was_in_function, lowering.in_function = lowering.in_function, False
    found: list[tree.Node] = []
    for child in group.named_children:
        holds_its_errors = (
            child.type in _CONTAINERS or (child.child_by_field_name("type") or child).type in _CONTAINERS
        )
        lowered = (
            lowering.damaged(child) if child.has_error and not holds_its_errors else lowering.lower(child)
        )
        declared = (
            lowered.statements if isinstance(lowered, tree.Block) and not lowered.is_scope else [lowered]
        )
        if lowering.is_maybe and lowering.is_maybe(child.start_byte):
            declared = [tree.Maybe(node.start, node.end, node) for node in declared]
        found += declared
    lowering.in_function = was_in_function
    return found


_CONTAINERS = {
    "function_definition",
    "template_declaration",
    "struct_specifier",
    "class_specifier",
    "linkage_specification",
    "namespace_definition",
}


@lowers("struct_specifier", "class_specifier", "union_specifier")
def _record(lowering: Lowering, node: Syntax) -> tree.Node:
    name, body = lowering.optional(node, "name"), node.child_by_field_name("body")
    if body is None:
        return (
            tree.Derived(node.start_byte, node.end_byte, "struct", name) if name else lowering.damaged(node)
        )
    clauses = [child for child in node.named_children if child.type == "base_class_clause"]
    bases = [
        lowering.lower(base)
        for clause in clauses
        for base in clause.named_children
        if base.type != "access_specifier"
    ]
    attributes = lowering.attributes(node.start_byte, body.start_byte)
    after = len(lowering.masked) - len(lowering.masked[body.end_byte :].lstrip())
    attributes |= lowering.attributes(body.end_byte, after)
    if any(start < node.end_byte and node.start_byte < end for start, end in lowering.damaged_lines):
        attributes["damaged"] = ""
    declared = members(lowering, body)
    return tree.Record(
        node.start_byte,
        node.end_byte,
        name if isinstance(name, tree.Name) else None,
        node.type == "union_specifier",
        bases,
        declared,
        attributes,
    )


@lowers("enum_specifier")
def _enum(lowering: Lowering, node: Syntax) -> tree.Node:
    body = node.child_by_field_name("body")
    if body is None:
        return lowering.field(node, "name")
    values = [
        (lowering.source(each.child_by_field_name("name")), lowering.optional(each, "value"))
        for each in body.named_children
    ]
    name = lowering.source(node.child_by_field_name("name")) or None
    return tree.Enum(
        node.start_byte,
        node.end_byte,
        name,
        lowering.optional(node, "base"),
        node.children[1].type in ("class", "struct"),
        values,
    )


@lowers("type_definition")
def _typedef(lowering: Lowering, node: Syntax) -> tree.Node:
    base = lowering.field(node, "type")
    declared: list[tree.Node] = [base] if isinstance(base, (tree.Record, tree.Enum)) else []
    for declarator in node.children_by_field_name("declarator"):
        type, name, function = _declare(lowering, base, declarator)
        if name:
            type = tree.Derived(type.start, type.end, "(", type) if function else type
            declared.append(tree.Alias(name.start_byte, name.end_byte, lowering.source(name), type))
            if type is base and isinstance(base, tree.Record) and base.name is None:
                base.name = tree.Name(name.start_byte, name.end_byte, lowering.source(name))
                declared.pop()
    return tree.Block(node.start_byte, node.end_byte, declared, is_scope=False)


@lowers("alias_declaration")
def _alias(lowering: Lowering, node: Syntax) -> tree.Node:
    name = node.named_children[0]
    return tree.Alias(name.start_byte, name.end_byte, lowering.source(name), lowering.field(node, "type"))


@lowers("namespace_alias_definition")
def _namespace_alias(lowering: Lowering, node: Syntax) -> tree.Node:
    name, path = node.named_children
    target = None
    for part in lowering.source(path).split("::"):
        target = tree.Name(path.start_byte, path.end_byte, part.strip(), target)
    assert target
    return tree.Alias(name.start_byte, name.end_byte, lowering.source(name), target)


@lowers("using_declaration")
def _using(lowering: Lowering, node: Syntax) -> tree.Node:
    target = lowering.lower(node.named_children[-1])
    if not isinstance(target, tree.Name):
        return target
    return tree.Using(node.start_byte, node.end_byte, target, node.children[1].type == "namespace")


@lowers("namespace_definition", "linkage_specification")
def _namespace(lowering: Lowering, node: Syntax) -> tree.Node:
    """Only those that a macro wrote, and `extern "C"` before one declaration, get this far."""
    body = node.child_by_field_name("body")
    if body is None or body.type != "declaration_list":
        return lowering.field(node, "body")
    names = lowering.source(node.child_by_field_name("name")).replace("::", " ").split()
    return tree.Namespace(node.start_byte, node.end_byte, tuple(names), members(lowering, body))


@lowers("template_declaration")
def _template(lowering: Lowering, node: Syntax) -> tree.Node:
    group, *rest = node.named_children
    if not rest or group.has_error or (rest[-1].has_error and rest[-1].type not in _CONTAINERS):
        return lowering.damaged(node)
    lowered = lowering.lower(rest[-1])
    if isinstance(lowered, tree.Block) and len(lowered.statements) == 1:
        lowered = lowered.statements[0]
    if isinstance(lowered, (tree.Function, tree.Record, tree.Alias, tree.Variable)):
        own = [_template_parameter(lowering, child) for child in group.named_children]
        lowered.template = own + (lowered.template or [])
        if isinstance(lowered, tree.Function):
            lowered.attributes = lowering.attributes(node.start_byte, node.start_byte) | lowered.attributes
    return lowered


def _template_parameter(lowering: Lowering, node: Syntax) -> tree.TemplateParameter:
    if node.type == "template_template_parameter_declaration":
        node = node.named_children[-1]
    is_type = "type_parameter" in node.type
    if is_type:
        name = (
            node.child_by_field_name("name")
            if "optional" in node.type
            else next(iter(node.named_children), None)
        )
    else:
        name = _declare(lowering, tree.Builtin(0, 0, "int"), node.child_by_field_name("declarator"))[1]
    default = lowering.optional(node, "default_type" if is_type else "default_value")
    return tree.TemplateParameter(lowering.source(name), is_type, default, "variadic" in node.type)


@lowers("template_instantiation")
def _instantiation(lowering: Lowering, node: Syntax) -> tree.Node:
    returns, name, declarator = _declare(
        lowering, lowering.field(node, "type"), node.child_by_field_name("declarator")
    )
    if declarator is None:
        return lowering.damaged(node, is_error=False)
    return tree.Instantiation(
        node.start_byte, node.end_byte, _function(lowering, node, returns, name, declarator, {})
    )


@lowers("friend_declaration", "static_assert_declaration", "access_specifier")
def _nothing(_: Lowering, node: Syntax) -> tree.Node:
    return tree.Block(node.start_byte, node.end_byte, [], is_scope=False)
