"""The type of a class: chooses among a template's specialisations, and enters the members."""

from dataclasses import replace

from cuda_ls.cuda.platforms import Platform
from cuda_ls.sema.context import Context
from cuda_ls.sema.declarations import add_function, declare
from cuda_ls.sema.deduction import flattened, match_exactly, unique_arguments
from cuda_ls.sema.entities import CONSTRUCTORS, FRIENDS, Class, Field
from cuda_ls.sema.scopes import LibraryScope, Scope
from cuda_ls.sema.templates import bind, by_parameter, generic_arguments, with_defaults
from cuda_ls.sema.types import (
    UNKNOWN,
    Argument,
    ClassScope,
    DataMember,
    Definition,
    Record,
    Type,
    TypeKind,
    argument_key,
    opaque,
)
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE
from cuda_ls.syntax.preprocess import PACKED
from cuda_ls.syntax.rereading import reread

_MAX_INSTANCES = 256
_ALIGNING = frozenset({"__align__", "__builtin_align__", "alignas", "__attribute__", "__declspec"})

_Chosen = tuple[Class, tuple[Argument, ...]]
"""A definition, and the arguments of its own parameters."""


def class_type(context: Context, declared: Class, written: tuple[Argument, ...] | None) -> Type:
    """With no list of arguments, a template is taken with unknown ones."""
    parameters = declared.node.template or []
    if written is None and parameters and not parameters[0].default:
        arguments = generic_arguments(parameters)
    else:
        given = by_parameter(parameters, written or ())
        arguments = with_defaults(context, parameters, given, declared.item, declared.scope)
    key = tuple(map(argument_key, arguments))
    if type := declared.instances.get(key):
        for mine, theirs in zip(arguments, type.arguments, strict=True):
            if isinstance(mine, Type) and isinstance(theirs, Type):
                context.listener.on_same_type(mine, theirs)
        return type
    name = declared.node.name.name if declared.node.name else "struct"
    has_room = len(declared.instances) < _MAX_INSTANCES
    chosen = _choose_definition(context, declared, arguments) if has_room else None
    if chosen is None:
        return opaque(name, arguments)
    # It is known before its members are, since they may name it.
    type = Type(
        TypeKind.RECORD, name, arguments=arguments, key=f"{name}@{id(declared.node)}<{','.join(key)}>"
    )
    declared.instances[key] = type
    _define(context, type, declared, chosen)
    return type


def type_of_definition(context: Context, declared: Class) -> Type:
    """A class as written, even if no name would lead to it. A template's arguments are unknown."""
    apart = Class(declared.node, declared.item, declared.scope, defined_outside=declared.defined_outside)
    return class_type(context, apart, generic_arguments(declared.node.template or []))


def _choose_definition(context: Context, primary: Class, arguments: tuple[Argument, ...]) -> _Chosen | None:
    """The most specialised one that the arguments match. None if we cannot tell."""
    if not primary.specializations:
        return primary, arguments
    if any(isinstance(argument, Type) and argument.is_unseen for argument in flattened(arguments)):
        return None
    matching: list[_Chosen] = []
    for candidate in primary.specializations:
        own = _match(context, candidate, arguments)
        if own is True:
            return None
        if own is not False:
            matching.append((candidate, own))
    for candidate, own in matching:
        others = (other for other, _ in matching if other is not candidate)
        if all(_is_as_specialized(context, candidate, other) for other in others):
            return candidate, own
    return None if matching else (primary, arguments)


def _patterns(specialization: Class) -> list[tree.Node]:
    return (specialization.node.name and specialization.node.name.arguments) or []


def _match(
    context: Context, candidate: Class, arguments: tuple[Argument, ...]
) -> tuple[Argument, ...] | bool:
    parameters, place = candidate.node.template or [], (candidate.item, candidate.scope)
    return match_exactly(context, parameters, _patterns(candidate), arguments, place)


def _is_as_specialized(context: Context, candidate: Class, other: Class) -> bool:
    parameters = candidate.node.template or []
    if not parameters:
        return True
    inside = context.elsewhere(
        candidate.item, bind(parameters, unique_arguments(parameters), candidate.scope)
    )
    return isinstance(
        _match(context, other, tuple(map(inside.template_argument, _patterns(candidate)))), tuple
    )


def _define(context: Context, type: Type, primary: Class, chosen: _Chosen) -> None:
    declared, own = chosen
    node, item = declared.node, declared.item
    parameters = node.template or []
    scope = ClassScope(bind(parameters, own, declared.scope))
    inside = context.elsewhere(item, scope)
    record = Record(lambda: _definition(inside, node), scope, node.is_union)
    type.record, scope.owner = record, type
    for member in node.members:
        member = member.statement if isinstance(member, tree.Maybe) else member
        if isinstance(member, tree.VariableDecl) and "static" not in member.attributes:
            scope.names[member.name] = Field(type, member, item)
        else:
            declare(member, item, scope, type)
    if isinstance(scope.outermost, LibraryScope):
        _declare_for_running(node, item, scope, type)
    for function, where in declared.defined_outside:
        outer = bind((function.template or [])[: len(parameters)], own, scope) if parameters else scope
        add_function(function, where, scope, outer, type, len(parameters))
    scope.names[CONSTRUCTORS] = scope.names.pop(type.name, UNKNOWN)
    scope.names[type.name] = replace(primary, injected=type) if primary.node.template else type
    bases = [inside.type_of(base) for base in node.bases]
    record.bases = tuple(UNKNOWN if _inherits(base, type) else base for base in bases)
    scope.used = tuple(base.record.scope for base in record.bases if base.record and base.record.scope)


def _declare_for_running(node: tree.Record, item: Item, scope: Scope, owner: Type) -> None:
    """Friends, and the fields of anonymous members."""
    for member in node.members:
        if isinstance(member, tree.Friend):
            friends = scope.namespace((FRIENDS,))
            add_function(member.function, item, friends, scope, None)
        elif isinstance(member, tree.VariableDecl) and not member.name:
            scope.names.update((each.name, Field(owner, each, item)) for each in anonymous_fields(member))


def anonymous_fields(member: tree.VariableDecl) -> list[tree.VariableDecl]:
    """Those that an anonymous struct or union adds to the scope around it."""
    inner = member.type.members if isinstance(member.type, tree.Record) else []
    fields = [each for each in inner if isinstance(each, tree.VariableDecl)]
    return [found for each in fields for found in ([each] if each.name else anonymous_fields(each))]


def _inherits(base: Type, derived: Type) -> bool:
    """Half-typed code may make a class its own base."""
    pending = [base]
    for known in pending:
        pending += [
            further for further in (known.record.bases if known.record else ()) if further not in pending
        ]
    return any(known.record is derived.record for known in pending)


def _definition(inside: Context, node: tree.Record) -> Definition:
    members: dict[str, DataMember] = {}
    alignment = requested_alignment(inside, node.attributes)
    packing = inside.item.macros.at(PACKED, inside.item.clock_at(inside.item.start))
    is_known = not (
        (packing and packing.body is not None)
        or node.attributes.keys() & {"damaged", "virtual", UNSEEN_ATTRIBUTE}
        or any(isinstance(member, (tree.Maybe, tree.Damaged)) for member in node.members)
    )
    for member in node.members:
        member = member.statement if isinstance(member, tree.Maybe) else member
        if isinstance(member, tree.VariableDecl) and "static" not in member.attributes:
            bits = inside.integer(member.width) if member.width else None
            own_alignment = requested_alignment(inside, member.attributes)
            is_known &= own_alignment is not None and (not member.width or bool(bits and member.name))
            name = member.name or f"anonymous at {member.start}"
            members[name] = DataMember(inside.type_of(member.type), bits, own_alignment or 1)
    # MSVC gives bit-fields whole units of their own type, where g++ packs them among other members.
    if inside.item.macros.platform is Platform.WINDOWS and any(member.bits for member in members.values()):
        is_known &= len({member.type.size for member in members.values()}) == 1
    has_virtual = any(
        isinstance(member, tree.FunctionDecl) and "virtual" in member.attributes for member in node.members
    )
    return Definition(members, alignment or 1, has_virtual, is_known and alignment is not None)


def requested_alignment(context: Context, attributes: dict[str, str]) -> int | None:
    """None for an attribute that may change the layout in a way that we do not read."""
    text = "".join(attributes[name] for name in _ALIGNING & attributes.keys())
    bare = text.replace("aligned", "").strip("() ")
    if not bare or (bare.isdecimal() and len(bare) < 10):
        return int(bare or 1)
    return _computed_alignment(context, text) if isinstance(context.scope.outermost, LibraryScope) else None


def _computed_alignment(context: Context, arguments: str) -> int | None:
    """Attributes are blanked before parsing, so that of `alignas(sizeof(T) * N)` is parsed only now."""
    text = context.item.parsed.expansion.text
    start = text.find(arguments)
    node = reread(text, tree.Node(start, start + len(arguments)), [])
    if isinstance(node, tree.Call) and isinstance(node.callee, tree.Name) and node.callee.name == "aligned":
        node = next(iter(node.arguments), None)
    if isinstance(node, tree.Name) and context.integer(node) is None:
        return context.type_of(node).alignment
    alignment = context.integer(node) if node else None
    return alignment if alignment and alignment > 0 else None
