"""Finds a file's entry points and kernels, and has the machine run them."""

import os
from collections.abc import Callable
from functools import partial

from cuda_ls.analysis.kernels.scenes import extents
from cuda_ls.analysis.other_files import launchers_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import is_main
from cuda_ls.flow.summary import Summary
from cuda_ls.ir import nodes as ir
from cuda_ls.machine.witnesses import Dim3, Outcome
from cuda_ls.sema.entities import Instance


def simulate(program: Program, poll: Callable[[], None] = lambda: None) -> Outcome:
    """`poll` is called often, and may raise to cancel."""
    hosts = {summary.instance: summary for summary in program.host_code if summary.instance}
    main = next((instance for instance, summary in hosts.items() if is_main(summary.function)), None)
    if not program.kernels and not program.launches and not main:
        return Outcome()
    # Only a file with something to run pays for these imports, and BLAS need not start its threads.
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
    kernels = {
        lowering.device_function(summary.instance): partial(_block_elsewhere, program, summary)
        for summary in program.kernels
        if summary.instance and not summary.instance.is_generic
    }
    return simulation.simulate(
        lowering.host_function(main) if main else None, entries, kernels, program.archs, poll
    )


def _block_elsewhere(program: Program, kernel: Summary) -> Dim3 | None:
    """From a launch that no run gets to, in this file or another."""
    launches = [launch for launch in program.launches if program.kernel_of(launch) is kernel]
    for other, declared in () if launches else launchers_of(program, kernel.function):
        launches += [
            launch for launch in other.launches if launch.kernel and launch.kernel.function in declared
        ]
    for launch in launches:
        x, y, z = (extent and extent.constant for extent in extents(launch, 1))
        if isinstance(x, int) and isinstance(y, int) and isinstance(z, int):
            return x, y, z
    return None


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
