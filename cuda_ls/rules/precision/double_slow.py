"""A kernel does FP64 arithmetic that it may not need, on a target that runs it at 1/24 of the speed or less.

This is a hint, since the doubles may be needed. The card decides if it is known, else the architectures that
the build chose. A kernel that takes no doubles but computes in them gets a hint of its own. Kernels that take
doubles get one hint a file, and only if one typedef or macro names the type, or your card is known.

Bad (--arch sm_86):
    __global__ void step(float *x, float dt) { double rate = x[threadIdx.x]; x[threadIdx.x] += dt * rate; }
Good (--arch sm_86):
    __global__ void step(float *x, float dt) { float rate = x[threadIdx.x]; x[threadIdx.x] += dt * rate; }

Not reported: kernels that only move or compare doubles; float data that is cast to `double` or summed in one;
templates and overloads, whose callers choose the type; builds that also target a card with fast FP64; and
anything while the target is unknown, unless the card or the toolkit is old enough to have no doubles at all.

Fix: converts the kernel and the buffers that feed it to `float`, or sets the unknown architecture. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.precision.doubles import asks_for_precision, deliberate_arithmetic
from cuda_ls.analysis.precision.observer import doubles_of
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.archs import FIRST_WITH_DOUBLE, SLOW_FP64
from cuda_ls.flow.summary import Summary
from cuda_ls.lint.finding import ChangeArch, Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.precision.fixes import convert_kernel
from cuda_ls.rules.targets import arch_for_gpus, arch_source, listed, named
from cuda_ls.sema.entities import Overloads
from cuda_ls.sema.types import Type


@rule("double-slow", Severity.HINT, per_arch=True)
def double_slow(program: Program) -> Iterator[Finding]:
    target = program.target
    cards = target.gpus or target.archs
    slow = [card for card in cards if (card.fp64_divisor or 0) >= SLOW_FP64]
    may_lack_double = not all(gpu.has_double for gpu in target.gpus) or (
        target.toolkit and not target.toolkit.default_arch.has_double
    )
    if not target.archs and may_lack_double:
        yield from _depends_on_arch(program)
    if (
        not slow
        or (not target.gpus and (len(slow) < len(cards) or target.arch_is_default))
        or not all(arch.has_double for arch in program.archs)
    ):
        return
    divisor = min(card.fp64_divisor or 0 for card in slow)
    where = f"your GPU ({listed(slow)})" if target.gpus else named(target, slow)
    has_hint_on_types = False
    for kernel in (
        program.kernels if any(doubles_of(summary).operations for summary in program.device_code) else ()
    ):
        called = program.called_by(kernel)
        first = next((site for summary in called for site in deliberate_arithmetic(summary)), None)
        if first is None or _callers_choose(kernel) or kernel.function.item.uncertain:
            continue
        inputs = [local for local in kernel.locals if local.is_parameter]
        inputs += [variable for summary in called for variable in summary.device_globals]
        if taken := [variable.type for variable in inputs if variable.type.holds_double]:
            if has_hint_on_types or not (target.gpus or all(map(_is_configurable, taken))):
                continue
            has_hint_on_types = True
        elif any(map(asks_for_precision, called)):
            continue
        message = (
            f"`{kernel.function.name}` {'' if taken else 'takes no doubles but '}computes in `double`, which "
            f"runs at 1/{divisor} of the float speed on {where}. Use `float` if that is precise enough."
        )
        related = (Related(first.span, "FP64 arithmetic"), *arch_source(target))
        yield Finding(kernel.function.site.span, message, related, partial(_fixes, program, kernel))


def _callers_choose(kernel: Summary) -> bool:
    """By a template's argument, or by an overload."""
    overloads = kernel.function.scope.find(kernel.function.name)
    arguments = kernel.instance.all_arguments if kernel.instance else ()
    return any(isinstance(argument, Type) for argument in arguments) or (
        isinstance(overloads, Overloads) and len(overloads.functions) > 1
    )


def _is_configurable(type: Type) -> bool:
    """A typedef or a macro of the project's names its doubles."""
    return all(
        part.spelled and part.written and part.spelled.text != part.written.expanded
        for part in type.parts()
        if part.is_double
    )


def _fixes(program: Program, kernel: Summary) -> list[Fix | None]:
    return [convert_kernel(program, kernel)]


def _depends_on_arch(program: Program) -> Iterator[Finding]:
    users = []
    for summary in program.device_code:
        if program.device.is_own(summary.function.item):
            uses = [local.site for local in summary.locals if local.type.holds_double] or [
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
    choices = [ChangeArch(best or FIRST_WITH_DOUBLE)] if FIRST_WITH_DOUBLE in target.usable_archs() else []
    why = f" ({target.unknown_reason})" if target.unknown_reason else ""
    message = (
        f"`{name}` uses `double`, and the architecture is unknown{why}. Below sm_13 doubles are demoted to "
        "`float`. Set `arch` to find out."
    )
    yield Finding(span, message, (Related(use, "a `double`"),), lambda: choices)
