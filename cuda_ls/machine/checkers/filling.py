"""Notes whether a block reads shared memory beyond all that it writes, which shows that it is too small."""

import numpy as np

from cuda_ls.ir.types import Space
from cuda_ls.machine.allocations import Allocation
from cuda_ls.machine.state import Access, Machine, Observer
from cuda_ls.machine.values import Unknown
from cuda_ls.machine.witnesses import AccessKind


class Filling(Observer):
    def __init__(self) -> None:
        self.read: dict[Allocation, float] = {}
        self.written: dict[Allocation, float] = {}
        """The end of the highest access to each array."""

    def access(self, machine: Machine, access: Access) -> None:
        if access.allocation and access.allocation.space is Space.SHARED:
            ends = self.written if access.kind is AccessKind.WRITE else self.read
            end = int(np.max(access.offsets)) + access.size
            ends[access.allocation] = max(ends.get(access.allocation, 0), end)

    def possible_access(self, machine: Machine, access: Access) -> None:
        self.access(machine, access)

    def scattered(self, machine: Machine, access: Access, address: Unknown) -> None:
        if access.allocation and access.kind is AccessKind.WRITE and not machine.is_summarising:
            self.written[access.allocation] = np.inf

    def finish(self, machine: Machine) -> None:
        assert machine.launch
        machine.launch.is_underfilled = any(
            self.read.get(array, 0) > end for array, end in self.written.items()
        )
