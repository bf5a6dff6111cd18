"""Each kernel with all that it calls, and its launches."""

from collections import defaultdict
from functools import cached_property

from cuda_ls.analysis.kernels.dependence import Dependence
from cuda_ls.analysis.memo import results_of
from cuda_ls.analysis.other_files import kernel_of, launchers_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run, timeline
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.events import Event, Launch
from cuda_ls.flow.summary import Results, Summary


def entry_launches(program: Program) -> list[Launch]:
    """Each launch with all that the file tells of its arguments: as its outermost callers make it."""
    called = {callee for summary in program.code for callee in summary.callees}
    outermost = [each for summary in program.code if summary not in called for each in summary.launches]
    sites = {each.site for each in outermost}
    lost = [each for each in program.launches if each.site not in sites and not each.via and not each.guards]
    return [each for each in outermost + lost if not any(guard.constant == 0 for guard in each.guards)]


class DeviceProgram:
    """A kernel, or a device function that nothing in the file calls."""

    def __init__(self, summary: Summary, launches: list[Launch]) -> None:
        self.summary = summary
        self.launches = launches

    @cached_property
    def events(self) -> list[Event]:
        return timeline(self.summary)

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self.summary, self.events)

    @cached_property
    def sources(self) -> frozenset[str]:
        """All that its addresses and conditions depend on."""
        accesses = (each for each in self.events if isinstance(each, Access) and (each.reads or each.writes))
        places = {access.place for access in accesses if can_run(access)}
        guards = {id(guard): guard for each in self.events for guard in each.guards}
        return frozenset().union(
            *map(self.dependence.of_place, places), *map(self.dependence.of, guards.values())
        )


def device_programs(program: Program) -> list[tuple[DeviceProgram, Results]]:
    """The file's own."""
    return [each for each in program.result(_all) if each[0].summary in program.device_set]


def _all(program: Program) -> list[tuple[DeviceProgram, Results]]:
    launches: dict[Summary | None, list[Launch]] = defaultdict(list)
    for launch in program.result(entry_launches):
        launches[kernel_of(program, launch)].append(launch)
    for kernel in program.kernels:
        for other, declared in launchers_of(program, kernel.function) if not launches[kernel] else ():
            launches[kernel] += [
                each
                for each in other.result(entry_launches)
                if each.kernel and each.kernel.function in declared
            ]
    called = {callee for summary in program.device_code for callee in summary.callees}
    return [
        (
            DeviceProgram(summary, launches[summary]),
            results_of(program, summary, "launched", launches[summary]),
        )
        for summary in dict.fromkeys([*program.device_code, *filter(None, launches)])
        if summary.function.is_kernel or (summary not in called and not summary.function.runs_on_host)
    ]
