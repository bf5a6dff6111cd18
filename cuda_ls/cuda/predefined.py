"""The macros that a compilation starts with: the compiler's own, and what the build adds to its `-D`s."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.platforms import Platform
from cuda_ls.cuda.toolkits import Toolkit

ANY_NAME = r"\w*"

SWITCH_MACROS = {
    "__CUDACC_RDC__": "-rdc=true|--relocatable-device-code=true|-dc|--device-c",
    "__CUDACC_EWP__": "-ewp|--extensible-whole-program",
    "__CUDACC_DEBUG__": "-G|--device-debug",
    "__CUDACC_EXTENDED_LAMBDA__": "--?(?:expt-)?extended-lambda",
    "__CUDACC_RELAXED_CONSTEXPR__": "--?expt-relaxed-constexpr",
    "CUDA_API_PER_THREAD_DEFAULT_STREAM": "--?default-stream=per-thread",
    "__clang__": "(?:-ccbin|--compiler-bindir)=.*clang[^/]*",
}
"""Each with a pattern for the options that make nvcc define it."""

_SINCE = {
    "__CUDA_ARCH_LIST__": Toolkit(11, 5),
    "__NVCC_DIAG_PRAGMA_SUPPORT__": Toolkit(11, 5),
    "__CUDA_API_VER_MAJOR__": Toolkit(12, 0),
    "__CUDA_API_VER_MINOR__": Toolkit(12, 0),
    "__CUDACC_DEVICE_ATOMIC_BUILTINS__": Toolkit(13, 0),
}
"""A toolkit from which nvcc is known to define each. An earlier one may too."""

MAY_BE_PREDEFINED = "|".join(
    (
        *_SINCE,
        # Build systems pass these switches by themselves, too.
        *(name for name in SWITCH_MACROS if "CUDA" in name),
        r"__(?:cpp|has|GNUC|GXX|SIZEOF|ORDER|CUDART_API|clang(?=_[a-z]))_\w+|__(?:STDC|GLIBC|SSE|AVX)\w*",
        r"_(?:GLIBCXX|POSIX)_\w+|_OPENMP|__BYTE_ORDER__|CHAR_BIT",
        r"(?:U?(?:INT(?:\d+|PTR|MAX)?|L?LONG|SHRT|CHAR)|SIZE|PTRDIFF)_M(?:AX|IN)",
    )
)
"""A pattern for macros that depend on the compiler's version, its options or its own headers."""

_OF_PLATFORM: dict[Platform, dict[str, str | None]] = {
    Platform.LINUX: {
        **dict.fromkeys(("__linux__", "__unix__", "__x86_64__", "__LP64__"), "1"),
        "__GNUC__": None,
    },
    Platform.WINDOWS: {
        **dict.fromkeys(("_WIN32", "_WIN64", "_MSC_EXTENSIONS"), "1"),
        **dict.fromkeys(("_M_X64", "_M_AMD64"), "100"),
        **dict.fromkeys(("_MSC_VER", "_MSC_FULL_VER", "_MSVC_LANG")),
        # Of its headers: the limits that are not those of Linux, and the names of a calling convention.
        "LONG_MAX": "2147483647L",
        "LONG_MIN": "(-2147483647L - 1)",
        "ULONG_MAX": "0xffffffffUL",
        "RAND_MAX": "0x7fff",
        **dict.fromkeys(("WINAPI", "APIENTRY", "CALLBACK"), "__stdcall"),
        # Structured exceptions come of crashes, so the handler is taken not to run.
        "__try": "",
        "__except": "if (0) if",
    },
}
_NEVER_ON = {
    Platform.LINUX: "_WIN32|_WIN64|_MSC_VER",
    Platform.WINDOWS: "__linux(?:__)?|__unix(?:__)?|__APPLE__|__LP64__|__GNUC__",
}
MAY_BE_DEFINED_ON = {
    Platform.LINUX: "",
    Platform.WINDOWS: r"WIN32|WIN64|_WINDOWS|_DEBUG|_MT|_DLL|_CPP(?:RTTI|UNWIND)|_?UNICODE|_MBCS|_MSVC_\w+",
}
"""Patterns for what windows.h, or options that MSBuild and CMake pass by themselves, define."""

QUALIFIERS = "__(?:global|device|host|shared|constant|managed)__"
"""A pattern. They are macros of the header that a CUDA compiler puts before every source."""

_SOURCE_TOOLS = (
    r"__(?:INTELLISENSE|JETBRAINS_IDE|CLION_IDE|RESHARPER|CDT_PARSER|CPPCHECK|COVERITY|clang_analyzer)__"
    r"|Q_CREATOR_RUN|Q_MOC_RUN|_*DOXYGEN\w*"
)
"""What editors, analysers and documentation tools define for their own parsers."""

_OTHER_BACKEND = r"(?!\w*(?:NO|WITHOUT|DISABLE)_)(?:\w*_|USE|WITH)?(?:HIP(?:CC)?|ROCM|MUSA(?:CC)?)(?:_\w*)?"
_OTHER_BACKENDS_NAME = re.compile(
    r"(?:__)?(?:hip|musa)(?:[A-Z_]|blas|rand|fft|sparse|solver|cub)\w*|HIP[A-Z]+_\w+"
)


class Preamble(NamedTuple):
    """What a build does to the macros, beyond the `-D`s that are known in full."""

    by_clang: bool = False
    implied: tuple[str, ...] = ()
    """Macros that the compiler's switches define as 1."""
    opaque: tuple[str, ...] = ()
    """Macros that are defined, as something that we could not work out."""
    possible: tuple[str, ...] = ()
    """Patterns for the names of macros that may be defined."""
    headers: tuple[str, ...] = ()
    """Those of `-include`."""


def shared_preamble(preambles: Sequence[Preamble]) -> Preamble:
    """What holds for each of several compilations."""
    first = preambles[0]
    implied = tuple(name for name in first.implied if all(name in other.implied for other in preambles))
    opaque = tuple(name for name in first.opaque if all(name in other.opaque for other in preambles))
    headers = tuple(path for path in first.headers if all(path in other.headers for other in preambles))
    possible = {name for other in preambles for name in (*other.possible, *other.implied, *other.opaque)}
    if any(other.headers != headers for other in preambles):
        possible.add(ANY_NAME)
    by_clang = all(other.by_clang for other in preambles)
    return Preamble(by_clang, implied, opaque, tuple(sorted(possible - {*implied, *opaque})), headers)


def version_macro(toolkit: Toolkit | None) -> str | None:
    return str(toolkit.major * 1000 + toolkit.minor * 10) if toolkit else None


def compiler_macros(
    toolkit: Toolkit | None, as_cuda: bool, by_clang: bool = False, platform: Platform = Platform.LINUX
) -> dict[str, str | None]:
    """For the host pass. None is a macro that is defined, with a value that we do not know."""
    version = version_macro(toolkit)
    macros: dict[str, str | None] = {"CUDART_VERSION": version, "__CUDART_API_VERSION": version}
    macros |= dict.fromkeys(("__DRIVER_TYPES_H__", "__CUDA_RUNTIME_H__", "__CUDA_RUNTIME_API_H__"), "")
    macros |= {"__cplusplus": None} | _OF_PLATFORM[platform]
    if by_clang:
        macros["__clang__"] = "1"
    if as_cuda and by_clang:  # Its wrapper of the runtime's header includes cuda.h.
        macros |= {"__CUDACC__": "1", "__CUDA__": "1", "CUDA_VERSION": version}
    elif as_cuda:
        macros |= {"__CUDACC__": "1", "__NVCC__": "1", "__CUDACC_VER_BUILD__": None}
        macros |= {name: None for name, since in _SINCE.items() if toolkit and toolkit >= since}
        for index, part in enumerate(("MAJOR", "MINOR")):
            macros[f"__CUDACC_VER_{part}__"] = number = str(toolkit[index]) if toolkit else None
            if f"__CUDA_API_VER_{part}__" in macros:
                macros[f"__CUDA_API_VER_{part}__"] = number
    return macros


def never_assumed_macros(by_clang: bool, platform: Platform = Platform.LINUX) -> str:
    """A pattern for what only the compiler or an editor defines, and for the switches of other backends.

    It is the CUDA build that is checked, so what we cannot see is not taken to define these.
    """
    other_compiler = "__NVCC__" if by_clang else "__CUDA__"
    others = f"{other_compiler}|{_SOURCE_TOOLS}|{_OTHER_BACKEND}|{_NEVER_ON[platform]}"
    return f"__CUDA_ARCH__|__CUDACC_RTC__|{others}"


def is_of_other_backend(body: str) -> bool:
    """Such as `hipMalloc`: a macro with this body belongs to a build that is not CUDA's."""
    return _OTHER_BACKENDS_NAME.match(body) is not None


def device_macros(arch: Arch | None) -> dict[str, str | None]:
    """What a device pass adds."""
    value = str(arch.macro_value) if arch else None
    macros = {"__CUDA_ARCH__": value}
    if arch is None or arch.has_double:
        macros["CUDA_DOUBLE_MATH_FUNCTIONS"] = "1"
    if arch and arch.suffix:
        macros["__CUDA_ARCH_FAMILY_SPECIFIC__"] = value
    if arch and arch.suffix == "a":
        macros |= {"__CUDA_ARCH_SPECIFIC__": value, f"__CUDA_ARCH_FEAT_SM{arch.plain.digits}_ALL": "1"}
    return macros


OF_SUFFIXED_ARCHS = r"__CUDA_ARCH_(?:FEAT_\w+|(?:FAMILY_)?SPECIFIC__)"
"""A pattern for what a device pass may add while its arch is unknown."""
