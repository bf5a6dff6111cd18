"""Python passes a kernel an argument that its parameter cannot take, or the wrong number of them.

CuPy, PyCUDA, `cuda.core` and PyTorch's `_compile_kernel` never look at a kernel's parameters. They hand over
bytes. NumPy and CuPy arrays are `float64` unless told otherwise, so a kernel that takes `float *` reads each
half of a double as a number of its own, and nothing fails.

| passed as | CuPy, `cuda.core` | PyTorch | PyCUDA |
|---|---|---|---|
| a Python `float` | 8-byte `double` | 8-byte `double` | refused |
| a Python `int` | 8-byte integer | 4-byte integer | refused |

Bad:
    import cupy as cp
    twice = cp.RawKernel('extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }', "twice")
    x = cp.ones(256)
    twice((1,), (256,), (x,))
Good:
    import cupy as cp
    twice = cp.RawKernel('extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }', "twice")
    x = cp.ones(256, dtype=cp.float32)
    twice((1,), (256,), (x,))

Not reported: an argument whose type is not known, or that the program tests first; a Python `int` for a
narrower integer that holds it, which gets its low bytes; a difference in sign alone; `void *`, and a struct
of mixed types; and an array whose stated dtype may be meant as plain storage, such as `uint8`.

Fix: gives the array its dtype, or the number its NumPy type. Unsafe, because other code may use the array,
and it may be the kernel that is wrong.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.python.arguments import Kind, Mismatch, PythonLaunches, mismatches
from cuda_ls.embedded.values import Address, Array, Library, Scalar
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.sema.types import Type
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.source import Span


@rule("argument-type", Severity.ERROR)
def argument_type(program: Program) -> Iterator[Finding]:
    host = program.result(PythonLaunches).host
    for mismatch in mismatches(program):
        launch, function = mismatch.launch, mismatch.kernel.function
        kernel = Related(function.site.span, "the kernel")
        if mismatch.kind is Kind.COUNT:
            yield _count(host, mismatch, kernel)
            continue
        value, place = launch.arguments[mismatch.position]
        array = value.array if isinstance(value, Address) else value
        made = (
            [Related(Span(host, *array.made_at), "the array is made here")]
            if isinstance(array, Array)
            else []
        )
        fixes = (_fix(host, mismatch),)
        yield Finding(Span(host, *place), _message(mismatch), (kernel, *made), fixes.__iter__)


def _count(host: str, mismatch: Mismatch, kernel: Related) -> Finding:
    launch, wanted = mismatch.launch, len(mismatch.kernel.function.node.parameters)
    given = len(launch.arguments)
    effect = (
        "The rest are garbage, or the process crashes." if given < wanted else "The spare ones never arrive."
    )
    message = f"`{launch.kernel}` takes {wanted} argument{'s' * (wanted != 1)}, but gets {given}. {effect}"
    return Finding(
        Span(host, *launch.place), message, (kernel,), severity=None if given < wanted else Severity.WARNING
    )


def _message(mismatch: Mismatch) -> str:
    kind, launch, kernel, index, passed, wanted = mismatch
    value, name = launch.arguments[index].value, kernel.function.node.parameters[index].name
    assert kernel.parameter_types
    parameter = f"`{name}`" if name else f"parameter {index + 1}"
    takes = f"{parameter} of `{launch.kernel}` is `{_spelled(kernel.parameter_types[index])}`"
    if kind is Kind.HOST_ARRAY:
        return (
            f"This array is in host memory, but {takes}, which must point to the GPU's. Copy it there first."
        )
    if kind is Kind.ELEMENT:
        array = value.array if isinstance(value, Address) else value
        default = ", the default" if isinstance(array, Array) and array.has_default_dtype else ""
        return f"This array is `{passed}`{default}, but {takes}, so it is misread. Make it `{wanted}`."
    if kind is Kind.ARRAY_FOR_NUMBER:
        return f"This passes an array's address, but {takes}. Pass a number."
    if kind is Kind.REFUSED:
        return f"PyCUDA refuses Python's own numbers, and {takes}. Pass a NumPy `{wanted}`."
    what = (
        f"This is `{passed}`" if isinstance(value, Scalar) else f"{launch.library} passes this as `{passed}`"
    )
    if kind is Kind.NUMBER_FOR_POINTER:
        return f"{what}, but {takes}. Pass an array."
    advice = (
        "Change the parameter's type." if launch.library is Library.TORCH else f"Pass a NumPy `{wanted}`."
    )
    return f"{what}, but {takes}, and nothing converts it. {advice}"


def _spelled(type: Type) -> str:
    return f"{_spelled(type.inner)} *" if type.inner else type.name


def _fix(host: str, mismatch: Mismatch) -> Fix | None:
    kind, launch, _, index, _, wanted = mismatch
    value, (start, end) = launch.arguments[index]
    value = value.array if isinstance(value, Address) else value
    if kind not in (Kind.ELEMENT, Kind.NUMBER, Kind.REFUSED) or wanted is None:
        return None
    if wanted.kind == "bfloat" and not (isinstance(value, Array) and value.is_tensor):  # NumPy has none.
        return None
    if isinstance(value, Array | Scalar):
        if value.retyping is None:
            return None
        text = value.retyping.pattern.format(wanted)
        return offer(
            f"Use `{text.lstrip(', ')}`", [Edit(Span(host, *value.retyping.place), text)], is_sure=True
        )
    if launch.numpy is None or launch.library is Library.TORCH:
        return None
    type = f"{launch.numpy}.{wanted}{'_' * (wanted.kind == 'bool')}"
    return offer(f"Use `{type}`", [insert(host, start, f"{type}("), insert(host, end, ")")], is_sure=True)
