"""A call goes against what its library asks.

Such a call compiles. It then fails, hangs or computes with the wrong numbers:

- **cuBLAS:** a leading dimension that does not fit the column-major matrix, or a scalar in the wrong memory
  for the pointer mode.
- **cuFFT:** a real transform whose complex side lacks `n / 2 + 1` elements a row, or a plan of another type.
- **WMMA:** a stride that is no multiple of 16 bytes, or a call by only a part of a warp.
- **Thrust:** a sum that starts from a type narrower than its elements.
- **CUB:** a query for the size of the storage, with no second call to do the work.
- **The runtime:** a `cudaArray` in place of a pointer, or `grid.sync()` in a launch that is not cooperative.

Bad:
    #include <thrust/device_vector.h>
    float total(const thrust::device_vector<float> &x) { return thrust::reduce(x.begin(), x.end(), 0); }
Good:
    #include <thrust/device_vector.h>
    float total(const thrust::device_vector<float> &x) { return thrust::reduce(x.begin(), x.end(), 0.0f); }

Not reported: padded and batched layouts that fit their memory, sizes that a [run](../simulation.md) does not
know, and a pointer mode that unseen code may have set.

Fix: gives Thrust's first value the type of the elements. Unsafe, because the result changes.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.libraries.arguments import (
    NarrowInit,
    arrays_as_pointers,
    lone_size_queries,
    narrow_inits,
)
from cuda_ls.analysis.libraries.breaches import Breach, Contract, argument_of, breaches, function_of
from cuda_ls.analysis.libraries.fragments import STRIDE_BYTES, odd_strides
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.cuda.api import ApiRole
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.rewrite import replace, wrap
from cuda_ls.rules.kernels.witnessed import given
from cuda_ls.rules.libraries.breached import breach_finding, is_padded

_TRANSFORMS = {0x2A: "R2C", 0x2C: "C2R", 0x29: "C2C", 0x6A: "D2Z", 0x6C: "Z2D", 0x69: "Z2Z"}
_ZEROS = {"float": "0.0f", "double": "0.0"}
_COLUMN_MAJOR = "cuBLAS is column-major: the leading dimension is the distance from one column to the next."


@rule("library-argument", Severity.WARNING, per_arch=True)
def library_argument(program: Program) -> Iterator[Finding]:
    for call, argument, role in arrays_as_pointers(program):
        message = (
            f"`{argument.site.text}` is a `cudaArray`, which is a handle and no pointer: `{call.name}` "
            "fails with an invalid argument. Use "
            f"`cudaMemcpy2D{'To' if role is ApiRole.DST else 'From'}Array`."
        )
        yield Finding(call.name_site.span, message, severity=Severity.ERROR)
    for narrow in narrow_inits(program):
        type = narrow.init.value.type
        loss = "cut to an integer" if type.is_integer and narrow.element.is_real else f"narrowed to `{type}`"
        message = (
            f"The elements are `{narrow.element}`, but the sum has the type of `{narrow.init.site.text}`: "
            f"it is {loss} at every step. Start from a `{narrow.element}`."
        )
        yield Finding(narrow.init.site.span, message, fixes=partial(_widened, narrow))
    for call in lone_size_queries(program):
        message = (
            f"With null storage, `{call.name}` only sets `{call.arguments[1].site.text}`, and nothing calls "
            "it again: the result is never computed. Allocate that many bytes, and repeat the call with "
            "them."
        )
        yield Finding(call.name_site.span, message)
    for call, stride, multiple in odd_strides(program):
        yield Finding(call.site.span, _odd_stride(f"`{call.name}`", stride, multiple))


def _widened(narrow: NarrowInit) -> Iterator[Fix | None]:
    site, element = narrow.init.site, narrow.element
    zero = _ZEROS.get(element.key) if narrow.init.value.real == 0 and site.text[0].isdigit() else None
    spelled = element.spelled.text if element.spelled and element.spelled.item is site.item else element
    edits = replace(site, zero) if zero else wrap(site, f"static_cast<{spelled}>(", ")")
    yield offer(f"Start from a `{element}`", edits)


def _odd_stride(function: str, stride: int, multiple: int) -> str:
    return (
        f"The stride is {stride:,}, but {function} needs a multiple of {multiple} ({STRIDE_BYTES} bytes): "
        "the kernel faults, or gets the wrong elements. Pad the rows to such a multiple."
    )


def _partial_warp(function: str, lanes: int) -> str:
    return (
        f"Only {lanes} of a warp's 32 lanes reach {function}, which needs them all: it may hang, or give "
        "garbage. Let whole warps take this path."
    )


@simulated_rule("library-argument", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for breach in breaches(outcome, *Contract):
        if message := _message(breach):
            yield breach_finding(breach, message)


def _message(breach: Breach) -> str | None:
    """None where another rule reports it."""
    function, argument, sizes = function_of(breach), f"`{argument_of(breach).text}`", given(breach)
    match breach.contract, breach.numbers:
        case Contract.LEADING_DIMENSION, (rows, columns, leading):
            return (
                f"The leading dimension of {argument} is {leading:,}, but {function} takes it as {rows:,} "
                f"rows of {columns:,}{sizes}, and refuses the call. {_COLUMN_MAJOR}"
            )
        case Contract.ROOM, (rows, columns, leading, room) if is_padded(breach):
            return (
                f"With a leading dimension of {leading:,}, the {rows:,} rows and {columns:,} columns of "
                f"{argument} span {leading * (columns - 1) + rows:,} elements, but it has {room:,}{sizes}. "
                f"{_COLUMN_MAJOR}"
            )
        case Contract.POINTER_MODE, (is_device,):
            lies, mode = ("host", "DEVICE") if is_device else ("device", "HOST")
            return (
                f"{argument} is {lies} memory, but the handle's pointer mode is "
                f"`CUBLAS_POINTER_MODE_{mode}`: {function} crashes on it. Move the scalar, or change the "
                "mode with `cublasSetPointerMode`."
            )
        case Contract.TRANSFORM_TYPE, (type,) if type in _TRANSFORMS:
            return (
                f"{argument} was planned as `CUFFT_{_TRANSFORMS[type]}`, so {function} cannot run it. Make "
                "a plan of its type."
            )
        case Contract.TRANSFORM_ROOM, (needed, room, last, is_in_place):
            advice = "In place, pad each real row to" if is_in_place else "Each row of the complex side has"
            return (
                f"{function} needs {needed:,} complex elements in {argument}, which has room for "
                f"{room:,}{sizes}. {advice} `{last} / 2 + 1` complex elements."
            )
        case Contract.TILE_STRIDE, (stride, multiple):
            return _odd_stride(function, stride, multiple)
        case Contract.WHOLE_WARP, (lanes,):
            return _partial_warp(function, lanes)
        case Contract.COOPERATIVE_LAUNCH, _:
            return (
                "This synchronises the grid, but the launch is not a cooperative one: the kernel aborts. "
                "Launch it with `cudaLaunchCooperativeKernel`."
            )
    return None
