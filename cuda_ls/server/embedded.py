"""Answers a request about a host from the sources within it, and moves the answer to the host."""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
from lsprotocol import types as lsp

from cuda_ls.embedded.detection import is_python
from cuda_ls.embedded.hosts import Embedding, python_code
from cuda_ls.ide.navigation.structure import outline
from cuda_ls.server.actions import workspace_edit
from cuda_ls.server.diagnostics import location
from cuda_ls.server.documents import Document, path_of, range_of, span_of
from cuda_ls.server.shell import Server
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError
from cuda_ls.text.notebooks import where
from cuda_ls.text.source import Source, Span
from cuda_ls.workspace.host_places import host_edits, in_host, is_shared, line_in_host

Answer = Callable[[str, Any], Any]
"""From a path and a request's parameters."""

_LOST = object()
"""What has no place in the document that was asked about."""
_PLACEHOLDER = re.compile(r"\$\{\d+:?([^{}]*)\}|\$\d+")
_TOKEN_NUMBERS = 5
_NOT_WITHIN = (lsp.TEXT_DOCUMENT_FOLDING_RANGE, lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY)
"""Folds of ours would replace those that the editor makes of the Python's indentation."""


def answer_for_host(server: Server, path: str, method: str, params: Any, answer: Answer) -> object:
    """Outside the CUDA of Python or a notebook there is none: that is another server's."""
    session = server.session
    document, embeddings = session.documents.get(path), session.workspace.files.embeddings(path)
    own = (lambda: None) if is_python(path) else partial(answer, path, params)
    if document is None or not embeddings or method in _NOT_WITHIN or hasattr(params, "item"):
        return own()
    uri, encoding = params.text_document.uri, server.client.encoding
    movers = [_Mover(server, document, uri, embedding) for embedding in embeddings]
    if position := getattr(params, "position", None):
        offset = document.span(uri, lsp.Range(position, position), encoding).start
        for mover in movers:
            if (inner := mover.embedding.text.offset(offset)) is not None:
                return mover.at(inner, params, answer)
        return own()
    _, start, end = document.extent(uri)
    results = [
        mover.whole(params, answer)
        for mover in movers
        if any(start <= at <= end for at, _ in mover.embedding.text.written())
    ]
    if method == lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL:
        return _encoded({token[:2]: token for tokens in (*results, _decoded(own())) for token in tokens})
    # A string that several sources share gives its symbols and lenses once.
    return list({repr(item): item for items in (own(), *results) for item in items or ()}.values())


_Token = tuple[int, ...]
"""Its line, column, length, type and modifiers."""


def _decoded(tokens: lsp.SemanticTokens | None) -> list[_Token]:
    data, line, column, found = tokens.data if tokens else [], 0, 0, []
    for start in range(0, len(data), _TOKEN_NUMBERS):
        down, right, *rest = data[start : start + _TOKEN_NUMBERS]
        line, column = line + down, right + column * (not down)
        found.append((line, column, *rest))
    return found


def _encoded(tokens: dict[_Token, _Token]) -> lsp.SemanticTokens:
    data, last_line, last_column = list[int](), 0, 0
    for line, column, *rest in sorted(tokens.values()):
        data += line - last_line, column - last_column * (line == last_line), *rest
        last_line, last_column = line, column
    return lsp.SemanticTokens(data)


class _Mover:
    def __init__(self, server: Server, document: Document, uri: str, embedding: Embedding) -> None:
        self.server, self.document, self.uri, self.embedding = server, document, uri, embedding
        self.session, self.encoding = server.session, server.client.encoding
        self.files, self.path = server.session.workspace.files, embedding.path
        self._cursor = 0

    def _source(self, path: str) -> Source:
        return self.session.source(path) or Source(path, "")

    def at(self, offset: int, params: Any, answer: Answer) -> object:
        self._cursor = offset
        position = range_of(self._source(self.path), Span(self.path, offset, offset), self.encoding).start
        result = answer(self.path, attrs.evolve(params, position=position))
        moved = self._renaming(result) if isinstance(result, lsp.WorkspaceEdit) else self._moved(result)
        return None if moved is _LOST else moved

    def whole(self, params: Any, answer: Answer) -> Any:
        if hasattr(params, "range"):
            whole = Span(self.path, 0, len(self.embedding.module.source.text))
            params = attrs.evolve(params, range=range_of(self._source(self.path), whole, self.encoding))
        result = answer(self.path, params)
        if isinstance(result, lsp.SemanticTokens):
            return list(filter(None, map(self._token, _decoded(result))))
        return self._moved(result or [])

    def _token(self, token: _Token) -> _Token | None:
        line, column, length, *kind = token
        range = lsp.Range(lsp.Position(line, column), lsp.Position(line, column + length))
        _, first, last = span_of(self._source(self.path), range, self.encoding)
        place = self._location(self.path, range)
        is_spelled = all(piece.quoting for piece in self.embedding.text.cut(first, last).pieces)
        if not (
            is_spelled and place and place.uri == self.uri and place.range.start.line == place.range.end.line
        ):
            return None
        start, end = place.range.start, place.range.end
        return start.line, start.character, end.character - start.character, *kind

    def _location(self, path: str, range: lsp.Range) -> lsp.Location | None:
        span = in_host(self.files, span_of(self._source(path), range, self.encoding))
        return span and location(self.session, span, self.encoding)

    def _moved(self, value: Any) -> Any:
        match value:
            case list():
                return [moved for each in value if (moved := self._moved(each)) is not _LOST]
            case lsp.Position():
                range = self._moved(lsp.Range(value, value))
                return range if range is _LOST else range.start
            case lsp.Range():
                place = self._location(self.path, value)
                return place.range if place and place.uri == self.uri else _LOST
            case lsp.Location(uri, range):
                return (
                    (self._location(path_of(uri), range) or _LOST)
                    if self.files.embedded(path_of(uri))
                    else value
                )
            case lsp.MarkupContent():
                return attrs.evolve(value, value=self._text(value.value))
            case lsp.Command():
                arguments = [self._titles(each) for each in self._moved(list(value.arguments or ()))]
                return attrs.evolve(value, title=self._titles(value.title), arguments=arguments)
        return self._item(value) if attrs.has(type(value)) else value

    def _item(self, item: Any) -> Any:
        if isinstance(item, lsp.DocumentLink) and self.files.embedded(path_of(item.target or "")):
            return _LOST
        changes = {field.name: self._moved(getattr(item, field.name)) for field in attrs.fields(type(item))}
        if any(new is _LOST for new in changes.values()):
            return _LOST
        return self._spelled(attrs.evolve(item, **changes))

    def _spelled(self, item: Any) -> Any:
        """A snippet's braces are the editor's to read, so one that needs escapes is not offered."""
        quoting = self.embedding.text.quoting_at(self._cursor)
        if quoting and isinstance(item, lsp.TextEdit):
            return attrs.evolve(item, new_text=quoting.spell(item.new_text))
        if quoting and isinstance(item, lsp.CompletionItem) and item.insert_text:
            plain = _PLACEHOLDER.sub(r"\1", item.insert_text)
            if quoting.spell(plain).split() != plain.split():
                is_only_snippet = item.kind == lsp.CompletionItemKind.Snippet
                return (
                    _LOST
                    if is_only_snippet
                    else attrs.evolve(item, insert_text=None, insert_text_format=None)
                )
        return item

    def _text(self, text: str) -> str:
        """With the host's lines, in links and where a line is named."""

        def link(found: re.Match[str]) -> str:
            path = path_of(found["uri"])
            span = line_in_host(self.files, path, int(found["line"])) if self.files.embedded(path) else None
            if span is None:
                return found[0]
            place = location(self.session, span, self.encoding)
            fragment = "" if self.document.cells else f"#L{place.range.start.line + 1}"
            name = "" if self.document.cells else f"{os.path.basename(span.path)}:"
            label = f"{name}{where(self.document.source, span.start)}".replace("`", "'")
            return f"[`{label}`]({place.uri}{fragment})"

        return re.sub(r"\[`[^\n]*?`\]\((?P<uri>file:[^\s#]+)#L(?P<line>\d+)\)", link, text)

    def _titles(self, value: Any) -> Any:
        def line(found: re.Match[str]) -> str:
            span = line_in_host(self.files, self.path, int(found[1]))
            at = where(self.document.source, span.start) if span else "?"
            return at if self.document.cells else f"line {at}"

        if isinstance(value, list):
            return list(map(self._titles, value))
        named = rf"(?:\bline |{re.escape(os.path.basename(self.path))}:)(\d+)"
        return re.sub(named, line, value) if isinstance(value, str) else value

    def _renaming(self, result: lsp.WorkspaceEdit) -> lsp.WorkspaceEdit:
        changes: list[tuple[str, Any]] = [
            (uri, edit) for uri, group in (result.changes or {}).items() for edit in group
        ]
        edits, doubts, notes = [], {}, result.change_annotations or {}
        for change in result.document_changes or ():
            if isinstance(change, lsp.TextDocumentEdit):
                changes += [(change.text_document.uri, edit) for edit in change.edits]
        for uri, edit in changes:
            span = span_of(self._source(path_of(uri)), edit.range, self.encoding)
            edits.append(Edit(span, edit.new_text))
            if isinstance(edit, lsp.AnnotatedTextEdit) and (place := in_host(self.files, span)):
                doubts[place] = notes[edit.annotation_id].description or ""
        size = len(self.embedding.module.source.text)
        edits = [edit for edit in edits if edit.span.path != self.path or edit.span.start < size]
        for span, _ in edits[:1]:
            self._refuse_if_named_outside(self._source(span.path).text[span.start : span.end])
        moved = host_edits(self.files, edits)
        if moved is None or any(is_shared(self.files, edit.span) for edit in moved):
            raise InputError(
                "it stands in a template's hole, or in a string or a cell that several sources use"
            )
        return workspace_edit(self.session, moved, self.server.client, doubts)

    def _refuse_if_named_outside(self, name: str) -> None:
        """Python finds kernels and globals by strings, which may be computed."""
        host = self.document.source
        if not any(symbol.name == name for symbol in outline(self.session.library, self.path)):
            return
        code, comments = python_code(host) if is_python(host.path) else (" " * len(host.text), [])
        for found in re.finditer(rf"\b{re.escape(name)}\b", host.text):
            at = found.start()
            is_in_string = code[at] == " " and not any(start <= at < end for start, end in comments)
            if is_in_string and all(
                each.text.offset(at) is None for each in self.files.embeddings(host.path)
            ):
                raise InputError(f"`{name}` is also named outside the CUDA, at line {where(host, at)}")
