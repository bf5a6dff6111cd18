"""What one function hands to its callers must not multiply at each level of calls."""

import pytest

from cuda_ls.flow import budget
from tests.support import check_text, workspace_for

LEVELS = 40
LEAK = "void bad() { float *p; if (cudaMalloc(&p, 64) == cudaSuccess) free(p); }\n"
NODE = "struct Node { Node *left, *right; int value; };\nbool unseen();\n"


def levels(first, further):
    return NODE + first + "\n" + "".join(further.replace("THIS", str(n + 1)).replace("LAST", str(n)) + "\n" for n in range(LEVELS))  # fmt: skip


@pytest.mark.parametrize("code", [
    # Temporaries, objects that the result leads to, and pointers that are one of several.
    levels("void f0() { Node *n = new Node; n->value = 1; }", "void fTHIS() { fLAST(); fLAST(); }"),
    levels("Node *f0() { return new Node; }", "Node *fTHIS() { Node *n = new Node; n->left = fLAST(); n->right = fLAST(); return n; }"),
    levels("Node *f0() { return new Node; }", "Node *fTHIS() { Node *n = fLAST(); if (unseen()) n = fLAST(); return n; }"),
], ids=["temporaries", "tree", "choices"])  # fmt: skip
def test_doubling_calls_stay_small(tmp_path, monkeypatch, code):
    monkeypatch.setattr(budget, "MAX_STEPS", 2000)
    assert [finding.rule for finding in check_text(tmp_path, code + LEAK)[1].findings] == ["free-mismatch"]


def test_what_the_result_leads_to_reaches_the_caller_and_temporaries_do_not_crowd_it_out(tmp_path):
    temporaries = "".join(f"Inner *t{n} = new Inner; t{n}->data = 0; " for n in range(100))
    code = f"""struct Inner {{ float *data; }}; struct Outer {{ Inner *inner; }};
Outer *make() {{ {temporaries} Outer *o = new Outer; o->inner = new Inner; o->inner->data = (float *)malloc(8); return o; }}
cudaError_t f() {{ return cudaFree(make()->inner->data); }}
"""
    assert [finding.rule for finding in check_text(tmp_path, code)[1].findings] == ["free-mismatch"]


@pytest.mark.parametrize("code", [
    levels("void f0(Node *n) { n->value = 1; }", "void fTHIS(Node *n) { fLAST(n->left); fLAST(n->right); }"),
    levels("struct S0 { int *p; }; S0 f0(int *p) { return {p}; }", "struct STHIS { SLAST a, b; }; STHIS fTHIS(int *p) { STHIS s; s.a = fLAST(p); s.b = s.a; return s; }"),
], ids=["writes", "fields"])  # fmt: skip
def test_other_growth_costs_a_declaration_and_a_message(tmp_path, monkeypatch, code):
    monkeypatch.setattr(budget, "MAX_STEPS", 2000)
    (tmp_path / "a.cu").write_text(code + LEAK)
    report = workspace_for(tmp_path).check(str(tmp_path / "a.cu"))
    assert [finding.rule for finding in report.findings] == ["free-mismatch"]
    assert 0 < len(report.errors) < LEVELS // 4
    assert all(
        "is not checked, because its analysis takes more than 2,000 steps" in error for error in report.errors
    )


def test_a_function_that_was_given_up_may_do_anything(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "MAX_STEPS", 200)
    (
        tmp_path / "a.cu"
    ).write_text(f"""void release(float *p, int n) {{ {"n += 1; " * 200} (void)cudaFree(p); }}
void f() {{ for (;;) {{ float *p; if (cudaMalloc(&p, 64) != cudaSuccess) return; release(p, 0); }} }}
""")
    report = workspace_for(tmp_path).check(str(tmp_path / "a.cu"))
    assert report.findings == []
    assert report.errors == [
        f"{tmp_path / 'a.cu'}:1: `release` is not checked, because its analysis takes more than 200 steps"
    ]
