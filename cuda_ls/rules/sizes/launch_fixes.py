"""Fixes to a launch's third argument."""

from collections.abc import Iterator

from cuda_ls.analysis import Site
from cuda_ls.analysis.cursor import Precedence, cursor_at
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Launch
from cuda_ls.flow.symbolic import SizeOf
from cuda_ls.lint.finding import Fix, offer
from cuda_ls.lint.rewrite import add_argument_after, as_operand, replace
from cuda_ls.rules.sizes.fixes import scale, type_name
from cuda_ls.sema.types import Type, TypeKind


def _element_name(program: Program, launch: Launch, element: Type) -> str | None:
    """A template's element differs between instances, so only an argument's name for it will do."""
    if not (
        launch.kernel
        and launch.kernel.arguments
        and element.spelled
        and element.spelled.text in [parameter.name for parameter in launch.kernel.function.template]
    ):
        return type_name(program, element, launch.site)
    own = [given for given in launch.kernel.arguments if isinstance(given, Type) and given.key == element.key]
    function = launch.context.function
    if function and function.template:
        return (
            own[0].spelled.text
            if own and own[0].spelled and own[0].spelled.item is launch.site.item
            else None
        )
    return type_name(program, element.at(None), launch.site)


def in_bytes(
    program: Program, launch: Launch, count: Site, element: Type, wrong: SizeOf | None, is_overrun: bool
) -> Iterator[Fix]:
    name = _element_name(program, launch, element)
    if name is None or launch.via:
        return
    if (
        wrong
        and count.contains(wrong.site)
        and wrong.type.kind is not TypeKind.ARRAY
        and (edits := replace(wrong.site, f"sizeof({name})"))
    ):
        yield Fix(f"Use sizeof({name})", edits, safe=is_overrun)
        return
    old = type_name(program, wrong.type.element, count) if wrong else None
    if (old or not wrong) and (
        edits := scale(count, f"{f' / sizeof({old})' if old else ''} * sizeof({name})")
    ):
        yield Fix(f"Count sizeof({name}) in this launch", edits, safe=is_overrun)


def one_per_thread(program: Program, launch: Launch, element: Type) -> Iterator[Fix | None]:
    name, block = _element_name(program, launch, element), cursor_at(launch.configuration[1].site)
    if name is None or block is None or not (launch.block_is_number or block.identifier):
        return
    text = as_operand(block, Precedence.MULTIPLICATIVE)
    threads = text if launch.block_is_number else f"{text}.x * {text}.y * {text}.z"
    size, given = f"{threads} * sizeof({name})", launch.configuration[2:]
    edits = replace(given[0].site, size) if given else add_argument_after(block, size)
    yield offer(f"Give each thread one {name}", edits, is_sure=True)
