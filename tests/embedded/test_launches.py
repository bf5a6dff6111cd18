"""Launches from Python: `argument-type`, and what the other rules make of them."""

import pytest

from tests.support import Case, check_text, verify

IMPORTS = "import math, torch, numpy as np, cupy as cp\n"
BUILT = {
    "cupy": "k = cp.RawKernel(s, 'k')",
    "pycuda": "import pycuda.driver as drv, pycuda.gpuarray as gpuarray\nfrom pycuda.compiler import SourceModule\nk = SourceModule(s).get_function('k')",
    "torch": "k = torch.cuda._compile_kernel(s, 'k')",
    "core": "from cuda.core import Program, LaunchConfig, launch\nk = Program(s, 'c++').compile('cubin').get_kernel('k')",
}
CALLS = {
    "cupy": "k((1,), (1,), ({},))",
    "pycuda": "k({}, block=(1, 1, 1))",
    "torch": "k(grid=(1, 1, 1), block=(1, 1, 1), args=[{}])",
    "core": "launch(stream, LaunchConfig(grid=1, block=1), k, {})",
}


def passing(parameters, arguments, library="cupy", before="", **expected):
    source = f"s = 'struct Mixed {{ int i; float f; }}; extern \"C\" __global__ void k({parameters}) {{}}'"
    return Case(
        f"{IMPORTS}{source}\n{BUILT[library]}\n{before}\n{CALLS[library].format(arguments)}\n", **expected
    )


@pytest.mark.parametrize("case", [
    passing("float *x", "«cp.ones(4)»", says="`float64`, the default, but `x` of `k` is `float *`", fixed="cp.ones(4, dtype=cp.float32)"),
    passing("float *x", "«x»", before="x = cp.zeros(\n    (4),  # (é)\n)", fixed="(4), dtype=cp.float32  # (é)"),
    passing("const int *x", "«cp.arange(4)»", says="`int64`", fixed="cp.arange(4, dtype=cp.int32)"),
    passing("double *x", "«cp.zeros(4, np.float32)»", fixed="cp.zeros(4, np.float64)"),
    passing("float *x", "«cp.zeros(4, dtype=float)»", fixed="dtype=cp.float32"),
    passing("float *x", "«cp.zeros(4, dtype=real)»", before="real = cp.float64", fixed=None),
    passing("float4 *x", "«cp.asarray(np.random.rand(4) * 2).reshape(2, 2)»", fixed="np.random.rand(4).astype(np.float32) * 2"),
    passing("float2 *x", "«cp.zeros(4, 'complex128')»", fixed="cp.zeros(4, cp.complex64)"),
    passing("unsigned char *x", "«cp.zeros(4)»", fixed="dtype=cp.uint8"),
    passing("float *x", "«cp.empty_like(y)»", before="y = cp.array([1.0, 2])", fixed="[1.0, 2], dtype=cp.float32"),
    passing("float *x", "«np.ones(4, 'f')»", says="host memory", fixed=None),
    passing("float *x", "«torch.ones(4).data_ptr()»", says="host memory"),
    passing("float *x", "«1.0»", says="Pass an array"),
    passing("int n", "«cp.zeros(1, 'i')»", says="an array's address"),
    passing("float a", "«0.5»", says="CuPy passes this as `float64`", fixed="np.float32(0.5)"),
    passing("double a", "«2»", fixed="np.float64(2)"),
    passing("int n", "«8 / 2»", fixed="np.int32(8 / 2)"),
    passing("int n", "«2 ** 40»"),
    passing("size_t n", "«cp.int32(4)»", fixed="cp.uint64(4)"),
    passing("float *x", "«drv.In(a)»", "pycuda", "a = np.zeros(4)", fixed="np.zeros(4, dtype=np.float32)"),
    passing("float *x", "«d»", "pycuda", "a = np.zeros(4)\nd = drv.mem_alloc(a.nbytes)\ndrv.memcpy_htod(d, a)", fixed="np.zeros(4, dtype"),
    passing("float *x", "«gpuarray.to_gpu(np.ones(4))»", "pycuda", fixed="np.ones(4, dtype=np.float32)"),
    passing("int n", "«4»", "pycuda", says="PyCUDA refuses", fixed="np.int32(4)"),
    passing("int n, int m", "«np.int64(4)», np.int32(4)", "pycuda", fixed="k(np.int32(4), "),
    passing("double *x", "«torch.ones(4, device='cuda')»", "torch", fixed="device='cuda', dtype=torch.float64"),
    passing("float a", "«0.5»", "torch", says="Change the parameter", fixed=None),
    passing("long long n", "«4»", "torch", says="PyTorch passes this as `int32`"),
    passing("float *x, float a", "«cp.ones(4).data.ptr», np.float32(1)", "core"),
    passing("float *x, int n", "cp.ones(4, 'f'), 4"),
    passing("unsigned *x, size_t n, bool b", "cp.zeros(4, cp.int32), len(other), True"),
    passing("float a, float *x, float *y", "0, 0, None"),
    passing("void *x, Mixed *y, char *z", "cp.ones(4), cp.ones(4), cp.ones(4, 'd')"),
    passing("float *x, __half *y, int4 *z", "cp.empty(4, cp.uint8), cp.empty(4, cp.uint16), cp.empty(4, 'f')"),
    passing("float2 *x, Mixed m, Unseen *u", "cp.ones(4, cp.complex64), np.zeros(1, mixed), cp.ones(4)"),
    passing("float *x, float a", "unknown, unknown * 2"),
    passing("float *x, float a", "cp.asarray(unknown), np.float32(2) * 0.5"),
    passing("float *x", "x", before="x = cp.ones(4)\nif single: x = x.astype('f')"),
    passing("float *x", "x", before="x = cp.ones(4)\nif x.dtype.itemsize * scale() != 4: raise TypeError"),
    passing("float *x", "x", before="x = cp.ones(4)\nif x.dtype != cp.float32: x = x.astype(cp.float32)"),
    passing("float *x", "x", before="x = cp.ones(4)\nx.dtype = cp.float32"),
    passing("float *x, int n", "*rest"),
    passing("int n, float *x", "np.int64(4), drv.mem_alloc(4)", "pycuda"),
    passing("double *x", "torch.ones(4)", "torch", "torch.set_default_tensor_type(other)"),
])  # fmt: skip
def test_arguments(tmp_path, case):
    verify(tmp_path, "argument-type", case)


@pytest.mark.parametrize(("call", "says"), [
    ("«k»((1,), (1,), (x,))", "takes 2 arguments, but gets 1"),
    ("given = [x, 1]\ngiven.append(2)\n«k»((1,), (1,), tuple(given))", "but gets 3"),
    ("given = [x]\nfor n in sizes: given.append(n)\nk((1,), (1,), given)", ""),
    ("def run(x): k((1,), (1,), («x», 1))\nrun(cp.ones(4))", ""),
    ("class A:\n    def __init__(self): self.k, self.x = k, cp.ones(4)\n    def run(self): self.k((1,), (1,), («self.x», 1))", ""),
    ("cp.RawModule(code=s).get_function('t<float>')((1,), (1,), («cp.ones(4)»,))", ""),
    ("cp.RawModule(code=s).get_function('t<double>')((1,), (1,), (cp.ones(4),))", ""),
    ("cp.RawKernel(f'__global__ void h({parameters}) {{}}', 'h')((1,), (1,), (x, 1))", ""),
])  # fmt: skip
def test_ways_to_a_launch(tmp_path, call, says):
    source = "s = '__global__ void k(float *x, int n) {} template <class T> __global__ void t(T *x) {}'"
    verify(
        tmp_path,
        "argument-type",
        Case(f"{IMPORTS}{source}\n{BUILT['cupy']}\nx = cp.ones(4, 'f')\n{call}\n", says=says),
    )


def test_a_kernel_whose_launch_is_refused_is_still_searched(tmp_path):
    body = "__shared__ float t[256]; t[threadIdx.x] = x[threadIdx.x]; x[threadIdx.x] = t[255 - threadIdx.x];"
    python = f"{IMPORTS}s = '__global__ void k(float *x) {{ {body} }}'\n{BUILT['cupy']}\nk((1,), (2048,), (cp.ones(256),))"
    found = [finding.rule for finding in check_text(tmp_path, python)[1].findings]
    assert found == ["missing-barrier", "launch-limits", "argument-type"]


GUARDED = "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) x[i] += 1;"
UNGUARDED = "x[blockIdx.x * blockDim.x + threadIdx.x] += 1;"
PLANAR = "int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y; if (i < 31 && j < 31) x[j * 31 + i] += 1;"
DYNAMIC = "extern __shared__ float t[]; t[threadIdx.x] = 1; x[threadIdx.x] = t[threadIdx.x];"


@pytest.mark.parametrize(("body", "python", "found", "says"), [
    (GUARDED, "k((4,), (256,), (x, n))", [], ""),
    (GUARDED, "k((1,), (64, 32), (x, n))", ["launch-limits"], "2,048 threads"),
    (GUARDED, "k((n // 256,), (256,), (x, n))", ["grid-truncation"], "`n // 256` rounds down to 3"),
    (GUARDED, "k((math.ceil(n / 256),), (256,), (x, x.size))", [], ""),
    (GUARDED, "k((-(-n // 256),), (256,), (x, n))", [], ""),
    (GUARDED, "def f(y, m): k((m // 256,), (256,), (y, m))", ["grid-truncation"], ""),
    (GUARDED, "def f(y, m):\n    assert m % 256 == 0\n    k((m // 256,), (256,), (y, m))", [], ""),
    (GUARDED, "def f(y, m):\n    blocks = m // 256\n    if m % 256: blocks += 1\n    k((blocks,), (256,), (y, m))", [], ""),
    (GUARDED, "k((4,), (256,), (x, n + 1))", ["out-of-bounds"], "`x[1000]`"),
    (UNGUARDED, "k(((n + 255) // 256,), (256,), (x, n))", ["missing-bounds-check"], ""),
    (UNGUARDED, "k((4,), (256,), (x[:10], n))", [], ""),
    (GUARDED, "k((4,), (256,), (allocate(), n))", [], ""),
    (GUARDED, "def f(y): k((y.size // 256,), (256,), (y, y.size))", ["grid-truncation"], ""),
    (GUARDED, "def f(y): k(((len(y) + 255) // 256,), (256,), (y, y.size))", [], ""),
    (GUARDED, "k((4,), (256,), (x, count()))", [], ""),
    (UNGUARDED, "k(grid(), (256,), (x, n))", [], ""),
    (PLANAR, "k(grid(), (16, 16), (x, n))", [], ""),
    (PLANAR, "k((2, 2), block(), (x, n))", [], ""),
    (GUARDED, "k(grid(), block(), (cp.ones(n), n))", ["argument-type"], ""),
    (GUARDED, "block = (2048, 1) if wide else (2048, 2 // 2)\nk(grid(), block, (x, n))", ["launch-limits"], ""),
    (GUARDED, "y = cp.empty(n, 'f')\nk((4,), (256,), (y, y.size))", ["uninitialized-accumulator"], ""),
    (GUARDED, "y = cp.empty(n, 'f')\ny[:] = 0\nk((4,), (256,), (y, n))", [], ""),
    (GUARDED, "y = cp.empty(n, 'f')\nfor i in rounds:\n    if i: k((4,), (256,), (y, n))\n    y.fill(0)", [], ""),
    (DYNAMIC, "k((1,), (256,), (x, n), shared_mem=256)", ["shared-size"], ""),
    (DYNAMIC, "k((1,), (256,), (x, n), shared_mem=256 * x.itemsize)", [], ""),
    (DYNAMIC, "k.max_dynamic_shared_size_bytes = 65536\nk((1,), (256,), (x, n), shared_mem=65536)", [], ""),
])  # fmt: skip
def test_the_launch_reaches_the_other_rules(tmp_path, body, python, found, says):
    source = f"s = '__global__ void k(float *x, int n) {{ {body} }}'"
    _, report = check_text(
        tmp_path, f"{IMPORTS}{source}\n{BUILT['cupy']}\nn = 1000\nx = cp.ones(n, 'f')\n{python}\n"
    )
    assert bool(report.findings) == bool(found)
    assert all(any(each.rule == rule and says in each.message for each in report.findings) for rule in found)
