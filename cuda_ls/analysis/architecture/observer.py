"""Collects, during the walk, each function's uses of things that an architecture or a toolkit may lack."""

from typing import NamedTuple

from cuda_ls.flow.observer import Observer, Position, UseKind
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Guards
from cuda_ls.flow.values import Value
from cuda_ls.sema.types import Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


class Use(NamedTuple):
    """A name of CUDA's own, in code that is certainly compiled."""

    kind: UseKind
    name: str
    site: Site
    arguments: tuple[Value, ...] = ()
    operand: str = ""
    """The name of the type that it works on."""
    on_device: bool = False
    on_host: bool = True
    statement: Site | None = None
    guards: Guards = ()


class _Uses(list[Use]):
    pass


def uses_in(summary: Summary) -> list[Use]:
    return summary.facts(_Uses) if summary.has_facts(_Uses) else []


class UsesObserver(Observer):
    def on_cuda_use(
        self,
        walk: Position,
        kind: UseKind,
        name: str,
        site: Site,
        arguments: tuple[Value, ...],
        operand: Type | None,
    ) -> None:
        if walk.doubts:
            return
        if operand is None and arguments:
            operand = arguments[0].type.inner or arguments[0].type
        statement = walk.site(walk.statement) if isinstance(walk.statement, tree.Expression) else None
        type_name, on_host = operand.name if operand else "", walk.context.on_host
        walk.summary.facts(_Uses).append(
            Use(kind, name, site, arguments, type_name, walk.on_device, on_host, statement, walk.guards)
        )
