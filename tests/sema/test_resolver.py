"""What the generated programs do not reach: lookup, templates, and what must stay unknown."""

import pytest

from cuda_ls.sema.binder import Role
from cuda_ls.sema.item_binder import ItemBinder
from cuda_ls.syntax import tree
from tests.project.helpers import needs
from tests.sema.helpers import type_named, unit_of, value, values_by_gcc

ONE, TWO = "struct One { char c; };", "struct Two { char c[2]; };"
KNOWN = [
    # Names
    ("namespace a { const int n = 3; } using a::n;", "n", 3),
    ("struct B { enum { n = 4 }; }; struct D : B {};", "D::n", 4),
    ("enum class A { x = 1 }; enum class B { x = 2 };", "(int)B::x", 2),
    (f"{ONE} {TWO} namespace n {{ struct S {{}}; Two f(S); }} One f(int); n::S s;", "sizeof(f(s))", 2),
    ("struct S { union { int i; double d; }; }; S s;", "sizeof(s.d)", 8),
    # Qualifiers
    ("typedef int *P;", "std::is_same<const P, int *const>::value", 1),
    ("", "std::is_same<const int *, int *const>::value", 0),
    ("", "std::is_same<unsigned const long, const unsigned long>::value", 1),
    ("const int x = 0; auto y = x;", "std::is_same<decltype(y), int>::value", 1),
    ("const int x = 0; auto &y = x;", "std::is_same<decltype(y), const int &>::value", 1),
    (f"{ONE} {TWO} struct S {{ One f(); Two f() const; }}; const S s{{}};", "sizeof(s.f())", 2),
    (f"{ONE} {TWO} struct S {{ One f(); Two f() const; }}; S s;", "sizeof(s.f())", 1),
    # Templates
    (f"{ONE} {TWO} template <class T> std::enable_if_t<sizeof(T) == 4, One> f(T) {{ return {{}}; }} template <class T> std::enable_if_t<sizeof(T) != 4, Two> f(T) {{ return {{}}; }}", "sizeof(f(1.0))", 2),
    ("template <class T> struct B {}; struct D : B<long> {}; template <class T> T f(B<T> &); D d;", "sizeof(f(d))", 8),
    ("template <class T, int N> constexpr int f(const T (&)[N]) { return N; } constexpr short a[] = {1, 2, 3};", "f(a)", 3),
    ("template <class... T> struct L { static const int n = sizeof...(T); }; template <class... T> using Two = L<T *..., T...>;", "Two<int, char>::n", 4),
    ("template <class... T> struct Sum { static const int n = 0; }; template <class H, class... T> struct Sum<H, T...> { static const int n = sizeof(H) + Sum<T...>::n; };", "Sum<int, char, double>::n", 13),
    ("template <unsigned char N> struct S { static const int n = sizeof(N); };", "S<3>::n", 1),
    ("template <class T> auto f(T t) { if constexpr (sizeof(T) == 1) return 'c'; else return 1.0; }", "sizeof(f(1))", 8),
    (f"{ONE} {TWO} struct E {{ explicit E(int); }}; One f(E); Two f(...);", "sizeof(f(1))", 2),
    # What the grammar cannot tell without the names
    ("const int n = 10, a = 2, b = 3;", "(n) - a * b", 4),
    ("const int n = 10, a = 2; typedef unsigned char u;", "(u)-a * n", 2540),
    ("constexpr long a[3][5] = {};", "sizeof(a[0])", 40),
    # Long tables and characters
    (f"constexpr int t[] = {{{', '.join(map(str, range(100)))}}};", "t[99]", 99),
    ("", r"'\'' + '{' + '\0' + '\\' + '\101' + u'a'", 39 + 123 + 92 + 65 + 97),
]  # fmt: skip


@pytest.mark.parametrize(("declarations", "expression", "expected"), KNOWN)
def test_known(declarations, expression, expected):
    assert value(declarations, expression) == expected


@needs("g++")
def test_gcc_agrees(tmp_path):
    assert values_by_gcc(tmp_path, [case[:2] for case in KNOWN]) == [case[2] for case in KNOWN]


@pytest.mark.parametrize(("declarations", "expression"), [
    ("", "2147483647 + 1"),
    ("", "1 << 32"),
    ("", "(int)1e30"),
    ("", "'ab'"),
    ("int n = 3;", "n"),
    ("const volatile int n = 3;", "n"),
    ("int f() { return 3; }", "f()"),
    ("constexpr int f() { while (true) {} }", "f()"),
    ("constexpr int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }", "f(45)"),
    ("constexpr void bump(int &n) { ++n; } constexpr int f() { int n = 1; bump(n); return n; }", "f()"),
    ("constexpr int f() { int n = 1; int &r = n; r = 2; return n; }", "f()"),
    ("const int a = b; const int b = a;", "a"),
    ("struct A : B {}; struct B : A {};", "sizeof(A)"),
    ("struct S { S s; };", "sizeof(S)"),
    ("template <int N> struct S { static const int n = S<N + 1>::n; };", "S<0>::n"),
    ("template <class T> struct S { char c; }; template <> struct S<int> { int i; };", "sizeof(S<Unseen>)"),
    (f"{ONE} {TWO} One f(int); template <class T> Two f(T *);", "sizeof(f(unseen()))"),
    ('#include "missing.h"\n#ifdef X\nconst int n = 1;\n#else\nconst int n = 2;\n#endif', "n"),
])  # fmt: skip
def test_unknown(declarations, expression):
    assert value(declarations, expression) is None


def test_a_key_ignores_qualifiers_and_an_exact_key_does_not():
    plain, qualified = (type_named("", name) for name in ("float **", "volatile float *const *"))
    assert plain.key == qualified.key and plain.exact_key != qualified.exact_key
    assert qualified.inner.is_const and qualified.inner.inner.is_volatile and not qualified.is_const


def test_the_binder_records_what_each_name_means():
    unit = unit_of("""struct P { int x; }; int n; void g(int); void g(float);
void f(P *p) { float n = p->x; { int n; n = 1; } g(n); ::n++; }""")
    references = ItemBinder(unit.resolver(unit.items[-1])).bindings.references
    outer, inner, written, read, the_global = (found for found in references if found.node.name == "n")
    assert (written.entity, written.role) == (inner.entity, Role.WRITE)
    assert (read.entity, read.role) == (outer.entity, Role.READ)
    assert the_global.entity is unit.scope.find("n")
    (field,), (call,) = ([found for found in references if found.node.name == name] for name in "xg")
    assert field.owner.name == field.entity.owner.name == "P"
    assert [instance.parameter_types[0].name for instance in call.candidates] == ["float"]


def test_the_tree_keeps_how_a_lambda_captures():
    closure = unit_of("auto f = [&, a, &b, c = 1] {};").items[-1].parsed.declarations[0].initial
    assert isinstance(closure, tree.Lambda) and closure.captures_by_reference
    assert [(name.name, by_reference, bool(initial)) for name, by_reference, initial in closure.captures] == [
        ("a", False, False),
        ("b", True, False),
        ("c", False, True),
    ]
