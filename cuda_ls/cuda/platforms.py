"""The systems that CUDA is built for. Both are taken to have 64-bit pointers."""

import re
import sys
from enum import StrEnum
from platform import machine

from cuda_ls.text.errors import unknown_value


class Platform(StrEnum):
    LINUX = "linux"
    WINDOWS = "windows"


NATIVE_PLATFORM = Platform.WINDOWS if sys.platform == "win32" else Platform.LINUX
"""There is no CUDA for macOS, so what is written there is built on Linux."""
WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def processor_name(platform: Platform) -> str:
    """As build scripts are told it. Only Linux has CUDA for more than one, and this machine's is taken."""
    return "AMD64" if platform is Platform.WINDOWS else machine() if sys.platform == "linux" else "x86_64"


def platform_of(path: str) -> Platform | None:
    """Where a path was written. None for a relative one."""
    return Platform.WINDOWS if WINDOWS_PATH.match(path) else Platform.LINUX if path.startswith("/") else None


def parse_platform(text: str) -> Platform:
    try:
        return Platform(text.strip().lower())
    except ValueError:
        raise unknown_value("platform", text, tuple(Platform)) from None
