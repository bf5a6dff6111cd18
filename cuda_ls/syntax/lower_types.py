"""Types, and the declarators that derive one from another."""

from tree_sitter import Node as Syntax

from cuda_ls.syntax import tree
from cuda_ls.syntax.lower_base import MAX_NESTING, Lowering, lowers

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
    return apply_declarator(lowering, lowering.field(node, "type"), node.child_by_field_name("declarator"))[0]


def apply_declarator(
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
