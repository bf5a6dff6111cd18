"""Bounds the work on one function. It counts steps and not time, so that results repeat."""

import mmap

MAX_STEPS = 400_000
"""A step is one node that is walked, or one value that is written or put into a callee's summary."""
VARIABLES_PER_STEP = 16
"""Copying or merging a state touches each of its variables, at far less than the cost of a node."""
_SPARE_BYTES = 4 * 2**20


class OverBudget(Exception):
    """Ends the walk of a function. Its callers take it for code that they cannot see."""


class Budget:
    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise OverBudget


def require_spare_memory() -> None:
    """Fails while a little memory is left. With none, CPython aborts as it unwinds the walk's deep stack."""
    try:
        mmap.mmap(-1, _SPARE_BYTES, access=mmap.ACCESS_COPY).close()
    except OSError as error:
        raise MemoryError from error
