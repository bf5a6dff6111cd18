"""Extreme input costs only itself, and past a limit there is a message."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_ls.syntax import limits, parser, reader
from cuda_ls.text.source import MAX_FILE_BYTES
from tests.support import workspace_for

FIRST, LAST = "void first() { cudaSetDevice(0); }\n", "\nvoid last() { cudaSetDevice(1); }\n"
N = 10_000


def function(text):
    return f"void f(int n, int *p) {{\n{text}\n}}\n"


def doubling(times, leaf="x"):
    return f"#define M0 {leaf}\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(times))


def check(folder, text, files=None):
    """The errors, and which of the mistakes before and after the text are found."""
    (folder / ".git").mkdir()
    for name, content in {"a.cu": FIRST + text + LAST, **(files or {})}.items():
        (folder / name).write_text(content)
    report = workspace_for(folder, "--select unchecked-call,syntax-error").check(str(folder / "a.cu"))
    source = report.sources[report.path]
    lines = [source.line_text(source.line_of(each.span.start)) for each in report.findings]
    return report.errors, [
        name for name in ("first", "last") if any(f"void {name}()" in line for line in lines)
    ]


WITHIN = {
    "brackets at the limit": function("n = " + "(" * 490 + "1" + ")" * 490 + ";"),
    "nested templates": "A" + "<A" * 2000 + ">" * 2000 + " a;",
    "a chain of else if": function("if (n) n++; else " * 2000 + "n++;"),
    "a long sum": function("n = " + "n + " * N + "1;"),
    "stray braces": "}\n" * N,
    "a table of 5 MB": "const float t[][2] = {\n" + "{1.000000000005f, -0x1F0000000},\n" * 155_000 + "};",
    "a line of 1 MB": function(f"n += p[{'1' * 9}] * {'n' * 2000}; " * 500),
    "a word of 1 MB": function("A" * 10**6 + ";"),
    "white space": function("n++;" + "\n" * 100_000 + " " * 100_000 + "n++;"),
    "a number of 100,000 digits": function(f"cudaFree(p + {'9' * 10**5} + 0x{'f' * 10**5});"),
    "quotes in a directive": "#define A " + '\\"' * 100_000,
    "a macro that changes 2,000 times": function("".join(f"#undef M\n#define M {n}\nn = M;\n" for n in range(2000))),
    "nested #if": "#if 1\n" * N + "#define A\n" * N + "#endif\n" * N,
    "a deep condition": "#if " + "(" * 5 * N + "1" + ")" * 5 * N + "\n#endif\n#if 1 << 99999999999\n#endif",
    "a condition that doubles": doubling(30, "1 +") + "#if M30 1\n#endif\n" * 10,
    "a cycle of guarded includes": '#ifndef AGAIN\n#define AGAIN\n#include "a.cu"\n#endif',
    "a cycle under an unknown condition": '#include "missing.h"\n#if MORE\n#include "a.cu"\n#endif',
    "includes that are no files": f'#include "{os.devnull}"\n#include "{"a" * 5000}"\n#include ""\n#include "."\n#include <',
    "a recursive class template": "template <int N> struct R { R<N + 1> r; static const int v = R<N + 1>::v + R<N + 2>::v; }; void g() { cudaFree(sizeof(R<0>) + R<0>::v); }",
    "a recursive function template": "template <class T> struct W {}; template <class T> void r(T t) { r(W<T>()); r(&t); } void g() { r(1); }",
    "recursive calls": "constexpr int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); } void a(); void b() { a(); } void a() { b(); cudaFree(fib(60)); }",
    "a long chain of calls": "".join(f"void f{n}(int *p) {{ f{n + 1}(p); f{n + 1}(p); }}\n" for n in range(300)),
    "comments before one statement": "// cuda-ls: ignore[memory-leak]\n" * N + "int y;",
    "recursive conversions": "struct B; struct A { A(const A &) {} A(B) {} }; struct B { B(A) {} }; int g(int x = g()) { return x; } void h() { A a = 1; g(); }",
    "recursive types": "struct S { S s; S *next; }; typedef A B; typedef B A; void g(S s, A a) { cudaFree(sizeof(S) + sizeof(A)); }",
    "structs that double": "struct S0 { int a; };" + "".join(f"struct S{n + 1} {{ S{n} a, b; }};" for n in range(40)) + function("S40 s, t = s; cudaFree(sizeof t);"),
}  # fmt: skip


@pytest.mark.parametrize("name", WITHIN)
def test_within_the_limits_the_rest_is_checked_in_silence(tmp_path, name):
    assert check(tmp_path, WITHIN[name]) == ([], ["first", "last"])


def test_a_thousand_unclosed_functions_are_named_and_the_rest_is_checked(tmp_path):
    errors, found = check(tmp_path, "void g() {\n" * 1000)
    assert errors and all("`g` is only partly checked" in error for error in errors)
    assert found == ["first", "last"]


PAST = {
    "parentheses": ("int x = " + "(" * N + "1" + ")" * N + ";", "brackets nest more than 500 deep"),
    "braces": ("void f() " + "{" * N + "}" * N, "brackets nest"),
    "namespaces": ("namespace a {\n" * N + "}\n" * N, "brackets nest"),
    "unclosed attributes": (function("[[ __align__(" * N), "brackets nest"),
    "unclosed macro calls": ("#define I(x) x\n" + function("I(" * N), "brackets nest"),
    "brackets from macros": (doubling(10, "(") + "int y = M10;", "brackets nest"),
    "mismatched brackets": (function("(] " * N), "have no partner"),
    "macros that double": (doubling(30) + "int y = M30;", "macros expand to more than 400,000 tokens"),
    "arguments that double": ("#define D(x) x x\nint y = " + "D(" * 30 + "1" + ")" * 30 + ";", "macros expand"),
    "a name that doubles": ("#define C(a) a##a\n#define D(a) C(a)\nint y = " + "D(" * 40 + "x" + ")" * 40 + ";", "macros expand"),
    "a long string that doubles": (doubling(14, f'"{"a" * 100_000}"') + "char *y = M14;", "macros expand"),
    "a chain of macros": ("".join(f"#define M{n} M{n + 1}\n" for n in range(300)) + "int y = M0;", "macros nest more than 200 deep"),
    "a long declaration": (function("n++;" * 510_000), "longer than 2,000,000 characters"),
    "an include of itself": ('#include "a.cu"\n#include "a.cu"', "a.cu includes itself"),
}  # fmt: skip


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_one_declaration_gets_a_message(tmp_path, name):
    text, says = PAST[name]
    errors, found = check(tmp_path, text)
    assert len(errors) == 1 and re.search(rf"a\.cu:\d+: not checked, because .*{says}", errors[0])
    assert found == ["first", "last"]


@pytest.mark.parametrize(("headers", "says"), [
    ({f"h{n}.h": f'#include "h{n + 1}.h"' for n in range(300)}, "includes nest more than 200 deep"),
    ({f"h{n}.h": f'#include "h{n + 1}.h"\n' * 2 for n in range(30)}, "is included more than 200 times"),
    ({"h0.h": '#include "h1.h"', "h1.h": '#include "h0.h"'}, "h0.h includes itself"),
])  # fmt: skip
def test_includes_past_a_limit_are_named_at_the_files_own_line(tmp_path, headers, says):
    (error,), found = check(tmp_path, '#include "h0.h"', headers)
    assert "a.cu:2: not checked" in error and says in error
    assert found == ["first", "last"]


def test_many_large_expansions_share_one_allowance(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_TOKENS_OF_A_UNIT", 30_000)
    text = doubling(12, "+ 1") + "".join(f"int y{n} = M12;\n" for n in range(5)) + "int small = M3;"
    errors, found = check(tmp_path, text)
    assert [error.endswith("tokens in all") for error in errors] == [True] * 3
    assert found == ["first", "last"]


def test_text_that_is_no_program_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_UNPARSED", 2000)
    errors, found = check(tmp_path, "".join(random.Random(1).choices("abc ABC_<>;,.*&=+-\n:12", k=100_000)))
    assert len(errors) == 1 and "before this line do not parse" in errors[0]
    assert found == ["first"]


def test_a_slow_parse_is_cancelled_and_the_next_one_is_right(tmp_path, monkeypatch):
    monkeypatch.setattr(parser, "PARSE_SECONDS", -1)
    (error,), found = check(tmp_path, function("n++;" * 5000))
    assert "s to parse" in error and found == ["first", "last"]


def test_too_many_declarations(tmp_path):
    (error,), _ = check(tmp_path, "int a;" * limits.MAX_DECLARATIONS)
    assert "more than 50,000 declarations" in error


@pytest.mark.parametrize("opening", ["/* a ", 'R"a( '])
def test_thousands_of_unclosed_comments_or_raw_strings_are_one_finding(tmp_path, opening):
    (tmp_path / "a.cu").write_text(FIRST + opening * 100_000)
    report = workspace_for(tmp_path).check(str(tmp_path / "a.cu"))
    assert (report.errors, [each.rule for each in report.findings]) == (
        [],
        ["unchecked-call", "syntax-error"],
    )


def chain(length, callers_first):
    prototypes = "".join(f"void f{n}(int *p);" for n in range(length + 1))
    bodies = [f"void f{n}(int *p) {{ f{n + 1}(p); }}\n" for n in range(length)]
    return prototypes + "".join(bodies if callers_first else reversed(bodies))


@pytest.mark.parametrize("callers_first", [True, False])
@pytest.mark.parametrize(("length", "notices"), [(40, 0), (60, 1)])
def test_calls_that_nest_too_deep_get_one_notice(tmp_path, callers_first, length, notices):
    (tmp_path / "a.cu").write_text(chain(length, callers_first) + LAST)
    report = workspace_for(tmp_path).check(str(tmp_path / "a.cu"))
    assert (report.errors, [each.rule for each in report.findings]) == ([], ["unchecked-call"])
    assert [each.split(": ")[-1][:28] for each in report.notices] == [
        "calls nest more than 48 deep"
    ] * notices


DEEPEST = {
    "blocks within calls": "".join(f"void f{n + 1}(int *p);void f{n}(int *p) {'{' * 480} f{n + 1}(p); {'}' * 480}\n" for n in range(50)),
    "a list that is followed": "struct S { S *next; int a; }; int g(S *p) {" + "p = p->next;" * 30_000 + "return p->a; } void h(S *p) { cudaFree(p + g(p)); }",
    "a condition": "#if " + "!" * 10**6 + "1\n#endif\n",
    "a qualified name": "int y = " + "a::" * 100_000 + "b;",
    "a declarator": "void g(int " + "*" * 100_000 + "p) { cudaFree(p); }",
}  # fmt: skip


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory")
@pytest.mark.parametrize("name", DEEPEST)
def test_deep_recursion_costs_no_other_file(tmp_path, name):
    (tmp_path / "a.cu").write_text(DEEPEST[name])
    (tmp_path / "b.cu").write_text(FIRST)
    done = check_under_caps(tmp_path)
    assert done.returncode in (1, 2) and "b.cu:1:" in done.stdout
    assert "internal error" not in done.stderr and "Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory")
@pytest.mark.parametrize("kilobytes", [130_000, 200_000])
def test_running_out_of_memory_costs_only_its_file(tmp_path, kilobytes):
    doubling_calls = "".join(f"void f{n}(int *p) {{ f{n + 1}(p); f{n + 1}(p); }}\n" for n in range(3000))
    (tmp_path / "a.cu").write_text(doubling_calls)
    (tmp_path / "b.cu").write_text(FIRST)
    done = check_under_caps(tmp_path, kilobytes)
    assert "a.cu: not checked, because memory ran out" in done.stderr and "b.cu:1:" in done.stdout


def check_under_caps(folder, kilobytes=600_000):
    capped = ["sh", "-c", f'ulimit -v {kilobytes}; ulimit -t 100; exec "$@"', "sh", sys.executable]
    command = [*capped, "-m", "cuda_ls", "check", "-j1", "--format=concise", folder]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory")
def test_under_a_cap_on_memory_extreme_code_costs_only_its_declaration(tmp_path):
    within = ["a table of 5 MB", "a line of 1 MB", "a recursive class template", "a recursive function template", "recursive calls"]  # fmt: skip
    past = ["parentheses", "macros that double", "an include of itself"]
    for name, text in (
        {name: WITHIN[name] for name in within} | {name: PAST[name][0] for name in past}
    ).items():
        (tmp_path / name / ".git").mkdir(parents=True)
        (tmp_path / name / "a.cu").write_text(text + LAST)
    done = check_under_caps(tmp_path)
    messages = [re.search(r"([^/]+)/a.cu:\d+: not checked", line)[1] for line in done.stderr.splitlines()]
    assert (done.returncode, messages) == (2, sorted(past))
    found = set(re.findall(r"([^/\n]+)/a.cu:.*`cudaSetDevice`", done.stdout))
    assert found == {*within, *past}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory, and makes links and a named pipe")
def test_under_a_cap_on_memory_each_bad_file_is_named_and_the_good_one_is_checked(tmp_path):
    noise = random.Random(1).randbytes(10**6)
    files = {
        "bytes.cu": (noise, "NUL bytes"),
        "no_nul.cu": (noise.replace(b"\0", b""), "control characters"),
        "huge.cu": (b" " * (MAX_FILE_BYTES + 1), "larger than the limit"),
        "wide.cu": (FIRST.encode("utf-16-le"), "UTF-16"),
        "macros.cu": (PAST["a long string that doubles"][0].encode(), "macros expand"),
    }
    for name, (data, _) in files.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "good.cu").write_text(
        f'#include "loop.h"\n#include "pipe.h"\n#include "up/up/good.h"\n{FIRST}'
    )
    (tmp_path / ".git").mkdir()
    for name, target in {
        "loop.h": "loop.h",
        "loop.cu": "loop.cu",
        "up": ".",
        "build": "build",
        "Makefile": "Makefile",
    }.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "pipe.h")
    done = check_under_caps(tmp_path)
    assert done.returncode == 2 and "good.cu:4:" in done.stdout
    messages = done.stderr.splitlines()
    assert len(messages) == len(files)
    assert all(any(name in line and says in line for line in messages) for name, (_, says) in files.items())


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text("utf-8")
    stated = set(re.findall(r"\d[\d,]*\d|\d", page))
    assert {f"{value:,}" for name, value in vars(limits).items() if name.isupper()} <= stated
