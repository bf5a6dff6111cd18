"""Fixes as code actions and workspace edits."""

import os
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import accumulate, groupby
from typing import NamedTuple

from lsprotocol import types as lsp

from cuda_ls.lint.finding import Finding, Fix
from cuda_ls.project.config import add_to_key
from cuda_ls.project.settings import is_build_file
from cuda_ls.server.diagnostics import diagnostic, location
from cuda_ls.server.documents import as_source, uri_of
from cuda_ls.server.session import Session
from cuda_ls.text.edits import Edit, merged
from cuda_ls.text.errors import InputError
from cuda_ls.text.notebooks import Notebook
from cuda_ls.text.source import Encoding, Source, Span, readable
from cuda_ls.workspace.fixing import fix_all
from cuda_ls.workspace.host_places import suppression
from cuda_ls.workspace.report import Report

FIX_ALL = "source.fixAll.cuda-ls"
FIX_ALL_COMMAND = "cuda-ls.server.fixAll"
APPLY_FIX = "cuda-ls.server.applyFix"
_FIX_ALL_TITLE = "Fix all safe cuda-ls findings in this file"
_DOUBTFUL = "Not certain"
_MAX_FINDINGS = 20
"""For one request: a selection may span the whole file."""


Action = lsp.CodeAction | lsp.Command


class Client(NamedTuple):
    """What the editor can do."""

    encoding: Encoding = "utf-16"
    versioned_edits: bool = False
    creates_files: bool = False
    resolves_edits: bool = False
    action_literals: bool = False
    """Without these, a code action can only be a command."""
    applies_edits: bool = False


def workspace_edit(
    session: Session, edits: list[Edit], client: Client, doubts: Mapping[Span, str] | None = None
) -> lsp.WorkspaceEdit:
    """`doubts` says why the user should confirm some edits.

    Raises `InputError` if the editor might put an edit in the wrong place.
    """
    doubts = doubts or {}
    ids = {reason: str(number) for number, reason in enumerate(dict.fromkeys(doubts.values()))}
    if reason := _why_misplaced(session, edits):
        raise InputError(reason)
    plain: dict[str, list[lsp.TextEdit]] = {}
    changes: list[lsp.TextDocumentEdit | lsp.CreateFile] = []
    for uri, group in groupby(merged(edits), lambda edit: location(session, edit.span, client.encoding).uri):
        own = list(group)
        document = session.documents.get(path := own[0].span.path)
        plain[uri] = [
            lsp.TextEdit(location(session, span, client.encoding).range, text) for span, text in own
        ]
        if session.source(path) is None and client.creates_files:
            changes.append(lsp.CreateFile(uri, options=lsp.CreateFileOptions(ignore_if_exists=True)))
        identifier = lsp.OptionalVersionedTextDocumentIdentifier(uri, document and document.version_of(uri))
        annotated = [
            lsp.AnnotatedTextEdit(ids[doubts[span]], edit.range, text) if span in doubts else edit
            for (span, text), edit in zip(own, plain[uri], strict=True)
        ]
        changes.append(lsp.TextDocumentEdit(identifier, annotated))
    annotations = {id: lsp.ChangeAnnotation(_DOUBTFUL, True, readable(reason)) for reason, id in ids.items()}
    return (
        lsp.WorkspaceEdit(document_changes=changes, change_annotations=annotations or None)
        if client.versioned_edits or any(isinstance(change, lsp.CreateFile) for change in changes)
        else lsp.WorkspaceEdit(changes=plain)
    )


def _why_misplaced(session: Session, edits: list[Edit]) -> str | None:
    """A closed file that is not UTF-8 has columns that depend on the encoding that the editor picks for it.

    All encodings agree on line breaks, and on a line as far as it is ASCII.
    """
    for (path, start, end), text in edits:
        source = None if path in session.documents else session.source(path)
        if source is None:
            continue
        counted = source.text[source.line_start(start) : start] + source.text[source.line_start(end) : end]
        if readable(text) != text or (not counted.isascii() and readable(source.text) != source.text):
            return (
                f"{os.path.basename(path)} is not UTF-8, so an edit to its line {source.line_of(start) + 1} "
                "could land in the wrong column. Open that file in its own encoding, and try again."
            )
    return None


def code_actions(session: Session, path: str, params: lsp.CodeActionParams, client: Client) -> list[Action]:
    def is_wanted(kind: str) -> bool:
        return not params.context.only or any(
            f"{kind}.".startswith(f"{wanted}.") for wanted in params.context.only
        )

    if path not in session.documents:
        return []
    actions = _quick_fixes(session, path, params, client) if is_wanted("quickfix") else []
    if is_wanted(FIX_ALL) and not is_build_file(path) and session.findings(path):
        document = session.documents[path]
        if not client.action_literals:
            if client.applies_edits and (actions or params.context.only):
                actions.append(lsp.Command(_FIX_ALL_TITLE, FIX_ALL_COMMAND, arguments=[document.uri]))
            return actions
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


def needs_run(session: Session, path: str, params: lsp.CodeActionParams, client: Client) -> bool:
    """Whether it asks about a finding of the last run, which has no fixes until the next."""
    touched = _touched(session, path, params, client) if path in session.documents else []
    return any(report.due_run and finding in report.found_by_run() for finding, report in touched)


def _touched(
    session: Session, path: str, params: lsp.CodeActionParams, client: Client
) -> list[tuple[Finding, Report]]:
    document = session.documents[path]
    asked = [
        document.span(params.text_document.uri, place, client.encoding)
        for place in (params.range, *(d.range for d in params.context.diagnostics if d.source == "cuda-ls"))
    ]
    return [
        pair
        for pair in session.findings(path)
        if any(span.start <= pair[0].span.end and pair[0].span.start <= span.end for span in asked)
    ][:_MAX_FINDINGS]


def _quick_fixes(session: Session, path: str, params: lsp.CodeActionParams, client: Client) -> list[Action]:
    touched = _touched(session, path, params, client)
    offers: dict[tuple[Edit, ...], tuple[Finding, Fix, bool]] = {}
    for finding, report in touched:
        for index, fix in enumerate(session.fixes(finding, report)):
            offers.setdefault(tuple(fix.edits), (finding, fix, index == 0 and not fix.is_choice))
    for finding, report in touched:
        for fix in _silencing(session, finding, report):
            offers.setdefault(tuple(fix.edits), (finding, fix, False))
    return [action for offer in offers.values() if (action := _action(session, *offer, client))]


def _silencing(session: Session, finding: Finding, report: Report) -> Iterator[Fix]:
    """The ways not to see a finding: on its line, or anywhere in the project."""
    path = finding.span.path
    if not is_build_file(path) and (source := session.source(path)):
        yield from filter(None, [suppression(session.workspace.files, source, finding)])
    _, _, settings, config, _ = session.project.resolve(report.path)
    if not settings.errors and (edit := add_to_key(config, settings.root, "ignore", finding.rule)):
        yield Fix(f"Turn off {finding.rule} in {os.path.basename(edit.span.path)}", [edit], safe=False)


def find_fix(session: Session, path: str, title: str, starts: tuple[int, ...]) -> Fix | None:
    """`starts` tells apart the findings whose fixes have the same title. If it is empty, the first counts."""
    fixes = (
        fix
        for finding, report in session.findings(path)
        if not starts or finding.span.start in starts
        for fix in (*session.fixes(finding, report), *_silencing(session, finding, report))
    )
    return next((fix for fix in fixes if fix.title == title), None)


def _action(
    session: Session, finding: Finding, fix: Fix, is_preferred: bool, client: Client
) -> Action | None:
    """An edit that cannot be sent as it is becomes a command, which makes it or says why not."""
    creates_file = not all(session.source(edit.span.path) for edit in fix.edits)
    about = [diagnostic(session, finding, client.encoding)]
    action = lsp.CodeAction(fix.title, lsp.CodeActionKind.QuickFix, about, is_preferred=is_preferred)
    if (
        client.action_literals
        and (client.creates_files or not creates_file)
        and not _why_misplaced(session, fix.edits)
    ):
        action.edit = workspace_edit(session, fix.edits, client)
        return action
    if not client.applies_edits:
        return None
    uri = uri_of(finding.span.path, session.documents)
    action.command = lsp.Command(fix.title, APPLY_FIX, arguments=[uri, fix.title, finding.span.start])
    return action if client.action_literals else action.command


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
    if isinstance(old, Notebook) and isinstance(new, Notebook):
        cells = zip(old.spans, old.cells, new.cells, strict=True)
        return [edit for span, *texts in cells for edit in _changed_lines(span, *texts)]
    return _changed_lines(Span(path, 0, len(old.text)), old.text, new.text)


def _changed_lines(whole: Span, old: str, new: str) -> list[Edit]:
    path, before, after = whole.path, _lines(as_source("", old)), _lines(as_source("", new))
    starts = list(accumulate(map(len, before), initial=whole.start))
    return [
        Edit(Span(path, starts[first], starts[last]), "".join(after[start:end]))
        for kind, first, last, start, end in SequenceMatcher(None, before, after).get_opcodes()
        if kind != "equal"
    ]


def _lines(source: Source) -> list[str]:
    starts = source.line_starts
    return [source.text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
