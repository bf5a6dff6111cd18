"""What holds declarations or names types: classes, enums, aliases, namespaces and templates."""

from tree_sitter import Node as Syntax

from cuda_ls.syntax import tree
from cuda_ls.syntax.lower_base import Lowering, lowers
from cuda_ls.syntax.lower_declarations import function_head
from cuda_ls.syntax.lower_types import apply_declarator, function_type, specifier
from cuda_ls.syntax.tree import Derivation

_CONTAINERS = {
    "function_definition",
    "friend_declaration",
    "template_declaration",
    "struct_specifier",
    "class_specifier",
    "linkage_specification",
    "namespace_definition",
}


def members(lowering: Lowering, group: Syntax) -> list[tree.Node]:
    """The declarations of a file, a namespace or a class, each followed by the lambdas within it."""
    was_in_function, lowering.in_function = lowering.in_function, False
    outer_lambdas, lowering.lambdas = lowering.lambdas, []
    found: list[tree.Node] = []
    for child in group.named_children:
        holds_its_errors = (
            child.type in _CONTAINERS or (child.child_by_field_name("type") or child).type in _CONTAINERS
        )
        lowered: tree.Node
        if suite := _body_of_suite(child):
            lowered = tree.Namespace(child.start_byte, child.end_byte, (), members(lowering, suite))
        elif child.has_error and not holds_its_errors:
            lowered = lowering.damaged(child)
        else:
            lowered = lowering.lower(child)
        declared = (
            lowered.statements if isinstance(lowered, tree.Block) and not lowered.is_scope else [lowered]
        )
        declared, lowering.lambdas = [*declared, *lowering.lambdas], []
        if lowering.is_maybe and lowering.is_maybe(child.start_byte):
            declared = [tree.Maybe(node.start, node.end, node) for node in declared]
        found += declared
    lowering.in_function, lowering.lambdas = was_in_function, outer_lambdas
    return found


def _body_of_suite(node: Syntax) -> Syntax | None:
    """`SUITE(name) { ... }` looks like a function, but it holds functions and no statements."""
    if node.type != "function_definition" or node.child_by_field_name("type"):
        return None
    body = node.child_by_field_name("body")
    children = body.named_children if body else []
    has_function = any(
        child.type == "template_declaration"
        or (child.type == "function_definition" and child.child_by_field_name("type"))
        for child in children
    )
    return body if has_function and not any(child.type.endswith("_statement") for child in children) else None


@lowers("struct_specifier", "class_specifier", "union_specifier")
def _record(lowering: Lowering, node: Syntax) -> tree.Node:
    name, body = lowering.optional(node, "name"), node.child_by_field_name("body")
    if body is None:
        return (
            tree.Derived(node.start_byte, node.end_byte, Derivation.ELABORATED, name)
            if name
            else lowering.damaged(node)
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
    if any(child.type == "virtual" for clause in clauses for child in clause.children):
        attributes["virtual"] = ""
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


def _plain_name(lowering: Lowering, node: Syntax) -> tree.Name:
    return tree.Name(node.start_byte, node.end_byte, lowering.source(node))


@lowers("enum_specifier")
def _enum(lowering: Lowering, node: Syntax) -> tree.Node:
    body = node.child_by_field_name("body")
    if body is None:
        return lowering.field(node, "name")
    values = [
        (_plain_name(lowering, child.child_by_field_name("name") or child), lowering.optional(child, "value"))
        for child in body.named_children
    ]
    written = node.child_by_field_name("name")
    name = _plain_name(lowering, written) if written else None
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
    base = specifier(lowering, node) or lowering.damaged(node)
    declared: list[tree.Node] = [base] if isinstance(base, (tree.Record, tree.Enum)) else []
    for declarator in node.children_by_field_name("declarator"):
        type, name, function = apply_declarator(lowering, base, declarator)
        if name:
            type = function_type(lowering, type, function) if function else type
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
    declared = lowered.function if isinstance(lowered, tree.Friend) else lowered
    if isinstance(declared, (tree.FunctionDecl, tree.Record, tree.Alias, tree.VariableDecl)):
        own = [_template_parameter(lowering, child) for child in group.named_children]
        declared.template = own + (declared.template or [])
        if isinstance(declared, tree.FunctionDecl):
            declared.attributes = lowering.attributes(node.start_byte, node.start_byte) | declared.attributes
    return lowered


def _template_parameter(lowering: Lowering, node: Syntax) -> tree.TemplateParameter:
    if node.type == "template_template_parameter_declaration":
        node = node.named_children[-1]
    is_type = "type_parameter" in node.type
    type = None
    if is_type:
        name = (
            node.child_by_field_name("name")
            if "optional" in node.type
            else next(iter(node.named_children), None)
        )
    else:
        declarator = node.child_by_field_name("declarator")
        type, name, _ = apply_declarator(
            lowering, specifier(lowering, node) or tree.Builtin(0, 0, "int"), declarator
        )
    default = lowering.optional(node, "default_type" if is_type else "default_value")
    return tree.TemplateParameter(
        lowering.source(name), is_type, default, "variadic" in node.type, type, (name or node).start_byte
    )


@lowers("template_instantiation")
def _instantiation(lowering: Lowering, node: Syntax) -> tree.Node:
    returns, name, declarator = apply_declarator(
        lowering, lowering.field(node, "type"), node.child_by_field_name("declarator")
    )
    if declarator is None:
        return lowering.damaged(node, is_error=False)
    function = function_head(lowering, node, returns, name, declarator, {})
    return tree.Instantiation(node.start_byte, node.end_byte, function, node.children[0].type == "extern")


@lowers("friend_declaration")
def _friend(lowering: Lowering, node: Syntax) -> tree.Node:
    for child in node.named_children:
        if child.type == "function_definition" and isinstance(
            function := lowering.lower(child), tree.FunctionDecl
        ):
            function.attributes = lowering.attributes(node.start_byte, child.start_byte) | function.attributes
            return tree.Friend(node.start_byte, node.end_byte, function)
    return _nothing(lowering, node)


@lowers("static_assert_declaration", "access_specifier")
def _nothing(_: Lowering, node: Syntax) -> tree.Node:
    return tree.Block(node.start_byte, node.end_byte, [], is_scope=False)
