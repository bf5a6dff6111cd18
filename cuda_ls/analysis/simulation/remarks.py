"""What is wrong with a file's `assume` and `launch` comments, and the comment to offer for a kernel."""

from collections.abc import Iterator
from difflib import get_close_matches

from cuda_ls.analysis.program import Program
from cuda_ls.machine.inputs.witnesses import BrokenAssumption as BrokenAssumption
from cuda_ls.sema.entities import Function
from cuda_ls.sema.library_names import THREAD_VARIABLES, library_constant
from cuda_ls.sema.library_types import library_type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.remarks import ASSUME, LAUNCH, Remark, condition_of, launch_of, remarks_above, remarks_in
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.errors import unknown_value
from cuda_ls.text.source import Span

_VERBS = (ASSUME, LAUNCH, "ignore", "ignore-file", "ignore_file")
_BUILT_IN = (*THREAD_VARIABLES, "warpSize", "true", "false", "nullptr", "NULL", "this")
_LAUNCH_FORM = "write it as `launch <<<8, 256>>> n = 2000, x[n]`"


def faulty_remarks(program: Program) -> Iterator[tuple[Span, str]]:
    units = {program.host, *(variant.device for variant in program.variants)}
    items = [item for unit in units for item in unit.items if unit.is_own(item)]
    remarks = remarks_in(items[0].file) if items else []
    if not any(remark.verb not in _VERBS[2:] for remark in remarks):
        return
    functions = {
        remark: instance.function
        for unit in units
        for instance in unit.roots()
        for verb in (ASSUME, LAUNCH)
        for remark in remarks_above(instance.function.site, verb)
        if instance.function.node.body
    }
    for remark in remarks:
        is_compiled = any(not any(a <= remark.span.start < b for a, b in item.file.skipped) for item in items)
        if is_compiled and (problem := _problem(program, remark, functions.get(remark))):
            yield remark.span, problem


def _problem(program: Program, remark: Remark, function: Function | None) -> str:
    if remark.verb not in _VERBS:
        meant = get_close_matches(remark.verb, (ASSUME, LAUNCH), n=1)  # Else it may be prose about cuda-ls.
        return f"`{remark.verb}` is unknown; write `{meant[0]}`" if meant else ""
    if remark.verb not in (ASSUME, LAUNCH):
        return ""
    if function is None or (remark.verb == LAUNCH and not function.is_kernel):
        kind = "kernel" if remark.verb == LAUNCH else "function"
        return f"it must stand just above the definition of a {kind}"
    if remark.verb == LAUNCH:
        return _launch_problem(program, remark, function)
    parsed = condition_of(remark, function.item)
    if parsed is None:
        return "`assume` takes one condition, as in `assume n % 4 == 0`"
    if isinstance(parsed[1], tree.Assign):
        return "it assigns where it should compare, with `==`"
    return _unknown_name(function, [parsed[1]])


def _launch_problem(program: Program, remark: Remark, kernel: Function) -> str:
    launch = launch_of(remark, kernel.name, kernel.item)
    if launch is None:
        return _LAUNCH_FORM
    parameters = {each.name: each for each in kernel.node.parameters}
    for name, _ in launch.values + launch.lengths:
        if name not in parameters:
            return _unknown("parameter", name, list(parameters))
    has_instance = any(
        summary.function.site.span == kernel.site.span
        and summary.instance
        and not summary.instance.is_generic
        for summary in program.kernels
    )
    required = [each for each in kernel.template if not each.default and not each.is_pack]
    given = launch.kernel.arguments
    if len(given or ()) < len(required) and (given is not None or not has_instance):
        return (
            f"give the template's arguments first, as in `launch <{_example_arguments(kernel)}> <<<8, 256>>>`"
        )
    return _unknown_name(kernel, [*launch.shape, *(node for _, node in launch.values + launch.lengths)])


def _unknown_name(function: Function, nodes: list[tree.Node]) -> str:
    own = [each.name for each in function.node.parameters] + [each.name for each in function.template]
    pending = [] if function.item.file.lacks_header else list(nodes)
    for node in pending:
        if isinstance(node, tree.Name) and node.scope is None:
            name = node.name
            is_known = name in own or name in _BUILT_IN or library_constant(name) or library_type(name)
            if not is_known and function.scope.find(name) is None:
                return _unknown("name", name, own)
        elif isinstance(node, tree.Member):
            pending.append(node.owner)
        else:
            pending += node.arguments if isinstance(node, tree.Call) else tree.children(node)
    return ""


def _unknown(kind: str, name: str, known: list[str]) -> str:
    return str(unknown_value(kind, name, known)) if known else f"unknown {kind} `{name}`"


def _example_arguments(kernel: Function) -> str:
    return ", ".join("float" if each.is_type else "32" for each in kernel.template if not each.default)


def launch_remark(kernel: Function) -> Edit | None:
    """For the user to fill in. None if the kernel has one, or a macro defines it."""
    source = kernel.site.source
    if kernel.site.spelled is None or next(remarks_above(kernel.site, LAUNCH), None):
        return None
    head = Site(kernel.item, 0, 1).span.start if len(kernel.item.parsed.declarations) == 1 else None
    if head is None or source.text[source.line_start(head) : head].strip():
        return None
    arguments = f"<{_example_arguments(kernel)}> " if kernel.template else ""
    comment = f"{source.indent_at(head)}// cuda-ls: launch {arguments}<<<8, 256>>>{source.newline}"
    return insert(source.path, source.line_start(head), comment)
