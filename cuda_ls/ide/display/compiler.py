"""What nvcc and ptxas say about one file: their messages, each kernel's registers, and its PTX.

nvcc hands its arguments to a shell, where `$(...)` in a path or a define would run. So it gets only plain
words: the rest reaches it through a file that includes the source, and through links.
"""

import codecs
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from cuda_ls.cuda.archs import Arch, find_arch
from cuda_ls.cuda.target import Target
from cuda_ls.project.machine import is_outside, path_outside
from cuda_ls.project.settings import Settings
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import canonical, is_within, real, relative

TIME_LIMIT_SECONDS = 120
_NOT_COMPILED = "Not compiled"
_WRAPPER = "cuda_ls_unit.cu"
# The settings do not say whether the build passes these, so a file that needs them is not at fault.
_SECOND_TRIES = (
    ("separate compilation|Unresolved extern|-rdc", "-rdc=true"),
    (r"\): error", "-std=c++20"),
)
_PLAIN_PATH = re.compile(r"[A-Za-z0-9_./+:@=~ \\-]+" if os.name == "nt" else r"[A-Za-z0-9_./+:@=~ -]+")
_PLAIN_DEFINE = re.compile(r"[A-Za-z_]\w*(?:=[\w.+-]+)?", re.ASCII)
_MESSAGE = re.compile(
    r"""(?mx)^
    (?: (?:nvcc|ptxas)(?:\ .*,\ line\ \d+;)?\ +
      | (?P<path>\S.*?) (?: \((?P<line>\d+)\)\ ? | :(?P<gcc_line>\d+)(?::(?P<column>\d+))? ):\ + )
    (?:fatal\ |catastrophic\ )? (?P<severity>error|warning|fatal) (?:\ \#?[\w-]+)?\ *:\ (?P<text>.*)
    (?P<details> (?:\n(?:\ .*)?$)* )"""
)
_KERNEL = re.compile(
    r"""(?sx) Compiling\ entry\ function\ '(?P<symbol>[^']+)'\ for\ '(?P<arch>\w+)'
    (?P<properties>.*?) Used\ (?P<registers>\d+)\ registers (?P<usage>[^\n]*)"""
)
PTX_FILE = re.compile(r'(?m)^\s*\.file\s+(\d+)\s+"([^"\n]*)"')


class Kernel(NamedTuple):
    """One for each arch, and for each instance of a template. All but `registers` count bytes."""

    name: str
    arch: Arch
    registers: int
    spill_stores: int
    spill_loads: int
    shared: int
    stack_frame: int = 0


class Message(NamedTuple):
    path: str
    line: int
    """From 1, like `column`. What concerns the whole file stands on its first line."""
    column: int | None
    severity: Literal["error", "warning"]
    text: str


class CompileReport(NamedTuple):
    kernels: tuple[Kernel, ...] = ()
    messages: tuple[Message, ...] = ()

    @property
    def failures(self) -> list[Message]:
        """Why it has no kernels."""
        errors = [message for message in self.messages if message.severity == "error"]
        return errors or [message for message in self.messages if message.text.startswith(_NOT_COMPILED)]


class _CannotCompileError(Exception):
    pass


def compile_report(nvcc: str, path: str, settings: Settings) -> CompileReport:
    """Compile the saved file's device pass, in a temporary folder, or warn why that cannot be done."""
    path = canonical(path)
    try:
        with tempfile.TemporaryDirectory(prefix="cuda-ls-", ignore_cleanup_errors=True) as folder:
            return _Compilation(nvcc, path, settings, folder).report()
    except (_CannotCompileError, OSError) as error:
        return CompileReport(messages=(Message(path, 1, None, "warning", f"{_NOT_COMPILED}: {error}."),))


def compile_to_ptx(nvcc: str, path: str, settings: Settings) -> str:
    """Of the saved file, for the newest arch that `compile_report` takes."""
    try:
        with tempfile.TemporaryDirectory(prefix="cuda-ls-", ignore_cleanup_errors=True) as folder:
            return _Compilation(nvcc, canonical(path), settings, folder).ptx()
    except (_CannotCompileError, OSError) as error:
        raise InputError(f"not compiled: {error}") from None


class _Compilation:
    def __init__(self, nvcc: str, path: str, settings: Settings, folder: str) -> None:
        self.nvcc, self.path, self.settings, self.folder = nvcc, path, settings, folder
        self.deadline = time.monotonic() + TIME_LIMIT_SECONDS
        self.links: dict[str, str] = {}

    def report(self) -> CompileReport:
        flags = [f"-gencode=arch={virtual},code={arch}" for virtual, arch in self._archs()]
        output, messages = self._compile([*flags, "-fatbin", "-Xptxas=-v", "-o", "unit.fatbin"])
        return CompileReport(tuple(_kernels(output)), messages)

    def ptx(self) -> str:
        flags = [f"-arch={virtual}" for virtual, _ in self._archs()[-1:]]
        for path, line, _, severity, text in self._compile([*flags, "-ptx", "-lineinfo", "-o", "unit.ptx"])[
            1
        ]:
            if severity == "error":
                raise _CannotCompileError(f"{os.path.basename(path)}:{line}: {text}")
        text = Path(self.folder, "unit.ptx").read_text("utf-8", "replace")
        return PTX_FILE.sub(lambda found: f'.file {found[1]} "{self._named_in_ptx(found[2])}"', text)

    def _named_in_ptx(self, printed: str) -> str:
        """There a path is absolute, and is escaped as a string of C."""
        path = canonical(os.fsdecode(codecs.escape_decode(printed.encode())[0]))
        folder = real(self.folder)
        return self._real(relative(path, folder) if is_within(path, folder) else path)

    def _compile(self, flags: list[str]) -> tuple[str, tuple[Message, ...]]:
        """All that nvcc printed, and the messages in it."""
        arguments = [*flags, *_language_flags(self.settings.target), *self._inputs()]
        failed, output = self._run(arguments)
        for sign, flag in _SECOND_TRIES:
            if failed and re.search(sign, output):
                again = self._run([*arguments, flag])
                if not again[0] or 0 < _count_errors(again[1]) < _count_errors(output):
                    arguments.append(flag)
                    failed, output = again
        messages = tuple(dict.fromkeys(self._messages(output)))
        if failed and not any(message.severity == "error" for message in messages):
            raise _CannotCompileError(output.strip().partition("\n")[0].rstrip(".") or "nvcc failed")
        return output, messages

    def _archs(self) -> list[tuple[str, Arch]]:
        """Each, with its virtual arch, costs a compilation: the lowest, and the cards' or the highest."""
        target = self.settings.target
        wanted = target.cubin or target.archs
        listed = set(map(find_arch, self._run(["--list-gpu-code"])[1].split())) - {None}
        archs = [arch for arch in wanted if arch.plain in listed or not listed]
        if wanted and not archs:
            raise _CannotCompileError(f"this nvcc does not know {', '.join(map(str, wanted))}")
        run = [newest for gpu in target.gpus for newest in [a for a in archs if a.plain <= gpu][-1:]]
        return [
            (f"compute_{max((v for v in target.archs if v <= arch), default=arch).digits}", arch)
            for arch in sorted({*archs[:1], *(run or archs[-1:])})
        ]

    def _inputs(self) -> list[str]:
        defines = self.settings.defines
        lines = [_directive(define) for define in defines if not _PLAIN_DEFINE.fullmatch(define)]
        lines += map(self._include, (*self.settings.preamble.headers, self.path))
        Path(self.folder, _WRAPPER).write_text("\n\n".join(lines), "utf-8", "surrogateescape")
        return [
            *(f"-D{define}" for define in defines if _PLAIN_DEFINE.fullmatch(define)),
            *(f"-I{self._plain(os.path.join(self.settings.root, d))}" for d in self.settings.include_dirs),
            _WRAPPER,
        ]

    def _include(self, path: str) -> str:
        """A relative path is left to the include folders."""
        folder, name = os.path.split(path) if os.path.isabs(path) else ("", path)
        if re.search(r'["\r\n]', name):
            raise _CannotCompileError("no #include can name this file")
        return f'#include "{os.path.join(folder and self._plain(folder), name)}"\n'

    def _plain(self, folder: str) -> str:
        if _PLAIN_PATH.fullmatch(folder):
            return folder
        link = f"cuda_ls_link{len(self.links)}"
        os.symlink(folder, os.path.join(self.folder, link), target_is_directory=True)
        self.links[link] = folder
        return link

    def _run(self, arguments: list[str]) -> tuple[bool, str]:
        """Whether nvcc failed, and all that it printed."""
        if not is_outside(self.nvcc, [self.settings.root]):
            raise _CannotCompileError(f"{self.nvcc} lies in the project, whose programs are never run")
        changes = {
            "PATH": path_outside([self.settings.root]),
            "LC_ALL": "C",
            "TMPDIR": self.folder,
            "TEMP": self.folder,
        }
        with subprocess.Popen(
            [self.nvcc, *arguments],
            cwd=self.folder,
            env=os.environ | changes,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=self.deadline - time.monotonic())[0]
            except subprocess.TimeoutExpired:
                _end_with_children(process.pid)
                raise _CannotCompileError(f"nvcc took more than {TIME_LIMIT_SECONDS} s") from None
        return process.returncode != 0, output

    def _messages(self, output: str) -> Iterator[Message]:
        for found in _MESSAGE.finditer(output):
            if found[0].startswith("nvcc warning") or "assembly aborted" in found["text"]:
                continue
            if found[0].startswith("nvcc "):
                raise _CannotCompileError(found["text"].rstrip("."))
            path, line = self._real(found["path"] or _WRAPPER), int(found["line"] or found["gcc_line"] or 1)
            column = int(found["column"]) if found["column"] else None
            text = re.sub(r"'(_Z\w+)'", lambda symbol: f"'{_demangle(symbol[1])}'", found["text"].strip())
            if path == _WRAPPER:
                path, line, column = self.path, 1, None
            elif not is_within(path, self.settings.root):
                # In a library's template, the cause is the line that asked for the instance.
                for number, where in re.findall(r"(?m) at line (\d+) of (.+)$", found["details"]):
                    if self._real(where) == self.path:
                        path, line, column = self.path, int(number), None
                        break
            yield Message(path, line, column, "warning" if found["severity"] == "warning" else "error", text)

    def _real(self, printed: str) -> str:
        first, *rest = re.split(r"[/\\]", printed, maxsplit=1)
        path = os.path.join(self.links[first], *rest) if first in self.links else printed
        return canonical(path) if os.path.isabs(path) else os.path.normpath(path)


def _end_with_children(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        os.killpg(pid, signal.SIGKILL)


def _language_flags(target: Target) -> list[str]:
    flags = ["--expt-extended-lambda"]
    if target.relaxed_constexpr is not False:
        flags.append("--expt-relaxed-constexpr")
    if target.fast_math:
        flags.append("--use_fast_math")
    return flags


def _directive(define: str) -> str:
    name, has_value, value = re.split(r"[\r\n]", define)[0].partition("=")
    return f"#define {name} {value if has_value else 1}"


def _count_errors(output: str) -> int:
    return sum(found["severity"] != "warning" for found in _MESSAGE.finditer(output) if found["path"])


def _kernels(output: str) -> Iterator[Kernel]:
    def count(what: str, text: str) -> int:
        found = re.search(rf"(\d+)(?:\+\d+)? bytes {what}", text)
        return int(found[1]) if found else 0

    for found in _KERNEL.finditer(output):
        if arch := find_arch(found["arch"]):
            stores, loads = (count(f"spill {what}", found["properties"]) for what in ("stores", "loads"))
            shared, stack = count("smem", found["usage"]), count("stack frame", found["properties"])
            name = _demangle(found["symbol"])
            yield Kernel(name, arch, int(found["registers"]), stores, loads, shared, stack)


def _demangle(symbol: str) -> str:
    """The bare name. A kernel is never a member, so only namespaces stand before it."""
    start = re.match(r"(?:__nv_static_\w*?)?_Z(N?)(?:St)?", symbol)
    if not start:
        return symbol
    name, rest = symbol, symbol[start.end() :]
    while part := re.match(r"L?(\d+)", rest):
        end = part.end() + int(part[1])
        name, rest = rest[part.end() : end], rest[end:]
        if not start[1]:
            break
    return name
