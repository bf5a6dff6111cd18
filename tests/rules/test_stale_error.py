import pytest

from tests.support import CHECK, Case, verify

BEFORE = f"{CHECK}__global__ void k(float *x) {{ *x = 1; }}\nvoid unseen();\nvoid must(cudaError_t e) {{ if (e) exit(1); }}\n"
LAUNCH = "k<<<1, 1>>>(x); CHECK(cudaGetLastError());"
ENABLED, FULL = "cudaErrorPeerAccessAlreadyEnabled", "cudaErrorMemoryAllocation"
PEER, BAD_PEER = "cudaDeviceEnablePeerAccess(1, 0)", "«cudaDeviceEnablePeerAccess»(1, 0)"
TWICE = "#define TRY(call) do { if ((call) != cudaSuccess) %s; } while (0)\n"


def case(statements, before="", **expected):
    return Case(f"{BEFORE}{before}\nvoid f(float *x, size_t n) {{ {statements} }}\n", **expected)


@pytest.mark.parametrize("each", [
    case(f"cudaError_t s = {BAD_PEER}; if (s != {ENABLED}) CHECK(s); {LAUNCH}", says=ENABLED, fixed=f"if (s == {ENABLED}) (void)cudaGetLastError();"),
    case(f"cudaError_t s; if ((s = {BAD_PEER}) != {ENABLED}) must(s); {LAUNCH}", fixed=None),
    case(f"auto s = {BAD_PEER}; if (s == {ENABLED}) s = cudaSuccess; must(s); {LAUNCH}"),
    case(f"if («cudaMalloc»(&x, n) != cudaSuccess) CHECK(cudaMallocManaged(&x, n)); {LAUNCH}", says="fails, the"),
    case(f"while («cudaMalloc»(&x, n)) n /= 2; {LAUNCH}"),
    case(f"x = pinned(n); {LAUNCH}", "float *pinned(size_t n) { float *p; if («cudaMallocHost»(&p, n)) { return (float *)malloc(n); } return p; }"),
    case(LAUNCH, f"void link() {{ if ({BAD_PEER} == {ENABLED}) return; }}"),
    case(f"for (;; n /= 2) {{ if («get»(&x, n) == {FULL}) continue; break; }} run(x);", f"cudaError_t get(float **p, size_t n) {{ return cudaMalloc(p, n); }} void run(float *x) {{ {LAUNCH} }}"),
    # It is cleared, or may be.
    case(f"cudaError_t s = {PEER}; if (s != {ENABLED}) CHECK(s); else cudaGetLastError(); {LAUNCH}"),
    case(f"if ({PEER} == {ENABLED}) unseen(); {LAUNCH}"),
    case(f"if ({PEER} == {ENABLED}) forget(); {LAUNCH}", "void forget() { (void)cudaGetLastError(); }"),
    case(f"if ({PEER} == {ENABLED}) puts(cudaGetErrorString(cudaGetLastError())); {LAUNCH}"),
    case(f"link(); cudaGetLastError(); {LAUNCH}", f"void link() {{ if ({PEER} == {ENABLED}) return; }}"),
    case(f"if (get(&x, n) == {FULL}) get(&x, 1); {LAUNCH}", "cudaError_t get(float **p, size_t n) { auto s = cudaMalloc(p, n); cudaGetLastError(); return s; }"),
    case(f"if ({PEER} == {ENABLED}) goto out; {LAUNCH} out:;"),
    # It is not tolerated.
    case(f"if (cudaMalloc(&x, n) == {FULL}) exit(1); {LAUNCH}"),
    case(f'auto s = cudaMalloc(&x, n); if (s == {FULL}) puts("full"); must(s); {LAUNCH}'),
    case(f'if (cudaMalloc(&x, n) != cudaSuccess) puts("full"); {LAUNCH}'),
    case(f'float *y; if (cudaMalloc(&x, n)) puts("full"); if (cudaMalloc(&y, n)) puts("full"); {LAUNCH}'),
    case(f"if (!get(&x, n)) exit(1); {LAUNCH}", f"bool get(float **p, size_t n) {{ if (cudaMalloc(p, n) == {FULL}) return false; return true; }}"),
    case(f"while (cudaStreamQuery(0) == cudaErrorNotReady) {{}} {LAUNCH}"),
    case(f"if ({PEER} == {ENABLED}) n = 0; k<<<1, 1>>>(x);"),
    # Twice
    case("", f"{TWICE % 'return (call)'}cudaError_t g() {{ TRY(«cudaGetLastError()»); TRY(cudaGetLastError()); return cudaSuccess; }}", says="called twice", fixed=None),
    case("TRY(«cudaGetLastError()»);", TWICE % "exit(call)"),
    case("TRY(«cudaGetLastError()»);", TWICE % "throw Failure(call)"),
    case("", "cudaError_t g() { if (cudaGetLastError()) return «cudaGetLastError()»; return cudaSuccess; }"),
    case("TRY(cudaGetLastError());", TWICE % "{ puts(cudaGetErrorString(call)); exit(1); }"),
    case("TRY(cudaPeekAtLastError());", TWICE % "exit(call)"),
    case("", "cudaError_t g() { if (cudaGetLastError() == cudaSuccess) return cudaGetLastError(); return cudaErrorUnknown; }"),
])  # fmt: skip
def test_stale_error(tmp_path, each):
    verify(tmp_path, "stale-error", each)
