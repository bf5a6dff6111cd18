"""A mistake is found whatever stands around it."""

import pytest

from tests.support import check_text, marked, workspace_for

MISTAKE = "void last(int *p) {\n    «cudaMemset»(p, 0, 4);\n}\n"


@pytest.mark.parametrize("text", [
    "struct __align__(16) A { int a; }; HD inline int f(A a = {}); template class B<int>;",
    "__global__ void __launch_bounds__(1, 2, 3) __cluster_dims__(2) k(float *RESTRICT p, int &__restrict__ r) { _Pragma(\"unroll\") for (;;) {} }",
    "template <class A> void f(A x) { auto g = [=] __device__ (int i) { return i; }; auto p = new const float *[3]; x = typename A::B{}; typeid(float); }",
    'const char *s = R"x(")} // )x"; char c = \'{\'; int n = 1\'000; void f() { puts("a" PRIu64 "b"); }',
    "#include \"missing.h\"\nvoid f() {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n }\n}",
    "#define OPEN namespace n {\n#define CLOSE }\nOPEN\nint x;\nCLOSE",
    "#define EACH(i) for (int i = 0; i < 3; i++)\nvoid g(int);\nvoid f() { EACH(j) { g(j); } UNSEEN(k) { g(k); } }",
    'extern "C" {\nnamespace a::b {\nint t[] = {\n#include "table.inc"\n};\n}\n}',
    "void f(int n) {\n#pragma omp parallel\n    {\n    }\n}",
    "void f(){{}} auto g() -> a::b<int> * { { {} } } struct S { int a[1][1]{{}}; void f() const { {} } };",
    "struct T { int a; } x; void use(T); struct S { decltype(x) a{{}}; void f() { {} } void g() { use((T){{}}); } };",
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
    report = check_text(tmp_path, text.replace("«", "").replace("»", ""), "--select unchecked-call")[1]
    assert marked(report) == text


def test_a_header_is_in_the_namespace_that_is_open_at_its_include(tmp_path):
    text = '#include "a.h"\nnamespace n {\n#include "b.h"\nint x;\n#include "c.h"\n}\n#include "d.h"\nnamespace m { int y; }'
    for name in "abcd":
        (tmp_path / f"{name}.h").write_text(f"int {name};")
    (tmp_path / "main.cu").write_text(text)
    items = workspace_for(tmp_path).neighbours.program(str(tmp_path / "main.cu")).host.items
    found = {item.parsed.expansion.text: item.namespace for item in items}
    assert [found[f"int {name};"] for name in "abcd"] == [(), ("n",), ("n",), ()]
