"""Memory is released by a function that does not go with its allocation.

| allocated by | released by |
|---|---|
| `cudaMalloc`, `cudaMallocManaged`, `cudaMallocPitch` | `cudaFree` |
| `cudaMallocHost`, `cudaHostAlloc` | `cudaFreeHost` |
| `malloc`, `calloc` | `free` |
| `new`, `new[]` | `delete`, `delete[]` |

The C and C++ functions crash or corrupt the heap. CUDA's return "invalid argument" and release nothing.

Bad:
    void work(size_t n) {
        float *x;
        if (cudaMalloc(&x, n * sizeof(float)) == cudaSuccess) free(x);
    }
Good:
    void work(size_t n) {
        float *x;
        if (cudaMalloc(&x, n * sizeof(float)) == cudaSuccess) cudaFree(x);
    }

Not reported: a pointer that may come from allocations of several kinds, and classes with their own `operator
new`.

Fix: calls the right function. Safe.
"""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import replace, statement_start
from cuda_ls.model.passes.faults import pointer_name
from cuda_ls.model.passes.lifetimes import Mismatch, mismatches
from cuda_ls.model.program import Program
from cuda_ls.rules.wording import MEMORY, callers, origin
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span


@rule("free-mismatch", Severity.ERROR)
def free_mismatch(program: Program) -> Iterator[Finding]:
    for mismatch in mismatches(program):
        release, home = mismatch.release, mismatch.home
        name = pointer_name(release.operands[0].site)
        if release.kind == "owns":
            message = (
                f"`{name}` is {MEMORY[home.name]}, which `{release.name}` will `delete`: the program "
                "crashes. "
                f"Give it a deleter that calls `{mismatch.right}`."
            )
        elif mismatch.right:
            effect = (
                "fails, and releases nothing"
                if release.name.startswith("cu")
                else "corrupts the heap or crashes"
            )
            message = (
                f"`{name}` comes from `{home.buffer.allocator}`, so `{release.name}` {effect}. Use "
                f"`{mismatch.right}`."
            )
        else:
            message = (
                f"`{name}` belongs to a variable or a container, which releases it by itself. Remove this "
                f"`{release.name}`."
            )
        related = (*origin(home.buffer), *callers(release))
        yield Finding(release.site.span, message, related, partial(_fixes, mismatch))


def _fixes(mismatch: Mismatch) -> Iterator[Fix | None]:
    release, right = mismatch.release, mismatch.right
    if release.kind == "owns" or not right:
        return
    pointer = release.operands[0].site
    if release.name.startswith("delete"):
        text = f"{right} {pointer.text}" if right.startswith("delete") else f"{right}({pointer.text})"
        yield offer(f"Use {right}", replace(release.site, text), safe=True, is_sure=True)
        return
    # Only CUDA's functions give a status, so a check around one has nothing to look at in the others.
    start, span = statement_start(release.site), release.site.spelled
    code = release.site.item.file.scan.code
    if start is None or span is None or "Async" in release.name:
        return
    if right.startswith("cu"):
        yield offer(f"Use {right}", replace(release.site, right), safe=True, is_sure=True)
    elif whole := re.compile(r"(?:\w+\s*\(\s*)?\w+\s*\([^;]*\)(?=\s*;)").match(code, start):
        name = pointer_name(pointer)
        text = f"{right} {name}" if right.startswith("delete") else f"{right}({name})"
        if not re.match(r"(?:if|for|while|return)\b", whole[0]):
            yield offer(
                f"Use {right}", [Edit(Span(span.path, start, whole.end()), text)], safe=True, is_sure=True
            )
