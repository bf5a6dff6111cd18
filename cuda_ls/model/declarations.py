"""Enters declarations into scopes. Nothing is resolved here, so their order does not matter."""

from cuda_ls.model.scopes import AMBIGUOUS, Class, Declared, Function, Overloads, Scope
from cuda_ls.model.types import Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item


def namespace(scope: Scope, names: tuple[str, ...]) -> Scope:
    for name in names:
        inner = scope.names.get(name)
        if not isinstance(inner, Scope):
            inner = scope.names[name] = Scope(scope)
        scope = inner
    return scope


def declare(node: tree.Node, item: Item, scope: Scope, owner: Type | None = None) -> Function | Class | None:
    if isinstance(node, tree.Maybe):
        return declare(node.statement, item, scope, owner)
    if isinstance(node, tree.Function):
        return _declare_function(node, item, scope, owner)
    if isinstance(node, tree.Record):
        return _declare_class(node, item, scope)
    if isinstance(node, (tree.Alias, tree.Variable)):
        _declare_name(node, item, scope)
    elif isinstance(node, tree.Enum):
        if node.name:
            scope.names[node.name] = Declared(node, item, scope)
        for name, _ in node.members:
            key = f"{node.name}::{name}" if node.is_scoped else name
            scope.names[key] = AMBIGUOUS if key in scope.names else Declared(node, item, scope, name)
    elif isinstance(node, tree.Using):
        _use(node, item, scope)
    return None


def add_function(
    node: tree.Function, item: Item, home: Scope, scope: Scope, owner: Type | None, skip: int = 0
) -> Function:
    """Merge it with an earlier declaration of the same signature. `skip` counts its class's parameters."""
    name = node.name.name
    overloads = home.names.get(name)
    if not isinstance(overloads, Overloads):
        overloads = home.names[name] = Overloads([])
    template = (node.template or [])[skip:]
    shapes = [
        _shape(each, item) for each in (*(node.name.arguments or ()), *[p.type for p in node.parameters])
    ]
    signature = len(template), *shapes
    function = overloads.by_signature.get(signature)
    if function is None or (function.node.body and node.body):
        if function:  # Branches that may each be compiled, or overloads that differ in a way that we ignore.
            function.is_ambiguous = True
        function = Function(node, item, scope, owner, is_ambiguous=bool(function), template=template)
        overloads.functions.append(function)
        overloads.by_signature[signature] = function
    elif node.body:
        function.prototypes.append((function.node, function.item))
        defaults = [earlier.default for earlier in function.template]
        function.template = [
            tree.TemplateParameter(p.name, p.is_type, p.default or d, p.is_pack)
            if function.item is item
            else p
            for p, d in zip(template, defaults, strict=True)
        ]
        function.node, function.item, function.scope = node, item, scope
    else:
        function.prototypes.append((node, item))
    function.attributes |= node.attributes
    return function


def _declare_function(node: tree.Function, item: Item, scope: Scope, owner: Type | None) -> Function | None:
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


def _find_path(name: tree.Name, scope: Scope) -> object:
    if name.scope is None:
        return scope.find(name.name)
    outer = _find_path(name.scope, scope) if name.scope.name else scope
    return outer.find(name.name) if isinstance(outer, Scope) else None


def _declare_class(node: tree.Record, item: Item, scope: Scope) -> Class | None:
    if node.name is None:
        return None
    name, declared = node.name.name, Class(node, item, scope)
    tag = f"struct {name}"
    earlier = scope.names.get(tag)
    if node.name.arguments is not None:
        primary = earlier if isinstance(earlier, Class) else None
        if primary:
            primary.specializations.append(declared)
    elif node.name.scope is None:
        scope.names[tag] = AMBIGUOUS if earlier else declared
        shadow = scope.names.get(name)
        if not (isinstance(shadow, Declared) and isinstance(shadow.node, tree.Variable)):
            scope.names[name] = scope.names[tag]
    return declared


def _declare_name(node: tree.Alias | tree.Variable, item: Item, scope: Scope) -> None:
    earlier = scope.names.get(node.name)
    if isinstance(earlier, Class) and isinstance(node, tree.Alias):
        return  # `typedef struct S S;`
    if isinstance(earlier, Declared) and isinstance(earlier.node, (tree.Alias, tree.Variable)):
        is_same = _shape(earlier.node.type, earlier.item) == _shape(node.type, item)
        if isinstance(node, tree.Variable) and isinstance(earlier.node, tree.Variable):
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
    if not node.is_namespace:
        if target is not None:
            scope.names.setdefault(node.target.name, Declared(node, item, scope))
    elif not isinstance(target, Scope):
        scope.unseen += (node.target.qualified,)
    elif target is not scope and target not in scope.used:
        scope.used += (target,)


def _shape(node: tree.Node, item: Item) -> object:
    """What two declarations of one type have in common."""
    if isinstance(node, tree.Derived):
        return node.kind, _shape(node.inner, item), node.length and _shape(node.length, item)
    if isinstance(node, tree.Builtin):
        return node.name
    return "".join(item.parsed.expansion.text[node.start : node.end].split())
