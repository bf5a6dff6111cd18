import pytest

from tests.support import CHECK, Case, body, verify

FAMILY = (
    "memcpy-direction",
    "device-pointer-on-host",
    "host-pointer-on-device",
    "device-symbol-on-host",
    "alloc-address",
    "free-mismatch",
    "use-after-free",
)
KERNEL = "__global__ void k(float *x) { x[threadIdx.x] = 1.0f; }\n"
DEVICE = "float *d; cudaMalloc(&d, 256);"
HOST = "float *h = (float *)malloc(256);"
OWNER = "struct Owner { float *p; Owner() { cudaMalloc(&p, 256); } ~Owner() { cudaFree(p); } float *get() { return p; } };\n"


def case(statements, before="", **expected):
    return Case(body(statements, before), **expected)


@pytest.mark.parametrize("each", [
    case(f"{DEVICE} {HOST} k<<<1, 64>>>(d); «cudaMemcpy»(h, d, 256, cudaMemcpyHostToDevice);", KERNEL, says="The destination `h` is ordinary host memory", fixed="cudaMemcpy(h, d, 256, cudaMemcpyDeviceToHost)"),
    case(f"{DEVICE} {HOST} h[0] = 1; «cudaMemcpy»(h, d, 256, cudaMemcpyHostToDevice);", fixed="cudaMemcpy(d, h, 256, cudaMemcpyHostToDevice)"),
    case("std::vector<float> v(64, 1.f); Owner o; «cudaMemcpy»(o.get() + 1, v.data(), 16, cudaMemcpyDeviceToDevice);", OWNER, fixed="cudaMemcpyHostToDevice"),
    case(f"{DEVICE} float *e; cudaMalloc(&e, 256); float h[64]; for (int i = 0; i < n; i++) std::swap(d, e); «cudaMemcpy»(h, d, 256, cudaMemcpyHostToHost);"),
    case("float *rows[4], h[64]; for (int i = 0; i < 4; i++) cudaMalloc(&rows[i], 256); for (int i = 0; i < 4; i++) «cudaMemcpy»(rows[i], h, 256, cudaMemcpyHostToHost);"),
    case(f"{DEVICE} {HOST} copy(d, h, cudaMemcpyDeviceToHost);", "void copy(float *to, float *from, cudaMemcpyKind kind) { «cudaMemcpy»(to, from, 256, kind); }", fixed=None),
    case("float h[64]; «cudaMemcpy»(h, g, 256, cudaMemcpyDeviceToDevice);", "float *g; void init() { cudaMalloc(&g, 256); }"),
    case("float h[64]; «cudaMemcpyToSymbol»(taps, h, 256, 0, cudaMemcpyDeviceToHost);", "__constant__ float taps[64];", fixed="cudaMemcpyHostToDevice"),
    Case("void f(cudaArray_t a, float *p) { «cudaMemcpy2DToArray»(a, 0, 0, p, 64, 64, 4, cudaMemcpyDeviceToHost); }"),
    Case("struct M { int *ids; };\nvoid f(M *m, int *ids) { if (!m->ids) cudaMalloc(&m->ids, 64); «cudaMemcpy»(m->ids, ids, 64, cudaMemcpyDeviceToHost); }"),
    Case("void f(float *d_x, float *h_x) { «cudaMemcpy»(d_x, h_x, 64, cudaMemcpyDeviceToHost); }", says="going by its name"),
    Case("void f(float *x_gpu, float *x) { «cudaMemcpy»(x, x_gpu, 64, cudaMemcpyHostToDevice); }"),
    Case("void f(float *d_loss, float *x, int *device_sums, int *device_in) { cudaMemcpy(d_loss, x, 64, cudaMemcpyDeviceToHost); cudaMemcpy(device_sums, device_in, 4, cudaMemcpyDeviceToHost); }"),
    case(f"{DEVICE} {HOST} cudaMemcpy(h, d, 256, cudaMemcpyDefault); cudaMemcpy(d, h, 256, cudaMemcpyHostToDevice);"),
    case(f"{DEVICE} float *u; cudaMallocManaged(&u, 256); cudaMemcpy(d, u, 256, cudaMemcpyDeviceToDevice); cudaMemcpy(d, u, 256, cudaMemcpyHostToDevice);"),
    case(f"{DEVICE} {HOST} float *p = n ? d : h; cudaMemcpy(d, p, 256, n ? cudaMemcpyDeviceToDevice : cudaMemcpyHostToDevice);"),
    case(f"{DEVICE} {HOST} copy(d, h, true); copy(h, d, false);", "void copy(float *a, float *b, bool up) { if (up) cudaMemcpy(a, b, 256, cudaMemcpyHostToDevice); else cudaMemcpy(a, b, 256, cudaMemcpyDeviceToHost); }"),
    Case("struct M { float *e; };\nvoid f(M a) { M d; cudaMalloc(&d.e, 64); cudaMemcpy(d.e, a.e, 64, cudaMemcpyHostToDevice); }"),
    case(f"{DEVICE} float h[64] = {{}}; «cudaMemcpy»(d, h, 256, Up::kind);", "struct Up { static constexpr cudaMemcpyKind kind = cudaMemcpyDeviceToDevice; };"),
    Case("void f(float *d_sums, float *sums) { «cudaMemcpy»(d_sums, sums, 64, cudaMemcpyDeviceToHost); cudaMemcpy(sums, d_sums, 64, cudaMemcpyDeviceToHost); }", says="going by its name"),
    Case("void pin(void *p) { cudaHostRegister(p, 64, 0); }\nvoid f(char *x) { std::vector<char> v(64); «cudaMemcpy»(v.data(), x, 64, cudaMemcpyHostToDevice); }"),
    Case("void pin(void *p) { cudaHostRegister(p, 64, 0); }\nvoid f(char *x) { std::vector<char> v(64); pin(v.data()); cudaMemcpy(v.data(), x, 64, cudaMemcpyHostToDevice); }"),
])  # fmt: skip
def test_memcpy_direction(tmp_path, each):
    verify(tmp_path, "memcpy-direction", each, family=FAMILY)


@pytest.mark.parametrize("each", [
    case(f"{DEVICE} «d[0]» = 1;", says="`d` points to device memory, and this writes it", fixed="cudaMallocManaged(&d"),
    case(f'{DEVICE} float *p = d; for (int i = 0; i < n; i++, p++) printf("%f", «*p»);'),
    case(f"{DEVICE} {HOST} «memcpy»(h, d, 256);", says="`memcpy` reads"),
    case(f"{DEVICE} std::fill(«d», d + 64, 0.f);"),
    case("S *s; cudaMalloc(&s, sizeof(S)); cudaMalloc(«&s->p», 64);", "struct S { float *p; };"),
    case("thrust::device_vector<float> v(8); float *p = thrust::raw_pointer_cast(v.data()); float x = «p[0]»;"),
    Case("class A { float *p; public: void make() { cudaMalloc(&p, 64); } float at(int i) { return «p[i]»; } };"),
    case(f"{DEVICE} float *p = &d[3]; size_t s = sizeof(d[0]); float &r = d[1];"),
    case("thrust::device_vector<float> v(8); v[0] = 1; auto p = v.data(); p[1] = 2; thrust::device_ptr<float> q(p.get()); float x = *q;"),
    case("float *p; if (n) cudaMalloc(&p, 64); else p = (float *)malloc(64); if (!n) p[0] = 1;"),
    case(f"{DEVICE} each(n, [=] __device__(int i) {{ d[i] = 0; }}); each(n, [=] HOST_DEVICE(int i) {{ d[i] = 0; }});"),
    Case("class A { float *p; public: A(bool gpu) { if (gpu) cudaMalloc(&p, 64); else p = new float[16]; } float at(int i) { return p[i]; } };"),
])  # fmt: skip
def test_device_pointer_on_host(tmp_path, each):
    verify(tmp_path, "device-pointer-on-host", each, family=FAMILY)


STRUCT = "struct S { float *p; int n; };\n__global__ void k(S *s) { s->p[threadIdx.x] = 0; }\n"


@pytest.mark.parametrize("each", [
    case(f"{DEVICE} {HOST} cudaMemcpy(d, h, 256, cudaMemcpyHostToDevice); «k»<<<1, 64>>>(h);", KERNEL, says="`h` is ordinary host memory, which `k` writes", fixed="k<<<1, 64>>>(d)"),
    case("std::vector<float> v(64); «k»<<<1, 64>>>(v.data());", KERNEL),
    case("int total = 0; «k»<<<1, 1>>>(total);", "__global__ void k(int &t) { t = 1; }"),
    case("S h; h.p = new float[64]; S *d; cudaMalloc(&d, sizeof(S)); cudaMemcpy(d, &h, sizeof(S), cudaMemcpyHostToDevice); «k»<<<1, 64>>>(d);", STRUCT, says="holds a pointer to"),
    case(f"{HOST} void *args[] = {{&h}}; «cudaLaunchKernel»((void *)k, 1, 64, args, 0, 0);", KERNEL),
    case(f"{HOST} cudaLaunchConfig_t c = {{}}; c.gridDim = 1; c.blockDim = 64; «cudaLaunchKernelEx»(&c, k, h);", KERNEL),
    Case("__global__ void k(float *x);\n" + body(f"{HOST} «k»<<<1, 64>>>(h);"), files={"kernel.cu": KERNEL}),
    case(f"{DEVICE} S h; h.p = new float[64]; S *s; cudaMalloc(&s, sizeof(S)); cudaMemcpy(s, &h, sizeof(S), cudaMemcpyHostToDevice); cudaMemcpy(&s->p, &d, sizeof(d), cudaMemcpyHostToDevice); k<<<1, 64>>>(s);", STRUCT),
    case(f"{HOST} cudaHostRegister(h, 256, 0); k<<<1, 64>>>(h);", KERNEL),
    case(f"{HOST} k<<<1, 64>>>(h, false);", "__global__ void k(float *x, bool use) { if (use) x[0] = 1; }"),
    case("std::vector<float, Managed<float>> v(64); k<<<1, 64>>>(v.data());", KERNEL),
    case("k<<<1, 1>>>(new M);", "struct M { int n; void *operator new(size_t s) { void *p; cudaMallocManaged(&p, s); return p; } };\n__global__ void k(M *m) { m->n = 1; }"),
])  # fmt: skip
def test_host_pointer_on_device(tmp_path, each):
    verify(tmp_path, "host-pointer-on-device", each, family=FAMILY)


SYMBOLS = "__device__ int count; __constant__ float taps[64];\n"


@pytest.mark.parametrize("each", [
    case("«count» = 0; count++;", SYMBOLS, says="never sees this write", fixed="__managed__ int count"),
    case("cudaMemcpyToSymbol(«&count», &n, sizeof(int));", SYMBOLS, fixed="cudaMemcpyToSymbol(count, &n"),
    case(f"{HOST} cudaMemcpy(«taps», h, 256, cudaMemcpyHostToDevice);", SYMBOLS, fixed="cudaMemcpyToSymbol(taps, h, 256, 0, cudaMemcpyHostToDevice)"),
    case("cudaMemcpy(&n, «&count», sizeof(int), cudaMemcpyDeviceToHost);", SYMBOLS, fixed="cudaMemcpyFromSymbol(&n, count, sizeof(int), 0, "),
    case("k<<<1, 64>>>(«taps»);", SYMBOLS + KERNEL),
    case("size_t s = sizeof(taps); void *p; cudaGetSymbolAddress(&p, count); cudaMemcpyFromSymbol(&n, count, 4); cudaMemcpyToSymbol((const void *)&count, &n, 4);", SYMBOLS),
    case("put(count, n);", SYMBOLS + "template <class T> void put(const T &symbol, T value) { cudaMemcpyToSymbol(symbol, &value, sizeof(T)); }"),
    case(f"{HOST} put(taps, h);", SYMBOLS + "void put(const void *symbol, const void *from) { cudaMemcpyToSymbol(symbol, from, 256); }"),
    case("shared = 1;", "__device__ __managed__ int shared;"),
    case("float *p = «taps»; k<<<1, 64>>>(p);", SYMBOLS + KERNEL),
])  # fmt: skip
def test_device_symbol_on_host(tmp_path, each):
    verify(tmp_path, "device-symbol-on-host", each, family=FAMILY)


@pytest.mark.parametrize("each", [
    case("float *d; «cudaMalloc»((void **)d, 256); cudaFree(d);", fixed="(void **)&d"),
    case("void *d = NULL; «cudaMallocHost»((void **)d, 256); cudaFreeHost(d);"),
    Case("void make(float *p) { «cudaMalloc»(&p, 256); cudaMemset(p, 0, 256); }", says="`p` is passed by value", fixed="float *&p"),
    Case("struct S { int *p; }; void make(S s) { «cudaMalloc»(&s.p, 256); }"),
    Case("void make(float **p, void **q) { cudaMalloc((void **)p, 256); cudaMalloc(q, 256); cudaMalloc(p + 1, 256); }"),
    Case("float *make(float *p) { cudaMalloc(&p, 256); return p; } void scratch(float *p) { cudaMalloc(&p, 256); cudaFree(p); }"),
])  # fmt: skip
def test_alloc_address(tmp_path, each):
    verify(tmp_path, "alloc-address", each, family=FAMILY)


@pytest.mark.parametrize("each", [
    case(f"{DEVICE} «free»(d);", says="comes from `cudaMalloc`", fixed="cudaFree(d)"),
    case(f"{HOST} CHECK(«cudaFree»(h));", CHECK, fixed=" free(h);"),
    case("float *p; cudaMallocHost(&p, 64); «cudaFree»(p);", fixed="cudaFreeHost(p)"),
    case("float *p = new float[n]; «delete p»;", fixed="delete[] p;"),
    case("float a[8]; «cudaFree»(a);", fixed=None),
    case(f"{DEVICE} std::unique_ptr<float> owner(«d»);", says="deleter"),
    Case("struct A { float *p = nullptr; void grow() { if (!p) cudaMallocManaged(&p, 64); } ~A() { «delete[] p»; } };", fixed="cudaFree((void *)p)"),
    case(f"{DEVICE} std::unique_ptr<float, Free> owner(d); float *p; cudaMallocManaged(&p, 64); cudaFree(p); free(calloc(4, 4));"),
    case("float *p; if (n) cudaMallocHost(&p, 64); else p = (float *)malloc(64); if (n) cudaFreeHost(p); else free(p);"),
])  # fmt: skip
def test_free_mismatch(tmp_path, each):
    verify(tmp_path, "free-mismatch", each, family=FAMILY)


@pytest.mark.parametrize("each", [
    case(f"{DEVICE} cudaFree(d); «k»<<<1, 64>>>(d); cudaFree(d);", KERNEL, says="`d` was released earlier"),
    case(f"{DEVICE} float *alias = d + 1; drop(d); «cudaMemset»(alias, 0, 4);", "void drop(float *p) { if (p) cudaFree(p); }"),
    case("float *p; cudaMallocHost(&p, 64); cudaFreeHost(p); n = «p[0]»;"),
    case("float *p; { Owner o; p = o.get(); } «k»<<<1, 64>>>(p);", KERNEL + OWNER),
    case(f"{DEVICE} for (int i = 0; i < n; i++) {{ «k»<<<1, 64>>>(d); cudaFree(d); }}", KERNEL, says="previous round"),
    case(f"{DEVICE} if (n) {{ cudaFree(d); return; }} k<<<1, 64>>>(d); cudaFree(d);", KERNEL),
    case(f"{DEVICE} if (n) cudaFree(d); if (!n) cudaFree(d);"),
    case(f"{DEVICE} for (int i = 0; i < n; i++) {{ k<<<1, 64>>>(d); grow(d); }} cudaFree(d);", KERNEL + "void grow(float *&p) { cudaFree(p); cudaMalloc(&p, 512); }"),
    case(f"{DEVICE} drop(d); drop(d);", "void drop(float *&p) { if (p) { cudaFree(p); p = nullptr; } }"),
    case(f"{DEVICE} if (n) goto fail; cudaFree(d); return; fail: cudaFree(d);"),
    case(f"{DEVICE} switch (n) {{ case 0: cudaFree(d); break; default: cudaFree(d); }}"),
    Case("void f(float **rows, int n) { for (int i = 0; i < n; i++) cudaFree(rows[i]); cudaFree(0); cudaFree(0); }"),
    Case("struct S { float *p; S() { cudaMalloc(&p, 64); } void close() { cudaFree(p); } ~S() { «cudaFree»(p); } };\nint main() { S s; s.close(); return 0; }"),
    case("S a; S b = std::move(a); S c; c = b;", "struct S { float *p; S() { cudaMalloc(&p, 64); } S(S &&o); S &operator=(const S &o); ~S() { cudaFree(p); } };"),
    Case(OWNER + "Owner make() { Owner o; return o; }\nvoid f() { Owner o = make(); cudaMemset(o.p, 0, 4); }"),
    case(f"{DEVICE} TWICE(cudaFree(d));", "#define TWICE(x) if ((x) != cudaSuccess) puts(cudaGetErrorString(x))"),
])  # fmt: skip
def test_use_after_free(tmp_path, each):
    verify(tmp_path, "use-after-free", each, family=FAMILY)


@pytest.mark.parametrize("each", [
    case("float *d; «cudaMalloc»(&d, 256); k<<<1, 64>>>(d);", KERNEL, says="each call of `f`", fixed="(d); cudaFree(d); }"),
    case("float *d; for (int i = 0; i < n; i++) «cudaMallocHost»(&d, 256); cudaFreeHost(d);", says="only the last"),
    case("float *d = «make()»; k<<<1, 64>>>(d);", KERNEL + "float *make() { float *p; cudaMalloc(&p, 256); return p; }"),
    case("float *d; «cudaMalloc»(&d, 256); cudaMalloc(&d, 512); cudaFree(d);"),
    case(f"{DEVICE} if (n) return; cudaFree(d);"),
    case(f"{DEVICE} keep(d);"),
    case(f"{DEVICE} all.push_back(d);", "std::vector<float *> all;"),
    case(f"{DEVICE} cudaMemcpyToSymbol(table, &d, sizeof(d));", "__device__ float *table;"),
    case("static float *d; cudaMalloc(&d, 256);"),
    case(f"{DEVICE} float *e; cudaMalloc(&e, 256); for (int i = 0; i < n; i++) {{ float *t = d; d = e; e = t; }} cudaFree(d); cudaFree(e);"),
    case(f"{DEVICE} auto guard = on_exit([&] {{ cudaFree(d); }});"),
    case(f"{DEVICE} Holder h(d); return;", "struct Holder { float *p; Holder(float *q) : p(q) {} ~Holder() { cudaFree(p); } };"),
    case('log = fopen("log", "w"); float *d; «cudaMalloc»(&d, 256);', "FILE *log;"),
])  # fmt: skip
def test_memory_leak(tmp_path, each):
    verify(tmp_path, "memory-leak", each, family=FAMILY)


MANAGED = "float *u; cudaMallocManaged(&u, 256);"
PINNED = f"{DEVICE} float *h; cudaMallocHost(&h, 256); cudaStream_t a, b; cudaStreamCreate(&a); cudaStreamCreate(&b);"
FETCH = "cudaMemcpyAsync(h, d, 256, cudaMemcpyDeviceToHost, a);"
PRINTS = '__global__ void k() { printf("hello"); }\n'


@pytest.mark.parametrize("each", [
    case(f"{MANAGED} k<<<1, 64>>>(u); for (int i = 0; i < 64; i++) n += «u[i]»;", CHECK + KERNEL, says="`u` is read while `k`", fixed="CHECK(cudaDeviceSynchronize()); for"),
    case(f"{PINNED} {FETCH} cudaStreamSynchronize(b); n = «h[0]»;", CHECK, fixed="CHECK(cudaStreamSynchronize(a)); n ="),
    case(f"{PINNED} cudaEvent_t e; cudaEventCreate(&e); cudaEventRecord(e, a); {FETCH} cudaEventSynchronize(e); n = «h[0]»;"),
    case(f"{PINNED} for (int i = 0; i < n; i++) {{ «h[0]» = i; cudaMemcpyAsync(d, h, 256, cudaMemcpyHostToDevice, a); }}", says="overwritten"),
    case(f"{DEVICE} auto t0 = std::chrono::steady_clock::now(); k<<<1, 64>>>(d); auto t1 = «std::chrono::steady_clock::now()»;", KERNEL, says="times only its launch"),
    Case(CHECK + PRINTS + "int main() {\n  «k»<<<1, 1>>>();\n  CHECK(cudaGetLastError());\n}", fixed="k<<<1, 1>>>();\n  CHECK(cudaDeviceSynchronize());"),
    Case("std::vector<float> f(float *d, cudaStream_t s) { std::vector<float> v(8); cudaMemcpyAsync(v.data(), d, 32, cudaMemcpyDeviceToHost, s); return «v»; }"),
    Case("void f(float *d, cudaStream_t s) { Pinned h(64); «cudaMemcpyAsync»(d, h.data(), 256, cudaMemcpyHostToDevice, s); }", files={"cuda-ls.toml": 'pinned-types = "lib::Pinned"'}, says="out of scope"),
    Case("void f(float *d, cudaStream_t s) { Pinned h(64); cudaMemcpyAsync(d, h.data(), 256, cudaMemcpyHostToDevice, s); }"),
    case(f"{PINNED} {FETCH} cudaStreamSynchronize(a); n = h[0];"),
    case(f"{PINNED} cudaEvent_t e; cudaEventCreate(&e); {FETCH} cudaEventRecord(e, a); cudaEventSynchronize(e); n = h[0];"),
    case(f"{PINNED} cudaEvent_t e; cudaEventCreate(&e); {FETCH} cudaEventRecord(e, a); cudaStreamWaitEvent(b, e); cudaStreamSynchronize(b); n = h[0];"),
    case(f"{PINNED} {FETCH} while (cudaStreamQuery(a) == cudaErrorNotReady) {{}} n = h[0];"),
    case(f"{PINNED} cudaMemcpyAsync(d, h, 128, cudaMemcpyHostToDevice, a); h[40] = 1;"),
    case(f"{MANAGED} k<<<1, 64>>>(u); finish(); n = u[0];", KERNEL),
    case(f"{MANAGED} {DEVICE} k<<<1, 64>>>(u, d); n = u[0];", "__global__ void k(const float *in, float *out) { out[0] = in[0]; }"),
    Case(PRINTS + "int main() { k<<<1, 1>>>(); cudaDeviceReset(); }"),
])  # fmt: skip
def test_missing_sync(tmp_path, each):
    verify(tmp_path, "missing-sync", each, family=FAMILY)
