"""Wording that every rule about the target shares."""

from collections.abc import Iterable

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.target import Target
from cuda_ls.lint.finding import Related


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


def arch_for_gpus(target: Target) -> Arch | None:
    """The highest that the toolkit knows and every gpu can run."""
    return max(target.usable_archs(), default=None) if target.gpus else None
