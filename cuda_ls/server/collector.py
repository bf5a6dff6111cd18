"""Python's cycle collector, kept out of the way of typing.

It stops everything while it scans, which takes a second for the model of a large file. So it is paused during
a check, and what a large check has built is frozen: no scan sees that until a sweep, which waits for a pause.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_PER_COLLECTION = 10_000
_WORTH_FREEZING = 300_000
_SWEEP_WHEN_IDLE, _SWEEP_AT_ONCE = 1.5, 3
"""How many times what was alive at the last sweep may be frozen."""


class Collector:
    def __init__(self) -> None:
        self._alive = self._frozen = self._pauses = 0
        self._has_model = False
        self.has_lost_model = False

    def start(self) -> None:
        """Once everything is imported."""
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION, 1, 1)
        gc.enable()
        self._alive = self._frozen = gc.get_freeze_count()

    @contextmanager
    def checking(self) -> Iterator[None]:
        with self.paused():
            try:
                yield
            finally:
                self._freeze_if_large()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """What a run builds then dies young, and is freed without a scan of the model."""
        self._pauses += 1
        gc.disable()
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                gc.enable()

    def _freeze_if_large(self) -> None:
        if (built := gc.get_count()[0]) > _WORTH_FREEZING:
            gc.freeze()
            self._frozen += built
            if not self._has_model:  # The first replaces no other.
                self._alive, self._has_model = self._frozen, True
            if self._frozen > _SWEEP_AT_ONCE * self._alive:
                self._sweep()

    def idle(self) -> None:
        if (self.has_lost_model and self._has_model) or self._frozen > _SWEEP_WHEN_IDLE * self._alive:
            self._sweep()

    def _sweep(self) -> None:
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        self._alive = self._frozen = gc.get_freeze_count()
        self.has_lost_model = False
