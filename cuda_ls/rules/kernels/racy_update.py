"""Several threads update one address without an atomic.

`*sum += x` reads, adds and writes. Threads that do it at the same time read the same old value, so most of
their updates are lost, and the result changes from run to run.

Bad:
    __global__ void total(const float *x, float *sum) { *sum += x[threadIdx.x]; }
Good:
    __global__ void total(const float *x, float *sum) { atomicAdd(sum, x[threadIdx.x]); }

Two threads that meet are enough, however the index was computed.

Not reported: an update that one thread makes, a launch of one thread, a kernel that may take a lock or wait
for its turn, an offset that each block loads, and an index from data, unless it has fewer values than there
are threads. If we see no launch, the kernel must index other memory by thread or block, and the race must be
there in a block of one warp too.

Fix: uses `atomicAdd`. Unsafe, because a reduction is faster, and floats are then added in any order.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.cursor import Precedence
from cuda_ls.analysis.kernels.fix_targets import addition_at
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import (
    Collision,
    Outcome,
    Race,
    Scope,
    has_atomic_add,
    statement_of,
    target_of,
)
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.lint.rewrite import as_operand, replace
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import element, finding, given, rivals


@simulated_rule("racy-update", Severity.WARNING)
def racy_update(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for race in claimed(outcome, Race, "racy-update"):
        threads = "Threads of different blocks" if race.scope is Scope.GRID else "Several threads"
        yield _finding(
            race, f"{threads} update {element(race.second)} at once, as {' and '.join(rivals(race))} do"
        )
    for collision in claimed(outcome, Collision):
        target = target_of(collision.place.site).text
        yield _finding(
            collision,
            f"Threads whose data give the same index update `{target}` at once: "
            f"{collision.threads:,} of them pick among {collision.values:,} elements",
        )


def _finding(witness: Race | Collision, problem: str) -> Finding:
    assert witness.update
    site = witness.update.site or witness.place.site
    message = f"{problem}{given(witness)}, so some of the updates are lost. Use an atomic, or a reduction."
    statement = statement_of(site) if has_atomic_add(witness.update) else None
    return finding(witness, message, fixes=partial(_atomic, statement), at=target_of(site))


def _atomic(statement: Site | None) -> Iterator[Fix | None]:
    addition = statement and addition_at(statement)
    if statement is None or addition is None:
        return
    target, addend = addition
    address = (
        as_operand(target.children()[0], Precedence.ASSIGNMENT)
        if target.operator == "*"
        else f"&{as_operand(target)}"
    )
    if addend is None or addend.spelled:
        atomic = f"atomicAdd({address}, {addend.text if addend else 1})"
        yield offer("Use atomicAdd", replace(statement, atomic))
