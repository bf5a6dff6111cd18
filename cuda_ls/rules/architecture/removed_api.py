"""The code uses an API that the toolkit deprecates, or has removed.

Removed is an error, deprecated a warning, or a hint for `double4` and its kin. This covers the `cudaThread`
functions, texture references, warp functions without `_sync`, fields of `cudaDeviceProp`, and calls whose
arguments changed in 13.0.

Bad (--toolkit 13.0):
    cudaError_t finish() { return cudaThreadSynchronize(); }
Good (--toolkit 13.0):
    cudaError_t finish() { return cudaDeviceSynchronize(); }

Not reported: code that `#if CUDART_VERSION` keeps from this toolkit; names that the project defines itself;
and anything while the toolkit is unknown, except warp functions on 7.0 and later.

Fix: renames the call where the successor takes the same arguments, which is safe. A warp function gets
`_sync` and a full mask, which is unsafe: in divergent code the mask must name the lanes that take part.
"""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.cuda.removals import STRING_SYMBOL, UNSYNCED_WARP_FUNCTIONS, Removal
from cuda_ls.lint.finding import Finding, Fix, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.model import Site
from cuda_ls.model.effects import Use
from cuda_ls.model.passes.library_uses import library_uses, removal_of
from cuda_ls.model.program import Program
from cuda_ls.rules.targets import arch_source, listed
from cuda_ls.text.edits import Edit


@rule("removed-api", Severity.ERROR, per_arch=True)
def removed_api(program: Program) -> Iterator[Finding]:
    toolkit = program.target.toolkit
    for use in library_uses(program) if toolkit or program.archs else ():
        if use.name in UNSYNCED_WARP_FUNCTIONS and use.on_device:
            yield from _warp_function(program, use)
        elif toolkit and (found := removal_of(program, use)):
            what, removal = found
            fixes = partial(_rename, use, removal)
            if removal.removed and toolkit >= removal.removed:
                outcome = "the call fails" if removal is STRING_SYMBOL else "this does not compile"
                yield Finding(
                    use.site.span,
                    f"{what} was removed in CUDA {removal.removed}, so with toolkit {toolkit} {outcome}. "
                    f"{removal.advice}",
                    (),
                    fixes,
                )
            elif removal.deprecated and toolkit >= removal.deprecated:
                later = f", and is removed in {removal.removed}" if removal.removed else ""
                severity = Severity.HINT if removal.is_minor else Severity.WARNING
                yield Finding(
                    use.site.span,
                    f"{what} is deprecated in toolkit {toolkit}{later}. {removal.advice}",
                    (),
                    fixes,
                    severity,
                )


def _warp_function(program: Program, use: Use) -> Iterator[Finding]:
    toolkit = program.target.toolkit
    advice, fixes = (
        f"Use `{use.name}_sync`, with the mask of the lanes that take part.",
        partial(_add_sync, use),
    )
    if archs := [arch for arch in program.archs if arch.major >= 7]:
        yield Finding(
            use.site.span,
            f"`{use.name}` does not exist on {listed(archs)}. {advice}",
            arch_source(program.target),
            fixes,
        )
    elif toolkit and toolkit.major >= 9 and program.archs:
        yield Finding(
            use.site.span,
            f"`{use.name}` is deprecated, and is gone from sm_70 on. {advice}",
            (),
            fixes,
            Severity.WARNING,
        )


def _rename(use: Use, removal: Removal) -> Iterator[Fix]:
    if removal.renamed and (span := use.site.written):
        yield Fix(f"Use {removal.renamed}", [Edit(span, removal.renamed)], safe=True)
    rest = re.compile(r'\s*\((?:[^,"]*,)?\s*("\w+")').match(use.site.item.parsed.expansion.text, use.site.end)
    if removal is STRING_SYMBOL and rest and (span := (name := Site(use.site.item, *rest.span(1))).spelled):
        yield Fix("Pass the variable itself", [Edit(span, name.expanded[1:-1])], safe=False)


def _add_sync(use: Use) -> Iterator[Fix]:
    opening = re.compile(r"\s*\(").match(use.site.item.parsed.expansion.text, use.site.end)
    if opening and (span := use.site._replace(end=opening.end()).written):
        yield Fix(
            f"Use {use.name}_sync with a full mask",
            [Edit(span, f"{use.name}_sync(0xffffffffu, ")],
            safe=False,
        )
