"""What can be said of a guard, or a count, that we cannot work out in full."""

from cuda_ls.analysis.kernels.dependence import DATA, Dependence
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Launch
from cuda_ls.flow.symbolic import Guards, Operation, Symbol, SymInt, number, operate


def with_implied(guards: Guards) -> Guards:
    """`t < min(32, n)` is `t < 32` and `t < n`: the part that we know still holds."""
    return tuple(part for guard in guards for part in _parts(guard))


def _parts(guard: SymInt) -> list[SymInt]:
    test = guard.atom
    if type(test) is not Operation or test.name != "<":
        return [guard]
    slack = number(test.right.terms.get((), 0))
    lower, upper = test.left.atom, (test.right - slack).atom
    if type(upper) is Operation and upper.name == "min":
        return [part for bound in upper[1:] for part in _parts(operate("<", test.left, bound + slack))]
    if type(lower) is Operation and lower.name == "max":
        return [part for bound in lower[1:] for part in _parts(operate("<", bound, test.right))]
    if type(upper) is Operation and upper.name in ("%", "&") and upper.right.constant:
        return [guard, operate("<", test.left, upper.right + slack)]
    return [guard]


def is_upper_bound(guard: SymInt) -> bool:
    """`i < n`, where `n` is no plain number."""
    test = guard.atom
    return type(test) is Operation and test.name == "<" and test.right.constant is None


def has_remainder(guard: SymInt) -> bool:
    return any(type(atom) is Operation and atom.name in ("%", "&", "/") for atom in guard.atoms)


def may_be_rounded(program: Program, launch: Launch, count: SymInt, block: int | None) -> bool:
    """To a multiple of the block: by a mask, a shift, or unseen code that is given the block's size."""
    atom = count.atom
    if type(atom) is Operation:
        return atom.name == "<<" or (atom.name == "&" and not (block and (atom.right.constant or 0) % block))
    if type(atom) is not Symbol or atom.is_input or not block:
        return False
    return any(
        call.callee is None
        and call.api is None
        and len(call.arguments) == 2
        and call.arguments[1].value.constant == block
        and call.arguments[0].value.integer != count
        for summary in program.host_code
        if launch in summary.launches
        for call in summary.calls
    )


def may_pick_one(dependence: Dependence, guard: SymInt) -> bool:
    """`keys[i] == wanted` may hold for a single thread."""
    test = guard.atom
    return (
        type(test) is Operation
        and test.name == "=="
        and DATA in dependence.of(guard)
        and test.left.constant is None
        and test.right.constant is None
    )
