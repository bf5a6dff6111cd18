"""The values that fit the parameter at the cursor."""

import re
from collections.abc import Iterator

from cuda_ls.cuda import api, reference
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.values import Value
from cuda_ls.ide.completion.signatures import Callee
from cuda_ls.ide.completion.suggestion import Rank, Suggestion, of_entry, of_symbol
from cuda_ls.ide.index.cursor import Cursor
from cuda_ls.ide.index.library import Library
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.types import Type
from cuda_ls.syntax import tree

_SIDE_OF_HOME = {
    MemorySpace.HOST: "Host",
    MemorySpace.PINNED: "Host",
    MemorySpace.DEVICE: "Device",
    MemorySpace.CONSTANT: "Device",
    MemorySpace.MANAGED: "",
}
_SIDE_BY_CUSTOM = re.compile(
    r"""(?x) &? (?:\w+(?:\.|->))*
    (?: (?P<Device> d_ | dev | d[A-Z] | \w+_(?:d|dev|gpu)\b )
      | (?P<Host> h_ | host | h[A-Z] | \w+_(?:h|host|cpu)\b ) )"""
)


def for_parameter(library: Library, cursor: Cursor, callee: Callee) -> Iterator[Suggestion]:
    index, target = len(callee.bracket.separators), cursor.analysis.settings.target
    described = callee.entry or callee.symbol
    for signature in described.signatures if described else ():
        words = (
            re.findall(r"\w+", signature.parameters[index].partition("=")[0])
            if index < len(signature.parameters)
            else []
        )
        values = [value for word in words[:-1] for value in reference.enum_values(word)]
        if callee.symbol:
            yield from _library_enumerators(library, cursor, words[:-1])
        expected = _copy_kind(cursor, callee) if "cudaMemcpyKind" in words else None
        for entry in filter(None, map(reference.lookup, values)):
            if entry.kind != "error":  # What is passed as a status is nearly always a variable.
                yield of_entry(entry, target, Rank.EXPECTED if entry.name == expected else Rank.FITTING)
    for function in callee.functions if not library.cuda_only else ():
        type = function.node.parameters[index].type if index < len(function.node.parameters) else None
        if isinstance(type, tree.Name):
            yield from enumerators(Resolver(function.item, function.scope).type_of(type), type.qualified)
            for entry in filter(None, map(reference.lookup, reference.enum_values(type.name))):
                yield of_entry(entry, target, Rank.CUDA if entry.kind == "error" else Rank.FITTING)


def _library_enumerators(library: Library, cursor: Cursor, types: list[str]) -> Iterator[Suggestion]:
    for symbol in library.catalogs(cursor.analysis)[0].members("").values():
        if symbol.kind == "enumerator" and symbol.type in types:
            yield of_symbol(symbol.name, symbol, Rank.FITTING)


def enumerators(type: Type, written: str) -> Iterator[Suggestion]:
    if enum := type.enumeration:
        for name in enum.scope.names:
            yield Suggestion(f"{written}::{name}" if enum.is_scoped else name, "enumerator", Rank.FITTING)


def _copy_kind(cursor: Cursor, callee: Callee) -> str | None:
    known = api.lookup(callee.name)
    roles = dict(zip(known.roles if known else (), cursor.arguments(callee.bracket), strict=False))
    texts = [roles.get(api.ApiRole.SRC), roles.get(api.ApiRole.DST)]
    values = [seen.value or Value() for seen in cursor.look(*[text or "0" for text in texts]).operands] or [
        Value(),
        Value(),
    ]
    # The side that has no pointer is a symbol or an array.
    source, destination = (
        _side(text, value) if text else "Device" for text, value in zip(texts, values, strict=False)
    )
    if not any(texts):
        return None
    if "" in (source, destination):
        return "cudaMemcpyDefault"
    other = {"Host": "Device", "Device": "Host", None: None}
    source, destination = source or other[destination], destination or other[source]
    return f"cudaMemcpy{source}To{destination}" if source else None


def _side(text: str, value: Value) -> str | None:
    """Host or device, or empty for managed memory. An unknown pointer is judged by its name."""
    if value.pointer and value.pointer.buffer and value.pointer.buffer.home in _SIDE_OF_HOME:
        return _SIDE_OF_HOME[value.pointer.buffer.home]
    custom = _SIDE_BY_CUSTOM.match(text)
    return custom.lastgroup if custom else None
