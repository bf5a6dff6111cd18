"""Template arguments: binding them to parameters, filling in defaults, and instances of functions."""

from cuda_ls.sema.arithmetic import converted
from cuda_ls.sema.context import Context
from cuda_ls.sema.entities import Function, Instance
from cuda_ls.sema.scopes import LibraryScope, Scope
from cuda_ls.sema.types import UNKNOWN, VOID, Argument, Constant, Pack, Type, argument_key, opaque
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item

MAX_INSTANCES = 12
"""Of one function template. Further ones lose their values, and later their types too."""
MAX_EXACT_INSTANCES = 512
"""The same, for code that is run."""

Parameters = list[tree.TemplateParameter]


def bind(parameters: Parameters, arguments: tuple[Argument, ...], parent: Scope) -> Scope:
    """A scope in which each parameter stands for its argument."""
    scope = Scope(parent)
    for parameter, argument in zip(parameters, arguments, strict=False):
        is_unknown_value = isinstance(argument, Type) and not parameter.is_type
        scope.names[parameter.name] = Constant(UNKNOWN, None) if is_unknown_value else argument
    return scope


def generic_arguments(parameters: Parameters) -> tuple[Argument, ...]:
    """For a template that nothing instantiates."""
    return tuple(opaque(parameter.name) if parameter.is_type else UNKNOWN for parameter in parameters)


def arguments_of(context: Context, name: tree.Name) -> tuple[Argument, ...]:
    """Those that are written after a name, with `T...` spread out."""
    arguments: list[Argument] = []
    for node in name.arguments or ():
        argument = context.template_argument(node)
        arguments += argument.arguments if isinstance(argument, Pack) else [argument]
    return tuple(arguments)


def by_parameter(parameters: Parameters, written: tuple[Argument, ...]) -> tuple[Argument, ...]:
    """With those that a pack takes gathered into one."""
    for position, parameter in enumerate(parameters):
        if parameter.is_pack and position <= len(written):
            rest = written[position:]
            # An unknown one may stand for a whole pack of any length.
            return (*written[:position], UNKNOWN if UNKNOWN in rest else Pack(rest))
    return written


def with_defaults(
    context: Context, parameters: Parameters, given: tuple[Argument | None, ...], item: Item, scope: Scope
) -> tuple[Argument, ...]:
    """One argument for each parameter; a value has its parameter's type. The rest tell where those stand."""
    arguments: tuple[Argument, ...] = ()
    for index, parameter in enumerate(parameters):
        argument = given[index] if index < len(given) else None
        if argument is None and parameter.default:
            inside = context.elsewhere(item, bind(parameters, arguments, scope))
            argument = inside.template_argument(parameter.default)
        if isinstance(argument, Constant) and parameter.type:
            type = context.elsewhere(item, bind(parameters, arguments, scope)).type_of(parameter.type)
            argument = converted(argument, type.unqualified) or argument
        arguments += (argument or UNKNOWN,)
    return arguments


def instantiate(function: Function, arguments: tuple[Argument, ...]) -> Instance:
    key = tuple(map(argument_key, arguments))
    count = len(function.instances)
    if key not in function.instances and count >= MAX_INSTANCES and count >= (most := _most(function)):
        keeps_types = count < most * 3 // 2
        arguments = tuple(
            argument if isinstance(argument, Type) and keeps_types else UNKNOWN for argument in arguments
        )
        key = tuple(map(argument_key, arguments))
    if key not in function.instances:
        function.instances[key] = substituted(function, arguments)
    return function.instances[key]


def _most(function: Function) -> int:
    return MAX_EXACT_INSTANCES if isinstance(function.scope.outermost, LibraryScope) else MAX_INSTANCES


def substituted(function: Function, arguments: tuple[Argument, ...]) -> Instance:
    """An instance that is not kept, for a candidate that may lose."""
    scope = bind(function.template, arguments, function.scope) if arguments else function.scope
    return Instance(function, arguments, scope)


def parameter_types(context: Context, instance: Instance) -> list[Type]:
    if instance.parameter_types is None:
        inside = context.elsewhere(instance.function.item, instance.scope)
        parameters = instance.function.node.parameters
        instance.parameter_types = [inside.type_of(parameter.type).decayed for parameter in parameters]
    return instance.parameter_types


def written_return_type(context: Context, instance: Instance) -> Type:
    """`auto` gives `UNKNOWN`, and a constructor `void`."""
    returns = instance.function.node.returns
    return context.elsewhere(instance.function.item, instance.scope).type_of(returns) if returns else VOID
