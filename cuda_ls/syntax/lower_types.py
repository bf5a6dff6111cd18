"""Types, and the declarators that derive one from another."""

from tree_sitter import Node as Syntax

from cuda_ls.syntax import tree
from cuda_ls.syntax.lower_base import MAX_NESTING, Lowering, lowers
from cuda_ls.syntax.tree import Derivation

_DERIVATIONS = {
    f"{prefix}{kind.name.lower()}_declarator": kind for prefix in ("", "abstract_") for kind in Derivation
}
_WRAPPERS = {
    f"{name}_declarator"
    for name in ("parenthesized", "abstract_parenthesized", "variadic", "attributed", "init")
}
_MSVC_INTEGERS = {"__int8": "char", "__int16": "short", "__int32": "int", "__int64": "long long"}
_QUALIFIERS = {"const": tree.CONST, "volatile": tree.VOLATILE}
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


def qualifiers_of(lowering: Lowering, node: Syntax) -> tree.Qualifiers:
    """The `const` and `volatile` among its own children."""
    found = tree.UNQUALIFIED
    for child in node.named_children:
        if child.type == "type_qualifier":
            found |= _QUALIFIERS.get(lowering.source(child), tree.UNQUALIFIED)
    return found


def specifier(lowering: Lowering, node: Syntax) -> tree.Node | None:
    """The type that a declaration starts with, and the qualifiers that stand around it."""
    written = node.child_by_field_name("type")
    if written is None:
        return None
    type = lowering.lower(written)
    if isinstance(type, tree.Specifier):
        is_several_words = written.type == "sized_type_specifier"  # As in `unsigned const long`.
        type.qualifiers = qualifiers_of(lowering, node) | (
            is_several_words and qualifiers_of(lowering, written)
        )
    return type


@lowers("primitive_type", "sized_type_specifier", "placeholder_type_specifier")
def _builtin(lowering: Lowering, node: Syntax) -> tree.Node:
    start, end = node.start_byte, node.end_byte
    words = [word for word in lowering.text[start:end].split() if word not in ("const", "volatile")]
    if node.type == "placeholder_type_specifier":
        return tree.Builtin(start, end, "auto")
    if len(words) == 1 and words[0] not in _BUILTIN_WORDS:  # `size_t` and its kin
        return tree.Name(start, end, words[0])
    words = [_MSVC_INTEGERS.get(word, word) for word in words]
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
    base = specifier(lowering, node) or lowering.damaged(node)
    return apply_declarator(lowering, base, node.child_by_field_name("declarator"))[0]


def apply_declarator(
    lowering: Lowering, type: tree.Node, declarator: Syntax | None
) -> tuple[tree.Node, Syntax | None, Syntax | None]:
    """Apply a declarator to a type. Gives the type, the name and, for a function, its own declarator.

    For a function, the type is what it returns.
    """
    function: Syntax | None = None
    depth = 0
    while declarator and ((kind := _DERIVATIONS.get(declarator.type)) or declarator.type in _WRAPPERS):
        depth += 1
        if depth % MAX_NESTING == 0:
            type = tree.Damaged(type.start, type.end, [], is_error=False)
        if function and kind:
            type, function = function_type(lowering, type, function), None
        if kind is Derivation.FUNCTION:
            function = declarator
        elif kind:
            type = _derive(lowering, type, kind, declarator)
        inner = declarator.child_by_field_name("declarator")
        if inner is None and kind in (None, Derivation.REFERENCE):
            inner = next(iter(declarator.named_children), None)
        declarator = inner
    return type, declarator, function


def function_type(lowering: Lowering, returns: tree.Node, declarator: Syntax) -> tree.Derived:
    def parameters() -> list[tree.Node]:
        group = declarator.child_by_field_name("parameters")
        types = [_type_descriptor(lowering, child) for child in group.named_children] if group else []
        return [type for type in types if not (isinstance(type, tree.Builtin) and type.name == "void")]

    return tree.Derived(returns.start, returns.end, Derivation.FUNCTION, returns, parameters=parameters)


def _derive(lowering: Lowering, inner: tree.Node, kind: Derivation, declarator: Syntax) -> tree.Derived:
    derived = tree.Derived(inner.start, declarator.end_byte, kind, inner)
    if kind is Derivation.ARRAY:
        derived.length = lowering.optional(declarator, "size")
    elif kind is Derivation.POINTER:
        derived.qualifiers = qualifiers_of(lowering, declarator)
    else:
        derived.is_rvalue = lowering.text.startswith("&&", declarator.start_byte)
    return derived
