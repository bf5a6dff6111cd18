"""The declarations of one file and its headers."""

from collections.abc import Callable

from cuda_ls.sema.declarations import declare
from cuda_ls.sema.definitions import generic_instance, methods_of, unnamed_definitions
from cuda_ls.sema.entities import Class, Function, Instance, Overloads
from cuda_ls.sema.overloads import instantiate_explicitly
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.templates import instantiate
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item


class TranslationUnit:
    def __init__(self, items: list[Item], scope: Scope | None = None) -> None:
        self.items = items
        self.scope = scope or Scope()
        self.functions: dict[Function, None] = {}
        """Every free function, in order."""
        self.classes: list[Class] = []
        self._explicit: list[tuple[tree.Instantiation, Item, Scope]] = []
        for item in items:
            self._declare(item.parsed.declarations, item, self.scope.namespace(item.namespace))

    def _declare(self, nodes: list[tree.Node], item: Item, scope: Scope) -> None:
        for node in nodes:
            if isinstance(node, tree.Namespace):
                self._declare(node.members, item, scope.namespace(node.names))
            elif isinstance(node, tree.Instantiation):
                self._explicit.append((node, item, scope))
            elif isinstance(declared := declare(node, item, scope), Function):
                self.functions[declared] = None
            elif declared:
                self.classes.append(declared)

    def resolver(self, item: Item) -> Resolver:
        """For what stands in an item, outside any class or function."""
        return Resolver(item, self.scope.namespace(item.namespace))

    def definitions_in(self, is_wanted: Callable[[Item], bool], name: str = "") -> list[Instance]:
        """The functions that some items define. Templates come last, with unknown arguments.

        With a `name`, explicit instances of other templates are not made.
        """
        functions = [function for function in self.functions if is_wanted(function.item)]
        generic: list[Function] = []
        for declared in self.classes:
            if is_wanted(declared.item) or any(is_wanted(item) for _, item in declared.defined_outside):
                methods = (method for method in methods_of(declared) if is_wanted(method.item))
                (generic if declared.node.template else functions).extend(methods)
        named: set[tree.Node] = {function.node for function in (*functions, *generic)}
        functions += unnamed_definitions(filter(is_wanted, self.items), self.scope, named)
        instances = [instantiate(function, ()) for function in functions if not function.template]
        for node, item, scope in self._explicit:
            # An included `extern template` asks this file not to make the instance.
            if (not node.is_extern or is_wanted(item)) and name in ("", node.function.name.name):
                instances += instantiate_explicitly(Resolver(item, scope), node.function)
        generic += [function for function in functions if function.template]
        return instances + [generic_instance(function) for function in generic]

    def counterpart(self, instance: Instance) -> Instance | None:
        """A function of another compilation of the same file, in this one."""
        function = instance.function
        if function in self.functions:
            return instance
        overloads = self.scope.namespace(function.item.namespace).names.get(function.name)
        for candidate in overloads.functions if isinstance(overloads, Overloads) else ():
            if candidate.site.span == function.site.span:
                return instantiate(candidate, instance.arguments)
        return None
