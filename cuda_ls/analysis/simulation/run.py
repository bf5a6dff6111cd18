"""Finds a file's entry points and kernels, and has the machine run them."""

import os
from collections.abc import Callable

from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import Summary
from cuda_ls.ir import nodes as ir
from cuda_ls.machine.witnesses import Outcome
from cuda_ls.sema.entities import Instance


def _never_cancel() -> None:
    pass


def simulate(program: Program, poll: Callable[[], None] = _never_cancel) -> Outcome:
    """`poll` is called often, and may raise to cancel."""
    kernels = [summary.instance for summary in program.kernels if summary.instance]
    hosts = {summary.instance: summary for summary in program.host_code if summary.instance}
    main = next((instance for instance, summary in hosts.items() if _is_main(summary)), None)
    if not kernels and not program.launches and not main:
        return Outcome()
    # Only a file with something to run pays for these imports. We never multiply matrices, so BLAS needs no threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cuda_ls.lower.program import Lowering
    from cuda_ls.machine import simulation

    lowering = Lowering(program.host, program.device)

    def lowered(instances: list[Instance]) -> list[ir.Function]:
        return [lowering.device_function(instance) for instance in instances if not instance.is_generic]

    entries = [
        (lowering.host_function(instance), lowered(launched))
        for instance, launched in _launchers(program, hosts)
        if instance is not main and not instance.is_generic
    ]
    is_before_volta = bool(program.archs) and all(arch.major < 7 for arch in program.archs)
    return simulation.simulate(
        lowering.host_function(main) if main else None, entries, lowered(kernels), is_before_volta, poll
    )


def _is_main(summary: Summary) -> bool:
    return summary.function.node.name.qualified == "main" and summary.function.owner is None


def _launchers(program: Program, hosts: dict[Instance, Summary]) -> list[tuple[Instance, list[Instance]]]:
    """The outermost callers of launches, and then the functions that hold them, each with its kernels."""
    direct = {
        instance: [
            kernel
            for launch in summary.launches
            if not launch.via and launch.kernel and (kernel := program.device.counterpart(launch.kernel))
        ]
        for instance, summary in hosts.items()
    }
    callees = {
        instance: [
            callee.instance for callee in summary.callees if callee.instance and callee.instance in hosts
        ]
        for instance, summary in hosts.items()
    }
    called = {callee for own in callees.values() for callee in own}
    outermost = []
    for root in hosts:
        reached = [root] if root not in called else []
        for instance in reached:
            reached += [callee for callee in dict.fromkeys(callees[instance]) if callee not in reached]
        outermost.append((root, [kernel for instance in reached for kernel in direct[instance]]))
    inner = [(instance, kernels) for instance, kernels in direct.items() if instance in called]
    return [(instance, kernels) for instance, kernels in outermost + inner if kernels]
