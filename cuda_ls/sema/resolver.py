"""Answers questions about names, types and constants at one place in the code. It needs no walk."""

from cuda_ls.sema import expressions, lookup, type_names
from cuda_ls.sema.binder import bind_function
from cuda_ls.sema.constexpr import Interpreter
from cuda_ls.sema.context import MAX_DEPTH, Context, Typed
from cuda_ls.sema.deduction import deduce_auto
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.scopes import Entity
from cuda_ls.sema.templates import written_return_type
from cuda_ls.sema.types import UNKNOWN, Argument, Constant, Type
from cuda_ls.syntax import tree


class Resolver(Context):
    __slots__ = ()

    def lookup(self, name: tree.Name) -> Entity | None:
        return lookup.lookup(self, name)

    def type_of(self, node: tree.Node) -> Type:
        return type_names.type_of(self, node)

    def declared_type(self, node: tree.VariableDecl) -> Type:
        return type_names.declared_type(self, node)

    def template_argument(self, node: tree.Node) -> Argument:
        return type_names.template_argument(self, node)

    def typed(self, node: tree.Node) -> Typed:
        if self.types is None:
            return expressions.typed(self, node)
        if node not in self.types:
            self.types[node] = expressions.typed(self, node)
        return self.types[node]

    def evaluate(self, node: tree.Node) -> Constant | None:
        return Interpreter(self).evaluate(node)

    def return_type(self, instance: Instance) -> Type:
        if instance.return_type is None:
            function = instance.function
            returns = function.node.returns
            instance.return_type = written_return_type(self, instance)
            if returns and tree.has_auto(returns) and function.node.body and self.depth < MAX_DEPTH:
                returned = bind_function(self, instance).returned
                known = next((typed for typed in returned if typed.type is not UNKNOWN), Typed(UNKNOWN))
                instance.return_type = deduce_auto(
                    self.elsewhere(function.item, instance.scope), returns, known
                )
        return instance.return_type
