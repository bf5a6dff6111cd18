"""The rules about threads rest on no guess, make one finding of one cause, and call few fixes safe."""

import pytest

from cuda_ls.workspace.offers import fixes_of
from tests.rules.test_threads import SYNC, blocks, kernel
from tests.support import Case, check_text, verify

RULES = (
    "missing-barrier",
    "racy-update",
    "divergent-barrier",
    "missing-bounds-check",
    "warp-mask",
    "block-shape",
    "shared-size",
    "grid-truncation",
    "stride-loop-index",
    "launch-swapped",
    "reduction-identity",
    "index-overflow",
)
ONE_BLOCK = blocks(1)
ROUNDED = blocks("(n + 255) / 256")
WIDE = "__shared__ float w[512];"
PAIRS = "{ s[t] = x[i]; s[t + 32] = x[i + n]; x[i] = s[t] + s[t + 32]; }"
TWICE = """__global__ void a(float *x, int n) { int i = blockIdx.x * 256 + threadIdx.x; if (i < n) x[i] = 0; }
__global__ void b(float *x, int n) { int i = blockIdx.x * 256 + threadIdx.x; if (i < n) x[i] = 1; }
int main() { int n = 1000, grid = «n / 256»; float *x; cudaMalloc(&x, n * 4); a<<<grid, 256>>>(x, n); b<<<grid, 256>>>(x, n); }"""
RING = f"""__global__ void k(float *x) {{
    __shared__ float ring[16][32]; int c = threadIdx.x, r = threadIdx.y;
    ring[r][c] = x[r * 32 + c]; {SYNC}
    for (int at = 4; at < 64; at += 4) {{ ring[(at + r) % 16][c] = x[at]; x[(at + r) * 32 + c] = ring[(at + r - 4) % 16][c]; {SYNC} }}
}}"""
ALLOCATED = "float *p; cudaMalloc(&p, 256 * sizeof(float)); k<<<1, 256>>>(p, keys, n);"


def findings(folder, case):
    workspace, report = check_text(folder, case.code, case.flags or "--arch sm_86", case.files)
    return [(found, fixes_of(workspace, found, report)) for found in report.findings if found.rule in RULES]


CORRECT = {
    "bool holds 0 or 1": kernel(f"bool rest = t; if (rest < 2) {SYNC}", ONE_BLOCK),
    "byte index wraps to own slot": kernel(f"{WIDE} unsigned char j = t + 256; w[t] = 0; w[t + 256] = 1; x[t] = w[j];", ONE_BLOCK),
    "signed byte wraps": kernel("signed char j = t + 256; if (t < 128) { s[t] = 0; x[t] = s[j]; }", ONE_BLOCK),
    "byte index stays in the buffer": kernel("unsigned char j = i + 1; keys[t] = x[j];", ALLOCATED),
    "unsigned range test": kernel("if (threadIdx.x - 255 < 1u) x[0] += keys[t];", ONE_BLOCK),
    "int compared as unsigned": kernel("s[t] = x[t]; int j = t - 256; if (j < blockDim.x) x[t] = s[255 - t];", ONE_BLOCK),
    "unsigned counter wraps": kernel(f"for (unsigned j = t; j < 256; j -= 256) {SYNC}", ONE_BLOCK),
    "hash wraps": kernel(f"if ((threadIdx.x * 2654435761u) >> 24 < 256) {SYNC}", ONE_BLOCK),
    "minimum with a constant": kernel(f"if (t < min(32, n - (int)blockIdx.x * 32)) {PAIRS}", blocks("n", 64)),
    "bound that we lose": kernel(f"int live = 16; if (n) live = 32; if (t < live) {PAIRS}", ONE_BLOCK),
    "bound from the caller": kernel(f"if (t < n) {PAIRS}", ONE_BLOCK),
    "leader by a flag": kernel("bool leads = false; if (t == 0) leads = true; s[t] = x[i]; if (leads) x[0] = s[0];", ONE_BLOCK),
    "slot loaded each round": kernel(f"for (int r = 0; r < n; r++) {{ if (t == 0) s[keys[r]] = r; {SYNC} x[i] += s[keys[r]]; }}", ONE_BLOCK),
    "spin on a flag": kernel(f"__shared__ volatile int ready; if (t == 0) ready = 0; {SYNC} if (t == 0) {{ s[0] = 1; ready = 1; }} while (!ready) {{}} x[i] = s[0];", ONE_BLOCK),
    "ring with no launch": Case(RING),
    "ring launched by an includer": Case(RING, files={"run.cu": '#include "main.cu"\nvoid f(float *x) { k<<<1, dim3(32, 4)>>>(x); }'}),
    "one warp may be all": kernel(f"if (t < 32) {{ s[t] = x[i]; {SYNC} x[i] = s[31 - t]; }}"),
    "one warp in step may be all": kernel("if (t == 0) s[0] = x[0]; x[i] = s[0];", flags="--arch sm_61"),
    "guard in the last block": kernel("if (blockIdx.x == gridDim.x - 1) { if (i >= n) return; } x[i] = 1;", ROUNDED),
    "guard in each arm": kernel("if (n > 8) { if (i >= n) return; } else { if (i >= n - 1) return; } x[i] = 1;", ROUNDED),
    "nested return leaves one": kernel("if (t != 0) { if (t > 0) return; } x[blockIdx.x] += 1;", blocks(8)),
    "exit in assembly": kernel('if (i >= n) asm("exit;"); x[i] = 1;', ROUNDED),
    "multiple asserted": kernel(f"assert(n % 256 == 0); for (int j = t; j < n; j += blockDim.x) {SYNC}", ONE_BLOCK),
    "multiple checked by the host": kernel(f"for (int j = t; j < n; j += blockDim.x) {SYNC}", f"if (n % 256) return; {ONE_BLOCK}"),
    "one colour at a time": kernel(f"s[t] = x[i]; {SYNC} if (keys[i] == n) s[t] = s[(t + 1) % 256];", ONE_BLOCK),
    "count rounded by a mask": kernel("if (i < n) x[i] = 0;", f"n = (n + 255) & ~255; {blocks('n / 256')}"),
    "count that is a power of two": kernel("if (i < n) x[i] = 0;", f"n = 1 << n; {blocks('n / 256')}"),
    "count rounded unseen": kernel("if (i < n) x[i] = 0;", f"n = padded(n, 256); {blocks('n / 256')}", "int padded(int, int);"),
    "no spare threads after rounding": kernel("x[i] = 0;", f"n = padded(n, 256); {ROUNDED}", "int padded(int, int);"),
    "hash that is widened": kernel("unsigned long long seed = blockIdx.x * 2654435761u; keys[t] = seed;", blocks(1024)),
    "one lane of one warp": kernel("float v = x[i]; if (t % 32 == 0) keys[blockIdx.x] += v;"),
    "half a warp may be all": kernel("x[i] = __shfl_xor_sync(0xffff, x[i], 1);"),
    "scalar step with no launch": kernel("*x += 1;"),
    "count of one through a helper": kernel("if (i < n) *x = *x / 2 + 1;", "each(k, x, keys, 1);", "template <class K, class... A> void each(K run, A... all) { run<<<1, 128>>>(all...); }"),
    "segment for each block": kernel("int j = keys[blockIdx.x] + t; if (j < keys[blockIdx.x + 1]) x[j] += 1;", blocks("n")),
    "segment in a loop": kernel("for (int j = keys[blockIdx.x] + t; j < n; j += 256) x[j] += 1;", blocks("n")),
    "one match": kernel("if (keys[i] == n) x[0] += 1;", blocks(8)),
    "one bracket": kernel("if (keys[i] <= n && n < keys[i + 1]) x[0] += 1;", blocks(8)),
    "a pointer is chased": kernel("if (x[i] > 0) keys[0] = keys[keys[0] + 1];", ONE_BLOCK),
    "guard past a grid that rounds up": kernel("if (i < n + 2) x[i] = 0;", "k<<<(n + 255) / 256, 256>>>(x, keys, n);"),
    "ring for four rows": Case(RING.replace("ring[(at + r) % 16][c] =", "ring[(at + r + 8) % 16][c] =").replace("ring[r][c] = x[r * 32 + c];", "for (int j = r; j < 16; j += 4) ring[j][c] = x[c];").replace("(at + r - 4)", "(at + r + 4)")),
    "blocks take turns": kernel("if (t == 0) { while (*(volatile int *)keys != blockIdx.x) {} x[0] += 1; }", blocks(8)),
    "unseen lock": kernel("acquire(keys); x[0] += x[i + 1]; release(keys);", blocks(8), "__device__ void acquire(int *); __device__ void release(int *);"),
    "sparse row": kernel("for (int j = t; j < n; j += blockDim.x) s[keys[j]] += x[j];", ONE_BLOCK),
    "short map": kernel("__shared__ float few[32]; if (t < n) few[keys[t]] += x[t];", ONE_BLOCK),
    "map with holes": kernel("if (keys[i] >= 0) x[keys[i]] += 1;", ALLOCATED.replace("<<<1", "<<<64")),
    "map under a spare grid": kernel("if (i < 256) x[keys[i]] += 1;", ALLOCATED.replace("<<<1", "<<<64")),
    "one load for the block": kernel(f"if (keys[i / blockDim.x] > 0) {SYNC}", ROUNDED),
    "grid for n + 1": kernel("if (i <= n) keys[i] = i;", blocks("(n + 1 + 255) / 256")),
    "fixed grid for n + 1": kernel("if (i <= n) keys[i] = i;", blocks("(1000 + 1 + 255) / 256", count=1000)),
    "a block more": kernel("if (i <= n) keys[i] = i;", blocks("n / 256 + 1")),
    "counted from one": kernel("if (i >= 1 && i <= n) x[i] *= 2;", ROUNDED),
    "padded rows": Case("__global__ void k(float *x, int pitch) { x[blockIdx.y * pitch + blockIdx.x * blockDim.x + threadIdx.x] = 0; }\nvoid f(float *x, int w, int pitch) { k<<<dim3((w + 63) / 64, 8), 64>>>(x, pitch); }"),
    "row for each block": kernel("for (int j = i; j < n; j += blockDim.x) x[blockIdx.x * n + j] = 0;", blocks(8)),
    "floor under a divisor": Case("__device__ float f(float *x, int n) { float top = FLT_MIN; for (int j = 0; j < n; j++) top = fmaxf(top, x[j]); return 1 / top; }"),
    "names the wrong way round": kernel("if (i < n) x[i] = 0;", "int blocks = 256, threads = (n + blocks - 1) / blocks; k<<<threads, blocks>>>(x, keys, n);"),
    "fixed shapes with odd names": kernel("x[i] = 0;", "int threads = 64, blocks = 128; k<<<threads, blocks>>>(x, keys, n);"),
    "one warp needs no memory": kernel("extern __shared__ float d[]; if (blockDim.x > 32) d[t] = 0;", blocks(1, 32)),
    "callee needs no memory": kernel("put(n);", blocks(1, count=0), "__device__ void put(int on) { extern __shared__ float d[]; if (on) d[threadIdx.x] = 0; }"),
    "a byte for each thread is enough": kernel("extern __shared__ float d[]; if (t < 64) d[t] = 0;", blocks(1, "256, 256")),
    "limit raised in another file": kernel("extern __shared__ float d[]; d[t] = 0;", blocks(1, "256, 65536"), files={"init.cu": "__global__ void k(float *, int *, int);\nvoid init() { cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); }"}),
}  # fmt: skip


@pytest.mark.parametrize("name", CORRECT)
def test_correct_code_is_silent(tmp_path, name):
    assert [found.message for found, _ in findings(tmp_path, CORRECT[name])] == []


TILES = "__shared__ float a[32][32], b[32][32]; int c = threadIdx.x, r = threadIdx.y; float v = 0;"
SQUARE = blocks(1, "dim3(32, 32)")


@pytest.mark.parametrize(("rule", "case"), [
    ("missing-barrier", kernel(f"{TILES} a[r][c] = x[c]; b[r][c] = x[r]; for (int j = 0; j < 32; j++) v += a[r][j] * «b[j][c]»;", SQUARE, says="__syncthreads()", fixed=f"{SYNC} for")),
    ("missing-barrier", kernel(f"{WIDE} s[t] = x[i]; w[t] = x[i]; x[i] = «s[0]»; x[i] += w[0];", ONE_BLOCK)),
    ("missing-barrier", kernel("if (t < min(128, n)) { s[t] = x[i]; x[i] = «s[t + 1]»; }", ONE_BLOCK)),
    ("missing-barrier", kernel("s[t] = x[i]; if (threadIdx.x - 1 < 254u) x[i] = «s[t - 1]»;", ONE_BLOCK)),
    ("missing-barrier", Case(RING.replace("ring[(at + r - 4) % 16][c]", "«ring[(at + r - 4) % 16][c]»") + "void f(float *x) { k<<<1, dim3(32, 8)>>>(x); }")),
    ("divergent-barrier", kernel(f"if (i < n) {{ «__syncthreads»(); s[t] = 0; {SYNC} }}", fixed=None)),
    ("divergent-barrier", kernel(f"s[t] = x[i]; {SYNC} if (t < 32) {{ s[t] += s[t + 32]; «__syncthreads»(); }}")),
    ("divergent-barrier", kernel("if (keys[i / 2] > 0) «__syncthreads»();", ROUNDED)),
    ("divergent-barrier", kernel("if (blockIdx.x * 16 + threadIdx.y < n) { x[t] = 0; «__syncthreads»(); }")),
    ("divergent-barrier", kernel("for (int h = 128; h; h /= 2) { if (n) { if (t >= h) break; } «__syncthreads»(); }", ONE_BLOCK)),
    ("missing-barrier", kernel("if (i < n) s[t] = x[i]; if (blockIdx.x < n) x[0] = «s[100]»;")),
    ("missing-barrier", kernel(f"if (t % 32 == 0) s[t / 32] = x[i]; {SYNC} x[i] = s[0]; __syncwarp(); if (t % 32 == 0) «s[t / 32]» = 0;", blocks(1, "n / 32"))),
    ("grid-truncation", Case(TWICE)),
    ("racy-update", kernel("if (i < n) «*x» += 1;", ROUNDED)),
    ("racy-update", kernel("if (keys[i] == 1) «x[0]» += 1;", blocks(8))),
    ("racy-update", kernel("int warp = t / 32; if (t % 32 == 0) «keys[blockIdx.x]» += x[warp];")),
    ("racy-update", kernel("if (i < n) «x[keys[i]]» += 1;", ALLOCATED.replace("<<<1", "<<<64"))),
    ("warp-mask", kernel("x[i] = «__shfl_xor_sync»(0xffff, x[i], 1);", ONE_BLOCK)),
    ("block-shape", kernel("«s[t + 1]» = x[i];", ONE_BLOCK, says="Correct the index")),
    ("missing-bounds-check", kernel("if (n >= i) «x[i]» = 0;", ROUNDED, says="The guard `n >= i` is", fixed="if (n > i)")),
    ("missing-bounds-check", kernel("int r = blockIdx.y * blockDim.y + threadIdx.y; if (r <= n && i <= n) «keys[r * n]» = 0;", blocks("dim3((n + 15) / 16, (n + 15) / 16)", "dim3(16, 16)"), fixed="r < n && i < n")),
])  # fmt: skip
def test_mistakes_are_found_once(tmp_path, rule, case):
    verify(tmp_path, rule, case, "--arch sm_86", RULES)


def test_off_by_one_points_to_its_guard(tmp_path):
    case = kernel("if (i > n) return; x[i] = 0;", ROUNDED)
    ((found, _),) = findings(tmp_path, case)
    _, start, end = found.related[0].span
    assert case.code[start:end] == "i > n"


DYNAMIC = "extern __shared__ float d[];"
WIDE_INDEX = "__global__ void k(char *x, long long n) { long long j = blockIdx.x * blockDim.x + threadIdx.x%s; if (j < n) x[j] = 0; }"


@pytest.mark.parametrize(("is_safe", "case"), [
    (False, kernel("if (i <= n) x[i] = 0;", ROUNDED)),
    (False, kernel("if (i < n) x[i] = 0;", blocks("n / 256"))),
    (False, kernel("if (i < n) x[i] = 0;", "k<<<256, (n + 255) / 256>>>(x, keys, n);")),
    (False, kernel("for (int j = i; j < n; j += blockDim.x) x[j] += 1;")),
    (False, kernel("float top = FLT_MIN; for (int j = 0; j < n; j++) top = fmaxf(top, x[j]); x[i] = top;")),
    (True, Case(WIDE_INDEX % "")),
    (False, Case(WIDE_INDEX % " - 1")),
    (True, kernel(f"{DYNAMIC} d[t] = 0;", blocks(1, "256, 256"))),
    (False, kernel(f"{DYNAMIC} d[t] = 0;", blocks(1, "256, 256 * sizeof(double)"))),
    (False, kernel(f"{DYNAMIC} if (n > 5) d[t] = 0;", blocks(1, "256, 256"))),
])  # fmt: skip
def test_a_fix_is_safe_only_if_it_guesses_nothing(tmp_path, is_safe, case):
    ((_, fixes),) = findings(tmp_path, case)
    assert [fix.safe for fix in fixes] == [is_safe]


LARGE = "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 120000); k<<<1, 256, 120000>>>(x, keys, n);"


@pytest.mark.parametrize(("severity", "case"), [
    ("error", kernel(f"{DYNAMIC} d[t] = 0;", ONE_BLOCK)),
    ("error", kernel(f"{DYNAMIC} for (int j = t; j < n; j += blockDim.x) d[j] = 0;", blocks(1, "256, n"))),
    ("warning", kernel(f"{DYNAMIC} if (keys[i] > t) d[t] = 0;", ONE_BLOCK)),
    ("warning", kernel(f"{DYNAMIC} if (blockDim.x > 32) d[t] = 0;", blocks(1, "n"))),
    ("warning", kernel(f"{DYNAMIC} use(d);", ONE_BLOCK, "__device__ void use(float *);")),
    ("error", kernel("__shared__ float big[20000]; big[t] = 1; x[i] = big[t];")),
    ("warning", kernel("__shared__ float big[20000]; big[t] = 1;")),
    ("error", kernel(f"{DYNAMIC} d[t] = 0;", LARGE, flags="--arch sm_86 --gpu sm_86")),
    ("warning", kernel(f"{DYNAMIC} d[t] = 0;", LARGE, flags="--arch sm_80 --arch sm_86")),
])  # fmt: skip
def test_shared_size_is_an_error_only_when_certain(tmp_path, severity, case):
    assert [(found.rule, found.severity) for found, _ in findings(tmp_path, case)] == [
        ("shared-size", severity)
    ]
