"""Takes out of every message what the client did not declare that it understands."""

from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
from lsprotocol import types as lsp

_ITEM = "textDocument.completion.completionItem"
_OPTIONAL: list[tuple[type, str, tuple[str, ...]]] = [
    (
        lsp.Diagnostic,
        "related_information",
        ("textDocument.publishDiagnostics.relatedInformation", "textDocument.diagnostic.relatedInformation"),
    ),
    (
        lsp.Diagnostic,
        "code_description",
        (
            "textDocument.publishDiagnostics.codeDescriptionSupport",
            "textDocument.diagnostic.codeDescriptionSupport",
        ),
    ),
    (lsp.CodeAction, "is_preferred", ("textDocument.codeAction.isPreferredSupport",)),
    (lsp.CodeAction, "data", ("textDocument.codeAction.dataSupport",)),
    (lsp.CompletionItem, "tags", (f"{_ITEM}.tagSupport",)),
    (lsp.CompletionItem, "preselect", (f"{_ITEM}.preselectSupport",)),
]
"""A field, and the capabilities of which it needs one."""

_Item, _Symbol = lsp.CompletionItemKind, lsp.SymbolKind
_FIRST_ITEM_KINDS = {
    _Item.Struct: _Item.Class,
    _Item.EnumMember: _Item.Value,
    _Item.Constant: _Item.Value,
    _Item.Folder: _Item.File,
}
_FIRST_SYMBOL_KINDS = {_Symbol.Struct: _Symbol.Class, _Symbol.EnumMember: _Symbol.Constant}
_KINDS: list[tuple[type, dict[Any, Any], tuple[str, ...]]] = [
    (lsp.CompletionItem, _FIRST_ITEM_KINDS, ("textDocument.completion.completionItemKind",)),
    (lsp.DocumentSymbol, _FIRST_SYMBOL_KINDS, ("textDocument.documentSymbol.symbolKind",)),
    (
        lsp.SymbolInformation,
        _FIRST_SYMBOL_KINDS,
        ("textDocument.documentSymbol.symbolKind", "workspace.symbol.symbolKind"),
    ),
]
"""A client that lists its kinds copes with others. One that lists none knows only those of the first LSP."""
_LEAVES = (str, int, lsp.Range, lsp.SemanticTokens)
"""Most of a large message, and nothing in them is optional."""


class Tailoring:
    def __init__(self, capability: Callable[[str], object]) -> None:
        self._changes: dict[type, dict[str, Callable[[Any], object]]] = {}
        for owner, field, needs in _OPTIONAL:
            if not any(map(capability, needs)):
                self._changes.setdefault(owner, {})[field] = lambda _: None
        for owner, older, needs in _KINDS:
            if not all(capability(f"{need}.valueSet") for need in needs):
                self._changes.setdefault(owner, {})["kind"] = partial(_older_kind, older)
        if not capability("textDocument.signatureHelp.signatureInformation.activeParameterSupport"):
            self._changes[lsp.SignatureInformation] = {"active_parameter": lambda _: None}

    def fitted(self, value: Any) -> Any:
        """What changes is copied, since the server keeps some of what it sends."""
        if not self._changes or isinstance(value, _LEAVES):
            return value
        if isinstance(value, list):
            return list(map(self.fitted, value))
        owner: type = type(value)
        if not attrs.has(owner):
            return value
        changes, changed = self._changes.get(owner, {}), {}
        for field in attrs.fields(owner):
            old = getattr(value, field.name)
            if old is None:
                continue
            new = changes[field.name](old) if field.name in changes else self.fitted(old)
            if new is not old:
                changed[field.name] = new
        return attrs.evolve(value, **changed) if changed else value


def _older_kind(older: dict[object, object], kind: object) -> object:
    return older.get(kind, kind)
