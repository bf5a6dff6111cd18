"""Fixes that check a status with the project's own macro, or with one that they add.

One is safe only if its check is certain to build there, and nothing may be living with the failure.
"""

from cuda_ls.analysis import Site
from cuda_ls.analysis.errors.reactions import Reaction
from cuda_ls.analysis.errors.statuses import is_all_of, owners
from cuda_ls.analysis.errors.tolerance import Tolerance
from cuda_ls.analysis.errors.visibility import Visibility
from cuda_ls.analysis.function_trees import function_trees
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.statuses import RUNTIME
from cuda_ls.flow.events import Enclosure, Launch
from cuda_ls.flow.summary import CallSite
from cuda_ls.lint.finding import Fix
from cuda_ls.lint.statements import add_after, enclose, macro_statement, whole_statement
from cuda_ls.rules.errors.choice import Check, launch_check, status_check
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span


def check_call(program: Program, call: CallSite) -> Fix | None:
    statement = call.statement
    span = statement and whole_statement(statement)
    if statement is None or span is None or call.family is None:
        return None
    if call.stored_in and not call.ignored_by:
        variable = call.stored_in.text
        check = status_check(program, call.family, statement, call.context, variable, call.name)
        if check is None:
            return None
        edits = add_after(statement, span, f"{check.opening}{variable}{check.closing};")
        return Fix(
            f"Check `{variable}` with {check.name}", check.definition + edits, _is_safe(program, call, check)
        )
    outermost = call.ignored_by.site if call.ignored_by else call.site
    check = _check_of(program, call, statement) if is_all_of(outermost, statement) else None
    if check is None:
        return None
    # A check that is switched off in this build was switched off on purpose.
    replaces_check = call.ignored_by is not None or any(use != call.site.span for use in _uses_in(span, call))
    return _wrap(call, statement, span, check, not replaces_check and _is_safe(program, call, check))


def replace_assertion(program: Program, call: CallSite, statement: Site, span: Span) -> Fix | None:
    check = _check_of(program, call, statement)
    if check is None:
        return None
    safe = (
        check.is_certain
        and check.reaction is Reaction.EXITS
        and not program.result(Tolerance).of_assertion(call)
        and not program.result(Visibility).depends_on("NDEBUG", statement)
    )
    return _wrap(call, statement, span, check, safe)


def check_launch(program: Program, launch: Launch) -> Fix | None:
    statement = launch.statement
    span = statement and (whole_statement(statement) or _launching_macro(program, launch, statement))
    check = launch_check(program, statement, launch.context, launch.name) if statement and span else None
    if statement is None or span is None or check is None:
        return None
    edits = check.definition + add_after(statement, span, check.opening + check.closing)
    safe = check.is_certain and not program.result(Tolerance).of_launch(launch, check.reaction)
    return Fix(f"Check the launch with {check.name}", edits, safe)


def checked_statement(program: Program, call: str, site: Site, context: Enclosure) -> tuple[str, list[Edit]]:
    """A new call of the runtime's, in a check if there can be one, and the edits that define it."""
    check = status_check(program, RUNTIME, site, context, call, call.partition("(")[0])
    return (f"{check.opening}{call}{check.closing};", check.definition) if check else (f"{call};", [])


def _check_of(program: Program, call: CallSite, statement: Site) -> Check | None:
    return call.family and status_check(
        program, call.family, statement, call.context, call.site.text, call.name
    )


def _is_safe(program: Program, call: CallSite, check: Check) -> bool:
    tolerance = program.result(Tolerance)
    if not check.is_certain or tolerance.of_call(call, check.reaction):
        return False
    return not (check.reads_last_error and tolerance.of_earlier_failure(call, check.reaction))


def _uses_in(statement: Span, call: CallSite) -> list[Span]:
    return [use for use in call.site.enclosing_uses if statement.contains(use)]


def _wrap(call: CallSite, statement: Site, span: Span, check: Check, safe: bool) -> Fix | None:
    """Whatever stands around the call gives way to the check."""
    inner = call.site.spelled
    if inner is None or not span.contains(inner):
        return None
    before, after = ([], []) if check.is_one_statement else enclose(statement, span)
    opening = Edit(Span(span.path, span.start, inner.start), check.opening)
    tail = statement.item.file.scan.code[inner.end : span.end - 1]
    closing = Edit(Span(span.path, inner.end, span.end - 1 if tail.strip() else inner.end), check.closing)
    return Fix(f"Wrap in {check.name}", [*check.definition, *before, opening, closing, *after], safe)


def _launching_macro(program: Program, launch: Launch, statement: Site) -> Span | None:
    """`LAUNCH(...);`, unless the macro jumps away after the launch, past any check that follows."""
    span = macro_statement(statement)
    body = program.result(function_trees)(program.result(owners)[launch])
    later = (jump for jump in body.jumps if jump.start >= statement.end)
    jump = next(later, None)
    return (
        None
        if span and jump and Site(statement.item, jump.start, jump.start + 1).span.start < span.end
        else span
    )
