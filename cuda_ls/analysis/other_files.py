"""Kernels and launches that stand in different files of the project."""

from collections.abc import Iterator

from cuda_ls.analysis.link_index import definers, referrers
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Launch
from cuda_ls.flow.summary import Summary
from cuda_ls.sema.entities import Function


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
        others = filter(None, map(program.sources.program, definers(program, declared.name)))
        found = [each for other in others for each in other.kernels if _are_one(each.function, declared)]
        known[declared] = found[0] if len(found) == 1 else None
    return known[declared]


def _definitions(program: Program) -> dict[Function, Summary | None]:
    return {}


def launchers_of(program: Program, kernel: Function) -> Iterator[tuple[Program, set[Function]]]:
    """The other files that launch a kernel of this one, each with its declarations of it."""
    if _is_linked(kernel) and program.host.is_own(kernel.item) and not program.path.endswith("h"):
        for other in referrers(program, kernel.name):
            yield (
                other,
                {each for each in other.host.functions if not each.node.body and _are_one(each, kernel)},
            )
