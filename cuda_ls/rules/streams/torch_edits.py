"""Edits that the rules about PyTorch share."""

from cuda_ls.analysis import Site
from cuda_ls.analysis.errors.visibility import Visibility
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.streams.default_stream import included_headers
from cuda_ls.text.edits import Edit, insert


def include(program: Program, near: Site, header: str) -> list[Edit]:
    """Include a header before the file's first `#include`, unless the file or one of its headers has it."""
    if any(header in included_headers(file) for file in program.result(Visibility).files.values()):
        return []
    source, directives = near.source, near.item.file.scan.directives
    first = next((directive.start for directive in directives if directive.kind == "include"), 0)
    return [insert(source.path, source.line_start(first), f"#include <{header}>{source.newline}")]
