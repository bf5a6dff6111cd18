"""The warps that run, each weighted by how many warps of the launch it stands for."""

import math
from functools import cached_property

import numpy as np

from cuda_ls.machine.speed.costs import IDLE
from cuda_ls.machine.threads import WARP_SIZE, Threads
from cuda_ls.machine.values import Array, Mask

_SAMPLED_WARPS = 8
_KEPT_MASKS = 8


class Activity:
    """Of the warps under one mask."""

    def __init__(self, counts: Array, weights: Array) -> None:
        self.busy = busy = np.flatnonzero(counts)
        self.weights = weights.take(busy)
        self.warps = float(self.weights.sum())
        self.lanes = float(counts @ weights)


class Sample:
    """A few of the busy warps, evenly spread."""

    def __init__(self, activity: Activity, layout: "Warps", active: Array) -> None:
        count = len(activity.busy)
        picks = np.arange(_SAMPLED_WARPS) * (count - 1) // (_SAMPLED_WARPS - 1)
        chosen = picks if count > _SAMPLED_WARPS else slice(None)
        weights, lanes = activity.weights[chosen], layout.lanes(activity.busy[chosen])
        self.weights = weights * (activity.warps / weights.sum())
        self.first_warp = int(activity.busy[0])
        self.positions = np.minimum(np.searchsorted(active, lanes), len(active) - 1)
        """Of each of their lanes, among the lanes that run."""
        self.is_active = active.take(self.positions) == lanes


class Warps:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._per_block = -(-threads.per_block // WARP_SIZE)
        self._activities: dict[int, tuple[Mask, Activity]] = {}
        self._samples: dict[Activity, Sample] = {}

    @cached_property
    def _starts(self) -> Array:
        blocks = np.arange(len(self._threads.blocks))[:, None] * self._threads.per_block
        return np.ravel(blocks + np.arange(self._per_block) * WARP_SIZE)

    @cached_property
    def _sizes(self) -> Array:
        return np.diff(self._starts, append=self._threads.count)

    @cached_property
    def _weights(self) -> Array:
        """The blocks at the far edges are often ragged, so they stand only for each other."""
        threads = self._threads
        if threads.is_whole_grid:
            return np.ones(len(self._starts))
        inner = [max(length - 1, 1) for length in threads.grid]
        is_inner = np.asarray((np.array(threads.blocks) < inner).all(axis=1))
        total, inner_count = math.prod(threads.grid), int(is_inner.sum())
        inner_total = total if is_inner.all() else math.prod(inner)
        outer_weight = (total - inner_total) / max(len(is_inner) - inner_count, 1)
        return np.repeat(np.where(is_inner, inner_total / inner_count, outer_weight), self._per_block)

    def lanes(self, warps: Array) -> Array:
        """A row for each. A block's last warp may lack some."""
        within = np.arange(WARP_SIZE)
        return np.where(within < self._sizes[warps, None], self._starts[warps, None] + within, IDLE)

    def activity(self, mask: Mask) -> Activity:
        if id(mask) not in self._activities:
            if len(self._activities) == _KEPT_MASKS:
                self._samples.pop(self._activities.pop(next(iter(self._activities)))[1], None)
            counts = self._sizes if mask is True else np.add.reduceat(mask, self._starts, dtype=np.int8)
            self._activities[id(mask)] = mask, Activity(counts, self._weights)
        return self._activities[id(mask)][1]

    def sample(self, activity: Activity, active: Array) -> Sample:
        if activity not in self._samples:
            self._samples[activity] = Sample(activity, self, active)
        return self._samples[activity]
