"""The true characters of string literals, for which the parsed text has only stand-ins."""

from cuda_ls.syntax.items import Item, Site
from cuda_ls.text.source import Source


def sources_of(items: list[Item]) -> dict[str, Source]:
    """By path, with the headers that hold only macros."""
    pending = list(dict.fromkeys(item.file for item in items))
    seen = set(pending)
    for file in pending:
        included = [header for _, header in file.includes if header and header not in seen]
        seen.update(included)
        pending += included
    return {file.source.path: file.source for file in pending}


def literals_at(site: Site, sources: dict[str, Source]) -> str | None:
    """Of adjacent literals. None if anything else stands among them, or the preprocessor made one."""
    pieces = site.expanded.split('"')
    if len(pieces) % 2 == 0 or any(between.strip() for between in pieces[::2]):
        return None
    literals, start = [], site.start
    for between, content in zip(pieces[::2], pieces[1::2], strict=False):
        start += len(between)
        span = Site(site.item, start, start + len(content) + 2).written
        source = span and (site.source if span.path == site.source.path else sources.get(span.path))
        if span is None or source is None:
            return None
        literals.append(source.text[span.start : span.end])
        start += len(content) + 2
    return " ".join(literals)
