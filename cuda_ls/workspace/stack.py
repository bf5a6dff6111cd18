"""Room to recurse: the walk does so for each level of nesting and of calls, which have their own limits."""

import sys
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")

_FRAMES = 12_000
STACK_BYTES = 120 * 2**20
"""Calls through C, as of `map` or a generator, use the C stack too. Only what is used takes memory."""


def make_room() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
        if 0 <= soft < STACK_BYTES and not 0 <= hard < STACK_BYTES:
            resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, hard))


def in_one_chunk(job: Callable[[], _Result]) -> _Result:
    """Runs a job whose calls go up and down a deep stack, as the walk's and the imports' do.

    CPython keeps frames in chunks of 16 KiB, and maps and unmaps a chunk each time that a call crosses into
    it. This function claims a frame of half a megabyte, and so gets a chunk with as much again to spare.
    """
    return job()


in_one_chunk.__code__ = in_one_chunk.__code__.replace(co_stacksize=2**16)
