"""The systems that CUDA is built for. Both are taken to have 64-bit pointers."""

import sys
from enum import StrEnum

from cuda_ls.text.errors import unknown_value


class Platform(StrEnum):
    LINUX = "linux"
    WINDOWS = "windows"


NATIVE_PLATFORM = Platform.WINDOWS if sys.platform == "win32" else Platform.LINUX
"""There is no CUDA for macOS, so what is written there is built on Linux."""


def parse_platform(text: str) -> Platform:
    try:
        return Platform(text.strip().lower())
    except ValueError:
        raise unknown_value("platform", text, tuple(Platform)) from None
