"""Collects, during the walk, the doubles of each function."""

from dataclasses import field

from cuda_ls.flow.observer import Observer, Position
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.values import DoubleOperation
from cuda_ls.sema.types import Type
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct


@struct
class Doubles:
    operations: list[DoubleOperation] = field(default_factory=list)
    """The arithmetic in `double` of device code that is certainly compiled."""
    names: list[Site] = field(default_factory=list)
    """The types, literals, constants and functions that make device code double."""
    same_types: list[tuple[Type, Type | None]] = field(default_factory=list)
    """Types with doubles that must stay alike. None stands for a type of code that we cannot see."""


_NO_DOUBLES = Doubles()


def doubles_of(summary: Summary) -> Doubles:
    return summary.facts(Doubles) if summary.has_facts(Doubles) else _NO_DOUBLES


class DoublesObserver(Observer):
    def on_double_operation(self, walk: Position, operation: DoubleOperation) -> None:
        if not walk.doubts:
            walk.summary.facts(Doubles).operations.append(operation)

    def on_double_name(self, walk: Position, site: Site) -> None:
        walk.summary.facts(Doubles).names.append(site)

    def on_same_doubles(self, walk: Position, first: Type, second: Type | None) -> None:
        walk.summary.facts(Doubles).same_types.append((first, second))
