"""The values of `ide`, as LSP wants them."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from lsprotocol import types as lsp

from cuda_ls.ide.completion.completion import complete
from cuda_ls.ide.completion.signatures import signature_help
from cuda_ls.ide.completion.suggestion import Rank, Suggestion
from cuda_ls.ide.display.hints import hints
from cuda_ls.ide.display.hover import hover
from cuda_ls.ide.display.lenses import Lens, lenses
from cuda_ls.ide.display.run_hover import with_run
from cuda_ls.ide.display.spelling import Signature, shortened
from cuda_ls.ide.display.tokens import tokens
from cuda_ls.ide.headers.include_paths import IncludePaths, include_paths
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.navigation import structure
from cuda_ls.ide.navigation.definitions import declarations, definitions
from cuda_ls.ide.navigation.hierarchy import Calls, Routine, incoming_calls, outgoing_calls, routines_at
from cuda_ls.ide.navigation.references import highlights, references
from cuda_ls.ide.navigation.rename import refusal, renamable, rename
from cuda_ls.ide.navigation.symbol_search import search_symbols
from cuda_ls.ide.navigation.type_definitions import type_definitions
from cuda_ls.server.actions import workspace_edit
from cuda_ls.server.diagnostics import location
from cuda_ls.server.documents import span_of, uri_of
from cuda_ls.server.shell import Server
from cuda_ls.server.vocabulary import (
    ADD_LAUNCH_COMMENT,
    EXPLAIN,
    INCLUDE_TRIGGERS,
    SHOW_LAUNCHES,
    TOKEN_MODIFIERS,
    TOKEN_TYPES,
)
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Source, Span, readable
from cuda_ls.workspace.symbols import Symbol

_Item, _Symbol = lsp.CompletionItemKind, lsp.SymbolKind
_KINDS = {
    "kernel": (_Item.Function, _Symbol.Function),
    "function": (_Item.Function, _Symbol.Function),
    "method": (_Item.Method, _Symbol.Method),
    "variable": (_Item.Variable, _Symbol.Variable),
    "local": (_Item.Variable, _Symbol.Variable),
    "field": (_Item.Field, _Symbol.Field),
    "struct": (_Item.Struct, _Symbol.Struct),
    "type": (_Item.Class, _Symbol.Class),
    "alias": (_Item.Class, _Symbol.Class),
    "enum": (_Item.Enum, _Symbol.Enum),
    "enumerator": (_Item.EnumMember, _Symbol.EnumMember),
    "constant": (_Item.Constant, _Symbol.Constant),
    "macro": (_Item.Constant, _Symbol.Constant),
    "namespace": (_Item.Module, _Symbol.Namespace),
    "keyword": (_Item.Keyword, _Symbol.Key),
    "snippet": (_Item.Snippet, _Symbol.Key),
}


class Asked(NamedTuple):
    server: Server
    library: Library
    path: str

    @property
    def source(self) -> Source:
        return self.server.session.source(self.path) or Source(self.path, "")

    def at(self, position: lsp.Position) -> tuple[Library, str, int]:
        offset = self.source.offset(position.line, position.character, self.server.client.encoding)
        return self.library, self.path, offset

    def location(self, span: Span) -> lsp.Location:
        return location(self.server.session, span, self.server.client.encoding)

    def range(self, span: Span) -> lsp.Range:
        return self.location(span).range

    def markup(self, markdown: str, formats: str) -> lsp.MarkupContent:
        """`formats` is the capability that says whether the client renders Markdown here."""
        renders = "markdown" in (self.server.capability(f"textDocument.{formats}") or ())
        return lsp.MarkupContent(
            lsp.MarkupKind.Markdown if renders else lsp.MarkupKind.PlainText, readable(markdown)
        )


def _hover(asked: Asked, params: lsp.HoverParams) -> lsp.Hover | None:
    library, path, offset = asked.at(params.position)
    shows_images = bool(asked.server.capability("experimental.markdownImages"))
    runs = asked.server.session.runs_at_hand(path)
    found = with_run(hover(library, path, offset), runs, path, offset, shows_images)
    return found and lsp.Hover(asked.markup(found.markdown, "hover.contentFormat"), asked.range(found.span))


def _completion(asked: Asked, params: lsp.CompletionParams) -> lsp.CompletionList | None:
    if paths := include_paths(*asked.at(params.position)):
        return lsp.CompletionList(paths.is_cut, _include_items(asked, paths))
    is_for_includes = params.context is not None and params.context.trigger_character in INCLUDE_TRIGGERS
    found = None if is_for_includes else complete(*asked.at(params.position))
    if found is None:
        return None
    takes_snippets = asked.server.capability("textDocument.completion.completionItem.snippetSupport")
    offered = [
        suggestion for suggestion in found.suggestions if takes_snippets or suggestion.kind != "snippet"
    ]
    return lsp.CompletionList(
        found.is_cut, [_completion_item(asked, suggestion, order) for order, suggestion in enumerate(offered)]
    )


def _include_items(asked: Asked, paths: IncludePaths) -> list[lsp.CompletionItem]:
    replaced = asked.range(paths.span)
    return [
        lsp.CompletionItem(
            name.rstrip('">'),
            kind=_Item.Folder if name.endswith("/") else _Item.File,
            sort_text=f"{order:03}",
            filter_text=name,
            text_edit=lsp.TextEdit(replaced, name),
        )
        for order, name in enumerate(map(readable, paths.names))
    ]


def _completion_item(asked: Asked, suggestion: Suggestion, order: int) -> lsp.CompletionItem:
    detail, documentation, snippet, edits = suggestion.details()
    formats = "completion.completionItem.documentationFormat"
    return lsp.CompletionItem(
        suggestion.label,
        kind=_KINDS[suggestion.kind][0],
        detail=readable(detail) or None,
        documentation=asked.markup(documentation, formats) if documentation else None,
        tags=[lsp.CompletionItemTag.Deprecated] if suggestion.rank == Rank.DEPRECATED else None,
        preselect=suggestion.rank == Rank.EXPECTED or None,
        sort_text=f"{order:03}",
        insert_text=snippet,
        insert_text_format=lsp.InsertTextFormat.Snippet if snippet else None,
        additional_text_edits=[lsp.TextEdit(asked.range(span), text) for span, text in edits] or None,
    )


def _signature_help(asked: Asked, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    found = signature_help(*asked.at(params.position))
    return found and lsp.SignatureHelp(
        [_signature(asked, overload, found.parameter) for overload in found.signatures],
        found.active,
        found.parameter,
    )


def _signature(asked: Asked, signature: Signature, active: int) -> lsp.SignatureInformation:
    label, about = readable(signature.label), "signatureHelp.signatureInformation"
    parameters = [readable(parameter) for parameter in signature.parameters]
    labels: list[str | tuple[int, int]] = list(parameters)
    # Two parameters may read alike. Offsets are safe only where every encoding agrees on them.
    if label.isascii() and asked.server.capability(
        f"textDocument.{about}.parameterInformation.labelOffsetSupport"
    ):
        end = len(label)
        for index, text in reversed(list(enumerate(parameters))):
            end = max(label.rfind(text, 0, end), 0)
            labels[index] = end, end + len(text)
    documentation = (
        asked.markup(signature.documentation, f"{about}.documentationFormat")
        if signature.documentation
        else None
    )
    # Left out, `active` is sent as null, which overrides the answer's own and means that none is active.
    return lsp.SignatureInformation(
        label, documentation, [lsp.ParameterInformation(place) for place in labels], active
    )


def _places(
    find: Callable[[Library, str, int], list[Span]], asked: Asked, params: lsp.DefinitionParams
) -> list[lsp.Location]:
    return [asked.location(span) for span in find(*asked.at(params.position))]


def _hierarchy_item(asked: Asked, routine: Routine) -> lsp.CallHierarchyItem:
    path, symbol = routine
    whole = asked.location(Span(path, symbol.first, symbol.last))
    return lsp.CallHierarchyItem(
        readable("::".join((*symbol.container, symbol.name))),
        _KINDS[symbol.kind][1],
        whole.uri,
        whole.range,
        asked.range(Span(path, symbol.start, symbol.end)),
        detail=symbol.space or None,
    )


def _prepare_hierarchy(
    asked: Asked, params: lsp.CallHierarchyPrepareParams
) -> list[lsp.CallHierarchyItem] | None:
    return [_hierarchy_item(asked, routine) for routine in routines_at(*asked.at(params.position))] or None


def _calls(
    find: Callable[[Library, str, int], Calls],
    call: Callable[[lsp.CallHierarchyItem, list[lsp.Range]], object],
    asked: Asked,
    params: lsp.CallHierarchyIncomingCallsParams,
) -> list[object]:
    found = find(*asked.at(params.item.selection_range.start))
    return [
        call(_hierarchy_item(asked, routine), [*map(asked.range, spans)]) for routine, spans in found.items()
    ]


def _references(asked: Asked, params: lsp.ReferenceParams) -> list[lsp.Location]:
    uses = references(*asked.at(params.position))
    return [
        asked.location(use.span) for use in uses if params.context.include_declaration or not use.declares
    ]


def _highlights(asked: Asked, params: lsp.DocumentHighlightParams) -> list[lsp.DocumentHighlight]:
    kinds = lsp.DocumentHighlightKind
    return [
        lsp.DocumentHighlight(
            asked.range(use.span),
            kinds.Write if use.writes else kinds.Text if use.declares else kinds.Read,
        )
        for use in highlights(*asked.at(params.position))
    ]


def _prepare_rename(asked: Asked, params: lsp.PrepareRenameParams) -> lsp.Range:
    return asked.range(renamable(*asked.at(params.position)))


def _rename(asked: Asked, params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    server = asked.server
    edits, doubts = rename(*asked.at(params.position), params.new_name)
    can_ask = server.capability("workspace.workspaceEdit.changeAnnotationSupport") is not None
    if doubts and not (can_ask and server.client.versioned_edits):
        _, start, end = renamable(*asked.at(params.position))
        raise refusal(asked.source.text[start:end], next(iter(doubts.values())))
    return workspace_edit(server.session, edits, server.client, doubts)


def _symbol_information(asked: Asked, path: str, symbol: Symbol) -> lsp.SymbolInformation:
    container = " ".join(filter(None, [symbol.space, "::".join(symbol.container)]))
    place = asked.location(Span(path, symbol.start, symbol.end))
    return lsp.SymbolInformation(
        place, readable(symbol.name), _KINDS[symbol.kind][1], container_name=readable(container) or None
    )


def _workspace_symbols(asked: Asked, params: lsp.WorkspaceSymbolParams) -> list[lsp.SymbolInformation]:
    return [_symbol_information(asked, *match) for match in search_symbols(asked.library, params.query)]


def _document_symbols(asked: Asked, _: object) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation]:
    symbols = structure.outline(asked.library, asked.path)
    if not asked.server.capability("textDocument.documentSymbol.hierarchicalDocumentSymbolSupport"):
        return [_symbol_information(asked, asked.path, symbol) for symbol in symbols]
    top: list[lsp.DocumentSymbol] = []
    around: list[tuple[Symbol, list[lsp.DocumentSymbol]]] = []
    for symbol in sorted(symbols, key=lambda symbol: (symbol.first, -symbol.last)):
        while around and around[-1][0].last < symbol.last:
            around.pop()
        inner: list[lsp.DocumentSymbol] = []
        name = symbol.name if around else "::".join((*symbol.container, symbol.name))
        whole, own = (
            asked.range(Span(asked.path, *ends))
            for ends in ((symbol.first, symbol.last), (symbol.start, symbol.end))
        )
        (around[-1][1] if around else top).append(
            lsp.DocumentSymbol(
                readable(name), _KINDS[symbol.kind][1], whole, own, symbol.space or None, children=inner
            )
        )
        around += [(symbol, inner)] * (symbol.kind in ("struct", "enum"))
    return top


def _links(asked: Asked, _: object) -> list[lsp.DocumentLink]:
    documents = asked.server.session.documents
    links = structure.include_links(asked.library, asked.path)
    return [lsp.DocumentLink(asked.range(span), uri_of(header, documents)) for span, header in links]


def _folds(asked: Asked, _: object) -> list[lsp.FoldingRange]:
    return [
        lsp.FoldingRange(first, last, kind=kind)
        for first, last, kind in structure.folds(asked.library, asked.path)
    ]


def _hints(asked: Asked, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    runs = [run for report in asked.server.session.reports(about=asked.path) for run in report.runs or ()]
    found = hints(asked.library, span_of(asked.source, params.range, asked.server.client.encoding), runs)
    return [
        lsp.InlayHint(asked.range(Span(asked.path, at, at)).start, label, padding_left=True)
        for at, label in found
    ]


def _tokens(asked: Asked, _: object) -> lsp.SemanticTokens:
    source, encoding = asked.source, asked.server.client.encoding
    data, last_line, last_column = list[int](), 0, 0
    for (_, start, end), type, modifiers in tokens(asked.library, asked.path):
        line, column = source.position(start, encoding)
        length = source.position(end, encoding)[1] - column
        bits = sum(1 << TOKEN_MODIFIERS.index(modifier) for modifier in modifiers)
        data += (
            line - last_line,
            column - last_column * (line == last_line),
            length,
            TOKEN_TYPES.index(type),
            bits,
        )
        last_line, last_column = line, column
    return lsp.SemanticTokens(data)


def _lenses(asked: Asked, _: object) -> list[lsp.CodeLens]:
    session = asked.server.session
    compiled, runs = session.compiled.get(asked.path), session.kernel_runs(asked.path)
    found = lenses(asked.library, asked.path, compiled.report.kernels if compiled else (), runs)
    return [lsp.CodeLens(asked.range(lens.span), _command(asked, lens)) for lens in found]


def lens_edits(server: Server, path: str, offset: int) -> list[Edit]:
    """Of the lens that stands there now, if any does: the text may have changed since it was drawn."""
    found = lenses(server.session.library, path, runs=server.session.kernel_runs(path))
    return [lens.edit for lens in found if lens.edit and lens.span.start == offset]


def _command(asked: Asked, lens: Lens) -> lsp.Command:
    if lens.edit:
        return lsp.Command(
            lens.title, ADD_LAUNCH_COMMENT, arguments=[asked.location(lens.span).uri, lens.span.start]
        )
    if not lens.launches:
        return lsp.Command(readable(lens.title), EXPLAIN, arguments=[readable(lens.explanation)])
    titles = [
        readable(
            f"{os.path.basename(site.span.path)}:{site.line + 1} <<<{shortened(site.configuration, 40)}>>>"
        )
        for site in lens.launches
    ]
    places = [asked.location(launch.span) for launch in lens.launches]
    return lsp.Command(lens.title, SHOW_LAUNCHES, arguments=[titles, places])


ANSWERS: dict[str, Callable[[Asked, Any], object]] = {
    lsp.TEXT_DOCUMENT_HOVER: _hover,
    lsp.TEXT_DOCUMENT_COMPLETION: _completion,
    lsp.TEXT_DOCUMENT_SIGNATURE_HELP: _signature_help,
    lsp.TEXT_DOCUMENT_DEFINITION: partial(_places, definitions),
    lsp.TEXT_DOCUMENT_DECLARATION: partial(_places, declarations),
    lsp.TEXT_DOCUMENT_TYPE_DEFINITION: partial(_places, type_definitions),
    lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY: _prepare_hierarchy,
    lsp.CALL_HIERARCHY_INCOMING_CALLS: partial(_calls, incoming_calls, lsp.CallHierarchyIncomingCall),
    lsp.CALL_HIERARCHY_OUTGOING_CALLS: partial(_calls, outgoing_calls, lsp.CallHierarchyOutgoingCall),
    lsp.TEXT_DOCUMENT_REFERENCES: _references,
    lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT: _highlights,
    lsp.TEXT_DOCUMENT_PREPARE_RENAME: _prepare_rename,
    lsp.TEXT_DOCUMENT_RENAME: _rename,
    lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL: _document_symbols,
    lsp.WORKSPACE_SYMBOL: _workspace_symbols,
    lsp.TEXT_DOCUMENT_DOCUMENT_LINK: _links,
    lsp.TEXT_DOCUMENT_FOLDING_RANGE: _folds,
    lsp.TEXT_DOCUMENT_INLAY_HINT: _hints,
    lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: _tokens,
    lsp.TEXT_DOCUMENT_CODE_LENS: _lenses,
}
