"""Valid code that the grammar rejects, or takes for something else, is read in full."""

import pytest

from tests.support import check_text, marked

MISTAKE = "void last(int *p) {\n    «cudaMemset»(p, 0, 4);\n}\n"


@pytest.mark.parametrize("text", [
    'void f(int n) { printf("%" PRIu64, n); puts(RED BOLD TAG "a" RESET); puts("a" UNDO RESET); }\n' + MISTAKE,
    "struct F { int operator( )( int a ) const { return a; } int operator [ ] (int a) { return a; } };\n" + MISTAKE,
    "struct POINT a {1, 2}; struct POINT b {};\n" + MISTAKE,
    f"struct LIB_API A {{\nA() {{ x = 0; }}\nint x;\n{MISTAKE}}};\n",
    f"class LIB_API A {{\n{MISTAKE}}};\n",
    f"template <class T> struct LIB_API A {{\n{MISTAKE}}};\n",
])  # fmt: skip
def test_nothing_is_left_unread(tmp_path, text):
    report = check_text(tmp_path, text.replace("«", "").replace("»", ""))[1]
    assert (marked(report), report.unread, report.damaged) == (text, [], 0)
