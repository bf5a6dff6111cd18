"""Compares what Python passes to a kernel with the kernel's parameters."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.embedded.dtypes import BOOL, FLOAT64, INT32, INT64
from cuda_ls.embedded.values import Address, Array, Dtype, Given, Launch, Library, Scalar, Term, Value
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.types import Type, TypeKind

_POINTER = Dtype("uint", 8)
_KINDS = {TypeKind.SIGNED: "int", TypeKind.UNSIGNED: "uint", TypeKind.REAL: "float", TypeKind.HALF: "float"}
_FLOATING = ("float", "bfloat", "complex")


class PythonLaunches:
    """Those that the end of the file stands for, by the offset of the kernel's name."""

    def __init__(self, program: Program) -> None:
        self.host = ""
        self.launches: dict[int, Launch] = {}

    def declare(self, host: str, launches: dict[int, Launch]) -> None:
        self.host, self.launches = host, launches


class Kind(Enum):
    COUNT = auto()
    HOST_ARRAY = auto()
    ELEMENT = auto()
    ARRAY_FOR_NUMBER = auto()
    NUMBER_FOR_POINTER = auto()
    REFUSED = auto()
    """The library takes no number of Python's own."""
    NUMBER = auto()


class Mismatch(NamedTuple):
    kind: Kind
    launch: Launch
    kernel: Instance
    position: int = 0
    passed: Dtype | None = None
    wanted: Dtype | None = None


def mismatches(program: Program) -> Iterator[Mismatch]:
    for offset, launch in program.result(PythonLaunches).launches.items():
        kernel = _kernel(program, offset, launch)
        if kernel is None or (types := kernel.parameter_types) is None:
            continue
        if len(types) != len(launch.arguments):
            yield Mismatch(Kind.COUNT, launch, kernel)
            continue
        for index, (given, type) in enumerate(zip(launch.arguments, types, strict=True)):
            is_pointer = type.kind is TypeKind.POINTER
            found = _for_pointer(launch, given, type) if is_pointer else _for_number(launch, index, types)
            if found:
                yield Mismatch(found[0], launch, kernel, index, *found[1:])


def _kernel(program: Program, offset: int, launch: Launch) -> Instance | None:
    """With arguments that do not fit, C++ finds no kernel, where Python goes by the name alone."""
    kernels = [
        program.kernel_of(each)
        for each in program.launches
        if each.name_site.span[:2] == (program.path, offset)
    ]
    if not any(kernels):
        kernels = [each for each in program.kernels if each.function.name == launch.kernel]
    kernel = kernels[0] if len(kernels) == 1 else None
    if kernel is None or kernel.function.is_ambiguous or kernel.function.item.parsed.has_error:
        return None
    # A hole may stand for any number of parameters.
    has_hole = any(not parameter.name for parameter in kernel.function.node.parameters) and any(
        type.is_unseen for type in (kernel.instance and kernel.instance.parameter_types) or ()
    )
    return None if has_hole or not kernel.instance or kernel.instance.is_generic else kernel.instance


def _dtype(type: Type) -> Dtype | None:
    if type.kind is TypeKind.BOOL:
        return BOOL
    kind = "bfloat" if type.key == "__nv_bfloat16" else _KINDS.get(type.kind)
    return Dtype(kind, type.size) if kind and type.size else None


_Found = tuple[Kind, Dtype | None, Dtype | None] | None


def _for_pointer(launch: Launch, given: Given, type: Type) -> _Found:
    array = given.value.array if isinstance(given.value, Address) else given.value
    if not isinstance(array, Array):
        passed = _passed(launch.library, given.value)
        is_null = isinstance(array, Term) and array.value == 0
        is_address = (
            passed is None or is_null or (passed.size == _POINTER.size and passed.kind not in _FLOATING)
        )
        return None if is_address else (Kind.NUMBER_FOR_POINTER, passed, None)
    if array.is_on_host:
        return Kind.HOST_ARRAY, array.dtype, None
    element = type.inner.element if type.inner else None
    leaves = {_dtype(leaf) for leaf in (element and element.leaves) or ()}
    if not element or not array.dtype or len(leaves) != 1 or (wanted := leaves.pop()) is None:
        return None
    passed = Dtype("float", array.dtype.size // 2) if array.dtype.kind == "complex" else array.dtype
    if _is_alike(passed, wanted) or (not array.has_default_dtype and _may_be_pun(passed, wanted, element)):
        return None
    if array.dtype.kind == "complex" and wanted.kind == "float":
        wanted = Dtype("complex", 2 * wanted.size)
    return Kind.ELEMENT, array.dtype, wanted


def _is_alike(first: Dtype, second: Dtype) -> bool:
    """The sign changes no bit."""
    return first == second or (first.size == second.size and not {first.kind, second.kind} & set(_FLOATING))


def _may_be_pun(passed: Dtype, wanted: Dtype, element: Type) -> bool:
    """Bytes hold anything, 16-bit integers stand in for halves, and vectors of integers move any data."""
    is_half = passed.size == wanted.size == 2 and not {passed.kind, wanted.kind} <= set(_FLOATING)
    is_packed = element.record is not None and wanted.kind not in _FLOATING
    return Dtype("uint", 1) in (passed, wanted) or Dtype("int", 1) in (passed, wanted) or is_half or is_packed


def _passed(library: Library, value: Value) -> Dtype | None:
    if isinstance(value, Scalar):
        return value.dtype
    if isinstance(value, Address) or (isinstance(value, Array) and value.is_on_host is False):
        return _POINTER
    if isinstance(value, Term) and value.type is int:
        return INT32 if library is Library.TORCH else INT64
    return FLOAT64 if isinstance(value, Term) and value.type is float else None


def _for_number(launch: Launch, index: int, types: list[Type]) -> _Found:
    value = launch.arguments[index].value
    passed, wanted = _passed(launch.library, value), _dtype(types[index])
    if passed is None or wanted is None:
        return None
    if isinstance(value, Array | Address):
        return None if _is_alike(passed, wanted) else (Kind.ARRAY_FOR_NUMBER, passed, wanted)
    if launch.library is Library.PYCUDA and isinstance(value, Term):
        return Kind.REFUSED, passed, wanted
    number = (
        value.term.value if isinstance(value, Scalar) else value.value if isinstance(value, Term) else None
    )
    is_moved = (
        launch.library is Library.PYCUDA and passed.size > wanted.size and _moves_next(launch, index, types)
    )
    is_right = _is_alike(passed, wanted) or (_survives(passed, wanted, number) and not is_moved)
    return None if is_right else (Kind.NUMBER, passed, wanted)


def _survives(passed: Dtype, wanted: Dtype, number: float | None) -> bool:
    """The kernel gets the first bytes of what is passed. For a wider integer, those are its low ones."""
    if passed.size < wanted.size:
        return False
    if {passed.kind, wanted.kind} & set(_FLOATING):
        return number == 0
    return number is None or -(2 ** (8 * wanted.size - 1)) <= number < 2 ** (8 * wanted.size)


def _moves_next(launch: Launch, index: int, types: list[Type]) -> bool:
    """PyCUDA packs the arguments as a struct, so one that is too wide may push the next from its place."""
    passed = [_passed(launch.library, given.value) for given in launch.arguments[: index + 2]]
    ends = [0, 0]
    for dtype, type in zip(passed, types, strict=False):
        if dtype is None or not type.size:
            return False
        starts = [-(-end // size) * size for end, size in zip(ends, (dtype.size, type.size), strict=True)]
        ends = [starts[0] + dtype.size, starts[1] + type.size]
    return starts[0] != starts[1]
