"""The types whose size is up to the platform.

`BUILTIN` has those of Linux. A key stands for a role: `long` is the type behind `int64_t` and `ptrdiff_t`.
Windows spells that one `long long`, and has a `long` of its own, which is as narrow as `int`. So `sizeof`
and the libraries' `size_t` have one key on both platforms.
"""

from cuda_ls.cuda.platforms import Platform
from cuda_ls.sema.arithmetic import wrapped
from cuda_ls.sema.types import BUILTIN, Type, TypeKind
from cuda_ls.syntax.items import Item
from cuda_ls.syntax.tree import Literal

_SIGNS = {"": TypeKind.SIGNED, "unsigned ": TypeKind.UNSIGNED}
_WINDOWS = {
    **BUILTIN,
    **{f"{sign}long": BUILTIN[f"{sign}long (32)"] for sign in _SIGNS},
    **{
        f"{sign}long long": Type(kind, f"{sign}long long", 8, key=f"{sign}long")
        for sign, kind in _SIGNS.items()
    },
    "long double": Type(TypeKind.REAL, "long double", 8),
    "wchar_t": Type(TypeKind.UNSIGNED, "wchar_t", 2),
}
_TYPES = {Platform.LINUX: BUILTIN, Platform.WINDOWS: _WINDOWS}


def builtin_types(platform: Platform) -> dict[str, Type]:
    """By the name that source code gives them."""
    return _TYPES[platform]


def builtin_type(name: str, item: Item) -> Type | None:
    return _TYPES[item.macros.platform].get(name)


def literal_type(node: Literal, item: Item) -> Type | None:
    """A number that is too large for `long` is a `long long`."""
    type = builtin_type(node.type, item)
    if type and type.key.endswith("long (32)") and isinstance(node.value, int):
        return type if wrapped(node.value, type) == node.value else builtin_type(f"{node.type} long", item)
    return type
