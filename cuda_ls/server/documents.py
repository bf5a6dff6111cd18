"""The open documents, and conversions between their offsets and LSP's positions.

pygls's own documents split lines at form feeds and U+2028, which puts later edits on the wrong line.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from lsprotocol import types as lsp
from pygls.uris import from_fs_path, to_fs_path

from cuda_ls.text.notebooks import Notebook
from cuda_ls.text.paths import canonical
from cuda_ls.text.source import BOM, Encoding, Source, Span


class Cell(NamedTuple):
    uri: str
    version: int
    text: str
    is_code: bool = True


class Document(NamedTuple):
    uri: str
    version: int
    source: Source
    cells: tuple[Cell, ...] = ()
    """Of a notebook. To the editor, each is a document with lines of its own."""

    def extent(self, uri: str) -> Span:
        """Of one of its cells, or else of the whole."""
        spans = self.source.spans if isinstance(self.source, Notebook) else []
        own = (span for span, cell in zip(spans, self.cells, strict=False) if cell.uri == uri)
        return next(own, Span(self.source.path, 0, len(self.source.text)))

    def span(self, uri: str, range: lsp.Range, encoding: Encoding) -> Span:
        if not self.cells:
            return span_of(self.source, range, encoding)
        path, first, last = self.extent(uri)
        _, start, end = span_of(as_source(path, self.source.text[first:last]), range, encoding)
        return Span(path, first + start, first + end)

    def location(self, span: Span, encoding: Encoding) -> lsp.Location:
        """In a notebook, it ends with the cell in which it starts."""
        if not (isinstance(self.source, Notebook) and self.cells):
            return lsp.Location(self.uri, range_of(self.source, span, encoding))
        index = self.source.cell_at(span.start)
        path, first, last = self.source.spans[index]
        within = Span(path, *(min(max(offset, first), last) - first for offset in span[1:]))
        cell = as_source(path, self.source.cells[index])
        return lsp.Location(self.cells[index].uri, range_of(cell, within, encoding))

    def version_of(self, uri: str) -> int:
        return next((cell.version for cell in self.cells if cell.uri == uri), self.version)


def path_of(uri: str) -> str:
    """A buffer that is no file gets a path in a folder that does not exist."""
    path = to_fs_path(uri.replace("file://localhost/", "file:///", 1)) if uri.startswith("file:") else None
    return canonical(path or os.path.join(os.sep, "cuda-ls-unsaved", quote(uri, safe="", errors="replace")))


def opened_as(uri: str, documents: dict[str, Document]) -> str:
    """The path that a document, or a cell's notebook, got when it was opened.

    Since then its file may have got another case.
    """
    for path, document in documents.items():
        if document.uri == uri or any(cell.uri == uri for cell in document.cells):
            return path
    return path_of(uri)


def uri_of(path: str, documents: dict[str, Document]) -> str:
    return documents[path].uri if path in documents else from_fs_path(path) or path


def as_source(path: str, text: str) -> Source:
    """A byte order mark that the editor sends is, to the editor, a character."""
    return Source(path, BOM + text if text.startswith(BOM) else text)


def changed(
    source: Source, changes: Sequence[lsp.TextDocumentContentChangeEvent], encoding: Encoding
) -> Source:
    for change in changes:
        text = change.text
        if isinstance(change, lsp.TextDocumentContentChangePartial):
            _, start, end = span_of(source, change.range, encoding)
            text = source.text[:start] + text + source.text[end:]
        source = as_source(source.path, text)
    return source


def span_of(source: Source, range: lsp.Range, encoding: Encoding) -> Span:
    return Span(
        source.path,
        *sorted(
            source.offset(position.line, position.character, encoding)
            for position in (range.start, range.end)
        ),
    )


def range_of(source: Source, span: Span, encoding: Encoding) -> lsp.Range:
    return lsp.Range(*(lsp.Position(*source.position(offset, encoding)) for offset in (span.start, span.end)))
