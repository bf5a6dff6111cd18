"""Kernels and launches that stand in different files of the project."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Launch
from cuda_ls.flow.summary import Summary
from cuda_ls.sema.entities import Function
from cuda_ls.text.paths import shared_folder

_MAX_FILES_ASKED = 4


def programs_naming(program: Program, name: str, pattern: str) -> Iterator[Program]:
    """The nearest other sources that use a name as a pattern says. Headers and includers are not."""
    wanted = re.compile(pattern.replace("NAME", rf"\b{re.escape(name)}\b"))
    included = re.compile(rf'#\s*include\s*["<][^">\n]*\b{re.escape(os.path.basename(program.path))}')
    sources, scopes = program.sources, program.result(_scopes).get(name, {""})
    paths = (
        path
        for path in sources.mentioning(name, program.path)
        if path not in program.files
        and wanted.search(text := sources.text(path))
        and not included.search(text)
    )
    nearest = None
    for path in islice(paths, _MAX_FILES_ASKED):
        # A repository of many programs has the same name in each: only the nearest are this one's.
        folder = shared_folder(program.path, path)
        if nearest not in (None, folder):
            return
        nearest = folder
        can_refer = any(sources.can_refer(path, name, scope, program.path) for scope in sorted(scopes))
        if can_refer and (other := sources.program(path)):
            yield other


def scope_of(function: Function) -> str:
    """The name of its class, or else of its innermost namespace. Empty for a global function."""
    written = function.node.name.scope
    if written and written.name:
        return written.name
    if function.owner:
        return function.owner.name.partition("<")[0].rpartition("::")[2]
    return function.item.namespace[-1] if function.item.namespace else ""


def _scopes(program: Program) -> dict[str, set[str]]:
    scopes = defaultdict(set)
    for function in program.host.functions:
        scopes[function.name].add(scope_of(function))
    return scopes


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
