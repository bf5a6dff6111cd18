"""Answers `check` at once where there is no CUDA, as for most commits to a Python project.

Loading the rules takes longer than reading thousands of files.
"""

import os
import sys
from argparse import Namespace

from cuda_ls.cli.paths import Listed, list_cuda, named_by, nothing_in
from cuda_ls.cli.records import Outcome, printable
from cuda_ls.cli.render import summary
from cuda_ls.project.options import KEYS
from cuda_ls.workspace.listing import may_hold_cuda

_MODES = ("fix", "diff", "unsafe_fixes", "write_baseline", "statistics")


def list_folders(arguments: Namespace) -> dict[str, Listed]:
    named = (path for name in arguments.paths if name != "-" for path in named_by(name))
    return {path: list_cuda(path) for path in named if os.path.isdir(path)}


def answer_without_cuda(arguments: Namespace, listed: dict[str, Listed]) -> int | None:
    """The exit code. None if there is more to do, such as an option to read."""
    options = (getattr(arguments, key.replace("-", "_"), None) for key in (*KEYS, *_MODES))
    if arguments.format != "text" or "-" in arguments.paths or any(options) or any(map(any, listed.values())):
        return None
    named = [path for name in arguments.paths for path in named_by(name)]
    if not all(path in listed or (os.path.isfile(path) and not may_hold_cuda(path)) for path in named):
        return None
    _, errors, notices = nothing_in(named, has_folder=bool(listed))
    print(summary(Outcome([], [], 0, errors, notices)))
    print(f"cuda-ls: {printable((errors + notices)[0])}", file=sys.stderr)
    return 2 if errors else 0
