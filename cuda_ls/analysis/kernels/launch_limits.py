"""How sure we are that a launch beyond the limits is ever made."""

from collections.abc import Iterator

from cuda_ls.analysis.certainty import Certainty, certainty_of_running, levels
from cuda_ls.analysis.kernels.launch_shapes import Excess, excesses
from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Operation, SymInt


def failing_launches(program: Program) -> Iterator[tuple[Excess, Certainty]]:
    found = excesses(program)
    launchers = {
        launch: summary for summary in (program.code if found else ()) for launch in summary.launches
    }
    for excess in found:
        summary = launchers[excess.launch]
        if certainty := min(
            certainty_of_running(summary, excess.launch), _certainty_of_extent(summary, excess)
        ):
            yield excess, certainty


def _certainty_of_extent(summary: Summary, excess: Excess) -> Certainty:
    launch = excess.launch
    if excess.what.startswith("empty") and excess.axis == "x":
        # A caller's zero is as likely a test of the edge case, and unseen code may set a variable.
        return Certainty.UNKNOWN if launch.via else Certainty.LIKELY
    guards = [level.bound(guard) for level in levels(summary, launch) for guard in level.event.guards]
    if any(_compares(guard, excess.value) for guard in guards):
        return Certainty.UNKNOWN
    # A dispatch may instantiate a template for sizes that never come.
    is_instance = any(
        level.summary.instance and level.summary.instance.all_arguments for level in levels(summary, launch)
    )
    return Certainty.LIKELY if is_instance else Certainty.CERTAIN


def _compares(guard: SymInt, extent: int) -> bool:
    """It holds the extent to be at most some limit that we do not know, such as the device's."""
    test = guard.atom
    return isinstance(test, Operation) and test.name == "<" and test.left.constant == extent
