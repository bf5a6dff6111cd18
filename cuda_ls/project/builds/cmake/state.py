"""CMake's variables, cache and properties at one moment."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from cuda_ls.cuda.arch_lists import Host
from cuda_ls.cuda.platforms import Platform, processor_name
from cuda_ls.project.builds.cmake.syntax import Argument
from cuda_ls.project.builds.compilation import CUDA_SWITCH, Effort
from cuda_ls.project.builds.doubts import Doubts, Fork, is_known
from cuda_ls.project.builds.flow import Flow
from cuda_ls.project.builds.traced import concat, join, split
from cuda_ls.project.view import View
from cuda_ls.text.paths import absolute
from cuda_ls.text.source import Span

Tables = list[dict[str, str]]

_TOKEN = re.compile(r"\\\r?\n|\\.|\$(?:ENV|CACHE)?\{|\}", re.DOTALL)
_LIST_SEPARATOR = re.compile(r"(?<!\\);")
_ESCAPES = {"\\t": "\t", "\\n": "\n", "\\r": "\r", "\\;": "\\;", "\\\n": "", "\\\r\n": ""}
_FALSE = re.compile(r"(?i)|0+(?:\.0*)?|off|no|false|n|ignore|notfound|.*-notfound")
_OF_THE_INSTALLATION = re.compile(
    r"CMAKE_(?:\w*VERSION|\w+_COMPILER(?:_ID)?|GENERATOR|COMMAND|INSTALL_\w+|\w*SYSTEM|\w*LIBRARY_\w*FIX)"
    r"|\w*BINARY_DIR|CMAKE_COMPILER_IS_\w+"
)
_OF_A_PACKAGE = re.compile(
    r"_(?:FOUND|VERSION\w*|DIRS?|LIB\w*|INCLUDE\w*|\w*FLAGS\w*|DEFINITIONS|OPTIONS|EXECUTABLE|ROOT|PATH|COMPILER)$"
)
_LONGEST_NAME = 200
"""The search above takes quadratic time."""
_LIKE_AN_OPTION = re.compile(r"^(?!CMAKE_)(?:\w+_)?(?:ENABLE|BUILD|WITH|USE)_")
_ABOUT_ARCHS = re.compile(r"(?i)arch|gencode|nvcc|cuda.*flags|gpu")
_POLICY_VERSIONS = {"CMP0077": (3, 13), "CMP0104": (3, 18), "CMP0126": (3, 21)}


class Directory(NamedTuple):
    path: str
    variables: dict[str, str]
    """As they are at its end."""


def is_false(value: str) -> bool:
    return bool(_FALSE.fullmatch(value))


def elements(value: str) -> list[str]:
    return split(value, _LIST_SEPARATOR) if ";" in value else [value] if value else []


def version(text: str) -> tuple[int, ...]:
    """Padded, so that `12` equals `12.0`."""
    numbers = re.match(r"[\d.]*", text)
    parts = [int(part[:9] or 0) for part in numbers[0].split(".")] if numbers else []
    return (*parts, 0, 0, 0, 0)[:4]


class State:
    def __init__(self, view: View, host: Host, cache: dict[str, str], doubts: Doubts, effort: Effort) -> None:
        self.view = view
        self.host = host
        self.doubts = doubts
        self.effort = effort
        self.has_options = False
        self.scopes: Tables = [{}, _platform_variables(host.platform)]
        self.cache = dict(cache)
        self.properties: dict[str, str] = {}
        """By `OWNER PROPERTY`. The owner is a target's name or a path."""
        self.macro_arguments: dict[str, str] = {}
        self.packages: dict[str, str] = {}
        """Why variables with this prefix are unknown."""
        self.flow = Flow(self, view)
        self.directory = Directory("", {})
        self.place = Span("", 0, 0)
        """The command being run."""
        self.statement = self.place
        """The command of the directory's own file that led to it."""
        self._unseen: dict[str, str] = {}
        if archs := os.environ.get("CUDAARCHS"):
            self.cache["ENV{CUDAARCHS}"] = archs

    def get(self, name: str) -> str | None:
        value = self.scopes[-1].get(name)
        if value is None:
            value = self.cache.get(name, self._unseen.get(name))
        if value is not None:
            return value
        if _OF_THE_INSTALLATION.fullmatch(name) and name != "CMAKE_CUDA_COMPILER":
            reason = f"`{name}` depends on the installation"
        elif _OF_A_PACKAGE.search(name[-_LONGEST_NAME:]) and not re.match(r"CUDA\w*FLAG", name):
            reason = self.packages.get(name.partition("_")[0].upper(), "")
        else:
            return None
        return self._unseen.setdefault(name, self.doubts.anything(reason, harmless=True)) if reason else None

    def value(self, name: str) -> str:
        return self.get(name) or ""

    def offer(self, option: str) -> None:
        """The user can turn this option on, and with enough effort so do we."""
        if is_false(self.cache.get(option, "")):
            self.has_options = True
            if self.effort >= Effort.CUDA_ON and CUDA_SWITCH.fullmatch(option):
                self.cache[str(option)] = "ON"
            elif self.effort is Effort.ANY_OPTION:
                reason = f"the option `{option}` is the user's choice"
                self.cache[str(option)] = self.doubts.one_of(reason, "ON", "OFF")

    def tested(self, name: str) -> str:
        """The value for a condition. Many an option is tested without ever being declared."""
        if name not in self.scopes[-1] and (CUDA_SWITCH.fullmatch(name) or _LIKE_AN_OPTION.search(name)):
            self.offer(name)
        return self.value(name)

    def set(self, name: str, value: str) -> None:
        (self.cache if name.startswith("ENV{") else self.scopes[-1])[str(name)] = value

    def set_cache(self, name: str, value: str, force: bool = False) -> None:
        if force or name not in self.cache:
            self.cache[str(name)] = value
            if not self.is_new("CMP0126"):
                self.scopes[-1].pop(name, None)

    def set_unknown(self, names: Iterable[str], cause: str, harmless: bool = False) -> None:
        for name in names:
            reason = f"`{name}` comes from {cause} ({self.view.where(self.place)})"
            self.set(name, self.doubts.anything(reason, harmless and not _ABOUT_ARCHS.search(name)))

    def is_new(self, policy: str) -> bool:
        if chosen := self.scopes[-1].get(f"policy {policy}"):
            return chosen == "NEW"
        required = self.scopes[-1].get("policy version", "")
        return (
            version(required) >= _POLICY_VERSIONS[policy]
            or self.value(f"CMAKE_POLICY_DEFAULT_{policy}") == "NEW"
        )

    def path(self, text: str) -> str:
        return absolute(self.directory.path, text)

    def property(self, owner: str, name: str) -> str:
        return self.properties.get(f"{owner} {name}", "")

    def append(self, owner: str, name: str, values: Iterable[str]) -> None:
        self.properties[f"{owner} {name}"] = join(";", filter(None, [self.property(owner, name), *values]))

    def snapshot(self) -> Tables:
        return [table.copy() for table in (*self.scopes[-2:], self.cache, self.properties)]

    def restore(self, tables: Tables) -> None:
        self.scopes[-2], self.scopes[-1], self.cache, self.properties = tables

    def merge(self, fork: Fork, side: bool, tables: Tables) -> None:
        pairs = zip(tables, (*self.scopes[-2:], self.cache, self.properties), strict=True)
        self.restore([self.doubts.merge_tables(fork, *(pair if side else pair[::-1])) for pair in pairs])

    def arguments(self, arguments: Iterable[Argument]) -> list[Argument]:
        expanded = []
        for argument in arguments:
            text = argument.text if argument.literal else self._expand(argument.text)
            if argument.quoted:
                expanded.append(Argument(text, True))
            else:
                expanded += [Argument(item) for item in elements(text) if item]
        return expanded

    def _expand(self, text: str) -> str:
        if "$" not in text and "\\" not in text:
            return text
        levels: list[list[str]] = [[]]
        done = 0
        for token in _TOKEN.finditer(text):
            levels[-1].append(text[done : token.start()])
            done = token.end()
            if token[0][0] == "\\":
                levels[-1].append(_ESCAPES.get(token[0], text[done - 1 : done]))
            elif token[0] != "}":
                levels.append([str(token[0])])
            elif len(levels) > 1:
                opening, *name = levels.pop()
                levels[-1].append(self._reference(opening, "".join(name)))
            else:
                levels[-1].append("}")
        return concat([*(part for level in levels for part in level), text[done:]])

    def _reference(self, opening: str, name: str) -> str:
        if not is_known(name):
            names = self.doubts.values(name)
            if names is None:
                return self.doubts.derived(name)
            return self.doubts.one_of(self.doubts.why(name) or "", *map(self.value, names))
        if opening != "${":
            return self.cache.get(f"ENV{{{name}}}" if opening == "$ENV{" else name, "")
        return self.macro_arguments[name] if name in self.macro_arguments else self.value(name)


def _platform_variables(platform: Platform) -> dict[str, str]:
    names = ("WIN32", "MSVC") if platform is Platform.WINDOWS else ("UNIX", "LINUX")
    variables = dict.fromkeys((*names, *(f"CMAKE_HOST_{name}" for name in names)), "1")
    for prefix in ("CMAKE", "CMAKE_HOST"):
        variables |= {
            f"{prefix}_SYSTEM_NAME": platform.title(),
            f"{prefix}_SYSTEM_PROCESSOR": processor_name(platform),
        }
    return variables | {"CMAKE_SIZEOF_VOID_P": "8"}
