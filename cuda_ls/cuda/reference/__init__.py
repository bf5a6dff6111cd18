"""What an editor shows about CUDA's names: signatures, a summary, the usual pitfall and NVIDIA's page.

The text files of this folder hold `rows`. A section, such as `[function device guide:warp-vote-functions]`,
gives their kind, side and page. A text may end in `>= 9.0`: the lowest arch, where `features` does not give
it. Bare names after an `enum` are its values. A name that is declared again gains an overload, and keeps its
first text.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple, cast

from cuda_ls.cuda.archs import Arch, parse_arch
from cuda_ls.cuda.catalog import Side, Signature
from cuda_ls.cuda.features import feature_of
from cuda_ls.cuda.removals import REMOVALS
from cuda_ls.cuda.rows import Row, rows

Kind = Literal["function", "builtin", "qualifier", "type", "constant", "error"]

_PAGES = {
    "runtime": "cuda-runtime-api/group__CUDART__{}.html",
    "math": "cuda-math-api/cuda_math_api/group__CUDA__MATH__{}.html",
    "guide": "cuda-programming-guide/05-appendices/cpp-language-extensions.html#{}",
    "page": "{}",
}
_PARAMETER = re.compile(r"(?:[^,( ]|\([^)]*\))(?:[^,(]|\([^)]*\))*")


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


class _Table(NamedTuple):
    rows: dict[str, tuple[Row, list[str]]]
    """Each name's first row, and all its declarations."""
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
    enum, section = "", None
    for row in rows(content):
        label, (name, _) = row.label, _split(row.label)
        if row.section is not section:
            enum, section = "", row.section
        if label.startswith("enum "):
            enum = name
            table.enums[enum] = []
        elif enum and label.startswith(f"typedef {enum} "):
            table.enums[name] = table.enums[enum]
        elif enum and label.startswith(name):
            table.enums[enum].append(name)
            label = f"{enum} {label}"
        table.rows.setdefault(name, (row, []))[1].append(label)


def _split(label: str) -> tuple[str, str]:
    """The declared name, and the text of its parameters."""
    head, _, rest = label.partition("(")
    return head.partition(" = ")[0].partition(" {")[0].rpartition(" ")[2].lstrip("*"), rest[:-1]


@cache
def _entry(name: str) -> Entry:
    row, labels = _table().rows[name]
    kind, side, page = row.section
    text, _, stated_arch = row.text.partition(" >= ")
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
