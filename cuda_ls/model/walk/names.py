"""What a name or a type expression stands for."""

from cuda_ls.cuda import cooperation
from cuda_ls.cuda.statuses import FAMILY_OF_TYPE
from cuda_ls.model import types
from cuda_ls.model.declarations import add_function, declare
from cuda_ls.model.instances import Argument, bind, generic_arguments
from cuda_ls.model.scopes import Class, Declared, Entity, Field, Scope, Variable
from cuda_ls.model.sizes import ONE, ZERO, Size, Symbol, unknown
from cuda_ls.model.types import INT, UNKNOWN, Record, Type
from cuda_ls.model.values import Buffer, Place, Value
from cuda_ls.model.walk.core import Walk
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE
from cuda_ls.syntax.preprocess import PACKED

MAX_DEPTH = 48
"""Of calls, and of templates and constants that are defined through others."""
_MAX_CLASS_INSTANCES = 256
_HOMES = {
    "__shared__": "shared",
    "__constant__": "constant",
    "__managed__": "managed",
    "__device__": "device",
}
_TYPE_NODES = (tree.Builtin, tree.Derived, tree.Decltype, tree.Record, tree.Enum)


def lookup(walk: Walk, name: tree.Name) -> Entity | None:
    """Typedefs, globals and classes come back resolved."""
    found: Entity | None
    if name.scope is None:
        found = walk.scope.find(name.name)
    elif not name.scope.name:
        found = walk.scope.outermost.member(name.name)
    else:
        owner = lookup(walk, name.scope)
        if isinstance(owner, Type) and owner.kind == "enum":
            found = lookup(
                walk, tree.Name(name.start, name.end, f"{owner.name}::{name.name}", name.scope.scope)
            )
            return found or (walk.scope.find(f"{owner.name}::{name.name}") and Value(owner))
        scope = owner.record.scope if isinstance(owner, Type) and owner.record else owner
        if not isinstance(scope, Scope):
            is_library = isinstance(owner, Type) and owner.name == cooperation.NAMESPACE  # Through an alias.
            return None if owner is None or is_library else UNKNOWN
        found = scope.member(name.name)
    return resolved(walk, found, name) if isinstance(found, (Declared, Class)) else found


def resolved(walk: Walk, entity: Declared | Class, name: tree.Name) -> Entity | None:
    if walk.depth > MAX_DEPTH:
        return UNKNOWN
    if isinstance(entity, Class):
        if entity.injected and name.arguments is None:
            return entity.injected
        return class_type(walk, entity, template_arguments(walk, name))
    node = entity.node
    if isinstance(node, (tree.Alias, tree.Variable)) and node.template:
        arguments = with_defaults(
            walk, node.template, template_arguments(walk, name), entity.item, entity.scope
        )
        return _resolve(walk.elsewhere(entity.item, bind(node.template, arguments, entity.scope)), entity)
    if isinstance(node, tree.Using):
        target = tree.Name(0, 0, node.target.name, node.target.scope)
        found = entity.scope.find(target.scope.name) if target.scope and not target.scope.scope else None
        inner = found.member(target.name) if isinstance(found, Scope) else None
        if isinstance(inner, (Declared, Class)) and inner is not entity:
            return resolved(walk, inner, name)
        return lookup(walk.elsewhere(entity.item, entity.scope), target)
    if entity.resolved is None:
        entity.resolved = UNKNOWN  # What a definition that refers to itself sees.
        entity.resolved = _resolve(walk.elsewhere(entity.item, entity.scope), entity)
    return entity.resolved


def _resolve(walk: Walk, entity: Declared) -> Entity:
    node = entity.node
    if isinstance(node, tree.Alias):
        target = lookup(walk, node.type) if isinstance(node.type, tree.Name) else None
        if isinstance(target, Scope):
            return target
        return type_of(walk, node.type) if target is not UNKNOWN else types.library_type(node.name) or UNKNOWN
    if isinstance(node, tree.Variable):
        return _global(walk, node)
    assert isinstance(node, tree.Enum)
    if entity.enumerator is None:
        return type_of(walk, node)
    steps, base = 0, ZERO
    position = [name for name, _ in node.members].index(entity.enumerator)
    for _, initial in reversed(node.members[: position + 1]):
        if initial:
            base = walk.evaluate(initial).size or unknown()
            break
        steps += 1
    value = base + Size({(): steps} if steps else {}) - (ONE if steps == position + 1 else ZERO)
    return Value(INT, value, fixed=value.constant is not None)


def _global(walk: Walk, node: tree.Variable) -> Variable:
    type, symbol = declared_type(walk, node), Symbol(node.name, is_input=True)
    variable = Variable(Place(symbol), type, walk.site(node), is_local=False)
    variable.buffer = symbol.storage = buffer_of(node, type, variable.site)
    variable.attributes = node.attributes
    if isinstance(node.initial, tree.Name) and type.kind == "opaque" and is_constant(node):
        named = walk.evaluate(node.initial)  # Perhaps an enumerator that we cannot see.
        variable.constant = named if isinstance(named.meaning, str) else None
    elif node.initial and (type.kind in ("real", "unknown") or type.is_integer):
        value = walk.evaluate(tree.Cast(node.start, node.end, node.type, node.initial))
        if type is UNKNOWN:
            variable.type = value.type
        if is_constant(node):
            variable.constant = (
                value if value.real is not None or (value.size and value.size.sizeofs) else None
            )
        elif value.constant is not None and variable.buffer.home == "host":
            symbol.initial = value.size
    return variable


def is_constant(node: tree.Variable) -> bool:
    return (
        "const" in node.attributes or "constexpr" in node.attributes
    ) and "volatile" not in node.attributes


def buffer_of(node: tree.Variable, type: Type, site: Site, default_home: str = "host") -> Buffer:
    if UNSEEN_ATTRIBUTE in node.attributes:  # It may stand for `__managed__`.
        default_home = "unknown"
    home = next((home for attribute, home in _HOMES.items() if attribute in node.attributes), default_home)
    if type.kind != "array":
        return Buffer(type.bytes, home, site, "object")
    if home == "shared" and "extern" in node.attributes:
        return Buffer(None, home, site, "dynamic")
    return Buffer(type.bytes if type.length else None, home, site, "array")


def declared_type(walk: Walk, node: tree.Variable) -> Type:
    """An array without a length takes it from its initialiser."""
    type = type_of(walk, node.type)
    if type.kind == "array" and type.inner and type.length is None and isinstance(node.initial, tree.Braces):
        # Braces may be left out around elements that are aggregates.
        is_flat = type.inner.kind not in ("record", "array", "opaque") or (
            node.initial.elements and all(isinstance(each, tree.Braces) for each in node.initial.elements)
        )
        if node.initial.length and is_flat:
            return types.array_of(type.inner, Size({(): node.initial.length}))
    return type


def type_of(walk: Walk, node: tree.Node) -> Type:
    if isinstance(node, tree.Builtin):
        type = types.BUILTIN.get(node.name, UNKNOWN)
        return _written_here(walk, type, node) if type.kind == "real" else type
    if isinstance(node, tree.Name):
        return _named_type(walk, node, lookup(walk, node))
    if isinstance(node, tree.Derived):
        if node.kind == "struct" and isinstance(node.inner, tree.Name) and node.inner.scope is None:
            tag = walk.scope.find(f"struct {node.inner.name}")
            return _named_type(
                walk, node.inner, resolved(walk, tag, node.inner) if isinstance(tag, Class) else tag
            )
        inner = type_of(walk, node.inner)
        if node.kind == "[":
            length = walk.unevaluated(node.length).size or unknown() if node.length else None
            return types.array_of(inner, length)
        if node.kind == "*":
            return types.pointer_to(inner)
        return (
            types.reference_to(inner)
            if node.kind == "&"
            else inner
            if node.kind == "struct"
            else types.opaque("function")
        )
    if isinstance(node, tree.Decltype):
        return walk.unevaluated(node.operand).type
    if isinstance(node, tree.Record):
        known = walk.scope.find(f"struct {node.name.name}") if node.name else None
        if not (isinstance(known, Class) and known.node is node):
            known = Class(node, walk.item, walk.scope)
        return class_type(walk, known, ())
    if isinstance(node, tree.Enum):
        size = type_of(walk, node.base).size if node.base else 4
        return Type("enum", node.name or "enum", size)
    return UNKNOWN


def _written_here(walk: Walk, type: Type, node: tree.Node) -> Type:
    site = walk.site(node)
    if walk.on_device and type.mentions_double:
        walk.summary.double_names.append(site)
    return type.at(site, site)


def _named_type(walk: Walk, node: tree.Name, found: Entity | None) -> Type:
    if node.name == "fragment" and node.scope and node.scope.name == "wmma" and found in (None, UNKNOWN):
        element = template_arguments(walk, node)[4:5]
        site = Site(walk.item, node.start, node.scope.end + len("::fragment"))
        walk.note_use(
            "template",
            "wmma::fragment",
            site,
            operand=element[0] if element and isinstance(element[0], Type) else None,
        )
    if isinstance(found, Type):
        return found if found is UNKNOWN else found.at(walk.site(node))
    if found is not None:
        return UNKNOWN
    if node.name.endswith("4") and node.scope is None:
        walk.note_use("type", node.name, walk.site(node))
    # Another library's vector must not pass for the standard one.
    name = node.qualified if node.name == "vector" else node.name
    return library_type(walk, node) or types.opaque(name, template_arguments(walk, node)).at(walk.site(node))


def library_type(walk: Walk, node: tree.Name) -> Type | None:
    """A type from a header that is never read."""
    if node.arguments is None:
        if node.scope and node.scope.name not in ("", "std") and node.name not in FAMILY_OF_TYPE:
            return None
        type = types.library_type(node.name)
        return type and (
            _written_here(walk, type, node) if type.mentions_double else type.at(walk.site(node))
        )
    if node.scope and node.scope.name not in ("std", "thrust"):
        return None
    if node.name not in ("array", "complex", *types.HOLDERS):
        return None
    arguments = template_arguments(walk, node)
    if not arguments or not isinstance(arguments[0], Type):
        return None
    if node.name == "array":
        length = arguments[-1] if isinstance(arguments[-1], Size) else None
        return types.array_of(arguments[0], length, types.STD_ARRAY)
    return types.complex_of(arguments[0]) if node.name == "complex" else types.opaque(node.name, arguments)


def template_arguments(walk: Walk, name: tree.Name) -> tuple[Argument, ...]:
    return tuple([template_argument(walk, node) for node in name.arguments]) if name.arguments else ()


def template_argument(walk: Walk, node: tree.Node) -> Argument:
    if isinstance(node, _TYPE_NODES):
        return type_of(walk, node)
    if isinstance(node, tree.Name) and (isinstance(found := lookup(walk, node), Type) or found is None):
        return _named_type(walk, node, found)
    size = walk.unevaluated(node).size
    return size.plain if size and size.constant is not None else UNKNOWN


def with_defaults(
    walk: Walk,
    parameters: list[tree.TemplateParameter],
    given: tuple[Argument | None, ...],
    item: Item,
    scope: Scope,
) -> tuple[Argument, ...]:
    arguments: tuple[Argument, ...] = ()
    for index, parameter in enumerate(parameters):
        argument = given[index] if index < len(given) and not parameter.is_pack else None
        if argument is None and parameter.default:
            argument = template_argument(
                walk.elsewhere(item, bind(parameters, arguments, scope)), parameter.default
            )
        arguments += (argument or UNKNOWN,)
    return arguments


def deduce(walk: Walk, pattern: tree.Node, actual: Argument, found: dict[str, Argument | None]) -> None:
    """Fill in the template parameters, the keys of `found`, that a pattern gives away."""
    if isinstance(pattern, tree.Name):
        if pattern.scope is None and pattern.name in found:
            earlier = found[pattern.name]
            if earlier is None or earlier is UNKNOWN:
                found[pattern.name] = actual
            elif isinstance(earlier, Type) and isinstance(actual, Type):
                walk.tie(earlier, actual)
        elif pattern.arguments and isinstance(actual, Type):
            for inner, argument in zip(pattern.arguments, actual.arguments, strict=False):
                deduce(walk, inner, argument, found)
    elif isinstance(pattern, tree.Derived) and isinstance(actual, Type):
        if pattern.kind == "&":
            deduce(walk, pattern.inner, actual, found)
        elif actual.inner:
            deduce(walk, pattern.inner, actual.inner, found)
            if pattern.length and actual.length:
                deduce(walk, pattern.length, actual.length, found)


def class_type(walk: Walk, declared: Class, given: tuple[Argument, ...]) -> Type:
    parameters = declared.node.template or []
    arguments = (
        with_defaults(walk, parameters, given, declared.item, declared.scope)
        if given or not parameters or parameters[0].default
        else generic_arguments(parameters)
    )
    key = tuple(map(types.argument_key, arguments))
    if type := declared.instances.get(key):
        for mine, theirs in zip(arguments, type.arguments, strict=True):
            if isinstance(mine, Type) and isinstance(theirs, Type):
                walk.tie(mine, theirs)
        return type
    name = declared.node.name.name if declared.node.name else "struct"
    chosen = (
        _specialization(walk, declared, arguments) if len(declared.instances) < _MAX_CLASS_INSTANCES else None
    )
    if chosen is None:
        return types.opaque(name, arguments)
    type = declared.instances[key] = _instantiate(walk, *chosen, name, arguments)
    type.key = f"{name}@{id(declared.node)}<{','.join(key)}>"
    return type


def type_of_definition(walk: Walk, declared: Class) -> Type:
    """A class as written, even if no name would lead to it. A template's arguments are unknown."""
    node = declared.node
    arguments = generic_arguments(node.template or [])
    apart = Class(node, declared.item, declared.scope, defined_outside=declared.defined_outside)
    return _instantiate(walk, apart, arguments, node.name.name if node.name else "struct", arguments)


def _specialization(
    walk: Walk, primary: Class, arguments: tuple[Argument, ...]
) -> tuple[Class, tuple[Argument, ...]] | None:
    """The definition that the arguments select, and its own arguments. None if we cannot tell."""
    if primary.specializations and any(
        isinstance(each, Type) and each.kind in ("unknown", "opaque") for each in arguments
    ):
        return None
    for candidate in sorted(primary.specializations, key=lambda each: len(each.node.template or ())):
        assert candidate.node.name
        parameters, patterns = candidate.node.template or [], candidate.node.name.arguments or []
        found: dict[str, Argument | None] = dict.fromkeys(parameter.name for parameter in parameters)
        for pattern, argument in zip(patterns, arguments, strict=False):
            deduce(walk, pattern, argument, found)
        own = tuple(argument or UNKNOWN for argument in found.values())
        inside = walk.elsewhere(candidate.item, bind(parameters, own, candidate.scope))
        expected = [template_argument(inside, pattern) for pattern in patterns]
        if any(isinstance(each, Type) and each.kind in ("unknown", "opaque") for each in expected):
            return None
        if all(
            types.argument_key(a) == types.argument_key(b) for a, b in zip(expected, arguments, strict=False)
        ):
            return candidate, own
    return primary, arguments


def _instantiate(
    walk: Walk, declared: Class, own: tuple[Argument, ...], name: str, arguments: tuple[Argument, ...]
) -> Type:
    node, item = declared.node, declared.item
    parameters = node.template or []
    scope = Scope(bind(parameters, own, declared.scope))
    inside = walk.elsewhere(item, scope)
    members: list[tree.Variable] = []
    bases: list[Type] = []

    def fields() -> dict[str, Type]:
        inherited = {
            f"base {index}": base for index, base in enumerate(bases) if not base.record or base.record.fields
        }
        return inherited | {
            member.name or f"base {member.start}": type_of(inside, member.type) for member in members
        }

    record = Record(fields, scope, node.is_union, _min_alignment(inside, node))
    type = scope.owner = Type("record", name, record=record, arguments=arguments)
    for member in node.members:
        if (
            isinstance(member, (tree.Maybe, tree.Damaged))
            or "virtual" in getattr(member, "attributes", ())
            or "bitfield" in getattr(member, "attributes", ())
        ):
            record.min_alignment = None
        member = member.statement if isinstance(member, tree.Maybe) else member
        if isinstance(member, tree.Variable) and "static" not in member.attributes:
            members.append(member)
            scope.names[member.name] = Field(type, member.name, member.initial, item)
            if member.attributes.keys() & {"__align__", "alignas", "__attribute__"}:
                record.min_alignment = None
        else:
            declare(member, item, scope, type)
    for function, where in declared.defined_outside:
        outer = bind((function.template or [])[: len(parameters)], own, scope) if parameters else scope
        add_function(function, where, scope, outer, type, len(parameters))
    scope.names[CONSTRUCTORS] = scope.names.pop(name, UNKNOWN)
    if not parameters:
        scope.names[name] = type
    else:
        scope.names[name] = Class(
            node,
            item,
            declared.scope,
            declared.specializations,
            declared.defined_outside,
            declared.instances,
            type,
        )
    declared.instances.setdefault(tuple(map(types.argument_key, arguments)), type)
    bases += [type_of(inside, base) for base in node.bases]
    scope.used = tuple(
        base.record.scope for base in bases if base.record and base.record.scope and base.record is not record
    )
    return type


CONSTRUCTORS = "constructors of the class"


def _min_alignment(walk: Walk, node: tree.Record) -> int | None:
    packing = walk.item.macros.at(PACKED, walk.item.clock_at(walk.item.start))
    if (packing and packing.body is not None) or node.attributes.keys() & {"damaged", UNSEEN_ATTRIBUTE}:
        return None
    text = "".join(node.attributes.values()).replace("aligned", "").strip("() ")
    return int(text) if text.isdigit() else None if text else 1
