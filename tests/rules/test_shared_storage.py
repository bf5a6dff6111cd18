"""Storage that has two names, or that changes out of sight, proves no fault."""

import pytest

from tests.support import check_text

DEVICE = "float *p; cudaMalloc(&p, 4);"
INCLUDE = '\n#include "missing.inc"\n'


def errors(folder, code):
    _, report = check_text(folder, code + "\n", "--arch sm_86")
    return [finding.rule for finding in report.findings if finding.severity == "error"]


@pytest.mark.parametrize("code", [
    # Only one of two variables holds the pointer.
    f"void f(bool c) {{ {DEVICE} float *a = nullptr, *b = nullptr; if (c) a = p; else b = p; cudaFree(a); cudaFree(b); }}",
    f"void f(bool c) {{ {DEVICE} float *a = c ? p : nullptr, *b = c ? nullptr : p; cudaFree(a); cudaFree(b); }}",
    f"void f(bool c) {{ {DEVICE} float *b = nullptr; if (c) {{ b = p; p = nullptr; }} cudaFree(p); cudaFree(b); }}",
    # Two parameters are one variable.
    f"void g(float *&a, float *&b) {{ cudaFree(a); a = nullptr; cudaFree(b); }} void f() {{ {DEVICE} g(p, p); }}",
    f"void g(float **a, float **b) {{ cudaFree(*a); cudaMalloc(a, 8); cudaMemset(*b, 0, 8); }} void f() {{ {DEVICE} g(&p, &p); cudaFree(p); }}",
    f"void g(int *a, int *b, float *d) {{ *a = 4; cudaMemset(d, 0, *b); }} void f() {{ {DEVICE} int n = 400; g(&n, &n, p); }}",
    # An included file may change any variable.
    f"void f() {{ {DEVICE} int n = 400; {INCLUDE} cudaMemset(p, 0, n); p[0] = 1; }}",
    f"void f() {{ {DEVICE} int n = 400; {INCLUDE} if (n) cudaMemset(p, 0, n); }}",
    f"void f(int m) {{ {DEVICE} int n = 400; {INCLUDE} m = 1; cudaMemset(p, 0, n); }}",
    f"int n; void f() {{ {DEVICE} n = 400; {INCLUDE} cudaMemset(p, 0, n); }}",
])  # fmt: skip
def test_a_correct_program_gets_no_error(tmp_path, code):
    assert errors(tmp_path, code) == []


@pytest.mark.parametrize("rule, code", [
    ("use-after-free", "void f(bool c) { float *a = nullptr; if (c) cudaMalloc(&a, 4); float *b = a; cudaFree(a); cudaFree(b); }"),
    ("use-after-free", f"void g(float *&a, float *&b) {{ cudaFree(a); cudaFree(b); }} void f() {{ {DEVICE} g(p, p); }}"),
    ("size-overrun", f"void f() {{ {INCLUDE} {DEVICE} int n = 400; cudaMemset(p, 0, n); }}"),
])  # fmt: skip
def test_the_faults_next_to_them_are_still_found(tmp_path, rule, code):
    assert errors(tmp_path, code) == [rule]
