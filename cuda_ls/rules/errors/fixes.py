"""Fixes that check a status with the project's own macro, or with one that they add."""

import re
from typing import NamedTuple

from cuda_ls.cuda.statuses import RUNTIME, Family
from cuda_ls.lint.finding import Fix
from cuda_ls.lint.statements import add_after, enclose, whole_statement
from cuda_ls.model import Site
from cuda_ls.model.effects import Call, Context, Launch
from cuda_ls.model.passes.check_probes import MESSAGE, Checker
from cuda_ls.model.passes.checkers import Checkers
from cuda_ls.model.program import Program
from cuda_ls.rules.errors.check_macro import define_macro
from cuda_ls.rules.errors.torch_checks import CHECK, LAUNCH_CHECK, torch_includes
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span


class _Wrapper(NamedTuple):
    name: str
    opening: str
    closing: str
    is_one_statement: bool
    definition: list[Edit]


def check_call(program: Program, call: Call) -> Fix | None:
    statement = call.statement
    span = statement and whole_statement(statement)
    if statement is None or span is None or call.family is None:
        return None
    if call.stored_in and not call.ignored_by:
        variable = call.stored_in.text
        wrapper = _wrapper(program, call.family, statement, call.context, variable, call.name)
        edits = add_after(statement, span, f"{wrapper.opening}{variable}{wrapper.closing};")
        return Fix(f"Check `{variable}` with {wrapper.name}", wrapper.definition + edits, safe=True)
    outermost = call.ignored_by.site if call.ignored_by else call.site
    is_everything = statement.expanded.replace(outermost.expanded, "", 1).strip("(){}; \n") == ""
    return wrap_statement(program, call, statement, span) if is_everything else None


def wrap_statement(program: Program, call: Call, statement: Site, span: Span) -> Fix | None:
    """Whatever stands around the call gives way to the check."""
    inner = call.site.spelled
    if inner is None or call.family is None or not span.contains(inner):
        return None
    wrapper = _wrapper(program, call.family, statement, call.context, call.site.text, call.name)
    before, after = ([], []) if wrapper.is_one_statement else enclose(statement, span)
    opening = Edit(Span(span.path, span.start, inner.start), wrapper.opening)
    tail = statement.item.file.scan.code[inner.end : span.end - 1]
    closing = Edit(Span(span.path, inner.end, span.end - 1 if tail.strip() else inner.end), wrapper.closing)
    return Fix(f"Wrap in {wrapper.name}", [*wrapper.definition, *before, opening, closing, *after], safe=True)


def check_launch(program: Program, launch: Launch) -> Fix | None:
    statement = launch.statement
    span = statement and (whole_statement(statement) or _macro_statement(statement))
    if statement is None or span is None:
        return None
    checkers = program.result(Checkers)
    own = checkers.best(None, statement, launch.context, "")
    general = checkers.best(RUNTIME, statement, launch.context, "")
    is_habit = own is not None and checkers.is_used(own)
    includes = None if is_habit else _by_torch(program, general, statement, launch.context)
    if includes is not None:
        edits = includes + add_after(statement, span, f"{LAUNCH_CHECK}();")
        return Fix(f"Check the launch with {LAUNCH_CHECK}", edits, safe=True)
    if own and (is_habit or not general):
        addition = f"{own.name}({', '.join(_extra(own, launch.name))});"
        return Fix(f"Check the launch with {own.name}", add_after(statement, span, addition), safe=True)
    wrapper = _wrapper(program, RUNTIME, statement, launch.context, "", launch.name)
    edits = add_after(statement, span, f"{wrapper.opening}cudaGetLastError(){wrapper.closing};")
    return Fix(f"Check the launch with {wrapper.name}", wrapper.definition + edits, safe=True)


def checked_statement(program: Program, call: str, site: Site, context: Context) -> tuple[str, list[Edit]]:
    """A new call of the runtime's within a check, and the edits that define that check."""
    wrapper = _wrapper(program, RUNTIME, site, context, call, call.partition("(")[0])
    return f"{wrapper.opening}{call}{wrapper.closing};", wrapper.definition


def _macro_statement(statement: Site) -> Span | None:
    """`LAUNCH(...);`, where the launch is deep inside the macro."""
    use = next(iter(statement.enclosing_uses), None)
    code = statement.item.file.scan.code
    if (
        use is None
        or statement.macro is None
        or not code[statement.item.start : use.start].rstrip().endswith((";", "{", "}"))
    ):
        return None
    semicolon = re.compile(r"\s*;").match(code, use.end)
    return (
        Span(use.path, use.start, semicolon.end())
        if semicolon and not statement.item.parsed.has_error
        else None
    )


def _by_torch(program: Program, own: Checker | None, site: Site, context: Context) -> list[Edit] | None:
    """As `torch_includes`, but a check of the project's that this file already uses comes first."""
    is_habit = own is not None and own.name != CHECK and program.result(Checkers).is_used(own)
    return None if is_habit else torch_includes(site, context)


def _extra(checker: Checker, subject: str) -> list[str]:
    return [f'"{subject}"' if argument == MESSAGE else argument for argument in checker.extra]


def _wrapper(
    program: Program, family: Family, site: Site, context: Context, argument: str, subject: str
) -> _Wrapper:
    checker = program.result(Checkers).best(family, site, context, argument)
    definition: list[Edit] = []
    if family is RUNTIME and (includes := _by_torch(program, checker, site, context)) is not None:
        checker, definition = Checker(CHECK, (), is_one_statement=True), includes
    elif checker is None:
        name, definition = define_macro(program, family, site, context.on_device)
        checker = Checker(name, (), is_one_statement=True)
    # A comma between template arguments would split a macro's argument.
    guard = checker.is_macro and "," in argument.partition("(")[0]
    closing = "".join(f", {each}" for each in _extra(checker, subject))
    return _Wrapper(
        checker.name,
        f"{checker.name}({'(' * guard}",
        f"{')' * guard}{closing})",
        checker.is_one_statement,
        definition,
    )
