"""The files that the command line's paths stand for."""

import os
import sys

from cuda_ls.cli.records import printable, shown
from cuda_ls.project.view import list_folder
from cuda_ls.text.errors import InputError
from cuda_ls.workspace.listing import is_source, may_hold_cuda, sources_under
from cuda_ls.workspace.workspace import Workspace


def collect(workspace: Workspace, named: list[str]) -> list[str]:
    """`exclude` holds for named files too, because pre-commit names every file that has changed."""

    def warn(error: OSError) -> None:
        if not workspace.project.is_excluded(os.path.join(error.filename, "any.cu")):
            print(f"cuda-ls: skipped {printable(shown(error.filename))}: {error.strerror}", file=sys.stderr)

    paths: list[str] = []
    for path in named:
        if path in workspace.files.buffers:
            paths.append(path)
        elif _is_folder(path):
            workspace.project.folders.append(path)
            found = sources_under(path, unreadable=warn)
            paths += [each for each in found if os.path.isfile(each) and may_hold_cuda(each)]
        elif not os.path.isfile(path):
            raise InputError(f"{shown(path)}: no such file or folder{_nearest(path)}")
        elif may_hold_cuda(path) or not is_source(path) or not os.access(path, os.R_OK):
            paths.append(path)
    return [path for path in dict.fromkeys(paths) if not workspace.project.is_excluded(path)]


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
