"""Which host functions are worth a run for their calls of libraries alone."""

from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Action, ActionKind
from cuda_ls.flow.summary import Summary
from cuda_ls.sema.entities import Instance

_FOLLOWED = ("cublas", "cufftExec", "curandGenerate", "cub::")


def library_users(program: Program) -> list[Instance]:
    """The outermost ones."""
    called = {callee for summary in program.host_code for callee in summary.callees}
    outermost = [summary for summary in program.host_code if summary not in called and _uses_library(summary)]
    return [each.instance for each in outermost if each.instance and not each.instance.is_generic]


def _uses_library(summary: Summary) -> bool:
    """It or a callee does. Thrust can be misused only on memory that the run sees allocated."""
    functions = [summary]
    for function in functions:
        if any(call.api and call.api.name.startswith(_FOLLOWED) for call in function.calls):
            return True
        kinds = {event.kind for event in function.events if isinstance(event, Action)}
        if summary.transfers and ActionKind.THRUST in kinds:
            return True
        functions += [callee for callee in function.callees if callee not in functions]
    return False
