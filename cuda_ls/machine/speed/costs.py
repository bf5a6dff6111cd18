"""What a warp's request costs on cards from sm_70 on. Each row holds the byte offsets of 32 lanes."""

from typing import NamedTuple

import numpy as np

from cuda_ls.machine.profile import BANK_BYTES, BANKS, SECTOR_BYTES
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.values import Array

IDLE = -1
"""The offset of a lane that takes no part. Floor division leaves it as it is."""


class Costs(NamedTuple):
    """One of each for each request."""

    cost: Array
    least: Array
    phase: Array


def _is_fresh(ordered: Array) -> Array:
    """The first of each run of equal numbers in a sorted row."""
    fresh = ordered != IDLE
    fresh[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    return np.asarray(fresh)


def sectors(offsets: Array, width: int) -> Costs:
    ordered = np.sort(offsets, axis=1)
    least = -(-_is_fresh(ordered).sum(axis=1) * width // SECTOR_BYTES)
    return Costs(_is_fresh(ordered // SECTOR_BYTES).sum(axis=1), least, np.full(len(offsets), WARP_SIZE))


def wavefronts(offsets: Array, width: int, is_read: bool) -> Costs:
    """A wavefront moves 128 bytes, so wide accesses are served by the half or the quarter of a warp."""
    unit = max(width, BANK_BYTES)
    words, banks = offsets // unit, BANKS * BANK_BYTES // unit
    costs = _in_phases(words, banks, banks)
    if banks < WARP_SIZE and is_read:
        is_paired = _is_paired(words, 1) | _is_paired(words, 2)
        if is_paired.any():
            pairs = zip(_in_phases(words, banks, 2 * banks), costs, strict=True)
            costs = Costs(*(np.where(is_paired, paired, alone) for paired, alone in pairs))
    return costs


def _is_paired(words: Array, distance: int) -> Array:
    """Lanes that read in pairs share their results, so twice as many are served at once."""
    other = words[:, np.arange(WARP_SIZE) ^ distance]
    return np.asarray(((words == other) | (words == IDLE) | (other == IDLE)).all(axis=1))


def _in_phases(words: Array, banks: int, lanes: int) -> Costs:
    """Lanes that want one word share it. A bank gives one word in each wavefront."""
    ordered = np.sort(words.reshape(-1, lanes), axis=1)
    slots = np.arange(len(ordered))[:, None] * banks + ordered % banks
    depths = np.bincount(slots[_is_fresh(ordered)], minlength=len(ordered) * banks)
    deepest = depths.reshape(len(words), -1, banks).max(axis=2)
    return Costs(deepest.sum(axis=1), (deepest > 0).sum(axis=1), np.full(len(words), lanes))
