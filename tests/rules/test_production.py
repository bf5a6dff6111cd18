import pytest

from tests.support import CHECK, Case, verify

TORCH = "#include <torch/extension.h>\n"
KERNEL = "__global__ void k(float *x) { x[threadIdx.x] = 1.0f; }\n"
INDEX = "blockIdx.x * blockDim.x"


def wide(statements, host="", **expected):
    return Case(f"__global__ void k(float *x, size_t n, int width) {{ {statements} }}\n{host}", **expected)


@pytest.mark.parametrize("each", [
    wide(f"size_t i = «{INDEX}» + threadIdx.x; if (i < n) x[i] = 0;", fixed="static_cast<long long>(blockIdx.x) * blockDim.x"),
    wide(f"int i = «{INDEX}» + threadIdx.x; if (i < n) x[i] = 0;", says="compared with the 64-bit `n`", fixed="long long i = static_cast"),
    wide("int row = blockIdx.x; x += (size_t)(«row * width»);", says="2^31"),
    wide(f"«for» (int i = {INDEX}; i < n; i += 1024) x[i] = 0;", fixed="for (long long i"),
    wide(f"size_t i = (size_t){INDEX} + threadIdx.x, j = threadIdx.x * 4; x[blockIdx.x * width] = i + j; for (int c = threadIdx.x; c < n; c += 256) x[c] = 0;"),
    wide(f"size_t i = {INDEX} + threadIdx.x; if (i < n) x[i] = 0;", "void f(float *x, int n) { k<<<(n + 255) / 256, 256>>>(x, n, 1); }"),
    wide(f"int i = {INDEX} + threadIdx.x; if (i < n) x[i] = 0;", "void f(float *x) { k<<<4, 256>>>(x, 1000, 1); }"),
    Case(f"template <class Index> __global__ void k(float *x, size_t n) {{ Index i = {INDEX}; if (i < n) x[i] = 0; }}\nvoid f(float *x, size_t n) {{ k<int><<<n / 256 + 1, 256>>>(x, n); }}"),
    wide(f"size_t i = «{INDEX}» + threadIdx.x; x[i] = 0;", "void f(float *x, char *text) { size_t n = text ? strtoull(text, 0, 10) : 9; k<<<n / 256, 256>>>(x, n, 1); }"),
    wide(f"size_t i = {INDEX} + threadIdx.x; if (i >= width) return; x[i] = 0;", "void f(float *x, size_t n) { k<<<(n + 255) / 256, 256>>>(x, n, n); }"),
    wide(f"size_t i = «{INDEX}» + threadIdx.x; if (i >= n) return; x[i] = 0; if (i < width) x[i] = 1;"),
    wide(f"int i = {INDEX} + threadIdx.x; if (i < n) x[i] = 0;", TORCH + "void f(at::Tensor t) { int n = t.size(0); k<<<(n + 255) / 256, 256>>>(t.data_ptr<float>(), n, 1); }"),
    wide(f"int i = «{INDEX}» + threadIdx.x; if (i < n) x[i] = 0;", TORCH + "void f(at::Tensor t) { int64_t n = t.size(0); k<<<(n + 255) / 256, 256>>>(t.data_ptr<float>(), n, 1); }"),
    wide("size_t label = n; x[blockIdx.x * width + label] = 0; for (int r = 0; r < n; r++) x[r] = 0;"),
])  # fmt: skip
def test_index_overflow(tmp_path, each):
    verify(tmp_path, "index-overflow", each)


def given(statements, before="", **expected):
    return Case(
        f"{KERNEL}{before}\nvoid f(float *x, float *h, cudaStream_t s) {{ {statements} }}", **expected
    )


@pytest.mark.parametrize("each", [
    given("«k»<<<1, 64>>>(x);", says="`f` was given `s`", fixed="<<<1, 64, 0, s>>>"),
    given("«cudaMemsetAsync»(x, 0, 256);", fixed="cudaMemsetAsync(x, 0, 256, s)"),
    given("«cudaMemset»(x, 0, 256);", fixed="cudaMemsetAsync(x, 0, 256, s)"),
    given("k<<<1, 64, 0, s>>>(x); «cudaMemcpy»(h, x, 256, cudaMemcpyDeviceToHost);", fixed=None),
    given("«thrust::sort»(thrust::device, x, x + 64);", fixed="thrust::sort(thrust::cuda::par.on(s), x"),
    given("size_t b = 0; cub::DeviceReduce::Sum(nullptr, b, x, x, 64); «cub::DeviceReduce::Sum(h, b, x, x, 64)»;"),
    given("«go(x)»;", "void go(float *x, cudaStream_t s = 0) { k<<<1, 64, 0, s>>>(x); }"),
    Case(f"{TORCH}{KERNEL}void op(at::Tensor x) {{ AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), \"op\", [&] {{ «k»<<<1, 64>>>(x.data_ptr<float>()); }}); }}", fixed="0, at::cuda::getCurrentCUDAStream()>>>"),
    given("cudaMemcpy(x, h, 256, cudaMemcpyHostToDevice); k<<<1, 64, 0, s>>>(x); thrust::sort(thrust::cuda::par.on(s), x, x + 64); cudaStreamSynchronize(s); cudaMemcpy(h, x, 256, cudaMemcpyDeviceToHost);"),
    given("if (s) k<<<1, 64, 0, s>>>(x); else k<<<1, 64>>>(x);"),
    Case(f"{KERNEL}void f(other::Tensor t, float *x) {{ k<<<1, 64>>>(x); }}"),
])  # fmt: skip
def test_wrong_stream(tmp_path, each):
    verify(tmp_path, "wrong-stream", each)


BINDING = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("op", &op); }'
LAUNCH = "<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>());"
PROTOTYPE = f"{TORCH}void run(at::Tensor x);\n"


def op(statements, after=BINDING, name="op", **expected):
    return Case(f"{TORCH}{KERNEL}void {name}(at::Tensor x) {{\n  {statements}\n}}\n{after}", **expected)


@pytest.mark.parametrize("each", [
    op(f"«k»{LAUNCH}", fixed="  const c10::cuda::CUDAGuard device_guard(x.device());\n  k<<<"),
    op(f"«k»{LAUNCH}", "", files={"bind.cpp": f"{TORCH}void op(at::Tensor x);\n{BINDING}"}),
    op(f"«k»{LAUNCH}", "", "run", files={"bind.cpp": f"{PROTOTYPE}void op(at::Tensor x) {{ run(x); }}\n{BINDING}"}),
    op(f"«c10::cuda::CUDAGuard{{x.device()}}»; k{LAUNCH}", fixed="CUDAGuard device_guard{x.device()};"),
    op(f"auto s = at::cuda::getCurrentCUDAStream(); at::cuda::CUDAGuard «g»(x.device()); k{LAUNCH}", says="comes after"),
    op(f"const at::cuda::OptionalCUDAGuard g(device_of(x)); k{LAUNCH}"),
    op(f"DEVICE_GUARD(x); k{LAUNCH}"),
    op(f"k{LAUNCH}", ""),
    op(f"k{LAUNCH}", "", "run", files={"bind.cpp": f"{PROTOTYPE}void op(at::Tensor x) {{ at::DeviceGuard g(x.device()); run(x); }}\n{BINDING}"}),
])  # fmt: skip
def test_missing_device_guard(tmp_path, each):
    verify(tmp_path, "missing-device-guard", each)


@pytest.mark.parametrize("each", [
    op("float *p = «x.contiguous()».data_ptr<float>();", fixed="auto x_kept = x.contiguous();\n  float *p = x_kept.data_ptr"),
    op("Params p; p.x = x.defined() ? (float *)«x.to(at::kFloat)».data_ptr() : nullptr;"),
    op("«x.contiguous()»;", fixed="x = x.contiguous();"),
    op("auto c = x.contiguous(); float *p = c.data_ptr<float>(); k<<<1, 64>>>(x.contiguous().data_ptr<float>());"),
    op("auto y = torch::zeros({4}); float *p = y.contiguous().data_ptr<float>();"),
])  # fmt: skip
def test_dangling_data_ptr(tmp_path, each):
    verify(tmp_path, "dangling-data-ptr", each)


@pytest.mark.parametrize("each", [
    op("«k»<<<1, dim3(x.size(0), x.size(1))>>>(0);", says="above 1,024"),
    op("if (x.size(0) == 0) return; «k»<<<dim3(4, x.sizes()[0]), 256>>>(0);", says="above 65,535"),
    op("const int n = x.size(-1); k<<<x.size(0), std::min(n, 1024)>>>(0); k<<<1, n < 512 ? n : 512>>>(0);"),
    op('TORCH_CHECK(x.size(1) <= 1024, "too wide"); check(x); k<<<1, x.size(1)>>>(0);'),
    op("if (x.size(1) > 1024) throw 1; k<<<1, x.size(1)>>>(0);"),
])  # fmt: skip
def test_unbounded_launch(tmp_path, each):
    verify(tmp_path, "unbounded-launch", each)


def adding(statements, update="atomicAdd(x, 1.0f);", **expected):
    return Case(
        f"{CHECK}__global__ void k(float *x) {{ {update} }}\nvoid f() {{ float *d; CHECK(cudaMalloc(&d, 256)); {statements} }}",
        **expected,
    )


@pytest.mark.parametrize("each", [
    adding("«k»<<<1, 64>>>(d);", fixed="CHECK(cudaMemset(d, 0, 256)); k<<<"),
    adding("«k»<<<1, 64>>>(d);", "x[threadIdx.x] += 1;"),
    Case(TORCH + "__global__ void k(float *x) { atomicAdd(x, 1.0f); }\nvoid f() { auto y = at::empty({4}, at::kCUDA); «k»<<<1, 64>>>(y.data_ptr<float>()); }", fixed="at::zeros"),
    Case("__global__ void k(int *keys) { __shared__ int bins[8]; «atomicAdd(&bins[keys[threadIdx.x]], 1)»; }"),
    adding("cudaMemset(d, 0, 256); k<<<1, 64>>>(d);"),
    adding("prepare(d); k<<<1, 64>>>(d);"),
    adding("k<<<1, 64>>>(d);", "x[threadIdx.x] = 0; x[threadIdx.x] += 1;"),
    Case(TORCH + "__global__ void k(float *x) { atomicAdd(x, 1.0f); }\nvoid f() { auto y = at::empty({4}, at::kCUDA); y.zero_(); k<<<1, 64>>>(y.data_ptr<float>()); }"),
    Case("__global__ void k(int *keys) { __shared__ int bins[8]; clear(bins); atomicAdd(&bins[keys[threadIdx.x]], 1); }"),
    adding("for (int r = 0; r < 4; r++) { if (r) k<<<1, 64>>>(d); else cudaMemset(d, 0, 256); }"),
])  # fmt: skip
def test_uninitialized_accumulator(tmp_path, each):
    verify(tmp_path, "uninitialized-accumulator", each)


def maximum(start, step, **expected):
    return Case(
        f"__global__ void k(float *x, int n) {{ {start}; for (int i = 0; i < n; i++) {step}; }}", **expected
    )


@pytest.mark.parametrize("each", [
    maximum("float top = «FLT_MIN»", "top = fmaxf(top, x[i])", fixed="top = -FLT_MAX"),
    maximum("float top = «std::numeric_limits<float>::min()»", "if (x[i] > top) top = x[i]", fixed="<float>::lowest()"),
    maximum("float top = -«FLT_MIN»", "top = top < x[i] ? x[i] : top", fixed="top = -FLT_MAX"),
    maximum("float2 top = make_float2(«FLT_MIN», 0.f)", "top.x = max(x[i], top.x)"),
    maximum("int top = «-INFINITY»", "top = max(top, i)", says="`int` cannot hold"),
    Case(KERNEL + "float f(float *x) { return thrust::reduce(x, x + 8, «FLT_MIN», thrust::maximum<float>()); }"),
    maximum("float top = FLT_MIN", "top = fmaxf(top, fabsf(x[i]))"),
    maximum("float top = FLT_MIN", "{ float v = x[i] * x[i]; if (v > top) top = v; }"),
    maximum("float floor = FLT_MIN", "x[i] = 1 / fmaxf(x[i], floor)"),
    maximum("int top = std::numeric_limits<int>::min()", "top = max(top, i)"),
    maximum("float top = -FLT_MIN", "{ float a = fabsf(x[i]); top = fmaxf(top, a < 6.f ? a : top); }"),
])  # fmt: skip
def test_reduction_identity(tmp_path, each):
    verify(tmp_path, "reduction-identity", each)
