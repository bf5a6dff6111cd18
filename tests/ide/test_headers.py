"""The index of installed headers, on a made-up toolkit and environment."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmarks.ide_client import SERVER, Client
from cuda_ls.ide.headers import indexing
from cuda_ls.ide.headers.indexing import HeaderIndexing
from cuda_ls.ide.index.header_tables import HeaderCatalog
from cuda_ls.workspace.installed import include_folders
from tests.ide.conftest import Project, capable


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def catalog_of(root, text, others=None):
    write(root, {"lib.h": text, **(others or {})})
    [header], _, index = HeaderIndexing((str(root), str(root / "next")), [str(root / "lib.h")], {}).plan()
    return HeaderCatalog(index(header).tables)


def symbol_of(root, text, name, others=None):
    scope, _, plain = name.rpartition("::")
    return catalog_of(root, text, others).members(scope).get(plain)


@pytest.mark.parametrize(
    ("text", "name", "kind", "type", "label"),
    [
        ('#define API __attribute__((visibility("default")))\nextern "C" {\nAPI int *f(void) noexcept(true);\n}', "f", "function", "int *", "int * f()"),
        ("template <class T, bool = ok<T>{}> auto f(T a, pair<T, T> b = {}) -> T { return {}; }", "f", "function", "T", "template <class T, bool = ok<T>{}> T f(T a, pair<T, T> b = {})"),
        ("#define OPEN namespace a { inline namespace v1 {\n#define SHUT } }\nOPEN int n; SHUT\nnamespace a::v1 { long m; }", "a::m", "variable", "long", "long m"),
        ("#define SHUT } using namespace __v1; }\nnamespace a { namespace __v1 { int n; SHUT", "a::n", "variable", "int", "int n"),
        ("#define BOTH(x) int x##_a() { return 0; } int x##_b();\nBOTH(f)", "f_b", "function", "int", "int f_b()"),
        ("struct S { S() : a{1}, b{2} {} int a, *b; static constexpr int (max)(); };", "S::b", "field", "int *", "int *b"),
        ("struct S { static constexpr int (max)(); };", "S::max", "method", "int", "int max()"),
        ("struct S { T &operator[](int i) const; };", "S::operator[]", "method", "T &", "T & operator[](int i) const"),
        ("typedef struct { union { int i; float f[2]; }; } U;", "U::f", "field", "float[2]", "float f[2]"),
        ("typedef enum { A = 1 << 2, B } E;", "A", "enumerator", "E", "A = 1 << 2"),
        ("enum class E : int { A, B };", "E::B", "enumerator", "E", "B"),
        ("typedef void (*Callback)(void *data);", "Callback", "alias", "", "typedef void (*Callback)(void *data)"),
        ("typedef struct S S;\nstruct S { int a; };", "S", "struct", "", "struct S"),
        ("class C { public: explicit C(int n); C(const C &) = delete; ~C(); };", "C", "struct", "", "C(int n)"),
        ("namespace n { using ::m::f; }", "n::f", "alias", "::m::f", "using ::m::f"),
        ("#define gemm gemm_v2", "gemm", "macro", "gemm_v2", "#define gemm gemm_v2"),
        ("#include <absent.h>\n#if __has_builtin(x) || defined(UNSEEN)\nint f(long);\n#else\nint f(int);\n#endif", "f", "function", "int", "int f(int)"),
    ],
)  # fmt: skip
def test_declarations(tmp_path, text, name, kind, type, label):
    symbol = symbol_of(tmp_path, text, name)
    assert (symbol.kind, symbol.type, [each.label for each in symbol.signatures]) == (kind, type, [label])


@pytest.mark.parametrize(
    ("text", "scope", "names"),
    [
        ("class C { int a; public: int b; protected: void c(); friend void d(); };", "C", ["b"]),
        ("namespace n { void __inner(); void f() { int local; } void C::m() {} }", "n", ["f"]),
        ("#ifndef G\n#define G\n#define A 1\n#undef A\n#define B 1\n#if 0\n#define B 2\n#endif\n#endif", "", ["B"]),
        ("enum class E { A };\nstruct Announced;", "", ["E"]),
        ("template <class T> struct S;\ntemplate <> struct S<int> { int a; };\ntemplate <> struct S<long> { int b; };", "S", ["a", "b"]),
        ("} }\nint a;\nstruct S { int (", "", ["a", "S"]),
    ],
)  # fmt: skip
def test_only_what_users_can_name(tmp_path, text, scope, names):
    assert list(catalog_of(tmp_path, text).members(scope)) == names


def test_overloads_sides_and_templates(tmp_path):
    text = "#define __device__ __attribute__((device))\ntemplate <class T, int N = 2> struct S;\ntemplate <> struct S<int> : public B<int> {};\n__device__ int d();\nint f(int);\n#include_next <lib.h>"
    members = catalog_of(tmp_path, text, {"next/lib.h": "__device__ int f(float);"}).members("")
    assert (members["S"].template, members["S"].bases, members["d"].side) == (
        ("T", "N"),
        ("B<int>",),
        "device",
    )
    assert ({each.parameters for each in members["f"].signatures}, members["f"].side) == ({("int",), ("float",)}, "both")  # fmt: skip


@pytest.mark.parametrize(
    ("text", "documentation"),
    [
        ("/**\r\n * \\brief Frees \\p p\r\n *\r\n * \\param p - Pointer\r\n * \\sa ::g\r\n */\r\n\r\nint f(void *p);", "Frees `p`\n\n- `p` Pointer"),
        ("int a; // of a\n// One\n// two\ntemplate <class A, class B>\nint f();", "One two"),
        ("enum { e, /**< of e */\n f /**< of f */ };", "of f"),
        ("// A section\n\nint f();", ""),
        ("/** Of a */\nint a;\nint f();", ""),
        ("/** \\addtogroup all */\nint f();", ""),
        ("/// [a](b) <img src=c>\nint f();", "\\[a\\]\\(b\\) \\<img src\\=c\\>"),
    ],
)  # fmt: skip
def test_comments(tmp_path, text, documentation):
    assert symbol_of(tmp_path, text, "f").documentation == documentation


def test_the_cache_keeps_what_has_not_changed(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_LS_NO_CACHE")
    monkeypatch.setenv("CUDA_LS_CACHE_DIR", str(tmp_path / "cache"))
    read, symbols_of = [], indexing.symbols_of
    monkeypatch.setattr(indexing, "symbols_of", lambda file, *rest: read.append(Path(file.source.path).name) or symbols_of(file, *rest))  # fmt: skip
    inner = {"inner.h": "inline namespace v1 { int kept; }"}
    catalog_of(tmp_path, '#include "inner.h"\nint old;', inner)
    assert list(catalog_of(tmp_path, '#include "inner.h"\nnamespace v1 { int newer; }').members("")) == ["kept", "newer"]  # fmt: skip
    assert read == ["inner.h", "lib.h", "lib.h"]


SITE = ".venv/lib/python3.12/site-packages"
TOOLKIT = {
    "include/cuda_runtime.h": "struct Info { int sms; };\n/** \\brief Asks the card. */\nInfo cudaAskCard(int device);\nint cudaMalloc(void **, size_t);",
    "include/cccl/thrust/rare.h": "namespace thrust { void rare_sort(); }",
}
ENVIRONMENT = {
    ".venv/pyvenv.cfg": "",
    ".venv/bin/python": '#!/bin/sh\n: > "$0.ran"\n',
    f"{SITE}/torch/include/ATen/ATen.h": "namespace at {\nstruct Rare { Rare twice(int times); int é; };\n}",
    f"{SITE}/nvidia/cu13/include/cusparse.h": "int cusparseRare();",
}


def test_the_order_of_the_folders(tmp_path, monkeypatch):
    write(tmp_path / "kit", TOOLKIT)
    write(tmp_path, {**ENVIRONMENT, "conda/conda-meta/history": "", "conda/include/a.h": ""})
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "kit"))
    own = [Path(each) for each in include_folders(str(tmp_path), [str(tmp_path / "cutlass")])]
    assert [each.relative_to(tmp_path).as_posix() for each in own if each.is_relative_to(tmp_path)] == [
        "cutlass",
        "kit/include",
        "kit/include/cccl",
        f"{SITE}/nvidia/cu13/include",
        f"{SITE}/torch/include",
        "conda/include",
    ]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    root = tmp_path_factory.mktemp("machine")
    write(root / "kit", TOOLKIT)
    environment = os.environ | {"CUDA_HOME": str(root / "kit"), "PATH": os.path.dirname(sys.executable)}
    with Client(SERVER, env=environment) as client:
        project = Project(client.start(None, capable(), detectMachine=True, toolkit="13.0"), root / "project")
        project.write(ENVIRONMENT)
        (project.root / ".venv/bin/python").chmod(0o755)
        project.open(f"{INCLUDES}void f() {{ cusparseRare(1); cudaMalloc(0, 0); }}", name="first.cu")
        project.findings = client.diagnostics(project.uri)
        project.ask("semanticTokens/full")
        client.until(lambda: any(each["value"]["kind"] == "end" for each in client.sent("$/progress")))
        yield project


INCLUDES = "#include <thrust/rare.h>\n#include <ATen/ATen.h>\n#include <cusparse.h>\n"


@pytest.fixture
def installed(machine, request):
    return lambda text: machine.open(INCLUDES + text, name=f"{abs(hash(request.node.name))}.cu")


def test_findings_do_not_depend_on_them(machine):
    assert machine.findings
    assert machine.client.diagnostics((machine.root / "first.cu").as_uri()) == machine.findings
    assert not list(machine.root.parent.rglob("*.ran"))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("void f() { cudaAsk‸", "cudaAskCard"),
        ("void f() { thrust::rar‸", "rare_sort"),
        ("void f() { cudaAskCard(0).‸", "sms"),
        ("void f(at::Rare r) { auto s = r.twice(1); s.tw‸", "twice"),
    ],
)
def test_completion(installed, text, name):
    assert next(iter(installed(text).completions())) == name


def test_hover_and_signatures(installed):
    project = installed("void f() { cudaAsk‸Card(0); }")
    assert "Asks the card" in project.hover()
    project.cursor += len("Card(")
    assert project.ask("signatureHelp")["signatures"][0]["label"] == "Info cudaAskCard(int device)"


@pytest.mark.parametrize(
    ("method", "text", "header", "word"),
    [
        ("definition", "void f() { ‸cudaMalloc(0, 0); }", "cuda_runtime.h", "cudaMalloc"),
        ("declaration", "void f(at::Rare r) { r.‸twice(1); }", "ATen.h", "twice"),
        ("definition", "#include <thrust/‸rare.h>", "rare.h", ""),
        ("typeDefinition", "void f(at::Rare *‸r) {}", "ATen.h", "Rare"),
        ("typeDefinition", "void f() { auto ‸info = cudaAskCard(0); }", "cuda_runtime.h", "Info"),
        ("typeDefinition", "void f() { auto info = cudaAskCard(0); use(‸info); }", "cuda_runtime.h", "Info"),
    ],
)
def test_going_into_them(installed, method, text, header, word):
    project = installed(text)
    [place] = project.ask(method)
    assert (place["uri"].rpartition("/")[2], project.covered(place["range"], place["uri"])) == (header, word)


@pytest.mark.parametrize(
    ("text", "label", "result"),
    [
        ("#include <thrus‸", "thrust/", "#include <thrust/"),
        ("#include <thrust/‸>", "rare.h", "#include <thrust/rare.h>"),
        ('#include "first‸d.h" // own', "first.cuh", '#include "first.cuh" // own'),
    ],
)
def test_include_paths(machine, installed, text, label, result):
    machine.write({"first.cuh": ""})
    project = installed(text)
    first, item = next(iter(project.completions().items()))
    line, ends = text.replace("‸", ""), item["textEdit"]["range"]
    typed = (
        line[: ends["start"]["character"]] + item["textEdit"]["newText"] + line[ends["end"]["character"] :]
    )
    assert (first, typed) == (label, result)


def test_the_marks_of_an_include_start_no_other_completion(installed):
    context = {"triggerKind": 2, "triggerCharacter": "<"}
    assert installed("bool f(int a) { return a <‸").ask("completion", context=context) is None


def test_nothing_is_indexed_without_leave_to_look_at_the_machine(project):
    project.open("#include <cusparse.h>\n#include <cuspar‸", ENVIRONMENT)
    assert (project.completions(), project.ask("documentLink")) == ({}, [])


PIECES = """struct class enum union typedef using namespace template operator extern "C" public: friend const int S
a ( ) { } ; , < > = :: : * ~ [ ] -> ... /**c*/ //c\\n \\n#define\\tS( \\n#if\\t0\\n \\n#endif\\n __attribute__ 1"""


@given(st.lists(st.sampled_from(PIECES.split()), max_size=14))
@example(["enum", "::", "{"])
@example(["class", "{", "}", "*"])
@settings(max_examples=100)
def test_any_text_is_skimmed(tmp_path_factory, pieces):
    text = " ".join(pieces).replace("\\n", "\n").replace("\\t", " ")
    catalog = catalog_of(tmp_path_factory.getbasetemp() / "any", f"int first;\n{text};}}{text}{{}}")
    assert catalog.members("")["first"].type == "int"
    assert all(symbol.name for symbol in catalog.members("").values())
