"""Our descriptions of the libraries against their real headers.

Each declaration becomes a function with its parameters, in which the real one must be callable and give its result.
The toolkit has some of the headers. `CUDA_LS_TEST_HEADERS` lists the folders of the others, as `PATH` does.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from cuda_ls.cuda.libraries import LIBRARIES, included, scopes

HEADERS = {
    "c": "stdio.h stdlib.h string.h strings.h stdint.h limits.h float.h math.h assert.h stddef.h errno.h ctype.h time.h sys/time.h unistd.h",
    "runtime": "cuda_runtime.h cuComplex.h cuda_fp8.h math_constants.h library_types.h",
    "std": "bits/stdc++.h",
    "driver": "cuda.h",
    "cooperative_groups": "cooperative_groups.h cooperative_groups/reduce.h cooperative_groups/scan.h cooperative_groups/memcpy_async.h",
    "wmma": "mma.h",
    "libcu": "cuda/atomic cuda/barrier cuda/pipeline cuda/functional cuda/cmath cooperative_groups.h",
    "cub": "cub/cub.cuh",
    "thrust": " ".join(
        f"thrust/{name}.h"
        for name in """device_vector host_vector universal_vector device_malloc device_free system_error execution_policy complex
        random sort reduce transform_reduce inner_product scan sequence tabulate generate gather scatter extrema count find
        logical equal binary_search unique remove replace partition reverse merge adjacent_difference shuffle
        iterator/constant_iterator iterator/discard_iterator iterator/transform_output_iterator""".split()  # noqa: SIM905
    ),
    "cublas": "cublas_v2.h",
    "cublas_lt": "cublasLt.h",
    "cufft": "cufft.h",
    "curand": "curand.h curand_kernel.h",
    "nccl": "nccl.h",
    "cudnn": "cudnn.h",
    "cutlass": "cutlass/cutlass.h cutlass/numeric_types.h cutlass/array.h cutlass/fast_math.h",
    "nvtx": "nvtx3/nvToolsExt.h",
    "torch": "torch/types.h torch/utils.h torch/library.h ATen/OpMathType.h ATen/cuda/CUDAContext.h c10/cuda/CUDAGuard.h c10/util/accumulate.h",
}
FOR_NVCC = {"runtime", "cooperative_groups", "wmma", "libcu", "cub", "thrust", "curand"}
ELSEWHERE = {"RestrictPtrTraits", "PYBIND11_MODULE", "scalar_t", "__func__"}
"""Only device code has the first, the second needs Python's headers, and the rest are local."""

SAMPLES = """
#include <type_traits>
#include <utility>
namespace sample {
#ifndef __CUDACC__
#define __host__
#define __device__
#endif
struct UnaryOp { __host__ __device__ float operator()(float) const; };
struct BinaryOp { __host__ __device__ float operator()(float, float) const; };
struct Predicate { __host__ __device__ bool operator()(float) const; };
struct Compare { __host__ __device__ bool operator()(float, float) const; };
struct Generator { __host__ __device__ float operator()() const; };
using T = float; using U = int; using Key = int; using Integer = int; using Types = float;
using InputIt = float *; using OutputIt = float *;
constexpr int N = 4, Index = 0, Size = 32, Threads = 128, Items = 4, Lanes = 32, Stages = 2;
constexpr bool Condition = true;
template <class Real, class Ours> constexpr bool fits =
    std::is_same_v<std::decay_t<Real>, std::decay_t<Ours>> || (!std::is_arithmetic_v<Ours> && std::is_convertible_v<Real, Ours>);
template <class Real, class Ours> constexpr bool is_like = fits<Real, Ours> || (std::is_integral_v<Ours> && std::is_convertible_v<Real, Ours>);
"""
MORE_SAMPLES = {
    "std": "using Signature = void(); using Mutex = std::mutex; using Clock = std::chrono::steady_clock; using Duration = std::chrono::seconds;",
    "cooperative_groups": "using Group = cooperative_groups::thread_block_tile<32>;",
    "wmma": """using namespace nvcuda::wmma; using Element = half; using Use = matrix_a; using Layout = row_major;
        using FragmentA = fragment<matrix_a, 16, 16, 16, half, row_major>; using FragmentB = fragment<matrix_b, 16, 16, 16, half, row_major>;
        using Accumulator = fragment<accumulator, 16, 16, 16, float>;""",
    "libcu": "using Group = cooperative_groups::thread_block; constexpr auto Scope = cuda::thread_scope_block;",
    "thrust": "using Policy = decltype(thrust::device);",
    "curand": "using State = curandState;",
    "torch": "struct Target : c10::intrusive_ptr_target {};",
}
INSTANCES = {"nvcuda::wmma::fragment": "FragmentA"}
"""Where the samples that are named like a class's parameters do not make one."""


def type_named(table, scope):
    """A class with sample arguments. Some scopes are a variable's or a field's unnamed type."""
    if scope in INSTANCES:
        return INSTANCES[scope]
    outer, _, name = scope.rpartition("::")
    symbol, owner = (
        table[outer][name],
        table.get(outer.rpartition("::")[0], {}).get(outer.rpartition("::")[2]),
    )
    prefix = type_named(table, outer) if owner and owner.kind != "namespace" else outer
    if symbol.kind in ("field", "variable"):
        return f"::std::decay_t<decltype({prefix}::{name})>"
    return f"{prefix}::{name}" + arguments_of(symbol.template)


def arguments_of(template):
    return f"<{', '.join(template)}>" if template else ""


def call_probes(symbol, callee, is_constructor):
    for signature in symbol.signatures:
        head = re.match(r"template <(.*?)> ", signature.label)
        explicit = arguments_of([each.split()[-1] for each in head[1].split(", ")] if head else [])
        result = re.sub(r"^(template <.*?> )?(static )?|\b(operator\W+|\w+)\(.*", "", signature.label).strip()
        parameters = [each for each in signature.parameters if each != "..."]
        names = [re.search(r"\(\W(\w+)\)|(\w+)$", each.partition(" = ")[0]) for each in parameters]
        passed = [f"static_cast<decltype({name[1] or name[2]})>({name[1] or name[2]})" for name in names]
        needed = [each for each, parameter in zip(passed, parameters, strict=True) if " = " not in parameter]
        checks = [f"using Real = decltype({callee}{explicit}({', '.join(passed)}));"]
        checks.append(f"using Short = decltype({callee}{explicit}({', '.join(needed)}));")
        if result not in ("auto", "void") and not is_constructor:
            checks.append(f"static_assert(is_like<Real, {result}>);")
        yield f"({', '.join(parameters)}) {{ {' '.join(checks)} }}"


def probes(table, scope, name, symbol):
    """Each is a declaration, or the rest of a function's after its name."""
    owner = type_named(table, scope) if symbol.kind in ("method", "field") else scope
    used = f"::std::declval<{owner} &>().{name}" if symbol.kind in ("method", "field") else f"{owner}::{name}"
    if symbol.kind in ("function", "method"):
        yield from call_probes(symbol, used, is_constructor=False)
    elif symbol.kind == "macro":
        yield f"\n#ifndef {name}\n#error {name}\n#endif\n"
    elif symbol.kind == "namespace":
        yield f"namespace probed = ::{symbol.name};"
    elif symbol.kind == "alias" and symbol.signatures[0].label.startswith("using ::"):
        yield f"using {symbol.name};"
    elif symbol.kind in ("struct", "enum", "alias"):
        yield f"using Probed = {type_named(table, symbol.name)};"
        if symbol.kind == "alias" and not symbol.template and "Period" not in symbol.type:
            yield f"static_assert(::std::is_same_v<{type_named(table, symbol.name)}, {symbol.type}>);"
        if symbol.kind == "struct" and any(each.parameters for each in symbol.signatures):
            yield from call_probes(symbol, type_named(table, symbol.name), is_constructor=True)
    else:
        check = (
            "true"
            if symbol.type == "auto"
            else f"{'is_like' if name == 'num_elements' or symbol.kind == 'variable' else 'fits'}<Real, {symbol.type}>"
        )
        yield f"() {{ using Real = decltype({used}{arguments_of(symbol.template)}); static_assert({check}); }}"


def program(library, extra=()):
    table = scopes(library)
    lines = [f"#include <{header}>" for header in HEADERS[library].split()]
    lines += [SAMPLES, MORE_SAMPLES.get(library, ""), "}"]
    symbols = [(scope, name, symbol) for scope, members in table.items() for name, symbol in members.items()]
    for scope, name, symbol in [*symbols, *extra]:
        path = scope.split("::") if scope else []
        outer = ["::".join(path[: count + 1]) for count in range(len(path))]
        spaces = [
            each
            for each in outer
            if table[each.rpartition("::")[0]][each.rpartition("::")[2]].kind == "namespace"
        ]
        owner = symbol.name if symbol.kind == "struct" else scope if scope not in ("", *spaces) else None
        nested = [each for each in table.get(owner, {}).values() if each.kind == "struct"]
        context = "using namespace sample; " + "".join(f"using namespace ::{each}; " for each in spaces[-2:])
        context += "".join(
            f"using {each.name.rpartition('::')[2]} = {type_named(table, each.name)}; " for each in nested
        )
        if scope == "std::string":
            context += "constexpr size_t npos = string::npos; "
        side = "__device__ " * (symbol.side == "device")
        for probe in probes(table, scope, name, symbol) if name not in ELSEWHERE else ():
            text = f"{side}void probe{probe}" if probe.startswith("(") else probe
            lines.append(f"namespace probe{len(lines)} {{ {context}{text} }}")
    return "\n".join(lines) + "\n"


@pytest.fixture(scope="module")
def folders():
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    listed = subprocess.run(["nvcc", "--dryrun", "-E", "none.cu"], capture_output=True, text=True, check=True)
    toolkit = re.findall(r'"(?:-I|-isystem" ")([^"]+)"', "".join(re.findall(r".*INCLUDES=.*", listed.stderr)))
    return [*toolkit, *filter(None, os.environ.get("CUDA_LS_TEST_HEADERS", "").split(os.pathsep))]


def errors(library, folders, scratch, extra=()):
    headers = HEADERS[library].split()
    if library not in ("c", "std") and not any((Path(folder) / headers[0]).exists() for folder in folders):
        pytest.skip(f"{headers[0]} is not installed")
    source = scratch / ("probe.cu" if library in FOR_NVCC else "probe.cpp")
    source.write_text(program(library, extra))
    command = ["nvcc", "-ptx", "-arch=sm_90"] if library in FOR_NVCC else ["g++", "-fsyntax-only"]
    command += [
        "-std=c++20",
        "-w",
        "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE",
        *(f"-I{folder}" for folder in folders),
    ]
    result = subprocess.run([*command, source.name], cwd=scratch, capture_output=True, text=True, check=False)
    lines = source.read_text().splitlines()
    found = re.findall(r"probe\.\w+[:(](\d+)\S* (?:fatal )?error: (.*)", result.stderr)
    assert bool(found) == bool(result.returncode), result.stderr
    return [
        f"{message} in: {lines[int(line) - 1].rpartition('using namespace')[2]}" for line, message in found
    ]


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_headers_declare_what_we_describe(library, folders, tmp_path):
    assert library in included(HEADERS[library].split())
    assert errors(library, folders, tmp_path) == []


def test_a_wrong_description_is_noticed(folders, tmp_path):
    symbol = scopes("driver")[""]["cuMemAlloc"]
    swapped = symbol.signatures[0]._replace(parameters=symbol.signatures[0].parameters[::-1])
    wrong = [("", "cuMemAlloc", symbol._replace(signatures=(swapped,)))]
    assert errors("driver", folders, tmp_path, wrong)
