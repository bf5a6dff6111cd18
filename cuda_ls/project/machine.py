"""This machine's cards and toolkit."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence

from cuda_ls.cuda.archs import Arch, find_arch
from cuda_ls.cuda.cards import find_card
from cuda_ls.cuda.toolkits import Toolkit
from cuda_ls.project.view import is_within

TIME_LIMIT_SECONDS = 5
USUAL_TOOLKIT_FOLDERS = ("/usr/local/cuda", "/opt/cuda")


def ask_cards(workspace: Sequence[str]) -> tuple[Arch, ...]:
    def query(field: str) -> list[str]:
        return _run("nvidia-smi", [f"--query-gpu={field}", "--format=csv,noheader"], workspace).splitlines()

    # Drivers up to release 470 know only the name.
    cards = set(map(find_arch, query("compute_cap"))) - {None} or set(map(find_card, query("name")))
    return tuple(sorted(card for card in cards if card))


def ask_toolkit(workspace: Sequence[str]) -> Toolkit | None:
    homes = [*filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH"))), *USUAL_TOOLKIT_FOLDERS]
    output = _run("nvcc", ["--version"], workspace, [os.path.join(home, "bin") for home in homes])
    release = re.search(r"release ([1-9]\d*)\.(\d+)", output)
    return Toolkit(int(release[1]), int(release[2])) if release else None


def _run(name: str, arguments: list[str], workspace: Sequence[str], more_folders: Sequence[str] = ()) -> str:
    """Empty if the program is absent or fails. Whatever lies in the workspace is the project's: never run."""

    def is_outside(path: str) -> bool:
        return os.path.isabs(path) and not any(
            is_within(path, top) or is_within(os.path.realpath(path), os.path.realpath(top))
            for top in workspace
        )

    folders = list(filter(is_outside, [*os.get_exec_path(), *more_folders]))
    found = (shutil.which(name, path=folder) for folder in folders)
    program = next((path for path in found if path and is_outside(path)), None)
    if program is None:
        return ""
    try:
        return subprocess.run(
            [program, *arguments],
            cwd=os.path.dirname(program),
            env=os.environ | {"PATH": os.pathsep.join(folders)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
