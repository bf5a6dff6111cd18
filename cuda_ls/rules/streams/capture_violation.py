"""A wait, an allocation or the legacy stream is used while a stream is being captured into a graph.

Such a call fails and spoils the capture, so `cudaStreamEndCapture` gives no graph. Work on the legacy stream
does the same, or, beside a non-blocking stream, runs at once and is missing from the graph. The call is often
deep in a helper that was written before the program used graphs.

Bad:
    __global__ void step(float *x) { x[threadIdx.x] += 1.0f; }
    cudaError_t record(float *x, cudaStream_t stream, cudaGraph_t *graph) {
        if (auto status = cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)) return status;
        step<<<1, 64, 0, stream>>>(x);
        if (auto status = cudaGetLastError()) return status;
        if (auto status = cudaStreamSynchronize(stream)) return status;
        return cudaStreamEndCapture(stream, graph);
    }
Good:
    __global__ void step(float *x) { x[threadIdx.x] += 1.0f; }
    cudaError_t record(float *x, cudaStream_t stream, cudaGraph_t *graph) {
        if (auto status = cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)) return status;
        step<<<1, 64, 0, stream>>>(x);
        if (auto status = cudaGetLastError()) return status;
        return cudaStreamEndCapture(stream, graph);
    }

One capture makes one finding, at the first such call.

Not reported: `cudaMallocAsync` and `cudaFreeAsync`, allocations in the relaxed mode, waits for streams and
events that take no part, a call under a test that the [run](../simulation.md) cannot decide, such as
`cudaStreamIsCapturing`, and whatever follows `cudaSetDevice` or unseen code of the project's.

Fix: none, because the call usually has to move out of the capture.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.analysis.simulation.streams import CaptureViolation, Forbidden, name_site
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.streams.operations import calls, on_wrong_stream

_FAILS = "so it fails and spoils the capture."
_PROBLEMS = {
    Forbidden.DEVICE_WAIT: f"waits for the device while a stream is being captured, {_FAILS} Wait after the "
    "graph is launched.",
    Forbidden.WAIT: f"asks after work that is only being captured, {_FAILS} Wait after the graph is "
    "launched.",
    Forbidden.ALLOCATION: f"allocates or frees while a stream is being captured, {_FAILS} Move it out of the "
    "capture, or use `cudaMallocAsync` and `cudaFreeAsync`.",
    Forbidden.LEGACY_STREAM: "goes to the default stream while another is being captured, so it spoils the "
    "capture or is left out of the graph. Put it on the stream that is captured.",
}


@simulated_rule("capture-violation", Severity.WARNING)
def capture_violation(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for violation in claimed(outcome, CaptureViolation):
        name = name_site(violation.place)
        begun = Related(name_site(violation.capture).span, "the capture begins here")
        message = f"`{name.text}` {_PROBLEMS[violation.what]}"
        yield Finding(
            name.span, message, (begun, *calls(violation.place)), causes=on_wrong_stream(violation.place)
        )
