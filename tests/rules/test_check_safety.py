"""A fix that adds an error check is safe only if it builds everywhere, and nothing lives with the failure."""

import re

import pytest

from cuda_ls.workspace.offers import fixes_of
from tests.support import CHECK, check_text, verify

RULES = ("unchecked-call", "unchecked-launch", "call-in-assert")
SET, SYNC = "«cudaSetDevice»(0);", "«cudaDeviceSynchronize»();"
KERNEL, LAUNCH = "__global__ void k();\n", "«k»<<<1, 32>>>();"
THROWS = "#define MUST(call) do { if ((call) != cudaSuccess) throw 1; } while (0)\n"
RETURNS = "#define TRY(call) do { cudaError_t e = call; if (e) return e; } while (0)\n"
FUNCTION = "inline void check(cudaError_t e) { if (e != cudaSuccess) abort(); }\n"
TORCH = "#include <torch/extension.h>\n"
HIP = "#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#endif\n"
ALIASES = (
    "#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#define gpuGetLastError hipGetLastError\n"
    "#else\n#define gpuGetLastError cudaGetLastError\n#endif\n"
)


def fixed(folder, code, files=None):
    """Whether the marked finding's fix is safe, and the text that it gives. None if it has no fix."""
    texts = {"main.cu": code, **(files or {})}
    name = next(name for name, text in texts.items() if "«" in text)
    plain = {path: re.sub("[«»]", "", text) for path, text in texts.items()}
    workspace, report = check_text(folder, plain.pop("main.cu"), files=plain)
    place = str(folder / name), texts[name].index("«")
    [finding] = [found for found in report.findings if found.span[:2] == place and found.rule in RULES]
    fixes = fixes_of(workspace, finding, report)
    assert report.errors == []
    return (fixes[0].safe, workspace.edited(fixes[0].edits)[place[0]].text) if fixes else None


def function(statements, before=CHECK):
    return f"{before}{KERNEL}void f(int n) {{ {statements} }}\n"


def program(statements, before=""):
    return f"{before}{KERNEL}int main(int n, char **) {{ {statements} }}\n"


SAFE = [
    function(SET),
    function(LAUNCH),
    function(SET, FUNCTION),
    function(SET, "void check(cudaError_t);\n#define CHECK(call) check(call)\n"),
    function(SET, '#include <cstdio>\n#define CHECK(call) if (call) { puts("call " #call); abort(); }\n'),
    function("CHECK(cudaEventRecord(b)); CHECK(cudaEventSynchronize(b)); float ms; «cudaEventElapsedTime»(&ms, a, b);"),
    program(SET),
    program(LAUNCH),
    (function(SET, '#include "check.h"\n'), {"check.h": f"#ifndef CHECK_H\n#define CHECK_H\n{CHECK}#endif\n"}),
    # The header includes the check itself, though its includer was first.
    ('#include "check.h"\n#include "h.cuh"\nvoid g() { f(1); }', {"check.h": f"#pragma once\n{CHECK}", "h.cuh": function(SET, '#include "check.h"\n')}),
    function(SET, f"#ifndef CHECK\n{CHECK}#endif\n"),
    function(SET, f"#ifdef FAST\n#define CHECK(call) (call)\n#else\n{CHECK}#endif\n"),
    f"#ifndef CPU_ONLY\n{CHECK}#endif\n#ifndef CPU_ONLY\nvoid f() {{ {SET} }}\n#endif\n",
    function(f"CHECK(cudaSetDevice(1)); {SET}", f"#ifndef CPU_ONLY\n{CHECK}#endif\n"),
    function(f"UNSEEN(cudaSetDevice(1)); {SET}", '#include "missing.h"\n'),
    function(f"C10_CUDA_CHECK(cudaSetDevice(1)); {LAUNCH}", TORCH),
    f"{RETURNS}cudaError_t f() {{ {SET} return cudaDeviceSynchronize(); }}",
    function("float *p; «cudaMalloc»(&p, 4); cudaFree(p);"),
    program("«cudaMalloc»(&p, 4); use(p);", "float *p; void use(float *q) { cudaMemset(q, 0, 4); }\n"),
    function("int count; «cudaDeviceGetAttribute»(&count, a, 0); if (count > 1) g();"),
    function("float ms = 0; «cudaEventElapsedTime»(&ms, a, b); if (ms < 1) g();"),
    function(f"{SET} CHECK(cudaDeviceSynchronize()); k<<<1, 1>>>(); CHECK(cudaGetLastError());"),
    function(f"{SET} MUST(cudaDeviceSynchronize());", THROWS),
    program(f"{SET} if (cudaDeviceSynchronize() != cudaSuccess) return 1; k<<<1, 1>>>();"),
    program(f"cudaError_t e = cudaSetDevice(0); if (e != cudaSuccess) {{ puts(\"no\"); exit(1); }} {LAUNCH}"),
    program(f"die(cudaSetDevice(0)); {LAUNCH}", "void die(cudaError_t e, bool stop = true) { if (e == cudaSuccess) return; if (stop) exit(e); }\n"),
    function(f"cudaDeviceEnablePeerAccess(1, 0); cudaGetLastError(); {LAUNCH}"),
    function("if (n > 0) «k»<<<(n + 31) / 32, 32>>>();"),
    function("«k»<<<n / 32 + 1, 32>>>();"),
    f"{KERNEL}void f(int n) {{ «k»<<<(n + 31) / 32, 32>>>(); }} int main() {{ f(64); }}",
    function("assert(«cudaSetDevice»(0) == cudaSuccess);"),
]  # fmt: skip

MAY_NOT_BUILD = [
    function(SET, f"#ifndef NDEBUG\n{CHECK}#endif\n"),
    function(SET, f"#ifndef NDEBUG\n{FUNCTION}#endif\n"),
    function(SET, f"#ifndef NDEBUG\n{CHECK}#else\n#define CHECK(call)\n#endif\n"),
    function(SET, f"#ifndef NDEBUG\n{CHECK}#else\n#define CHECK(call) assert(!(call))\n#endif\n"),
    function(SET, "#ifndef QUIET\n#define DIE() abort()\n#endif\n#define CHECK(call) if (call) DIE()\n"),
    function(SET, '#define CHECK(call) if (call) fprintf(stderr, "failed")\n'),
    (function(SET, '#ifndef LEAN\n#include "check.h"\n#endif\n'), {"check.h": CHECK}),
    (f'{CHECK}#include "h.cuh"\nvoid g() {{ CHECK(cudaSetDevice(1)); f(1); }}', {"h.cuh": function(SET, "")}),
    function(f"\n#ifndef LEAN\nCHECK(cudaSetDevice(1));\n#endif\n{SET}", f"#ifndef LEAN\n{CHECK}#endif\n"),
    function(SET, '#include "missing.h"\nint g() { UNSEEN(cudaSetDevice(1)); return 0; }\n'),
    function(LAUNCH, HIP + CHECK),
    program(LAUNCH, HIP),
    function(SET, TORCH),
    function(SET, "#define CHECK(call) cudaError_t e = call; if (e) abort()\n"),
    function(SET, "#define CHECK(call) do { call; if (call) abort(); } while (0)\n"),
    function(SET, "#define CHECK(call) do { if (call) abort(); cudaDeviceSynchronize(); } while (0)\n"),
    function(SET, "namespace lib { void fail(); }\n#define CHECK(call) if (call) fail()\n"),
    function(SET, "#define CHECK(call) if (call) fail()\nstruct S { void fail(); void g() { CHECK(cudaSetDevice(1)); } };\n"),
    function(SET, "#ifndef LEAN\nvoid check(cudaError_t);\n#endif\n#define CHECK(call) check(call)\n"),
    function("\n#ifndef NDEBUG\nint device = 0;\n#endif\nassert(«cudaSetDevice»(device) == cudaSuccess);"),
]  # fmt: skip

NOT_OURS_TO_END = [
    function(SET, ""),
    function(LAUNCH, ""),
    (program("f();", '#include "h.cuh"\n'), {"h.cuh": f"inline void f() {{ {SET} }}"}),
    (program(SET), {"test.cu": '#include "main.cu"\n'}),
    f"cudaError_t f() {{ {SET} return cudaSuccess; }} int main() {{}}",
    f"{CHECK}cudaError_t f() {{ {SET} return cudaSuccess; }}",
    "__global__ void k(int *p) { «cudaMemsetAsync»(p, 0, 4); } int main() {}",
    function("SAFE(«cudaSetDevice»(0));", f"{CHECK}#define SAFE(call) call\n"),
    function("assert(«cudaSetDevice»(0) == cudaSuccess);", '#include <cstdio>\n#define LOG(call) if (call) puts("no")\n'),
]  # fmt: skip

TOLERATED = [
    program("int count = 0; «cudaGetDeviceCount»(&count); g(count);"),
    program(f"{SET} int count = 0; cudaGetDeviceCount(&count); if (count == 0) return 0;"),
    function("float *p = nullptr; while (!p && n) { «cudaMalloc»(&p, n * sizeof(float)); n /= 2; } cudaFree(p);"),
    function("float *p; «cudaMalloc»((void **)&p, 4); float *q = p; if (q == nullptr) g(); cudaFree(p);"),
    function("float *p; «cudaMalloc»(&p, 4); use(p);", f"{CHECK}void use(float *q) {{ if (!q) g(); }}\n"),
    function("float *p; «cudaMalloc»(&p, 4); unseen(p);"),
    function("cudaDeviceProp p{}; «cudaGetDeviceProperties»(&p, 0); if (p.major < 7) g();"),
    f"{CHECK}float *f() {{ float *p; «cudaMalloc»(&p, 4); return p; }}",
    f"{CHECK}void f(float **p) {{ «cudaMalloc»(p, 4); }}",
    f"{CHECK}struct S {{ float *p; S() {{ «cudaMalloc»(&p, 4); }} }};",
    "float *p; void f() { «cudaMalloc»(&p, 4); } int main() { f(); return p ? 0 : cpu(); }",
    function("«cudaMemAdvise»(p, 4, advice, 0);"),
    function(f"{SET} g(); cudaGetLastError();"),
    function(f"{LAUNCH} cudaGetLastError();"),
    function(f"{SET} if (cudaDeviceSynchronize() != cudaSuccess) cpu();"),
    function(f"{SET} cudaError_t e = cudaDeviceSynchronize(); if (e == cudaErrorNoDevice) cpu(); else CHECK(e);"),
    function(SET) + "void g() { f(1); if (cudaGetLastError()) cpu(); }",
    (function(SET), {"other.cu": "void f(int); void g() { f(1); if (cudaGetLastError()) cpu(); }"}),
    function("cudaError_t e = «cudaSetDevice»(0);\n#ifdef FALLBACK\nif (e) cpu();\n#endif\n"),
    # The launch's check would report an earlier failure.
    function(f"cudaDeviceEnablePeerAccess(1, 0); {LAUNCH}"),
    function(f"(void)cudaSetDevice(1); {LAUNCH}"),
    function(LAUNCH) + "bool has_second() { if (cudaSetDevice(1) != cudaSuccess) return false; return true; }",
    function("«k»<<<(n + 31) / 32, 32>>>();"),
    function(f"(void)cudaSetDevice(1); {SET}", "void check(cudaError_t e) { if (e) abort(); if (cudaGetLastError()) abort(); }\n"),
    # The event may not be ready.
    function("CHECK(cudaEventSynchronize(b)); CHECK(cudaEventRecord(b)); float ms; «cudaEventElapsedTime»(&ms, a, b);"),
    # Teardown.
    f"{CHECK}struct S {{ ~S() {{ {SYNC} }} }};",
    f"{CHECK}struct S {{ ~S() {{ assert(!«cudaDeviceSynchronize»()); }} }};",
    function(SYNC) + "struct S { ~S() { f(1); } };",
    f"void last() {{ {SYNC} }} int main() {{ atexit(last); }}",
    function(f"{SYNC} cudaFree(p);"),
    function(f"try {{ g(); }} catch (...) {{ {SYNC} throw; }}"),
    function(f"if (cudaSetDevice(0) != cudaSuccess) {{ {SYNC} exit(2); }}"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("case", "is_safe"),
    [(case, True) for case in SAFE] + [(case, False) for case in MAY_NOT_BUILD + NOT_OURS_TO_END + TOLERATED],
)
def test_safety(tmp_path, case, is_safe):
    code, files = (case, None) if isinstance(case, str) else case
    assert fixed(tmp_path, code, files)[0] is is_safe


SPECIAL = "void check_shared(cudaError_t e) { if (e) throw 2; }\n"
WRITTEN = [
    (function(LAUNCH, '#include "check.h"\n'), {"check.h": f"{CHECK}#define AFTER() CHECK(cudaGetLastError())\n", "b.cu": "void g() { AFTER(); }"}, "32>>>(); AFTER(); }"),
    (function(LAUNCH, ALIASES + CHECK), {}, "CHECK(gpuGetLastError());"),
    (function(f"k<<<1, 1>>>(); CHECK_KERNEL\n{LAUNCH}", f"{ALIASES}{CHECK}#define CHECK_KERNEL CHECK(gpuGetLastError());\n"), {}, "32>>>(); CHECK_KERNEL }"),
    (f"struct App {{ void exit(); void go(); }}; void App::go() {{ {SET} }} int main() {{}}", {}, " ::exit(EXIT_FAILURE)"),
    (f"namespace app {{ void exit(); void go() {{ {SET} }} }} int main() {{}}", {}, " ::exit(EXIT_FAILURE)"),
    (f"{FUNCTION}void f(bool check) {{ {SET} }} int main() {{}}", {}, "CUDA_CHECK(cudaSetDevice"),
    (f"{CHECK}struct App {{ void exit(); void go() {{ {SET} }} }}; int main() {{}}", {}, "CUDA_CHECK(cudaSetDevice"),
    (program(SET, "#ifdef OLD\n#define CUDA_CHECK(call) call\n#endif\n"), {}, "CUDA_CHECK_OR_EXIT(cudaSetDevice"),
    (
        function(f"check_shared(cudaFuncSetAttribute(k, a, 1)); check_shared(cudaFuncSetAttribute(k, b, 1)); {LAUNCH}", f'#include "common.h"\n{SPECIAL}'),
        {"common.h": THROWS + "inline void g() { MUST(cudaSetDevice(0)); MUST(cudaSetDevice(1)); MUST(cudaSetDevice(2)); }"},
        "MUST(cudaGetLastError());",
    ),
    (function(f"MUST(cudaSetDevice(1)); CHECK(cudaFree(p)); CHECK(cudaFree(q)); {SET}", CHECK + THROWS), {}, "MUST(cudaSetDevice(0))"),
]  # fmt: skip


@pytest.mark.parametrize(("code", "files", "text"), WRITTEN)
def test_names_are_looked_up_and_follow_the_project_s_habit(tmp_path, code, files, text):
    safe, result = fixed(tmp_path, code, files)
    assert safe and text in result


def test_a_header_s_new_macro_has_a_name_that_no_includer_has(tmp_path):
    files = {
        "h.cuh": f"inline void f() {{ {SET} }}",
        "other.cu": '#include "h.cuh"\n#define CUDA_CHECK(x) x\n',
    }
    safe, result = fixed(tmp_path, '#include "h.cuh"\nvoid g() { f(); }', files)
    assert not safe and "CUDA_CHECK_OR_EXIT(cudaSetDevice" in result


@pytest.mark.parametrize(("code", "files"), [
    ('namespace lib {\n#include "h.cuh"\nint x;\n}\nvoid g() { lib::f(); }', {"h.cuh": f"inline void f() {{ {SET} }}"}),
    ('#include "h.cuh"\nvoid g() { f(); }', {"h.cuh": f"void f() {{ {SET} }}", "outer.h": '#include "h.cuh"\n', "b.cu": 'struct A {\n#include "outer.h"\n};'}),
    (function("switch (n) { «CASE(1)»; }", f"{CHECK}#define CASE(N) case N: k<<<N, 32>>>(); break\n"), {}),
])  # fmt: skip
def test_no_fix_where_an_include_would_be_in_a_scope_or_the_check_would_not_run(tmp_path, code, files):
    assert fixed(tmp_path, code, files) is None


@pytest.mark.parametrize("statements", [
    "size_t version = cublasLtGetVersion(); cublasGetCudartVersion(); cublasLtGetStatusString(s);",
    "void *p = ncclGetLocalPointer(w, 0); ncclGetLsaPointer(w, 0, 1); «ncclGetUniqueId»(&id); «cublasLtCreate»(&h);",
    "int count; cudaGetDeviceCount(&count); if (!count) return;",
    "float *p, *q; cudaMalloc(&p, 4); cudaMalloc(&q, 4); if (!p || q == NULL) return;",
    "float *p; «cudaMalloc»(&p, 4); use(p); if (!p) return;",
    "float *p; «cudaMallocManaged»(&p, 4); if (p[0] == 0) return;",
    "float *p; «cudaMalloc»(&p, 4); if (p != NULL) cudaFree(p);",
    "cudaPointerAttributes a{}; cudaPointerGetAttributes(&a, p); cudaGetLastError();",
])  # fmt: skip
def test_calls_with_no_status_or_an_expected_failure_are_not_reported(tmp_path, statements):
    verify(tmp_path, "unchecked-call", function(statements))


@pytest.mark.parametrize(("header", "call", "is_safe"), [
    ("cuda_runtime.h", "cudaSetDevice(0)", True),
    ("stdio.h", "cudaSetDevice(0)", False),
    ("cuda.h", "cudaSetDevice(0)", False),
    ("cuda.h", "cuCtxSynchronize()", True),
    ("stdio.h", "cuCtxSynchronize()", False),
])  # fmt: skip
def test_a_new_macro_in_c_needs_the_header_that_the_call_did_without(tmp_path, header, call, is_safe):
    code = f"#include <{header}>\nint main() {{\n    {call};\n}}\n"
    workspace, report = check_text(tmp_path, code, name="main.c")
    assert [fix.safe for fix in fixes_of(workspace, report.findings[0], report)] == [is_safe]
