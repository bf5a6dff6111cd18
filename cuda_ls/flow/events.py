"""What a function does, in the terms that rules ask about."""

from __future__ import annotations

from dataclasses import field
from enum import StrEnum
from typing import NamedTuple

from cuda_ls.cuda.api import Effect
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.regions import EVERYTHING, Region
from cuda_ls.flow.symbolic import Guards, Pointer, SymInt
from cuda_ls.flow.values import Operand, Value
from cuda_ls.sema.entities import Function, Instance
from cuda_ls.sema.types import Type
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct


class Enclosure(NamedTuple):
    """The function that holds a statement, and the sides that it is compiled for."""

    function: Function | None
    returns: Type
    on_device: bool
    on_host: bool


@struct
class FlowNode:
    """A node of the control-flow graph. A plain one is an entry, an exit or a loop's head."""

    following: list[FlowNode] = field(default_factory=list, kw_only=True)


@struct
class Launch(FlowNode):
    name: str
    name_site: Site
    site: Site
    kernel: Instance | None
    configuration: list[Operand]
    """Grid, block, shared bytes and stream, as far as they are given."""
    arguments: list[Operand]
    context: Enclosure
    guards: Guards
    statement: Site | None = None
    has_status: bool = False
    """It is a call, not `<<<>>>`."""
    block_is_number: bool = False
    """The block is written as an integer, not as a `dim3`."""
    via: tuple[Site, ...] = ()
    """The calls that supplied the arguments, innermost first."""
    region: Region = EVERYTHING
    held: tuple[Value | None, ...] = ()
    """For each argument, the struct that it points to, where we know its fields."""
    given_types: tuple[Type, ...] = ()
    """The types of the arguments of `<<<>>>`, before they are converted to the parameters' types."""


@struct
class Transfer:
    """An allocation, a copy, a fill, or another call that takes a size."""

    name: str
    effect: Effect
    name_site: Site
    site: Site
    guards: Guards
    memory: list[Operand]
    """The destination first. For an allocation, the new pointer."""
    count: Operand
    """The argument for the size. It is in bytes, unless `counts_elements` is set."""
    total: SymInt | None
    """Bytes from the start of each operand, where they are contiguous."""
    counts_elements: bool = False
    is_row: bool = False
    """`count` is the width of a row."""
    pitches: tuple[Operand, ...] = ()
    is_one_element: bool = False
    """`count` is the size of one element."""
    value: Operand | None = None
    """The byte of a fill; for an allocation, the address that receives the pointer."""
    via: tuple[Site, ...] = ()
    region: Region = EVERYTHING
    has_destination: bool = False
    direction: Operand | None = None
    stream: Operand | None = None
    array: Site | None = None
    """A CUDA array that it copies to or from."""
    symbol: Site | None = None
    """The argument that names a device variable, as `cudaMemcpyToSymbol` needs it."""


@struct
class OptIn:
    """A kernel's limit on dynamic shared memory is raised, or code that we cannot see may raise it."""

    kernel: Value
    bytes: SymInt | None
    site: Site
    guards: Guards


class Indexing(NamedTuple):
    """A pointer is used with a subscript."""

    pointer: Pointer
    subscript: SymInt | None
    site: Site
    guards: Guards


class ActionKind(StrEnum):
    RELEASES = "releases"
    """A pointer is freed."""
    OWNS = "owns"
    """A pointer is given to a smart pointer."""
    CLEARS = "clears"
    """A pointer is set to null."""
    RETURNS = "returns"
    WAITS = "waits"
    """The host waits for the device."""
    ORDERS = "orders"
    """One stream is made to wait for another. The host does not wait."""
    RECORDS = "records"
    """An event is recorded."""
    CLOCK = "clock"
    """The host reads a clock."""
    OWNS_DEVICE_MEMORY = "owns device memory"
    """A Thrust vector is declared. Its destructor waits for the device."""
    THRUST = "thrust"
    """One of Thrust's algorithms is called."""
    CUB = "cub"
    """One of CUB's device-wide algorithms is called."""
    PRINTS = "prints"
    WIDENS = "widens"
    """A 32-bit product is converted to 64 bits."""
    COMPARES = "compares"
    """A 32-bit value is compared with a 64-bit one."""
    GUARDS_DEVICE = "guards device"
    SETS_DEVICE = "sets device"
    UNNAMED_GUARD = "unnamed guard"
    """A device guard is made as a temporary, so it ends at once."""
    ASKS_DEVICE = "asks device"
    ASKS_STREAM = "asks stream"
    KEEPS_TEMPORARY = "keeps temporary"
    """A pointer into a temporary tensor outlives that tensor."""
    DROPS_COPY = "drops copy"
    """The result of `contiguous()` is not used."""
    UNSEEN = "unseen"
    """Code that we cannot see. It may wait, or be a barrier."""
    SKIPPED = "skipped"
    """A call that did not fit the timeline, which counts as unseen."""


@struct
class Action:
    """Any other event whose order matters."""

    kind: ActionKind
    name: str
    site: Site
    operands: list[Operand]
    guards: Guards
    region: Region
    via: tuple[Site, ...] = ()


Event = Access | Action | Transfer | Launch
