"""The walker's own state, and dispatch to the handler of each kind of node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cuda_ls.model.effects import Assertion, Context, Operand, Step, Summary, Use
from cuda_ls.model.instances import Instance
from cuda_ls.model.scopes import Scope, Variable
from cuda_ls.model.sizes import Symbol
from cuda_ls.model.types import UNKNOWN, Type
from cuda_ls.model.values import Place, Value, unknown_value
from cuda_ls.model.walk.state import State, dead, join
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site

_Node = TypeVar("_Node", bound=tree.Node)
_Handler = Callable[["Walk", _Node], Value | None]
_HANDLERS: dict[type, _Handler[Any]] = {}

NOTHING = Value()
_MAX_ALARMS = 8
_new = tuple.__new__
"""Makes a named tuple at half the cost of its constructor, for the two that every expression needs."""


def walks(kind: type[_Node]) -> Callable[[_Handler[_Node]], _Handler[_Node]]:
    def register(handler: _Handler[_Node]) -> _Handler[_Node]:
        _HANDLERS[kind] = handler
        return handler

    return register


@dataclass(slots=True)
class Frame:
    """The function or lambda that `return` leaves."""

    context: Context
    changed: set[str]
    exit: State = field(default_factory=dead)
    result: Value | None = None
    labels: dict[str, State] = field(default_factory=dict)
    heads: dict[str, Step] = field(default_factory=dict)
    """Labels that a later `goto` jumps back to."""
    breaks: list[list[State]] = field(default_factory=list)
    continues: list[list[State]] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    throws: list[list[State]] = field(default_factory=list)


@dataclass(slots=True)
class Switch:
    entry: State
    value: Value
    has_default: bool = False
    is_taken: bool = False
    """The value certainly equals a label seen so far."""


@dataclass(slots=True, eq=False)
class Closure:
    node: tree.Lambda
    item: Item
    scope: Scope
    walk: Walk
    times_walked: int = 0


class Walk:
    """Also evaluates constants and types outside any function, with no instance."""

    def __init__(self, item: Item, scope: Scope, instance: Instance | None = None, depth: int = 0) -> None:
        self.item = item
        self.scope = scope
        self.depth = depth
        """How many walks wait for this one."""
        self.summary = Summary(instance)
        self.state = State({}, (), (self.summary.entry,))
        self.frame = Frame(Context(None, UNKNOWN, False, True), set())
        self.on_device = False
        self.this: Place | None = None
        self.statement: tree.Node | None = None
        self.assertion: Assertion | None = None
        self.closures: list[Closure] = []
        self.lambda_walks: dict[object, int] = {}
        self.outside_deferred: set[Symbol] | None = None
        """While a lambda is walked ahead of its unknown call: the variables that it may capture."""
        self.sees_initial_values = False
        self.is_converting = False
        self.doubts = 0
        """How many conditions around this code may keep it from being compiled."""
        self.to_destroy: list[Variable] = []

    def forward(self, node: tree.Node) -> Value:
        """Walk a node. A status in the result is passed on, not looked at."""
        handler = _HANDLERS.get(type(node))
        return (handler(self, node) if handler else None) or NOTHING

    def evaluate(self, node: tree.Node) -> Value:
        handler = _HANDLERS.get(type(node))
        value = (handler(self, node) if handler else None) or NOTHING
        if value.statuses:
            self.summary.read |= value.statuses
        return value

    def operand(self, node: tree.Node) -> Operand:
        return _new(Operand, (self.evaluate(node), _new(Site, (self.item, node.start, node.end))))

    def forwarded(self, node: tree.Node) -> Operand:
        return _new(Operand, (self.forward(node), _new(Site, (self.item, node.start, node.end))))

    def unevaluated(self, node: tree.Node) -> Value:
        """As the operand of `sizeof`: it has no effects."""
        kept = self.summary, self.state
        self.summary, self.state = Summary(None), State(dict(self.state.store), (), ())
        value = self.forward(node)
        self.summary, self.state = kept
        return value

    def elsewhere(self, item: Item, scope: Scope) -> Walk:
        return Walk(item, scope, depth=self.depth + 1)

    def site(self, node: tree.Node) -> Site:
        return _new(Site, (self.item, node.start, node.end))

    def emit(self, step: Step) -> None:
        for earlier in self.state.frontier:
            earlier.following.append(step)
        self.state.frontier = (step,)

    def note_use(
        self, kind: str, name: str, site: Site, arguments: tuple[Value, ...] = (), operand: Type | None = None
    ) -> None:
        if self.doubts:
            return
        if operand is None and arguments:
            operand = arguments[0].type.inner or arguments[0].type
        statement = self.site(self.statement) if isinstance(self.statement, tree.Expression) else None
        use = Use(
            kind,
            name,
            site,
            arguments,
            operand.name if operand else "",
            self.on_device,
            self.frame.context.on_host,
            statement,
            self.state.guards,
        )
        self.summary.uses.append(use)

    def raise_alarm(self) -> None:
        if self.state.guards and len(self.summary.alarms) < _MAX_ALARMS:
            self.summary.alarms.append(self.state.guards)

    def leave(self) -> State:
        """Jump away: gives the state to take along."""
        state, self.state = self.state, dead()
        return state

    def merge(self, *states: State) -> None:
        for state in states:
            self.state = join(self.state, state)

    def read(self, place: Place, type: Type) -> Value:
        root = place.root
        if root.escaped:
            value = unknown_value(type)
            value.place = place
            return value
        if root.initial and self.sees_initial_values and root not in self.state.store:
            return Value(type, root.initial, place=place)
        return self.state.read(place, type)

    def write(self, place: Place, value: Value) -> None:
        """A status that goes anywhere but a plain local may be read from there."""
        root = place.root
        if value.statuses and (place.steps or root.is_input or root.escaped or root.is_shared):
            self.summary.read |= value.statuses
        if value.fixed or value.operation or value.number is not None:
            value = value.copy()
            value.fixed, value.operation, value.number = False, None, None
        if self.outside_deferred is not None and root in self.outside_deferred:
            root.escaped = True
        self.state.write(place, value)

    def write_real(self, place: Place, value: Value) -> None:
        """Only float locals of device code are followed: the compiler folds what is computed from them."""
        if self.on_device and not place.steps and value.type.size == 4 and place.root.parent is None:
            is_followed = value.number is not None and not place.root.is_input
            if is_followed or place.root in self.state.store:
                self.state.store[place.root] = Value(value.type, number=value.number if is_followed else None)

    def tie(self, first: Type, second: Type | None) -> None:
        """Note that if one of two types stops holding doubles, the other must too."""
        if first is not second and first.mentions_double and (second is None or second.mentions_double):
            self.summary.same_types.append((first, second))
