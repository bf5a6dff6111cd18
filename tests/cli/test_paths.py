"""Which files a check takes, and that it says what it leaves out."""

import builtins
import os
import shutil
import subprocess
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

import pytest

from cuda_ls.workspace.listing import is_ignored
from tests.cli.helpers import FIXED, UNCHECKED, found

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
needs_links = pytest.mark.skipif(os.name == "nt", reason="makes symbolic links")


def write(*names, text=UNCHECKED):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")


def checked(run, *arguments):
    return [path for (path,) in found(run, *arguments, fields=("path",))]


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


@pytest.mark.posix
@needs_links
def test_a_linked_folder_is_checked_once(run):
    write("project/src/a.cu", "elsewhere/b.cu", "beside.cu")
    links = {"kernels": "../elsewhere", "twice": "../elsewhere", "alias": "src", "up": "..", "loop": "loop"}
    for name, target in links.items():
        os.symlink(target, f"project/{name}")
    assert checked(run, "project") == ["project/kernels/b.cu", "project/src/a.cu"]


@needs_git
def test_a_tracked_file_is_checked_whatever_gitignore_says(run, tmp_path):
    write("lib/deep/kept.cu", "lib/deep/scratch.cu", "kept.gen.cu", "scratch.gen.cu", "nested/own.gen.cu")
    write(".gitignore", text="lib/\n*.gen.cu\n")
    git("init", ".")
    git("init", "nested")
    git("add", "--force", "lib/deep/kept.cu", "kept.gen.cu")
    assert checked(run) == ["kept.gen.cu", "lib/deep/kept.cu", "nested/own.gen.cu"]
    assert checked(run, "lib") == ["lib/deep/kept.cu", "lib/deep/scratch.cu"]
    names = ("lib/deep/kept.cu", "lib/deep/scratch.cu", "scratch.gen.cu")
    assert [is_ignored(str(tmp_path / name), str(tmp_path)) for name in names] == [False, True, True]


@needs_git
def test_asking_git_runs_nothing_that_the_repository_names(run):
    write("lib/a.cu")
    write(".gitignore", text="lib/\n")
    git("init", ".")
    git("add", "--force", "lib")
    git("config", "core.fsmonitor", "touch monitor-ran; false")
    assert checked(run) == ["lib/a.cu"] and not Path("monitor-ran").exists()


def test_build_trees_are_not_the_users_code(run, tmp_path):
    generated = ("any/gen.cu", "in_source/CMakeFiles/id.cu", "in_source/_deps/x.cu", "env/lib/x.cu")
    write("in_source/a.cu", "build/b.cu", *generated)
    write(
        "any/CMakeCache.txt",
        "in_source/CMakeCache.txt",
        "in_source/CMakeLists.txt",
        "env/pyvenv.cfg",
        text="",
    )
    assert checked(run) == ["build/b.cu", "in_source/a.cu"]
    assert checked(run, "any") == ["any/gen.cu"]
    assert all(is_ignored(str(tmp_path / name), str(tmp_path)) for name in generated)
    assert not is_ignored(str(tmp_path / "in_source" / "a.cu"), str(tmp_path))


@pytest.mark.parametrize(("mark", "codec"), [(BOM_UTF16_LE, "utf-16-le"), (BOM_UTF16_BE, "utf-16-be")])
def test_utf_16_is_checked_and_fixed_in_its_own_encoding(run, mark, codec):
    def saved(text):
        return mark + f"#include <cstdlib>\n{text}int main() {{}}\n".replace("\n", "\r\n").encode(codec)

    assert found(run, files={"a.cpp": saved(UNCHECKED)}) == [("a.cpp", 3)]
    assert run("check", "--fix", "--unsafe-fixes")[0] == 0
    assert Path("a.cpp").read_bytes() == saved(FIXED)


def test_a_utf_16_header_is_read(run):
    launch = '#include "h.h"\n__global__ void k() {}\ncudaError_t f() { k<<<1, N>>>(); return cudaGetLastError(); }'
    assert found(run, files={"a.cu": launch, "h.h": "#define N 2048\n".encode("utf-16")}) == [("a.cu", 3)]


def test_a_cpp_file_that_cannot_be_opened_is_an_error(run, monkeypatch):
    def refusing(path, *arguments, real=open, **options):  # Root may read any file, whatever its mode.
        if str(path).endswith("locked.cpp"):
            raise PermissionError(13, "Permission denied", path)
        return real(path, *arguments, **options)

    write("a.cu", "locked.cpp")
    monkeypatch.setattr(builtins, "open", refusing)
    code, out, err = run("check")
    assert code == 2 and "a.cu" in out and "locked.cpp: Permission denied" in err


def test_a_folder_with_nothing_to_check_is_an_error(run):
    code, _, err = run("check", files={"a.cpp": "int x;", "b.cu": UNCHECKED, ".gitignore": "b.cu"})
    assert code == 2 and "nothing was checked" in err


def test_named_files_without_cuda_pass_with_a_word(run):
    code, _, err = run("check", "a.cpp", "README.md", files={"a.cpp": "int x;", "README.md": "Hello"})
    assert code == 0 and "nothing was checked" in err


def test_another_language_is_not_read_as_cpp(run):
    python = "kernel = RawKernel('''\n__global__ void k() {}\n''')  # It's {\n"
    code, out, err = run("check", "k.jl", "a.cu.in", files={"k.jl": python, "a.cu.in": UNCHECKED})
    assert code == 2 and "k.jl: not checked, because it is not CUDA, C, C++, Python or a notebook" in err
    assert "k.jl" not in out and "a.cu.in" in out


def test_a_folder_that_cannot_be_listed_is_named(run, monkeypatch):
    def scandir(path, real=os.scandir):  # Root may read any folder, whatever its mode.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    code, out, err = run("check", files={"a.cu": UNCHECKED, "locked/b.cu": UNCHECKED})
    assert (code, err) == (2, "cuda-ls: cannot read locked: Permission denied\n") and "a.cu" in out
