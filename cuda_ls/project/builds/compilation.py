"""What every reader produces: how the compiler is run on a source file."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from itertools import count, takewhile
from typing import NamedTuple

from cuda_ls.cuda import flags
from cuda_ls.cuda.arch_lists import Host, Request, UnknownArch
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.platforms import Platform
from cuda_ls.cuda.predefined import Preamble
from cuda_ls.cuda.toolkits import Toolkit, toolkit_in
from cuda_ls.project.allowance import Allowance
from cuda_ls.project.builds.doubts import Doubts, Sides, is_known
from cuda_ls.project.builds.preambles import read_preamble, unfollowed_preamble
from cuda_ls.project.builds.shell import split_posix, split_windows
from cuda_ls.project.builds.traced import TooComplex, start_of, written
from cuda_ls.project.view import View
from cuda_ls.text.edits import Edit
from cuda_ls.text.paths import absolute
from cuda_ls.text.source import Span

ANY_SOURCE = "*"
"""In place of a file's name: the build compiles sources in this folder, but we cannot tell which."""
CUDA_SWITCH = re.compile(
    r"(?i)(?!.*(?:\b|_)(?:no|without|disable|skip)_?(?:cuda|gpu))(?:\w*_|use|with|enable|have)?(?:cuda|gpu)"
    r"(?:_(?:enabled?|support|backend|on|build))?"
)
"""The name of an option that must be on for any CUDA to be compiled."""
_ARCH_FLAG = (
    r"(?<![\w-])--?(?:arch|gencode|code|generate-code|gpu-\w+|(?:offload|cuda-gpu)-arch)\b|arch=compute"
)
_LAUNCHER = re.compile(r"\w+=.*|(?:.*/)?(?:s?ccache|distcc|time|nice|env|exec|srun|if|then|else|do|\{)")
_SOURCE = re.compile(r"[^-].*\.(?:cu|c|cc|cpp|cxx|C)")
BLOW_UPS = (TooComplex, RecursionError, MemoryError)
TOO_COMPLEX = "it loops or grows beyond what cuda-ls follows"
_MAX_OPTION_FILES = 32
"""Readings for one command, so that files that name each other cannot multiply."""


class Addition(NamedTuple):
    """Architectures to be written, and the compiler's flags that say the same."""

    archs: Sequence[Arch]
    flags: Sequence[str]


Opening = Callable[[Addition], list[Edit]]
"""A way to write architectures in a place that has none yet."""


class Effort(IntEnum):
    """A file that the defaults do not compile is looked for again with options changed."""

    DEFAULTS = 0
    CUDA_ON = 1
    ANY_OPTION = 2


class Compilation(NamedTuple):
    place: Span
    """The command, rule or target."""
    compiler: flags.Compiler
    requests: tuple[Request, ...] = ()
    adds_default: bool = False
    """The toolkit's default arch is built too."""
    unknown: str | None = None
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    fast_math: bool = False
    relaxed_constexpr: bool | None = None
    toolkit: Toolkit | None = None
    openings: tuple[Opening, ...] = ()
    sides: Sides = frozenset()
    """It happens only on these sides of forks."""
    preamble: Preamble = Preamble()

    @property
    def images(self) -> Images:
        return Images.union(request.images for request in self.requests)


Recipe = Callable[[], Compilation]
"""Worked out only for the files that somebody asks about."""


class Findings:
    """What one reading of a build file found."""

    def __init__(self) -> None:
        self.recipes: dict[str, list[Recipe]] = {}
        self.spare: dict[str, list[Recipe]] = {}
        """By rules that could compile the file, though nothing asks for it."""
        self.has_options = False
        """Whether a reading with more effort could find more."""
        self.unreadable: dict[str, str] = {}
        """Why the sources in a folder could not be looked for."""
        self.toolkit: Toolkit | None = None
        self.platform: Platform | None = None
        """None for a build that works on any."""

    def add(self, sources: Sequence[str], recipe: Recipe, spare: bool = False) -> None:
        once = cache(recipe)
        for source in dict.fromkeys(map(str, sources)):
            (self.spare if spare else self.recipes).setdefault(source, []).append(once)


class Command(NamedTuple):
    """A run of the compiler, as far as a reader could work it out."""

    place: Span
    folder: str
    arguments: Sequence[str]
    program: str = "nvcc"
    windows: bool = False
    listed: Callable[[Host], list[Request]] | None = None
    """Architectures that the build system turns into flags by itself."""
    openings: tuple[Opening, ...] = ()
    sides: Sides = frozenset()


def interpret(command: Command, view: View, host: Host, doubts: Doubts | None = None) -> Compilation:
    doubts = doubts or Doubts()
    compiler = flags.compiler_of(command.program) or "nvcc"
    toolkit = toolkit_in(command.program)
    options = list(_with_option_files(command.arguments, command, view, doubts, count()))
    for option in options:
        if option.value.startswith("--cuda-path="):
            toolkit = toolkit_in(option.value)
    switches = [option.value for option in options if not option.name]
    loose = " ".join(switches)
    defines, includes = flags.read_preprocessor(options, compiler)
    relaxed = compiler == "clang" or any(flag in switches for flag in flags.RELAXED_CONSTEXPR)
    compilation = Compilation(
        command.place,
        compiler,
        defines=tuple(filter(is_known, defines)),
        include_dirs=tuple(
            absolute(command.folder, path.replace("\\", "/") if command.windows else path)
            for path in includes
            if is_known(path)
        ),
        fast_math=any(flag in switches for flag in flags.FAST_MATH[compiler]),
        relaxed_constexpr=relaxed or (None if doubts.may_hold(loose, "relaxed-constexpr") else False),
        toolkit=toolkit,
        sides=command.sides,
        preamble=read_preamble(options, compiler, command.folder, view, doubts),
    )
    arch_words = [word for option in options if option.name in flags.ARCH_OPTIONS for word in option.words]
    host = host.using(toolkit)
    if reason := doubts.why(" ".join(arch_words)) or doubts.may_hold(loose, _ARCH_FLAG):
        return compilation._replace(unknown=reason, requests=_certain_requests(options, compiler, host))
    try:
        requests = flags.read_requests(options, compiler, host)
    except UnknownArch as error:
        return compilation._replace(unknown=located(error, arch_words[-1:], command.place, view))
    try:
        requests = [*command.listed(host), *requests] if command.listed else requests
    except UnknownArch as error:
        return compilation._replace(unknown=str(error))
    compilation = compilation._replace(requests=tuple(requests), openings=command.openings)
    if compiler == "clang" and not requests:
        return compilation._replace(unknown=f"{view.where(command.place)} leaves it to clang's default")
    if any(code.text.startswith("lto") for request in requests for code in request.codes):
        return compilation._replace(unknown="with link-time optimisation, the link step chooses the code")
    return compilation._replace(adds_default=not requests)


def _certain_requests(
    options: Sequence[flags.Option], compiler: flags.Compiler, host: Host
) -> tuple[Request, ...]:
    """No other flag can undo a `-gencode`, as a second `-arch` does the first."""
    known = [option for option in options if option.name == "gencode" and is_known(option.value)]
    try:
        return tuple(flags.read_requests(known, compiler, host))
    except UnknownArch:
        return ()


def followed(recipe: Recipe, build_file: str, view: View) -> Compilation:
    view.allowance = Allowance()
    try:
        return recipe()
    except BLOW_UPS:
        top = Span(build_file, 0, 0)
        reason = f"{view.where(top)} cannot be read: {TOO_COMPLEX}"
        return Compilation(top, "nvcc", unknown=reason, preamble=unfollowed_preamble(view.sources.values()))


def compiler_run(words: Sequence[str], folder: str, doubts: Doubts) -> tuple[int, list[str]] | None:
    """If a command runs a CUDA compiler: which word that is, and the sources that it compiles as CUDA."""

    def possible(word: str) -> list[str]:
        return [word] if is_known(word) else doubts.possible_words(word)

    launchers = takewhile(lambda word: not is_known(word) or _LAUNCHER.fullmatch(word), words)
    leading = words[: len(list(launchers)) + 1]
    index = next((i for i, word in enumerate(leading) if any(map(flags.compiler_of, possible(word)))), None)
    if index is None:
        return None
    options = list(flags.read_options(words[index + 1 :]))
    files = (name for option in options if not option.name for name in possible(option.value))
    return index, [
        absolute(folder, name if is_known(name) else ANY_SOURCE)
        for name in files
        if _SOURCE.fullmatch(name) and flags.compiles_as_cuda(options, name)
    ]


def located(error: UnknownArch, texts: Sequence[str], otherwise: Span, view: View) -> str:
    span = next(filter(None, map(start_of, texts)), otherwise)
    return f"{error} ({view.where(span)})"


def _with_option_files(
    words: Sequence[str], command: Command, view: View, doubts: Doubts, readings: Iterator[int]
) -> Iterator[flags.Option]:
    for option in flags.read_options(words):
        if option.name != "file":
            yield option
            continue
        for name in option.value.split(","):
            source = view.read(absolute(command.folder, name.replace("\\", "/")))
            if next(readings) >= _MAX_OPTION_FILES:
                raise TooComplex
            if source:
                inner = (split_windows if command.windows else split_posix)(written(source))
                yield from _with_option_files(inner, command, view, doubts, readings)
            else:
                # CMake's files of this name hold nothing but `-I`.
                harmless = os.path.basename(name).startswith("includes_")
                reason = doubts.why(name) or f"the options file `{name}` cannot be read"
                yield flags.Option("", hole := doubts.anything(reason, harmless), (hole,))
                if not harmless:
                    yield flags.Option("define", hole, (f"-D{hole}",))
