"""The quick look that spares most Python files and notebooks from being parsed."""

import re

from cuda_ls.text.notebooks import SUFFIX
from cuda_ls.text.source import Source

SUFFIXES = (".py", SUFFIX)
_MARK = re.compile(rb"cu(?:(?<=%%cu)|da_sources|da\.co(?:re|mpiler)|(?P<weak>py|da\b|(?<=\.cu)h?\b))")
"""One literal to search for is several times as fast as a choice of them."""
_COMPILER = re.compile(rb"RawKernel|RawModule|nvrtcCreateProgram|%%(?:write)?file .*\.cu")


def is_python(path: str) -> bool:
    """A notebook counts too."""
    return path.lower().endswith(SUFFIXES)


def mentions_cuda(data: bytes) -> bool:
    if b"__global__" in data:
        return True
    marks = {mark["weak"] for mark in _MARK.finditer(data)}
    return None in marks or (bool(marks) and _COMPILER.search(data) is not None)


def may_embed(source: Source) -> bool:
    if is_python(source.path):
        return mentions_cuda(source.text.encode("utf-8", "replace"))
    return "nvrtcCreateProgram" in source.text
