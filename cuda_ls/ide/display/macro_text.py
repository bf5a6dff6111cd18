"""A macro's body as the user wrote it."""

from cuda_ls.ide.index.library import Library
from cuda_ls.syntax.macros import Definition


def written_body(library: Library, definition: Definition | None) -> str:
    """The body with its literals restored. Offsets are the same as in the scanned body."""
    if definition is None or definition.macro is None:
        return ""
    span = definition.body_span
    source = library.workspace.files.read(span.path) if span else None
    return source.text[span.start : span.end] if span and source else definition.macro.body or ""
