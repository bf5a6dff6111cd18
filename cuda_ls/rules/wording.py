"""Names and related places that the rules about memory and kernels share."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cuda_ls.analysis.certainty import Certainty
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.events import Event, Launch
from cuda_ls.flow.symbolic import Buffer, BufferKind
from cuda_ls.lint.finding import Finding, Related, Severity

MEMORY = {
    MemorySpace.DEVICE: "device memory",
    MemorySpace.MANAGED: "managed memory",
    MemorySpace.CONSTANT: "constant memory",
    MemorySpace.PINNED: "pinned host memory",
    MemorySpace.HOST: "ordinary host memory",
    MemorySpace.REGISTERED: "registered host memory",
}


def severity_of(certainty: Certainty) -> Severity | None:
    """For a rule that reports errors."""
    return None if certainty is Certainty.CERTAIN else Severity.WARNING


def one_for_each_cause(findings: Iterable[tuple[object, Finding]]) -> Iterator[Finding]:
    """The first finding of each cause, which points to the lines of the others."""
    groups: dict[object, dict[object, Finding]] = {}
    for cause, finding in findings:
        groups.setdefault(cause, {}).setdefault(finding.span, finding)
    for group in groups.values():
        first, *others = group.values()
        also = [Related(other.span, "the same mistake shows here") for other in others]
        yield replace(first, related=(*first.related, *also))


def callers(event: Event) -> tuple[Related, ...]:
    return tuple(Related(site.span, "with the arguments of this call") for site in event.via)


def origin(buffer: Buffer | None) -> tuple[Related, ...]:
    if buffer is None:
        return ()
    return (
        Related(
            buffer.site.span, "allocated here" if buffer.kind is BufferKind.ALLOCATION else "declared here"
        ),
    )


def launched(launch: Launch | None) -> tuple[Related, ...]:
    return (Related(launch.name_site.span, "launched here"), *callers(launch)) if launch else ()
