import json
import re

import pytest

from tests.support import CHECK

COMMON = CHECK + "".join(f"void f{n}() {{ cudaSetDevice({n}); }}\n" for n in range(30))
RARE = "cudaError_t g(double **d) { return cudaMalloc(d, 8 * sizeof(float)); }\n"
GRAVE = "void h() { float *p; if (cudaMalloc(&p, 64) == cudaSuccess) free(p); }\n"
FILES = {"a.cu": COMMON, "m.cu": RARE, "z.cu": GRAVE + GRAVE.replace("h()", "i()")}


def shown(out):
    return re.findall(r"(?m)^\S+:\d+:\d+: \w+\[([\w-]+)\]", out)


def test_grave_and_rare_findings_come_first_and_repeats_are_folded(run):
    out = run("check", files=FILES)[1]
    assert shown(out) == ["free-mismatch"] * 2 + ["sizeof-mismatch"] + ["unchecked-call"] * 3
    assert "... and 27 more of unchecked-call in 1 file. `--select unchecked-call` shows them all." in out


def test_the_last_lines_name_them_again(run):
    *_, common, rare, grave, _, summary = run("check", files=FILES)[1].splitlines()
    assert [common, rare, grave] == [
        "30  warning[unchecked-call]   a.cu:2, ...",
        " 1  warning[sizeof-mismatch]  m.cu:1",
        " 2  error[free-mismatch]      z.cu:1, ...",
    ]
    assert summary.startswith("2 errors, 31 warnings in 3 files.")


def test_one_rule_alone_and_json_keep_every_finding(run):
    assert shown(run("check", "--select", "unchecked-call", files=FILES)[1]) == ["unchecked-call"] * 30
    assert [each["path"] for each in json.loads(run("check", "--format", "json")[1])] == [
        *["a.cu"] * 30, "m.cu", "z.cu", "z.cu"
    ]  # fmt: skip


@pytest.mark.parametrize("count", [1, 17])
def test_a_short_report_is_whole_and_in_the_order_of_the_code(run, count):
    files = FILES | {"a.cu": "".join(COMMON.splitlines(keepends=True)[: count + 1])}
    assert (
        shown(run("check", files=files)[1])
        == ["unchecked-call"] * count + ["sizeof-mismatch"] + ["free-mismatch"] * 2
    )


def test_github_gets_the_rare_warning_among_the_ten_that_it_shows(run):
    lines = run("check", "--format", "github", files=FILES)[1].splitlines()
    warnings = [line for line in lines if line.startswith("::warning")]
    assert len(warnings) == 31 and "sizeof-mismatch" in warnings[0]
