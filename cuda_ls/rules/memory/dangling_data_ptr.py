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

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Action, ActionKind
from cuda_ls.flow.summary import Summary
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import replace
from cuda_ls.lint.statements import add_before, statement_start


@for_each(host_functions)
def _copies(program: Program, summary: Summary) -> list[Action]:
    return [
        each
        for each in summary.events
        if isinstance(each, Action) and each.kind in (ActionKind.KEEPS_TEMPORARY, ActionKind.DROPS_COPY)
    ]


@rule("dangling-data-ptr", Severity.WARNING)
def dangling_data_ptr(program: Program) -> Iterator[Finding]:
    for event in _copies(program):
        if event.kind is ActionKind.KEEPS_TEMPORARY:
            message = (
                f"`{event.site.text}` may be a copy, which dies at the end of this statement: the pointer "
                "then "
                "leads to freed memory. Keep the tensor in a variable."
            )
            yield Finding(event.site.span, message, (), partial(_keep, program, event))
        else:
            name = event.operands[0].site.text
            message = (
                f"`contiguous()` returns the dense tensor, and leaves `{name}` as it is. Use its result."
            )
            yield Finding(event.site.span, message, (), partial(_assign, event))


def _keep(program: Program, event: Action) -> Iterator[Fix | None]:
    name = f"{re.split(r'[^A-Za-z0-9_]', event.site.text)[0] or 'tensor'}_kept"
    kept, used = add_before(event.site, f"auto {name} = {event.site.text};"), replace(event.site, name)
    # The tensor must live as long as the pointer, and be made only where it was before.
    start = statement_start(event.site)
    head = event.site.item.file.scan.code[start : event.site.span.start] if start else ""
    is_declaration = re.fullmatch(r"(?!return\b)[\w:<>,\s]+[\s*]+\w+\s*=[^?&|]*", head)
    if kept and used and is_declaration and not program.mentions(name):
        yield offer(f"Keep the tensor in `{name}`", [*kept, *used])


def _assign(event: Action) -> Iterator[Fix | None]:
    name, site = event.operands[0].site.text, event.site
    is_constant = re.search(rf"const\b[^,;(]*\b{re.escape(name)}\b", site.item.parsed.expansion.text)
    if name.isidentifier() and not is_constant:
        yield offer(f"Assign it to `{name}`", replace(site, f"{name} = {site.text}"))
