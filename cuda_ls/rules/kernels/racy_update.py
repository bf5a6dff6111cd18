"""Several threads update one address without an atomic.

`*sum += x` reads, adds and writes. Threads that do it at the same time read the same old value, so most of
their updates are lost, and the result changes from run to run.

Bad:
    __global__ void total(const float *x, float *sum) { *sum += x[threadIdx.x]; }
Good:
    __global__ void total(const float *x, float *sum) { atomicAdd(sum, x[threadIdx.x]); }

Where the launch was simulated, two threads that meet are enough, however the index was computed.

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
from cuda_ls.analysis.kernels.races import racy_updates
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, Race, statement_of
from cuda_ls.flow.accesses import Access
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.rewrite import as_operand, replace
from cuda_ls.rules.kernels.witnessed import claimed, element, finding, given, sentence, who
from cuda_ls.rules.wording import callers, launched

_ADDABLE = ("int", "unsigned int", "unsigned long long", "float", "double")
_WORD = 4
"""Every type of this size has an `atomicAdd`."""
_WHO = {
    "threads": "Several threads update `{}` at once",
    "blocks": "Threads of different blocks update `{}` at once",
    "bins": "Threads whose data give the same index update `{}` at once",
}


@rule("racy-update", Severity.WARNING, per_arch=True)
def racy_update(program: Program) -> Iterator[Finding]:
    for update, scene, kind in racy_updates(program):
        message = (
            f"{_WHO[kind].format(update.site.text)}, so some of the updates are lost. Use an atomic, or a "
            "reduction."
        )
        related = (*callers(update), *launched(scene.launch))
        yield Finding(update.site.span, message, related, partial(_fixes, update))


def _fixes(update: Access) -> Iterator[Fix | None]:
    return _atomic(update.statement if update.type.name in _ADDABLE else None)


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


@simulated_rule("racy-update", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for race in claimed(outcome, Race, "racy-update"):
        one, other = (who(touch.thread, race) for touch in (race.first, race.second))
        message = (
            f"{sentence(one)} and {other} update {element(race.second)} at once{given(race)}, so one of the "
            "updates can be lost. Use an atomic, or a reduction."
        )
        yield finding(
            race,
            message,
            fixes=partial(_atomic, statement_of(race.place.site) if race.second.size == _WORD else None),
        )
