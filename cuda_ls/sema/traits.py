"""The standard library's type traits and numeric limits, which decide many templates."""

from collections.abc import Callable

from cuda_ls.cuda import maths
from cuda_ls.sema.context import Context
from cuda_ls.sema.templates import arguments_of
from cuda_ls.sema.types import BOOL, INVALID, UNKNOWN, VOID, Argument, Constant, Type, TypeKind
from cuda_ls.syntax import tree

_INTEGRAL = (TypeKind.BOOL, TypeKind.SIGNED, TypeKind.UNSIGNED)
_PREDICATES: dict[str, Callable[[Type], bool]] = {
    "is_floating_point": lambda type: type.is_real,
    "is_integral": lambda type: type.kind in _INTEGRAL,
    "is_arithmetic": lambda type: type.is_real or type.kind in _INTEGRAL,
    "is_signed": lambda type: type.is_real or type.kind is TypeKind.SIGNED,
    "is_unsigned": lambda type: type.kind in (TypeKind.BOOL, TypeKind.UNSIGNED),
    "is_pointer": lambda type: type.kind is TypeKind.POINTER and not type.name,
    "is_void": lambda type: type.kind is TypeKind.VOID,
    "is_array": lambda type: type.kind is TypeKind.ARRAY,
    "is_const": lambda type: type.is_const,
    "is_reference": lambda type: type.kind is TypeKind.REFERENCE,
}
_TRANSFORMS: dict[str, Callable[[Type], Type]] = {
    "remove_const": lambda type: type.with_qualifiers(type.qualifiers & ~tree.CONST),
    "remove_cv": lambda type: type.unqualified,
    "remove_reference": lambda type: type.value_type,
    "remove_cvref": lambda type: type.value_type.unqualified,
    "remove_pointer": lambda type: type.inner if type.inner and type.kind is TypeKind.POINTER else type,
    "remove_extent": lambda type: type.inner if type.inner and type.kind is TypeKind.ARRAY else type,
    "decay": lambda type: type.value_type.decayed.unqualified,
}


def _trait(name: tree.Name, member: str, suffix: str) -> tuple[str, tree.Name] | None:
    """Of `is_same<A, B>::value` or `is_same_v<A, B>`: `is_same`, and the name that has the arguments."""
    if name.name == member and name.scope and name.scope.arguments:
        return name.scope.name, name.scope
    return (name.name.removesuffix(suffix), name) if name.arguments and name.name.endswith(suffix) else None


def _known_types(arguments: tuple[Argument, ...]) -> list[Type]:
    types = [argument for argument in arguments if isinstance(argument, Type)]
    is_known = len(types) == len(arguments) and not any(_holds_unseen(type) for type in types)
    return types if is_known else []


def _holds_unseen(type: Type) -> bool:
    return type.is_unseen or (type.inner is not None and _holds_unseen(type.inner))


def trait_value(context: Context, name: tree.Name) -> Constant | None:
    """For a name that the project does not declare."""
    trait, holder = _trait(name, "value", "_v") or ("", name)
    if trait != "is_same" and trait not in _PREDICATES:
        return None
    types = _known_types(arguments_of(context, holder))
    if trait == "is_same":
        return Constant(BOOL, int(types[0].exact_key == types[1].exact_key)) if len(types) == 2 else None
    return Constant(BOOL, int(_PREDICATES[trait](types[0]))) if len(types) == 1 else None


def trait_type(context: Context, name: tree.Name) -> Type | None:
    """For a name that the project does not declare. None if it is no trait."""
    trait, holder = _trait(name, "type", "_t") or ("", name)
    if trait not in _TRANSFORMS and trait not in ("conditional", "enable_if"):
        return None
    first, *rest = arguments_of(context, holder) or (UNKNOWN,)
    if trait in _TRANSFORMS:
        return _TRANSFORMS[trait](first) if isinstance(first, Type) else UNKNOWN
    if not isinstance(first, Constant):
        return UNKNOWN
    choices = rest if trait == "conditional" else [rest[0] if rest else VOID, INVALID]
    chosen = choices[not first.value] if len(choices) == 2 else UNKNOWN
    return chosen if isinstance(chosen, Type) else UNKNOWN


def numeric_limit(context: Context, name: tree.Name) -> Constant | None:
    """What `numeric_limits<T>::max()`, `min()` or `lowest()` gives."""
    if name.scope is None or name.scope.name != "numeric_limits" or name.name not in ("min", "max", "lowest"):
        return None
    type = next(iter(_known_types(arguments_of(context, name.scope))), UNKNOWN)
    if type.key in ("float", "double"):
        table, prefix = (
            (maths.FLOAT_CONSTANTS, "FLT") if type.key == "float" else (maths.DOUBLE_CONSTANTS, "DBL")
        )
        limit = table[f"{prefix}_{'MIN' if name.name == 'min' else 'MAX'}"]
        return Constant(type, -limit if name.name == "lowest" else limit)
    if type.kind not in (TypeKind.SIGNED, TypeKind.UNSIGNED) or not type.scalar_size:
        return None
    count = 1 << 8 * type.scalar_size
    lowest = -count // 2 if type.kind is TypeKind.SIGNED else 0
    return Constant(type, lowest + count - 1 if name.name == "max" else lowest)
