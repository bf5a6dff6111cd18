"""A kernel adds to memory that nothing has written.

`cudaMalloc`, `torch::empty` and `__shared__` leave whatever was there. New device memory is often zero by
chance, so the sum is right in a small test, and wrong once the allocator reuses memory.

Bad:
    __global__ void count(const int *keys, int *out) {
        __shared__ int bins[64];
        atomicAdd(&bins[keys[threadIdx.x]], 1);
        __syncthreads();
        out[threadIdx.x] = bins[threadIdx.x];
    }
Good:
    __global__ void count(const int *keys, int *out) {
        __shared__ int bins[64];
        bins[threadIdx.x] = 0;
        __syncthreads();
        atomicAdd(&bins[keys[threadIdx.x]], 1);
        __syncthreads();
        out[threadIdx.x] = bins[threadIdx.x];
    }

The same holds for a local, a WMMA fragment, and memory that was only partly cleared, if the sum reaches an
output.

Not reported: memory that goes to code that we cannot see, or that a block which was not run may have written.

Fix: uses `zeros` for `empty`, adds a checked `cudaMemset` after the allocation, or starts a local from 0.
Unsafe, because the right start may not be zero.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.pointer_names import pointer_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import (
    Outcome,
    Space,
    Storage,
    UnwrittenRead,
    callee_name,
    site_of,
    target_of,
)
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.lint.rewrite import replace
from cuda_ls.lint.statements import add_following
from cuda_ls.rules.errors.fixes import checked_statement
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import (
    allocated,
    at_launch,
    element,
    finding,
    given,
    sentence,
    started_from_zero,
    who,
)

_EFFECT = "the sum starts from whatever was there"


@simulated_rule("uninitialized-accumulator", Severity.WARNING)
def uninitialized_accumulator(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for read in claimed(outcome, UnwrittenRead, "uninitialized-accumulator"):
        touch, storage = read.touch, read.touch.storage
        if read.launch and storage and storage.space in (Space.GLOBAL, Space.MANAGED) and storage.place.site:
            message = (
                f"`{read.launch.kernel.name}` adds to {element(touch)}, which nothing has written since "
                f"`{callee_name(storage.place.site).text}`{given(read)}: {_EFFECT}. Set it to zero first."
            )
            fixes = partial(_clear, program, read, storage)
            yield at_launch(read, message, "added to here", *allocated(touch), fixes=fixes)
            continue
        message = (
            f"{sentence(who(touch.thread, read))} updates {element(touch)}, which nothing has written"
            f"{given(read)}: {_EFFECT}. Set it to zero{', and put a barrier after that' * touch.is_shared}."
        )
        fixes = partial(started_from_zero, read)
        yield finding(read, message, *allocated(touch), fixes=fixes, at=target_of(read.place.site))


def _clear(program: Program, read: UnwrittenRead, storage: Storage) -> Iterator[Fix | None]:
    call, name = site_of(storage.place.site), callee_name(storage.place.site)
    if "empty" in name.text and "strided" not in name.text:
        yield offer("Start from zeros", replace(name, name.text.replace("empty", "zeros")))
    launched = read.launch.place.site if read.launch else None
    launch = next(
        (each for each in program.launches if each.site == launched and each.site.item is call.item), None
    )
    transfers = (transfer for summary in program.host_code for transfer in summary.transfers)
    made = next(
        (each for each in transfers if each.site == call and each.name == "cudaMalloc" and not each.via), None
    )
    if launch and made:
        text = f"cudaMemset({pointer_name(made.memory[0].site)}, 0, {made.count.site.text})"
        statement, definition = checked_statement(program, text, call, launch.context)
        edits = add_following(call, statement)
        yield offer("Clear it with cudaMemset", edits and [*definition, *edits])
