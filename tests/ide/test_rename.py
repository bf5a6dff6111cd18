"""`«»` marks every name that must change."""

import re

import pytest

from benchmarks.ide_client import Client, RefusedError, offset_of
from tests.ide.conftest import Project, capable


def renamed(project, files, new_name="fresh"):
    (name, text), *others = ((name, re.sub("[«»]", "", text)) for name, text in files.items())
    edit = project.open(text, dict(others), name).ask("rename", newName=new_name)
    result = {name: project.text((project.root / name).as_uri()) for name in files}
    for change in edit["documentChanges"]:
        name = project.name(change["textDocument"]["uri"])
        for each in reversed(change["edits"]):
            start, end = (offset_of(result[name], each["range"][side]) for side in ("start", "end"))
            result[name] = result[name][:start] + each["newText"] + result[name][end:]
    return result


@pytest.mark.parametrize(
    "files",
    [
        'int n;\nvoid f(S s) { int «‸n» = sizeof(«n»); { int n; n++; } printf("n", «n», s.n, ::n); /* n */ }',
        "void f(int «‸n») { auto l = [«n»](int m) { return «n» + m; }; return; «n»++; }",
        "#define CHECK(n) if (n) abort()\nvoid f(int «‸n») { CHECK(«n»); }",
        "#define AT(i) «data»[i]\nvoid f(int *«‸data») { AT(0) = 1; }",
        "template <class «‸T»> «T» f(«T» a) { return («T»)a; }\ntemplate <class T> T g();",
        "struct «‸S»;\nstruct «S» { «S»(); ~«S»(); «S» *next; };\n«S»::«S»() {}\n«S» make() { struct «S» s; return «S»(); }",
        "struct A { int «‸x»; A() : «x»(0) {} int f() { return «x» + this->«x»; } };\nstruct B { int x, fresh; };\n__global__ void k(A a, B b) { a.«x» = b.x + threadIdx.x; }",
        "template <class T> __global__ void «‸k»(T *) {}\ntemplate __global__ void «k»<int>(int *);\nvoid f(float *p) { «k»<<<1, 1>>>(p); use(«k»<int>); }",
        "void «g»(int) {}\nvoid «g»(float) {}\nvoid f() { «‸g»(1); }",
        "enum E { «‸A», B = «A» + 1 };\nint f(E e) { switch (e) { case «A»: return E::«A»; } }",
        "typedef struct { int a; } «‸Pair»;\n«Pair» p[sizeof(«Pair»)];",
        "#define «‸TILE» 8\n#define AREA («TILE» * «TILE»)\n#if «TILE» > 9\nint a[«TILE»];\n#endif\nint b[AREA];",
        "/* 😀 */ int «‸é»;\r\nint f() { /* 😀 */ return «é»; }\r\n",
        "void «‸g»() {}\nvoid f(S s) {\n#ifdef DEBUG\n «g»(); s.g(); { int g; g++; }\n#endif\n}",
        "#if 0\nint «‸n»;\nint f() { return «n»; }\n#endif\nvoid g(int n) {}",
        "#if A\nint «n»;\n#elif B\n#ifndef __CUDACC__\nlong «n»;\n#endif\n#else\nchar «‸n»;\n#endif\nnamespace o {\n#if A\nint n;\n#endif\n}",
        "void f() {\n#ifdef A\n int «‸n» = 1;\n#else\n int «n» = 2;\n#endif\n use(«n»); }",
        "struct A {\n#ifdef WIDE\n long «n»;\n#else\n int «‸n»;\n#endif\n};\nstruct B {\n#ifdef WIDE\n int n;\n#endif\n};",
        "#ifdef A\nstruct S { int «n»; };\n#endif\nstruct T { int n; };\n#if defined(A)\nint f(S s, T t) { return s.«‸n» + t.n; }\n#endif",
        '#define LOG printf("%d", «n»)\nvoid f(int «‸n») {\n#ifdef DEBUG\nLOG;\n#endif\n}',
        "void «‸g»() {}\n#ifdef DEBUG\n#define TRACE «g»()\n#else\n#define TRACE\n#endif\nvoid f() { TRACE; }",
        '#include "absent.h"\n#ifdef A\ntypedef float «real»;\n#else\ntypedef double «real»;\n#endif\n«‸real» x;',
        '#include "absent.h"\nenum { «‸A», B };\n#ifdef X\n#define MODE «A»\n#else\n#define MODE B\n#endif\nint mode = MODE;',
        "#ifdef A\n#define «‸N» 1\nint a[«N»];\n#endif",
        "template <class T> struct P { static constexpr size_t «‸size» = 16 / sizeof(T); };\ntemplate <class V> int f(V v) { return v.size() + P<V>::«size»; }",
        "struct A { virtual void «m»() = 0; };\nstruct B : A { void «‸m»() {} };\nstruct C : A {};\nstruct D : C { void «m»() override {} };\nstruct E { void m(); };\nvoid f(A *a, D d, E e) { a->«m»(); d.«m»(); e.m(); }",
        "struct A { void m(); };\nstruct B : A { void «‸m»() { A::m(); } };",
        {
            "mode.h": "enum { «FAST», SLOW };\n#ifdef QUICK\n#define MODE «‸FAST»\n#else\n#define MODE SLOW\n#endif",
            "use.h": "int mode = MODE;",
            "main.cu": '#include "mode.h"\n#include "use.h"',
        },
        {
            "main.cu": '#ifdef FAST\n#include "fast.cuh"\n#else\n#include "slow.cuh"\n#endif\nvoid f() { «‸step»(); }',
            "fast.cuh": "inline void «step»() {}",
            "slow.cuh": "inline void «step»() {}",
        },
        {
            "a/main.cpp": 'extern "C" void «run»(int);\nint main() { «‸run»(1); }',
            "a/run.cu": 'extern "C" void «run»(int n) {}',
            "b/main.cu": "void run(int) {}\nint main() { run(1); }",
        },
        {"a.cu": "void «‸g»(int) {}", "b.cu": "void «g»(int);\nvoid «g»(int a, int) { «g»(a); }"},
        {
            "k.cuh": "extern __constant__ float «‸gain»;\n",
            "a.cu": '#include "k.cuh"\n__constant__ float «gain»;\n#include "part.cuh"',
            "part.cuh": "__device__ float f() { return «gain»; }",
            "b.cu": '#include "k.cuh"\nvoid f(float gain) { use(gain, ::«gain»); }',
        },
    ],
)  # fmt: skip
def test_renamed(project, files):
    files = {"main.cu": files} if isinstance(files, str) else files
    assert renamed(project, files) == {name: re.sub("«.*?»", "fresh", text) for name, text in files.items()}


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ("void f() { ‸cudaFree(0); }", "no declaration"),
        ("int ‸main() {}", "calls it by that name"),
        ("void ‸g();\nvoid f() { g(); }", "definition is not in the project"),
        ("void ‸g() {}\n#define LATER g()", "main.cu:2, in a macro"),
        ("#define AT n\nvoid f(int ‸n) { AT; }\nvoid g(int n) { AT; }", "also stands for something else"),
        ("#define AT n\nvoid f(int ‸n) { AT; }\n#ifdef DEBUG\nvoid g(int n) { AT; }\n#endif", "also stands for something else"),
        ("void f(int ‸n) {\n#pragma omp parallel shared(n)\n{ g(); }\n}", "in a directive"),
        ("void ‸run_a() {}\n#define RUN(x) run_##x()\nvoid f() { RUN(a); }", "pastes"),
        ({"k.h": "void ‸run_a() {}\n#define RUN(x) run_##x()", "b.cu": '#include "k.h"\nvoid f() { RUN(a); }'}, "pastes"),
        ("struct A { int ‸n; };\ntemplate <class T> int f(T t) { return t.n; }", "at main.cu:2 is not known"),
        ('extern "C" __global__ void ‸k() {}\nvoid f() { cuModuleGetFunction(&g, m, "k"); }', "look it up by name"),
        ("#ifndef N\n#define ‸N 4\n#endif\nint a[N];", "`-D`"),
        ("#define ‸NOMINMAX\n#include <windows.h>", "meant for a library"),
        ("__device__ double ‸atomicAdd(double *, double) { return 0; }", "a library has that name"),
        ("void f(int ‸n) { int fresh; }", "`fresh` is already used at main.cu:1"),
        ("#define fresh 1\nvoid f(int ‸n) {}", "`fresh` is a macro"),
        ("struct A { int ‸n; void m(int fresh) { n = fresh; } };", "already used"),
        ({"main.cu": '#include "h.h"\nint ‸n;', "h.h": "void fresh();"}, "already used at h.h:1"),
        ("struct A { virtual void ‸m(); };\nstruct B : A { void m(); void fresh(); };", "already used at main.cu:2"),
        ("struct B : Unseen { void ‸m() {} };", "may override"),
        ("// ‸n", "no name here"),
    ],
)  # fmt: skip
def test_refused(project, files, reason):
    with pytest.raises(RefusedError, match=re.escape(reason)) as refusal:
        renamed(project, {"main.cu": files} if isinstance(files, str) else files)
    assert refusal.value.code == -32803


@pytest.fixture(scope="module")
def confirming():
    capabilities = capable()
    capabilities["workspace"]["workspaceEdit"]["changeAnnotationSupport"] = {}
    with Client() as client:
        yield client.start(None, capabilities)


@pytest.mark.parametrize(
    ("text", "lines", "reason"),
    [
        ("void ‸g() {}\n#define LATER g()", {0: False, 1: True}, "main.cu:2, in a macro"),
        ("struct A { int ‸n; };\ntemplate <class T> int f(T t) { return t.n; }", {0: False, 1: True}, "not known"),
        ('extern "C" __global__ void ‸k() {}\nvoid f() { find("k"); }', {0: False, 1: True}, "by name"),
        ("#ifndef N\n#define ‸N 4\n#endif\nint a[N];", {0: True, 1: True, 3: True}, "`-D`"),
        ("void g() {}\n#define LATER ‸g()", {0: False, 1: True}, "main.cu:2, in a macro"),
        ("struct A { int *‸begin(); };", {0: True}, "may call it by that name"),
    ],
)  # fmt: skip
def test_doubtful_edits_are_offered_for_confirmation(confirming, tmp_path, text, lines, reason):
    project = Project(confirming, tmp_path).open(text)
    edit = project.ask("rename", newName="fresh")
    [(id, annotation)] = edit["changeAnnotations"].items()
    assert annotation["needsConfirmation"] and reason in annotation["description"]
    edits = edit["documentChanges"][0]["edits"]
    assert {each["range"]["start"]["line"]: each.get("annotationId") == id for each in edits} == lines
    assert {project.covered(each["range"]) for each in edits} == {re.search(r"‸(\w+)", text)[1]}


@pytest.mark.parametrize("name", ["", "2x", "a b", "class", "printf"])
def test_bad_new_names(project, name):
    with pytest.raises(RefusedError, match=r"not a valid name|a library's name"):
        renamed(project, {"main.cu": "int ‸n;"}, name)


def test_preparing_gives_the_name_and_edits_carry_the_version(project):
    project.open("int cou‸nt;")
    assert project.covered(project.ask("prepareRename")) == "count"
    project.client.replace(project.uri, 10, 10, "\n")
    assert project.ask("rename", newName="n")["documentChanges"][0]["textDocument"]["version"] == 2


CALLER = "int scale(int);\nint f() { return ‸scale(1); }\n"


@pytest.mark.parametrize("codec", ["gbk", "shift_jis", "big5"])
def test_a_closed_file_whose_columns_depend_on_its_encoding_is_refused(project, codec):
    project.open(CALLER, {"b.cu": "/* 位置計算 */ int scale(int n) { return n; }\n".encode(codec)})
    with pytest.raises(RefusedError, match=r"b\.cu is not UTF-8.* line 1 "):
        project.ask("rename", newName="fresh")

    path = project.root / "b.cu"
    uri = project.client.open(path, path.read_bytes().decode(codec))
    changes = project.ask("rename", newName="fresh")["documentChanges"]
    [[edit]] = [change["edits"] for change in changes if change["textDocument"]["uri"] == uri]
    assert project.covered(edit["range"], uri) == "scale"


def test_a_closed_gbk_file_is_renamed_where_only_ascii_precedes_the_name(project):
    text = "// 计算位置\nint scale(int n) { return n; } // 计算\n"
    project.open(CALLER, {"b.cu": text.encode("gbk")})
    [edit] = project.ask("rename", newName="fresh")["documentChanges"][0]["edits"]
    assert text[offset_of(text, edit["range"]["start"]) : offset_of(text, edit["range"]["end"])] == "scale"
