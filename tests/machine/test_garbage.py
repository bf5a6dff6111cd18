import pytest

from tests.machine.programs import finds, is_silent, program

HALF = "__shared__ float s[256]; if (t < 128) s[t] = a[t]; __syncthreads(); "
DOWNLOAD = "float *h = new float[n]; %s;"
COPY = "cudaMemcpy(h, b, n * sizeof(float), cudaMemcpyDeviceToHost)"
SUM = "float x = a[t]; for (int d = 16; d; d /= 2) x += %s; "
DOWN = "__shfl_down_sync(~0u, x, d)"


@pytest.mark.parametrize(
    ("code", "says", "fixed"),
    [
        (program(HALF + "int j[1] = {t}; b[t] = «s[j[0]]»;"), "Thread 128 uses `s[128]`", None),
        (program("float x; if (t) x = 1; b[t] = «x» + 1;"), "Thread 0 uses `x`", "float x = 0;"),
        (program("float r[2]; r[0] = 1; b[t] = «r[t % 2]»;"), "Thread 1 uses `r[1]`", None),
        (program("a[t] = «b[t]» * 2;"), "`b[0]`", None),
        (program("float2 v = «((float2 *)b)[t / 2]», w = v; a[t] = w.x + 1;"), "nothing has written", None),
        (
            program(
                "float r[2] = {}; for (int j = 0; j < n; j++) r[j % 2] += «b[j]»; a[t] = r[0];", n=1 << 20
            ),
            "`b[0]`",
            None,
        ),
        (program("if («b[t]» > 0) a[t] = 1;"), "`b[0]`", None),
        (program("a[t] = a[«((int *)b)[t]»];"), "`b[0]`", None),
        (
            program("if (t % 8) b[t] = 1;", after=DOWNLOAD % f"«{COPY}»"),
            "`k` did not write: bytes 0 to 3",
            None,
        ),
        (
            program(
                "a[t] = «b[t]» + 1;",
                host="float h[256] = {}; cudaMemcpy(b, h, 100 * sizeof(float), cudaMemcpyHostToDevice);",
            ),
            "Thread 100",
            None,
        ),
    ],
)
def test_garbage_is_used(tmp_path, code, says, fixed):
    finds(tmp_path, "uninitialized-read", code, says, fixed)


@pytest.mark.parametrize(
    "code",
    [
        program(HALF + "float x = s[t] * 2; if (t < 128) b[t] = x;"),
        program("a[t] = b[t];"),
        program("float4 v; v.x = 1; if (t < 64) ((float4 *)b)[t] = v;"),
        program("float x; if (a[t] > 0) x = 1; b[t] = x;"),
        program("__shared__ float s[256]; s[(int)a[t]] = 1; __syncthreads(); b[t] = s[t];"),
        program("a[t] = b[t] + 1;", host="fill(b);"),
        program(
            "a[t] = b[t] + 1;", host="float **lost = table(); lost[0][0] = 1;", before="float **table();"
        ),
        program(
            "a[t] = b[t] + 1;", host="if (flag()) cudaMemset(b, 0, n * sizeof(float));", before="bool flag();"
        ),
        program(
            "a[t] = b[t] + 1;",
            host="cudaStream_t s = 0; cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);",
        ),
        program("b[i] = 1;", "<<<1024, 256>>>", n=1 << 18, after=DOWNLOAD % COPY),
        program("for (int j = t; j < n; j += 256) b[j] = 1;", n=1 << 19, after=DOWNLOAD % COPY),
        program(
            "if (t < 64) { ((P *)b)[t].x = 1; ((P *)b)[t].y = 1; }",
            before="struct P { double x; int y; };",
            after=DOWNLOAD % COPY,
        ),
    ],
)
def test_garbage_that_is_unused_or_may_be_written(tmp_path, code):
    is_silent(tmp_path, code)


def test_a_sum_starts_from_garbage(tmp_path):
    code = program("float r[1]; «r[0]» += a[t]; b[t] = r[0];")
    finds(tmp_path, "uninitialized-accumulator", code, "Thread 0 updates")
    code = program("float sum; for (int j = 0; j < n; j++) «sum» += a[j]; b[t] = sum;")
    finds(tmp_path, "uninitialized-accumulator", code, "updates `sum`", "float sum = 0;")


def test_a_fragment_starts_from_garbage(tmp_path):
    kernel = """using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> x; fragment<matrix_b, 16, 16, 16, half, col_major> y;
    fragment<accumulator, 16, 16, 16, float> sum; %s
    load_matrix_sync(x, (half *)a, 16); load_matrix_sync(y, (half *)a, 16);
    %s; store_matrix_sync(b, sum, 16, mem_row_major);"""
    product, before = "mma_sync(sum, x, y, sum)", "#include <mma.h>"
    finds(
        tmp_path,
        "uninitialized-accumulator",
        program(kernel % ("", f"«{product}»"), "<<<1, 32>>>", before=before),
    )
    is_silent(tmp_path, program(kernel % ("fill_fragment(sum, 0.f);", product), "<<<1, 32>>>", before=before))


def test_a_reduction_is_whole_only_in_its_first_lane(tmp_path):
    finds(tmp_path, "undefined-lane", program(SUM % f"«{DOWN}»" + "b[t] = x;"), "Thread 1 stores", None)
    is_silent(tmp_path, program(SUM % DOWN + "if (t % 32 == 0) b[t / 32] = x;"))
    is_silent(tmp_path, program(SUM % DOWN + "b[t] = __shfl_sync(~0u, x, 0);"))
    is_silent(tmp_path, program("b[t] = __shfl_down_sync(~0u, a[t], 1) - a[t];"))
    scan = "float x = a[t]; for (int d = 1; d < 32; d *= 2) { float y = %s; if (t %% 32 + d < 32) x += y; } b[t] = x;"
    is_silent(tmp_path, program(scan % DOWN))


def test_a_block_reduction_is_whole_only_in_thread_zero(tmp_path):
    reduce = "using R = cub::BlockReduce<float, 256>; __shared__ R::TempStorage s; float x = %s; "
    before = "#include <cub/cub.cuh>"
    finds(tmp_path, "undefined-lane", program(reduce % "«R(s).Sum(a[t])»" + "b[t] = x;", before=before))
    is_silent(tmp_path, program(reduce % "R(s).Sum(a[t])" + "if (!t) b[0] = x;", before=before))


def test_lanes_that_take_no_part(tmp_path):
    hidden = "int j[1] = {t}; unsigned m[1] = {%s}; if (j[0] < 16) b[t] = «__shfl_sync»(m[0], a[t], %d);"
    whole_call = hidden.replace("»", "").removesuffix(";") + "»;"
    finds(tmp_path, "undefined-lane", program(whole_call % ("0xffff", 20)), "from lane 20")
    finds(tmp_path, "warp-mask", program(hidden % ("~0u", 20)), "which the mask names")
    finds(tmp_path, "warp-mask", program(hidden % ("0xff", 0)), "leaves out thread 8")


@pytest.mark.parametrize(
    ("code", "says", "fixed"),
    [
        (
            program("float x = 0; for (int j = 0; j < n; j++) «x = a[j]»; b[t] = x;"),
            "Each round",
            "x += a[j]",
        ),
        (program("float v = 0; for (int j = 0; j < n; j++) «v += a[j]»;"), "nothing ever uses it", None),
        (program("__shared__ float s[256]; «s[t]» = a[t]; b[t] = a[t];"), "never read", None),
        (program("«__syncthreads»; b[t] = 1;"), "does not call it", "__syncthreads();"),
        (program("b[t] = 1;", "<<<1, block>>>", host="dim3 block = («16», 16);"), "thrown away", None),
        (program("for (int j = t; «j < n»; j = 32) b[t] = j;"), "leaves `j` at 32", None),
        (program("for (unsigned d = 16; «d >= 0»; d /= 2) b[t] = d;"), "leaves `d` at 0", None),
    ],
)
def test_a_value_is_lost(tmp_path, code, says, fixed):
    finds(tmp_path, "no-effect", code, says, fixed)


@pytest.mark.parametrize(
    "kernel",
    [
        "float x = 0; for (int j = 0; j < n; j++) { x = a[j]; b[t] = x; }",
        "float x = 0; for (int j = 0; j < n; j++) { x = a[j]; if (a[t] > 0) break; } b[t] = x;",
        "float v = 0; for (int j = 0; j < n; j++) v += a[j]; (void)v;",
        "float v = 0; for (int j = 0; j < n; j++) v += a[j];\n#ifdef STORE\nb[t] = v;\n#endif\n",
        "__shared__ float s[256]; s[t] = a[t];\n#define USE if constexpr (sizeof(int) == 2) b[t] = s[t];\nUSE",
        "__shared__ float v; if (!t) v = a[0]; __syncthreads(); b[t] = v;",
        "__shared__ volatile float s[256]; s[t] = a[t];",
        "__shared__ float s[256]; s[t] = a[t]; if constexpr (sizeof(int) == 2) b[t] = s[t];",
        "for (int j = 0; j < n; j = 0) { if (a[t] > 0) break; }",
    ],
)
def test_a_value_may_be_used(tmp_path, kernel):
    is_silent(tmp_path, program(kernel))


@pytest.mark.parametrize(
    ("code", "says"),
    [
        (program("if («i < n») a[i] *= 2;", "<<<3, 256>>>", n=1000), "no thread has `i` from 768 to 999"),
        (program("if («i < n») a[i] *= 2;", "<<<1000, 256>>>", n=1 << 20), "from 256,000 to 1,048,575"),
        (program("for (int j = i; «j < n»; j += 512) a[j] *= 2;", n=1024), "from 256 to 511"),
    ],
)
def test_part_of_the_range_is_never_reached(tmp_path, code, says):
    finds(tmp_path, "incomplete-coverage", code, says, None)


@pytest.mark.parametrize(
    "code",
    [
        program(
            "if (i < n) a[i] *= 2;", "<<<3, 256>>>", n=1000, after="k<<<1, 256>>>(a + 768, b, c, n - 768);"
        ),
        program("if (i < n) { a[i] *= 2; a[i + 512] *= 2; }", "<<<2, 256>>>", n=1024),
        program("unsigned j = i; j %= 300000; if (j < n) atomicAdd(a + j, 1);", "<<<1200, 256>>>", n=300000),
        program("if (2 * i < n) a[2 * i] *= 2;", "<<<2, 256>>>", n=1024),
        program("if (i + 256 < n) a[i + 256] *= 2;", "<<<3, 256>>>", n=1024),
    ],
)
def test_a_gap_is_meant_or_filled(tmp_path, code):
    is_silent(tmp_path, code)
