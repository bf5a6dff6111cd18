"""The libraries' names, as suggestions."""

import heapq
import re
from collections.abc import Iterator

from cuda_ls.cuda import reference
from cuda_ls.cuda.catalog import Symbol
from cuda_ls.flow.events import Enclosure
from cuda_ls.ide.completion.suggestion import MAX_SUGGESTIONS, Rank, Suggestion, commonness, of_symbol
from cuda_ls.ide.index.library_names import LibraryNames
from cuda_ls.ide.index.words import letters_in_order

_TYPES = ("struct", "enum", "alias", "namespace")
_INTERNAL = re.compile(r"_|detail|impl$")


def of_libraries(
    names: LibraryNames, typed: str, context: Enclosure, written: set[str], wants_types: bool = True
) -> Iterator[Suggestion]:
    """Headers declare tens of thousands of names, so only the likeliest of each scope are looked at."""
    fits = re.compile(f"(?=_*{re.escape(typed[:1])}){letters_in_order(typed).pattern}", re.IGNORECASE).match
    lowered = typed.lower()

    def likelihood(name: str) -> tuple[object, ...]:
        is_prefix = name.lower().startswith(lowered)
        return (
            not is_prefix,
            bool(_INTERNAL.match(name)),
            not name.startswith(typed),
            commonness(name, written),
        )

    for table in names.tables():
        fitting = list(filter(fits, table))
        is_long = len(fitting) > MAX_SUGGESTIONS
        for name in heapq.nsmallest(MAX_SUGGESTIONS + 1, fitting, key=likelihood) if is_long else fitting:
            symbol = table[name]
            is_type = symbol.kind in _TYPES
            if name.isidentifier() and (wants_types or not is_type) and not reference.lookup(symbol.name):
                is_doubtful = _INTERNAL.match(name) and not typed.startswith("_")
                is_doubtful = is_doubtful or (not is_type and not _suits(symbol, context))
                rank = Rank.DOUBTFUL if is_doubtful else Rank.CUDA
                yield of_symbol(name, symbol, rank)


def _suits(symbol: Symbol, context: Enclosure) -> bool:
    if context.function is None or symbol.kind not in ("function", "method"):
        return True
    return symbol.side == "both" or (context.on_host if symbol.side == "host" else context.on_device)
