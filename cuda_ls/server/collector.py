"""Python's cycle collector, tuned so that it runs after diagnostics are sent and not before."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_PER_COLLECTION = 20_000
"""At Python's own 700, it rescans a file's model many times while that is built."""


def start_collector() -> None:
    """What exists by now stays for good, and is never scanned."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION, 2, 5)
    gc.enable()


@contextmanager
def collector_paused() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
