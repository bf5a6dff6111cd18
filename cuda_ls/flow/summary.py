"""The summary of a function: all that its walk records."""

from __future__ import annotations

from dataclasses import field
from typing import Any, NamedTuple, TypeVar, cast

from cuda_ls.cuda.api import Api
from cuda_ls.cuda.statuses import Family
from cuda_ls.flow.binding import Binding
from cuda_ls.flow.events import Enclosure, Event, FlowNode, Indexing, Launch, OptIn, Transfer
from cuda_ls.flow.regions import EVERYTHING, Region, RegionKind
from cuda_ls.flow.symbolic import Buffer, Guards, Place, Symbol, SymInt
from cuda_ls.flow.values import DoubleOperation, Fallible, Operand, StatusSource, Value
from cuda_ls.sema.entities import Function, Instance
from cuda_ls.sema.types import Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct

_Facts = TypeVar("_Facts")

Results = dict[object, tuple[Any, ...]]
"""What each pass has found in one function."""


@struct
class CallSite(FlowNode, Fallible):
    name: str
    name_site: Site
    site: Site
    arguments: list[Operand]
    context: Enclosure
    guards: Guards
    api: Api | None = None
    callee: Summary | None = None
    family: Family | None = None
    """Of the status that it returns, if that can be a failure."""
    may_check: bool = False
    """It is unseen, and looks like an error check."""
    statement: Site | None = None
    """The statement that drops or stores its status."""
    stored_in: Site | None = None
    ignored_by: CallSite | None = None
    assertion: Assertion | None = None
    region: Region = EVERYTHING
    is_standard: bool = False
    """Its name is qualified with `std::`."""


@struct
class Assertion:
    site: Site
    statement: Site | None = None
    demands_success_of: CallSite | None = None
    """If that is all that it tests."""


@struct
class Inlined:
    """A callee's events, to be bound to the call's arguments when a pass asks for them."""

    callee: Summary
    binding: Binding
    site: Site
    guards: Guards
    region: Region
    bound: dict[Transfer | Launch, Transfer | Launch | None]
    """Those that are bound already. None for one that cannot run."""


class Local(NamedTuple):
    """A parameter or a local variable."""

    name: str
    type: Type
    site: Site
    is_parameter: bool
    on_device: bool
    shared: Buffer | None = None
    initial: SymInt | None = None
    statement: Site | None = None
    """These two for an integer of device code."""


@struct
class Statuses:
    """What a function does with error statuses. The walk of each caller builds on it."""

    read: set[StatusSource] = field(default_factory=set)
    """Those that it looks at, or hands to code that may."""
    returned: set[StatusSource] = field(default_factory=set)
    families: set[Family] = field(default_factory=set)
    """The libraries whose status types, constants and functions it names."""
    alarms: list[Guards] = field(default_factory=list)
    """The conditions under which it prints, exits, throws or returns early."""
    is_rejected: bool = False
    """It hands a status to a function that has no overload for it."""


@struct
class Summary:
    """A function walked once, with symbols for its inputs."""

    instance: Instance | None
    context: Enclosure | None = None
    entry: FlowNode = field(default_factory=FlowNode)
    exit: FlowNode = field(default_factory=FlowNode)
    inputs: dict[Symbol, int] = field(default_factory=dict)
    """The position of each parameter; -1 for `this`."""
    result: Value = field(default_factory=Value)
    returns: bool = True
    writes: dict[Symbol, Value] = field(default_factory=dict)
    """What it leaves in globals and behind its pointers."""
    calls_unseen: bool = False
    is_damaged: bool = False
    is_over_budget: bool = False
    """Its walk was given up, so it says only that the function may do anything."""
    height: int = 0
    """The longest chain of calls below it."""
    too_deep: Site | None = None
    """A call at which a chain of calls passes the limit."""
    checks_last_error: bool | None = None
    """Filled in by the pass that first asks."""

    calls: list[CallSite] = field(default_factory=list)
    callees: dict[Summary, None] = field(default_factory=dict)
    """Those of `calls`, each once."""
    launches: list[Launch] = field(default_factory=list)
    transfers: list[Transfer] = field(default_factory=list)
    opt_ins: list[OptIn] = field(default_factory=list)
    """These three also hold its callees', with the arguments put in."""
    indexings: list[Indexing] = field(default_factory=list)
    """Those of shared memory, and those whose index a guard bounds."""
    region: Region = field(default_factory=lambda: Region(RegionKind.CALL))
    events: list[Event | Inlined] = field(default_factory=list)
    """In the order of the text."""
    timeline: list[Event] | None = None
    running: list[Event] | None = None
    outline: list[Event] | None = None
    """The same with its callees' put in; those that can run; those for callers.

    Filled in when first asked for.
    """
    results: dict[object, tuple[object, Results]] = field(default_factory=dict)
    """Kept by `analysis.memo`, each with the basis on which it holds."""
    registers: bool = False
    """It pins ordinary host memory, or a callee does."""
    stores: list[tuple[Place, Value]] = field(default_factory=list)
    """The pointers that it puts into fields and globals."""
    remainders: list[SymInt] = field(default_factory=list)
    only_zeroed: dict[Symbol, bool] = field(default_factory=dict)
    locals: list[Local] = field(default_factory=list)
    device_globals: list[Local] = field(default_factory=list)
    reinterpreted: set[Symbol] = field(default_factory=set)
    """Memory that is cast to another element type."""
    referenced: list[Instance] = field(default_factory=list)
    """Functions whose address is taken."""
    has_device_lambda: bool = False

    statuses: Statuses = field(default_factory=Statuses)
    free_names: set[str] = field(default_factory=set)
    """Names that nothing declares."""
    jumps: list[tuple[tree.JumpKind, Value | None]] = field(default_factory=list)

    doubles: list[DoubleOperation] = field(default_factory=list)

    _facts: dict[type, object] = field(default_factory=dict)

    def facts(self, kind: type[_Facts]) -> _Facts:
        """What one pass keeps about this function, in a class of its own. It starts as `kind()`."""
        facts = self._facts.get(kind)
        if facts is None:
            facts = self._facts[kind] = kind()
        return cast(_Facts, facts)

    def has_facts(self, kind: type) -> bool:
        return kind in self._facts

    @property
    def read(self) -> set[StatusSource]:  # Moved to `statuses`.
        return self.statuses.read

    @property
    def returned(self) -> set[StatusSource]:  # Moved to `statuses`.
        return self.statuses.returned

    @property
    def families(self) -> set[Family]:  # Moved to `statuses`.
        return self.statuses.families

    @property
    def alarms(self) -> list[Guards]:  # Moved to `statuses`.
        return self.statuses.alarms

    @property
    def rejects_status(self) -> bool:  # Moved to `statuses`.
        return self.statuses.is_rejected

    def context_at(self, site: Site) -> Enclosure | None:
        """Of this function, or of the callee that holds the site."""
        pending, seen = [self], {self}
        for summary in pending:
            function = summary.function
            if function.item is site.item and function.node.start <= site.start < function.node.end:
                return summary.context
            pending += [callee for callee in summary.callees if callee not in seen]
            seen.update(summary.callees)
        return None

    @property
    def function(self) -> Function:
        assert self.instance
        return self.instance.function
