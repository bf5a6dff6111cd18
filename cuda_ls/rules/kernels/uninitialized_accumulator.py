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

A simulated launch also shows this of local arrays, and of memory that was only partly cleared.

Not reported: memory that anything writes first, even in part, or that goes to code that we cannot see.

Fix: uses `zeros` for `empty`, or adds a checked `cudaMemset` after the allocation. Unsafe, because the right
start may not be zero.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.kernels.accumulators import Accumulation, into_global_memory, into_shared_memory
from cuda_ls.analysis.pointer_names import accessed_name, pointer_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, UnwrittenRead
from cuda_ls.flow.events import Action, Transfer
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.rewrite import replace
from cuda_ls.lint.statements import add_following
from cuda_ls.rules.errors.fixes import checked_statement
from cuda_ls.rules.kernels.witnessed import allocated, claimed, element, finding, given, sentence, who
from cuda_ls.rules.wording import callers


@rule("uninitialized-accumulator", Severity.WARNING, per_arch=True)
def uninitialized_accumulator(program: Program) -> Iterator[Finding]:
    for found in into_global_memory(program):
        launch, allocation = found.launch, found.allocation
        assert launch and allocation and found.argument
        message = (
            f"`{launch.name}` adds to `{accessed_name(found.argument).removesuffix('.data_ptr')}`, which "
            "nothing has written "
            f"since `{allocation.name}`: the sums start from whatever was there. Set it to zero first."
        )
        related = (
            Related(allocation.site.span, "allocated here"),
            Related(found.update.site.span, "added to here"),
        )
        yield Finding(
            launch.name_site.span, message, (*related, *callers(launch)), partial(_fixes, program, found)
        )
    for found in into_shared_memory(program):
        message = (
            f"This adds to the shared `{found.update.place.root.name}`, which nothing has written: the sum "
            "starts from "
            "whatever was there. Set it to zero, and put a barrier after that."
        )
        yield Finding(found.update.site.span, message, callers(found.update))


def _fixes(program: Program, found: Accumulation) -> Iterator[Fix | None]:
    allocation = found.allocation
    if isinstance(allocation, Action) and "strided" not in allocation.name:
        yield offer(
            "Start from zeros", replace(allocation.site, allocation.site.text.replace("empty", "zeros"))
        )
    elif (
        isinstance(allocation, Transfer)
        and allocation.name == "cudaMalloc"
        and not allocation.via
        and found.launch
    ):
        call = f"cudaMemset({pointer_name(allocation.memory[0].site)}, 0, {allocation.count.site.text})"
        statement, definition = checked_statement(program, call, allocation.site, found.launch.context)
        edits = add_following(allocation.site, statement)
        yield offer("Clear it with cudaMemset", edits and [*definition, *edits])


@simulated_rule("uninitialized-accumulator", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for read in claimed(outcome, UnwrittenRead, "uninitialized-accumulator"):
        message = (
            f"{sentence(who(read.touch.thread, read))} updates {element(read.touch)}, which nothing has "
            f"written{given(read)}: the result starts from whatever was there. Give it a first value."
        )
        yield finding(read, message, *allocated(read.touch))
