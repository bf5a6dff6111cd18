"""A running maximum starts at `FLT_MIN`, `DBL_MIN` or a floating type's `numeric_limits::min()`.

Those are the smallest positive numbers, not the lowest ones. If all values are negative, the maximum comes
out as about zero. An infinity that is converted to an integer is undefined, and is reported too.

Bad:
    __device__ float highest(const float *x, int n) {
        float top = FLT_MIN;
        for (int i = 0; i < n; ++i) top = fmaxf(top, x[i]);
        return top;
    }
Good:
    __device__ float highest(const float *x, int n) {
        float top = -FLT_MAX;
        for (int i = 0; i < n; ++i) top = fmaxf(top, x[i]);
        return top;
    }

Not reported: a clamp such as `fmaxf(norm, FLT_MIN)`, a maximum of absolute values, squares or exponentials,
and one that the function divides by, or gives to a logarithm or to `rsqrtf`; a library's reduction whose
functor we cannot tell to be a maximum, or that transforms the values first.

Fix: starts at `-FLT_MAX`, `-DBL_MAX` or `lowest()`. Unsafe, because a floor above zero may be meant.
"""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.kernels.maxima import Seed, seeds
from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import replace


@rule("reduction-identity", Severity.WARNING, per_arch=True)
def reduction_identity(program: Program) -> Iterator[Finding]:
    for seed in seeds(program):
        text = seed.site.text
        if seed.is_infinite:
            message = (
                f"`{seed.type_name}` cannot hold `{text}`, so the value is undefined. Use the type's own "
                "limit."
            )
            yield Finding(seed.site.span, message)
            continue
        message = (
            f"`{text}` is the smallest positive `{seed.type_name}`, so a maximum of negative values comes "
            f"out as about 0. Start at `{_lowest(seed)}`."
        )
        related = (Related(seed.use.span, "the maximum is taken here"),)
        yield Finding(seed.site.span, message, related, partial(_fixes, seed))


def _lowest(seed: Seed) -> str:
    text = seed.site.expanded
    return f"-{text[:3]}_MAX" if text.endswith("_MIN") else re.sub(r"min(?=\W*$)", "lowest", seed.site.text)


def _fixes(seed: Seed) -> Iterator[Fix | None]:
    cursor = cursor_at(seed.site)
    outer = cursor.parent if cursor else None
    is_negated = outer is not None and outer.operator == "-" and len(outer.children()) == 1
    site = outer.site if outer and is_negated else seed.site
    yield offer(f"Start at {_lowest(seed)}", replace(site, _lowest(seed)), is_sure=True)
