import pytest

from tests.support import Case, body, verify

FAMILY = (
    "launch-limits",
    "launch-swapped",
    "grid-truncation",
    "missing-bounds-check",
    "block-shape",
    "stride-loop-index",
)
INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
GUARDED = f"__global__ void k(float *x, int n) {{ {INDEX} if (i < n) x[i] = 0; }}\n"
ROUNDED = "void f(float *x, int n) { k<<<(n + 255) / 256, 256>>>(x, n); }"


def launch(statements, kernel=GUARDED, **expected):
    return Case(f"{kernel}void f(float *x, int n) {{ {statements} }}", **expected)


def kernel(statements, host=ROUNDED, **expected):
    return Case(f"__global__ void k(float *x, int n) {{ {statements} }}\n{host}", **expected)


@pytest.mark.parametrize("each", [
    launch("«k»<<<1, dim3(64, 32)>>>(x, n);", says="2,048 threads, but the limit is 1,024"),
    launch("«k»<<<1, 1024>>>(x, n);", flags="--arch sm_13", says="limit is 512"),
    launch("«k»<<<dim3(1, 70000), 32>>>(x, n);", says="70,000 blocks along y"),
    launch("«k»<<<1, dim3(1, 1, 128)>>>(x, n);", says="along z"),
    launch("«k»<<<dim3(8, 8, 0), 32>>>(x, n);", says="is 0 along z"),
    launch("«k<128>»<<<1, 256>>>();", "template <int N> __global__ void __launch_bounds__(N, 2) k() {}\n", says="allow 128"),
    Case(GUARDED + "void go(float *x, int t) { «k»<<<1, t>>>(x, t); }\nvoid f(float *x) { go(x, 4096); }"),
    Case(GUARDED + "void go(float *x, int t) { if (t > 0 && t <= 1024) k<<<1, t>>>(x, t); }\nvoid f(float *x) { go(x, 4096); go(x, 0); }"),
    launch("k<<<100000, 1024>>>(x, n); k<<<1, n>>>(x, n);"),
    Case("template <int N> __launch_bounds__((N <= 4 ? 4 : 2) * 32, 1) __global__ void b() {}\nvoid g() { b<1><<<1, 128>>>(); }"),
])  # fmt: skip
def test_launch_limits(tmp_path, each):
    verify(tmp_path, "launch-limits", each, family=FAMILY)


@pytest.mark.parametrize("each", [
    launch("int threadsPerBlock = 256, blocksPerGrid = (n + 255) / 256; «k»<<<threadsPerBlock, blocksPerGrid>>>(x, n);", fixed="<<<blocksPerGrid, threadsPerBlock>>>"),
    launch("«k»<<<256, (1000000 + 255) / 256>>>(x, 1000000);"),
    launch("dim3 block(64), thread(256); k<<<block, thread>>>(x, n);"),
    launch("int blocks = 128; k<<<blocks, (n + blocks - 1) / blocks>>>(x, n);"),
])  # fmt: skip
def test_launch_swapped(tmp_path, each):
    verify(tmp_path, "launch-swapped", each, family=FAMILY)


@pytest.mark.parametrize("each", [
    launch("k<<<«n / 256», 256>>>(x, n);", fixed="(n + 256 - 1) / 256"),
    launch("k<<<«1000 / 256», 256>>>(x, 1000);", says="covers 768 of 1,000"),
    launch("int blocks = ceil(«n / 256»); k<<<blocks, 256>>>(x, n);", says="`ceil` comes too late"),
    launch("k<<<count(n), 128>>>(x, n);", GUARDED + "int count(int items) { return std::max(1, «items >> 7»); }\n", fixed="(items + 128 - 1) / 128"),
    launch("k<<<1024 / 256, 256>>>(x, 1024); k<<<(n + 255) / 256, 256>>>(x, n); k<<<n / 256 + 1, 256>>>(x, n); k<<<ceil(n / 256.0), 256>>>(x, n);"),
    launch("int blocks = n / 256; if (n % 256) blocks++; k<<<blocks, 256>>>(x, n);"),
    launch("assert(n % 256 == 0); k<<<n / 256, 256>>>(x, n);"),
    launch("k<<<n / 256, 256>>>(x, n);", f"__global__ void k(float *x, int n) {{ {INDEX} for (; i < n; i += blockDim.x * gridDim.x) x[i] = 0; }}\n"),
    launch("k<<<n / 256, 256>>>(x, n);", f"__global__ void k(float *x, int n) {{ {INDEX} x[i] = 0; }}\n"),
    Case(GUARDED + "void go(float *x, int n) { k<<<n / 256, 256>>>(x, n); }\nvoid f(float *x) { go(x, 4096); }"),
])  # fmt: skip
def test_grid_truncation(tmp_path, each):
    verify(tmp_path, "grid-truncation", each, family=FAMILY)


PLANE = "int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;"
TILES = "void f(float *x, int n) { k<<<dim3((n + 15) / 16, (n + 15) / 16), dim3(16, 16)>>>(x, n); }"


@pytest.mark.parametrize("each", [
    kernel(f"{INDEX} «x[i]» = 0; x[i] += 1;", fixed="if (i >= n) return; x[i]"),
    kernel(f"{INDEX} if (i <= n) «x[i]» = 0;", says="off by one", fixed="if (i < n)"),
    kernel(f"{INDEX} if (i > n) return; «x[i]» = 0;", fixed="if (i >= n)"),
    Case(f"__global__ void k(double *a_d) {{ {INDEX} «a_d[i]» = 0; }}\n" + body("double *a; cudaMalloc(&a, 60 * sizeof(double)); k<<<5, 100>>>(a);"), says="launched with 500 threads, but `a_d` holds 60 elements: threads 60 to 499 write past its end"),
    kernel(f"{PLANE} if (c < n) «x[r * n + c]» = 0;", TILES, says="along y"),
    kernel(f"{INDEX} «x[i]» = 0;", "void f(float *x, int n) { k<<<(int)ceil((float)n / 128), 128>>>(x, n); }"),
    kernel(f"{INDEX} «x[i]» = 0;", "int up(int a, int b) { return a % b ? a / b + 1 : a / b; }\nvoid f(float *x, int n) { k<<<up(n, 64), 64>>>(x, n); }"),
    Case(f"__device__ int id() {{ return blockIdx.x * blockDim.x + threadIdx.x; }}\n__global__ void k(float *x, int n) {{ «x[id()]» = 0; }}\n{ROUNDED}"),
    kernel(f"{INDEX} «x[i]» = 0;", "", files={"host.cu": f"__global__ void k(float *x, int n);\n{ROUNDED}"}),
    kernel(f"{INDEX} «x[i]» = 0;", "dim3 grid_size(int n);\nvoid f(float *x, int n) { k<<<grid_size(n), 256>>>(x, n); }", files={"grid.cu": "dim3 grid_size(int n) { return (n + 255) / 256; }"}),
    kernel(f"{INDEX} x[i] = 0;", "dim3 grid_size(int n);\nvoid f(float *x, int n) { k<<<grid_size(n), 256>>>(x, n); }"),
    kernel(f"{INDEX} if (i < n) x[i] = 0; if (i <= n - 1) x[i] = 1; x[min(i, n - 1)] = 2; x[i % n] = 3;"),
    kernel(f"{PLANE} if (r >= n || c >= n) return; x[r * n + c] = 0;", TILES),
    kernel(f"{INDEX} x[i] = 0;", body("int blocks = (n + 255) / 256; float *x; cudaMalloc(&x, blocks * 256 * sizeof(float)); k<<<blocks, 256>>>(x, n);")),
    kernel(f"{INDEX} if (i <= n) x[i] = 0;", body("float *x; cudaMalloc(&x, (n + 1) * sizeof(float)); k<<<n / 256 + 1, 256>>>(x, n);")),
    kernel(f"{INDEX} x[i] = 0;", "void f(float *x, int n) { assert(n % 256 == 0); k<<<(n + 255) / 256, 256>>>(x, n); }"),
    kernel(f"{INDEX} x[i] = 0;", ""),
])  # fmt: skip
def test_missing_bounds_check(tmp_path, each):
    verify(tmp_path, "missing-bounds-check", each, family=FAMILY)


LOOP = f"{INDEX} for (int j = i; j < n; j += blockDim.x * gridDim.x)"


@pytest.mark.parametrize("each", [
    kernel(f"{LOOP} «x[i]» = 2 * j;", "", fixed="x[j] = 2 * j"),
    kernel(f"{INDEX} «for» (int j = i; j < n; j += blockDim.x) x[j] += 1;", "", fixed="j += blockDim.x * gridDim.x"),
    kernel(f"{INDEX} «while» (i < n) {{ x[i] += 1; i += gridDim.x; }}", ""),
    kernel("«for» (int j = threadIdx.x; j < n; j += blockDim.x * gridDim.x) x[j] = 1;", "", says="same place in every block"),
    kernel(f"{LOOP} x[j] = i;", ""),
    Case(f"__global__ void k(const float *x, float *sums, int n) {{ {LOOP} sums[i] += x[j]; }}"),
    kernel(f"{INDEX} for (int j = i; j < n; j += blockDim.x) x[j] += 1;", "void f(float *x, int n) { k<<<1, 256>>>(x, n); }"),
    kernel(f"{INDEX} for (int j = i; j < n; j += 2 * blockDim.x * gridDim.x) x[j] += 1; for (int j = i; j < n; j += PITCH) x[j] += 1;", ""),
])  # fmt: skip
def test_stride_loop_index(tmp_path, each):
    verify(tmp_path, "stride-loop-index", each, family=FAMILY)


def reduction(start, length=256):
    return f"__global__ void k(float *x, int n) {{ __shared__ float s[{length}]; int t = threadIdx.x; s[t] = x[t]; __syncthreads(); for (int h = {start}; h > 0; h >>= 1) {{ if (t < h) s[t] += s[t + h]; __syncthreads(); }} if (t == 0) x[0] = s[0]; }}\n"


CUB = "__global__ void k(float *x, int n) { typedef cub::BlockReduce<float, 256> R; __shared__ R::TempStorage s; float t = R(s).Sum(x[threadIdx.x]%s); if (threadIdx.x == 0) x[0] = t; }\n"


@pytest.mark.parametrize("each", [
    launch("«k»<<<1, 96>>>(x, n);", reduction("blockDim.x / 2"), says="power of two"),
    launch("«k»<<<1, 512>>>(x, n);", reduction("blockDim.x / 2"), says="`s` has 256 elements, and is indexed up to 511"),
    launch("«k»<<<1, 128>>>(x, n);", reduction("128"), says="which no thread writes"),
    launch("«k»<<<1, dim3(16, 16)>>>(x, n);", CUB % "", says="declared for 256"),
    launch("«k»<<<1, dim3(32, 4)>>>(x, n);", "__global__ void k(float *x, int n) { __shared__ float s[16][16]; s[threadIdx.y][threadIdx.x] = 0; }\n", says="rows overlap"),
    launch("k<<<1, 128>>>(x, n); k<<<1, n>>>(x, n);", reduction("blockDim.x / 2")),
    launch("k<<<1, 256>>>(x, n);", CUB % ""),
    launch("k<<<1, 128>>>(x, n);", CUB % ", 128"),
])  # fmt: skip
def test_block_shape(tmp_path, each):
    verify(tmp_path, "block-shape", each, family=FAMILY)


@pytest.mark.parametrize("each", [
    Case("float halve(float x) { return x / 2; }\n__global__ void k(float *x) { *x = «halve»(*x); }", fixed="__host__ __device__ float halve"),
    Case("__device__ int one();\n__device__ int one() { return 1; }\nint f() { return «one»(); }", fixed="__device__ __host__ int one();"),
    Case("float gain = 2;\n__global__ void k(float *x) { *x = «gain»; }", says="host variable"),
    Case("__global__ void k(int *x) { *x = «rand»(); «std::vector<int>» v; }"),
    Case("void k(int *x) { x[«threadIdx».x] = 0; }"),
    Case("__global__ void k() {}\nvoid f() { «k»(); }", says="needs a launch"),
    Case("void k() {}\nvoid f() { «k»<<<1, 1>>>(); }", says="not a kernel"),
    Case("__global__ int «k»() { return 1; }"),
    Case("const int size = 4; constexpr int twice(int x) { return 2 * x; } inline int min(int a, int b) { return a < b ? a : b; }\n__global__ void k(int *x) { *x = min(size, twice(2)); }"),
    Case("HOST_DEVICE int one() { return 1; }\n__global__ void k(int *x) { *x = one(); }"),
    Case("int cpu() { return 1; } __device__ int gpu() { return 2; }\n__host__ __device__ int either() {\n#ifdef __CUDA_ARCH__\nreturn gpu();\n#else\nreturn cpu();\n#endif\n}"),
    Case("__device__ int one() { return 1; }\nvoid f() { each([] __device__() { return one(); }); }"),
    Case("template <class T>\nANYWHERE\nauto\none(T x) { return x; }\n__global__ void k(int *x) { *x = one(1); }"),
    Case("struct Op { __core__ inline Op() {} __core__ inline void run() {} };\n__global__ void k() { Op op; op.run(); }"),
])  # fmt: skip
def test_execution_space(tmp_path, each):
    verify(tmp_path, "execution-space", each)
