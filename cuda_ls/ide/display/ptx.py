"""One kernel's part of a file's PTX, with the lines of source that it comes from."""

import re
from collections.abc import Iterator

from cuda_ls.ide.display.compiler import PTX_FILE
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source

_HEAD = re.compile(r"(?m)^\.(?:version|target|address_size) .*\n")
_ENTRY = re.compile(r"(?m)^(?:\.\w+ +)*\.entry ")
_BRACE_OR_COMMENT = re.compile(r"[{}]|//.*")
_PLACE = re.compile(r"\s*\.loc\s+(\d+) (\d+)")


def kernel_ptx(ptx: str, source: Source, lines: range) -> str:
    """Of every instance of the kernel on these lines, which count from 0."""
    own = {number for number, path in PTX_FILE.findall(ptx) if path == source.path}
    entries = [
        "".join(_annotated(entry, own, source))
        for entry in _entries(ptx)
        if (start := _PLACE.search(entry)) and start[1] in own and int(start[2]) - 1 in lines
    ]
    if not entries:
        raise InputError(
            "nvcc made no code for this kernel: it is a template with no instance, or is left out"
        )
    return "\n".join(["".join(_HEAD.findall(ptx)), *entries])


def _entries(ptx: str) -> Iterator[str]:
    for entry in _ENTRY.finditer(ptx):
        depth = 0
        for found in _BRACE_OR_COMMENT.finditer(ptx, entry.end()):
            depth += (found[0] == "{") - (found[0] == "}")
            if found[0] == "}" and not depth:
                yield ptx[entry.start() : found.end()] + "\n"
                break


def _annotated(entry: str, own: set[str], source: Source) -> Iterator[str]:
    shown = None
    for text in entry.splitlines(keepends=True):
        place = _PLACE.match(text)
        if place is None:
            yield text
        elif place[1] in own and (line := int(place[2])) not in (0, shown):
            shown = line
            yield f"\t// {line}: {' '.join(source.line_text(line - 1).split())}\n"
