"""Turns preprocessed files into items, and parses each distinct chunk only once."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import lru_cache

from cuda_ls.syntax import lower_expressions, lower_statements, tree
from cuda_ls.syntax.chunks import Chunk, split
from cuda_ls.syntax.expansion import IDENTIFIER, MAX_TOKENS, Lookup, TooLarge, expand
from cuda_ls.syntax.items import Item, Parsed
from cuda_ls.syntax.lower_base import Lowering
from cuda_ls.syntax.lower_declarations import members
from cuda_ls.syntax.macros import Macro, MacroTable
from cuda_ls.syntax.masking import INCLUDED, blanked
from cuda_ls.syntax.origins import Expansion, Range
from cuda_ls.syntax.parser import DEADLINE_SECONDS, CudaParser
from cuda_ls.syntax.preprocess import Inclusion

_LOWERERS = (lower_expressions, lower_statements)
"""Imported for the handlers that they register."""

_CHUNKS_KEPT = 6000

_Environment = frozenset[tuple[str, tuple[Macro | None, ...]]]


class _Variants:
    """The parses of one text, by what the macros that it looks up stand for."""

    def __init__(self, text: str) -> None:
        self.identifiers = frozenset(IDENTIFIER.findall(text))
        self.names = self.identifiers
        self.parses: dict[_Environment, Parsed] = {}


class Reader:
    def __init__(self) -> None:
        self._parser = CudaParser()
        self._variants = lru_cache(_CHUNKS_KEPT)(lambda text, _places: _Variants(text))
        self._layout = lru_cache(256)(_layout)

    def items(self, main: Inclusion, macros: MacroTable) -> list[Item]:
        """Every item of a translation unit, in the order in which the compiler meets them."""
        items: list[Item] = []
        self._collect(main, macros, (), items)
        for order, item in enumerate(items):
            item.order = order
        return items

    def fragment(self, text: str, near: Item) -> Item:
        """Parse a made-up declaration as if it stood just before an item."""
        clock = near.clock_at(near.start)
        candidates = near.macros.history.keys() & IDENTIFIER.findall(text)
        parsed = self._parse(text, lambda name, _: near.macros.at(name, clock), candidates, ())
        return Item(parsed, near.file, near.start, near.start, near.namespace, False, near.macros, near.order)

    def _collect(
        self, file: Inclusion, macros: MacroTable, outer: tuple[str, ...], items: list[Item]
    ) -> None:
        code, chunks = self._layout(file.scan.code, tuple(file.skipped))
        if not chunks and file.depth == 0:  # A unit knows its file through its items.
            chunks = [Chunk(len(code), len(code), ())]
        includes = file.includes[::-1]
        for start, end, namespace in chunks:
            namespace = (
                (*outer, *[_expanded_name(name, macros) for name in namespace]) if namespace else outer
            )
            text = code[start:end]
            while includes and includes[-1][0].start < end:
                directive, header = includes.pop()
                at = directive.start - start
                if at > 0 and "{" in text[:at]:
                    text = text[:at] + INCLUDED + text[at + len(INCLUDED) :]
                elif header:
                    self._collect(header, macros, namespace, items)
            uncertain = file.uncertain or any(low <= start and end <= high for low, high in file.maybe)
            maybe = tuple((low - start, high - start) for low, high in file.maybe if start < low < end)
            parsed = self._parse_cached(text, file, start, macros, maybe)
            items.append(Item(parsed, file, start, end, namespace, uncertain, macros))
        for _, header in reversed(includes):
            if header:
                self._collect(header, macros, outer, items)

    def _parse_cached(
        self, text: str, file: Inclusion, start: int, macros: MacroTable, maybe: tuple[Range, ...]
    ) -> Parsed:
        first, last = bisect_right(file.offsets, start), bisect_left(file.offsets, start + len(text))
        changes = tuple(offset - start for offset in file.offsets[first:last]) if last > first else ()
        clocks = file.clocks[first - 1 : max(first, last)]
        variants = self._variants(text, (changes, maybe))

        def environment() -> _Environment:
            names = macros.history.keys() & variants.names
            return frozenset((name, tuple([macros.at(name, clock) for clock in clocks])) for name in names)

        def lookup(name: str, offset: int) -> Macro | None:
            return macros.at(name, clocks[bisect_right(changes, offset)]) if name in macros.history else None

        if parsed := variants.parses.get(environment()):
            return parsed
        parsed = self._parse(text, lookup, macros.history.keys() & variants.identifiers, maybe)
        if not parsed.expansion.names <= variants.names or len(variants.parses) > 16:
            # The keys were made from fewer names.
            variants.names |= parsed.expansion.names
            variants.parses.clear()
        variants.parses[environment()] = parsed
        return parsed

    def _parse(self, text: str, lookup: Lookup, candidates: set[str], maybe: tuple[Range, ...]) -> Parsed:
        def balanced_only(name: str, offset: int) -> Macro | None:
            macro = lookup(name, offset)
            return macro if macro and _is_balanced(macro.body or "") else None

        limit = None
        try:
            expansion = expand(text, lookup, candidates)
            if not _is_balanced(expansion.text):  # Such as a macro that opens a namespace.
                names = expansion.names
                expansion = expand(text, balanced_only, candidates)
                expansion.names |= names
        except TooLarge:
            limit = f"its macros expand to more than {MAX_TOKENS:,} tokens, or nest too deeply"
            expansion = expand(text, lookup, set())
        parse = None if limit else self._parser.parse(expansion.text)
        if parse is None:
            damaged = tree.Damaged(0, len(expansion.text), IDENTIFIER.findall(expansion.text))
            return Parsed(
                expansion, [damaged], True, limit or f"it takes more than {DEADLINE_SECONDS} s to parse"
            )
        lowering = Lowering(expansion.text, parse, _maybe_test(expansion, maybe))
        has_error = (
            parse.root.has_error or bool(parse.damaged) or len(parse.masked.text) > len(expansion.text)
        )
        declarations = (
            [lowering.damaged(parse.root)] if parse.root.is_error else members(lowering, parse.root)
        )
        return Parsed(expansion, list(declarations), has_error)


def _layout(code: str, skipped: tuple[Range, ...]) -> tuple[str, list[Chunk]]:
    code = blanked(code, list(skipped))
    return code, split(code)


def _is_balanced(text: str) -> bool:
    return text.count("{") == text.count("}")


def _expanded_name(name: str, macros: MacroTable) -> str:
    macro = macros.current(name)
    return macro.body if macro and macro.body and macro.body.isidentifier() else name


def _maybe_test(expansion: Expansion, maybe: tuple[Range, ...]) -> Callable[[int], bool] | None:
    def is_maybe(offset: int) -> bool:
        spelled = expansion.locate(offset, offset + 1)[0]
        return any(low <= spelled < high for low, high in maybe)

    return is_maybe if maybe else None
