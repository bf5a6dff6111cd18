import pytest

from tests.support import check_text

# The sizes are those that nvcc gives on 64-bit Linux; tests/nvcc confirms them.
LAYOUTS = [
    ("struct S { char c; double d; short s; };", 24),
    ("struct S { float3 a; char c; };", 16),
    ("struct S { char c; float4 v; };", 32),
    ("struct __align__(16) S { int a; };", 16),
    ("union S { char c[9]; int i; };", 12),
    ("struct B { int a; }; struct S : B { int *p; static int n; void f(); };", 16),
    ("template <class T, int N = 3> struct V { T v[N * 2]; }; typedef V<short> S;", 12),
    (
        "template <class T> struct W { typedef T type; }; template <> struct W<char> { typedef long type; }; using S = W<char>::type;",
        8,
    ),
    (
        "enum { A = 2, B }; enum class E : char { X }; namespace n { struct S { E e[B]; }; } using namespace n;",
        3,
    ),
    ("constexpr int twice(int n) { return 2 * n; } typedef struct { dim3 d[twice(2)]; } S;", 48),
    ("struct S { int a : 3, b : 30; };", 8),
    ("struct S { virtual void f(); int a; };", 16),
]
UNKNOWN = [
    "struct B { int a; }; struct S : virtual B {};",
    "#pragma pack(1)\nstruct S { char c; int i; };",
    "struct S { Unseen u; };",
]


@pytest.mark.parametrize(("text", "size"), LAYOUTS + [(text, None) for text in UNKNOWN])
def test_sizes(tmp_path, text, size):
    report = check_text(
        tmp_path, f"{text}\nchar one[3]; int f() {{ return cudaMemset(one, 0, 2 * sizeof(S)); }}"
    )[1]
    assert [each.message.split()[0] for each in report.findings] == ([str(2 * size)] if size else [])
