"""Checks small programs in a scratch folder. `«...»` marks where a finding must be."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from cuda_ls.lint.pages import language_of
from cuda_ls.project.options import parse_options
from cuda_ls.workspace.fixing import fix_all
from cuda_ls.workspace.offers import fixes_of
from cuda_ls.workspace.workspace import Workspace

CHECK = "#define CHECK(call) do { cudaError_t e = (call); if (e != cudaSuccess) exit(1); } while (0)\n"


@dataclass
class Case:
    code: str
    flags: str = ""
    says: str = ""
    fixed: str | None = ""
    """A part of the text after the first finding's best fix; None if it must have no fix."""
    files: dict[str, str] = field(default_factory=dict)


def workspace_for(folder, flags=""):
    table = {}
    words = shlex.split(flags)
    for flag, value in zip(words[::2], words[1::2], strict=True):
        table.setdefault(flag.lstrip("-"), []).append(value)
    if "fast-math" in table:
        table["fast-math"] = True
    workspace = Workspace()
    workspace.project.overrides = parse_options(table, str(folder), workspace.project.rule_names)
    return workspace


def check_text(folder, code, flags="", files=None, name=None):
    name = name or ("main.py" if isinstance(code, str) and language_of(code) == "python" else "main.cu")
    for path, text in {name: code, **(files or {})}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    workspace = workspace_for(folder, flags)
    report = workspace.check(str(folder / name))
    assert report.errors == report.unread
    return workspace, report


def marked(report, rules=None):
    """The checked text, with its findings marked."""
    text = report.sources[report.path].text
    for finding in reversed(report.findings):
        path, start, end = finding.span
        if path == report.path and (rules is None or finding.rule in rules):
            text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    return text


def checked_after(workspace, report, fix):
    """A fix that puts the arch into cuda-ls.toml tells the user to stop passing `--arch`, so this does too."""
    edited, overrides = workspace.edited(fix.edits), workspace.project.overrides
    if any(Path(path).name == "cuda-ls.toml" for path in edited):
        workspace.project.overrides = overrides._replace(arch=None)
    after = workspace.check_with(report.path, edited)
    workspace.project.overrides = overrides
    return after


def verify(folder, rule, case, flags="", family=()):
    """Demands exactly the marked findings, none of the rule's `family`, and fixes that settle and do no harm."""
    case = Case(case) if isinstance(case, str) else case
    workspace, report = check_text(folder, re.sub("[«»]", "", case.code), case.flags or flags, case.files)
    assert marked(report, {rule}) == case.code
    assert {finding.rule for finding in report.findings} & set(family) <= {rule}
    before = Counter(finding.rule for finding in report.findings)
    for index, finding in enumerate(found for found in report.findings if found.rule == rule):
        fixes = fixes_of(workspace, finding, report)
        assert report.errors == []
        if index == 0:
            assert case.says in finding.message
            if case.fixed is None:
                assert fixes == []
            elif case.fixed:
                assert case.fixed in "".join(
                    source.text for source in workspace.edited(fixes[0].edits).values()
                )
        for fix in fixes:
            after = checked_after(workspace, report, fix)
            counts = Counter(
                left.rule for left in after.findings if left.severity != "hint" or left.rule == rule
            )
            assert after.damaged <= report.damaged and after.errors == []
            assert not counts - before, fix.title
            assert counts[rule] < before[rule], fix.title
    workspace.files.buffers |= fix_all(workspace, report.path).sources
    assert fix_all(workspace, report.path).applied == 0


def body(statements, before=""):
    return f"{before}\nvoid f(int n, int m) {{ {statements} }}\n"
