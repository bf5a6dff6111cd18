"""The files that the command line's paths stand for."""

import os
import stat
from glob import glob
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.cli.records import shown
from cuda_ls.embedded.detection import is_python
from cuda_ls.project.view import list_folder
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import canonical
from cuda_ls.workspace.listing import is_source, may_hold_cuda, sources_under

if TYPE_CHECKING:
    from cuda_ls.workspace.workspace import Workspace

_OTHER_CPP_SUFFIXES = ("", ".cp", ".cppm", ".cuhpp", ".hip", ".i", ".ii", ".ixx")
"""Of files that are C++ if they are named, but are not looked for in a folder."""


class Listed(NamedTuple):
    paths: list[str]
    unreadable: list[OSError]


class Chosen(NamedTuple):
    paths: list[str]
    errors: list[str]
    """What was asked for, and cannot be checked."""
    notices: list[str]


def named_by(argument: str) -> list[str]:
    """The shells of Windows leave wildcards to the program."""
    matches = [] if os.path.lexists(argument) else glob(argument, recursive=True)
    return sorted(map(canonical, matches or [argument]))


def list_cuda(folder: str) -> Listed:
    def holds_cuda(path: str) -> bool:
        return (is_source(path) or is_python(path)) and may_hold_cuda(path) and not _is_special(path)

    unreadable: list[OSError] = []
    return Listed(list(sources_under(folder, unreadable=unreadable.append, is_wanted=holds_cuda)), unreadable)


def choose_files(workspace: "Workspace", named: list[str], listed: dict[str, Listed] | None = None) -> Chosen:
    """`exclude` holds for named files too, because pre-commit names every file that has changed."""
    is_excluded = workspace.project.is_excluded
    paths: list[str] = []
    errors: list[str] = []
    has_folder = False

    for path in named:
        is_standard_input = path in workspace.files.buffers
        if not is_standard_input and _is_folder(path):
            has_folder = True
            workspace.project.folders.append(path)
            found, unreadable = (listed or {}).get(path) or list_cuda(path)
            paths += found
            errors += [
                f"cannot read {shown(error.filename)}: {error.strerror}"
                for error in unreadable
                if not is_excluded(os.path.join(error.filename, "any.cu"))
            ]
        elif not is_standard_input and not os.path.isfile(path):
            raise InputError(f"{shown(path)}: no such file or folder{_nearest(path)}")
        elif (is_standard_input or may_hold_cuda(path)) and not is_excluded(path):
            if _is_cpp(path) or is_python(path):
                paths.append(path)
            else:
                errors.append(
                    f"{shown(path)}: not checked, because it is not CUDA, C, C++, Python or a notebook"
                )
    paths = [path for path in dict.fromkeys(paths) if not is_excluded(path)]
    return Chosen(paths, errors, []) if paths or errors else nothing_in(named, has_folder)


def nothing_in(named: list[str], has_folder: bool) -> Chosen:
    if not has_folder:  # As with pre-commit, where that is no failure.
        return Chosen([], [], ["nothing was checked: the named files hold no CUDA, or are excluded"])
    nothing = (
        f"nothing was checked: there is no CUDA file in {', '.join(map(shown, named))}, "
        "apart from any that are excluded, ignored by git, or in a hidden folder or a build tree"
    )
    return Chosen([], [nothing], [])


def _is_cpp(path: str) -> bool:
    """The template from which a build makes a source counts too."""
    path = path.removesuffix(".in")
    return is_source(path) or os.path.splitext(path)[1].lower() in _OTHER_CPP_SUFFIXES


def _is_special(path: str) -> bool:
    """A pipe, a device or a link to nothing. A file that is locked is taken, so that it gets its error."""
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)
    except OSError as error:
        return not isinstance(error, PermissionError)


def _is_folder(path: str) -> bool:
    """A path that is locked must pass neither for an empty folder nor for a misspelt name."""
    try:
        with os.scandir(path):
            return True
    except PermissionError as error:
        if not os.path.isfile(path):
            raise InputError(f"cannot read {shown(path)}: {error.strerror}") from error
    except OSError:
        pass
    return False


def _nearest(path: str) -> str:
    from difflib import get_close_matches

    folder, name = os.path.split(path)
    listing = list_folder(folder)
    close = get_close_matches(name, (listing.files | listing.folders) - {name}, n=1)
    return f"; the nearest is `{close[0]}`" if close else ""
