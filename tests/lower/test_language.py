"""C++ that is lowered with nothing opaque, and runs to the right results."""

import pytest

from tests.lower.helpers import reported

CASES = {
    "a later variable hides nothing before it": (
        "const int n = 1; int main() { const int m = n + 1; auto f = [] { return n; }; const int n = 5; REPORT(m); REPORT(f()); REPORT(n); }",
        [2, 1, 5],
    ),
    "static locals": (
        "int next(int first) { static int count = first; static int calls; return count++ + 100 * calls++; } int main() { REPORT(next(5)); REPORT(next(9)); }",
        [5, 106],
    ),
    "globals and their initialisers": (
        'struct P { int a = 4, b; }; P p; int table[] = {1, 2, 3}; int &last = table[2]; char word[] = "a;\\n"; int main() { last++; REPORT(p.a + p.b); REPORT(table[2]); REPORT(word[1] + word[2]); }',
        [4, 4, 69],
    ),
    "an extern in a function": ("int g = 3; int main() { extern int g; REPORT(g); }", [3]),
    "a prototype in a function": ("int g() { return 3; } int main() { int g(); REPORT(g()); }", [3]),
    "braces left out": (
        "struct P { int a[2]; int b; }; int main() { P p[2] = {1, 2, 3, 4}; int m[][2] = {1, 2, 3}; REPORT(p[0].b); REPORT(p[1].a[0] + p[1].b); REPORT(sizeof(m)); }",
        [3, 4, 16],
    ),
    "designators": ("struct P { int a, b, c; }; int main() { P p = {.b = 2}; REPORT(p.a + 10 * p.b); }", [20]),
    "a string fills an array": ('int main() { char s[] = "ab", t[8] = {"c"}; REPORT(sizeof s + sizeof("xyz")); REPORT(t[0] + t[5]); }', [7, 99]),
    "anonymous members": ("struct V { union { struct { int x, y; }; int all[2]; }; V() : y(4) { x = 3; } }; int main() { V v; REPORT(v.all[0] * v.all[1]); }", [12]),
    "an anonymous union in a function": ("int main() { union { short s; char c[2]; }; s = 0x102; REPORT(c[1]); }", [1]),
    "a sign before a postfix step": ("int main() { int i = 1, a = -i++, b = (char)i--; REPORT(a * 100 + b * 10 + i); }", [-79]),
    "a variable in its own initialiser": ("struct N { N *next; int v; }; int main() { N n = {&n, 3}, *p = (N *)malloc(sizeof *p); *p = n; REPORT(p->next->next->v); }", [3]),
    "constructors that delegate": ("struct S { int a, b = 2; S(int a) : a(a) {} S() : S(7) { b++; } }; int main() { S s[2]; REPORT(s[1].a + s[1].b); }", [10]),
    "a defaulted constructor": ("struct S { int a; S() = default; S(int a) : a(a) {} }; int main() { S s{}; S t = 4; REPORT(s.a + t.a); }", [4]),
    "a member's own copy constructor and assignment": (
        "struct C { int n = 0; C() {} C(const C &o) : n(o.n + 1) {} void operator=(const C &o) { n = o.n + 10; } }; struct H { C c[2]; int k; }; int main() { H a; a.k = 5; H b = a; a = b; REPORT(b.c[1].n + b.k); REPORT(a.c[0].n); }",
        [6, 11],
    ),
    "a second base": (
        "struct A { int a = 1; }; struct B { int b = 2; int get() { return b; } }; struct C : A, B {}; int main() { C c, *none = nullptr; B *p = &c, *q = none; REPORT(p->get()); REPORT(static_cast<C *>(p)->a); REPORT(q == nullptr); }",
        [2, 1, 1],
    ),
    "virtual functions": (
        "struct A { virtual int f() { return 0; } virtual int g() { return 1; } int h() { return f() + g(); } }; struct B : A { int f() override { return 10; } int g() { return A::g() + 1; } }; int main() { A *a = new B; REPORT(a->h()); delete a; }",
        [12],
    ),
    "reference members": ("struct R { int &r; R(int &r) : r(r) {} }; struct Q { const int &r; }; int main() { int x = 1; R r(x); Q q{x}; r.r = 5; REPORT(q.r); }", [5]),
    "a mutable member": ("struct S { mutable int n; int f() const { return ++n; } }; int main() { const S s{1}; REPORT(s.f()); }", [2]),
    "operators": (
        "struct V { int x; V operator-() const { return {-x}; } int &operator[](int) { return x; } V operator++(int) { return {x++}; } V *operator->() { return this; } }; V operator*(int k, V v) { return {k * v.x}; } int main() { V v{2}; v[0] += 1; REPORT((2 * -v++).x); REPORT(v->x); }",
        [-6, 4],
    ),
    "a friend": ("struct V { int x; friend int twice(V v) { return 2 * v.x; } friend bool operator<(V a, V b) { return a.x < b.x; } }; int main() { REPORT(twice(V{2})); REPORT(V{1} < V{2}); }", [4, 1]),
    "an operator on an enum": ("enum E { A = 1, B = 2 }; E operator|(E a, E b) { return E(int(a) + int(b) + 4); } int main() { REPORT(A | B); REPORT(A | 2); }", [7, 3]),
    "a conditional and an assignment are lvalues": (
        "int main() { int a = 1, b = 2; (a > b ? a : b) = 7; int &r = (a += 2); r++; REPORT(a * 10 + b); }",
        [47],
    ),
    "casts of pointers and references": ("int main() { unsigned w = 0x01020304; REPORT(((char *)&w)[1]); REPORT(reinterpret_cast<short &>(w)); }", [3, 0x304]),
    "pointer arithmetic": ("int main() { long a[4] = {1, 2, 3, 4}, *p = a, **q = &p; *q += 3; --*q; REPORT(p - a); REPORT(*(p - 1) + 1[p]); }", [2, 6]),
    "function pointers": (
        "int one(char c) { return c; } int f(int) { return 1; } int f(long) { return 2; } typedef int (*Fn)(char); int main() { Fn a[] = {one}; int (*g)(long) = f; REPORT((*a[0])(257)); REPORT(g(0)); }",
        [1, 2],
    ),
    "a function as a template's argument": (
        "int a() { return 1; } int b() { return 2; } template <int (*F)()> int inner() { return F(); } template <int (*F)()> int outer() { return inner<F>(); } int main() { REPORT(outer<a>() * 10 + outer<&b>()); }",
        [12],
    ),
    "many instances": ("template <int N> int sum() { if constexpr (N == 0) return 0; else return N + sum<N - 1>(); } int main() { REPORT(sum<20>()); }", [210]),
    "packs": (
        "int last() { return 0; } template <class T, class... R> int last(T t, R... r) { return sizeof...(r) ? last(r...) : t; } template <class... T> int minus(T... t) { return (t - ...) * 10 + (... - t); } template <class... T> bool all(T... t) { return (t && ...); } int main() { REPORT(last(1, 2, 3)); REPORT(minus(9, 4, 2)); REPORT(all()); }",
        [3, 73, 1],
    ),
    "a default argument": ("int base = 3; int f(int a, int b = base + 1); int f(int a, int b) { return a * b; } int main() { int base = 0; REPORT(f(2)); }", [8]),
    "deduced results": (
        "template <class A, class B> auto add(A a, B b) -> decltype(a + b) { return a + b; } decltype(auto) first(int *p) { return p[0]; } int main() { int a[1]; first(a) = 2; REPORT(sizeof(add('a', 1L)) + a[0]); }",
        [10],
    ),
    "lambdas": (
        "struct S { int k = 2; int f() { int n = 3; return [=] { return [&] { return k * n; }(); }(); } }; template <class F> int twice(F f) { f(); return f(); } int main() { int a = 1; REPORT(S().f()); REPORT(twice([a, b = a + 1]() mutable { return a += b; })); REPORT([](int x) -> char { return x; }(257) + a); }",
        [6, 5, 2],
    ),
    "a lambda as a function pointer": ("int main() { int (*f)(int) = [](int x) { return x + 1; }; REPORT(f(1)); }", [2]),
    "structured bindings": ("struct P { int a, b; }; int main() { P ps[] = {{1, 2}}; int two[] = {3, 4}; auto &[x, y] = two; for (auto [a, b] : ps) REPORT(a + b * y); }", [9]),
    "a range in braces": ("int main() { int s = 0; for (int n : {1, 2, 3}) s = s * 10 + n; REPORT(s); }", [123]),
    "declarations in conditions": ("int main() { int n = 3, s = 0; while (int k = n--) s += k; if (int m = s - 6; !m) REPORT(s); }", [6]),
    "new": (
        "struct S { int a = 2; }; int main() { int n = 3, *p = new int[n](), *q = new int[n]{5}; S *s = new S[n]; new (p + 1) int(7); REPORT(p[0] + p[1] + q[0] + q[2] + s[2].a); delete[] p; }",
        [14],
    ),
    "an array of variable length": ("int f(int n) { int a[n]; a[n - 1] = 4; return a[n - 1]; } int main() { REPORT(f(3)); }", [4]),
    "a statement as an expression": ("int main() { int b = ({ int a = 2; a + a; }); REPORT(b); }", [4]),
    "offsetof and the line": ("struct S { char a; int b; }; int main() { REPORT(offsetof(S, b)); REPORT(__LINE__); }", [4, 3]),
    "a declaration that parses as comparisons": (
        "namespace n { template <int A, int B = 1> struct T { int v = A * B; }; } int main() { n::T<2> a = n::T<2>(); n::T<2, 3> b, c; n::T<2> &r = a; REPORT(r.v + b.v + c.v); }",
        [14],
    ),
    "comparisons that parse as a template": (
        "struct S { int n; }; int main() { int a = 1, b = 5; S s{1}; REPORT(b > (a) && a < (b + 1) && b > (a - 1) && a); REPORT(s.n < (b + 1) && a > (b - 1)); }",
        [1, 0],
    ),
    "comparisons that parse as an assignment to a template": (
        "int f(bool a, bool b) { return 2 * a + b; } int main() { int2 p{1, 5}; int w = 3, h = -1; REPORT(w >= 0 && p.x < w && h >= 0 && h < w); REPORT(h < 0 || w >= 9 || w < h || h >= w); REPORT(f(h < w, w > (4))); }",
        [0, 1, 2],
    ),
    "declarators in parentheses": (
        "typedef int T; int main() { int a[6] = {0, 1, 2, 3}; int (*rows)[2] = (int (*)[2])a; T (&all)[6] = a; T (*more)[1][3]; REPORT(rows[1][1] + sizeof all + sizeof *more); }",
        [39],
    ),
    "virtual functions of a class that is seen in part": (
        "struct A { Thing t; virtual int f() { return 1; } }; struct B : A { int f() { return 2; } }; int main() { B b; A &a = b; REPORT(a.f()); }",
        [2],
    ),
    "a class that is made by conversion": ("struct S { int n; S(const S &o) : n(0) {} template <class T> S(T t) : n(t) {} }; int main() { S s = 'a'; REPORT(s.n); }", [97]),
    "what one use of a macro defines": (
        "#define TWO(x) int x##_low = 1, x##_high = 2;\nTWO(a)\nint main() { a_low++; REPORT(a_low * 10 + a_high); }",
        [22],
    ),
    "arguments that parse as parameters": ("struct S { int v; S(int a, bool b, int *p) : v(a + b + !p) {} }; int main() { int n[] = {4}, i = 0; S s(n[i], true, nullptr); REPORT(s.v); }", [6]),
    "an alignment that is computed": (
        "template <class T, int N> struct alignas(sizeof(T) * N) V { T v[N]; }; struct W { alignas(float4) char c; __attribute__((aligned(2 * 16))) char d; }; int main() { REPORT(alignof(V<short, 4>)); REPORT(sizeof(W)); }",
        [8, 64],
    ),
    "a template that only its specialisations define": (
        "template <class T> struct A; template <> struct A<int> { using type = short; }; template <class T> struct A<T *> { static const int n = 3; }; template <int N> struct B; template <> struct B<0> { char c; }; template <int N> struct B { char c[N]; }; int main() { REPORT(sizeof(A<int>::type) + A<char *>::n + sizeof(B<0>) + sizeof(B<10>)); }",
        [16],
    ),
    "inherited constructors": ("struct A { int v; A(int a, int b) : v(a * b) {} }; struct B : A { using A::A; int w = 1; }; int main() { B b(2, 3), c{4, 5}; REPORT(b.v + c.v + c.w); }", [27]),
    "a static member": ("struct C { static int n; static int next() { return ++n; } }; int C::n = 4; int main() { C::next(); REPORT(C().n); }", [5]),
    "conditionals of any type": (
        "struct S { int v; S(int v) : v(v) {} }; struct N { operator long() const { return 7; } }; int n; void up() { n++; } int main() { S a(1), b(2); int *p = n ? nullptr : &n; n ? (void)0 : up(); (n ? b : a).v += 10; REPORT((n ? b : 3).v + (n ? N() : 0L) + *p); }",
        [20],
    ),
    "conversion functions": (
        "struct P { int v; }; struct S { operator P() const { return {4}; } }; struct W { int v; W(int v) : v(v) {} operator int() const { return v; } }; int operator+(W, W) { return 0; } int get(const P &p) { return p.v; } int main() { P p(S{}); REPORT(p.v + get(S{}) + (W(1) + 2)); }",
        [11],
    ),
    "a range with iterators of its own": (
        "struct R { struct I { int at; int operator*() const { return at; } void operator++() { at += 2; } bool operator!=(I o) const { return at < o.at; } }; I begin() { return {1}; } I end() { return {6}; } }; int main() { int s = 0; for (int x : R()) s += x; REPORT(s); }",
        [9],
    ),
    "arrays that their initialisers count": ("struct P { int a, b; }; int main() { dim3 d[] = {1, 2}; P p[] = {P{1, 2}, {3, 4}}; static auto n = sizeof d + sizeof p; REPORT(n); }", [40]),
    "local types": ("int main() { enum E : unsigned char { Big = 200 }; struct S { E e; } s{Big}; union U { char c; int i; } u, v; u.i = s.e; v = u; s.~S(); do { v.i++; } while (0); REPORT(v.i); }", [201]),
    "references to arrays and bases": (
        "struct A { int a; }; struct B : A {}; template <int N> int last(const int (&x)[N]) { return x[N - 1]; } int main() { B b; static_cast<A &>(b).a = 3; int x[] = {1, 2}; auto f = [](const auto &...all) { return ((void)all, ...), sizeof...(all); }; REPORT(b.a + last(x) + f(1, b)); }",
        [7],
    ),
    "a throw ends the program": ("int main() { try { REPORT(1); throw 2; } catch (...) {} REPORT(3); }", [1]),
    "the project adds to a library's namespace": ("namespace std { int own() { return 1; } } int main() { std::vector<int> v(2); REPORT(std::own() + v.size() + cuda::std::clamp(5, 0, 1)); }", [4]),
    "a namespace's alias": ("namespace a { int f() { return 1; } } namespace b = a; using namespace b; int main() { REPORT(f()); }", [1]),
    "a type that branches choose": (
        '#include "missing.h"\n#ifdef WIDE\ntypedef long word;\n#else\ntypedef short word;\n#endif\nint main() { REPORT(sizeof(word)); }',
        [2],
    ),
    "the project's function replaces the library's": (
        "int atoi(const char *) { return 5; } struct P { int a; }; int min(P a, P b) { return 9; } float max(float, float) { return 0; } int main() { REPORT(atoi(nullptr) + min(P{}, P{}) + min(1, 2) + max(1, 2)); }",
        [17],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_results(name):
    text, expected = CASES[name]
    assert reported(text) == expected
