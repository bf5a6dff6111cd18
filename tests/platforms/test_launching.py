"""The extension's search for Python, under Node alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.editors.helpers import CHECKOUT, program, run, unavailable

IS_WINDOWS = os.name == "nt"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    if given := os.environ.get("CUDA_LS_TEST_LAUNCHING"):
        return given
    extension, path = CHECKOUT / "editors/vscode", tmp_path_factory.mktemp("bundle") / "launching.js"
    if not (extension / "node_modules").exists():
        unavailable("the extension's npm packages")
    entry = Path(__file__).with_name("launching.ts")
    run(program("npx"), "esbuild", entry, "--bundle", "--platform=node", f"--outfile={path}", cwd=extension)
    return path


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "Zoë & (me)").mkdir()
    return folder


@pytest.fixture
def launch(bundle, home):
    def launch(*arguments):
        env = os.environ | dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home))
        env["PATH"] = os.pathsep.join(str(home / name) for name in ("first", "second"))
        command = [program("node"), bundle, *arguments]
        return (
            subprocess.run(command, input=b"", cwd=home, env=env, capture_output=True, check=True)
            .stdout.decode()
            .strip()
        )

    return launch


def shim(path, works=True):
    """A script that passes its arguments on to Python, as those of pyenv and pyenv-win do."""
    path = path.with_name(path.name + ".bat" * IS_WINDOWS)
    path.parent.mkdir(parents=True, exist_ok=True)
    forward = f'@"{sys.executable}" %*' if IS_WINDOWS else f'#!/bin/sh\nexec "{sys.executable}" "$@"'
    path.write_text(f"{forward}\n" if works else "@exit /b 1\n" if IS_WINDOWS else "#!/bin/sh\nexit 1\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("place", [
    "second/python",
    "first/py",
    "miniconda3/python" if IS_WINDOWS else "miniconda3/bin/python",
    "envs/ml/python" if IS_WINDOWS else "envs/ml/bin/python",
    *["Programs/Python/Launcher/py"] * IS_WINDOWS,
])  # fmt: skip
def test_python_is_found_behind_one_that_fails(launch, home, place):
    shim(home / "first/python", works=False)
    (home / ".conda").mkdir()
    (home / ".conda/environments.txt").write_text(f"{home / 'gone'}\n{home / 'envs/ml'}\n", "utf-8")
    shim(home / place)
    assert launch() == sys.executable


def test_no_python(launch):
    assert launch() == "null"


def test_a_shim_is_started(launch, home):
    assert launch(shim(home / "first/cuda-ls"), "--version").startswith("Python 3.")
