"""What differs between operating systems. `.ci/wine` runs this folder with a Windows Python."""

import os
import tempfile
from pathlib import Path

import pytest

from cuda_ls.text.paths import canonical
from tests.cli.conftest import run  # noqa: F401
from tests.project.conftest import tree  # noqa: F401
from tests.server.conftest import editor  # noqa: F401


@pytest.fixture
def any_case(tmp_path):
    (tmp_path / "probe").mkdir()
    if not (tmp_path / "PROBE").exists():
        pytest.skip("needs a file system that ignores case")


@pytest.fixture
def second_drive():
    if not (top := os.environ.get("CUDA_LS_TEST_SECOND_DRIVE")):
        pytest.skip("needs a folder on a second drive in CUDA_LS_TEST_SECOND_DRIVE")
    with tempfile.TemporaryDirectory(dir=top) as folder:
        yield Path(canonical(folder))
