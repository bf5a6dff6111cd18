"""The text format: the source line, the underline and the fix."""

import os
import sys
import unicodedata
from collections import Counter

from cuda_ls.cli.records import Outcome, Record, printable

_COLOURS = {"error": "1;31", "warning": "1;33", "hint": "1;36", "bold": "1", "margin": "34", "fix": "32"}
_MAX_WIDTH = 160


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
    place = _paint("bold", f"{record['path']}:{number}:{record['column']}:")
    lines = [
        f"{place} {_paint(severity, severity + '[' + record['rule'] + ']')}: {printable(record['message'])}",
        f" {_paint('margin', f'{number} |')} {before}{marked}{after}",
        f" {_paint('margin', f'{margin} |')} "
        f"{' ' * _width(before)}{_paint(severity, '^' * max(_width(marked), 1))}",
    ]
    lines += [
        printable(f" {margin} note: {each['path']}:{each['line']}:{each['column']}: {each['message']}")
        for each in record["related"]
    ]
    lines += [
        f" {margin} {_paint('fix', 'fix:' if fix['safe'] else 'unsafe fix:')} {printable(fix['title'])}"
        for fix in record["fixes"][:2]
    ]
    return "\n".join(lines) + "\n"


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
