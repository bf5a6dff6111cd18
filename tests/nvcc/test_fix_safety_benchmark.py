"""The benchmark that compiles what `--fix` wrote tells a broken build from one that never worked."""

import subprocess
import sys
from pathlib import Path

from tests.support import CHECK

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "fix_safety.py"
HEAD = "#include <cuda_runtime.h>\n#include <stdlib.h>\n"
FILES = {
    "fine.cu": f"{CHECK}void f() {{ cudaSetDevice(0); }}\n",
    "never.cpp": f"{HEAD}{CHECK}void f() {{ cudaSetDevice(undeclared); }}\n",
    # The unsafe fix puts the first includer's macro into the header.
    "shared.h": "inline void g() { cudaSetDevice(0); }\n",
    "first.cpp": f'{HEAD}{CHECK}#include "shared.h"\nvoid h() {{ g(); }}\n',
    "second.cpp": f'{HEAD}#include "shared.h"\n',
}


def test_verdicts_and_sample(tmp_path, nvcc):
    project = tmp_path / "project"
    project.mkdir()
    for name, text in FILES.items():
        (project / name).write_text(text)
    command = [sys.executable, SCRIPT, project, "--unsafe-fixes", "--sample", "3"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1, result.stderr
    assert "In all: 3 changed, 1 fine, 1 broken, 1 did not compile before" in result.stdout
    assert "broken: shared.h" in result.stdout
    assert "+void f() { CHECK(cudaSetDevice(0)); }" in result.stdout
    assert {path.name: path.read_text() for path in project.iterdir()} == FILES
