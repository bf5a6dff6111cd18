"""`cuda-ls clangd-config`, tried on a real clangd."""

import json
import os
import subprocess

import pytest

from tests.editors.helpers import program

# The little of a toolkit that clang looks for. Its own wrapper of the runtime's header needs far more.
TOOLKIT = {"kit/include/cuda_runtime.h": "", "kit/include/cccl/thrust/version.h": ""}
PROJECT = {
    **TOOLKIT,
    "p/.git/HEAD": "",
    "p/Makefile": "all:\n\tnvcc -arch=sm_86 -rdc=true -DTILE=8 -Iinc a.cu b.cu\n\tnvcc -arch=sm_75 '-DNAME=\"a: b\"' 'c (1).cu'\n",
    "p/a.cu": '#include "tile.h"\n#include "deep/found.h"\n#include <thrust/version.h>\nstatic_assert(__CUDA_ARCH__ == 860 && TILE == 8);',
    "p/b.cu": "",
    "p/c (1).cu": "#ifdef TILE\n#error\n#endif\nstatic_assert(__CUDA_ARCH__ == 750 && sizeof(NAME) == 5);",
    "p/inc/tile.h": "#pragma once\n#define __device__ __attribute__((device))\n__device__ void f();\nstatic_assert(__CUDA_ARCH__ > 0);",
    "p/third/deep/found.h": "",
    "p/host.cpp": "#include <thrust/version.h>\n#ifdef __CUDA__\n#error\n#endif",
}


@pytest.fixture(autouse=True)
def toolkit(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "kit"))


def test_clangd_reads_each_file_with_its_own_flags(run, tmp_path):
    status, out, _ = run("clangd-config", "p", files=PROJECT)
    root = tmp_path / "p"
    (root / ".clangd").write_text(
        out + '---\nIf:\n  PathExclude: ".*cpp"\nCompileFlags:\n  Add: [-nocudainc, -nocudalib]\n'
    )
    entry = {"directory": str(root), "file": "a.cu", "command": "nvcc -gencode arch=compute_86,code=sm_86 -rdc=true a.cu"}  # fmt: skip
    (root / "compile_commands.json").write_text(json.dumps([entry, entry | {"file": "host.cpp", "command": "g++ host.cpp"}]))  # fmt: skip
    assert status == 0
    for name in ("a.cu", "c (1).cu", "inc/tile.h", "host.cpp"):
        command = [program("clangd"), f"--check={root / name}", "--check-locations=false"]
        environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}
        checked = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize(("path", "message"), [("gone", "no such folder"), ("kit", "has no CUDA files")])
def test_refusals(run, path, message):
    status, out, err = run("clangd-config", path, files=TOOLKIT)
    assert (status, out) == (2, "") and message in err
