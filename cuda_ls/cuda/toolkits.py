"""CUDA toolkits: the architectures that each knows, and its default."""

import re
from typing import NamedTuple

from cuda_ls.cuda.archs import CAPABILITIES, Arch
from cuda_ls.text.errors import InputError


class Toolkit(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def default_arch(self) -> Arch:
        return max(arch for since, arch in _DEFAULT.items() if self >= since)

    @property
    def archs(self) -> list[Arch]:
        return [arch for arch in CAPABILITIES if self.knows(arch)]

    def knows(self, arch: Arch) -> bool:
        lowest = max(arch for since, arch in _LOWEST.items() if self >= since)
        if arch < lowest or self < _SUFFIX_ADDED[arch.suffix]:
            return False
        if arch.plain == Arch(10, 1) and self >= (13, 0):
            return False
        return any(self >= since and (arch.major, arch.minor) in added for since, added in _ADDED.items())


_DEFAULT = {
    (1, 0): Arch(1, 0),
    (6, 5): Arch(2, 0),
    (9, 0): Arch(3, 0),
    (11, 0): Arch(5, 2),
    (13, 0): Arch(7, 5),
}
_LOWEST = {
    (1, 0): Arch(1, 0),
    (6, 5): Arch(1, 1),
    (7, 0): Arch(2, 0),
    (9, 0): Arch(3, 0),
    (11, 0): Arch(3, 5),
    (12, 0): Arch(5, 0),
    (13, 0): Arch(7, 5),
}
_SUFFIX_ADDED = {"": (1, 0), "a": (12, 0), "f": (12, 9)}
_ADDED = {
    (1, 0): [(1, 0), (1, 1)],
    (2, 0): [(1, 2), (1, 3)],
    (3, 0): [(2, 0)],
    (3, 2): [(2, 1)],
    (4, 2): [(3, 0)],
    (5, 0): [(3, 5)],
    (6, 0): [(3, 2), (5, 0)],
    (6, 5): [(3, 7), (5, 2)],
    (7, 0): [(5, 3)],
    (8, 0): [(6, 0), (6, 1), (6, 2)],
    (9, 0): [(7, 0)],
    (9, 1): [(7, 2)],
    (10, 0): [(7, 5)],
    (11, 0): [(8, 0)],
    (11, 1): [(8, 6)],
    (11, 4): [(8, 7)],
    (11, 8): [(8, 9), (9, 0)],
    (12, 8): [(10, 0), (10, 1), (12, 0)],
    (12, 9): [(10, 3), (12, 1)],
    (13, 0): [(8, 8), (11, 0)],
    (13, 4): [(10, 7)],
}
NEWEST = Toolkit(13, 5)


def parse_toolkit(text: str) -> Toolkit:
    """Read `12.4`, `12`, `v12.4.131` or `CUDA 12.4`. The next major release is accepted ahead of time."""
    match = re.fullmatch(r"(?:cuda[ -]?)?v?(\d{1,2})(?:\.(\d{1,2})(?:\.\d+)?)?", text.strip().lower())
    if not match or not 1 <= int(match[1]) <= NEWEST.major + 1:
        raise InputError(f"unknown toolkit `{text}`; give a version from `1.0` to `{NEWEST}`")
    return Toolkit(int(match[1]), int(match[2] or 0))


def toolkit_in(path: str) -> Toolkit | None:
    """The version in a name such as `/usr/local/cuda-12.4/bin/nvcc` or `CUDA 12.8.props`."""
    found = re.findall(r"(?i)(?:^|[\\/])cuda(?:[- ]|[\\/]v?)(\d{1,2})\.(\d)(?:\.\w+)?(?=[\\/]|$)", path)
    toolkit = Toolkit(*map(int, found[-1])) if found else None
    return toolkit if toolkit and 1 <= toolkit.major <= NEWEST.major + 1 else None
