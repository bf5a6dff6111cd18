"""What a kernel takes of a multiprocessor: its registers, and the occupancy that its launches get."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.analysis.simulation.counts import Counted
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.occupancy import Occupancy, occupancy
from cuda_ls.cuda.target import Target
from cuda_ls.ide.display.kernels import LaunchSite, Shape
from cuda_ls.ide.display.spelling import byte_count, counted

if TYPE_CHECKING:
    from cuda_ls.ide.display.compiler import Kernel

_LIMITS = {"warps": "block size", "blocks": "block count"}
_REGISTERS, _SHARED = "registers", "some shared memory"


class Case(NamedTuple):
    arch: Arch
    threads: int
    result: Occupancy
    compiled: "Kernel | None"
    uncounted: list[str]


def heaviest(kernels: Sequence["Kernel"]) -> "Kernel":
    return max(kernels, key=lambda kernel: (kernel.spill_stores, kernel.stack_frame, kernel.registers))


def registers(kernel: "Kernel") -> str:
    """The stack frame holds the spills, and the arrays that cannot live in registers."""
    parts = [
        counted(kernel.registers, "register"),
        f"{byte_count(kernel.spill_stores)} spilled" if kernel.spill_stores else "",
        f"{byte_count(kernel.stack_frame)} of local memory" if kernel.stack_frame else "",
        "" if kernel.spill_stores or kernel.stack_frame else "no spills",
    ]
    return f"{', '.join(filter(None, parts))} on {kernel.arch}"


def shapes_of(launches: Sequence[LaunchSite], counts: Counted | None) -> list[Shape]:
    """If no launch has a constant block, the run may have found out what it is."""
    shapes = list(dict.fromkeys(shape for launch in launches for shape in launch.shapes))
    if (
        not counts
        or counts.is_block_assumed
        or counts.is_block_chosen
        or any(shape.threads for shape in shapes)
    ):
        return shapes
    return [Shape(None, prod(counts.block), counts.dynamic_shared, shapes[0].shared if shapes else None)]


def cases_of(target: Target, shapes: Sequence[Shape], compiled: Sequence["Kernel"]) -> list[Case] | None:
    """None if there is no target."""
    archs = target.gpus or target.cubin or target.archs or sorted({kernel.arch for kernel in compiled})
    return (
        [case for arch in archs for shape in shapes for case in _case(arch, shape, compiled)]
        if archs
        else None
    )


def in_words(cases: list[Case] | None) -> tuple[str, str]:
    """A title, and its explanation."""
    if cases is None:
        return "occupancy: no target", "Occupancy depends on the GPU. Set `arch` or `gpu` in cuda-ls.toml."
    if not cases:
        return (
            "occupancy: block size not known",
            "No launch has a block size that is known before the program runs.",
        )
    worst = min(cases, key=lambda case: case.result.share)
    best = max(case.result.share for case in cases)
    lowest = "lowest " * (best > worst.result.share)
    return f"{lowest}{_title(worst)}", " ".join(dict.fromkeys(map(_explanation, cases)))


def _case(arch: Arch, shape: Shape, compiled: Sequence["Kernel"]) -> Iterator[Case]:
    # A card runs the newest cubin of its generation.
    runnable = [
        kernel for kernel in compiled if kernel.arch.major == arch.major and kernel.arch.plain <= arch.plain
    ]
    newest = [kernel for kernel in runnable if kernel.arch == max(other.arch for other in runnable)]
    kernel = heaviest(newest) if newest else None
    is_exact = shape.shared is not None and shape.shared.is_exact
    static = shape.shared.static if shape.shared else 0
    if kernel and (len(newest) == 1 or not is_exact):
        static, is_exact = kernel.shared, True
    uncounted = [_REGISTERS] * (kernel is None) + [_SHARED] * (not is_exact or shape.dynamic_shared is None)
    result = occupancy(
        arch, shape.threads or 0, static, shape.dynamic_shared or 0, kernel and kernel.registers
    )
    if result and shape.threads:
        yield Case(arch, shape.threads, result, kernel, uncounted)


def limits(result: Occupancy) -> list[str]:
    return [_LIMITS.get(limit, limit) for limit in result.limited_by]


def _title(case: Case) -> str:
    """Kept short, so that both lenses fit in 100 columns. The explanation gives the details."""
    result = case.result
    limit = limits(result)[0] if result.share < 1 else None
    if not result.blocks:
        return f"occupancy 0% on {case.arch}: no block fits, because of {limit}"
    return (
        f"occupancy {'≤' * (_SHARED in case.uncounted)}{result.share:.0%} on {case.arch}"
        + (f", limited by {limit}" if limit else "")
        + " (registers not counted)" * (_REGISTERS in case.uncounted)
    )


def _summary(case: Case) -> str:
    result, where = case.result, f"on {case.arch} at {counted(case.threads, 'thread')}"
    causes = " and ".join(limits(result))
    if not result.blocks:
        return f"occupancy 0% {where}: no block fits, because of {causes}"
    limit = f", limited by {causes}" if result.share < 1 else ""
    uncounted = f" ({' and '.join(case.uncounted)} not counted)" if case.uncounted else ""
    return f"occupancy {result.share:.0%} {where}{limit}{uncounted}"


def _explanation(case: Case) -> str:
    result = case.result
    return (
        f"Theoretical {_summary(case)}: a multiprocessor holds {counted(result.blocks, 'block')}, "
        f"{result.warps} of its {result.max_warps} warps."
    )
