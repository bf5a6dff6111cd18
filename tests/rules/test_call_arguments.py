import pytest

from tests.support import Case, verify

KERNEL = "__global__ void k(const float *a, float *b, int n) {}\n"
MISSING = '#include "missing.h"\n'


def case(statements, before=KERNEL, **expected):
    parameters = "float *d_a, float *d_b, double *wide, int n"
    return Case(f"{before}\nvoid f({parameters}) {{ {statements} }}\n", **expected)


@pytest.mark.parametrize("each", [
    case("«k»<<<1, 1>>>(d_a, d_b);", says="takes 3 arguments, and gets 2. `n` seems", fixed="(d_a, d_b, n)"),
    case("«k»<<<1, 1>>>(d_b, n);", MISSING + KERNEL, fixed="(d_a, d_b, n)"),
    case("«k»<<<1, 1>>>(d_a, n);", fixed="(d_a, d_b, n)"),
    case("«k»<<<1, 1>>>(d_a, d_b, n, n);", says="gets 4", fixed=None),
    case("int i, j; «g»(d_a);", "void g(float *x, int width, int by = 1);", says="at least 2", fixed=None),
    case("«g»(1, 2, 3);", "void g(int); void g(int, int);", says="takes 2"),
    case("«g<float>»(d_a);", "template <class T> void g(T *, int n);", fixed="(d_a, n)"),
    case("S s; «s.g»();", "struct S { void g(int); };"),
    case("k<<<1, 1>>>(«wide», d_b, n);", says="has the type `double*`, but `k` takes `float*`"),
    case("B *b; g(«b»);", "struct A {}; struct B {}; void g(A *);"),
    case("g(d_a, «n»);", "void g(float *, float *, int = 0);"),
    case("«cudaMemcpy»(d_a, d_b, n);", MISSING, says="takes 4", fixed=None),
    case("cudaMemcpyAsync(d_a, «n», cudaMemcpyDefault, 0);", says="takes `const void *`"),
    case("«memset»(d_a, n); printf(«n»);"),
    Case("template <class T> struct S { void g(int); void f() { «g»(); } };"),
    case("cudaStream_t s; cudaMemcpyAsync(d_a, d_b, cudaMemcpyDefault, «s»);", says="takes `cudaMemcpyKind`"),
    # It fits.
    case("k<<<1, 1>>>(0, NULL, 1.5); g(1); g(1, 2, 3); h(d_a);", KERNEL + "void g(int, ...); void h(bool);"),
    case("g(1);", "void g(int, Span<int> s = {});"),
    case("g(1);", "void g(int, int = 2); void g(int a, int b) {}"),
    case("B *b; long *l; g(b, l, d_a);", "struct A {}; struct B : A {}; void g(A *, long long *, void *);"),
    case("cudaMallocHost(&d_a, n); cudaEventRecord(0); cudaMemcpyToSymbol(n, d_a, 4);"),
    case("k<<<1, 1>>>(d_a, BOTH);"),
    case("g(h<1, 2>(n));", "void g(int);"),
    Case(KERNEL + "template <class... A> void f(A... a) { k<<<1, 1>>>(a...); }"),
    case("k<<<1, 1>>>(d_a, d_b\n#ifdef __CUDA_ARCH__\n, n\n#endif\n);"),
    # Another function may take it.
    case("g(1, 2);", MISSING + "void g(int);"),
    case("max(1, 2); swap(n, n);", "int max(int, int, int); void swap(int);"),
    case("g(1, 2);", "void g(int);\n#if 0\nvoid g(int, int);\n#endif"),
    case("g(1, 2);", "namespace a { void g(int); } namespace b { void g(int, int); } using namespace a; using namespace b;"),
    case("S s; s.g();", "struct B { void g(); }; struct S : B { using B::g; void g(int); };"),
    case("atomicAdd(d_a);", MISSING),
    Case("struct S : Unseen { void f() { free(); } };"),
    Case("template <class T> struct S { void g(int); }; template <> struct S<int> { void g(); }; template <class T> void f(S<T> s) { s.g(); }"),
])  # fmt: skip
def test_call_arguments(tmp_path, each):
    verify(tmp_path, "call-arguments", each)
