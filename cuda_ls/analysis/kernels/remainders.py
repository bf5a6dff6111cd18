"""Collects, during the walk, the integers that host code takes remainders of."""

from cuda_ls.flow.observer import Observer, Position
from cuda_ls.flow.symbolic import SymInt
from cuda_ls.flow.values import Value


class Remainders(list[SymInt]):
    """The dividends of one function."""


class RemaindersObserver(Observer):
    def on_remainder(self, walk: Position, dividend: Value) -> None:
        if dividend.integer is not None:
            walk.summary.facts(Remainders).append(dividend.integer)
