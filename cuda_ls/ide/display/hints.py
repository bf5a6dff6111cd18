"""Numbers that the code implies, to show within it: a launch's threads, a copy's bytes, an access's waste."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.kernel_runs import KernelRun, best_counts
from cuda_ls.cuda.api import Effect
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.flow.events import Transfer
from cuda_ls.ide.display.kernels import launches_by_place, shape_of
from cuda_ls.ide.display.spelling import byte_count, counted
from cuda_ls.ide.display.traffic import waste_label
from cuda_ls.ide.index.library import Library
from cuda_ls.text.source import Span

_CHEVRONS = re.compile(r"[\s)]*>> ?>")


class Hint(NamedTuple):
    offset: int
    label: str


def hints(library: Library, span: Span, runs: Sequence[KernelRun] = ()) -> list[Hint]:
    analysis = library.analysis(span.path)
    found = [*_launches(analysis.programs[0], span), *_copies(analysis.programs[0], span)] if analysis else []
    found += _wasteful_accesses(runs, span.path)
    return sorted({hint for hint in found if span.start <= hint.offset <= span.end})


def _wasteful_accesses(runs: Sequence[KernelRun], path: str) -> list[Hint]:
    """Where several end at one place, the worst."""
    found: dict[int, Hint] = {}
    for counts in best_counts(runs):
        for traffic in counts.wasteful():
            if traffic.span.path == path:
                found.setdefault(traffic.span.end, Hint(traffic.span.end, waste_label(traffic, counts)))
    return list(found.values())


def _overlaps(first: Span, second: Span) -> bool:
    return first.path == second.path and first.start <= second.end and second.start <= first.end


def _launches(program: Program, within: Span) -> Iterator[Hint]:
    for span, launches in program.result(launches_by_place).items():
        if not _overlaps(span, within) or not launches[0].configuration:
            continue
        shapes = [shape_of(program, launch) for launch in launches]
        passed = [shape for shape, launch in zip(shapes, launches, strict=True) if launch.via]
        blocks = _agreed([shape.blocks for shape in shapes], [shape.blocks for shape in passed])
        threads = _agreed([shape.threads for shape in shapes], [shape.threads for shape in passed])
        if not threads:
            continue
        warps = -(-threads // WARP_SIZE)
        if blocks is None:
            label = f"{counted(threads, 'thread')}, {counted(warps, 'warp')} a block"
        else:
            label = f"{counted(blocks * threads, 'thread')}, {counted(blocks * warps, 'warp')}"
        last = launches[0].configuration[-1].site
        chevrons = _CHEVRONS.match(last.item.file.scan.code, last.span.end)
        yield Hint(chevrons.end() if chevrons else span.end, label)


def _agreed(numbers: list[int | None], from_callers: list[int | None]) -> int | None:
    """The number as written or, failing that, the one that every caller gives."""
    return next((group[0] for group in (numbers, from_callers) if len(set(group)) == 1), None)


def _copies(program: Program, within: Span) -> Iterator[Hint]:
    groups: dict[Span, list[Transfer]] = {}
    for summary in program.code:
        for transfer in summary.transfers:
            if transfer.effect in (Effect.COPIES, Effect.SETS, Effect.ALLOCATES) and transfer.name.startswith(
                "cu"
            ):
                place = transfer.count.site.spelled
                if place and _overlaps(place, within):
                    groups.setdefault(place, []).append(transfer)
    for place, transfers in groups.items():
        totals = [transfer.total.constant if transfer.total else None for transfer in transfers]
        total = _agreed(
            totals, [total for total, transfer in zip(totals, transfers, strict=True) if transfer.via]
        )
        first = transfers[0]
        if total is not None and total >= 0 and not (first.count.site.text == str(total) and total < 1024):
            is_part = first.is_row or first.is_one_element
            yield Hint(place.end, f"{byte_count(total)} in all" if is_part else f"= {byte_count(total)}")
