"""What holds at one point of a function, and how two paths merge."""

from __future__ import annotations

from functools import partial, reduce

from cuda_ls.flow.events import FlowNode
from cuda_ls.flow.marks import Nullable
from cuda_ls.flow.symbolic import (
    Guards,
    Operation,
    Place,
    Pointer,
    Selector,
    Symbol,
    SymInt,
    conjuncts,
    is_builtin,
    negate,
    operate,
)
from cuda_ls.flow.values import Value, unknown_value
from cuda_ls.sema.types import UNKNOWN, Type, TypeKind

_MAX_GUARDS = 48
_MAX_ELEMENTS = 64


class State:
    __slots__ = ("frontier", "guards", "is_dead", "store")

    def __init__(
        self,
        store: dict[Symbol, Value],
        guards: Guards,
        frontier: tuple[FlowNode, ...],
        is_dead: bool = False,
    ):
        self.store = store
        self.guards = guards
        self.frontier = frontier
        """The effects that came last."""
        self.is_dead = is_dead

    def fork(self) -> State:
        return State(self.store.copy(), self.guards, self.frontier, self.is_dead)

    def assume(self, condition: SymInt | None) -> None:
        if condition is None or condition.constant:
            return
        atom = condition.atom
        if isinstance(atom, Operation) and atom.name == "&&":
            self.assume(atom.left)
            self.assume(atom.right)
        elif len(self.guards) < _MAX_GUARDS:
            self.guards += (condition,)
        else:  # The long run of checks that passed says nothing about a caller's arguments.
            kept = [guard for guard in self.guards if guard.has_inputs or guard.constant == 0]
            self.guards = (*kept[: _MAX_GUARDS // 2], *self.guards[-4:], condition)

    def read(self, place: Place, type: Type) -> Value:
        root, steps = place
        root.was_read = True
        value = self.store.get(root) or unknown_value(UNKNOWN if steps else type, root)
        for index, step in enumerate(steps, 1):
            value = value.field(step, type if index == len(steps) else UNKNOWN)
        if value.type is UNKNOWN and type is not UNKNOWN and value.identity and not value.fields:
            statuses, value = value.statuses, unknown_value(type, value.identity)
            value.statuses = statuses
        elif value.place == place and value.type is type:
            return value
        else:
            value = value.copy()
        if type is not UNKNOWN:
            value.type = type
        value.place = place
        return value

    def write(self, place: Place, value: Value) -> None:
        root, steps = place
        if steps:
            value = _with_field(self.store.get(root) or unknown_value(UNKNOWN, root), steps, value)
        self.store[root] = value

    def forget(self, place: Place) -> None:
        root = place.root
        if root.is_input or root.was_read or root in self.store:
            self.write(place, unknown_value(UNKNOWN))

    def forget_field(self, name: str) -> None:
        def without(value: Value) -> Value:
            if not value.fields:
                return value
            value = value.copy()
            value.fields = {
                step: forgotten(field) if step == name else without(field)
                for step, field in (value.fields or {}).items()
            }
            return value

        for root, value in self.store.items():
            self.store[root] = without(value)


def dead() -> State:
    return State({}, (), (), is_dead=True)


def forgotten(value: Value) -> Value:
    """Another value may be there now, or this one still."""
    fresh = unknown_value(value.type)
    fresh.statuses = value.statuses
    return fresh


def _with_field(owner: Value, steps: tuple[Selector, ...], value: Value) -> Value:
    step, rest = steps[0], steps[1:]
    if rest:
        value = _with_field(owner.field(step, UNKNOWN), rest, value)
    fields, identity = owner.fields or {}, owner.identity
    if isinstance(step, SymInt) and step not in fields:
        # An element at an unknown index may be any of the others.
        is_unknown = step.constant is None
        if (
            is_unknown
            or len(fields) > _MAX_ELEMENTS
            or any(isinstance(key, SymInt) and key.constant is None for key in fields)
        ):
            fields, identity = {}, Symbol()
    return Value(owner.type, identity=identity or Symbol(), fields={**fields, step: value})


def join(first: State, second: State) -> State:
    """Both arguments are used up."""
    if first.is_dead or second.is_dead:
        return second if first.is_dead else first
    if first.store != second.store:  # Many branches change no variable.
        _join_stores(first.store, second.store)
    if first.guards is not second.guards:
        shared = set(map(id, second.guards))
        kept = tuple([guard for guard in first.guards if id(guard) in shared])
        arms = first.guards[len(kept) :], second.guards[len(kept) :]
        first.guards = kept + (_either_arm(*arms) or _either_arm(*arms[::-1]))
    if first.frontier is not second.frontier:
        first.frontier = tuple(dict.fromkeys(first.frontier + second.frontier))
    return first


def _join_stores(store: dict[Symbol, Value], other: dict[Symbol, Value]) -> None:
    for root, value in store.items():
        theirs = other.get(root)
        if theirs is not value:
            store[root] = join_values(value, theirs) if theirs else _join_initial(root, value)
    for root in other.keys() - store.keys():
        store[root] = _join_initial(root, other[root])


def _either_arm(then: Guards, otherwise: Guards) -> Guards:
    """What holds after an `if`, where some threads have left from within one of its arms."""
    if not then or not otherwise or len(then) + len(otherwise) == 2:
        return ()
    entry = tuple(conjuncts(negate(otherwise[0])))
    later = (*then[len(entry) :], *otherwise[1:])
    if then[: len(entry)] != entry or not any(
        is_builtin(symbol) for guard in later for symbol in guard.symbols
    ):
        return ()
    return (operate("||", *(reduce(partial(operate, "&&"), arm) for arm in (then, otherwise))),)


def _join_initial(root: Symbol, value: Value) -> Value:
    """With what the storage held at the start. An unknown that only one path has met stays as it is."""
    if value.type is UNKNOWN and not value.fields and value.identity and not value.identity.is_input:
        return value
    return join_values(value, unknown_value(value.type, root))


def elements_pointers(array: Value) -> list[Pointer]:
    """Of an array of pointers. We take the elements that we have not seen to be like those that we have."""
    seen = [each.pointer for each in (array.fields or {}).values() if each.pointer and each.constant != 0]
    return [*seen, *((array.identity and array.identity.choices) or ())][:_MAX_ELEMENTS]


def join_values(first: Value, second: Value) -> Value:
    if first is second:
        return first
    type = second.type if first.type is UNKNOWN else first.type
    mine, theirs = first.pointer, second.pointer
    if mine and theirs and mine.target == theirs.target:
        joined = Value(type, pointer=mine if mine.offset == theirs.offset else mine._replace(offset=None))
    elif (mine and second.constant == 0) or (theirs and first.constant == 0):
        joined = Value(type, pointer=mine if second.constant == 0 else theirs)  # Nobody uses the null one.
    elif first.identity and first.identity is second.identity:
        joined = first.copy()
        ours, others = first.fields or {}, second.fields or {}
        joined.fields = {
            step: join_values(first.field(step, field.type), second.field(step, field.type))
            for step, field in (ours | others).items()
        }
    elif first.integer is not None and first.integer == second.integer:
        joined = Value(type, first.integer)
    else:
        joined = unknown_value(type)
        if mine and theirs and joined.pointer:
            joined.pointer.target.root.choices = [mine, theirs]
        elif type.kind is TypeKind.ARRAY and joined.identity:
            joined.identity.choices = [*elements_pointers(first), *elements_pointers(second)]
    joined.statuses = first.statuses | second.statuses
    joined.meaning = first.meaning if first.meaning is second.meaning else None
    if joined.pointer and (first.constant == 0) != (second.constant == 0):
        joined.meaning = Nullable()
    return joined
