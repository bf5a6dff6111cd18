"""Paths that a configuration names, written as in `.gitignore`."""

import os
import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.text.errors import InputError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns(NamedTuple):
    folder: str
    """What they are relative to."""
    lines: tuple[str, ...]

    def match(self, path: str) -> bool:
        relative = path.removeprefix(os.path.join(self.folder, ""))
        return relative != path and _compiled(self.lines).match_file(relative)


def parse_patterns(values: tuple[str, ...], folder: str) -> Patterns:
    """Also as a shell or Windows writes a path: `./src`, `src\\old`, or absolute."""
    top = os.path.join(folder, "").replace("\\", "/")
    start = re.compile(rf"^(!?)(?:\./|{re.escape(top)})")
    lines = tuple(start.sub(r"\1/", value.strip().replace("\\", "/")) for value in values)
    for value, line in zip(values, lines, strict=True):
        if line == "!" or ".." in line.split("/"):
            raise InputError(f"the pattern `{value}` names nothing under {folder}")
    try:
        _compiled(lines)
    except (ValueError, re.error) as error:
        raise InputError(f"broken pattern in `{', '.join(values)}`: {error}") from error
    return Patterns(folder, lines)


@lru_cache(maxsize=1024)
def _compiled(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)
