"""The quick look that spares most Python files and notebooks from being parsed."""

import re

from cuda_ls.text.notebooks import SUFFIX
from cuda_ls.text.source import Source

SUFFIXES = (".py", SUFFIX)
_FILE_OR_LIBRARY = re.compile(rb"""cu(?:(?<=\.cu)h?(?:\\?["']|\\n|\s)|(?<=%%cu)|da_sources|da\.compiler)""")


def is_python(path: str) -> bool:
    """A notebook counts too."""
    return path.lower().endswith(SUFFIXES)


def mentions_cuda(data: bytes) -> bool:
    return b"__global__" in data or _FILE_OR_LIBRARY.search(data) is not None


def may_embed(source: Source) -> bool:
    if is_python(source.path):
        return mentions_cuda(source.text.encode("utf-8", "replace"))
    return "nvrtcCreateProgram" in source.text
