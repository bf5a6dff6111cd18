"""The check macro that a fix adds to a file that has none."""

import re
from functools import cache

from cuda_ls.analysis import Site
from cuda_ls.analysis.errors.checkers import hides
from cuda_ls.analysis.errors.visibility import Visibility
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.statuses import DRIVER, Family
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.source import Source

_LOCAL = "check_status_"


class _Surroundings:
    """What the names that a new macro brings would mean."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.is_free = cache(self._is_free)
        self.spelling = cache(self._spelling)

    def _is_free(self, name: str, path: str) -> bool:
        """A header's macro reaches all of its includers, so no other file may have the name."""
        program = self._program
        if name in program.host.macros.history or name in program.result(Visibility).defines:
            return False
        is_shared = path != program.path or not path.endswith((".cu", ".c", ".cc", ".cpp", ".cxx"))
        return not program.mentions(name) and not (is_shared and program.sources.mentioning(name, path))

    def _spelling(self, name: str) -> str:
        """How to name a function of the C library. One macro serves the file, so this must suit all of it."""
        program = self._program
        contexts = [summary.context for summary in program.code if summary.context]
        is_hidden = any(hides(program, context, name) for context in contexts)
        is_hidden |= any(
            function.name == name and function.item.namespace for function in program.host.functions
        )
        return f"::{name}" if is_hidden and not program.path.endswith(".c") else name


def may_add_directives(program: Program, site: Site) -> bool:
    """Directives cannot go into a file that may be included in a namespace, a class or a function."""
    return not program.result(Visibility).is_included_in_scope(site.source.path)


def define_macro(program: Program, family: Family, site: Site, on_device: bool) -> tuple[str, list[Edit]]:
    """Equal edits merge, so each macro and each include goes in once, however many findings need it."""
    source = site.source
    stem = f"{family.name}_{'DEVICE_' if on_device else ''}CHECK"
    names = (f"{stem}{suffix}" for suffix in ("", "_OR_EXIT", *(f"_{n}" for n in range(2, 100))))
    surroundings = program.result(_Surroundings)
    name = next((name for name in names if surroundings.is_free(name, source.path)), stem)
    headers = ["assert.h", "stdio.h"] if on_device else ["stdio.h", "stdlib.h"]
    failure = _on_device_failure(surroundings) if on_device else _on_host_failure(surroundings, family)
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
    includes = [
        _include(source, offset, header) for header in headers if not included & {header, f"c{header[:-2]}"}
    ]
    text = source.newline.join([*([""] if includes or offset else []), *macro, "", ""])
    follows_blank = offset > 0 and not source.line_text(source.line_of(offset)).strip()
    text = text.removesuffix(source.newline) if follows_blank else text
    return name, [*includes, insert(source.path, offset, text)]


def _on_device_failure(names: _Surroundings) -> list[str]:
    printf = names.spelling("printf")
    return [f'{printf}("%s:%d: error %d\\n", __FILE__, __LINE__, (int){_LOCAL});', "assert(0);"]


def _on_host_failure(names: _Surroundings, family: Family) -> list[str]:
    setup = []
    if family is DRIVER:
        setup = ['const char *check_text_ = "unknown error";', f"cuGetErrorString({_LOCAL}, &check_text_);"]
        form, text = "%s", "check_text_"
    elif family.describe:
        form, text = "%s", f"{family.describe}({_LOCAL})"
    else:
        form, text = "error %d", f"(int){_LOCAL}"
    return [
        *setup,
        f'{names.spelling("fprintf")}(stderr, "%s:%d: %s: {form}\\n", __FILE__, __LINE__, #call,',
        f"        {text});",
        f"{names.spelling('exit')}(EXIT_FAILURE);",
    ]


def include(site: Site, header: str) -> Edit:
    return _include(site.source, _after_includes(site)[0], header)


def _include(source: Source, offset: int, header: str) -> Edit:
    return insert(source.path, offset, f"#include <{header}>{source.newline}")


def _after_includes(site: Site) -> tuple[int, set[str]]:
    """The start of the line after the file's leading includes, outside any `#if`; and what they include."""
    source, scan = site.source, site.item.file.scan
    code = re.search(r"\S", scan.code)
    first_code = code.start() if code else len(scan.code)
    leading = [directive for directive in scan.directives if directive.start < first_code]
    guard = int(site.item.file.guard is not None)
    depth, end, included, pending = 0, None, set(), False
    for index, directive in enumerate(leading):
        depth += directive.kind.startswith("if") - (directive.kind == "endif")
        pending = (
            pending
            or directive.kind == "include"
            or directive.argument == "once"
            or (guard == 1 and index == 1)
        )
        if directive.kind == "include" and depth == guard:
            included.add(directive.argument[1:-1])
        if pending and depth == guard:
            end, pending = directive.end, False
    if end is not None:
        return min(end + 1, len(source.text)), included
    # Below a licence header, but above a comment that belongs to the first declaration.
    start = min(first_code, leading[0].start if leading else first_code)
    gaps = [gap.end() for gap in re.compile(r"\n[ \t]*\r?\n").finditer(source.text, 0, start)]
    return max(
        (gap for gap in gaps if not any(first < gap < last for first, last in scan.comments)), default=0
    ), included
