import pytest

from tests.support import Case, body, check_text, verify

BOUNDED = "template <class T> __global__ void k(T *p, int n) { int i = threadIdx.x; if (i < n) p[i] = T(); }"
HELPER = "void get(void **p, size_t bytes) { «cudaMalloc»(p, bytes); }"
VECTOR = (
    "template <class T> struct V { T *p; size_t n; V(size_t n) : n(n) { cudaMalloc(&p, n * sizeof(T)); } "
)

CASES = {
    "sizeof-mismatch": [
        Case(body("bool *done; «cudaMalloc»(&done, n * sizeof(int));")),
        body("double *h = new double[n]; cudaHostRegister(&h, n * sizeof(double), 0);"),
        Case(body("short *a, *b; «cudaMemcpy2D»(a, m * sizeof(int), b, n * sizeof(short), n * sizeof(short), 4, cudaMemcpyDefault);"), fixed="a, m * sizeof(short)"),
        Case(body("float *a, *b; cudaMemcpy2D(a, sizeof(float), b, 2 * sizeof(float2), sizeof(float), n, cudaMemcpyDefault);")),
        Case(body("double *d; «cudaMalloc»((void **)&d, n * sizeof(float));"), says="only half of it is allocated", fixed="n * sizeof(double))"),
        Case(body("float *d; «cudaMalloc»(&d, sizeof(double) * 1000);"), says="2 times as much"),
        Case(body("int *d; «cudaMalloc»(&d, n * sizeof(float));"), says="only happens"),
        Case(body("real *d; size_t b = n * sizeof(float); «cudaMalloc»(&d, b); cudaMemset(d, 0, b);", "typedef double real;"), fixed="b = n * sizeof(real);"),
        Case(body("R *d; «cudaMalloc»(&d, BYTES);", "#define R double\n#define BYTES (n * sizeof(float))"), fixed="#define BYTES (n * sizeof(R))"),
        Case(body("double *d; float *s; size_t b = n * sizeof(float); «cudaMalloc»(&d, b); cudaMalloc(&s, b);"), fixed="(&d, b / sizeof(float) * sizeof(double));"),
        Case(body("double *d; size_t b = n * sizeof(float); «cudaMalloc»(&d, b); write(1, 0, b);"), fixed="b = n * sizeof(float);"),
        Case(body("double *d; get((void **)&d, n * sizeof(float));", HELPER), fixed="&d, n * sizeof(double));"),
        Case(body("g<float>(n); g<double>(n);", "template <class T> void g(int n) { T *d; «cudaMalloc»(&d, n * sizeof(float)); }"), fixed="n * sizeof(T))"),
        body("double *h = (double *)«malloc»(n * sizeof(float)); long *c = (long *)«calloc»(n, sizeof(int)); cudaFree(0);"),
        body("double *d; size_t p; «cudaMallocPitch»(&d, &p, n * sizeof(float), m); «cudaMemset2D»(d, p, 0, n * sizeof(float), m);"),
        body("double *h; «cudaMemcpyToSymbol»(c, h, 8 * sizeof(float));", "__constant__ double c[8];"),
        body("double *h; CUdeviceptr d; «cuMemcpyHtoD»(d, h, n * sizeof(float));"),
        body("double *h, *d; «cublasSetMatrix»(n, m, sizeof(float), h, n, d, n);"),
        body("std::vector<double> h(n); thrust::device_vector<double> d(n); «cudaMemcpy»(thrust::raw_pointer_cast(d.data()), &h[0], n * sizeof(float), k);"),
        body("B *d; «cudaMalloc»(&d, n * sizeof(A));", "struct A { int a; char c; }; struct B { double x, y; };"),
        body("B *d; «cudaMalloc»(&d, n * sizeof(A)); A a; cudaMemcpy(d, &a, sizeof(A), k);", "struct A { float x; }; struct B : A { float y; };"),
        body("H *h; cudaMalloc(&h, sizeof(H) + n * sizeof(float)); float *p; cudaMemcpy(h + 1, p, n * sizeof(float), k); cudaMemset(h + 1, 0, n * sizeof(float));", "struct H { long n; };"),
        body("float4 *d; «cudaMalloc»(&d, n * sizeof(float3));"),
        body("float3 *d; «cudaMalloc»(&d, n * sizeof(float)); k<<<1, 1>>>(d, n);", BOUNDED),
        body("char *d; «cudaMalloc»(&d, n * sizeof(int)); k<<<1, 1>>>(d, n);", BOUNDED),
        body("double *h, *d; cudaMemcpy3DParms p = {0}; p.srcPtr = make_cudaPitchedPtr(h, 8, 1, 1); p.dstPtr = make_cudaPitchedPtr(d, 8, 1, 1); p.extent = make_cudaExtent(n * sizeof(float), m, m); «cudaMemcpy3D»(&p);"),
        body("double *d; cudaMalloc(&d, 2 * n * sizeof(float)); cudaMalloc(&d, n * sizeof *d); cudaMalloc(&d, n * sizeof(d[0]));"),
        body("float *d; cudaMalloc(&d, n * sizeof(cuComplex)); cudaMalloc(&d, n / 4 * sizeof(float4)); cudaMalloc(&d, n * sizeof(char));"),
        body("float3 *d; cudaMalloc(&d, n * sizeof(float)); char *b; cudaMalloc(&b, n * sizeof(float)); void *v; cudaMalloc(&v, n * sizeof(int));"),
        body("unsigned *d; cudaMalloc(&d, n * sizeof(int)); half *h; cudaMalloc(&h, n * sizeof(short)); cudaMalloc(&h, n / 2 * sizeof(float));"),
        body("Unseen *d; cudaMalloc(&d, n * sizeof(float)); float *e; cudaMalloc(&e, n * sizeof(Unseen));"),
        body("float *d; cudaMalloc(&d, n * sizeof(float) + m * sizeof(double)); cudaMalloc(&d, n * sizeof(double)); double *e = (double *)d;"),
        body("real *d; cudaMalloc(&d, n * sizeof(float));", '#include "missing.h"\n#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif'),
        body("g<float>(n);", "template <class T> void g(int n) { T *d; if (sizeof(T) == 8) cudaMalloc(&d, n * sizeof(double)); }"),
        body("g<float>(n); g<double>(n);", "template <class T> void g(int n) { T *d; if (std::is_same<T, double>::value) cudaMalloc(&d, n * sizeof(double)); else cudaMalloc(&d, n * sizeof(float)); }"),
    ],
    "sizeof-pointer": [
        Case(body("float *d; «cudaMalloc»(&d, n * sizeof(d));"), fixed="n * sizeof(*d)"),
        Case("void f(float *d, float h[16]) { «cudaMemcpy»(d, h, sizeof h, k); }", says="array parameter", fixed="16 * sizeof(*h)"),
        Case(body("std::vector<int> h(n); int *d; «cudaMemcpy»(d, h.data(), sizeof(h), k);"), fixed="h.size() * sizeof(h[0])"),
        "struct S { int a[9]; void up(S *d) { «cudaMemcpy»(d, this, sizeof(this), k); } };",
        body("float h[8], *d; cudaMemcpy(d, h, sizeof(h), k); float **t; cudaMalloc(&t, n * sizeof(d)); cudaMemcpy(t, &d, sizeof(d), k);"),
        body("float *d; S *s; cudaMemcpy(s, &d, sizeof(d), k); cudaMemcpy(&s->p, &d, sizeof d, k); cudaMemcpyToSymbol(g, &d, sizeof(d));", "struct S { float *p; }; __device__ float *g;"),
    ],
    "size-in-elements": [
        Case(body("float *h = new float[n + 1], *d; «cudaMalloc»(&d, n + 1); «cudaMemcpy»(d, h, n + 1, k);"), fixed="(&d, (n + 1) * sizeof(float))"),
        body("float *d; «cudaMalloc»(&d, n); k<<<1, 1>>>(d, n);", BOUNDED),
        body("float *d; «cudaMalloc»(&d, n); cudaMemset(d, 0, n * sizeof(float));"),
        body("int h[100], *d; «cudaMemcpy»(d, h, 100, k); double *e; «cudaMalloc»(&e, 30);"),
        body("float *d; cudaMalloc(&d, n * sizeof(float)); clear(d, n);", "void clear(float *d, int n) { «cudaMemset»(d, 0, n); }"),
        body("V<int> v(n); v.clear();", VECTOR + "void clear() { «cudaMemset»(p, 0, n); } };"),
        VECTOR + "}; void clear(V<int> &v) { «cudaMemset»(v.p, 0, v.n); }",
        body("float *h, *d; size_t p; «cudaMemcpy2D»(h, n * sizeof(float), d, p, n, m, k);"),
        body("float *h = new float[n * m], *d; size_t p; «cudaMemcpy2D»(d, p, h, n, n, m, k);"),
        Case(body("float *h = «new» float[n * sizeof(float)]; cudaFree(0);"), fixed="new float[n]"),
        body("cudaArray_t a; «cudaMallocArray»(&a, &c, n * sizeof(float), m); float *d; «cublasSaxpy»(h, n * sizeof(float), &x, d, 1, d, 1);"),
        body("float *d; cudaMalloc(&d, n); cudaMemset(d, 0, n); cudaMalloc(&d, 4096); cudaMemset(d, 0, 1); char *b = new char[n * sizeof(int)];"),
        body("float h[4], *d; cudaMemcpy(d, h, 4, k); float *e = new float[n]; cudaMemcpy(d, e, n * 4, k); cudaMemcpy(d, e, n << 2, k);"),
    ],
    "size-overrun": [
        Case(body("float h[8], *d; «cudaMemcpy»(d, h, 9 * sizeof(float), k);"), says="4 bytes past its end", fixed=None),
        body("float *d; cudaMalloc(&d, n * sizeof(float)); «cudaMemset»(d, 0, (n + 1) * sizeof(float)); «cudaMemset»(d + 1, 0, n * sizeof(float));"),
        body("int x, *d; «cudaMemcpy»(&x, d, 2 * sizeof(int), k); std::vector<int> v(4); «cudaMemcpy»(&v[2], d, 3 * sizeof(int), k);"),
        body("int *h; «cudaMemcpyToSymbol»(c, h, 8 * sizeof(int), 4);", "__constant__ int c[8];"),
        body("V<int> v(8); v.load(9);", VECTOR + "void load(int c) { «cudaMemset»(p, 0, c * sizeof(T)); } };"),
        "int size = 8; float *d; void make() { cudaMalloc(&d, size * sizeof(float)); } int main() { make(); «cudaMemset»(d, 0, 40); }",
        body("V<int> v(8); v.load(9);", VECTOR + "void load(int c) { if (c > n) return; cudaMemset(p, 0, c * sizeof(T)); } };"),
        body("float *d; cudaMalloc(&d, n * sizeof(float)); cudaMemset(d, 0, m * sizeof(float)); cudaMemset(d + m, 0, n * sizeof(float));"),
        body("float *d; int c = 4; cudaMalloc(&d, c * sizeof(float)); grow(d); cudaMemset(d, 0, 64);"),
        body("float h[8]; int c = 100; std::cin >> c; memset(h, 0, c); c = 100; scanf(\"%d\", &c); cudaMemset(h, 0, c);"),
        body("std::vector<int> v; for (int i = 0; i < n; i++) v.push_back(i); int *d; cudaMemcpy(d, v.data(), 8 * sizeof(int), k);"),
        body("float h[4][4], *d; cudaMemcpy(d, h[0], sizeof(h), k); cudaMemcpy(d, &h[0][0], sizeof h, k); S s; cudaMemcpy(d, &s.x, 8, k);", "struct S { float x, y; };"),
        body("float *d; cudaMalloc(&d, 16); for (int i = 0; i < 2; i++) { if (i) cudaMemset(d, 0, 64); cudaMalloc(&d, 64); }"),
        body("float *d; if (n) cudaMalloc(&d, 16); else cudaMalloc(&d, 64); cudaMemset(d, 0, 64);"),
    ],
    "size-overflow": [
        Case(body("const int s = 65536; float *d; cudaMalloc(&d, «s * s» * sizeof(float));"), says="4,294,967,296", fixed="(size_t)s * s"),
        Case(body("int bytes = «(1 << 28) * sizeof(double)»; double *d; cudaMalloc(&d, bytes);"), fixed="size_t bytes"),
        body("g(50000, 50000);", "void g(int w, int h) { char *d; cudaMalloc(&d, «w * h»); }"),
        body("char *d; cudaMalloc(&d, «4 * 1024 * 1024 * 1024»);"),
        body("const int s = 65536; float *d; cudaMalloc(&d, sizeof(float) * s * s); cudaMalloc(&d, (size_t)s * s * 4); cudaMalloc(&d, n * m * sizeof(float));"),
        body("char *d; cudaMalloc(&d, 3u * 1024 * 1024 * 1024); cudaMalloc(&d, 1ull << 33);"),
    ],
    "copy-type-mismatch": [
        body("double *h; float *d; «cudaMemcpy»(d, (void *)h, n * sizeof(float), k); int *i; «cudaMemcpy»(i, d, n * sizeof(int), k);"),
        body("size_t x; int *d; «cudaMemcpy»(&x, d, sizeof(int), k); float2 *a; double2 *b; «cudaMemcpy»(a, b, n, k);"),
        body("std::vector<double> h(n); float *d; up(d, h.data(), n);", "void up(void *d, const void *h, int n) { «cudaMemcpy»(d, h, n, k); }"),
        body("std::complex<float> *h; cuComplex *d; cudaMemcpy(d, h, n, k); float *x; cudaMemcpy(d, x, n, k); char *b; cudaMemcpy(b, x, n, k);"),
        body("float x; int i; memcpy(&i, &x, sizeof x); unsigned *u; int *s; cudaMemcpy(u, s, n, k); uchar4 *p; cudaMemcpy(p, u, n, k);"),
        body("float *h = new float[n]; for (int i = 0; i < n; i++) h[i] = 0.0f; int *d; cudaMemcpy(d, h, n * sizeof(int), k);"),
    ],
    "memset-value": [
        Case(body("int *d; «cudaMemset»(d, 1, n * sizeof(int));"), says="becomes 16843009, not 1", fixed=None),
        body("float *d; «cudaMemset»(d, 1.0f, n); «cudaMemset»(d, 0.5f, n); int *i; «cudaMemsetAsync»(i, INT_MAX, n, s); «memset»(i, -2, n);"),
        body("float *d; fill(d, 2.5f);", "void fill(float *d, float v) { «cudaMemset»(d, v, 64); }"),
        Case(body("int *d; «cudaMemset»(d, n * sizeof(int), 0);"), fixed="(d, 0, n * sizeof(int))"),
        *(body(f"int *d; cudaMemset(d, {each}, n);") for each in ("0", "-1", "0xFF", "255", "0x3f3f3f3f", "0xCD", "~0", "'x'", "m")),
        *(body(f"{each} *d; cudaMemset(d, 1, n);") for each in ("char", "bool", "void", "uchar4", "Unseen")),
    ],
}  # fmt: skip

TILE = "template <class T> __global__ void k(T *x, bool on) { extern __shared__ T s[]; if (on) s[threadIdx.x] = *x; }"
SHARED = [
    Case(body("float *x; «k»<<<1, 64>>>(x, true);", TILE), says="0 bytes", fixed="<<<1, 64, 64 * sizeof(float)>>>"),
    Case(body("float *x; dim3 b(n, m); «k»<<<1, b, 0, st>>>(x, true);", TILE), fixed="b.x * b.y * b.z * sizeof(float), st"),
    body("float *x; bool on = true; void *a[] = {&x, &on}; «cudaLaunchKernel»((void *)k<float>, 1, 64, a, 0, 0);", TILE),
    Case(body("float *x; «k»<<<1, n, n>>>(x, true);", TILE), fixed="n, n * sizeof(float)>>>"),
    Case(body("double *x; «k»<<<1, n, n * sizeof(float)>>>(x, true);", TILE), fixed="n * sizeof(double)>>>"),
    Case(body("float *x; «k»<<<1, 1, 64 * 1024>>>(x, true);", TILE), says="cudaFuncSetAttribute"),
    Case(body("float *x; «k»<<<1, 1, 200 * 1024>>>(x, true);", TILE), says="at most 101,376"),
    body("float *x; cudaFuncSetAttribute(k<int>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); «k»<<<1, 1, 65536>>>(x, true);", TILE),
    body("«k»<<<1, 1>>>();", "struct M { __device__ operator int *() { extern __shared__ int s[]; return s; } }; __global__ void k() { int *p = M(); p[0] = 1; }"),
    "__device__ void g() { __shared__ double «a»[5000]; a[0] = 1; } __global__ void k() { __shared__ float b[4000]; b[0] = 1; g(); }",
    Case("__global__ void k() { __shared__ float «a»[5000]; a[0] = 1; }", flags="--arch sm_13", says="allows 16,384"),
    Case("__global__ void k() { __shared__ float a[20000]; a[0] = 1; }", flags="--arch sm_90a"),
    "__global__ void k() { __shared__ float unused[20000]; }",
    body("float *x; k<<<1, 64>>>(x, false); k<<<1, 64>>>(x, n); k<<<1, n, m>>>(x, true); k<<<1, 64, 256>>>(x, true);", TILE),
    body("float *x; cudaFuncSetAttribute(k<float>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); k<<<1, 1, 65536>>>(x, true);", TILE),
    body("float *x; allow(k<float>); k<<<1, 1, 65536>>>(x, true);", TILE),
    body("k<<<1, n, n * sizeof(double)>>>();", "__global__ void k() { extern __shared__ int s[]; double *d = (double *)s; d[0] = 1; }"),
]  # fmt: skip


@pytest.mark.parametrize(("rule", "case"), [(rule, case) for rule, cases in CASES.items() for case in cases])
def test_each_mistake_is_reported_under_its_cause_alone(tmp_path, rule, case):
    verify(tmp_path, rule, case, family=CASES)


@pytest.mark.parametrize("case", SHARED)
def test_shared_size(tmp_path, case):
    verify(tmp_path, "shared-size", case, "--arch sm_86")


@pytest.mark.parametrize(("source", "held", "use", "is_wrong"), [
    ("void", "int", "", False),
    ("int", "int", "", True),
    ("void", "double2", "", True),
    ("void", "int", "k<<<1, 32>>>(d, n);", True),
    ("void", "int", "d[0] = 1;", True),
])  # fmt: skip
def test_a_buffer_may_carry_wider_data_that_it_never_reads(tmp_path, source, held, use, is_wrong):
    statements = (
        f"{source} *h; {held} *d; cudaMallocManaged(&d, n * sizeof(long long));"
        f" cudaMemcpy(d, h, n * sizeof(long long), cudaMemcpyDefault); {use}"
    )
    report = check_text(tmp_path, body(statements, BOUNDED), "--select sizeof-mismatch")[1]
    assert bool(report.findings) == is_wrong
