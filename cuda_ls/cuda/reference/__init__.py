"""What an editor shows about CUDA's names: signatures, a summary, the usual pitfall and NVIDIA's page.

The rows are in the text files of this folder:

    [function device guide:warp-vote-functions]    the kind, side and page of the rows below
    $T = int | float                               a variable, until it is set again
    $op, $word = Min, lesser | Max, greater        variables that change together
    $T atomic$op($T *address, $T val)              a declaration for each value of its variables
    void __st{cg|cs}(T *address, T value)          a declaration for each alternative
        Keeps the $word value.                     the summary of the declarations above it
        ! The pitfall.
        >= 9.0                                     the lowest arch, where `features` does not give it

A short summary may follow its declaration after two spaces. Bare names after an `enum` are its values. A
name that is declared again gains an overload, and keeps its first text.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from typing import Literal, NamedTuple, cast

from cuda_ls.cuda.archs import Arch, parse_arch
from cuda_ls.cuda.features import feature_of
from cuda_ls.cuda.removals import REMOVALS

Kind = Literal["function", "builtin", "qualifier", "type", "constant", "error"]
Side = Literal["host", "device", "both"]

_PAGES = {
    "runtime": "cuda-runtime-api/group__CUDART__{}.html",
    "math": "cuda-math-api/cuda_math_api/group__CUDA__MATH__{}.html",
    "guide": "cuda-programming-guide/05-appendices/cpp-language-extensions.html#{}",
    "page": "{}",
}
_BLOCK = re.compile(
    r"(?m)^(?:\[(.*)\]|(\$\w+(?:, \$\w+)*) = (.*(?:\n  .*)*)|(?!#)((?:\S.*\n)*?\S.*?)\n?  +(.*(?:\n  .*)*))"
)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_ALTERNATIVES = re.compile(r"\{([^{}|]*\|[^{}]*)\}")
_PARAMETER = re.compile(r"(?:[^,( ]|\([^)]*\))(?:[^,(]|\([^)]*\))*")

_Binding = dict[str, str]


class Signature(NamedTuple):
    label: str
    parameters: tuple[str, ...]
    """Each as it stands in the label: type, name and any default."""


class Entry(NamedTuple):
    name: str
    kind: Kind
    signatures: tuple[Signature, ...]
    """A function's overloads. Anything else has its one declaration."""
    side: Side
    summary: str
    """Markdown, like `pitfall`."""
    pitfall: str | None
    lowest_arch: Arch | None
    """Of the overload that asks the least, in device code."""
    url: str


class _Row(NamedTuple):
    section: list[str]
    text: str
    binding: _Binding
    labels: list[str]


class _Table(NamedTuple):
    rows: dict[str, _Row]
    enums: dict[str, list[str]]


def lookup(name: str) -> Entry | None:
    return _entry(name) if name in _table().rows else None


def entries() -> Iterable[Entry]:
    return map(_entry, _table().rows)


def enum_values(type_name: str) -> tuple[str, ...]:
    """Empty for any other type."""
    return tuple(_table().enums.get(re.sub(r"\b(?:const|enum)\b|\s", "", type_name), ()))


@cache
def _table() -> _Table:
    from pathlib import Path  # A check seldom comes here, and starts sooner without it.

    table = _Table({}, {})
    for path in sorted(Path(__file__).parent.glob("*.txt")):
        _read(path.read_text("ascii"), table)
    return table


def _read(content: str, table: _Table) -> None:
    section: list[str] = []
    variables: dict[str, list[_Binding]] = {}
    enum = ""
    for header, names, values, declarations, text in _BLOCK.findall(content):
        if header:
            section, enum = header.split(), ""
        elif names:
            keys = _VARIABLE.findall(names)
            choices = [map(str.strip, value.split(",", len(keys) - 1)) for value in values.split("|")]
            bindings = [dict(zip(keys, choice, strict=True)) for choice in choices]
            variables |= dict.fromkeys(keys, bindings)
        for declaration in declarations.splitlines():
            for label, binding in _expand(declaration, variables):
                name, _ = _split(label)
                if label.startswith("enum "):
                    enum = name
                    table.enums[enum] = []
                elif enum and label.startswith(f"typedef {enum} "):
                    table.enums[name] = table.enums[enum]
                elif enum and label.startswith(name):
                    table.enums[enum].append(name)
                    label = f"{enum} {label}"
                table.rows.setdefault(name, _Row(section, text, binding, [])).labels.append(label)


def _expand(declaration: str, variables: dict[str, list[_Binding]]) -> Iterator[tuple[str, _Binding]]:
    groups = {id(variables[name]): variables[name] for name in _VARIABLE.findall(declaration)}
    for choice in product(*groups.values()):
        binding = {name: value for values in choice for name, value in values.items()}
        parts = _ALTERNATIVES.split(_substitute(declaration, binding))
        for pieces in product(*(part.split("|") for part in parts)):
            yield "".join(pieces), binding


def _substitute(text: str, binding: _Binding) -> str:
    return _VARIABLE.sub(lambda found: binding[found[1]], text) if binding else text


def _split(label: str) -> tuple[str, str]:
    """The declared name, and the text of its parameters."""
    head, _, rest = label.partition("(")
    return head.partition(" = ")[0].partition(" {")[0].rpartition(" ")[2].lstrip("*"), rest[:-1]


@cache
def _entry(name: str) -> Entry:
    (kind, side, page), text, binding, labels = _table().rows[name]
    text, _, stated_arch = " ".join(_substitute(text, binding).split()).partition(" >= ")
    summary, _, pitfall = text.partition(" ! ")
    signatures = tuple(Signature(label, tuple(_PARAMETER.findall(_split(label)[1]))) for label in labels)
    manual, _, part = page.partition(":")
    return Entry(
        name,
        "type" if labels[0].startswith(("enum ", "struct ", "typedef ")) else cast(Kind, kind),
        signatures,
        cast(Side, side),
        summary,
        f"{pitfall} {_fate(name)}".strip() or None,
        parse_arch(stated_arch)
        if stated_arch
        else None
        if side == "host"
        else _lowest_arch(name, signatures),
        "https://docs.nvidia.com/cuda/" + _PAGES[manual].format(part),
    )


def _lowest_arch(name: str, signatures: tuple[Signature, ...]) -> Arch | None:
    operands = {
        signature.parameters[0].rpartition(" ")[0] if signature.parameters else "" for signature in signatures
    }
    features = [feature_of(name, operand, in_shared=False, toolkit=None) for operand in operands]
    return None if None in features else min(feature.lowest for feature in features if feature)


def _fate(name: str) -> str:
    removal = REMOVALS.get(name)
    if removal is None:
        return ""
    counts = " or ".join(map(str, removal.arguments))
    form = f"The form with {counts} arguments is gone" if counts else "Gone"
    when = f"{form} from CUDA {removal.removed}" if removal.removed else "Deprecated"
    return f"{when}. {removal.advice}"
