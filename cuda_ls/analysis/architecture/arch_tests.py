"""Tests of `__CUDA_ARCH__` that make the host and the device disagree."""

import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.unit import Unit
from cuda_ls.sema.entities import Function
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.macros import parse_definition
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.syntax.scan import Directive
from cuda_ls.text.source import Span

_MACRO = re.compile(r"\b__CUDA_ARCH__\b")
_BRACKET_OR_WORD = re.compile(r"[(){};]|\w+")
_OPENS_BLOCK = {"", "if", "else", "for", "while", "do", "switch", "case", "default", "try", "catch"}
_PREFIXED_NAME = re.compile(r"(?:(\.|->|::)\s*)?(\w+)")
_NUMBER_OR_TYPE = re.compile(
    r"[\d\s()*+/<uUlL-]+|(?:unsigned |long )*(?:float|double|int|long|short|char|half|__half)\d?"
)


class DisagreementKind(Enum):
    HOST_CODE = auto()
    """The test stands in a host function."""
    SIGNATURE = auto()
    """It decides a kernel's parameters."""
    SHARED_NAME = auto()
    """It decides a macro, a type or a constant that host code uses."""


class Disagreement(NamedTuple):
    kind: DisagreementKind
    test: Span
    name: str
    user: Function


def disagreements(program: Program) -> Iterator[Disagreement]:
    files = {item.file.source.path: item.file for item in program.host.items}
    tests = [(file, *test) for file in files.values() for test in _tests(file)]
    if not tests:
        return
    hosts = [summary for summary in program.host_code if not summary.function.may_run_on_device]
    kernels = [summary.function for summary in program.kernels]
    for file, directive, end in tests:
        path = file.source.path
        found = _MACRO.search(directive.argument)
        assert found
        test = Span(path, directive.argument_start + found.start(), directive.argument_start + found.end())
        host = next((summary for summary in hosts if _extent(summary.function).contains(test)), None)
        if host:
            if _is_own_statement(host.function, test) and not _tells_sides_apart(file, directive):
                yield Disagreement(DisagreementKind.HOST_CODE, test, host.function.name, host.function)
        elif kernel := next(
            (function for function in kernels if _extent(function, head_only=True).contains(test)), None
        ):
            if _parameters(program.host, kernel) not in (None, _parameter_text(kernel)):
                yield Disagreement(DisagreementKind.SIGNATURE, test, kernel.name, kernel)
        else:
            yield from _shared_names(program, file, Span(path, directive.start, end), test, hosts, kernels)


def _is_own_statement(function: Function, test: Span) -> bool:
    """It is in no lambda or local class, which may be device code by a macro that we cannot see."""
    body = Site(function.item, function.node.body_start, function.node.end).span
    heads: list[str] = []  # For each open bracket, the first word of the statement that opened it.
    first_word = ""
    for token in _BRACKET_OR_WORD.findall(function.item.file.scan.code, body.start, test.start):
        if token in "({":
            heads.append(first_word)
            first_word = first_word if token == "(" else ""
        elif token in ")}" and heads:
            opener = heads.pop()
            first_word = opener if token == ")" else ""
        else:
            first_word = "" if token == ";" else first_word or token
    return _OPENS_BLOCK.issuperset(heads)


def _tells_sides_apart(file: Inclusion, test: Directive) -> bool:
    """It allows for the host: it hides host code from the device pass, or gives that pass a stand-in."""
    if not test.kind.endswith("def") and "defined" not in IDENTIFIER.findall(test.argument):
        return False
    end = next(directive.start for directive in file.scan.directives if directive.start > test.start)
    names = IDENTIFIER.findall(file.scan.code, test.end, end)
    is_for_host = not any(low == test.end for low, _ in file.skipped)
    has_intrinsic = any(name.startswith("__") and not name.endswith("__") for name in names)
    return is_for_host or not names or has_intrinsic


def _tests(file: Inclusion) -> Iterator[tuple[Directive, int]]:
    """The first test of the macro in each `#if` group, and where the group ends."""
    groups: list[Directive | None] = []
    for directive in file.scan.directives:
        if directive.kind.startswith("if"):
            groups.append(None)
        if not groups:
            continue
        if (
            directive.kind.startswith(("if", "elif"))
            and not any(groups)
            and _MACRO.search(directive.argument)
        ):
            groups[-1] = directive
        if (
            directive.kind == "endif"
            and (test := groups.pop())
            and not any(low <= test.start < high for low, high in file.skipped)
        ):
            yield test, directive.end


def _extent(function: Function, head_only: bool = False) -> Span:
    node = function.node
    return Site(function.item, node.start, node.body_start if head_only else node.end).span


def _parameter_text(function: Function) -> list[str]:
    text = function.item.parsed.expansion.text
    return [
        "".join(text[parameter.type.start : parameter.start].split())
        for parameter in function.node.parameters
    ]


def _parameters(unit: Unit, kernel: Function) -> list[str] | None:
    twins = [function for function in unit.functions if function.is_kernel and function.name == kernel.name]
    return _parameter_text(twins[0]) if len(twins) == 1 else None


def _shared_names(
    program: Program, file: Inclusion, group: Span, test: Span, hosts: list[Summary], kernels: list[Function]
) -> Iterator[Disagreement]:
    for name in sorted(_differing_macros(program, file, group) | _differing_declarations(program, group)):
        names = {name} | {
            declared
            for item in program.host.items
            for declared, text in _declarations(item)
            if name in _words(item, text)
        }
        kernel = next((function for function in kernels if _mentions(function, names, head_only=True)), None)
        users = (
            summary.function
            for summary in hosts
            if _mentions(summary.function, names, own={local.name for local in summary.locals})
        )
        host = next(users, None)
        if user := kernel or host:
            kind = DisagreementKind.SIGNATURE if kernel else DisagreementKind.SHARED_NAME
            yield Disagreement(kind, test, name, user)
            return


def _differing_macros(program: Program, file: Inclusion, group: Span) -> set[str]:
    bodies: dict[str, set[str]] = {}
    for directive in file.scan.directives:
        if (
            directive.kind == "define"
            and group.start < directive.start < group.end
            and (parsed := parse_definition(directive.argument))
        ):
            macro = parsed[0]
            if macro.parameters is None and _NUMBER_OR_TYPE.fullmatch(macro.body or ""):
                bodies.setdefault(macro.name, set()).add(macro.body or "")
    return {
        name
        for name, found in bodies.items()
        if len(found) > 1 and program.host.macros.current(name) != program.device.macros.current(name)
    }


def _differing_declarations(program: Program, group: Span) -> set[str]:
    def declared(unit: Unit) -> set[tuple[str, str]]:
        items = [
            item
            for item in unit.items
            if item.file.source.path == group.path and item.start < group.end and group.start < item.end
        ]
        return {pair for item in items for pair in _declarations(item)}

    host, device = declared(program.host), declared(program.device)
    return {name for name, _ in device - host} & {name for name, _ in host}


def _declarations(item: Item) -> Iterator[tuple[str, str]]:
    """The name of each type and constant, and the text that decides its layout or value."""

    def text(*nodes: tree.Node | None) -> str:
        return " ".join(
            word
            for node in nodes
            if node
            for word in item.parsed.expansion.text[node.start : node.end].split()
        )

    for node in item.parsed.declarations:
        if isinstance(node, tree.Alias):
            yield node.name, text(node.type)
        elif (
            isinstance(node, tree.VariableDecl)
            and node.attributes.keys() & {"const", "constexpr"}
            and not node.attributes.keys() & {"__device__", "__constant__"}
        ):
            yield node.name, text(node.initial)
        elif isinstance(node, tree.Record) and node.name:
            members = [
                member.statement if isinstance(member, tree.Maybe) else member for member in node.members
            ]
            variables = [member for member in members if isinstance(member, tree.VariableDecl)]
            yield (
                node.name.name,
                " ; ".join(text(field.type) for field in variables if "static" not in field.attributes),
            )
            yield from (
                (field.name, text(field.initial)) for field in variables if "static" in field.attributes
            )
            yield from (
                (name.name, text(value))
                for member in members
                if isinstance(member, tree.Enum)
                for name, value in member.members
            )
        elif isinstance(node, tree.Enum):
            yield from ((name.name, text(value)) for name, value in node.members)


def _words(item: Item, text: str) -> set[str]:
    """Those of a declaration's deciding text, and the macros that may have written it."""
    return (
        {*IDENTIFIER.findall(text), *(item.macros.history.keys() & item.parsed.expansion.names)}
        if text
        else set()
    )


def _mentions(
    function: Function, names: set[str], head_only: bool = False, own: Collection[str] = ()
) -> bool:
    """With `head_only`, in its parameters: launch bounds may depend on the arch. `own` names its locals."""
    item, node = function.item, function.node
    span = Site(
        item, node.name.end if head_only else node.start, node.body_start if head_only else node.end
    ).span
    text = item.file.scan.code[span.start : span.end]
    return any(name in text for name in names) and any(
        name in names and (prefix == "::" or not (prefix or name in own))
        for prefix, name in _PREFIXED_NAME.findall(text)
    )
