"""A kernel gets the `data_ptr` of a transposed or sliced tensor, and none of its strides.

A view moves no elements. The kernel indexes it as if they lay in order, so it computes with the wrong ones,
and writes over those that the view leaves out.

Bad:
    __global__ void twice(float *x) { x[threadIdx.x] *= 2.0f; }
    void first_column(torch::Tensor x) {
        at::cuda::CUDAGuard guard(x.device());
        torch::Tensor column = x.select(1, 0);
        twice<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(column.data_ptr<float>());
        C10_CUDA_KERNEL_LAUNCH_CHECK();
    }
Good:
    __global__ void twice(float *x, int64_t step) { x[threadIdx.x * step] *= 2.0f; }
    void first_column(torch::Tensor x) {
        at::cuda::CUDAGuard guard(x.device());
        torch::Tensor column = x.select(1, 0);
        twice<<<1, 64, 0, at::cuda::getCurrentCUDAStream()>>>(column.data_ptr<float>(), column.stride(0));
        C10_CUDA_KERNEL_LAUNCH_CHECK();
    }

It is a hint where a function that Python calls passes an argument on unchecked, which may be such a view.

Not reported: the result of `contiguous()`, a fresh tensor, an accessor, a slice whose pitch the kernel gets,
and a tensor whose strides or `is_contiguous()` are asked for, or that goes to code that we cannot see.

Fix: none, because a contiguous copy would lose what the kernel writes.
"""

from collections.abc import Iterator
from dataclasses import replace

from cuda_ls.analysis.libraries.tensors import TensorFault, is_called_by_python, misuses
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.lint.finding import Finding, Severity
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.rules.libraries.misused import misuse_finding, tensors_are


@simulated_rule("non-contiguous-tensor", Severity.WARNING)
def non_contiguous_tensor(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for misuse in misuses(outcome, TensorFault.STRIDED):
        yield misuse_finding(
            misuse,
            f"{tensors_are(misuse)} transposed or sliced, but the kernel gets no strides: it finds the "
            "wrong elements. Pass the strides, an accessor, or a `contiguous()` copy.",
        )
    told: set[object] = set()
    for misuse in misuses(outcome, TensorFault.UNCHECKED):
        # One check serves all the launches that get the pointer.
        if not told.issuperset(misuse.pointers) and is_called_by_python(program, misuse):
            told.update(misuse.pointers)
            message = (
                f"{tensors_are(misuse)} taken to be contiguous, but Python may pass a transposed or sliced "
                "view. Check `is_contiguous()`, or use `contiguous()`."
            )
            yield replace(misuse_finding(misuse, message), severity=Severity.HINT)
