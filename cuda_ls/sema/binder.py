"""Goes through code once, and records what each name in it means and what type each expression has."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import field
from enum import Enum, auto
from typing import Any

from cuda_ls.sema.ambiguities import as_declarations, as_meant
from cuda_ls.sema.calls import THIS, callee_of, member_named, object_of
from cuda_ls.sema.context import Context, Typed
from cuda_ls.sema.declarations import declare, tag
from cuda_ls.sema.deduction import deduce_auto
from cuda_ls.sema.entities import Declared, Function, Instance, Variable
from cuda_ls.sema.lookup import find, variable_of
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.type_names import is_deduced
from cuda_ls.sema.types import UNKNOWN, Constant, Pack, Type, pointer_to
from cuda_ls.syntax import tree
from cuda_ls.text.structs import struct


class Role(Enum):
    READ = auto()
    WRITE = auto()
    LOCAL = auto()
    """It declares a local variable."""
    PARAMETER = auto()
    DECLARATION = auto()
    """It declares anything else."""


@struct
class Reference:
    """One occurrence of a name."""

    node: tree.Name | tree.VariableDecl
    entity: Entity | None
    """As it is declared: a typedef stays one. None if nothing that we can see declares it."""
    scope: Scope
    role: Role = Role.READ
    member: tree.Member | None = None
    """For a name after `.` or `->`, the whole expression."""
    owner: Type | None = None
    """And the type before the operator."""
    template_parameter: tree.TemplateParameter | None = None
    """If that is what it names. `entity` is then its argument."""
    declares: Declared | Function | None = None
    """This very declaration. The scope may keep another: an `extern` one, or another overload."""
    call: tree.Call | None = None
    """The call whose callee it is."""
    candidates: list[Instance] = field(default_factory=list)
    """The overloads that fit that call best."""


@struct
class Bindings:
    references: list[Reference] = field(default_factory=list)
    types: dict[tree.Node, Typed] = field(default_factory=dict)
    returned: list[Typed] = field(default_factory=list)
    """What the function's own `return`s give, apart from those that `if constexpr` discards."""
    unparsed: list[tuple[tree.Damaged, Scope]] = field(default_factory=list)


def bind_function(context: Context, instance: Instance) -> Bindings:
    binder = Binder(context.elsewhere(instance.function.item, Scope(instance.scope)))
    binder.function(instance.function.node, instance.function.owner)
    return binder.bindings


class Binder:
    """It takes the context over, and moves it from scope to scope."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.bindings = Bindings()
        context.types = self.bindings.types
        self.template_parameters: dict[str, tree.TemplateParameter] = {}
        self._keeps_returns = True
        self._returned = self.bindings.returned
        """Where the `return`s of the innermost function or lambda are noted."""
        self._lambda_results: dict[str, Typed] = {}
        """By the key of the lambda's type."""
        self.declared: set[tree.Node] = set()

    def function(self, node: tree.FunctionDecl, owner: Type | None) -> None:
        """Its parameters and its body. The context's scope becomes the function's own."""
        context = self.context
        if owner:
            this = pointer_to(owner.with_qualifiers(node.qualifiers))
            context.scope.names[THIS] = Variable(this, context.site(node.name))
        self.parameters([*node.parameters, *([node.pack] if node.pack else [])])
        if node.body:
            body = node.body()
            for name, arguments in body.initializers.fields:
                members = owner.members if owner and not name.scope else None
                self.name(name, members.find(name.name) if members else None)
                self.visit(arguments)
            self.visit(body.block)

    def visit(self, node: tree.Node | None) -> None:
        """A statement, an expression or a type."""
        if node is not None:
            _HANDLERS.get(type(node), Binder.visit_children)(self, node)

    def visit_children(self, node: tree.Node) -> None:
        for child in tree.children(node):
            self.visit(child)

    @contextmanager
    def inner_scope(self) -> Iterator[None]:
        outer = self.context.scope
        self.context.scope = Scope(outer)
        yield
        self.context.scope = outer

    def note(
        self, node: tree.Name | tree.VariableDecl, entity: Entity | None, role: Role = Role.READ
    ) -> Reference:
        reference = Reference(node, entity, self.context.scope, role)
        if isinstance(entity, (Type, Constant, Pack)) and not (isinstance(node, tree.Name) and node.scope):
            reference.template_parameter = self.template_parameters.get(node.name)
        self.bindings.references.append(reference)
        return reference

    def name(self, node: tree.Name, entity: Entity | None = None) -> Reference:
        self.visit_children(node)
        return self.note(node, entity or find(self.context, node))

    def _member(self, node: tree.Member) -> Reference:
        self.visit(node.owner)
        self.visit_children(node.name)
        owner = object_of(self.context, node).type
        reference = self.note(node.name, member_named(owner, node.name.name))
        reference.member, reference.owner = node, owner
        return reference

    def _named(self, node: tree.Node) -> Reference | None:
        if isinstance(node, tree.Name):
            return self.name(node)
        if isinstance(node, tree.Member):
            return self._member(node)
        self.visit(node)
        return None

    def _derived(self, node: tree.Derived) -> None:
        inner = node.inner
        if node.kind is tree.Derivation.ELABORATED and isinstance(inner, tree.Name) and not inner.scope:
            self.name(inner, self.context.scope.find(tag(inner.name)))
        else:
            self.visit_children(node)

    def _ambiguous(self, node: tree.Binary | tree.Cast) -> None:
        self.visit_children(as_meant(self.context, node))

    def _call(self, node: tree.Call) -> None:
        reference = self._named(node.callee)
        for argument in (*(node.launch or ()), *node.arguments):
            self.visit(argument)
        if self._lambda_results and (
            result := self._lambda_results.get(self.context.typed(node.callee).type.key)
        ):
            self.bindings.types[node] = result
        if reference:
            arguments = [self.context.typed(argument) for argument in node.arguments]
            reference.call, reference.candidates = node, callee_of(self.context, node, arguments).candidates

    def _write(self, target: tree.Node) -> None:
        if reference := self._named(target):
            reference.role = Role.WRITE

    def _assign(self, node: tree.Assign) -> None:
        self._write(node.target)
        self.visit(node.value)

    def _unary(self, node: tree.Unary) -> None:
        (self._write if len(node.operator) > 1 else self.visit)(node.operand)

    def _declare(self, node: tree.VariableDecl, role: Role) -> Variable:
        """C++ declares a variable before its initialiser."""
        self.visit(node.type)
        variable = Variable(UNKNOWN, self.context.site(node), node)
        # Where two `#if` branches declare it, the first stands for both.
        earlier = self.context.scope.names.get(node.name)
        known = self.context.scope.names[node.name] = earlier if isinstance(earlier, Variable) else variable
        self.note(node, known if node.name else variable, role)
        self.visit(node.initial)
        resolved = variable_of(self.context, node)
        variable.type = resolved.type.decayed if role is Role.PARAMETER else resolved.type
        variable.initializer = resolved.initializer if role is Role.LOCAL else None
        return variable

    def _local(self, node: tree.VariableDecl) -> None:
        self._declare(node, Role.LOCAL)

    def parameters(self, parameters: list[tree.VariableDecl]) -> None:
        for parameter in parameters:
            self._declare(parameter, Role.PARAMETER)

    def _statement(self, node: tree.Expression) -> None:
        declarations = as_declarations(self.context, node.value)
        for declaration in declarations:
            self._local(declaration)
        if not declarations:
            self.visit(node.value)

    def _nested(self, node: tree.Node) -> None:
        # Each declarator of `struct S { ... } a, b;` has the class as its type.
        if node not in self.declared:
            self.declared.add(node)
            self.local_declaration(node)

    def local_declaration(self, node: tree.Node) -> None:
        """A class, an enum, an alias, a `using` or a prototype within a function."""
        if not isinstance(node, tree.FunctionDecl):
            declare(node, self.context.item, self.context.scope)

    def _damaged(self, node: tree.Damaged) -> None:
        self.bindings.unparsed.append((node, self.context.scope))

    def _block(self, node: tree.Block) -> None:
        if not node.is_scope:
            self.visit_children(node)
            return
        with self.inner_scope():
            self.visit_children(node)

    def _scoped(self, node: tree.Node) -> None:
        with self.inner_scope():
            self.visit_children(node)

    def _if(self, node: tree.If) -> None:
        with self.inner_scope():
            self.visit(node.setup)
            self.visit(node.condition)
            taken = self.context.integer(node.condition) if node.is_constexpr else None
            keeps = self._keeps_returns
            for arm, is_then in ((node.then, True), (node.otherwise, False)):
                self._keeps_returns = keeps and (taken is None or bool(taken) == is_then)
                self.visit(arm)
            self._keeps_returns = keeps

    def _loop(self, node: tree.Loop) -> None:
        self.visit(node.over)
        with self.inner_scope():
            if node.over and isinstance(node.setup, tree.Block):
                self._range_variables(node.setup, self.context.typed(node.over).type)
            else:
                self.visit(node.setup)
            for part in (node.condition, node.step, node.body):
                self.visit(part)

    def _range_variables(self, setup: tree.Block, over: Type) -> None:
        element = Typed(over.contained or over.inner or UNKNOWN, is_lvalue=True)
        for node in setup.statements:
            if isinstance(node, tree.VariableDecl):
                variable = self._declare(node, Role.LOCAL)
                if not node.initial and is_deduced(variable.type):
                    variable.type = deduce_auto(self.context, node.type, element)

    def _lambda(self, node: tree.Lambda) -> None:
        for capture in node.captures:
            self.visit(capture.initial or capture.name)
        outer = self._keeps_returns, self._returned
        self._keeps_returns, self._returned = True, []
        with self.inner_scope():
            for capture in node.captures:
                if capture.initial:
                    type = self.context.typed(capture.initial).type
                    start, end, word = capture.name.start, capture.name.end, capture.name.name
                    declared = tree.VariableDecl(
                        start, end, word, tree.Builtin(start, start, "auto"), None, {}
                    )
                    variable = Variable(type, self.context.site(declared), declared)
                    self.context.scope.names[capture.name.name] = variable
                    self.note(declared, variable, Role.LOCAL)
            self.parameters(node.parameters)
            self.visit(node.body)
        # The tree has no trailing return type, which often converts a number but seldom a class.
        types = {typed.type.key: typed.type.decayed for typed in self._returned}
        if len(types) == 1 and ((result := types.popitem()[1]).inner or result).record:
            self._lambda_results[self.context.typed(node).type.key] = Typed(result.unqualified)
        self._keeps_returns, self._returned = outer

    def _jump(self, node: tree.Jump) -> None:
        self.visit(node.value)
        if node.kind is tree.JumpKind.RETURN and node.value and self._keeps_returns:
            self._returned.append(self.context.typed(node.value))


_HANDLERS: dict[type, Callable[[Binder, Any], object]] = {
    tree.Name: Binder.name,
    tree.Member: Binder._member,
    tree.Derived: Binder._derived,
    tree.Binary: Binder._ambiguous,
    tree.Cast: Binder._ambiguous,
    tree.Call: Binder._call,
    tree.Assign: Binder._assign,
    tree.Unary: Binder._unary,
    tree.VariableDecl: Binder._local,
    tree.Expression: Binder._statement,
    tree.Block: Binder._block,
    tree.Switch: Binder._scoped,
    tree.If: Binder._if,
    tree.Loop: Binder._loop,
    tree.Lambda: Binder._lambda,
    tree.Jump: Binder._jump,
    tree.Damaged: Binder._damaged,
    **dict.fromkeys((tree.Record, tree.Enum, tree.Alias, tree.Using, tree.FunctionDecl), Binder._nested),
}
