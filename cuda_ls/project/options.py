"""What the user may set. Flags, editor settings and configuration files share these keys."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Final, Literal, NamedTuple

from cuda_ls.cuda.archs import Arch, parse_arch
from cuda_ls.cuda.cards import parse_gpus
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.platforms import Platform, parse_platform
from cuda_ls.cuda.toolkits import Toolkit, parse_toolkit
from cuda_ls.project.patterns import Patterns, parse_patterns
from cuda_ls.text.errors import InputError, unknown_value
from cuda_ls.text.paths import canonical

EDITOR_KEYS = ("arch", "gpu", "toolkit", "platform", "fast-math", "define", "include", "select", "ignore")
"""Those that a person may want for themselves. The others describe the project."""
_TABLES = {
    "per-file-ignores": '{ "tests/**" = "unchecked-call" }',
    "severity": '{ unchecked-call = "error" }',
    "qualifier-macros": '{ HOST_DEVICE = "__host__ __device__" }',
}
"""Each with an example."""
KEYS = (*EDITOR_KEYS, "extend-select", "exclude", "baseline", "check-macros", "pinned-types", *_TABLES)
_SEVERITIES = ("error", "warning", "hint")
_ALL_RULES = "all"
_CHECK_NAME = re.compile(r"(?:\w+::)*[^\W\d]\w*(?:\(\))?")
_MACRO_HEAD = re.compile(r"[^\W\d]\w*(?:\([\w\s,.]*\))?")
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
    extend_select: tuple[str, ...] | None = None
    exclude: Patterns | None = None
    per_file_ignores: tuple[tuple[Patterns, tuple[str, ...]], ...] | None = None
    severity: tuple[tuple[str, str], ...] | None = None
    baseline: str | None = None
    check_macros: tuple[str, ...] | None = None
    qualifier_macros: tuple[str, ...] | None = None
    """As after `-D`."""
    pinned_types: tuple[str, ...] | None = None
    platform: Platform | None = None

    def over(self, weaker: "Options") -> "Options":
        return weaker._replace(**{key: value for key, value in self._asdict().items() if value is not None})


def canonical_key(key: str) -> str:
    name = key.lower().replace("_", "-")
    return _ALIASES.get(name, name)


def spelling_of(name: str, keys: Iterable[str]) -> str:
    """The key as a table has it, or else the name itself."""
    found = [key for key in keys if canonical_key(key) == name]
    if len(found) > 1:
        raise InputError(f"`{found[0]}` and `{found[1]}` are the same key; keep one")
    return found[0] if found else name


def parse_options(table: Mapping[str, object], folder: str, rule_names: tuple[str, ...]) -> Options:
    """Check a table of keys. Paths are relative to `folder`; an empty value is no value."""
    options = Options()
    for key, value in table.items():
        name = canonical_key(key)
        if name not in KEYS:
            raise unknown_value("key", key, KEYS)
        if value is None or value in ("", [], {}):
            continue
        if name in _TABLES:
            if not isinstance(value, Mapping):
                raise InputError(f"`{key}` takes a table, such as `{_TABLES[name]}`")
            options = _parse_table(name, value, folder, rule_names).over(options)
            continue
        if name == "fast-math":
            if not isinstance(value, bool):
                raise InputError(f"`{key}` must be `true` or `false`, not `{value}`")
            options = options._replace(fast_math=value)
            continue
        values = _strings(key, value)
        words = _words(values)
        if not words:
            continue
        is_native = [word.lower() for word in words] == [NATIVE]
        if name == "gpu" and not is_native and NATIVE in map(str.lower, words):
            raise InputError(f"`{key}` is either `native` or a list of cards, not both")
        if name == "arch":
            options = options._replace(arch=_images(words))
        elif name == "gpu":
            options = options._replace(gpu=NATIVE if is_native else parse_gpus(values))
        elif name == "toolkit":
            version = _only(key, values, "version")
            options = options._replace(toolkit=NATIVE if is_native else parse_toolkit(version))
        elif name == "platform":
            options = options._replace(platform=parse_platform(_only(key, words, "platform")))
        elif name == "define":
            options = options._replace(define=values)
        elif name == "include":
            options = options._replace(include=tuple(_absolute(folder, each) for each in values))
        elif name == "baseline":
            options = options._replace(baseline=_absolute(folder, _only(key, values, "file")))
        elif name == "exclude":
            options = options._replace(exclude=parse_patterns(values, folder))
        elif name == "check-macros":
            options = options._replace(check_macros=tuple(_name(key, each, _CHECK_NAME) for each in words))
        elif name == "pinned-types":
            options = options._replace(pinned_types=tuple(each.strip() for each in values))
        elif name == "select":
            options = options._replace(select=_rules(words, rule_names))
        elif name == "extend-select":
            options = options._replace(extend_select=_rules(words, rule_names))
        else:
            options = options._replace(ignore=_rules(words, rule_names))
    return options


def _parse_table(key: str, table: Mapping[str, object], folder: str, rule_names: tuple[str, ...]) -> Options:
    if nested := next((name for name, value in table.items() if isinstance(value, Mapping)), None):
        raise InputError(f"`{key}.{nested}` is a table; put a name that has a dot in quotes")
    rows = [(name, _strings(f"{key}.{name}", value)) for name, value in table.items()]
    if key == "per-file-ignores":
        return Options(
            per_file_ignores=tuple(
                (parse_patterns((pattern,), folder), _rules(_words(rules), rule_names))
                for pattern, rules in rows
            )
        )
    if key == "qualifier-macros":
        return Options(
            qualifier_macros=tuple(f"{_name(key, name, _MACRO_HEAD)}={' '.join(body)}" for name, body in rows)
        )
    severities = []
    for name, values in rows:
        severity = _only(f"{key}.{name}", values, "severity").lower()
        if severity not in _SEVERITIES:
            raise InputError(f"`{key}.{name}` must be `error`, `warning` or `hint`, not `{severity}`")
        severities += [(rule, severity) for rule in _rules([name], rule_names)]
    return Options(severity=tuple(severities))


def _rules(words: list[str], rule_names: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(parse_rule_name(word, rule_names) for word in words if word.lower() != _ALL_RULES)
    return names if len(names) == len(words) else rule_names


def _words(values: tuple[str, ...]) -> list[str]:
    return [word for text in values for word in re.split(r"[,;\s]+", text) if word]


def _only(key: str, values: Sequence[str], kind: str) -> str:
    if len(values) != 1:
        raise InputError(f"`{key}` takes one {kind}, not {len(values)}")
    return values[0]


def _name(key: str, text: str, form: re.Pattern[str]) -> str:
    if not form.fullmatch(text):
        raise InputError(f"`{text}` in `{key}` is not a macro's name")
    return text


def _absolute(folder: str, path: str) -> str:
    return canonical(os.path.join(folder, path.replace("\\", "/")))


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
