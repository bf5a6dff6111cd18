import pytest

from tests.support import CHECK, Case, body, verify

SYNC, BAD = "cudaDeviceSynchronize()", "«cudaDeviceSynchronize»()"
LAST = "#define LAST(text) { cudaError_t e = cudaGetLastError(); if (e) { puts(text); exit(1); } }\n__global__ void k();"

FINDINGS = [
    body(f"{BAD};"),
    body(f"cudaError_t e = {BAD};"),
    body(f"auto e = {BAD}; e = {SYNC}; if (e) return;"),
    body(f"bool ok = {BAD} == cudaSuccess;"),
    body(f"{BAD} == cudaSuccess;"),
    body(f"for (int i = 0; i < n; i++) {{ cudaError_t e = {BAD}; }}"),
    body(f"auto run = [&] {{ {BAD}; }}; run();"),
    body(f"auto finish = [] {{ return {SYNC}; }}; «finish»(); if (finish()) return;"),
    f"struct S {{ virtual cudaError_t finish() {{ return {SYNC}; }} }}; void f(S &s) {{ s.«finish»(); }}",
    body(f"std::thread([&] {{ {BAD}; }}).join();"),
    body(
        "«cuInit»(0); «cublasSgemm»(h, a, b); «cufftExecC2C»(p, a, b, 1); «curandGenerateUniform»(g, p, n);"
    ),
    body(
        "«cusparseCreate»(&h); «cusolverDnCreate»(&h); «cudnnCreate»(&h); «ncclGroupEnd»(); «nvrtcCompileProgram»(p, 0, 0);"
    ),
    body("«cub::DeviceReduce::Sum»(t, b, in, out, n);"),
    body("«COPY(a, b)»;", "#define COPY(a, b) cudaMemcpy(a, b, 4, cudaMemcpyDefault)"),
    body("«finish»();", f"cudaError_t finish() {{ return {SYNC}; }}"),
    body(
        "S s; s.«finish»();",
        f"struct S {{ cudaError_t finish() {{ cudaError_t e = {SYNC}; if (e) return e; return cudaSuccess; }} }};",
    ),
    Case(
        body(f"SAFE({BAD});", "#ifdef DEBUG\n#define SAFE(x) check(x)\n#else\n#define SAFE(x) x\n#endif"),
        says="goes to `SAFE`",
    ),
    Case(
        body(
            f"safe({BAD});",
            "cudaError_t safe(cudaError_t e) {\n#ifdef DEBUG\nassert(!e);\n#endif\nreturn e; }",
        ),
        says="goes to `safe`",
    ),
    body(f'{BAD}; k<<<1, 1>>>(); LAST("launch");', LAST),
    f"struct S {{ S() {{ {BAD}; }} ~S(); }}; S::~S() {{ {BAD}; }}",
    f"template <class T> void never_instantiated(T x) {{ {BAD}; }}",
    f"void broken() {{ foo(1, \n int x = 2; }}\nvoid f() {{ {BAD}; }}",
    f"void broken() {{\n  if (x) {{\n}}\nvoid f() {{\n  {BAD};\n}}",
    f"void f() {{\n  {BAD};\n  cudaError_t e = {SYNC};\n  if (e) exit(1);\n  threadIdx.\n  g();\n}}",
]

SILENT = [
    *(body(each) for each in [
        "cudaFree(p); cudaFreeHost(p); cudaStreamDestroy(s); cublasDestroy(h); cuMemFree(d); cudaDeviceReset();",
        "cudaGetLastError(); cudaStreamQuery(s); cudaEventQuery(e); cudaDeviceEnablePeerAccess(1, 0);",
        f"(void){SYNC}; static_cast<void>({SYNC}); std::ignore = {SYNC};",
        f"if ({SYNC}) return; while ({SYNC} != cudaSuccess) {{}} switch ({SYNC}) {{ default: break; }}",
        f"UNSEEN({SYNC}); site::insist({SYNC}, 1); cudaCheckError({SYNC}); log << {SYNC};",
        f"cudaError_t e = {SYNC}; printf(\"%s\", cudaGetErrorString(e));",
        f"cudaError_t e = cudaSuccess; while (e == cudaSuccess) e = {SYNC};",
        f"cudaError_t e; if (n) e = {SYNC}; else e = {SYNC}; if (e) return;",
        f"cudaError_t e = {SYNC}; if (e == cudaSuccess) e = {SYNC}; if (e) return;",
        f"int failed = 0; failed |= {SYNC}; failed += {SYNC} != cudaSuccess; if (failed) return;",
        f"cudaError_t e; auto guard = on_exit([&] {{ report(e); }}); e = {SYNC};",
        f"cudaError_t e, *p = &e; e = {SYNC}; if (*p) return;",
        f"cudaError_t e; try {{ e = {SYNC}; g(); return; }} catch (...) {{ report(e); }}",
        f"cudaError_t e = cudaSuccess; again: if (e) return; e = {SYNC}; goto again;",
        f"cudaError_t all[2]; all[0] = {SYNC}; static cudaError_t once = {SYNC};",
        f"auto check = [](cudaError_t e) {{ if (e) exit(1); }}; check({SYNC});",
        f"[[maybe_unused]] cudaError_t e = {SYNC};",
        f"cudaError_t e = {SYNC};\n if (e !=\n",
        f"if (false) {SYNC};\n#if 0\n{SYNC};\n#endif\n",
        "cublasSgemm('n', 'n', n, n, n); cudaMyOwnHelper(n); cudaGetErrorString(e); curand_init(1, 2, 3, &s);",
    ]),
    body(f"cudaError_t e;\n#ifdef A\ne = {SYNC};\n#else\ne = cudaSetDevice(0);\n#endif\nif (e) return;", '#include "missing.h"'),
    body(f"last = {SYNC};", "cudaError_t last;"),
    body(f"check({SYNC});", "cudaError_t check(cudaError_t e) { if (e) exit(1); return e; }"),
    body(f"check({SYNC});", "void check(cudaError_t);"),
    body(f"Checked c = {SYNC};", "struct Checked { Checked(cudaError_t e) { if (e) throw e; } };"),
    body("init();", f"cudaError_t init() {{ cudaError_t e = {SYNC}; if (e != cudaSuccess) exit(1); return e; }}"),
    body("drop(p);", "cudaError_t drop(void *p) { return cudaFree(p); }"),
    body(f'cudaSetDevice(0); {SYNC}; LAST("set-up");', LAST),
    body(f'k<<<1, 1>>>(); {SYNC}; CUT_CHECK_ERROR("k");'),
]  # fmt: skip

RETURNS = "#define TRY(call) { cudaError_t e = call; if (e) return e; }\n"
THROWS = "#define MUST(call) do { if ((call) != cudaSuccess) throw 1; } while (0)\n"
FIXES = [
    Case(body(f"{BAD};", CHECK), fixed=f"{{ CHECK({SYNC}); }}"),
    Case(body(f"{BAD};", '#include "check.h"'), fixed=f"{{ CHECK({SYNC}); }}", files={"check.h": CHECK}),
    Case(body(f"SITE(cudaSetDevice(0)); {BAD};"), fixed=f"SITE({SYNC});"),
    Case(body(f"{BAD};", "void die(cudaError_t e, const char *what, int line) { if (e) abort(); }"), fixed=f'die({SYNC}, "cudaDeviceSynchronize", __LINE__);'),
    Case(body(f"{BAD};", "#define REQUIRE(ok) if (!(ok)) abort()\n#define MAX(a) (a > 0 ? a : 0)"), fixed=f"CUDA_CHECK({SYNC});"),
    Case(body("«cublasCreate»(&h);", CHECK), fixed="CUBLAS_CHECK(cublasCreate(&h));"),
    Case(body("«cuInit»(0);"), fixed="cuGetErrorString("),
    Case(body(f"{BAD};", "#define LATE(x) late(x)") + "void late(cudaError_t e) { if (e) exit(1); }", fixed=f"CUDA_CHECK({SYNC});"),
    Case(body(f"{BAD};") + CHECK, fixed=f"CUDA_CHECK({SYNC});"),
    Case(body(f"{BAD};", "#define CUDA_CHECK(x) x"), fixed=f"CUDA_CHECK_OR_EXIT({SYNC});"),
    Case(body(f"{BAD};", RETURNS), fixed=f"CUDA_CHECK({SYNC});"),
    Case(f"{RETURNS}cudaError_t f(int n) {{ if (n) {BAD}; else n++; return cudaSuccess; }}", fixed=f"if (n) {{ TRY({SYNC}); }} else"),
    Case(f"{THROWS}struct S {{ ~S() {{ {BAD}; }} }};", fixed=f"CUDA_CHECK({SYNC});"),
    Case(body(f"{BAD};", THROWS), fixed=f"MUST({SYNC});"),
    Case(body(f"{BAD};", "#define GO(call) if ((status = call)) goto Error"), fixed=f"CUDA_CHECK({SYNC});"),
    Case(f"{CHECK}__global__ void k(int *p) {{ «cudaMemsetAsync»(p, 0, 4); }}", fixed="CUDA_DEVICE_CHECK(cudaMemsetAsync"),
    Case(body("«cudaEventRecord»(e);", CHECK), fixed="CUDA_CHECK(cudaEventRecord(e));"),
    Case(body("«cudaMemset»(p,\n  0, // zero\n  4);", CHECK), fixed="CHECK(cudaMemset(p,\n  0, // zero\n  4));"),
    Case(body("«cub::DeviceReduce::Sum<A, B>»(t);", CHECK), fixed="CHECK((cub::DeviceReduce::Sum<A, B>(t)));"),
    Case(f"{CHECK}void f(int n) {{\n\tcudaError_t s;\n\tif (n)\n\t\ts = {BAD};\n}}", fixed=f"if (n) {{\n\t\ts = {SYNC};\n\t\tCHECK(s);\n\t}}\n}}"),
    Case(f"// Licence\r\n\r\n#include <cstdio>\r\n#ifdef A\r\n#include <a.h>\r\n#endif\r\n\r\nvoid f() {{ {BAD}; }}", fixed="#endif\r\n#include <stdlib.h>\r\n\r\n#define CUDA_CHECK(call)"),
    Case(f"#ifndef A_H\n#define A_H\nvoid f() {{ {BAD}; }}\n#endif\n", fixed="#define A_H\n#include <stdio.h>"),
    Case(body("«BOTH()»;", f"#define BOTH() do {{ g(); {SYNC}; }} while (0)"), fixed=None),
]  # fmt: skip


TORCH = "#include <torch/extension.h>\n"
PYTORCH = [
    Case(body(f"{BAD};", TORCH), fixed=f"{TORCH}#include <c10/cuda/CUDAException.h>\n\nvoid f(int n, int m) {{ C10_CUDA_CHECK({SYNC}); }}"),
    Case(body(f"{BAD};", "#include <ATen/cuda/CUDAContext.h>"), fixed="CUDAContext.h>\nvoid f(int n, int m) { C10_CUDA_CHECK("),
    Case(body(f"{BAD};", '#include "ops.h"'), files={"ops.h": TORCH + CHECK}, fixed='"ops.h"\n#include <c10/cuda/CUDAException.h>\n'),
    Case(body(f"CHECK(cudaSetDevice(0)); {BAD};", TORCH + CHECK), fixed=f" CHECK({SYNC});"),
    Case(body(f"AT_CUDA_CHECK(cudaSetDevice(0)); {BAD};", TORCH), fixed=f"_CUDA_CHECK({SYNC});"),
    Case(f"{TORCH}struct S {{ ~S() {{ {BAD}; }} }};", fixed=f" CUDA_CHECK({SYNC});"),
    Case(body("«cuInit»(0);", TORCH), fixed=" CU_CHECK(cuInit(0));"),
    Case(body(f"{BAD};", "#include <torch/csrc/stable/tensor.h>"), fixed=f" CUDA_CHECK({SYNC});"),
    Case(body(f"{BAD};", f'#include "unseen.h"\n#ifdef WITH_TORCH\n{TORCH}#endif'), fixed=f" CUDA_CHECK({SYNC});"),
]  # fmt: skip

DEBUG_ONLY = "#define SAFE(x) x\n#define LOOK(x)\ncudaError_t safe(cudaError_t e) { return e; }"
DECLARED = [
    Case(body(f"SAFE({SYNC}); safe({SYNC}); cudaError_t e = {SYNC}; LOOK(e); {BAD};", DEBUG_ONLY), "--check-macros SAFE,safe,LOOK", fixed=f"LOOK(e); safe({SYNC});"),
    Case(body(f"SAFE({BAD});", DEBUG_ONLY), "--check-macros OTHER"),
    Case(body(f"{BAD};", '#include "unseen.h"'), "--check-macros MY_CUBLAS_CALL,MY_CALL", fixed=f"MY_CALL({SYNC});"),
    Case(body("«cublasCreate»(&h);", '#include "unseen.h"'), "--check-macros myCall,myCublasCall", fixed="myCublasCall(cublasCreate(&h));"),
    Case(body(f"{BAD};"), "--check-macros MY_CALL", fixed=f"CUDA_CHECK({SYNC});"),
    Case(body(f"CHECK(cudaSetDevice(0)); {BAD};", CHECK + THROWS), "--check-macros MUST", fixed=f"MUST({SYNC});"),
]  # fmt: skip


@pytest.mark.parametrize("case", FINDINGS + SILENT + FIXES + PYTORCH + DECLARED)
def test_unchecked_call(tmp_path, case):
    verify(tmp_path, "unchecked-call", case)
