"""The command line gives the same on every system."""

import json
import os
import shutil
import subprocess
import sysconfig
from concurrent.futures import process as pools
from pathlib import Path

import pytest

from cuda_ls.cli import workers
from tests.cli.helpers import UNCHECKED, found, process
from tests.support import CHECK

CHECKOUT = Path(__file__).parents[2]
PROGRAM = Path(sysconfig.get_path("scripts"), "cuda-ls")
TEMPLATE = (
    "#pragma once\ntemplate <class T> cudaError_t make(T **d) { return cudaMalloc(d, 8 * sizeof(float)); }\n"
)
USE = "cudaError_t g(double **d) { return make(d); }\n"


def database(folder, source, *flags):
    return json.dumps([{"directory": folder, "file": source, "arguments": ["nvcc", *flags, "-c", source]}])


def test_the_installed_program_checks_and_simulates():
    done = subprocess.run(
        [PROGRAM, "check", "--format", "json", "examples"], cwd=CHECKOUT, capture_output=True
    )
    assert (done.returncode, done.stderr) == (1, b"")
    findings = {(each["path"], each["rule"]) for each in json.loads(done.stdout)}
    assert {("examples/blur.cu", "out-of-bounds"), ("examples/square.cu", "sizeof-mismatch")} <= findings


def test_redirected_output_is_utf8(tmp_path):
    (tmp_path / "计算").mkdir()
    (tmp_path / "计算/核.cu").write_text(UNCHECKED, "utf-8")
    assert "计算/核.cu:2:" in process("check", cwd=tmp_path).stdout.decode()
    assert "头文件" in process("target", "-I", "头文件", cwd=tmp_path).stdout.decode()
    assert "无.cu: no such file" in process("check", "无.cu", cwd=tmp_path).stderr.decode()


def test_wildcards_are_expanded(run):
    files = dict.fromkeys(("src/a.cu", "src/old/b.cu", "src/c[1].cu", "d.cu"), UNCHECKED)
    assert found(run, os.path.join("src", "*.cu"), files=files) == [("src/a.cu", 2), ("src/c[1].cu", 2)]
    assert found(run, os.path.join("**", "b.cu")) == [("src/old/b.cu", 2)]
    assert found(run, "src/c[1].cu") == [("src/c[1].cu", 2)]
    assert "no such file" in run("check", "*.cuh")[2]


def test_a_patch_has_forward_slashes(run):
    patch = run("check", "--diff", os.path.join("src", "a.cu"), files={"src/a.cu": UNCHECKED})[1]
    assert patch.splitlines()[:2] == ["--- src/a.cu", "+++ src/a.cu"]


def test_more_jobs_than_windows_can_wait_for(run, monkeypatch):
    """The pool is made as asked, which is what fails. Two processes then do the work."""
    make, asked = pools.ProcessPoolExecutor, []

    def small_pool(jobs, **options):
        make(jobs).shutdown()
        asked.append(jobs)
        return make(2, **options)

    monkeypatch.setattr(pools, "ProcessPoolExecutor", small_pool)
    monkeypatch.setattr(workers, "_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(workers, "_cores", lambda: 128)
    files = {f"k{number}.cu": UNCHECKED for number in range(64)}
    assert len(found(run, "--select", "unchecked-call", files=files)) == 64
    assert asked == [61 if os.name == "nt" else 64]


def test_deep_code_does_not_overflow_the_stack(tmp_path):
    chain = "if (n) n++; else " * 2000 + "n = " + "(" * 490 + "n + " * 3000 + "1" + ")" * 490
    (tmp_path / "a.cu").write_text(f"{UNCHECKED}__global__ void k(int n) {{ {chain}; }}\n", "utf-8")
    done = process("check", "--format", "concise", cwd=tmp_path)
    assert b"[unchecked-call]" in done.stdout and done.returncode in (1, 2)


@pytest.mark.usefixtures("any_case")
class TestOtherCase:
    def test_a_file_is_shown_once_as_it_is_listed(self, run, tmp_path):
        files = {"Src/Kernel.cu": UNCHECKED}
        assert found(run, "src/kernel.CU", str(tmp_path).swapcase(), files=files) == [("Src/Kernel.cu", 2)]

    def test_a_header_is_one_file(self, run):
        files = {
            "a.cu": f'#include "Common.h"\n{USE}',
            "b.cu": f'#include "COMMON.H"\n{USE}',
            "common.h": TEMPLATE,
        }
        assert found(run, files=files) == [("common.h", 2)]

    def test_patterns(self, run):
        files = dict.fromkeys(("Old/a.cu", "Gen/b.cu", "Tests/c.cu", "Far/d.cu", "e.cu"), UNCHECKED)
        files |= {
            ".gitignore": "gen/\n",
            "cuda-ls.toml": "[per-file-ignores]\n'TESTS/*' = 'unchecked-call'\n",
        }
        far = os.path.abspath("far").swapcase()
        assert found(run, "--exclude", "old", "--exclude", far, files=files) == [("e.cu", 2)]

    def test_a_database_names_the_file(self, run, tmp_path):
        files = {
            "src/k.cu": "",
            "compile_commands.json": database(str(tmp_path).swapcase(), "SRC/K.cu", "-arch=sm_86"),
        }
        assert "cubin    sm_86" in run("target", "src/k.cu", files=files)[1]

    def test_github_paths_start_at_the_repository(self, run, tmp_path, monkeypatch):
        run("rule", files={".git/HEAD": "", "src/a.cu": UNCHECKED})
        monkeypatch.chdir(str(tmp_path).swapcase())
        assert ",file=src/a.cu," in run("check", "--format", "github", str(tmp_path / "src"))[1]


def test_two_drives(run, tmp_path, second_drive):
    (second_drive / "far.h").write_text(
        TEMPLATE + "inline void caller(); __global__ void k() {}\ninline void go() { k<<<1, 1>>>(); }\n"
    )
    (second_drive / "far.mk").write_text("ARCH = -arch=sm_86\n")
    files = {
        ".git/HEAD": "",
        "a.cu": f'#include "far.h"\n{USE}void caller() {{ go(); }}\n',
        "Makefile": f"include {second_drive.as_posix()}/far.mk\na.o: a.cu\n\tnvcc $(ARCH) -I{second_drive.as_posix()} -c a.cu\n",
    }
    assert "cubin    sm_86" in run("target", "a.cu", files=files)[1]
    assert (str(second_drive / "far.h"), "sizeof-mismatch") in found(run, fields=("path", "rule"))
    assert (second_drive / "far.h").as_uri() in run("check", "--format", "sarif")[1]
    assert run("check", "--write-baseline")[0] == 0
    assert found(run) == []


@pytest.mark.posix
def test_a_header_behind_a_linked_folder_is_one_file(run, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/lib").symlink_to("../src")
    files = {
        ".git/HEAD": "",
        "src/make.h": TEMPLATE,
        "src/a.cu": f'#include <lib/make.h>\n#include "make.h"\n{USE}',
    }
    assert found(run, "-I", "include", files=files) == [("src/make.h", 2)]


def test_a_git_in_the_project_is_not_run(run, tmp_path, monkeypatch):
    """Windows looks for a program in the working folder first."""
    started = []
    monkeypatch.setattr(subprocess, "run", lambda command, **_: started.append(command))
    monkeypatch.setenv("PATH", str(tmp_path))
    files = {".git/HEAD": "", ".gitignore": "b.cu\n", "a.cu": UNCHECKED, "b.cu": UNCHECKED}
    run("rule", files={"git": "", "git.exe": ""})
    (tmp_path / "git").chmod(0o755)
    assert found(run, files=files) == [("a.cu", 2)]
    assert started == []


def test_what_was_written_for_the_first_release_holds(run):
    shutil.copytree(CHECKOUT / "tests/cli/baseline-1", ".", dirs_exist_ok=True)
    files = {
        "cuda-ls.toml": 'arch = "sm_86"\ngpu = "RTX 3090"\nexclude = ["third_party/"]\n'
        'select = ["unchecked-call", "unchecked-launch", "sizeof-mismatch", "double-promotion"]\n'
        '[per-file-ignores]\n"tests/**" = ["unchecked-call"]\n',
        "src/new.cu": f"{CHECK}void f() {{\n  cudaSetDevice(0); // cuda-ls: ignore[unchecked-call]\n  cudaSetDevice(1);\n}}\n",
        **dict.fromkeys(("third_party/a.cu", "tests/b.cu"), UNCHECKED),
    }
    assert found(run, files=files) == [("src/new.cu", 4)]


def test_the_installed_program_lists_kernels():
    done = subprocess.run(
        [PROGRAM, "kernels", "--format", "json", "examples/blur.cu"], cwd=CHECKOUT, capture_output=True
    )
    assert [(each["path"], each["simulated"]) for each in json.loads(done.stdout)] == [
        ("examples/blur.cu", True)
    ]
