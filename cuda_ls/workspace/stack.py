"""Room to recurse: the walk does so for each level of nesting and of calls, which have their own limits."""

import sys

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
