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
from cuda_ls.flow.values import Fallible, Operand, StatusSource, Value
from cuda_ls.sema.entities import Function, Instance
from cuda_ls.sema.scopes import Scope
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
    """The library whose status it returns, if that status can be a failure."""
    may_check: bool = False
    """It is unseen, and looks like an error check."""
    statement: Site | None = None
    """The statement that drops or stores its status."""
    stored_in: Site | None = None
    ignored_by: CallSite | None = None
    """A call that gets its status as an argument and does not look at it."""
    assertion: Assertion | None = None
    """The `assert` that it stands in."""
    region: Region = EVERYTHING
    is_standard: bool = False
    """Its name is qualified with `std::`."""


@struct
class Assertion:
    site: Site
    statement: Site | None = None
    demands_success_of: CallSite | None = None
    """A call whose success is all that the assertion tests."""


@struct
class Inlined:
    """A callee's events, to be bound to the call's arguments when a pass asks for them."""

    callee: Summary
    binding: Binding
    site: Site
    guards: Guards
    region: Region
    bound: dict[Transfer | Launch, Transfer | Launch | None]
    """The transfers and launches that are bound already. One that cannot run maps to None."""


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
    """The first value and the declaration are kept only for integers of device code."""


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
    """What one walk of a function found, with symbols standing for the function's inputs.

    It holds what callers' walks or several passes need. What only one pass needs is kept in `facts`.
    """

    instance: Instance | None
    context: Enclosure | None = None

    # What a call of the function does. The walk of a caller puts in the arguments, and applies it.
    inputs: dict[Symbol, int] = field(default_factory=dict)
    """The position of each parameter. That of `this` is -1."""
    result: Value = field(default_factory=Value)
    returns: bool = True
    """False if every path exits or throws."""
    writes: dict[Symbol, Value] = field(default_factory=dict)
    """What it leaves in globals and behind its pointers."""
    statuses: Statuses = field(default_factory=Statuses)

    # Its control flow.
    entry: FlowNode = field(default_factory=FlowNode)
    exit: FlowNode = field(default_factory=FlowNode)
    region: Region = field(default_factory=lambda: Region(RegionKind.CALL))
    events: list[Event | Inlined] = field(default_factory=list)
    """Its accesses, transfers, launches and other actions, in the order of the text."""
    jumps: list[tuple[tree.JumpKind, Value | None]] = field(default_factory=list)
    """Each `return`, with its value, and each `goto` and `throw`."""

    # The functions that it uses.
    calls: list[CallSite] = field(default_factory=list)
    callees: dict[Summary, None] = field(default_factory=dict)
    """The summaries of the functions that it calls, each once."""
    referenced: list[Instance] = field(default_factory=list)
    """The functions that it may cause to run without a call that we follow, as by taking their address."""
    has_device_lambda: bool = False

    # Its work for the device. This includes the work of its callees, with the arguments put in.
    launches: list[Launch] = field(default_factory=list)
    transfers: list[Transfer] = field(default_factory=list)
    opt_ins: list[OptIn] = field(default_factory=list)
    registers: bool = False
    """It pins ordinary host memory, as `cudaHostRegister` does."""

    # Its variables and memory.
    locals: list[Local] = field(default_factory=list)
    device_globals: list[Local] = field(default_factory=list)
    """The variables in device memory that its device code names."""
    stores: list[tuple[Place, Value]] = field(default_factory=list)
    """The pointers that it puts into fields and globals."""
    indexings: list[Indexing] = field(default_factory=list)
    """The subscripts of shared memory, and the subscripts that a condition bounds."""
    reinterpreted: set[Symbol] = field(default_factory=set)
    """The memory that it casts to another element type."""
    scopes_with_constants: set[Scope] = field(default_factory=set)
    """For `release`: a constant's initialiser leads back to its scope."""

    # What the walk could not see.
    calls_unseen: bool = False
    free_names: set[str] = field(default_factory=set)
    """The names that nothing declares."""
    is_damaged: bool = False
    """A part of it did not parse."""
    is_over_budget: bool = False
    """Its walk was given up, so the summary says only that the function may do anything."""
    height: int = 0
    """The length of the longest chain of calls below it."""
    too_deep: Site | None = None
    """A call at which a chain of calls passes the limit."""

    _facts: dict[type, object] = field(default_factory=dict)

    def facts(self, kind: type[_Facts]) -> _Facts:
        """What one pass keeps about this function, in a class of its own. It starts as `kind()`."""
        facts = self._facts.get(kind)
        if facts is None:
            facts = self._facts[kind] = kind()
        return cast(_Facts, facts)

    def has_facts(self, kind: type) -> bool:
        return kind in self._facts

    def release(self) -> None:
        """Breaks its cycles, after which it must not be used."""
        self._facts.clear()
        for symbol in self.inputs:
            symbol.release()
        for scope in self.scopes_with_constants:
            scope.names.clear()
        steps: list[FlowNode] = [self.entry, *self.calls]
        for step in steps:
            steps += step.following
            step.following.clear()

    def context_at(self, site: Site) -> Enclosure | None:
        """The context of this function, or of the callee that holds the site."""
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
