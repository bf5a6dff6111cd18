"""Notes, during the walk, the names that are used on the side where they do not exist."""

from enum import Enum, auto
from typing import NamedTuple

from cuda_ls.cuda import cooperation, host_library
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.observer import Observer, Position
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.symbolic import THREAD_SYMBOLS, Buffer
from cuda_ls.sema.entities import Function, Overloads, Variable
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE

_DEVICE_ONLY = {
    *THREAD_SYMBOLS,
    *cooperation.BLOCK_BARRIERS,
    *cooperation.MASKED,
    *(f"atomic{name}" for name in ("Add", "Sub", "Max", "Min", "CAS", "Exch", "Inc")),
}


class CrossingKind(Enum):
    """The first five say what is used on the other side."""

    HOST_FUNCTION = auto()
    HOST_VARIABLE = auto()
    HOST_LIBRARY = auto()
    DEVICE_FUNCTION = auto()
    DEVICE_LIBRARY = auto()
    KERNEL_CALL = auto()
    """A kernel is called without a launch."""
    PLAIN_LAUNCH = auto()
    """A function that is no kernel is launched."""
    KERNEL_RESULT = auto()
    """A kernel returns a value."""


class Crossing(NamedTuple):
    """A name used on the side, or in the way, that its declaration rules out."""

    kind: CrossingKind
    name: str
    site: Site
    declared: Site | None = None
    function: Function | None = None

    @property
    def calls_other_side(self) -> bool:
        return self.kind in (CrossingKind.HOST_FUNCTION, CrossingKind.DEVICE_FUNCTION)


class _Crossings(list[Crossing]):
    pass


class _Side(Enum):
    HOST = auto()
    DEVICE = auto()


def crossings_in(summary: Summary) -> list[Crossing]:
    found = list(summary.facts(_Crossings)) if summary.has_facts(_Crossings) else []
    function, context = summary.function, summary.context
    may_be_void = (TypeKind.VOID, TypeKind.UNKNOWN, TypeKind.OPAQUE)
    if function.is_kernel and context and context.returns.kind not in may_be_void:
        found.append(Crossing(CrossingKind.KERNEL_RESULT, function.name, function.site))
    return found


class SidesObserver(Observer):
    def on_call(self, walk: Position, function: Function, call: CallSite) -> None:
        side = _side(walk)
        if side is None or function.is_ambiguous or function.item.uncertain:
            return
        if function.is_kernel:
            kind = CrossingKind.KERNEL_CALL
        elif side is _Side.HOST and not function.runs_on_host and UNSEEN_ATTRIBUTE not in function.attributes:
            kind = CrossingKind.DEVICE_FUNCTION
        elif (
            side is _Side.DEVICE
            and not function.may_run_on_device
            and (function.node.body or not function.owner)
        ):
            kind = CrossingKind.HOST_FUNCTION
        else:
            return
        _note(walk, Crossing(kind, function.name, call.name_site, function.site, function))

    def on_launch(self, walk: Position, candidates: list[Function], site: Site) -> None:
        may_be_kernel = any(
            function.is_kernel or UNSEEN_ATTRIBUTE in function.attributes or function.item.uncertain
            for function in candidates
        )
        if candidates and not may_be_kernel and _side(walk):
            first = candidates[0]
            _note(walk, Crossing(CrossingKind.PLAIN_LAUNCH, first.name, site, first.site, first))

    def on_global(self, walk: Position, variable: Variable, storage: Buffer | None, name: tree.Name) -> None:
        """The compiler may let device code use the value of a constant, so those are left out."""
        attributes = variable.node.attributes if variable.node else {}
        if (
            walk.on_device
            and storage
            and storage.home is MemorySpace.HOST
            and variable.type.element.kind not in (TypeKind.OPAQUE, TypeKind.UNKNOWN)
            and not attributes.keys() & {"constexpr", UNSEEN_ATTRIBUTE}
            and ("const" not in attributes or variable.type.kind is TypeKind.ARRAY)
            and not (variable.type.element.kind is TypeKind.POINTER and variable.type.element.is_const)
            and not variable.site.item.uncertain
            and _side(walk) is _Side.DEVICE
        ):
            _note(walk, Crossing(CrossingKind.HOST_VARIABLE, name.name, walk.site(name), variable.site))

    def on_library_name(self, walk: Position, name: tree.Name) -> None:
        scope = name.scope.qualified if name.scope else ""
        if walk.on_device:
            if host_library.is_host_only(scope, name.name) and _side(walk) is _Side.DEVICE:
                _note(walk, Crossing(CrossingKind.HOST_LIBRARY, name.qualified, walk.site(name)))
        elif not scope and name.name in _DEVICE_ONLY and _side(walk) is _Side.HOST:
            _note(walk, Crossing(CrossingKind.DEVICE_LIBRARY, name.name, walk.site(name)))


def _note(walk: Position, crossing: Crossing) -> None:
    walk.summary.facts(_Crossings).append(crossing)


def _side(walk: Position) -> _Side | None:
    """None for code that may be compiled for both sides, or for neither."""
    context = walk.context
    function = context.function
    if function is None or walk.doubts or function.item.uncertain or function.is_ambiguous:
        return None
    if function.node.name.scope and function.owner is None and function not in _declared(function):
        return None  # It is a method of a class that we cannot see, and the class holds its qualifiers.
    if context.on_device:
        return None if context.on_host else _Side.DEVICE
    # A lambda may be device code, through a macro that we cannot see.
    return None if function.may_run_on_device or walk.region.is_doubtful else _Side.HOST


def _declared(function: Function) -> list[Function]:
    overloads = function.scope.names.get(function.name)
    return overloads.functions if isinstance(overloads, Overloads) else []
