"""The code uses an API that the toolkit deprecates, or has removed.

Removed is an error, deprecated a warning, or a hint for `double4` and its kin. This covers the `cudaThread`
functions, texture references, warp functions without `_sync`, fields of `cudaDeviceProp`, and calls whose
arguments changed in 12.0 or 13.0. What is removed is only a warning where the build may still succeed: in a
template that may not be instantiated, or where a header that cannot be found may supply the name.

Bad (--toolkit 13.0):
    cudaError_t finish() { return cudaThreadSynchronize(); }
Good (--toolkit 13.0):
    cudaError_t finish() { return cudaDeviceSynchronize(); }

Not reported: code that `#if CUDART_VERSION` keeps from this toolkit; names that the project defines itself;
and anything while the toolkit is unknown, except warp functions on 7.0 and later.

Fix: renames the call where the successor takes the same arguments. That is safe, unless the project defines
either name in some configuration, the call is a fallback for older toolkits, or the successor depends on
types that may vary. A warp function gets `_sync` and a full mask, which is unsafe: in divergent code the mask
must name the lanes that take part.
"""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.architecture.library_uses import (
    Owner,
    is_redefined_anywhere,
    library_uses,
    owner_of,
    removal_of,
    symbol_position,
)
from cuda_ls.analysis.architecture.observer import Use
from cuda_ls.analysis.cursor import cursor_around
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.removals import STRING_SYMBOL, UNSYNCED_WARP_FUNCTIONS, Removal
from cuda_ls.lint.finding import Finding, Fix, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.targets import arch_source, is_arch_certain, listed
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.text.edits import Edit

_FIXED_INTEGER = re.compile(r"(?:(?:const|signed|unsigned|char|short|int|long|u?int\d+_t|size_t)\s*)+")


@rule("removed-api", Severity.ERROR, per_arch=True)
def removed_api(program: Program) -> Iterator[Finding]:
    toolkit = program.target.toolkit
    for use, is_certain in library_uses(program) if toolkit or program.archs else ():
        if use.name in UNSYNCED_WARP_FUNCTIONS and use.on_device:
            yield from _warp_function(program, use, is_certain)
        elif toolkit and (found := removal_of(program, use)):
            what, removal = found
            if removal.unsigned and any(_is_unsigned(value.type) for value in use.arguments):
                removal = removal._replace(advice=f"Use `{removal.unsigned}`.", renamed=removal.unsigned)
            fixes = partial(_rename, program, use, removal)
            if removal.removed and toolkit >= removal.removed:
                outcome = "the call fails" if removal is STRING_SYMBOL else "this does not compile"
                consequence = f", so with toolkit {toolkit} {outcome}" if is_certain else ""
                message = f"{what} was removed in CUDA {removal.removed}{consequence}. {removal.advice}"
                yield Finding(use.site.span, message, (), fixes, None if is_certain else Severity.WARNING)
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


def _warp_function(program: Program, use: Use, is_certain: bool) -> Iterator[Finding]:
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
            None if is_certain and is_arch_certain(program.target) else Severity.WARNING,
        )
    elif toolkit and toolkit.major >= 9 and program.archs:
        yield Finding(
            use.site.span,
            f"`{use.name}` is deprecated, and is gone from sm_70 on. {advice}",
            (),
            fixes,
            Severity.WARNING,
        )


def _is_unsigned(type: Type) -> bool:
    """After C++ has promoted it."""
    return type.kind is TypeKind.UNSIGNED and (type.size or 0) >= 4


def _has_fixed_types(program: Program, use: Use) -> bool:
    """No template, macro or typedef can give the arguments other types."""
    names = [value.type.spelled for value in use.arguments if value.type.spelled]
    return (
        use.site.spelled is not None
        and not program.mentions("template", within=use.site)
        and all(name.macro is None and _FIXED_INTEGER.fullmatch(name.text) for name in names)
    )


def _is_fallback(program: Program, use: Use, successor: str) -> bool:
    """A branch that is left out has the successor, so this one is for toolkits that lack it."""
    compiled = use.site.item.parsed.expansion.text.count(successor)
    return program.mentions(successor, within=use.site) > compiled


def _rename(program: Program, use: Use, removal: Removal) -> Iterator[Fix]:
    if removal.renamed and (span := use.site.written):
        is_safe = (
            owner_of(program, use) is Owner.CUDA
            and (removal.unsigned is None or _has_fixed_types(program, use))
            and not _is_fallback(program, use, removal.renamed)
            and not any(is_redefined_anywhere(program, name) for name in (use.name, removal.renamed))
        )
        yield Fix(f"Use {removal.renamed}", [Edit(span, removal.renamed)], safe=is_safe)
    cursor = cursor_around(use.site) if removal is STRING_SYMBOL else None
    if cursor and cursor.call:
        string = cursor.call.arguments[symbol_position(use.name)].site
        name = string.expanded.strip('"')
        if name != string.expanded and name.isidentifier() and (span := string.spelled):
            yield Fix("Pass the variable itself", [Edit(span, name)], safe=False)


def _add_sync(use: Use) -> Iterator[Fix]:
    opening = re.compile(r"\s*\(").match(use.site.item.parsed.expansion.text, use.site.end)
    if opening and (span := use.site._replace(end=opening.end()).written):
        yield Fix(
            f"Use {use.name}_sync with a full mask",
            [Edit(span, f"{use.name}_sync(0xffffffffu, ")],
            safe=False,
        )
