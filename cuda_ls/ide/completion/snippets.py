"""Snippets in LSP's syntax, written with the names, the types and the error check of the code around them."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial

from cuda_ls.analysis.errors.check_probes import MESSAGE, Checker
from cuda_ls.analysis.errors.checkers import Checkers
from cuda_ls.cuda.statuses import RUNTIME
from cuda_ls.ide.completion.suggestion import Details, Rank, Suggestion
from cuda_ls.ide.index.cursor import Cursor
from cuda_ls.ide.index.library import Library
from cuda_ls.rules.errors.check_macro import define_macro, may_add_directives
from cuda_ls.sema.calls import THIS
from cuda_ls.sema.entities import Function, Overloads, Variable
from cuda_ls.sema.scopes import Entity
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax.items import Site
from cuda_ls.text.edits import Edit

_INDEX = "blockIdx.x * blockDim.x + threadIdx.x"
_KERNEL = f"""__global__ void ${{1:name}}(${{2:float *data}}, int ${{3:n}}) {{
\tint ${{4:i}} = {_INDEX};
\tif ($4 < $3) {{
\t\t$0
\t}}
}}"""
_GRID_STRIDE = f"""for (${{1:int}} ${{2:i}} = {_INDEX}; $2 < ${{3:n}}; $2 += blockDim.x * gridDim.x) {{
\t$0
}}"""


def _literal(text: str) -> str:
    return re.sub(r"[$}\\]", r"\\\g<0>", text)


def snippets(library: Library, cursor: Cursor, visible: dict[str, Entity]) -> Iterator[Suggestion]:
    """For the start of a statement or a declaration."""
    context = cursor.sight.context
    if context.function is None:
        yield _snippet("kernel", partial(Details, "a kernel with one thread an element", snippet=_KERNEL))
    elif context.on_device:
        yield _snippet(
            "grid-stride loop", partial(Details, "covers any size with any grid", snippet=_GRID_STRIDE)
        )
    else:
        checked = partial(_checked, cache(partial(_check, library, cursor)))
        kernels: list[Function | None] = [
            function
            for entity in visible.values()
            if isinstance(entity, Overloads)
            for function in entity.functions[:1]
            if function.is_kernel
        ]
        for kernel in kernels or [None]:
            label = f"launch {kernel.name}" if kernel else "launch"
            yield _snippet(label, partial(checked, "a checked launch", _launch(kernel), "cudaGetLastError()"))
        pointers = {
            name: entity.type.inner
            for name, entity in visible.items()
            if isinstance(entity, Variable)
            and name != THIS
            and entity.type.kind is TypeKind.POINTER
            and entity.type.inner
        }
        for name, element in pointers.items():
            call = f"cudaMalloc(&{name}, ${{1:n}}{_times_sizeof(name, element)})"
            yield _snippet(f"cudaMalloc {name}", partial(checked, "a checked allocation", "", call))
        call = "cudaMalloc(&$2, ${3:n} * sizeof($1))"
        yield _snippet(
            "cudaMalloc new pointer",
            partial(checked, "a checked allocation", "${1:float} *${2:d_data} = nullptr;\n", call),
        )


def _snippet(label: str, details: partial[Details]) -> Suggestion:
    return Suggestion(label, "snippet", Rank.SNIPPET, details)


def _times_sizeof(name: str, element: Type) -> str:
    if element.kind is TypeKind.VOID:
        return ""
    spelled = (
        element.spelled.expanded if element.spelled else str(element) if element.is_integer else f"*{name}"
    )
    return f" * sizeof({_literal(spelled)})"


def _launch(kernel: Function | None) -> str:
    names = (
        [parameter.name if parameter.name.isidentifier() else "_" for parameter in kernel.node.parameters]
        if kernel
        else ["arguments"]
    )
    arguments = ", ".join(f"${{{index}:{name}}}" for index, name in enumerate(names, 4))
    return f"{kernel.name if kernel else '${1:kernel}'}<<<${{2:blocks}}, ${{3:threads}}>>>({arguments});\n"


def _checked(
    check: Callable[[], tuple[Checker | None, list[Edit]]], detail: str, before: str, call: str
) -> Details:
    checker, edits = check()
    if checker is None:
        return Details(detail, snippet=f"{before}if ({call} != cudaSuccess) {{\n\t$0\n}}")
    extra = [argument.replace(MESSAGE, f'"{call.partition("(")[0]}"') for argument in checker.extra]
    return Details(
        detail, snippet=f"{before}{checker.name}({', '.join([call, *extra])});$0", edits=tuple(edits)
    )


def _check(library: Library, cursor: Cursor) -> tuple[Checker | None, list[Edit]]:
    """Uses the project's check macro, or adds one as a fix would. None if the file cannot take one."""
    assert cursor.item
    site, context = Site(cursor.item, 0, 0), cursor.sight.context
    program = cursor.analysis.program_at_hand
    key = Checker, program.path, context.returns.key, cursor.item.clock_at(cursor.item.start)
    if key not in library.until_saved:
        library.until_saved[key] = program.result(Checkers).best(RUNTIME, site, context, "")
    if isinstance(checker := library.until_saved[key], Checker):
        return checker, []
    if not may_add_directives(program, site):
        return None, []
    name, edits = define_macro(program, RUNTIME, site, False)
    return Checker(name, ()), edits
