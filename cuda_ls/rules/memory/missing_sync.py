"""Host code goes on without waiting for device work that it depends on.

Launches and `Async` copies return at once. Until something waits for them, the host reads old values from
managed or pinned memory, overwrites data that is yet to be sent, times only the launch, or exits before a
kernel's `printf` is shown. The [run](../simulation.md) follows work by stream and by byte, so a wait for
another stream, or for an event that was recorded too early, does not count. Destroying a stream,
`cudaFreeAsync` and `cudaStreamWaitEvent` do not make the host wait, nor does a fill or a copy within device
memory. A local of one of the configured `pinned-types` must also outlive a copy from it.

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

from cuda_ls.analysis import Site
from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.memory.in_flight import HazardKind, hazards
from cuda_ls.analysis.memory.waits import stream_of
from cuda_ls.analysis.pointer_names import accessed_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import AccessKind, Outcome, site_of
from cuda_ls.analysis.simulation.streams import HostRace, outermost_without, stream_argument
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.statements import add_before, add_following
from cuda_ls.rules.errors.fixes import checked_statement
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.streams.operations import calls, doing, on_wrong_stream, started, title
from cuda_ls.rules.wording import callers


@rule("missing-sync", Severity.WARNING)
def missing_sync(program: Program) -> Iterator[Finding]:
    for hazard in hazards(program):
        work, name = hazard.work, accessed_name(hazard.site)
        message = {
            HazardKind.READ: _conflict(name, f"`{work.name}`", True, "writing"),
            HazardKind.OVERWRITE: _conflict(name, f"`{work.name}`", False, "reading"),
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
        stream = stream_of(work)
        call = _wait(stream and stream.site, hazard.site)
        begun = () if hazard.event is work else (Related(work.name_site.span, "the work starts here"),)
        yield Finding(
            hazard.site.span,
            f"{message} Call `{call}` {when}.",
            (*begun, *callers(hazard.event)),
            partial(_fixes, program, call, work.site, hazard.site, work.via, follows=hazard.event is work),
        )


@simulated_rule("missing-sync", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    known = {site.span for hazard in hazards(program) for site in (hazard.site, hazard.work.site)}
    for race in claimed(outcome, HostRace):
        work, site = race.work, site_of(race.place.site)
        begun = site_of(work.place.site)
        if known.isdisjoint((site.span, begun.span)):
            name = race.touch.name or accessed_name(site)
            message = _conflict(name, title(work), race.touch.kind is AccessKind.READ, doing(work))
            call = _wait(stream_argument(work.place), site)
            yield Finding(
                site.span,
                f"{message} Call `{call}` first.",
                (*started(work, "the work starts here"), *calls(race.place)),
                partial(_fixes, program, call, begun, site, tuple(map(site_of, work.place.calls))),
                causes=on_wrong_stream(work.place),
            )


def _conflict(name: str, work: str, is_read: bool, doing: str) -> str:
    if is_read:
        return f"`{name}` is read while {work} may still be writing it, so this can see old values."
    effect = "the device can get the new values" if doing == "reading" else "either value may stay"
    return f"`{name}` is overwritten while {work} may still be {doing} it, so {effect}."


def _wait(stream: Site | None, use: Site) -> str:
    cursor = cursor_at(stream) if stream and stream.item is use.item else None
    if cursor and cursor.identifier:
        return f"cudaStreamSynchronize({cursor.site.text})"
    return "cudaDeviceSynchronize()"


def _fixes(
    program: Program, call: str, work: Site, use: Site, via: tuple[Site, ...], follows: bool = False
) -> Iterator[Fix | None]:
    # Before the loops and branches that the work is not in, so that it waits once.
    site = outermost_without(use, (work, *via))
    if context := next(filter(None, (summary.context_at(site) for summary in program.host_code)), None):
        statement, definition = checked_statement(program, call, site, context)
        edits = add_following(site, statement) if follows else add_before(site, statement)
        yield offer(f"Wait with {call.partition('(')[0]}", edits and [*definition, *edits])
