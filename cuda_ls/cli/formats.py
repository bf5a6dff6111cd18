"""The forms that `check` prints its findings in."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from cuda_ls.cli.ranking import by_importance
from cuda_ls.cli.records import Outcome, Record, in_repository, position, printable
from cuda_ls.cli.render import counted, report, summary
from cuda_ls.text.source import readable

_ANNOTATIONS = {"error": "error", "warning": "warning", "hint": "notice"}
_CODE_QUALITY = {"error": "critical", "warning": "major", "hint": "info"}
# The runner splits a command at these, and undoes exactly these escapes.
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class Format(NamedTuple):
    write: Callable[[Outcome], str]
    has_fixes: bool = False
    """Building them can take longer than the check."""
    has_fingerprints: bool = False


def _dumps(value: object) -> str:
    import json

    return json.dumps(value, indent=2)


def _concise(outcome: Outcome) -> str:
    """As GCC writes it."""
    return "\n".join(
        printable(
            f"{each['path']}:{position(each)}: "
            f"{each['severity'].replace('hint', 'note')}: {each['message']} [{each['rule']}]"
        )
        for each in outcome.records
    )


def _lines_of_file(record: Record) -> tuple[int, int]:
    return record.get("file_line", record["line"]), record.get("file_line", record["end_line"])


def _github(outcome: Outcome) -> str:
    """GitHub shows only the first ten annotations of each level."""
    lines = []
    for each in (finding.record for group in by_importance(outcome.found) for finding in group):
        path = readable(in_repository(each["path"]))
        first, last = _lines_of_file(each)
        properties = {"title": f"cuda-ls ({each['rule']})", "file": path, "line": first, "endLine": last}
        if first == last and "cell" not in each:  # GitHub takes columns only within one line.
            properties |= {"col": each["column"], "endColumn": each["end_column"]}
        # The log shows nothing but the message.
        message = [f"{path}:{position(each)}: {each['message']}"]
        message += [
            f"{readable(in_repository(note['path']))}:{position(note)}: {note['message']}"
            for note in each["related"]
        ]
        head = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
        body = "\n".join(map(printable, message)).translate(_IN_MESSAGE)
        lines.append(f"::{_ANNOTATIONS[each['severity']]} {head}::{body}")
    return "\n".join(lines)


def _gitlab(outcome: Outcome) -> str:
    return _dumps(
        [
            {
                "description": f"{position(each)}: " * ("cell" in each) + each["message"],
                "check_name": each["rule"],
                "fingerprint": fingerprint,
                "severity": _CODE_QUALITY[each["severity"]],
                "location": {
                    "path": readable(in_repository(each["path"])),
                    "lines": dict(zip(("begin", "end"), _lines_of_file(each), strict=True)),
                },
            }
            for each, fingerprint in zip(outcome.records, outcome.fingerprints(), strict=True)
        ]
    )


def _sarif(outcome: Outcome) -> str:
    from cuda_ls.cli.sarif import log

    return _dumps(log(outcome))


FORMATS = {
    "text": Format(report, has_fixes=True),
    "json": Format(lambda outcome: _dumps(outcome.records), has_fixes=True),
    "concise": Format(_concise),
    "github": Format(_github),
    "gitlab": Format(_gitlab, has_fingerprints=True),
    "sarif": Format(_sarif, has_fixes=True, has_fingerprints=True),
}


def statistics(outcome: Outcome, as_json: bool) -> str:
    """The commonest rule first."""
    counts = Counter(sorted(each["rule"] for each in outcome.records)).most_common()
    if as_json:
        return _dumps([{"rule": rule, "count": count} for rule, count in counts])
    width = len(str(counts[0][1])) if counts else 0
    lines = [f"{count:{width}}  {rule}" for rule, count in counts]
    return "\n".join([*lines, *simulated(outcome), summary(outcome)])


def simulated(outcome: Outcome) -> list[str]:
    """No line if there is no kernel, or no rule that needs a run."""
    count = f"{outcome.simulated:,} of {counted(outcome.kernels, 'kernel')} simulated."
    return [count] if outcome.kernels else []
