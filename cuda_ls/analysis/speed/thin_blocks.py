"""Launches of many blocks, each of which fills at most half a warp."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.extents import launch_extents
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.flow.events import Launch

_MANY_BLOCKS = 64


class ThinLaunch(NamedTuple):
    launch: Launch
    threads: int


def _count(launch: Launch, position: int) -> int | None:
    sizes = [extent.constant if extent else None for extent in launch_extents(launch, position)]
    return None if None in sizes else math.prod(size or 0 for size in sizes)


def thin_launches(program: Program) -> Iterator[ThinLaunch]:
    """A grid that is not known counts as large, unless every caller makes it small."""
    places: dict[object, list[Launch]] = {}
    for launch in program.launches:
        places.setdefault(launch.site, []).append(launch)
    for launches in places.values():
        longest = max(len(launch.via) for launch in launches)
        for launch in launches:
            blocks, threads = _count(launch, 0), _count(launch, 1)
            is_many = len(launch.via) == longest if blocks is None else blocks >= _MANY_BLOCKS
            if threads and threads <= WARP_SIZE // 2 and is_many:
                yield ThinLaunch(launches[0] if _count(launches[0], 1) else launch, threads)
                break
