"""What the arguments of nvcc or clang ask for."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cuda_ls.cuda.arch_lists import (
    KEYWORDS,
    Host,
    Mention,
    Request,
    Style,
    UnknownArch,
    keyword_images,
    mention,
    pieces,
)
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.predefined import SWITCH_MACROS

Compiler = Literal["nvcc", "clang"]

_SPELLINGS = {
    "arch": "-arch --gpu-architecture --gpu-name",
    "code": "-code --gpu-code",
    "gencode": "-gencode --generate-code",
    "offload": "--offload-arch --cuda-gpu-arch",
    "no-offload": "--no-offload-arch --no-cuda-gpu-arch",
    "define": "-D --define-macro",
    "undefine": "-U --undefine-macro",
    "include": "-I --include-path -iquote --include-directory",
    "pre-include": "-include --pre-include",
    "host": "-Xcompiler --compiler-options",
    "file": "-optf --options-file",
    "language": "-x --x",
    "skipped": "-o --output-file -odir --output-directory -ccbin --compiler-bindir "
    "-isystem --system-include -L --library-path -l --library -Xlinker --linker-options -Xptxas "
    "--ptxas-options -Xnvlink --nvlink-options -Xarchive --archive-options -Xfatbin -Xcudafe -Xcicc -Xclang "
    "-Xcuda-ptxas -t --threads -maxrregcount --maxrregcount -MF -MT -std --std --machine --keep-dir "
    "-diag-suppress --diag-suppress --default-stream -default-stream -cudart --cudart -rdc "
    "--relocatable-device-code",
}
_OPTIONS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
ARCH_OPTIONS = ("arch", "code", "gencode", "offload", "no-offload")
FAST_MATH = {"nvcc": ("--use_fast_math", "-use_fast_math"), "clang": ("-ffast-math",)}
"""nvcc at most forwards `-ffast-math` to the host compiler."""
RELAXED_CONSTEXPR = ("--expt-relaxed-constexpr", "-expt-relaxed-constexpr")


class Option(NamedTuple):
    name: str
    """A key of `_SPELLINGS`, or empty for a switch or a file, which is then the value."""
    value: str
    words: tuple[str, ...]


def compiler_of(word: str) -> Compiler | None:
    name = re.split(r"[\\/]", word)[-1].lower()
    if re.fullmatch(r"nvcc(?:_wrapper|-[\d.]+)?(?:\.exe)?", name):
        return "nvcc"
    return "clang" if re.fullmatch(r"clang(?:\+\+|-cl)?(?:-[\d.]+)?(?:\.exe)?", name) else None


def read_options(words: Sequence[str]) -> Iterator[Option]:
    remaining = iter(words)
    for word in remaining:
        key, equals, _ = word.partition("=")
        if key in _OPTIONS and equals:
            yield Option(_OPTIONS[key], word[len(key) + 1 :], (word,))
        elif key in _OPTIONS:
            value = next(remaining, "")
            yield Option(_OPTIONS[key], value, (word, value))
        elif key[:2] in ("-D", "-U", "-I"):
            yield Option(_OPTIONS[key[:2]], word[2:], (word,))
        elif key.startswith("@"):
            yield Option("file", word[1:], (word,))
        else:
            yield Option("", word, (word,))


def compiles_as_cuda(options: Sequence[Option], source: str) -> bool:
    """By its extension, or because of `-x cu`."""
    return source.endswith(".cu") or any(
        option.value in ("-xcu", "-xcuda") or (option.name == "language" and option.value in ("cu", "cuda"))
        for option in options
    )


def read_preprocessor(options: Sequence[Option], compiler: Compiler) -> tuple[list[str], list[str]]:
    """Defines and include folders. nvcc preprocesses with the host compiler, so its options count."""
    defines: dict[str, str] = {}
    includes: list[str] = []
    for name, value, _ in _with_host_options(options):
        if name not in ("define", "undefine", "include"):
            continue
        values = re.findall(r'(?:"[^"]*"|\\,|[^,])+', value) if compiler == "nvcc" else [str(value)]
        for item in (item.replace("\\,", ",") for item in values if item):
            if name == "include":
                includes.append(item.strip('"'))
            elif name == "define":
                defines[item.partition("=")[0]] = item
            else:
                defines.pop(item, None)
    return list(defines.values()), includes


def read_pre_includes(options: Sequence[Option]) -> list[str]:
    values = (option.value for option in _with_host_options(options) if option.name == "pre-include")
    return [name.strip('"') for value in values for name in value.split(",") if name]


def implied_macros(options: Sequence[Option]) -> list[str]:
    """Those that nvcc defines because of its switches."""
    given = ["=".join(option.words) for option in options if option.name in ("", "skipped")]
    return [
        macro
        for macro, pattern in SWITCH_MACROS.items()
        if any(re.fullmatch(pattern, switch) for switch in given)
    ]


def _with_host_options(options: Sequence[Option]) -> Iterator[Option]:
    """In the preprocessor's order: the host compiler's, nvcc's own, and those of `-Wp`."""
    values = (option.value for option in options if option.name == "host")
    words = (word for value in values for word in re.findall(r'(?:"[^"]*"|\\,|[^,\s])+', value))
    host = [re.sub("^/(?=[DUI])", "-", word) for group in words for word in _host_words(group)]
    passed = [
        word
        for switch in (*host, *(option.value for option in options if not option.name))
        if switch.startswith("-Wp,")
        for word in switch.split(",")[1:]
    ]
    yield from (*read_options(host), *options, *read_options(passed))


def _host_words(group: str) -> list[str]:
    """Quotes or a backslash keep nvcc from splitting at a comma."""
    is_quoted = group.startswith('"') and group.endswith('"')
    return (group[1:-1] if is_quoted else group).replace("\\,", ",").split()


def read_requests(options: Sequence[Option], compiler: Compiler, host: Host) -> list[Request]:
    """Empty if no flag names an arch. Raises `UnknownArch` for flags that the compiler would reject."""
    if compiler == "clang":
        return _clang_requests(options, host)
    requests = [_gencode(option) for option in options if option.name == "gencode"]
    archs = [option for option in options if option.name == "arch"]
    codes = [option for option in options if option.name == "code"]
    if codes and not archs:
        raise UnknownArch("nvcc rejects `-code` without `-arch`")
    if stray := next((o.value for o in options if not o.name and re.match("arch=|code=", o.value)), None):
        raise UnknownArch(f"nvcc rejects `{stray}` with no `-gencode` before it")
    if codes:
        names = [name for option in codes for name in pieces(option.value, '[^,"]+')]
        words = tuple(word for option in (archs[-1], *codes) for word in option.words)
        requests.insert(0, _compiled_as(archs[-1].value, names, words))
    elif archs:
        requests.insert(0, _shorthand(archs[-1], host))
    return requests


def _shorthand(option: Option, host: Host) -> Request:
    if option.value in KEYWORDS:
        return Request(Style.NVCC, keyword_images(option.value, host), option.words)
    if not option.value:
        raise UnknownArch("`-arch` has no value")
    code = mention(option.value, "sm_|compute_|lto_")
    virtual = code.arch.virtual
    cubin = (code.arch,) if code.text.startswith("sm") else ()
    ptx = () if code.text.startswith("lto") else tuple(sorted({virtual, virtual.plain}))
    return Request(Style.NVCC, Images(cubin, ptx, ptx or (virtual,)), option.words, (code,))


def _gencode(option: Option) -> Request:
    parts = pieces(option.value, r"""(?:\[[^]]*]|"[^"]*"|[^,])+""")
    parts = [part[1:-1] if part.startswith('"') else part for part in parts]
    values = {part[:5]: part[5:] for part in parts}
    if len(parts) != 2 or set(values) != {"arch=", "code="}:
        raise UnknownArch(f"nvcc rejects `-gencode {option.value}`; the form is `arch=compute_86,code=sm_86`")
    return _compiled_as(values["arch="], pieces(values["code="], r'[^][,"]+'), option.words)


def _compiled_as(virtual_name: str, names: list[str], words: tuple[str, ...]) -> Request:
    virtual = mention(virtual_name, "compute_")
    codes = tuple(mention(name, "sm_|compute_|lto_") for name in names)
    if not codes:
        raise UnknownArch("`code` has no value")
    for code in codes:
        if not _can_make(virtual, code):
            raise UnknownArch(f"nvcc cannot make `{code.text}` from `{virtual.text}`")
    cubin = {
        code.arch._replace(suffix=code.arch.suffix or virtual.arch.suffix)
        for code in codes
        if code.text.startswith("sm")
    }
    ptx = {code.arch for code in codes if code.text.startswith("compute")}
    return Request(
        Style.NVCC, Images(tuple(sorted(cubin)), tuple(ptx), (virtual.arch,)), words, codes, virtual
    )


def _can_make(virtual: Mention, code: Mention) -> bool:
    if code.text.startswith("compute") or virtual.arch.suffix == "a":
        return code.arch == virtual.arch
    return code.arch.plain >= virtual.arch.plain


def _clang_requests(options: Sequence[Option], host: Host) -> list[Request]:
    """Whether clang embeds PTX depends on its version. Assuming that it does raises no false alarm."""
    requests: dict[str, Request] = {}
    has_ptx = all(option.value != "--no-cuda-include-ptx=all" for option in options)
    for option in options:
        names = pieces(option.value, "[^,]+") if option.name in ("offload", "no-offload") else []
        for name in names:
            words = option.words if len(names) == 1 else (name,)
            if option.name == "no-offload":
                requests = {key: kept for key, kept in requests.items() if name not in (key, "all")}
            elif name == "native":
                requests[name] = Request(Style.CLANG, keyword_images(name, host), words)
            else:
                code = mention(name, "sm_")
                images = Images.of(code.arch)
                requests[name] = Request(
                    Style.CLANG, images if has_ptx else images._replace(ptx=()), words, (code,)
                )
    return list(requests.values())
