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

A simulated launch also shows a shared array that has fewer elements than the block has threads.

Not reported: a block of unknown size, a count of valid threads that is passed to CUB, and a reduction that
deals with odd counts.

Fix: none, because either the launch or the kernel may be wrong.
"""

from collections.abc import Iterator

from cuda_ls.analysis.kernels.block_shapes import shape_faults
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, OutOfBounds
from cuda_ls.analysis.simulation.kernel_runs import shape
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.rules.kernels.witnessed import claimed, overrun
from cuda_ls.rules.wording import callers, launched


@rule("block-shape", Severity.WARNING, per_arch=True)
def block_shape(program: Program) -> Iterator[Finding]:
    for scene, kind, site, name, numbers in shape_faults(program):
        assert scene.launch
        if kind == "shifted":
            message = (
                f"`{site.text}` reaches element {numbers[1]:,} of the shared array `{name}`, which has "
                f"{numbers[0]:,}: one for each thread. Correct the index, or make room for its offset."
            )
            yield Finding(site.span, message, launched(scene.launch))
            continue
        if kind == "collective":
            problem = f"`{name}` is declared for {shape(numbers)}: its result is wrong. Make the two agree."
        elif kind == "halving":
            problem = (
                "the kernel's reduction halves that, and drops an element at each odd count. Use a power "
                "of two."
            )
        elif kind == "rows":
            problem = (
                f"a row of the shared array `{name}` has only {numbers[0]:,} elements, so rows overlap. "
                "Make the two agree."
            )
        elif kind == "overrun":
            problem = (
                f"the shared array `{name}` has {numbers[0]:,} elements, and is indexed up to "
                f"{numbers[1]:,}. Make the two agree."
            )
        else:
            problem = (
                f"the kernel reads `{name}` up to index {numbers[1]:,}, which no thread writes. Make the "
                "two agree."
            )
        message = (
            f"`{scene.launch.name}` is launched with blocks of {shape(scene.block)} threads, but {problem}"
        )
        related = (Related(site.span, "the kernel relies on its block here"), *callers(scene.launch))
        yield Finding(scene.launch.name_site.span, message, related)


@simulated_rule("block-shape", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, OutOfBounds, "block-shape"):
        yield overrun(
            witness, "The block has more threads than the shared array has elements. Make the two agree."
        )
