"""What git ignores: the paths that a `.gitignore` matches, unless they are tracked all the same."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.text.paths import ancestors, ignores_case

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

_GIT_SECONDS = 30


class _Folder(NamedTuple):
    repository: str | None
    specs: list[tuple[str, "GitIgnoreSpec"]]
    """Each `.gitignore` that counts here, with its folder, the outermost first."""
    is_matched: bool = False
    """A pattern matches this folder or one around it, so only its tracked files count."""


class GitIgnores:
    """For the paths under one folder. That folder was asked for, so it is not ignored itself."""

    def __init__(self, top: str) -> None:
        self._tracked: dict[str, set[str]] = {}
        self._fold: Callable[[str], str] = str.lower if ignores_case(top) else str
        """Git ignores case where the file system does."""
        start = next((folder for folder in ancestors(top) if _is_repository(folder)), top)
        self._folders = {start: _Folder(start if _is_repository(start) else None, self._ignore_file(start))}
        if (asked := self._folder(top)).is_matched:
            self._folders[top] = _Folder(asked.repository, self._ignore_file(top))

    def match(self, path: str, is_folder: bool = False) -> bool:
        parent = self._folder(os.path.dirname(path))
        if not self._is_matched(parent, f"{path}/" if is_folder else path):
            return False
        if parent.repository is None:
            return True
        if parent.repository not in self._tracked:
            self._tracked[parent.repository] = set(map(self._fold, _tracked_paths(parent.repository)))
        return self._fold(path) not in self._tracked[parent.repository]

    def _folder(self, path: str) -> _Folder:
        if path not in self._folders:
            above = os.path.dirname(path)
            if _is_repository(path):
                folder = _Folder(path, self._ignore_file(path))
            elif above == path:
                folder = _Folder(None, [])
            else:
                outer = self._folder(above)
                folder = _Folder(
                    outer.repository,
                    outer.specs + self._ignore_file(path),
                    self._is_matched(outer, f"{path}/"),
                )
            self._folders[path] = folder
        return self._folders[path]

    def _is_matched(self, parent: _Folder, path: str) -> bool:
        """The innermost file with an opinion decides."""
        verdicts = (
            spec.check_file(self._fold(path[len(folder) :].lstrip(os.sep))).include
            for folder, spec in reversed(parent.specs)
        )
        return parent.is_matched or next((verdict for verdict in verdicts if verdict is not None), False)

    def _ignore_file(self, folder: str) -> list[tuple[str, "GitIgnoreSpec"]]:
        path = os.path.join(folder, ".gitignore")
        if not os.path.isfile(path):  # Opening a named pipe would never end.
            return []
        try:
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                lines = self._fold(file.read()).splitlines()
        except OSError:
            return []
        from pathspec import GitIgnoreSpec

        patterns: list[GitIgnoreSpecPattern] = []
        for line in lines:
            # Git skips a malformed pattern; the library refuses the file.
            with suppress(ValueError, re.error):
                patterns += GitIgnoreSpec.from_lines([line]).patterns
        return [(folder, GitIgnoreSpec(patterns))]


def _is_repository(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def _tracked_paths(repository: str) -> set[str]:
    """The files in git's index, and their folders. Empty where git cannot be run."""
    import subprocess

    from cuda_ls.project.machine import find_program

    # Given a bare name, Windows would run a `git.exe` in the working folder.
    if not (git := find_program("git", [repository])):
        return set()
    try:
        # A repository's own configuration may name a monitor or a transport for git to run.
        names = subprocess.run(
            [git, "-C", repository, "-c", "core.fsmonitor=", "ls-files", "-z"],
            env={name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
            | {"GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=False,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return set()
    paths: set[str] = set()
    for name in os.fsdecode(names).split("\0"):
        path = os.path.normpath(os.path.join(repository, name))
        while path not in paths and len(path) > len(repository):
            paths.add(path)
            path = os.path.dirname(path)
    return paths
