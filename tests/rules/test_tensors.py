"""Where a tensor's `data_ptr` may go."""

import pytest

from tests.support import Case, check_text, verify

FAMILY = ("non-contiguous-tensor", "host-pointer-on-device", "device-pointer-on-host")
BINDING = 'PYBIND11_MODULE(ops, m) { m.def("op", &op); }\n'


def op(before, arguments="y.data_ptr<float>(), 0", after="", binding=""):
    """The launch is marked."""
    return f"""#include <torch/extension.h>
__global__ void k(float *p, int64_t pitch) {{ if (threadIdx.x == 0) p[0] = pitch; }}
void op(torch::Tensor x, bool flag) {{
    {before}
    «k<<<1, 32>>>({arguments})»;
    {after}
}}
{binding}"""


def silent(code):
    return code.replace("«", "").replace("»", "")


def on_host(before, after):
    return op(before, after=after).replace("«k<<<", "k<<<").replace(", 0)»", ", 0)")


FRESH = "auto all = torch::zeros({8, 16}, x.options());"
DISPATCHED = """#include <torch/extension.h>
template <class T> __global__ void k(T *p) { p[0] = 0; }
void op(torch::Tensor x) {
    auto y = x.transpose(0, 1);
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "op", [&] { «k<<<1, 1>>>(y.data_ptr<scalar_t>())»; });
}
"""


@pytest.mark.parametrize(
    "case",
    [
        Case(op("auto y = x.t();"), says="`y` is transposed or sliced", fixed=None),
        op("auto y = x.transpose(0, 1);", "y.data_ptr<float>(), y.size(0)"),
        op("auto y = x.narrow(1, 0, 4);"),
        op("auto y = x.select(1, 0);"),
        op("auto y = x.slice(1, 0, 4);"),
        op("auto y = x.permute({1, 0});"),
        op(f"{FRESH} auto y = all.t();"),
        DISPATCHED,
        silent(op("auto y = x.t().contiguous();")),
        silent(op("auto y = x.t().t();")),
        silent(op("auto y = x.narrow(0, 0, 4);")),
        silent(op("auto y = x.slice(0, 0, 4);")),
        silent(op("auto y = x.t();", "y.data_ptr<float>(), y.stride(1)")),
        silent(op("auto y = x.select(1, 0);", "y.data_ptr<float>(), x.size(1)")),
        silent(op("auto y = x.t(); if (flag) y = y.contiguous();")),
        silent(op("auto y = torch::zeros({1, 16}, x.options()).t();")),
        silent(op("auto y = x;")),
        Case(op("auto y = x;", binding=BINDING), says="Python may pass"),
        Case(op("auto y = x;"), files={"bind.cpp": f"void op(torch::Tensor, bool);\n{BINDING}"}),
        op("float *p = x.data_ptr<float>();", "p, 0", "k<<<1, 64>>>(p, 1);", BINDING),
        silent(op("auto y = x.contiguous();", binding=BINDING)),
        silent(op("TORCH_CHECK(x.is_contiguous()); auto y = x;", binding=BINDING)),
        silent(op("CHECK_INPUT(x); auto y = x;", binding=BINDING)),
        silent(op("auto y = x; at::checkAllContiguous(c, {at::TensorArg{x, 0, 1}});", binding=BINDING)),
        silent(op("auto y = torch::empty_like(x);", binding=BINDING)),
        silent(op("auto y = x.view({-1});", binding=BINDING)),
    ],
)
def test_non_contiguous_tensor(tmp_path, case):
    verify(tmp_path, "non-contiguous-tensor", case, family=FAMILY)


def test_an_unchecked_tensor_is_only_a_hint(tmp_path):
    findings = check_text(tmp_path, silent(op("auto y = x;", binding=BINDING)))[1].findings
    assert [each.severity for each in findings if each.rule == "non-contiguous-tensor"] == ["hint"]


@pytest.mark.parametrize(
    "case",
    [
        Case(op("auto y = torch::zeros({4});"), says="`y` is on the CPU"),
        op("auto y = torch::empty({x.size(0)}, torch::kFloat32);"),
        op("auto y = x.cpu();"),
        silent(op("auto y = torch::zeros({4}, x.options());")),
        silent(op("auto y = torch::zeros({4}).to(x.device());")),
        silent(op("auto y = torch::zeros({4}, torch::dtype(torch::kFloat32).pinned_memory(true));")),
        silent(op("auto y = torch::empty({0});")),
    ],
)
def test_a_cpu_tensor_in_a_launch(tmp_path, case):
    verify(tmp_path, "host-pointer-on-device", case, family=FAMILY)


@pytest.mark.parametrize(
    "case",
    [
        Case(on_host("auto y = x;", "float first = «y.data_ptr<float>()[0]»;"), says="`y` is on the device"),
        on_host("auto y = torch::zeros({4}, torch::kCUDA); float *p = y.data_ptr<float>(); «p[1]» = 2;", ""),
        on_host("auto y = x;", "auto z = y.cpu(); float first = z.data_ptr<float>()[0];"),
        on_host("auto y = x;", "float first; cudaMemcpy(&first, y.data_ptr(), 4, cudaMemcpyDeviceToHost);"),
        on_host("float first = x.data_ptr<float>()[0]; auto y = x.cuda();", ""),
    ],
)
def test_a_cuda_tensor_on_the_host(tmp_path, case):
    verify(tmp_path, "device-pointer-on-host", case, family=FAMILY)


def dispatched(statement, macro="FLOATING_TYPES"):
    return f"""template <class T> __global__ void k(T *p) {{ p[0] = p[0] * FACTOR; }}
void op(torch::Tensor x, void *to) {{ AT_DISPATCH_{macro}(x.scalar_type(), "op", [&] {{ {statement}; }}); }}
"""


LAUNCH = "k<scalar_t><<<1, 1>>>(x.data_ptr<scalar_t>())"
COPY = "«cudaMemcpy»(to, x.data_ptr<scalar_t>(), x.numel() * sizeof(%s), cudaMemcpyDefault)"


@pytest.mark.parametrize(
    ("rule", "case"),
    [
        ("double-promotion", dispatched(LAUNCH).replace("FACTOR", "«0.1»")),
        ("double-promotion", dispatched(LAUNCH).replace("FACTOR", "T(0.1)")),
        ("double-promotion", dispatched(LAUNCH, "INTEGRAL_TYPES").replace("FACTOR", "0.1")),
        ("double-slow", dispatched(LAUNCH).replace("FACTOR", "3")),
        (
            "sizeof-mismatch",
            Case(dispatched(COPY % "float"), says="Use `sizeof(scalar_t)`", fixed="sizeof(scalar_t)"),
        ),
        ("sizeof-mismatch", dispatched(silent(COPY % "scalar_t"))),
    ],
)
def test_the_instances_of_a_dispatch(tmp_path, rule, case):
    verify(tmp_path, rule, case, "--arch sm_86")
