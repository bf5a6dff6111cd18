import re

import pytest

from cuda_ls.workspace.fixing import fix_all
from cuda_ls.workspace.offers import fixes_of
from tests.support import Case, check_text, marked

KERNEL = "__global__ void k(int *p) {}\n__global__ void none() {}\n"
AFTER = "\nvoid after(int n) {\n    if (n) {\n        n++;\n    }\n}\n"


def function(*lines):
    return "void f(int *p, int n) {\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def check(folder, case, name="main.cu", newline="\n"):
    """Exactly the marked findings, and a fix that leaves none."""
    case = Case(case, fixed=None) if isinstance(case, str) else case
    code = case.code.replace("\n", newline)
    flags = f"--select syntax-error {case.flags}"
    workspace, report = check_text(folder, re.sub("[«»]", "", code), flags, case.files, name)
    assert marked(report) == code
    for finding in report.findings[:1]:
        assert case.says in finding.message
        fixes = fixes_of(workspace, finding, report)
        assert bool(fixes) == (case.fixed is not None)
        for fix in fixes:
            edited = workspace.edited(fix.edits)
            assert case.fixed.replace("\n", newline) in edited[report.path].text
            assert workspace.check_with(report.path, edited).findings == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("case", [
    Case(function("if (n) «{»", "    n++;  // more", "n--;") + AFTER, says="a `}` is missing", fixed="// more\n    }\n    n--;"),
    Case(function("for (;;) {", "    if (n &&", "        p) «{»", "        n++;", "}") + AFTER, fixed="n++;\n        }\n    }"),
    Case("void f(int n) «{»\n    n++;\n" + AFTER, fixed="n++;\n}\n\nvoid after"),
    Case("namespace a {\nvoid f(int n)\n«{»\n\tn++;\n" + AFTER + "}\n", fixed="n++;\n}\n"),
    Case("namespace a «{»" + AFTER, fixed="}\n}\n"),
    Case(AFTER + "void f(int n) «{»\n    n++;", fixed="n++;\n}"),
    "struct A «{»\n    int a;\n" + AFTER,
    "struct A {\npublic:\n    void f() «{» g();\n    int a;\n};" + AFTER,
    function("int a[] = «{»1, 2;", "n++;") + AFTER,
    Case(function("if (n)", "    n++;", "    n--;", "«}»") + AFTER, says="closes nothing", fixed="if (n) {\n"),
    Case(function("n++;") + "«}»" + AFTER, fixed="n++;\n}\nvoid after"),
    Case("void f(int n)\n    n++;\n«}»" + AFTER, fixed="void f(int n) {"),
    Case(function("g«(»h(n), 1;", "n++;") + AFTER, says="a `)` is missing", fixed="g(h(n), 1);"),
    Case(function("if «(»g(n) {", "}") + AFTER, fixed="if (g(n)) {"),
    Case(function("for «(»int i = 0; i < n; i++ {", "}"), fixed="i++) {"),
    Case("void f«(»int n {\n}" + AFTER, fixed="int n) {"),
    function("n = «(»n + 1 * 2;"),
    function("p«[»n = 1;"),
    function("g(p«[»n);"),
    Case(function("g(h(n))«)»;") + AFTER, fixed="g(h(n));"),
    function("if n > 1«)» {", "}"),
    Case(function("p[n«)» = 1;"), says="needs `]`", fixed="p[n] = 1"),
    Case("#define CHECK(c) if (c) puts(#c)\n" + function("CHECK«(»g(n);"), fixed="CHECK(g(n));"),
    Case('#ifdef __cplusplus\nextern "C" {\n#endif\n' + function("g«(»n;") + "#ifdef __cplusplus\n}\n#endif\n", fixed="g(n);"),
    Case(function("#if A", "if (n) {", "#else", "if (p) {", "#endif", "}", "g«(»n;"), fixed="g(n);"),
    Case("#ifdef __CUDACC__\n" + function("g«(»n;") + "#endif\n", fixed="g(n);"),
    Case(function("#if __CUDA_ARCH__ >= 700", "g«(»n;", "#endif"), "--arch sm_86", fixed="g(n);"),
    Case("#if 0\n{ it's (\n#endif\n" + function("g«(»n;"), fixed="g(n);"),
    Case("#define BEGIN try {\n#define END } catch (...) {}\n" + function("BEGIN", "END", "g«(»n;"), fixed="g(n);"),
    Case('#include "missing.h"\n' + function("CHECK(g(n));", "if (n) «{»", "    n++;"), fixed="n++;\n    }"),
])  # fmt: skip
def test_the_bracket_to_blame(tmp_path, case, newline):
    check(tmp_path, case, newline=newline)


@pytest.mark.parametrize("case", [
    Case(function("n++; «/*» more", "n--;"), says="comment", fixed="/* more */\n"),
    "«/*»\n * A licence\n" + AFTER,
    "#if 0\n«/*»\n#endif\n",
    Case(function('puts(«"f(x));»'), says="string", fixed='puts("f(x)");'),
    function('printf(«"%d, n);»'),
    function('printf("a" b«");»'),
    Case(function('auto s = «R"x(»abc)";'), says=')x"', fixed=None),
    function("char c = «'»a;"),
])  # fmt: skip
def test_what_never_ends(tmp_path, case):
    check(tmp_path, case)


@pytest.mark.parametrize(("line", "says", "fixed"), [
    ("k«<<n, 32>>»(p);", "three", "k<<<n, 32>>>(p)"),
    ("if (n) k «<< (n + 1) / 2, q->n >>» (p);", "three", "k <<< (n + 1) / 2, q->n >>> (p)"),
    ("k<<<n, 32«>>»(p);", "three", "k<<<n, 32>>>(p)"),
    ("k<<<n >> 1, 32«>»(p);", "three", "k<<<n >> 1, 32>>>(p)"),
    ("unseen<float>«<<»n, 32>>>(p);", "three", "unseen<float><<<n, 32>>>(p)"),
    ("k«<<<»n, 32(p);", "never closed", None),
    ("k«<<<>>>»(p);", "is empty", None),
    ("k«<<<n, >>>»(p);", "an empty value", None),
    ("k«<<<n, g(1, 2), 0, 0, 1>>>»(p);", "5 values", None),
    ("k«<<<n, 32>>>»;", "no argument list", None),
    ("none«<<<n, 32>>>»;", "no argument list", "none<<<n, 32>>>();"),
])  # fmt: skip
def test_malformed_launches(tmp_path, line, says, fixed):
    check(tmp_path, Case(KERNEL + function(line), says=says, fixed=fixed))


@pytest.mark.parametrize("case", [
    *(KERNEL + function(line) for line in [
        "k << <n, 32 >> > (p);",
        "k<<<dim3(1, 2, 3), dim3{4, 5, 6}, n >> 1, s->stream>>>(p);",
        "k<<<size<1, 2, 3, 4, 5>(), of<A<B<int>>>()>>>(p);",
        "k<<<n, threads<A<int>>>>>(p);",
        "k<<<n < 2 ? 1 : n, n > 3 ? 4 : 5>>>\n(p);",
        "k<<<n>>>(p);",
        "k<<<n, CONFIGURATION(p);",
        "k<<<sizes...>>>(p);",
        "k<<<n, 32>>> ARGUMENTS;",
        "TIMED(k<<<n, 32>>>, p);",
        "g(n << 1, n >> (n + 1)); n << 1, n >> (2);",
        "out << std::pair<A<int, int>>(p) << get<A<B<int, int>>>(p);",
        "int i = 1'000 + 0xA'B'C; g(1'0, (2'0));",
        "switch (n) { case'\"': case'(': case'a': g('\\'', u8'{', L'['); }",
        'g(R"(")", u8R"x({ )" \n /* )x", FOOBAR"(");',
        'g("a\\"(", "\\\\", "b\\\n{"); // it\'s ( "',
        'g(R"""(\n"(\n)""");',
        "/* { */ /*/ ( */ g(); // \\\n }",
        "if (n) <% n++; }",
    ]),
    "#define rest 32>>>\n" + KERNEL + function("k<<<n, rest(p);"),
    '#include "missing.h"\n' + KERNEL + function("k<<<n, rest(p);"),
    "template <class T> struct A { friend S &operator<< <T>(S &, A); friend S &operator<<<>(S &, B); };",
    "#error don't use \"this (\n#warning it's\n#pragma mark :)\n#define QUOTE \"\n" + AFTER,
    "#if 0\nIt's \"prose :) k<<<>>>\n#endif\n#ifdef NOTES\nDon't \"quote\n#endif" + AFTER,
    '#include "missing.h"\n#ifdef OLD\nvoid f() { k<<<>>>(; puts("a); }\n#endif' + AFTER,
    "#if defined(A)\nvoid f(int n) {\n#elif defined(B)\nvoid f(long n) {\n#endif\n    n++;\n}\n",
    '#include "missing.h"\n' + function("#ifdef A", "if (n) {", "#endif", "#ifndef A", "if (p) {", "#endif", "}"),
    "#ifndef A\nnamespace a {\n#endif\n#ifdef B\n}\n#endif\n",
    "#define EACH(i) for (int i = 0; i < 3; i++) {\n" + function("EACH(j)", "    n++;", "}"),
    "#define DONE }\n#define FINISH return; DONE\nvoid f() {\n    FINISH\n",
    "#ifdef A\n#define open_it {\n#endif\nvoid f() open_it\n}\n",
    "#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n" + function("g(QUOTED({), TEXT(]));"),
    "#include <library.h>\n" + function("for_each_cell(i)", "    n++;", "}"),
    "LIBRARY_NAMESPACE_BEGIN" + AFTER + "}\n",
    function("BEGIN_TIMING(n);", "    n++;", "}"),
    'void f() {\n#include "rest_of_body.h"\n',
    Case('#include "start.h"\n    n++;\n}\n', files={"start.h": "void f(int n) {\n"}),
    "",
])  # fmt: skip
def test_what_a_compiler_may_accept_is_not_reported(tmp_path, case):
    check(tmp_path, case)


def test_a_string_in_gbk_may_end_in_the_byte_of_a_backslash(tmp_path):
    assert check_text(tmp_path, function('puts("乗");').encode("gbk"))[1].findings == []


@pytest.mark.parametrize("case", [
    "__global__ void k(int n) {\n    n++;\n",
    "    n++;\n}\n",
    Case("#pragma once\n__global__ void k(int n) «{»\n    n++;\n", fixed="n++;\n}"),
    Case("#ifndef A\n#define A\n" + function("g«(»n;") + "#endif\n", fixed="g(n);"),
    Case(function("g«(»n;"), fixed="g(n);"),
])  # fmt: skip
def test_a_header_without_a_guard_may_start_or_end_something(tmp_path, case):
    check(tmp_path, case, "part.cuh")


def test_only_a_launch_is_mended_unasked(tmp_path):
    code = KERNEL + function("k<<1, 1>>(p);") + "void g() {\n"
    workspace, report = check_text(tmp_path, code, "--select syntax-error")
    fixed = fix_all(workspace, report.path).sources[report.path].text
    assert fixed == code.replace("<<1, 1>>", "<<<1, 1>>>")


def test_a_launch_of_an_overloaded_kernel_gets_no_empty_arguments(tmp_path):
    check(tmp_path, KERNEL + "__global__ void none(int n) {}\n" + function("none«<<<1, 2>>>»;"))
