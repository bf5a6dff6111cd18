"""CMake's targets: the commands that describe them, and the compiler's arguments that follow."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from cuda_ls.cuda.arch_lists import Host, Request, UnknownArch, read_cmake_list, read_torch_list
from cuda_ls.project.builds.cmake.generator_expressions import evaluate
from cuda_ls.project.builds.cmake.state import Directory, State, elements, is_false
from cuda_ls.project.builds.compilation import (
    ANY_SOURCE,
    Addition,
    Command,
    Compilation,
    Findings,
    Opening,
    compiler_run,
    interpret,
    located,
)
from cuda_ls.project.builds.doubts import Sides, is_known
from cuda_ls.project.builds.shell import split_posix
from cuda_ls.project.builds.traced import concat, join, start_of
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.paths import absolute
from cuda_ls.text.source import Span

ARCHITECTURES = "CMAKE_CUDA_ARCHITECTURES"
TORCH_ARCHS = "torch architectures"
"""A variable of our own, set where `find_package(Torch)` has taken over the choice."""
DIRECTORY_PROPERTIES = ("COMPILE_OPTIONS", "COMPILE_DEFINITIONS", "INCLUDE_DIRECTORIES", "ADDED_FLAGS")

_USAGE = {
    "target_compile_options": "COMPILE_OPTIONS",
    "target_compile_definitions": "COMPILE_DEFINITIONS",
    "target_include_directories": "INCLUDE_DIRECTORIES",
    "target_link_libraries": "LINK_LIBRARIES",
}
_OF_DIRECTORY = {
    "add_compile_options": "COMPILE_OPTIONS",
    "add_compile_definitions": "COMPILE_DEFINITIONS",
    "include_directories": "INCLUDE_DIRECTORIES",
    "cuda_include_directories": "INCLUDE_DIRECTORIES",
    "add_definitions": "ADDED_FLAGS",
}
# Also what packages define: `cuda_add_library`, `pybind11_add_module`, `Python_add_library`.
_CREATES = re.compile(r"(?:\w+_)?add_(?:executable|library|module)|cuda_compile(?:_ptx|_cubin|_fatbin)?")
_KEYWORDS = ("COMMAND", "OUTPUT", "DEPENDS", "MAIN_DEPENDENCY", "COMMENT", "WORKING_DIRECTORY", "SOURCES")
_MULTI_CONFIG = re.compile("Visual Studio .*|Xcode|Ninja Multi-Config")
_VISIBILITIES = ("PRIVATE", "PUBLIC", "INTERFACE")


class Target(NamedTuple):
    name: str
    directory: Directory
    place: Span
    statement: Span
    sources: dict[str, Sides]
    by_find_cuda: bool


class Targets:
    def __init__(self, state: State) -> None:
        self.state = state
        self.targets: list[Target] = []
        self.commands: list[tuple[list[str], Command]] = []
        self.by_name: dict[str, Target] = {}
        self.enabled_at: Span | None = None
        """The statement that enables the language CUDA."""
        self.default_arch = state.doubts.one_of("it is the toolkit's default", "52", "75")

    def command(self, name: str) -> Callable[[list[str]], None] | None:
        if name in _USAGE:
            return partial(self._use, _USAGE[name])
        if name in _OF_DIRECTORY:
            return partial(self._add_to_directory, _OF_DIRECTORY[name])
        if _CREATES.fullmatch(name):
            return partial(self.create, by_find_cuda=name.startswith("cuda_"))
        commands: dict[str, Callable[[list[str]], None]] = {
            "add_custom_command": self._add_commands,
            "add_custom_target": self._add_commands,
            "remove_definitions": self._remove_definitions,
            "target_sources": self._target_sources,
            "set_target_properties": partial(self._set_properties, "TARGET"),
            "set_source_files_properties": partial(self._set_properties, "SOURCE"),
            "set_property": self._set_property,
            "get_target_property": self._get_property,
        }
        return commands.get(name)

    def create(self, words: list[str], by_find_cuda: bool = False) -> None:
        state = self.state
        name, *sources = words
        if sources[:1] == ["ALIAS"]:
            state.append(name, "INTERFACE_LINK_LIBRARIES", sources[1:])
            return
        target = Target(str(name), state.directory, state.place, state.statement, {}, by_find_cuda)
        self.targets.append(target)
        self.by_name[target.name] = target
        if by_find_cuda:
            end = sources.index("OPTIONS") if "OPTIONS" in sources else len(sources)
            configured = state.value(f"CUDA_NVCC_FLAGS_{state.value('CMAKE_BUILD_TYPE').upper()}")
            state.append(
                name, "NVCC_FLAGS", [state.value("CUDA_NVCC_FLAGS"), configured, *sources[end + 1 :]]
            )
            sources = sources[:end]
        else:
            state.properties[f"{name} CUDA_ARCHITECTURES"] = state.value(ARCHITECTURES)
            state.append(name, "COMPILE_OPTIONS", [state.property(state.directory.path, "COMPILE_OPTIONS")])
        self._add_sources(target, sources)

    def _add_sources(self, target: Target, words: list[str]) -> None:
        state = self.state
        sides = state.flow.sides
        text = evaluate(join(";", words), state, state.scopes[-1])
        found = state.doubts.possible_words(text, ";")
        # Beside sources that we can see, an unknown one is a generated file or an object, and hardly CUDA.
        sees_none = not any("." in word for word in (*found, *map(os.path.basename, target.sources)))
        for word in found:
            if is_known(word):
                target.sources.setdefault(state.path(word), sides)
            elif word.endswith(".cu") or (sees_none and state.doubts.values(word) is None):
                target.sources.setdefault(state.path(ANY_SOURCE), sides)

    def _target_sources(self, words: list[str]) -> None:
        if target := self.by_name.get(words[0]):
            self._add_sources(target, words[1:])

    def _add_commands(self, words: list[str]) -> None:
        """PTX for OptiX or the driver API is often made by running nvcc directly."""
        state, folder = self.state, self.state.directory.path
        if "WORKING_DIRECTORY" in words:
            folder = state.path(words[words.index("WORKING_DIRECTORY") + 1])
        for start in (index + 1 for index, word in enumerate(words) if word == "COMMAND"):
            run = [
                word
                for word in takewhile(lambda word: word not in _KEYWORDS, words[start:])
                if word != "ARGS"
            ]
            if found := compiler_run(run, folder, state.doubts):
                command = Command(
                    state.place, folder, run[found[0] + 1 :], run[found[0]], sides=state.flow.sides
                )
                self.commands.append((found[1], command))

    def _use(self, key: str, words: list[str]) -> None:
        name, *rest = words
        groups: list[tuple[str, list[str]]] = [("PUBLIC", [])]
        for word in rest:
            if word in _VISIBILITIES:
                groups.append((word, []))
            else:
                groups[-1][1].append(word)
        for visibility, values in groups:
            values = self._folders(values, "SYSTEM" in rest) if key == "INCLUDE_DIRECTORIES" else values
            if values and visibility != "INTERFACE":
                self.state.append(name, key, values)
            if values and visibility != "PRIVATE":
                self.state.append(name, f"INTERFACE_{key}", values)

    def _add_to_directory(self, key: str, words: list[str]) -> None:
        values = self._folders(words, "SYSTEM" in words) if key == "INCLUDE_DIRECTORIES" else words
        self.state.append(self.state.directory.path, key, values)

    def _remove_definitions(self, words: list[str]) -> None:
        """Also those that the directory has got without their `-D`."""
        state, folder = self.state, self.state.directory.path
        removed = {flag for word in words for flag in word.split()}
        removed |= {flag[2:] for flag in removed if flag.startswith(("-D", "/D"))}
        for key in ("ADDED_FLAGS", "COMPILE_DEFINITIONS"):
            kept = (item for item in elements(state.property(folder, key)) if item not in removed)
            state.properties[f"{folder} {key}"] = join(";", kept)

    def _folders(self, words: list[str], system: bool) -> list[str]:
        """System headers are never read."""
        items = [item for word in words if word not in ("BEFORE", "AFTER") for item in elements(word)]
        return [] if system else [item if "$<" in item else self.state.path(item) for item in items]

    def _set_properties(self, kind: str, words: list[str]) -> None:
        end = words.index("PROPERTIES")
        for key, value in zip(words[end + 1 :: 2], words[end + 2 :: 2], strict=False):
            self._set_property([kind, *words[:end], "PROPERTY", key, value])

    def _set_property(self, words: list[str]) -> None:
        state, end = self.state, words.index("PROPERTY")
        kind, owners, key, values = words[0], words[1:end], words[end + 1], words[end + 2 :]
        if kind == "DIRECTORY" and not set(owners) - {"APPEND", "APPEND_STRING"}:
            owners = [".", *owners]
        for owner in (owner for word in owners for owner in elements(word)):
            owner = owner if kind == "TARGET" else state.path(owner)
            if "APPEND" in owners:
                state.append(owner, key, values)
            else:
                kept = state.property(owner, key) if "APPEND_STRING" in owners else ""
                state.properties[f"{owner} {key}"] = concat([kept, join(";", values)])

    def _get_property(self, words: list[str]) -> None:
        if value := self.state.property(words[1], words[2]):
            self.state.set(words[0], value)
        else:
            self.state.set_unknown(words[:1], f"a property of `{words[1]}`", harmless=True)

    def collect(self, findings: Findings) -> None:
        state = self.state
        for sources, command in self.commands:
            findings.add(sources, partial(interpret, command, state.view, state.host, state.doubts))
        configurations = self._configurations()
        for target in self.targets:
            groups: dict[tuple[Sides, str], list[str]] = {}
            for path, sides in target.sources.items():
                language = self.state.property(path, "LANGUAGE")
                if language == "CUDA" or (not language and path.endswith((".cu", os.sep + ANY_SOURCE))):
                    own = any(
                        self.state.property(path, f"COMPILE_{k}") for k in ("FLAGS", "OPTIONS", "DEFINITIONS")
                    )
                    groups.setdefault((sides, path if own else ""), []).append(path)
            is_compiled = target.by_find_cuda or self.enabled_at is not None
            for (sides, source), paths in groups.items():
                paths = [path for path in paths if is_compiled or path.endswith(".cu")]
                for chosen, choice in configurations:
                    recipe = partial(self._compilation, target, sides | choice, source, chosen)
                    findings.add(paths, recipe, not is_compiled)

    def _configurations(self) -> list[tuple[dict[str, str], Sides]]:
        """With some generators the user chooses the build type only when building."""
        state = self.state
        if not _MULTI_CONFIG.fullmatch(state.value("CMAKE_GENERATOR")):
            return [({}, frozenset())]
        names = state.value("CMAKE_CONFIGURATION_TYPES") or "Debug;Release;MinSizeRel;RelWithDebInfo"
        reason = "it depends on the configuration that you build"
        return [
            ({"CMAKE_BUILD_TYPE": name}, frozenset({(state.doubts.fork(reason), True)}))
            for name in elements(names)
        ]

    def _compilation(self, target: Target, sides: Sides, source: str, chosen: dict[str, str]) -> Compilation:
        state = self.state
        variables = state.cache | target.directory.variables | chosen

        def settled(text: str) -> str:
            return evaluate(state.doubts.settle(text, sides), state, variables)

        def items(owner: str, key: str) -> list[str]:
            return [item for item in elements(settled(state.property(owner, key))) if item]

        def with_linked(key: str) -> list[str]:
            used = (
                item for name in self._linked(target.name, items) for item in items(name, f"INTERFACE_{key}")
            )
            return [*items(target.name, key), *used]

        def flags(*texts: str) -> list[str]:
            return split_posix(settled(join(" ", texts)))

        folder = target.directory.path
        command = Command(target.place, folder, [], sides=sides)
        definitions = [*items(folder, "COMPILE_DEFINITIONS"), *with_linked("COMPILE_DEFINITIONS")]
        definitions += items(source, "COMPILE_DEFINITIONS")
        words = [f"-D{item.removeprefix('-D')}" for item in definitions]
        words += [
            f"-I{item}"
            for item in (*items(folder, "INCLUDE_DIRECTORIES"), *with_linked("INCLUDE_DIRECTORIES"))
        ]
        added = flags(*elements(state.property(folder, "ADDED_FLAGS")))
        if target.by_find_cuda:
            words += [word for word in added if word.startswith("-D")] + flags(
                *items(target.name, "NVCC_FLAGS")
            )
            openings = (partial(self._insert, target.statement, _append_nvcc_flags),)
            program = f"{variables.get('CUDA_TOOLKIT_ROOT_DIR', '')}/bin/nvcc"
            command = command._replace(arguments=words, program=program, openings=openings)
            return interpret(command, state.view, state.host, state.doubts)
        configuration = settled(variables.get("CMAKE_BUILD_TYPE", "")).upper()
        words += flags(*(variables.get(f"CMAKE_CUDA_FLAGS{end}", "") for end in ("", f"_{configuration}")))
        words += added + flags(state.property(target.name, "COMPILE_FLAGS"))
        # CMake drops a repeated option, even a second `-gencode`, unless it is grouped by `SHELL:`.
        for item in dict.fromkeys(with_linked("COMPILE_OPTIONS")):
            words += split_posix(item[6:]) if item.startswith("SHELL:") else [item]
        words += flags(state.property(source, "COMPILE_FLAGS")) + items(source, "COMPILE_OPTIONS")

        archs = settled(state.property(target.name, "CUDA_ARCHITECTURES"))
        is_default = self._is_default(archs)
        listed = partial(self._listed, target, "" if is_default else archs, variables.get(TORCH_ARCHS))
        places = dict.fromkeys(filter(None, (self.enabled_at, target.statement)))
        openings_in_order: tuple[Opening, ...] = (
            *(partial(self._insert, place, _set_architectures) for place in places),
            partial(self._set_after, target),
        )
        program = variables.get("CMAKE_CUDA_COMPILER", "nvcc")
        command = command._replace(
            arguments=words, program=program, listed=listed, openings=openings_in_order
        )
        found = interpret(command, state.view, state.host, state.doubts)
        return found._replace(adds_default=True) if is_default and not found.unknown else found

    def _is_default(self, archs: str) -> bool:
        """Enabling CUDA puts nvcc's default into the cache."""
        toolkit, place = self.state.host.toolkit, start_of(archs)
        if toolkit and archs == toolkit.default_arch.digits:
            return place.path.endswith("CMakeCache.txt") if place else archs == self.default_arch
        return archs == self.default_arch

    def _listed(self, target: Target, archs: str, torch_archs: str | None, host: Host) -> list[Request]:
        if reason := self.state.doubts.why(archs + (torch_archs or "")):
            raise UnknownArch(reason)
        try:
            requests = [] if is_false(archs) else read_cmake_list(archs, host)
            return requests if torch_archs is None else requests + read_torch_list(torch_archs, host)
        except UnknownArch as error:
            raise UnknownArch(
                located(error, [archs, torch_archs or ""], target.place, self.state.view)
            ) from error

    def _linked(self, name: str, items: Callable[[str, str], list[str]]) -> Iterator[str]:
        seen, waiting = {name}, items(name, "LINK_LIBRARIES")
        while waiting:
            if (library := waiting.pop(0)) not in seen:
                seen.add(library)
                waiting[:0] = items(library, "INTERFACE_LINK_LIBRARIES")
                yield library

    def _insert(self, before: Span, line: Callable[[Addition], str], new: Addition) -> list[Edit]:
        source = self.state.view.sources[before.path]
        return [
            insert(source.path, before.start, line(new) + source.newline + source.indent_at(before.start))
        ]

    def _set_after(self, target: Target, new: Addition) -> list[Edit]:
        source = self.state.view.sources[target.statement.path]
        if not re.fullmatch(r"[\w.+-]+", target.name):
            return []
        line = f"set_property(TARGET {target.name} PROPERTY CUDA_ARCHITECTURES {_digits(new)})"
        indent = source.indent_at(target.statement.start)
        return [insert(source.path, source.line_end(target.statement.end), source.newline + indent + line)]

    def stand_in(self, top: Span) -> None:
        """For a project that sets the architectures, though we see no target with CUDA in it."""
        self.state.place = self.state.statement = top
        self.enabled_at = self.enabled_at or top
        self.create(["(any)", absolute(self.state.directory.path, ANY_SOURCE)])


def _digits(new: Addition) -> str:
    return " ".join(arch.digits for arch in new.archs)


def _set_architectures(new: Addition) -> str:
    return f"set({ARCHITECTURES} {_digits(new)})"


def _append_nvcc_flags(new: Addition) -> str:
    return f"list(APPEND CUDA_NVCC_FLAGS {' '.join(new.flags)})"
