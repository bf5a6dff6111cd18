"""Kernels and launches that stand in different files of the project."""

import os
import re
from collections.abc import Iterator

from cuda_ls.model.effects import Launch, Summary
from cuda_ls.model.program import Program
from cuda_ls.model.scopes import Function

_MAX_FILES_ASKED = 4


def programs_naming(program: Program, name: str, pattern: str) -> Iterator[Program]:
    """The nearest other sources that use a name as a pattern says. Headers and includers are not."""
    wanted = re.compile(pattern.replace("NAME", rf"\b{re.escape(name)}\b"))
    included = re.compile(rf'#\s*include\s*["<][^">\n]*\b{re.escape(os.path.basename(program.path))}')
    paths = [
        path
        for path in program.sources.mentioning(name, program.path)
        if path not in program.files
        and wanted.search(text := program.sources.text(path))
        and not included.search(text)
    ]
    # A repository of many programs has the same name in each: only the nearest are this one's.
    nearest = paths and os.path.commonpath([program.path, paths[0]])
    for path in paths[:_MAX_FILES_ASKED]:
        if os.path.commonpath([program.path, path]) == nearest and (other := program.sources.program(path)):
            yield other


def _is_linked(kernel: Function) -> bool:
    return not kernel.template and "static" not in kernel.attributes and not kernel.is_ambiguous


def _are_one(first: Function, second: Function) -> bool:
    return (first.name, first.item.namespace, len(first.node.parameters)) == (
        second.name,
        second.item.namespace,
        len(second.node.parameters),
    )


def kernel_of(program: Program, launch: Launch) -> Summary | None:
    """Wherever it is defined."""
    declared = launch.kernel.function if launch.kernel else None
    if declared is None or declared.node.body or not _is_linked(declared):
        return program.kernel_of(launch)
    known = program.result(_definitions)
    if declared not in known:
        others = programs_naming(program, declared.name, r"NAME\s*\([^;{}]*\)\s*\{")
        found = [each for other in others for each in other.kernels if _are_one(each.function, declared)]
        known[declared] = found[0] if len(found) == 1 else None
    return known[declared]


def _definitions(program: Program) -> dict[Function, Summary | None]:
    return {}


def launchers_of(program: Program, kernel: Function) -> Iterator[tuple[Program, set[Function]]]:
    """The other files that launch a kernel of this one, each with its declarations of it."""
    if _is_linked(kernel) and program.host.is_own(kernel.item) and not program.path.endswith("h"):
        for other in programs_naming(program, kernel.name, r"NAME\s*<<"):
            yield (
                other,
                {each for each in other.host.functions if not each.node.body and _are_one(each, kernel)},
            )
