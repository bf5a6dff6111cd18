"""`cuda-ls.toml`, and `[tool.cuda-ls]` in `pyproject.toml`: finding, reading and editing them."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from cuda_ls.project.options import Options, canonical_key, parse_options
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source, Span

CONFIG_NAME = "cuda-ls.toml"
CONFIG_NAMES = (CONFIG_NAME, ".cuda-ls.toml", "pyproject.toml")


class Config(NamedTuple):
    source: Source
    options: Options

    @property
    def arch_span(self) -> Span:
        text = self.source.text
        key = re.compile(r"(?im)^[ \t]*(\"?arch\"?[ \t]*=[^\r\n#]*[^\s#])")
        found = key.search(text, max(text.find("tool.cuda-ls"), 0))
        return Span(self.source.path, *(found.span(1) if found else (0, 0)))


def find_config(files: Files, path: str) -> Source | None:
    """The nearest configuration file above a source file."""
    for folder in Path(path).parents:
        for name in CONFIG_NAMES:
            source = files.read(str(folder / name))
            if source and (not _is_pyproject(source) or re.search(r"tool\.[\"']?cuda-ls", source.text)):
                return source
    return None


def read_config(source: Source, rule_names: tuple[str, ...]) -> Config:
    import tomllib

    try:
        table = tomllib.loads(source.text)
        if _is_pyproject(source):
            table = table.get("tool", {}).get("cuda-ls", {})
        if not isinstance(table, dict):
            raise InputError("`tool.cuda-ls` must be a table")
        return Config(source, parse_options(table, os.path.dirname(source.path), rule_names))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source.path}: broken TOML: {error}") from error
    except InputError as error:
        raise InputError(f"{source.path}: {error}") from error


def write_key(config: Config | None, root: str, name: str, values: list[str]) -> Edit:
    """Set a key, keeping comments and layout. Without a configuration, create one in `root`."""
    import tomlkit

    value = values[0] if len(values) == 1 else values
    if config is None:
        return insert(os.path.join(root, CONFIG_NAME), 0, tomlkit.dumps({name: value}))
    source = config.source
    document = tomlkit.parse(source.text)
    table = document.setdefault("tool", {}).setdefault("cuda-ls", {}) if _is_pyproject(source) else document
    table[next((key for key in table if canonical_key(key) == name), name)] = value
    text = re.sub(r"\r?\n", source.newline, tomlkit.dumps(document))
    return Edit(Span(source.path, 0, len(source.text)), text)


def _is_pyproject(source: Source) -> bool:
    return os.path.basename(source.path) == "pyproject.toml"
