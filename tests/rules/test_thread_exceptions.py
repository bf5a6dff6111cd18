"""Correct kernels that only a special case keeps the rules about threads silent on.

Each comes with a faulty twin, which shows that the rule does look at such a kernel.
"""

import pytest

from tests.support import Case, verify

HEAD = "__shared__ float s[1024]; int t = threadIdx.x;"


def kernel(statements, launch="k<<<1, 256>>>(x, keys, n, m);"):
    parameters = "float *x, int *keys, int n, int m"
    return Case(f"__global__ void k({parameters}) {{ {statements} }}\nvoid f({parameters}) {{ {launch} }}")


@pytest.mark.parametrize("case", [
    # The keys may send every write to the upper half.
    kernel(f"{HEAD} s[keys[t] + t] = x[t]; x[t] = s[0]; __syncthreads();"),
    kernel(f"{HEAD} s[t] = x[t]; x[t] = «s[0]»; __syncthreads();"),
    # The two conditions may exclude each other.
    kernel(f"{HEAD} if (n > 4) s[t] = x[t]; if (m > 4) x[t] = s[255 - t]; __syncthreads();"),
    kernel(f"{HEAD} if (n > 4) s[t] = x[t]; if (n > 4) x[t] = «s[255 - t]»; __syncthreads();"),
    # A transposition needs its barrier, whatever the widths.
    kernel(f"{HEAD} int row = t / n, column = t % m; s[row * 16 + column] = x[t]; x[t] = «s[column * 16 + row]»; __syncthreads();"),
    kernel(f"{HEAD} s[t / n] = x[t]; x[t] = s[t / n]; __syncthreads();"),
])  # fmt: skip
def test_missing_barrier(tmp_path, case):
    verify(tmp_path, "missing-barrier", case, "--arch sm_86")


VOLATILE = "__shared__ volatile float s[512]; int t = threadIdx.x; s[t] = x[t];"


@pytest.mark.parametrize(("arch", "statements", "says"), [
    ("sm_60", "s[t] = s[t] + s[t + 16]; s[t] += s[t + 8]; if (t % 32 == 0) x[t] = s[t];", ""),
    ("sm_86", "s[t] = s[t] + «s[t + 16]»; if (t % 32 == 0) x[t] = s[t];", "__syncwarp()"),
    ("sm_60", "if (t < 32) s[t] += «s[t + 32]»;", "__syncthreads()"),
    ("sm_60", "x[t] = «s[t + 1]»;", "__syncthreads()"),
])  # fmt: skip
def test_the_top_lanes_of_a_reduction_in_each_warp_are_spare(tmp_path, arch, statements, says):
    case = Case(kernel(f"{VOLATILE}\n{statements}").code, says=says)
    verify(tmp_path, "missing-barrier", case, f"--arch {arch}")


def test_spare_lanes_with_elements_of_unknown_size(tmp_path):
    code = (
        f"template <class T> __global__ void k(T *x) {{ {VOLATILE.replace('float', 'T')}"
        " s[t] += s[t + 16]; __syncthreads(); x[t] = s[t & ~31]; }"
    )
    verify(tmp_path, "missing-barrier", code, "--arch sm_60")


INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
ROUNDED = "k<<<(n + 255) / 256, 256>>>(x, keys, n, m);"
PLANE = f"{INDEX} int row = blockIdx.y;"
ROWS = "k<<<dim3((n + 255) / 256, m), 256>>>(x, keys, n, m);"


@pytest.mark.parametrize("case", [
    # The rows are padded to the width of the grid.
    kernel(f"{PLANE} x[row * gridDim.x * blockDim.x + i] = 0;", ROWS),
    kernel(f"{PLANE} x[row * n + i] = 0;", "k<<<dim3((n + 255) / 256, m), 256>>>(x, keys, (n + 255) / 256 * 256, n);"),
    kernel(f"{PLANE} «x[row * n + i]» = 0;", ROWS),
    # One thread is meant to write the element after the last.
    kernel(f"{INDEX} if (i == n) x[i] = 0;", ROUNDED),
    kernel(f"{INDEX} if (i <= n) {{ if (i == n) x[i] = 0; }}", ROUNDED),
    kernel(f"{INDEX} if (i <= n) «x[i]» = 0;", ROUNDED),
])  # fmt: skip
def test_missing_bounds_check(tmp_path, case):
    verify(tmp_path, "missing-bounds-check", case, "--arch sm_86")


GROUP = "auto block = cooperative_groups::this_thread_block(); __shared__ float s[256]; int t = block.thread_rank();"


@pytest.mark.parametrize("case", [
    # `thread_rank()` depends on all three axes, but the block is likely a single row.
    Case(f"__global__ void k(float *x) {{ {GROUP} s[t] = x[t]; block.sync(); x[t] = s[threadIdx.x]; s[threadIdx.x] += 1; }}"),
    Case(f"__global__ void k(float *x) {{ {GROUP} s[t] = x[t]; x[t] = s[threadIdx.x]; block.sync(); }}"),
    Case(f"__global__ void k(float *x) {{ {GROUP} s[t] = x[t]; x[t] = «s[threadIdx.y]»; block.sync(); }}"),
])  # fmt: skip
def test_the_shape_of_a_block_that_we_see_no_launch_of(tmp_path, case):
    verify(tmp_path, "missing-barrier", case, "--arch sm_86")


MODES = "__global__ void k(float *x, bool plain, int n) {{ {} }}\nvoid f({}) {{ k<<<n, {}>>>(x, {}, n); }}"
EXCHANGE = "s[t] = x[t]; __syncthreads(); x[t] = s[0]; «s[t]» = 0;"


@pytest.mark.parametrize("case", [
    # The only caller that we see takes the other way.
    MODES.format(f"{HEAD} if (!plain) {{ {EXCHANGE} }}", "float *x, int n", 256, "true"),
    # The size that we choose first is too large for the array.
    MODES.format(f"__shared__ float s[256]; int t = threadIdx.x; if (plain) {{ {EXCHANGE} }}", "float *x, bool plain, int n", "n / 2", "plain"),
    # Each block loads the count of its rounds, and skips some of them.
    kernel(f"{HEAD} for (int r = 0; r < keys[blockIdx.x]; r++) {{ if (r >= keys[n + 1]) continue; «s[t]» = r; __syncthreads(); x[t] += s[0]; }}"),
    kernel(f"{HEAD} for (int r = 0; r < keys[blockIdx.x]; r++) {{ if (r == keys[n + 1]) {{ s[t] = r; __syncthreads(); x[t] += s[0]; }} }}"),
    kernel(f"{HEAD} if (keys[blockIdx.x]) {{ s[t] = 0; if (t == 40) «s[0]» = 1; __syncthreads(); x[t] = s[0]; }}"),
])  # fmt: skip
def test_a_way_that_whole_blocks_take_is_checked(tmp_path, case):
    verify(tmp_path, "missing-barrier", case, "--arch sm_86")


@pytest.mark.parametrize("case", [
    kernel(f"{HEAD} if (keys[blockIdx.x]) return; if (t < 32) «__syncthreads»();"),
    kernel(f"{HEAD} if (keys[blockIdx.x]) return; if (t >= 32) return; __syncthreads();"),
    kernel(f"{HEAD} for (int r = 0; r < keys[t]; r++) «__syncthreads»();"),
    kernel(f"{HEAD} if (keys[t] == 0) return; __syncthreads();"),
    kernel(f"{HEAD} if (__syncthreads_or(x[t] > 0)) __syncthreads();"),
    kernel(f"{HEAD} float v = x[t]; if (t == 0) s[0] = v; __syncthreads(); v = s[0]; if (v > 0) __syncthreads();"),
    kernel(f"{HEAD} if (t < n) {{ s[t] = 0; __syncthreads(); }}", ""),
])  # fmt: skip
def test_divergent_barrier(tmp_path, case):
    verify(tmp_path, "divergent-barrier", case, "--arch sm_86")


@pytest.mark.parametrize("statements", [
    "if (t % 2) { v += __shfl_xor_sync(~0u, v, 2); v += __shfl_xor_sync(~0u, v, 2); } else { v += __shfl_xor_sync(~0u, v, 2); v -= __shfl_xor_sync(~0u, v, 2); }",
    "if (t % 2) v += «__shfl_xor_sync»(~0u, v, 2); else v += __shfl_xor_sync(0x55555555, v, 2);",
])  # fmt: skip
def test_lanes_may_call_in_another_branch(tmp_path, statements):
    case = kernel(f"int t = threadIdx.x; float v = x[t]; {statements} __syncthreads(); x[t] = v;")
    verify(tmp_path, "warp-mask", case, "--arch sm_86")
