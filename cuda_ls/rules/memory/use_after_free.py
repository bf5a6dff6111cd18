"""Device, managed or pinned memory is used, or released again, after its release.

The next allocation may get the same addresses, so a kernel that seems to work overwrites someone else's data.

Bad:
    cudaError_t finish(float *host, float *result) {
        cudaFree(result);
        return cudaMemcpy(host, result, sizeof(float), cudaMemcpyDeviceToHost);
    }
Good:
    cudaError_t finish(float *host, float *result) {
        cudaError_t status = cudaMemcpy(host, result, sizeof(float), cudaMemcpyDeviceToHost);
        cudaFree(result);
        return status;
    }

One release makes one finding, at the first use. It is a warning where the pointer goes to a kernel or a
library that we cannot see into, or where a loop or a flag may keep the use from following the release.

Not reported: a release under a condition that does not also decide the use, a pointer that is set anew or
that unseen code may set anew, one that a kernel gets but never follows, and two variables of which either may
be null while the other holds the memory.

Fix: none, because only the author knows which use is the last.
"""

from collections.abc import Iterator

from cuda_ls.analysis.memory.lifetimes import LateUse, uses_after_release
from cuda_ls.analysis.pointer_names import accessed_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import is_action
from cuda_ls.flow.events import ActionKind, Launch, Transfer
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.wording import callers, one_for_each_cause, severity_of


@rule("use-after-free", Severity.ERROR)
def use_after_free(program: Program) -> Iterator[Finding]:
    uses = sorted(uses_after_release(program), key=lambda use: -use.certainty)
    return one_for_each_cause(((use.release.site, use.release.via[:1]), _finding(use)) for use in uses)


def _finding(use: LateUse) -> Finding:
    release, event = use.release, use.event
    when = "in the loop's previous round" if use.loop else "earlier"
    if is_action(event, ActionKind.RELEASES):
        effect = "this fails, or releases memory that is now someone else's. Release it once."
    else:
        effect = "this fails, or touches memory that is now someone else's. Release it after its last use."
    place = event.name_site if isinstance(event, Launch | Transfer) else event.site
    related = (Related(release.site.span, "released here"), *callers(release), *callers(event))
    message = f"`{accessed_name(use.site)}` was released {when}: {effect}"
    return Finding(place.span, message, related, severity=severity_of(use.certainty))
