"""A mistake is found whatever stands around it."""

import pytest

from tests.support import check_text, marked, workspace_for

MISTAKE = "void last(int *p) {\n    «cudaMemset»(p, 0, 4);\n}\n"


@pytest.mark.parametrize("text", [
    "struct __align__(16) A { int a; }; HD inline int f(A a = {}); template class B<int>;",
    "__global__ void __launch_bounds__(1, 2, 3) __cluster_dims__(2) k(float *RESTRICT p, int &__restrict__ r) { _Pragma(\"unroll\") for (;;) {} }",
    "void f() { auto g = [=] __device__ (int i) { return i; }; auto p = new const float *[3]; x = typename A::B{}; typeid(float); }",
    'const char *s = R"x(")} // )x"; char c = \'{\'; int n = 1\'000; void f() { puts("a" PRIu64 "b"); }',
    "#include \"missing.h\"\nvoid f() {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n }\n}",
    "#define OPEN namespace n {\n#define CLOSE }\nOPEN\nint x;\nCLOSE",
    "#define EACH(i) for (int i = 0; i < 3; i++)\nvoid f() { EACH(j) { g(j); } UNSEEN(k) { g(k); } }",
    'extern "C" {\nnamespace a::b {\nint t[] = {\n#include "table.inc"\n};\n}\n}',
])  # fmt: skip
def test_valid_code_that_the_grammar_rejects_parses(tmp_path, text):
    report = check_text(tmp_path, f"{text}\n{MISTAKE}".replace("«", "").replace("»", ""))[1]
    assert (marked(report), report.damaged) == (f"{text}\n{MISTAKE}", 0)


@pytest.mark.parametrize(
    "line",
    [
        "threadIdx.",
        "cudaMal",
        "k<<<grid,",
        "g(a, ",
        'puts("abc',
        "if (x) {",
        "}",
        "int y =",
        "x[",
        "for (int i = 0;",
        "#if",
        "float *",
    ],
)
def test_a_half_typed_line_disturbs_only_its_own_function(tmp_path, line):
    text = f"{MISTAKE.replace('last', 'first')}void typing(int x) {{\n    x++;\n    {line}\n    x--;\n}}\n{MISTAKE}"
    report = check_text(tmp_path, text.replace("«", "").replace("»", ""), "--ignore syntax-error")[1]
    assert marked(report) == text


CLEAN = '#include "Real.h"\n#define N \\\n    8\n// note\nvoid f(real *p) {\n    cudaMemset(p, 0, N * sizeof(float)); // why\n}\n'


@pytest.mark.parametrize("saved", [
    CLEAN.replace("\n", "\r\n").encode(),
    CLEAN.replace("\n", "\r").encode(),
    CLEAN.encode("utf-8-sig"),
    CLEAN.replace("note", "café").encode("latin-1"),
    CLEAN.replace("note", "乗").encode("gbk"),
    CLEAN.replace("    ", "\t").replace("// note", "\f").rstrip().encode(),
    CLEAN.replace("Real.h", "REAL.H").replace(" f(", " größe(").encode(),
])  # fmt: skip
def test_files_as_people_save_them(tmp_path, saved):
    report = check_text(tmp_path, saved, files={"Real.h": "typedef double real;"})[1]
    source = report.sources[report.path]
    assert [(each.rule, source.line_of(each.span.start)) for each in report.findings] == [
        ("sizeof-mismatch", 5),
        ("unchecked-call", 5),
    ]
    assert source.encode() == saved


@pytest.mark.parametrize("text", [
    "int x = " + "(" * 10_000 + "1" + ")" * 10_000 + ";",
    "void f() " + "{" * 10_000 + "}" * 10_000,
    "int t[] = {" + "1," * 200_000 + "};",
    '#ifndef AGAIN\n#define AGAIN\n#include "main.cu"\n#include "loop.h"\n#endif',
    "template <int N> struct R { R<N + 1> r; static const int v = R<N + 1>::v; }; void f() { cudaFree(sizeof(R<0>) + R<0>::v); }",
    "template <int N> void r() { r<N + 1>(); } void a(); void b() { a(); } void a() { b(); r<0>(); }",
    "struct B; struct A { A(const A &) {} A(B) {} }; struct B { B(A) {} }; int g(int x = g()) { return x; } void f() { A a = 1; g(); cudaFree(0); }",
"struct S { S s; S *next; }; typedef A B; typedef B A; void f(S s, A a) { cudaFree(sizeof(S) + sizeof(A)); }",
], ids=lambda text: text[:20])  # fmt: skip
def test_extreme_input_costs_only_itself(tmp_path, text):
    report = check_text(
        tmp_path,
        f"{text}\n{MISTAKE}".replace("«", "").replace("»", ""),
        files={"loop.h": '#include "loop.h"'},
    )[1]
    assert marked(report).endswith(MISTAKE)


def test_a_limit_is_named(tmp_path):
    macros = "#define M0 x\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(30))
    (tmp_path / "a.cu").write_text(f"{macros}int y = M30;\nvoid f() {{ cudaSetDevice(0); }}")
    report = workspace_for(tmp_path).check(str(tmp_path / "a.cu"))
    assert "a.cu:32: not checked, because its macros expand" in report.errors[0]
    assert [each.rule for each in report.findings] == ["unchecked-call"]
