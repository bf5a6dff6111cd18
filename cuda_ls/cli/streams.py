"""Standard output and error, made to behave on Windows as they do elsewhere."""

import sys


def prepare_streams() -> None:
    """There a file or a pipe gets the ANSI code page, and an older console shows colours' codes as text."""
    if sys.platform == "win32":
        from io import TextIOWrapper

        from colorama import just_fix_windows_console

        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        just_fix_windows_console()
