"""The types and values of the libraries' variables, constants, functions and methods."""

from cuda_ls.cuda import api, maths
from cuda_ls.cuda.statuses import family_of_constant
from cuda_ls.sema.arithmetic import common_type
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.types import (
    BOOL,
    BUILTIN,
    DOUBLE,
    FLOAT,
    SIZE_T,
    UNKNOWN,
    Argument,
    Constant,
    Type,
    TypeKind,
    pointer_to,
    proxy_to,
    reference_to,
)

THREAD_VARIABLES = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_TYPED_POINTERS = ("data_ptr", "data", "const_data_ptr", "mutable_data_ptr")


def library_constant(name: str) -> Constant | None:
    """Such as `INT_MAX`, `M_PI` or `cudaSuccess`."""
    if name in maths.DOUBLE_CONSTANTS:
        return Constant(DOUBLE, maths.DOUBLE_CONSTANTS[name])
    if name in maths.FLOAT_CONSTANTS:
        return Constant(FLOAT, maths.FLOAT_CONSTANTS[name])
    if name in maths.INTEGER_CONSTANTS:
        value, type = maths.INTEGER_CONSTANTS[name]
        return Constant(BUILTIN[type], value)
    if family := family_of_constant(name):
        return Constant(library_type(family.types[0]) or UNKNOWN, 0 if name == family.success else None)
    return None


def variable_type(name: str) -> Type:
    if name in THREAD_VARIABLES:
        return library_type("dim3") or UNKNOWN
    constant = library_constant(name)
    return constant.type if constant else UNKNOWN


def function_result(name: str, written: tuple[Argument, ...], arguments: list[Type]) -> Type:
    explicit = written[0] if written and isinstance(written[0], Type) else None
    if (known := api.lookup(name)) and known.family:
        return library_type(known.family.types[0]) or UNKNOWN
    if name in maths.RESULT_TYPES or name.startswith("make_"):
        return library_type(maths.RESULT_TYPES.get(name) or name.removeprefix("make_")) or UNKNOWN
    if name == "declval" and explicit:
        return explicit
    return _result_by_arguments(name, [explicit] if explicit else arguments) if arguments else UNKNOWN


def _result_by_arguments(name: str, arguments: list[Type]) -> Type:
    first = arguments[0]
    if name in maths.KEEP_INTEGERS:
        return common_type(first, arguments[-1])
    if name in maths.OVERLOADED:
        common = common_type(first, first if name in maths.INTEGER_SECOND_ARGUMENT else arguments[-1])
        return (
            DOUBLE if common is not UNKNOWN and any(type.is_integer for type in (first, common)) else common
        )
    if name.removesuffix("f") in maths.OVERLOADED or name in maths.FLOAT_INTRINSICS:
        return FLOAT
    if name in maths.SAME_AS_SECOND_ARGUMENT and len(arguments) > 1:
        return arguments[1].unqualified
    if name in ("move", "forward"):
        return first.value_type
    if name == "raw_pointer_cast" and (element := first.inner or first.contained):
        return pointer_to(element)
    return (
        first.inner.unqualified if first.inner and (name == "__ldg" or name.startswith("atomic")) else UNKNOWN
    )


def method_result(owner: Type, name: str, written: tuple[Argument, ...]) -> Type:
    """Of a tensor, a container or a smart pointer."""
    if name in _TYPED_POINTERS and written and isinstance(written[0], Type):
        return pointer_to(written[0])
    element = owner.contained or owner.inner
    if element is None:
        return UNKNOWN
    if name in ("data", "begin", "end") and owner.name.startswith("device_"):
        return proxy_to(element)
    if name in ("data", "get", "begin", "end"):
        return pointer_to(element)
    if name in ("at", "front", "back") and owner.kind is not TypeKind.POINTER:
        return reference_to(element)
    return {"size": SIZE_T, "empty": BOOL}.get(name, UNKNOWN)
