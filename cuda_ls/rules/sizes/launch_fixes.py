"""Fixes to a launch's third argument."""

from collections.abc import Iterator

from cuda_ls.analysis import Site
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Launch
from cuda_ls.flow.symbolic import SizeOf
from cuda_ls.lint.finding import Fix
from cuda_ls.rules.sizes.fixes import scale, type_name
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.text.edits import Edit, insert


def _element_name(program: Program, launch: Launch, element: Type) -> str | None:
    """A template's element differs between instances, so only an argument's name for it will do."""
    if not (
        launch.kernel
        and launch.kernel.arguments
        and element.spelled
        and element.spelled.text in [each.name for each in launch.kernel.function.template]
    ):
        return type_name(program, element, launch.site)
    own = [each for each in launch.kernel.arguments if isinstance(each, Type) and each.key == element.key]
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
        and (span := wrong.site.spelled)
    ):
        yield Fix(f"Use sizeof({name})", [Edit(span, f"sizeof({name})")], safe=is_overrun)
        return
    old = type_name(program, wrong.type.element, count) if wrong else None
    if (old or not wrong) and (
        edits := scale(count, f"{f' / sizeof({old})' if old else ''} * sizeof({name})")
    ):
        yield Fix(f"Count sizeof({name}) in this launch", edits, safe=is_overrun)


def one_per_thread(program: Program, launch: Launch, element: Type) -> Iterator[Fix]:
    name, block = _element_name(program, launch, element), launch.configuration[1].site
    span = block.spelled
    if name is None or span is None:
        return
    text = block.text
    if launch.block_is_number:
        threads = text if text.isalnum() or (text.isidentifier() and text == block.expanded) else f"({text})"
    elif text.isidentifier():
        threads = f"{text}.x * {text}.y * {text}.z"
    else:
        return
    size = f"{threads} * sizeof({name})"
    given = launch.configuration[2].site.spelled if len(launch.configuration) > 2 else None
    if given or len(launch.configuration) == 2:
        edit = Edit(given, size) if given else insert(span.path, span.end, f", {size}")
        yield Fix(f"Give each thread one {name}", [edit], safe=False)
