"""Embedded CUDA gives the findings and the fixes of the same CUDA in a file.

The programs are the rules' examples. `CUDA_LS_TEST_CASES` may name a folder of `*/bad.cu` and `*/good.cu` in
their place; then each is tried in every embedding.
"""

import ast
import os
import shutil
from pathlib import Path

import pytest

import cuda_ls.rules  # noqa: F401
from cuda_ls.lint.pages import examples, language_of
from cuda_ls.lint.registry import RULES
from cuda_ls.workspace.host_places import in_embedded
from cuda_ls.workspace.offers import fixes_of_all
from tests.embedded.wrapping import WRAPPINGS
from tests.support import check_text


def programs():
    if folder := os.environ.get("CUDA_LS_TEST_CASES"):
        for path in sorted([*Path(folder).glob("*/bad.cu"), *Path(folder).glob("*/good.cu")]):
            code = path.read_text("utf-8")
            flags = code.partition("\n")[0].removeprefix("// flags:") if code.startswith("// flags:") else ""
            yield pytest.param(
                code, flags, path.parent, list(WRAPPINGS), id=f"{path.parent.name}-{path.stem}"
            )
        return
    kinds = list(WRAPPINGS)
    for index, name in enumerate(sorted(RULES)):
        _, flags, code = examples(RULES[name])[0]
        if language_of(code) == "cuda":
            yield pytest.param(
                code, flags, None, [kinds[(index + step) % len(kinds)] for step in (0, 5)], id=name
            )


def checked(folder, beside, text, flags, name):
    if beside:
        shutil.copytree(beside, folder, ignore=shutil.ignore_patterns("bad.cu", "good.cu"))
    workspace, report = check_text(folder, text, flags, name=name)
    return workspace, report, fixes_of_all(workspace, report.findings, report)


def without_trailing_blanks(text):
    return [line.rstrip() for line in text.splitlines()]


@pytest.mark.parametrize(("code", "flags", "beside", "kinds"), list(programs()))
def test_findings_and_fixes(tmp_path, code, flags, beside, kinds):
    expected = {}
    # Only nvcc has a default arch: the libraries compile for the card.
    is_for_default = "--arch" not in flags and ("--toolkit" in flags or "--gpu" in flags)
    for kind in ["writefile"] if is_for_default else kinds:
        name, wrap, prefix = WRAPPINGS[kind]
        if prefix not in expected:
            workspace, report, fixes = checked(
                tmp_path / f"{kind}-file", beside, prefix + code, flags, "main.cu"
            )
            expected[prefix] = [
                (
                    finding.rule,
                    finding.message,
                    finding.span.start if finding.span.path == report.path else Path(finding.span.path).name,
                    [
                        (
                            fix.title,
                            fix.safe,
                            without_trailing_blanks(workspace.edited(fix.edits)[report.path].text),
                        )
                        for fix in fixes[finding]
                        if {edit.span.path for edit in fix.edits} == {report.path}
                    ],
                )
                for finding in report.findings
            ]

        workspace, report, fixes = checked(tmp_path / kind, beside, wrap(code), flags, name)

        def cuda_after(fix, workspace=workspace, path=report.path):
            host = workspace.edited(fix.edits)[path]
            if path.endswith(".py"):
                ast.parse(host.encode())
            return without_trailing_blanks(workspace.files.host(host).embeddings[0].text.text)

        found = [
            (
                finding.rule,
                finding.message,
                in_embedded(workspace.files, report.path, finding.span.start).start
                if finding.span.path == report.path
                else Path(finding.span.path).name,
                [
                    (fix.title, fix.safe, cuda_after(fix))
                    for fix in fixes[finding]
                    if {edit.span.path for edit in fix.edits} == {report.path}
                ],
            )
            for finding in report.findings
        ]
        assert sorted(found, key=str) == sorted(expected[prefix], key=str), kind
