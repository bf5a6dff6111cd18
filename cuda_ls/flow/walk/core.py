"""The walker's own state, and dispatch to the handler of each kind of node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from functools import partial
from typing import Any, TypeVar

from cuda_ls.flow.accesses import Access, AccessMode
from cuda_ls.flow.budget import VARIABLES_PER_STEP, Budget
from cuda_ls.flow.events import Action, ActionKind, Enclosure, FlowNode
from cuda_ls.flow.marks import MAGNITUDE, Loaded
from cuda_ls.flow.observer import UseKind
from cuda_ls.flow.regions import EVERYTHING, Choice, Region, RegionKind
from cuda_ls.flow.stored import StoredVariable, Trace, WalkCache
from cuda_ls.flow.summary import Assertion, Summary
from cuda_ls.flow.symbolic import POINTEE, ZERO, BufferKind, Guards, Place, Symbol, SymInt
from cuda_ls.flow.values import Closure, Operand, StatusSource, Value, unknown_value
from cuda_ls.flow.walk.state import State, dead, join
from cuda_ls.flow.walk.trees import descendants
from cuda_ls.sema.context import Listener
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.types import UNKNOWN, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.text.structs import struct

_Node = TypeVar("_Node", bound=tree.Node)
_Handler = Callable[["Walk", _Node], Value | None]
_HANDLERS: dict[type, _Handler[Any]] = {}

MAX_DEPTH = 48
"""The longest chain that is followed of calls, or of constants that are defined through others."""
NOTHING = Value()
_MAX_ALARMS = 8
_new = tuple.__new__
"""Makes a named tuple at half the cost of its constructor, for the two that every expression needs."""


def walks(kind: type[_Node]) -> Callable[[_Handler[_Node]], _Handler[_Node]]:
    def register(handler: _Handler[_Node]) -> _Handler[_Node]:
        _HANDLERS[kind] = handler
        return handler

    return register


@struct
class Frame:
    """The function or lambda that `return` leaves."""

    context: Enclosure
    changed: set[str]
    region: Region = EVERYTHING
    body: tree.Node | None = None
    exit: State = field(default_factory=dead)
    result: Value | None = None
    labels: dict[str, State] = field(default_factory=dict)
    heads: dict[str, FlowNode] = field(default_factory=dict)
    """Labels that a later `goto` jumps back to."""
    breaks: list[list[State]] = field(default_factory=list)
    continues: list[list[State]] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    throws: list[list[State]] = field(default_factory=list)
    _gotos: list[tree.Jump] | None = None

    def gotos(self) -> list[tree.Jump]:
        if self._gotos is None:
            nodes = descendants(self.body) if self.body else ()
            self._gotos = [node for node in nodes if isinstance(node, tree.Jump) and node.label]
        return self._gotos


@struct
class Switch:
    entry: State
    value: Value
    choice: Choice = field(default_factory=Choice)
    has_default: bool = False
    is_taken: bool = False
    """The value certainly equals a label seen so far."""


def _read(state: State, sees_initial_values: bool, place: Place, type: Type) -> Value:
    root = place.root
    if root.escaped:
        value = unknown_value(type)
        value.place = place
        return value
    if root.initial and sees_initial_values and root not in state.store:
        return Value(type, root.initial, place=place)
    return state.read(place, type)


class Walk(Listener):
    """Goes through one function in the order of its text, and fills in its `Summary`.

    Without an instance, it walks an initialiser or a default argument outside any function.
    """

    def __init__(
        self, item: Item, scope: Scope, cache: WalkCache, instance: Instance | None = None, depth: int = 0
    ) -> None:
        self.cache = cache
        self.observers = cache.observers
        self.item = item
        self.scope = scope
        self.depth = depth
        """How many walks wait for this one."""
        self.budget = Budget()
        self.trace: Trace | None = None
        self.summary = Summary(instance)
        self.state = State({}, (), (self.summary.entry,))
        self.frame = Frame(Enclosure(None, UNKNOWN, False, True), set())
        self.on_device = False
        self.this: Place | None = None
        self.statement: tree.Node | None = None
        self.assertion: Assertion | None = None
        self.carried: dict[StatusSource, frozenset[StatusSource]] = {}
        """The statuses that each variable of a loop brings into the next round."""
        self.closures: list[Closure] = []
        self.lambda_walks: dict[tuple[int, ...], int] = {}
        """How often each lambda has been walked, by the place where it is written."""
        self.outside_deferred: set[Symbol] | None = None
        """While a lambda is walked ahead of its unknown call: the variables that it may capture."""
        self.sees_initial_values = False
        """Globals still hold what they start with. That is so in `main`, until it calls unseen code."""
        self.is_converting = False
        """A constructor is being applied to convert a value."""
        self.is_in_subscript = False
        self.doubts = 0
        """How many conditions around this code may keep it from being compiled."""
        self.to_destroy: list[StoredVariable] = []
        self.body = self.region = Region(RegionKind.BODY, self.summary.region)
        self.jump_target = EVERYTHING
        """The region that the last jump left."""

    @property
    def sema(self) -> Resolver:
        """Answers questions about names and types at the place that the walk has reached."""
        return Resolver(self.item, self.scope, self)  # A kept one would make a cycle with the walk.

    @property
    def context(self) -> Enclosure:
        return self.frame.context

    @property
    def guards(self) -> Guards:
        return self.state.guards

    def on_builtin_type(self, node: tree.Node, type: Type) -> None:
        if type.written and type.mentions_double:
            self.note_double_name(type.written)
        if not isinstance(node, tree.Name):
            return
        if node.scope is None and node.name.endswith("4"):
            self.note_use(UseKind.TYPE, node.name, self.site(node))
        elif node.scope and (node.scope.name, node.name) == ("wmma", "fragment"):
            element = next((argument for argument in type.arguments[4:5] if isinstance(argument, Type)), None)
            site = Site(self.item, node.start, node.scope.end + len("::fragment"))
            self.note_use(UseKind.TEMPLATE, "wmma::fragment", site, operand=element)

    def on_same_type(self, first: Type, second: Type) -> None:
        self.tie(first, second)

    def forward(self, node: tree.Node) -> Value:
        """Walk a node. A status in the result is passed on, not looked at."""
        self.budget.spend(1)
        handler = _HANDLERS.get(type(node))
        value = (handler(self, node) if handler else None) or NOTHING
        if self.trace:
            self.trace.values.setdefault(node, value)
        return value

    def evaluate(self, node: tree.Node) -> Value:
        value = self.forward(node)
        if value.statuses:
            self.summary.statuses.read |= value.statuses
        return value

    def consume(self, value: Value) -> None:
        """The statuses that a value may hold count as looked at."""
        if value.statuses:
            self.summary.statuses.read |= value.statuses

    def operand(self, node: tree.Node) -> Operand:
        return _new(Operand, (self.evaluate(node), _new(Site, (self.item, node.start, node.end))))

    def forwarded(self, node: tree.Node) -> Operand:
        return _new(Operand, (self.forward(node), _new(Site, (self.item, node.start, node.end))))

    def unevaluated(self, node: tree.Node) -> Value:
        """Walk a node as the operand of `sizeof` is walked, so that it has no effects."""
        if isinstance(node, tree.Literal) and isinstance(node.value, int):
            return self.forward(node)
        self._pay_for(self.state)
        kept = self.summary, self.state
        self.summary, self.state = Summary(None), State(dict(self.state.store), (), ())
        value = self.forward(node)
        self.summary, self.state = kept
        return value

    def elsewhere(self, item: Item, scope: Scope) -> Walk:
        return Walk(item, scope, self.cache, depth=self.depth + 1)

    def site(self, node: tree.Node) -> Site:
        return _new(Site, (self.item, node.start, node.end))

    def emit(self, step: FlowNode) -> None:
        for earlier in self.state.frontier:
            earlier.following.append(step)
        self.state.frontier = (step,)

    def act(self, kind: ActionKind, name: str, site: Site, operands: list[Operand] | None = None) -> None:
        self.summary.events.append(Action(kind, name, site, operands or [], self.state.guards, self.region))

    def enter(
        self,
        kind: RegionKind,
        site: Site | None = None,
        condition: SymInt | None = None,
        choice: Choice | None = None,
    ) -> Region:
        self.region = Region(kind, self.region, site, condition, choice)
        return self.region

    def close(self) -> None:
        """End the innermost region."""
        region = self.region
        if self.state.is_dead and region.kind is not RegionKind.LOOP:
            region.jumps_past = self.jump_target
        self.region = region.parent or region

    def resume(self) -> None:
        """At a label: what came before does not lead here if it ended in a jump."""
        if self.state.is_dead:
            ended = self.region
            self.close()
            self.enter(ended.kind, ended.site, ended.condition, ended.choice)

    def note_use(
        self,
        kind: UseKind,
        name: str,
        site: Site,
        arguments: tuple[Value, ...] = (),
        operand: Type | None = None,
    ) -> None:
        for observer in self.observers:
            observer.on_cuda_use(self, kind, name, site, arguments, operand)

    def note_library_name(self, name: tree.Name) -> None:
        for observer in self.observers:
            observer.on_library_name(self, name)

    def note_double_name(self, site: Site) -> None:
        for observer in self.observers if self.on_device else ():
            observer.on_double_name(self, site)

    def raise_alarm(self) -> None:
        if self.state.guards and len(self.summary.statuses.alarms) < _MAX_ALARMS:
            self.summary.statuses.alarms.append(self.state.guards)

    def leave(self, past: Region = EVERYTHING) -> State:
        """Jump out of a region. Gives the state that the jump takes to its target."""
        self.jump_target = past
        state, self.state = self.state, dead()
        return state

    def merge(self, *states: State) -> None:
        for state in states:
            self._pay_for(state)
            self.state = join(self.state, state)

    def _pay_for(self, state: State) -> None:
        self.budget.spend(len(state.store) // VARIABLES_PER_STEP)

    def read(self, place: Place, type: Type) -> Value:
        return _read(self.state, self.sees_initial_values, place, type)

    def snapshot(self) -> Callable[[Place, Type], Value]:
        """Reads what memory holds now, however late it is asked."""
        self._pay_for(self.state)
        return partial(_read, self.state.fork(), self.sees_initial_values)

    def write(self, place: Place, value: Value) -> None:
        """Store a value. A status that goes anywhere but into a plain local counts as read."""
        root = place.root
        self._pay_for_parts(value)
        if value.statuses and (place.steps or root.is_input or root.escaped or root.is_shared):
            self.summary.statuses.read |= value.statuses
        if value.fixed or value.operation or value.number is not None:
            value = value.copy()
            value.fixed, value.operation, value.number = False, None, None
        if self.outside_deferred is not None and root in self.outside_deferred:
            root.escaped = True
        if (value.pointer or value.fields) and (place.steps or root.is_input or root.is_shared):
            self._note_store(place, value)
        self.state.write(place, value)

    def _pay_for_parts(self, value: Value) -> None:
        """Aggregates share their fields, so one that was cheap to build can be vast to go through."""
        self.budget.spend(1)
        for part in value.fields.values() if value.fields else ():
            self._pay_for_parts(part)

    def _note_store(self, place: Place, value: Value) -> None:
        root = place.root
        if not (
            place.steps
            or root.is_input
            or root.escaped
            or (root.storage and root.storage.kind is BufferKind.STATIC)
        ):
            return
        is_copy = root.storage is not None and root.storage.allocator == "parameter"
        is_result = root.step == POINTEE and root.parent in self.summary.inputs and place.steps == (ZERO,)
        for step, part in [("", value), *(value.fields or {}).items()]:
            if part.pointer and part.constant != 0:
                self.summary.stores.append((place.then(step) if step else place, part))
                # What an out-parameter receives is the caller's to keep or lose.
                if not is_copy and (not is_result or step):
                    self.keep(part)

    def keep(self, value: Value) -> None:
        """Note that a pointer is stored where other code may fetch it."""
        if (pointer := value.pointer) and not self.on_device:
            place = pointer.target if pointer.is_object else pointer.target.then(ZERO)
            site = Site(self.item, 0, 0)
            self.summary.events.append(
                Access(place, UNKNOWN, AccessMode.STORED, site, (), self.region, False)
            )

    def write_real(self, place: Place, value: Value) -> None:
        """Store a floating-point value.

        Its number is kept only for the float locals of device code, since the compiler folds those.
        """
        root = place.root
        if not place.steps and root.parent is None:
            is_followed = self.on_device and value.type.size == 4 and not root.is_input
            number = value.number if is_followed else None
            meaning = value.meaning if value.meaning is MAGNITUDE or type(value.meaning) is Loaded else None
            if number is not None or meaning or root in self.state.store:
                self.state.store[root] = Value(value.type, number=number, meaning=meaning)

    def tie(self, first: Type, second: Type | None) -> None:
        """Note that if one of two types stops holding doubles, the other must too."""
        if first is not second and first.mentions_double and (second is None or second.mentions_double):
            for observer in self.observers:
                observer.on_same_doubles(self, first, second)
