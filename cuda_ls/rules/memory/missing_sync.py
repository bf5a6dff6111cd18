"""Host code goes on without waiting for device work that it depends on.

Launches and `Async` copies return at once. Until something waits for them, the host reads old values from
managed or pinned memory, overwrites data that is yet to be sent, times only the launch, or exits before a
kernel's `printf` is shown. Work is followed per stream, until a synchronise, an event wait or a blocking
copy. Destroying a stream, `cudaFreeAsync` and `cudaStreamWaitEvent` do not make the host wait, nor does a
fill or a copy within device memory. A local of one of the configured `pinned-types` must also outlive a copy
from it.

Bad:
    __managed__ int answer;
    __global__ void think() { answer = 42; }
    int ask() {
        think<<<1, 1>>>();
        if (cudaGetLastError() != cudaSuccess) return -1;
        return answer;
    }
Good:
    __managed__ int answer;
    __global__ void think() { answer = 42; }
    int ask() {
        think<<<1, 1>>>();
        if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return -1;
        return answer;
    }

Not reported: any path on which a library call or code that we cannot see may wait; polling; other parts of a
buffer than the one in flight; and a copy to pageable memory, unless the function never waits for it.

Fix: adds a checked synchronise. Unsafe, because it takes away overlap that the author may want elsewhere.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.memory.in_flight import Hazard, HazardKind, hazards
from cuda_ls.analysis.memory.waits import stream_of
from cuda_ls.analysis.pointer_names import accessed_name
from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import add_before, add_following
from cuda_ls.rules.errors.fixes import checked_statement
from cuda_ls.rules.wording import callers


@rule("missing-sync", Severity.WARNING)
def missing_sync(program: Program) -> Iterator[Finding]:
    for hazard in hazards(program):
        work, name = hazard.work, accessed_name(hazard.site)
        message = {
            HazardKind.READ: (
                f"`{name}` is read while `{work.name}` may still be writing it, so this can see old values."
            ),
            HazardKind.OVERWRITE: (
                f"`{name}` is overwritten while `{work.name}` may still be reading it, so the device can "
                "get the new values."
            ),
            HazardKind.SCOPE: (
                f"The pinned source of `{work.name}` goes out of scope while the copy may still be reading "
                "it."
            ),
            HazardKind.TIMER: (
                f"The clock is read while `{work.name}` may still be running, so this times only its launch."
            ),
            HazardKind.LOST_OUTPUT: (
                f"The program can end before `{work.name}` has run, so what it prints is lost."
            ),
        }[hazard.kind]
        when = {HazardKind.LOST_OUTPUT: "before `main` ends", HazardKind.SCOPE: "after it"}.get(
            hazard.kind, "first"
        )
        started = () if hazard.event is work else (Related(work.name_site.span, "the work starts here"),)
        yield Finding(
            hazard.site.span,
            f"{message} Call `{_wait(hazard)}` {when}.",
            (*started, *callers(hazard.event)),
            partial(_fixes, program, hazard),
        )


def _wait(hazard: Hazard) -> str:
    stream = stream_of(hazard.work)
    cursor = cursor_at(stream.site) if stream and stream.site.item is hazard.site.item else None
    if cursor and cursor.identifier:
        return f"cudaStreamSynchronize({cursor.site.text})"
    return "cudaDeviceSynchronize()"


def _fixes(program: Program, hazard: Hazard) -> Iterator[Fix | None]:
    call, site = _wait(hazard), hazard.site
    # Before the loops and branches that the work is not in, so that it waits once.
    for region in hazard.event.region.chain:
        if region.statement and region.statement.contains(site) and not region.holds(hazard.work.region):
            site = region.statement
    context = hazard.summary.context_at(site)
    if context:
        statement, definition = checked_statement(program, call, site, context)
        edits = add_following(site, statement) if hazard.event is hazard.work else add_before(site, statement)
        yield offer(f"Wait with {call.partition('(')[0]}", edits and [*definition, *edits])
