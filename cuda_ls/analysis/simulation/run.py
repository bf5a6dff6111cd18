"""Finds a file's entry points and kernels, and has the machine run them."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from functools import partial

from cuda_ls.analysis.extents import launch_extents
from cuda_ls.analysis.other_files import launchers_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import is_main
from cuda_ls.analysis.simulation.entry_points import Caller, outer_callers, own_callers
from cuda_ls.analysis.simulation.library_users import library_users
from cuda_ls.analysis.streams.entries import stream_users
from cuda_ls.analysis.timeline import can_run
from cuda_ls.flow.summary import Summary
from cuda_ls.machine.witnesses import Dim3, Outcome
from cuda_ls.sema.entities import Instance
from cuda_ls.syntax.remarks import LAUNCH, remarks_above
from cuda_ls.text.source import Source, Span


def simulate(
    program: Program, poll: Callable[[], None] = lambda: None, sources: dict[str, Source] | None = None
) -> Outcome:
    """`poll` is called often, and may raise to cancel. `sources` gains the other files that are used."""
    hosts = [summary.instance for summary in program.host_code if summary.instance]
    main = next((instance for instance in hosts if is_main(instance.function)), None)
    users = dict.fromkeys([*stream_users(program), *library_users(program)])
    without_launches = [instance for instance in users if instance is not main]
    if not (program.kernels or program.launches or main or without_launches):
        return Outcome()
    # Only a file with something to run pays for these imports, and BLAS need not start its threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cuda_ls.analysis.simulation.linking import ProjectLinker
    from cuda_ls.machine import simulation
    from cuda_ls.machine.host import EntryPoint

    linker = ProjectLinker(program)

    def entries(is_wanted: Callable[[Set[object]], bool]) -> Iterator[EntryPoint]:
        for kernel, instances in _templates(program):
            yield from map(EntryPoint, linker.own.launchers_by_comment(kernel, instances))
        tried = set()
        for caller in _callers(program, main is not None, is_wanted):
            if caller.instance not in tried and is_wanted(caller.targets):
                tried.add(caller.instance)
                linker.leads |= caller.through
                lowering = linker.own if caller.program is program else linker.lowering_of(caller.program)
                yield EntryPoint(
                    lowering.host_function(caller.instance), lowering.constructor_for(caller.instance)
                )
        for instance in (each for each in without_launches if each not in tried):
            yield EntryPoint(linker.own.host_function(instance), linker.own.constructor_for(instance))

    kernels = {
        linker.own.device_function(summary.instance): partial(_block_elsewhere, program, summary)
        for summary in program.kernels
        if summary.instance and not summary.instance.is_generic
    }
    start = linker.own.host_function(main) if main else None
    outcome = simulation.simulate(start, entries, kernels, linker, program.archs, poll)
    if sources is not None:
        sources.update(linker.sources | sources)
    return outcome


def _templates(program: Program) -> Iterator[tuple[Instance, list[Instance]]]:
    """Each kernel that has a `launch` comment, with those of its instances that can run."""
    instances: dict[Span, list[Instance]] = defaultdict(list)
    for summary in program.kernels:
        if summary.instance and next(remarks_above(summary.function.site, LAUNCH), None):
            instances[summary.function.site.span].append(summary.instance)
    for own in instances.values():
        yield own[0], [each for each in own if not each.is_generic]


def _callers(program: Program, has_main: bool, is_wanted: Callable[[Set[object]], bool]) -> Iterator[Caller]:
    for caller in own_callers(program):
        if not has_main and is_wanted(caller.targets):
            yield from outer_callers(caller)
        yield caller
    for summary in () if has_main else program.kernels:
        name = frozenset([summary.function.site.span])
        is_launched = any(program.kernel_of(launch) is summary for launch in program.launches)
        if summary.instance and not summary.instance.is_generic and not is_launched and is_wanted(name):
            yield from outer_callers(Caller(program, summary.instance, name))


def _block_elsewhere(program: Program, kernel: Summary) -> Dim3 | None:
    """From a launch that no run gets to, in this file or another."""
    launches = [launch for launch in program.launches if program.kernel_of(launch) is kernel]
    for other, declared in () if launches else launchers_of(program, kernel.function):
        launches += [
            launch for launch in other.launches if launch.kernel and launch.kernel.function in declared
        ]
    for launch in filter(can_run, launches):
        x, y, z = (extent and extent.constant for extent in launch_extents(launch, 1))
        if isinstance(x, int) and isinstance(y, int) and isinstance(z, int):
            return x, y, z
    return None
