"""Enters declarations into scopes. Nothing is resolved here, so their order does not matter."""

from dataclasses import replace

from cuda_ls.sema.entities import Class, Declared, Function, Overloads
from cuda_ls.sema.scopes import AMBIGUOUS, Entity, LibraryScope, Scope
from cuda_ls.sema.types import Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE

_UNDEFINED = "undefined"


def tag(name: str) -> str:
    """A class's second name in its scope, which `struct S` finds though a variable `S` hides the first."""
    return f"struct {name}"


def declare(node: tree.Node, item: Item, scope: Scope, owner: Type | None = None) -> Function | Class | None:
    if isinstance(node, tree.Maybe):
        return declare(node.statement, item, scope, owner)
    if isinstance(node, tree.FunctionDecl):
        return _declare_function(node, item, scope, owner)
    if isinstance(node, tree.Record):
        return _declare_class(node, item, scope)
    if isinstance(node, (tree.Alias, tree.VariableDecl)):
        _declare_name(node, item, scope)
    elif isinstance(node, tree.Enum):
        _declare_enum(node, item, scope)
    elif isinstance(node, tree.Using):
        _use(node, item, scope)
    return None


def add_function(
    node: tree.FunctionDecl, item: Item, home: Scope, scope: Scope, owner: Type | None, skip: int = 0
) -> Function:
    """Merge it with an earlier declaration of the same signature. `skip` counts its class's parameters."""
    overloads = home.names.get(node.name.name)
    if not isinstance(overloads, Overloads):
        overloads = home.names[node.name.name] = Overloads([])
    template = (node.template or [])[skip:]
    # Most names have one declaration, so signatures are worked out only once there is a second.
    if len(overloads.functions) == 1 and not overloads.by_signature:
        (first,) = overloads.functions
        overloads.by_signature[_signature(first.node, first.item, len(first.template))] = first
    signature = _signature(node, item, len(template)) if overloads.functions else None
    function = overloads.by_signature.get(signature)
    if function is None or (function.node.body and node.body):
        is_redefined = function is not None and _constraints(node, item) == _constraints(
            function.node, function.item
        )
        if function and is_redefined:
            function.is_ambiguous = True
        function = Function(node, item, scope, owner, is_ambiguous=is_redefined, template=template)
        overloads.functions.append(function)
        if signature:
            overloads.by_signature[signature] = function
    elif node.body:
        function.prototypes.append((function.node, function.item))
        # A default can be read only with the text that it stands in.
        function.template = [
            replace(own, default=own.default or earlier.default) if function.item is item else own
            for own, earlier in zip(template, function.template, strict=True)
        ]
        function.node, function.item, function.scope = node, item, scope
    else:
        function.prototypes.append((node, item))
    function.attributes |= node.attributes
    return function


def _signature(node: tree.FunctionDecl, item: Item, template_parameters: int) -> object:
    arguments = [_shape(argument, item) for argument in node.name.arguments or ()]
    parameters = [_shape(parameter.type, item, is_outermost=True) for parameter in node.parameters]
    return template_parameters, node.qualifiers, node.is_variadic, *arguments, *parameters


def _constraints(node: tree.FunctionDecl, item: Item) -> list[object]:
    """Where `enable_if` tells templates apart that take the same parameters, and a conversion its type."""
    if not node.template and node.name.name.isidentifier():
        return []
    parts = [node.returns, *(parameter.type for parameter in node.template or ())]
    return [part and _shape(part, item) for part in parts]


def _declare_function(
    node: tree.FunctionDecl, item: Item, scope: Scope, owner: Type | None
) -> Function | None:
    if node.name.scope is None or owner:
        return add_function(node, item, scope, scope, owner)
    home = _find_path(node.name.scope, scope)
    if isinstance(home, Class):
        if not node.name.scope.arguments or node.template:
            home.defined_outside.append((node, item))
            return None
    elif isinstance(home, Scope):
        return add_function(node, item, home, home, None)
    # A method of a class that we cannot see.
    return Function(node, item, scope, template=node.template or [], attributes=dict(node.attributes))


def _find_path(name: tree.Name, scope: Scope) -> Entity | None:
    if name.scope is None:
        return scope.find(name.name)
    outer = _find_path(name.scope, scope) if name.scope.name else scope
    return outer.find(name.name) if isinstance(outer, Scope) else None


def _declare_class(node: tree.Record, item: Item, scope: Scope) -> Class | None:
    if node.name is None:
        return None
    name, declared = node.name.name, Class(node, item, scope)
    earlier = scope.names.get(tag(name))
    if node.name.arguments is not None:
        if earlier is None and node.name.scope is None and isinstance(scope.outermost, LibraryScope):
            earlier = scope.names[name] = scope.names[tag(name)] = _undefined_template(node, item, scope)
        if isinstance(earlier, Class):
            earlier.specializations.append(declared)
    elif node.name.scope is None:
        if isinstance(earlier, Class) and _UNDEFINED in earlier.node.attributes:
            declared.specializations, earlier = earlier.specializations, None
        scope.names[tag(name)] = AMBIGUOUS if earlier else declared
        shadow = scope.names.get(name)
        if not (isinstance(shadow, Declared) and isinstance(shadow.node, tree.VariableDecl)):
            scope.names[name] = scope.names[tag(name)]
    return declared


def _undefined_template(specialization: tree.Record, item: Item, scope: Scope) -> Class:
    """The tree has nothing for `template <class T> struct Traits;`. This one takes any arguments."""
    name = specialization.name and replace(specialization.name, arguments=None)
    anything = tree.TemplateParameter("...", is_type=True, default=None, is_pack=True)
    attributes = {_UNDEFINED: "", UNSEEN_ATTRIBUTE: ""}
    node = tree.Record(
        specialization.start, specialization.start, name, False, [], [], attributes, [anything]
    )
    return Class(node, item, scope)


def _declare_enum(node: tree.Enum, item: Item, scope: Scope) -> None:
    enum = Declared(node, item, scope)
    if node.name:
        scope.names[node.name.name] = enum
    for position, (enumerator, _) in enumerate(() if node.is_scoped else node.members):
        name = enumerator.name
        scope.names[name] = AMBIGUOUS if name in scope.names else Declared(node, item, scope, position, enum)


def _declare_name(node: tree.Alias | tree.VariableDecl, item: Item, scope: Scope) -> None:
    earlier = scope.names.get(node.name)
    if isinstance(earlier, Class) and isinstance(node, tree.Alias):
        return  # `typedef struct S S;`
    if isinstance(earlier, Declared) and isinstance(earlier.node, (tree.Alias, tree.VariableDecl)):
        is_same = _shape(earlier.node.type, earlier.item) == _shape(node.type, item)
        if isinstance(node, tree.VariableDecl) and isinstance(earlier.node, tree.VariableDecl):
            if "extern" in node.attributes:
                return
            is_same = "extern" in earlier.node.attributes or (
                is_same and not node.initial and not earlier.node.initial
            )
        if not is_same:
            scope.names[node.name] = AMBIGUOUS
            return
    if earlier is not AMBIGUOUS:
        scope.names[node.name] = Declared(node, item, scope)


def _use(node: tree.Using, item: Item, scope: Scope) -> None:
    target = _find_path(node.target, scope)
    if node.is_namespace and isinstance(target, Declared) and isinstance(target.node, tree.Alias):
        aliased = target.node.type
        target = _find_path(aliased, target.scope) if isinstance(aliased, tree.Name) else None
    if not node.is_namespace:
        if target is None:
            scope.borrowed += (node.target.qualified,)
        else:
            scope.names.setdefault(node.target.name, Declared(node, item, scope))
    elif not isinstance(target, Scope):
        scope.unseen += (node.target.qualified,)
    elif target is not scope and target not in scope.used:
        scope.used += (target,)


def _shape(node: tree.Node, item: Item, is_outermost: bool = False) -> object:
    """What two declarations of one type have in common. A parameter's outermost `const` is no part of it."""
    qualifiers = (
        node.qualifiers if isinstance(node, tree.Specifier) and not is_outermost else tree.UNQUALIFIED
    )
    if isinstance(node, tree.Derived):
        length = node.length and _shape(node.length, item)
        return node.kind, node.is_rvalue, qualifiers, _shape(node.inner, item), length
    if isinstance(node, tree.Builtin):
        return node.name, qualifiers
    return "".join(item.parsed.expansion.text[node.start : node.end].split()), qualifiers
