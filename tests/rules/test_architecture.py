import os

import pytest

from cuda_ls.workspace.offers import fixes_of
from tests.support import Case, body, check_text, verify


def kernel(statements, before=""):
    return f"{before}\n__global__ void k(double *d, float *f, int *i, __half *h) {{\n    {statements}\n}}\n"


LAUNCH = "__global__ void k() {}\nvoid f() { «k»<<<1, 1>>>(); }"
TILE = "#if «__CUDA_ARCH__» >= 800\n{}\n#else\n{}\n#endif\n"
WAIT = '__device__ inline void wait() { asm("cp.async.wait_all;"); }'
DOT = "template <int N> __device__ int dot() { return __dp4a(1, 2, N); }"

CASES = {
    "arch-feature": [
        Case(kernel("«atomicAdd»(d, 1.0);"), "--arch sm_50 --arch sm_52 --arch sm_80", "for sm_50 and sm_52.", "#if __CUDA_ARCH__ >= 600\n    atomicAdd(d, 1.0);\n#else"),
        Case(kernel("*i = «__dp4a»(1, 2, 3);"), "--toolkit 12.4 --gpu sm_86", fixed='arch = "sm_86"'),
        Case(kernel('if (*i) «printf»("x"); else «atomicAdd»(f, 1);'), "--arch sm_13"),
        Case(kernel("__shared__ int s; «atomicAdd»(&s, 1); atomicAdd(i, 1);"), "--arch sm_11"),
        Case(kernel("«nvcuda::wmma::fragment»<A, 16, 16, 16, __nv_bfloat16> a; nvcuda::wmma::fragment<A, 16, 16, 16, half> b;"), "--arch sm_75"),
        Case(kernel('«asm» volatile("cp.async.wait_all;");'), "--arch sm_75", "`cp.async` needs sm_80"),
        Case(kernel('«asm»("wgmma.fence.sync.aligned;");'), "--arch sm_100", "needs sm_90a"),
        Case(kernel("*h = «__hmul»(*h, *h);"), "--arch sm_52 --toolkit 11.8"),
        Case(kernel("if (__CUDA_ARCH__ >= 800) *i = «__reduce_add_sync»(1, 1);"), "--arch sm_75"),
        Case(kernel("#if __CUDA_ARCH__ >= 520\n«atomicAdd»(d, 1.0);\n#endif"), "--arch sm_50 --arch sm_52 --arch sm_60", "for sm_52."),
        Case(kernel("#if __CUDA_ARCH__ >= 520\n*i = 1;\n#endif\n«atomicAdd»(d, 1.0);"), "--arch sm_50 --arch sm_52", "for sm_50 and sm_52."),
        Case(kernel("*h = __hmul(*h, *h); *i = __hadd(1, 2); atomicAdd(f, 1);"), "--arch sm_52 --toolkit 12.4"),
        Case(kernel("#if __CUDA_ARCH__ >= 600\natomicAdd(d, 1.0);\n#endif"), "--arch sm_52 --arch sm_60"),
        Case(kernel("atomicAdd(d, 1.0);", "#if __CUDA_ARCH__ < 600\n__device__ double atomicAdd(double *p, double v) { return v; }\n#endif"), "--arch sm_52"),
        Case(kernel("atomicAdd(d, 1.0);", '#include "missing.h"'), "--arch sm_52"),
        Case(kernel("if constexpr (Unseen::value) __dp4a(1, 2, 3); NV_IF_TARGET(NV_PROVIDES_SM_70, __nanosleep(1));"), "--arch sm_52"),
        Case('template <int N> __global__ void k() { __dp4a(1, 2, N); } __device__ inline void unused() { asm("cp.async.wait_all;"); }', "--arch sm_52"),
        kernel("atomicAdd(d, 1.0);"),
        Case(kernel(r'asm("// no cp.async here\n mov.u32 r, 1; /* wgmma; */"); asm("{.reg .u32 mbarrier; mov.u32 mbarrier, 1;}");'), "--arch sm_75"),
        Case(kernel(r'«asm»("{ // wait\n" "L1:\t@!p cp." "async.wait_all; }"); «asm»(R"(mov.u32 r, 1; redux.sync.add.s32 r, r, 1;)");'), "--arch sm_75"),
        Case(kernel("atomicAdd(d, 1.0);", "#include <ATen/cuda/Atomic.cuh>"), "--arch sm_52"),
        Case(kernel("__dp4a(1, 2, 3);", "#if __has_include(<x>)\n#define __dp4a a\n#else\n#define __dp4a b\n#endif"), "--arch sm_52"),
        Case(kernel("if (threadIdx.x < 4) for (int r = 0; r < 4; r++) wait();", WAIT.replace("asm", "«asm»")), "--arch sm_75"),
        Case(kernel("\n#if __has_include(<x>)\nwait();\n#endif\n", WAIT), "--arch sm_75"),
        Case(kernel("if (Traits::is_async) wait();", WAIT), "--arch sm_75"),
        Case(kernel("if (!Traits::is_async) return; wait();", WAIT), "--arch sm_75"),
        Case(kernel("step(false);", '__device__ inline void step(bool is_async) { if (is_async) asm("cp.async.wait_all;"); }'), "--arch sm_75"),
        Case(WAIT + "\n#if __has_include(<x>)\n__global__ void k() { wait(); }\n#endif\n", "--arch sm_75"),
        Case(kernel("*h = «*h * *h»;"), "--arch sm_52 --toolkit 11.8"),
        Case(kernel("*h = *h * *h;", "#if __CUDA_ARCH__ < 530\n__device__ __half operator*(__half a, __half b) { return a; }\n#endif"), "--arch sm_52 --toolkit 11.8"),
        Case(kernel('\n#ifdef __CUDA_ARCH__\nif constexpr (__CUDA_ARCH__ == 900) asm("wgmma.fence.sync.aligned;");\n#endif\n'), "--arch sm_90a --arch sm_100a"),
        Case(kernel("dot<1>();", DOT.replace("__dp4a", "«__dp4a»")), "--arch sm_52"),
        Case(kernel("if constexpr (Traits::has_dot) dot<1>();", DOT), "--arch sm_52"),
        Case(DOT + "template <int N> __global__ void k() { dot<N>(); }" + body("\n#if __has_include(<x>)\nk<1><<<1, 1>>>();\n#endif\n"), "--arch sm_52"),
        Case(kernel("__dp4a(1, 2, 3);"), files={"Makefile": "a: other.cu\n\tnvcc -arch=sm_52 other.cu\n", "other.cu": ""}),
    ],
    "arch-mismatch": [
        Case(LAUNCH, "--arch 75-real --gpu sm_86", "cubin for sm_75 and no PTX"),
        Case(LAUNCH, "--arch sm_86 --gpu sm_80"),
        Case(LAUNCH, "--toolkit 13.0 --gpu sm_61", "cannot build for it", None),
        *(Case(LAUNCH.replace("«k»", "k"), each) for each in ("--arch sm_75 --gpu sm_86", "--arch 80-real --gpu sm_86", "--arch 75-real", "--gpu sm_86")),
    ],
    "arch-unsupported": [
        Case("__global__ void «k»() {} __global__ void other() {}", "--arch sm_35 --toolkit 12.4", "starts at sm_50"),
        Case("__global__ void «k»() {}", "--arch sm_90 --toolkit 11.0", "ends at sm_80"),
        *(Case("__global__ void k() {}", each) for each in ("--arch sm_35", "--arch sm_35 --toolkit 11.8", "--arch sm_121 --toolkit 14.0")),
    ],
    "arch-macro-on-host": [
        body("\n#if «__CUDA_ARCH__» >= 800\ncudaFree(0);\n#endif\n"),
        Case(TILE.format("#define T 512", "#define T 256") + body("k<<<1, T>>>();"), "--arch sm_86"),
        TILE.format("#define T 512", "#define T 256") + body("k<<<1, T>>>();"),
        Case(TILE.format("typedef double R;", "typedef float R;") + "__global__ void k(R *p) {}", "--arch sm_80", "parameters of `k`"),
        Case("struct T {\n" + TILE.format("static const int n = 2;", "static const int n = 1;") + "};" + body("k<<<1, T::n>>>();"), "--arch sm_80"),
        Case("struct S { int a;\n#ifdef «__CUDA_ARCH__»\nint b;\n#endif\n};\n__global__ void k(S s) {}", "--arch sm_80"),
        Case("__global__ void k(\n#ifdef «__CUDA_ARCH__»\nint *p\n#else\nfloat *p\n#endif\n) {}", "--arch sm_80"),
        Case(TILE.format("#define T 512", "#define T 256").replace("«", "").replace("»", "") + body("k<<<1, T>>>();"), "--arch sm_75"),
        Case(TILE.format("#define T 2", "#define T 1").replace("«", "").replace("»", "") + "__global__ void __launch_bounds__(64, T) k(int *p) { *p = T; }", "--arch sm_86"),
        "__host__ __device__ int g() {\n#ifdef __CUDA_ARCH__\nreturn 1;\n#else\nreturn 2;\n#endif\n}" + body("g();\n#ifndef __CUDA_ARCH__\ng();\n#endif\n"),
        body("\n#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 750\n#else\ncudaFree(0);\n#endif\n"),
        *(body(f"{start}\n#if __CUDA_ARCH__ >= 800\nn = 1;\n#endif\n{end}") for start, end in (
            ("each([=] LIB_DEVICE (int i) {", "});"), ("auto g = LIB_LAMBDA(int i) {", "};"), ("struct Op { __device__ void run() {", "} };"),
        )),
        body("for (int i = 0; i < n; i++) { if (g(i)) {} else {\n#ifdef «__CUDA_ARCH__»\nm = 1;\n#endif\n} }"),
        body("\n#ifdef __CUDA_ARCH__\n__trap();\n#else\nthrow 1;\n#endif\n"),
        body("\n#if !(defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800)\ncudaFree(0);\n#endif\n"),
        Case(TILE.format("const int t = 2;", "const int t = 1;").replace("«", "").replace("»", "") + "int f(int t) { return t; } int g(S s) { return s.t; }", "--arch sm_80"),
    ],
    "removed-api": [
        Case(kernel("unsigned u = *i; *i = «mulhi»(*i, u);"), "--toolkit 11.8", "Use `__umulhi`", "__umulhi(*i, u)"),
        Case(kernel("unsigned char u = *i; *i = «mulhi»(*i, u);"), "--toolkit 11.8", fixed="__mulhi(*i, u)"),
        Case(kernel("*i = «mul64hi»(1ull, 2ll);"), "--toolkit 11.8", fixed="__umul64hi("),
        Case(kernel("v::V c; saturate(c);", "namespace v { struct V {}; __device__ V saturate(V); }"), "--toolkit 13.0"),
        Case(kernel("*f = saturate(*f);", "#include <helper_math.h>"), "--toolkit 13.0"),
        Case("namespace n { template <class T> struct texture {}; texture<float> t; }", "--toolkit 13.0"),
        Case(body("«cudaGraphNodeGetDependencies»(a, b, c); «cudaStreamGetCaptureInfo_v2»(s, t); CUdevice d; «cuMemAdvise»(p, 4, a, d);"), "--toolkit 13.0"),
        Case(body("«cudaStreamUpdateCaptureDependencies»(s, d, n, 0); cudaStreamUpdateCaptureDependencies(s, d, 0, n);"), "--toolkit 13.0"),
        Case(body("size_t c; «cudaStreamGetCaptureInfo»(s, t, i, g, d, &c); cudaStreamGetCaptureInfo(s, t, i, g, d, nullptr, &c);"), "--toolkit 13.0"),
        Case(body("«cudaThreadSynchronize»();"), "--toolkit 13.0", "removed in CUDA 13.0", "cudaDeviceSynchronize();"),
        Case(body("«cudaThreadExit»();"), "--toolkit 12.4", "deprecated", "cudaDeviceReset();"),
        Case("«texture»<float, 2> t;" + body("«cudaBindTexture»(0, t, p);"), "--toolkit 12.0", fixed=None),
        Case(kernel("*i = «__shfl_down»(*i, 1);"), "--arch sm_70", fixed="__shfl_down_sync(0xffffffffu, *i, 1)"),
        Case(body("cudaDeviceProp p, *q = &p; n = p.«clockRate» + q->«computeMode» + p.major;"), "--toolkit 13.0"),
        Case(body('«cudaMemcpyToSymbol»("c", &n, 4);', "__constant__ int c;"), "--toolkit 5.0", fixed="(c, &n, 4)"),
        Case(body("«cudaMemPrefetchAsync»(p, 8, n); cudaMemPrefetchAsync(p, 8, where, 0); «cuCtxCreate»(&c, 0, n); cuCtxCreate(&c, 0, 0, n);"), "--toolkit 13.0"),
        Case(kernel("«cudaDeviceSynchronize»();") + body("cudaDeviceSynchronize();"), "--toolkit 12.0"),
        Case(body("cudaDeviceProp p; n = p.clockRate;"), "--toolkit 12.4"),
        Case(body("\n#if CUDART_VERSION < 10000\ncudaThreadSynchronize();\n#endif\n"), "--toolkit 13.0"),
        Case(kernel("*f = saturate(*f);\n#if __CUDA_ARCH__ < 700\n__shfl(1, 1);\n#endif", "__device__ float saturate(float);"), "--toolkit 13.0"),
        body("cudaThreadSynchronize();"),
    ],
}  # fmt: skip


@pytest.mark.parametrize(("rule", "case"), [(rule, case) for rule, cases in CASES.items() for case in cases])
def test_rule(tmp_path, rule, case):
    verify(tmp_path, rule, case)


@pytest.mark.parametrize(("rule", "flags", "files", "place", "fixed"), [
    ("arch-mismatch", "--gpu sm_86", {"Makefile": "a: main.cu\n\tnvcc -gencode arch=compute_75,code=sm_75 main.cu\n"}, "Makefile", "sm_86"),
    ("arch-unsupported", "--toolkit 13.0", {"CMakeLists.txt": 'set(CMAKE_CUDA_ARCHITECTURES "52;80")\nproject(p CUDA)\nadd_executable(a main.cu)\n'}, "CMakeLists.txt", '"80"'),
    ("arch-unsupported", "--toolkit 13.0", {"Makefile": "a: main.cu\n\tnvcc -arch=sm_35 main.cu\n"}, "Makefile", "-arch=sm_75"),
    ("arch-mismatch", "", {"Makefile": "a: main.cu\n\tnvcc -arch=sm_10 main.cu\n", "cuda-ls.toml": 'arch = "sm_13"\n'}, "cuda-ls.toml", "-arch=sm_13"),
])  # fmt: skip
def test_a_finding_about_a_flag_is_at_the_flag_and_is_fixed_in_the_build(
    tmp_path, rule, flags, files, place, fixed
):
    workspace, report = check_text(tmp_path, LAUNCH.replace("«k»", "k"), flags, files)
    (finding,) = [
        each for each in report.findings if each.rule == rule and os.path.basename(each.span.path) == place
    ]
    edited = workspace.edited(fixes_of(workspace, finding, report)[0].edits)
    assert fixed in edited[str(tmp_path / next(iter(files)))].text
    for source in edited.values():
        (tmp_path / source.path).write_text(source.text)
    assert rule not in [
        each.rule for each in check_text(tmp_path, LAUNCH.replace("«k»", "k"), flags)[1].findings
    ]


def only_finding(folder, rule, code, flags, files=None, name="main.cu"):
    workspace, report = check_text(folder, code, flags, files, name)
    (finding,) = [finding for finding in report.findings if finding.rule == rule]
    return finding, fixes_of(workspace, finding, report)


@pytest.mark.parametrize(("rule", "flags", "arch"), [
    ("arch-unsupported", "--toolkit 13.0", "-arch=sm_60"),
    ("arch-unsupported", "--toolkit 13.0", "-gencode arch=compute_60,code=sm_60"),
    ("arch-mismatch", "--gpu sm_75", "-arch=sm_86"),
    ("arch-mismatch", "--gpu sm_61 --toolkit 13.0", ""),
])  # fmt: skip
def test_a_cause_in_the_build_is_one_finding_there(tmp_path, rule, flags, arch):
    files = {"Makefile": f"a: main.cu\n\tnvcc {arch} main.cu\n"}
    finding, _ = only_finding(tmp_path, rule, LAUNCH.replace("«k»", "k"), flags, files)
    assert os.path.basename(finding.span.path) == "Makefile"


SYNC = body("cudaThreadSynchronize();")
MISSING = '#include "missing.h"\n'


@pytest.mark.parametrize(("rule", "code", "flags", "severity"), [
    ("arch-feature", kernel("__dp4a(1, 2, 3);"), "--arch sm_52", "error"),
    ("arch-feature", kernel("__dp4a(1, 2, 3);"), "--toolkit 12.4", "warning"),
    ("arch-feature", MISSING + kernel("__dp4a(1, 2, 3);"), "--arch sm_52", "warning"),
    ("arch-mismatch", LAUNCH.replace("«k»", "k"), "--toolkit 13.0 --gpu sm_61", "warning"),
    ("removed-api", SYNC, "--toolkit 13.0", "error"),
    ("removed-api", MISSING + SYNC, "--toolkit 13.0", "warning"),
    ("removed-api", kernel("__any(1);"), "--arch sm_75", "error"),
    ("removed-api", "__device__ inline int unused() { return __any(1); }", "--arch sm_75", "warning"),
    ("removed-api", "template <class T> __device__ T unused(T v) { return __shfl(v, 1); }", "--arch sm_75", "warning"),
])  # fmt: skip
def test_an_error_needs_certainty(tmp_path, rule, code, flags, severity):
    assert only_finding(tmp_path, rule, code, flags)[0].severity == severity


def test_a_header_may_get_its_names_from_its_includer(tmp_path):
    code = kernel("atomicAdd(d, 1.0); __dp4a(1, 2, 3);")
    assert only_finding(tmp_path, "arch-feature", code, "--arch sm_52", name="k.cuh")[0].severity == "warning"


@pytest.mark.parametrize(("code", "is_safe"), [
    (SYNC, True),
    (MISSING + SYNC, False),
    (body("\n#if CUDA_VERSION >= 4000\ncudaDeviceSynchronize();\n#else\ncudaThreadSynchronize();\n#endif\n"), False),
    ("#ifdef USE_HIP\n#define cudaThreadSynchronize hipDeviceSynchronize\n#endif\n" + SYNC, False),
    ("int cudaDeviceSynchronize(int) { return cudaThreadSynchronize(); }", False),
    (kernel("unsigned u = *i; *i = mulhi(u, 3u);"), True),
    (kernel("word u = *i; *i = mulhi(u, 3);", "typedef unsigned word;"), False),
    (kernel("*i = HIGH(*i);", "#define HIGH(v) mulhi(v, 3)"), False),
    (kernel("high(1);", "template <class T> __device__ T high(T v) { return mulhi(v + 1, 3); }"), False),
])  # fmt: skip
def test_a_rename_is_safe_only_if_it_means_the_same_everywhere(tmp_path, code, is_safe):
    assert only_finding(tmp_path, "removed-api", code, "--toolkit 11.8")[1][0].safe == is_safe
