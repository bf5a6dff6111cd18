"""Code that is typed a character at a time puts no new finding on the lines around it."""

import pytest

from cuda_ls.text.source import Source
from tests.support import CHECK, check_text, workspace_for

PROGRAM = f"""#include <cstdio>
{CHECK}#define CHECK_IN_BLOCK(call) {{ stop_unless_success(call); }}

@top
__device__ float twice(float x) {{
    return 2 * x;
}}

@kernel
__global__ void scale(float *a, int n) {{
    __shared__ float tile[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    @store
    tile[threadIdx.x] = i < n ? a[i] : 0;
    @barrier
    __syncthreads();
    @guard
    if (i < n) {{
        a[i] = twice(tile[255 - threadIdx.x]);
    }}
}}

@global

float *table;

struct Buffer {{
    float *data;

    @method

    void release() {{
        CHECK(cudaFree(data));
    }}
}};

@main
int main() {{
    int n = 1000;
    float *host = (float *)malloc(n * sizeof(float));
    @declaration
    float *device;
    CHECK(cudaMalloc(&device, n * sizeof(float)));
    CHECK(cudaMemcpy(device, host, n * sizeof(float), cudaMemcpyHostToDevice));
    scale<<<(n + 255) / 256, 256>>>(device, n);
    @check
    CHECK_IN_BLOCK(cudaGetLastError());
    CHECK(cudaMemcpy(host, device, n * sizeof(float), cudaMemcpyDeviceToHost));
    table = host;
    printf("%f", table[0]);
    @free
    cudaFree(device);
    free(host);
}}
"""
FUNCTIONS = [
    "__global__ void fill(float *p, int n) {\n    int i = threadIdx.x;\n    if (i < n) p[i] = 0;\n}\n",
    "template <int N>\n__device__ int get() {\n    return N;\n}\n",
    "struct Pair {\n    int a[2];\n};\n",
    "__constant__ int c;\n",
]
IN_KERNEL = ["float y = a[0] * 2;", "if (i < 3) n = n;", "for (int k = 0; k < i; k++) {}"]
IN_MAIN = [
    "float *other = host;",
    'if (n < 0) return puts("none");',
    "CHECK(cudaDeviceSynchronize());",
    "/* note */",
]
CLOSER_OF = {"(": ")", "[": "]", "{": "}"}


def stages(text, closes_brackets):
    """An editor may close each bracket as soon as it is opened."""
    closers = []
    for length, character in enumerate(text, 1):
        if character in CLOSER_OF:
            closers.insert(0, CLOSER_OF[character])
        elif character in CLOSER_OF.values():
            closers.pop(0)
        if not closes_brackets:
            yield text[:length]
        elif closers:
            yield text[:length] + "".join(closers)


def new_findings(folder, place, typed):
    """By each stage that has any: the rules that it sets off on other lines."""
    workspace, path = workspace_for(folder, "--arch sm_86"), str(folder / "main.cu")
    lines = [line for line in PROGRAM.splitlines(True) if "@" not in line or line.split() == [f"@{place}"]]
    before, after = "".join(lines).split(f"@{place}")

    def around(text):
        workspace.files.buffers[path] = Source(path, before + text + after)
        report = workspace.check(path, keep=True)
        assert report.errors == report.unread
        starts = ((finding.rule, finding.span.start - len(before)) for finding in report.findings)
        return {(rule, at if at < 0 else at - len(text)) for rule, at in starts if not 0 <= at < len(text)}

    known = around("") | around(typed)
    texts = [*stages(typed, False), *stages(typed, True)]
    return {text: sorted(rule for rule, _ in new) for text in texts if (new := around(text) - known)}


@pytest.mark.parametrize(
    ("place", "index"), [("top", 0), ("kernel", 1), ("kernel", 2), ("global", 3), ("main", 0), ("main", 1)]
)
def test_typing_a_declaration(tmp_path, place, index):
    assert new_findings(tmp_path, place, FUNCTIONS[index]) == {}


def test_typing_a_method(tmp_path):
    assert (
        new_findings(tmp_path, "method", "__device__ float at(int i) {\n        return data[i];\n    }\n")
        == {}
    )


@pytest.mark.parametrize("typed", IN_KERNEL)
@pytest.mark.parametrize("place", ["store", "barrier", "guard"])
def test_typing_in_a_kernel(tmp_path, place, typed):
    assert new_findings(tmp_path, place, typed) == {}


@pytest.mark.parametrize("typed", IN_MAIN)
@pytest.mark.parametrize("place", ["declaration", "check", "free"])
def test_typing_in_main(tmp_path, place, typed):
    assert new_findings(tmp_path, place, typed) == {}


def test_a_scope_alone_on_its_line_does_not_rename_what_follows(tmp_path):
    text = "void f() {\n    std::\n    x[0] = 1;\n}\n"
    assert "main.cu:2: `f` is only partly checked" in check_text(tmp_path, text)[1].errors[0]
