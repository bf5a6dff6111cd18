"""Wording that every rule about the target shares."""

from collections.abc import Iterable

from cuda_ls.analysis.program import Program
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.target import Target
from cuda_ls.cuda.toolkits import NEWEST
from cuda_ls.lint.finding import Related
from cuda_ls.text.source import Span


def listed(archs: Iterable[Arch]) -> str:
    *most, last = map(str, archs)
    return f"{', '.join(most)} and {last}" if most else last


def named(target: Target, archs: Iterable[Arch]) -> str:
    return listed(archs) + (" (this toolkit's default)" if target.arch_is_default else "")


def arch_source(target: Target) -> tuple[Related, ...]:
    origin = target.arch_origin
    if origin is None or origin.span is None or not target.archs:
        return ()
    return (Related(origin.span, f"the target is {named(target, target.archs)}, from here"),)


def is_arch_certain(target: Target) -> bool:
    """An error needs an arch that the user stated, or a build that is known to compile the file."""
    return not (target.arch_is_assumed or target.arch_is_borrowed)


def arch_place(target: Target) -> Span | None:
    """The one place in the build or the configuration for a finding that all its sources share."""
    if target.flags:
        return max(target.flags).span
    return target.arch_origin.span if target.arch_origin else None


def unknown_to_toolkit(target: Target) -> list[Arch]:
    toolkit = target.toolkit
    return (
        sorted(arch for arch in target.images.named if not toolkit.knows(arch))
        if toolkit and toolkit <= NEWEST
        else []
    )


def first_kernel(program: Program) -> Span | None:
    return next(
        (
            function.site.span
            for function in program.host.functions
            if function.is_kernel and program.host.is_own(function.item)
        ),
        None,
    )


def arch_for_gpus(target: Target) -> Arch | None:
    """The highest that the toolkit knows and every gpu can run."""
    return max(target.usable_archs(), default=None) if target.gpus else None
