"""Markdown in which the user's text stays text."""

import os
import re
from pathlib import Path

from cuda_ls.text.source import Source

_SPECIAL = re.compile(r"[\\`*_{}\[\]()<>#+\-!|~&$:@.=]")


def plain(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    text = " ".join(text.split())
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def block(text: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}cpp\n{text}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def link(path: str, line: int) -> str:
    """`line` counts from 0."""
    return f"[{code(f'{os.path.basename(path)}:{line + 1}')}]({Path(path).as_uri()}#L{line + 1})"


def link_to(source: Source, offset: int) -> str:
    return link(source.path, source.line_of(offset))


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))
