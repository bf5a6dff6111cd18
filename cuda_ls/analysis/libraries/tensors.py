"""The machine's witnesses of tensors whose pointers are misused, as rules see them."""

from collections.abc import Iterator
from itertools import chain

from cuda_ls.analysis.cursor import Cursor, cursor_around, cursor_at
from cuda_ls.analysis.link_index import referrers
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import site_of
from cuda_ls.analysis.streams.device_guards import bound_names
from cuda_ls.machine.contracts import TensorFault as TensorFault
from cuda_ls.machine.contracts import TensorMisuse as TensorMisuse
from cuda_ls.machine.witnesses import Outcome, Place
from cuda_ls.syntax import tree


def misuses(outcome: Outcome, fault: TensorFault) -> Iterator[TensorMisuse]:
    for witness in outcome.witnesses:
        if isinstance(witness, TensorMisuse) and witness.fault is fault and witness.place.site:
            yield witness


def tensor_of(pointer: Place) -> Cursor | None:
    """The `x` of `x.data_ptr()`."""
    call = cursor_at(site_of(pointer.site)) if pointer.site else None
    callee = call and call.callee
    return callee.child(callee.node.owner) if callee and isinstance(callee.node, tree.Member) else None


def is_called_by_python(program: Program, misuse: TensorMisuse) -> bool:
    """The run started in a function that is bound, so that no caller in C++ can have checked its tensors."""
    outermost = cursor_around(site_of((*misuse.place.calls, misuse.place.site)[0]))
    function = outermost and outermost.enclosing(tree.FunctionDecl)
    name = function.node.name.name if function and isinstance(function.node, tree.FunctionDecl) else ""
    return any(name in each.result(bound_names) for each in chain([program], referrers(program, name)))
