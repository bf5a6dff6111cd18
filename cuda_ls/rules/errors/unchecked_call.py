"""The status of a CUDA call is dropped, stored and never read, or given to a check that does not look at it.

CUDA reports failure only through that status. A program that ignores it carries on with a null pointer or
stale data, and prints garbage. This covers the runtime, the driver, cuBLAS, cuFFT, cuRAND, cuSPARSE,
cuSOLVER, cuDNN, NCCL, NVRTC, CUB, and your own functions that pass such a status on.

Bad:
    void upload(float *d, const float *h) { cudaMemcpy(d, h, 64 * sizeof(float), cudaMemcpyHostToDevice); }
Good:
    cudaError_t upload(float *d, const float *h) {
        return cudaMemcpy(d, h, 64 * sizeof(float), cudaMemcpyHostToDevice);
    }

Not reported: releases (`cudaFree`, `cudaStreamDestroy`, `cudaDeviceReset` and their kin); a `(void)` cast; a
bare `cudaGetLastError()`, and the call whose error it clears; an allocation whose pointer is next tested for
null, and a device count that is next tested for zero; calls whose failure is an ordinary answer
(`cudaStreamQuery`, `cudaEventQuery`, `cudaDeviceEnablePeerAccess`); a status that goes to a macro or function
that we cannot see, or that `check-macros` names; and runtime calls that are followed, before any launch or
checked call, by a check of `cudaGetLastError()`. If the calls only record events or wait, that check may
also come after a launch.

Fix: wraps the call in your own check, if there is one that suits this status type and this function. If there
is none, it adds a macro that prints the error and exits. In a PyTorch extension it uses `C10_CUDA_CHECK`.

It is safe where the check is your own and every build and every includer has it there, or where the new macro
goes into the file that has `main` (and, in C, that includes CUDA's header). It is unsafe otherwise, and
wherever the program may live with the failure: the call's output is tested, or goes to code that may test it;
a later test of a status or of the last error lets the program go on; the call is a question or a hint, like
`cudaGetDeviceCount` or `cudaMemAdvise`; it asks for the time of an event that nothing waited for; or it is
part of teardown or of error handling. No macro is added to a file that is included between braces.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.errors.checkers import DeclaredChecks
from cuda_ls.analysis.errors.outputs import Outputs
from cuda_ls.analysis.errors.statuses import owners, unread_calls
from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import CallSite
from cuda_ls.lint.finding import Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.errors.fixes import check_call


@rule("unchecked-call", Severity.WARNING)
def unchecked_call(program: Program) -> Iterator[Finding]:
    for call in unread_calls(program):
        if program.result(DeclaredChecks).reads(call):
            continue
        if program.result(Outputs).is_tested_at_once(program.result(owners)[call], call):
            continue
        related = [Related(call.callee.function.site.span, "it passes on a status")] if call.callee else []
        uses = [use for use in call.site.enclosing_uses if use != call.site.span]
        if call.ignored_by and call.ignored_by.callee:
            fate = f"goes to `{call.ignored_by.name}`, which does not look at it in this build"
            related.append(Related(call.ignored_by.callee.function.site.span, "this does not read it"))
        elif call.stored_in:
            fate = f"is stored in `{call.stored_in.text}` and never read"
            related.append(Related(call.stored_in.span, "stored here"))
        elif uses and call.statement and call.statement.span.contains(uses[-1]):
            macro = call.site.source.text[uses[-1].start : uses[-1].end].partition("(")[0].strip()
            fate = f"goes to `{macro}`, which does not look at it in this build"
        else:
            fate = "is never read"
        message = (
            f"The status of `{call.name}` {fate}: if it fails, the program carries on regardless. Check it."
        )
        yield Finding(call.name_site.span, message, tuple(related), partial(_fixes, program, call))


def _fixes(program: Program, call: CallSite) -> list[Fix | None]:
    return [check_call(program, call)]
