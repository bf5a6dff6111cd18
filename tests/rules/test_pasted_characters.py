"""`syntax-error` on invisible and typographic characters."""

import pytest

from cuda_ls.workspace.fixing import fix_all
from cuda_ls.workspace.offers import fixes_of
from tests.support import check_text

FLAGS = "--select syntax-error --select free-mismatch"
CLEAN = """#include "own.h"
#define SIZE 64
void f(int n) {
    float *p;
    printf("%d, {", n - 1);
    if (n <= 'a' && cudaMalloc(&p, SIZE * n) == cudaSuccess) free(p);
}
"""


def check(folder, text):
    return check_text(folder, text.encode("utf-8", "surrogateescape"), FLAGS, {"own.h": ""})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("plain", "pasted", "says"), [
    (" ", "\xa0", "U+00A0 (no-break space)"),
    ("    ", "\udca0" * 4, "the byte 0xA0"),
    ("    ", "\u2003\u2003\u2003\u2003", "em space"),
    ("    ", "\u200b    ", "It is invisible"),
    ("float", "\ufefffloat", "It is invisible"),
    ("&& cudaMalloc", "&&\x01 cudaMalloc", "a control character"),
    ("== cudaSuccess) free(p)", "== cudaSuccess) free(p\u200b)", "zero width space"),
    ("(p);", "(p)\uff1b", "Write `;`"),
    ("n - 1", "n \u2013 1", "en dash"),
    ("* n", "\xd7 n", "Write `*`"),
    ("<=", "\u2264", "Write `<=`"),
    ('"%d, {"', "\u201c%d, {\u201d", "1 more"),
    ('"own.h"', "\u201cown.h\u201d", "quotation mark"),
    ("'a'", "\u2018a\u2019", "Write `'`"),
])  # fmt: skip
def test_it_is_reported_once_and_the_rest_is_checked(tmp_path, plain, pasted, says, newline):
    clean = (
        CLEAN.replace("%d, {", "%d,{").replace("\n", newline)
        if plain == " "
        else CLEAN.replace("\n", newline)
    )
    workspace, report = check(tmp_path, clean.replace(plain, pasted))
    assert (sorted(finding.rule for finding in report.findings), report.errors) == (
        ["free-mismatch", "syntax-error"],
        [],
    )
    (finding,) = (finding for finding in report.findings if finding.rule == "syntax-error")
    (fix,) = fixes_of(workspace, finding, report)
    assert says in finding.message and fix.safe
    assert workspace.edited(fix.edits)[report.path].text == clean


def test_a_word_with_an_invisible_character_in_it_is_read_whole(tmp_path):
    report = check(tmp_path, CLEAN.replace("n <= 'a' && cudaMalloc", "cuda\xadMalloc"))[1]
    assert [finding.rule for finding in report.findings] == ["syntax-error", "free-mismatch"]


def test_a_dash_that_may_be_a_decrement_has_an_unsafe_fix(tmp_path):
    workspace, report = check(tmp_path, "void f(int n) {\n    n\u2013;\n}\n")
    (fix,) = fixes_of(workspace, report.findings[0], report)
    assert "n--;" in workspace.edited(fix.edits)[report.path].text
    assert not fix.safe and fix_all(workspace, report.path).applied == 0 and report.errors == []


@pytest.mark.parametrize("text", [
    'const char *s = "\u201ca\xa0b\u201d", *r = R"(\u2013)"; // \u3000\uff1b\n/* \u200b */',
    "#if 0\n\uff1b\n#endif\n#pragma region a\uff0cb\n#define UNUSED a\uff0cb",
    "#define QUOTE(x) #x\nconst char *s = QUOTE(a\uff0cb);",
    "void f() { int a\u200bb = 1; a\u200bb++; }\nvoid g(int ab, int c\u200b) { int c; }",
    "int caf\xe9, \u4e2d, \u0645\u06cc\u200c\u0631;",
])  # fmt: skip
def test_what_nvcc_accepts_is_not_reported(tmp_path, text):
    report = check(tmp_path, text)[1]
    assert (report.findings, report.errors) == ([], [])


def test_a_character_without_a_plain_form_is_not_taken_for_a_letter(tmp_path):
    report = check(tmp_path, "void f() {\n\ufffd\ufffdfloat *p;\n}\n")[1]
    assert "main.cu:2: `f` is only partly checked" in report.errors[0]


@pytest.mark.parametrize(("definition", "count"), [("#define CHECK(call) if (call) puts(#call)", 1), ("", 0)])
def test_in_an_argument_it_counts_if_the_macro_is_known_to_pass_it_on(tmp_path, definition, count):
    report = check(tmp_path, f"{definition}\nvoid f(void *p) {{ CHECK(cudaMalloc(&p\uff0c4)); }}")[1]
    assert len(report.findings) == count
