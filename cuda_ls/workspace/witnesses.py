"""Adds what a run found to what the rules found without one, so that one mistake is reported once."""

from dataclasses import replace

from cuda_ls.lint.finding import Cause, Finding, Related, Severity


def with_witnesses(findings: list[Finding], witnessed: list[Finding]) -> list[Finding]:
    """A witness whose cause has a finding becomes a note of that, whose message is on the screen already."""
    merged = {finding.key: finding for finding in findings}
    # One that can have no cause may be the cause of others.
    for witness in sorted(witnessed, key=lambda finding: bool(finding.causes)):
        cause = next((other for other in merged.values() if _explains(other, witness)), None)
        if cause:
            merged[cause.key] = replace(
                cause, related=(*cause.related, Related(witness.span, witness.message))
            )
        else:
            merged.setdefault(witness.key, witness)
    return list(merged.values())


def _explains(finding: Finding, witness: Finding) -> bool:
    return finding.severity is not Severity.HINT and any(_is(finding, cause) for cause in witness.causes)


def _is(finding: Finding, cause: Cause) -> bool:
    spans = (finding.span, *(related.span for related in finding.related))
    return finding.rule in cause.rules and (cause.call is None or any(map(cause.call.contains, spans)))
