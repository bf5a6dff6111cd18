"""A function allocates device or pinned memory, and neither releases it nor passes it on.

Each call loses that memory, until an allocation fails with "out of memory". In `main`, outside loops, this is
only a hint, because the driver takes everything back when the process ends.

Bad:
    cudaError_t zeros(float *host, size_t bytes) {
        float *x;
        cudaError_t status = cudaMalloc(&x, bytes);
        if (status == cudaSuccess) status = cudaMemset(x, 0, bytes);
        if (status == cudaSuccess) status = cudaMemcpy(host, x, bytes, cudaMemcpyDeviceToHost);
        return status;
    }
Good:
    cudaError_t zeros(float *host, size_t bytes) {
        float *x;
        cudaError_t status = cudaMalloc(&x, bytes);
        if (status == cudaSuccess) status = cudaMemset(x, 0, bytes);
        if (status == cudaSuccess) status = cudaMemcpy(host, x, bytes, cudaMemcpyDeviceToHost);
        cudaFree(x);
        return status;
    }

Not reported: a path that leaves early, as on an error, and what is allocated there; a pointer that is
returned, stored, or given to code that we cannot see; a loop that tries again until the allocation succeeds;
and a function that resets the device, or that releases a pointer which we cannot follow.

Fix: releases the memory at the end of its block. Unsafe, because the device may still be using it there.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.memory.leaks import Leak, leaks
from cuda_ls.analysis.pointer_names import pointer_expression, pointer_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import is_main, local_variable
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import add_at_end
from cuda_ls.rules.wording import MEMORY


@rule("memory-leak", Severity.WARNING)
def memory_leak(program: Program) -> Iterator[Finding]:
    for leak in program.result(leaks):
        allocation = leak.allocation
        if leak.parameter and not allocation.via:
            continue
        function, release = (
            leak.summary.function.name,
            "cudaFreeHost" if leak.home is MemorySpace.PINNED else "cudaFree",
        )
        what = (
            f"This {MEMORY[leak.home]}" if allocation.via else f"`{pointer_name(allocation.memory[0].site)}`"
        )
        is_once = is_main(leak.summary.function) and not allocation.region.loops
        if leak.loop:
            message = (
                f"{what} is allocated in each round, but only the last is released. Call `{release}` in the "
                "loop."
            )
        elif is_once:
            message = f"{what} is never released. Call `{release}` after its last use."
        else:
            occasion = "round of the loop" if allocation.region.loops else f"call of `{function}`"
            message = (
                f"{what} is never released, so each {occasion} loses it. Call `{release}` after its last use."
            )
        site = allocation.via[-1] if allocation.via else allocation.name_site
        related = (Related(allocation.name_site.span, "allocated here"),) if allocation.via else ()
        yield Finding(
            site.span,
            message,
            related,
            partial(_fixes, program, leak, release),
            Severity.HINT if is_once else None,
        )


def _fixes(program: Program, leak: Leak, release: str) -> Iterator[Fix | None]:
    variable = local_variable(program, pointer_expression(leak.allocation.memory[0].site))
    if variable and not leak.allocation.via and not leak.loop:
        call = f"{release}({variable.site.text})"
        yield offer(f"Call {call}", add_at_end(variable.site, f"{call};"))
