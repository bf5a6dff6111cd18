"""A kernel's launches, its shared memory and its precision."""

from math import prod
from typing import NamedTuple

from cuda_ls.analysis.precision.observer import doubles_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.shared_memory import shared_uses
from cuda_ls.flow.events import Launch
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.values import Value
from cuda_ls.ide.display.spelling import quoted
from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.library import Library
from cuda_ls.sema.entities import Function
from cuda_ls.sema.types import UNSIGNED
from cuda_ls.text.source import Span
from cuda_ls.workspace.index import nearness

_LAUNCHING_FILES = 4
"""Searching a file means compiling and walking it, so only this many of the nearest are searched."""


class Shared(NamedTuple):
    static: int
    is_exact: bool
    has_dynamic: bool


class Shape(NamedTuple):
    """None is a number that is not known before the program runs."""

    blocks: int | None
    threads: int | None
    dynamic_shared: int | None
    shared: Shared | None


class LaunchSite(NamedTuple):
    kernel: str
    declared_in: frozenset[str]
    """The files that declare the kernel; empty if we cannot tell which kernel it is."""
    definition: Span | None
    parameters: int | None
    span: Span
    line: int
    configuration: str
    shapes: tuple[Shape, ...]
    """One for each set of arguments that callers bring."""


def _count(value: Value) -> int | None:
    sizes = [value.field(axis, UNSIGNED).constant for axis in "xyz"]
    known = [size for size in sizes if size is not None and size >= 0]
    return prod(known) if len(known) == len(sizes) else None


def shared_memory(program: Program, kernel: Summary | None) -> Shared | None:
    use = program.result(shared_uses).get(kernel) if kernel else None
    if use is None:
        return None
    return Shared(
        use.static_bytes, all(array.type.size is not None for array in use.static), bool(use.dynamic)
    )


def shape_of(program: Program, launch: Launch) -> Shape:
    grid, block, dynamic, *_ = [*(argument.value for argument in launch.configuration), None, None, None]
    return Shape(
        _count(grid) if grid else None,
        _count(block) if block else None,
        dynamic.constant if dynamic else 0,
        shared_memory(program, program.kernel_of(launch)),
    )


def launches_by_place(program: Program) -> dict[Span, list[Launch]]:
    """Lists each launch as it is written, and again with the arguments of each caller."""
    found: dict[Span, list[Launch]] = {}
    for launch in program.launches:
        found.setdefault(launch.site.span, []).append(launch)
    return found


def launch_sites(program: Program) -> list[LaunchSite]:
    groups: dict[tuple[Span, Function | str], list[Launch]] = {}
    for span, launches in program.result(launches_by_place).items():
        for launch in launches:
            groups.setdefault((span, launch.kernel.function if launch.kernel else launch.name), []).append(
                launch
            )
    sites = []
    for (_, kernel), launches in groups.items():
        first = launches[0]
        function = kernel if isinstance(kernel, Function) else None
        span = first.name_site.span
        shapes = dict.fromkeys(shape_of(program, launch) for launch in launches)
        sites.append(
            LaunchSite(
                function.name if function else first.name,
                _files_of(function) if function else frozenset(),
                function.site.span if function and function.node.body else None,
                len(function.node.parameters) if function else None,
                span,
                first.name_site.source.line_of(span.start),
                ", ".join(quoted(argument.site) for argument in first.configuration),
                tuple([shape for shape in shapes if shape.threads is not None] or shapes),
            )
        )
    return sites


def _files_of(function: Function) -> frozenset[str]:
    return frozenset(
        item.file.source.path for item in (function.item, *(item for _, item in function.prototypes))
    )


def launches_of(library: Library, analysis: Analysis, kernel: Function) -> list[LaunchSite]:
    """Launches in other files are found as those files were last saved."""
    program, own = analysis.programs[0], analysis.source.path
    sites = [
        site
        for site in program.result(launch_sites)
        if site.kernel == kernel.name and site.definition in (None, kernel.site.span)
    ]
    others = set(library.symbols.launching(kernel.name)) - analysis.compilation.sources.keys()
    for path in sorted(others, key=lambda other: (-nearness(other, own), other))[:_LAUNCHING_FILES]:
        key = LaunchSite, path
        if key not in library.until_saved:
            other = library.analysis(path)
            library.until_saved[key] = other.programs[0].result(launch_sites) if other else []
        found = library.until_saved[key]
        assert isinstance(found, list)
        sites += [
            site
            for site in found
            if site.kernel == kernel.name
            and site.span.path not in analysis.compilation.sources
            and site.parameters == len(kernel.node.parameters)
            and (
                site.declared_in & _files_of(kernel)
                or (not site.definition and _is_nearest(library, kernel, path))
            )
        ]
    return sorted(
        {site.span: site for site in sites}.values(), key=lambda site: (site.span.path != own, site.span)
    )


def _is_nearest(library: Library, kernel: Function, launcher: str) -> bool:
    """Several programs may each have a kernel of this name. A file is taken to launch the nearest."""
    paths = [path for path, entry in library.symbols.entries.items() if kernel.name in entry.names]
    rivals = [path for path, symbol in library.symbols.named(kernel.name, paths) if symbol.is_defined]
    own = nearness(kernel.item.file.source.path, launcher)
    return "static" not in kernel.attributes and all(nearness(path, launcher) <= own for path in rivals)


def summaries_of(analysis: Analysis, kernel: Function) -> list[tuple[Program, Summary]]:
    """One for each instance, and for each text that the archs compile."""
    span = kernel.site.span
    return [
        (program, summary)
        for program in analysis.programs
        for summary in program.result(_kernels_by_place).get(span, ())
    ]


def _kernels_by_place(program: Program) -> dict[Span, list[Summary]]:
    found: dict[Span, list[Summary]] = {}
    for summary in program.kernels:
        found.setdefault(summary.function.site.span, []).append(summary)
    return found


def uses_fp64(program: Program, kernel: Summary) -> bool:
    return any(
        not operation.is_constant
        for summary in program.called_by(kernel)
        for operation in doubles_of(summary).operations
    )
