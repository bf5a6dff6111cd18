import re

import pytest

from cuda_ls.cuda import maths, reference
from cuda_ls.cuda.archs import Arch


def test_a_function_has_its_signature_side_pitfall_and_page():
    entry = reference.lookup("cudaMemcpy")
    (signature,) = entry.signatures
    assert signature.parameters == ("void *dst", "const void *src", "size_t count", "cudaMemcpyKind kind")
    assert (entry.kind, entry.side, entry.lowest_arch) == ("function", "host", None)
    assert "destination comes first" in entry.pitfall
    assert entry.url == "https://docs.nvidia.com/cuda/cuda-runtime-api/group__CUDART__MEMORY.html"


@pytest.mark.parametrize(
    ("name", "kind", "side"),
    [
        ("threadIdx", "builtin", "device"),
        ("__shared__", "qualifier", "both"),
        ("__launch_bounds__", "qualifier", "both"),
        ("float4", "type", "both"),
        ("cudaStream_t", "type", "host"),
        ("cudaError_t", "type", "both"),
        ("cudaMemcpyKind", "type", "host"),
        ("cudaMemcpyHostToDevice", "constant", "host"),
        ("cudaStreamNonBlocking", "constant", "host"),
        ("cudaErrorIllegalAddress", "error", "both"),
        ("__syncthreads", "function", "device"),
        ("sqrtf", "function", "both"),
    ],
)
def test_kind_and_side(name, kind, side):
    entry = reference.lookup(name)
    assert (entry.name, entry.kind, entry.side) == (name, kind, side)


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("atomicAdd", Arch(1, 1)),
        ("atomicAdd_system", Arch(6, 0)),
        ("__hfma2", Arch(5, 3)),
        ("__reduce_add_sync", Arch(8, 0)),
        ("__cluster_dims__", Arch(9, 0)),
        ("__ldcs", Arch(3, 2)),
        ("__hmax", None),
        ("__syncthreads", None),
    ],
)
def test_the_lowest_arch_is_that_of_the_least_demanding_overload(name, arch):
    assert reference.lookup(name).lowest_arch == arch


def test_each_member_of_a_family_gets_its_own_words():
    assert reference.lookup("__fmul_rd").summary.startswith("`x * y`, rounded down")
    assert (
        reference.lookup("__float2bfloat16").signatures[0].label == "__nv_bfloat16 __float2bfloat16(float x)"
    )
    assert "greater" in reference.lookup("atomicMax").summary


def test_a_removed_function_names_its_successor():
    assert reference.lookup("cudaThreadExit").pitfall == "Gone from CUDA 13.0. Use `cudaDeviceReset`."


def test_a_parameter_may_hold_parentheses():
    (signature,) = reference.lookup("cudaLaunchKernelEx").signatures
    assert signature.parameters[1] == "void (*kernel)(Params...)"


def test_enum_values():
    kinds = reference.enum_values("cudaMemcpyKind")
    assert kinds[1:3] == ("cudaMemcpyHostToDevice", "cudaMemcpyDeviceToHost")
    assert len(kinds) == 5
    assert reference.enum_values("const enum cudaMemcpyKind") == kinds
    assert "cudaErrorNotReady" in reference.enum_values("cudaError_t")
    assert reference.enum_values("size_t") == ()


@pytest.mark.parametrize("name", ["", "cudamalloc", "myKernel", "$T"])
def test_an_unknown_name(name):
    assert reference.lookup(name) is None


def test_it_knows_the_maths_that_the_model_knows():
    names = {*maths.OVERLOADED, *(f"{name}f" for name in maths.OVERLOADED), *maths.FLOAT_INTRINSICS}
    assert [name for name in names if not reference.lookup(name)] == []


def test_every_row_is_well_formed():
    for entry in reference.entries():
        assert entry.name.isidentifier()
        for text in filter(None, (entry.summary, entry.pitfall)):
            assert text.endswith(".") and text.count("`") % 2 == 0, entry
            assert not re.search(r"\$| ! | >= |As above", text), entry
        labels = [signature.label for signature in entry.signatures]
        assert len(set(labels)) == len(labels), entry
        for signature in entry.signatures:
            assert not re.search(r"[$|]|  ", signature.label), entry
            if entry.kind == "function":
                assert signature.label.endswith(f"{entry.name}({', '.join(signature.parameters)})")
            else:
                assert len(labels) == 1, entry
