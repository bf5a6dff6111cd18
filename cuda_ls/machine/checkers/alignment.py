"""Finds wide accesses at addresses that are no multiple of their alignment."""

import numpy as np

from cuda_ls.ir.types import Space
from cuda_ls.machine.state import Access, Halt, Machine, Observer
from cuda_ls.machine.witnesses import Misaligned


class Alignment(Observer):
    def access(self, machine: Machine, access: Access) -> None:
        allocation = access.allocation
        if not access.is_misaligned or allocation is None or allocation.space in (Space.LOCAL, Space.HOST):
            return
        if allocation.size is None and not allocation.place.site:
            return  # We did not see where it starts.
        position = int(np.argmax(np.atleast_1d(access.offsets) % access.alignment != 0))
        machine.report(Misaligned(access.place, machine.touch(access, position), access.alignment))
        raise Halt
