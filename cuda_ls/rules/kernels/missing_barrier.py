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

Where the kernel was simulated, the finding or its last note names the two threads and the element, however
the index was computed. That also finds a write after a write.

Not reported: an access for which we cannot name two threads and an address, other than to CUB's storage;
alternating buffers; and accesses between which a barrier may lie, as in a branch, inline assembly or a call
that we cannot see. Where we do not know the block or a guard's bound, the two threads must meet whether it is
small or large. In a reduction on `volatile` memory with steps below 32, only lanes of one warp count.
Accesses that one barrier would part make one finding.

Fix: adds the barrier, outside any branch that not all threads take. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.kernels.fix_targets import barrier_place
from cuda_ls.analysis.kernels.shared_hazards import Hazard, shared_hazards
from cuda_ls.analysis.pointer_names import accessed_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, Race, Scope, site_of, statement_of
from cuda_ls.flow.accesses import Access
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.statements import add_before
from cuda_ls.rules.kernels.witnessed import claimed, finding, meeting
from cuda_ls.rules.wording import callers


@rule("missing-barrier", Severity.WARNING, per_arch=True)
def missing_barrier(program: Program) -> Iterator[Finding]:
    for hazard in shared_hazards(program):
        first, second = hazard.first, hazard.second
        barrier = "__syncwarp()" if hazard.is_within_warp else "__syncthreads()"
        when = " in the previous round" if hazard.loop else ""
        if isinstance(first, Access) and isinstance(second, Access) and hazard.threads:
            name, (one, other) = accessed_name(second.site), hazard.threads
            if first.writes and second.reads:
                problem = f"Thread {other} can read `{name}` here before thread {one} has written it{when}"
            else:
                problem = (
                    f"Thread {other} can overwrite `{name}` here while thread {one} is still reading it{when}"
                )
            note = "written here" if first.writes and second.reads else "read here"
        else:
            problem, note = (
                f"This reuses CUB's storage while other threads may still be using it{when}",
                "used here",
            )
        reason = (
            ", because from sm_70 on a warp's lanes need not keep in step" if hazard.is_within_warp else ""
        )
        related = (Related(first.site.span, note), *callers(second))
        message = f"{problem}{reason}. Put `{barrier}` between the two."
        yield Finding(second.site.span, message, related, partial(_fixes, hazard.earlier or hazard, barrier))


def _fixes(hazard: Hazard, barrier: str) -> Iterator[Fix | None]:
    first, second = hazard.first, hazard.second
    # The first call at which the ways to the two accesses part.
    ways = [[*reversed(each.via), each.site] for each in (first, second)]
    site = next((mine for theirs, mine in zip(*ways, strict=False) if mine != theirs), second.site)
    for region in second.region.chain:
        is_apart = not region.holds(first.region) or (hazard.loop and hazard.loop.holds(region.parent))
        if region.statement and region.statement.contains(site) and is_apart:
            site = region.statement
    yield offer(f"Add {barrier}", add_before(site, f"{barrier};"))


@simulated_rule("missing-barrier", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for race in claimed(outcome, Race, "missing-barrier"):
        text, related = meeting(race)
        barrier = "__syncwarp()" if race.scope is Scope.WARP else "__syncthreads()"
        reason = ", because from sm_70 on a warp's lanes need not keep in step" * (race.scope is Scope.WARP)
        problem, statement = f"{text}, and either may come first{reason}.", statement_of(race.place.site)
        if statement and statement == statement_of(race.first.place.site):
            yield finding(
                race, f"{problem} Read into a variable, call `{barrier}`, and then write.", *related
            )
        else:
            fixes = partial(_witnessed_fixes, race, barrier)
            yield finding(race, f"{problem} Put `{barrier}` between the two.", *related, fixes=fixes)


def _witnessed_fixes(race: Race, barrier: str) -> Iterator[Fix | None]:
    ways = [[*touch.place.calls, touch.place.site] for touch in (race.first, race.second)]
    theirs, mine = next(
        (pair for pair in zip(*ways, strict=False) if pair[0] != pair[1]), (None, ways[1][-1])
    )
    yield offer(
        f"Add {barrier}", add_before(barrier_place(site_of(mine), theirs and site_of(theirs)), f"{barrier};")
    )
