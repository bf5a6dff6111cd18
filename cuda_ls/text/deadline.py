"""A bound on work that cannot be counted beforehand."""

import time


class Deadline:
    """In this thread's CPU time, so that a busy machine gives the same result."""

    def __init__(self, seconds: float) -> None:
        self._cpu = time.thread_time() + seconds
        # The wall clock is much cheaper to ask, and never behind.
        self._wall = time.monotonic() + seconds

    def has_passed(self) -> bool:
        return time.monotonic() > self._wall and time.thread_time() > self._cpu
