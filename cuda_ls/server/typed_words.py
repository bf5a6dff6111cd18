"""Holds back the findings that would only say that the user has not finished typing."""

from cuda_ls.lint.finding import Finding
from cuda_ls.text.source import Source


def is_being_typed(finding: Finding, source: Source, cursor: int) -> bool:
    """`cursor` is where the last edit ended."""
    _, start, end = finding.span
    if finding.rule in ("call-arguments", "printf-format"):
        # Editors close the parentheses at once, so a call parses before it has all its arguments.
        following = source.text[cursor : source.line_end(cursor)]
        return source.line_of(start) == source.line_of(cursor) and start <= cursor and ")" in following
    return finding.rule == "unknown-name" and start <= cursor <= end
