"""Float arithmetic in device code is carried out in FP64 by accident.

An unsuffixed literal, a constant such as `M_PI`, or an integer argument to `pow` makes C++ compute in
`double`. Most consumer cards run that at 1/32 or 1/64 of their float speed.

Bad (--arch sm_86):
    __global__ void fade(float *x) { x[threadIdx.x] *= 0.1; }
Good (--arch sm_86):
    __global__ void fade(float *x) { x[threadIdx.x] *= 0.1f; }

Not reported: what nvcc folds back to float, such as a lone `x * 0.5` or `x > 0.5`, or computes from
constants, the counter of a short loop or an integer that was just found equal to a number; arithmetic with a
`double` variable or cast in it, or with a constant that no float can hold; and arithmetic with no float
operand whose result does not become a float, or that has a 64-bit integer.

Fix: adds the `f` suffixes and calls the float functions. Where the floats have a template's or a typedef's
type, it casts the constants to that type. Unsafe, because the last digits of the result can change.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

from cuda_ls.analysis import Site
from cuda_ls.analysis.precision.doubles import Promotion, promotions
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.maths import OVERLOADED
from cuda_ls.lint.finding import Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.precision.fixes import make_float
from cuda_ls.rules.targets import arch_source, listed, named


@rule("double-promotion", Severity.WARNING, per_arch=True)
def double_promotion(program: Program) -> Iterator[Finding]:
    cost = _cost(program)
    for promotion in promotions(program):
        for _, culprits in groupby(promotion.culprits, lambda site: site.source.line_of(site.span.start)):
            first, *others = culprits
            span = first.span
            related = [
                Related(other.span, "this is a `double` too") for other in others if other.span != span
            ]
            if first.macro and (written := first.written):
                related.append(Related(written, "it is written here"))
            message = f"{_cause(first)}, so this float arithmetic {cost}. Keep it in `float`."
            yield Finding(
                span, message, (*related, *arch_source(program.target)), partial(_fixes, program, promotion)
            )


def _cause(site: Site) -> str:
    _, start, end = site.span
    text = site.source.text[start:end].partition("(")[0]
    if site.expanded.removeprefix("std::") in OVERLOADED:
        return f"`{site.expanded}` with an integer argument is the `double` function"
    return f"`{text}` is a `double`" if site.spelled else f"`{text}` has the `double` `{site.expanded}`"


def _fixes(program: Program, promotion: Promotion) -> list[Fix | None]:
    return [make_float(program, promotion)]


def _cost(program: Program) -> str:
    if old := [arch for arch in program.archs if not arch.has_double]:
        return f"asks for FP64, which on {named(program.target, old)} is demoted to `float`"
    cards = program.target.gpus or program.archs
    slowest = max((card.fp64_divisor or 0 for card in cards), default=0)
    if not slowest:
        return "runs in FP64, at as little as 1/64 of the speed"
    return (
        f"runs in FP64, at 1/{slowest} of the speed on "
        f"{listed(card for card in cards if card.fp64_divisor == slowest)}"
    )
