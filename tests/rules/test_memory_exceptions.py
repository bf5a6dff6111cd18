"""One program for each exception that the rules about memory and sizes make."""

import pytest

from tests.support import check_text

KERNEL = "__global__ void k(float *x) { x[threadIdx.x] = 1.0f; }\n"
DEVICE = "float *d; cudaMalloc(&d, 256);"
MANAGED = "float *u; cudaMallocManaged(&u, 256);"
PINNED = "float *h; cudaMallocHost(&h, 256);"
UP, DOWN = "cudaMemcpyHostToDevice", "cudaMemcpyDeviceToHost"
TILE = "__global__ void t(float *x) { extern __shared__ float s[]; s[threadIdx.x] = x[0]; x[1] = s[0]; }\n"
RAISE = "cudaFuncAttributeMaxDynamicSharedMemorySize"

SILENT = {
    "alloc-address": [
        "void f(float *slots) { cudaMalloc((void **)&slots[0], 4); }",
    ],
    "copy-type-mismatch": [
        f"struct A {{ float x; }}; struct B {{ float v[3]; }}; void f(A *d, B *h, size_t n) {{ cudaMemcpy(d, h, n, {UP}); }}",
        f"void f(float *d, float3 *h, size_t n) {{ cudaMemcpy(d, h, n, {UP}); }}",
        f"void f(unsigned short *e, __half2 *g, size_t n) {{ cudaMemcpy(e, g, n, {UP}); }}",
    ],
    "device-pointer-on-host": [
        f"void f() {{ {DEVICE} auto on_device = [=] __device__ () {{ d[0] = 1; }}; }}",
        f"void f(int n) {{ {DEVICE} FORALL(i, n) {{ d[i] = 1; }} }}",
        f"void write(float &); void f() {{ {DEVICE} write(d[0]); }}",
        f"void f() {{ {DEVICE} void *p; cudaGetSymbolAddress(&p, d[0]); }}",
        f"void release(float *p) {{ if (p != (float *)0) {{ if (flag()) p[0] = 1; }} }} void f() {{ {DEVICE} release(d); }}",
        "struct S { float *p; void make() { cudaMalloc(&p, 4); } void take(float *q) { p = q; } void set() { p[0] = 1; } };",
    ],
    "device-symbol-on-host": [
        "__constant__ int c; void f(int n) { cudaMemcpyToSymbol((const void *)&c, &n, 4); }",
        "typedef const void *Any; __constant__ int c; void f(int n) { cudaMemcpyToSymbol((Any)&c, &n, 4); }",
    ],
    "free-mismatch": [
        "__device__ float t[4]; void f() { void *p; cudaGetSymbolAddress(&p, t); cudaFree(p); }",
        "__device__ float t[4]; void f() { cudaFree(t); }",
    ],
    "host-pointer-on-device": [
        '#include "missing.h"\n__global__ void g(float *x) {\n#ifdef FROM_THE_HEADER\nx[0] = 1;\n#endif\n}\nvoid f() { float h[4]; g<<<1, 1>>>(h); }',
    ],
    "memcpy-direction": [
        f"void f(float *bytes_per_host, float *bytes_per_device) {{ cudaMemcpy(bytes_per_host, bytes_per_device, 4, {UP}); }}",
        f"void f(float *d_x_host, float *h_x_device) {{ cudaMemcpy(d_x_host, h_x_device, 4, {UP}); }}",
        f"void f(float *h, float *d) {{ cudaMemcpy(h, d, 4, {UP}); }}",
        "void f(float *d_x, float *d_y) { cudaMemcpy(d_x, d_y, 4, cudaMemcpyDeviceToDevice); }",
        f"void up(float *h_x, float *d_x) {{ cudaMemcpy(h_x, d_x, 4, {UP}); }} void f() {{ {DEVICE} float h[1]; up(d, h); }}",
        f"__device__ float t[4]; void f(float *h) {{ cudaMemcpy(h, t, 4, {UP}); }}",
    ],
    "memory-leak": [
        f"void f() {{ {DEVICE} cudaDeviceReset(); }}",
        f"void f() {{ {DEVICE} cudaFree(current()); }}",
        f"Handle f() {{ {DEVICE} return (Handle)lookup(); }}",
        f"void f() {{ {DEVICE} int = = 3; }}",
        f"void f(int c) {{ {DEVICE} float *p; p = (float *)lookup(c); cudaFree(p); }}",
        "void f(int n) { float *d; for (int i = 0; i < n; i++) { if (i == 0) cudaMalloc(&d, 4); } cudaFree(d); }",
        "void f(int n) { float *d; for (int i = 0; i < n; i++) { if (cudaMalloc(&d, n >> i) == cudaSuccess) break; } cudaFree(d); }",
        "void f(int n) { float *d; for (int i = 0; i < n; i++) { cudaMalloc(&d, 4); break; } cudaFree(d); }",
        "void f() { cudaArray_t a; cudaChannelFormatDesc c; cudaMallocArray(&a, &c, 4); }",
    ],
    "missing-sync": [
        f"void f() {{ {MANAGED} k<<<1, 1>>>(u); while (u[0] == 0) {{ }} }}",
        f"float f(bool a, bool b) {{ {MANAGED} if (a) k<<<1, 1>>>(u); if (b) return u[0]; return 0; }}",
        f"void f() {{ {MANAGED} k<<<1, 1>>>(u); auto later = [=] __device__ () {{ return u[0]; }}; }}",
        f"struct S {{ float a[4], b[4]; }}; float f(float *d, cudaStream_t s) {{ S *h; cudaMallocHost(&h, sizeof(S)); cudaMemcpyAsync(h->a, d, 32, {DOWN}, s); return h->b[0]; }}",
        f"void get(float *h, float *d) {{ cudaMemcpyAsync(h, d, 4, {DOWN}, 0); }} float f(float *d) {{ float *h = (float *)malloc(4); get(h, d); return h[0]; }}",
        f"float f(float *d) {{ float *h = (float *)malloc(4); cudaMemcpyAsync(h, d, 4, {DOWN}, 0); float x = h[0]; cudaDeviceSynchronize(); return x; }}",
        f"void f(float *d, int n) {{ {PINNED} for (int i = 0; i < n; i++) {{ h[i] = 1; cudaMemcpyAsync(d + i, h + i, 4, {UP}, 0); }} }}",
        f"float f() {{ {MANAGED} cudaEvent_t a, b = other(); cudaEventCreate(&a); cudaEventRecord(a); k<<<1, 1>>>(u); cudaEventRecord(b); cudaEventSynchronize(a); return u[0]; }}",
        "void f(float *d) { auto a = clock(); k<<<1, 1>>>(d); auto b = clock(); auto c = clock(); }",
        "void f(float *d) { auto a = clock(); auto b = clock(); k<<<1, 1>>>(d); }",
        "void f(float *d, cudaEvent_t e) { auto a = clock(); k<<<1, 1>>>(d); cudaEventRecord(e); auto b = clock(); }",
        "void f(float *d) { auto a = clock(); k<<<1, 1>>>(d); cudaDeviceSynchronize(); auto b = clock(); }",
        "void f(float *d) { auto a = clock(); k<<<1, 1>>>(d); auto stop = [] { return clock(); }; }",
        "__global__ void nothing() {} void f() { auto a = clock(); nothing<<<1, 1>>>(); auto b = clock(); }",
        "void f(float *d, int n) { auto a = clock(); for (int i = 0; i < n; i++) { cudaDeviceSynchronize(); k<<<1, 1>>>(d); } auto b = clock(); }",
        '__global__ void say() { printf("x"); } int main() { thrust::device_vector<int> v(1); say<<<1, 1>>>(); }',
        '__global__ void say() { printf("x"); } struct App { int main() { say<<<1, 1>>>(); return 0; } };',
    ],
    "memset-value": [
        "void f(float *d) { cudaMemset(d, INFINITY - INFINITY, 400); }",
        "void f(float **d) { cudaMemset(d, 1, 400); }",
        "void f(int *d) { cudaMemset(d, 1, 1); }",
        "void f(char *d) { cudaMemset(d, -5, 400); }",
        "void f(char4 *d) { cudaMemset(d, 5, 400); }",
        "void f(long long *d) { cudaMemset(d, 0x3f3f3f3f, 400); }",
        "void f(char *d) { cudaMemset(d, sizeof(int), 400); }",
        "void f(char *d) { cudaMemset2D(d, 64, sizeof(int), 4, 100); }",
        "void fill(int *d, int byte) { cudaMemset(d, byte, 400); } void f(int *d) { fill(d, 0x11); }",
    ],
    "shared-size": [
        "__global__ void t(char *x) { extern __shared__ char s[]; s[threadIdx.x] = x[0]; } void f(char *x, int n) { t<<<1, n, n>>>(x); }",
        "__global__ void t(Unseen *x) { extern __shared__ Unseen s[]; s[threadIdx.x] = x[0]; } void f(Unseen *x, int n) { t<<<1, n, n>>>(x); }",
        f"{TILE}void f(float *x, int n) {{ t<<<1, n, n * sizeof(Unseen)>>>(x); }}",
        f"{TILE}void f(float *x, int n) {{ t<<<1, n, n * sizeof(float4) / 4>>>(x); }}",
        f"{TILE}void f(float *x, int n, int m) {{ t<<<1, n, m * sizeof(float4)>>>(x); }}",
        f"{TILE}void f(float *x) {{ t<<<1, 32, 100 * sizeof(short)>>>(x); }}",
        f"{TILE}void f(float *x, int most) {{ cudaFuncSetAttribute(t, {RAISE}, 200000); if (200000 <= most) t<<<1, 32, 200000>>>(x); }}",
        f"{TILE}void f(float *x) {{ cudaFuncSetAttribute(chosen(), {RAISE}, 60000); t<<<1, 32, 60000>>>(x); }}",
        "__global__ void t(float *x) { extern __shared__ float s[]; if (threadIdx.x < 8) s[threadIdx.x] = x[0]; } void f(float *x) { t<<<1, 64, 64>>>(x); }",
        "__global__ void t(float *x) { extern __shared__ float s[]; if (threadIdx.x >= 32) s[threadIdx.x] = x[0]; } void f(float *x) { t<<<1, 32>>>(x); }",
    ],
    "size-in-elements": [
        "void f(int n) { float *d; cudaMalloc(&d, n * sizeof(float)); cudaMemset(d + 1, 0, n); }",
        "void f(int n) { float *d; cudaMalloc(&d, n * sizeof(float)); cudaMemset(d, 0, n); char *c = (char *)d; c[0] = 1; }",
        "void f(int n) { char *c = new char[n * sizeof(char)]; }",
        "void f(int n, float *h, float *d) { cublasSetVector(n, 6, h, 1, d, 1); }",
        "struct S { float a[9000], b[9000]; }; void f(S *s, int n) { cudaMemset(s->a, 0, n * sizeof(float)); cudaMemset(s->b, 0, n); }",
    ],
    "size-overrun": [
        "void f(int n, int m) { float *d; cudaMalloc(&d, n); cudaMemset(d, 0, n + m); }",
        "void f(bool a, bool b) { float *d = nullptr; if (a) cudaMalloc(&d, 4); if (b) cudaMemset(d, 0, 8); }",
        "void f() { float *d; cudaMalloc(&d, sizeof(one())); cudaMemset(d, 0, 2 * sizeof(other())); }",
    ],
    "sizeof-mismatch": [
        f"void f(double *d, void *h, int n) {{ cudaMemcpy(d, h, n * sizeof(long long), {UP}); }}",
        f"void f(void *d) {{ double x; cudaMemcpy(d, &x, sizeof(float), {UP}); }}",
        "struct Head { int n; }; struct All { Head head; float v[4]; }; void f(All *d) { cudaMemset(d, 0, sizeof(Head)); }",
        "void f(char *d, char *h, int n) { cublasSetVector(n, sizeof(float), h, 1, d, 1); }",
        "void f(float *d, int n) { cudaMemset(d, 0, n * sizeof(double) * sizeof(short)); }",
        "void f(float2 *d, int n) { cudaMemset(d, 0, n * sizeof(double)); }",
        "void f(double *d, int n) { cudaMemset(d, 0, n * sizeof(float2)); }",
        "void f(float *d, int w, int h) { cudaMemset2D(d, w * sizeof(int), 0, w * sizeof(float), h); }",
    ],
    "sizeof-pointer": [
        "void f(uint64_t *table, float *p, int n) { cudaMemset(table, 0, n * sizeof(p)); }",
        "void f(char *bytes, float *p, int n) { cudaMemset(bytes, 0, n * sizeof(p)); }",
        "void f(float *p) { double slot; cudaMemset(&slot, 0, sizeof(p)); }",
    ],
    "use-after-free": [
        "void f(float *d, cudaGraphExec_t g) { cudaFree(d); cudaGraphLaunch(g, 0); cudaFree(d); }",
        f"#define TWICE(call) if (call) report(call)\nvoid f() {{ {DEVICE} TWICE(cudaFree(d)); }}",
        f"#define RETRY(call) call; call\nvoid f() {{ {DEVICE} RETRY(cudaFree(d)); }}",
        f"void f(bool c) {{ {DEVICE} float *a = c ? d : nullptr, *b = c ? nullptr : d; cudaFree(a); cudaMemset(b, 0, 4); }}",
        "float *g; void recall(); void f() { cudaFree(g); recall(); cudaMemset(g, 0, 4); }",
    ],
}  # fmt: skip

FOUND = [
    # The project's own names say nothing.
    ("device-pointer-on-host", "error", f"void SHOW(float) {{}} void f() {{ {DEVICE} SHOW(d[0]); }}"),
    ("device-pointer-on-host", "error", f"void printSymbol(float) {{}} void f() {{ {DEVICE} printSymbol(d[0]); }}"),
    ("memory-leak", "warning", f"void timerReset(); void f() {{ {DEVICE} timerReset(); }}"),
    ("memory-leak", "warning", f"struct App {{ void main() {{ {DEVICE} }} }};"),
    ("memset-value", "warning", "void f(int *d) { const int a0x = 5; cudaMemset(d, a0x, 400); }"),
    ("use-after-free", "error", "void plotGraph(); void f(float *d) { cudaFree(d); cudaFree(d); plotGraph(); }"),
    ("use-after-free", "error", "float *g; void look(cudaError_t); void f() { look(cudaFree(g)); cudaMemset(g, 0, 4); }"),
    # These are close to an exception.
    ("use-after-free", "error", "void f(bool c) { float *a = nullptr; if (c) cudaMalloc(&a, 4); cudaFree(a); cudaMemset(a, 0, 4); }"),
    ("memory-leak", "warning", f"void f(float *old) {{ {DEVICE} cudaFree(old); cudaFree(0); }}"),
    ("memory-leak", "warning", f"float *make() {{ {DEVICE} return d; }} void lose() {{ float *p = make(); }} void f() {{ lose(); }}"),
    ("device-pointer-on-host", "error", f"void f() {{ {DEVICE} std::sort(d, d + 4); }}"),
    ("device-pointer-on-host", "error", "void f() { Unseen *d; cudaMalloc(&d, 256); std::is_sorted(d, d + 4); }"),
    ("device-pointer-on-host", "error", f"void f() {{ {DEVICE} CHECK_LAST(1)\n d[0] = 1; }}"),
    ("device-symbol-on-host", "error", "__constant__ int c; void f(int n) { cudaMemcpyToSymbol((char *)&c, &n, 4); }"),
    ("device-symbol-on-host", "error", "__constant__ int c; void f(int n) { cudaMemcpyToSymbol((void *)&c, &n, 4); }"),
    ("device-pointer-on-host", "error", f"void set(float *p) {{ if (p != (float *)0) p[0] = 1; }} void f() {{ {DEVICE} set(d); }}"),
    ("device-pointer-on-host", "error", f"void set(float *p) {{ if (cudaSetDevice(0) != cudaSuccess) return; p[0] = 1; }} void f() {{ {DEVICE} set(d); }}"),
    ("device-pointer-on-host", "error", f"void set(float *p, int n) {{ TORCH_CHECK(n > 0); p[0] = 1; }} void f() {{ {DEVICE} set(d, 1); }}"),
    ("device-pointer-on-host", "warning", f"void set(float *p, int n) {{ if (n > 4) p[0] = 1; }} void f(int n) {{ {DEVICE} set(d, n); }}"),
    ("device-symbol-on-host", "warning", "__constant__ int c = 1; int f(int n) { cudaMemcpyToSymbol(c, &n, 4); return c; }"),
    ("device-symbol-on-host", "error", "__device__ int c = 1; __global__ void g(int *x) { *x = c; } void f() { c = 2; }"),
    ("device-symbol-on-host", "warning", "__device__ int c; __global__ void g(int *x) { *x = c; } template <class T> void f() { c = 2; }"),
    ("missing-sync", "warning", '__global__ void say() { printf("x"); } int main() { say<<<1, 1>>>(); if (cudaGetLastError()) { report(); exit(1); } }'),
    ("missing-sync", "warning", f"float f(float *a, float *b) {{ {MANAGED} k<<<1, 1>>>(u); memcpy(a, b, 4); return u[0]; }}"),
    ("shared-size", "warning", f"{TILE}void f(float *x) {{ t<<<1, 4, 4>>>(x); }}"),
    ("shared-size", "error", f"{TILE}void f(float *x) {{ if (0) cudaFuncSetAttribute(t, {RAISE}, 60000); t<<<1, 32, 60000>>>(x); }}"),
    ("size-overrun", "warning", "struct S { int n; float v[4]; }; void f() { S *s; cudaMallocManaged(&s, sizeof(S)); cudaMemset(s->v, 0, 400); }"),
    ("sizeof-mismatch", "warning", "struct A { int n; }; struct B { double x, y; }; void f(B *d) { cudaMemset(d, 0, sizeof(A)); }"),
    ("sizeof-mismatch", "hint", "void f(int *d, int n) { cudaMemset(d, 0, n / 2 * sizeof(float)); }"),
    ("sizeof-pointer", "warning", "void f(char *like, int n) { char *d; cudaMalloc(&d, n * sizeof(like)); }"),
    ("memory-leak", "warning", f"void lose() {{ {DEVICE} }} void f() {{ lose(); }}"),
]  # fmt: skip


def severities(folder, rule, code, files=None):
    _, report = check_text(folder, f"{KERNEL * ('k<<<' in code)}{code}\n", "--arch sm_86", files)
    return [finding.severity for finding in report.findings if finding.rule == rule]


@pytest.mark.parametrize("rule, code", [(rule, code) for rule, codes in SILENT.items() for code in codes])
def test_an_exception_keeps_the_rule_silent(tmp_path, rule, code):
    assert severities(tmp_path, rule, code) == []


@pytest.mark.parametrize("rule, severity, code", FOUND)
def test_an_exception_reaches_no_further(tmp_path, rule, severity, code):
    assert severities(tmp_path, rule, code) == [severity]


def test_another_file_may_raise_a_kernels_limit(tmp_path):
    code = f"{TILE}void f(float *x) {{ t<<<1, 32, 60000>>>(x); }}"
    assert severities(tmp_path, "shared-size", code) == ["error"]
    other = f"__global__ void t(float *); void start() {{ cudaFuncSetAttribute(t, {RAISE}, 60000); }}\n"
    assert severities(tmp_path, "shared-size", code, {"start.cu": other}) == []
