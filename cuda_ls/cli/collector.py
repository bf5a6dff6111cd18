"""Python's cycle collector, tuned for a run that builds one large model after another."""

import atexit
import gc
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")
_MODELS_PER_FULL_SWEEP = 250
_OBJECTS_NEVER_SWEPT = 1_000_000
"""About 100 MB. A small project ends before it has made that many, and saves a sixth of its time."""
_swept = 0


def collect_rarely() -> None:
    """Left to itself, it rescans the modules and each model many times while they are built."""
    gc.set_threshold(3 * _OBJECTS_NEVER_SWEPT, 2, 2)
    # Nothing needs the caches taken apart object by object on the way out.
    atexit.register(gc.freeze)


def sweeping(items: Iterable[_Item]) -> Iterator[_Item]:
    """Collects between one piece of work and the next, when the last model is garbage and none is in use."""
    global _swept
    for item in items:
        if _swept or gc.get_count()[0] > _OBJECTS_NEVER_SWEPT:
            _swept += 1
            gc.collect(0 if _swept % _MODELS_PER_FULL_SWEEP else 2)
        yield item
