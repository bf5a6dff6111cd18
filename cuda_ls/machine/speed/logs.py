"""What the meter notes during a launch. It holds on to no memory of the run."""

from dataclasses import field
from typing import NamedTuple

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.profile import Neighbour
from cuda_ls.machine.speed.warps import Sample
from cuda_ls.machine.values import Array
from cuda_ls.machine.witnesses import AccessKind
from cuda_ls.text.structs import struct

Nest = tuple[ir.Loop, ...]
"""The loops around some code, outermost first."""


@struct
class Arm:
    warps: float = 0
    lanes: float = 0


@struct
class NestLog:
    """Of the innermost loop of a nest, or of the code outside all loops."""

    body: Arm = field(default_factory=Arm)
    operations: float = 0
    rounds: int = 0
    """Those that ran, in all its entries."""
    rounds_before: int = 0
    """The same, when it was last left."""
    entries: int = 0
    lengths: int = 0
    """The rounds, with the skipped ones, of the entries whose length is known."""
    known_entries: int = 0


class AccessKey(NamedTuple):
    site: ir.Site
    kind: AccessKind
    size: int
    is_shared: bool
    is_certain: bool
    nest: Nest


class Request(NamedTuple):
    offsets: Array
    """A row for each warp of the sample. Those of idle lanes mean nothing."""
    sample: Sample
    stands_for: int
    """So many executions."""


@struct
class AccessLog:
    written: ir.Site
    """The key's site is where it is shown, which may be a call."""
    array: int
    declared: ir.Site | None
    width: int
    is_field: bool
    neighbour: Neighbour | None
    total: Arm = field(default_factory=Arm)
    executions: int = 0
    requests: list[Request] = field(default_factory=list)


@struct
class BranchLog:
    arms: tuple[Arm, Arm]
    executions: int = 0


@struct
class IndexLog:
    first: Array | int
    """In the first warp that runs."""
    is_active: Array
    low: int
    high: int
    executions: int = 1


@struct
class Logs:
    nests: dict[Nest, NestLog] = field(default_factory=dict)
    accesses: dict[AccessKey, AccessLog] = field(default_factory=dict)
    branches: dict[ir.If, BranchLog] = field(default_factory=dict)
    indices: dict[ir.Site, IndexLog] = field(default_factory=dict)
    shared_bytes: int = 0
    is_whole_grid: bool = True
    share: float = 1
    """Of the launch, that the sums are to stand for. Of a grid that is only assumed it is one block."""
    has_gaps: bool = False
    """Some accesses could not be counted."""
