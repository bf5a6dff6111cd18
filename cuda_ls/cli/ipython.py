"""`%load_ext cuda_ls`: checks a cell's CUDA as the cell is run.

The check is a process of its own, since it changes the recursion limit and the collector of the one that it
runs in.
"""

import json
import re
import subprocess
import sys
from typing import TYPE_CHECKING, Any

from cuda_ls.embedded.detection import may_embed
from cuda_ls.embedded.hosts import Embedding, read_host
from cuda_ls.embedded.magics import magics
from cuda_ls.text.errors import InputError
from cuda_ls.text.notebooks import Notebook

if TYPE_CHECKING:
    from cuda_ls.cli.records import Place, Record

_EVENT = "pre_run_cell"
"""Before the cell, because a wrong launch may take the kernel down."""
_NAME = "In.ipynb"
_MAX_SECONDS = 60


def load(shell: Any) -> None:
    shell.events.register(_EVENT, _CellChecker(shell))


def unload(shell: Any) -> None:
    for callback in [each for each in shell.events.callbacks[_EVENT] if isinstance(each, _CellChecker)]:
        shell.events.unregister(_EVENT, callback)


class _CellChecker:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        earlier = enumerate(shell.history_manager.input_hist_raw)
        self._cells: dict[object, tuple[int, str]] = {number: (number, text) for number, text in earlier}
        """By its id, each cell that was run, with its number. The latest is last."""
        self._checked: set[object] = set()
        self._shown: set[str] = set()

    def __call__(self, info: Any) -> None:
        key = info.cell_id or object()
        self._cells.pop(key, None)
        self._cells[key] = len(self._shell.history_manager.input_hist_raw), info.raw_cell
        try:
            cells = self._due()
            if cells:
                self._show(_check(cells), cells)
        except (InputError, subprocess.TimeoutExpired) as error:
            print(f"cuda-ls: {error}", file=sys.stderr)

    def _due(self) -> list[str] | None:
        """The cells to check, if the last one holds CUDA, launches it, or changes how it is compiled."""
        notebook = Notebook(_NAME, [text for _, text in self._cells.values()])
        embeddings, last = (
            read_host(notebook).embeddings if may_embed(notebook) else [],
            notebook.spans[-1].start,
        )
        due = [each for each in embeddings if _state(each) not in self._checked or _reaches(each, last)]
        self._checked = set(map(_state, embeddings))
        if not due:
            return None

        def is_needed(start: int, file: str) -> bool:
            is_included = bool(file) and any(file in each.text.text for each in due)
            return is_included or any(at == start for each in due for at, _ in each.text.written())

        return [
            text if cell.is_python or "__global__" not in text or is_needed(cell.start, cell.file) else ""
            for cell, text in zip(magics(notebook), notebook.cells, strict=True)
        ]

    def _show(self, records: "list[Record]", cells: list[str]) -> None:
        """All that stand in the last cell, and those that it has newly brought about in earlier ones."""
        numbers = [number for number, _ in self._cells.values()]

        def named(place: "Place") -> str:
            file = f"In [{numbers[place['cell'] - 1]}]" if "cell" in place else place["path"]
            return f"{file}:{place['line']}:{place['column']}"

        for record in records:
            heading = f"{named(record)}: {record['severity']}[{record['rule']}]: {record['message']}"
            if heading not in self._shown:
                self._shown.add(heading)
                code = (
                    re.split(r"\r\n?|\n", cells[record["cell"] - 1])[record["line"] - 1]
                    if "cell" in record
                    else ""
                )
                notes = [f"note: {named(place)}: {place['message']}" for place in record["related"]]
                fixes = [f"fix: {fix['title']}" for fix in record["fixes"][:1]]
                print(heading, *filter(None, [code.strip(), *notes, *fixes]), sep="\n    ")


def _state(embedding: Embedding) -> object:
    return embedding.text.text, embedding.module.options


def _reaches(embedding: Embedding, cell_start: int) -> bool:
    return any(piece.start >= cell_start for piece in embedding.text.pieces)


def _check(cells: list[str]) -> "list[Record]":
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    done = subprocess.run(
        [sys.executable, "-P", "-m", "cuda_ls", "check", "--format", "json", "--stdin-filename", _NAME, "-"],
        input=json.dumps(notebook),
        capture_output=True,
        encoding="utf-8",
        timeout=_MAX_SECONDS,
        check=False,
    )
    if done.returncode not in (0, 1):
        print(done.stderr, end="", file=sys.stderr)
    records: list[Record] = json.loads(done.stdout or "[]")
    return records
