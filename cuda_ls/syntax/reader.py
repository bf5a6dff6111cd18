"""Turns preprocessed files into items, and parses each distinct chunk only once."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import NamedTuple

from cuda_ls.syntax import lower_expressions, lower_statements, tree
from cuda_ls.syntax.chunks import Split, namespace_at
from cuda_ls.syntax.expansion import IDENTIFIER, Lookup, expand
from cuda_ls.syntax.items import Item, Parsed
from cuda_ls.syntax.layout import Layouts, Variants
from cuda_ls.syntax.limits import (
    FEW_TOKENS,
    MAX_DECLARATIONS,
    MAX_TOKENS,
    MAX_TOKENS_OF_A_UNIT,
    MAX_UNPARSED,
    TooLarge,
)
from cuda_ls.syntax.lower_base import Lowering
from cuda_ls.syntax.lower_members import members
from cuda_ls.syntax.macros import Macro, MacroTable
from cuda_ls.syntax.masking import INCLUDED
from cuda_ls.syntax.nesting import check_nesting
from cuda_ls.syntax.origins import Expansion, Range
from cuda_ls.syntax.parser import CudaParser
from cuda_ls.syntax.preprocess import Inclusion

_LOWERERS = (lower_expressions, lower_statements)
"""Imported for the handlers that they register."""

_PARSES_OF_A_TEXT = 16
_NOTHING = Parsed(expand("", lambda _name, _offset: None, set()), [], False)
_SPENT = f"the macros of this file and its headers expand to more than {MAX_TOKENS_OF_A_UNIT:,} tokens in all"


class _Setting(NamedTuple):
    """What a chunk's parse depends on besides its text and its macros. Offsets count from its start."""

    changes: tuple[int, ...] = ()
    """Where the macros change."""
    maybe: tuple[Range, ...] = ()
    includes: tuple[int, ...] = ()
    max_tokens: int = MAX_TOKENS


_PLAIN = _Setting()


class _Collection:
    """A translation unit, as far as it is read."""

    def __init__(self, macros: MacroTable) -> None:
        self.macros = macros
        self.items: list[Item] = []
        self.paths: set[str] = set()
        self.tokens = 0

    def add_unread(self, file: Inclusion, start: int, end: int, limit: str) -> None:
        parsed = _unread(file.scan.code[start:end], limit)
        self.items.append(Item(parsed, file, start, end, (), file.uncertain, self.macros, len(self.items)))


class Reader:
    def __init__(self) -> None:
        self._parser = CudaParser()
        self._layouts = Layouts()

    def items(self, main: Inclusion, macros: MacroTable) -> list[Item]:
        """Every item of a translation unit, in the order in which the compiler meets them.

        The main file has at least one, so that a unit knows it.
        """
        unit = _Collection(macros)
        self._collect(main, (), unit)
        if main.limit:
            unit.add_unread(main, main.limit[0].start, main.limit[0].end, main.limit[1])
        if not any(each.file is main for each in reversed(unit.items)):
            end = len(main.scan.code)
            unit.items.append(Item(_NOTHING, main, end, end, (), False, macros, len(unit.items)))
        self._layouts.trim(len(unit.paths))
        return unit.items

    def forget(self, path: str) -> None:
        """The parses of its versions, once it is no longer edited."""
        self._layouts.drop(path)

    def fragment(self, text: str, near: Item) -> Item:
        """Parse a made-up declaration as if it stood just before an item."""
        clock = near.clock_at(near.start)
        candidates = near.macros.history.keys() & IDENTIFIER.findall(text)
        parsed = self._parse(text, lambda name, _: near.macros.at(name, clock), candidates, _PLAIN)
        return Item(parsed, near.file, near.start, near.start, near.namespace, False, near.macros, near.order)

    def _collect(self, file: Inclusion, outer: tuple[str, ...], unit: _Collection) -> None:
        layout = file.layout = self._layouts.of(file)
        unit.paths.add(file.source.path)
        if len(layout.cut.chunks) > MAX_DECLARATIONS:
            limit = f"the file has more than {MAX_DECLARATIONS:,} declarations"
            unit.add_unread(file, 0, len(file.scan.code), limit)
            return
        macros, items = unit.macros, unit.items
        includes, doubtful = file.includes[::-1], sorted(file.maybe, reverse=True)
        doubtful_until = unparsed = 0
        for (start, end, scopes), variants in zip(layout.cut.chunks, layout.variants, strict=True):
            if unparsed > MAX_UNPARSED:
                limit = f"more than {MAX_UNPARSED:,} characters before this line do not parse"
                unit.add_unread(file, start, len(file.scan.code), limit)
                break
            namespace = (
                (*outer, *[_expanded_name(name, macros) for name in scopes[-1]]) if scopes[-1] else outer
            )
            setting = _PLAIN if unit.tokens <= MAX_TOKENS_OF_A_UNIT else _Setting(max_tokens=FEW_TOKENS)
            if includes and includes[-1][0].start < end:
                body, inner = start + variants.text.find("{"), []
                while includes and includes[-1][0].start < end:
                    directive, header = includes.pop()
                    if start <= body < directive.start:
                        inner.append(directive.start - start)
                    elif header:
                        self._include(header, directive.start, layout.cut, outer, unit)
                setting = setting._replace(includes=tuple(inner))
            maybe = []
            while doubtful and doubtful[-1][0] < end:
                low, high = doubtful.pop()
                if low <= start:
                    doubtful_until = max(doubtful_until, high)
                else:
                    maybe.append((low - start, high - start))
            uncertain = file.uncertain or end <= doubtful_until
            if maybe:
                setting = setting._replace(maybe=tuple(maybe))
                doubtful_until = max(doubtful_until, start + max(high for _, high in maybe))
            parsed = self._parse_cached(variants, file, start, macros, setting)
            unparsed += parsed.unparsed
            if parsed.expansion.tokens > FEW_TOKENS:
                unit.tokens += parsed.expansion.tokens
            items.append(Item(parsed, file, start, end, namespace, uncertain, macros, len(items)))
        for directive, header in reversed(includes):
            if header:
                self._include(header, directive.start, layout.cut, outer, unit)

    def _include(
        self, header: Inclusion, offset: int, cut: Split, outer: tuple[str, ...], unit: _Collection
    ) -> None:
        names = [_expanded_name(name, unit.macros) for name in namespace_at(cut, offset)]
        self._collect(header, (*outer, *names), unit)

    def _parse_cached(
        self, variants: Variants, file: Inclusion, start: int, macros: MacroTable, setting: _Setting
    ) -> Parsed:
        offsets = file.offsets
        first, last = bisect_right(offsets, start), bisect_left(offsets, start + len(variants.text))
        if last > first:
            setting = setting._replace(changes=tuple([offset - start for offset in offsets[first:last]]))
            clocks = file.clocks[first - 1 : last]
            state: object = setting, *[macros.states[clock] for clock in clocks]
        else:
            clocks = file.clocks[first - 1 : first]
            state = macros.states[clocks[0]] if setting is _PLAIN else (setting, macros.states[clocks[0]])
        parsed = variants.by_state.get(state)
        if parsed is None:
            if len(variants.by_state) > _PARSES_OF_A_TEXT:
                variants.by_state.clear()
            parsed = variants.by_state[state] = self._parse_variant(variants, macros, clocks, setting)
        return parsed

    def _parse_variant(
        self, variants: Variants, macros: MacroTable, clocks: list[int], setting: _Setting
    ) -> Parsed:
        def environment() -> Hashable:
            names = macros.history.keys() & variants.names
            at_start = [(name, macro) for name in names if (macro := macros.at(name, clocks[0]))]
            later = [
                (name, bisect_left(clocks, each.clock), each.macro)
                for name in (names if setting.changes else ())
                for each in macros.changes(name, clocks[0], clocks[-1])
            ]
            return setting, frozenset(at_start), tuple(sorted(later, key=itemgetter(0)))

        def lookup(name: str, offset: int) -> Macro | None:
            is_known = name in macros.history
            return macros.at(name, clocks[bisect_right(setting.changes, offset)]) if is_known else None

        key = environment()
        if parsed := variants.parses.get(key):
            return parsed
        text = _marking_includes(variants.text, setting.includes)
        parsed = self._parse(text, lookup, macros.history.keys() & variants.identifiers, setting)
        if not parsed.expansion.names <= variants.names or len(variants.parses) > _PARSES_OF_A_TEXT:
            # The keys were made from fewer names.
            variants.names |= parsed.expansion.names
            variants.parses.clear()
            key = environment()
        if not parsed.limit:  # Which macros led there is not known.
            variants.parses[key] = parsed
        return parsed

    def _parse(self, text: str, lookup: Lookup, candidates: set[str], setting: _Setting) -> Parsed:
        tokens = 0
        try:
            check_nesting(text)
            tokens = setting.max_tokens
            expansion = _expand_balanced(text, lookup, candidates, setting.max_tokens)
            tokens = expansion.tokens
            if tokens:
                check_nesting(expansion.text)
            parse = self._parser.parse(expansion.text)
        except TooLarge as limit:
            is_spent = tokens == FEW_TOKENS == setting.max_tokens
            parsed = _unread(text, _SPENT if is_spent else str(limit))
            parsed.expansion.tokens = tokens
            return parsed
        lowering = Lowering(expansion.text, parse, _maybe_test(expansion, setting.maybe))
        has_error = parse.root.has_error or parse.is_repaired
        declarations = (
            [lowering.damaged(parse.root)] if parse.root.is_error else members(lowering, parse.root)
        )
        return Parsed(expansion, list(declarations), has_error, unparsed=parse.unparsed)


def _unread(text: str, limit: str) -> Parsed:
    expansion = expand(text, lambda _name, _offset: None, set())
    names = list(dict.fromkeys(IDENTIFIER.findall(expansion.text)))
    return Parsed(expansion, [tree.Damaged(0, len(expansion.text), names)], True, limit)


def _marking_includes(text: str, offsets: tuple[int, ...]) -> str:
    pieces, done = [], 0
    for offset in offsets:
        pieces += [text[done:offset], INCLUDED]
        done = offset + len(INCLUDED)
    return "".join(pieces) + text[done:]


def _expand_balanced(text: str, lookup: Lookup, candidates: set[str], max_tokens: int) -> Expansion:
    """A macro that opens a namespace or the like is left as it stands."""

    def balanced_only(name: str, offset: int) -> Macro | None:
        macro = lookup(name, offset)
        return macro if macro and _is_balanced(macro.body or "") else None

    expansion = expand(text, lookup, candidates, max_tokens)
    if expansion.tokens and not _is_balanced(expansion.text):
        names = expansion.names
        expansion = expand(text, balanced_only, candidates, max_tokens)
        expansion.names |= names
    return expansion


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
