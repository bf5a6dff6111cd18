"""Verdicts about errors, streams and kernels follow from what code does, not from how it is spelled."""

import pytest

from tests.support import Case, body, verify

SYNC = "cudaDeviceSynchronize()"
REPORT = "if (cudaGetLastError()) exit(1);"
KERNEL = "__global__ void k(float *x) { x[threadIdx.x] = 1.0f; }\n"


@pytest.mark.parametrize("case", [
    body("cudaSetDevice(0); look();", f"void look() {{ (void){SYNC}; {REPORT} }}"),
    body("cudaSetDevice(0); look();", f"void inner() {{ {REPORT} }} void look() {{ inner(); }}"),
    body("«cudaSetDevice»(0); check();", f"void check() {{ (void)cudaEventRecord(event); {REPORT} }}"),
    body("«cudaSetDevice»(0); check();", 'void check() { LOG_INFO("done"); }'),
    Case(body("«cudaSetDevice»(0);", "void die(cudaError_t e, const char *pipeline) { if (e) abort(); }"), fixed='die(cudaSetDevice(0), "cudaSetDevice");'),
    Case(body("«cudaSetDevice»(0);", '#define MUST(x) do { if (x) { puts("assert"); exit(1); } } while (0)'), fixed="MUST(cudaSetDevice(0));"),
    Case(body("if (n) «cudaSetDevice»(0); else n++;", "#define MUST(x) do { if (x) exit(1); } while (0);"), fixed="{ MUST(cudaSetDevice(0)); } else"),
    Case(body("if (n) «cudaSetDevice»(0); else n++;", 'void die(int e, const char *s) { if (e) exit(1); }\n#define MUST(x) die(x, ";")'), fixed="if (n) MUST(cudaSetDevice(0)); else"),
])  # fmt: skip
def test_unchecked_call(tmp_path, case):
    verify(tmp_path, "unchecked-call", case)


@pytest.mark.parametrize("case", [
    f"{KERNEL}void operator_norm(float *x) {{ «k»<<<1, 1>>>(x); }}",
    f"{KERNEL}struct S {{ void operator()(float *x) {{ k<<<1, 1>>>(x); }} }};",
    f'{KERNEL}void run(float *x) {{ «k»<<<1, 1>>>(x); }}\nconst char *names[] = {{"run"}};',
    f"{KERNEL}void run(float *x) {{ k<<<1, 1>>>(x); }}\nStep steps[] = {{run}};",
])  # fmt: skip
def test_unchecked_launch(tmp_path, case):
    verify(tmp_path, "unchecked-launch", case)


def with_stream(statements, before="", **expected):
    return Case(
        f"{KERNEL}{before}\nvoid f(float *x, size_t bytes, cudaStream_t s) {{ {statements} }}", **expected
    )


@pytest.mark.parametrize("case", [
    with_stream("int upstream = 64; «cub::DeviceReduce::Sum(x, bytes, x, x, upstream)»;"),
    with_stream("Queue q; cub::DeviceReduce::Sum(x, bytes, x, x, 64, q, false);"),
    with_stream("View v; cub::DeviceReduce::Sum(x, bytes, x, x, 64, v);", "struct View { operator cudaStream_t() const; };"),
    with_stream("k<<<1, 1, 0, s>>>(x); float *DeviceToDevice = x; «cudaMemcpy»(DeviceToDevice, x, 4, cudaMemcpyDeviceToHost);", fixed=None),
    with_stream("«cudaMemcpy»(x, x + 1, 4, (cudaMemcpyDeviceToDevice));", fixed="cudaMemcpyAsync(x, x + 1, 4, (cudaMemcpyDeviceToDevice), s)"),
    f"{KERNEL}void f(atlas::Tensor t, float *x) {{ k<<<1, 64>>>(x); }}",
    f"// Ported from torch/nn.\n{KERNEL}void f(Tensor t, float *x) {{ k<<<1, 64>>>(x); }}",
    f"#include <torch/all.h>\n{KERNEL}void f(Tensor t, float *x) {{ «k»<<<1, 64>>>(x); }}",
])  # fmt: skip
def test_wrong_stream(tmp_path, case):
    verify(tmp_path, "wrong-stream", case)


def bound(launched, bindings, **expected):
    op = f"void op(at::Tensor x) {{ int n = 1; {launched}<<<n, 64>>>(x.data_ptr<float>()); }}"
    return Case(f"{KERNEL}{op}\n{bindings}", **expected)


@pytest.mark.parametrize("case", [
    bound("«k»", 'int my_call_guard; PYBIND11_MODULE(ext, m) { m.def("op", &op); }', fixed="{ const c10::cuda::CUDAGuard device_guard(x.device()); int n"),
    bound("«k»", 'TORCH_LIBRARY_IMPL(ext, CUDA, m) { m.impl("op", TORCH_FN(op)); }'),
    bound("k", 'PYBIND11_MODULE(ext, m) { m.def("op", &op, py::call_guard<OnDevice>()); }'),
    bound("k", 'PYBIND11_MODULE(ext, m) { m.def("other", &other, "Like op but slower"); }'),
    bound("k", 'PYBIND11_MODULE(ext, m) { m.def("op", [](at::Tensor x) { enter(x); op(x); }); }'),
])  # fmt: skip
def test_missing_device_guard(tmp_path, case):
    verify(tmp_path, "missing-device-guard", case)


INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"


def launched(device, host, before="", **expected):
    kernel = f"__global__ void k(float *x, int n) {{ {INDEX} {device} }}"
    return Case(f"{before}\n{kernel}\nvoid f(float *x, int n, int m) {{ {host} }}", **expected)


CLEAR = "if (i < n) x[i] = 0;"


@pytest.mark.parametrize("case", [
    launched(f'printf("gridDim"); int my_gridDim = 0; {CLEAR}', "k<<<«n / 256», 256>>>(x, n);"),
    launched(f"{CLEAR} if (i == 0) for (int j = gridDim.x * 256; j < n; j++) x[j] = 0;", "k<<<n / 256, 256>>>(x, n);"),
    launched(f"{CLEAR} for (int j = i; j < 9000; j += step()) x[j] = 1;", "k<<<n / 256, 256>>>(x, n);", "__device__ int step() { return blockDim.x * gridDim.x; }"),
    launched(CLEAR, "int count = read(); k<<<count / 256, 256>>>(x, count); update(count); finish(count % 256);"),
    launched(CLEAR, 'printf("n %d", n); int len = m; len = len % 2; k<<<«n / 256», 256>>>(x, n);'),
    launched(CLEAR, "int ceiling = «n / 256»; k<<<ceiling, 256>>>(x, n);", says="multiple. Round up"),
    launched(CLEAR, "k<<<«(n >> 1) / 256», 256>>>(x, n >> 1);", fixed="((n >> 1) + 256 - 1) / 256"),
])  # fmt: skip
def test_grid_truncation(tmp_path, case):
    verify(tmp_path, "grid-truncation", case)


def test_a_verdict_that_goes_by_a_name_says_so(tmp_path):
    swapped = launched(
        CLEAR, "int threads = 256, blocks = m; «k»<<<threads, blocks>>>(x, n);", says="by their names"
    )
    verify(tmp_path, "launch-swapped", swapped)


def wide(statements, head="", **expected):
    return Case(f"{head} __global__ void k(float *x, size_t n) {{ {statements} }}", **expected)


PRODUCT = "«blockIdx.x * blockDim.x» + threadIdx.x"


@pytest.mark.parametrize("case", [
    wide(f'size_t i = {PRODUCT}; if (i < n) printf("gridDim");'),
    wide(f"int i = {PRODUCT}; {CLEAR}", "template <int N, class T = Box<1, int>>"),
    wide(f"const unsigned int i = {PRODUCT}; {{ int i = 0; }} {CLEAR}", fixed="const long long i = static_cast"),
    wide(f"unsigned const i = {PRODUCT}; {CLEAR}", fixed="long long const i = static_cast"),
    wide(f"int j = 0, i = {PRODUCT}; {CLEAR}", fixed=None),
])  # fmt: skip
def test_index_overflow(tmp_path, case):
    verify(tmp_path, "index-overflow", case)


@pytest.mark.parametrize(("rule", "case"), [
    ("racy-update", launched("«x[0]» = x[0] + i - n;", "k<<<1, 64>>>(x, n);", fixed="atomicAdd(&x[0], i - n);")),
    ("racy-update", launched("«x[0]» = x[0] + i > n;", "k<<<1, 64>>>(x, n);", fixed=None)),
    ("racy-update", launched("float old = («x[0]» += i);", "k<<<1, 64>>>(x, n);", fixed=None)),
    ("stride-loop-index", launched('for (int j = i; j < n; j += blockDim.x * gridDim.x) { «x[i]» = j; puts("x[i]"); }', "", fixed='x[j] = j; puts("x[i]")')),
    ("divergent-barrier", launched("if (i < n) { { int v = 1; } «__syncthreads»(); int v = 2; x[i] = v; }", "", fixed="if (i < n) { int v")),
    ("divergent-barrier", launched("if (i < n) { --n; «__syncthreads»(); x[i] = 0; }", "", fixed=None)),
    ("divergent-barrier", launched("if (n > 999) x[0] = 0; else if (i < n) { «__syncthreads»(); x[i] = 0; }", "", fixed=None)),
])  # fmt: skip
def test_fixes_in_kernels_edit_the_tree(tmp_path, rule, case):
    verify(tmp_path, rule, case, "--arch sm_86")
