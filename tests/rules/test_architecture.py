import os

import pytest

from cuda_ls.workspace.offers import fixes_of
from tests.support import Case, body, check_text, verify


def kernel(statements, before=""):
    return f"{before}\n__global__ void k(double *d, float *f, int *i, __half *h) {{\n    {statements}\n}}\n"


LAUNCH = "__global__ void k() {}\nvoid f() { «k»<<<1, 1>>>(); }"
TILE = "#if «__CUDA_ARCH__» >= 800\n{}\n#else\n{}\n#endif\n"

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
    ],
    "removed-api": [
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
