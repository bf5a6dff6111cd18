"""Every function body is checked, or is named in the report's errors."""

import pytest

from tests.support import check_text

BODY = "{\n    float *p;\n    if (cudaMalloc(&p, 64) == cudaSuccess) free(p);\n}"
FLAGS = "--select free-mismatch --select syntax-error --select execution-space"


def check(folder, text, flags=FLAGS, files=None):
    report = check_text(folder, "#include <lib/api.h>\n" + text.replace("BODY", BODY) + "\n", flags, files)[1]
    return [finding.rule for finding in report.findings], [
        error.split("main.cu:")[1] for error in report.errors
    ]


@pytest.mark.parametrize("text", [
    "LIB_API void f() BODY",
    "LIB_API void f();\nvoid f() BODY",
    "LIB_API size_t LIB_CALL f() BODY",
    'extern "C" LIB_API status_t LIB_CALL f(int n) BODY',
    "LIB_FUNCTION(void) f() BODY",
    "lib_export void f() BODY",
    "lib_export\nvoid f() BODY",
    "void lib_call f() BODY",
    "void f() LIB_NOEXCEPT BODY\nvoid g() LIB_REQUIRES(lock) BODY",
    "LIB_NAMESPACE_BEGIN\nvoid f() BODY\nLIB_NAMESPACE_END",
    "NAMESPACE_BEGIN(a)\nNAMESPACE_BEGIN(b)\n\ntemplate <class T> void f(T) BODY\nNAMESPACE_END(b)",
    "__BEGIN_DECLS\nvoid f() BODY\n__END_DECLS\nvoid g() BODY",
    "namespace lib LIB_VISIBILITY(default) {\nvoid f() BODY\n}",
    "class LIB_API A {\n    Q_OBJECT\npublic:\n    LIB_API void f() BODY\n    void g() const LIB_OVERRIDE BODY\n};",
    "class A {\n    DECLARE_TYPE(A)\n    A() BODY\n    DISABLE_COPY(A)\n};",
    "struct A { friend void f(A) BODY template <class T> friend void g(A, T) BODY };",
    "template <class T> struct A { inline friend std::ostream &operator<<(A &a, B<T> b) BODY };",
    "static int once = [] BODY();\nauto f = [](int n) BODY;\nCallback table[] = {[] BODY, nullptr};",
    "struct A { Callback done = [this] BODY; static inline auto g = [] BODY; };",
    "template <class T> auto f = [](T) BODY;",
    "void f(Callback done = [] BODY);",
    'REGISTER("name", [](int n) BODY);',
    'static bool known = Registry::add("name", [] BODY);',
    'TEST_CASE("a", "[b]") BODY\nTEST_CASE("c", "[d]") BODY',
    'TEST_CASE("a") {\n    SECTION("b") BODY\n    GIVEN("c" << 1) BODY\n}',
    'TEMPLATE_TEST_CASE("a", "[b]", int, (Pair<int, float>)) BODY',
    'TEST_SUITE("s") {\nTEST_CASE("a" * doctest::skip()) BODY\n}',
    'TEST_SUITE("s") {\n__global__ void k(int *p) { p[threadIdx.x] = 0; }\nTEST_CASE("a") BODY\n}',
    "TEST(Suite, Name) BODY\nTEST(Suite, Name) BODY\nTYPED_TEST_P(Suite, 3D) BODY",
    "BOOST_AUTO_TEST_SUITE(s)\nBOOST_AUTO_TEST_CASE(a, *utf::tolerance(0.1)) BODY\nBOOST_AUTO_TEST_SUITE_END()",
    'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("f", [] BODY); BODY }',
    "TEST(a, b) { EXPECT_NO_THROW(BODY); }",
    "struct { void f() BODY } one;\ntypedef struct { void f() BODY } Two;",
    "struct A { struct B; struct { void f() BODY } inner; };\nstruct A::B { void f() BODY };",
    "template <class T> struct A { void f() BODY };\ntemplate <> struct A<int> { void f() BODY };",
    "void f() { struct Local { ~Local() BODY }; struct { void g() BODY } other; }",
    "struct A { void f(int n) { LIB_CHECK(n) n++; BODY } };",
    "void f() try BODY catch (...) {}",
    "template <class... T> void f(T... t) { ([&]() constexpr BODY(), ...); }",
    "template <class... T> void f(T... t) { g([&] BODY()...); }",
    "template <class... T> void f(const A<T> *... rest) BODY",
    "template <class O> auto f(O &o) -> decltype(o.a = 1, void()) BODY",
])  # fmt: skip
def test_a_body_is_checked_wherever_it_stands(tmp_path, text):
    assert check(tmp_path, text) == (["free-mismatch"] * text.count("BODY"), [])


@pytest.mark.parametrize("statement", [
    'if (n) LIB_CHECK(n > 1, "small")\n    LIB_CHECK(all({n, n}))',
    "Py_BEGIN_ALLOW_THREADS\n    volatile bool failed = false;",
    "switch (0) case 0: default: if (const Result r = g(n)) ; else return;",
    "LIB_UNROLL for (int i = 0; i < n; i++) g(i);",
    "LIB_TRY { g(n); } LIB_CATCH(handler) g(n);",
    "float _Complex *c;",
    "using Tag = std::conditional_t<N >= 90, a::B, a::C>;",
    "auto t = tile(Layout<Shape<Int<A>, Int<B>, _2>, Stride<_1, Int<C>, _8> >{}, layout(Int<K>{}));",
    "const dim3 blocks{(unsigned(plan.n) + 15) / 16, 1, 1};",
    "auto q = (__far__ char *)data;",
    "using a::b, a::c;",
    "all = decltype(all)(g(n), 0);",
    "EXPECT_ANY_THROW(g(n, {1}););",
    "LIB_COMPARE(n, >=, 1); LIB_FIELD(float *, data);",
    "try { g(n); }\n    LIB_CATCH_ALL;",
    'binding.def("set", (void (lib::Key::*)(lib::Stride, int)) & lib::Key::set);',
    "auto const &keys(found.first); int &count(found.second); float *first(g(1));",
    "LIB_SWITCH(n, LIB_CASE(1, [&] { g(n); }) LIB_CASE(2, [&] { g(n); })\n LIB_CASE(3, g));",
    'asm("add.s32 %0, %1, %2;" : "=r"(n) : "r"(n) "r"(g(n)));',
    "if (n)\n        _asm int 3\n    __asm { mov eax, n\n nop }",
])  # fmt: skip
def test_a_valid_statement_that_the_grammar_rejects_is_no_error(tmp_path, statement):
    assert check(tmp_path, f"void f(int n) {{\n    {statement}\n    n++;\n    BODY\n}}") == (
        ["free-mismatch"],
        [],
    )


def test_a_function_behind_an_unseen_macro_may_be_device_code(tmp_path):
    text = """__device__ int lane() { return threadIdx.x % 32; }
LIB_INLINE int twice() { return 2 * lane(); }
LIB_INLINE void store(int *p) { p[threadIdx.x] = twice(); }
__global__ void k(int *p) { store(p); }"""
    assert check(tmp_path, text) == ([], [])


def test_a_call_of_a_host_function_shows_host_code(tmp_path):
    text = "float *make() { float *p; cudaMalloc(&p, 64); return p; }\nLIB_API void f() { free(make()); }"
    assert check(tmp_path, text) == (["free-mismatch"], [])


def test_a_function_that_does_not_parse_is_named_and_the_next_is_checked(tmp_path):
    assert check(tmp_path, "void f(int a b c, +) BODY\nvoid g() BODY") == (
        ["free-mismatch"],
        ["2: the function here is not checked, because cuda-ls cannot parse it"],
    )


def test_lines_that_do_not_parse_are_named_once_for_their_function(tmp_path):
    assert check(tmp_path, "void f(int n) {\n    n = 1 +;\n    n++;\n    n = * / 2;\n    BODY\n}") == (
        ["free-mismatch"],
        ["3: `f` is only partly checked, because cuda-ls cannot parse this line (nor 5)"],
    )


def test_code_that_the_build_leaves_out_is_not_unread(tmp_path):
    assert check(tmp_path, "#if 0\nvoid f(+) BODY\n#endif\nvoid g() {\n#if 0\n    + -;\n#endif\n}") == (
        [],
        [],
    )


def test_code_for_the_device_alone_is_named_too(tmp_path):
    text = "__device__ void f(int n) {\n#ifdef __CUDA_ARCH__\n    n = 1 +;\n#endif\n}"
    assert [error[:6] for error in check(tmp_path, text)[1]] == ["4: `f`"]


def test_a_syntax_error_speaks_for_its_own_declaration_only(tmp_path):
    text = "void f(int n) {\n    g(n;\n}\n"
    assert check(tmp_path, text) == (["syntax-error"], [])
    assert len(check(tmp_path, text, "--ignore syntax-error")[1]) == 1
    assert [error[:6] for error in check(tmp_path, f"{text}void h(int n) {{ n +; }}")[1]] == ["5: `h`"]


@pytest.mark.parametrize(("included", "errors"), [("cudaFree(0);", 1), ("n = 2;", 0)])
def test_cuda_that_is_included_within_a_function_is_named(tmp_path, included, errors):
    text = 'void f(int n) {\n#include "part.inc"\n}'
    assert len(check(tmp_path, text, files={"part.inc": included})[1]) == errors


def test_braces_that_are_no_function_are_not_named(tmp_path):
    text = (
        "struct __align__(16) A { int a; };\nstruct alignas(8) B { int b; };\nA a = (A){1};\nint t[2]{1, 2};"
    )
    assert check(tmp_path, text) == ([], [])


def test_the_caller_of_a_global_lambda_may_check_its_launch(tmp_path):
    text = """__global__ void k() {}
auto start = [] { k<<<1, 1>>>(); };
cudaError_t f() { start(); return cudaGetLastError(); }"""
    assert check(tmp_path, text, "--select unchecked-launch") == ([], [])


def test_a_line_that_was_taken_out_is_named_even_within_another_statement(tmp_path):
    errors = check(tmp_path, "void f(int n) {\n    if (n)\n        n = 1 +;\n    while (n) n--;\n}")[1]
    assert [error[:6] for error in errors] == ["4: `f`"]


@pytest.mark.parametrize(
    "parameters", ["Shape s = {1}", "Shape const &s = {{1, 2}, 3}, B b = B(), C c = {2}"]
)
def test_a_default_argument_may_have_braces(tmp_path, parameters):
    text = f"struct Map {{\n    Map(int n, {parameters}) : n(n) {{ BODY }}\n    int n;\n}};"
    assert check(tmp_path, text) == (["free-mismatch"], [])


def test_the_cases_of_a_dispatch_macro_are_checked(tmp_path):
    cases = "AT_DISPATCH_CASE(at::kFloat, [&] {}) AT_DISPATCH_CASE(at::kHalf, [&] { BODY })"
    assert check(tmp_path, f'void f(T x) {{ AT_DISPATCH_SWITCH(x, "f", {cases}); }}') == (
        ["free-mismatch"],
        [],
    )
