"""A tolerated failure stays behind as the last error, or a check asks for the last error twice.

The runtime keeps each failure until `cudaGetLastError()` takes it. If the program expects one and carries on,
as when it falls back to a smaller allocation, the check of the next launch gets that old failure and blames a
kernel that is fine. And since the first call takes the error, a check that calls it twice, as a macro that
names its argument twice does, passes on `cudaSuccess` in place of the failure.

Bad:
    __global__ void zero(float *x) { x[threadIdx.x] = 0.0f; }
    cudaError_t start(float *x, int peer) {
        cudaError_t status = cudaDeviceEnablePeerAccess(peer, 0);
        if (status != cudaSuccess && status != cudaErrorPeerAccessAlreadyEnabled) return status;
        zero<<<1, 64>>>(x);
        return cudaGetLastError();
    }
Good:
    __global__ void zero(float *x) { x[threadIdx.x] = 0.0f; }
    cudaError_t start(float *x, int peer) {
        cudaError_t status = cudaDeviceEnablePeerAccess(peer, 0);
        if (status == cudaErrorPeerAccessAlreadyEnabled) (void)cudaGetLastError();
        else if (status != cudaSuccess) return status;
        zero<<<1, 64>>>(x);
        return cudaGetLastError();
    }

A failure counts as tolerated if the code tests for that very error, or allocates again after an allocation
has failed.

Not reported: a failure that is only logged, one that unseen code may clear, a file in which no launch is
checked afterwards, and a second result that is only printed.

Fix: clears the tolerated error after the call. Unsafe, because it also drops an earlier failure that no one
has looked at yet.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.errors.failure_paths import ANY_ERROR
from cuda_ls.analysis.errors.stale_errors import Tolerated, rereads, stale_errors
from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import add_following
from cuda_ls.rules.wording import one_for_each_cause


@rule("stale-error", Severity.WARNING)
def stale_error(program: Program) -> Iterator[Finding]:
    for tolerated in stale_errors(program):
        call, blamed = tolerated.call, tolerated.blamed
        how = "" if tolerated.error == ANY_ERROR else f" with `{tolerated.error}`"
        message = (
            f"If `{call.name}` fails{how}, the program goes on, but that stays the last error, so a later "
            "launch is blamed for it. Clear it with `cudaGetLastError()`."
        )
        related = (Related(blamed.name_site.span, "this check gets the old failure"),) if blamed else ()
        yield Finding(call.name_site.span, message, related, partial(_clear, tolerated))
    message = (
        "`cudaGetLastError()` is called twice here. The first call takes the error, so `cudaSuccess` is "
        "passed on in its place. Keep the first result in a variable."
    )
    yield from one_for_each_cause(
        (macro or site.span, Finding(site.span, message)) for site, macro in rereads(program)
    )


def _clear(tolerated: Tolerated) -> Iterator[Fix | None]:
    call, variable = tolerated.call, tolerated.variable
    # Behind a macro, the call may be another platform's.
    if variable and call.stored_in and call.name_site.text == call.name:
        test = "!= cudaSuccess" if tolerated.error == ANY_ERROR else f"== {tolerated.error}"
        statement = f"if ({call.stored_in.text} {test}) (void)cudaGetLastError();"
        yield offer("Clear the last error", add_following(call.site, statement))
