"""An error needs certainty: what is likely is a warning, and what rests on an unknown is not reported."""

import pytest

from tests.support import check_text

RULES = {
    "alloc-address", "dangling-data-ptr", "device-pointer-on-host", "device-symbol-on-host", "execution-space",
    "free-mismatch", "host-pointer-on-device", "launch-limits", "memcpy-direction", "missing-device-guard",
    "missing-sync", "size-in-elements", "size-overflow", "size-overrun", "sizeof-mismatch", "sizeof-pointer",
    "use-after-free", "wrong-stream",
}  # fmt: skip
KERNEL = "__global__ void k(float *x) { x[threadIdx.x] = 1.0f; }\n"
DEVICE = "float *d; cudaMalloc(&d, 256);"
HOST = "float *h = (float *)malloc(256);"
MANAGED = "float *u; cudaMallocManaged(&u, 256);"


def findings(folder, code, name="main.cu", rules=RULES):
    text = f"{KERNEL}{code}\n" if "k<<<" in code else f"{code}\n"
    _, report = check_text(folder, text, "--arch sm_86", name=name)
    return [finding for finding in report.findings if finding.rule in rules]


@pytest.mark.parametrize("code", [
    # Uses that nvcc accepts
    "int f(int x) { return 1; } template <class T> __global__ void g(T *x) { f(*x); }",
    "int f(int x) { return 1; } __global__ void g(Unseen *x) { f(*x); }",
    "struct A { int v; int get() { return v; } __device__ int get() const { return v; } }; __global__ void g(const A a, int *x) { *x = a.get(); }",
    "__device__ int gpu(); void f(int n) { auto l = [=] LAMBDA (int i) { return gpu(); }; l(1); }",
    "__device__ int gpu(); void f(int n) { FORALL(i, n, { gpu(); }); }",
    "__device__ int gpu(); void f(int n) { FORALL(n, gpu()); }",
    "__global__ void g(int); void f() { LAUNCH(1, 1, g(3)); }",
    "struct L : Base { void g(int *x) { x[0] = blockDim.x; } };",
    "void Unseen::g(int *x) { x[0] = blockDim.x + gridDim.x; }",
    "__device__ int gpu(); void Unseen::g(int *x) { x[0] = gpu(); }",
    "int cpu(); struct L : Base { __device__ void g(int *x) { x[0] = cpu() + time(); } };",
    '#include "missing.h"\nvoid g(int *x) { atomicAdd(x, 1); }',
    '#include "missing.h"\n__global__ void g(int *x, char *s) { *x = strlen(s) + rand(); }',
    '__global__ void g(int *x) { ON_HOST(fprintf(stderr, "x")); }',
    "template <class T> int f(T) { return 1; } namespace b { struct S {}; __device__ int f(S) { return 2; } } __global__ void g(int *x) { b::S s; *x = f(s); }",
    "template <class T> __device__ int f(T); template <> int f<float>(float) { return 2; } __global__ void g(int *x) { *x = f(1.0f); }",
    'extern "C" int vprintf(const char *, void *); extern "C" float __nv_sinf(float); __global__ void g(float *x) { *x = __nv_sinf(1); }',
    "consteval int two() { return 2; } __global__ void g(int *x) { *x = two(); }",
    'extern "C" { __attribute__((device)) int gpu() { return 1; } } __global__ void g(int *x) { *x = gpu(); }',
    "void (*const hook)(int) = nullptr; float *const base = nullptr; __global__ void g(float **x) { *x = base; }",
    # Launches that are not made
    "void f(float *x, int lim) { int t = 2048; if (t <= lim) k<<<1, t>>>(x); }",
    "void f(float *x) { cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); int t = 2048; if (t > p.maxThreadsPerBlock) return; k<<<1, t>>>(x); }",
    "void f(float *x) { k<<<1, 4096>>>(x); assert(cudaGetLastError() == cudaErrorInvalidConfiguration); }",
    "template <class T> void f(float *x) { if constexpr (T::big) k<<<1, 2048>>>(x); }",
    "void f(float *x) { int n = 0; for (int i = 0; i < n; i++) k<<<n, 32>>>(x); }",
    "void go(float *x, int n) { for (int i = 0; i < n; i++) k<<<n, 32>>>(x); } void f(float *x) { go(x, 0); }",
    "void go(float *x, int t) { CHECK_ARG(t <= 1024); k<<<1, t>>>(x); } void f(float *x) { EXPECT_THROW(go(x, 2048), E); }",
    "void go(float *x, int t) { RETURN_IF(t == 0); k<<<t, 32>>>(x); } void f(float *x) { go(x, 0); }",
    # Sizes
    "struct S { float a[4]; float b[4]; }; void f(float *d) { S s; cudaMemcpy(s.a, d, sizeof(S), cudaMemcpyDefault); }",
    "struct S { int n; float a[2]; }; void f(float *d) { S *s = (S *)malloc(sizeof(S) + 400); cudaMemcpy(s->a, d, 400, cudaMemcpyDefault); }",
    "void f(float *d) { std::vector<float> v(4), w(16); w.swap(v); cudaMemcpy(v.data(), d, 64, cudaMemcpyDefault); }",
    "template <int N> void f(float *d, int n) { float h[N]; if (n == 16) cudaMemcpy(h, d, 64, cudaMemcpyDefault); else cudaMemcpy(h, d, 32, cudaMemcpyDefault); } void g(float *d) { f<8>(d, 8); f<16>(d, 16); }",
    "template <class T> void f(float *d, int type) { T h[8]; switch (type) { case 0: cudaMemcpy(h, d, 64, cudaMemcpyDefault); } } void g(float *d, int t) { if (t) f<float>(d, t); }",
    "void *malloc(size_t); void f(float *d) { float *p; cudaMalloc(&p, 16); if (cudaMemcpy(p, d, 64, cudaMemcpyDefault) != cudaErrorInvalidValue) abort(); }",
    # Device memory that the host does not touch
    "struct A { float *p; bool on; void gpu() { cudaMalloc(&p, 64); on = true; } float at() { return on ? 0 : p[0]; } };",
    "float *g; void init() { cudaMalloc(&g, 64); } float at(bool cpu) { if (cpu) return g[0]; return 0; }",
    "float host[16]; float *g = host; void init() { cudaMalloc(&g, 64); } float at() { return g[0]; }",
    "struct A { float buf[4]; float *p = buf; void gpu() { cudaMalloc(&p, 64); } float at() { return p[0]; } };",
    "namespace a { struct A { float *p; void gpu() { cudaMalloc(&p, 64); } }; } namespace b { struct A { float *p; float at() { return p[0]; } }; }",
    "template <bool G> struct A { float *p; void make() { if constexpr (G) cudaMalloc(&p, 64); else p = Pool::get(); } float at() { return p[0]; } }; void f() { A<true> a; a.make(); }",
    "struct M { float *p; }; void f(M *m, bool gpu) { if (gpu) cudaMalloc(&m->p, 64); if (!gpu) m->p[0] = 1; }",
    f"void f() {{ {DEVICE} FORALL(i, 64, d[i] = 0); }}",
    f"void f() {{ {DEVICE} \n#pragma acc parallel loop deviceptr(d)\nfor (int i = 0; i < 64; i++) d[i] = 0; }}",
    f"void f() {{ {DEVICE} \n#pragma omp target teams distribute parallel for is_device_ptr(d)\nfor (int i = 0; i < 64; i++) d[i] = 0; }}",
    f"void use(float &r); void f() {{ {DEVICE} use(d[1]); other(d[2]); other(*d); }}",
    "struct S { float a[4]; int n; }; void f() { S *s; cudaMalloc(&s, sizeof(S)); k<<<1, 4>>>(s->a); cudaMemset(&s->n, 0, 4); cudaMemset(&(*s).n, 0, 4); cudaMemset(&(s[0].a[1]), 0, 4); auto *q = std::addressof(s->n); }",
    f"__global__ void g(float &r) {{ r = 1; }} void f() {{ {DEVICE} g<<<1, 1>>>(*d); g<<<1, 1>>>(d[1]); unseen<<<1, 1>>>(d[2]); }}",
    "void f() { Unseen *s; cudaMalloc(&s, 64); cudaMemset(s->data, 0, 4); s->method(); cudaMemset(&s->a[1], 0, 4); cudaMemset(s[1], 0, 4); }",
    "template <class T> void f() { T *s; cudaMalloc(&s, 64); cudaMemset(s->data, 0, 4); }",
    "void f() { float (*r)[8]; cudaMalloc(&r, 256); k<<<1, 8>>>(r[1]); k<<<1, 8>>>(*r); }",
    f"void memset(float *p, int v, size_t n, int dev); void fill(float *, float *, int); void sort(float *p, int n); void f() {{ {DEVICE} memset(d, 0, 4, 0); fill(d, d, 0); sort(d, 64); }}",
    f'#include "missing.h"\nvoid f() {{ {DEVICE} fill(d, 64, 0.f); sort(d, 64); copy(d, d, 64); count(d, 64); transform(d, 3); }}',
    f"void f() {{ {DEVICE} (void)*d; (void)d[0]; static_assert(std::is_same<decltype(*d), float &>::value); }}",
    f"float &at(float *p, int i) {{ return p[i]; }} void f() {{ {DEVICE} k<<<1, 1>>>(&at(d, 4)); }}",
    "struct V { float *p; float &operator[](int i) { return p[i]; } }; void f() { V v; cudaMalloc(&v.p, 64); cudaMemset(&v[4], 0, 4); }",
    f"void f(bool b) {{ {DEVICE} float *p = &(b ? d[0] : d[1]); float4 *q = &reinterpret_cast<float4 &>(d[0]); }}",
    f"void use(float *p, Mode m) {{ if (m == CPU) p[0] = 1; }} void f() {{ {DEVICE} use(d, GPU); }}",
    f"void use(float *p) {{ cudaPointerAttributes a; cudaPointerGetAttributes(&a, p); if (a.type != cudaMemoryTypeDevice) memset(p, 0, 4); }} void f() {{ {DEVICE} use(d); }}",
    f"void use(float *p, int n) {{ for (int i = 0; i < n; i++) p[i] = 1; }} void f() {{ {DEVICE} use(d, 0); }}",
    "__managed__ float m[4]; void f() { float *p; cudaGetSymbolAddress((void **)&p, m); p[0] = 1; }",
    # Host memory that no kernel touches
    "__global__ void g(float *x, int n) { for (int i = threadIdx.x; i < n; i++) x[i] = 1; } void f() { float h[4]; g<<<1, 1>>>(h, 0); }",
    "__global__ void g(float *x, int n) { if (threadIdx.x < n) x[threadIdx.x] = 1; } void f() { float h[4]; g<<<1, 1>>>(h, 0); }",
    "__global__ void g(float *x, float v, bool onDevice) { v = onDevice ? *x : v; } void f(bool dev) { float h = 1; g<<<1, 1>>>(&h, h, dev); }",
    '__global__ void g(float *x) { printf("%p", x); note(x); } void f() { float h[4]; g<<<1, 1>>>(h); }',
    "__global__ void g(std::array<int, 3> a, int *o) { *o = a[0]; } void f(int *o) { std::array<int, 3> a = {1, 2, 3}; g<<<1, 1>>>(a, o); }",
    "template <class A> __global__ void g(A a, int *o) { *o = a[0]; } void f(int *o) { std::array<int, 3> a = {1, 2, 3}; g<<<1, 1>>>(a, o); }",
    f"void f() {{ {HOST} cudaMemPrefetchAsync(h, 256, 0); k<<<1, 64>>>(h); }}",
    f"void f() {{ {HOST} cudaHostRegister((void *)((size_t)h & ~4095), 8192, 0); k<<<1, 64>>>(h); }}",
    f"void go(float *p, Mode m) {{ if (m == GPU) k<<<1, 64>>>(p); }} void f() {{ {HOST} go(h, CPU); }}",
    "void *operator new(size_t s) { void *p; cudaMallocManaged(&p, s); return p; } void f() { std::vector<float> v(64); k<<<1, 64>>>(v.data()); }",
    "void f() { std::pmr::vector<float> v(64, &managed); k<<<1, 64>>>(v.data()); }",
    "struct M : Managed { float a[64]; }; struct N : M {}; __global__ void g(N *m) { m->a[0] = 1; } void f() { g<<<1, 1>>>(new N); auto u = std::make_unique<N[]>(2); g<<<1, 1>>>(u.get()); }",
    "struct M : Managed { float a[64]; }; __global__ void g(M *m) { m->a[0] = 1; } void f() { auto u = std::make_unique<M[]>(2); g<<<1, 1>>>(u.get()); }",
    "MANAGED float t[64]; void f() { k<<<1, 64>>>(t); }",
    "__global__ void g(float *a, float *b, int w) { float *p = w ? a : b; p[0] = 1; } void f(float *d) { float h[4]; g<<<1, 1>>>(d, h, 1); }",
    # Releases that fit
    "void f(bool pin) { float *p = nullptr; if (pin) cudaMallocHost(&p, 64); if (!pin) free(p); }",
    "struct A { float *p; bool pinned; void make() { cudaMallocHost(&p, 64); pinned = true; } void other(); ~A() { if (pinned) cudaFreeHost(p); else free(p); } };",
    f"void drop(void *p, Kind k) {{ if (k == PINNED) cudaFreeHost(p); else if (k == DEVICE) cudaFree(p); else free(p); }} void f() {{ {DEVICE} drop(d, DEVICE); }}",
    "void f() { float s[8]; float *p = s; if (p != s) free(p); }",
    "void drop(float *p, float *s) { if (p != s) cudaFree(p); } void f() { float s[8]; drop(s, s); }",
    f"void f() {{ {DEVICE} std::unique_ptr<float> o(d); o.release(); cudaFree(d); }}",
    f"void f() {{ {DEVICE} std::shared_ptr<float> o; o.reset(d, cudaFree); std::shared_ptr<float> q(d, cudaFree); }}",
    f"void free(float *p, int dev); void f() {{ {DEVICE} free(d, 0); }}",
    "struct M { void *operator new(size_t); void operator delete(void *p) { cudaFree(p); } }; void f() { M *m; cudaMallocManaged(&m, 8); delete m; }",
    "void f() { Unseen *m; cudaMallocManaged(&m, 8); delete m; }",
    "void f() { auto u = std::make_unique<float[]>(4); float *p = u.release(); delete[] p; auto v = std::make_unique<float[]>(4); float *q = v.get(); v.release(); delete[] q; cudaFree(0); }",
    f"void drop(float *p, float *twin) {{ if (twin) free(p); }} void f(float *twin) {{ {DEVICE} drop(d, twin); }}",
    # Memory that is alive or unused
    f'void f() {{ {DEVICE} cudaFree(d); printf("%p", d); log(d); cudaPointerAttributes a; cudaPointerGetAttributes(&a, d); }}',
    f"void f(bool e) {{ {DEVICE} if (cudaFree(d) != cudaSuccess) {{ cudaDeviceSynchronize(); cudaFree(d); }} }}",
    f"void f(bool e) {{ {DEVICE} e ? cudaFree(d) : cudaFreeAsync(d, 0); }}",
    f"void f(int n) {{ {DEVICE} for (int i = 0; i < 1; i++) {{ k<<<1, 1>>>(d); cudaFree(d); }} }}",
    f"void f(int n) {{ {DEVICE} bool go = true; while (go) {{ k<<<1, 1>>>(d); cudaFree(d); go = false; }} }}",
    f"void f(int n) {{ {DEVICE} for (int i = 0; i < n; i++) {{ cudaFree(d); break; }} if (!n) cudaFree(d); }}",
    f"void f() {{ {DEVICE} ON_EXIT(cudaFree(d)); k<<<1, 1>>>(d); }}",
    f"void f() {{ {DEVICE} CHECK_OR(step(), cudaFree(d)); k<<<1, 1>>>(d); }}",
    f"__global__ void g(float *unused, float *x) {{ x[0] = 1; }} void f(float *x) {{ {DEVICE} cudaFree(d); g<<<1, 1>>>(d, x); }}",
    "struct S { float *tmp, *x; }; __global__ void g(S s) { s.x[0] = 1; } void f(float *x) { S s; s.x = x; cudaMalloc(&s.tmp, 4); cudaFree(s.tmp); g<<<1, 1>>>(s); }",
    "struct S { float *tmp, *x; }; void f(S *dev) { S s; cudaMalloc(&s.tmp, 4); cudaFree(s.tmp); cudaMemcpy(dev, &s, sizeof s, cudaMemcpyHostToDevice); cudaStreamAddCallback(0, cb, &s, 0); }",
    f"void f() {{ {DEVICE} cudaFree(d); cudaMemset(d, 0, 0); }}",
    "float *g; void remake(); void f() { cudaFree(g); remake(); k<<<1, 1>>>(g); }",
    "struct A : Base { float *p; void f() { cudaFree(p); remake(); k<<<1, 1>>>(p); } };",
    f"void f(float *a, float *b) {{ cudaFree(a); if (b != a) cudaFree(b); }} void g() {{ {DEVICE} f(d, d); }}",
    # Device variables
    "__device__ int c; void f() { void *p = &c; size_t s; cudaGetSymbolSize(&s, c); reg(c); reg(&c); Sym x(c); obj.set(c); }",
    "__device__ const int c = 4; __constant__ const float t[2] = {1, 2}; __device__ constexpr float w[2] = {1, 2}; float f(int i) { return c + t[i] + w[i]; }",
    "__constant__ float t[2]; void f(float *h) { memcpy(t, h, 8); cudaMemcpyToSymbol(t, t, 8); }",
    "__constant__ int c; void f() { c = 3; cudaMemcpyToSymbol(c, &c, 4); }",
    "struct S { int a; float t[4]; }; __constant__ S s; void f(int *h) { cudaMemcpyToSymbol(s.a, h, 4); cudaMemcpyToSymbol(s.t, h, 16); size_t o = (char *)&s.t - (char *)&s; }",
    "typedef const void *Sym; __constant__ int c; void f(int *h) { cudaMemcpyToSymbol((Sym)&c, h, 4); cudaMemcpyToSymbol(HIP_SYMBOL(c), h, 4); }",
    "__constant__ int c; void f(int *h) { cudaGraphAddMemcpyNodeToSymbol(&n, g, 0, 0, c, h, 4, 0, kind); hipMemcpyToSymbol(c, h, 4); cudaMemcpyToSymbol(::c, h, 4); cudaMemcpyToSymbol((c), h, 4); }",
    "__device__ int c; template <class T> void up(T &s, int v) { cudaMemcpyToSymbolAsync(s, &v, 4, 0, kind, 0); void *p; cudaGetSymbolAddress(&p, s); size_t z; cudaGetSymbolSize(&z, s); } void f() { up(c, 1); }",
    "__device__ int c; int &sym() { return c; } void f(int *h) { cudaMemcpyToSymbol(sym(), h, 4); }",
    "__device__ int a, b; void f(int *h, bool w) { cudaMemcpyToSymbol(w ? a : b, h, 4); (void)a; }",
    "__device__ int c; void f(int n) { FORALL(i, n, c = i); }",
    "__device__ Unseen c; void f() { c.size(); int n = c.N; }",
    "struct E {}; __device__ E tag; void use(E) {} void f() { use(tag); }",
    # Addresses
    "void f(char *slot) { cudaMalloc((void **)slot, 4); }",
    "void f(char *obj, size_t off) { cudaMalloc((void **)(obj + off), 4); }",
    "void f(Ref h) { cudaMalloc(&h, 4); } void g(Ref h) { cudaMalloc(&h.p, 4); } template <class T> void t(T p) { cudaMalloc(&p, 4); }",
    "struct H { float *&p; }; void f(H h) { cudaMalloc(&h.p, 4); }",
    # Directions
    f"void put(float *p, float *s, Mode m) {{ if (m == GPU) cudaMemcpy(p, s, 4, cudaMemcpyHostToDevice); else cudaMemcpy(p, s, 4, cudaMemcpyHostToHost); }} void f(float *s) {{ {DEVICE} put(d, s, GPU); }}",
    f"void f(float *s) {{ {DEVICE} cudaMemcpy(d, s, 0, cudaMemcpyDeviceToHost); }}",
    "void f(int *num_gpu, int *x, int *cur_device) { cudaMemcpy(num_gpu, x, 4, cudaMemcpyDeviceToHost); cudaMemcpy(cur_device, x, 4, cudaMemcpyDeviceToHost); }",
    "void f(float *result_gpu, float *out) { cudaMemcpy(result_gpu, out, 4, cudaMemcpyDeviceToHost); }",
    # Unseen macros, libraries and streams
    f"void f() {{ {DEVICE}\nFORALL(i, 64)\nd[i] = 0; }}",
    "void go(float *x, int t) { RETURN_IF(t > 1024); k<<<1, t>>>(x); } void f(float *x) { go(x, 2048); }",
    "void go(float *x) { k<<<1, 64>>>(x); } void bad(float *x, int t) { k<<<1, t>>>(x); } void f(float *x) { EXPECT_THROW(bad(x, 2048), E); }",
    "#include <lib/random.h>\n__global__ void g(int *x) { *x = rand(x); }",
    "void f(std::array<float, 4> a, float *d) { cudaMemcpy(d, a.data(), sizeof(a), cudaMemcpyHostToDevice); cudaMemcpy(d, &a[0], sizeof a, cudaMemcpyHostToDevice); }",
    "void f() { lib::vector<float> w(64); k<<<1, 64>>>(w.data()); }",
    "struct B { float *p; void gpu() { cudaMalloc(&p, 64); } float at() { return p[0]; } }; struct D : B { void cpu() { p = new float[4]; } };",
    "void f(float *s) { cudaMemcpy3DParms p = {0}; p.srcArray = nullptr; p.dstArray = 0; p.srcPtr = make_cudaPitchedPtr(s, 16, 4, 4); p.dstPtr = get(); p.extent = make_cudaExtent(4 * sizeof(float), 4, 4); cudaMemcpy3D(&p); }",
    "void f(cudaArray_t a, cudaPitchedPtr x, cudaPitchedPtr y) { cudaMemcpy3DParms p = {0}; p.srcArray = a; p.srcPtr = x; p.dstPtr = y; p.extent = make_cudaExtent(4 * sizeof(float), 4, 4); cudaMemcpy3D(&p); }",
    "void f(const float *d, size_t n) { ncclSend(d, n * sizeof(float), ncclChar, 1, c, s); ncclSend(d, n * sizeof(float), type(), 1, c, s); }",
    "char *f(at::Tensor &t, long n) { t.resize_({n}); return (char *)t.contiguous().data_ptr(); }",
    'float *f(at::Tensor t) { TORCH_CHECK(t.is_contiguous(), "dense"); return t.contiguous().data_ptr<float>(); }',
    "void f(float *x, cudaStream_t s, cudaEvent_t e) { k<<<1, 64>>>(x); cudaEventRecord(e); cudaStreamWaitEvent(s, e); }",
    "void f(float *x, cudaStream_t s) { cudaStreamSynchronize(s); k<<<1, 64>>>(x); cudaDeviceSynchronize(); }",
    "float f() { float *p, *q; cudaMallocHost(&p, 4); cudaMallocHost(&q, 4); k<<<1, 1>>>(p); cudaMemset(q, 0, 4); return *p; }",
    "void f(void *h) { float *d; cudaMalloc(&d, 4); cudaFree(d); cudaIpcOpenMemHandle((void **)&d, h, 0); k<<<1, 1>>>(d); }",
])  # fmt: skip
def test_nothing_is_reported_on_a_guess(tmp_path, code):
    assert [finding.message for finding in findings(tmp_path, code)] == []


@pytest.mark.parametrize(("rule", "severity", "code"), [
    ("execution-space", "warning", "int cpu() { return 1; } template <class T> __global__ void g(T *x) { *x = cpu(); }"),
    ("execution-space", "warning", "int cpu() { return 1; } inline __device__ int unused() { return cpu(); }"),
    ("execution-space", "error", "__device__ int gpu() { return 1; } inline int g() { return gpu(); }"),
    ("execution-space", "error", "int cpu(); inline __device__ int used() { return cpu(); } __global__ void g(int *x) { *x = used(); }"),
    ("launch-limits", "warning", "template <int N> void go(float *x) { k<<<1, N>>>(x); } void f(float *x, int n) { switch (n) { case 1024: go<1024>(x); break; case 2048: go<2048>(x); } }"),
    ("launch-limits", "warning", 'void f(float *x) { int b = 0; Opt o[] = {{"b", &b}}; parse(o); k<<<b, 32>>>(x); }'),
    ("launch-limits", "error", "void f(float *x, bool on) { if (on) k<<<1, 2048>>>(x); }"),
    ("launch-limits", "error", "void go(float *x, int t) { if (t > 0) k<<<1, t>>>(x); } void f(float *x) { go(x, 2048); }"),
    ("size-overrun", "warning", "void f(float *d) { std::vector<float> v; cudaMemcpy(d, v.data(), 8, cudaMemcpyDefault); }"),
    ("size-overrun", "warning", "struct S { float a[4], b[4]; }; void f(float *d) { S s; cudaMemcpy(s.a, d, 5 * sizeof(float), cudaMemcpyDefault); }"),
    ("size-overrun", "warning", "void f() { float *p; cudaMallocManaged(&p, 400); cudaMemPrefetchAsync(p, 4096, 0); }"),
    ("size-overrun", "error", "void f(float *d) { float h[8]; if (unseen<float>()) cudaMemcpy(h, d, 64, cudaMemcpyDefault); }"),
    ("size-overflow", "error", "void f(char **d) { unsigned s = 65536; size_t b = s * s; if (b) cudaMalloc(d, b); }"),
    ("device-pointer-on-host", "warning", "struct A { float *p; void gpu() { cudaMalloc(&p, 64); } void cpu(); float at() { return p[0]; } };"),
    ("device-pointer-on-host", "warning", "void f(int n) { float *t[4]; init(t); for (int i = 2; i < 4; i++) cudaMalloc(&t[i], 64); t[0][0] = 1; }"),
    ("device-pointer-on-host", "warning", "void f(cudaMemPool_t pool) { float *p; cudaMallocAsync(&p, 64, pool, 0); p[0] = 1; }"),
    ("device-pointer-on-host", "warning", f"float &at(float *p) {{ return *p; }} float f() {{ {DEVICE} return at(d); }}"),
    ("device-pointer-on-host", "error", f"void f(bool on) {{ {DEVICE} if (on) d[0] = 1; }}"),
    ("device-pointer-on-host", "error", f"void f() {{ {DEVICE} EXPECT_EQ(d[0], 1.0f); }}"),
    ("device-pointer-on-host", "error", f"using namespace std; void f() {{ {DEVICE} sort(d, d + 64); }}"),
    ("device-pointer-on-host", "error", f'void show(float *p, int n) {{ for (int i = 0; i < n; i++) if (i % 2) printf("%f", p[i]); }} void f(int n) {{ {DEVICE} show(d, n); }}'),
    ("device-pointer-on-host", "error", "void f(bool gpu) { float *p = nullptr; if (gpu) cudaMalloc(&p, 64); if (gpu) p[0] = 1; }"),
    ("host-pointer-on-device", "warning", "struct A { float *p; void cpu() { p = new float[64]; } void gpu(); void go() { k<<<1, 64>>>(p); } };"),
    ("host-pointer-on-device", "error", "void f() { std::array<float, 64> a; k<<<1, 64>>>(a.data()); }"),
    ("free-mismatch", "warning", "void f() { float *p; cudaMallocHost(&p, 64); cudaFree(p); }"),
    ("free-mismatch", "warning", "void f() { float *p = new float[4]; delete p; cudaFree(0); }"),
    ("free-mismatch", "error", f"void drop(float *p) {{ if (p != nullptr) free(p); }} void f() {{ {DEVICE} drop(d); }}"),
    ("free-mismatch", "error", "void f() { float *p; if (cudaMalloc(&p, 64) == cudaSuccess) free(p); }"),
    ("free-mismatch", "error", "void f() { float *p; cudaMalloc(&p, 64); if (p != NULL) free(p); }"),
    ("use-after-free", "warning", f"void f(bool e) {{ {DEVICE} bool own = true; cudaFree(d); own = e; if (own) cudaFree(d); }}"),
    ("use-after-free", "warning", f"void f() {{ {DEVICE} cudaFree(d); unseen<<<1, 1>>>(d); }}"),
    ("use-after-free", "warning", f"void f(int n) {{ {DEVICE} for (int i = 0; i < n; i++) cudaFree(d); }}"),
    ("use-after-free", "warning", f"void f(cublasHandle_t h) {{ {DEVICE} cudaFree(d); cublasSswap(h, 4, d, 1, d, 1); }}"),
    ("use-after-free", "error", f"void f() {{ {DEVICE} for (int i = 0; i < 4; i++) cudaFree(d); }}"),
    ("use-after-free", "error", "float *g; void f() { CUDA_CHECK(cudaFree(g)); k<<<1, 1>>>(g); }"),
    ("device-symbol-on-host", "warning", "__device__ int limit = 4; int f() { return limit; }"),
    ("device-symbol-on-host", "warning", "__device__ int c; void f() { c = 1; }"),
    ("device-symbol-on-host", "error", "__device__ int c; __global__ void g(int *x) { *x = c; } void f() { c = 1; }"),
    ("alloc-address", "warning", "void f(int *handle) { cudaMalloc((void **)handle, 4); }"),
    ("alloc-address", "warning", "void f(float *p) { cudaMalloc(&p, 256); k<<<1, 64>>>(p); }"),
    ("alloc-address", "error", "void f() { float *d; cudaMalloc((void **)d, 4); }"),
    ("memcpy-direction", "warning", "void f(float *d_out, float *h_in) { cudaMemcpy(d_out, h_in, 4, cudaMemcpyDeviceToHost); }"),
    ("memcpy-direction", "warning", f"void f() {{ {DEVICE} float *e; cudaMalloc(&e, 256); cudaMemcpy(d, e, 256, cudaMemcpyHostToDevice); }}"),
    ("memcpy-direction", "error", f"void f() {{ {DEVICE} {HOST} cudaMemcpy(d, h, 256, cudaMemcpyDeviceToDevice); }}"),
    ("size-in-elements", "warning", "void f(const float *d, size_t n) { ncclSend(d, n * sizeof(float), ncclFloat, 1, c, s); }"),
    ("size-in-elements", "warning", "void f(size_t n) { float *d; cudaMalloc(&d, n * sizeof(float)); ncclSend(d, n, ncclChar, 1, c, s); }"),
    ("size-in-elements", "warning", "void f(cudaArray_t a, cudaPitchedPtr x) { cudaMemcpy3DParms p = {0}; p.srcArray = 0; p.srcPtr = x; p.dstArray = a; p.extent = make_cudaExtent(4 * sizeof(float), 4, 4); cudaMemcpy3D(&p); }"),
])  # fmt: skip
def test_severity(tmp_path, rule, severity, code):
    assert [(finding.rule, finding.severity) for finding in findings(tmp_path, code)] == [(rule, severity)]


@pytest.mark.parametrize(("name", "severities"), [("a.cu", ["error"]), ("a.h", ["warning"]), ("a.cpp", [])])
def test_qualifiers_bind_only_what_nvcc_compiles(tmp_path, name, severities):
    code = "#include <cuda_runtime_api.h>\n__device__ int one() { return 1; }\nint f() { return one(); }"
    assert [finding.severity for finding in findings(tmp_path, code, name)] == severities


@pytest.mark.parametrize(("call", "waits"), [
    ("cudaStreamDestroy(s)", False),
    ("cudaEventDestroy(e)", False),
    ("cudaFreeAsync(d, s)", False),
    ("cudaStreamWaitEvent(s, e)", False),
    ("cudaMemset(d, 0, 4)", False),
    ("cudaMemcpy(d, d + 1, 4, cudaMemcpyDeviceToDevice)", False),
    ("cudaMemset(pinned, 0, 4)", True),
    ("cudaMemset(unknown, 0, 4)", True),
    ("cudaMemcpy(pinned, d, 4, cudaMemcpyDeviceToHost)", True),
    ("cudaFree(d)", True),
])  # fmt: skip
def test_which_calls_wait(tmp_path, call, waits):
    code = (
        f"float f(cudaStream_t s, cudaEvent_t e, float *unknown) {{ {DEVICE} {MANAGED} float *pinned; "
        f"cudaMallocHost(&pinned, 4); k<<<1, 64, 0, s>>>(u); {call}; return u[0]; }}"
    )
    assert len(findings(tmp_path, code, rules={"missing-sync"})) == (0 if waits else 1)


def test_an_asynchronous_fill_is_work_in_flight(tmp_path):
    code = f"float f(cudaStream_t s) {{ {MANAGED} cudaMemsetAsync(u, 0, 256, s); return u[0]; }}"
    assert [finding.rule for finding in findings(tmp_path, code)] == ["missing-sync"]


def test_an_allocation_on_the_way_to_an_exit_is_no_leak(tmp_path):
    code = (
        "#define MUST(call) if ((call) != cudaSuccess) { puts(cudaGetErrorString(call)); exit(2); }\n"
        "void f() { int *p; MUST(cudaMalloc(&p, 4)); cudaFree(p); }"
    )
    assert findings(tmp_path, code, rules={"memory-leak"}) == []


@pytest.mark.parametrize(("device_code", "severity", "advice"), [
    ("", "warning", "drop `__device__`"),
    ("__global__ void g() { p[0] = 1; }", "error", "`cudaMemcpyToSymbol`"),
])  # fmt: skip
def test_an_allocation_into_a_device_variable_is_the_one_finding(tmp_path, device_code, severity, advice):
    code = f"__device__ float *p; {device_code} void f() {{ cudaMalloc(&p, 4); }} void h() {{ cudaFree(p); }}"
    (finding,) = findings(tmp_path, code)
    assert code[finding.span.start : finding.span.end] == "cudaMalloc"
    assert finding.severity == severity and advice in finding.message


@pytest.mark.parametrize("code", [
    f"void f() {{ {DEVICE}\n d[0] = 1;\n d[1] = 2; }}",
    f"void f() {{ {DEVICE} cudaFree(d);\n k<<<1, 1>>>(d);\n cudaFree(d); }}",
    "void f(int n) { double *d; size_t b = n * sizeof(float);\n cudaMalloc(&d, b);\n cudaMemset(d, 0, b); }",
    "void f(float *x, cudaStream_t s) {\n k<<<1, 1>>>(x);\n k<<<1, 2>>>(x); }",
    "void f(int n) { double *d; size_t b = n * sizeof(float); note(n, b + 1);\n cudaMalloc(&d, b);\n cudaMemset(d, 0, b); }",
    "#define OP(name) void name(float *x, cudaStream_t s) { k<<<1, 1>>>(x); }\nOP(one)\nOP(two)",
    'void op(at::Tensor x, cudaStream_t s) {\n k<<<1, 1, 0, s>>>(0);\n k<<<1, 2, 0, s>>>(0); } PYBIND11_MODULE(N, m) { m.def("op", &op); }',
])  # fmt: skip
def test_one_cause_is_one_finding_that_points_to_the_other_lines(tmp_path, code):
    (finding,) = findings(tmp_path, code)
    assert finding.related[-1].span.start > finding.span.end


@pytest.mark.parametrize(("keyword", "expected"), [("constexpr", 0), ("const", 0), ("static", 1)])
def test_a_keyword_that_is_defined_away_for_an_old_compiler_keeps_its_meaning(tmp_path, keyword, expected):
    code = (
        f'#include "missing.h"\n#if OLD_COMPILER\n#define {keyword}\n#endif\n'
        f"{keyword} int width = 8;\n__global__ void k(int *x) {{ *x = width; }}"
    )
    assert len(check_text(tmp_path, code, "--select execution-space")[1].findings) == expected
