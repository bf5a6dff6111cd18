"""A pointer into a temporary tensor outlives it, or the result of `.contiguous()` is dropped.

`.contiguous()` and `.to(...)` give a new tensor whenever they have work to do. That one dies at the
semicolon, and the allocator hands its memory to the next tensor. It works until the first input that is not
dense already.

Bad:
    float *values(torch::Tensor x) {
        float *p = x.contiguous().data_ptr<float>();
        return p;
    }
Good:
    float *values(torch::Tensor &x) {
        x = x.contiguous();
        return x.data_ptr<float>();
    }

Not reported: a temporary among the arguments of a launch or a call, and `.contiguous()` of a tensor that the
function has made, resized or tested with `is_contiguous()`.

Fix: keeps the tensor in a variable beside the pointer's, or assigns the dropped result to its tensor. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.cursor import Precedence, cursor_at
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.pointer_names import leftmost_name
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import local_variable
from cuda_ls.analysis.value_uses import always_initializes_local
from cuda_ls.flow.events import Action, ActionKind
from cuda_ls.flow.summary import Summary
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import combined, replace, wrap
from cuda_ls.lint.statements import add_before


@for_each(host_functions)
def _copies(program: Program, summary: Summary) -> list[Action]:
    return [
        event
        for event in summary.events
        if isinstance(event, Action) and event.kind in (ActionKind.KEEPS_TEMPORARY, ActionKind.DROPS_COPY)
    ]


@rule("dangling-data-ptr", Severity.WARNING)
def dangling_data_ptr(program: Program) -> Iterator[Finding]:
    for event in _copies(program):
        if event.kind is ActionKind.KEEPS_TEMPORARY:
            message = (
                f"`{event.site.text}` may be a copy, which dies at the end of this statement: the pointer "
                "then leads to freed memory. Keep the tensor in a variable."
            )
            yield Finding(event.site.span, message, (), partial(_keep, program, event))
        else:
            name = event.operands[0].site.text
            message = (
                f"`contiguous()` returns the dense tensor, and leaves `{name}` as it is. Use its result."
            )
            yield Finding(event.site.span, message, (), partial(_assign, program, event))


def _keep(program: Program, event: Action) -> Iterator[Fix | None]:
    site, temporary = event.site, cursor_at(event.site)
    original = temporary and leftmost_name(temporary)
    name = f"{(original and original.identifier) or 'tensor'}_kept"
    # The tensor must live as long as the pointer, and be made only where it was before.
    if always_initializes_local(site) and not program.mentions(name):
        edits = combined(add_before(site, f"auto {name} = {site.text};"), replace(site, name))
        yield offer(f"Keep the tensor in `{name}`", edits)


def _assign(program: Program, event: Action) -> Iterator[Fix | None]:
    tensor = event.operands[0].site
    variable = local_variable(program, cursor_at(tensor))
    if variable and not variable.type.value_type.is_const:
        edits = wrap(event.site, f"{tensor.text} = ", "", Precedence.ASSIGNMENT)
        yield offer(f"Assign it to `{tensor.text}`", edits)
