"""The text format: the source line, the underline and the fix."""

import os
import sys
import unicodedata
from collections import Counter

from cuda_ls.cli.ranking import by_importance
from cuda_ls.cli.records import Found, Outcome, Record, position, printable

_COLOURS = {"error": "1;31", "warning": "1;33", "hint": "1;36", "bold": "1", "margin": "34", "fix": "32"}
_MAX_WIDTH = 160
_SHORT_REPORT = 20
"""Findings that are read from first to last, and so stay in the order of the code."""
_MAX_UNFOLDED = 10
_SHOWN_OF_FOLDED = 3


def _paint(style: str, text: str) -> str:
    wanted = os.environ.get("FORCE_COLOR") or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")
    text = printable(text)
    return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if wanted and not os.environ.get("NO_COLOR") else text


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(each) in "WF" else not unicodedata.combining(each) for each in text
    )


def render(record: Record, line: str) -> str:
    severity, start = record["severity"], record["column"] - 1
    end = record["end_column"] - 1 if record["end_line"] == record["line"] else len(line)
    skipped = max(start - _MAX_WIDTH // 2, 0) if len(line) > _MAX_WIDTH else 0
    before, marked, after = (
        printable(part).replace("\t", "    ")
        for part in (line[skipped:start], line[start:end][:_MAX_WIDTH], line[end : skipped + _MAX_WIDTH])
    )
    number = str(record["line"])
    margin = " " * len(number)
    place = _paint("bold", f"{record['path']}:{position(record)}:")
    lines = [
        f"{place} {_paint(severity, severity + '[' + record['rule'] + ']')}: {printable(record['message'])}",
        f" {_paint('margin', f'{number} |')} {before}{marked}{after}",
        f" {_paint('margin', f'{margin} |')} "
        f"{' ' * _width(before)}{_paint(severity, '^' * max(_width(marked), 1))}",
    ]
    lines += [
        printable(f" {margin} note: {each['path']}:{position(each)}: {each['message']}")
        for each in record["related"]
    ]
    lines += [
        f" {margin} {_paint('fix', 'fix:' if fix['safe'] else 'unsafe fix:')} {printable(fix['title'])}"
        for fix in record["fixes"][:2]
    ]
    return "\n".join(lines) + "\n"


def report(outcome: Outcome) -> str:
    """A long one starts with what matters most, for a pager, and ends with it, for a terminal."""
    groups = by_importance(outcome.found)
    if len(outcome.found) <= _SHORT_REPORT or len({record["rule"] for record in outcome.records}) == 1:
        parts = [render(finding.record, finding.line) for finding in outcome.found]
    else:
        parts = [*(part for group in groups for part in _folded(group)), _overview(groups[::-1])]
    return "\n".join([*parts, summary(outcome)])


def _folded(group: list[Found]) -> list[str]:
    shown = group if len(group) <= _MAX_UNFOLDED else group[:_SHOWN_OF_FOLDED]
    parts = [render(finding.record, finding.line) for finding in shown]
    if rest := group[len(shown) :]:
        rule, files = group[0].record["rule"], {finding.record["path"] for finding in rest}
        more = f"... and {len(rest):,} more of {rule} in {counted(len(files), 'file')}."
        parts.append(f"{_paint('bold', more)} `--select {rule}` shows them all.\n")
    return parts


def _overview(groups: list[list[Found]]) -> str:
    """A line for each rule, with its count and its first place."""
    firsts = [group[0].record for group in groups]
    labels = [f"{first['severity']}[{first['rule']}]" for first in firsts]
    count_width, label_width = len(str(max(map(len, groups)))), max(map(len, labels))
    return "".join(
        f"{len(group):{count_width}}  {_paint(first['severity'], label.ljust(label_width))}  "
        f"{printable(first['path'])}:{position(first).rpartition(':')[0]}{', ...' * (len(group) > 1)}\n"
        for group, first, label in zip(groups, firsts, labels, strict=True)
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('x') else 's'}"


def summary(outcome: Outcome) -> str:
    records, applied = outcome.records, outcome.applied
    counts = Counter(record["severity"] for record in records)
    found = ", ".join(counted(counts[each], each) for each in ("error", "warning", "hint") if counts[each])
    fixable = sum(any(fix["safe"] for fix in record["fixes"]) for record in records)
    parts = [f"Applied {counted(applied, 'fix')}."] if applied else []
    parts.append(f"{found or 'No findings'} in {counted(len(outcome.paths), 'file')}.")
    parts += [f"The baseline accepts {counted(outcome.accepted, 'finding')}."] if outcome.accepted else []
    return " ".join(parts + ([f"`--fix` mends {fixable:,}."] if fixable else []))
