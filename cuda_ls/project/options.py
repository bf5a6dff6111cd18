"""What the user may set. Flags, editor settings and configuration files all have these keys."""

import os
import re
from collections.abc import Mapping
from typing import Final, Literal, NamedTuple

from cuda_ls.cuda.archs import Arch, parse_arch
from cuda_ls.cuda.cards import parse_gpus
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.toolkits import Toolkit, parse_toolkit
from cuda_ls.text.errors import InputError, unknown_value

KEYS = ("arch", "gpu", "toolkit", "fast-math", "define", "include", "select", "ignore")
_ALIASES = {"d": "define", "i": "include", "fastmath": "fast-math"}
NATIVE: Final = "native"
"""As a gpu or a toolkit: ask this machine."""


class Options(NamedTuple):
    """One source of settings. None means that it leaves a key to the others."""

    arch: Images | None = None
    gpu: tuple[Arch, ...] | Literal["native"] | None = None
    toolkit: Toolkit | Literal["native"] | None = None
    fast_math: bool | None = None
    define: tuple[str, ...] | None = None
    include: tuple[str, ...] | None = None
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] | None = None

    def over(self, weaker: "Options") -> "Options":
        return weaker._replace(**{key: value for key, value in self._asdict().items() if value is not None})


def canonical_key(key: str) -> str:
    name = key.lower().replace("_", "-")
    return _ALIASES.get(name, name)


def parse_options(table: Mapping[str, object], folder: str, rule_names: tuple[str, ...]) -> Options:
    """Check a table of keys. Include paths are relative to `folder`; an empty value is no value."""
    options = Options()
    for key, value in table.items():
        name = canonical_key(key)
        if name not in KEYS:
            raise unknown_value("key", key, KEYS)
        if value is None or value == "" or value == []:
            continue
        if name == "fast-math":
            if not isinstance(value, bool):
                raise InputError(f"`{key}` must be `true` or `false`, not `{value}`")
            options = options._replace(fast_math=value)
            continue
        values = _strings(key, value)
        words = [word for text in values for word in re.split(r"[,;\s]+", text) if word]
        if not words:
            continue
        is_native = [word.lower() for word in words] == [NATIVE]
        if name == "arch":
            options = options._replace(arch=_images(words))
        elif name == "gpu":
            options = options._replace(gpu=NATIVE if is_native else parse_gpus(values))
        elif name == "toolkit":
            if len(values) > 1:
                raise InputError(f"`{key}` takes one version, not {len(values)}")
            options = options._replace(toolkit=NATIVE if is_native else parse_toolkit(values[0]))
        elif name == "define":
            options = options._replace(define=values)
        elif name == "include":
            options = options._replace(
                include=tuple(os.path.abspath(os.path.join(folder, v)) for v in values)
            )
        else:
            rules = tuple(parse_rule_name(word, rule_names) for word in words)
            options = options._replace(select=rules) if name == "select" else options._replace(ignore=rules)
    return options


def parse_rule_name(text: str, rule_names: tuple[str, ...]) -> str:
    name = text.lower().replace("_", "-")
    if name not in rule_names:
        raise unknown_value("rule", text, rule_names)
    return name


def _strings(key: str, value: object) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | int | float) and not isinstance(item, bool) for item in values):
        raise InputError(f"`{key}` takes a value or a list of values, not `{value}`")
    return tuple(map(str, values))


def _images(words: list[str]) -> Images:
    """As for nvcc and CMake: `sm_86` is cubin and PTX, `compute_86` PTX alone, `86-real` cubin alone."""
    cubin, ptx = set(), set()
    for word in words:
        name = word.lower()
        if name == NATIVE:
            raise InputError("`arch` cannot be `native`; set `gpu` to `native`, or name an architecture")
        arch = parse_arch(re.sub(r"(?i)(-real|-virtual|\+ptx)$", "", word))
        if not name.startswith("compute") and not name.endswith("-virtual"):
            cubin.add(arch)
        if not name.endswith("-real"):
            ptx.add(arch.virtual)
    return Images(tuple(sorted(cubin)), tuple(sorted(ptx)))
