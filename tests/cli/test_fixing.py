"""Fixes converge and do no harm, whatever the rules offer and whatever happens to the disk or the process."""

import os
import signal
from pathlib import Path

import pytest

from cuda_ls.cli import fixing
from cuda_ls.lint.finding import Finding, Fix
from cuda_ls.lint.registry import RULES
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span
from tests.cli.helpers import FIXED, UNCHECKED
from tests.support import CHECK

TWO_FILES = {
    "a.cu": '#include "h.h"\nvoid g() { f(); cudaSetDevice(0); }\n',
    "h.h": UNCHECKED,
}


def on_disk():
    return {path.name: path.read_text("utf-8") for path in Path().iterdir()}


@pytest.fixture
def replacing(monkeypatch):
    """Puts in a rule whose safe fixes replace words, in any file that is read."""

    def install(*pairs):
        def check(program):
            for path, (source, _) in program.files.items():
                for old, new in pairs:
                    if (start := source.text.find(old)) >= 0:
                        span = Span(path, start, start + len(old))
                        fix = Fix("Replace", [Edit(span, new)], safe=True)
                        yield Finding(span, old, fixes=lambda fix=fix: [fix])

        monkeypatch.setitem(RULES, "memset-value", RULES["memset-value"]._replace(check=check))

    return install


def test_overlapping_fixes_wait_for_the_next_pass(run, replacing):
    replacing(("ab", "xb"), ("bc", "by"))
    assert run("check", "--fix", files={"a.cu": "int abc;"})[:2] == (
        0,
        "Applied 2 fixes. No findings in 1 file.\n",
    )
    assert on_disk() == {"a.cu": "int xby;"}


@pytest.mark.parametrize(("pairs", "files", "says"), [
    ([("one", "two"), ("two", "one")], {"a.cu": "int one;"}, "do not settle in 10 passes"),
    ([("one", "1 1 +")], {"a.cu": "int one;"}, "would not parse"),
    ([("one", "1 1 +")], {"a.cu": '#include "h.h"\nint x;', "h.h": "int one;"}, "would not parse"),
])  # fmt: skip
def test_bad_fixes_change_nothing(run, replacing, pairs, files, says):
    replacing(*pairs)
    code, _, err = run("check", "--fix", files=files)
    assert code == 2 and says in err
    assert on_disk() == files


def test_no_edit_touches_a_damaged_region(run):
    broken = "void g() {\n  cudaSetDevice(1);\n  cudaMemset(d,\n}\n"
    run("check", "--fix", files={"a.cu": UNCHECKED + broken})
    assert on_disk() == {"a.cu": FIXED + broken}


def test_macros_that_go_to_one_place_bring_each_include_once(run):
    code = "cublasHandle_t h;\nvoid f() { cudaSetDevice(0); cuCtxSynchronize(); cublasCreate(&h); cudaSetDevice(1); }\n"
    code += "int main() {}\n"
    assert run("check", "--fix", files={"a.cu": code})[:2] == (0, "Applied 4 fixes. No findings in 1 file.\n")
    text = on_disk()["a.cu"]
    assert text.startswith("#include <stdio.h>\n#include <stdlib.h>\n\n#define CUDA_CHECK")
    assert (text.count("#include"), text.count("#define")) == (2, 3)


@pytest.mark.parametrize("saved", [
    lambda text: text.encode(),
    lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    lambda text: b"// caf\xe9\n\x0c\n/* \xd6\xd0\xce\xc4 */\r\n" + text.replace(" {", "\t{").rstrip().encode(),
    lambda text: text.replace("\n", "\r").encode(),
])  # fmt: skip
def test_every_other_byte_stays(run, saved):
    assert run("check", "--fix", files={"dé ja/a b.cu": saved(UNCHECKED)})[0] == 0
    assert Path("dé ja/a b.cu").read_bytes() == saved(FIXED)


def test_a_read_only_file_stops_the_whole_fix(run):
    run("rule", files=TWO_FILES)
    Path("h.h").chmod(0o444)
    code, _, err = run("check", "--fix")
    assert (code, err) == (2, "cuda-ls: h.h is read-only, so nothing was written\n")
    assert on_disk() == TWO_FILES


@pytest.mark.parametrize(
    ("failure", "code"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
@pytest.mark.parametrize("writes_before", [0, 1])
def test_a_full_disk_or_an_interrupt_loses_nothing(run, monkeypatch, failure, code, writes_before):
    left = [None] * writes_before

    def write(_):
        if not left:
            raise failure
        left.pop()

    monkeypatch.setattr(os, "fsync", write)
    status, _, err = run("check", "--fix", files=TWO_FILES)
    assert status == code and ("No space left on device" in err) == (code == 2)
    assert on_disk() == TWO_FILES


def test_an_interrupt_waits_until_every_file_of_a_fix_is_replaced(run, monkeypatch):
    replace = os.replace
    monkeypatch.setattr(
        os, "replace", lambda old, new: (replace(old, new), signal.raise_signal(signal.SIGINT))
    )
    assert run("check", "--fix", files=TWO_FILES)[0] == 130
    assert on_disk() == {
        "a.cu": '#include "h.h"\nvoid g() { f(); CHECK(cudaSetDevice(0)); }\n',
        "h.h": FIXED,
    }


def test_a_file_that_is_saved_meanwhile_is_not_overwritten(run, monkeypatch):
    write_all = fixing.write_all
    monkeypatch.setattr(
        fixing, "write_all", lambda changes: (Path("a.cu").write_text(CHECK), write_all(changes))
    )
    code, _, err = run("check", "--fix", files={"a.cu": UNCHECKED})
    assert code == 2 and "changed while it was checked" in err
    assert on_disk() == {"a.cu": CHECK}
