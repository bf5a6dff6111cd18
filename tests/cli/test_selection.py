"""The keys for adopting cuda-ls in an old code base, and the report of unused suppressions."""

import json
from pathlib import Path

import pytest

from cuda_ls.lint.registry import RULES
from cuda_ls.workspace.workspace import Workspace
from tests.cli.helpers import UNCHECKED, found, process
from tests.server.conftest import editor  # noqa: F401
from tests.support import Case, verify

USER = '#include "../vendor/h.cuh"\nvoid g() { f(); cudaSetDevice(1); }\n'
PROJECT = {"src/a.cu": USER, "vendor/h.cuh": UNCHECKED, "tests/t.cu": UNCHECKED}
A, T, H = ("src/a.cu", 2), ("tests/t.cu", 2), ("vendor/h.cuh", 2)


@pytest.mark.parametrize(("text", "left"), [
    ("", [A, T, H]),
    *((f"exclude = '{pattern}'", [A, T]) for pattern in ("vendor", "vendor/", "./vendor", "vendor/*", "*.cuh", r"vendor\h.cuh")),
    ('exclude = ["*.cu", "!t.cu"]', [T, H]),
    ('exclude = "/a.cu"', [A, T, H]),
    ('per-file-ignores = { "tests/**" = "unchecked-call", "h.cuh" = ["double-slow"] }', [A, H]),
    ('per_file_ignores = { "vendor" = "all" }', [A, T]),
    ('per-file-ignores = { "src/*.cu" = "unchecked-call" }', [T, H]),
])  # fmt: skip
@pytest.mark.parametrize("name", ["cuda-ls.toml", "pyproject.toml"])
def test_patterns_hold_for_folders_named_files_and_the_workspace(run, name, text, left):
    files = PROJECT | {name: "[tool.cuda-ls]\r\n" * (name == "pyproject.toml") + text}
    assert found(run, files=files) == found(run, *PROJECT) == left
    shown = {
        each.span.path for name in PROJECT for each in Workspace().check(str(Path(name).resolve())).findings
    }
    assert shown == {str(Path(name).resolve()) for name, _ in left}


def test_exclude_reaches_code_with_its_own_configuration_and_adds_to_the_flag(run):
    files = PROJECT | {
        "cuda-ls.toml": 'exclude = "vendor"',
        "vendor/cuda-ls.toml": "",
        "vendor/bad.cu": b"\0",
    }
    assert found(run, "--exclude", "tests", files=files) == [A]
    assert run("check", "vendor/bad.cu")[:2] == (0, "No findings in 0 files.\n")


async def test_the_server_agrees_with_check(editor):  # noqa: F811
    old = "void f() { cudaSetDevice(0); }\n"
    await editor.start()
    editor.write("a.cu", old)
    editor.write("cuda-ls.toml", 'exclude = "vendor.cu"\nseverity = { unchecked-call = "error" }')
    process("check", "--write-baseline", cwd=editor.root)
    uri = editor.open("a.cu", old + "void g() { cudaSetDevice(1); }\n")
    assert [(each.range.start.line, each.severity) for each in await editor.diagnostics(uri)] == [(1, 1)]
    assert await editor.rules(editor.open("vendor.cu", old)) == []


def test_fix_leaves_an_excluded_header_alone(run):
    header = "#define BYTES (8 * sizeof(float))\n"
    files = {"a.cu": '#include "h.h"\nint f(double **d) { return cudaMalloc(d, BYTES); }', "h.h": header}
    assert "+#define BYTES (8 * sizeof(double))" in run("check", "--diff", "--unsafe-fixes", files=files)[1]
    run("check", "--fix", "--unsafe-fixes", "--exclude", "h.h")
    assert Path("h.h").read_text() == header


def test_named_files_without_cuda_are_skipped(run):
    files = {"resource.h": "#define ID 1".encode("utf-16"), "a.cpp": "int x;"}
    assert run("check", *files, files=files)[:2] == (0, "No findings in 0 files.\n")


@pytest.mark.parametrize(("severity", "code"), [("hint", 0), ("Error", 1)])
def test_severity(run, severity, code):
    files = {"a.cu": UNCHECKED, "cuda-ls.toml": f'[severity]\nunchecked_call = "{severity}"'}
    assert found(run, files=files, fields=["severity"]) == [(severity.lower(),)]
    assert run("check")[0] == code


@pytest.mark.parametrize(("text", "flags", "is_on"), [
    ("", [], False),
    ("", ["--select", "unchecked-call"], True),
    ("", ["--select", "all"], True),
    ("", ["--extend-select", "unchecked-call"], True),
    ('extend-select = "unchecked-call"', ["--extend-select", "double-slow"], True),
    ('extend-select = "unchecked-call"', ["--select", "double-slow"], False),
    ('extend-select = "unchecked-call"', ["--ignore", "unchecked-call"], False),
])  # fmt: skip
def test_an_opt_in_rule_runs_only_when_selected(run, monkeypatch, text, flags, is_on):
    monkeypatch.setitem(RULES, "unchecked-call", RULES["unchecked-call"]._replace(opt_in=True))
    assert bool(found(run, *flags, files={"a.cu": UNCHECKED, "cuda-ls.toml": text})) == is_on
    assert "Opt-in" in run("rule", "unchecked-call")[1]
    assert any(
        line.startswith("unchecked-call") and "(opt-in)" in line for line in run("rule")[1].splitlines()
    )


def test_a_qualifier_macro_makes_device_code_known(run):
    files = {"a.cu": "#include <site.h>\nDEVICE float fade(float x) { return x * 0.1; }"}
    assert found(run, "--select", "double-promotion", files=files) == []
    files = {"cuda-ls.toml": 'qualifier-macros = { DEVICE = "__device__ inline" }'}
    assert found(run, "--select", "double-promotion", files=files) == [("a.cu", 2)]


def test_statistics(run):
    files = {
        "a.cu": "__global__ void k() {}\nvoid f() { cudaSetDevice(0); cudaSetDevice(1); k<<<1, 1>>>(); }"
    }
    out = "2  unchecked-call\n1  unchecked-launch\n1 of 1 kernel simulated.\n3 warnings in 1 file.\n"
    assert run("check", "--statistics", files=files) == (1, out, "")
    assert json.loads(run("check", "--statistics", "--format", "json")[1])[0] == {
        "rule": "unchecked-call",
        "count": 2,
    }


BAD, GOOD = "void f() { cudaSetDevice(0); }", "int f() { return cudaSetDevice(0); }"
EVERYTHING_KNOWN = "--extend-select unused-suppression --arch sm_86 --gpu sm_86 --toolkit 12.4"


@pytest.mark.parametrize("case", [
    Case(f"{GOOD}  // cuda-ls: ignore[«unchecked-call»] why\r\nint x;", fixed=f"{GOOD}\r\nint x;"),
    Case(f"int x;\n  // cuda-ls: ignore[«unchecked-call»]\n{GOOD}", fixed=f"int x;\n{GOOD}"),
    Case(f"int x; /* cuda-ls: ignore[«unchecked-call»] */ {GOOD}", fixed=f"int x; {GOOD}"),
    Case(f"{BAD} // cuda-ls: ignore[«memset-value», unchecked-call]", fixed="ignore[unchecked-call]"),
    Case(f"{BAD} // cuda-ls: ignore[unchecked-call, «memset-value»]", fixed="ignore[unchecked-call]"),
    Case(f"{GOOD} // Sets it. cuda-ls: ignore[«unchecked-call»]", fixed=None),
    Case(f"{BAD} // cuda-ls: ignore[«uncheked-call»]", says="the nearest is `unchecked-call`", fixed=None),
    Case(f"{GOOD} // «cuda-ls: ignore»", EVERYTHING_KNOWN),
    Case(f"{GOOD} // cuda-ls: ignore[«double-slow»]", EVERYTHING_KNOWN),
    f"// cuda-ls: ignore-file[«unchecked-call»]\n{GOOD}",
    f"{BAD} // cuda-ls: ignore[unchecked-call]",
    f"{GOOD} // cuda-ls: ignore[double-slow]",
    f"{GOOD} // cuda-ls: ignore",
    f"{GOOD} // cuda-ls: ignore[unchecked-call, unused-suppression]",
    f"{GOOD} // NOLINT(bugprone-x)",
    f"int x;\n#ifdef _WIN32\n{BAD} // cuda-ls: ignore[unchecked-call]\n#endif",
    "void f() {\n  cudaSetDevice(0, // cuda-ls: ignore[unchecked-call]\n}",
    Case(f"{GOOD} // cuda-ls: ignore[unchecked-call]", "--select unused-suppression"),
])  # fmt: skip
def test_unused_suppression(tmp_path, case):
    verify(tmp_path, "unused-suppression", case, "--extend-select unused-suppression")


@pytest.mark.parametrize(("element", "unused"), [("double", []), ("float", [("h.cuh", 1)])])
def test_a_header_s_suppression_may_be_for_an_includer(run, element, unused):
    files = {
        ".git/HEAD": "",
        "h.cuh": "int f(REAL **d) { return cudaMalloc(d, 8 * sizeof(float)); } // cuda-ls: ignore[sizeof-mismatch]",
        "outer.h": '#include "h.cuh"',
        "a.cu": f'#define REAL {element}\n#include "outer.h"\nint g(REAL **d) {{ return f(d); }}',
    }
    assert found(run, "h.cuh", "--extend-select", "unused-suppression", files=files) == unused
