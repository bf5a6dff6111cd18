"""What the editors' tests share: a small project, and the means to run programs on it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
SERVER = Path(sysconfig.get_path("scripts"), "cuda-ls")


RULES = ["double-unsupported", "sizeof-mismatch", "unchecked-call"]
CMAKE = """\
cmake_minimum_required(VERSION 3.10)
project(square)
find_package(CUDA REQUIRED)
set(CUDA_NVCC_FLAGS -arch=sm_10)
cuda_add_executable(square square.cu)
"""
LISTING_CMAKE = """\
cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES {})
project(square CUDA)
add_executable(square square.cu)
"""
COPY = "cudaMemcpy(device, host, n * sizeof(float), cudaMemcpyHostToDevice)"
SOURCE = f"""\
#include <cuda_runtime.h>

__global__ void square(double *x) {{ x[threadIdx.x] *= x[threadIdx.x]; }}

void upload(double *device, const double *host, int n) {{
    /* é😀 */ {COPY};
}}

int main() {{}}
"""
CONFIG = f'toolkit = "4.2"\ngpu = "GTX 260"\nselect = {RULES}\n'
TOUR = """\
#if 0
int retired;
#endif
__global__ void scale(float *x) {
    __shared__ float factor;
    x[threadIdx.x] *= factor;
}

void run(float *host) {
    float *device;
    /* é😀 */ cudaMalloc(&device, 1024);
    scale<<<4, 64>>>(device);

}
"""
"""For the features other than findings. Its empty line 13 is where the tests type."""


def unavailable(what: str) -> None:
    reason = f"needs {what}, which .ci/editors installs"
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name: str) -> Path:
    """The variable `CUDA_LS_TEST_NAME`, or else the one on PATH."""
    found = shutil.which(os.environ.get(f"CUDA_LS_TEST_{name.upper().replace('-', '_')}", name))
    if not found:
        unavailable(name)
    return Path(str(found))


def run(*command: str | Path, cwd: Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def write_project(folder: Path) -> Path:
    """Its source has CRLF, and characters before a finding that UTF-8 and UTF-16 count differently."""
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(CMAKE)
    (folder / "cuda-ls.toml").write_text(CONFIG)
    (folder / "square.cu").write_text(SOURCE, "utf-8", newline="\r\n")
    return folder


def write_tour(project: Path) -> str:
    """In a folder of the project that has its own settings."""
    (project / "tour").mkdir()
    (project / "tour/tour.cu").write_text(TOUR, "utf-8", newline="\r\n")
    (project / "tour/cuda-ls.toml").write_text(
        'arch = "sm_35"\ntoolkit = "6.0"\nselect = "sizeof-mismatch"\n'
    )
    (project / "tour/compile_flags.txt").write_text("-nocudainc\n-nocudalib\n")
    return "tour/tour.cu"


def write_blur(project: Path) -> str:
    """The example that takes a run, with settings of its own."""
    shutil.copytree(CHECKOUT / "examples", project / "examples")
    return "examples/blur.cu"


def write_nvcc(folder: Path) -> tuple[Path, Path]:
    """A stand-in for nvcc that gives `scale` 7 registers, and the file that it leaves when it has compiled."""
    nvcc, trace = folder / "tools/nvcc", folder / "compiled"
    nvcc.parent.mkdir()
    report = "Compiling entry function '_Z5scalePf' for 'sm_35'; Used 7 registers"
    nvcc.write_text(f'#!/bin/sh\ncase "$*" in *-Xptxas*) : > \'{trace}\'; echo "{report}";; esac\n')
    nvcc.chmod(0o755)
    return nvcc, trace


def fixed_by_command_line(folder: Path, *rules: str) -> bytes:
    """The source as `cuda-ls check --fix` leaves it, which an editor must match byte for byte."""
    run(SERVER, "check", "--fix", "--exit-zero", "--select", ",".join(rules), cwd=write_project(folder))
    fixed = (folder / "square.cu").read_bytes()
    assert "/* é😀 */ CUDA_CHECK(cudaMemcpy(".encode() in fixed
    assert fixed.count(b"\n") == fixed.count(b"\r\n")
    return fixed


def path_of_only(folder: Path, *programs: str | Path) -> str:
    """A PATH with these programs and no others, so that the machine's own cannot stand in."""
    folder.mkdir()
    for each in programs:
        link = Path(shutil.which(each) or each)
        (folder / link.name).symlink_to(link)
    return str(folder)


def base_python() -> Path:
    """The interpreter behind the tests' environment: it has no cuda-ls."""
    return Path(sys.executable).resolve()


def private_folders(home: Path) -> dict[str, str]:
    """Keeps an editor away from the user's own files. pip's and uv's configuration stay in reach."""
    return {f"XDG_{kind}_HOME": str(home / kind.lower()) for kind in ("DATA", "STATE")}
