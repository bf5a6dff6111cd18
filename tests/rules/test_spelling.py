"""Verdicts about errors, streams and kernels follow from what code does, not from how it is spelled."""

import pytest

from tests.support import Case, body, verify

SYNC = "cudaDeviceSynchronize()"
REPORT = "if (cudaGetLastError()) exit(1);"
KERNEL = "__global__ void k(float *x) { x[threadIdx.x] = 1.0f; }\n"


@pytest.mark.parametrize("case", [
    body("cudaSetDevice(0); look();", f"void look() {{ (void){SYNC}; {REPORT} }}"),
    body("cudaSetDevice(0); look();", f"void inner() {{ {REPORT} }} void look() {{ inner(); }}"),
    body("«cudaSetDevice»(0); check();", f"void check() {{ (void)cudaEventRecord(event); {REPORT} }}"),
    body("«cudaSetDevice»(0); check();", 'void check() { LOG_INFO("done"); }'),
    Case(body("«cudaSetDevice»(0);", "void die(cudaError_t e, const char *pipeline) { if (e) abort(); }"), fixed='die(cudaSetDevice(0), "cudaSetDevice");'),
    Case(body("«cudaSetDevice»(0);", '#define MUST(x) do { if (x) { puts("assert"); exit(1); } } while (0)'), fixed="MUST(cudaSetDevice(0));"),
    Case(body("if (n) «cudaSetDevice»(0); else n++;", "#define MUST(x) do { if (x) exit(1); } while (0);"), fixed="{ MUST(cudaSetDevice(0)); } else"),
    Case(body("if (n) «cudaSetDevice»(0); else n++;", 'void die(int e, const char *s) { if (e) exit(1); }\n#define MUST(x) die(x, ";")'), fixed="if (n) MUST(cudaSetDevice(0)); else"),
])  # fmt: skip
def test_unchecked_call(tmp_path, case):
    verify(tmp_path, "unchecked-call", case)


@pytest.mark.parametrize("case", [
    f"{KERNEL}void operator_norm(float *x) {{ «k»<<<1, 1>>>(x); }}",
    f"{KERNEL}struct S {{ void operator()(float *x) {{ k<<<1, 1>>>(x); }} }};",
    f'{KERNEL}void run(float *x) {{ «k»<<<1, 1>>>(x); }}\nconst char *names[] = {{"run"}};',
    f"{KERNEL}void run(float *x) {{ k<<<1, 1>>>(x); }}\nStep steps[] = {{run}};",
])  # fmt: skip
def test_unchecked_launch(tmp_path, case):
    verify(tmp_path, "unchecked-launch", case)
