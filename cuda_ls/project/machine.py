"""This machine's cards and toolkit."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence

from cuda_ls.cuda.archs import Arch, find_arch
from cuda_ls.cuda.cards import find_card
from cuda_ls.cuda.toolkits import Toolkit
from cuda_ls.text.paths import canonical, is_within, real

TIME_LIMIT_SECONDS = 5
USUAL_TOOLKIT_FOLDERS = ("/usr/local/cuda", "/opt/cuda")


def ask_cards(workspace: Sequence[str]) -> tuple[Arch, ...]:
    def query(field: str) -> list[str]:
        return _run("nvidia-smi", [f"--query-gpu={field}", "--format=csv,noheader"], workspace).splitlines()

    # Drivers up to release 470 know only the name.
    cards = set(map(find_arch, query("compute_cap"))) - {None} or set(map(find_card, query("name")))
    return tuple(sorted(card for card in cards if card))


def ask_toolkit(workspace: Sequence[str]) -> Toolkit | None:
    output = _run("nvcc", ["--version"], workspace)
    release = re.search(r"release ([1-9]\d*)\.(\d+)", output)
    return Toolkit(int(release[1]), int(release[2])) if release else None


def find_program(name: str, workspace: Sequence[str] = ()) -> str | None:
    """On PATH, and nvcc in a toolkit too. Never one in the workspace: that is the project's."""
    homes = [*filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH"))), *USUAL_TOOLKIT_FOLDERS]
    folders = [*os.get_exec_path(), *(os.path.join(home, "bin") for home in homes if name == "nvcc")]
    found = (shutil.which(name, path=folder) for folder in folders if is_outside(folder, workspace))
    return next((path for path in found if path and is_outside(path, workspace)), None)


def path_outside(workspace: Sequence[str]) -> str:
    """PATH for a program that runs others, as nvcc does the host compiler."""
    return os.pathsep.join(folder for folder in os.get_exec_path() if is_outside(folder, workspace))


def is_outside(path: str, workspace: Sequence[str]) -> bool:
    return os.path.isabs(path) and not any(
        is_within(canonical(path), top) or is_within(real(path), real(top)) for top in workspace
    )


def _run(name: str, arguments: list[str], workspace: Sequence[str]) -> str:
    """Empty if the program is absent or fails."""
    program = find_program(name, workspace)
    if program is None:
        return ""
    try:
        return subprocess.run(
            [program, *arguments],
            cwd=os.path.dirname(program),
            env=os.environ | {"PATH": path_outside(workspace)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
