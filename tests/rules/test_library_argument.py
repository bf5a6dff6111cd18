"""Calls against a library's contract, and what the libraries' calls do to their arrays in a run."""

import pytest

from tests.support import CHECK, Case, verify

FAMILY = ("library-argument", "size-overrun", "out-of-bounds", "uninitialized-read", "stream-race")
FAMILY += ("host-pointer-on-device", "device-pointer-on-host")


def host(statements, before=""):
    """`a`, `b` and `c` are 512 zeros on the device, `fresh` is as long and unwritten, and `h` is on the host."""
    return f"""{before}
int main() {{
    float *a, *b, *c, *fresh, one = 1, result;
    std::vector<float> h(512);
    cudaMalloc(&a, 2048); cudaMalloc(&b, 2048); cudaMalloc(&c, 2048); cudaMalloc(&fresh, 2048);
    cudaMemset(a, 0, 2048); cudaMemset(b, 0, 2048); cudaMemset(c, 0, 2048);
    cublasHandle_t blas; cublasCreate(&blas);
    cufftHandle plan;
    {statements}
}}
"""


def gemm(m, n, k, lda, ldb, ldc, turn="N", a="a"):
    return f"cublasSgemm(blas, CUBLAS_OP_{turn}, CUBLAS_OP_N, {m}, {n}, {k}, &one, {a}, {lda}, b, {ldb}, &one, c, {ldc})"


def tiles(statements, launch=""):
    return f"""using namespace nvcuda;
__global__ void k(const half *a, float *c, int ld) {{
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> x;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> y;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> z;
    wmma::fill_fragment(z, 0.0f);
    {statements}
}}
void run(half *a, float *c) {{ {launch} }}
"""


def grid(condition, launch):
    return f"""namespace cg = cooperative_groups;
__global__ void k(int on) {{ auto all = cg::this_grid(); if ({condition}) «all.sync()»; }}
void run() {{ int on = 1; void *arguments[] = {{&on}}; {launch}; }}
"""


def silent(code):
    return code.replace("«", "").replace("»", "")


DEVICE_MODE = "cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);"
VECTORS = (
    "void f(thrust::device_vector<float> &x, thrust::device_vector<int64_t> &n, double *d, int *i) { %s; }"
)
QUERY = "void f(float *x, size_t *out) { void *t = nullptr; size_t n = 0; %s }"
SUM = "cub::DeviceReduce::Sum(t, n, x, x, 8);"
MARKED_SUM = "«cub::DeviceReduce::Sum»(t, n, x, x, 8);"


@pytest.mark.parametrize(
    "case",
    [
        Case(
            host(f"«{gemm(32, 16, 8, 8, 16, 16)}»;"),
            says="`a` is 8, but `cublasSgemm` takes it as 32 rows of 8",
        ),
        Case(host(f"«{gemm(8, 32, 4, 8, 4, 32)}»;"), says="span 1,000 elements, but it has 512"),
        Case(host(f"«{gemm(8, 8, 16, 8, 16, 8, 'T')}»;"), says="16 rows of 8"),
        host(f"{gemm(32, 16, 8, 32, 8, 32)}; {gemm(32, 16, 8, 8, 8, 32, 'T')};"),
        host(f"{gemm(30, 16, 8, 32, 9, 32)}; {gemm(0, 16, 8, 1, 8, 1)};"),
        host(f"if (unknown()) {gemm(32, 16, 8, 8, 16, 16)};"),
        Case(
            host(
                "«cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, 32, 8, 8, &one, a, CUDA_R_16F, 8, b, CUDA_R_16F, 8, &one, c, CUDA_R_32F, 32, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT)»;"
            ),
            says="32 rows",
        ),
        Case(host(f"{DEVICE_MODE} «cublasSscal(blas, 8, &one, a, 1)»;"), says="`&one` is host memory"),
        Case(host("«cublasSdot(blas, 8, a, 1, b, 1, c)»;"), says="`c` is device memory"),
        host(f"{DEVICE_MODE} cublasSdot(blas, 8, a, 1, b, 1, c); cublasSscal(blas, 8, c, a, 1);"),
        host("configure(blas); cublasSdot(blas, 8, a, 1, b, 1, c);", "void configure(cublasHandle_t);"),
        host("configure(blas); cublasSdot(blas, 8, a, 1, b, 1, c);"),
        host("float *m; cudaMallocManaged(&m, 4); cublasSdot(blas, 8, a, 1, b, 1, m);"),
        Case(
            host("cufftPlan1d(&plan, 512, CUFFT_R2C, 1); «cufftExecR2C(plan, a, (cufftComplex *)c)»;"),
            says="needs 257 complex elements in `(cufftComplex *)c`, which has room for 256",
        ),
        Case(
            host("cufftPlan2d(&plan, 16, 32, CUFFT_R2C); «cufftExecR2C(plan, a, (float2 *)a)»;"),
            says="In place",
        ),
        host("cufftPlan2d(&plan, 16, 30, CUFFT_R2C); cufftExecR2C(plan, a, (float2 *)a);"),
        host(
            "int n = 512; cufftPlanMany(&plan, 1, &n, &n, 1, 1, &n, 1, 1, CUFFT_R2C, 9); cufftExecR2C(plan, a, (float2 *)c);"
        ),
        Case(
            host("cufftPlan1d(&plan, 64, CUFFT_R2C, 1); «cufftExecC2R(plan, (float2 *)a, c)»;"),
            says="`CUFFT_R2C`",
        ),
        Case(
            "void f(cudaArray_t to, void *h) { «cudaMemcpy»(to, h, 4, cudaMemcpyDefault); }", says="2DToArray"
        ),
        Case(
            "void f(cudaArray *from, void *h) { «cudaMemcpy»(h, from, 4, cudaMemcpyDefault); }",
            says="2DFromArray",
        ),
        "void f(cudaArray_t *all, void *d) { cudaMemcpy(d, all, 8, cudaMemcpyDefault); }",
        Case(
            VECTORS % "thrust::reduce(x.begin(), x.end(), «0»)",
            says="cut to an integer",
            fixed="x.end(), 0.0f)",
        ),
        Case(VECTORS % "thrust::reduce(n.begin(), n.end(), «1»)", fixed="static_cast<int64_t>(1)"),
        Case(VECTORS % "thrust::inner_product(thrust::device, d, d + 8, d, «0.0f»)", fixed="d, 0.0)"),
        VECTORS
        % "thrust::reduce(x.begin(), x.end(), 0.0); thrust::reduce(thrust::device, i, i + 8); thrust::reduce(i, i + 8, 0.0f)",
        VECTORS % "thrust::reduce(x.begin(), x.end(), 0, count_positive()); mine::reduce(d, d + 8, 0)",
        Case(QUERY % MARKED_SUM, says="only sets `n`"),
        QUERY % f"{MARKED_SUM} cudaMalloc(&t, n); cudaFree(t);",
        QUERY % f"{SUM} cudaMalloc(&t, n); {SUM}",
        CHECK + QUERY % f"CHECK({MARKED_SUM[:-1]});",
        QUERY % f"{SUM} *out = n;",
        QUERY % f"{SUM} cudaMalloc(&t, n); sum_with(t);",
        QUERY % f"for (int i = 0; i < 2; i++) {{ {SUM} cudaMalloc(&t, n); }}",
        QUERY % f"{SUM}\n#if 0\n{SUM}\n#endif\n",
        f"void f(float *x, size_t &n) {{ void *t = nullptr; {SUM} }}",
        Case(tiles("«wmma::load_matrix_sync(x, a, 20)»;"), says="multiple of 8"),
        Case(
            tiles("«wmma::store_matrix_sync(c, z, ld, wmma::mem_row_major)»;", "k<<<1, 32>>>(a, c, 18);"),
            says="multiple of 4",
        ),
        tiles("«wmma::load_matrix_sync(x, a, 20)»;", "k<<<1, 32>>>(a, c, 16);"),
        tiles(
            "wmma::load_matrix_sync(x, a, 24); wmma::store_matrix_sync(c, z, ld, wmma::mem_row_major);",
            "k<<<1, 32>>>(a, c, 20);",
        ),
        Case(tiles("if (threadIdx.x < 16) «wmma::mma_sync(z, x, y, z)»;"), says="Only 16 of"),
        Case(tiles("«wmma::load_matrix_sync(x, a, 16)»;", "k<<<1, 48>>>(a, c, 16);"), says="Only 16 of"),
        tiles("if (threadIdx.x < 32) wmma::load_matrix_sync(x, a, 16);", "k<<<1, 48>>>(a, c, 16);"),
        Case(grid("on", "k<<<2, 32>>>(1)"), says="cudaLaunchCooperativeKernel"),
        silent(grid("on", "k<<<2, 32>>>(0)")),
        silent(grid("all.is_valid()", "k<<<2, 32>>>(1)")),
        silent(grid("on", "cudaLaunchCooperativeKernel((void *)k, 2, 32, arguments)")),
    ],
)
def test_library_argument(tmp_path, case):
    verify(tmp_path, "library-argument", case, "--arch sm_86", FAMILY)


@pytest.mark.parametrize(
    ("rule", "case"),
    [
        (
            "host-pointer-on-device",
            Case(host(f"«{gemm(8, 8, 8, 8, 8, 8, a='h.data()')}»;"), says="`h.data()` is ordinary"),
        ),
        ("host-pointer-on-device", host("«thrust::sort(thrust::device, h.data(), h.data() + 8)»;")),
        ("host-pointer-on-device", host("size_t n = 2048; «cub::DeviceReduce::Sum(b, n, a, &result, 8)»;")),
        (
            "host-pointer-on-device",
            host("cufftPlan1d(&plan, 8, CUFFT_R2C, 1); «cufftExecR2C(plan, h.data(), (float2 *)c)»;"),
        ),
        (
            "host-pointer-on-device",
            host(
                "curandGenerator_t g; curandCreateGenerator(&g, 0); «curandGenerateUniform(g, h.data(), 8)»;"
            ),
        ),
        (
            "host-pointer-on-device",
            host(
                "curandGenerator_t g; curandCreateGeneratorHost(&g, 0); curandGenerateUniform(g, h.data(), 8);"
            ),
        ),
        (
            "host-pointer-on-device",
            host("std::vector<float, Managed<float>> m(8); cublasSscal(blas, 8, &one, m.data(), 1);"),
        ),
        (
            "host-pointer-on-device",
            host("cudaHostRegister(h.data(), 2048, 0); cublasSscal(blas, 8, &one, h.data(), 1);"),
        ),
        ("device-pointer-on-host", Case(host("«thrust::sort(a, a + 512)»;"), says="`thrust::device`")),
        ("device-pointer-on-host", host("result = «thrust::reduce(a, a + 512, 0.0f)»;")),
        (
            "device-pointer-on-host",
            host("thrust::sort(thrust::device, a, a + 512); thrust::sort(h.begin(), h.end());"),
        ),
        (
            "device-pointer-on-host",
            host(
                "thrust::device_ptr<float> p(a); thrust::sort(p, p + 512); thrust::device_vector<int> v(4); thrust::sort(v.begin(), v.end());"
            ),
        ),
        (
            "size-overrun",
            Case(host("«cublasScopy(blas, 512, a, 2, b, 1)»;"), says="1,023 elements of `a`, which has 512"),
        ),
        ("size-overrun", host("auto p = thrust::device_pointer_cast(a); «thrust::fill(p, p + 513, 1.0f)»;")),
        (
            "size-overrun",
            host(
                "«cublasSgemmStridedBatched(blas, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, a, 8, 0, b, 8, 0, &one, c, 8, 64, 9)»;"
            ),
        ),
        (
            "size-overrun",
            host("cublasScopy(blas, 256, a, -2, b, 1); cublasScopy(blas, 512, a + 511, 0, b, 1);"),
        ),
        ("uninitialized-read", host(f"«{gemm(8, 8, 8, 8, 8, 8, a='fresh')}»;")),
        (
            "uninitialized-read",
            host(
                "cublasScopy(blas, 256, a, 1, fresh, 1); «cudaMemcpy(h.data(), fresh, 2048, cudaMemcpyDeviceToHost)»;"
            ),
        ),
        (
            "uninitialized-read",
            host(
                "cublasScopy(blas, 256, a, 1, fresh, 1); cudaMemcpy(h.data(), fresh, 1024, cudaMemcpyDeviceToHost);"
            ),
        ),
        (
            "uninitialized-read",
            host(
                "thrust::device_ptr<float> p(fresh); for (int i = 0; i < 512; i++) p[i] = 1; thrust::sort(p, p + 512);"
            ),
        ),
        (
            "uninitialized-read",
            host(
                "thrust::device_ptr<float> p(fresh); thrust::copy(h.begin(), h.end(), p); thrust::sort(p, p + 512);"
            ),
        ),
    ],
)
def test_a_call_uses_its_arrays(tmp_path, rule, case):
    verify(tmp_path, rule, case, "--arch sm_86", FAMILY)


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("library-argument", f"«{gemm(32, 16, 8, 8, 16, 16)}»;"),
        ("library-argument", f"{gemm('n', 16, 8, 8, 'ld', 'n')};"),
        ("device-pointer-on-host", "float *d; cudaMalloc(&d, 4 * n); «thrust::sort(d, d + n)»;"),
        ("device-pointer-on-host", "cudaMemset(c, 0, 4); thrust::sort(a, a + n);"),
    ],
)
def test_a_function_that_launches_nothing_is_run(tmp_path, rule, code):
    head = "void f(cublasHandle_t blas, float *a, float *b, float *c, float one, int n, int ld)"
    verify(tmp_path, rule, f"{head} {{ {code} }}", family=FAMILY)


@pytest.mark.parametrize("is_filled", [False, True])
def test_an_accumulator_must_be_filled(tmp_path, is_filled):
    code = tiles("«wmma::mma_sync(z, x, y, z)»; wmma::store_matrix_sync(c, z, 16, wmma::mem_row_major);")
    code = silent(code) if is_filled else code.replace("wmma::fill_fragment(z, 0.0f);", "")
    verify(tmp_path, "uninitialized-accumulator", code, "--arch sm_86")
