import pytest

from tests.speed.programs import TRANSPOSE, launched
from tests.support import Case, verify

HINTS = ("uncoalesced-access", "bank-conflict", "local-memory", "partial-warp")
SQUARE, FLAT = "<<<dim3(8, 8), dim3(32, 32)>>>", "<<<dim3(8, 8), dim3(32, 8)>>>"
XY = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
ROW_SUM = "float sum = 0; for (int j = 0; j < n; j++) sum += «a[i * n + j]»; b[i] = sum;"
FULL = "__shared__ float s[12000]; s[threadIdx.y * 32 + t] = 0; __syncthreads();"
FILLED = "for (int j = t; j < 1024; j += 256) s[j] = a[j]; __syncthreads();"
COLUMNS = (
    "__shared__ {} s[32][{}]; «s[t][threadIdx.y]» = a[t]; __syncthreads(); b[threadIdx.y * 32 + t] = {};"
)


def quiet(code):
    return code.replace("«", "").replace("»", "")


@pytest.mark.parametrize(
    "case",
    [
        Case(launched(f"{XY} «b[x * n + y]» = 0;", SQUARE), says="Swap", fixed="blockDim.x + threadIdx.y, y"),
        Case(launched(f"{XY} «b[x * n + y]» = 0;", FLAT), says="Swap", fixed=None),
        Case(launched(f"{XY} «b[x * n + y]» = __shfl_sync(~0u, 1.0f * y, 0);", SQUARE), fixed=None),
        Case(
            launched(f"{XY} «b[x * n + y]» = own();", SQUARE, "__device__ int own() { return threadIdx.x; }"),
            fixed=None,
        ),
        Case(launched(f"{XY} «b[x * n + y]» = a[y * n + x];", SQUARE), says="tile", fixed=None),
        Case(launched(ROW_SUM), says="32 sectors for `a[i * n + j]` where 4 would do"),
        Case(launched(ROW_SUM, n="n"), says="chosen"),
        Case(launched("b[i] = «a[i * 32]»;"), says="128 bytes apart"),
        Case(launched("if (i < n) b[i] = «a[i * 2048]»;", n="n"), says="chosen"),
        Case(launched("float x = «a[i * 32]»; if (x > 0) b[i] = 2 * x;")),
        Case(launched(f"{XY} «b[x * n + y]» = a[y * n + x];", FLAT, n="n"), says="tile"),
        Case(launched("b[i] = «a[4 * i]» + a[4 * i + 1] + a[4 * i + 2] + a[4 * i + 3];"), says="`float4`"),
        Case(
            launched(
                "b[i] = «twice(a[i * 32])»;",
                before="__device__ float twice(const float &x) { return 2 * x; }",
            )
        ),
        launched("S s = ((S *)a)[i]; b[i] = s.v[0] + s.v[11];", before="struct S { float v[12]; };"),
        launched("b[i] = get(a + i * 32);", before="__device__ float get(const float *p) { return «*p»; }"),
        launched("b[i] = a[i * 2];"),
        launched("b[i] = a[i * (n / 64)];", n="n"),
        launched(
            "float sum = 0; for (int j = t; j < n; j += 256) sum += a[j * n + blockIdx.x]; if (!t) b[i] = sum;",
            n="n",
        ),
        launched(
            "float sum = 0; if (t % 4 == 0) for (int j = 0; j < n; j++) sum += a[i * n + j]; b[i] = sum;",
            n="n",
        ),
        launched("float sum = a[i * 32]; for (int j = 0; j < c[i]; j++) sum += a[j]; b[i] = sum;"),
        launched("b[i] = a[i * n];", n="n"),
        launched("b[i] = a[c[i] * 32];"),
        launched("b[i] = a[i * i * 7 % 4093];"),
        launched("if (c[i]) b[i * 32] = 0;"),
        launched("if (t < 4) b[i * 32] = 0;"),
        launched("float4 *p = (float4 *)a; b[i] = p[i].x + p[i].y + p[i].z + p[i].w;"),
        launched("b[i] = a[i] + a[i * 1024 + 5000];"),
        launched("float sum = 0; for (int j = 0; j < n; j++) sum += a[j * 1024 + i]; b[i * 32] = sum;"),
        launched(f"{FULL} {XY} b[x * n + y] = a[y * n + x] + s[t];", SQUARE),
        quiet(launched(ROW_SUM)).partition("cudaError_t")[0],
    ],
)
def test_uncoalesced_access(tmp_path, case):
    verify(tmp_path, "uncoalesced-access", case, family=HINTS)


def columns(type="float", width="32", use="s[threadIdx.y][t]"):
    return launched(COLUMNS.format(type, width, use), "<<<1, dim3(32, 32)>>>")


@pytest.mark.parametrize(
    "case",
    [
        Case(
            TRANSPOSE.replace("tile[threadIdx.x][threadIdx.y]", "«tile[threadIdx.x][threadIdx.y]»"),
            says="32 ways",
            fixed="tile[32][32 + 1]",
        ),
        Case(columns("short", "64"), fixed="s[32][64 + 2]"),
        Case(columns(width="1 << 5"), fixed="s[32][(1 << 5) + 1]"),
        Case(columns(use="(&s[0][0])[threadIdx.y * 32 + t]"), fixed=None),
        Case(columns(use="((float *)s)[threadIdx.y * 32 + t]"), fixed=None),
        Case(
            launched("""__shared__ float s[256]; s[t] = a[i]; __syncthreads();
                for (int d = 1; d < 256; d *= 2) { if (2 * d * t < 256) s[2 * d * t] += «s[2 * d * t + d]»; __syncthreads(); }
                b[i] = s[0];"""),
            says="up to 8 ways",
            fixed=None,
        ),
        quiet(columns(width="33")),
        launched(f"__shared__ float s[1024]; {FILLED} b[i] = s[t / 32 * 32];"),
        launched(f"__shared__ float s[1024]; {FILLED} b[i] = s[2 * t];"),
        launched(f"__shared__ float s[1024]; {FILLED} for (int j = 0; j < 4; j++) b[i] += s[4 * t + j];"),
        launched(f"__shared__ float s[1024]; {FILLED} float4 v = ((float4 *)s)[t]; b[i] = v.x + v.w;"),
    ],
)
def test_bank_conflict(tmp_path, case):
    verify(tmp_path, "bank-conflict", case, family=HINTS)


@pytest.mark.parametrize(
    "case",
    [
        launched("float «v»[64] = {}; v[c[i]] = 1; b[i] = v[3];"),
        launched("float «v»[64] = {}; for (int j = 0; j < n; j++) v[j] = a[j]; b[i] = v[3];", n="8"),
        launched(
            "float «v»[64] = {}; int m = 0; for (int j = 0; j < 8; j++) if (c[j]) v[m++] = 1; b[i] = v[3];"
        ),
        launched(
            "float «v»[64] = {}; put(v, t % 64); b[i] = v[3];",
            before="__device__ void put(float *p, int j) { p[j] = 1; }",
        ),
        launched(
            "float v[64] = {}; put(v, 3); b[i] = v[3];",
            before="__device__ void put(float *p, int j) { p[j] = 1; }",
        ),
        launched("float v[63] = {}; v[c[i]] = 1; b[i] = v[3];"),
        launched(
            "float v[8][8] = {}; for (int j = 0; j < 8; j++) for (int m = 0; m < j; m++) v[j][m] = a[m]; b[i] = v[3][1];"
        ),
        launched(
            "float v[64] = {}; int j; for (j = 0; j < n; j++) b[i]++; if (t < n) for (j = 0; j < 8; j++) v[j] = a[j]; b[i] = v[3];"
        ),
        launched("float v[64] = {}; for (int j = 0; j < 64 && j < n; j++) v[j] = a[j]; b[i] = v[3];"),
        launched("float v[64] = {}; v[UNSEEN] = a[i]; b[i] = v[3];"),
    ],
)
def test_local_memory(tmp_path, case):
    verify(tmp_path, "local-memory", case, family=HINTS)


@pytest.mark.parametrize(
    "launch",
    ["<<<n, «1»>>>", "<<<64, «dim3(4, 4)»>>>", "<<<1, 1>>>", "<<<63, 1>>>", "<<<n, 17>>>", "<<<1000, n>>>"],
)
def test_partial_warp(tmp_path, launch):
    verify(tmp_path, "partial-warp", launched("b[i] = a[i];", launch))


@pytest.mark.parametrize(("blocks", "block"), [(2, "1"), (500, "«1»")])
def test_partial_warp_follows_the_callers_grid(tmp_path, blocks, block):
    caller = f"cudaError_t outer(float *a) {{ return run(a, a, 0, {blocks}); }}"
    verify(tmp_path, "partial-warp", launched("b[i] = 0;", f"<<<n, {block}>>>") + caller)
