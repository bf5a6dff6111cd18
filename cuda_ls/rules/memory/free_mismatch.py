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

It is an error where `free` or `delete` gets CUDA's memory or a variable, and otherwise a warning.

Not reported: a pointer that may come from allocations of several kinds, a branch that may be meant for
another kind, and classes that may have their own `operator new`.

Fix: calls the right function. It is safe in the place of a `free` or `delete` of CUDA's memory, and for
`delete[]`, where the function allocates and releases that memory once. Otherwise it is unsafe: the program
may rely on memory that the failing call never released.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.certainty import Certainty
from cuda_ls.analysis.cursor import Cursor, cursor_at
from cuda_ls.analysis.memory.homes import CUDA_HOMES
from cuda_ls.analysis.memory.releases import Mismatch, mismatches, other_releases
from cuda_ls.analysis.pointer_names import pointer_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import local_variable
from cuda_ls.analysis.surroundings import is_in_template
from cuda_ls.analysis.value_uses import is_discarded
from cuda_ls.flow.events import Action, ActionKind
from cuda_ls.flow.symbolic import ZERO
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import as_operand, replace
from cuda_ls.lint.statements import statement_start
from cuda_ls.rules.safety import has_one_meaning, is_shadowed
from cuda_ls.rules.wording import MEMORY, callers, origin, severity_of
from cuda_ls.sema.types import TypeKind
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span


@rule("free-mismatch", Severity.ERROR)
def free_mismatch(program: Program) -> Iterator[Finding]:
    for mismatch in sorted(mismatches(program), key=lambda found: (-found.certainty, len(found.release.via))):
        release, home = mismatch.release, mismatch.home
        name = pointer_name(release.operands[0].site)
        if release.kind is ActionKind.OWNS:
            message = (
                f"`{name}` is {MEMORY[home.space]}, which `{release.name}` will `delete`: the program "
                f"crashes. Give it a deleter that calls `{mismatch.right}`."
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
        severity = severity_of(mismatch.certainty) if _crashes(mismatch) else Severity.WARNING
        yield Finding(release.site.span, message, related, partial(_fixes, program, mismatch), severity)


def _crashes(mismatch: Mismatch) -> bool:
    """CUDA's functions only fail, and the host's allocators mostly share one heap."""
    is_foreign = mismatch.home.space in CUDA_HOMES or not mismatch.right
    return is_foreign and not mismatch.release.name.startswith("cu")


def _is_safe(program: Program, mismatch: Mismatch) -> bool:
    release, (value, pointer) = mismatch.release, mismatch.release.operands[0]
    element = value.type.inner
    assert value.pointer
    # Only `delete` runs a destructor.
    has_class = (
        element is None
        or element.kind in (TypeKind.OPAQUE, TypeKind.UNKNOWN)
        or bool(element.record and element.record.scope)
    )
    return (
        mismatch.certainty is Certainty.CERTAIN
        and (_crashes(mismatch) or (release.name, mismatch.right) == ("delete", "delete[]"))
        and not (release.name.startswith("delete") and has_class)
        and not release.via
        and value.pointer.offset == ZERO
        and has_one_meaning(release.site)
        and has_one_meaning(pointer)
        and bool((expression := _expression(release)) and is_discarded(expression))
        and not is_shadowed(program, mismatch.right, release.site)
        and not other_releases(mismatch.summary, release, value.pointer.target.root)
    )


def _expression(release: Action) -> Cursor | None:
    """The `delete`, or the whole call."""
    cursor = cursor_at(release.site)
    return cursor and (cursor.call or cursor)


def _as_void_pointer(program: Program, pointer: Site) -> str:
    """`delete` takes a pointer to `const`, which the functions do not."""
    variable = local_variable(program, cursor_at(pointer))
    element = variable.type.inner if variable and not is_in_template(pointer) else None
    is_plain = element is not None and not element.is_unseen and not element.qualifiers
    return pointer.text if is_plain else f"(void *){as_operand(pointer)}"


def _whole_statement(call: Cursor) -> Span | None:
    """The call, with the check around it if it has one. None if its status goes anywhere else."""
    if uses := call.site.enclosing_uses:
        return (
            uses[0]
            if statement_start(call.site) == uses[0].start and _is_only_argument(call, uses[0])
            else None
        )
    outer = call.parent
    whole = outer if outer and outer.arguments[:1] == [call] else call
    return whole.site.spelled if is_discarded(whole) else None


def _is_only_argument(call: Cursor, use: Span) -> bool:
    """The macro's use is `CHECK(call)`, and so holds nothing else that a fix would lose."""
    span, code = call.site.spelled, call.item.file.scan.code
    return span is not None and (
        code[use.start : span.start].strip().removesuffix("(").strip().isidentifier()
        and code[span.end : use.end].strip() == ")"
    )


def _fixes(program: Program, mismatch: Mismatch) -> Iterator[Fix | None]:
    release, right, expression = mismatch.release, mismatch.right, _expression(mismatch.release)
    if release.kind is ActionKind.OWNS or not right or expression is None or "Async" in release.name:
        return
    pointer, is_safe = release.operands[0].site, _is_safe(program, mismatch)
    is_delete = right.startswith("delete")
    if release.name.startswith("delete"):
        text = (
            f"{right} {as_operand(pointer)}"
            if is_delete
            else f"{right}({_as_void_pointer(program, pointer)})"
        )
        yield offer(f"Use {right}", replace(expression, text), safe=is_safe, is_sure=True)
    elif right.startswith("cu"):
        yield offer(f"Use {right}", replace(release.site, right), safe=is_safe, is_sure=True)
    # Only CUDA's functions give a status, so a check around the call goes with it.
    elif (span := _whole_statement(expression)) and (argument := cursor_at(pointer)):
        bare = argument.without_casts()
        text = f"{right} {as_operand(bare)}" if is_delete else f"{right}({bare.site.text})"
        yield offer(f"Use {right}", [Edit(span, text)], is_sure=True)
