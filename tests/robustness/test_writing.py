"""`--fix` against a real limit on the disk, real signals, links and permissions."""

import errno
import os
import signal
import subprocess
import sys

import pytest

from cuda_ls.cli.main import main
from tests.cli.helpers import FIXED, UNCHECKED
from tests.cli.test_fixing import TWO_FILES, on_disk

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, limits and links")

BOTH_FIXED = {
    name: text.replace("cudaSetDevice(0)", "CHECK(cudaSetDevice(0))") for name, text in TWO_FILES.items()
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, "utf-8")

    return write


def fix_in_a_process(preamble):
    script = f"import os, resource, signal, sys\nfrom cuda_ls.cli.main import main\n{preamble}\nsys.exit(main(['check', '--fix']))"
    return subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True, timeout=120)


def refuse(*_):
    raise PermissionError(errno.EACCES, "Permission denied")


def test_a_write_that_stops_halfway_loses_nothing(write):
    """The limit lets a.cu through, and stops h.h."""
    write(TWO_FILES)
    done = fix_in_a_process("resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))")
    assert (done.returncode, done.stderr) == (2, "cuda-ls: cannot write h.h: File too large\n")
    assert on_disk() == TWO_FILES


@pytest.mark.posix
@pytest.mark.parametrize(("name", "after"), [("SIGTERM", "fsync"), ("SIGHUP", "replace")])
def test_a_signal_leaves_neither_half_a_fix_nor_a_staged_file(write, name, after):
    write(TWO_FILES)
    done = fix_in_a_process(
        f"signal.signal(signal.{name}, signal.SIG_DFL)\n"
        f"os.{after} = lambda *each, real=os.{after}: (real(*each), os.kill(os.getpid(), signal.{name}))"
    )
    assert (done.returncode, on_disk()) == (-getattr(signal, name), BOTH_FIXED)


@pytest.mark.posix
def test_a_header_that_would_change_differently_under_two_names_is_left_alone(write, capsys):
    header = "#define A (8 * sizeof(float))\n#define B (9 * sizeof(float))\n"
    source = '#include "h.h"\nint f(double **d) { return cudaMalloc(d, A); }\n#include "link.h"\nint g(double **d) { return cudaMalloc(d, B); }\n'
    write({"a.cu": source, "h.h": header})
    os.symlink("h.h", "link.h")
    assert main(["check", "--fix", "--unsafe-fixes"]) == 2 and "are one file" in capsys.readouterr().err
    assert on_disk() == {"a.cu": source, "h.h": header, "link.h": header}


@pytest.mark.posix
def test_the_group_stays_where_the_owner_cannot(write, monkeypatch):
    groups = {*os.getgroups(), *([4321] if os.geteuid() == 0 else [])} - {os.getegid()}
    if not groups:
        pytest.skip("needs a second group")
    write({"a.cu": UNCHECKED})
    chown = os.chown
    chown("a.cu", -1, min(groups))
    monkeypatch.setattr(os, "chown", lambda *each: (chown if each[1] == -1 else refuse)(*each))
    assert main(["check", "--fix"]) == 0
    assert (on_disk(), os.stat("a.cu").st_gid) == ({"a.cu": FIXED}, min(groups))


def test_extended_attributes_stay_and_the_time_moves_on(write):
    write({"a.cu": UNCHECKED})
    os.utime("a.cu", (1, 1))
    try:
        os.setxattr("a.cu", "user.note", b"kept")
    except OSError:
        pytest.skip("needs a file system with extended attributes")
    assert main(["check", "--fix"]) == 0
    assert os.getxattr("a.cu", "user.note") == b"kept" and os.stat("a.cu").st_mtime > 1


@pytest.mark.parametrize("name", ["cuda-ls-baseline.json", "cuda-ls.toml"])
def test_nothing_is_fixed_under_a_baseline_or_configuration_that_cannot_be_read(write, capsys, name):
    files = {"a.cu": UNCHECKED, name: "<<<<<<< HEAD\n"}
    write(files)
    assert main(["check", "--fix"]) == 2
    assert capsys.readouterr().err.count(name) == 1 and on_disk() == files


def test_a_locked_folder_does_not_pass_for_a_clean_one(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(os, "scandir", refuse)  # No mode locks out root.
    assert main(["check", str(tmp_path)]) == 2
    assert "Permission denied" in capsys.readouterr().err
