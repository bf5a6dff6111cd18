"""Adds what a run found to what the rules found without one, so that one mistake is reported once."""

from dataclasses import replace

from cuda_ls.lint.finding import Finding, Related
from cuda_ls.text.source import Source

_CAUSES = frozenset(
    """alloc-address block-shape copy-type-mismatch device-symbol-on-host divergent-barrier grid-truncation
    host-pointer-on-device index-overflow launch-limits launch-swapped memcpy-direction memset-value
    missing-barrier missing-bounds-check racy-update shared-size size-in-elements size-overflow size-overrun
    sizeof-mismatch sizeof-pointer stride-loop-index uninitialized-accumulator use-after-free
    warp-mask""".split()  # noqa: SIM905
)
"""The rules whose mistakes make a run go wrong. They name the cause, where a witness shows the effect."""


def with_witnesses(
    findings: list[Finding], witnessed: list[Finding], sources: dict[str, Source]
) -> list[Finding]:
    """A witness that leads to the lines of a cause becomes a note of that finding.

    The finding keeps its own message, which is on the screen before the run has ended.
    """

    def lines(finding: Finding) -> set[tuple[str, int]]:
        spans = [finding.span, *(related.span for related in finding.related)]
        return {(span.path, sources[span.path].line_of(span.start)) for span in spans if span.path in sources}

    merged = list(findings)
    for witness in witnessed:
        own = set() if witness.rule == "no-effect" else lines(witness)  # A lost value has no other cause.
        causes = [i for i, finding in enumerate(findings) if finding.rule in _CAUSES and own & lines(finding)]
        if causes:
            cause = merged[min(causes, key=lambda index: findings[index].rule != witness.rule)]
            evidence = Related(witness.span, witness.message)
            merged[merged.index(cause)] = replace(cause, related=(*cause.related, evidence))
        elif all(witness.key != finding.key for finding in merged):
            merged.append(witness)
    return merged
