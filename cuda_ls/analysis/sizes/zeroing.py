"""Notes, during the walk, the memory into which host code stores no float but zero."""

from cuda_ls.flow.observer import Observer, Position
from cuda_ls.flow.symbolic import Symbol
from cuda_ls.flow.values import Operand, Value
from cuda_ls.sema.types import TypeKind


class OnlyZeroed(dict[Symbol, bool]):
    """For the memory that one function stores floats into: whether all of them are zero."""


class ZeroingObserver(Observer):
    def on_assignment(self, walk: Position, target: Operand, value: Value) -> None:
        place = target.value.place
        if place and target.value.type.kind is TypeKind.REAL and not walk.on_device:
            zeroed = walk.summary.facts(OnlyZeroed)
            zeroed[place.root] = value.number == 0 and zeroed.get(place.root, True)
