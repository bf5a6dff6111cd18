"""The file of accepted findings: its format, and which findings it accepts."""

import json
import os
import re
from collections import Counter
from typing import NamedTuple

from cuda_ls.lint.finding import former_rule
from cuda_ls.lint.fingerprints import Fingerprint
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import absolute, relative
from cuda_ls.text.source import Source, readable

VERSION = 1

_ENTRY = re.compile(r"([0-9a-f]{8}) ([0-9a-f]{8})(?: (.*))?")
_MAX_LABEL = 40


class Entry(NamedTuple):
    """One finding."""

    path: str
    rule: str
    fingerprint: Fingerprint
    label: str
    """What was underlined, for whoever reads a diff."""


def label(underlined: str) -> str:
    return readable("".join(underlined.split())[:_MAX_LABEL])


class Baseline:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self._exact = Counter(each[:3] for each in self.entries)
        self._by_code = Counter(map(_identity, self.entries))

    def accepts(self, found: list[Entry]) -> list[bool]:
        """An entry accepts one finding. Of too many equal ones, those with the same neighbours go first."""
        accepted = [False] * len(found)
        used: Counter[object] = Counter()
        for needs_neighbours in (True, False):
            for index, each in enumerate(found):
                exact, identity = each[:3], _identity(each)
                fits = not needs_neighbours or used[exact] < self._exact[exact]
                if fits and not accepted[index] and used[identity] < self._by_code[identity]:
                    accepted[index] = True
                    used.update((exact, identity))
        return accepted


def _identity(entry: Entry) -> tuple[str, str, str]:
    return entry.path, former_rule(entry.rule), entry.fingerprint.code


def read_entries(source: Source) -> list[Entry]:
    """Raises `InputError` for a file that is no baseline, or a newer one."""
    again = "Restore it, or delete it and run `cuda-ls check --write-baseline`"
    try:
        table = json.loads(source.text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.path}: broken JSON: {error}. {again}") from error
    version = table.get("version") if isinstance(table, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{source.path} has format version {version}, and this cuda-ls reads up to version {VERSION}. "
            "Upgrade cuda-ls"
        )
    folder = os.path.dirname(source.path)
    try:
        if version != VERSION:
            raise ValueError(version)
        return [
            Entry(absolute(folder, path), rule, *_parse_line(line))
            for path, rules in table["findings"].items()
            for rule, lines in rules.items()
            for line in lines
        ]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{source.path} is not a baseline of cuda-ls. {again}") from error


def _parse_line(line: str) -> tuple[Fingerprint, str]:
    if not (parts := _ENTRY.fullmatch(line)):
        raise ValueError(line)
    return Fingerprint(parts[1], parts[2]), parts[3] or ""


def baseline_text(path: str, entries: list[Entry]) -> str:
    """One finding a line, in an order that moving the code does not change."""
    table: dict[str, dict[str, list[str]]] = {}
    for each in sorted(entries):
        name = relative(each.path, os.path.dirname(path))
        line = " ".join([*each.fingerprint, each.label]).rstrip()
        table.setdefault(name, {}).setdefault(each.rule, []).append(line)
    return json.dumps({"version": VERSION, "findings": dict(sorted(table.items()))}, indent=2) + "\n"
