"""Builds small whole programs around a kernel's body, and checks what a run of them reports."""

import re
from unittest import mock

from tests.support import Case, check_text, marked, verify

HABITS = {"unchecked-call", "unchecked-launch", "double-promotion", "memory-leak"}
HABITS |= {"bank-conflict", "local-memory", "partial-warp", "uncoalesced-access"}


def program(kernel, launch="<<<1, 256>>>", n=256, before="", host="", after="", main="int main()"):
    """`a` holds `n` unknown floats, `b` is as long and unwritten, and `c` holds `n` zeros."""
    return f"""{before}
__global__ void k(float *a, float *b, int *c, int n) {{
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    {kernel}
}}
void fill(float *);
{main} {{
    int n = {n};
    float *a, *b; int *c;
    cudaMalloc(&a, n * sizeof(float));
    cudaMalloc(&b, n * sizeof(float));
    cudaMalloc(&c, n * sizeof(int));
    fill(a);
    cudaMemset(c, 0, n * sizeof(int));
    {host}
    k{launch}(a, b, c, n);
    {after}
}}
"""


def _only_witnessed(findings, witnessed):
    return witnessed


# The rules that need no run see some of these mistakes too, and would take them over.
@mock.patch("cuda_ls.workspace.running.with_witnesses", _only_witnessed)
def finds(folder, rule, code, says="", fixed=""):
    """Exactly the marked findings, all of this rule, with fixes that end them."""
    verify(folder, rule, Case(code, says=says, fixed=fixed))
    _, report = check_text(folder, re.sub("[«»]", "", code))
    assert {finding.rule for finding in report.findings} - HABITS == {rule}


def witnesses(folder, code, flags=""):
    """What the run showed, whichever rule reports it in the end."""
    _, report = check_text(folder, code, flags)
    assert report.runs
    texts = [finding.message for finding in report.findings if finding.rule not in HABITS]
    notes = [
        note.message for finding in report.findings if finding.rule not in HABITS for note in finding.related
    ]
    return " ".join(texts + notes)


def is_silent(folder, code, flags=""):
    """Silence counts only if every kernel ran."""
    _, report = check_text(folder, code, flags)
    assert report.runs and all(run.has_run for run in report.runs)
    rules = {finding.rule for finding in report.findings} - HABITS
    assert marked(report, rules) == code


def summaries(folder, code):
    return [run.summary for run in check_text(folder, code)[1].runs]
