"""Adding to and removing from a list in any build language, in the file's own layout."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from cuda_ls.text.edits import Edit, apply_edits, insert
from cuda_ls.text.source import Source, Span

_ONLY_SEPARATORS = re.compile(r"[\s\\,;]+")
_APPENDS = re.compile(
    r"""(?ix) [ \t]* (?: [\w.\[\]"']+ [ \t]* \+= [ \t]* \[?
                       | [\w.\[\]"']+ \. (?: append\( | extend\(\[ )
                       | (?: list | string ) [ \t]* \( APPEND [ \t]+ \w+ [ \t]+
                       | set [ \t]* \( (\w+) [ \t]+ "? \$\{\1\} [ \t;]+ ) ["']? [ \t]*"""
)
_CLOSES = re.compile(r"""["']?[ \t]*[\])]*[ \t]*""")


def _with_quotes(source: Source, span: Span) -> Span:
    before, after = source.text[span.start - 1 : span.start], source.text[span.end : span.end + 1]
    return Span(span.path, span.start - 1, span.end + 1) if before == after and after in ("'", '"') else span


def _lines(source: Source, span: Span) -> Span:
    following = source.line_of(span.end) + 1
    end = source.line_starts[following] if following < len(source.line_starts) else len(source.text)
    return Span(span.path, source.line_start(span.start), end)


def _around(source: Source, span: Span) -> tuple[str, str]:
    return source.text[source.line_start(span.start) : span.start], source.text[
        span.end : source.line_end(span.end)
    ]


def _is_own_statement(source: Source, span: Span) -> bool:
    """As in `FLAGS += ITEM`, or `flags.append("ITEM")`."""
    before, after = _around(source, span)
    return bool(_APPENDS.fullmatch(before) and _CLOSES.fullmatch(after))


def added_after(
    source: Source, item: Span, changes: list[Edit], neighbours: Sequence[Span], separators: Sequence[str]
) -> Iterator[list[Edit]]:
    """Ways to put a changed copy of an item after it, the likeliest first."""
    changed = apply_edits(source, changes).text

    def copy_of(span: Span) -> str:
        return changed[span.start : span.end + len(changed) - len(source.text)]

    if _is_own_statement(source, item):
        lines = Span(item.path, source.line_start(item.start), source.line_end(item.end))
        yield [insert(item.path, lines.end, source.newline + copy_of(lines))]
    quoted = _with_quotes(source, item)
    for other in sorted(
        (_with_quotes(source, one) for one in neighbours), key=lambda one: abs(one.start - item.start)
    )[:2]:
        gap = source.text[min(other.end, quoted.end) : max(other.start, quoted.start)]
        if _ONLY_SEPARATORS.fullmatch(gap):
            yield [insert(item.path, quoted.end, gap + copy_of(quoted))]
    for separator in separators:
        yield [insert(item.path, item.end, separator + copy_of(item))]
    if source.path.endswith(".py"):
        yield [insert(item.path, quoted.end, ", " + copy_of(quoted))]


def removals(sources: Mapping[str, Source], items: Iterable[Span]) -> list[Edit]:
    """Each item goes with one separator, or with its lines if nothing else is on them. Comments stay."""
    runs: list[Span] = []
    for item in sorted(items):
        source = sources[item.path]
        span = _lines(source, item) if _is_own_statement(source, item) else _with_quotes(source, item)
        last = runs[-1] if runs and runs[-1].path == span.path else None
        if last and (
            span.start <= last.end or _ONLY_SEPARATORS.fullmatch(source.text[last.end : span.start])
        ):
            runs[-1] = last._replace(end=max(last.end, span.end))
        else:
            runs.append(span)
    return [_removal(sources[run.path], run) for run in runs]


def _removal(source: Source, run: Span) -> Edit:
    text = source.text
    if run.start == source.line_start(run.start) and (run.end == len(text) or text[run.end - 1] in "\r\n"):
        return Edit(run, _keeping_block(source, run))
    before, after = _around(source, run)
    if not before.strip() and re.fullmatch(r"[\s,;]*\\?", after):
        lines = _lines(source, run)
        # The last line of a continued list takes the backslash before it along.
        joint = re.search(r"[ \t]*\\\r?\n\Z", text[max(lines.start - 80, 0) : lines.start])
        if joint and not after.endswith("\\"):
            return Edit(Span(run.path, lines.start - len(joint[0]), source.line_end(run.end)), "")
        return Edit(lines, "")
    following = re.findall(r"^[ \t]*[,;]?[ \t]*", after)[0]
    rest = after[len(following) :]
    if not rest or rest == "\\":
        # The list may go on below: then its next item moves up.
        below = re.compile(r"[ \t]*[,;]?[ \t]*\\?\r?\n[ \t]*(?=-|[\"']?\d|[\"']-)").match(text, run.end)
        if (
            below
            and not re.search(r"""[\d\]"'][,;]?\s*$""", before)
            and (rest or "(" in before or "[" in before)
        ):
            return Edit(run._replace(end=below.end()), "")
    is_last = not rest or (rest[0] in ")]<>#\\" or (rest[0] in "\"'" and not following))
    if is_last and before.strip():
        return Edit(run._replace(start=run.start - len(re.findall(r"[ \t]*[,;]?[ \t]*$", before)[0])), "")
    return Edit(run._replace(end=run.end + len(following)), "")


def _keeping_block(source: Source, lines: Span) -> str:
    """A block of Python cannot be empty."""
    indent = source.indent_at(lines.start)
    above, below = (_code_lines(text) for text in (source.text[: lines.start], source.text[lines.end :]))
    is_all = above and above[-1].endswith(":") and not (below and below[0].startswith(indent))
    return f"{indent}pass{source.newline}" if source.path.endswith(".py") and is_all else ""


def _code_lines(text: str) -> list[str]:
    return list(filter(None, (line.partition("#")[0].rstrip() for line in text.splitlines())))
