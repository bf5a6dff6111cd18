"""The colours that only CUDA explains: kernels, device functions, memory spaces and dead branches."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.cuda import reference
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.ide.display.memory import buffer_here, declared_home
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.mentions import Mention, Observation
from cuda_ls.ide.navigation.structure import dead_branches
from cuda_ls.text.source import Source, Span


class Token(NamedTuple):
    """Within one line."""

    span: Span
    type: str
    modifiers: tuple[str, ...] = ()


def tokens(library: Library, path: str) -> list[Token]:
    analysis = library.analysis(path)
    if analysis is None:
        return []
    found = [
        token
        for observation in analysis.observations()
        for token in _tokens(observation)
        if token.span.path == path
    ]
    dead = dead_branches(library, analysis) if not library.cuda_only else []
    found = [token for token in found if not any(start <= token.span.start < end for start, end in dead)]
    found += [token for start, end in dead for token in _lines(analysis.source, start, end)]
    return sorted({token.span.start: token for token in found}.values())


def _lines(source: Source, start: int, end: int) -> Iterator[Token]:
    """One token for each line of a branch that is not compiled."""
    for line in range(source.line_of(start) + 1, source.line_of(end)):
        if text := source.line_text(line):
            first = source.line_starts[line]
            yield Token(Span(source.path, first, first + len(text)), "comment")


def _tokens(observation: Observation) -> Iterator[Token]:
    if observation.colours is None:
        homes: dict[object, set[str]] = {}
        for mention in observation.mentions:
            if isinstance(mention.entity, StoredVariable) and (buffer := buffer_here(mention)):
                homes.setdefault(mention.entity, set()).add(buffer.home)
        observation.colours = [
            (mention.site, *colour) for mention in observation.mentions if (colour := _colour(mention, homes))
        ]
    for site, type, modifiers in observation.colours:
        if span := site.written:
            yield Token(span, type, modifiers)


def _colour(mention: Mention, homes: dict[object, set[str]]) -> tuple[str, tuple[str, ...]] | None:
    if not mention.declarations:
        entry = reference.lookup(mention.name) if not mention.owner else None
        if entry and entry.side == "device" and entry.kind in ("function", "builtin"):
            return "function" if entry.kind == "function" else "variable", ("defaultLibrary", "device")
        return None
    declaration = mention.declarations[0]
    declares = ("declaration",) * mention.declares
    if function := declaration.function:
        sides = (
            ("kernel",)
            if function.is_kernel
            else ("device", "host")
            if function.runs_on_host
            else ("device",)
        )
        return (
            ("method" if function.owner else "function", declares + sides)
            if function.runs_on_device
            else None
        )
    # A pointer that is only ever given one kind of memory has that colour throughout.
    buffer, ever = (
        buffer_here(mention),
        homes.get(mention.entity, ()) if isinstance(mention.entity, StoredVariable) else (),
    )
    home = declared_home(declaration) or (
        buffer.home if buffer else next(iter(ever)) if len(ever) == 1 else None
    )
    if home not in ("device", "shared", "constant", "managed", "pinned"):
        return None
    return {"parameter": "parameter", "field": "property"}.get(declaration.kind, "variable"), (
        *declares,
        home,
    )
