"""Code with a token missing or misplaced is lowered without a fault of our own, to IR that is well typed."""

import os
import random
import re

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import BOOL
from cuda_ls.lower.program import Lowering
from tests.lower import test_language, test_prelude
from tests.lower.helpers import REPORT, nodes_of, opaque_in
from tests.sema.helpers import unit_of

SEED = int(os.environ.get("CUDA_LS_TEST_SEED", "1"))
ROUNDS = int(os.environ.get("CUDA_LS_TEST_PROGRAMS", "250"))
TEXTS = [
    *(text for text, _ in test_language.CASES.values()),
    *(test_prelude.host_program(code) for code, _ in test_prelude.ON_THE_HOST.values()),
    *(test_prelude.program(code, ()) for code, _ in test_prelude.ON_THE_DEVICE.values()),
]


def damaged(rng):
    tokens = re.findall(r"\w+\s*|\S\s*", rng.choice(TEXTS))
    words = [at for at, token in enumerate(tokens) if token[0].isalnum()]
    for _ in range(rng.randint(1, 2)):
        if rng.random() < 0.6:
            tokens[rng.choice(words)] = tokens[rng.choice(words)] + " "
        else:
            tokens[rng.randrange(len(tokens))] = rng.choice(["", "", "unseen ", rng.choice(tokens)])
    return "".join(tokens)


def is_well_typed(node):
    if isinstance(node, ir.Binary):
        return node.left.type and (node.left.type == node.right.type or node.operator in ("<<", ">>"))
    if isinstance(node, (ir.Write, ir.Declare)) and node.value:
        return node.value.type and node.value.type == node.variable.type
    if isinstance(node, (ir.If, ir.Loop, ir.Select)) and node.condition:
        return node.condition.type == BOOL
    if isinstance(node, (ir.Load, ir.Store, ir.Update, ir.Convert, ir.Read)):
        return node.type is not None
    return True


def check(text):
    unit = unit_of(REPORT + text)
    lowering = Lowering(unit, unit)
    for instance in unit.definitions_in(lambda _: True):
        function = (lowering.device_function if instance.function.runs_on_device else lowering.host_function)(
            instance
        )
        opaque_in(function)
        assert all(map(is_well_typed, nodes_of(function))), text


def test_damaged_programs():
    rng = random.Random(SEED)
    for _ in range(ROUNDS):
        check(damaged(rng))
