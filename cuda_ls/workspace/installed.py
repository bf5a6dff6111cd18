"""Where the headers of installed libraries are. It only looks at folders, and runs nothing."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from glob import glob

from cuda_ls.project.machine import USUAL_TOOLKIT_FOLDERS, find_program
from cuda_ls.text.paths import canonical, real

_IN_A_TOOLKIT = ("include", "include/cccl", "targets/*/include", "targets/*/include/cccl")
_IN_CONDA = (*_IN_A_TOOLKIT, "Library/include", "Library/include/cccl")
_SITES = (
    "lib/python3*/site-packages",
    "lib/python3*/dist-packages",
    "local/lib/python3*/dist-packages",
    "Lib/site-packages",
)
_TOOLKITS_IN_A_PREFIX = (".", *(f"{site}/nvidia/cu[0-9]*" for site in _SITES))
_IN_A_SITE = (
    "nvidia/*/include",
    "nvidia/*/include/cccl",
    "cuda/cccl/headers/include",
    "torch/include",
    "torch/include/torch/csrc/api/include",
    "pybind11/include",
    "cutlass_library/source/include",
    "cutlass_library/source/tools/util/include",
)
_ENVIRONMENT_MARKERS = ("*/pyvenv.cfg", "*/conda-meta", ".pixi/envs/*/conda-meta")
_OF_GCC = ("include/c++/{}", "include/*/c++/{}", "include/c++/{}/*-linux*", "lib/gcc/*/{}/include")
_OF_THE_SYSTEM = ("local/include", "include/*-linux-gnu", "include")
_SYSTEM_PREFIX = "/usr"


def include_folders(root: str, of_the_build: Iterable[str]) -> tuple[str, ...]:
    """In the order of search: the build's, the toolkit's, the Python environments' and the system's."""
    listed = (os.environ.get(name, "").split(os.pathsep) for name in ("CPATH", "CPLUS_INCLUDE_PATH"))
    found = [
        *of_the_build,
        *(folder for folders in listed for folder in folders),
        *library_folders(root),
        *_system_folders(),
    ]
    return tuple(dict.fromkeys(map(canonical, filter(os.path.isabs, found))))


def toolkit_home(root: str) -> str | None:
    """Also the one that pip or conda has put together."""
    nvcc = find_program("nvcc", [root])
    homes = (
        *map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")),
        nvcc and os.path.dirname(os.path.dirname(real(nvcc))),
        *USUAL_TOOLKIT_FOLDERS,
        *(home for prefix in _environments(root) for home in _under(prefix, _TOOLKITS_IN_A_PREFIX)),
    )
    marks = [f"{folder}/cuda_runtime.h" for folder in _IN_A_TOOLKIT]
    return next((home for home in homes if _under(home, marks)), None)


def library_folders(root: str) -> list[str]:
    """The toolkit's, and then those of pip's and conda's packages, the project's own environment first."""
    found = _under(toolkit_home(root), _IN_A_TOOLKIT)
    for prefix in dict.fromkeys(_environments(root)):
        for site in _under(prefix, _SITES):
            found += _under(site, _IN_A_SITE)
        is_conda = os.path.isdir(os.path.join(prefix, "conda-meta"))
        found += _under(prefix, [*(_IN_CONDA if is_conda else ()), "include/python3*"])
    # Debian's toolkit is among the system's headers, which must come after the C++ library's.
    return [folder for folder in dict.fromkeys(map(real, found)) if folder != f"{_SYSTEM_PREFIX}/include"]


def _environments(root: str) -> Iterator[str]:
    yield from map(os.path.dirname, _under(root, _ENVIRONMENT_MARKERS))
    yield from filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    if python := shutil.which("python3") or shutil.which("python"):
        folder = os.path.dirname(python)
        yield from (folder, os.path.dirname(folder))  # On Windows, it stands at the top.
    yield from (os.path.expanduser("~/.local"), sys.prefix, sys.base_prefix)


def _system_folders() -> list[str]:
    versions = [os.path.basename(folder) for folder in _under(_SYSTEM_PREFIX, ["include/c++/[0-9]*"])]
    newest = max(versions, key=lambda version: [*map(int, re.findall(r"\d+", version))], default="")
    of_gcc = [pattern.format(newest) for pattern in _OF_GCC if newest]
    # A developer prompt of Visual Studio lists its headers in INCLUDE.
    return [*_under(_SYSTEM_PREFIX, [*of_gcc, *_OF_THE_SYSTEM]), *os.environ.get("INCLUDE", "").split(";")]


def _under(folder: str | None, patterns: Iterable[str]) -> list[str]:
    return [
        os.path.join(folder, name)
        for pattern in patterns
        if folder and os.path.isabs(folder)
        for name in sorted(glob(pattern, root_dir=folder, include_hidden=True))
    ]
