"""Compute capabilities: their names and their limits."""

import re
from typing import NamedTuple

from cuda_ls.text.errors import InputError

KIB = 1024
DEFAULT_SHARED_LIMIT = 48 * KIB
SLOW_FP64 = 24
WARP_SIZE = 32


class Capability(NamedTuple):
    fp64_divisor: int | None
    """FP32 throughput over FP64 throughput, on the fastest cards. None if there is no FP64, or no figure."""
    shared_opt_in_kib: int


class Arch(NamedTuple):
    major: int
    minor: int
    suffix: str = ""
    """`a` for exactly this capability, `f` for its family."""

    def __str__(self) -> str:
        return f"sm_{self.digits}"

    @property
    def digits(self) -> str:
        return f"{self.major}{self.minor}{self.suffix}"

    @property
    def dotted(self) -> str:
        return f"{self.major}.{self.minor}{self.suffix}"

    @property
    def plain(self) -> "Arch":
        return Arch(self.major, self.minor)

    @property
    def virtual(self) -> "Arch":
        """The `compute_` architecture that goes with this one: there is no `compute_21`."""
        return Arch(2, 0) if self == Arch(2, 1) else self

    @property
    def is_tegra(self) -> bool:
        return (self.major, self.minor) in _TEGRA

    @property
    def macro_value(self) -> int:
        """The value of `__CUDA_ARCH__`."""
        return self.major * 100 + self.minor * 10

    @property
    def has_double(self) -> bool:
        return self >= FIRST_WITH_DOUBLE

    @property
    def fp64_divisor(self) -> int | None:
        return CAPABILITIES[self.plain].fp64_divisor

    @property
    def max_threads_per_block(self) -> int:
        return 512 if self.major == 1 else 1024

    @property
    def max_shared(self) -> int:
        """Bytes of shared memory that one block can have, after opting in."""
        return CAPABILITIES[self.plain].shared_opt_in_kib * KIB

    @property
    def max_static_shared(self) -> int:
        return self.max_shared if self.suffix == "a" else min(self.max_shared, DEFAULT_SHARED_LIMIT)


FIRST_WITH_DOUBLE = Arch(1, 3)

CAPABILITIES = {
    Arch(1, 0): Capability(None, 16),
    Arch(1, 1): Capability(None, 16),
    Arch(1, 2): Capability(None, 16),
    Arch(1, 3): Capability(8, 16),
    Arch(2, 0): Capability(2, 48),
    Arch(2, 1): Capability(12, 48),
    Arch(3, 0): Capability(24, 48),
    Arch(3, 2): Capability(24, 48),
    Arch(3, 5): Capability(3, 48),
    Arch(3, 7): Capability(3, 48),
    Arch(5, 0): Capability(32, 48),
    Arch(5, 2): Capability(32, 48),
    Arch(5, 3): Capability(32, 48),
    Arch(6, 0): Capability(2, 48),
    Arch(6, 1): Capability(32, 48),
    Arch(6, 2): Capability(32, 48),
    Arch(7, 0): Capability(2, 96),
    Arch(7, 2): Capability(32, 96),
    Arch(7, 5): Capability(32, 64),
    Arch(8, 0): Capability(2, 163),
    Arch(8, 6): Capability(64, 99),
    Arch(8, 7): Capability(64, 163),
    Arch(8, 8): Capability(None, 99),
    Arch(8, 9): Capability(64, 99),
    Arch(9, 0): Capability(2, 227),
    Arch(10, 0): Capability(2, 227),
    Arch(10, 1): Capability(64, 227),  # What toolkits 12.8 and 12.9 call 11.0.
    Arch(10, 3): Capability(64, 227),
    Arch(10, 7): Capability(4, 327),
    Arch(11, 0): Capability(64, 227),
    Arch(12, 0): Capability(64, 99),
    Arch(12, 1): Capability(64, 99),
}

_TEGRA = {(3, 2), (5, 3), (6, 2), (7, 2), (8, 7), (10, 1), (11, 0)}
_FIRST_WITH_SUFFIX = {"": Arch(1, 0), "a": Arch(9, 0), "f": Arch(10, 0)}
_NAME = re.compile(r"(?:(?:sm|compute)[_-]?)?(\d{1,2})[._]?(\d)([af]?)")


def find_arch(text: str) -> Arch | None:
    """Read `sm_86`, `SM_86`, `compute_86`, `86` or `8.6`, with an optional `a` or `f`."""
    match = _NAME.fullmatch(text.strip().lower())
    if not match:
        return None
    arch = Arch(int(match[1]), int(match[2]), match[3])
    return arch if arch.plain in CAPABILITIES and arch >= _FIRST_WITH_SUFFIX[arch.suffix] else None


def parse_arch(text: str) -> Arch:
    if arch := find_arch(text):
        return arch
    digits = re.sub(r"\D", "", text)[:4].ljust(2, "0")
    nearest = min(CAPABILITIES, key=lambda arch: abs(int(arch.digits) - (int(digits) or 86)))
    raise InputError(f"unknown architecture `{text}`; the nearest is `{nearest}`")
