"""What else a thread accesses next to an element, and whether the compiler may merge those accesses."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from cuda_ls.machine.speed.logs import AccessKey, Logs, Request
from cuda_ls.machine.witnesses import AccessKind

_MERGED_WIDTHS = (16, 8)


class _Start(NamedTuple):
    """Where the first lane of a request goes. Requests of one pattern differ only in that."""

    pattern: tuple[int, bytes]
    """The warp, and its lanes' offsets from the first one's."""
    offset: int

    def at(self, offset: int) -> "_Start":
        return _Start(self.pattern, offset)


def _start(request: Request) -> _Start:
    row = request.offsets[0][request.sample.is_active[0]]
    return _Start((request.sample.first_warp, (row - row[0]).tobytes()), int(row[0]))


class Surroundings:
    def __init__(self, logs: Logs) -> None:
        self._logs = logs
        self._alike: dict[object, list[AccessKey]] = defaultdict(list)
        for key in logs.accesses:
            self._alike[self._group(key)].append(key)
        self._own: dict[AccessKey, set[_Start]] = {}
        self._all: dict[object, set[_Start]] = {}

    def _group(self, key: AccessKey) -> object:
        log = self._logs.accesses[key]
        return log.array, key.kind, log.width

    def _first_requests(self, key: AccessKey) -> list[Request]:
        return [request for request in self._logs.accesses[key].requests if request.stands_for == 1]

    def _own_starts(self, key: AccessKey) -> set[_Start]:
        if key not in self._own:
            parts = range(0, key.size, self._logs.accesses[key].width)
            starts = map(_start, self._first_requests(key))
            self._own[key] = {start.at(start.offset + part) for start in starts for part in parts}
        return self._own[key]

    def _all_starts(self, key: AccessKey) -> set[_Start]:
        group = self._group(key)
        if group not in self._all:
            self._all[group] = set().union(*map(self._own_starts, self._alike[group]))
        return self._all[group]

    def _is_next_to(self, key: AccessKey, starts: set[_Start]) -> bool:
        width = self._logs.accesses[key].width
        return any(
            own.at(own.offset + step) in starts for own in self._own_starts(key) for step in (-width, width)
        )

    def has_adjacent(self, key: AccessKey) -> bool:
        return self._is_next_to(key, self._all_starts(key))

    def merged_width(self, key: AccessKey) -> int | None:
        """Of a pointer into global memory, the compiler knows no more alignment than its type has."""
        accesses = self._logs.accesses
        is_aligned = key.is_shared or any(accesses[other].is_field for other in self._alike[self._group(key)])
        if not is_aligned or key.kind not in (AccessKind.READ, AccessKind.WRITE):
            return None
        wider = (width for width in _MERGED_WIDTHS if width > accesses[key].width)
        return next((width for width in wider if self._agree(key, width) and self._fills(key, width)), None)

    def _agree(self, key: AccessKey, width: int) -> bool:
        """All lanes are at one place within their wide words."""
        return not any(
            np.ptp(request.offsets[request.sample.is_active] % width) for request in self._first_requests(key)
        )

    def _fills(self, key: AccessKey, width: int) -> bool:
        """Of a loop only the first rounds are known, so it is enough that each run begins a wide word."""
        own, starts, step = self._own_starts(key), self._all_starts(key), self._logs.accesses[key].width
        words = {start.at(start.offset // width * width) for start in own}
        if key.nest and self._is_next_to(key, own):
            loop = self._logs.nests[key.nest]
            return words <= starts or loop.lengths > loop.rounds
        # A load may take a field that is not needed, but a store may not.
        needed = width * 3 // 4 if key.kind is AccessKind.READ else width
        return all(
            step * sum(word.at(word.offset + part) in starts for part in range(0, width, step)) >= needed
            for word in words
        )
