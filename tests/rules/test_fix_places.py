"""Fixes to memory and sizes find their places in the tree, whatever the text around them looks like."""

import pytest

from cuda_ls.workspace.offers import fixes_of
from tests.support import check_text

CHECK = "#define CHECK(call) do { if (call) exit(1); } while (0)\n"
LAUNCH = "__global__ void k(float *x) { x[0] = 1; }\nvoid f(int n) { float *u; cudaMallocManaged(&u, 4); k<<<1, 1>>>(u);"
SIDE = "void f(float **d) { const int s = 65536;"
WAIT = "(cudaDeviceSynchronize());"


@pytest.mark.parametrize("rule, code, fixed", [
    ("alloc-address", "void f() { float *d; cudaMalloc((void **)/* d */ d /* d */, 4); }", "/* d */ &d /* d */"),
    ("dangling-data-ptr", "void f(const at::Tensor &x) { x.contiguous(); }", None),
    ("dangling-data-ptr", "void f(at::Tensor x) { const int n = x.numel(); x.contiguous(); }", "x = x.contiguous();"),
    ("dangling-data-ptr", "void f(at::Tensor x, bool c) { float *p = c ? x.contiguous().data_ptr<float>() : 0; }", None),
    ("free-mismatch", f"{CHECK}void f() {{ float *h = new float[4]; CHECK(cudaFree((void *)h)); }}", "; delete[] h; }"),
    ("free-mismatch", "void f(int n) { void *h = malloc(4); if (n) cudaFree(h); else g(); }", "if (n) free(h); else"),
    ("free-mismatch", "void f() { void *h = malloc(4); cudaError_t e = cudaFree(h); use(e); }", None),
    ("free-mismatch", "#define BOTH(a, b) a; b\nvoid f() { void *h = malloc(4); BOTH(cudaFree(h), g()); }", None),
    ("free-mismatch", "typedef const float C; void f() { float *d; cudaMalloc(&d, 4); C *c = d; delete[] c; }", "((void *)c)"),
    ("memory-leak", "int f(int n) { { int *d = 0; } float *d; cudaMalloc(&d, 4); return n; }", "cudaFree(d); return n;"),
    ("memory-leak", "void f() { float *d; cudaMalloc(&d, 4); auto l = [] { return 1; }; }", "1; }; cudaFree(d); }"),
    ("missing-sync", f"{LAUNCH} float r; if (n) r = 0; else r = u[0]; }}", f"{WAIT} if (n)"),
    ("missing-sync", f"{LAUNCH} [[maybe_unused]] float r = u[0]; }}", f"{WAIT} [[maybe_unused]]"),
    ("missing-sync", f"{LAUNCH} float r[] = {{0, u[0]}}; }}", f"{WAIT} float r[]"),
    ("size-in-elements", "void f(int n) { float *h = new float[n * /* bytes */ (sizeof(float))]; }", "float[n]"),
    ("size-in-elements", "void f(int n) { float *h = new float[sizeof(float) * (n + 1)]; }", "float[(n + 1)]"),
    ("size-in-elements", "#define N (n + 1)\nvoid f(int n) { float *h = new float[N]; memset(h, 0, N); }", "0, N * sizeof(float)"),
    ("size-overflow", f"{SIDE} int status = cudaMalloc(d, s * s * sizeof(float)); }}", "int status = cudaMalloc(d, (size_t)s"),
    ("size-overflow", f"typedef int Count; {SIDE} Count b = s * s; cudaMalloc(d, b); }}", "size_t b = (size_t)s * s"),
    ("size-overflow", f"{SIDE} int a = 1, b = s * s; cudaMalloc(d, b); }}", None),
])  # fmt: skip
def test_the_best_fix(tmp_path, rule, code, fixed):
    workspace, report = check_text(tmp_path, code + "\n", "--arch sm_86")
    (finding,) = [finding for finding in report.findings if finding.rule == rule]
    fixes = fixes_of(workspace, finding, report)
    if fixed is None:
        assert fixes == []
    else:
        assert fixed in workspace.edited(fixes[0].edits)[report.path].text


def test_a_local_of_the_same_name_is_not_taken_for_a_device_variable(tmp_path):
    code = "__device__ int c; int f() { int *p = &c; { int c = 0; g(c); } return *p; }\n"
    _, report = check_text(tmp_path, code)
    (finding,) = [finding for finding in report.findings if finding.rule == "device-symbol-on-host"]
    assert finding.span.start == code.index("&c") + 1
