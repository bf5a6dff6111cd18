"""Template argument deduction: from a call's arguments, from a class's, and for `auto`."""

from cuda_ls.sema.context import Context, Typed
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.templates import Parameters, bind
from cuda_ls.sema.types import (
    INVALID,
    SIZE_T,
    UNKNOWN,
    Argument,
    Constant,
    Pack,
    Type,
    TypeKind,
    argument_key,
    opaque,
    reference_to,
)
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item
from cuda_ls.syntax.tree import Derivation

_AUTO = "auto"


class Deduction:
    """Fills in the parameters that patterns give away."""

    def __init__(self, context: Context, names: list[str]) -> None:
        self._context = context
        self.found: dict[str, Argument | None] = dict.fromkeys(names)
        self.has_conflict = False

    def from_call(self, pattern: tree.Node, argument: Typed) -> None:
        if not (isinstance(pattern, tree.Derived) and pattern.kind is Derivation.REFERENCE):
            if not (argument.is_null and isinstance(pattern, tree.Derived)):
                self.match(pattern, argument.type.decayed.unqualified)
            return
        inner = pattern.inner
        is_forwarding = pattern.is_rvalue and self._parameter(inner) and not _qualifiers(inner)
        is_known_lvalue = argument.is_lvalue and argument.type is not UNKNOWN
        self.match(inner, reference_to(argument.type) if is_forwarding and is_known_lvalue else argument.type)

    def match(self, pattern: tree.Node, actual: Argument) -> None:
        if isinstance(actual, Type) and _qualifiers(pattern):
            actual = actual.with_qualifiers(actual.qualifiers & ~_qualifiers(pattern))
        if name := self._parameter(pattern):
            self._assign(name, actual)
        elif isinstance(pattern, tree.Name) and pattern.arguments and isinstance(actual, Type):
            self.match_all(pattern.arguments, _instance_named(pattern.name, actual).arguments)
        elif isinstance(pattern, tree.Derived) and isinstance(actual, Type):
            self._match_derived(pattern, actual)

    def match_all(self, patterns: list[tree.Node], arguments: tuple[Argument, ...]) -> None:
        flat = flattened(arguments)
        for position, pattern in enumerate(patterns):
            if isinstance(pattern, tree.PackExpansion):
                rest = flat[position:]
                self.match(pattern.pattern, UNKNOWN if UNKNOWN in rest else Pack(rest))
            elif position < len(flat):
                self.match(pattern, flat[position])

    def _match_derived(self, pattern: tree.Derived, actual: Type) -> None:
        if pattern.kind is Derivation.ELABORATED:
            self.match(pattern.inner, actual)
        elif pattern.kind is Derivation.REFERENCE:
            self.match(pattern.inner, actual.value_type)
        elif actual.inner:
            self.match(pattern.inner, actual.inner)
            if pattern.length and actual.length is not None:
                self.match(pattern.length, Constant(SIZE_T, actual.length))

    def _parameter(self, pattern: tree.Node) -> str | None:
        is_bare = isinstance(pattern, tree.Builtin) or (isinstance(pattern, tree.Name) and not pattern.scope)
        name = pattern.name if isinstance(pattern, (tree.Builtin, tree.Name)) and is_bare else None
        return name if name in self.found else None

    def _assign(self, name: str, actual: Argument) -> None:
        earlier = self.found[name]
        if earlier is None or earlier is UNKNOWN:
            self.found[name] = actual
        elif actual is not UNKNOWN:
            self.has_conflict |= argument_key(earlier) != argument_key(actual)
            if isinstance(earlier, Type) and isinstance(actual, Type):
                self._context.listener.on_same_type(earlier, actual)


def _qualifiers(pattern: tree.Node) -> tree.Qualifiers:
    return pattern.qualifiers if isinstance(pattern, tree.Specifier) else tree.UNQUALIFIED


def _instance_named(name: str, type: Type) -> Type:
    """The type itself or, as C++ allows, the base of it that a pattern names."""
    bases = type.record.bases if type.record and type.name != name else ()
    return next((base for base in bases if base.name == name), type)


def flattened(arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
    return tuple(
        inner
        for argument in arguments
        for inner in (argument.arguments if isinstance(argument, Pack) else (argument,))
    )


def deduce_auto(context: Context, pattern: tree.Node, initializer: Typed) -> Type:
    """The type of `auto x`, `const auto &x` or `auto *x`, which is deduced as a template's parameter is."""
    deduction = Deduction(context, [_AUTO])
    deduction.from_call(pattern, initializer)
    scope = Scope(context.scope)
    scope.names[_AUTO] = deduction.found[_AUTO] or UNKNOWN
    return context.elsewhere(context.item, scope).type_of(pattern)


def match_exactly(
    context: Context,
    parameters: Parameters,
    patterns: list[tree.Node],
    arguments: tuple[Argument, ...],
    place: tuple[Item, Scope],
) -> tuple[Argument, ...] | bool:
    """The parameters' arguments that turn the patterns, which stand at `place`, into `arguments`.

    False if there are none, and True if we cannot tell.
    """
    deduction = Deduction(context, [parameter.name for parameter in parameters])
    deduction.match_all(patterns, arguments)
    if deduction.has_conflict or None in deduction.found.values():
        return False
    own = tuple(argument or UNKNOWN for argument in deduction.found.values())
    inside = context.elsewhere(place[0], bind(parameters, own, place[1]))
    expected = flattened(tuple(inside.template_argument(pattern) for pattern in patterns))
    if INVALID in expected:
        return False
    if any(isinstance(argument, Type) and argument.is_unseen for argument in expected):
        return True
    actual = flattened(arguments)
    # Only defaults may be left out of a specialisation's arguments, and a pack has none.
    if len(expected) != len(actual) and any(isinstance(argument, Pack) for argument in arguments):
        return False
    pairs = zip(expected, actual, strict=False)
    return own if all(argument_key(first) == argument_key(second) for first, second in pairs) else False


def unique_arguments(parameters: Parameters) -> tuple[Argument, ...]:
    """Made-up ones that equal nothing else. A pattern that takes another's is at least as general."""
    made: list[Argument] = []
    for position, parameter in enumerate(parameters):
        argument: Argument = Constant(SIZE_T, 2**40 + position)
        if parameter.is_type:
            argument = opaque(f"unique {position}")
            argument.kind = TypeKind.RECORD
        made.append(Pack((argument, argument)) if parameter.is_pack else argument)
    return tuple(made)
