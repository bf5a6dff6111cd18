"""Finds a product of 32 bits that wraps, and from which an index is computed."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.state import Halt, Machine
from cuda_ls.machine.values import NOT_INTEGER, Value, in_lane
from cuda_ls.machine.witnesses import WrappedIndex

LARGEST_INT = 2**31 - 1


def check_product(machine: Machine, node: ir.Binary, left: Value, right: Value) -> None:
    type = node.type
    if (
        machine.region
        or type is None
        or type.size != 4
        or isinstance(left, NOT_INTEGER)
        or isinstance(right, NOT_INTEGER)
    ):
        return
    one, other = machine.gather(left), machine.gather(right)
    limit = LARGEST_INT if type.kind is Kind.SIGNED else 2 * LARGEST_INT + 1
    wraps = one * other > limit
    if wraps is False or not np.any(wraps):
        return
    # An unsigned factor above that is a negative number, which is meant to wrap.
    wraps = wraps & (one > 0) & (one <= LARGEST_INT) & (other <= LARGEST_INT)
    if np.any(wraps) and node in running_code(machine).index_terms:
        at = int(np.argmax(wraps))
        thread, factors = machine.thread(int(machine.active[at])), (in_lane(one, at), in_lane(other, at))
        machine.report(WrappedIndex(machine.place(node.site), thread, factors))
        raise Halt
