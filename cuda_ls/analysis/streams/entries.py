"""Which host functions are worth a run for the order of their work alone."""

from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import Summary
from cuda_ls.sema.entities import Instance

_STARTS = ("cudaStreamCreate", "cudaStreamBeginCapture")


def stream_users(program: Program) -> list[Instance]:
    """The outermost ones."""
    called = {callee for summary in program.host_code for callee in summary.callees}
    outermost = [summary for summary in program.host_code if summary not in called and orders_work(summary)]
    return [each.instance for each in outermost if each.instance and not each.instance.is_generic]


def orders_work(summary: Summary) -> bool:
    """It or a callee creates a stream or captures one, and it gives the device work."""
    functions = [summary] if summary.launches or summary.transfers else []
    for function in functions:
        if any(call.api and call.name.startswith(_STARTS) for call in function.calls):
            return True
        functions += [callee for callee in function.callees if callee not in functions]
    return False
