"""Finds the running maxima that start above zero, and the infinities that are converted to integers."""

import math
from collections.abc import Iterator
from dataclasses import field
from typing import NamedTuple

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.program import Program
from cuda_ls.cuda import maths
from cuda_ls.cuda.host_library import MAXIMUM_FUNCTORS, REDUCTION
from cuda_ls.flow.marks import MAGNITUDE, Maximum, Ordering, Tiny
from cuda_ls.flow.observer import Observer, Position
from cuda_ls.flow.regions import Region
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import Place
from cuda_ls.flow.values import Closure, Operand, Value
from cuda_ls.flow.walk.trees import chooses_larger
from cuda_ls.sema.entities import Instance, Overloads
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct


class Seed(NamedTuple):
    """A start for a maximum that is not below every value."""

    site: Site
    type_name: str
    use: Site
    is_infinite: bool = False


@struct
class _Maxima:
    """A function has these only from the point where it uses `FLT_MIN` or the like."""

    seeds: list[Seed] = field(default_factory=list)
    starts: dict[Place, Tiny] = field(default_factory=dict)
    """The variables that were set to the smallest positive number."""
    floors: set[Place] = field(default_factory=set)
    """Those of them for which a start above zero does no harm."""
    tests: dict[Region, Ordering | None] = field(default_factory=dict)
    """For the first arm of each `if`, what its condition compares."""


def seeds(program: Program) -> Iterator[Seed]:
    for summary in (*program.host_code, *program.device_code):
        if summary.has_facts(_Maxima):
            yield from summary.facts(_Maxima).seeds


class MaximaObserver(Observer):
    def on_assignment(self, walk: Position, target: Operand, value: Value) -> None:
        place = target.value.place
        if place is None:
            return
        for step, part in value.fields.items() if value.fields else ():
            if isinstance(part.meaning, Tiny):
                walk.summary.facts(_Maxima).starts[_variable(place.then(step))] = part.meaning
        if isinstance(value.meaning, Tiny):
            walk.summary.facts(_Maxima).starts[_variable(place)] = value.meaning
        elif walk.summary.has_facts(_Maxima):
            _note_update(walk, place, target.site, value)

    def on_initialization(self, walk: Position, variable: Operand, value: Value) -> None:
        self.on_assignment(walk, variable, value)

    def on_branch(self, walk: Position, condition: Value) -> None:
        if walk.summary.has_facts(_Maxima):
            order = condition.meaning if isinstance(condition.meaning, Ordering) else None
            walk.summary.facts(_Maxima).tests[walk.region] = order

    def on_division(self, walk: Position, divisor: Value) -> None:
        _note_nonzero(walk, divisor)

    def on_library_call(self, walk: Position, call: CallSite) -> None:
        if call.name in maths.INFINITE_AT_ZERO and call.arguments:
            _note_nonzero(walk, call.arguments[0].value)

    def on_unseen_call(self, walk: Position, call: CallSite) -> None:
        """Finds `thrust::reduce(first, last, FLT_MIN, thrust::maximum<float>())` and the like."""
        starts = [start for value, _ in call.arguments if (start := _start_of(walk, value))]
        if (
            starts
            and REDUCTION.search(call.name)
            and "transform" not in call.name
            and any(map(_takes_maximum, call.arguments))
            and not any(_may_give_magnitudes(argument) for argument in call.arguments)
        ):
            found = walk.summary.facts(_Maxima).seeds
            found += [Seed(start.site, start.type_name, call.name_site) for start in starts]

    def on_truncation(self, walk: Position, source: Operand, type: Type) -> None:
        value, site = source
        if value.fixed and math.isinf(value.number or 0) and type.kind is not TypeKind.BOOL:
            walk.summary.facts(_Maxima).seeds.append(Seed(site, type.name, site, is_infinite=True))


def _variable(place: Place) -> Place:
    """All elements of an array count as one variable."""
    return Place(place.root, tuple(step for step in place.steps if isinstance(step, str)))


def _note_update(walk: Position, place: Place, site: Site, value: Value) -> None:
    maxima, variable = walk.summary.facts(_Maxima), _variable(place)
    if value.meaning is MAGNITUDE:
        maxima.floors.add(variable)
    elif (start := maxima.starts.get(variable)) and variable not in maxima.floors and walk.region.loops:
        order = next((maxima.tests[region] for region in walk.region.chain if region in maxima.tests), None)
        is_larger = isinstance(value.meaning, Maximum) and place in value.meaning.places
        is_tested = order is not None and order.smaller == place and not order.is_magnitude
        if is_larger or is_tested:
            maxima.seeds.append(Seed(start.site, start.type_name, site))


def _note_nonzero(walk: Position, value: Value) -> None:
    """A maximum that is used where zero would give an infinity starts above zero on purpose."""
    if value.place and walk.summary.has_facts(_Maxima):
        maxima, variable = walk.summary.facts(_Maxima), _variable(value.place)
        if start := maxima.starts.get(variable):
            maxima.floors.add(variable)
            maxima.seeds = [seed for seed in maxima.seeds if seed.site != start.site]


def _start_of(walk: Position, value: Value) -> Tiny | None:
    if isinstance(value.meaning, Tiny):
        return value.meaning
    if value.place is None or not walk.summary.has_facts(_Maxima):
        return None
    maxima, variable = walk.summary.facts(_Maxima), _variable(value.place)
    return None if variable in maxima.floors else maxima.starts.get(variable)


def _may_give_magnitudes(argument: Operand) -> bool:
    """It is a magnitude, or a functor or iterator that may turn the data into magnitudes."""
    value = argument.value
    is_data = value.type.is_arithmetic or value.pointer is not None
    cursor = cursor_at(argument.site)
    name = cursor.callee.node if cursor and cursor.callee else None
    is_adapter = isinstance(name, tree.Name) and name.scope is not None and "transform" in name.name
    is_functor = not is_data and (_definition(value) is not None or "transform" in value.type.name)
    return value.meaning is MAGNITUDE or is_adapter or (is_functor and not _takes_maximum(argument))


def _takes_maximum(functor: Operand) -> bool:
    """It is one of the libraries' functors for a maximum, or we see that it returns its larger argument."""
    if definition := _definition(functor.value):
        return _returns_larger(*definition)
    cursor = cursor_at(functor.site)
    made = cursor.callee.node if cursor and cursor.callee else None
    return functor.value.type.name in MAXIMUM_FUNCTORS or (
        isinstance(made, tree.Name) and made.name in MAXIMUM_FUNCTORS
    )


def _definition(functor: Value) -> tuple[list[tree.VariableDecl], tree.Node] | None:
    """The parameters and the body of a lambda, of a function, or of a class's `operator()`."""
    if isinstance(functor.meaning, Closure):
        return functor.meaning.node.parameters, functor.meaning.node.body
    record = functor.type.record
    operators = record.scope.member("operator()") if record and record.scope else None
    if isinstance(functor.meaning, Instance):
        node = functor.meaning.function.node
    elif isinstance(operators, Overloads):
        node = operators.functions[0].node
    else:
        return None
    return (node.parameters, node.body().block) if node.body else None


def _returns_larger(parameters: list[tree.VariableDecl], body: tree.Node) -> bool:
    match body:
        case tree.Block(statements=[tree.Jump(value=tree.Conditional() as choice)]) if chooses_larger(choice):
            operands = [choice.chosen, choice.other]
        case tree.Block(statements=[tree.Jump(value=tree.Call(callee=tree.Name(name=name)) as call)]):
            operands = call.arguments if name in maths.MAXIMA else []
        case _:
            return False
    names = {operand.name for operand in operands if isinstance(operand, tree.Name)}
    return len(names) == 2 and names == {parameter.name for parameter in parameters}
