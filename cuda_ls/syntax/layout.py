"""A file's compiled text in chunks, each with its parses. Kept, so that a header or an edit costs little."""

from collections import OrderedDict
from collections.abc import Hashable
from weakref import WeakValueDictionary

from cuda_ls.syntax.chunks import Chunk, Split, split
from cuda_ls.syntax.expansion import words_of
from cuda_ls.syntax.items import Parsed
from cuda_ls.syntax.masking import blanked
from cuda_ls.syntax.preprocess import Inclusion

_CHARACTERS_KEPT = 3_000_000
_SOURCES_KEPT = 32
"""Files that nothing includes. Only an edit, or a neighbour's question, reads one again."""
_LAYOUTS_OF_A_FILE = 12
"""One for each text that the archs compile, and the versions before the last few edits."""


class Variants:
    """The parses of one text, by what the macros that it looks up stand for."""

    __slots__ = ("__weakref__", "by_state", "identifiers", "names", "parses", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.identifiers = self.names = words_of(text)
        self.parses: dict[Hashable, Parsed] = {}
        self.by_state: dict[Hashable, Parsed] = {}
        """A shortcut to the same parses, for when every macro is as it was."""


class Layout:
    def __init__(self, file: Inclusion, cut: Split, variants: list[Variants]) -> None:
        self.key = file.scan.code, file.skipped
        self.cut = cut
        self.variants = variants
        """Of each chunk."""


class Layouts:
    """A parse lives as long as a layout has its text, so typing does not pile them up."""

    def __init__(self) -> None:
        self._by_path: OrderedDict[str, list[Layout]] = OrderedDict()
        self._characters = 0
        self._sources: OrderedDict[str, None] = OrderedDict()
        self._variants: WeakValueDictionary[str, Variants] = WeakValueDictionary()

    def of(self, file: Inclusion) -> Layout:
        path = file.source.path
        is_source = file.depth == 0 and (path in self._sources or path not in self._by_path)
        self._sources.pop(path, None)
        if is_source:
            self._sources[path] = None
        known = self._by_path.setdefault(path, [])
        self._by_path.move_to_end(path)
        self._characters -= len(known[0].cut.code) if known else 0
        layout = next((each for each in known if each.key == (file.scan.code, file.skipped)), None)
        layout = layout or self._build(file, known)
        known[:] = [layout, *(each for each in known if each is not layout)][:_LAYOUTS_OF_A_FILE]
        self._characters += len(layout.cut.code)
        return layout

    def trim(self, files_in_use: int) -> None:
        """Only between units: one that is larger than the cache would otherwise never hit it."""
        while len(self._sources) > _SOURCES_KEPT:
            self.drop(next(iter(self._sources)))
        while self._characters > _CHARACTERS_KEPT and len(self._by_path) > files_in_use:
            self.drop(next(iter(self._by_path)))

    def drop(self, path: str) -> None:
        self._sources.pop(path, None)
        if known := self._by_path.pop(path, None):
            self._characters -= len(known[0].cut.code)

    def _build(self, file: Inclusion, known: list[Layout]) -> Layout:
        code = blanked(file.scan.code, file.skipped)
        is_balanced = code.count("{") == code.count("}")

        def likeness(layout: Layout) -> tuple[bool, bool]:
            lengths = [[end - start for start, end in each] for each in (layout.key[1], file.skipped)]
            return layout.cut.is_balanced == is_balanced, lengths[0] == lengths[1]

        earlier = max(known, key=likeness, default=None)
        cut = split(code, is_balanced, earlier.cut if earlier else None)
        old, (head, tail) = earlier.variants if earlier else [], cut.kept
        fresh = [self._variants_of(code, chunk) for chunk in cut.chunks[head : len(cut.chunks) - tail]]
        return Layout(file, cut, [*old[:head], *fresh, *old[len(old) - tail :]])

    def _variants_of(self, code: str, chunk: Chunk) -> Variants:
        text = code[chunk.start : chunk.end]
        variants = self._variants.get(text)
        if variants is None:
            variants = self._variants[text] = Variants(text)
        return variants
