"""Adds what a run found to what the rules found without one, so that one mistake is reported once."""

from dataclasses import replace

from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.text.source import Source

# The rules whose mistakes make a run go wrong. They name the cause, where a witness shows the effect.
_OF_THREADS = {
    *("block-shape", "divergent-barrier", "grid-truncation", "index-overflow", "launch-limits"),
    *("launch-swapped", "missing-barrier", "missing-bounds-check", "racy-update", "shared-size"),
    *("stride-loop-index", "uninitialized-accumulator", "warp-mask"),
}
_OF_MEMORY = {
    *("alloc-address", "copy-type-mismatch", "device-symbol-on-host", "host-pointer-on-device"),
    *("memcpy-direction", "memset-value", "size-in-elements", "size-overflow", "size-overrun"),
    *("sizeof-mismatch", "sizeof-pointer", "use-after-free"),
}
_WHATEVER_THE_MEMORY = {
    *("data-race", "divergent-barrier", "missing-barrier", "racy-update", "undefined-lane", "warp-mask"),
    "async-copy-wait",
}


_FROM_AFAR = {("alloc-address", "null-dereference"), ("memset-value", "uninitialized-accumulator")}
"""These causes are calls that leave the memory untouched, so no witness leads to their line."""


def _can_explain(finding: Finding, witness: Finding) -> bool:
    if finding.severity is Severity.HINT or witness.rule == "no-effect":
        return False
    if witness.rule in ("stream-race", "capture-violation", "missing-sync"):
        return finding.rule == "wrong-stream"
    return finding.rule in _OF_THREADS or (
        finding.rule in _OF_MEMORY and witness.rule not in _WHATEVER_THE_MEMORY
    )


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
        own = lines(witness)
        causes = [
            index
            for index, finding in enumerate(findings)
            if _can_explain(finding, witness)
            and (own & lines(finding) or (finding.rule, witness.rule) in _FROM_AFAR)
        ]
        if causes:
            index = min(causes, key=lambda index: findings[index].rule != witness.rule)
            evidence = Related(witness.span, witness.message)
            merged[index] = replace(merged[index], related=(*merged[index].related, evidence))
        elif all(witness.key != finding.key for finding in merged):
            merged.append(witness)
    return merged
