"""Work on two streams touches the same bytes, one of them writing, and nothing orders the two.

Streams run side by side, so the reader may come first, or see half of the new data. It often passes on an
idle card. A stream made with `cudaStreamNonBlocking` is not ordered with the default stream either, so not
with `cudaMemcpy` or `cudaMemset`. `cudaFreeAsync` counts as a write.

A programmatic dependent launch may start while the kernel before it still runs. It is reported if it reads
that kernel's output before `cudaGridDependencySynchronize()`.

Bad:
    __global__ void fill(float *x) { x[threadIdx.x] = 1.0f; }
    cudaError_t run(float *x, float *copy) {
        cudaStream_t a, b;
        if (cudaStreamCreate(&a) || cudaStreamCreate(&b)) return cudaErrorUnknown;
        fill<<<1, 64, 0, a>>>(x);
        if (cudaError_t status = cudaGetLastError()) return status;
        return cudaMemcpyAsync(copy, x, 256, cudaMemcpyDeviceToDevice, b);
    }
Good:
    __global__ void fill(float *x) { x[threadIdx.x] = 1.0f; }
    cudaError_t run(float *x, float *copy) {
        cudaStream_t a, b;
        if (cudaStreamCreate(&a) || cudaStreamCreate(&b)) return cudaErrorUnknown;
        fill<<<1, 64, 0, a>>>(x);
        if (cudaError_t status = cudaGetLastError()) return status;
        return cudaMemcpyAsync(copy, x, 256, cudaMemcpyDeviceToDevice, a);
    }

Not reported: different bytes of one array, atomics, the same work twice where it only writes, kernels that
order themselves through flags, streams that the [run](../simulation.md) did not see created, graphs once
they are captured, and work with a library call, `cudaSetDevice` or unseen code between.

Fix: none, because only the author knows whether the two should share a stream, an event or no memory.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import AccessKind, Outcome, site_of
from cuda_ls.analysis.simulation.streams import EarlyRead, StreamRace, memory_name, name_site
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import allocated, given
from cuda_ls.rules.streams.operations import calls, doing, on_stream, on_wrong_stream, started, title
from cuda_ls.rules.wording import one_for_each_cause

_FIRST_WITH_OVERLAP = 9


@simulated_rule("stream-race", Severity.WARNING)
def stream_race(program: Program, outcome: Outcome) -> Iterator[Finding]:
    races = claimed(outcome, StreamRace)
    yield from one_for_each_cause((race.second.touch.storage, _race(race)) for race in races)
    # An older card runs one kernel after the other, and code for it leaves the wait out.
    if not program.archs or max(program.archs).major >= _FIRST_WITH_OVERLAP:
        yield from map(_early_read, claimed(outcome, EarlyRead))


def _race(race: StreamRace) -> Finding:
    first, second = race.first, race.second
    verb = "reads" if second.touch.kind is AccessKind.READ else "writes"
    memory = f"`{name}`" if (name := memory_name(second)) else "an array"
    is_repeated = first.place.site == second.place.site
    other = f"an earlier {title(first)} on another stream" if is_repeated else title(first) + on_stream(first)
    message = (
        f"{title(second)}{on_stream(second)} {verb} byte {second.touch.offset:,} of {memory} while {other} "
        f"may still be {doing(first)} it{given(race)}. Use one stream, or order the two with "
        "`cudaEventRecord` and `cudaStreamWaitEvent`."
    )
    related = [*started(first, "the other work starts here"), *started(second, "")[1:], *calls(race.place)]
    return Finding(
        name_site(race.place).span,
        message,
        (*related, *allocated(second.touch)),
        causes=on_wrong_stream(first.place, second.place),
    )


def _early_read(read: EarlyRead) -> Finding:
    site, launch = site_of(read.place.site), read.second.place
    message = (
        f"{title(read.second)} is a programmatic dependent launch, so it reads `{site.text}` while "
        f"{title(read.first)} may still be writing it. Call `cudaGridDependencySynchronize()` first."
    )
    related = [Related(name_site(launch).span, "launched here"), *calls(launch)]
    return Finding(site.span, message, (*started(read.first, "the kernel before it")[1:], *related))
