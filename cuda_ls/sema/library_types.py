"""Types from the headers that are never read: the C and C++ libraries', and CUDA's."""

import re
from functools import cache

from cuda_ls.cuda.platforms import Platform
from cuda_ls.cuda.statuses import FAMILY_OF_TYPE
from cuda_ls.sema.context import Context
from cuda_ls.sema.data_models import builtin_types
from cuda_ls.sema.layout import POINTER_BYTES
from cuda_ls.sema.templates import arguments_of
from cuda_ls.sema.types import (
    HOLDERS,
    SIZE_T,
    UNSIGNED,
    VOID,
    Constant,
    Type,
    TypeKind,
    array_of,
    opaque,
    plain_struct,
    pointer_to,
)
from cuda_ls.syntax import tree

STD_ARRAY = "std::array"
"""The name of an array that is copied when it is passed, although we follow it as a pointer."""
_ALIASES = {
    **dict.fromkeys(("size_t", "uintptr_t", "uint64_t", "ulong"), "unsigned long"),
    **dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t", "int64_t", "clock_t", "time_t"), "long"),
    **dict.fromkeys(("uint32_t", "uint"), "unsigned int"),
    **dict.fromkeys(("uint16_t", "ushort"), "unsigned short"),
    **dict.fromkeys(("uint8_t", "byte"), "unsigned char"),
    **dict.fromkeys(("cuComplex", "cuFloatComplex", "cufftComplex"), "float2"),
    **dict.fromkeys(("cuDoubleComplex", "cufftDoubleComplex"), "double2"),
    **dict.fromkeys(("half", "nv_half"), "__half"),
    "nv_bfloat16": "__nv_bfloat16",
    "half2": "__half2",
    "nv_bfloat162": "__nv_bfloat162",
    "int32_t": "int",
    "int16_t": "short",
    "int8_t": "signed char",
    "cufftReal": "float",
    "cufftDoubleReal": "double",
    "__int8": "char",
    "__int16": "short",
    "__int32": "int",
    "__int64": "long long",
}
_WINDOWS_ALIASES = {
    **_ALIASES,
    **dict.fromkeys(
        ("size_t", "uintptr_t", "uint64_t", "SIZE_T", "UINT64", "ULONGLONG"), "unsigned long long"
    ),
    **dict.fromkeys(
        ("ssize_t", "ptrdiff_t", "intptr_t", "int64_t", "time_t", "INT64", "LONGLONG"), "long long"
    ),
    "DWORD": "unsigned long",
    "ULONG": "unsigned long",
    "LONG": "long",
    "UINT": "unsigned int",
    "WORD": "unsigned short",
    "BYTE": "unsigned char",
    "WCHAR": "wchar_t",
}
_VECTOR = re.compile(r"(u?)(char|short|int|long|longlong|float|double)([1-4])(?:_(?:16|32)a)?")
_STRUCTS = {
    "dim3": dict.fromkeys("xyz", UNSIGNED),
    "cudaExtent": dict.fromkeys(("width", "height", "depth"), SIZE_T),
    "cudaPitchedPtr": {"ptr": pointer_to(VOID), "pitch": SIZE_T, "xsize": SIZE_T, "ysize": SIZE_T},
}


@cache
def library_type(name: str, platform: Platform = Platform.LINUX) -> Type | None:
    """A type that is no template."""
    name = (_WINDOWS_ALIASES if platform is Platform.WINDOWS else _ALIASES).get(name, name)
    if builtin := builtin_types(platform).get(name):
        return builtin
    if family := FAMILY_OF_TYPE.get(name):
        return Type(TypeKind.STATUS, family.types[0], 4)
    if name in ("__half", "__nv_bfloat16"):
        return Type(TypeKind.HALF, name, 2)
    if name in ("__half2", "__nv_bfloat162"):
        return plain_struct(name, dict.fromkeys("xy", Type(TypeKind.HALF, name[:-1], 2)), 4)
    if name == "CUdeviceptr":
        return Type(TypeKind.POINTER, name, POINTER_BYTES, VOID)
    return plain_struct(name, _STRUCTS[name]) if name in _STRUCTS else _vector(name, platform)


def _vector(name: str, platform: Platform) -> Type | None:
    """`float4` and its kin."""
    if not (vector := _VECTOR.fullmatch(name)):
        return None
    base = vector[2].replace("longlong", "long long")
    element, count = builtin_types(platform).get(f"unsigned {base}" if vector[1] else base), int(vector[3])
    if not element or not element.size:
        return None
    alignment = 1 if count == 3 else min(element.size * count, 16)
    return plain_struct(name, dict.fromkeys("xyzw"[:count], element), alignment)


def library_instance(context: Context, name: tree.Name) -> Type | None:
    """What a name that the project does not declare means as a type, with its namespace and arguments."""
    if name.arguments is None:
        is_foreign = name.scope and name.scope.name not in ("", "std") and name.name not in FAMILY_OF_TYPE
        return None if is_foreign else library_type(name.name, context.item.macros.platform)
    if (name.scope and name.scope.name not in ("std", "thrust")) or name.name not in (
        "array",
        "complex",
        *HOLDERS,
    ):
        return None
    arguments = arguments_of(context, name)
    if not arguments or not isinstance(element := arguments[0], Type):
        return None
    if name.name == "array":
        array = array_of(element, arguments[-1].integer if isinstance(arguments[-1], Constant) else None)
        array.name = STD_ARRAY
        return array
    if name.name == "complex":
        pair = plain_struct(f"complex<{element.name}>", {"re": element, "im": element})
        pair.arguments = (element,)
        return pair
    return opaque(name.name, arguments)
