"""Paths that a configuration names, written as in `.gitignore`."""

import os
import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import ignores_case, is_within, relative

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns(NamedTuple):
    folder: str
    """What they are relative to."""
    lines: tuple[str, ...]
    is_folded: bool
    """The lines are in lower case, because the file system ignores case."""

    def match(self, path: str) -> bool:
        if path == self.folder or not is_within(path, self.folder):
            return False
        name = relative(path, self.folder)
        return _compiled(self.lines).match_file(name.lower() if self.is_folded else name)


def parse_patterns(values: tuple[str, ...], folder: str) -> Patterns:
    """Also as a shell or Windows writes a path: `./src`, `src\\old`, or absolute."""
    is_folded = ignores_case(folder)
    top, *written = (
        (text.lower() if is_folded else text).replace("\\", "/")
        for text in (os.path.join(folder, ""), *values)
    )
    start = re.compile(rf"^(!?)(?:\./|{re.escape(top)})")
    lines = tuple(start.sub(r"\1/", text.strip()) for text in written)
    for value, line in zip(values, lines, strict=True):
        if line == "!" or ".." in line.split("/"):
            raise InputError(f"the pattern `{value}` names nothing under {folder}")
    try:
        _compiled(lines)
    except (ValueError, re.error) as error:
        raise InputError(f"broken pattern in `{', '.join(values)}`: {error}") from error
    return Patterns(folder, lines, is_folded)


@lru_cache(maxsize=1024)
def _compiled(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)
