"""Embedded CUDA gives the findings and the fixes of the same CUDA in a file.

The programs are the rules' examples, or the `*/bad.cu` and `*/good.cu` of a folder that `CUDA_LS_TEST_CASES`
names. Each is checked in one embedding, in turn. In all the others it must read as the same text, with the
same places and the same results of its fixes.
"""

import ast
import os
import shutil
from itertools import cycle
from pathlib import Path

import pytest

import cuda_ls.rules  # noqa: F401
from cuda_ls.lint.pages import examples, language_of
from cuda_ls.lint.registry import RULES
from cuda_ls.text.edits import Edit, apply_edits
from cuda_ls.text.source import Source, Span
from cuda_ls.workspace.host_files import HostFiles
from cuda_ls.workspace.host_places import host_edits, in_embedded, in_host
from cuda_ls.workspace.offers import fixes_of_all
from tests.embedded.wrapping import WRAPPINGS
from tests.support import check_text


def programs():
    if folder := os.environ.get("CUDA_LS_TEST_CASES"):
        for path in sorted([*Path(folder).glob("*/bad.cu"), *Path(folder).glob("*/good.cu")]):
            code = path.read_text("utf-8")
            flags = code.partition("\n")[0].removeprefix("// flags:") if code.startswith("// flags:") else ""
            yield f"{path.parent.name}-{path.stem}", code, flags, path.parent
        return
    for name in sorted(RULES):
        _, flags, code = examples(RULES[name])[0]
        if language_of(code) == "cuda":
            yield name, code, flags, None


def checked(folder, beside, text, flags, name):
    """Each finding as its rule, message, start and fixes, of those that edit only the file itself."""
    if beside:
        shutil.copytree(beside, folder, ignore=shutil.ignore_patterns("bad.cu", "good.cu"))
    workspace, report = check_text(folder, text, flags, name=name)
    fixes = fixes_of_all(workspace, report.findings, report)
    findings = [
        (each, [fix for fix in fixes[each] if {edit.span.path for edit in fix.edits} == {report.path}])
        for each in report.findings
    ]
    return workspace.files, report.sources[report.path], findings


def lines(text):
    return [line.rstrip() for line in text.splitlines()]


def cuda_after(files, host, edits):
    edited = apply_edits(host, edits)
    if host.path.endswith(".py"):
        ast.parse(edited.encode())
    [embedding] = files.host(edited).embeddings
    return lines(embedding.text.text)


@pytest.mark.parametrize(
    ("code", "flags", "beside", "kind"),
    [pytest.param(*rest, kind, id=name) for (name, *rest), kind in zip(programs(), cycle(WRAPPINGS))],
)
def test_findings_and_fixes(tmp_path, code, flags, beside, kind):
    # Only nvcc has a default arch: the libraries compile for the card.
    if "--arch" not in flags and ("--toolkit" in flags or "--gpu" in flags):
        kind = "writefile"
    name, wrap, prefix = WRAPPINGS[kind]
    _, file, expected = checked(tmp_path / "file", beside, prefix + code, flags, "main.cu")
    files, host, found = checked(tmp_path / "host", beside, wrap(code), flags, name)

    def plain(findings, source, start, after):
        rows = [
            (
                each.rule,
                each.message,
                start(each.span) if each.span.path == source.path else Path(each.span.path).name,
                [(fix.title, fix.safe, after(fix.edits)) for fix in fixes],
            )
            for each, fixes in findings
        ]
        return sorted(rows, key=str)

    assert plain(
        found,
        host,
        lambda span: in_embedded(files, host.path, span.start).start,
        lambda edits: cuda_after(files, host, edits),
    ) == plain(expected, file, lambda span: span.start, lambda edits: lines(apply_edits(file, edits).text))
    for other in WRAPPINGS:
        assert_maps_alike(tmp_path, code, other, file, expected, len(prefix))


def assert_maps_alike(folder, code, kind, file, expected, skipped):
    name, wrap, prefix = WRAPPINGS[kind]
    files, path = HostFiles(), str(folder / name)
    files.buffers[path] = Source(path, wrap(code))
    [embedding] = files.embeddings(path)
    assert lines(embedding.text.text) == lines(prefix + code), kind

    def moved(span):
        return Span(embedding.path, span.start - skipped + len(prefix), span.end - skipped + len(prefix))

    for finding, fixes in expected:
        if finding.span.path == file.path:
            place = in_host(files, moved(finding.span))
            assert in_embedded(files, path, place.start).start == moved(finding.span).start, kind
        for fix in fixes:
            if all(edit.span.start >= skipped for edit in fix.edits):
                edits = [Edit(moved(span), text) for span, text in fix.edits]
                wanted = lines(prefix + apply_edits(file, fix.edits).text[skipped:])
                assert cuda_after(files, files.read(path), host_edits(files, edits)) == wanted, kind
