"""Which host functions are worth a run for the order of their work alone."""

from cuda_ls.flow.summary import Summary

_STARTS = ("cudaStreamCreate", "cudaStreamBeginCapture")


def orders_work(summary: Summary) -> bool:
    """It or a callee creates a stream or captures one, and it gives the device work."""
    functions = [summary] if summary.launches or summary.transfers else []
    for function in functions:
        if any(call.api and call.name.startswith(_STARTS) for call in function.calls):
            return True
        functions += [callee for callee in function.callees if callee not in functions]
    return False
