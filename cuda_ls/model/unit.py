"""One compilation of a translation unit: for the host, or for the archs that see the same text."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from cuda_ls.model.declarations import declare, namespace
from cuda_ls.model.effects import Summary
from cuda_ls.model.instances import Instance, instantiate
from cuda_ls.model.scopes import Class, Function, Overloads, Scope
from cuda_ls.model.types import Type
from cuda_ls.model.walk.core import Walk
from cuda_ls.model.walk.definitions import generic_instance, methods_of, unnamed_definitions
from cuda_ls.model.walk.functions import summarize
from cuda_ls.model.walk.names import type_of
from cuda_ls.model.walk.overloads import instantiate_explicitly
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.macros import MacroTable
from cuda_ls.syntax.preprocess import PACKED
from cuda_ls.syntax.reader import Reader


class Unit:
    def __init__(self, path: str, items: list[Item], macros: MacroTable, reader: Reader) -> None:
        self.path = path
        self.items = items
        self.macros = macros
        self.reader = reader
        self.scope = Scope()
        self.functions: dict[Function, None] = {}
        """Every free function, in order."""
        self._classes: list[Class] = []
        self._explicit: list[tuple[tree.Function, Item, Scope]] = []
        self._walked: dict[Instance, None] = {}
        for item in items:
            self._declare(item.parsed.declarations, item, namespace(self.scope, item.namespace))

    def _declare(self, nodes: list[tree.Node], item: Item, scope: Scope) -> None:
        for node in nodes:
            if isinstance(node, tree.Namespace):
                self._declare(node.members, item, namespace(scope, node.names))
            elif isinstance(node, tree.Instantiation):
                self._explicit.append((node.function, item, scope))
            elif isinstance(declared := declare(node, item, scope), Function):
                self.functions[declared] = None
            elif declared:
                self._classes.append(declared)

    def is_own(self, item: Item) -> bool:
        return item.file.source.path == self.path

    def reach(self, starts: Iterable[Instance], reached: dict[Instance, Summary]) -> None:
        """Add the summaries of these, and of all that they call or take the address of.

        Launches are not followed.
        """
        pending = list(starts)[::-1]
        while pending:
            instance = pending.pop()
            if instance not in reached and (summary := summarize(instance)):
                reached[instance], self._walked[instance] = summary, None
                if summary.callees:
                    pending += [each.instance for each in reversed(summary.callees) if each.instance]
                if summary.referenced:
                    pending += [each for each in summary.referenced if not each.function.is_kernel]

    @cached_property
    def _roots(self) -> list[Instance]:
        """The file's own definitions. Templates come last, and only matter if nothing instantiates them."""
        functions = [function for function in self.functions if self.is_own(function.item)]
        generic: list[Function] = []
        for declared in self._classes:
            if self.is_own(declared.item) or any(self.is_own(item) for _, item in declared.defined_outside):
                (generic if declared.node.template else functions).extend(
                    method for method in methods_of(declared) if self.is_own(method.item)
                )
        named: set[tree.Node] = {function.node for function in (*functions, *generic)}
        functions += unnamed_definitions(filter(self.is_own, self.items), self.scope, named)
        instances = [instantiate(function, ()) for function in functions if not function.template]
        for node, item, scope in self._explicit:
            instances += instantiate_explicitly(Walk(item, scope), node)
        generic += [function for function in functions if function.template]
        return instances + [generic_instance(function) for function in generic]

    def roots(self) -> list[Instance]:
        return self._roots

    def counterpart(self, instance: Instance) -> Instance | None:
        """A function of another compilation of the same file, in this one."""
        function = instance.function
        if function in self.functions:
            return instance
        overloads = namespace(self.scope, function.item.namespace).names.get(function.name)
        for candidate in overloads.functions if isinstance(overloads, Overloads) else ():
            if candidate.site.span == function.site.span:
                return instantiate(candidate, instance.arguments)
        return None

    def probe(self, text: str, near: Site) -> Summary | None:
        """Walk a made-up function as if it stood at a site."""
        item = self.reader.fragment(text, near.item)
        node = next(iter(item.parsed.declarations), None)
        if item.parsed.has_error or not isinstance(node, tree.Function):
            return None
        return summarize(instantiate(Function(node, item, namespace(self.scope, item.namespace)), ()))

    def type_named(self, text: str, near: Site) -> Type | None:
        """What a name means outside any function, before a site."""
        item = self.reader.fragment(f"using probed = {text};", near.item)
        node = next(iter(item.parsed.declarations), None)
        if not isinstance(node, tree.Alias):
            return None
        return type_of(Walk(item, namespace(self.scope, item.namespace)), node.type)

    def first_constant(self, arguments: str, instance: Instance) -> int | None:
        """Of an attribute's arguments, with their parentheses, in a function's head."""
        item = self.reader.fragment(f"auto probed = attribute{arguments};", instance.function.item)
        node = next(iter(item.parsed.declarations), None)
        call = node.initial if isinstance(node, tree.Variable) else None
        if not isinstance(call, tree.Call) or not call.arguments:
            return None
        return Walk(item, instance.scope).evaluate(call.arguments[0]).constant

    def update(self, items: list[Item], macros: MacroTable) -> bool:
        """Take over an edit within functions' bodies, and keep every summary that it cannot affect.

        False for any other edit: the unit must then be built anew.
        """
        if len(items) != len(self.items):
            return False
        pairs = list(zip(self.items, items, strict=True))
        if any(
            (old.namespace, old.uncertain, old.file.source.path)
            != (new.namespace, new.uncertain, new.file.source.path)
            for old, new in pairs
        ):
            return False
        changed = [(old, new) for old, new in pairs if old.parsed is not new.parsed]
        if _packing(macros) != _packing(self.macros) or not self._replace_bodies(changed):
            return False
        for old, new in pairs:
            old.parsed, old.file, old.start, old.end, old.macros = (
                new.parsed,
                new.file,
                new.start,
                new.end,
                macros,
            )
        self.macros = macros
        return True

    def _replace_bodies(self, changed: list[tuple[Item, Item]]) -> bool:
        functions = {each.item: each for each in self.functions} if changed else {}
        edits = [(functions.get(old), _body_edit(functions.get(old), old, new)) for old, new in changed]
        if not all(node for _, node in edits):
            return False
        stale: list[Instance] = []
        for function, node in edits:
            assert function and node
            function.node = node
            stale += function.instances.values()
        users: dict[Instance | None, list[Instance]] = defaultdict(list)
        for instance in self._walked if stale else ():
            if summary := instance.summary:
                for used in (*[each.instance for each in summary.callees], *summary.referenced):
                    users[used].append(instance)
        for instance in stale:
            instance.summary = None
            stale += users.pop(instance, ())
        return True


def _body_edit(function: Function | None, old: Item, new: Item) -> tree.Function | None:
    """The new definition, if only the body differs and nothing that is cached can rest on that."""
    node = next(iter(new.parsed.declarations), None)
    if function is None or not isinstance(node, tree.Function) or not (node.body and function.node.body):
        return None
    heads = {
        item.parsed.expansion.text[: each.body_start] for item, each in ((old, function.node), (new, node))
    }
    # Constants and types may have been computed by calling it.
    feeds_constants = "constexpr" in function.attributes or (
        isinstance(node.returns, tree.Builtin) and node.returns.name == "auto"
    )
    is_alone = len(old.parsed.declarations) == len(new.parsed.declarations) == 1
    return node if len(heads) == 1 and is_alone and not feeds_constants else None


def _packing(macros: MacroTable) -> object:
    """The one directive that changes a meaning without changing any item's text."""
    return [(each.clock, each.macro) for each in macros.history.get(PACKED, ())]
