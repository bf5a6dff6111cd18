"""Our own descriptions of the libraries, which serve the editor where no header is installed.

Each text file of this folder holds the `rows` of one library. A section, such as `[cub::BlockScan device]`,
gives their scope and side; `::` is the global scope, and `a|b` stands for two. A row is a C++ declaration,
or `macro NAME(parameters)`. `namespace a : b` uses `b`, and bare names after an `enum` are its values. A type
such as `T` or `InputIt` stands for a template's parameter that is deduced, and a variable that is `auto`
may have members of its own.
"""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple, cast

from cuda_ls.cuda.catalog import Kind, Side, Signature, Symbol
from cuda_ls.cuda.rows import Row, rows


class _Library(NamedTuple):
    headers: str
    """A pattern for those that declare it, or include one that does."""
    sign: str
    """A pattern for code that uses it."""
    page: str = ""


_TORCH = r"(?:torch|ATen|c10)/.*"
_BLAS = r"ATen/cuda/CUDA(?:Context|Blas)\w*\.h"
_NVIDIA = "https://docs.nvidia.com/"
_CCCL = "https://nvidia.github.io/cccl/"
LIBRARIES = {
    "c": _Library("", ""),
    "runtime": _Library("", ""),
    "std": _Library(rf"[a-z_]+|bits/.*|(?:thrust|cub|cuda|cutlass|cute)/.*|{_TORCH}", r"std::"),
    "driver": _Library(
        rf"cuda(?:[A-Z]\w*)?\.h|{_BLAS}|c10/cuda/.*", r"cu[A-Z]|CU[a-z]", f"{_NVIDIA}cuda/cuda-driver-api/"
    ),
    "cooperative_groups": _Library(r"cooperative_groups(?:\.h|/.*)", r"cooperative_groups"),
    "wmma": _Library(r"mma\.h", r"nvcuda|wmma::"),
    "libcu": _Library(r"(?:cuda|thrust|cub)/.*", r"cuda::", _CCCL),
    "cub": _Library(r"(?:.*/)?cub/.*", r"cub::", _CCCL),
    "thrust": _Library(r"thrust/.*", r"thrust::", _CCCL),
    "cublas": _Library(rf"cublas\w*\.h|cusolver\w*\.h|{_BLAS}", r"cublas|CUBLAS", f"{_NVIDIA}cuda/cublas/"),
    "cublas_lt": _Library(rf"cublasLt\.h|{_BLAS}", r"cublasLt|CUBLASLT", f"{_NVIDIA}cuda/cublas/"),
    "cufft": _Library(r"cufft\w*\.h", r"cufft|CUFFT", f"{_NVIDIA}cuda/cufft/"),
    "curand": _Library(r"curand\w*\.h", r"curand|CURAND", f"{_NVIDIA}cuda/curand/"),
    "nccl": _Library(r"nccl\.h", r"nccl", f"{_NVIDIA}deeplearning/nccl/user-guide/docs/"),
    "cudnn": _Library(r"cudnn\w*\.h", r"cudnn|CUDNN", f"{_NVIDIA}deeplearning/cudnn/"),
    "cutlass": _Library(r"(?:cutlass|cute)/.*", r"cutlass::"),
    "nvtx": _Library(r"nvtx3/.*|nvToolsExt\w*\.h", r"nvtx"),
    "torch": _Library(_TORCH, r"(?:torch|at|c10)::|TORCH_|AT_DISPATCH", "https://pytorch.org/cppdocs/"),
}

_AS_MEMBER: dict[Kind, Kind] = {"function": "method", "variable": "field"}
_TEMPLATE = re.compile(r"template <(.*?)> ")
_SCOPE = re.compile(r"(namespace|struct|enum)( class)? (\w+)(?: : (.*))?")
_ALIAS = re.compile(r"using (?:(\w+) = (.*)|(.*::(\w+)))")
_DECLARATOR = re.compile(r"(?:static )?(.*?)\b(operator(?:\[\]|->|\*)|\w+)(?:(\[\w+\])|\((.*)\))?")


def included(headers: Iterable[str]) -> frozenset[str]:
    """The libraries that a file with these headers can use."""
    names = ["", *headers]
    return frozenset(
        name for name, library in LIBRARIES.items() if any(map(re.compile(library.headers).fullmatch, names))
    )


def used_in(code: str) -> frozenset[str]:
    return frozenset(name for name, library in LIBRARIES.items() if re.search(rf"\b(?:{library.sign})", code))


class Described:
    """The catalog of some libraries."""

    def __init__(self, libraries: frozenset[str]) -> None:
        self._libraries = [name for name in LIBRARIES if name in libraries]

    def members(self, scope: str) -> Mapping[str, Symbol]:
        return _members(tuple(self._libraries), scope)


@lru_cache(256)
def _members(libraries: tuple[str, ...], scope: str) -> dict[str, Symbol]:
    return {name: symbol for each in libraries for name, symbol in scopes(each).get(scope, {}).items()}


def _text_of(file: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), file), encoding="ascii") as stream:
        return stream.read()


@cache
def ranks() -> dict[str, int]:
    """The commonest names of real projects, from 0 on. `benchmarks/library_names.py` counts them."""
    return {name: rank for rank, name in enumerate(_text_of("commonest.list").split())}


@cache
def scopes(library: str) -> dict[str, dict[str, Symbol]]:
    """What each scope of a library declares."""
    found: dict[str, dict[str, Symbol]] = {}
    enum = Symbol("", "enum")
    for row in rows(_text_of(f"{library}.txt")):
        for scope in row.section[0].removeprefix("::").split("|"):
            symbol = _symbol(row, scope, enum)._replace(documentation=_documentation(row, LIBRARIES[library]))
            enum = symbol if symbol.kind == "enum" else enum
            _declare(found, symbol)
    for scope in [*found]:  # The reference describes the runtime's structs themselves.
        if scope.isidentifier():
            found[""].setdefault(scope, Symbol(scope, "struct"))
    return found


def _declare(found: dict[str, dict[str, Symbol]], symbol: Symbol) -> None:
    scope, _, name = symbol.name.rpartition("::")
    outer, _, own = scope.rpartition("::")
    owner = found.get(outer, {}).get(own)
    if scope and (owner is None or owner.kind != "namespace"):
        symbol = symbol._replace(kind=_AS_MEMBER.get(symbol.kind, symbol.kind))
    if name == own and symbol.kind == "method":  # A constructor.
        scope = outer
        earlier = found[scope][name]
        constructors = [each for each in earlier.signatures if each.parameters]
        found[scope][name] = earlier._replace(signatures=(*constructors, *symbol.signatures))
        return
    members = found.setdefault(scope, {})
    if name in members:
        symbol = members[name]._replace(signatures=members[name].signatures + symbol.signatures)
    members[name] = symbol


def _documentation(row: Row, library: _Library) -> str:
    summary, _, pitfall = row.text.partition(" ! ")
    parts = (
        summary,
        pitfall and f"**Pitfall:** {pitfall}",
        library.page and f"[Documentation]({library.page})",
    )
    return "\n\n".join(filter(None, parts))


def _symbol(row: Row, scope: str, enum: Symbol) -> Symbol:
    head = _TEMPLATE.match(row.label)
    text = row.label[head.end() :] if head else row.label
    template = tuple(each.rpartition(" ")[2] for each in _split(head[1])) if head else ()

    def made(name: str, kind: Kind, type: str = "", label: str = row.label, parameters: str = "") -> Symbol:
        signature, side = Signature(label, _split(parameters)), cast(Side, row.section[1])
        return Symbol(
            f"{scope}::{name}".removeprefix("::"), kind, (signature,), type, (), template, side=side
        )

    if text.isidentifier():
        home, _, type = enum.name.rpartition("::")
        scope = enum.name if enum.signatures[0].label.startswith("enum class") else home
        return made(text, "enumerator", type, f"{type} {text}")
    if opened := _SCOPE.fullmatch(text):
        return made(opened[3], cast(Kind, opened[1]))._replace(bases=_split(opened[4] or ""))
    if alias := _ALIAS.fullmatch(text):
        return made(alias[1] or alias[4], "alias", alias[2] or alias[3])
    declarator = _DECLARATOR.fullmatch(text)
    assert declarator, text
    type, name, extent, parameters = declarator.groups()
    if type == "macro ":
        return made(name, "macro", "", text.replace("macro", "#define", 1), parameters or "")
    if parameters is None:
        return made(name, "variable", type.strip() + " *" * bool(extent))
    return made(name, "function", type.strip(), row.label, parameters)


def _split(text: str) -> tuple[str, ...]:
    """At the commas that stand outside brackets."""
    parts: list[str] = []
    for piece in text.split(", ") if text else ():
        if parts and sum(map(parts[-1].count, "<(")) > sum(map(parts[-1].count, ">)")):
            parts[-1] += f", {piece}"
        else:
            parts.append(piece)
    return tuple(parts)
