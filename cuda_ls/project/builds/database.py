"""`compile_commands.json`: the commands that a build really ran."""

import json
import os
import re
from typing import NamedTuple

from cuda_ls.cuda import flags
from cuda_ls.cuda.arch_lists import Host
from cuda_ls.cuda.platforms import WINDOWS_PATH, Platform, platform_of
from cuda_ls.project.builds.compilation import Command, Compilation, interpret
from cuda_ls.project.builds.shell import split_posix, split_windows
from cuda_ls.project.view import View
from cuda_ls.text.paths import absolute, ancestors, canonical, ignores_case, is_within
from cuda_ls.text.source import Span

_AS_CUDA = re.compile(r"-x[ =]?cu")


class Entry(NamedTuple):
    folder: str
    command: str | list[str]
    moved: tuple[str, str] | None = None
    """The project's folder where the database was written, and here."""

    @property
    def platform(self) -> Platform | None:
        """By the form of its folder, or else of its program."""
        program = self.command if isinstance(self.command, str) else self.command[0]
        return platform_of(self.folder) or platform_of(program.lstrip('"'))


def _text_of(path: str) -> str:
    """Unlike a source, it may be of any size, and UTF-16, which is what PowerShell's `>` writes."""
    with open(path, "rb") as file:
        data = file.read()
    return data.decode(json.detect_encoding(data), "surrogateescape")


class Database:
    """The entries that compile CUDA. Loading touches nothing shared, so it can run in another thread."""

    def __init__(self, path: str, project: str, text: str | None = None) -> None:
        self.path = path
        self.entries: dict[str, list[Entry]] = {}
        self.problem: tuple[int, str] | None = None
        """A line, and what is wrong there."""
        self.project = project
        self._places: dict[str, tuple[str, tuple[str, str] | None, bool]] = {}
        if text is None and not os.path.isfile(path):  # Opening a named pipe would never end.
            self.problem = 1, "it is a broken link, or no regular file"
            return
        try:
            if text is None:
                text = _text_of(path)
            # The hook keeps only what we need, and lets other threads run in between.
            if not isinstance(json.loads(text, object_hook=self._add), list):
                self.problem = 1, "it must hold a list of commands"
        except json.JSONDecodeError as error:
            self.problem = error.lineno, f"broken JSON: {error.msg}"
        except RecursionError:
            self.problem = 1, "broken JSON: it nests too deeply"
        except OSError as error:
            self.problem = 1, f"it cannot be read: {error.strerror}"
        except ValueError as error:
            self.problem = 1, str(error)
        if self.problem:
            self.entries = {}

    def _add(self, entry: dict[str, object]) -> None:
        folder, name = entry.get("directory", "."), entry.get("file")
        command = entry.get("arguments") or entry.get("command") or ""
        if not (isinstance(folder, str) and isinstance(name, str) and isinstance(command, str | list)):
            return
        if isinstance(command, list):
            command = list(map(str, command))
        if name.endswith(".cu") or _AS_CUDA.search(
            command if isinstance(command, str) else " ".join(command)
        ):
            parent, name = os.path.split(self._joined(folder, name))
            if parent not in self._places:
                here, moved = self._place(canonical(parent) if os.path.isabs(parent) else parent, name)
                self._places[parent] = here, moved, ignores_case(here)
            here, moved, is_loose = self._places[parent]
            # Asking the disk about every name would double the time of loading.
            path = absolute(here, name) if is_loose else os.path.join(here, name)
            self.entries.setdefault(path, []).append(Entry(folder, command, moved))

    def _joined(self, folder: str, name: str = ".") -> str:
        for part in (folder, name):
            if WINDOWS_PATH.match(part):
                folder, name = folder.replace("\\", "/"), name.replace("\\", "/")
        path = name if WINDOWS_PATH.match(name) else os.path.join(folder, name)
        is_foreign = WINDOWS_PATH.match(path) and not os.path.isabs(path)
        return os.path.normpath(path if is_foreign else os.path.join(os.path.dirname(self.path), path))

    def _place(self, folder: str, name: str) -> tuple[str, tuple[str, str] | None]:
        """Where a folder is here. The database may come from a container, another machine or a symlink."""
        if not is_within(folder, self.project):
            exists = os.path.isdir(folder)
            for top in reversed(list(ancestors(folder))):
                here = absolute(self.project, folder[len(top) :].lstrip(os.sep))
                if os.path.isfile(os.path.join(here, name)) and (
                    not exists or os.path.samefile(here, folder)
                ):
                    return here, (top, self.project)
        return folder, None

    def compilation(self, entry: Entry, view: View, host: Host) -> Compilation:
        windows, words = entry.platform is Platform.WINDOWS, entry.command
        if isinstance(words, str):
            words = (split_windows if windows else split_posix)(words)
        if windows:
            words = [word if word.startswith("-D") else word.replace("\\", "/") for word in words]
        folder = self._joined(entry.folder)
        if entry.moved and entry.moved[0].strip(os.sep):
            top = r"[\\/]".join(map(re.escape, entry.moved[0].split(os.sep)))
            there = re.compile(rf"^(@|-I|[\w-]+=)?{top}(?=[\\/]|$)", re.IGNORECASE if windows else 0)
            here = entry.moved[1]
            folder, *words = (there.sub(lambda old: (old[1] or "") + here, w) for w in (folder, *words))
        folder = canonical(folder) if os.path.isabs(folder) else folder
        place = Span(self.path, 0, 0)
        # Launchers such as ccache come first.
        start = next((index for index, word in enumerate(words) if flags.compiler_of(word)), None)
        program = "nvcc" if start is None else words[start]
        found = interpret(Command(place, folder, words[(start or 0) + 1 :], program, windows), view, host)
        if start is None and not found.requests:
            return found._replace(
                adds_default=False, unknown=f"{view.where(place)} runs neither nvcc nor clang"
            )
        return found
