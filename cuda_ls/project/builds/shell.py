"""Splitting a command into words. `shlex` does the same for POSIX, but forgets where each word was."""

import re

from cuda_ls.project.builds.traced import group, substitute

OPERATORS = ("&&", "||", ";", "|", "&", "(", ")", "\n")

_QUOTED = r"""'(?P<single>[^']*)'|"(?P<double>(?:\\.|[^"\\])*)"|\\(?P<escaped>.)"""
_POSIX_QUOTED = re.compile(_QUOTED, re.DOTALL)
_POSIX_WORD = re.compile(rf"(?:[^\s'\"\\]+|{_QUOTED}|['\"])+", re.DOTALL)
_SCRIPT_TOKEN = re.compile(rf"#[^\n]*|&&|\|\||[;|&()\n]|(?:[^\s'\"\\;|&()]+|{_QUOTED}|['\"])+", re.DOTALL)
_WINDOWS_WORD = re.compile(r'(?:\\\\|\\"|"(?:\\\\|\\"|[^"])*"?|[^\s"])+')


def split_posix(command: str) -> list[str]:
    return [_unquote(group(match)) for match in _POSIX_WORD.finditer(command)]


def split_script(script: str) -> list[list[str]]:
    """The words of each simple command in a shell script."""
    commands: list[list[str]] = [[]]
    for match in _SCRIPT_TOKEN.finditer(script):
        if match[0] in OPERATORS:
            commands.append([])
        elif not match[0].startswith("#"):
            commands[-1].append(_unquote(group(match)))
    return [command for command in commands if command]


def split_windows(command: str) -> list[str]:
    """A backslash is an ordinary character, unless a run of them ends at a quote."""

    def unquoted(match: re.Match[str]) -> str:
        slashes = len(match[1])
        return "\\" * (slashes // 2) + group(match)[slashes:] * (slashes % 2)

    return [substitute(group(word), r'(?<!\\)(\\*+)"', unquoted) for word in _WINDOWS_WORD.finditer(command)]


def _unquote(word: str) -> str:
    def content(match: re.Match[str]) -> str:
        if match["double"] is not None:
            return substitute(group(match, "double"), r'\\([\\"$`])', lambda inner: group(inner, 1))
        return group(match, "single") or group(match, "escaped")

    return substitute(word, _POSIX_QUOTED, content)
