"""One file, compiled for questions about places in it."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from cuda_ls.analysis.program import Program, Sources
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.unit import Unit
from cuda_ls.ide.index.declarations import place_of
from cuda_ls.ide.index.mentions import Mention, Observation, Sight
from cuda_ls.ide.index.observer import observe
from cuda_ls.ide.index.words import directive_at
from cuda_ls.project.settings import Settings
from cuda_ls.sema.entities import Instance
from cuda_ls.syntax.assumptions import Assumptions
from cuda_ls.syntax.items import Item
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.text.source import Source, Span
from cuda_ls.workspace.units import Compilation

_SIGHTS_KEPT = 2


class Analysis:
    """It has units of its own: a walk for the editor must not change what the rules find."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        compilation: Compilation,
        sources: Sources,
        earlier: "Analysis | None",
        checkpoint: Callable[[], None],
    ) -> None:
        self.source = source
        self.settings = settings
        self.compilation = compilation
        self.assumed: Assumptions = {}
        self.variants: dict[object, Analysis] = {}
        """The same text under other assumptions. `branches` fills it."""
        self._sources = sources
        self._unwalked: dict[tuple[Unit, Item], list[Mention]] = {}
        self._checkpoint = checkpoint
        self._sights: dict[tuple[Unit, Item, str], Sight | None] = {
            key: sight
            for key, sight in (earlier._sights.items() if earlier else ())
            if key[0] in compilation.readings
        }
        self._observations: dict[Unit, dict[Item, Observation]] = {
            unit: earlier._observations.get(unit, {}) if earlier else {} for unit in compilation.readings
        }

    @property
    def program_at_hand(self) -> Program:
        """For a question that may not need the whole file walked."""
        return self._programs[0]

    @cached_property
    def programs(self) -> list[Program]:
        host = self.compilation.host
        reached: dict[Instance, Summary] = {}
        for root in host.roots():  # Ahead of `Program`, which cannot be interrupted.
            if root not in host.cache.summaries and not root.is_generic:
                self._checkpoint()
                host.reach([root], reached)
        return self._programs

    @cached_property
    def _programs(self) -> list[Program]:
        host, target = self.compilation.host, self.settings.target
        programs = [
            Program(host, unit, archs, target, self._sources) for unit, archs in self.compilation.devices
        ]
        for program in programs:
            program.variants = programs
        return programs

    def text(self, span: Span) -> str:
        source = self.compilation.sources.get(span.path)
        return source.text[span.start : span.end] if source else ""

    def unit_at(self, offset: int) -> Unit:
        """The first unit that compiles the text at an offset."""
        compiling = (
            unit
            for unit, file in self.compilation.readings.items()
            if not any(start <= offset < end for start, end in file.skipped)
        )
        return next(compiling, self.compilation.host)

    def reading_at(self, offset: int) -> Inclusion:
        return self.compilation.readings[self.unit_at(offset)]

    def item_before(self, offset: int) -> Item | None:
        """The last of the file's own items that starts at or before an offset."""
        items = self._own_items[self.unit_at(offset)]
        index = bisect_right(items, offset, key=lambda item: item.start)
        return items[index - 1] if index else None

    @cached_property
    def _own_items(self) -> dict[Unit, list[Item]]:
        return {
            unit: [item for item in unit.items if item.file is file]
            for unit, file in self.compilation.readings.items()
        }

    def observation(self, unit: Unit, item: Item) -> Observation:
        known = self._observations[unit].get(item)
        if (
            known is None
            or known.parsed is not item.parsed
            or any(
                callee.instance and unit.cache.summaries.get(callee.instance) is not callee
                for callee in known.callees
            )
        ):
            known = self._observations[unit][item] = observe(unit, item)
        return known

    def sight(self, unit: Unit, item: Item, text: str) -> Sight | None:
        """What is visible at the cursor of `text`, read in the item's place. The last few are cached."""
        key = unit, item, text
        if key not in self._sights:
            self._sights = dict([*self._sights.items()][-_SIGHTS_KEPT:])
            self._sights[key] = observe(unit, unit.reader.fragment(text, item)).sight
        return self._sights[key]

    def observation_at(self, offset: int) -> Observation | None:
        item = self.item_before(offset)
        return self.observation(self.unit_at(offset), item) if item and offset <= item.end else None

    def mention_at(self, word: Span) -> Mention | None:
        """A word in a macro's body means what it does in the first use of that macro."""
        name, observation = self.text(word), self.observation_at(word.start)
        is_code = self.reading_at(word.start).scan.code[word.start : word.end] == name
        observations = filter(None, [observation]) if is_code else self.observations(name)
        candidates = (mention for each in observations for mention in each.mentions)
        found = [mention for mention in candidates if mention.name == name and place_of(mention.site) == word]
        return max(found, key=lambda mention: bool(mention.declarations), default=None)

    def observations(self, name: str = "") -> Iterator[Observation]:
        """Of this file's items that contain a name."""
        return (self.observation(unit, item) for unit, item in self._items_with(name, {self.source.path}))

    def mentions(
        self, name: str, paths: set[str] | None = None, near: Sequence[Span] | None = None
    ) -> list[Mention]:
        """Of a name, or of all if it is empty. They may lack their values, which take most of the time.

        They are in the given files or else in this one. With `near`, only items that overlap it count.
        """
        found = []
        for unit, item in self._items_with(name, paths or {self.source.path}):
            path = item.file.source.path
            if near is None or any(
                other == path and start < item.end and item.start < end for other, start, end in near
            ):
                found += [mention for mention in self._bound(unit, item) if name in ("", mention.name)]
        return found

    def _bound(self, unit: Unit, item: Item) -> list[Mention]:
        known = self._observations[unit].get(item)
        if known and known.parsed is item.parsed:
            return known.mentions
        if (unit, item) not in self._unwalked:
            self._unwalked[unit, item] = observe(unit, item, walks=False).mentions
        return self._unwalked[unit, item]

    def _items_with(self, name: str, paths: set[str]) -> Iterator[tuple[Unit, Item]]:
        done = set()
        for unit in self.compilation.readings:
            for item in unit.items:
                key = item.file.source.path, item.start, item.parsed
                if key[0] in paths and key not in done and name in item.parsed.expansion.text:
                    done.add(key)
                    self._checkpoint()
                    yield unit, item

    def readings_of(self, path: str) -> list[tuple[Inclusion, Unit]]:
        """Each time that the file or one of its headers is read."""
        return self._readings.get(path, [])

    @cached_property
    def _readings(self) -> dict[str, list[tuple[Inclusion, Unit]]]:
        found: dict[str, list[tuple[Inclusion, Unit]]] = {}
        pending = [(file, unit) for unit, file in self.compilation.readings.items()]
        for file, unit in pending:
            found.setdefault(file.source.path, []).append((file, unit))
            pending += [(header, unit) for _, header in file.includes if header]
        return found

    def compiles(self, span: Span) -> bool:
        return any(left_out_from(file, span.start) is None for file, _ in self.readings_of(span.path))


def left_out_from(file: Inclusion, offset: int) -> int | None:
    """The start of the branch that hides an offset. For a macro, a doubtful one is enough."""
    directive = directive_at(file.scan, offset)
    branches = [*file.skipped, *file.maybe] if directive and directive.kind == "define" else file.skipped
    return min((start for start, end in branches if start <= offset < end), default=None)
