"""What may be typed within the quotes or the angle brackets of an `#include`."""

import os
import re
from typing import NamedTuple

from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.words import directive_at, letters_in_order
from cuda_ls.project.view import list_folder
from cuda_ls.text.source import Span
from cuda_ls.workspace.listing import is_header

_TYPED = re.compile(r'#\s*include\s*([<"])((?:[^<>"]*[/\\])?)([^<>"/\\]*)\Z')
_REST = re.compile(r'[^<>"/\\\s]*[>"/]?')
_MAX_PATHS = 200


class IncludePaths(NamedTuple):
    span: Span
    """The part of the path that each name replaces, with the slash or the closing mark after it."""
    names: list[str]
    """Each with its slash or its closing mark."""
    is_cut: bool


def include_paths(library: Library, path: str, offset: int) -> IncludePaths | None:
    """None if the offset is not within such a name."""
    source = library.index(path).read(path)
    typed = (
        _TYPED.search(source.text, source.line_start(offset), offset)
        if source and not library.cuda_only
        else None
    )
    scanned = library.scanned(path) if typed else None
    if source is None or typed is None or scanned is None or not directive_at(scanned[1], offset):
        return None
    opening, folder, start = typed.groups()
    settings, is_quoted = library.workspace.settings(path), opening == '"'
    roots = [*[os.path.dirname(path)] * is_quoted, *settings.include_dirs, *library.headers.folders(settings)]
    names: dict[str, None] = {}
    for root in dict.fromkeys(roots):
        listing = list_folder(os.path.join(root, folder.replace("\\", "/")))
        # The standard library's headers have no suffix, but nor has a Makefile.
        is_installed = root not in (os.path.dirname(path), *settings.include_dirs)
        files = (name for name in listing.files if is_header(name) or (is_installed and "." not in name))
        ending = '"' if is_quoted else ">"
        names |= dict.fromkeys(
            sorted([*(name + ending for name in files), *(f"{name}/" for name in listing.folders)])
        )
    names.pop(f'{os.path.basename(path)}"' * (not folder), None)
    fitting = [name for name in filter(letters_in_order(start).match, names) if not name.startswith(".")]
    fitting.sort(key=lambda name: not name.startswith(start))
    rest = _REST.match(source.text, offset)
    assert rest
    return IncludePaths(
        Span(path, typed.start(3), rest.end()), fitting[:_MAX_PATHS], len(fitting) > _MAX_PATHS
    )
