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

Not reported: a release under a condition that does not also decide the use, and a pointer that is set anew.

Fix: none, because only the author knows which use is the last.
"""

from collections.abc import Iterator

from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.model.effects import Launch, Transfer
from cuda_ls.model.passes.lifetimes import uses_after_release
from cuda_ls.model.passes.timeline import is_action
from cuda_ls.model.program import Program
from cuda_ls.rules.wording import accessed_name, callers


@rule("use-after-free", Severity.ERROR)
def use_after_free(program: Program) -> Iterator[Finding]:
    for release, event, site, loop in uses_after_release(program):
        when = "in the loop's previous round" if loop else "earlier"
        if is_action(event, "releases"):
            effect = "this fails, or releases memory that is now someone else's. Release it once."
        else:
            effect = (
                "this fails, or touches memory that is now someone else's. Release it after its last use."
            )
        place = event.name_site if isinstance(event, Launch | Transfer) else event.site
        related = (Related(release.site.span, "released here"), *callers(release), *callers(event))
        yield Finding(place.span, f"`{accessed_name(site)}` was released {when}: {effect}", related)
