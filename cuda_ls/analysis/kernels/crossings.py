"""Names that are used on the wrong side, in the compilation for the side that uses them."""

import re
from collections.abc import Iterator

from cuda_ls.analysis.architecture.halves import has_half_in_signature
from cuda_ls.analysis.certainty import Certainty
from cuda_ls.analysis.kernels.sides import Crossing, CrossingKind, crossings_in
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.surroundings import is_evaluated_in_place
from cuda_ls.cuda import maths, reference
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.walk.sides import result_may_name_side, unseen_result
from cuda_ls.sema.entities import Function, Overloads
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax.masking import MACRO_NAME

_IN_DEVICE_CODE = (CrossingKind.HOST_FUNCTION, CrossingKind.HOST_VARIABLE, CrossingKind.HOST_LIBRARY)
_IN_HOST_CODE = (CrossingKind.DEVICE_FUNCTION, CrossingKind.DEVICE_LIBRARY)
_QUALIFIER_LIKE = re.compile(
    rf"\b(?:{MACRO_NAME}(?=\s+\w)"
    r"|__(?!(?:global|device|host|forceinline|noinline|inline|launch_bounds)__)\w+__\b"
    r"|consteval\b)"
)
_ONLY_QUALIFIERS = re.compile(r"(?=[^;{}]*__(?:global|device|host)__)[^;{}]*")
_HEAD_STARTS = re.compile(r"[;{}]")
_EMITTED_ON_USE = frozenset({"inline", "static", "__forceinline__", "__inline__"})


def crossings(program: Program) -> Iterator[tuple[Crossing, Certainty]]:
    if not program.host.macros.current("__CUDACC__"):
        return  # For the host compiler, CUDA's headers define the qualifiers away.
    for summaries, on_device in ((program.host_code, False), (program.device_code, True)):
        for summary in summaries:
            if summary.is_damaged or (
                summary.instance and summary.instance.is_generic and summary.function.owner
            ):
                continue
            for crossing in crossings_in(summary):
                if (
                    crossing.kind not in (_IN_HOST_CODE if on_device else _IN_DEVICE_CODE)
                    and is_evaluated_in_place(crossing.site, program)
                    and not _may_be_another(program, summary, crossing)
                    and not _has_unseen_qualifier(crossing.function)
                    and not _has_unseen_side(summary, crossing)
                    and not any(map(_has_switched_qualifier, (summary.function, crossing.function)))
                ):
                    yield crossing, _certainty(program, summary, crossing)


def _certainty(program: Program, summary: Summary, crossing: Crossing) -> Certainty:
    """nvcc refuses only what it compiles: a header's includers decide that, and so do a template's users."""
    is_compiled = program.path.lower().endswith((".cu", ".cuh"))
    if summary.instance and summary.instance.is_generic:
        is_compiled = False
    elif crossing.kind in _IN_DEVICE_CODE and summary not in program.result(_run_by_kernels):
        function = summary.function
        is_compiled &= not (
            function.owner or function.template or _EMITTED_ON_USE & function.attributes.keys()
        )
    return Certainty.CERTAIN if is_compiled else Certainty.LIKELY


def _run_by_kernels(program: Program) -> set[Summary]:
    kernels = [kernel for kernel in program.kernels if kernel.instance and not kernel.instance.is_generic]
    return {summary for kernel in kernels for summary in program.called_by(kernel)}


def _has_unseen_qualifier(function: Function | None) -> bool:
    """This reads the text, because the tree drops some macros of a head, as in `MACRO auto f()`."""
    if function is None:
        return False
    text = function.item.parsed.expansion.text
    start = max(text.rfind(end, 0, function.node.start) for end in ";{}") + 1
    parameters = {parameter.name for parameter in function.template}
    return any(
        word not in parameters and function.scope.find(word) is None
        for word in _QUALIFIER_LIKE.findall(text, start, function.node.name.start)
    )


def _has_unseen_side(summary: Summary, crossing: Crossing) -> bool:
    """What stands for a result may name the side too. With a launch that is likely, however it is spelled."""
    callee = crossing.function
    if callee and crossing.kind is CrossingKind.PLAIN_LAUNCH and unseen_result(callee):
        return True
    return result_may_name_side(summary.function) or (callee is not None and result_may_name_side(callee))


def _has_switched_qualifier(function: Function | None) -> bool:
    """Its head has a qualifier under an `#if`, which a switch of the build that we do not see may turn on."""
    if function is None:
        return False
    file, name = function.item.file, function.site.span.start
    code = file.scan.code
    return any(
        end <= name
        and _ONLY_QUALIFIERS.fullmatch(code, start, end)
        and not _HEAD_STARTS.search(code, end, name)
        for start, end in file.skipped
    )


def _may_be_another(program: Program, summary: Summary, crossing: Crossing) -> bool:
    """The name may stand for something that we do not see, or did not choose."""
    name, function, owner = crossing.name, crossing.function, summary.function.owner
    is_member = function is not None and function.owner is not None
    if owner and not is_member and any(part.kind is TypeKind.OPAQUE for part in _bases(owner)):
        return True
    if crossing.kind in (CrossingKind.HOST_LIBRARY, CrossingKind.DEVICE_LIBRARY):
        return "::" not in name and (not program.host.macros.complete or crossing.site.item.file.lacks_header)
    if function is None or not crossing.calls_other_side:
        return False
    if _has_namesake(program, function):
        return True
    if name.startswith("operator"):  # CUDA's headers, which we do not read, have overloads of their own.
        return name.removeprefix("operator").strip(" []") in ("new", "delete") or has_half_in_signature(
            function
        )
    if name.startswith("__") or name in maths.KEEP_INTEGERS or reference.lookup(name) is not None:
        return True
    return not is_member and _may_have_unseen_overload(program, summary, crossing)


def _bases(type: Type) -> Iterator[Type]:
    for base in type.record.bases if type.record else ():
        yield base
        yield from _bases(base)


def _has_namesake(program: Program, function: Function) -> bool:
    """An overload with as many parameters runs on the other side, and the compiler may choose that one."""
    scope: Scope | None = function.owner.record.scope if function.owner and function.owner.record else None
    members = [member for member in scope.names.values() if isinstance(member, Overloads)] if scope else []
    others = [other for member in members for other in member.functions] if scope else program.host.functions
    return any(
        other.name == function.name
        and len(other.node.parameters) == len(function.node.parameters)
        and (other.runs_on_device, other.runs_on_host) != (function.runs_on_device, function.runs_on_host)
        for other in others
    )


def _may_have_unseen_overload(program: Program, summary: Summary, crossing: Crossing) -> bool:
    """A header is missing, or an argument has a type that may bring its own overloads."""
    call = next((call for call in summary.calls if call.name_site == crossing.site), None)
    types = [value.type.inner or value.type for value, _ in call.arguments] if call else []
    return bool(types) and (
        not program.host.macros.complete or any(type.kind is TypeKind.OPAQUE for type in types)
    )
