"""Device code uses a feature that a targeted architecture lacks.

nvcc compiles device code once for each architecture, and one that lacks the feature fails the whole build,
often with a message about a missing overload. Only the preprocessor and `if constexpr` guard a use.
It is a warning where the architecture is only assumed, or a header that cannot be found may supply the name.

Bad (--arch sm_52 --arch sm_80):
    __global__ void total(double *sum, const double *x) { atomicAdd(sum, x[threadIdx.x]); }
Good (--arch sm_60 --arch sm_80):
    __global__ void total(double *sum, const double *x) { atomicAdd(sum, x[threadIdx.x]); }

Not reported: a use that `#if __CUDA_ARCH__` keeps from those architectures; a function that the project
defines itself; templates that may not be instantiated; inline PTX under a condition that the compiler may
fold; a file that no build names; and anything while the architecture is unknown.

Fix: raises the architecture, if your card and toolkit allow that, or guards the statement. Both are unsafe:
on the older architectures the guarded code traps until you write a fallback.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.architecture.library_uses import Owner, feature_uses, owner_of
from cuda_ls.analysis.architecture.observer import Use
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.features import Feature
from cuda_ls.lint.finding import ChangeArch, Finding, Fix, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import is_braceless_body, whole_statement
from cuda_ls.rules.targets import arch_source, is_arch_certain, named
from cuda_ls.text.edits import insert
from cuda_ls.text.source import Span


@rule("arch-feature", Severity.ERROR)
def arch_feature(program: Program) -> Iterator[Finding]:
    target = program.target
    if target.arch_is_borrowed:
        return
    found: dict[Span, tuple[str, Use, Feature, set[Arch]]] = {}
    for variant in program.variants:
        for name, use, feature in feature_uses(variant) if variant.archs else ():
            if lacking := {arch for arch in variant.archs if not feature.exists_on(arch)}:
                found.setdefault(use.site.span, (name, use, feature, set()))[3].update(lacking)
    for span, (name, use, feature, lacking) in found.items():
        needs = feature.only[0] if feature.only else f"{feature.lowest} or later"
        cure = _cure(program, feature)
        advice = f"Build for {cure}, or guard it" if cure else "Guard it"
        message = (
            f"`{name}` needs {needs}, but this is compiled for {named(target, sorted(lacking))}. "
            f"{advice} with `#if __CUDA_ARCH__`."
        )
        is_certain = is_arch_certain(target) and owner_of(program, use) is Owner.CUDA
        fixes = partial(_fixes, use, feature, cure)
        yield Finding(span, message, arch_source(target), fixes, None if is_certain else Severity.WARNING)


def _cure(program: Program, feature: Feature) -> Arch | None:
    target = program.target
    if feature.only:
        fits = all(gpu == feature.lowest.plain for gpu in target.gpus) and (
            target.toolkit is None or target.toolkit.knows(feature.lowest)
        )
        return feature.lowest if fits and all(arch <= feature.lowest for arch in target.archs) else None
    usable = [
        arch
        for arch in target.usable_archs()
        if feature.exists_on(arch) and (target.gpus or not arch.is_tegra)
    ]
    return (max if target.gpus and len(target.archs) == 1 else min)(usable, default=None)


def _fixes(use: Use, feature: Feature, cure: Arch | None) -> Iterator[Fix | ChangeArch]:
    if cure:
        yield ChangeArch(cure)
    statement = use.statement
    span = statement and whole_statement(statement)
    if statement is None or span is None or feature.only:
        return
    source = statement.source
    newline, indent = source.newline, source.indent_at(span.start)
    start, end = source.line_start(span.start), source.line_end(span.end)
    test = (
        f"#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= {feature.lowest.macro_value}"
        if use.on_host
        else f"#if __CUDA_ARCH__ >= {feature.lowest.macro_value}"
    )
    otherwise = f"{newline}#else{newline}{indent}__trap();  // Needs {feature.lowest}.{newline}#endif"
    code = statement.item.file.scan.code
    if code[start : span.start].strip() or code[span.end : end].strip():
        opening, closing = ("{", "}") if is_braceless_body(statement) else ("", "")
        edits = [
            insert(span.path, span.start, f"{opening}{newline}{test}{newline}{indent}"),
            insert(span.path, span.end, f"{otherwise}{newline}{indent}{closing}"),
        ]
    else:
        edits = [insert(span.path, start, test + newline), insert(span.path, end, otherwise)]
    yield Fix(f"Guard it with __CUDA_ARCH__ >= {feature.lowest.macro_value}", edits, safe=False)
