"""An index is computed in 32 bits, although it can need more.

`blockIdx.x * blockDim.x` is an `unsigned int`, whatever it is assigned to. Past 4,294,967,295, or half of
that for `int`, it wraps, and threads work on the wrong elements. A 32-bit counter never reaches a larger
64-bit bound.

Bad:
    __global__ void clear(char *x, long long n) {
        long long i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0;
    }
Good:
    __global__ void clear(char *x, long long n) {
        long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0;
    }

A simulated launch also shows any product in an index that wraps with the program's own sizes.

Not reported: a product that the launches keep small, as with a count that is itself an `int`; the widening in
a subscript or a pointer offset; a template's index type; a hash; and a loop along one axis of a tensor or of
a `cudaExtent`.

Fix: widens the first factor. Safe where the thread's index in the grid starts a 64-bit variable. Otherwise it
is unsafe, because a hash or a range test may rely on the wrapping. Where a 32-bit variable is compared with a
64-bit bound, the fix changes that variable's type too.
"""

from collections.abc import Iterator
from functools import partial
from itertools import filterfalse

from cuda_ls.analysis.kernels.fix_targets import sole_declaration
from cuda_ls.analysis.kernels.widths import Overflow, is_meant_to_fit, overflows
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, WrappedIndex, site_of
from cuda_ls.flow.events import ActionKind
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.rewrite import Edits, combined, replace
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import finding, given, who


@rule("index-overflow", Severity.WARNING, per_arch=True)
def index_overflow(program: Program) -> Iterator[Finding]:
    for found in overflows(program):
        event, product, wide = (
            found.event,
            found.product,
            "int64_t" if program.mentions("int64_t", within=found.event.site) else "long long",
        )
        bound = f"the 64-bit `{event.operands[-1].site.text}`"
        related = (
            (Related(event.site.span, "compared here"),)
            if event.kind is ActionKind.COMPARES and product
            else ()
        )
        if product:
            site, limit = product.site, "2^31" if product.is_signed else "2^32"
            use = "widened only afterwards" if event.kind is ActionKind.WIDENS else f"compared with {bound}"
            message = (
                f"`{site.text}` is multiplied in 32 bits and {use}, so it wraps at {limit}. Cast a factor "
                f"to `{wide}` first."
            )
        else:
            assert found.loop and found.loop.statement and found.counter
            site = found.loop.statement._replace(end=found.loop.statement.start + len("for"))
            message = (
                f"`{found.counter.name}` has 32 bits, but runs up to {bound}: for a large count it wraps "
                f"before the end. Declare it `{wide}`."
            )
        yield Finding(site.span, message, related, partial(_fixes, found, wide))


def _fixes(found: Overflow, wide: str) -> Iterator[Fix | None]:
    factor = found.product.first_factor if found.product else None
    retyped: Edits = []
    if found.event.kind is ActionKind.COMPARES:
        declaration = sole_declaration(found.event.operands[0].site)
        if declaration is None:
            return
        retyped = replace(declaration.type, declaration.retyped(wide))
        factor = factor or (declaration.first_factor and declaration.first_factor.site)
    widened = replace(factor, f"static_cast<{wide}>({factor.text})") if factor else []
    yield offer(f"Compute it as {wide}", combined(widened, retyped), safe=found.is_plain_index, is_sure=True)


@simulated_rule("index-overflow", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in filterfalse(is_meant_to_fit, claimed(outcome, WrappedIndex)):
        one, other = witness.factors
        message = (
            f"`{site_of(witness.place.site).text}` is {one:,} * {other:,} in {who(witness.thread, witness)}"
            f"{given(witness)}, which wraps in 32 bits: the index is wrong. Compute it in 64 bits."
        )
        yield finding(witness, message)
