"""Lowers a text, and prints it or runs it."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.printer import show
from cuda_ls.lower.program import Lowering
from cuda_ls.lower.unseen import FAULT
from cuda_ls.machine.simulation import simulate_alone
from tests.sema.helpers import unit_of

REPORT = "__global__ void report(long long value) {}\n#define REPORT(value) report<<<1, 1>>>(value)\n"


def lowered(text, name="main"):
    """The last function of that name."""
    unit = unit_of(text)
    *_, instance = (each for each in unit.definitions_in(lambda _: True) if each.function.name == name)
    lowering = Lowering(unit, unit)
    return (lowering.device_function if instance.function.runs_on_device else lowering.host_function)(
        instance
    )


def printed(text, name="f"):
    """The lines of its body."""
    return [line.removeprefix("  ") for line in show(lowered(text, name)).splitlines()[1:]]


def nodes_of(function):
    """With those of all that it refers to."""
    functions, nodes = [function], []
    for each in functions:
        for node in ir.descendants(each.body().code):
            nodes.append(node)
            target = node.target if isinstance(node, ir.Address) else None
            target = target.initializer if isinstance(target, ir.Global) else target
            if isinstance(target, ir.Function) and target not in functions:
                functions.append(target)
    return nodes


def opaque_in(function):
    found = [node for node in nodes_of(function) if isinstance(node, ir.Opaque)]
    assert not [node.reason for node in found if node.reason.startswith(FAULT)]
    return found


def outcome_of(text):
    """Of its `main`, in which nothing may be opaque."""
    main = lowered(REPORT + text)
    assert [node.reason for node in opaque_in(main)] == []
    return simulate_alone(main)


def reported(text):
    """What a correct program passes to `REPORT`. None for a value that the machine does not know."""
    outcome = outcome_of(text)
    # For brevity, these programs read managed memory without waiting.
    assert {type(witness).__name__ for witness in outcome.witnesses} <= {"HostRace"}
    records = [each for each in outcome.launches if each.kernel.name == "report" and not each.is_explored]
    return [dict(record.arguments).get("value") for record in records]
