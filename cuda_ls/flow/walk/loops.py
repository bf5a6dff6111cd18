"""What a loop does to the variables that it assigns to."""

from typing import NamedTuple

from cuda_ls.flow.regions import Counter
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.symbolic import Symbol
from cuda_ls.flow.values import Value
from cuda_ls.flow.walk.core import Walk
from cuda_ls.flow.walk.memory import field_type, forget_pointee
from cuda_ls.flow.walk.state import State, elements_pointers, forgotten
from cuda_ls.sema.entities import Field
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax.items import Site


class Change(NamedTuple):
    """A variable that a loop may assign to."""

    name: str
    variable: StoredVariable
    before: Value
    during: Value
    """Stands for what it holds at the start of any round."""
    token: Symbol | None
    """Stands for the statuses that it brings into the next round, if it can hold any."""


def forget_changed(walk: Walk, names: set[str]) -> list[Change]:
    """Forget the values of these names, since code that assigns to them may have run."""
    changes = []
    for name in sorted(names):
        if name[0] == ".":
            walk.state.forget_field(name[1:])
            continue
        entity = walk.scope.find(name.lstrip("*"))
        if isinstance(entity, Field) and walk.this:
            type = field_type(entity.owner, entity.name)
            entity = StoredVariable(type, Site(entity.item, 0, 0), place=walk.this.then(entity.name))
        if isinstance(entity, StoredVariable) and entity.type.kind is TypeKind.REAL:
            walk.write_real(entity.place, Value(entity.type))
        elif isinstance(entity, StoredVariable) and not entity.constant:
            value = walk.state.read(entity.place, entity.type)
            if name[0] == "*" and entity.type.kind is TypeKind.POINTER:
                if value.pointer:
                    forget_pointee(walk, value.pointer)
            elif name[0] != "*" or not _keeps_its_shape(entity, value):
                keeps_pointers = name[0] == "*" and entity.type.record
                fresh = _with_same_pointers(value) if keeps_pointers else forgotten(value)
                token = Symbol() if entity.type.is_integer and not walk.on_device else None
                if token:
                    fresh.statuses |= {token}
                walk.state.write(entity.place, fresh)
                changes.append(Change(name, entity, value, fresh, token))
    return changes


def _with_same_pointers(value: Value) -> Value:
    """Forget an object's fields, but keep its pointers.

    A method seldom gives its object new memory. If one does, the old pointers still hold in the first round.
    """
    fresh = forgotten(value)
    fresh.fields = {
        step: field if field.pointer or field.type.is_handle else _with_same_pointers(field)
        for step, field in (value.fields or {}).items()
        if (field.pointer and field.constant != 0) or field.fields or field.type.is_handle
    }
    return fresh


def _has_same_pointers(first: Value, second: Value) -> bool:
    return first.pointer == second.pointer and all(
        _has_same_pointers(field, second.field(step, field.type))
        for step, field in (first.fields or {}).items()
    )


def _keeps_its_shape(variable: StoredVariable, value: Value) -> bool:
    """What we know of it stays true, whichever method is called or element is assigned to."""
    return variable.type.is_handle or (variable.type.is_sequence and not value.fields)


def end_round(walk: Walk, changes: list[Change], exits: list[State]) -> tuple[Counter, ...]:
    """Now that the body is walked, relate each variable's value in a round to that in the next."""
    counters = []
    for name, variable, before, during, token in changes:
        after = during if walk.state.is_dead else walk.state.read(variable.place, variable.type)
        if token:
            walk.carried[token] = after.statuses
        if during.fields and not _has_same_pointers(during, after):
            for state in exits:
                state.write(variable.place, forgotten(during))
        elif during.pointer and before.pointer and after.pointer:
            during.pointer.target.root.choices = [before.pointer, after.pointer]
        elif during.integer and isinstance(symbol := during.integer.atom, Symbol):
            counters.append(Counter(symbol, before.integer, after.integer, name))
        elif during.identity and variable.type.kind is TypeKind.ARRAY:
            during.identity.choices = [*elements_pointers(before), *elements_pointers(after)]
    return tuple(counters)
