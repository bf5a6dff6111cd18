"""A kernel does FP64 arithmetic on a target that runs it at 1/24 of its float speed, or less.

This is a hint, once a kernel: the doubles may be needed. The card decides if it is known, else the
architectures. While the architecture is unknown, one hint a file says that the outcome depends on it.

Bad (--arch sm_86):
    __global__ void step(double *x, double dt) { x[threadIdx.x] += dt * x[threadIdx.x]; }
Good (--arch sm_80):
    __global__ void step(double *x, double dt) { x[threadIdx.x] += dt * x[threadIdx.x]; }

Not reported: kernels that only move or compare doubles, and builds that also target a card with fast FP64.

Fix: converts the kernel and the buffers that feed it to `float`, or sets the unknown architecture. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.cuda.archs import SLOW_FP64, Arch
from cuda_ls.lint.finding import ChangeArch, Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.model.effects import Summary
from cuda_ls.model.passes.precision import deliberate_arithmetic
from cuda_ls.model.program import Program
from cuda_ls.rules.precision.fixes import convert_kernel
from cuda_ls.rules.targets import arch_for_gpus, arch_source, listed, named

_COMMON_ARCHS = (Arch(7, 5), Arch(8, 0), Arch(8, 6), Arch(8, 9), Arch(9, 0), Arch(12, 0))


@rule("double-slow", Severity.HINT, per_arch=True)
def double_slow(program: Program) -> Iterator[Finding]:
    target = program.target
    cards = target.gpus or target.archs
    slow = [card for card in cards if (card.fp64_divisor or 0) >= SLOW_FP64]
    if not target.archs and not slow:
        yield from _depends_on_arch(program)
    if (
        not slow
        or (not target.gpus and len(slow) < len(cards))
        or not all(arch.has_double for arch in program.archs)
    ):
        return
    divisor = min(card.fp64_divisor or 0 for card in slow)
    where = f"your GPU ({listed(slow)})" if target.gpus else named(target, slow)
    for kernel in program.kernels if any(each.doubles for each in program.device_code) else ():
        first = next(
            (site for summary in program.called_by(kernel) for site in deliberate_arithmetic(summary)), None
        )
        if first:
            name = kernel.function.name
            message = (
                f"`{name}` computes in `double`, which runs at 1/{divisor} of the float speed on {where}. "
                "Use `float` if that is precise enough."
            )
            related = (Related(first.span, "FP64 arithmetic"), *arch_source(target))
            yield Finding(kernel.function.site.span, message, related, partial(_fixes, program, kernel))


def _fixes(program: Program, kernel: Summary) -> list[Fix | None]:
    return [convert_kernel(program, kernel)]


def _depends_on_arch(program: Program) -> Iterator[Finding]:
    users = []
    for summary in program.device_code:
        if program.device.is_own(summary.function.item):
            uses = [each.site for each in summary.locals if each.type.holds_double] or [
                *deliberate_arithmetic(summary)
            ]
            users += [
                (not summary.function.is_kernel, summary.function.site.span, summary.function.name, use.span)
                for use in uses[:1]
            ]
    if not users:
        return
    _, span, name, use = min(users)
    target = program.target
    best = arch_for_gpus(target)
    choices = (
        [ChangeArch(best)]
        if best
        else [ChangeArch(arch, is_choice=True) for arch in _COMMON_ARCHS if arch in target.usable_archs()]
    )
    why = f" ({target.unknown_reason})" if target.unknown_reason else ""
    message = (
        f"`{name}` uses `double`, and the architecture is unknown{why}. Below sm_13 doubles are demoted to "
        "`float`; "
        "on most consumer cards they run at 1/32 or 1/64 of the speed. Set `arch` to find out."
    )
    yield Finding(span, message, (Related(use, "a `double`"),), lambda: choices)
