"""Work that is done once, and that an editor must not wait for."""

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

Result = TypeVar("Result")


class SlowWork:
    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[Hashable, object]] = {}
        self._asked: dict[Hashable, Hashable] = {}
        self._waiting: dict[Hashable, tuple[Hashable, Callable[[], object]]] = {}

    def get(self, key: Hashable, version: Hashable, work: Callable[[], Result], wait: bool) -> Result | None:
        """Without waiting, this gives an earlier version's result, or None, until the job has run."""
        done = self._results.get(key)
        if done is None or done[0] != version:
            if wait:
                done = self._results[key] = version, work()
            elif key not in self._asked or self._asked[key] != version:
                self._asked[key] = version
                self._waiting[key] = version, work
        return cast(Result, done[1]) if done else None

    def pending(self) -> Callable[[], None] | None:
        """A job that is safe in another thread: all that it shares is one assignment for each result."""
        waiting, self._waiting = self._waiting, {}

        def job() -> None:
            for key, (version, work) in waiting.items():
                result = work()
                if self._asked[key] == version:
                    self._results[key] = version, result

        return job if waiting else None
