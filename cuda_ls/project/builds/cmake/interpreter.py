"""Following a CMake project from its top file: control flow, other files, options and packages."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from cuda_ls.cuda.arch_lists import Host
from cuda_ls.cuda.flags import compiler_of
from cuda_ls.cuda.toolkits import toolkit_in
from cuda_ls.project.builds.cmake.conditions import Condition
from cuda_ls.project.builds.cmake.configured import cached_platform, initial_cache
from cuda_ls.project.builds.cmake.state import Directory, State, elements
from cuda_ls.project.builds.cmake.syntax import Argument, Call, parse
from cuda_ls.project.builds.cmake.targets import ARCHITECTURES, DIRECTORY_PROPERTIES, TORCH_ARCHS, Targets
from cuda_ls.project.builds.cmake.values import VALUE_COMMANDS
from cuda_ls.project.builds.compilation import Effort, Findings
from cuda_ls.project.builds.doubts import Doubts, Fork, is_known
from cuda_ls.project.builds.flow import Signal
from cuda_ls.project.builds.traced import TooComplex, join
from cuda_ls.project.view import View
from cuda_ls.text.paths import absolute, is_within
from cuda_ls.text.source import Span

_MAX_DEPTH, _MAX_ROUNDS = 30, 1000
_WITHOUT_RESULT = re.compile(
    r"install|export|add_\w+|mark_as_advanced|configure_\w+|source_group|(?:target|set|link|enable)_\w+"
    r"|write_\w+|cmake_(?:push|pop|reset|print)_\w+|define_property|cpack_\w+"
)
_MAY_CHOOSE_ARCH = re.compile(r"(?i)(?<![a-z])arch(?:s|itectures?)?(?![a-z])|gencode")
_TOOLKIT_PACKAGES = ("CUDA", "CUDAToolkit")


def read(view: View, path: str, host: Host, effort: Effort, cache_file: str | None = None) -> Findings:
    doubts = Doubts()
    cache, toolkit = initial_cache(view, os.path.dirname(path), cache_file, doubts)
    platform = cached_platform(cache) if cache_file else None
    host = host.using(toolkit)._replace(platform=platform or host.platform)
    interpreter = Interpreter(State(view, host, cache, doubts, effort))
    findings = interpreter.run_project(path)
    findings.toolkit, findings.platform = toolkit, platform
    return findings


class Interpreter:
    def __init__(self, state: State) -> None:
        self.state = state
        self.targets = Targets(state)
        self.findings = Findings()
        self._definitions: dict[str, Call] = {}
        self._files: list[str] = []
        self._guarded: set[str] = set()
        self._depth = self._statement_depth = 0
        self._commands: dict[str, Callable[[list[str]], None]] = {
            "cmake_minimum_required": self._policy,
            "cmake_policy": self._policy,
            "project": self._project,
            "enable_language": self._enable_language,
            "check_language": self._check_language,
            "option": self._option,
            "cmake_dependent_option": self._dependent_option,
            "include": self._include,
            "add_subdirectory": self._add_subdirectory,
            "find_package": self._find_package,
            "message": self._message,
        }

    def run_project(self, path: str) -> Findings:
        state, folder = self.state, os.path.dirname(path)
        state.set("CMAKE_SOURCE_DIR", folder)
        self._run_directory(folder)
        if not state.view.exists(path):
            # All that there is of this project is its cache.
            self.findings.unreadable.clear()
        self.findings.has_options = state.has_options
        self.targets.collect(self.findings)
        is_last_reading = state.effort is Effort.ANY_OPTION or not state.has_options
        is_chosen = state.value(ARCHITECTURES) or "CMAKE_CUDA_FLAGS" in state.cache
        if is_last_reading and is_chosen and not (self.findings.recipes or self.findings.spare):
            self.targets.targets.clear()
            self.targets.stand_in(Span(path, 0, 0))
            self.targets.collect(self.findings)
        return self.findings

    def _run_directory(self, folder: str) -> None:
        state = self.state
        for key in DIRECTORY_PROPERTIES:
            state.properties[f"{folder} {key}"] = state.property(state.directory.path, key)
        state.directory = directory = Directory(folder, {})
        state.set("CMAKE_CURRENT_SOURCE_DIR", folder)
        self._statement_depth = self._depth + 1
        if problem := self._run_file(os.path.join(folder, "CMakeLists.txt")):
            self.findings.unreadable[folder] = problem
        directory.variables.update(state.scopes[-1])

    def _run_file(self, path: str) -> str | None:
        """Returns why the file cannot be read, if so."""
        state = self.state
        source = state.view.read(path)
        if source is None:
            return f"{state.view.where(Span(path, 0, 0))} cannot be read"
        script = parse(source)
        if script.error:
            return state.view.notice(
                script.error, "a bracket, quote or block is not closed, or a word is astray"
            )
        if path not in self._files:
            own = {"CMAKE_CURRENT_LIST_FILE": path, "CMAKE_CURRENT_LIST_DIR": os.path.dirname(path)}
            outer = {name: state.value(name) for name in own}
            state.scopes[-1].update(own)
            self._files.append(path)
            self._run_body(script.calls, {})
            self._files.pop()
            state.scopes[-1].update(outer)
        return None

    def _run_body(self, calls: list[Call], macro_arguments: dict[str, str], is_macro: bool = False) -> Signal:
        """A `return` in a macro leaves its caller."""
        if self._depth >= _MAX_DEPTH:
            raise TooComplex
        outer, self.state.macro_arguments = self.state.macro_arguments, macro_arguments
        self._depth += 1
        with self.state.flow.ending(None if is_macro else "return"):
            signal = self._run(calls)
        self._depth -= 1
        self.state.macro_arguments = outer
        return signal if is_macro else None

    def _run(self, calls: list[Call]) -> Signal:
        for call in calls:
            self.state.flow.step()
            self.state.place = call.span
            if self._depth == self._statement_depth:
                self.state.statement = call.span
            if signal := self._run_call(call):
                return signal
        return None

    def _run_call(self, call: Call) -> Signal:
        state, name = self.state, call.name
        if name in ("if", "elseif"):
            return state.flow.branch(
                self._decide(call), lambda side: self._run(call.body if side else call.otherwise)
            )
        if name == "while":
            return state.flow.loop(self._while_rounds(call), lambda: self._run(call.body))
        words = [argument.text for argument in state.arguments(call.arguments)]
        if name == "else":
            return self._run(call.body)
        if name == "foreach" and words:
            return state.flow.loop(self._foreach_rounds(words), lambda: self._run(call.body))
        if name in ("function", "macro") and words:
            self._definitions[words[0].lower()] = call._replace(
                arguments=[Argument(word) for word in words[1:]]
            )
        elif name == "block":
            state.scopes.append(state.scopes[-1].copy())
            signal = self._run(call.body)
            self._propagate(words)
            state.scopes.pop()
            return signal
        elif name in ("return", "break", "continue"):
            self._propagate(words)
            return name
        elif name == "include_guard":
            if "GLOBAL" in words and call.span.path in self._guarded:
                return "return"
            self._guarded.add(call.span.path)
        elif name in self._definitions:
            return self._invoke(self._definitions[name], words)
        elif words:
            self._run_command(name, words)
        return None

    def _run_command(self, name: str, words: list[str]) -> None:
        try:
            if name in VALUE_COMMANDS:
                VALUE_COMMANDS[name](self.state, words)
            elif command := self._commands.get(name) or self.targets.command(name):
                command(words)
            elif not _WITHOUT_RESULT.fullmatch(name):
                self._run_unseen(name, words)
        except (IndexError, ValueError, re.error):
            # Too few arguments, as when a variable of some package is empty to us.
            return

    def _run_unseen(self, name: str, words: list[str]) -> None:
        """A command that runs a program, or that some package defines. Its results are unknown."""
        named = [after for word, after in pairwise(words) if word.endswith("_VARIABLE")]
        if name == "execute_process":
            outputs = named
        elif name.startswith(("find_", "get_", "try_")):
            outputs = words[: 2 if name == "try_run" else 1] + named
        elif name.startswith("check_"):
            outputs = words[-1:]
        else:
            outputs = [word for word in words if word.isidentifier() and self.state.get(word) is None]
            if _MAY_CHOOSE_ARCH.search(name):
                outputs.append(ARCHITECTURES)
        is_path = name.startswith(("find_", "cmake_path", "pkg_"))
        self.state.set_unknown(outputs, f"`{name}`", harmless=is_path)

    def _propagate(self, words: list[str]) -> None:
        for name in words[words.index("PROPAGATE") + 1 :] if "PROPAGATE" in words else ():
            self.state.scopes[-2][name] = self.state.value(name)

    def _invoke(self, definition: Call, words: list[str]) -> Signal:
        state = self.state
        names = [str(argument.text) for argument in definition.arguments]
        arguments = dict(zip(names, words, strict=False)) | {f"ARGV{i}": word for i, word in enumerate(words)}
        arguments |= {
            "ARGC": str(len(words)),
            "ARGV": join(";", words),
            "ARGN": join(";", words[len(names) :]),
        }
        if definition.name == "macro":
            return self._run_body(definition.body, arguments, is_macro=True)
        arguments["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = os.path.dirname(definition.span.path)
        state.scopes.append(state.scopes[-1] | arguments)
        self._run_body(definition.body, {})
        state.scopes.pop()
        return None

    def _decide(self, call: Call) -> bool | Fork:
        condition = Condition(self.state, self.state.arguments(call.arguments), self._exists)
        answer = condition.decide()
        if answer is not None:
            return answer
        return self.state.doubts.fork_at(self.state.view.where(call.span), condition.cause)

    def _exists(self, kind: str, name: str) -> bool | None:
        if name.lower() in self._definitions if kind == "COMMAND" else name in self.targets.by_name:
            return True
        return None if kind == "COMMAND" or "::" in name or not is_known(name) else False

    def _foreach_rounds(self, words: list[str]) -> Iterator[None]:
        state, (name, *items) = self.state, words
        if "ZIP_LISTS" in items or (items[:1] == ["RANGE"] and not re.fullmatch(r"\d+", "".join(items[1:]))):
            items = [state.doubts.anything(f"the loop at {state.view.where(state.place)} cannot be followed")]
        elif items[:1] == ["RANGE"]:
            start, stop, step = [0, int(items[1]), 1] if len(items) == 2 else [*map(int, items[1:]), 1][:3]
            if stop - start > _MAX_ROUNDS:
                raise TooComplex
            items = list(map(str, range(start, stop + 1, step or 1)))
        elif items[:1] == ["IN"]:
            end = items.index("ITEMS") if "ITEMS" in items else len(items)
            items = [item for word in items[2:end] for item in elements(state.value(word))] + items[end + 1 :]
        outer = state.value(name)
        for item in items:
            state.set(name, item)
            yield None
        state.set(name, outer)

    def _while_rounds(self, call: Call) -> Iterator[None]:
        for _ in range(_MAX_ROUNDS):
            before, fork = self.state.snapshot(), self._decide(call)
            if fork is False:
                return
            yield None
            if fork is not True:
                self.state.merge(fork, False, before)
                return
        raise TooComplex

    def _policy(self, words: list[str]) -> None:
        if words[0] == "VERSION":
            oldest, _, newest = words[1].partition("...")
            self.state.set("policy version", newest or oldest)
            # A comparison that holds from the oldest release that is allowed to any later one is decided.
            releases = self.state.doubts.one_of("the version of CMake is unknown", oldest + ".0", "99")
            self.state.cache.setdefault("CMAKE_VERSION", releases)
        elif words[0] == "SET":
            self.state.set(f"policy {words[1]}", words[2])

    def _project(self, words: list[str]) -> None:
        state, folder = self.state, self.state.directory.path
        is_top = "CMAKE_PROJECT_NAME" not in state.cache
        state.cache.setdefault("CMAKE_PROJECT_NAME", words[0])
        state.cache[f"{words[0]}_SOURCE_DIR"] = folder
        state.scopes[-1] |= {"PROJECT_NAME": words[0], "PROJECT_SOURCE_DIR": folder}
        state.set("PROJECT_IS_TOP_LEVEL", "ON" if folder == state.value("CMAKE_SOURCE_DIR") else "OFF")
        if is_top and (toolchain := state.value("CMAKE_TOOLCHAIN_FILE")):
            self._include([toolchain])
        self._enable_language(words[1:])

    def _check_language(self, words: list[str]) -> None:
        """Whoever builds a CUDA source has a compiler for it."""
        if "CUDA" in words and not self.state.get("CMAKE_CUDA_COMPILER"):
            self.state.cache["CMAKE_CUDA_COMPILER"] = "nvcc"

    def _enable_language(self, words: list[str]) -> None:
        state, targets = self.state, self.targets
        if "CUDA" not in words or state.get("CMAKE_CUDA_COMPILER_LOADED"):
            return
        self._check_language(words)
        targets.enabled_at = targets.enabled_at or state.statement
        compiler = state.value("CMAKE_CUDA_COMPILER")
        state.host = state.host.using(toolkit_in(compiler))
        is_clang = compiler_of(compiler) == "clang"
        state.cache["CMAKE_CUDA_COMPILER_ID"] = "Clang" if is_clang else "NVIDIA"
        state.set("CMAKE_CUDA_COMPILER_LOADED", "1")
        state.set("CMAKE_CUDA_COMPILER_ID", state.cache["CMAKE_CUDA_COMPILER_ID"])
        self._set_version(
            "CMAKE_CUDA_COMPILER_TOOLKIT_VERSION", *([] if is_clang else ["CMAKE_CUDA_COMPILER_VERSION"])
        )
        state.set_cache("CMAKE_CUDA_FLAGS", state.value("CMAKE_CUDA_FLAGS"))
        for configuration in ("RELEASE", "RELWITHDEBINFO", "MINSIZEREL"):
            state.cache.setdefault(f"CMAKE_CUDA_FLAGS_{configuration}", "-DNDEBUG")
        if archs := state.cache.get("ENV{CUDAARCHS}"):
            state.set_cache(ARCHITECTURES, archs)
        if not state.value(ARCHITECTURES) and state.is_new("CMP0104"):
            # CMake takes the default from a trial compilation, which an arch flag already reaches.
            flagged = re.findall(r"arch[= ](?:sm|compute)_(\d+)", state.value("CMAKE_CUDA_FLAGS"))
            if state.host.toolkit:
                targets.default_arch = state.host.toolkit.default_arch.digits
            state.set_cache(ARCHITECTURES, ";".join(flagged) or targets.default_arch)

    def _set_version(self, *names: str) -> None:
        state, toolkit = self.state, self.state.host.toolkit
        unknown = state.doubts.anything("the toolkit's version is unknown", harmless=True)
        for name in names:
            # A release's third number is never 0, and FindCUDA leaves it out.
            parts = {"": f"{toolkit}" + ".1" * (name != "CUDA_VERSION"), "_STRING": f"{toolkit}"}
            parts["_MAJOR"], _, parts["_MINOR"] = str(toolkit).partition(".")
            state.cache |= {name + end: value if toolkit else unknown for end, value in parts.items()}

    def _option(self, words: list[str]) -> None:
        state, name, value = self.state, str(words[0]), "".join(words[2:3]) or "OFF"
        if name in state.scopes[-1] and state.is_new("CMP0077"):
            return
        state.cache.setdefault(name, value)
        state.scopes[-1].pop(name, None)
        state.offer(name)

    def _dependent_option(self, words: list[str]) -> None:
        tests = [[Argument(word) for word in test.split()] for test in elements(words[3])]
        answers = {Condition(self.state, test, self._exists).decide() for test in tests}
        if False in answers:
            self.state.set(words[0], words[4])
        elif None in answers:
            reason = f"the option `{words[0]}` depends on the installation"
            self.state.set(words[0], self.state.doubts.one_of(reason, words[2] or "OFF", words[4]))
        else:
            self._option(words[:3])

    def _include(self, words: list[str]) -> None:
        state, name = self.state, words[0]
        if name in ("CTest", "FindCUDA", "FindCUDAToolkit"):
            return (
                self._option(["BUILD_TESTING", "", "ON"])
                if name == "CTest"
                else self._find_package([name[4:]])
            )
        folders = elements(state.value("CMAKE_MODULE_PATH"))
        paths = [absolute(state.path(folder), f"{name}.cmake") for folder in folders] + [state.path(name)]
        if path := next((path for path in paths if is_known(path) and state.view.exists(path)), None):
            problem = self._run_file(path)
        else:
            is_ours = name.endswith(".cmake") and is_known(name) and is_within(paths[-1], state.view.root)
            matters = "OPTIONAL" not in words and (is_ours or _MAY_CHOOSE_ARCH.search(os.path.basename(name)))
            problem = (
                f"the file included at {state.view.where(state.place)} is not there" if matters else None
            )
        if problem:
            state.set(ARCHITECTURES, state.doubts.anything(problem))
        return None

    def _add_subdirectory(self, words: list[str]) -> None:
        state, folder = self.state, self.state.path(words[0])
        if is_known(folder) and state.view.exists(os.path.join(folder, "CMakeLists.txt")):
            outer = state.directory, state.statement, self._statement_depth
            if os.path.join(folder, "CMakeLists.txt") not in self._files:
                state.scopes.append(state.scopes[-1].copy())
                self._run_directory(folder)
                state.scopes.pop()
                state.directory, state.statement, self._statement_depth = outer

    def _find_package(self, words: list[str]) -> None:
        state, name = self.state, words[0]
        state.packages[name.partition("_")[0].upper()] = f"it comes from the package {name}"
        if "REQUIRED" in words or name in _TOOLKIT_PACKAGES:
            state.scopes[-1] |= {f"{name}_FOUND": "TRUE", f"{name.upper()}_FOUND": "TRUE"}
        if name in _TOOLKIT_PACKAGES:
            state.host = state.host.using(toolkit_in(state.scopes[-1].get("CUDA_TOOLKIT_ROOT_DIR", "")))
            self._set_version(f"{name}_VERSION")
            state.cache.setdefault(f"{name}_NVCC_EXECUTABLE", "nvcc")
        elif name == "Torch":
            self._enable_language(["CUDA"])
            variable = "TORCH_CUDA_ARCH_LIST"
            own = (state.scopes[-1] | state.cache).get(variable) or state.cache.get(f"ENV{{{variable}}}")
            state.scopes[-1] |= {TORCH_ARCHS: own or os.environ.get(variable, ""), ARCHITECTURES: "OFF"}

    def _message(self, words: list[str]) -> None:
        self.state.flow.has_failed |= words[0] in ("FATAL_ERROR", "SEND_ERROR")
