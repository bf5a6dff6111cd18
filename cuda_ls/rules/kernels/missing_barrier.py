"""One thread writes shared memory and another reads it, with no barrier between.

Warps run in any order, so the reader gets the old value or the new one by chance. A barrier is needed after a
write that others read, and again before the next round overwrites it. CUB's storage needs one before it is
reused. From sm_70 on, even the lanes of one warp need `__syncwarp()`.

Bad:
    __global__ void reverse(float *x) {
        __shared__ float tile[256];
        tile[threadIdx.x] = x[threadIdx.x];
        x[threadIdx.x] = tile[255 - threadIdx.x];
    }
Good:
    __global__ void reverse(float *x) {
        __shared__ float tile[256];
        tile[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = tile[255 - threadIdx.x];
    }

The finding names two threads and an element, however the index was computed. A write after a write counts
too. So does warp-synchronous code, with or without `volatile`, unless every arch is below sm_70.

Not reported: alternating buffers, and accesses between which a barrier may lie, as in a branch, inline
assembly or a call that we cannot see. Where we do not know the block or a guard's bound, the two threads must
meet whether it is small or large. In a reduction on `volatile` memory with steps below 32, only lanes of one
warp count. Accesses that one barrier would part make one finding.

Fix: adds the barrier, outside any branch that not all threads take. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.kernels.fix_targets import barrier_place
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation import faults
from cuda_ls.analysis.simulation.faults import AccessKind, Outcome, Race, Scope, site_of
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.lint.statements import add_before
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import element, finding, given, other_accesses, rivals, sentence


@simulated_rule("missing-barrier", Severity.WARNING)
def missing_barrier(program: Program, outcome: Outcome) -> Iterator[Finding]:
    covered: set[object] = set()
    for race in claimed(outcome, Race, "missing-barrier"):
        # Another block or another instance of a template may show the same race at its next access.
        if (faults.statement_of(race.place.site) or race.place.site) in covered:
            continue
        covered |= {
            faults.statement_of(place.site) or place.site
            for place in (race.place, *race.others)
            if place.site
        }
        barrier = "__syncwarp()" if race.scope is Scope.WARP else "__syncthreads()"
        reason = ", because from sm_70 on a warp's lanes need not keep in step" * (race.scope is Scope.WARP)
        problem = f"{_problem(race)}{' in the previous round' * bool(race.loop)}{given(race)}{reason}"
        advice, at = f"Put `{barrier}` between the two", faults.target_of(race.place.site)
        if _is_one_statement(race):
            advice = f"Read into a variable, call `{barrier}`, and then write"
        if race.is_in_collective:
            at = faults.callee_name(race.place.site)
        fixes = partial(_fixes, race, barrier)
        yield finding(race, f"{problem}. {advice}.", *other_accesses(race), fixes=fixes, at=at)


def _problem(race: Race) -> str:
    if race.is_in_collective:
        return "This reuses CUB's storage while other threads may still be using it"
    (one, other), name = rivals(race), element(race.second)
    if race.first.kind is AccessKind.READ:
        return f"{sentence(other)} can overwrite {name} here while {one} is still reading it"
    deed = {AccessKind.READ: "read", AccessKind.WRITE: "write"}.get(race.second.kind, "update")
    done = "written" if race.first.kind is AccessKind.WRITE else "updated"
    return f"{sentence(other)} can {deed} {name} here before {one} has {done} it"


def _is_one_statement(race: Race) -> bool:
    first, second = race.first.place, race.second.place
    statement = faults.statement_of(second.site)
    is_same = statement is not None and statement == faults.statement_of(first.site)
    return is_same and first.calls == second.calls and not race.loop


def _fixes(race: Race, barrier: str) -> Iterator[Fix | None]:
    if _is_one_statement(race):
        return
    # The first call at which the ways to the two accesses part.
    ways = [[*touch.place.calls, touch.place.site] for touch in (race.first, race.second)]
    theirs, mine = next(
        (pair for pair in zip(*ways, strict=False) if pair[0] != pair[1]), (None, ways[1][-1])
    )
    if race.loop and race.loop.site:
        theirs = race.loop.site
        mine = next((site for site in ways[1] if site_of(theirs).contains(site_of(site))), mine)
    place = barrier_place(site_of(mine), theirs and site_of(theirs))
    yield offer(f"Add {barrier}", add_before(place, f"{barrier};"))
