"""Turns a launch's logs into its profile, scaled up for the rounds that were skipped."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.profile import (
    Branch,
    Index,
    Lanes,
    Merged,
    Neighbour,
    Profile,
    Traffic,
)
from cuda_ls.machine.speed.costs import IDLE, Costs, sectors, wavefronts
from cuda_ls.machine.speed.logs import AccessKey, AccessLog, Arm, Logs, Nest
from cuda_ls.machine.speed.subscripts import Subscripts
from cuda_ls.machine.speed.surroundings import Surroundings
from cuda_ls.machine.threads import WARP_SIZE
from cuda_ls.machine.values import Array
from cuda_ls.machine.witnesses import AccessKind
from cuda_ls.text.source import Span

_VERBS = {AccessKind.READ: "read", AccessKind.WRITE: "write"}


def summed(logs: Logs, subscripts: Subscripts, seen_indices: int) -> Profile:
    """Of each index, at most `seen_indices` executions were looked at."""
    scales = {nest: _scale(logs, nest) for nest in (*logs.nests, *(key.nest for key in logs.accesses))}
    has_gaps = logs.has_gaps or any(nest and not log.known_entries for nest, log in logs.nests.items())
    is_scaled = not logs.is_whole_grid or any(scale > logs.share for scale in scales.values())
    is_complete = not is_scaled and not has_gaps
    indices = [
        Index(
            site.span,
            site.text,
            log.low,
            log.high,
            _lanes(np.broadcast_to(log.first, WARP_SIZE), log.is_active),
            is_complete and log.executions <= seen_indices,
        )
        for site, log in logs.indices.items()
        if log.low != log.high
    ]
    surroundings = Surroundings(logs)
    traffic = [
        _traffic(key, log, scales[key.nest], surroundings, log.written in subscripts.open_strides)
        for key, log in logs.accesses.items()
    ]
    return Profile(
        _by_site(traffic),
        tuple(_branches(logs)),
        tuple(indices),
        tuple(subscripts.local_arrays),
        sum(log.operations * scales[nest] for nest, log in logs.nests.items()),
        logs.shared_bytes,
        is_scaled,
        has_gaps,
    )


def _scale(logs: Logs, nest: Nest) -> float:
    """An entry of a loop whose length is not known is taken to be as long as the others."""
    scale = logs.share
    for depth in range(len(nest)):
        log = logs.nests.get(nest[: depth + 1])
        if log and log.rounds and log.known_entries:
            scale *= max(log.lengths * log.entries / log.known_entries / log.rounds, 1)
    return scale


def _lanes(row: Array, is_active: Array) -> Lanes:
    return tuple(
        value if is_on else None for value, is_on in zip(row.tolist(), is_active.tolist(), strict=True)
    )


def _costs(key: AccessKey, rows: Array, width: int) -> Costs:
    return wavefronts(rows, width, key.kind is AccessKind.READ) if key.is_shared else sectors(rows, width)


def _traffic(
    key: AccessKey, log: AccessLog, scale: float, surroundings: Surroundings, is_stride_open: bool
) -> Traffic:
    requests = log.requests
    is_active = np.concatenate([request.sample.is_active for request in requests])
    rows = np.where(is_active, np.concatenate([request.offsets for request in requests]), IDLE)
    weights = np.concatenate([request.sample.weights * request.stands_for for request in requests])
    # A struct that is less aligned than it is large takes several requests, which look alike.
    count = log.total.warps * scale * (key.size // log.width)
    weights *= count / weights.sum()
    costs = _costs(key, rows, log.width)
    excess = costs.cost / costs.least
    worst = int(excess.argmax())
    neighbour, merged = log.neighbour, None
    if neighbour is None and excess[worst] > 1 and surroundings.has_adjacent(key):
        neighbour = Neighbour.SAME_THREAD
    if width := surroundings.merged_width(key):
        wide = _costs(key, np.where(is_active, rows // width * width, IDLE), width)
        merged = Merged(
            width, float(wide.cost @ weights / count), float(wide.cost @ weights / (wide.least @ weights))
        )
    return Traffic(
        key.site.span,
        key.site.text,
        _VERBS.get(key.kind, "atomic"),
        key.is_shared,
        log.array,
        log.declared.span if log.declared else None,
        key.size,
        log.width,
        count,
        log.total.lanes * scale * key.size,
        float(costs.cost @ weights),
        float(costs.least @ weights),
        float(excess[worst]),
        _lanes(rows[worst], is_active[worst]),
        int(costs.phase[worst]),
        merged,
        neighbour,
        bool(key.nest),
        key.is_certain,
        is_stride_open,
    )


def _by_site(parts: list[Traffic]) -> tuple[Traffic, ...]:
    """A function's access is logged for each nest that it is called in, and a macro's all have one place."""
    groups: dict[object, list[Traffic]] = defaultdict(list)
    for part in parts:
        groups[part.span, part.text, part.verb, part.is_shared, part.width].append(part)
    found = []
    for group in groups.values():
        group = [part for part in group if part.is_certain] or group
        found.append(
            max(group, key=lambda part: part.cost - part.least)._replace(
                requests=sum(part.requests for part in group),
                bytes=sum(part.bytes for part in group),
                cost=sum(part.cost for part in group),
                least=sum(part.least for part in group),
            )
        )
    return tuple(found)


def _branches(logs: Logs) -> Iterator[Branch]:
    for node, log in logs.branches.items():
        if span := _head(node):
            yield Branch(span, False, tuple(map(_share, log.arms[: 2 if node.otherwise else 1])))
    bodies: dict[ir.Loop, Arm] = defaultdict(Arm)
    for nest, rounds in logs.nests.items():
        if nest and rounds.body.warps:
            bodies[nest[-1]].warps += rounds.body.warps
            bodies[nest[-1]].lanes += rounds.body.lanes
    for loop, body in bodies.items():
        if span := _head(loop):
            yield Branch(span, True, (_share(body),))


def _share(arm: Arm) -> float | None:
    return arm.lanes / arm.warps / WARP_SIZE if arm.warps else None


def _head(node: ir.If | ir.Loop) -> Span | None:
    """None for one that the user did not write out, as within a macro."""
    if node.site is None or node.condition is None or node.condition.site is None:
        return None
    whole, condition = node.site.span, node.condition.site.span
    if whole.start >= condition.start:
        return None
    return (
        condition if isinstance(node, ir.Loop) and not node.tests_first else whole._replace(end=condition.end)
    )
