"""A byte count provably overflows `int`, before it is widened or when it is stored.

`rows * cols * sizeof(float)` multiplies the two `int`s first, in 32 bits. The call then gets a small or an
enormous size.

Bad:
    const int side = 65536;
    cudaError_t make(float **d) { return cudaMalloc(d, side * side * sizeof(float)); }
Good:
    const int side = 65536;
    cudaError_t make(float **d) { return cudaMalloc(d, sizeof(float) * side * side); }

Not reported: products whose values we do not know, or that a helper may test first.

Fix: multiplies in `size_t`, and declares the variable that receives the product as `size_t`. It is safe where
the result goes only into the sizes of calls, and unsafe where it has other uses or stands in a macro or a
template.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.certainty import Certainty
from cuda_ls.analysis.cursor import Cursor, cursor_at
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.faults import Fault, FaultKind
from cuda_ls.analysis.value_uses import (
    initialized_variable,
    is_local,
    is_only_computed_with,
    is_sole_declarator,
)
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import Edits, combined, replace
from cuda_ls.rules.safety import has_one_meaning, is_shadowed
from cuda_ls.rules.sizes.common import faults, related
from cuda_ls.rules.wording import severity_of
from cuda_ls.text.edits import insert


@rule("size-overflow", Severity.ERROR)
def size_overflow(program: Program) -> Iterator[Finding]:
    for fault in faults(program, FaultKind.OVERFLOW):
        narrowing, transfer = fault.narrowing, fault.transfer
        assert narrowing
        how = "stored in" if narrowing.is_stored else "computed in"
        message = (
            f"`{narrowing.site.text}` is {narrowing.size.constant:,}, but is {how} `{narrowing.type}`, "
            f"which cannot hold that: `{transfer.name}` gets a wrong size. Use `size_t`."
        )
        places = (Related(transfer.name_site.span, "the size is used here"), *related(fault))
        yield Finding(
            narrowing.site.span,
            message,
            places,
            partial(_fixes, program, fault),
            severity_of(fault.certainty),
        )


def _goes_only_into_sizes(program: Program, fault: Fault, site: Site, retyped: Cursor | None) -> bool:
    """Any other use may need the old type, as an `int &` or a `%d` does."""
    if fault.transfer.count.site.contains(site):
        return is_only_computed_with(site, fault.transfer.count.site)
    if retyped is None or not is_local(retyped):
        return False
    name = retyped.site.text
    counts = {
        transfer.count.site
        for summary in program.code
        for transfer in summary.transfers
        if transfer.count.site.item is site.item and transfer.count.site.text == name
    }
    return bool(counts) and program.mentions(name, site) == len(counts) + 1


def _narrow_receiver(program: Program, site: Site) -> Cursor | None:
    """The declaration of the 32-bit variable that the value initialises."""
    variable = initialized_variable(site)
    if variable is None or not is_only_computed_with(site, variable.children()[-1].site):
        return None  # In `int status = cudaMalloc(&d, n * n)`, the variable gets something else.
    written = variable.declared_type
    type = program.host.type_named(written.site.expanded, site) if written else None
    return variable if type and type.is_integer and type.size == 4 else None


def _widened(product: Site) -> Edits:
    """Converting the first factor makes every multiplication after it one in `size_t`."""
    span, cursor = product.spelled or product.written, cursor_at(product)
    if span is None or cursor is None:
        return None
    while cursor.operator in ("*", "<<"):
        cursor = cursor.children()[0]
    # A cast in front of parentheses, or of a macro, would come too late for the products inside.
    is_bare = cursor.site.start == product.start and not product.macro
    return [insert(span.path, span.start, "(size_t)" if is_bare else "(size_t)1 * ")]


def _fixes(program: Program, fault: Fault) -> Iterator[Fix | None]:
    assert fault.narrowing
    site, parts = fault.narrowing.site, []
    variable = _narrow_receiver(program, site)
    if variable and variable.declared_type:
        parts.append(replace(variable.declared_type, "size_t") if is_sole_declarator(variable) else None)
    if not fault.narrowing.is_stored:
        parts.append(_widened(site))
    is_safe = (
        fault.certainty is Certainty.CERTAIN
        and has_one_meaning(site)
        and not is_shadowed(program, "size_t", site)
        and _goes_only_into_sizes(program, fault, site, variable)
    )
    yield offer("Compute the size in size_t", combined(*parts), is_safe)
