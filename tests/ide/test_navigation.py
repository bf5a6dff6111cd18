import pytest

TWO_PROGRAMS = {
    "a/scale.cuh": "#pragma once\n__global__ void scale(float *x);\n",
    "a/scale.cu": '#include "scale.cuh"\n\n__global__ void scale(float *x) {}\n',
    "a/other.cu": "__global__ void scale(float *);\nvoid again(float *x) { scale<<<2, 64>>>(x); }\n",
    "b/main.cu": "__global__ void scale(float *x) {}\nint main() { scale<<<1, 1>>>(0); }\n",
}
LAUNCH = '#include "scale.cuh"\nvoid run(float *x) { sca‸le<<<1, 32>>>(x); }\n'


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("int a;\nvoid f() {\n int a;\n { int a; }\n ‸a = 1; }", 3),
        ("int a;\nvoid f() {\n ‸a = 1;\n int a; }", 1),
        ("void g(int) {}\nvoid g(float *) {}\nvoid f(float *p) { ‸g(p); }", 2),
        ("void g();\nvoid f() { ‸g(); }\nvoid g() {}", 3),
        ("struct A { int n; };\nstruct B { int n; };\nint f(B *b) { return b->‸n; }", 2),
        ("struct A {\n void m();\n};\nvoid A::m() {}\nvoid f(A a) { a.‸m(); }", 4),
        ("namespace n {\nstruct S {};\n}\nstruct S {};\nn::‸S s;", 2),
        ("typedef int I;\nvoid f() { auto p = (‸I *)0; }", 1),
        ("enum class E {\n A,\n B };\nE e = E::‸B;", 3),
        ("template <class T>\nvoid f() { ‸T t; }", 1),
        ("#define N 1\n#undef N\n#define N 2\nint a[‸N];", 3),
        ("template <int N> __global__ void k() {}\n#define GO(n) ‸k<n><<<1, 1>>>()\nvoid f() { GO(2); }", 1),
        ("__global__ void k() {}\nvoid f() {\n#ifdef OFF\n ‸k<<<1, 1>>>();\n#endif\n}", 1),
        ("__device__ void f() {\n#ifdef __CUDA_ARCH__\n int a;\n ‸a++;\n#endif\n}", 3),
        ("void f() {\n int a;\n if constexpr (false) { ‸a++; } }", 2),
        ("void f() {\n auto l = [](int v) {\n return ‸v; }; }", 2),
        ("struct S {\n int n;\n S() : ‸n(1) {} };", 2),
    ],
)
def test_definition_in_one_file(project, text, line):
    assert project.places(project.open(text).ask("definition")) == [f"main.cu:{line}"]


@pytest.mark.parametrize("text", [LAUNCH, "__global__ void scale(float *);\nvoid f() { ‸scale<<<1, 1>>>(0); }", "void f() { ‸scale<<<1, 1>>>(0); }"])  # fmt: skip
def test_a_launch_leads_to_the_kernel_of_its_own_program(project, text):
    assert project.places(project.open(text, TWO_PROGRAMS, "a/main.cu").ask("definition")) == ["a/scale.cu:3"]


def test_a_header_may_rely_on_its_includer(project):
    project.open(
        "void f() { ‸real r; }",
        {"a.cu": '\ntypedef float real;\n#include "f.cuh"', "b.cu": "typedef int real;"},
        "f.cuh",
    )
    assert project.places(project.ask("definition")) == ["a.cu:2"]


def test_references_cross_files_and_stay_within_the_program(project):
    project.open(LAUNCH, TWO_PROGRAMS, "a/main.cu")
    uses = ["a/main.cu:2", "a/other.cu:2"]
    assert project.places(project.ask("references", context={"includeDeclaration": False})) == uses
    everything = project.places(project.ask("references", context={"includeDeclaration": True}))
    assert everything == sorted([*uses, "a/other.cu:1", "a/scale.cu:3", "a/scale.cuh:2"])


def test_highlights_tell_writes_from_reads(project):
    found = project.open("int n;\nvoid f() {\n int ‸n;\n n = 1;\n g(n); // n\n}\nint h() { return n; }").ask(
        "documentHighlight"
    )
    assert [(each["range"]["start"]["line"], each["kind"]) for each in found] == [(2, 1), (3, 3), (4, 2)]


def test_includes_are_links(project):
    project.open('#include <stdio.h>\n#include "sub/a‸.h"\n#include "gone.h"\n', {"sub/a.h": ""})
    (link,) = project.ask("documentLink")
    assert (project.covered(link["range"]), project.name(link["target"])) == ("sub/a.h", "sub/a.h")
    assert project.places(project.ask("definition")) == ["sub/a.h:1"]


def test_the_outline_nests_and_marks_kernels(project):
    text = "#define N 1\nnamespace n {\nstruct S { int a; void m() {} };\n}\ntemplate <int I>\n__global__ void k() {\n}\nenum E { A };"
    symbols = project.open(text).ask("documentSymbol")
    shape = [
        (each["name"], each.get("detail"), [inner["name"] for inner in each["children"]]) for each in symbols
    ]
    assert shape == [("N", None, []), ("n::S", None, ["a", "m"]), ("k", "__global__", []), ("E", None, ["A"])]
    assert project.covered(symbols[2]["range"]) == "template <int I>\n__global__ void k() {\n}"
    assert project.covered(symbols[2]["selectionRange"]) == "k"


def test_folding(project):
    text = (
        '#include <a>\n#include <b>\n// one\n// two\nvoid f() {\n#if X\n  g("{");\n#else\n  h();\n#endif\n}\n'
    )
    folds = [
        (each["startLine"], each["endLine"], each.get("kind"))
        for each in project.open(text).ask("foldingRange")
    ]
    assert folds == [(0, 1, "imports"), (2, 3, "comment"), (4, 9, None), (5, 6, "region"), (7, 8, "region")]


ATTENTION = {
    "attend.cuh": "void attend(float *);\n",
    "attend.cu": '#include "attend.cuh"\nvoid attend(float *) {}\n',
}


def test_references_reach_into_branches_that_are_not_compiled(project):
    text = '#ifdef CUDNN\n#include "attend.cuh"\n#endif\nvoid f(float *x) {\n#ifdef CUDNN\n ‸attend(x);\n#endif\n#if 0\n int attend;\n#endif\n}'
    found = project.open(text, ATTENTION).ask("references", context={"includeDeclaration": True})
    assert project.places(found) == ["attend.cu:2", "attend.cuh:1", "main.cu:6"]


def test_a_librarys_name_is_highlighted_in_them_too(project):
    found = project.open("void f() {\n ‸cudaFree(0);\n#if 0\n cudaFree(0);\n#endif\n}").ask(
        "documentHighlight"
    )
    assert [each["range"]["start"]["line"] for each in found] == [1, 3]


@pytest.mark.parametrize(
    ("method", "text", "line"),
    [
        (
            "definition",
            "struct S {\n int n; };\nint n;\n#ifdef OFF\nint f() { S s; return s.‸n; }\n#endif",
            2,
        ),
        ("declaration", "void g();\nvoid f() { ‸g(); }\nvoid g() {}", 1),
        ("declaration", "struct A {\n void m();\n};\nvoid A::‸m() {}", 2),
        ("declaration", "\nvoid g() {}\nvoid f() { ‸g(); }", 2),
        ("typeDefinition", "\nstruct S {};\nvoid f(const S *s[2]) { use(‸s); }", 2),
        ("typeDefinition", "struct S {};\ntypedef S T;\nT ‸make();", 2),
        ("typeDefinition", "\nstruct S {};\nS *make();\nvoid f() { auto ‸s = make(); }", 2),
        ("typeDefinition", "\nenum E { A };\nstruct S { E e; };\nint f(S s) { return s.‸e; }", 2),
        ("typeDefinition", "void f(int ‸n) {}", None),
    ],
)
def test_other_ways_to_go(project, method, text, line):
    assert project.places(project.open(text).ask(method)) == [f"main.cu:{line}"] * bool(line)


def calls(project, direction):
    [item] = project.ask("prepareCallHierarchy")
    found = project.client.request(f"callHierarchy/{direction}Calls", {"item": item})
    return {
        (project.name(other["uri"]), other["name"]): [
            each["start"]["line"] + 1 for each in call["fromRanges"]
        ]
        for call in found
        for other in [call.get("from") or call["to"]]
    }


def test_launches_count_as_calls(project):
    text = f"{LAUNCH}#define GO scale<<<1, 1>>>(0)\nstruct S {{\n void m() {{ GO;\n auto k = &scale; }} }};"
    assert calls(project.open(text, TWO_PROGRAMS, "a/main.cu"), "incoming") == {
        ("a/main.cu", "run"): [2],
        ("a/main.cu", "S::m"): [5, 6],
        ("a/other.cu", "again"): [2],
    }


def test_outgoing_calls_lead_to_definitions_from_every_branch(project):
    text = '#include "scale.cuh"\nvoid g() {}\nvoid h() {}\nvoid ‸f() {\n scale<<<1, 1>>>(0);\n use(h);\n#ifdef OFF\n g();\n#endif\n}\nvoid e() { h(); }'
    found = calls(project.open(text, TWO_PROGRAMS, "a/main.cu"), "outgoing")
    assert found == {("a/scale.cu", "scale"): [5], ("a/main.cu", "g"): [8]}


def test_only_functions_have_a_call_hierarchy(project):
    assert project.open("void f(int n) { ‸n++; }").ask("prepareCallHierarchy") is None
