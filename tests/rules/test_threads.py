import pytest

from tests.support import Case, verify

FAMILY = ("divergent-barrier", "missing-barrier", "racy-update", "warp-mask", "uninitialized-accumulator")
SYNC = "__syncthreads();"


def kernel(statements, launch="", before="", **expected):
    host = f"void f(float *x, int *keys, int n) {{ {launch} }}" if launch else ""
    head = "__shared__ float s[256]; int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;"
    return Case(
        f"{before}\n__global__ void k(float *x, int *keys, int n) {{ {head} {statements} }}\n{host}",
        **expected,
    )


def blocks(grid, block=256, count="n"):
    return f"k<<<{grid}, {block}>>>(x, keys, {count});"


@pytest.mark.parametrize("each", [
    kernel("if (i < n) { s[t] = x[i]; «__syncthreads»(); }", says="`i < n` differs", fixed="s[t] = x[i]; }\n__syncthreads(); }"),
    kernel("if (i < n) { s[t] = x[i]; «__syncthreads»(); x[i] = s[0]; }", fixed="}\n__syncthreads();\nif (i < n) { x[i] = s[0]; }"),
    kernel("if (i < n) { float v = x[i]; «__syncthreads»(); x[i] = v; }", fixed=None),
    kernel("if (t % 2) «__syncthreads»(); else __syncthreads();", fixed=None),
    kernel("for (int j = t; j < n; j += blockDim.x) «__syncthreads»();", says="different rounds"),
    kernel("for (int h = 128; h > 0; h /= 2) { if (t >= h) break; «__syncthreads»(); }", blocks(1), says="jump"),
    kernel("for (int r = 0; r < n; r++) { if (x[i] < 0.f) continue; «__syncthreads»(); }"),
    kernel("if (t < 128) wait();", blocks(1), "__device__ void wait() { «__syncthreads»(); }"),
    kernel("auto block = cg::this_thread_block(); if (block.thread_rank() == 0) «block.sync()»;", before="namespace cg = cooperative_groups;"),
    kernel("if (i >= n) return; «__syncthreads»();", flags="--arch sm_61", says="Below sm_70"),
    kernel(f"if (i >= n) return; {SYNC}"),
    kernel(f"if (blockIdx.x < n) {SYNC} if (x[0] > 0.f) {SYNC} if (unknown()) {SYNC} for (int j = 0; j < n; j++) {SYNC}"),
    kernel(f"if (i < n) {SYNC}", blocks(4, count=1024)),
    kernel(f"if (t < 128) {SYNC}", blocks(1, 128)),
    kernel(f"if (t < 128) {SYNC} for (int j = t; j < 1024; j += blockDim.x) {SYNC}"),
    kernel(f"for (int r = 0; r < n; r++) {{ {SYNC} if (t > r) continue; x[i] = 0; }}"),
    kernel(f"if (t >= 32) return; if (t < 32) {SYNC}"),
])  # fmt: skip
def test_divergent_barrier(tmp_path, each):
    verify(tmp_path, "divergent-barrier", each, "--arch sm_86", FAMILY)


TILES = "__shared__ float a[16][16]; int c = threadIdx.x, r = threadIdx.y; float sum = 0;"
WARP = f"s[t] = x[i]; {SYNC} if (t < 32) {{ s[t] += s[t + 32]; %s }}"
REDUCE = "typedef cub::BlockReduce<float, 256> R; __shared__ R::TempStorage tmp; float a = R(tmp).Sum(x[i]);"


@pytest.mark.parametrize("each", [
    kernel("s[t] = x[i]; x[i] = «s[255 - t]»;", says="before thread", fixed=f"{SYNC} x[i] = s[255 - t]"),
    kernel("if (t == 0) s[0] = x[0]; if (i < n) { x[i] = «s[0]»; }", fixed=f"{SYNC} if (i < n)"),
    kernel(f"s[t] = x[i]; {SYNC} for (int h = 128; h > 0; h /= 2) if (t < h) s[t] += «s[t + h]»;", says="previous round"),
    kernel(f"s[t] = x[i]; {SYNC} for (int d = 1; d < 256; d *= 2) {{ if (t >= d) «s[t]» += s[t - d]; {SYNC} }}", says="overwrite"),
    kernel(f"{TILES} for (int m = 0; m < n; m++) {{ «a[r][c]» = x[m]; {SYNC} for (int j = 0; j < 16; j++) sum += a[j][c]; }}"),
    kernel("s[t] = x[i]; if (t == 0) for (int j = 0; j < 256; j++) x[i] += «s[j]»;", flags="--arch sm_61"),
    kernel("bool ok = false; if (n) ok = x[0]; if (ok) s[t] = x[i]; x[i] = «s[0]»;"),
    kernel("s[t] = 0; «atomicAdd(&s[keys[i]], 1.f)»;"),
    kernel("x[i] = turn(x[i]); x[i] = turn(x[i]);", before=f"__device__ float turn(float v) {{ __shared__ float b[256]; «b[threadIdx.x]» = v; {SYNC} return b[255 - threadIdx.x]; }}"),
    kernel(WARP % "x[t] += «s[t + 16]»;", says="from sm_70 on", fixed="__syncwarp(); x[t] += s[t + 16]"),
    kernel(f"{REDUCE} float b = R(tmp).«Sum»(a);", says="CUB"),
    kernel(f"s[t] = x[i]; {SYNC} volatile float *v = s; if (t < 32) {{ v[t] += v[t + 32]; v[t] += v[t + 16]; }}", flags="--arch sm_61"),
    kernel(WARP % "__syncwarp(); float v = s[t + 16]; __syncwarp(); s[t] += v;"),
    kernel(f"{REDUCE} {SYNC} float b = R(tmp).Sum(a);"),
    kernel("s[t] = x[i]; SYNC_ALL; x[i] = s[255 - t];", before='#include "unseen.h"'),
    kernel("s[t] = x[i]; s[t] *= 2; x[i] = s[t];"),
    kernel("for (int j = t; j < 256; j += blockDim.x) s[j] = 1; for (int j = t; j < 256; j += blockDim.x) x[j] = s[j];"),
    kernel('s[t] = x[i]; asm volatile("bar.sync 0;"); x[i] = s[255 - t]; elsewhere(); s[t] = 0; if (n) __syncthreads(); x[i] = s[0];'),
    kernel(f"__shared__ float b[2][256]; for (int r = 0; r < n; r++) {{ b[r & 1][t] = x[r]; {SYNC} x[i] += b[r & 1][255 - t]; }}"),
    kernel(f"__shared__ float b[2][64]; b[1][t] = 1; {SYNC} b[0][t] = x[i]; x[i] = b[1][t];"),
    kernel(f"s[t] = x[i]; for (int d = 128; d > 0; d /= 2) {{ {SYNC} if (t < d) s[t] += s[t + d]; }} if (t == 0) s[1] = s[0];"),
    kernel("s[0] = x[0]; x[i] = s[0];"),
    kernel(f"__shared__ int done; if (t == 0) done = 0; {SYNC} while (done < n) atomicAdd(&done, 1);"),
    Case("template <int ROWS> __global__ void k(float *x, int n) { __shared__ float s[64 * 32]; for (int r = 0; r < 64; r += ROWS) { int at = (r + threadIdx.y) * 32 + threadIdx.x; float v = s[at]; s[at] = v + 1; } }"),
    kernel("s[t] = x[i]; x[i] = mirror(s, cg::this_thread_block());", before="namespace cg = cooperative_groups; __device__ float mirror(float *s, cg::thread_block g) { return «s[255 - g.thread_rank()]»; }"),
    kernel("s[t] = x[i]; x[i] = mirror(s, cg::this_thread_block());", before="namespace cg = cooperative_groups; __device__ float mirror(float *s, const cg::thread_block &g) { g.sync(); return s[255 - g.thread_rank()]; }"),
    kernel("auto w = cg::tiled_partition<32>(cg::this_thread_block()); s[t] = x[i]; x[i] = cg::reduce(w, x[i], cg::plus<float>{}); x[i] += «s[255 - t]»; __syncthreads();", blocks(1, "n"), before="namespace cg = cooperative_groups;"),
    kernel("auto w = cg::tiled_partition<256>(cg::this_thread_block()); s[t] = x[i]; x[i] = cg::reduce(w, x[i], cg::plus<float>{}); x[i] += s[255 - t];", blocks(1), before="namespace cg = cooperative_groups;"),
    kernel(f"if (chosen(x) == 0) {{ s[t] = x[i]; x[i] = «s[255 - t]»; {SYNC} }}"),
    kernel(f"if (chosen(x) == 0) {{ s[t] = x[i]; x[i] = s[255 - t]; }} {SYNC}"),
])  # fmt: skip
def test_missing_barrier(tmp_path, each):
    verify(tmp_path, "missing-barrier", each, "--arch sm_86", FAMILY)


@pytest.mark.parametrize("each", [
    kernel("if (i < n) «*x» += keys[i];", says="Several threads", fixed="atomicAdd(x, keys[i]);"),
    kernel("if (x[i] > 0.f) «keys[0]»++;", fixed="atomicAdd(&keys[0], 1);"),
    kernel("«x[blockIdx.x]» = fmaxf(x[blockIdx.x], keys[i]);", fixed=None),
    kernel("if (t == 0) «x[0]» += keys[blockIdx.x];", says="different blocks"),
    kernel("if (i < n) «x[keys[i] % 16]» += 1;", says="same index"),
    kernel("«hits»++;", blocks(1), "__device__ int hits;"),
    kernel("*x += 1;", blocks(1, 1)),
    *map(kernel, ["if (i == 0) *x += 1;", "if (t == 0) x[blockIdx.x] += 1;", "if (t == 0 && blockIdx.x == 0) *x += 1;", "x[i] += 1;", "x[keys[i]] += 1;", "*keys |= 1;"]),
    kernel("while (atomicCAS(keys, 0, 1)) {} __threadfence(); *x += 1; __threadfence(); atomicExch(keys, 0);"),
    kernel(f"for (int r = 0; r < 256; r++) {{ if (t == r) x[blockIdx.x] += r; {SYNC} }}"),
    kernel("float local[2] = {}; local[0] += x[i]; x[i] = local[0];"),
])  # fmt: skip
def test_racy_update(tmp_path, each):
    verify(tmp_path, "racy-update", each, "--arch sm_86", FAMILY)


@pytest.mark.parametrize("each", [
    kernel("x[i] = «__shfl_sync»(0x1f, x[i], 0);", says="32 lanes get here", fixed="__shfl_sync(0xffffffff,"),
    kernel(f"float v = x[i]; if (t % 32 < 20) v += «__shfl_xor_sync»(~0u, v, 1); {SYNC}", says="only 20 get here"),
    kernel("x[i] = «__shfl_down_sync»(~0u, x[i], 1, 24);", says="width"),
    kernel("x[i] = «__shfl_down_sync»(x[i], 1, 32);", says="is a value"),
    kernel(f"float v = x[i]; if (t < 32) v += __shfl_xor_sync(~0u, v, 1); {SYNC} if (t < 16) v += __shfl_xor_sync(0xffff, v, 1);"),
    kernel(f"if (i >= n) return; x[i] = __shfl_sync(~0u, x[i], 0); {SYNC}", blocks("(n + 255) / 256")),
    kernel(f"unsigned m = __ballot_sync(~0u, t < 5); if (t < 5) x[i] = __shfl_sync(m, x[i], 0); {SYNC}"),
    kernel("x[i] = __shfl_sync(0xff, x[i], 0);", blocks(1, 8)),
])  # fmt: skip
def test_warp_mask(tmp_path, each):
    verify(tmp_path, "warp-mask", each, "--arch sm_86", FAMILY)
