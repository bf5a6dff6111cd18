import json
import shutil
from pathlib import Path

import pytest

from tests.cli.helpers import UNCHECKED, found

NAME = "cuda-ls-baseline.json"
OLD = """void f(int *d) {
    cudaSetDevice(0);
    cudaDeviceSynchronize();
    cudaMemset(d, 0, 4);
    cudaDeviceSynchronize();
}
"""


def accepted(name=NAME):
    table = json.loads(Path(name).read_text())["findings"]
    return {path: sum(map(len, rules.values())) for path, rules in table.items()}


@pytest.mark.parametrize(("text", "new_lines"), [
    (OLD, []),
    ("// Moved.\n\nint x;\n" + OLD.replace("f(", "renamed("), []),
    ("\ufeff" + OLD.replace("\n", "\r\n").replace("    ", "\t"), []),
    (OLD.replace("(d, 0, 4)", " (\n        d,  // é\n        0,4 )").replace(") {", ")\n{"), []),
    (OLD.replace("    cudaSetDevice(0);\n", ""), []),
    (OLD.replace("Device(0)", "Device(1)"), [2]),
    (OLD + "void g() { cudaSetDevice(0); }", [7]),
    ("void g() { cudaDeviceSynchronize(); }\n" + OLD, [1]),
])  # fmt: skip
def test_only_new_findings_are_reported(run, text, new_lines):
    assert run("check", "--write-baseline", files={"a.cu": OLD}) == (0, f"{NAME} accepts 4 findings.\n", "")
    assert found(run, files={"a.cu": text}) == [("a.cu", line) for line in new_lines]


def test_it_holds_in_a_renamed_checkout_and_from_any_folder(run, monkeypatch):
    run("check", "one", "--write-baseline", files={"one/src/a.cu": OLD, "one/.git/HEAD": ""})
    Path("one").rename("twö")
    baseline = Path("twö", NAME)
    baseline.write_bytes(b"\xef\xbb\xbf" + baseline.read_bytes().replace(b"\n", b"\r\n"))
    before = baseline.read_bytes()
    monkeypatch.chdir("twö/src")
    assert run("check", "a.cu") == (0, "No findings in 1 file. The baseline accepts 4 findings.\n", "")
    assert len(found(run, "--no-baseline")) == 4
    run("check", "--write-baseline")
    assert Path("..", NAME).read_bytes() == before


def test_moving_code_leaves_the_file_as_it_is(run):
    run("check", "--write-baseline", files={"a.cu": OLD})
    before = Path(NAME).read_text()
    run("check", "--write-baseline", files={"a.cu": "\n\nint x;\n" + OLD.replace("    ", "  ")})
    assert Path(NAME).read_text() == before


def test_a_partial_run_keeps_the_rest_and_a_whole_one_prunes(run):
    user = '#include "h.cuh"\nvoid g() { f(); }\n'
    files = {".git/HEAD": "", "a.cu": OLD, "b.cu": OLD, "c.cu": user, "d.cu": user, "h.cuh": UNCHECKED}
    run("check", "--write-baseline", files=files)
    assert accepted() == {"a.cu": 4, "b.cu": 4, "h.cuh": 1}
    run("check", "--write-baseline", "a.cu", "c.cu", files={"a.cu": UNCHECKED})
    run("check", "--write-baseline", "--select", "double-slow")
    run("check", "--write-baseline", "--exclude", "b.cu")
    assert run("check", "--write-baseline", files={"b.cu": b"\0"})[0] == 2
    assert accepted() == {"a.cu": 1, "b.cu": 4, "h.cuh": 1}
    Path("b.cu").unlink()
    run("check", "--write-baseline", files={"a.cu": ""})
    assert accepted() == {"h.cuh": 1}


def test_the_key_names_the_file(run):
    files = {"a.cu": OLD, "ci/README": "", "pyproject.toml": "[tool.cuda-ls]\nbaseline = 'ci\\old.json'"}
    run("check", "--write-baseline", files=files)
    assert accepted("ci/old.json") == {"../a.cu": 4}
    assert found(run) == []


def test_a_finding_in_a_build_file_outlives_its_neighbours(run):
    files = {"a.cu": "__global__ void k() {}", "Makefile": "all:\n\tnvcc -arch=sm_35 a.cu\n"}
    flags = "--toolkit", "12.4", "--select", "arch-unsupported"
    run("check", "--write-baseline", *flags, files=files)
    assert "Makefile" in accepted()
    assert found(run, *flags, files={"Makefile": "\nall:\n\tnvcc -O3 -arch=sm_35 a.cu\n"}) == []


def test_fix_leaves_accepted_findings_alone(run):
    run("check", "--write-baseline", files={"a.cu": UNCHECKED})
    assert run("check", "--diff")[:2] == (0, "")
    assert run("check", "--diff", "--no-baseline")[0] == 1


@pytest.mark.parametrize(("text", "says"), [
    ('{"version": 2, "other": []}', "format version 2, and this cuda-ls reads up to version 1"),
    ('<<<<<<< HEAD\n{"version": 1}', "broken JSON"),
    *((text, "is not a baseline") for text in ("[]", "{}", '{"version": 1, "findings": {"a.cu": {"r": [1]}}}', '{"version": 1, "findings": []}')),
])  # fmt: skip
def test_a_file_that_cannot_be_read_is_refused_and_kept(run, text, says):
    code, out, err = run("check", files={"a.cu": OLD, "b.cu": OLD, NAME: text})
    assert code == 2 and says in err and err.count("\n") == 1 and "8 warnings" in out
    assert run("check", "--write-baseline")[0] == 2
    assert Path(NAME).read_text() == text


def test_version_1_opens(run):
    shutil.copytree(Path(__file__).with_name("baseline-1"), ".", dirs_exist_ok=True)
    rules = "--select", "unchecked-call,unchecked-launch,sizeof-mismatch,double-promotion"
    assert run("check", *rules) == (0, "No findings in 1 file. The baseline accepts 8 findings.\n", "")


TEMPLATE = "template <class T> cudaError_t make(T **d) { return cudaMalloc(d, 8 * sizeof(float)); }\n"
THROUGH_A_HEADER = {
    ".git/HEAD": "",
    "include/h.cuh": TEMPLATE,
    "include/all.cuh": '#include "h.cuh"\n',
    "src/a.cu": '#include "../include/all.cuh"\ncudaError_t g(double **d) { return make(d); }\n',
}


@pytest.mark.parametrize(("arguments", "files"), [
    (["include"], {}),
    (["include/h.cuh"], {}),
    (["--exclude", "src"], {}),
    ([], {"src/a.cu": b"\0"}),
])  # fmt: skip
def test_a_header_keeps_its_entries_unless_its_includers_were_checked(run, arguments, files):
    run("check", "--write-baseline", files=THROUGH_A_HEADER)
    run("check", "--write-baseline", *arguments, files=files)
    assert accepted() == {"include/h.cuh": 1}


def test_a_mended_header_loses_its_entries_though_an_includer_is_always_excluded(run):
    files = {"vendor/v.cu": '#include "../include/h.cuh"\n', "cuda-ls.toml": 'exclude = ["vendor"]\n'}
    run("check", "--write-baseline", files=THROUGH_A_HEADER | files)
    run("check", "--write-baseline", files={"include/h.cuh": TEMPLATE.replace("float", "T")})
    assert accepted() == {}
