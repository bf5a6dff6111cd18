"""A file that merely holds a function's name is not analysed in the search for its callers."""

import os

import pytest

from cuda_ls.workspace.workspace import Workspace

LAUNCH = "{ k<<<1, 1>>>(); }\n"
CHECKS = "return cudaGetLastError();"
IMAGE = (
    "namespace lib { struct Image { void sort() {} int tidy() { sort(); return cudaGetLastError(); } }; }\n"
)


def check(tmp_path, own, others):
    """The rules that fire in a.cu, and the other files that were compiled for it."""
    (tmp_path / ".git").mkdir()
    for name, text in {"a.cu": f"__global__ void k() {{}}\n{own}", **others}.items():
        (tmp_path / name).write_text(text)
    workspace, compiled = Workspace(), set()
    compile = workspace.compiler.compile
    workspace.compiler.compile = lambda source, *rest, **named: (
        compiled.add(os.path.basename(source.path)) or compile(source, *rest, **named)
    )
    report = workspace.check(str(tmp_path / "a.cu"))
    assert report.errors == []
    return [finding.rule for finding in report.findings], compiled - {"a.cu"}


@pytest.mark.parametrize(
    "others",
    [
        {"image.h": IMAGE},
        {"image.h": f"inline int tidy() {{ sort(); {CHECKS} }}"},
        {"image.h": IMAGE, "b.cu": '#include "image.h"\n'},
        {"image.h": IMAGE, "b.cu": '#include "image.h"\nstruct Mine : lib::Image { void f() { sort(); } };'},
        {"b.cu": f"namespace lib {{ void sort(); int f() {{ sort(); {CHECKS} }} }}"},
        {"b.cu": f"int f(int *p) {{ std::sort(p, p + 1); {CHECKS} }}"},
        {"b.cu": f"int f(List *list) {{ list->sort(); {CHECKS} }}"},
        {"b.cu": "// We sort later.\n"},
    ],
)
def test_a_namesake_is_no_caller(tmp_path, others):
    assert check(tmp_path, f"void sort() {LAUNCH}", others) == (["unchecked-launch"], set())


def test_a_header_that_nothing_includes_is_not_even_outlined(tmp_path, monkeypatch):
    monkeypatch.delattr("cuda_ls.workspace.symbols.outline_alone")
    image = f'// Usage: #include "image.h"\n{IMAGE}'
    assert check(tmp_path, f"void sort() {LAUNCH}", {"image.h": image}) == (["unchecked-launch"], set())


def test_a_library_that_the_file_includes_is_not_compiled_again(tmp_path):
    own = f'#include "image.h"\nvoid sort() {LAUNCH}'
    assert check(tmp_path, own, {"image.h": IMAGE}) == (["unchecked-launch"], set())


def test_a_namesake_is_not_a_declared_kernel_s_definition(tmp_path):
    own = f"__global__ void sort();\nint f() {{ sort<<<1, 1>>>(); {CHECKS} }}"
    assert check(tmp_path, own, {"image.h": IMAGE, "b.cu": '#include "image.h"\n'}) == ([], set())


@pytest.mark.parametrize(
    ("own", "header", "caller"),
    [
        ("void sort()", "", "void sort();\nint f() { sort();"),
        ("void sort()", "void sort();", "int f() { ::sort();"),
        ("void sort()", f"{IMAGE}void sort();", "int f() { sort();"),
        ("void sort()", IMAGE, "int f() { extern void sort(); sort();"),
        ("void sort()", "#define DECLARE(name) void name();", "DECLARE(sort)\nint f() { sort();"),
        ("void sort()", "void sort();", "#define RUN sort()\nint f() { RUN;"),
        ("void gpu::sort()", "namespace gpu { void sort(); }", "int f() { gpu::sort();"),
        ("void List::sort()", "struct List { void sort(); };", "int f(List *list) { list->sort();"),
        (
            "struct List : Base { void sort() override; };\nvoid List::sort()",
            "struct Base { virtual void sort() = 0; };",
            "int f(Base *base) { base->sort();",
        ),
    ],
)
def test_a_real_caller_is_found(tmp_path, own, header, caller):
    others = {"a.h": header, "b.cu": f'#include "a.h"\n{caller} {CHECKS} }}'}
    rules, compiled = check(tmp_path, f'#include "a.h"\n{own} {LAUNCH}', others)
    assert rules == [] and "b.cu" in compiled
