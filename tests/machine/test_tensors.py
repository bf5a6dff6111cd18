"""PyTorch ops, which have no `main`: their tensors are open inputs."""

import pytest

from tests.machine.programs import finds, is_silent, summaries
from tests.support import check_text

GUARDED = "if (i < n) y[i] = x[i];"
LAUNCH = "k<<<(n + 255) / 256, 256, 0, stream>>>(x.data_ptr<float>(), y.data_ptr<float>(), n);"


def op(kernel=GUARDED, host="int n = x.numel(); auto y = torch::empty_like(x);", launch=LAUNCH, more=""):
    return f"""#include <torch/extension.h>
template <class T> __global__ void k(const T *x, T *y, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    {kernel}
}}
torch::Tensor op(const torch::Tensor &x{more}) {{
    const at::cuda::OptionalCUDAGuard guard(device_of(x));
    TORCH_CHECK(x.is_cuda() && x.is_contiguous(), "x must be a contiguous CUDA tensor");
    auto stream = at::cuda::getCurrentCUDAStream();
    {host}
    {launch}
    return y;
}}
"""


def overruns(folder, code):
    _, report = check_text(folder, code.replace("«", "").replace("»", ""))
    rules = ("out-of-bounds", "missing-bounds-check")
    starts = {finding.span.start for finding in report.findings if finding.rule in rules}
    assert report.runs[0].has_run and starts == ({code.index("«")} if "«" in code else set())


def test_a_guarded_kernel_runs_with_the_chosen_sizes(tmp_path):
    is_silent(tmp_path, op())
    assert summaries(tmp_path, op())[0].startswith(
        "Simulated with 4,096 blocks of 256, n = 1,048,576; x.size(0)"
    )


@pytest.mark.parametrize("host", [
    "int n = x.numel(); auto y = torch::empty_like(x);",
    "int n = x.size(0); auto y = torch::empty({n}, x.options());",
    "int n = x.size(-1); auto y = at::zeros(n, x.options().dtype(at::kFloat));",
    "int n = x.numel(); auto y = torch::empty(x.sizes(), x.options());",
    "int n = x.numel(); auto y = x.clone().view({-1});",
    "int n = x.sizes()[0]; at::DimVector shape; shape.append({n, 1}); auto y = at::empty(shape, x.options());",
    "int n = x.size(0); auto y = x.new_empty({n}).unsqueeze(0).contiguous();",
    "int n = x.size(0); auto y = torch::empty({0}, x.options()); y.resize_({n});",
])  # fmt: skip
def test_the_end_of_a_tensor_that_the_op_makes(tmp_path, host):
    overruns(tmp_path, op("if (i <= n) «y[i]» = 0;", host))
    is_silent(tmp_path, op("if (i < n) y[i] = 0;", host))


def test_a_view_ends_with_its_storage(tmp_path):
    host = "int n = x.size(0); auto y = torch::empty({{2, n}}, x.options())[{}];"
    overruns(tmp_path, op("if (i < n) «y[i + 1]» = 0;", host.format(1)))
    is_silent(tmp_path, op("if (i < n) y[i + 1] = 0;", host.format(0)))


def test_the_end_of_a_tensor_whose_rank_and_sizes_are_read(tmp_path):
    host = "TORCH_CHECK(x.dim() == 3); int n = x.size(0) * x.size(1) * x.size(2); auto y = x;"
    overruns(tmp_path, op("if (i < n) «y[i + 1]» = 0;", host))


def test_a_tensor_whose_sizes_are_not_read_has_no_end(tmp_path):
    is_silent(tmp_path, op("if (i < n) y[i + 1] = x[i];", "int n = x.numel();", more=", torch::Tensor y"))


def test_rows_are_as_wide_as_a_friendly_size_shows(tmp_path):
    host, more = "int n = x.size(0);", ", torch::Tensor y"
    overruns(tmp_path, op("if (i < (n + 15) / 16 * 16 && «x[7 * i + 6]» > 0) *y = 0;", host, more=more))
    is_silent(tmp_path, op("if (i < n) y[i] = x[7 * i + 6];", host, more=more))


def test_two_tensors_may_have_to_agree_though_nothing_checks_it(tmp_path):
    host = "int n = x.numel(); TORCH_CHECK(y.numel() > 0);"
    is_silent(tmp_path, op("if (i < n) y[2 * i] = x[i];", host, more=", torch::Tensor y"))


def test_a_check_that_ties_them_makes_the_overrun_count(tmp_path):
    host = "int n = x.numel(); TORCH_CHECK_EQ(y.numel(), x.numel());"
    overruns(tmp_path, op("if (i < n) «y[2 * i]» = x[i];", host, more=", torch::Tensor y"))


def test_a_check_excludes_ragged_sizes(tmp_path):
    host = "int n = x.size(0); auto y = torch::empty({n}, x.options());"
    overruns(tmp_path, op("if (i <= n) «y[i]» = 0;", host))
    is_silent(tmp_path, op("if (i <= n) y[i] = 0;", host + "TORCH_CHECK(n % 256 == 0);"))


def test_empty_is_unwritten_and_zeros_is_not(tmp_path):
    host = "int n = x.size(0); auto y = torch::{}({{n}}, x.options());"
    kernel = "if (i < n && {} > 0) y[i] = x[i];"
    finds(tmp_path, "uninitialized-read", op(kernel.format("«y[i]»"), host.format("empty")))
    is_silent(tmp_path, op(kernel.format("y[i]"), host.format("zeros")))
    is_silent(tmp_path, op(kernel.format("y[i]"), host.format("empty") + "y.normal_();"))
    is_silent(tmp_path, op(kernel.format("y[i]"), host.format("empty") + "y.slice(0, 0, n).zero_();"))


@pytest.mark.parametrize("dispatch", [
    'AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "k", [&] { BODY });',
    'AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.type(), "k", ([&] { BODY }));',
    'AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "k", [&]() { BODY });',
    'AT_DISPATCH_V2(x.scalar_type(), "k", AT_WRAP([&] { BODY }), AT_EXPAND(AT_FLOATING_TYPES));',
])  # fmt: skip
def test_a_dispatch_runs_a_second_type(tmp_path, dispatch):
    kernel = "extern __shared__ char bytes[]; T *tile = (T *)bytes; if (i < n) {} = x[i];"
    body = "k<<<(n + 255) / 256, 256, 256 * sizeof({}), stream>>>(x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), n);"
    right = op(kernel.format("tile[threadIdx.x]"), launch=dispatch.replace("BODY", body.format("scalar_t")))
    is_silent(tmp_path, right)
    assert summaries(tmp_path, right)[0].endswith("no fault")
    assert summaries(tmp_path, right.replace("sizeof(scalar_t)", "sizeof(float)"))[0].endswith("a fault")


def test_accessors(tmp_path):
    code = """#include <torch/extension.h>
__global__ void k(torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> a) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column < a.size(1)) ELEMENT = 0;
}
void op(torch::Tensor a) {
    dim3 grid((a.size(1) + 255) / 256, a.size(0));
    k<<<grid, 256, 0, at::cuda::getCurrentCUDAStream()>>>(a.packed_accessor32<float, 2, torch::RestrictPtrTraits>());
}
"""
    overruns(tmp_path, code.replace("ELEMENT", "a[blockIdx.y][column]"))
    overruns(tmp_path, code.replace("ELEMENT", "«a[blockIdx.y + 1][column]»"))


def test_an_optional_tensor(tmp_path):
    host = "int n = x.numel(); auto y = out.has_value() ? out.value() : torch::empty_like(x);"
    code = op(host=host, more=", c10::optional<at::Tensor> out")
    assert summaries(tmp_path, code)[0].startswith("Simulated with 4,096 blocks of 256")
