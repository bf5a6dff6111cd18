"""What the names in a file's own declarations mean, and how much unseen code may add to that."""

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from cuda_ls.analysis.program import Program
from cuda_ls.cuda.declared_names import Reach, reach_of
from cuda_ls.flow.unit import Unit
from cuda_ls.sema.binder import Bindings
from cuda_ls.sema.item_binder import ItemBinder
from cuda_ls.sema.scopes import Scope
from cuda_ls.syntax.items import Item, Parsed, Site
from cuda_ls.syntax.preprocess import Inclusion

_SOURCES = (".cu", ".cpp", ".cc", ".cxx")

_Found = TypeVar("_Found")


class Bound(NamedTuple):
    unit: Unit
    item: Item
    reach: Reach
    """Of the headers that are not read."""
    bindings: Bindings
    results: dict[object, Any]

    @property
    def is_in_source(self) -> bool:
        """Else it is in a header, which its includer may give more names."""
        return self.unit.path.lower().endswith(_SOURCES)

    def once(self, find: Callable[["Bound"], _Found]) -> _Found:
        """What depends on its bindings alone is kept while the user types elsewhere."""
        if find not in self.results:
            self.results[find] = find(self)
        found: _Found = self.results[find]
        return found


_kept: WeakKeyDictionary[Unit, dict[tuple[Item, Parsed], tuple[Bindings, dict[object, Any]]]] = (
    WeakKeyDictionary()
)
"""A unit lasts only while edits stay within the bodies of functions, which no other item can see."""


def bound_items(program: Program) -> list[Bound]:
    """Those that are certainly compiled and parse whole, once for each text that they have."""
    found: dict[tuple[int, Parsed], Bound] = {}
    for unit in dict.fromkeys([program.host, *(variant.device for variant in program.variants)]):
        items = [item for item in unit.items if item.file.depth == 0]
        reach, earlier = _reach(unit, items[0].file) if items else Reach.LISTED, _kept.get(unit, {})
        now = _kept[unit] = {}
        for item in items:
            parsed = item.parsed
            if (item.start, parsed) not in found and not (item.uncertain or parsed.has_error or parsed.limit):
                now[item, parsed] = earlier.get((item, parsed)) or (
                    ItemBinder(unit.resolver(item)).bindings,
                    {},
                )
                found[item.start, parsed] = Bound(unit, item, reach, *now[item, parsed])
    return list(found.values())


def _reach(unit: Unit, main: Inclusion) -> Reach:
    return (
        max(map(reach_of, _unread_headers(main)), default=Reach.LISTED)
        if unit.macros.complete
        else Reach.ANYTHING
    )


def _unread_headers(main: Inclusion) -> Iterator[str]:
    files = inclusions(main)
    read = {os.path.basename(file.source.path) for file in files}
    for file in files:
        for directive, header in file.includes:
            name = directive.argument.strip()[1:-1]
            # A header that was read once is not read again.
            if header is None and os.path.basename(name) not in read:
                yield name


def inclusions(main: Inclusion) -> list[Inclusion]:
    files = [main]
    for file in files:
        files += [header for _, header in file.includes if header]
    return files


def is_certainly_compiled(site: Site) -> bool:
    """No branch that may be left out holds any of it, and no branch that is left out cuts it."""
    file, (_, start, end) = site.item.file, site.span
    return not any(low < end and start < high for low, high in (*file.maybe, *file.skipped))


def searched(scope: Scope, outwards: bool = True) -> list[Scope]:
    """The scopes that a lookup goes through."""
    found = [scope]
    for each in found:
        outer = [each.parent] if each.parent and outwards else []
        found += [other for other in (*each.used, *outer) if other not in found]
    return found
