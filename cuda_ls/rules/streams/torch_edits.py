"""Edits that the rules about PyTorch share."""

import re

from cuda_ls.analysis import Site
from cuda_ls.analysis.program import Program
from cuda_ls.text.edits import Edit, insert


def include(program: Program, near: Site, header: str) -> list[Edit]:
    """Before the file's first include, unless it or one of its headers has that one."""
    if any(header in source.text for source, _ in program.files.values()) or header in near.source.text:
        return []
    source = near.source
    first = re.search(r"(?m)^[ \t]*#[ \t]*include", source.text)
    return [insert(source.path, first.start() if first else 0, f"#include <{header}>{source.newline}")]
