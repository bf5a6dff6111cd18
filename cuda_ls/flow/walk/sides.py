"""Notes the names that are used on the side where they do not exist."""

from cuda_ls.cuda import cooperation, host_library
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.cuda.host_library import HOST_ONLY, HOST_ONLY_IN_STD
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.summary import CallSite, Crossing
from cuda_ls.flow.symbolic import THREAD_SYMBOLS
from cuda_ls.flow.walk.core import Walk
from cuda_ls.sema.entities import Function, Instance, Overloads
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import words_of
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE
from cuda_ls.syntax.scan import CUDA, DEVICE_CODE

_HOST_WORDS = HOST_ONLY | HOST_ONLY_IN_STD | {"throw", "try", "torch", "c10", "device_vector"}


def is_read_as_device_code(function: Function) -> bool:
    """A macro that we cannot see may stand for `__device__`, or only export it. The body tells which."""
    if (
        function.runs_on_device
        or UNSEEN_ATTRIBUTE not in function.attributes
        or "constexpr" in function.attributes
    ):
        return function.runs_on_device
    body = function.item.parsed.expansion.text[function.node.body_start : function.node.end]
    names = words_of(body)
    named = [function.scope.find(name) for name in names]
    callees = [entity.functions for entity in named if isinstance(entity, Overloads)]
    if DEVICE_CODE.search(body) or any(
        all(not callee.runs_on_host and not callee.is_kernel for callee in group) for group in callees
    ):
        return True
    return not (
        CUDA.search(body)
        or names & _HOST_WORDS
        or any(not any(callee.may_run_on_device for callee in group) for group in callees)
    )


def _side(walk: Walk) -> str | None:
    """None for code that may be compiled for both, or for neither."""
    context = walk.frame.context
    function = context.function
    if function is None or walk.doubts or function.item.uncertain or function.is_ambiguous:
        return None
    if function.node.name.scope and function.owner is None and function not in _declared(function):
        return None  # A method of a class that we cannot see, where its qualifiers and its other members are.
    if context.on_device:
        return None if context.on_host else "device"
    # A lambda may be the device's, through a macro that we cannot see.
    return None if function.may_run_on_device or walk.region.is_doubtful else "host"


def _declared(function: Function) -> list[Function]:
    overloads = function.scope.names.get(function.name)
    return overloads.functions if isinstance(overloads, Overloads) else []


def note_call(walk: Walk, function: Function, call: CallSite) -> None:
    side, kind = _side(walk), None
    if side is None or function.is_ambiguous or function.item.uncertain:
        return
    if function.is_kernel:
        kind = "kernel call"
    elif side == "host" and not function.runs_on_host and UNSEEN_ATTRIBUTE not in function.attributes:
        kind = "device function"
    elif side == "device" and not function.may_run_on_device and (function.node.body or not function.owner):
        kind = "host function"
    if kind:
        walk.summary.crossings.append(Crossing(kind, function.name, call.name_site, function.site, function))


def note_launch(walk: Walk, candidates: list[Instance], site: Site) -> None:
    functions = [each.function for each in candidates]
    is_plain = [
        not (function.is_kernel or UNSEEN_ATTRIBUTE in function.attributes or function.item.uncertain)
        for function in functions
    ]
    if functions and all(is_plain) and _side(walk):
        first = functions[0]
        walk.summary.crossings.append(Crossing("plain launch", first.name, site, first.site, first))


def note_variable(walk: Walk, variable: StoredVariable, node: tree.Name) -> None:
    """A global. The compiler may let device code use the value of a constant one."""
    attributes = variable.node.attributes if variable.node else {}
    if (
        walk.on_device
        and variable.buffer
        and variable.buffer.home is MemorySpace.HOST
        and variable.type.element.kind not in (TypeKind.OPAQUE, TypeKind.UNKNOWN)
        and not attributes.keys() & {"constexpr", UNSEEN_ATTRIBUTE}
        and ("const" not in attributes or variable.type.kind is TypeKind.ARRAY)
        and not variable.site.item.uncertain
        and _side(walk) == "device"
    ):
        walk.summary.crossings.append(Crossing("host variable", node.name, walk.site(node), variable.site))


def note_library_name(walk: Walk, node: tree.Name) -> None:
    """A name that the program does not declare."""
    name, scope = node.name, node.scope.qualified if node.scope else ""
    if walk.on_device:
        is_host = (scope in ("", "std") and name in host_library.HOST_ONLY) or (
            scope == "std" and name in host_library.HOST_ONLY_IN_STD
        )
        if is_host and _side(walk) == "device":
            walk.summary.crossings.append(Crossing("host library", node.qualified, walk.site(node)))
    elif (
        not scope
        and (name in THREAD_SYMBOLS or name in cooperation.BLOCK_BARRIERS or name in _DEVICE_ONLY)
        and _side(walk) == "host"
    ):
        walk.summary.crossings.append(Crossing("device library", name, walk.site(node)))


_DEVICE_ONLY = cooperation.MASKED | {
    f"atomic{name}" for name in ("Add", "Sub", "Max", "Min", "CAS", "Exch", "Inc")
}
