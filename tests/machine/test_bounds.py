import re

import pytest

from tests.machine.programs import finds, is_silent, program, witnesses
from tests.support import check_text

TILE = "__shared__ float s[16][16]; s[t / 16][t % 16] = a[t]; __syncthreads();"


@pytest.mark.parametrize(
    ("code", "says", "fixed"),
    [
        (program("b[t] = «a[t - 1]»;"), "Thread 0 reads `a[-1]`, before the start", None),
        (
            program("float x = 0; for (int j = 0; j <= n; j++) x += «a[j]»; b[t] = x;"),
            "`j <= n` lets 256",
            "j < n",
        ),
        (program("float r[4] = {}; «r[t % 5]» = a[t]; b[t] = r[0];"), "Thread 4 writes `r[4]`", None),
        (program(TILE + "b[t] = «s[t / 32][t % 16 + 1]»;"), "index 16 in a dimension of 16", None),
        (
            program("float *row = a + 128; b[t] = «row[t]»;"),
            "element 256 of the array that `row` points",
            None,
        ),
        (program("b[t] = «((float4 *)a)[t + 1].x»;"), "Thread 63 reads", None),
        (program("float *p = t % 2 ? a : b + 1; «p[t + (t == 254)]» = 1;"), "Thread 254", None),
        # The last block of a grid that is too large to run whole.
        (program("b[i] = «a[i + 1]»;", "<<<16384, 256>>>", n=1 << 22), "Thread 255 of block 16383", None),
        # The last round of a loop that is too long to run whole.
        (program("for (int j = t; j < n; j += 256) b[j] = «a[j + 1]»;", n=1 << 22), "`a[4194304]`", None),
        (
            program("for (float *p = a + t; p < a + n; p += 256) b[t] = «p[1]»;", n=1 << 22),
            "Thread 255",
            None,
        ),
        # Indices that the host computed.
        (
            program(
                "b[t] = «a[c[t]]»;",
                host="int *h = new int[n]; for (int j = 0; j < n; j++) h[j] = j + 1;"
                "cudaMemcpy(c, h, n * sizeof(int), cudaMemcpyHostToDevice);",
            ),
            "`a[256]`",
            None,
        ),
        (
            program(
                "b[t] = «a[c[t]]»;",
                before="#include <vector>",
                host="std::vector<int> h; for (int j = 0; j < n; j++) h.push_back(j ? h[j - 1] + 1 : 1);"
                "cudaMemcpy(c, h.data(), n * sizeof(int), cudaMemcpyHostToDevice);",
            ),
            "`a[256]`",
            None,
        ),
        (
            program(
                "b[t] = «a[c[t]]»;",
                host="int h[256]; for (int j = 0; j < n; j++) h[j] = rand() % (2 * n);"
                "cudaMemcpy(c, h, sizeof h, cudaMemcpyHostToDevice);",
            ),
            "past the end",
            None,
        ),
        # One launch's output is the next one's input.
        (
            program(
                "b[t] = «a[c[t]]»;",
                before="__global__ void up(int *c) { c[threadIdx.x] += threadIdx.x + 1; }",
                host="up<<<1, 256>>>(c);",
            ),
            "`a[256]`",
            None,
        ),
        (program("«b[atomicAdd(c, 1) + 1]» = 1;"), "Thread 255 writes `b[256]`", None),
    ],
)
def test_an_overrun_has_a_witness(tmp_path, code, says, fixed):
    finds(tmp_path, "out-of-bounds", code, says, fixed)


@pytest.mark.parametrize(
    "code",
    [
        program("b[t] = t > 0 ? a[t - 1] : 0;"),
        program("b[t] = t + 1 < n && a[t + 1] > 0;"),
        program(TILE + "b[t] = s[0][t];"),
        program(TILE + "b[t] = (&s[0][0])[255 - t];"),
        program("b[t] = a[(int)a[t] + 300];"),
        program("if (a[t] > 0) b[t] = a[t + 1];"),
        program("if (a[t] > 0) return; b[t] = a[t + 1];"),
        program("int j = t + 1; if (a[t] > 0) j = 0; b[t] = a[j];"),
        program("for (int j = 0; j < 1000; j++) { if (a[t] > j) break; b[t] = a[j]; }"),
        program("int j = 0; for (int r = 0; r < 1000000; r++) { b[t] = a[j]; if (++j == n) j = 0; }"),
        program("float *end = a + n; if (a + t < end) b[t] = end[-1];"),
        program(
            "R *r = (R *)a; if (t < 200) b[t] = r->items[t];", before="struct R { int n; float items[1]; };"
        ),
        "__global__ void k(float *a) { a[threadIdx.x - 1] = 0; }\nvoid run(float *a) { k<<<1, 256>>>(a + 1); }",
    ],
)
def test_no_alarm_rests_on_an_unknown_or_on_padding(tmp_path, code):
    is_silent(tmp_path, code)


def test_the_specific_rules_take_the_witness(tmp_path):
    spare = program("b[i] = a[i];", "<<<2, 256>>>", n=300)
    assert "Thread 44 of block 1 reads `a[300]`" in witnesses(tmp_path, spare)
    hidden = "int at[1] = {t}; %s; «s[at[0]]» = a[t]; b[t] = s[t];"
    at_launch = re.sub("[«»]", "", program(hidden % "__shared__ float s[128]")).replace("k<<<", "«k»<<<")
    finds(tmp_path, "block-shape", at_launch, "indexed up to 255")
    finds(
        tmp_path, "shared-size", program(hidden % "extern __shared__ float s[]", "<<<1, 256, 512>>>"), "third"
    )
    code = program("int at[1] = {i}; «b[at[0]]» = 1;", "<<<2, 256>>>", n=300)
    finds(tmp_path, "missing-bounds-check", code, "Thread 44 of block 1")


def test_an_array_that_trips_two_kernels_is_one_finding(tmp_path):
    other = "__global__ void first(float *a) { «a[threadIdx.x + 2]» = 1; }"
    finds(tmp_path, "out-of-bounds", program("b[t] = a[t + 3];", before=other, host="first<<<1, 256>>>(a);"))


def test_the_last_of_many_chunks_is_run(tmp_path):
    kernel = "__global__ void part(float *x) { for (int j = 0; j < 60; j++) «x[blockIdx.x * 256 + threadIdx.x + 1]» = j; }"
    host = "for (int p = 0; p < 4; p++) part<<<128, 256>>>(a + p * 32768);"
    finds(tmp_path, "out-of-bounds", program("", n=1 << 17, before=kernel, host=host))


def test_a_fill_may_lose_the_array_that_it_fills(tmp_path):
    host = (
        "int *h = new int[9000]; for (int j = 0; j < 9000; j++) { h[j] = j; if (j > 5000) h[clock()] = 0; }"
    )
    is_silent(tmp_path, program("b[t] = 1;", host=host))


def test_a_product_wraps(tmp_path):
    def rows(index, n):
        kernel = f"int row = blockIdx.x; if (!t) a[{index}] = 0;"
        return program(kernel, "<<<n, 32>>>", n=n).replace("&a, n *", "&a, sizeof(char) * n * n *")

    finds(tmp_path, "index-overflow", rows("«row * n»", 50_000), "49,999 * 50,000", None)
    is_silent(tmp_path, rows("row * n", 40_000))
    is_silent(tmp_path, rows("(size_t)row * n", 50_000))
    is_silent(tmp_path, rows("(unsigned)row * 1000003 % n * 0 + row", 50_000))


def test_null(tmp_path):
    code = program("float *p = a; if (t == 3) p = 0; b[t] = «p[t]»;")
    finds(tmp_path, "null-dereference", code, "Thread 3 reads through `p`", None)
    is_silent(tmp_path, program("float *p = a; if (t == 3) p = 0; b[t] = p ? p[t] : 0;"))


def test_a_mask_of_floats_decides_a_branch(tmp_path):
    host = "float *h = new float[n]; for (int j = 0; j < n; j++) h[j] = j % 5; cudaMemcpy(a, h, n * sizeof(float), cudaMemcpyHostToDevice);"
    finds(tmp_path, "null-dereference", program("float *p = b; if (a[t] == 0) p = 0; «p[t]» = 1;", host=host))


def test_alignment(tmp_path):
    code = program(
        "if (t < 8) b[t] = «((float4 *)(a + 2))[t]».x + 1; if (t < 8) ((float4 *)c)[t] = ((float4 *)a)[t];"
    )
    is_silent(tmp_path, code.replace("«", "").replace("»", ""))
    wide = program("if (t < 8) ((float4 *)b)[t] = «((float4 *)(a + 2))[t]»;")
    finds(tmp_path, "misaligned-access", wide, "16 bytes at byte 8", None)
    is_silent(
        tmp_path,
        program("if (t < 8 && (size_t)(a + 2) % 16 == 0) ((float4 *)b)[t] = ((float4 *)(a + 2))[t];"),
    )
    is_silent(tmp_path, program("float4 v; if (t < 8) { memcpy(&v, a + 2 + t, 16); b[t] = v.x; }"))
    unseen = "__global__ void k(float *a) { ((float4 *)(a + 2))[threadIdx.x] = float4{}; }\nvoid run(float *a) { k<<<1, 32>>>(a); }"
    is_silent(tmp_path, unseen)


def test_the_block_where_the_data_ends_is_among_those_that_run(tmp_path):
    kernel = "for (int j = i; j <= n; j += gridDim.x * blockDim.x) b[j % n] = «a[j]»;"
    finds(tmp_path, "missing-bounds-check", program(kernel, "<<<4096, 256>>>", n=10_000), "of block 39")


def test_an_element_of_a_vector_is_named_as_it_is_written(tmp_path):
    _, report = check_text(
        tmp_path, "#include <vector>\nint main() { std::vector<int> v{1, 2}; return v[3]; }"
    )
    assert [finding.message.partition(",")[0] for finding in report.findings] == ["The host reads `v[3]`"]
