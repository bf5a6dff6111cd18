"""A loop that takes tickets from a counter waits for nobody, so its races count."""

import pytest

from tests.machine.programs import finds, is_silent, program

QUEUE = """__shared__ int next;
    if (t == 0) next = atomicAdd(c, 1);
    __syncthreads();
    while (next < a[0]) {
        b[t] = next; %s
        if (t == 0) «next» = atomicAdd(c, 1);
        __syncthreads();
    }"""


def test_the_next_ticket_may_overwrite_one_that_is_being_read(tmp_path):
    finds(tmp_path, "missing-barrier", program(QUEUE % ""))
    is_silent(tmp_path, program((QUEUE % "__syncthreads();").replace("«next»", "next")))


@pytest.mark.parametrize(
    "wait",
    [
        "while (atomicAdd((int *)a, 0) == 0) {}",
        "while (atomicAdd(a, 0.0f) == 0) {}",
        "while (atomicAdd((int *)a, 1) < 0) atomicSub((int *)a, 1);",
    ],
)
def test_a_sum_that_polls_may_order_threads(tmp_path, wait):
    is_silent(tmp_path, program(f"__shared__ float s; if (t == 0) s = 1; {wait} b[t] = s;"))
