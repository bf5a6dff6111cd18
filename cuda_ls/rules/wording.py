"""Names and related places that the rules about memory and kernels share."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from cuda_ls.analysis import Site
from cuda_ls.analysis.certainty import Certainty
from cuda_ls.analysis.faults import pointer_name
from cuda_ls.flow.events import Event, Launch
from cuda_ls.flow.symbolic import Buffer, BufferKind
from cuda_ls.lint.finding import Finding, Related, Severity

MEMORY = {
    "device": "device memory",
    "managed": "managed memory",
    "constant": "constant memory",
    "pinned": "pinned host memory",
    "host": "ordinary host memory",
    "registered": "registered host memory",
}


def accessed_name(site: Site) -> str:
    """The `p` of `p[i]`, `*p` or `p->x`."""
    text = re.sub(
        r"^(?:atomic\w+)?[*&( ]*(?:\w+_cast\s*<[^()]*>\s*\(|\([\w\s:]+\*\)\s*)?[*&( ]*",
        "",
        pointer_name(site),
    )
    indexed = re.match(r"[\w.:]+(?:->\w+)*(?=\s*\[)", text)
    plain = re.match(r"[\w.:]+", text)
    return indexed[0] if indexed else plain[0] if plain else text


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


def shape(extents: Iterable[int]) -> str:
    """`16 x 16`, or `256`."""
    numbers = list(extents)
    while len(numbers) > 1 and numbers[-1] == 1:
        numbers.pop()
    return " x ".join(f"{each:,}" for each in numbers)


def grouped(site: Site) -> str:
    """Its text, fit to be an operand."""
    text = site.text
    is_simple = re.fullmatch(r"[\w.:]+(?:->\w+)*(?:\([\w\s,]*\))?|\([^()]*\)", text)
    # A macro's body may hold an operator without brackets.
    return text if is_simple and re.fullmatch(r"[\w.:>()\s,-]+|\(.*\)", site.expanded) else f"({text})"
