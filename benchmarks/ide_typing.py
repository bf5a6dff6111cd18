"""Replays files being typed, cut and pasted through the server, with requests and cancellations between.

Usage: python -m benchmarks.ide_typing PATH... [--edits N] [--files N] [--seed N]

It fails on an internal error, on a request without exactly one answer, and on findings that differ from a
cold run's. Those are compared after every 50th edit, as soon as the line that is being typed is whole, if
nothing else is half typed. The same files come round again and again, so memory should level off.
"""

import argparse
import random
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from queue import Empty

from benchmarks.ide_client import Client, position
from cuda_ls.project.options import parse_options
from cuda_ls.server.half_typed import is_half_typed
from cuda_ls.syntax.scan import scan
from cuda_ls.text.source import Source
from cuda_ls.workspace.listing import sources_under
from cuda_ls.workspace.workspace import Workspace

COMPARE_EVERY = 50
EDITS_OF_A_VISIT = 400
SETTINGS = {"arch": ["sm_61", "sm_86"]}
_REFUSALS = {-32800: "cancelled", -32801: "outdated", -32803: "refused"}
_SLIPS = ["{", "}", "(", '"', "/*", "<<<", "#if 0\n", "\\", "é😀", ".", ";"]
_AT_THE_CURSOR = ["hover", "completion", "signatureHelp", "definition", "documentHighlight", "prepareRename"]
_OF_THE_FILE = [
    "semanticTokens/full",
    "codeLens",
    "inlayHint",
    "documentSymbol",
    "foldingRange",
    "documentLink",
    "codeAction",
]
_OF_THE_PROJECT = ["references", "rename"]


class Replay:
    def __init__(self, client, seed):
        self.client, self.order = client, random.Random(seed)
        self.counts, self.failures, self._waiting = Counter(), [], {}

    def visit(self, path, edits):
        uri = self.client.open(path)
        original, end = self.client.texts[uri], self.counts["edits"] + edits
        while self.counts["edits"] < end:
            before = self.counts["edits"]
            self.order.choices([self._retype, self._move, self._slip, self._change_number], [3, 2, 2, 3])[0](
                uri
            )
            if before // COMPARE_EVERY < self.counts["edits"] // COMPARE_EVERY:
                cold = cold_report(path, self.client.texts[uri])
                source = cold.sources[cold.path]
                if not is_half_typed(source, scan(source.text).code, original, cold.unparsed):
                    self._compare(uri, cold)
                else:
                    self._edit(uri, 0, len(self.client.texts[uri]), original)
        self._collect()
        self.client.close(uri)

    def _lines(self, uri, most):
        starts = Source("", self.client.texts[uri]).line_starts
        first = self.order.randrange(len(starts))
        return starts[first], starts[min(first + self.order.randint(1, most), len(starts) - 1)]

    def _retype(self, uri):
        start, end = self._lines(uri, 1)
        line = self.client.texts[uri][start:end].rstrip("\r\n")[:120]
        self._edit(uri, start, start + len(line), "")
        for key in re.finditer(r"\s+|.", line):
            self._edit(uri, start + key.start(), start + key.start(), key[0])

    def _move(self, uri):
        """One line goes elsewhere for good; a longer cut is pasted back."""
        start, end = self._lines(uri, self.order.choice([1, 30]))
        cut = self.client.texts[uri][start:end]
        self._edit(uri, start, end, "")
        at = self._lines(uri, 1)[0] if cut.count("\n") == 1 and cut.rstrip().endswith(";") else start
        self._edit(uri, at, at, cut)

    def _slip(self, uri):
        start, end = self._lines(uri, 1)
        at, slip = self.order.randint(start, max(start, end - 2)), self.order.choice(_SLIPS)
        self._edit(uri, at, at, slip)
        self._edit(uri, at, at + len(slip), "")

    def _change_number(self, uri):
        """These bring findings and take them away."""
        swaps = {
            "float": "double",
            "double": "float",
            "f": "",
            "HostToDevice": "DeviceToHost",
            "0": "1",
            "256": "2048",
        }
        places = list(
            re.finditer(r"\b(?:float|double|0|256)\b|(?<=\.\d)f|HostToDevice", self.client.texts[uri])
        )
        if places:
            found = self.order.choice(places)
            self._edit(uri, *found.span(), swaps[found[0]])

    def _edit(self, uri, start, end, new):
        client, order = self.client, self.order
        client.replace(uri, start, end, new)
        self.counts["edits"] += 1
        if order.random() < 0.4:
            method = order.choice(
                order.choices([_AT_THE_CURSOR, _OF_THE_FILE, _OF_THE_PROJECT], [75, 24, 1])[0]
            )
            cursor = client.at(uri, start + len(new), newName="renamed")
            cursor["range"] = {
                "start": position("", 0) if method == "inlayHint" else cursor["position"],
                "end": cursor["position"],
            }
            cursor["context"] = {
                "codeAction": {"diagnostics": [], "only": ["quickfix"]},
                "references": {"includeDeclaration": True},
            }.get(method)
            id = client.ask(f"textDocument/{method}", cursor)
            self._waiting[id] = f"{method} at {cursor['position']} of {uri}"
            if order.random() < 0.25:
                client.notify("$/cancelRequest", {"id": id})
        if order.random() < 0.7:  # Otherwise the server gets several edits at once.
            client.diagnostics(uri)
            self._collect()

    def _collect(self):
        client = self.client
        client.until(lambda: self._waiting.keys() <= client.answers.keys())
        for id, what in self._waiting.items():
            error = client.answers.pop(id).get("error")
            self.counts["requests"] += 1
            if error and error["code"] in _REFUSALS:
                self.counts[_REFUSALS[error["code"]]] += 1
            elif error:
                self.failures.append(f"{what}: {error}")
        self._waiting.clear()
        told = [each["message"] for each in client.sent("window/showMessage")]
        self.failures += [each for each in told if "internal error" in each]
        client.heard.clear()

    def _compare(self, uri, cold):
        text = self.client.texts[uri]
        expected = [
            (position(text, each.span.start), each.rule, each.message)
            for each in cold.findings
            if each.span.path == cold.path
        ]
        found = []

        def has_settled(diagnostics):
            found[:] = [(each["range"]["start"], each["code"], each["message"]) for each in diagnostics]
            return found == expected

        with suppress(Empty):
            self.client.wait_for_pull(uri, has_settled)
        self.counts["comparisons"] += 1
        self.counts["findings compared"] += len(expected)
        if found != expected:
            differing = [each for each in found + expected if each not in found or each not in expected]
            self.failures.append(
                f"{uri} at edit {self.counts['edits']} differs from a cold run in {differing[:2]}"
            )


def cold_report(path, text):
    workspace = Workspace()
    workspace.project.overrides = parse_options(SETTINGS, "", workspace.project.rule_names)
    workspace.project.overrides_label = "the editor's settings"
    workspace.files.buffers[str(path)] = Source(str(path), text)
    return workspace.check(str(path))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--edits", type=int, default=100_000)
    parser.add_argument("--files", type=int, default=40, help="how many to draw from the folders")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    named = [each.resolve() for each in arguments.paths]
    paths = [path for each in named for path in (sources_under(str(each)) if each.is_dir() else [str(each)])]
    paths = [each for each in paths if each.endswith(".cu") and Path(each).stat().st_size > 1000]
    paths = random.Random(arguments.seed).sample(paths, min(arguments.files, len(paths)))
    with Client() as client:
        replay, visits, shown = Replay(client.start(None, **SETTINGS), arguments.seed), 0, 0
        while replay.counts["edits"] < arguments.edits:
            replay.visit(paths[visits % len(paths)], EDITS_OF_A_VISIT)
            visits += 1
            for failure in replay.failures[shown:]:
                print(failure, flush=True)
            shown = len(replay.failures)
            if visits % len(paths) == 0 or replay.counts["edits"] >= arguments.edits:
                print(f"{dict(replay.counts)}, {shown} failures, {client.resident_mib():.0f} MiB", flush=True)
    raise SystemExit(bool(replay.failures))


if __name__ == "__main__":
    main()
