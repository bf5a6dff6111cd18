"""Mutation operators: slips of one token or statement in the code that decides what a thread touches.

Only the text is searched, so the operators know nothing of the rules. A slip may be harmless.
"""

import random
import re
from collections.abc import Iterator

from benchmarks.recall_plants import Plant, bodies, closing, deleted_barriers

_OPERAND = r"[\w.]+(?=\s*[-+\])<>;,])"
_BINARY = r"(?<=[\w)\]])\s*{}(?=\s*[\w(])"
_SWAPS = {
    "compare": [
        (_BINARY.format(old), new)
        for old, new in (("<", "<="), ("<=", "<"), (">=", ">"), (">", ">="), ("&&", "||"), (r"\|\|", "&&"))
    ],
    "arithmetic": [
        (_BINARY.format(re.escape(old)), new) for old, new in ("*+", "+*", "+-", "-+", "/%", "%/")
    ],
    "axis": [
        (r"(?<=Idx|Dim)\.x", ".y"),
        (r"(?<=Idx|Dim)\.[yz]", ".x"),
        ("blockDim", "gridDim"),
        ("gridDim", "blockDim"),
        ("blockIdx", "threadIdx"),
        ("threadIdx", "blockIdx"),
    ],
    "term": [(rf"(?<=[\w)\]])\s*[-+*]\s*{_OPERAND}", ""), (r"&&[^&|()]+(?=[);]|&&)", "")],
}
OPERATORS = ("guard", "barrier", *_SWAPS, "number", "name")

_INTEGER = r"\b(?:unsigned|int|long|size_t|u?int\d*_t|uint|dim3)\b"
_DECLARED = re.compile(rf"{_INTEGER}\s+(?!{_INTEGER})([A-Za-z_]\w*)(?=\s*[=,;)])")
_INDEXING = re.compile(rf"\[([^\[\]]+)|{_INTEGER}\s+\w+\s*=([^;{{}}]+)")
_SIZING = re.compile(
    rf"<<<([^;]+)>>>|\bcudaMalloc\s*\([^,;]+,([^;]+)|\bdim3\s+\w+([^;{{}}]+)"
    rf"|{_INTEGER}\s+\w*(?i:grid|block|thread)\w*\s*=([^;{{}}]+)"
)
_TEMPLATE_OR_CAST = re.compile(r"\b\w+<[\w:,* ]+>(?=\s*[(:])|\bsizeof\s*\([^()]*\)")
_NEARBY = 400
"""A wrong name is one that is used within so many characters."""


def slips(code: str, with_host: bool) -> Iterator[tuple[str, Plant]]:
    """Each with its operator. `code` has its comments and directives blanked."""
    device = sorted(set(bodies(code, "__(?:global|device)__")))
    spans = [found.span(found.lastindex) for found in _SIZING.finditer(code)] if with_host else []
    for start, end in device:
        spans += [found.span(found.lastindex) for found in _INDEXING.finditer(code, start, end)]
        for head in re.compile(r"\b(if|for|while)\s*(?=\()").finditer(code, start, end):
            after = closing(code, head.end())
            spans.append((head.end(), after))
            if head[1] == "if":
                leaves = re.compile(r"[\s{]*(?:return|continue|break)\b").match(code, after)
                yield "guard", Plant(head.end() + 1, after - 1, "false" if leaves else "true")
    yield from (("barrier", plant) for plant in deleted_barriers(code))
    # The brackets of a template and the star of a type are no operators.
    plain = _TEMPLATE_OR_CAST.sub(lambda found: "@" * len(found[0]), code)
    for start, end in spans:
        yield from _in_expression(plain, start, end)


def _in_expression(code: str, start: int, end: int) -> Iterator[tuple[str, Plant]]:
    def matches(pattern: str) -> Iterator[re.Match[str]]:
        # One character more, which the patterns look at to see that an operand ends.
        return (found for found in re.compile(pattern).finditer(code, start, end + 1) if found.end() <= end)

    for operator, swaps in _SWAPS.items():
        for pattern, new in swaps:
            yield from ((operator, Plant(*found.span(), new)) for found in matches(pattern))
    lots = random.Random(start)
    for found in matches(r"(?<![\w.])\d+(?![\w.])"):
        value = int(found[0])
        new = value + 1 if value < 2 else lots.choice((value * 2, value // 2))
        yield "number", Plant(*found.span(), str(new))
    integers = set(_DECLARED.findall(code, 0, start))
    nearby = integers.intersection(
        re.findall(r"\w+", code[max(0, start - _NEARBY) : start].rpartition(";")[0])
    )
    for found in matches(r"(?<![\w.])(?<!int )[A-Za-z_]\w*"):
        if found[0] in integers and (others := sorted(nearby - {found[0]})):
            yield "name", Plant(*found.span(), lots.choice(others))
