"""Replays edits to the files of a project, saved and unsaved, and compares the server with a fresh check.

Usage: python -m benchmarks.ide_project [--steps N] [--seed N] [--push]

After each step it compares every open file and, for a client that pulls, now and then the whole workspace.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from queue import Empty

from benchmarks.changing_project import FILES, ChangingProject
from benchmarks.ide_client import CAPABILITIES, Client, position
from cuda_ls.project.settings import is_build_file
from cuda_ls.text.source import Source
from cuda_ls.workspace.listing import may_hold_cuda, sources_under
from cuda_ls.workspace.workspace import Workspace

_WORKSPACE_EVERY = 10


class ProjectReplay:
    def __init__(self, client, root, seed, pushes):
        self.client, self.project, self.pushes = client, ChangingProject(root, seed), pushes
        self.opened, self.seen = {}, Counter()
        client.start(root, {} if pushes else CAPABILITIES)
        for name in ("launch.cu", "main.cu", "sized.cu", "kernel.cu", "fill.cu"):
            self._open_or_close(name)

    def run(self, steps):
        order = self.project.order
        for step in range(1, steps + 1):
            action = order.choices(["edit", "open", "save", "create"], [6, 2, 1, 2])[0]
            if action == "edit":
                self._edit(self.project.edit())
            elif action == "open":
                self._open_or_close(order.choice(list(FILES)))
            elif action == "save" and self.opened:
                self.project.save(name := order.choice(list(self.opened)))
                self.client.notify("textDocument/didSave", {"textDocument": {"uri": self.opened[name]}})
            elif action == "create":
                self.project.create_or_delete(spared=self.opened)
                self._tell_of_disk()
            self._compare_open()
            if not self.pushes and step % _WORKSPACE_EVERY == 0:
                self._compare_closed()

    def _edit(self, name):
        if uri := self.opened.get(name):
            self.client.replace(uri, 0, len(self.client.texts[uri]), self.project.texts[name])
        else:
            self.project.save(name)
            self._tell_of_disk()

    def _open_or_close(self, name):
        if name in self.opened:
            self.client.close(self.opened.pop(name))
        elif (self.project.root / name).exists():
            self.opened[name] = self.client.open(self.project.root / name, self.project.texts[name])

    def _tell_of_disk(self):
        self.client.notify("workspace/didChangeWatchedFiles", {"changes": []})

    def _fresh(self, checked, buffers):
        """By URI, what checks of some files find."""
        workspace, found = Workspace(), {}
        workspace.project.folders = [str(self.project.root)]
        workspace.files.buffers = {path: Source(path, text) for path, text in buffers.items()}
        for finding in (finding for path in checked for finding in workspace.check(path).findings):
            start = position(workspace.files.read(finding.span.path).text, finding.span.start)
            found.setdefault(Path(finding.span.path).as_uri(), set()).add((*start.values(), finding.rule))
            self.seen[finding.rule] += 1
        return found

    def _compare_open(self):
        client, root = self.client, self.project.root
        buffers = {str(root / name): client.texts[uri] for name, uri in self.opened.items()}
        fresh = self._fresh([path for path in buffers if not is_build_file(path)], buffers)
        for name, uri in self.opened.items():
            if not is_build_file(name):
                expected = fresh.get(uri, set())
                wait = client.wait_for_push if self.pushes else client.wait_for_pull
                try:
                    wait(uri, lambda found, expected=expected: _places(found) == expected)
                except Empty:
                    raise AssertionError(f"{name}: expected {expected}") from None

    def _compare_closed(self):
        """These are checked as they are saved. The open ones are as the client has just been told."""
        fresh = self._fresh(list(filter(may_hold_cuda, sources_under(str(self.project.root)))), {})
        reports = self.client.request("workspace/diagnostic", {"previousResultIds": []})["items"]
        found = {report["uri"]: _places(report["items"]) for report in reports if report["items"]}
        for uri in {*fresh, *found} - set(self.opened.values()):
            assert found.get(uri) == fresh.get(uri), f"{uri}: found {found.get(uri)}, not {fresh.get(uri)}"
        for uri in self.opened.values():
            assert found.get(uri, set()) == _places(self.client.diagnostics(uri)), uri


def _places(diagnostics):
    starts = ((diagnostic["range"]["start"], diagnostic["code"]) for diagnostic in diagnostics)
    return {(start["line"], start["character"], rule) for start, rule in starts}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--push", action="store_true", help="be a client that takes pushed diagnostics")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Client() as client:
        replay = ProjectReplay(client, Path(folder).resolve(), arguments.seed, arguments.push)
        replay.run(arguments.steps)
    print(f"No difference in {arguments.steps} steps. Findings compared: {dict(replay.seen)}")


if __name__ == "__main__":
    main()
