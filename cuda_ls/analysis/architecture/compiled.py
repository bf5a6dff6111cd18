"""Which functions the compiler certainly instantiates, and which of them certainly reach ptxas."""

from collections.abc import Callable, Iterable

from cuda_ls.analysis.architecture.observer import Use
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Action
from cuda_ls.flow.regions import EVERYTHING, Region, RegionKind
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import THREAD_SYMBOLS, Guards, SymInt

_THREAD_INDICES = THREAD_SYMBOLS["threadIdx"], THREAD_SYMBOLS["blockIdx"]


def instantiated(program: Program) -> set[Summary]:
    """Functions that are no templates, and the templates that code without doubt uses."""
    explicit = {root for root in program.device.roots() + program.host.roots() if not root.is_generic}
    starts = [
        summary
        for summary in (*program.host_code, *program.device_code)
        if summary.instance and (not summary.instance.all_arguments or summary.instance in explicit)
    ]

    def used_by(summary: Summary) -> Iterable[Summary | None]:
        yield from (call.callee for call in summary.calls if not call.region.is_doubtful)
        for launch in summary.launches:
            if not launch.via and not launch.region.is_doubtful:
                yield program.kernel_of(launch)

    return _closure(starts, used_by)


def is_assembled(program: Program, summary: Summary, use: Use) -> bool:
    """ptxas sees only what a kernel reaches once constant conditions are folded."""
    region = next(
        (
            event.region
            for event in summary.events
            if isinstance(event, Action) and event.site.contains(use.site)
        ),
        EVERYTHING,
    )
    return summary in program.result(_emitted) and not _may_fold(summary, region, use.guards)


def _emitted(program: Program) -> set[Summary]:
    def called_by(summary: Summary) -> Iterable[Summary | None]:
        return (call.callee for call in summary.calls if not _may_fold(summary, call.region, call.guards))

    return _closure(program.result(instantiated).intersection(program.kernels), called_by)


def _may_fold(summary: Summary, region: Region, guards: Guards) -> bool:
    """The compiler may know a condition that we do not: a trait, or an inlined function's argument."""

    def is_run_time(condition: SymInt | None) -> bool:
        roots = [symbol.root for symbol in condition.symbols] if condition else []
        return any(
            root in _THREAD_INDICES or (summary.function.is_kernel and root in summary.inputs)
            for root in roots
        )

    counters = {counter.symbol for loop in region.loops for counter in loop.counters}
    conditions = [branch.condition for branch in region.chain if branch.kind is RegionKind.BRANCH]
    conditions += [guard for guard in guards if counters.isdisjoint(guard.symbols)]
    return region.is_doubtful or not all(map(is_run_time, conditions))


def _closure(
    starts: Iterable[Summary], following: Callable[[Summary], Iterable[Summary | None]]
) -> set[Summary]:
    reached: set[Summary] = set()
    pending = list(starts)
    while pending:
        summary = pending.pop()
        is_generic = summary.instance is not None and summary.instance.is_generic
        if summary not in reached and not is_generic and not summary.function.item.uncertain:
            reached.add(summary)
            pending += filter(None, following(summary))
    return reached
