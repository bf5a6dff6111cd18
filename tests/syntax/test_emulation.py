"""What a project defines to do without CUDA does not change how its CUDA build is read."""

import pytest

from tests.support import check_text

MISSING = '#include "generated_config.h"\n'
ERASED = "#define __global__\n#define __device__\n#define __shared__ static\n"
BUILT_INS = "inline void __syncthreads() {}\ninline int atomicAdd(int *p, int v) { return *p += v; }\n"
PROGRAM = """
DEVICE int lane() { return threadIdx.x % 32; }
KERNEL void count(int *total) { atomicAdd(total, lane()); __syncthreads(); }
int run(int *total) { count<<<1, 32>>>(total); return cudaGetLastError(); }
"""
PLAIN = PROGRAM.replace("DEVICE", "__device__").replace("KERNEL", "__global__")
MISTAKE = "void wrong(int *total) { count(total); }\n"


def findings(folder, code, files=None, name="main.cu"):
    _, report = check_text(folder, code, files=files, name=name)
    assert report.unread == []
    return [finding.message for finding in report.findings]


@pytest.mark.parametrize("before", [
    f"{MISSING}#ifdef __JETBRAINS_IDE__\n#ifdef USE_CUDA\n{ERASED}{BUILT_INS}#endif\n#endif\n",
    f"{MISSING}#ifdef CPU_ONLY\n{ERASED}{BUILT_INS}#endif\n",
    f"#ifdef WITH_GPU\n#include <cuda_runtime.h>\n#else\n{ERASED}{BUILT_INS}#endif\n",
    "#ifndef __global__\n#define __global__\n#endif\n#if !defined(__device__)\n#define __device__\n#endif\n",
    f"#ifndef __host__\n{BUILT_INS}#endif\n",
    f'{MISSING}#ifdef CPU_ONLY\n#include "emulator.h"\n#endif\n',
    f"{MISSING}#ifdef CPU_ONLY\n#define threadIdx emulator::thread\n#define cudaGetLastError() 0\n#endif\n",
    f"{MISSING}#ifdef CPU_ONLY\n{BUILT_INS}#endif\n",
])  # fmt: skip
def test_stand_ins_raise_no_alarm_and_hide_no_mistake(tmp_path, before):
    (message,) = findings(tmp_path, before + PLAIN + MISTAKE, {"emulator.h": ERASED + BUILT_INS})
    assert "`count` is a kernel, so it needs a launch" in message


@pytest.mark.parametrize("before", ["", MISSING])
@pytest.mark.parametrize("on_host", ["", "__host__"])
def test_a_macro_for_kernels_is_not_taken_to_be_empty(tmp_path, before, on_host):
    aliases = (
        "#ifdef WITH_GPU\n#define KERNEL __global__\n#define DEVICE __device__\n"
        f"#else\n#define KERNEL {on_host}\n#define DEVICE inline\n#endif\n"
    )
    assert findings(tmp_path, before + aliases + PROGRAM) == []


def test_a_qualifier_that_is_certainly_erased_counts(tmp_path):
    code = "#undef __global__\n#define __global__\n__global__ void count(int *total) {}\n"
    assert findings(tmp_path, code + MISTAKE) == []


@pytest.mark.parametrize("branch", [
    f"#define __shared__ __align__(16) __shared__\n{MISTAKE}",
    f"#define __managed__\n__global__ void other() {{}}\n{MISTAKE}",
])  # fmt: skip
def test_a_branch_for_cuda_is_read_although_it_defines_a_qualifier(tmp_path, branch):
    assert len(findings(tmp_path, f"{PLAIN}#ifndef OLD\n{branch}#endif\n")) == 1


def test_an_unseen_switch_leaves_its_other_branches_in_doubt(tmp_path):
    switch = f"#ifndef WITH_GPU\n{ERASED}#endif\n"
    assert findings(tmp_path, f"{switch}{PLAIN}#ifndef WITH_GPU\n{MISTAKE}#endif\n") == []


@pytest.mark.parametrize("macro", ["__INTELLISENSE__", "__CDT_PARSER__", "DOXYGEN_SHOULD_SKIP_THIS"])
def test_text_for_an_editor_is_left_out(tmp_path, macro):
    assert findings(tmp_path, f"{MISSING}#ifdef {macro}\nint f(int x) {{ return x }}\n#endif\n{PLAIN}") == []


SQUARE = (
    "float square(float x) { return x * x; }\n__global__ void k(float *x) { x[threadIdx.x] = square(2); }\n"
)


@pytest.mark.parametrize(("head", "name", "count"), [
    ("#ifdef USE_CUDA\n#define HD __host__ __device__\n#else\n#define HD\n#endif\nHD", "main.cu", 0),
    ("#ifdef USE_CUDA\n#define HD __device__\n#endif\n#ifndef HD\n#define HD\n#endif\nHD", "main.cu", 0),
    ("#ifdef USE_CUDA\n__host__ __device__\n#endif\n", "main.cu", 0),
    ("#ifdef USE_CUDA\n__host__ __device__\n#endif\nvoid other() {}\n", "main.cu", 1),
    ("#ifndef HD\n#define HD inline\n#endif\nHD", "main.cuh", 0),
    ("#ifndef HD\n#define HD inline\n#endif\nHD", "main.cu", 1),
])  # fmt: skip
def test_a_qualifier_that_an_unseen_switch_or_includer_may_give(tmp_path, head, name, count):
    assert len(findings(tmp_path, f"{head} {SQUARE}", name=name)) == count


def test_a_plain_function_in_doubt_does_not_make_a_launch_wrong(tmp_path):
    launch = "int run() { k<<<1, 1>>>(); return cudaGetLastError(); }\n"
    assert findings(tmp_path, f"{MISSING}#ifdef CPU_ONLY\nvoid k() {{}}\n#endif\n{launch}") == []


def test_a_qualifier_for_the_device_pass_is_known_to_be_absent_from_the_host_pass(tmp_path):
    code = "#ifdef __CUDA_ARCH__\n#define HD __host__ __device__\n#else\n#define HD\n#endif\nHD void f() {}\n"
    workspace, report = check_text(tmp_path, code)
    (function,) = workspace.neighbours.program(report.path).host.functions
    assert not function.may_run_on_device
