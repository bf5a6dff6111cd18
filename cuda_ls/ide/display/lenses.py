"""A kernel's lenses: its launches, the occupancy that they get, what was simulated, and its work."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.analysis.simulation.counts import Counted
from cuda_ls.analysis.simulation.kernel_runs import KernelRun, best_runs
from cuda_ls.analysis.simulation.remarks import launch_remark
from cuda_ls.ide.display.kernels import LaunchSite, launches_of
from cuda_ls.ide.display.occupancy import cases_of, heaviest, in_words, registers, shapes_of
from cuda_ls.ide.display.spelling import byte_count, counted, shortened
from cuda_ls.ide.display.traffic import cost, method, waste_label, work
from cuda_ls.ide.index.library import Library
from cuda_ls.sema.entities import Function
from cuda_ls.syntax.items import Site
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span

if TYPE_CHECKING:
    from cuda_ls.ide.display.compiler import Kernel

_MAX_TITLE, _KEPT_OF_END = 100, 24
"""A summary ends with its verdict, so a long one loses its middle."""


class Lens(NamedTuple):
    span: Span
    title: str
    launches: Sequence[LaunchSite] = ()
    explanation: str = ""
    """Shown when the user clicks a lens that has no launch to go to."""
    edit: Edit | None = None
    """Made when the user clicks it."""


def lenses(
    library: Library, path: str, compiled: Sequence["Kernel"] = (), runs: Sequence[KernelRun] = ()
) -> list[Lens]:
    analysis = library.analysis(path)
    if analysis is None:
        return []
    kernels = {
        function.site.span: function
        for unit in reversed(analysis.compilation.readings)
        for function in unit.functions
        if function.is_kernel and function.node.body and unit.is_own(function.item)
    }
    shown = best_runs(runs)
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
        run = shown.get(name)
        if launches:
            shapes, target = shapes_of(launches, run and run.counted), analysis.settings.target
            title, explanation = in_words(cases_of(target, shapes, own))
            found.append(Lens(span, title, explanation=explanation))
        if own:
            found.append(
                Lens(
                    span,
                    registers(heaviest(own)),
                    explanation=" ".join(f"{registers(variant)}." for variant in own),
                )
            )
        if run:
            found.append(_run_lens(run, kernel))
        is_plain_file = not library.workspace.files.embedded(path)
        if run and not run.has_run and is_plain_file and (comment := launch_remark(kernel)):
            found.append(Lens(found[-1].span, "Say how it is launched", edit=comment))
        if run and run.counted:
            found += _work_lens(found[-1].span, run.counted, bool(own))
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


def _work_lens(span: Span, counts: Counted, is_compiled: bool) -> Iterator[Lens]:
    """nvcc's figure for local memory, which has a lens of its own, is better than ours."""
    local = 0 if is_compiled else sum(array.size for array in counts.profile.local_arrays)
    parts = [work(counts), f"{byte_count(local)} of local memory" if local else ""]
    explanation = method(counts)
    for worst in counts.wasteful()[:1]:
        parts.append(f"worst access {waste_label(worst, counts)}")
        explanation = f"The worst access is {shortened(worst.text)}: {cost(worst)} {explanation}"
    if any(parts):
        yield Lens(span, ", ".join(filter(None, parts)), explanation=explanation)
