"""Fixes that check a status with the project's own macro, or with one that they add."""

import re
from typing import NamedTuple

from cuda_ls.cuda.statuses import DRIVER, RUNTIME, Family
from cuda_ls.lint.finding import Fix
from cuda_ls.lint.statements import add_after, enclose, whole_statement
from cuda_ls.model import Site
from cuda_ls.model.effects import Call, Context, Launch
from cuda_ls.model.passes.checkers import MESSAGE, Checker, Checkers
from cuda_ls.model.program import Program
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.source import Span

_LOCAL = "check_status_"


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
    if own and (checkers.is_used(own) or not checkers.best(RUNTIME, statement, launch.context, "")):
        addition = f"{own.name}({', '.join(_extra(own, launch.name))});"
        return Fix(f"Check the launch with {own.name}", add_after(statement, span, addition), safe=True)
    wrapper = _wrapper(program, RUNTIME, statement, launch.context, "", launch.name)
    edits = add_after(statement, span, f"{wrapper.opening}cudaGetLastError(){wrapper.closing};")
    return Fix(f"Check the launch with {wrapper.name}", wrapper.definition + edits, safe=True)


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


def _extra(checker: Checker, subject: str) -> list[str]:
    return [f'"{subject}"' if argument == MESSAGE else argument for argument in checker.extra]


def _wrapper(
    program: Program, family: Family, site: Site, context: Context, argument: str, subject: str
) -> _Wrapper:
    checker = program.result(Checkers).best(family, site, context, argument)
    definition: list[Edit] = []
    if checker is None:
        name, edit = _definition(program, family, site, context.on_device)
        checker, definition = Checker(name, (), is_one_statement=True), [edit]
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


def _definition(program: Program, family: Family, site: Site, on_device: bool) -> tuple[str, Edit]:
    """The same edit for every finding of a file, so that the macro goes in once."""
    source, macros = site.source, site.item.macros
    stem = f"{family.name}_{'DEVICE_' if on_device else ''}CHECK"
    names = (f"{stem}{suffix}" for suffix in ("", "_OR_EXIT", *(f"_{n}" for n in range(2, 100))))
    name = next((each for each in names if each not in macros.history and not program.mentions(each)), stem)
    if on_device:
        headers = ["assert.h", "stdio.h"]
        failure = [f'printf("%s:%d: error %d\\n", __FILE__, __LINE__, (int){_LOCAL});', "assert(0);"]
    else:
        headers = ["stdio.h", "stdlib.h"]
        setup = (
            ['const char *check_text_ = "unknown error";', f"cuGetErrorString({_LOCAL}, &check_text_);"]
            if family is DRIVER
            else []
        )
        form, text = (
            ("%s", "check_text_")
            if setup
            else ("%s", f"{family.describe}({_LOCAL})")
            if family.describe
            else ("error %d", f"(int){_LOCAL}")
        )
        failure = [
            *setup,
            f'fprintf(stderr, "%s:%d: %s: {form}\\n", __FILE__, __LINE__, #call,',
            f"        {text});",
            "exit(EXIT_FAILURE);",
        ]
    unit = source.indent_unit
    lines = [
        f"#define {name}(call)",
        f"{unit}do {{",
        f"{unit * 2}{family.types[0]} {_LOCAL} = (call);",
        f"{unit * 2}if ({_LOCAL} != {family.success}) {{",
        *(f"{unit * 3}{line}" for line in failure),
        f"{unit * 2}}}",
        f"{unit}}} while (0)",
    ]
    width = max(len(line.expandtabs(4)) for line in lines)
    macro = [f"{line}{' ' * (width - len(line.expandtabs(4)))} \\" for line in lines[:-1]] + lines[-1:]
    offset, included = _after_includes(site)
    includes = [f"#include <{header}>" for header in headers if not included & {header, f"c{header[:-2]}"}]
    text = source.newline.join([*includes, *([""] if includes or offset else []), *macro, "", ""])
    follows_blank = offset > 0 and not source.line_text(source.line_of(offset)).strip()
    return name, insert(source.path, offset, text.removesuffix(source.newline) if follows_blank else text)


def _after_includes(site: Site) -> tuple[int, set[str]]:
    """The start of the line after the file's leading includes, outside any `#if`; and what they include."""
    source, scan = site.source, site.item.file.scan
    first_code = len(scan.code) - len(scan.code.lstrip())
    leading = [each for each in scan.directives if each.start < first_code]
    guard = int(site.item.file.guard is not None)
    depth, end, included, pending = 0, None, set(), False
    for index, each in enumerate(leading):
        depth += each.kind.startswith("if") - (each.kind == "endif")
        pending = pending or each.kind == "include" or each.argument == "once" or (guard == 1 and index == 1)
        if each.kind == "include" and depth == guard:
            included.add(each.argument[1:-1])
        if pending and depth == guard:
            end, pending = each.end, False
    if end is not None:
        return min(end + 1, len(source.text)), included
    # Below a licence header, but above a comment that belongs to the first declaration.
    start = min(first_code, leading[0].start if leading else first_code)
    gaps = [gap.end() for gap in re.compile(r"\n[ \t]*\r?\n").finditer(source.text, 0, start)]
    return max(
        (gap for gap in gaps if not any(first < gap < last for first, last in scan.comments)), default=0
    ), included
