"""Which files `--fix` writes, what it says of them, what it costs, and that `--diff` can be applied."""

import json
import subprocess
from pathlib import Path

import pytest

from cuda_ls.lint.finding import Finding, Fix
from cuda_ls.lint.registry import RULES
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span
from cuda_ls.workspace.trials import MAX_TRIALS
from cuda_ls.workspace.workspace import Workspace
from tests.cli.helpers import FIXED, UNCHECKED


def header(name):
    return UNCHECKED.replace("void f", f"inline void {name}")


PROJECT = {
    "proj/.git/HEAD": "",
    "proj/.gitignore": "deps/\n",
    "proj/a.cu": '#include "../sdk/sdk.cuh"\n#include "deps/dep.cuh"\n#include "own.cuh"\n'
    '#include "module/sub.cuh"\n#include "link.cuh"\nvoid g() { sdk(); dep(); own(); sub(); linked(); }\n',
    "proj/own.cuh": header("own"),
    "proj/deps/dep.cuh": header("dep"),
    "proj/module/.git": "gitdir: ../.git/modules/module\n",
    "proj/module/sub.cuh": header("sub"),
    "sdk/sdk.cuh": header("sdk"),
    "sdk/linked.cuh": header("linked"),
}


@pytest.mark.posix
@pytest.mark.parametrize("named", [[], ["proj/deps/dep.cuh"], ["sdk/sdk.cuh"]])
def test_only_the_project_s_files_and_the_named_ones_are_written_and_each_is_told(run, named):
    run("rule", files=PROJECT)
    Path("proj/link.cuh").symlink_to("../sdk/linked.cuh")
    _, _, err = run("check", "--fix", "proj/a.cu", *named)
    changed = {name for name, text in PROJECT.items() if Path(name).read_text("utf-8") != text}
    assert changed == {"proj/own.cuh", *named}
    assert {line.split()[-1] for line in err.splitlines() if "changed" in line} == changed
    assert "left proj/module/sub.cuh alone" in err


@pytest.mark.parametrize(("name", "newline"), [
    ("a.cu", "\r"), ("a.cu", "\r\n"), ("a\tb.cu", "\n"), ('a"b\\.cu', "\n"), ("dé ja/a b.cu", "\n"),
])  # fmt: skip
def test_git_applies_the_diff(run, name, newline):
    _, patch, _ = run("check", "--diff", files={name: UNCHECKED.replace("\n", newline)})
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply", "-p0"], input=patch.encode(), check=True)
    assert Path(name).read_bytes() == FIXED.replace("\n", newline).encode()


def test_a_patch_for_utf_16_is_refused(run):
    code, out, err = run("check", "--diff", files={"a.cu": UNCHECKED.encode("utf-16")})
    assert (code, out) == (2, "") and "a.cu is UTF-16" in err


@pytest.fixture
def checks(monkeypatch):
    """Counts checks, under a rule whose doubtful fixes mend `old`, keep `stuck`, and move `harmful`."""
    results = {"old": "new", "stuck": "stuck2", "harmful": "x, stuck"}

    def check(program):
        for path, (source, _) in program.files.items():
            for start in source.line_starts:
                for offset in (4, 7):
                    for word, result in results.items():
                        if source.text.startswith(word, start + offset):
                            span = Span(path, start + offset, start + offset + len(word))
                            fix = Fix(word, [Edit(span, result)], safe=True, needs_vetting=True)
                            yield Finding(span, word, fixes=lambda fix=fix: [fix])

    monkeypatch.setitem(RULES, "memset-value", RULES["memset-value"]._replace(check=check))
    done, real = [], Workspace.check_without_run
    monkeypatch.setattr(Workspace, "check_without_run", lambda *arguments: done.append(1) or real(*arguments))
    return done


def declarations(*words):
    return {"a.cu": "".join(f"int {word}_{number};\n" for number, word in enumerate(words))}


def test_fixing_many_findings_takes_few_checks(run, checks):
    code, out, _ = run("check", "--fix", files=declarations(*["old"] * 100))
    assert (code, out) == (0, "Applied 100 fixes. No findings in 1 file.\n")
    assert len(checks) <= 6


def test_bad_fixes_are_told_from_the_good_ones_around_them(run, checks):
    words = ["old"] * 20 + ["harmful"] + ["old"] * 20 + ["stuck"]
    _, out, _ = run("check", "--format", "json", files=declarations(*words))
    assert [bool(finding["fixes"]) for finding in json.loads(out)] == [word == "old" for word in words]
    assert len(checks) <= 14


def test_trials_end_when_every_fix_does_harm(run, checks):
    _, out, _ = run("check", "--format", "json", files=declarations(*["harmful"] * 100))
    assert [finding["fixes"] for finding in json.loads(out)] == [[]] * 100
    assert len(checks) <= MAX_TRIALS + 1
