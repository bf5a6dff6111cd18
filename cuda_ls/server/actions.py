"""Fixes as code actions and workspace edits."""

from difflib import SequenceMatcher
from itertools import accumulate, groupby
from typing import NamedTuple

from lsprotocol import types as lsp

from cuda_ls.lint.finding import Fix
from cuda_ls.lint.suppressions import suppress
from cuda_ls.project.settings import is_build_file
from cuda_ls.server.diagnostics import diagnostic, location
from cuda_ls.server.documents import span_of, uri_of
from cuda_ls.server.session import Session
from cuda_ls.text.edits import Edit, merged
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Encoding, Source, Span
from cuda_ls.workspace.fixing import fix_all

FIX_ALL = "source.fixAll.cuda-ls"
APPLY_FIX = "cuda-ls.server.applyFix"
_FIX_ALL_TITLE = "Fix all safe cuda-ls findings in this file"
_MAX_FINDINGS = 20
"""For one request: a selection may span the whole file."""


Action = lsp.CodeAction | lsp.Command


class Client(NamedTuple):
    """What the editor can do."""

    encoding: Encoding = "utf-16"
    versioned_edits: bool = False
    creates_files: bool = False
    resolves_edits: bool = False


def workspace_edit(session: Session, edits: list[Edit], client: Client) -> lsp.WorkspaceEdit:
    plain: dict[str, list[lsp.TextEdit]] = {}
    changes: list[lsp.TextDocumentEdit | lsp.CreateFile] = []
    for path, group in groupby(merged(edits), lambda edit: edit.span.path):
        uri, document = uri_of(path, session.documents), session.documents.get(path)
        plain[uri] = [
            lsp.TextEdit(location(session, span, client.encoding).range, text) for span, text in group
        ]
        if session.source(path) is None:
            changes.append(lsp.CreateFile(uri, options=lsp.CreateFileOptions(ignore_if_exists=True)))
        identifier = lsp.OptionalVersionedTextDocumentIdentifier(uri, document.version if document else None)
        changes.append(lsp.TextDocumentEdit(identifier, plain[uri]))
    return (
        lsp.WorkspaceEdit(document_changes=changes)
        if client.versioned_edits
        else lsp.WorkspaceEdit(changes=plain)
    )


def code_actions(session: Session, path: str, params: lsp.CodeActionParams, client: Client) -> list[Action]:
    def is_wanted(kind: str) -> bool:
        return not params.context.only or any(
            f"{kind}.".startswith(f"{each}.") for each in params.context.only
        )

    if path not in session.documents:
        return []
    actions = _quick_fixes(session, path, params, client) if is_wanted("quickfix") else []
    if is_wanted(FIX_ALL) and not is_build_file(path) and session.findings(path):
        document = session.documents[path]
        action = lsp.CodeAction(
            _FIX_ALL_TITLE, FIX_ALL, data={"uri": document.uri, "version": document.version}
        )
        if client.resolves_edits and not params.context.only:
            # Editors ask at every move of the cursor, and this takes several checks of the file.
            actions += [action] if actions else []
        elif edits := fix_all_edits_or_none(session, path):
            action.edit = workspace_edit(session, edits, client)
            actions.append(action)
    return actions


def _quick_fixes(session: Session, path: str, params: lsp.CodeActionParams, client: Client) -> list[Action]:
    document = session.documents[path]
    asked = [
        span_of(document.source, each, client.encoding)
        for each in (params.range, *(d.range for d in params.context.diagnostics if d.source == "cuda-ls"))
    ]
    touched = [
        pair
        for pair in session.findings(path)
        if any(each.start <= pair[0].span.end and pair[0].span.start <= each.end for each in asked)
    ]
    fixes: dict[tuple[Edit, ...], Action] = {}
    suppressions: dict[tuple[Edit, ...], Action] = {}
    for finding, report in touched[:_MAX_FINDINGS]:
        about = [diagnostic(session, finding, client.encoding)]
        for index, fix in enumerate(session.fixes(finding, report)):
            fixes.setdefault(
                tuple(fix.edits),
                _action(session, fix, about, client, document.uri, index == 0 and not fix.is_choice),
            )
        if not is_build_file(path):
            fix = suppress(document.source, finding)
            suppressions.setdefault(
                tuple(fix.edits), _action(session, fix, about, client, document.uri, False)
            )
    return [*fixes.values(), *suppressions.values()]


def _action(
    session: Session, fix: Fix, about: list[lsp.Diagnostic], client: Client, uri: str, is_preferred: bool
) -> Action:
    if not client.creates_files and not all(session.source(edit.span.path) for edit in fix.edits):
        return lsp.Command(fix.title, APPLY_FIX, arguments=[uri, fix.title])
    edit = workspace_edit(session, fix.edits, client)
    return lsp.CodeAction(fix.title, lsp.CodeActionKind.QuickFix, about, is_preferred=is_preferred, edit=edit)


def fix_all_edits_or_none(session: Session, path: str) -> list[Edit]:
    """For actions, which editors ask for unbidden. The command says why it refuses."""
    try:
        return fix_all_edits(session, path)
    except InputError:
        return []


def fix_all_edits(session: Session, path: str) -> list[Edit]:
    """Whole lines, so that the editor's cursor and marks elsewhere stay."""
    old, new = session.source(path), fix_all(session.workspace, path, only_in=path).sources.get(path)
    if old is None or new is None:
        return []
    before, after = _lines(old), _lines(new)
    starts = [0, *accumulate(map(len, before))]
    return [
        Edit(Span(path, starts[first], starts[last]), "".join(after[start:end]))
        for kind, first, last, start, end in SequenceMatcher(None, before, after).get_opcodes()
        if kind != "equal"
    ]


def _lines(source: Source) -> list[str]:
    starts = source.line_starts
    return [source.text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
