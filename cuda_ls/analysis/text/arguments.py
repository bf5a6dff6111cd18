"""Calls and launches whose arguments no declaration of the function can take."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import Cursor
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.text.bindings import Bound, bound_items, is_certainly_compiled, searched
from cuda_ls.analysis.text.hidden_declarations import may_declare_function
from cuda_ls.analysis.text.missing_arguments import Gap, is_number, is_refused, likeliest_gap
from cuda_ls.cuda import libraries
from cuda_ls.cuda import reference as library
from cuda_ls.cuda.declared_names import STD, SYSTEM, Reach, is_global, is_reserved, sections
from cuda_ls.cuda.removals import CHANGED_ARGUMENTS, REMOVALS
from cuda_ls.sema.binder import Reference
from cuda_ls.sema.context import Typed
from cuda_ls.sema.entities import Function, Overloads
from cuda_ls.sema.item_binder import class_of
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.templates import generic_arguments, parameter_types, substituted
from cuda_ls.sema.types import UNKNOWN, ClassScope, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site

_ANY_NUMBER = 1 << 16
_TYPE = re.compile(r"[^=]*[ *](?=\w)")
"""What stands before a parameter's name."""


class WrongCount(NamedTuple):
    call: Cursor
    counts: range
    declared: Site | None = None
    gap: Gap | None = None


class WrongType(NamedTuple):
    call: Cursor
    argument: Site
    given: Type
    wanted: str
    declared: Site | None = None


def wrong_calls(program: Program) -> Iterator[tuple[WrongCount | WrongType, bool]]:
    """Each with whether it is certain, as it is if no header is missing."""
    for bound in program.result(bound_items):
        is_closed = bound.reach is not Reach.ANYTHING and bound.is_in_source
        for reference, wrong in bound.once(_mismatches):
            if _is_plain(bound, reference, wrong.call) and not _has_rivals(bound, reference, is_closed):
                yield wrong, is_closed


def _mismatches(bound: Bound) -> list[tuple[Reference, WrongCount | WrongType]]:
    found = []
    for reference in bound.bindings.references:
        if reference.call and (wrong := _mismatch(bound, reference, Cursor(bound.item, reference.call))):
            found.append((reference, wrong))
    return found


def _mismatch(bound: Bound, reference: Reference, call: Cursor) -> WrongCount | WrongType | None:
    given = [bound.bindings.types.get(argument.node, Typed(UNKNOWN)) for argument in call.arguments]
    node, entity = reference.node, reference.entity
    if isinstance(entity, Overloads):
        return _of_project(reference, call, entity.functions, given)
    is_plain = isinstance(node, tree.Name) and node.scope is None and reference.member is None
    return _of_library(call, node.name, given) if entity is None and is_plain else None


def _of_library(call: Cursor, name: str, given: list[Typed]) -> WrongCount | WrongType | None:
    """Never too many arguments: each toolkit adds overloads with more."""
    lists = _library_parameters(name)
    if not lists:
        return None
    required = [sum("=" not in each and "..." not in each for each in own) for own in lists]
    if len(given) < min(required):
        return WrongCount(call, range(min(required), max(map(len, lists)) + 1))
    # A default argument hides one that is left out, but then the others land on the wrong parameters.
    if len(lists) == 1 and (
        name in sections()[SYSTEM] or (name.startswith("cudaMem") and "Symbol" not in name)
    ):
        for argument, typed, parameter in zip(call.arguments, given, lists[0], strict=False):
            if (typed.type.name == "cudaStream_t" and "cudaMemcpyKind" in parameter) or (
                "*" in parameter and is_number(typed)
            ):
                return WrongType(call, argument.site, typed.type, _TYPE.findall(parameter)[0].strip())
    return None


def _library_parameters(name: str) -> list[tuple[str, ...]]:
    """Of each overload, for a function of CUDA's or C's that has not changed."""
    if name in REMOVALS or name in CHANGED_ARGUMENTS or not is_global(name) or is_reserved(name):
        return []
    entry = library.lookup(name) or libraries.scopes("c")[""].get(name)
    return (
        [signature.parameters for signature in entry.signatures] if entry and entry.kind == "function" else []
    )


def _of_project(
    reference: Reference, call: Cursor, functions: list[Function], given: list[Typed]
) -> WrongCount | WrongType | None:
    count = len(given)

    def distance(function: Function) -> int:
        counts = _counts(function)
        return max(counts.start - count, count - counts[-1], 0)

    function = min(functions, key=distance)
    if not distance(function) and len(functions) > 1:
        return None
    instance = substituted(function, generic_arguments(function.template))
    types = parameter_types(Resolver(call.item, reference.scope), instance)
    parameters = list(zip(function.node.parameters, types, strict=False))
    if distance(function):
        is_one_short = count + 1 == _counts(function).start
        gap = likeliest_gap(call, given, parameters, reference.scope) if is_one_short else None
        return WrongCount(call, _counts(function), function.site, gap)
    for argument, typed, (parameter, type) in zip(call.arguments, given, parameters, strict=False):
        if is_refused(typed, type):
            declared = Site(function.item, parameter.start, parameter.end)
            return WrongType(call, argument.site, typed.type.decayed, str(type.value_type.decayed), declared)
    return None


def _counts(function: Function) -> range:
    least = min(_required(*each) for each in ((function.node, function.item), *function.prototypes))
    return range(least, _ANY_NUMBER if function.node.is_variadic else len(function.node.parameters) + 1)


def _required(node: tree.FunctionDecl, item: Item) -> int:
    """By the text, since the tree lacks a default in braces."""
    text, ends = item.parsed.expansion.text, [each.type.start for each in node.parameters[1:]]
    pairs = zip(node.parameters, [*ends, node.body_start if node.body else node.end], strict=False)
    has_default = [bool(each.initial) or "=" in text[each.type.start : end] for each, end in pairs]
    return [*has_default, True].index(True)


def _is_plain(bound: Bound, reference: Reference, call: Cursor) -> bool:
    """Each argument is one, and is there in every build."""
    context = Resolver(bound.item, reference.scope)
    for argument in call.arguments:
        if any(isinstance(part.node, tree.Damaged | tree.PackExpansion) for part in argument.walk()):
            return False
        name = (argument.callee or argument).node
        if isinstance(name, tree.Name) and not (name.scope or context.lookup(name) or is_global(name.name)):
            word = name.name
            if word.isupper() or word in bound.unit.macros.history or not word.isidentifier():
                return False
        # The grammar may cut `f<a, b>(c)` at its comma.
        if argument.operator == "<":
            return False
    return is_certainly_compiled(call.site)


def _has_rivals(bound: Bound, reference: Reference, is_closed: bool) -> bool:
    """Other functions of that name may take the call. We do not follow every way in which C++ finds them."""
    name, entity = reference.node.name, reference.entity
    own = entity.functions if isinstance(entity, Overloads) else []
    if not own:
        scopes = searched(reference.scope)
        is_hidden = any(scope.borrowed or set(scope.unseen) - {STD} or _has_base(scope) for scope in scopes)
        is_open = (is_hidden or not is_closed) and not name.startswith(("cuda", "__"))
    elif owner := own[0].owner:
        declared = class_of(owner)
        is_open = declared is None or bool(declared.node.bases or declared.specializations)
    else:
        is_private = own[0].is_kernel or "static" in own[0].attributes
        uses_unseen = any(each != STD for scope in searched(reference.scope) for each in scope.unseen)
        is_open = is_global(name) or name in sections()[STD]
        is_open |= not is_private and (uses_unseen or not is_closed)
    is_method = bool(own and own[0].owner)
    is_open |= not is_method and any(each.name == name and each not in own for each in bound.unit.functions)
    return is_open or any(each.item.uncertain for each in own) or may_declare_function(bound, name)


def _has_base(scope: Scope) -> bool:
    return isinstance(scope, ClassScope) and scope.owner.record is not None and bool(scope.owner.record.bases)
