"""Device, managed or pinned memory is used or released again after its release, or a local after its end.

The next allocation may get the same addresses, so a kernel that seems to work overwrites someone else's data.
A local ends when its function returns, on the host and on the device, so a pointer to it must not be returned
or kept.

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

from cuda_ls.analysis import Site
from cuda_ls.analysis.memory.lifetimes import LateUse, uses_after_release
from cuda_ls.analysis.pointer_names import accessed_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation import streams
from cuda_ls.analysis.simulation.faults import Outcome, Place, site_of
from cuda_ls.analysis.surroundings import is_evaluated_in_place
from cuda_ls.analysis.timeline import is_action
from cuda_ls.flow.events import ActionKind, Launch, Transfer
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.streams.operations import calls
from cuda_ls.rules.wording import callers, one_for_each_cause, severity_of

_KEEP = "Let the caller own the storage, or copy the values."


@rule("use-after-free", Severity.ERROR)
def use_after_free(program: Program) -> Iterator[Finding]:
    uses = sorted(uses_after_release(program), key=lambda use: -use.certainty)
    return one_for_each_cause(((use.release.site, use.release.via[:1]), _finding(use)) for use in uses)


def _finding(use: LateUse) -> Finding:
    release, event = use.release, use.event
    when = "in the loop's previous round" if use.loop else "earlier"
    place = event.name_site if isinstance(event, Launch | Transfer) else event.site
    related = (Related(release.site.span, "released here"), *callers(release), *callers(event))
    message = _message(f"`{accessed_name(use.site)}`", when, is_action(event, ActionKind.RELEASES))
    return Finding(place.span, message, related, severity=severity_of(use.certainty))


def _message(memory: str, when: str, is_release: bool) -> str:
    if is_release:
        effect = "releases memory that is now someone else's. Release it once."
    else:
        effect = "touches memory that is now someone else's. Release it after its last use."
    return f"{memory} was released {when}: this fails, or {effect}"


@simulated_rule("use-after-free", Severity.ERROR)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    returned = list(claimed(outcome, streams.ReturnedLocal))
    for local in returned:
        message = (
            f"`{local.name}` ends when the function returns, so this gives a pointer to nothing. {_KEEP}"
        )
        yield Finding(site_of(local.place.site).span, message, _declared(local.declared))
    known = {use.release.site.span for use in uses_after_release(program)}
    known |= {local.declared.site.span for local in returned if local.declared.site}
    found = [(_cause(use).span, use) for use in claimed(outcome, streams.LateUse) if _follows(program, use)]
    yield from one_for_each_cause((cause, _witnessed(use)) for cause, use in found if cause not in known)


def _cause(use: streams.LateUse) -> Site:
    return streams.name_site(use.release) if use.release else site_of(use.storage.place.site)


def _follows(program: Program, use: streams.LateUse) -> bool:
    """An unseen macro may put off its argument. A check may name its call twice, to try again."""
    if use.release is None:
        return True
    first, second = site_of(use.release.site), site_of(use.place.site)
    is_one_macro = first != second and first.span == second.span
    sites = (first, *map(site_of, use.release.calls))
    return not is_one_macro and all(is_evaluated_in_place(site, program) for site in sites)


def _declared(place: Place) -> tuple[Related, ...]:
    return (Related(place.site.span, "declared here"),) if place.site else ()


def _witnessed(use: streams.LateUse) -> Finding:
    if use.release:
        message = _message(f"`{use.name}`" if use.name else "This memory", "earlier", use.is_release)
        related = (Related(_cause(use).span, "released here"), *calls(use.release))
    else:
        message = f"This uses the local `{use.storage.name}`, whose function has returned. {_KEEP}"
        related = _declared(use.storage.place)
    severity = None if use.is_certain and not use.chosen else Severity.WARNING
    return Finding(
        streams.name_site(use.place).span, message, (*related, *calls(use.place)), severity=severity
    )
