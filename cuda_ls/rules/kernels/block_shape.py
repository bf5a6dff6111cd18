"""A launch's block differs from the one that the kernel is written for.

A shared array with a slot for each thread is overrun by a larger block, and left partly unwritten by a
smaller one. CUB's collectives compute their layout from the block in their template arguments. A reduction
that halves its count drops an element each time that count is odd, so it needs a power of two. Where the
block fits the array and an offset takes the index past its end, the finding is on that index.

Bad:
    __global__ void reverse(float *x) {
        __shared__ float tile[128];
        tile[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
    }
    cudaError_t run(float *x) {
        reverse<<<1, 256>>>(x);
        return cudaGetLastError();
    }
Good:
    __global__ void reverse(float *x) {
        __shared__ float tile[256];
        tile[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
    }
    cudaError_t run(float *x) {
        reverse<<<1, 256>>>(x);
        return cudaGetLastError();
    }

Not reported: a block of unknown size, a count of valid threads that is passed to CUB, and a reduction that
deals with odd counts.

Fix: none, because either the launch or the kernel may be wrong.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import (
    Outcome,
    OutOfBounds,
    UnwrittenRead,
    Witness,
    WrongBlock,
    callee_name,
    site_of,
)
from cuda_ls.analysis.simulation.kernel_runs import shape
from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import at_launch, finding

_AGREE = "Make the two agree."


@simulated_rule("block-shape", Severity.WARNING)
def block_shape(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for overrun in claimed(outcome, OutOfBounds, "block-shape"):
        yield _overrun(overrun)
    for read in claimed(outcome, UnwrittenRead, "block-shape"):
        index = read.touch.offset // read.touch.size
        yield _finding(
            read, f"the kernel reads `{read.touch.name}[{index}]`, which no thread writes. {_AGREE}"
        )
    for witness in claimed(outcome, WrongBlock):
        if witness.declared:
            name, declared = callee_name(witness.place.site).text, shape(witness.declared)
            yield _finding(
                witness, f"CUB's `{name}` is declared for {declared}: its result is wrong. {_AGREE}"
            )
        else:
            problem = "the kernel's reduction halves that, and drops an element at each odd count"
            yield _finding(witness, f"{problem}. Use a power of two.")


def _overrun(witness: OutOfBounds) -> Finding:
    storage, highest = witness.touch.storage, witness.highest or 0
    assert storage and storage.size
    array, length = f"the shared array `{storage.name}`", storage.size // witness.touch.size
    if witness.dimension:
        elements = witness.dimension[1]
        return _finding(
            witness, f"a row of {array} has only {elements:,} elements, so rows overlap. {_AGREE}"
        )
    if witness.shift and highest - witness.shift == length - 1 and 2 * witness.shift < length:
        message = (
            f"`{site_of(witness.place.site).text}` reaches element {highest:,} of {array}, which has "
            f"{length:,}: one for each thread. Correct the index, or make room for its offset."
        )
        return finding(witness, message)
    return _finding(witness, f"{array} has {length:,} elements, and is indexed up to {highest:,}. {_AGREE}")


def _finding(witness: Witness, problem: str) -> Finding:
    record = witness.launch
    assert record
    message = (
        f"`{record.kernel.name}` is launched with blocks of {shape(record.block)} threads, but {problem}"
    )
    return at_launch(witness, message, "the kernel relies on its block here")
