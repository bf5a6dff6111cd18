"""The CUDA extensions that a `setup.py` declares, and the nvcc commands that it runs itself."""

import ast
import os
import re
from collections.abc import Callable
from functools import partial
from itertools import takewhile

from cuda_ls.cuda.arch_lists import Host, Request, UnknownArch, read_torch_list
from cuda_ls.project.builds.compilation import (
    ANY_SOURCE,
    CUDA_SWITCH,
    Addition,
    Command,
    Compilation,
    Effort,
    Findings,
    compiler_run,
    interpret,
    located,
)
from cuda_ls.project.builds.doubts import Doubts, is_known
from cuda_ls.project.builds.setup_py.interpreter import Interpreter
from cuda_ls.project.builds.setup_py.library import Library
from cuda_ls.project.builds.setup_py.values import Builtin, Memory, Scope, Value, flattened
from cuda_ls.project.builds.shell import split_posix, split_script
from cuda_ls.project.builds.traced import start_of
from cuda_ls.project.view import View
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.paths import absolute
from cuda_ls.text.source import Span

ARCH_LIST = "TORCH_CUDA_ARCH_LIST"
_CHOOSES = re.compile(rf"-+(?:gencode|arch\b|generate-code)|arch=compute|{ARCH_LIST}")
_TORCH_FLAGS = [
    "--expt-relaxed-constexpr",
    *(f"-D__CUDA_NO_{name}__" for name in ("HALF_OPERATORS", "HALF_CONVERSIONS", "HALF2_OPERATORS")),
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
]


def read(view: View, path: str, host: Host, effort: Effort) -> Findings:
    return _Script(view, path, host, effort).run()


class _Script:
    def __init__(self, view: View, path: str, host: Host, effort: Effort) -> None:
        self.view, self.path, self.host, self.effort = view, path, host, effort
        self.folder = os.path.dirname(path)
        self.doubts, self.findings = Doubts(), Findings()
        memory = Memory(self.doubts)
        self.environment = memory.keep(
            {name: os.environ[name] for name in (ARCH_LIST,) if name in os.environ}
        )
        library = Library(view, self.folder, host, self.environment)
        self.interpreter = Interpreter(view, self.folder, self.doubts, memory, library)
        hooks: dict[str, Callable[..., Value]] = {
            "CUDAExtension": partial(self._extension, True),
            "Extension": partial(self._extension, False),
            "spec_from_file_location": self._specification,
            "module_from_spec": lambda specification: specification["module"],
            **dict.fromkeys(("sys.exit", "exit"), self._exit),
            **{f"subprocess.{name}": self._command for name in ("run", "call", "check_call", "check_output")},
            "os.system": self._command,
        }
        self.interpreter.hooks = {name: Builtin(hook) for name, hook in hooks.items()}
        self.interpreter.hooks["os.environ"] = self.environment

    def run(self) -> Findings:
        names = self._variables_read()
        self.findings.has_options = bool(names) and self.effort is not Effort.ANY_OPTION
        if self.effort is Effort.ANY_OPTION:
            reason = "`{}` is the user's choice"
            self.environment |= {name: self.doubts.anything(reason.format(name)) for name in names}
            self.interpreter.hooks["sys.argv"] = self.doubts.anything(reason.format("sys.argv"))
        if self.effort is Effort.CUDA_ON:
            self.environment |= dict.fromkeys(filter(CUDA_SWITCH.fullmatch, names), "1")
        self.interpreter.module(self.path, "__main__")
        if self.interpreter.problem:
            self.findings.unreadable[self.folder] = self.interpreter.problem
        return self.findings

    def _variables_read(self) -> list[str]:
        """Of the environment. Without one such as `WITH_CUDA`, the source may not be compiled at all."""
        reads = r"""(?:getenv\(|environ\.get\(|environ\[)\s*["'](\w+)|(sys\.argv)"""
        names = map("".join, re.findall(reads, self.view.sources[self.path].text))
        return [name for name in names if "ARCH" not in name]

    def _exit(self, *_: Value) -> None:
        self.interpreter.flow.has_failed = True

    def _specification(self, name: str, path: str) -> Scope:
        return Scope(module=self.interpreter.module(absolute(self.folder, path), name) or Scope())

    def _command(self, command: Value, *_: Value, **__: Value) -> Value:
        for words in split_script(command) if isinstance(command, str) else [list(map(flattened, command))]:
            if not (found := compiler_run(words, self.folder, self.doubts)):
                continue
            index, sources = found
            if {"-V", "--version"} & set(words):
                if toolkit := self.host.toolkit:
                    return f"Cuda compilation tools, release {toolkit}, V{toolkit}.1\n"
                return self.doubts.anything("the toolkit's version is unknown")
            run = Command(self.interpreter.place, self.folder, words[index + 1 :], words[index])
            run = run._replace(sides=self.interpreter.flow.sides)
            self.findings.add(sources, partial(interpret, run, self.view, self.host, self.doubts))
        return NotImplemented

    def _extension(
        self, by_torch: bool, /, name: Value = "", sources: Value = (), *_: Value, **options: Value
    ) -> str:
        flags = options.get("extra_compile_args", options.get("**", []))
        if isinstance(flags, dict):
            if not by_torch and "nvcc" not in flags:
                return ""
            flags = flags.get("nvcc", [])
        elif not by_torch:
            return ""
        items: Value = flags if type(flags) in (list, tuple) else [flags]
        words = [flattened(item) or self._unknown() for item in items if item != ""]
        extra = [f"-I{folder}" for folder in _strings(options.get("include_dirs"))]
        macros = options.get("define_macros", ())
        for macro in macros if type(macros) in (list, tuple) else ():
            if type(macro) is tuple and len(macro) == 2:
                extra.append(
                    f"-D{flattened(macro[0])}" + (f"={macro[1]}" if isinstance(macro[1], str | int) else "")
                )
        files = [
            word
            for text in _strings(sources)
            for word in ([text] if is_known(text) else self.doubts.possible_words(text))
        ]
        paths = [
            absolute(self.folder, file if is_known(file) else ANY_SOURCE)
            for file in files
            if file.endswith(".cu") or self.doubts.values(file[-1:]) is None
        ]
        command = Command(
            self.interpreter.place, self.folder, [*extra, *words], sides=self.interpreter.flow.sides
        )
        self.findings.add(paths, partial(self._compilation, command, words, by_torch))
        return ""

    def _unknown(self) -> str:
        return self.doubts.anything(
            f"a flag at {self.view.where(self.interpreter.place)} is known only when the script runs"
        )

    def _compilation(self, command: Command, words: list[str], by_torch: bool) -> Compilation:
        # PyTorch writes the flags into a line for the shell, so one string may hold several.
        arguments = [
            part
            for word in command.arguments
            for part in ([word] if word.startswith(("-I", "-D")) else split_posix(word))
        ]
        command = command._replace(arguments=arguments, openings=(partial(self._insert_flags, words),))
        if by_torch:
            command = command._replace(arguments=[*_TORCH_FLAGS, *arguments])
            if not any("arch" in word and "TORCH_EXTENSION_NAME" not in word for word in words):
                command = command._replace(
                    listed=partial(self._listed, command), openings=(self._insert_list, *command.openings)
                )
        found = interpret(command, self.view, self.host, self.doubts)
        if place := self._code_that_may_choose():
            reason = f"the code at {self.view.where(place)} changes the flags while it builds"
            return found._replace(requests=(), adds_default=False, unknown=reason, openings=())
        is_unchosen = command.listed and not self.environment.get(ARCH_LIST)
        return found._replace(openings=command.openings) if is_unchosen else found

    def _listed(self, command: Command, host: Host) -> list[Request]:
        value = self.doubts.settle(flattened(self.environment.get(ARCH_LIST, "")), command.sides)
        if not isinstance(self.environment.get(ARCH_LIST, ""), str):
            raise UnknownArch(f"{ARCH_LIST} is not set to a string")
        if reason := self.doubts.why(value):
            raise UnknownArch(reason)
        try:
            return read_torch_list(value, host)
        except UnknownArch as error:
            raise UnknownArch(located(error, [value], command.place, self.view)) from error

    def _code_that_may_choose(self) -> Span | None:
        for node, source in self.interpreter.unfollowed:
            texts = (one.value for one in ast.walk(node) if isinstance(one, ast.Constant))
            if any(isinstance(text, str) and _CHOOSES.match(text) for text in texts):
                at = source.offset(node.lineno - 1, 0)
                return Span(source.path, at, at)
        return None

    def _insert_flags(self, words: list[str], new: Addition) -> list[Edit]:
        """Before the first of nvcc's flags that opens a list."""
        for place in filter(None, map(start_of, words)):
            source = self.view.sources[place.path]
            before = source.text[max(place.start - 200, 0) : place.start]
            if opening := re.search(r"""\[(\s*)(["'])$""", before):
                flags = [f"{opening[2]}{flag}{opening[2]},{opening[1] or ' '}" for flag in new.flags]
                return [insert(place.path, place.start - 1, "".join(flags))]
        return []

    def _insert_list(self, new: Addition) -> list[Edit]:
        """After the first imports. A value in the builder's own environment still wins."""
        source, body = self.view.sources[self.path], self.interpreter.trees[self.path].body
        code = [
            node for node in body if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        ]
        imports = list(takewhile(lambda node: isinstance(node, ast.Import | ast.ImportFrom), code))
        if not imports:
            return []
        has_os = any(
            isinstance(n, ast.Import) and any((a.asname or a.name) == "os" for a in n.names) for n in imports
        )
        value = ";".join(arch.dotted for arch in new.archs) + "+PTX"
        lines = ["import os"] * (not has_os) + ["", f'os.environ.setdefault("{ARCH_LIST}", "{value}")']
        end = source.line_end(source.offset((imports[-1].end_lineno or 1) - 1, 0))
        return [insert(self.path, end, "".join(source.newline + line for line in lines))]


def _strings(value: Value) -> list[str]:
    items = value if type(value) in (list, tuple) else [value]
    return [item for item in items if isinstance(item, str)]
