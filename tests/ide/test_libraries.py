"""Completion, hover and signatures for the libraries, with nothing installed."""

import pytest

from cuda_ls.cuda import libraries, reference

HEAD = """#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
#include <thrust/device_vector.h>
#include <cub/cub.cuh>
#include <cuda/atomic>
#include <cooperative_groups.h>
#include <mma.h>
#include <cufft.h>
#include <curand_kernel.h>
#include <nccl.h>
#include <map>
namespace cg = cooperative_groups;
using namespace nvcuda;
using std::string;
struct Body { float mass; at::Tensor state; };
struct Failure : std::runtime_error { int code; };
using Tensors = std::vector<torch::Tensor>;
at::Tensor load();
"""


def on_host(line):
    return f"{HEAD}void run(torch::Tensor x, const Tensors &all, Body *body, cublasHandle_t h) {{\n    {line}\n}}\n"


def in_kernel(line):
    return (
        f"{HEAD}__global__ void k(float *x) {{\n    auto block = cg::this_thread_block();\n    {line}\n}}\n"
    )


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        (in_kernel("cg::‸"), "this_grid tiled_partition", "block"),
        (in_kernel("block.‸"), "sync thread_rank group_index", "shfl"),
        (in_kernel("auto tile = cg::tiled_partition<32>(block);\n tile.‸"), "shfl_down sync", "group_index"),
        (in_kernel("cg::thread_block_tile<32> w = cg::tiled_partition<32>(block);\n w.‸"), "shfl_down", ""),
        (in_kernel("block.thread_index().‸"), "x y z", "sync"),
        (in_kernel("wmma::‸"), "fragment mma_sync mem_row_major", ""),
        (
            in_kernel("wmma::fragment<wmma::accumulator, 16, 16, 16, float> c[2];\n c[1].‸"),
            "x num_elements",
            "",
        ),
        (in_kernel("using Sum = cub::BlockReduce<float, 256>;\n typename Sum::‸"), "TempStorage", ""),
        (
            in_kernel("using Sum = cub::BlockReduce<float, 256>;\n Sum(storage).‸"),
            "Sum Reduce",
            "TempStorage",
        ),
        (in_kernel("cuda::atomic_ref<int, cuda::thread_scope_device> a(*p);\n a.fe‸"), "fetch_add", ""),
        (in_kernel("cuda::std::nume‸"), "numeric_limits", ""),
        (in_kernel("curand_un‸"), "curand_uniform", ""),
        (on_host("cub::DeviceReduce::‸"), "Sum ArgMax", "SortKeys"),
        (on_host("thrust::device_vector<float> v(4);\n v.data().‸"), "get", "size"),
        (on_host("thrust::cuda::par.‸"), "on", ""),
        (on_host("cudaDeviceProp p;\n p.mu‸"), "multiProcessorCount", ""),
        (on_host("cudaResourceDesc d;\n d.res.pitch2D.‸"), "pitchInBytes devPtr", "sizeInBytes"),
        (on_host("cudaResourceDesc d;\n d.res.‸"), "pitch2D linear", "resType"),
        (on_host("at::cuda::getCurrentDeviceProperties()->maj‸"), "major", ""),
        (on_host("cublasSg‸"), "cublasSgemm cublasSgemv", ""),
        (on_host("ncclAll‸"), "ncclAllReduce", ""),
        (on_host("torch::k‸"), "kFloat32 kCUDA kHalf", ""),
        (on_host("x.options().dtype(torch::kInt).‸"), "device", "numel"),
        (on_host("auto y = torch::empty_like(x).contiguous();\n y.da‸"), "data_ptr", ""),
        (on_host("all[0].nu‸"), "numel", ""),
        (on_host("for (auto &each : all) { each.nu‸ }"), "numel", ""),
        (on_host("body->state.nu‸"), "numel", ""),
        (on_host("load().nu‸"), "numel", ""),
        (on_host("c10::optional<at::Tensor> bias;\n bias->nu‸"), "numel", ""),
        (on_host("std::map<int, Body> bodies;\n bodies.find(1)->second.‸"), "mass", "find"),
        (on_host("string name;\n name.c_‸"), "c_str", ""),
        (on_host("stri‸"), "string", "stringstream"),
        (on_host("Failure failure;\n failure.‸"), "code what", ""),
        (on_host("auto loop = loop.t();\n loop.‸"), "", "numel"),
        ("void f() { cublasSg‸ }", "", "cublasSgemm"),
        ("void f() { thrust::‸ }", "", "sort"),
        ('#include "missing.h"\nvoid f() { thrust::so‸ }', "sort", ""),
        ("#include <ATen/ATen.h>\nnamespace at::native { void f(Tensor t) { t.nu‸ } }", "numel", ""),
        (
            "#include <vector>\nnamespace my { struct vector { int own; }; void f(vector v) { v.‸ } }",
            "own",
            "size",
        ),
    ],
)
def test_completion(project, text, offered, withheld):
    found = project.open(text).completions()
    assert set(offered.split()) <= set(found)
    assert not set(withheld.split()) & set(found)


def test_a_header_of_the_project_brings_its_libraries(project):
    text = '#include "common.h"\nvoid f() { cufftPl‸ }'
    assert "cufftPlan1d" in project.open(text, {"common.h": "#include <cufft.h>\r\n"}).completions()


def test_the_values_of_a_parameter_come_first(project):
    assert [*project.open(on_host("cublasSgemm(h, ‸")).completions()][:3] == [
        f"CUBLAS_OP_{op}" for op in "CNT"
    ]


def test_a_name_that_the_file_uses_comes_before_snippets_and_another_case(project):
    text = "#define CUDAMAX 1\nvoid f() {\n float *a, *b;\n cudaMalloc(&a, 4);\n cudaMa‸\n}\n"
    found = [*project.open(text).completions()]
    assert found[:2] == ["cudaMalloc", "cudaMalloc a"]
    assert found.index("cudaMallocHost") < found.index("CUDAMAX")


def test_what_the_file_uses_comes_before_what_projects_use(project):
    found = [*project.open(on_host("thrust::stable_partition(a, b, c);\n thrust::s‸")).completions()]
    assert found[0] == "stable_partition"
    assert found.index("sequence") < found.index("seq") < found.index("stable_sort")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (on_host("cublasS‸gemm(h);"), "column-major"),
        (in_kernel("float s = cub::BlockReduce<float, 256>(t).S‸um(1);"), "only in thread 0"),
        (in_kernel("cg::this_grid().sy‸nc();"), "cudaLaunchCooperativeKernel"),
        (in_kernel("block.sy‸nc();"), "__syncthreads"),
        (on_host("float *p = x.data‸_ptr<float>();"), "is_contiguous"),
        (on_host("torch::Ten‸sor y;"), "shares the elements"),
        (on_host("int n = std::m‸in(1, 2);"), "expt-relaxed-constexpr"),
        (on_host("std::mem‸cpy(a, b, 4);"), "NVIDIA's documentation"),
        (on_host("cudaDevice‸Prop p;"), "NVIDIA's documentation"),
        (on_host("#ifdef OFF\n auto y = x.t();\n y.nu‸mel();\n#endif"), "number of elements"),
        (on_host("TORCH_CH‸ECK(x.is_cuda());"), "throws"),
    ],
)
def test_hover(project, text, said):
    assert said in project.open(text).hover()


@pytest.mark.parametrize(
    ("text", "parameter"),
    [
        (on_host("cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, ‸"), "int m"),
        (on_host("x.transpose(0, ‸"), "int64_t axis1"),
        (on_host("thrust::device_vector<std::pair<int, int>> v(4, ‸"), "const T &value"),
        (on_host("cub::DeviceReduce::Sum(nullptr, ‸"), "size_t &bytes"),
        (on_host("AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), ‸"), "name"),
    ],
)
def test_signature(project, text, parameter):
    found = project.open(text).ask("signatureHelp")
    signature = found["signatures"][found["activeSignature"]]
    assert signature["label"][slice(*signature["parameters"][found["activeParameter"]]["label"])] == parameter


def test_a_library_s_macro_keeps_the_value_that_the_target_gives_it(project):
    said = project.configure(toolkit="12.4").open("#include <cuda.h>\nint v = CUDA_VER‸SION;").hover()
    assert "#define CUDA_VERSION 12040" in said and "toolkit's version" in said


def test_no_name_is_described_twice():
    described = [each for library in libraries.LIBRARIES for each in libraries.scopes(library)[""].values()]
    assert [each.name for each in described if each.signatures and reference.lookup(each.name)] == []


def test_beside_another_server_the_libraries_are_left_to_it(project):
    assert project.configure(features="cuda").open(on_host("x.nu‸")).completions() == {}
