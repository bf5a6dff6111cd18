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

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.certainty import Certainty
from cuda_ls.analysis.faults import Fault
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.surroundings import initialized_variable, is_only_computed_with
from cuda_ls.lint.finding import Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.safety import has_one_meaning, is_shadowed
from cuda_ls.rules.sizes.common import faults, related
from cuda_ls.rules.wording import severity_of
from cuda_ls.text.edits import Edit, insert

_DECLARATION = re.compile(r"\b((?:unsigned\s+)?int|unsigned|u?int32_t|uint)\s+(?:const\s+)?\w+\s*=[\s(]*\Z")


@rule("size-overflow", Severity.ERROR)
def size_overflow(program: Program) -> Iterator[Finding]:
    for fault in faults(program, "overflow"):
        narrowing, transfer = fault.narrowing, fault.transfer
        assert narrowing
        how = "stored in" if narrowing.is_stored else "computed in"
        message = (
            f"`{narrowing.site.text}` is {narrowing.size.constant:,}, but is {how} `{narrowing.type}`, "
            "which cannot hold "
            f"that: `{transfer.name}` gets a wrong size. Use `size_t`."
        )
        places = (Related(transfer.name_site.span, "the size is used here"), *related(fault))
        yield Finding(
            narrowing.site.span,
            message,
            places,
            partial(_fixes, program, fault),
            severity_of(fault.certainty),
        )


def _goes_only_into_sizes(program: Program, fault: Fault, site: Site, is_declared_anew: bool) -> bool:
    """Any other use may need the old type, as an `int &` or a `%d` does."""
    if fault.transfer.count.site.contains(site):
        return is_only_computed_with(site, fault.transfer.count.site)
    name = initialized_variable(site) if is_declared_anew else None
    counts = {
        transfer.count.site
        for summary in program.code
        for transfer in summary.transfers
        if transfer.count.site.item is site.item and transfer.count.site.text == name
    }
    return name is not None and bool(counts) and program.mentions(name, site) == len(counts) + 1


def _fixes(program: Program, fault: Fault) -> Iterator[Fix]:
    narrowing = fault.narrowing
    assert narrowing
    site = narrowing.site
    text = site.item.parsed.expansion.text
    declaration = _DECLARATION.search(text, max(site.start - 200, 0), site.start)
    is_sole = (
        declaration is not None
        and re.compile(r"(?:[^;,()]|\([^()]*\)|\))*;").match(text, site.end) is not None
    )
    type_span = Site(site.item, *declaration.span(1)).spelled if declaration and is_sole else None
    edits = [Edit(type_span, "size_t")] if type_span else []
    if not narrowing.is_stored:
        first = re.compile(r"[\s(]*").match(text, site.start)
        span = site.spelled or site.written
        if span is None or first is None or (declaration and not type_span):
            return
        edits.append(
            insert(
                span.path,
                span.start,
                "(size_t)1 * " if first.end() > site.start or site.macro else "(size_t)",
            )
        )
    if edits:
        is_safe = (
            fault.certainty is Certainty.CERTAIN
            and has_one_meaning(site)
            and not is_shadowed(program, "size_t", site)
            and _goes_only_into_sizes(program, fault, site, type_span is not None)
        )
        yield Fix("Compute the size in size_t", edits, is_safe, needs_vetting=True)
