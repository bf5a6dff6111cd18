"""Correct code that looks like a fault, each beside the fault that it looks like."""

import pytest

from cuda_ls.flow.walk.inheritance import MAX_INHERITED
from tests.rules.test_threads import blocks, kernel
from tests.support import body, verify

ROUNDED = blocks("(n + 255) / 256")


@pytest.mark.parametrize("case", [
    kernel("if (x) x[i] = 1;", "k<<<(n + 255) / 256, 256>>>(NULL, keys, n);"),
    kernel("if (x) «x[i]» = 1;", ROUNDED),
    kernel("x[i] = 1;", f"while (n % 256) n++; {ROUNDED}"),
    kernel("x[i] = 1;", f"while (n % 256 != 0) ++n; {ROUNDED}"),
    kernel("x[i] = 1;", f"int m = n; n = 0; while (n < m) n += 256; {ROUNDED}"),
    kernel("x[i] = 1;", f"int m = n; for (n = 512; n < m; n += 256) {{}} {ROUNDED}"),
    kernel("x[i] = 1;", f"int m = n; n = 256; while (n < m) n *= 2; {ROUNDED}"),
    kernel("x[i] = 1;", f"int m = n; n = 1; while (n < m) n <<= 1; {ROUNDED}"),
    kernel("x[i] = 1;", f"n = padded(n, 256); {ROUNDED}", "int padded(int m, int step) { int n = 0; while (n < m) n += step; return n; }"),
    kernel("RETURN_IF_SPARE; x[i] = 1;", ROUNDED, '#include "unseen.h"'),
    kernel("RETURN_IF(i >= n); x[i] = 1;", ROUNDED, '#include "unseen.h"'),
    kernel("«x[i]» = 1; RETURN_IF(i >= n);", ROUNDED, '#include "unseen.h"'),
    kernel("step(); «x[i]» = 1;", ROUNDED, '#include "unseen.h"\n__device__ void step() { RETURN_IF_SPARE; }'),
    kernel("trace(i >= n); «x[i]» = 1;", ROUNDED, "__device__ void trace(bool);"),
])  # fmt: skip
def test_spare_threads(tmp_path, case):
    verify(tmp_path, "missing-bounds-check", case)


@pytest.mark.parametrize("statement", [
    "keys[0] = keys[0] | 1;",
    "keys[0] = ~4 & keys[0];",
    "«keys[0]» = keys[0] | (1 << t);",
    "«keys[0]» = (keys[0] + 1) & 7;",
    "«keys[0]» = keys[0] ^ 1;",
])  # fmt: skip
def test_setting_the_same_bits_is_no_race(tmp_path, statement):
    verify(tmp_path, "racy-update", kernel(statement, blocks(4)))


@pytest.mark.parametrize(("start", "result"), [
    ("FLT_MIN", "logf(top)"), ("FLT_MIN", "rsqrtf(top)"), ("FLT_MIN", "std::log2(top)"), ("«FLT_MIN»", "expf(top)"),
])  # fmt: skip
def test_a_floor_before_a_pole(tmp_path, start, result):
    loop = "for (int j = 0; j < n; j++) top = fmaxf(top, x[j]);"
    verify(tmp_path, "reduction-identity", kernel(f"float top = {start}; {loop} x[i] = {result};"))


@pytest.mark.parametrize(("product", "grid"), [
    ("blockIdx.x * blockDim.x", "blocks"), ("«blockIdx.x * blockDim.x»", "(n + 255) / 256"),
])  # fmt: skip
def test_one_launch_must_have_the_huge_grid(tmp_path, product, grid):
    code = f"""__global__ void k(char *x, size_t n) {{
        for (size_t i = {product} + threadIdx.x; i < n; i += (size_t)blockDim.x * gridDim.x) x[i] = 0;
    }}
    void f(char *x, size_t n, int blocks) {{ k<<<{grid}, 256>>>(x, n); k<<<1, 256>>>(x, blocks); }}"""
    verify(tmp_path, "index-overflow", code)


@pytest.mark.parametrize(("loop", "count"), [("for", "extent.width"), ("«for»", "n")])
def test_an_extent_is_short(tmp_path, loop, count):
    code = f"""__global__ void k(char *x, size_t n) {{
        {loop} (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) x[i] = 0;
    }}
    void f(char *x, size_t n, cudaArray_t array) {{
        cudaExtent extent;
        cudaArrayGetInfo(0, &extent, 0, array);
        k<<<64, 256>>>(x, {count});
    }}"""
    verify(tmp_path, "index-overflow", code)


def test_an_allocation_that_was_left_out_of_a_callees_loop(tmp_path):
    copies = "cudaMemset(other, 0, 4);" * MAX_INHERITED
    before = """__global__ void k(float *x) { x[0] = 1; }
    void once() { float *x; cudaMalloc(&x, 4); k<<<1, 1>>>(x); cudaFree(x); }
    void repeat(int n) { for (int i = 0; i < n; i++) once(); }"""
    verify(
        tmp_path, "use-after-free", body(f"float *other; cudaMalloc(&other, 4); {copies} repeat(n);", before)
    )


@pytest.mark.parametrize("statements", [
    "k<<<1, 1>>>(x); if (cub::DeviceScan::InclusiveSum(scratch, bytes, x, x, n)) abort();",
    "«k»<<<1, 1>>>(x); cub::DeviceScan::InclusiveSum(scratch, bytes, x, x, n);",
])  # fmt: skip
def test_cub_reports_a_refused_launch(tmp_path, statements):
    before = "#include <cub/cub.cuh>\n__global__ void k(int *x) {}\nint *x; void *scratch; size_t bytes;"
    verify(tmp_path, "unchecked-launch", body(statements, before))


def test_a_template_with_too_few_parameters_is_not_the_one_launched(tmp_path):
    loop = "for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) x[i] = 0;"
    code = f"""template <bool A> __global__ void k(char *x, size_t n) {{}}
    template <bool A, bool B> __global__ void k(char *x, size_t n) {{ {loop} }}
    void f(char *x, int n) {{ k<true, true><<<64, 256>>>(x, n); }}"""
    verify(tmp_path, "index-overflow", code)


@pytest.mark.parametrize("statements", [
    "memory[t] = 0; sums[t] += x[i];", "*memory = 0; sums[0] += x[i];", "«memory[t]» += x[i];",
])  # fmt: skip
def test_a_write_through_an_object_that_converts_to_a_pointer(tmp_path, statements):
    before = """struct Shared {
        __device__ operator float *() { extern __shared__ float all[]; return all; }
        __device__ operator const float *() const { extern __shared__ float all[]; return all; }
    };"""
    case = kernel(f"Shared memory; float *sums = memory; {statements}", before=before)
    verify(tmp_path, "uninitialized-accumulator", case)
