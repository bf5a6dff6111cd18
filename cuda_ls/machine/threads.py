"""The threads of the blocks that run, a lane each."""

import itertools
import math
from functools import cached_property

import numpy as np

from cuda_ls.machine.values import Array, Bits
from cuda_ls.machine.witnesses import Dim3, Thread

WARP_SIZE = 32
ALL_LANES = (1 << WARP_SIZE) - 1
MANY_LANES = 8_192
"""A launch with more, if it proves costly, starts again with a few of its blocks."""
_MAX_EDGES = 2


class Threads:
    def __init__(self, grid: Dim3, block: Dim3, blocks: list[Dim3]) -> None:
        self.grid, self.block, self.blocks = grid, block, blocks
        self.per_block = math.prod(block)
        self.count = self.per_block * len(blocks)
        self.is_whole_grid = len(blocks) == math.prod(grid)
        self.slot: Array = np.repeat(np.arange(len(blocks)), self.per_block)
        """Each lane's block, as an index of `blocks`."""
        self.rank: Array = np.tile(np.arange(self.per_block), len(blocks))
        """Within its block."""
        self._indices: dict[tuple[bool, int], Bits] = {}

    @cached_property
    def lane_id(self) -> Array:
        return self.rank & (WARP_SIZE - 1)

    @cached_property
    def warp(self) -> Array:
        """Numbered through all the blocks."""
        return self.group(WARP_SIZE)

    def group(self, width: int) -> Array:
        return np.asarray(self.slot * -(-self.per_block // width) + self.rank // width)

    def thread_index(self, axis: int) -> Bits:
        if (False, axis) not in self._indices:
            along = np.arange(self.per_block) // math.prod(self.block[:axis]) % self.block[axis]
            self._indices[False, axis] = np.tile(along, len(self.blocks)) if self.block[axis] > 1 else 0
        return self._indices[False, axis]

    def block_index(self, axis: int) -> Bits:
        if (True, axis) not in self._indices:
            along = [block[axis] for block in self.blocks]
            self._indices[True, axis] = np.repeat(along, self.per_block) if len(set(along)) > 1 else along[0]
        return self._indices[True, axis]

    def in_grid(self, axis: int) -> Bits:
        return self.block_index(axis) * self.block[axis] + self.thread_index(axis)

    def thread(self, lane: int) -> Thread:
        slot, rank = divmod(lane, self.per_block)
        x, y, _ = self.block
        return Thread((rank % x, rank // x % y, rank // (x * y)), self.blocks[slot])


def all_blocks(grid: Dim3) -> list[Dim3]:
    return [(x, y, z) for z, y, x in itertools.product(*map(range, reversed(grid)))]


def first_blocks(grid: Dim3) -> list[Dim3]:
    """The first, and its neighbours."""
    x, y, z = (min(1, length - 1) for length in grid)
    return list(dict.fromkeys([(0, 0, 0), (x, 0, 0), (0, y, 0), (0, 0, z)]))


def sample_blocks(grid: Dim3, block: Dim3, sizes: list[int]) -> list[Dim3]:
    """The first, its neighbours, the last along each axis, the last of all, and those where a size ends."""
    x, y, z = (length - 1 for length in grid)
    edges = [(size // block[0], 0, 0) for size in sizes if 1 < size // block[0] < x][:_MAX_EDGES]
    lasts = [(x, 0, 0), (0, y, 0), (0, 0, z), (x, y, z)]
    return sorted({*first_blocks(grid), *edges, *lasts}, key=lambda each: each[::-1])
