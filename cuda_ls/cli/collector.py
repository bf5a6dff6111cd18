"""Python's cycle collector, tuned for a run that builds one large model after another."""

import atexit
import gc
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")
_GROWTH_PER_FULL_SWEEP = 1.3
"""Models of other files outlast several checks, so only a full sweep frees them."""
_OBJECTS_NEVER_SWEPT = 1_000_000
"""About 100 MB. A small project ends before it has made that many, and saves a sixth of its time."""
_blocks_in_use = 0
"""After the last full sweep."""


def collect_rarely() -> None:
    """Left to itself, it rescans the modules and each model many times while they are built."""
    gc.set_threshold(3 * _OBJECTS_NEVER_SWEPT, 2, 2)
    # Nothing needs the caches taken apart object by object on the way out.
    atexit.register(gc.freeze)


def sweeping(items: Iterable[_Item]) -> Iterator[_Item]:
    """Collects between one piece of work and the next, when the last model is garbage and none is in use."""
    global _blocks_in_use
    for item in items:
        if _blocks_in_use or gc.get_count()[0] > _OBJECTS_NEVER_SWEPT:
            gc.collect(0)
            if sys.getallocatedblocks() > _GROWTH_PER_FULL_SWEEP * _blocks_in_use:
                gc.collect(2)
                _blocks_in_use = sys.getallocatedblocks()
        yield item
