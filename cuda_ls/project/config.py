"""`cuda-ls.toml`, and `[tool.cuda-ls]` in `pyproject.toml`: finding, reading and editing them."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from cuda_ls.cuda.archs import find_arch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.target import ArchFlag
from cuda_ls.project.builds.traced import shared_length
from cuda_ls.project.options import Options, canonical_key, parse_options
from cuda_ls.project.view import ancestors
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source, Span

CONFIG_NAME = "cuda-ls.toml"
CONFIG_NAMES = (CONFIG_NAME, ".cuda-ls.toml", "pyproject.toml")

_TABLE = re.compile(r"""(?m)^[ \t]*\[?[ \t]*tool\.["']?cuda-ls\b""")
_ARCH_KEY = re.compile(r"""(?im)^[ \t]*(["']?arch["']?[ \t]*=[ \t]*(?:\[(?:#.*|[^]#])*\]|[^\r\n#]*[^\s#]))""")


class Config(NamedTuple):
    source: Source
    options: Options

    @property
    def arch_span(self) -> Span:
        text = self.source.text
        table = _TABLE.search(text) if _is_pyproject(self.source) else None
        found = _ARCH_KEY.search(text, table.start() if table else 0)
        return Span(self.source.path, *(found.span(1) if found else (0, 0)))

    @property
    def arch_flags(self) -> tuple[ArchFlag, ...]:
        path, start, end = self.arch_span
        words = re.compile(r"#.*|[\w.]+").finditer(self.source.text, start, end)
        return tuple(
            ArchFlag(arch, Span(path, *word.span())) for word in words if (arch := find_arch(word[0]))
        )


def find_config(files: Files, path: str, candidates: Iterable[str] | None = None) -> Source | None:
    """The nearest configuration file above a source file. Knowing the `candidates` saves looking."""
    if candidates is None:
        candidates = (
            os.path.join(folder, name) for folder in ancestors(os.path.dirname(path)) for name in CONFIG_NAMES
        )
    sources = filter(None, map(files.read, candidates))
    return next(
        (source for source in sources if not _is_pyproject(source) or _TABLE.search(source.text)), None
    )


def read_config(source: Source, rule_names: tuple[str, ...]) -> Config:
    import tomllib

    try:
        table = tomllib.loads(source.text)
        if _is_pyproject(source):
            table = table.get("tool", {}).get("cuda-ls", {})
        if not isinstance(table, dict):
            raise InputError("`tool.cuda-ls` must be a table")
        return Config(source, parse_options(table, os.path.dirname(source.path), rule_names))
    except InputError as error:
        raise InputError(f"{source.path}: {error}") from error
    except (ValueError, RecursionError) as error:  # Also a number too long, or lists too deep, for Python.
        raise InputError(f"{source.path}: broken TOML: {error}") from error


def spell_images(images: Images) -> list[str]:
    """The value of `arch` that means these images."""
    cubin = {
        arch: str(arch) if arch.virtual in images.ptx else f"{arch.digits}-real" for arch in images.cubin
    }
    paired = {arch.virtual for arch in images.cubin}
    ptx = {arch: f"compute_{arch.digits}" for arch in images.ptx if arch not in paired}
    return [text for _, text in sorted((cubin | ptx).items())]


def write_key(config: Config | None, root: str, name: str, values: list[str]) -> Edit:
    """Set a key, keeping comments and layout. Without a configuration, create one in `root`."""
    value = values[0] if len(values) == 1 else values
    if config is None:
        import json

        # JSON's strings and lists are TOML too, and tomlkit takes long to load.
        return insert(
            os.path.join(root, CONFIG_NAME), 0, f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
        )
    import tomlkit

    source = config.source
    document = tomlkit.parse(source.text)
    table = document.setdefault("tool", {}).setdefault("cuda-ls", {}) if _is_pyproject(source) else document
    table[next((key for key in table if canonical_key(key) == name), name)] = value
    text = re.sub(r"\r?\n", source.newline, tomlkit.dumps(document))
    start = shared_length(source.text, text)
    kept = shared_length(source.text[start:][::-1], text[start:][::-1])
    return Edit(Span(source.path, start, len(source.text) - kept), text[start : len(text) - kept])


def _is_pyproject(source: Source) -> bool:
    return os.path.basename(source.path) == "pyproject.toml"
