"""Whether the user is in the middle of writing something, where a run finds faults that nobody meant."""

from collections.abc import Iterable

from cuda_ls.text.differences import difference
from cuda_ls.text.source import Source, Span


def is_half_typed(source: Source, code: str, saved: str, unparsed: Iterable[Span]) -> bool:
    """`code` is the text without comments and directives.

    What is saved never counts: it may be valid code that we cannot parse, or an odd layout.
    """
    text = source.text
    if any(text[start:end] not in saved for path, start, end in unparsed if path == source.path):
        return True
    start, _, end = difference(saved, text)
    saved_lines = set(saved.splitlines())
    return any(
        source.line_text(line) not in saved_lines and _runs_on(source, code, source.offset(line, 0))
        for line in range(source.line_of(start), source.line_of(end) + 1)
    )


def _runs_on(source: Source, code: str, start: int) -> bool:
    """`x[i] =` parses, with the next statement as its value. But a real continuation is indented further."""
    end = source.line_end(start)
    own, indent = code[start:end].strip(), len(source.indent_at(start))
    if not own or not indent or own.endswith(tuple(";{}:,")) or own.startswith("template"):
        return False
    following = len(code) - len(code[end:].lstrip())
    if code[following : following + 1] in "{})]":
        return False
    next_indent = len(source.indent_at(following))
    return next_indent < indent or (next_indent == indent and code[:start].rstrip().endswith(tuple(";{}")))
