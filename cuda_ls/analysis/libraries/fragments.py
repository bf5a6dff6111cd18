"""WMMA's calls, as far as their mistakes show in any launch."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.libraries.arguments import library_callee
from cuda_ls.analysis.memo import device_functions, for_each
from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import CallSite, Summary

STRIDE_BYTES = 16
_MATRIX_AT = {"load_matrix_sync": 1, "store_matrix_sync": 0}
_CALLS = (*_MATRIX_AT, "mma_sync")


class OddStride(NamedTuple):
    call: CallSite
    stride: int
    multiple: int


def _calls(summary: Summary) -> Iterator[CallSite]:
    for call in summary.calls:
        named = library_callee(call) if call.name in _CALLS and len(call.arguments) > 2 else None
        if named and any(each.value.type.element.name == "fragment" for each in call.arguments[:2]):
            yield call


@for_each(device_functions)
def odd_strides(program: Program, summary: Summary) -> Iterator[OddStride]:
    for call in _calls(summary):
        element = call.arguments[_MATRIX_AT[call.name]].value.type.inner if call.name in _MATRIX_AT else None
        stride = call.arguments[2].value.constant
        if element and element.size in (1, 2, 4) and stride and stride * element.size % STRIDE_BYTES:
            yield OddStride(call, stride, STRIDE_BYTES // element.size)
