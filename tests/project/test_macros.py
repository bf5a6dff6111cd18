"""Whether a branch is compiled, left out or in doubt, given what the build and the headers may define."""

import pytest

from tests.project.helpers import CMAKE
from tests.support import check_text, workspace_for


def outcome(folder, condition, files=None, flags="", before="", name="k.cu"):
    """True, False, or None for a branch that may be compiled."""
    (folder / ".git").mkdir()
    code = f"{before}\n#if {condition}\n__global__ void inside() {{}}\n#endif\n"
    for path, text in {name: code, **(files or {})}.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    program = workspace_for(folder, flags).neighbours.program(str(folder / name))
    return next((not function.item.uncertain for function in program.host.functions), False) or (
        None if program.host.functions else False
    )


def make(arguments, head="", compiler="nvcc"):
    return {"Makefile": f"{head}\nk.o: k.cu\n\t{compiler} {arguments} -c k.cu\n"}


def cmake(lines):
    return {"CMakeLists.txt": f"{CMAKE}add_library(t k.cu)\n{lines}\n"}


GENEX = cmake("target_compile_definitions(t PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:A;B=2>)")
FORKED = make("$(FLAGS)", "ifeq ($(shell uname),Linux)\nFLAGS = -DA -Xcompiler -DB\nendif")
TWICE = cmake("add_library(u k.cu)\ntarget_compile_definitions(t PRIVATE A N=1)\ntarget_compile_definitions(u PRIVATE N=2)")  # fmt: skip
CLANG = make("--offload-arch=sm_80", compiler="clang++")


@pytest.mark.parametrize(("files", "condition", "expected"), [
    (make("-include config.h") | {"config.h": "#define A 1"}, "A", True),
    (make("-include config.h") | {"config.h": "#define A 1"}, "B", False),
    (make("-Iinc --pre-include=config.h") | {"inc/config.h": "#define A 1"}, "A", True),
    (make("-include generated.h"), "A", None),
    (make("-include $(shell find-config)"), "A", None),
    (GENEX, "defined(A)", None),
    (GENEX, "B == 2", None),
    (GENEX, "defined(C)", False),
    (FORKED, "defined(A)", None),
    (FORKED, "defined(B)", None),
    (FORKED, "defined(C)", False),
    (make("-DA=$(shell date)"), "defined(A)", True),
    (make("-DA=$(shell date)"), "A > 1", None),
    (make("-DA=$(shell date)"), "defined(B)", False),
    (make("-DON_$(shell uname)"), "defined(ON_Linux)", None),
    (make("-DON_$(shell uname)"), "defined(A)", False),
    (make("$(shell ./choose -DA)"), "defined(A)", None),
    (make("--options-file missing.rsp"), "defined(A)", None),
    (TWICE, "defined(A)", None),
    (TWICE, "defined(N)", True),
    (TWICE, "N == 1", None),
    ({"meson.build": "add_project_arguments('-DA', language: 'cuda')"}, "defined(A)", None),
    ({"meson.build": "add_project_arguments('-DA', language: 'cuda')"}, "defined(B)", False),
    (make("-rdc=true"), "defined(__CUDACC_RDC__)", True),
    (make("-rdc true --extended-lambda"), "__CUDACC_RDC__ && __CUDACC_EXTENDED_LAMBDA__", True),
    (make("--default-stream per-thread"), "CUDA_API_PER_THREAD_DEFAULT_STREAM", True),
    (cmake("set_property(TARGET t PROPERTY CUDA_SEPARABLE_COMPILATION ON)"), "defined(__CUDACC_RDC__)", None),
    (make("-ccbin clang++"), "defined(__clang__) && defined(__NVCC__)", True),
    (CLANG, "defined(__clang__) && defined(__CUDA__) && defined(__CUDACC__)", True),
    (CLANG, "defined(__NVCC__)", False),
])  # fmt: skip
def test_macros_of_the_build(tmp_path, files, condition, expected):
    assert outcome(tmp_path, condition, files) is expected


@pytest.mark.parametrize(("before", "condition", "expected"), [
    ("#include <project/config.h>", "HAVE_CUDA", None),
    ("#include <project/config.h>", "defined(__CUDA_ARCH__) || defined(__HIPCC__)", False),
    ("#include <project/config.h>", "defined(LIB_USE_HIP) || USE_ROCM || __HIP_PLATFORM_AMD__", False),
    ("#include <project/config.h>", "defined(LIB_NO_HIP)", None),
    ("#include <cuda_config.h>", "HAVE_CUDA", None),
    ("#include <project/config.h>", "SHIPPING", None),
    ("#include <torch/extension.h>\n#include <stdio.h>", "HAVE_CUDA", False),
    ("#include <torch/extension.h>", "TORCH_VERSION_MAJOR >= 2", None),
    ('#include "boost/config.h"', "HAVE_CUDA", None),
    ("#include <cub/cub.cuh>", "CUB_VERSION >= 200000", None),
    ("#include <cub/cub.cuh>", "CUDA_VERSION >= 12000", None),
    ("", "CUDA_VERSION >= 12000", False),
    ("#include <cuda.h>", "CUDA_VERSION == 13000", True),
    ("#if __has_include(<cuda.h>)\n#include <cuda.h>\n#endif", "CUDA_VERSION", None),
    ("", "defined(__CUDA_ARCH_LIST__) && __CUDA_API_VER_MAJOR__ == 13 && defined(__CUDART_API_VERSION)", True),
    ("", "__GNUC_MINOR__ > 1", None),
    ("", "UINTPTR_MAX > 0xffffffff", None),
    ('#define A\n#if __has_include(<x>)\n#include "undo.h"\n#endif', "defined(A)", None),
])  # fmt: skip
def test_macros_of_headers_and_the_compiler(tmp_path, before, condition, expected):
    assert outcome(tmp_path, condition, {"undo.h": "#undef A"}, "--toolkit 13.0", before) is expected


def test_a_header_may_get_the_driver_version_from_its_includer(tmp_path):
    assert outcome(tmp_path, "CUDA_VERSION >= 12000", name="k.cuh") is None


def test_a_branch_in_doubt_does_not_rename_cuda_to_another_backend(tmp_path):
    code = """#include <project/config.h>
    #ifdef FOR_AMD
    #define cudaMalloc hipMalloc
    #define gpuFree hipFree
    #else
    #define gpuFree cudaFreeHost
    #endif
    void f(void *p) { cudaMalloc(&p, 4); gpuFree(p); }"""
    assert "free-mismatch" in [finding.rule for finding in check_text(tmp_path, code)[1].findings]
