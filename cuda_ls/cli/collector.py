"""Python's cycle collector, tuned for a run that builds one large model after another."""

import atexit
import gc
from collections.abc import Iterable, Iterator
from itertools import count
from typing import TypeVar

_Item = TypeVar("_Item")
_MODELS_PER_FULL_SWEEP = 250
_models = count(1)


def collect_rarely() -> None:
    """Left to itself, it rescans the modules and each model many times while they are built."""
    gc.set_threshold(1_000_000, 2, 2)
    # Nothing needs the caches taken apart object by object on the way out.
    atexit.register(gc.freeze)


def sweeping(items: Iterable[_Item]) -> Iterator[_Item]:
    """Collects between one piece of work and the next, when the last model is garbage and none is in use."""
    for item in items:
        if (number := next(_models)) > 1:
            gc.collect(0 if number % _MODELS_PER_FULL_SWEEP else 2)
        yield item
