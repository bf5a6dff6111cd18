"""A Jupyter notebook as one text: its cells, with a separating line between them."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from cuda_ls.text.edits import Edit, apply_edits
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source, Span

SUFFIX = ".ipynb"
_MARK = "\ufdd0"
"""A noncharacter, which Unicode keeps for a program's own use."""
_SEPARATOR = f" \n{_MARK}\n"
"""The blank keeps a cell's last carriage return apart from the line feed."""
_BETWEEN_TOKENS = re.compile(r"[\s,:]*")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def is_notebook(path: str) -> bool:
    return path.lower().endswith(SUFFIX)


class _Value(NamedTuple):
    start: int
    end: int
    value: Any


class Notebook(Source):
    """A cell that is not code is empty, so that each keeps its number."""

    def __init__(self, path: str, cells: list[str], saved: Source | None = None) -> None:
        super().__init__(path, "", saved.codec if saved else "utf-8")
        self.text = _SEPARATOR.join(cell.replace(_MARK, "\ufffd") for cell in cells)
        self.cells = cells
        self.saved = saved
        """The JSON that it was read from. None for an editor's cells."""

    @classmethod
    def of(cls, saved: Source) -> "Notebook":
        try:
            document = json.loads(saved.text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{saved.path} is a broken notebook, since it is not JSON: {error}") from error
        match document:
            case {"cells": list(cells)}:
                return cls(saved.path, [_code_of(saved.path, *cell) for cell in enumerate(cells, 1)], saved)
            case {"worksheets": _}:
                raise InputError(f"{saved.path} is a notebook of format 3; save it again to get format 4")
        raise InputError(f"{saved.path} is a broken notebook, since it has no list of `cells`")

    @cached_property
    def spans(self) -> list[Span]:
        starts = accumulate((len(cell) + len(_SEPARATOR) for cell in self.cells), initial=0)
        return [Span(self.path, at, at + len(cell)) for at, cell in zip(starts, self.cells, strict=False)]

    def cell_at(self, offset: int) -> int:
        """Counted from 0."""
        return self.text.count(_MARK, 0, offset)

    def line_in_cell(self, offset: int) -> int:
        return self.line_of(offset) - self.line_of(self.spans[self.cell_at(offset)].start)

    def line_in_file(self, offset: int) -> int:
        """The line of the JSON, for tools that know no cells."""
        if self.saved is None:
            return 0
        source = self._sources[self.cell_at(offset)]
        lines = list(_elements(self.saved.text, source.start)) if isinstance(source.value, list) else []
        within = offset - self.spans[self.cell_at(offset)].start
        ends = accumulate(len(line.value) for line in lines)
        starts = (line.start for line, end in zip(lines, ends, strict=True) if within < end)
        return self.saved.line_of(next(starts, source.start))

    def with_text(self, text: str) -> "Notebook":
        return Notebook(self.path, text.split(_SEPARATOR), self.saved)

    def encode(self) -> bytes:
        """Only the `source` of the cells that have changed is written anew."""
        assert self.saved
        saved, edits = self.saved, []
        before = Notebook.of(saved).text.split(_SEPARATOR)
        for index, (old, new) in enumerate(zip(before, self.text.split(_SEPARATOR), strict=True)):
            if old != new:
                source = self._sources[index]
                edits.append(Edit(Span(self.path, source.start, source.end), _spelled(saved, source, new)))
        return apply_edits(saved, edits).encode()

    @cached_property
    def _sources(self) -> list[_Value]:
        assert self.saved
        text = self.saved.text
        cells = _members(text, text.index("{"))["cells"]
        return [_members(text, cell.start).get("source", cell) for cell in _elements(text, cells.start)]


def where(source: Source, offset: int) -> str:
    """`3` for a line of a file, and `cell 2:3` for one of a notebook."""
    if isinstance(source, Notebook):
        return f"cell {source.cell_at(offset) + 1}:{source.line_in_cell(offset) + 1}"
    return str(source.line_of(offset) + 1)


def _code_of(path: str, number: int, cell: object) -> str:
    match cell:
        case {"cell_type": "code", "source": str(text)}:
            return text
        case {"cell_type": "code", "source": list(lines)} if all(isinstance(line, str) for line in lines):
            return "".join(lines)
        case {"cell_type": str(kind)} if kind != "code":
            return ""
    raise InputError(f"{path} is a broken notebook, since cell {number} lacks its `cell_type` or `source`")


def _elements(text: str, start: int) -> Iterator[_Value]:
    """Of the array at `start` in valid JSON. An object gives its keys and values in turn."""
    decoder, end = json.JSONDecoder(), start + 1
    while (gap := _BETWEEN_TOKENS.match(text, end)) and text[gap.end()] not in "]}":
        value, end = decoder.raw_decode(text, gap.end())
        yield _Value(gap.end(), end, value)


def _members(text: str, start: int) -> dict[str, _Value]:
    parts = list(_elements(text, start))
    return {key.value: value for key, value in zip(parts[::2], parts[1::2], strict=True)}


def _spelled(saved: Source, old: _Value, new: str) -> str:
    """In the layout of the old value. Each line that stays keeps its escapes."""
    text = saved.text
    is_ascii = text.isascii()
    if isinstance(old.value, str):
        return json.dumps(new, ensure_ascii=is_ascii)
    lines = list(_elements(text, old.start))
    as_saved = {line.value: text[line.start : line.end] for line in lines}
    opening, closing = text[old.start : lines[0].start], text[lines[-1].end : old.end]
    comma = text[lines[0].end : lines[1].start] if len(lines) > 1 else f",{opening[1:]}"
    spelled = (as_saved.get(line) or json.dumps(line, ensure_ascii=is_ascii) for line in _LINE.findall(new))
    return opening + comma.join(spelled) + closing
