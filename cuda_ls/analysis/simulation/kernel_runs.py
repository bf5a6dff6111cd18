"""What was run of each kernel, in a sentence."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.counts import Counted, counted, typical_launch
from cuda_ls.analysis.simulation.faults import site_of
from cuda_ls.ir import nodes as ir
from cuda_ls.machine.witnesses import LaunchRecord, Outcome
from cuda_ls.text.source import Span

_MAX_SIZES = 4


class KernelRun(NamedTuple):
    span: Span
    """Of the kernel's name."""
    has_run: bool
    summary: str
    details: str
    counted: Counted | None = None

    @property
    def rank(self) -> tuple[bool, ...]:
        """Higher if it rests on fewer choices."""
        return self.has_run, *(self.counted.certainty if self.counted else ())


def shape(extents: Iterable[int]) -> str:
    """`16 x 16`, or `256`."""
    numbers = list(extents)
    while len(numbers) > 1 and numbers[-1] == 1:
        numbers.pop()
    return " x ".join(f"{extent:,}" for extent in numbers)


def geometry(record: LaunchRecord) -> str:
    """`3 x 5 blocks of 16 x 16`"""
    return f"{shape(record.grid)} block{'s' * (math.prod(record.grid) != 1)} of {shape(record.block)}"


def sizes(record: LaunchRecord | None, chosen: list[tuple[str, int]]) -> str:
    """`M = 70, N = 45`, and which were chosen."""
    given = [pair for pair in (record.arguments if record else ()) if pair not in chosen and pair[0]]
    parts = [_listed(given), chosen and f"{_listed(chosen)} chosen"]
    return "; ".join(part for part in parts if part)


def basis(record: LaunchRecord) -> str:
    """`3 x 5 blocks of 16 x 16, M = 70`"""
    blocks = f"a block of {shape(record.block)}" if record.is_explored else geometry(record)
    blocks += " (assumed)" * record.is_block_assumed
    return ", ".join(filter(None, [blocks, sizes(record, record.chosen)]))


def _listed(pairs: list[tuple[str, int]]) -> str:
    return ", ".join(f"{name} = {value:,}" for name, value in pairs[:_MAX_SIZES])


def kernel_runs(program: Program, outcome: Outcome) -> list[KernelRun]:
    """One for all the instances of a template."""
    defined = [summary.function.site.span for summary in program.kernels if summary.function.node.body]
    records: dict[Span, list[LaunchRecord]] = {span: [] for span in sorted(defined)}
    for record in outcome.launches:
        if record.kernel.site and record.kernel.site.span in records:
            records[record.kernel.site.span].append(record)
    return [_describe(span, own) for span, own in records.items()]


def best_runs(runs: Iterable[KernelRun]) -> dict[Span, KernelRun]:
    """Several files may run one kernel. Of those with the highest rank, the last is shown."""
    return {run.span: run for run in sorted(runs, key=lambda run: run.rank)}


def best_counts(runs: Iterable[KernelRun]) -> list[Counted]:
    return [run.counted for run in best_runs(runs).values() if run.counted]


def _describe(span: Span, records: list[LaunchRecord]) -> KernelRun:
    ran = [record for record in records if record.has_fault or record.is_unfinished or not record.obstacle]
    if not ran:
        reason = "nothing in this file gives its template arguments"
        if records:
            reason = records[-1].obstacle + _where(records[-1].obstacle_site)
        return KernelRun(
            span, False, f"Not simulated: {reason}", "Only the rules that need no run checked it."
        )
    record = max(ran, key=lambda record: (record.has_fault, not record.is_unfinished, not record.is_explored))
    verdict = "a fault" if record.has_fault else "inconclusive" if record.is_inconclusive else "no fault"
    if not record.has_fault:
        verdict += (
            " as far as it ran" if record.is_unfinished else " in the code that is seen" * bool(record.unseen)
        )
    summary = f"Simulated with {basis(record)}: {verdict}"
    typical = typical_launch(ran)
    counts = counted(typical, basis(typical)) if typical else None
    return KernelRun(span, True, summary, " ".join(_details(record, len(ran))), counts)


def _details(record: LaunchRecord, launches: int) -> Iterable[str]:
    total = math.prod(record.grid)
    if record.is_explored:
        yield "Its launch is not fully known, so its first blocks ran, with no bounds on global memory."
    else:
        yield (
            "Every block ran."
            if record.blocks_run == total
            else f"{record.blocks_run} of {total:,} blocks ran."
        )
    if record.is_unfinished:
        yield "It was stopped before its end, because it takes too many steps."
    if record.is_cut:
        yield "A loop was cut short, because it is long or depends on data."
    if record.unseen:
        yield f"{record.unseen[0]}{_where(record.unseen[1])}, so what it touches was not checked."
    if record.is_inconclusive:
        yield "It went wrong for some of the sizes tried, which may be sizes that it is not meant for."
    if launches > 1:
        yield f"It was run {launches} times in all."
    yield "Code under a branch on data is not checked."


def _where(site: ir.Site | None) -> str:
    if site is None:
        return ""
    return f" (line {site_of(site).source.line_of(site.span.start) + 1})"
