"""A kernel's lenses: its launches, the occupancy that they get, and what was simulated."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.analysis.simulation.kernel_runs import KernelRun
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.occupancy import Occupancy, occupancy
from cuda_ls.cuda.target import Target
from cuda_ls.ide.display.kernels import LaunchSite, Shape, launches_of
from cuda_ls.ide.display.spelling import byte_count, counted
from cuda_ls.ide.index.library import Library
from cuda_ls.sema.entities import Function
from cuda_ls.syntax.items import Site
from cuda_ls.text.source import Span

if TYPE_CHECKING:
    from cuda_ls.ide.display.compiler import Kernel

_LIMITS = {"warps": "block size", "blocks": "block count"}
_MAX_TITLE, _KEPT_OF_END = 100, 24
"""A summary ends with its verdict, so a long one loses its middle."""
_REGISTERS, _SHARED = "registers", "some shared memory"


class Lens(NamedTuple):
    span: Span
    title: str
    launches: Sequence[LaunchSite] = ()
    explanation: str = ""
    """Shown when the user clicks a lens that has no launch to go to."""


class _Case(NamedTuple):
    arch: Arch
    threads: int
    result: Occupancy
    compiled: "Kernel | None"
    uncounted: list[str]


def lenses(
    library: Library, path: str, compiled: Sequence["Kernel"] = (), runs: Sequence[KernelRun] = ()
) -> list[Lens]:
    """Of several runs of a kernel, the last that got to run it is shown."""
    analysis = library.analysis(path)
    if analysis is None:
        return []
    kernels = {
        function.site.span: function
        for unit in reversed(analysis.compilation.readings)
        for function in unit.functions
        if function.is_kernel and function.node.body and unit.is_own(function.item)
    }
    shown = {run.span: run for run in sorted(runs, key=lambda run: run.has_run)}
    found = []
    for name, kernel in sorted(kernels.items(), key=lambda pair: pair[0]):
        # Editors that draw a lens above its first column would push it off the screen.
        span = name._replace(start=analysis.source.line_start(name.start))
        launches = launches_of(library, analysis, kernel)
        title = counted(len(launches), "launch", "launches") if launches else "no launch found"
        found.append(
            Lens(span, title, launches, f"No launch of {kernel.name} was found in code that is compiled.")
        )
        own = [variant for variant in compiled if variant.name == kernel.name]
        if launches:
            title, explanation = _occupancy(analysis.settings.target, launches, own)
            found.append(Lens(span, title, explanation=explanation))
        if own:
            found.append(
                Lens(
                    span,
                    _registers(_heaviest(own)),
                    explanation=" ".join(f"{_registers(variant)}." for variant in own),
                )
            )
        if run := shown.get(name):
            found.append(_run_lens(run, kernel))
    return found


def _run_lens(run: KernelRun, kernel: Function) -> Lens:
    """It stands just inside the body, since the line above the kernel has no room left."""
    source = kernel.site.source
    _, start, end = Site(kernel.item, kernel.node.body_start, kernel.node.end).span
    inside = source.offset(min(source.line_of(start) + 1, source.line_of(end)), 0)
    title = run.summary
    if len(title) > _MAX_TITLE:
        title = f"{title[: _MAX_TITLE - _KEPT_OF_END - 1]}…{title[-_KEPT_OF_END:]}"
    return Lens(Span(source.path, inside, inside), title, explanation=f"{run.summary}. {run.details}")


def _heaviest(kernels: Sequence["Kernel"]) -> "Kernel":
    return max(kernels, key=lambda kernel: (kernel.spill_stores, kernel.registers))


def _registers(kernel: "Kernel") -> str:
    spills = f"{byte_count(kernel.spill_stores)} spilled" if kernel.spill_stores else "no spills"
    return f"{counted(kernel.registers, 'register')}, {spills} on {kernel.arch}"


def _occupancy(
    target: Target, launches: Sequence[LaunchSite], compiled: Sequence["Kernel"]
) -> tuple[str, str]:
    archs = target.gpus or target.cubin or target.archs or sorted({kernel.arch for kernel in compiled})
    if not archs:
        return "occupancy: no target", "Occupancy depends on the GPU. Set `arch` or `gpu` in cuda-ls.toml."
    shapes = dict.fromkeys(shape for launch in launches for shape in launch.shapes)
    cases = [case for arch in archs for shape in shapes for case in _case(arch, shape, compiled)]
    if not cases:
        return (
            "occupancy: block size not known",
            "No launch has a block size that is known before the program runs.",
        )
    worst = min(cases, key=lambda case: case.result.share)
    best = max(case.result.share for case in cases)
    lowest = "lowest " * (best > worst.result.share)
    return f"{lowest}{_title(worst)}", " ".join(dict.fromkeys(map(_explanation, cases)))


def _case(arch: Arch, shape: Shape, compiled: Sequence["Kernel"]) -> Iterator[_Case]:
    # A card runs the newest cubin of its generation.
    runnable = [
        kernel for kernel in compiled if kernel.arch.major == arch.major and kernel.arch.plain <= arch.plain
    ]
    newest = [kernel for kernel in runnable if kernel.arch == max(other.arch for other in runnable)]
    kernel = _heaviest(newest) if newest else None
    is_exact = shape.shared is not None and shape.shared.is_exact
    static = shape.shared.static if shape.shared else 0
    if kernel and (len(newest) == 1 or not is_exact):
        static, is_exact = kernel.shared, True
    uncounted = [_REGISTERS] * (kernel is None) + [_SHARED] * (not is_exact or shape.dynamic_shared is None)
    result = occupancy(
        arch, shape.threads or 0, static, shape.dynamic_shared or 0, kernel and kernel.registers
    )
    if result and shape.threads:
        yield _Case(arch, shape.threads, result, kernel, uncounted)


def _limits(result: Occupancy) -> str:
    return " and ".join(_LIMITS.get(limit, limit) for limit in result.limited_by)


def _title(case: _Case) -> str:
    """Kept short, so that both lenses fit in 100 columns. The explanation gives the details."""
    result = case.result
    limit = _LIMITS.get(result.limited_by[0], result.limited_by[0]) if result.share < 1 else None
    if not result.blocks:
        return f"occupancy 0% on {case.arch}: no block fits, because of {limit}"
    return (
        f"occupancy {'≤' * (_SHARED in case.uncounted)}{result.share:.0%} on {case.arch}"
        + (f", limited by {limit}" if limit else "")
        + " (registers not counted)" * (_REGISTERS in case.uncounted)
    )


def _summary(case: _Case) -> str:
    result, where = case.result, f"on {case.arch} at {counted(case.threads, 'thread')}"
    if not result.blocks:
        return f"occupancy 0% {where}: no block fits, because of {_limits(result)}"
    limit = f", limited by {_limits(result)}" if result.share < 1 else ""
    uncounted = f" ({' and '.join(case.uncounted)} not counted)" if case.uncounted else ""
    return f"occupancy {result.share:.0%} {where}{limit}{uncounted}"


def _explanation(case: _Case) -> str:
    result = case.result
    return (
        f"Theoretical {_summary(case)}: a multiprocessor holds {counted(result.blocks, 'block')}, "
        f"{result.warps} of its {result.max_warps} warps."
    )
