"""The largest block and grid that a launch may ask for."""

from typing import NamedTuple

from cuda_ls.cuda.archs import Arch

MAX_GRID_YZ = 65_535


class LaunchLimits(NamedTuple):
    threads: int
    block: tuple[int, int, int]
    grid: tuple[int, int, int]


def launch_limits(archs: tuple[Arch, ...]) -> LaunchLimits:
    """Those of the lowest arch. Without one, those that no GPU exceeds."""
    lowest = min(archs, default=Arch(3, 0))
    threads = lowest.max_threads_per_block
    grid = (
        2**31 - 1 if lowest.major >= 3 else MAX_GRID_YZ,
        MAX_GRID_YZ,
        MAX_GRID_YZ if lowest.major >= 2 else 1,
    )
    return LaunchLimits(threads, (threads, threads, 64), grid)
