"""How a pass learns what the walk meets, without the walk knowing of the pass.

A function is walked once, for all rules. A pass that needs more than the `Summary` offers defines an
`Observer`, and lists it in `analysis/observers.py`. The observer keeps no state of its own: it writes into
`walk.summary.facts(ItsFacts)`, and the pass later reads `summary.facts(ItsFacts)`. The facts are so kept and
dropped together with the summary.
"""

from enum import StrEnum
from typing import Protocol

from cuda_ls.flow.events import Enclosure
from cuda_ls.flow.regions import Region
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.symbolic import Buffer, Guards
from cuda_ls.flow.values import DoubleOperation, Operand, Value
from cuda_ls.sema.entities import Function, Variable
from cuda_ls.sema.types import Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


class Position(Protocol):
    """The point that a walk has reached."""

    summary: Summary
    region: Region
    statement: tree.Node | None
    on_device: bool
    doubts: int
    """How many conditions around this code may keep it from being compiled."""

    @property
    def context(self) -> Enclosure: ...

    @property
    def guards(self) -> Guards: ...

    def site(self, node: tree.Node) -> Site: ...


class UseKind(StrEnum):
    """The ways in which code uses something of CUDA's own."""

    CALL = "call"
    TEMPLATE = "template"
    TYPE = "type"
    FIELD = "field"
    KEYWORD = "keyword"
    ASM = "asm"


class Observer:
    """Override the methods that the pass needs. They must not change the values that they are shown."""

    def on_assignment(self, walk: Position, target: Operand, value: Value) -> None:
        """A value is assigned to something that has a place."""

    def on_initialization(self, walk: Position, variable: Operand, value: Value) -> None:
        """A local variable is declared with a value."""

    def on_division(self, walk: Position, divisor: Value) -> None:
        """Floating-point numbers are divided."""

    def on_truncation(self, walk: Position, source: Operand, type: Type) -> None:
        """A floating-point number is converted to an integer type."""

    def on_branch(self, walk: Position, condition: Value) -> None:
        """The walk has entered the first arm of an `if`."""

    def on_call(self, walk: Position, function: Function, call: CallSite) -> None:
        """A function that the project declares is called."""

    def on_library_call(self, walk: Position, call: CallSite) -> None:
        """A free function that the project does not define is called by name."""

    def on_unseen_call(self, walk: Position, call: CallSite) -> None:
        """A function or method is called whose result the walk knows nothing about."""

    def on_launch(self, walk: Position, candidates: list[Function], site: Site) -> None:
        """A launch names one of these functions."""

    def on_global(self, walk: Position, variable: Variable, storage: Buffer | None, name: tree.Name) -> None:
        """A global variable is named whose value is no known constant."""

    def on_library_name(self, walk: Position, name: tree.Name) -> None:
        """A function, type or variable is named that the project does not declare."""

    def on_cuda_use(
        self,
        walk: Position,
        kind: UseKind,
        name: str,
        site: Site,
        arguments: tuple[Value, ...],
        operand: Type | None,
    ) -> None:
        """Something is used that an architecture or a toolkit may lack. `operand` is the type it works on."""

    def on_double_operation(self, walk: Position, operation: DoubleOperation) -> None:
        """Device code carries out one step of arithmetic in `double`."""

    def on_double_name(self, walk: Position, site: Site) -> None:
        """Device code names a type, literal, constant or function of double precision."""

    def on_same_doubles(self, walk: Position, first: Type, second: Type | None) -> None:
        """Two types that hold doubles must stay alike. None stands for a type of code that we cannot see."""
