"""The names by which files refer to each other's functions and variables."""

import re

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.frame import Side
from cuda_ls.lower.layouts import holds_pointer, is_object
from cuda_ls.sema.entities import Function, Instance, Variable
from cuda_ls.sema.templates import parameter_types, written_return_type
from cuda_ls.sema.types import ClassScope, Type, TypeKind, argument_key
from cuda_ls.syntax import tree

_IDENTITY = re.compile(r"@\d+")
"""In a type's key, it tells apart classes of one name within one file."""


def is_linked(function: Function) -> bool:
    """Other files can name it."""
    return function.owner is not None or not (
        "static" in function.attributes or "" in function.item.namespace or function.is_ambiguous
    )


def symbol_of(side: Side, instance: Instance) -> ir.Symbol:
    function = instance.function
    context = side.unit.resolver(function.item)
    types = parameter_types(context, instance)
    changes_object = function.owner is not None and not function.node.qualifiers & tree.CONST
    return ir.Symbol(
        function.name,
        function.owner.name if function.owner else "::".join(function.item.namespace),
        tuple(_IDENTITY.sub("", type.key) for type in types),
        tuple(_IDENTITY.sub("", argument_key(argument)) for argument in instance.all_arguments),
        side.device is None,
        changes_object or is_object(written_return_type(context, instance)) or any(map(_is_output, types)),
    )


def _is_output(type: Type) -> bool:
    is_reference = type.kind is TypeKind.REFERENCE
    return not type.value_type.is_const if is_reference else holds_pointer(type)


def linked_name(variable: Variable) -> str:
    """Empty for one of which each file has its own."""
    node, scope = variable.node, variable.scope
    if node is None or variable.is_local or node.template:
        return ""
    if isinstance(scope, ClassScope):
        return "" if scope.owner.arguments else f"{scope.owner.name}::{node.name}"
    namespace, is_extern = variable.site.item.namespace, "extern" in node.attributes
    is_own = "static" in node.attributes or "" in namespace or (variable.type.is_const and not is_extern)
    return "" if is_own else "::".join((*namespace, node.name))
