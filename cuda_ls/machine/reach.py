"""Which threads get to code that the run cannot decide on, or that a chosen size lets them into."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.machine.kernel_code import running_code
from cuda_ls.machine.state import Assumption, Machine
from cuda_ls.machine.uniformity import BLOCK, DATA, OPAQUE, SIZE, THREAD, VARYING
from cuda_ls.machine.values import Array, Bits, Unknown

Guards = tuple[tuple[ir.Binary, Bits, Bits], ...]

_FEW_INDICES = 4
"""What a count that we do not know surely lets through, if the kernel has work to share at all."""


def assumptions(machine: Machine) -> tuple[Assumption, ...]:
    return machine.assumptions if machine.region else ()


def is_uniform(machine: Machine, assumption: Assumption) -> bool:
    """All threads of a block go one way, so what the run shows there happens whenever they go this one."""
    if assumption.is_uniform or not assumption.tests:
        return assumption.is_uniform
    return not any(running_code(machine).sources(test) & VARYING for test, _ in assumption.tests)


def is_sure(machine: Machine) -> bool:
    """Of the lanes that run: if any of a block gets here, they all do."""
    return all(is_uniform(machine, assumption) for assumption in assumptions(machine))


def follows_data(machine: Machine, assumption: Assumption) -> bool:
    """Threads of one block decide it from different elements of an input."""
    sources = [running_code(machine).sources(test) for test, _ in assumption.tests]
    varying = [
        (own, value) for own, (_, value) in zip(sources, assumption.tests, strict=True) if own & VARYING
    ]
    return bool(varying) and all(
        own & DATA and not own & OPAQUE and differs_within_block(machine, value) for own, value in varying
    )


def differs_within_block(machine: Machine, value: Unknown) -> bool:
    if isinstance(value.bits, int) or not machine.threads:
        return False
    bits, blocks = value.bits.take(machine.active), machine.threads.slot.take(machine.active)
    return bool(np.any((bits[1:] != bits[:-1]) & (blocks[1:] == blocks[:-1])))


def surely_passing(machine: Machine, guards: Guards, lanes: Array) -> Array:
    """A flag for each lane. Our large `n` lets all through `threadIdx.x < n`, and the real one may not."""
    passing = np.ones(len(lanes), bool)
    for node, left, right in guards if machine.launch and machine.launch.chosen else ():
        index, bound, indices = node.left, node.right, left
        if isinstance(left, int):
            index, bound, indices = bound, index, right
        code = running_code(machine)
        is_count = code.sources(bound) & SIZE and code.sources(index) & (THREAD | BLOCK) == THREAD
        if is_count and not isinstance(indices, int):
            own = indices.take(lanes)
            passing &= own <= np.unique(own)[:_FEW_INDICES][-1]
    return passing
