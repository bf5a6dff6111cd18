"""The open documents, and conversions between their offsets and LSP's positions.

pygls's own documents split lines at form feeds and U+2028, which puts later edits on the wrong line.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from lsprotocol import types as lsp
from pygls.uris import from_fs_path, to_fs_path

from cuda_ls.text.paths import canonical
from cuda_ls.text.source import BOM, Encoding, Source, Span


class Document(NamedTuple):
    uri: str
    version: int
    source: Source


def path_of(uri: str) -> str:
    """A buffer that is no file gets a path in a folder that does not exist."""
    path = to_fs_path(uri.replace("file://localhost/", "file:///", 1)) if uri.startswith("file:") else None
    return canonical(path or os.path.join(os.sep, "cuda-ls-unsaved", quote(uri, safe="", errors="replace")))


def opened_as(uri: str, documents: dict[str, Document]) -> str:
    """The path that a document got when it was opened. Since then its file may have got another case."""
    return next((path for path, document in documents.items() if document.uri == uri), None) or path_of(uri)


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
