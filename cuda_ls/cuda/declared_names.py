"""All that the runtime's headers and the C and C++ libraries' declare, and what other headers may."""

import enum
import os
import re
from functools import cache

from cuda_ls.cuda.removals import REMOVALS, UNSYNCED_WARP_FUNCTIONS

CUDA, SYSTEM, STD = "cuda", "system", "std"
"""The first two share the global scope."""
STRUCTS = ("cudaDeviceProp",)
KEYWORDS = frozenset(
    """alignas alignof and asm auto bool break case catch char class const const_cast constexpr continue
    decltype default delete do double dynamic_cast else enum explicit extern false float for friend goto if
    inline int long mutable namespace new noexcept not nullptr operator or private protected public register
    reinterpret_cast return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename union unsigned using virtual void volatile while xor
    bitand bitor compl and_eq or_eq xor_eq not_eq char8_t char16_t char32_t wchar_t concept consteval
    constinit co_await co_return co_yield export requires typeof""".split()  # noqa: SIM905
)

_LISTED = re.compile(
    r"""(?x) [a-z_]+ | bits/stdc\+\+\.h | sys/(?:mman|resource|stat|timeb?|times|types|wait)\.h
    | (?: assert | ctype | errno | fcntl | fenv | float | getopt | inttypes | limits | locale
      | malloc | math | memory | omp | pthread | signal | std(?:arg|bool|def|int|io|lib) | strings? | time
      | alloca | dirent | dlfcn | err | error | libgen | sched | semaphore
      | unistd | builtin_types | device_(?:functions|launch_parameters|atomic_functions|types) | driver_types
      | math_(?:constants|functions) | vector_(?:types|functions) | sm_\d+_\w+ | cuComplex
      | cuda(?:_runtime(?:_api)?|_fp\d+|_bf16|_profiler_api|_pipeline|_device_runtime_api)? )\.h
    """
)
_TIDY = re.compile(
    r"""(?x) (?: thrust | cub | cuda | cooperative_groups | nvtx3 )/.*
    | (?: cooperative_groups | mma | mpi | nccl | nvrtc | nvToolsExt | cuda_gl_interop
      | cu(?:blas|fft|rand|sparse|solver|dnn)\w* )\.h
    """
)
_RESERVED = re.compile(
    r"""(?x) (?i: cu(?:blas|fft|rand|sparse|solver|dnn|b_) | nccl | nvrtc | nvtx | mpi_ | thrust_ | nv_ )
    | cuda(?:Graphics)?GL | skipahead | SYS_ | _+[A-Z] | __(?:builtin|sync|atomic|is|has|gthread)_
    | (?: __func__ | __int\d+ | cub | thrust | cuda | nvcuda | cooperative_groups | std )$
    """
)


class Reach(enum.IntEnum):
    """What a header that is not read may declare."""

    LISTED = 0
    PREFIXED = 1
    """Also names in its own namespace, or with its library's prefix."""
    ANYTHING = 2


def reach_of(header: str) -> Reach:
    return (
        Reach.LISTED
        if _LISTED.fullmatch(header)
        else Reach.PREFIXED
        if _TIDY.fullmatch(header)
        else Reach.ANYTHING
    )


@cache
def sections() -> dict[str, frozenset[str]]:
    with open(f"{os.path.splitext(__file__)[0]}.txt", encoding="ascii") as stream:
        parts = [part.partition("]") for part in stream.read().split("\n[")[1:]]
    return {scope: frozenset(names.split()) for scope, _, names in parts}


def is_reserved(name: str) -> bool:
    """For the compiler, or for a library whose names are not listed."""
    return _RESERVED.match(name) is not None


def is_global(name: str) -> bool:
    """In some toolkit, with the right header."""
    is_listed = name in sections()[CUDA] or name in sections()[SYSTEM] or name in KEYWORDS
    is_gone = name in REMOVALS or name in UNSYNCED_WARP_FUNCTIONS
    # MSVC's C library has `_strdup` for `strdup`, and `localtime_s` beside `localtime`.
    is_of_msvc = name.removeprefix("_").removesuffix("_s") in sections()[SYSTEM]
    return is_listed or is_gone or is_of_msvc or is_reserved(name)


def is_member(struct: str, name: str) -> bool:
    return name in sections()[struct] or f"{struct}::{name}" in REMOVALS
