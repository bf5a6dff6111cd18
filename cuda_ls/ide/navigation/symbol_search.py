"""The workspace's symbols whose names fit what is typed."""

import re
from heapq import nsmallest

from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.words import letters_in_order
from cuda_ls.workspace.listing import is_source
from cuda_ls.workspace.symbols import Symbol

MAX_SYMBOLS = 200


def search_symbols(library: Library, query: str) -> list[tuple[str, Symbol]]:
    """The closest first; of equally close ones, kernels, then definitions. `ns::name` narrows the search."""
    *scopes, typed = "".join(query.split()).split("::")
    index, letters = library.symbols, letters_in_order(typed)
    on_any_line = re.compile(f"(?m)^{letters.pattern}", letters.flags)
    found = []
    for path in {*index.entries, *filter(is_source, index.files.buffers)}:
        library.checkpoint()
        known = index.entries.get(path)
        if known is None or path in index.files.buffers or on_any_line.search(known.names):
            found += [
                (path, symbol)
                for symbol in index.entry(path).symbols
                if letters.match(symbol.name) and set(filter(None, scopes)) <= set(symbol.container)
            ]

    def rank(pair: tuple[str, Symbol]) -> tuple[object, ...]:
        name = pair[1].name.lower()
        closeness = (name != typed.lower(), not name.startswith(typed.lower()), typed.lower() not in name)
        return *closeness, pair[1].kind != "kernel", not pair[1].is_defined, len(name), pair

    return nsmallest(MAX_SYMBOLS, found, key=rank)
