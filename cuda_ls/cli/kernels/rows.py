"""A kernel as a row of the table, and as JSON."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cuda_ls.analysis.simulation.counts import Counted, Traffic
from cuda_ls.analysis.simulation.kernel_runs import shape
from cuda_ls.cli.records import Place, place_in, position, printable
from cuda_ls.ide.display.compiler import Kernel
from cuda_ls.ide.display.kernel_list import Listed
from cuda_ls.ide.display.occupancy import Case, cases_of, heaviest, limits, shapes_of
from cuda_ls.ide.display.spelling import byte_count, counted, shortened
from cuda_ls.ide.display.traffic import global_bytes, waste_label
from cuda_ls.text.source import Source, Span, readable
from cuda_ls.workspace.host_files import HostFiles
from cuda_ls.workspace.host_places import in_host

_WORST_LISTED = 2
_LONGEST_CELL = 32


class Row(NamedTuple):
    kernel: Listed
    occupancy: Case | None
    """The lowest, over the launches and the archs."""
    compiled: Kernel | None
    files: HostFiles

    @property
    def counts(self) -> Counted | None:
        return self.kernel.run.counted

    def source(self, path: str) -> Source:
        return self.files.read(path) or Source(path, "")

    def located(self, span: Span) -> Place:
        """In the user's file, which may hold the CUDA in a string or a cell."""
        span = in_host(self.files, span) or Span(self.files.outermost(span.path), 0, 0)
        return place_in(self.source(span.path), span)

    def place(self, span: Span) -> str:
        place = self.located(span)
        return f"{place['path']}:{position(place).rpartition(':')[0]}"


def row_of(kernel: Listed, compiled: Sequence[Kernel], files: HostFiles) -> Row:
    own = [variant for variant in compiled if variant.name == kernel.name]
    shapes = [
        each._replace(shared=each.shared or kernel.shared)
        for each in shapes_of(kernel.launches, kernel.run.counted)
    ]
    lowest = min(cases_of(kernel.target, shapes, own) or (), key=lambda case: case.result.share, default=None)
    return Row(kernel, lowest, heaviest(own) if own else None, files)


def headings(is_compiled: bool) -> list[str]:
    of_nvcc = ["registers", "spills", "local"] * is_compiled
    return ["kernel", "place", "launch", "occupancy", "shared", *of_nvcc, "simulated", "worst accesses"]


def cells(row: Row, is_compiled: bool) -> list[str]:
    kernel, compiled, counts = row.kernel, row.compiled, row.counts
    of_nvcc = ["", "", ""]
    if compiled:
        of_nvcc = [str(compiled.registers), _bytes(compiled.spill_stores), _bytes(compiled.stack_frame)]
    worst = (
        [
            f"{waste_label(each, counts)} {shortened(each.text, _LONGEST_CELL)}"
            for each in _distinct(counts.wasteful())[:_WORST_LISTED]
        ]
        if counts
        else []
    )
    texts = [
        *(kernel.name, row.place(kernel.run.span), _launch(row), _occupancy(row.occupancy), _shared(row)),
        *of_nvcc * is_compiled,
        _simulated(row),
        "; ".join(worst),
    ]
    return [printable(text) or "-" for text in texts]


def _distinct(accesses: list[Traffic]) -> list[Traffic]:
    """The read and the write of `a[i] += x` are one."""
    return list({each.text: each for each in accesses}.values())


def _bytes(count: int | None) -> str:
    return byte_count(count) if count else ""


def _launch(row: Row) -> str:
    counts, launches = row.counts, row.kernel.launches
    if counts and not counts.is_block_assumed:
        return f"{shape(counts.grid) if counts.grid else '?'} of {shape(counts.block)}"
    return f"<<<{shortened(launches[0].configuration, _LONGEST_CELL)}>>>" if launches else ""


def _occupancy(case: Case | None) -> str:
    if case is None:
        return ""
    limit = f" ({limits(case.result)[0]})" if case.result.share < 1 else ""
    return f"{'<=' * bool(case.uncounted)}{case.result.share:.0%} on {case.arch}{limit}"


def _static_shared(row: Row) -> int | None:
    shared = row.kernel.shared
    return row.compiled.shared if row.compiled else shared.static if shared and shared.is_exact else None


def _dynamic_shared(row: Row) -> int | None:
    if row.kernel.shared and not row.kernel.shared.has_dynamic:
        return 0
    return row.counts.dynamic_shared if row.counts else None


def _shared(row: Row) -> str:
    static, dynamic = _static_shared(row), _dynamic_shared(row)
    parts = ["?" if static is None else _bytes(static), "dynamic" if dynamic is None else _bytes(dynamic)]
    return " + ".join(filter(None, parts))


def _simulated(row: Row) -> str:
    counts = row.counts
    if counts and counts.is_block_assumed:
        return "block assumed"
    if counts and counts.has_chosen_sizes:
        return "sizes chosen"
    return "yes" if row.kernel.run.has_run else "no"


def summary(rows: list[Row]) -> str:
    text = f"{counted(len(rows), 'kernel')}, {sum(row.kernel.run.has_run for row in rows):,} simulated."
    if rows and not any(row.occupancy or row.kernel.target.archs or row.kernel.target.gpus for row in rows):
        text += " Occupancy needs a target: pass --arch or --gpu."
    return text


def table(rows: list[Row], is_compiled: bool) -> str:
    lines = [headings(is_compiled), *(cells(row, is_compiled) for row in rows)] if rows else []
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = ("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in lines)
    return "".join(padded) + "\n" * bool(rows) + summary(rows)


def as_json(row: Row) -> dict[str, object]:
    kernel, case, compiled, counts = row.kernel, row.occupancy, row.compiled, row.counts

    def place(span: Span) -> dict[str, object]:
        return dict(row.located(span))

    return {
        "name": readable(kernel.name),
        **place(kernel.run.span),
        "launches": [
            place(each.span) | {"configuration": readable(each.configuration)} for each in kernel.launches
        ],
        "static_shared_bytes": _static_shared(row),
        "dynamic_shared_bytes": _dynamic_shared(row),
        "occupancy": case
        and {
            "arch": str(case.arch),
            "threads": case.threads,
            "share": case.result.share,
            "limited_by": limits(case.result) if case.result.share < 1 else [],
            "not_counted": case.uncounted,
        },
        "compiled": compiled
        and {
            "arch": str(compiled.arch),
            "registers": compiled.registers,
            "spill_bytes": compiled.spill_stores,
            "local_bytes": compiled.stack_frame,
        },
        "simulated": kernel.run.has_run,
        "summary": readable(kernel.run.summary),
        "counts": counts and _counts(counts, place),
    }


def _counts(counts: Counted, place: Callable[[Span], dict[str, object]]) -> dict[str, object]:
    profile, wasteful = counts.profile, counts.wasteful()
    accesses = [
        place(each.span)
        | {
            "text": readable(each.text),
            "memory": "shared" if each.is_shared else "global",
            "kind": each.verb,
            "width": each.width,
            "requests": round(each.requests),
            "cost": round(each.cost),
            "least": round(each.least),
            "certain": each.is_certain,
            "wasteful": each in wasteful,
        }
        for each in profile.traffic
    ]
    return {
        "grid": counts.grid,
        "block": counts.block,
        "block_assumed": counts.is_block_assumed,
        "sizes_chosen": counts.has_chosen_sizes,
        "scaled": profile.is_scaled,
        "partial": profile.is_partial,
        "bytes_read": global_bytes(counts, "read"),
        "bytes_written": global_bytes(counts, "write", "atomic"),
        "operations": round(profile.operations),
        "local_bytes": sum(array.size for array in profile.local_arrays),
        "accesses": accesses,
    }
