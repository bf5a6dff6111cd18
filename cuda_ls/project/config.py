"""`cuda-ls.toml`, and `[tool.cuda-ls]` in `pyproject.toml`: finding, reading and editing them."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from cuda_ls.cuda.archs import find_arch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.target import ArchFlag
from cuda_ls.project.options import KEYS, Options, parse_options, spelling_of
from cuda_ls.text.differences import difference
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source, Span

CONFIG_NAME = "cuda-ls.toml"
CONFIG_NAMES = (CONFIG_NAME, ".cuda-ls.toml", "pyproject.toml")

_NAME = re.compile(r"(?i)cuda[-_]ls")
_HEADER = re.compile(r"""(?i)(?<![^\r\n])[ \t["']*+tool[ \t."']++cuda[-_]ls(?![\w-])""")
_ARCH_KEY = re.compile(
    r"""(?ix) (?<![\w"'-]) (?= ( ["']? (arch) ["']? [ \t]* = [ \t]*
        (?: \[ (?: \#.*+ | [^]\#] )*+ \] | ("{3}|'{3}|"|') [^"']* \3 | [\w.+]+ ) ) )"""
)
_MAX_ARCH_KEYS = 50
_MAX_KEY_PARTS = 100
"""tomllib needs quadratic time and memory for a dotted key."""
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{_MAX_KEY_PARTS}}}""")


class Config(NamedTuple):
    source: Source
    options: Options
    arch_span: Span

    @property
    def arch_flags(self) -> tuple[ArchFlag, ...]:
        path, start, end = self.arch_span
        words = re.compile(r"#.*|[\w.]+").finditer(self.source.text, start, end)
        return tuple(
            ArchFlag(arch, Span(path, *word.span())) for word in words if (arch := find_arch(word[0]))
        )


def find_config(files: Files, candidates: Iterable[str]) -> Source | None:
    """The first that is a configuration file."""
    sources = filter(None, map(files.read, candidates))
    return next((source for source in sources if not _is_pyproject(source) or _has_our_table(source)), None)


@lru_cache(maxsize=64)
def _has_our_table(pyproject: Source) -> bool:
    """Broken TOML is our concern only under our header: cuda-ls may be named as a mere dependency."""
    try:
        return bool(_NAME.search(pyproject.text)) and _our_table(pyproject) is not None
    except InputError:
        return bool(_HEADER.search(pyproject.text))


def _our_table(source: Source) -> object:
    import tomllib

    if found := _LONG_KEY.search(source.text):
        line = source.line_of(found.start()) + 1
        raise InputError(f"the key at line {line} has more than {_MAX_KEY_PARTS} parts")
    try:
        table = tomllib.loads(source.text)
    except (ValueError, RecursionError) as error:  # Also a number too long, or lists too deep, for Python.
        raise InputError(f"broken TOML: {error}{_odd_character(source, str(error))}") from error
    if not _is_pyproject(source):
        return table
    tools = table.get("tool")
    return tools.get(spelling_of("cuda-ls", tools)) if isinstance(tools, dict) else None


def _odd_character(source: Source, error: str) -> str:
    """Pasted text brings curly quotes and no-break spaces, which look right in an editor."""
    place = re.search(r"line (\d+), column (\d+)\)$", error)
    at = source.offset(int(place[1]) - 1, int(place[2]) - 1) if place else len(source.text)
    found = re.compile(r"[^ -~\t\r\n]").match(source.text, at)
    return f"; the character there is U+{ord(found[0]):04X}" if found else ""


def read_config(source: Source, rule_names: tuple[str, ...]) -> Config:
    try:
        table = _our_table(source)
        if not isinstance(table, dict):
            raise InputError("`tool.cuda-ls` must be a table")
        if "tool" in table and not _is_pyproject(source):
            raise InputError("`[tool.cuda-ls]` is for pyproject.toml; here, the keys stand at the top")
        for name in KEYS:
            spelling_of(name, table)  # Refuses two spellings of a key, of which an edit would reach only one.
        options = parse_options(table, os.path.dirname(source.path), rule_names)
    except InputError as error:
        raise InputError(f"{source.path}: {error}") from error
    return Config(source, options, _arch_span(source) if options.arch else Span(source.path, 0, 0))


def _arch_span(source: Source) -> Span:
    """tomllib tells no places. Of the look-alikes in comments and other tables, ours is missed if renamed."""
    text = source.text
    for found in islice(_ARCH_KEY.finditer(text), _MAX_ARCH_KEYS):
        with suppress(InputError):
            renamed = _our_table(source.with_text(f"{text[: found.end(2)]}_{text[found.end(2) :]}"))
            if isinstance(renamed, dict) and spelling_of("arch", renamed) not in renamed:
                return Span(source.path, *found.span(1))
    return Span(source.path, 0, 0)


def spell_images(images: Images) -> list[str]:
    """The value of `arch` that means these images."""
    cubin = {
        arch: str(arch) if arch.virtual in images.ptx else f"{arch.digits}-real" for arch in images.cubin
    }
    paired = {arch.virtual for arch in images.cubin}
    ptx = {arch: f"compute_{arch.digits}" for arch in images.ptx if arch not in paired}
    return [text for _, text in sorted((cubin | ptx).items())]


def write_key(config: Config | None, root: str, name: str, values: list[str]) -> Edit | None:
    """Set a key, keeping comments and layout. Without a configuration, create one in `root`.

    None, here and below, if tomlkit refuses a file that tomllib reads.
    """
    value = values[0] if len(values) == 1 else values
    if config is None:
        import json

        # JSON's strings and lists are TOML too, and tomlkit takes long to load.
        return insert(
            os.path.join(root, CONFIG_NAME), 0, f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
        )
    return _edit_table(config.source, lambda table: table.update({spelling_of(name, table): value}))


def add_to_key(config: Config | None, root: str, name: str, value: str) -> Edit | None:
    """Add a value to those that a key has. A list keeps its comments."""

    def add(table: Any) -> None:
        key = spelling_of(name, table)
        if isinstance(table.get(key), list):
            table[key].append(value)
        else:
            table[key] = [str(table[key]), value] if table.get(key) else value

    return _edit_table(config.source, add) if config else write_key(None, root, name, [value])


def remove_key(config: Config, name: str) -> Edit | None:
    return _edit_table(config.source, lambda table: table.pop(spelling_of(name, table)))


def _edit_table(source: Source, change: Callable[[Any], object]) -> Edit | None:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        document = tomlkit.parse(source.text)
    except TOMLKitError:
        return None
    table: Any = document
    if _is_pyproject(source):
        table = table["tool"][spelling_of("cuda-ls", table["tool"])]
    change(table)
    text = tomlkit.dumps(document)
    start = difference(source.text, text).start
    kept = difference(source.text[start:][::-1], text[start:][::-1]).start
    added = re.sub(r"(?<!\r)\n", source.newline, text[start : len(text) - kept])
    return Edit(Span(source.path, start, len(source.text) - kept), added)


def _is_pyproject(source: Source) -> bool:
    return os.path.basename(source.path) == "pyproject.toml"
