"""What we claim about layouts, and what our fixes write, against the compiler."""

from cuda_ls.workspace.fixing import fix_all
from tests.flow.test_layouts import LAYOUTS
from tests.support import check_text

AWKWARD = """#include <assert.h>
#include <cuda.h>
#define TRY(call) { cudaError_t e = call; if (e) return e; }
#define MUST(call) do { if ((call) != cudaSuccess) throw 1; } while (0)
template <class T, int N> __global__ void fade(T *x) { extern __shared__ T s[]; s[threadIdx.x] = pow(*x, 2) * 0.1; }
__global__ void parent(float *x) { cudaMemsetAsync(x, 0, 4); fade<float, 1><<<1, 32, 32>>>(x); }
struct Owner { ~Owner() { cudaDeviceSynchronize(); } };
cudaError_t run(float *x, int n) {
    if (n) cudaSetDevice(0); else cuInit(0);
    for (int i = 0; i < n; i++)
        fade<float, 2><<<1, 32, 128>>>(x);
    cudaError_t e = cudaMemset(x,  // all of it
                               0, n * sizeof(double));
    return cudaSuccess;
}
void finish(int n) {
    switch (n) { case 0: cudaThreadSynchronize(); break; default: assert(cudaSetDevice(1) == cudaSuccess); }
}
"""


def test_fixes_compile(tmp_path, nvcc):
    workspace, report = check_text(tmp_path, AWKWARD, "--arch sm_90 --toolkit 13.0")
    fixed = fix_all(workspace, report.path, unsafe=True).sources
    assert len(report.findings) >= 12 and workspace.check_with(report.path, fixed).findings == []
    result = nvcc(fixed[report.path].text, "-arch=sm_90", "-rdc=true", "-c")
    assert result.returncode == 0, result.stderr


def test_layouts(nvcc):
    text = "".join(
        f'namespace t{n} {{ {text} static_assert(sizeof(S) == {size}, ""); }}\n'
        for n, (text, size) in enumerate(LAYOUTS)
    )
    result = nvcc(text, "-ptx")
    assert result.returncode == 0, result.stderr
