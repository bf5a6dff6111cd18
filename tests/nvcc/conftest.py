import shutil
import subprocess

import pytest


@pytest.fixture
def nvcc(tmp_path):
    """Compiles a text, and gives the finished process."""
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")

    def compile(text, *flags):
        (tmp_path / "probe.cu").write_text(text)
        return subprocess.run(
            ["nvcc", *flags, "probe.cu"], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    return compile
