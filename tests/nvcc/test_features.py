"""The feature table against what nvcc accepts and rejects, for every arch that it knows."""

import re
import subprocess

from cuda_ls.cuda.archs import parse_arch
from tests.support import check_text

HEADERS = "#include <cuda_bf16.h>\n#include <cooperative_groups.h>\n#include <mma.h>\nnamespace wmma = nvcuda::wmma;\n"
PARAMETERS = "(int *i, unsigned *u, float *f, double *d, __half *h, __nv_bfloat16 *b, float2 *f2, float4 *f4)"
IN_CPP = [
    "atomicAdd(d, 1.0); atomicAdd(h, *h); atomicAdd(b, *b); atomicAdd_system(i, 1);",
    "*i = __dp4a(*i, 1, 2) + __match_any_sync(1, *i) + __ldg(i); __nanosleep(1); *h = __hfma(*h, *h, *h); *b = __hmul(*b, *b);",
    "wmma::fragment<wmma::matrix_a, 16, 16, 16, signed char, wmma::row_major> a;",
    "wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, wmma::row_major> a;",
    "wmma::fragment<wmma::matrix_a, 8, 8, 4, double, wmma::row_major> a;",
    "*u = __reduce_add_sync(1, *u);",
    "*b = __hfma(*b, *b, *b);",
    "cooperative_groups::this_cluster();",
    "atomicAdd(f2, *f2);",
    "atomicAdd(f4, *f4);",
    "*f2 = __ffma2_rn(*f2, *f2, *f2);",
]
IN_PTX = [
    'asm volatile("tanh.approx.f32 %0, %0;" : "+f"(*f));',
    'asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%0];" : "+r"(*u));',
    'asm volatile("cp.async.wait_all;");',
    'asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(*u));',
    'asm volatile("redux.sync.add.u32 %0, %0, 1;" : "+r"(*u));',
    'asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%0}, {%0,%0,%0,%0}, {%0,%0}, {%0,%0};" : "+r"(*u));',
    'asm volatile("{.reg .b16 t; cvt.rn.satfinite.e4m3x2.f32 t, %0, %0;}" :: "f"(*f));',
    'asm volatile("cp.async.bulk.commit_group;");',
    'asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%0};" :: "r"(*u));',
    'asm volatile("griddepcontrol.wait;");',
    'asm volatile("wgmma.fence.sync.aligned;");',
    'asm volatile("setmaxnreg.inc.sync.aligned.u32 64;");',
    'asm volatile("tcgen05.fence::before_thread_sync;");',
]


def kernels(statements):
    return "".join(f"__global__ void k{n}{PARAMETERS} {{ {each} }}\n" for n, each in enumerate(statements))


def archs():
    plain = subprocess.run(
        ["nvcc", "--list-gpu-code"], capture_output=True, text=True, check=True
    ).stdout.split()
    return [
        name + suffix
        for name in plain
        for suffix, since in (("", 0), ("a", 9), ("f", 10))
        if parse_arch(name).major >= since
    ]


def reported(tmp_path, text, arch):
    version = re.search(
        r"release (\S+),",
        subprocess.run(["nvcc", "--version"], capture_output=True, text=True, check=True).stdout,
    )[1]
    report = check_text(tmp_path, text, f"--arch {arch} --toolkit {version}")[1]
    return {
        report.sources[report.path].line_of(each.span.start) + 1
        for each in report.findings
        if each.rule == "arch-feature"
    }


def test_functions_and_types(tmp_path, nvcc):
    text = HEADERS + kernels(IN_CPP)
    for arch in [each for each in archs() if each[-1].isdigit()]:
        rejected = {
            int(line)
            for line in re.findall(r"probe\.cu\((\d+)\): error", nvcc(text, "-cubin", f"-arch={arch}").stderr)
        }
        assert (arch, reported(tmp_path, text, arch)) == (arch, rejected)


def test_inline_ptx(tmp_path, nvcc):
    text = "struct __half; struct __nv_bfloat16; " + kernels(IN_PTX)
    for arch in archs():
        errors = nvcc(text, "-cubin", "-keep", f"-arch={arch}").stderr
        ptx = (tmp_path / "probe.ptx").read_text().split("\n")
        lines = map(int, re.findall(r"line (\d+); error", errors))
        rejected = {int(re.findall(r"\.entry _Z\d+k(\d+)P", "\n".join(ptx[:line]))[-1]) + 1 for line in lines}
        assert (arch, reported(tmp_path, text, arch)) == (arch, rejected)
