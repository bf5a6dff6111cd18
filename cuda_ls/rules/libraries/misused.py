"""The findings of older rules that a tensor shows in a run, and the wording that they share."""

from collections.abc import Iterator

from cuda_ls.analysis.libraries.tensors import TensorFault, TensorMisuse, misuses, tensor_of
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.lint.finding import Finding, Related
from cuda_ls.rules.kernels.witnessed import finding

_NAMED = 3


def tensors_are(misuse: TensorMisuse) -> str:
    names = [f"`{tensor.site.text}`" for tensor in map(tensor_of, misuse.pointers) if tensor]
    names = list(dict.fromkeys(names)) or ["A tensor"]
    if len(names) > _NAMED + 1:
        names[_NAMED:] = [f"{len(names) - _NAMED} more"]
    return f"{', '.join(names[:-1])} and {names[-1]} are" if len(names) > 1 else f"{names[0]} is"


def misuse_finding(misuse: TensorMisuse, message: str) -> Finding:
    taken = [Related(each.site.span, "its address is taken here") for each in misuse.pointers if each.site]
    return finding(misuse, message, *taken)


def cpu_tensors_in_launches(outcome: Outcome) -> Iterator[Finding]:
    for misuse in misuses(outcome, TensorFault.ON_CPU):
        yield misuse_finding(
            misuse,
            f"{tensors_are(misuse)} on the CPU, which the kernel cannot reach: it stops with an illegal "
            "memory access. Give the options a device, as `x.options()` does.",
        )


def cuda_tensors_on_host(outcome: Outcome) -> Iterator[Finding]:
    for misuse in misuses(outcome, TensorFault.ON_DEVICE):
        yield misuse_finding(
            misuse,
            f"{tensors_are(misuse)} on the device, so the host crashes on its elements. Use `item()`, or a "
            "copy from `cpu()`.",
        )
