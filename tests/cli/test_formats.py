"""What CI services and editors' error parsers read."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from cuda_ls.text.edits import Edit, apply_edits
from cuda_ls.text.source import Source, Span
from tests.cli.helpers import FIXED, UNCHECKED

TWICE = "void f() {\n  cudaSetDevice(0);\n  cudaSetDevice(0);\n}\n"
MISMATCH = "int f(double **d, int n) {\n  int bytes = n * sizeof(float);\n  return cudaMalloc(d, bytes);\n}\n"
ODD_NAME = "a, b::100%0A\n::error::é #.cu"


def sarif(run, *arguments, files=None):
    log = json.loads(run("check", "--format", "sarif", *arguments, files=files)[1])
    assert log["version"] == "2.1.0"
    (only,) = log["runs"]
    return only


def test_sarif_has_the_place_the_rule_and_a_fix_that_works(run):
    log = sarif(run, files={"src/a.cu": UNCHECKED})
    (result,) = log["results"]
    rule = log["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (rule["id"], result["ruleId"], result["level"]) == ("unchecked-call", "unchecked-call", "warning")
    assert "## Bad" in rule["help"]["markdown"] and log["invocations"][0]["executionSuccessful"]
    assert log["columnKind"] == "unicodeCodePoints"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "src/a.cu", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 2, "startColumn": 21, "endLine": 2, "endColumn": 34},
    }
    source, edits = Source("a", UNCHECKED), []
    for each in result["fixes"][0]["artifactChanges"][0]["replacements"]:
        at = each["deletedRegion"]
        start, end = (
            source.offset(at[f"{side}Line"] - 1, at[f"{side}Column"] - 1) for side in ("start", "end")
        )
        edits.append(Edit(Span("a", start, end), each["insertedContent"]["text"]))
    assert apply_edits(source, edits).text == FIXED


def test_sarif_has_related_places_and_errors(run):
    log = sarif(run, files={"a.cu": MISMATCH, "bad.cu": b"\0"})
    related = log["results"][0]["relatedLocations"]
    assert 2 in [each["physicalLocation"]["region"]["startLine"] for each in related]
    (invocation,) = log["invocations"]
    assert not invocation["executionSuccessful"]
    assert "bad.cu" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_text_stays_text_in_sarif(run):
    code = "int f(double **d, int (**t)(int)) { return cudaMalloc(&d[t[0](1) + int{0}], 8 * sizeof(float)); }"
    (result,) = sarif(run, files={ODD_NAME: code})["results"]
    assert "t[0] (1) + int{{0}}" in result["message"]["text"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri == "a%2C%20b%3A%3A100%250A%0A%3A%3Aerror%3A%3A%C3%A9%20%23.cu"


@pytest.mark.parametrize("form", ["sarif", "gitlab"])
def test_fingerprints_differ_and_outlive_moves(run, monkeypatch, form):
    def fingerprints(files):
        return re.findall(r'": "([0-9a-f]{32})"', run("check", "--format", form, files=files)[1])

    before = fingerprints({".git/HEAD": "", "src/a.cu": TWICE, "src/b.cu": TWICE})
    monkeypatch.chdir("src")
    assert fingerprints({"a.cu": "\r\nint x;\r\n" + TWICE.replace("(0)", "( 0 )")}) == before
    assert len(set(before)) == 4


def test_gitlab(run):
    (issue,) = json.loads(run("check", "--format", "gitlab", files={"src/a.cu": UNCHECKED})[1])
    assert issue.keys() == {"description", "check_name", "fingerprint", "severity", "location"}
    assert (issue["check_name"], issue["severity"]) == ("unchecked-call", "major")
    assert issue["location"] == {"path": "src/a.cu", "lines": {"begin": 2, "end": 2}}


def test_github_names_files_from_the_top_and_text_stays_text(run, monkeypatch):
    run("rule", files={".git/HEAD": "", f"src/{ODD_NAME}": MISMATCH, "src/bad\n::error::.cu": b"\0"})
    monkeypatch.chdir("src")
    code, out, err = run("check", "--format", "github")
    (line,), (error,) = out.splitlines(), err.splitlines()
    _, head, message = line.split("::", 2)
    assert head == (
        "warning title=cuda-ls (sizeof-mismatch),file=src/a%2C b%3A%3A100%250A%0A%3A%3Aerror%3A%3Aé #.cu,"
        "line=3,endLine=3,col=10,endColumn=20"
    )
    assert message.startswith("src/a, b::100%250A ::error::é #.cu:3:10: ") and "%0Asrc/" in message
    assert code == 2 and error.startswith("cuda-ls: ")


@pytest.mark.parametrize(("form", "out"), [("concise", ""), ("github", ""), ("gitlab", "[]\n")])
def test_a_clean_run(run, form, out):
    assert run("check", "--format", form, files={"a.cu": ""}) == (0, out, "")


def test_concise_is_sorted_and_has_gcc_s_form(run):
    out = run("check", "--format", "concise", "b c.cu", "a.cu", files={"a.cu": TWICE, "b c.cu": MISMATCH})[1]
    form = re.compile(r"(.+):(\d+):(\d+): warning: .+ \[([\w-]+)\]")
    assert [form.fullmatch(line).groups() for line in out.splitlines()] == [
        ("a.cu", "2", "3", "unchecked-call"),
        ("a.cu", "3", "3", "unchecked-call"),
        ("b c.cu", "3", "10", "sizeof-mismatch"),
    ]


@pytest.mark.skipif(not shutil.which("vim"), reason="needs Vim")
def test_vim_reads_concise(run):
    Path("errors").write_text(run("check", "--format", "concise", files={"b c.cu": MISMATCH})[1])
    write = "call writefile(map(getqflist(), {_, e -> join([bufname(e.bufnr), e.lnum, e.col], '|')}), 'read')"
    subprocess.run(
        ["vim", "-Nesu", "NONE", "-i", "NONE", "-c", "cgetfile errors", "-c", write, "-c", "qa!"], timeout=20
    )
    assert Path("read").read_text() == "b c.cu|3|10\n"
