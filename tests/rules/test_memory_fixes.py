"""Which fixes to memory and sizes `--fix` applies."""

import pytest

from cuda_ls.workspace.offers import fixes_of
from tests.support import check_text

DEVICE = "float *d; cudaMalloc(&d, 256);"
HOST = "float *h = (float *)malloc(256);"
PAIR = "double *h = new double[n], *d; cudaMalloc(&d, n * sizeof(double));"
UP = "cudaMemcpyHostToDevice"

SAFE = [
    ("alloc-address", "void f() { float *d; cudaMalloc((void **)d, 4); cudaFree(d); }", "(void **)&d"),
    ("free-mismatch", f"void f() {{ {DEVICE} free(d); }}", "cudaFree(d)"),
    ("free-mismatch", f"void f() {{ {DEVICE} delete[] d; }}", "cudaFree(d)"),
    ("free-mismatch", f"void f() {{ {DEVICE} const float *c = d; delete[] c; }}", "cudaFree((void *)c)"),
    ("free-mismatch", f"void f() {{ {DEVICE} std::free(d); }}", "; cudaFree(d)"),
    ("free-mismatch", "void f() { float *p = new float[4]; delete p; cudaFree(0); }", "delete[] p"),
    ("memcpy-direction", f"void f() {{ {DEVICE} {HOST} cudaMemcpy(d, h, 256, cudaMemcpyDeviceToDevice); }}", UP),
    ("device-symbol-on-host", "__device__ int c; void f(int n) { cudaMemcpyToSymbol(&c, &n, 4); }", "Symbol(c, "),
    ("device-symbol-on-host", f"__constant__ float t[4]; void f(float *h) {{ cudaMemcpy(t, h, 16, {UP}); }}", "ToSymbol(t, "),
    ("size-overflow", "void f(float **d) { const int s = 65536; cudaMalloc(d, s * s * sizeof(float)); }", "(size_t)s"),
    ("size-overflow", "void f(float **d) { const int s = 65536; int b = s * s * 4; cudaMalloc(d, b); }", "size_t b"),
    ("sizeof-mismatch", "void f(double **d, int n) { cudaMalloc(d, n * sizeof(float)); }", "sizeof(double)"),
    ("sizeof-mismatch", "void f(int *d, int n) { cudaMemset(d, 0, n * sizeof(float)); }", "sizeof(int)"),
    ("sizeof-mismatch", f"void f(int n) {{ {PAIR} cudaMemcpy(d, h, n * sizeof(float), {UP}); }}", "h, n * sizeof(double)"),
    ("sizeof-mismatch", "void f(int n) { double *d; size_t b = n * sizeof(float); cudaMalloc(&d, b); cudaMemset(d, 0, b); }", "b = n * sizeof(double)"),
    ("sizeof-pointer", "void f(int n) { float4 *d; cudaMalloc(&d, n * sizeof(d)); }", "sizeof(*d)"),
    ("sizeof-pointer", "void f(double *d, int n) { cudaMemset(d, 0, n * sizeof(d)); }", "sizeof(*d)"),
    ("size-in-elements", f"void f(int n) {{ {PAIR} cudaMemcpy(d, h, n, {UP}); }}", "h, n * sizeof(double)"),
]  # fmt: skip

UNSAFE = [
    ("alloc-address", "void f(float *d) { cudaMalloc((void **)d, 4); }"),
    ("free-mismatch", f"void f() {{ {HOST} cudaFree(h); h[0] = 1; }}"),
    ("free-mismatch", f"void f() {{ {DEVICE} free(d); cudaFree(d); }}"),
    ("free-mismatch", f"template <class T> void f() {{ {DEVICE} free(d); }}"),
    ("free-mismatch", "struct S { int n; ~S(); }; void f() { S *s; cudaMallocManaged(&s, sizeof(S)); delete s; }"),
    ("free-mismatch", f"void drop(float *p) {{ free(p); }} void f() {{ {DEVICE} drop(d); }}"),
    ("free-mismatch", f"void f() {{ {DEVICE} return free(d); }}"),
    ("free-mismatch", f"void f(bool cudaFree) {{ {DEVICE} free(d); }}"),
    ("free-mismatch", "void f() { float *d;\n#ifndef CPU\ncudaMalloc(&d, 4);\n#else\nd = (float *)malloc(4);\n#endif\nfree(d); }"),
    ("memcpy-direction", f"void f() {{ {DEVICE} {HOST} cudaMemcpy(d, h, 256, cudaMemcpyDeviceToHost); }}"),
    ("memcpy-direction", f"void f() {{ {DEVICE} {HOST} h[0] = 1; cudaMemcpy(h, d, 256, {UP}); }}"),
    ("device-symbol-on-host", "__constant__ float t[4]; void f(float *h) { cudaMemcpy(t, h, 16, cudaMemcpyHostToHost); }"),
    ("device-symbol-on-host", "__device__ float *p; void f() { cudaMalloc(&p, 4); cudaFree(p); }"),
    ("size-overflow", "void use(int &); void f(float **d) { const int s = 65536; int b = s * s * 4; cudaMalloc(d, b); use(b); }"),
    ("size-overflow", "void f(float **d) { const int s = 65536; auto b = s * s; cudaMalloc(d, b); }"),
    ("size-overflow", "#define BYTES (65536 * 65536 * sizeof(float))\nvoid f(float **d) { cudaMalloc(d, BYTES); }"),
    ("sizeof-mismatch", "void f(float **d, int n) { cudaMalloc(d, n * sizeof(double)); }"),
    ("sizeof-mismatch", "void f(double *d, int n) { cudaMemset(d, 0, n * sizeof(float)); }"),
    ("sizeof-mismatch", "#define BYTES (8 * sizeof(float))\nvoid f(double **d) { cudaMalloc(d, BYTES); }"),
    ("sizeof-mismatch", "const size_t bytes = 8 * sizeof(float); void f(double **d) { cudaMalloc(d, bytes); }"),
    ("sizeof-mismatch", "template <class T> void g(T **d) { cudaMalloc(d, 8 * sizeof(float)); } void f(double **d) { g(d); }"),
    ("sizeof-mismatch", "typedef double real; void f(real **d, int real) { cudaMalloc(d, real * sizeof(float)); }"),
    ("size-overflow", "void f(float **d) { const int s = 65536; cudaMalloc(d, pass(s * s)); } template <class T> T pass(T n) { return n; }"),
    ("sizeof-mismatch", "struct Late;\nvoid f(Late **d, int n) { cudaMalloc(d, n * sizeof(float)); }\nstruct Late { double x, y; };"),
    ("sizeof-pointer", "struct Late;\nvoid f(int n) { Late *d; cudaMalloc(&d, n * sizeof(d)); }\nstruct Late { double x, y; };"),
    ("sizeof-pointer", "struct Opaque; void f(Opaque *d, Opaque *s, int n) { cudaMemcpy(d, s, n * sizeof(s), cudaMemcpyDefault); }"),
    ("sizeof-pointer", "void f(int n) { float *d; cudaMalloc(&d, n * sizeof(d)); }"),
    ("sizeof-pointer", f"void f(float *d, std::vector<float> &h) {{ cudaMemcpy(d, h.data(), sizeof(h), {UP}); }}"),
    ("size-in-elements", f"void f(float *d, std::vector<float> &h) {{ cudaMemcpy(d, h.data(), h.size(), {UP}); }}"),
    ("size-in-elements", f"void f() {{ {DEVICE} cudaMemset(d, 0, 64); }}"),
    ("size-in-elements", "void f(int n) { float *h = new float[n * sizeof(float)]; cudaFree(0); }"),
    ("missing-device-guard", "void f(at::Tensor x) { c10::cuda::CUDAGuard{x.device()}; cudaFree(0); }"),
]  # fmt: skip


def fixes(folder, rule, code):
    workspace, report = check_text(folder, f"{code}\n", "--arch sm_86")
    finding = next(finding for finding in report.findings if finding.rule == rule)
    return workspace, fixes_of(workspace, finding, report)


def text_after(workspace, fix):
    return "".join(source.text for source in workspace.edited(fix.edits).values())


@pytest.mark.parametrize(("rule", "code", "fixed"), SAFE)
def test_the_one_evident_repair_is_safe(tmp_path, rule, code, fixed):
    workspace, (fix, *_) = fixes(tmp_path, rule, code)
    assert fix.safe and fixed in text_after(workspace, fix)


@pytest.mark.parametrize(("rule", "code"), UNSAFE)
def test_a_guess_is_offered_as_unsafe(tmp_path, rule, code):
    _, offered = fixes(tmp_path, rule, code)
    assert offered and not any(fix.safe for fix in offered)


def test_a_new_guard_takes_a_free_name(tmp_path):
    code = "void f(at::Tensor x, bool device_guard) { c10::cuda::CUDAGuard{x.device()}; cudaFree(0); }"
    workspace, (fix,) = fixes(tmp_path, "missing-device-guard", code)
    assert "CUDAGuard device_guard_2{" in text_after(workspace, fix)


def test_all_of_a_function_s_work_moves_to_its_stream_together(tmp_path):
    code = "__global__ void k() {}\nvoid f(float *x, cudaStream_t s) { cudaMemset(x, 0, 4); k<<<1, 1>>>(); }"
    workspace, (fix,) = fixes(tmp_path, "wrong-stream", code)
    assert "cudaMemsetAsync(x, 0, 4, s); k<<<1, 1, 0, s>>>" in text_after(workspace, fix)
