"""Code that may or may not run, because it depends on a value that is not known.

Both ways are run, and the locals that they leave are joined. What happens in doubt is no witness by itself.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.allocations import FORGOTTEN, REST, Contents, read_cell, write_cell
from cuda_ls.machine.state import Assumption, Exit, Machine, Snapshot
from cuda_ls.machine.values import Mask, Unknown, Value, base_of, invert, join, narrow, select, union


def snapshot(machine: Machine) -> Snapshot:
    machine.steps += len(machine.locals) // 4
    for cells in machine.locals:
        cells.writable = None
    contents = {cells: cells.contents for cells in machine.locals}
    return Snapshot(machine.mask, machine.frame.registers.copy(), contents)


def restore(machine: Machine, state: Snapshot) -> None:
    machine.mask, machine.frame.registers = state.mask, state.registers
    for cells, contents in state.locals.items():
        cells.contents = contents


def enter(machine: Machine, outer: int) -> None:
    machine.region = machine.process.fresh()
    machine.outer_regions[machine.region] = outer


def leave(machine: Machine, region: int, loose: int) -> None:
    """Back to the certainty of before, unless some lanes may have jumped ahead since."""
    machine.region = region
    if machine.loose > loose:
        enter(machine, region)


def combine(machine: Machine, first: Snapshot, second: Snapshot) -> Snapshot:
    if first.mask is False or second.mask is False:
        return second if first.mask is False else first
    merge = merger(machine, first.mask, second.mask)
    registers = second.registers | first.registers
    for variable, value in second.registers.items():
        if registers[variable] is not value:
            registers[variable] = merge(registers[variable], value)
    contents = second.locals | first.locals
    for cells, other in second.locals.items():
        if FORGOTTEN is other or FORGOTTEN is contents[cells]:
            held = (*other.values(), *contents[cells].values())
            machine.memory.escape(value for type, value in held if type.size == 8)
            contents[cells] = FORGOTTEN
        elif contents[cells] is not other:
            contents[cells] = _combine_contents(contents[cells], other, merge)
    mask = union(first.mask, second.mask)
    return Snapshot(mask, registers, contents)


def merger(machine: Machine, first: Mask, second: Mask) -> Callable[[Value, Value], Value]:
    """For two ways that these lanes may have taken."""
    only_second = False if first is second else narrow(second, invert(first))
    both = True if first is second else narrow(second, first)

    def merge(one: Value, other: Value) -> Value:
        machine.steps += 8 * machine.step_cost
        joined = machine.settle(join(one, other)) if both is not False else one
        if not machine.width and (trace := machine.process.trace):
            joined = trace.joined(one, other, joined)
        if isinstance(joined, Unknown) and not joined.base and (base_of(one) or base_of(other)):
            machine.memory.escape((one, other))
        return select(only_second, other, select(both, joined, one))

    return merge


def _combine_contents(first: Contents, second: Contents, merge: Callable[[Value, Value], Value]) -> Contents:
    differing = [
        (offset, cell[0])
        for mine, theirs in ((first, second), (second, first))
        for offset, cell in mine.items()
        if theirs.get(offset) is not cell
    ]
    if not differing:
        return first
    result = first.copy()
    for offset, type in dict.fromkeys(differing):
        if offset != REST:
            write_cell(
                result, offset, type, merge(read_cell(first, offset, type), read_cell(second, offset, type))
            )
        elif first[REST][1] is not second[REST][1]:
            result[REST] = type, Unknown(0)
    return result


_EQUALITIES = (ir.Operator.EQUAL, ir.Operator.NOT_EQUAL)
"""Such a test may hold in only one round of a loop."""

Branch = ir.If | ir.Loop | ir.Select | ir.Logical


def either(
    machine: Machine, ways: list[tuple[Mask, Callable[[], object]]], branch: Branch | None = None
) -> None:
    """Runs each way from the same start, for the lanes that may take it."""
    region, loose, mask, assumed = machine.region, machine.loose, machine.mask, machine.assumptions
    start = snapshot(machine)
    result = start._replace(mask=False)
    tests = list(_open_tests(machine, branch)) if branch and machine.threads else []
    stayed: list[Assumption] = []
    for way, (lanes, run) in enumerate(ways):
        restore(machine, Snapshot(lanes, start.registers.copy(), start.locals))
        enter(machine, region)
        if machine.threads:
            machine.assumptions = (*assumed, _assumption(machine, branch, tests, mask, way))
        if lanes is not False:
            run()
        stayed += machine.assumptions[len(assumed) + 1 :]
        result = combine(machine, result, snapshot(machine))
    restore(machine, result)
    machine.mask, machine.assumptions = narrow(mask, result.mask), (*assumed, *stayed)
    leave(machine, region, loose)


def _open_tests(machine: Machine, branch: Branch) -> Iterator[tuple[ir.Expression, Unknown]]:
    pending = [branch.left if isinstance(branch, ir.Logical) else branch.condition]
    for test in pending:
        if isinstance(test, ir.Not):
            pending.append(test.operand)
        elif isinstance(test, ir.Logical):
            pending += [test.left, test.right]
        elif test and test in machine.open_tests:
            yield test, machine.open_tests[test]


def _assumption(
    machine: Machine, branch: Branch | None, tests: list[tuple[ir.Expression, Unknown]], mask: Mask, way: int
) -> Assumption:
    assumption = Assumption(branch, tests, mask, machine.region)
    if isinstance(branch, ir.If) and not tests and branch.condition.site:
        # It tests chosen numbers. Only the way that they take agrees with what else is computed from them.
        assumption.is_uniform = machine.branchings[branch][way] is not False
        assumption.key = branch.condition.site.text, way
    elif tests and all(isinstance(test, ir.Binary) and test.operator not in _EQUALITIES for test, _ in tests):
        assumption.key = branch, way
    return assumption


def jump(machine: Machine, label: ir.Label, exit: Exit) -> None:
    """The lanes that run may leave for the end of a block. What follows assumes that they did not."""
    if exit.doubtful:
        exit.doubtful = combine(machine, exit.doubtful, snapshot(machine))
    else:
        exit.doubtful = snapshot(machine)
        machine.loose += 1
    reasons = {each.region: each for each in machine.assumptions if each.region > exit.region}
    known = {each.region for each in machine.assumptions if each.exit is label}
    for region, reason in reasons.items():
        if region not in known:
            machine.assumptions += (replace(reason, exit=label, key=reason.key and (reason.key, label)),)


def arrive(machine: Machine, label: ir.Label, jumped: Snapshot) -> None:
    """At the end of a block that lanes may have left early."""
    machine.loose -= 1
    machine.assumptions = tuple(each for each in machine.assumptions if each.exit is not label)
    restore(machine, combine(machine, snapshot(machine), jumped))
