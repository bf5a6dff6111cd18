"""`// cuda-ls: assume` and `// cuda-ls: launch`."""

import pytest

from tests.machine.programs import is_silent, program, summaries
from tests.support import Case, check_text, verify

KERNEL = """__global__ void k(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n + 1) x[i] = 0;
}
"""
HOST = """void run(int n) {
    float *x;
    cudaMalloc(&x, n * sizeof(float));
    k<<<(n + 255) / 256, 256>>>(x, n);
    cudaFree(x);
}
"""
TEMPLATE = """template <class T, int Tile>
__global__ void k(T *x, const int n) {
    __shared__ T tile[Tile];
    tile[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = 2 * tile[threadIdx.x];
}
"""


def has_fault(folder, code):
    (summary,) = summaries(folder, code)
    assert summary.startswith("Simulated")
    return summary.endswith("a fault")


@pytest.mark.parametrize("comment", [
    "// cuda-ls: assume n % 256 == 0\n",
    "/* CUDA-LS: Assume n % BLOCK == 0; */\n",
    "/**\n * Clears it.\n * cuda-ls: assume (n & 255) == 0 && n > 0\n */\n",
    "\t// cuda_ls:assume n % 256 == 0  // The caller pads.\r\n\r\n// Clears it.\r\n",
])  # fmt: skip
def test_an_assumption_excludes_sizes(tmp_path, comment):
    start = "#define BLOCK 256\n"
    assert has_fault(tmp_path, start + KERNEL + HOST)
    assert not has_fault(tmp_path, start + comment + KERNEL + HOST)
    assert not has_fault(tmp_path, start + KERNEL + comment + HOST)


def test_an_assumption_may_name_the_block_and_give_a_size(tmp_path):
    assert not has_fault(tmp_path, "// cuda-ls: assume n % blockDim.x == 0\n" + KERNEL + HOST)
    assert (
        "n = 2,000 chosen: a fault"
        in summaries(tmp_path, KERNEL + "// cuda-ls: assume n == 2000\n" + HOST)[0]
    )


def test_a_launch_comment_gives_the_numbers(tmp_path):
    assert summaries(tmp_path, "// cuda-ls: launch <<<8, 256>>> n = 2000\n" + KERNEL) == [
        "Simulated with 8 blocks of 256, n = 2,000: no fault"
    ]
    assert has_fault(
        tmp_path, "// cuda-ls: launch <<<(n + 255) / 256, dim3(256)>>> n = 2000, x[n]\n" + KERNEL
    )
    assert has_fault(tmp_path, "// cuda-ls: launch <<<(n + 255) / 256, 256>>> x[n]\n" + KERNEL)
    assert not has_fault(tmp_path, "// cuda-ls: launch <<<8, 256>>> n = 2000, x[n + 1]\n" + KERNEL)


def test_a_launch_comment_gives_a_templates_arguments(tmp_path):
    assert summaries(tmp_path, TEMPLATE)[0].startswith("Not simulated")
    is_silent(tmp_path, "// cuda-ls: launch <float, 64> <<<1, 64>>> n = 1\n" + TEMPLATE)
    assert has_fault(tmp_path, "// cuda-ls: launch <double, 32> <<<1, 64>>>\n" + TEMPLATE)


@pytest.mark.parametrize(("comment", "below", "says"), [
    ("assume n %", KERNEL, "takes one condition"),
    ("assume", KERNEL, "takes one condition"),
    ("assume n); return (1", KERNEL, "takes one condition"),
    ("assume n = 4", KERNEL, "assigns"),
    ("assume m > 0", KERNEL, "unknown name `m`; the nearest is"),
    ("asume n > 0", KERNEL, "write `assume`"),
    ("assume n > 0", "int count;\n" + KERNEL, "just above the definition of a function"),
    ("launch <<<8, 256>>>", "void f() {}\n" + KERNEL, "just above the definition of a kernel"),
    ("launch 8, 256", KERNEL, "write it as"),
    ("launch <<<8>>>", KERNEL, "write it as"),
    ("launch <<<8, 256>>> 2000", KERNEL, "write it as"),
    ("launch <<<8, 256>>> count = 1", KERNEL, "unknown parameter `count`"),
    ("launch <<<8, THREADS>>>", KERNEL, "unknown name `THREADS`"),
    ("launch <<<8, 256>>>", TEMPLATE, "`launch <float, 32> <<<8, 256>>>`"),
])  # fmt: skip
def test_a_wrong_comment(tmp_path, comment, below, says):
    verify(tmp_path, "invalid-comment", Case(f"// cuda-ls: «{comment}»\n{below}", says=says))


@pytest.mark.parametrize("code", [
    "// cuda-ls: a checker that we use\n" + KERNEL,
    "// Write cuda-ls: assume above a kernel.\n" + KERNEL,
    "#if 0\n// cuda-ls: assume n > 0\n#endif\nint count;\n" + KERNEL,
    '#include "missing.h"\n// cuda-ls: assume n < LIMIT\n' + KERNEL,
    "struct A { int n;\n// cuda-ls: assume n > 0\nvoid f() {} };\n" + KERNEL,
])  # fmt: skip
def test_a_comment_that_is_not_wrong(tmp_path, code):
    verify(tmp_path, "invalid-comment", code)


def test_an_assumption_that_the_program_contradicts(tmp_path):
    code = program("if (i < n) b[i] = a[i];", n=250, before="// cuda-ls: «assume n % 4 == 0»")
    verify(tmp_path, "invalid-comment", Case(code, says="is false for what the program passes (n = 250)"))
    verify(tmp_path, "invalid-comment", code.replace("250", "252").replace("«", "").replace("»", ""))


def test_an_assumption_that_a_call_contradicts(tmp_path):
    code = KERNEL + "// cuda-ls: «assume n % 256 == 0»\n" + HOST + "int main() { run(100); }"
    verify(tmp_path, "invalid-comment", code)
    _, report = check_text(tmp_path, code.replace("«", "").replace("»", ""))
    assert not report.errors
