"""A function with its template arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cuda_ls.model.scopes import Function, Scope
from cuda_ls.model.sizes import Size
from cuda_ls.model.types import BOOL, INT, UNKNOWN, Type, argument_key, opaque
from cuda_ls.model.values import Value
from cuda_ls.syntax import tree
from cuda_ls.text.structs import struct

if TYPE_CHECKING:
    from cuda_ls.model.effects import Summary

MAX_INSTANCES = 12
"""Of one template. Further ones keep their types and lose their values, then lose their types too."""

Argument = Type | Size


@struct
class Instance:
    function: Function
    arguments: tuple[Argument, ...]
    scope: Scope
    parameter_types: list[Type] | None = None
    summary: Summary | None = None
    is_being_walked: bool = False
    is_over_budget: bool = False
    """Its last walk was given up, and its summary says only that it may do anything."""

    @property
    def all_arguments(self) -> tuple[Argument, ...]:
        """Its class's too."""
        return self.arguments + (self.function.owner.arguments if self.function.owner else ())

    @property
    def is_generic(self) -> bool:
        return any(
            isinstance(each, Type) and each.kind in ("opaque", "unknown") for each in self.all_arguments
        )


def bind(parameters: list[tree.TemplateParameter], arguments: tuple[Argument, ...], parent: Scope) -> Scope:
    scope = Scope(parent)
    for parameter, argument in zip(parameters, arguments, strict=False):
        if isinstance(argument, Size):
            known = argument.constant is not None
            scope.names[parameter.name] = Value(
                BOOL if argument.constant in (0, 1) else INT, argument, fixed=known
            )
        else:
            scope.names[parameter.name] = argument if parameter.is_type else Value()
    return scope


def generic_arguments(parameters: list[tree.TemplateParameter]) -> tuple[Argument, ...]:
    """For a template that nothing instantiates."""
    return tuple(opaque(parameter.name) if parameter.is_type else UNKNOWN for parameter in parameters)


def instantiate(function: Function, arguments: tuple[Argument, ...]) -> Instance:
    arguments = tuple(
        UNKNOWN if isinstance(each, Size) and each.constant is None else each for each in arguments
    )
    key = tuple(map(argument_key, arguments))
    if key not in function.instances and len(function.instances) >= MAX_INSTANCES:
        keeps_types = len(function.instances) < MAX_INSTANCES * 3 // 2
        arguments = tuple(each if isinstance(each, Type) and keeps_types else UNKNOWN for each in arguments)
        key = tuple(map(argument_key, arguments))
    if key not in function.instances:
        scope = bind(function.template, arguments, function.scope) if arguments else function.scope
        function.instances[key] = Instance(function, arguments, scope)
    return function.instances[key]
