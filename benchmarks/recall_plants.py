"""Where each kind of mistake can be planted. Only the text is searched, so the model cannot pick easy sites.

Each function gets a file's code, with its comments and directives blanked, and says what it takes for a site.
"""

import re
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cuda_ls.text.source import Source


class Plant(NamedTuple):
    start: int
    end: int
    text: str


def planted(source: Source, plant: Plant) -> Source:
    """Every other line keeps its number."""
    (start, end, new), text = plant, source.text
    lost = source.line_of(end) - source.line_of(start) - new.count("\n")
    return source.with_text(text[:start] + new + source.newline * lost + text[end:])


_WRAPPED_CALL = re.compile(
    r"(?<=[;{}])\s*(?!(?:if|while|switch|return|assert)\b)([\w:]+\s*\()\s*"
    r"((?:cu(?:da|blas|fft|rand|sparse|solver|dnn)?|nccl|nvrtc)[A-Z]\w+)\s*(?=\()"
)
_MAY_GO_UNCHECKED = re.compile(
    r"Free|Destroy|Reset|Exit|Unload|Unregister|Release|Unbind|Close|Query|PeerAccess|LastError|GetError"
)
_LAUNCH_CHECK = re.compile(r"LastError|LastCudaError|LAUNCH_CHECK")
_CHECKED_LAUNCH = re.compile(rf">>>[^;{{}}]*;\s*(?=\w*\(?\s*\w*(?:{_LAUNCH_CHECK.pattern}))([^;{{}}]*;)")
_MEMORY_CALL = re.compile(r"\bcuda(?:Malloc|HostAlloc|Memcpy|Memset)\w*\s*\([^;]*;")
_BUILTIN = re.compile(r"(?:(?:unsigned|signed|long|short|int|char|bool|float|double|\w+_t)\b\s*)+")
_EIGHT_BYTES = re.compile(r"double|long|size_t|64|\*")
_LITERAL = re.compile(r"(?<![\w.])((?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)[fF]\b")
_VARIABLE = r"(?!sizeof\b)[a-z_]\w*(?:(?:\.|->)\w+|\[[^\[\]]*\])*"


def closing(code: str, opening: int) -> int:
    """The offset after the bracket that matches the one at `opening`."""
    depth, pair = 0, "()" if code[opening] == "(" else "{}"
    for bracket in re.compile(f"[{pair}]").finditer(code, opening):
        depth += 1 if bracket[0] == pair[0] else -1
        if depth == 0:
            return bracket.end()
    return len(code)


def bodies(code: str, qualifier: str) -> Iterator[tuple[int, int]]:
    for head in re.finditer(rf"\b{qualifier}\b[^;{{}}=]*\([^;{{}}]*\)[\s\w]*(?=\{{)", code):
        yield head.end(), closing(code, head.end())


def dropped_checks(code: str) -> Iterator[Plant]:
    """`CHECK(call(...));` loses its wrapper, unless the call is a release or a query."""
    for found in _WRAPPED_CALL.finditer(code):
        end, call_end = closing(code, found.end(1) - 1), closing(code, found.end())
        is_statement = re.compile(r"\s*;").match(code, end) and code[call_end:end].lstrip()[:1] in "),"
        if is_statement and not _MAY_GO_UNCHECKED.search(found[2]):
            yield Plant(found.start(1), end, code[found.start(2) : call_end])


def dropped_launch_checks(code: str) -> Iterator[Plant]:
    """The check straight after a launch, if no other follows before a line that starts with `}`.

    The text does not tell whether a caller checks as well, in which case this is no mistake.
    """
    for found in _CHECKED_LAUNCH.finditer(code):
        if not _LAUNCH_CHECK.search(code[found.end() :].partition("\n}")[0]):
            yield Plant(*found.span(1), "")


def wrong_sizeofs(code: str) -> Iterator[Plant]:
    """`sizeof(type)` in a `cudaMalloc`, `cudaMemcpy` or `cudaMemset`, or in a variable that goes to one.

    A built-in type becomes `double`, or `float` if it has 8 bytes. Any other becomes `int3`, whose 12
    bytes few types share.
    """
    calls = list(_MEMORY_CALL.finditer(code))
    spans = [call.span() for call in calls]
    for assignment in re.finditer(r"\b(\w+)\s*=(?![^;]*alloc)[^=;{},]*\bsizeof\b[^=;{},]*;", code):
        rest_end = assignment.end() + len(code[assignment.end() :].partition("\n}")[0])
        as_argument = re.compile(rf",\s*{assignment[1]}\s*[,)]")
        if any(assignment.end() <= call.start() < rest_end and as_argument.search(call[0]) for call in calls):
            spans.append(assignment.span())
    for start, end in spans:
        for found in re.compile(r"\bsizeof\s*\(\s*([\w: ]*\w[ *]*)\)").finditer(code, start, end):
            name = found[1].rstrip(" *")
            if _BUILTIN.fullmatch(name):
                yield Plant(*found.span(1), "float" if _EIGHT_BYTES.search(found[1]) else "double")
            elif re.search(rf"[;{{}}(,]\s*(?:const\s+)?{name}[ \t]*\*+ ?\w+\s*[;=,]", code):
                yield Plant(*found.span(1), "double" if name.endswith("3") else "int3")


def flipped_directions(code: str) -> Iterator[Plant]:
    """Host to device becomes device to host, and the reverse, in the arguments of a copy."""
    for call in _MEMORY_CALL.finditer(code):
        for found in re.compile(r"cudaMemcpy(Host|Device)To(?!\1)(Host|Device)\b").finditer(
            code, *call.span()
        ):
            yield Plant(*found.span(), f"cudaMemcpy{found[2]}To{found[1]}")


def deleted_barriers(code: str) -> Iterator[Plant]:
    """`__syncthreads()`, or the same by cooperative groups. The text does not tell whether it is needed."""
    block = r"\w*(?:cta|[bB]lock)\w*"
    for found in re.finditer(
        rf"(?<![\w.:])(?:__syncthreads\(\s*\)|cg::sync\({block}\)|{block}\.sync\(\))(?=\s*;)", code
    ):
        yield Plant(*found.span(), "")


def deleted_guards(code: str) -> Iterator[Plant]:
    """A kernel's `if (i >= n) return;` or `if (i < n)`, where `i` is set from `blockIdx` and `threadIdx`."""
    for start, end in bodies(code, "__global__"):
        assignments = re.compile(r"\b(\w+)\s*=(?=[^;]*blockIdx)(?=[^;]*threadIdx)[^=;,]*;")
        names = "|".join(assignments.findall(code, start, end))
        guards = re.compile(rf"\bif\s*(?=\(\s*(?:{names})\s*([<>])=?\s*[A-Za-z_(])")
        for found in guards.finditer(code, start, end) if names else ():
            after = closing(code, found.end())
            leaves = re.compile(r"\s*(?:return\s*;|\{\s*return\s*;\s*\})").match(code, after)
            block = re.compile(r"\s*\{").match(code, after)
            body_end = closing(code, block.end() - 1) if block else code.find(";", after) + 1
            if bool(leaves) == (found[1] == ">") and not re.compile(r"\s*else\b").match(code, body_end):
                yield Plant(found.start(), body_end if leaves else after, "")


def stripped_suffixes(code: str) -> Iterator[Plant]:
    """The `f` of a literal in device code, where the text shows that losing it costs FP64.

    The literal is an operand of `+ - * /` with a lower-case variable, in a statement with no `double` and no
    `constexpr`. nvcc narrows a lone operation with a literal that a float holds exactly, so such a literal
    counts only in a chain such as `0.5f * x + y`, and never if it is 0 or 1.
    """
    for start, end in sorted(set(bodies(code, "__(?:global|device)__"))):
        for found in _LITERAL.finditer(code, start, end):
            before = re.split(r"[;{}]", code[max(start, found.start() - 400) : found.start()])[-1]
            after = re.split(r"[;{}]", code[found.end() : found.end() + 400])[0]
            left = re.search(rf"(?<![\w.]){_VARIABLE}\s*[-+*/]=?\s*$", before)
            right = re.match(rf"\s*[-+*/]\s*{_VARIABLE}(?![\w(<:])", after)
            value = float(found[1])
            if value > 3e38 or not (left or right) or re.search(r"\b(?:double|constexpr)\b", before + after):
                continue
            is_exact = struct.unpack("f", struct.pack("f", value))[0] == value
            chain = rf"\s*\*\s*{_VARIABLE}\s*[-+*/]\s*[a-z_(]"
            if not is_exact or (value not in (0, 1) and re.match(chain, after)):
                yield Plant(*found.span(), found[1])


class Kind(NamedTuple):
    plants: Callable[[str], Iterator[Plant]]
    rules: tuple[str, ...]
    """A new finding of one of these catches it."""


KINDS = {
    "check": Kind(dropped_checks, ("unchecked-call",)),
    "launch-check": Kind(dropped_launch_checks, ("unchecked-launch",)),
    "sizeof": Kind(wrong_sizeofs, ("sizeof-mismatch", "sizeof-pointer", "size-overrun", "shared-size")),
    "direction": Kind(flipped_directions, ("memcpy-direction",)),
    "barrier": Kind(deleted_barriers, ("missing-barrier", "data-race", "racy-update")),
    "guard": Kind(deleted_guards, ("missing-bounds-check", "out-of-bounds")),
    "suffix": Kind(stripped_suffixes, ("double-promotion",)),
}
