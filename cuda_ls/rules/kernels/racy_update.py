"""Several threads update one address without an atomic.

`*sum += x` reads, adds and writes. Threads that do it at the same time read the same old value, so most of
their updates are lost, and the result changes from run to run.

Bad:
    __global__ void total(const float *x, float *sum) { *sum += x[threadIdx.x]; }
Good:
    __global__ void total(const float *x, float *sum) { atomicAdd(sum, x[threadIdx.x]); }

Not reported: an update that one thread makes, a launch of one thread, a kernel that may take a lock or wait
for its turn, an offset that each block loads, and an index from data, unless it has fewer values than there
are threads. If we see no launch, the kernel must index other memory by thread or block, and the race must be
there in a block of one warp too.

Fix: uses `atomicAdd`. Unsafe, because a reduction is faster, and floats are then added in any order.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import Precedence
from cuda_ls.analysis.kernels.fix_targets import addition_at
from cuda_ls.analysis.kernels.races import racy_updates
from cuda_ls.analysis.program import Program
from cuda_ls.flow.accesses import Access
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import as_operand, replace
from cuda_ls.rules.wording import callers, launched

_ADDABLE = ("int", "unsigned int", "unsigned long long", "float", "double")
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
    addition = update.statement and addition_at(update.statement)
    if update.statement is None or addition is None or update.type.name not in _ADDABLE:
        return
    target, addend = addition
    address = (
        as_operand(target.children()[0], Precedence.ASSIGNMENT)
        if target.operator == "*"
        else f"&{as_operand(target)}"
    )
    if addend is None or addend.spelled:
        atomic = f"atomicAdd({address}, {addend.text if addend else 1})"
        yield offer("Use atomicAdd", replace(update.statement, atomic))
