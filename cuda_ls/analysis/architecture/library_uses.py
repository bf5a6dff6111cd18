"""The program's uses of CUDA's own names, judged against the feature and removal tables."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from cuda_ls.analysis.architecture.compiled import instantiated, is_assembled
from cuda_ls.analysis.architecture.halves import has_half_in_signature
from cuda_ls.analysis.architecture.observer import Use, uses_in
from cuda_ls.analysis.memo import device_functions, for_each, functions
from cuda_ls.analysis.program import Program
from cuda_ls.cuda import removals
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.cuda.features import HALF_OPERATOR, Feature, feature_of, features_of_ptx
from cuda_ls.cuda.removals import Removal
from cuda_ls.cuda.toolkits import Toolkit
from cuda_ls.flow.observer import UseKind
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.unit import Unit
from cuda_ls.flow.values import Value
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.macros import parse_definition
from cuda_ls.syntax.scan import scan

_SOURCE_SUFFIXES = (".cu", ".c", ".cc", ".cpp", ".cxx")
_LITERAL = re.compile(r'R?"[^"]*"')
_MAX_FILES = 32
"""How many files are searched for a macro of a given name."""


class Owner(Enum):
    """Whose a name is."""

    CUDA = auto()
    LIKELY_CUDA = auto()
    """A header that we cannot see could redefine it, though few do."""
    UNKNOWN = auto()


def owner_of(program: Program, use: Use) -> Owner:
    main = next(item.file for item in program.host.items if program.host.is_own(item))
    is_part = not program.path.lower().endswith(_SOURCE_SUFFIXES)  # What its includer declares is unseen.
    if use.name == HALF_OPERATOR:
        has_own = any(_has_half_operator(variant.device) for variant in program.variants)
        return Owner.UNKNOWN if has_own or main.lacks_header or is_part else Owner.CUDA
    if use.kind in (UseKind.ASM, UseKind.FIELD, UseKind.KEYWORD):
        return Owner.CUDA
    macros = use.site.item.macros
    if macros.at(use.name, use.site.item.clock_at(use.site.span.start)):
        return Owner.UNKNOWN
    # Libraries and projects supply their own `atomicAdd` and `saturate`, as a matter of course.
    is_common = use.name.startswith("atomic") or (
        use.kind is UseKind.CALL and not use.name.startswith(("cu", "__"))
    )
    if is_common and (main.lacks_header or is_part):
        return Owner.UNKNOWN
    return Owner.CUDA if macros.complete and not is_part else Owner.LIKELY_CUDA


def _has_half_operator(unit: Unit) -> bool:
    return any(
        function.name.startswith("operator") and has_half_in_signature(function)
        for function in unit.functions
    )


def is_redefined_anywhere(program: Program, name: str) -> bool:
    """The project declares it, or makes a macro of it in some configuration."""
    paths = [program.path, *program.sources.mentioning(name, program.path)]
    return (
        bool(program.host.scope.find(name))
        or name in program.host.macros.history
        or any(
            parsed[0].name == name
            for path in paths[:_MAX_FILES]
            for directive in scan(program.sources.text(path)).directives
            if directive.kind == "define" and (parsed := parse_definition(directive.argument))
        )
    )


def feature_uses(program: Program) -> Iterator[tuple[str, Use, Feature]]:
    """Those that are certainly compiled, each with the feature's name for the user."""
    toolkit = program.target.toolkit
    for summary, use in (*_in_device_code(program), *_in_lambdas(program)):
        if use.kind is UseKind.ASM:
            features = features_of_ptx(_asm_literals(program, use))
            if features and is_assembled(program, summary, use):
                yield from ((name, use, feature) for name, feature in features)
        elif (
            (feature := _feature(use, toolkit))
            and summary in program.result(instantiated)
            and owner_of(program, use) is not Owner.UNKNOWN
        ):
            star = "*" if use.arguments and use.arguments[0].pointer else ""
            has_operand = feature.operand and use.kind is UseKind.CALL
            yield f"{use.name}({use.operand}{star})" if has_operand else use.name, use, feature


def _asm_literals(program: Program, use: Use) -> Iterator[str]:
    """As they are written: in the tree's text, a literal has lost its escapes and punctuation."""
    item = use.site.item
    text = item.parsed.expansion.text
    start = text.find(use.name, use.site.end)
    for literal in _LITERAL.finditer(text, start, start + len(use.name)) if start >= 0 else ():
        span = Site(item, *literal.span()).written
        yield program.sources.text(span.path)[span.start : span.end] if span else '"0"'


def _feature(use: Use, toolkit: Toolkit | None) -> Feature | None:
    pointer = use.arguments[0].pointer if use.arguments else None
    in_shared = bool(pointer and pointer.buffer and pointer.buffer.home is MemorySpace.SHARED)
    return feature_of(use.name, use.operand, in_shared, toolkit)


def _features(program: Program, summary: Summary) -> Iterator[tuple[Summary, Use]]:
    for use in uses_in(summary):
        if use.on_device and (use.kind is UseKind.ASM or _feature(use, program.target.toolkit)):
            yield summary, use


_in_device_code = for_each(device_functions)(_features)


@for_each(functions)
def _in_lambdas(program: Program, summary: Summary) -> Iterator[tuple[Summary, Use]]:
    if summary.has_device_lambda and summary.function.runs_on_host:
        yield from _features(program, summary)


def _may_be_gone(program: Program, summary: Summary) -> list[tuple[Summary, Use]]:
    uses = [] if summary.function.item.uncertain else uses_in(summary)
    return [(summary, use) for use in uses if use.name in _AFFECTED or "Symbol" in use.name]


_AFFECTED = {
    *removals.REMOVALS,
    *removals.CHANGED_ARGUMENTS,
    *removals.UNSYNCED_WARP_FUNCTIONS,
    "cudaDeviceSynchronize",
}
_gone_from_code = for_each(functions)(_may_be_gone)
_gone_from_device = for_each(device_functions)(_may_be_gone)


def library_uses(program: Program) -> Iterator[tuple[Use, bool]]:
    """Those of names that a toolkit may deprecate or remove, each with whether that must fail the build."""
    for summary, use in (*_gone_from_code(program), *_gone_from_device(program)):
        if (owner := owner_of(program, use)) is Owner.UNKNOWN:
            continue
        if use.name in removals.UNSYNCED_VOTES:  # They are still declared, and only ptxas rejects them.
            is_compiled = is_assembled(program, summary, use)
        else:
            is_compiled = summary in program.result(instantiated)
        yield use, is_compiled and owner is Owner.CUDA
    for item in program.host.items:
        for node in item.parsed.declarations if program.host.is_own(item) and not item.uncertain else ():
            type = node.type if isinstance(node, tree.VariableDecl) else None
            if (
                isinstance(type, tree.Name)
                and type.arguments
                and not type.scope
                and type.name in removals.REMOVALS
                and not program.host.scope.namespace(item.namespace).find(type.name)
            ):
                use = Use(UseKind.TEMPLATE, type.name, Site(item, type.start, type.start + len(type.name)))
                yield use, owner_of(program, use) is Owner.CUDA


def removal_of(program: Program, use: Use) -> tuple[str, Removal] | None:
    """With the words for what is gone."""
    name, arguments = use.name, use.arguments
    if name == "cudaDeviceSynchronize" and use.on_device and not use.on_host:
        is_gone = program.host.macros.is_defined("CUDA_FORCE_CDP1_IF_SUPPORTED") is False
        return (f"`{name}` in device code", removals.DEVICE_SYNCHRONIZE) if is_gone else None
    if "Symbol" in name and name.startswith("cuda"):
        position = symbol_position(name)
        if len(arguments) > position and isinstance(arguments[position].meaning, tree.Literal):
            return f"A string as the symbol of `{name}`", removals.STRING_SYMBOL
    if (change := removals.CHANGED_ARGUMENTS.get(name)) and _is_old(change, arguments):
        return f"`{name}` with {change.was.value} as argument {change.position + 1}", change.removal
    removal = removals.REMOVALS.get(name)
    if removal is None or (removal.arguments and len(arguments) not in removal.arguments):
        return None
    if name in ("texture", "surface") and use.kind is not UseKind.TEMPLATE:
        return None
    # With other arguments than numbers, a name without CUDA's prefix is found through their types.
    is_plain_function = use.kind is UseKind.CALL and not name.startswith("cu")
    takes_numbers = all(value.type.is_integer or value.type.kind is TypeKind.REAL for value in arguments)
    if is_plain_function and not (use.on_device and takes_numbers):
        return None
    has_count = removal.arguments and not is_plain_function
    return f"`{name}`" + (f" with {len(arguments)} arguments" if has_count else ""), removal


def symbol_position(function: str) -> int:
    """Which argument of `cudaMemcpyToSymbol` or one of its kin names the symbol."""
    return 0 if "ToSymbol" in function else 1


def _is_old(change: removals.ChangedArgument, arguments: tuple[Value, ...]) -> bool:
    if change.position >= len(arguments):
        return False
    value = arguments[change.position]
    if change.was is removals.OldArgument.DEVICE:
        return (
            value.type.is_integer or value.type.name == "CUdevice" or value.unseen_name == "cudaCpuDeviceId"
        )
    if change.was is removals.OldArgument.COUNT:
        return value.type.is_integer and value.constant != 0  # A zero is a null pointer too.
    return value.type.inner is not None and value.type.inner.is_integer
