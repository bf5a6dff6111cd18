"""Findings as a SARIF 2.1.0 log."""

import os
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from cuda_ls import __version__
from cuda_ls.cli.records import FixRecord, Outcome, Place, Record, RelatedRecord, in_repository, position
from cuda_ls.lint.pages import page
from cuda_ls.lint.registry import RULES, Rule
from cuda_ls.text.source import readable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "hint": "note"}

Object = dict[str, object]


def log(outcome: Outcome) -> Object:
    names = sorted(RULES)
    problems = dict.fromkeys(outcome.notices, "warning") | dict.fromkeys(outcome.errors, "error")
    notifications = [{"level": level, "message": _message(text)} for text, level in problems.items()]
    driver = {"name": "cuda-ls", "version": __version__, "rules": [_rule(RULES[name]) for name in names]}
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": not outcome.errors, "toolExecutionNotifications": notifications}
        ],
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [
            _result(record, names.index(record["rule"]), fingerprint)
            for record, fingerprint in zip(outcome.records, outcome.fingerprints(), strict=True)
        ],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Object:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(" ".join(rule.documentation.split("\n\n")[:2]).split())},
        "help": {"text": rule.documentation, "markdown": page(rule)},
        "defaultConfiguration": {"enabled": not rule.opt_in, "level": _LEVELS[rule.severity]},
    }


def _result(record: Record, rule_index: int, fingerprint: str) -> Object:
    # JSON cannot carry bytes that are not UTF-8, and SARIF cannot edit a cell.
    fixes = [
        fix
        for fix in record["fixes"]
        if all(readable(edit["text"]) == edit["text"] and "cell" not in edit for edit in fix["edits"])
    ]
    return {
        "ruleId": record["rule"],
        "ruleIndex": rule_index,
        "level": _LEVELS[record["severity"]],
        "message": _placed_message(record),
        "locations": [_location(record)],
        "partialFingerprints": {"cudaLs/v1": fingerprint},
        "relatedLocations": [
            {"id": index, **_location(each), "message": _placed_message(each)}
            for index, each in enumerate(record["related"], 1)
        ],
        "fixes": [_fix(fix) for index, fix in enumerate(fixes) if fix not in fixes[:index]],
    }


def _fix(fix: FixRecord) -> Object:
    changes = [
        {
            "artifactLocation": _artifact(path),
            "replacements": [
                {"deletedRegion": _region(edit), "insertedContent": {"text": edit["text"]}} for edit in edits
            ],
        }
        for path, edits in groupby(fix["edits"], lambda edit: edit["path"])
    ]
    description = _message(fix["title"])
    return {"description": description, "artifactChanges": changes, "properties": {"safe": fix["safe"]}}


def _location(place: Place) -> Object:
    return {"physicalLocation": {"artifactLocation": _artifact(place["path"]), "region": _region(place)}}


def _artifact(path: str) -> Object:
    name = in_repository(path)
    if os.path.isabs(name):
        return {"uri": Path(name).as_uri()}
    return {"uri": quote(os.fsencode(name)), "uriBaseId": "%SRCROOT%"}


def _region(place: Place) -> Object:
    if "file_line" in place:
        return {"startLine": place["file_line"]}
    return {
        "startLine": place["line"],
        "startColumn": place["column"],
        "endLine": place["end_line"],
        "endColumn": place["end_column"],
    }


def _placed_message(record: Record | RelatedRecord) -> Object:
    return _message(f"{position(record)}: " * ("cell" in record) + record["message"])


def _message(text: str) -> Object:
    """Even in plain text, a viewer reads `{0}` as a placeholder and `table[i](1)` as a link."""
    return {"text": readable(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")}
