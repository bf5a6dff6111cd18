"""Generated kernels must give the integers that a GPU gave.

The record is an H200's, with CUDA 13.0: `python -m benchmarks.against_gpu record --count 32`.
"""

import re
from pathlib import Path

import pytest

from benchmarks.against_gpu import SAME, UNKNOWN, verdicts

RECORD = Path(__file__).with_name("generated_kernels.txt").read_text().splitlines()
NOT_COMPUTED = re.compile(
    r"__byte_perm|__umul64hi|__reduce_(?!add)|atomic(?!Add)\w+\((row|.*, \(u64\))"
    r"|tile\.shfl_down|__shfl_down_sync.*\nif \(mask"
)
"""Of these the machine may say that it does not know. It may never be wrong."""


@pytest.mark.parametrize("line", RECORD, ids=lambda line: line.split()[0])
def test_a_kernel_gives_the_integers_of_the_gpu(line):
    differences = [
        f"{verdict}: {kind}\n{code}"
        for verdict, kind, code in verdicts(line)
        if verdict != SAME and not (verdict == UNKNOWN and NOT_COMPUTED.search(code))
    ]
    assert not differences, "\n\n".join(differences)
