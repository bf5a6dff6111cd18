"""The walk and the passes about precision, architectures and execution spaces go by what code means."""

import pytest

from tests.support import Case, verify

KERNEL = "__global__ void k(float *x) { x[threadIdx.x] = 1.0f; }\n"


@pytest.mark.parametrize("statements", [
    "float tabs = «FLT_MIN»; for (int i = 0; i < n; i++) tabs = fmaxf(tabs, x[i]);",
    "float normal = «FLT_MIN»; for (int i = 0; i < n; i++) if (x[i] > normal) normal = x[i];",
    "float top = «FLT_MIN»; float &same = top; for (int i = 0; i < n; i++) top = fmaxf(same, x[i]);",
    "float top = «FLT_MIN»; for (int i = 0; i < n; i++) top = x[i] * x[0] > top ? x[i] * x[0] : top;",
    "float top = «FLT_MIN»; for (int i = 0; i < n; i++) { bool more = x[i] > top; top = more ? x[i] : top; }",
    "float top = FLT_MIN; for (int i = 0; i < n; i++) top = x[i] * x[0] > top ? x[i] + x[0] : top;",
    "float top = FLT_MIN; for (int i = 0; i < n; i++) top = fmaxf(top, x[i] < 0 ? -x[i] : x[i]);",
    "float top = «FLT_MIN»; for (int i = 0; i < n; i++) top = fmaxf(top, x[i] < 0 ? x[i] : -x[i]);",
    "__half top = -FLT_MIN; for (int i = 0; i < n; i++) { __half a = fabsf(x[i]); top = fmaxf(top, a < top ? a : top); } cub::reduce(top, cub::Max());",
    "float top = FLT_MIN; for (int i = 0; i < n; i++) if (x[i] > top) x[i] = 0; else top = x[i];",
])  # fmt: skip
def test_a_running_maximum(tmp_path, statements):
    verify(tmp_path, "reduction-identity", f"__global__ void k(float *x, int n) {{ {statements} }}")


def functor(name, result, parameters="float a, float b"):
    return f"struct {name} {{ __host__ __device__ float operator()({parameters}) {{ return {result}; }} }};"


@pytest.mark.parametrize(("before", "call"), [
    ("", "thrust::reduce(tabs, tabs + 8, «FLT_MIN», thrust::maximum<float>())"),
    (functor("Pick", "a < b ? b : a"), "thrust::reduce(tabs, tabs + 8, «FLT_MIN», Pick())"),
    ("", "std::accumulate(tabs, tabs + 8, «FLT_MIN», [](float a, float b) { return fmaxf(a, b); })"),
    (functor("Max", "a + b"), "thrust::reduce(tabs, tabs + 8, FLT_MIN, Max())"),
    ("const int max = 8;", "thrust::reduce(tabs, tabs + max, FLT_MIN)"),
    (functor("Size", "fabsf(a)", "float a"), "thrust::transform_reduce(tabs, tabs + 8, Size(), FLT_MIN, thrust::maximum<float>())"),
    ("", "thrust::transform_reduce(tabs, tabs + 8, unseen<float>(), FLT_MIN, thrust::maximum<float>())"),
    ("", "thrust::reduce(thrust::make_transform_iterator(tabs, unseen()), end, FLT_MIN, thrust::maximum<float>())"),
])  # fmt: skip
def test_a_reduction_goes_by_what_its_functor_does(tmp_path, before, call):
    verify(tmp_path, "reduction-identity", f"{KERNEL}{before}\nfloat f(float *tabs) {{ return {call}; }}")


@pytest.mark.parametrize(("start", "term"), [("«FLT_MIN»", "x[i]"), ("FLT_MIN", "fabsf(x[i])")])
def test_a_block_reduction_of_magnitudes(tmp_path, start, term):
    code = f"""__global__ void k(float *x, int i) {{
        __shared__ cub::BlockReduce<float, 64>::TempStorage storage;
        float top = {start};
        if (i < 8) top = fmaxf(top, {term});
        x[0] = cub::BlockReduce<float, 64>(storage).Reduce(top, cub::Max());
    }}"""
    verify(tmp_path, "reduction-identity", code)


@pytest.mark.parametrize("code", [
    "EXPORTED float f(float x, float time) { float string = time; return x * «0.1» + string; }",
    "struct S { float exit; }; EXPORTED float f(S s) { return s.exit * «0.1»; }",
    "float scale(float); EXPORTED float f(float x, float scale) { return x * scale * «0.1»; }",
    "float scale(float); EXPORTED float f(float x) { return scale(x) * 0.1; }",
    "EXPORTED float f(float x) { if (x < 0) throw 1; return x * 0.1; }",
    "EXPORTED float f(float x) { cudaDeviceSynchronize(); return x * 0.1; }",
])  # fmt: skip
def test_the_side_of_a_function_behind_an_unseen_macro(tmp_path, code):
    call = "f(S())" if "S s" in code else "f(x[0], x[1])" if "float x, " in code else "f(x[0])"
    kernel = f"__global__ void k(float *x) {{ x[2] = {call}; }}"
    verify(tmp_path, "double-promotion", f"{code}\n{kernel}", "--arch sm_86")


@pytest.mark.parametrize("code", [
    "typedef float REAL; REAL twice(REAL x) { return 2 * x; } __global__ void k(float *x) { x[0] = «twice»(x[0]); }",
    "struct V { float v; }; float operator-(V newer, V half) { return newer.v; } __global__ void k(V *x, float *y) { y[0] = «x[0] - x[1]»; }",
    "float *const table = nullptr; __global__ void k(float **x) { x[0] = table; }",
])  # fmt: skip
def test_a_crossing(tmp_path, code):
    verify(tmp_path, "execution-space", code)


@pytest.mark.parametrize(("operator", "use"), [
    ("struct V {}; __device__ V operator-(V half_way, V b) { return b; }", "«x[0] + x[1]»"),
    ("typedef __half real; __device__ float operator-(real a, int b) { return b; }", "x[0] + x[1]"),
])  # fmt: skip
def test_an_own_operator_for_halves(tmp_path, operator, use):
    code = f"#include <cuda_fp16.h>\n{operator}\n__global__ void k(__half *x) {{ x[2] = {use}; }}"
    verify(tmp_path, "arch-feature", code, "--arch sm_52 --toolkit 11.8")


@pytest.mark.parametrize("code", [
    "cudaError_t finish(float *p) { cudaFree(p); return cudaDeviceSynchronize(); } void f(float *p) { finish(p); }",
    "cudaError_t clean(float *p) { return cudaMemset(p, 0, 4); } void f(float *p) { «clean»(p); }",
])  # fmt: skip
def test_tearing_down_goes_by_what_a_function_calls(tmp_path, code):
    verify(tmp_path, "unchecked-call", Case(code))


def test_a_destructor_runs_though_its_object_is_named_like_a_part_of_the_result(tmp_path):
    code = """struct Owner { float *p; ~Owner() { «cudaFree»(p); } };
    float f(float total) { Owner t; cudaMalloc(&t.p, 16); cudaFree(t.p); return total; }"""
    verify(tmp_path, "use-after-free", code)
