"""Moves places, edits and messages from an embedded source to its host."""

import re
from contextlib import suppress

from cuda_ls.embedded.detection import is_python
from cuda_ls.lint.finding import Finding, Fix
from cuda_ls.lint.suppressions import suppress as suppress_in_cuda
from cuda_ls.syntax.scan import Scan, scan
from cuda_ls.text.edits import Edit, apply_edits, insert
from cuda_ls.text.errors import InputError
from cuda_ls.text.notebooks import where
from cuda_ls.text.source import Source, Span
from cuda_ls.workspace.host_files import HostFiles
from cuda_ls.workspace.listing import is_header


def in_host(files: HostFiles, span: Span) -> Span | None:
    """A place in a plain file stays as it is. None for code of ours that stands for nothing."""
    embedded = files.embedded(span.path)
    if embedded is None:
        return span
    start, end = embedded.embedding.text.place(span.start, span.end)
    return Span(embedded.host.path, start, end) if start >= 0 else None


def in_embedded(files: HostFiles, host: str, offset: int) -> Span | None:
    """In the first source that has it."""
    for embedding in files.embeddings(host):
        if (inner := embedding.text.offset(offset)) is not None:
            return Span(embedding.path, inner, inner)
    return None


def host_edits(files: HostFiles, edits: list[Edit]) -> list[Edit] | None:
    """None unless reading the edited host gives the very CUDA that the edits were to make."""
    moved: list[Edit] = []
    for edit in edits:
        if (embedded := files.embedded(edit.span.path)) is None:
            moved.append(edit)
        elif changes := embedded.embedding.text.edits(edit.span.start, edit.span.end, edit.text):
            moved += [Edit(Span(embedded.host.path, *place), text) for place, text in changes]
        else:
            return None
    paths = {edit.span.path for edit in edits}
    return moved if all(_reads_back(files, path, edits, moved) for path in paths) else None


def _reads_back(files: HostFiles, path: str, edits: list[Edit], moved: list[Edit]) -> bool:
    if (embedded := files.embedded(path)) is None:
        return True
    wanted = apply_edits(Source(path, embedded.embedding.module.source.text), edits).text
    with suppress(InputError):
        before, after = files.host(embedded.host), files.host(apply_edits(embedded.host, moved))
        if before and after and len(after.broken) <= len(before.broken):
            return any(each.module.source.text == wanted for each in after.embeddings)
    return False


def host_fix(files: HostFiles, fix: Fix) -> Fix | None:
    edits = host_edits(files, fix.edits)
    is_safe = fix.safe and all(_has_one_meaning(files, edit.span) for edit in fix.edits)
    return fix._replace(edits=edits, safe=is_safe) if edits else None


def _has_one_meaning(files: HostFiles, span: Span) -> bool:
    """What is right for one filling of a template, or one user of a shared string, may harm another."""
    embedded, place = files.embedded(span.path), in_host(files, span)
    if embedded is None or place is None:
        return True
    others = (each for each in files.embeddings(place.path) if each is not embedded.embedding)
    return embedded.embedding.is_exact and all(each.text.offset(place.start) is None for each in others)


def is_shared(files: HostFiles, place: Span) -> bool:
    """Whether a place in a host is in a string that several sources have, or in the cell of a header."""
    users = [each for each in files.embeddings(place.path) if each.text.offset(place.start) is not None]
    return len(users) > 1 or any(is_header(each.path) for each in users)


def suppression(files: HostFiles, source: Source, finding: Finding) -> Fix | None:
    """A comment in the language of the finding's line."""
    inner = in_embedded(files, source.path, finding.span.start)
    if inner and (embedded := files.read(inner.path)):
        fix = suppress_in_cuda(embedded, Finding(inner, "", rule=finding.rule))
        return host_fix(files, fix)
    fix = suppress_in_cuda(source, finding)
    if not is_python(source.path) or not fix.edits[0].text.lstrip().startswith("/"):
        return fix
    end = source.line_end(finding.span.start)
    comment = insert(source.path, end, f"  # cuda-ls: ignore[{finding.rule}]")
    is_comment = any(
        start <= end + 2 < stop for start, stop in host_scan(files, apply_edits(source, [comment])).comments
    )
    is_continued = source.text[:end].endswith("\\")
    return fix._replace(edits=[comment]) if is_comment and not is_continued else None


def host_scan(files: HostFiles, source: Source) -> Scan:
    """The host's own comments, and its code with the embedded code in place."""
    from cuda_ls.embedded.hosts import python_code

    if is_python(source.path):
        code, comments = python_code(source)
        own = Scan(code, [], comments, False, [], [])
    else:
        own = scan(source.text)
    characters, host = list(own.code), files.host(source)
    for embedding in host.embeddings if host else ():
        inner, start = scan(embedding.text.text).code, 0
        for piece in embedding.text.pieces:
            if piece.is_verbatim:
                characters[piece.start : piece.end] = inner[start : start + piece.size]
            start += piece.size
    return own._replace(code="".join(characters))


def line_in_host(files: HostFiles, path: str, line: int) -> Span | None:
    """`line` counts from 1."""
    if (source := files.read(path)) is None:
        return None
    start = source.offset(max(line - 1, 0), 0)
    start += len(source.indent_at(start))
    return in_host(files, Span(path, start, start + 1))


def host_message(files: HostFiles, host: Source, message: str) -> str:
    def moved(place: re.Match[str]) -> str:
        span = line_in_host(files, place["path"], int(place["line"])) if place["line"] else None
        return f"{host.path}:{where(host, span.start)}" if span else host.path

    return re.sub(
        rf"(?P<path>{re.escape(host.path)}[/\\]\d+[/\\][^\s:,]+)(?::(?P<line>\d+))?", moved, message
    )
