"""Where two versions of a text differ, so that work on the rest can be kept."""

from typing import AnyStr, NamedTuple

_BLOCK = 2**14


class Difference(NamedTuple):
    """`old[start:old_end]` became `new[start:new_end]`."""

    start: int
    old_end: int
    new_end: int

    @property
    def growth(self) -> int:
        return self.new_end - self.old_end


def difference(old: AnyStr, new: AnyStr) -> Difference:
    shorter = min(len(old), len(new))
    start = tail = 0
    step = _BLOCK
    while step:
        while start + step <= shorter and old[start : start + step] == new[start : start + step]:
            start += step
        step //= 2
    step = _BLOCK
    while step:
        while (
            start + tail + step <= shorter
            and old[-tail - step : len(old) - tail] == new[-tail - step : len(new) - tail]
        ):
            tail += step
        step //= 2
    return Difference(start, len(old) - tail, len(new) - tail)
