"""What is not understood says all that it may do, and no more."""

import pytest

from cuda_ls.ir import nodes as ir
from cuda_ls.lower import expressions
from cuda_ls.lower.unseen import FAULT
from tests.lower.helpers import lowered, nodes_of, opaque_in, printed

MISSING = '#include "missing.h"\n'


def effects(code, before="", side=""):
    """What it may do, in words. `n` and `p` are parameters."""
    function = lowered(f"{before}\n{side} void f(int n, int *p, const int *c) {{ {code} }}", "f")
    found = {str(effect.name).lower() for node in opaque_in(function) for effect in node.effects}
    found.discard("waits")  # The tests of streams ask about that.
    for node in nodes_of(function):
        if isinstance(node, ir.Opaque):
            reads = [inner for output in node.outputs for inner in ir.descendants(output)]
            found |= {f"*{inner.variable.name}" for inner in reads if isinstance(inner, ir.Read)}
        elif isinstance(node, ir.Write) and node.variable.name and isinstance(node.value, ir.Opaque):
            found.add(node.variable.name)
        elif isinstance(node, ir.Intrinsic) and node.primitive.name == "ESCAPE":
            found.add("escape")
    return " ".join(sorted(found))


@pytest.mark.parametrize(
    ("code", "before", "expected"),
    [
        ('printf("%d %p", n, p); std::cout << n << p;', MISSING, ""),
        ("std::cin >> n;", "", "n"),
        ("std::cout.precision(3);", MISSING, "escaped"),
        ("cublasSwhatever(n, p, c);", MISSING, "*p"),
        ("glFoo(n, p); std::sort(p, p + 2);", MISSING, "*p"),
        ("foo(n, p, c);", "", "*p c escape n p"),
        ("foo(n + 1);", MISSING, "globals"),
        ("TORCH_CHECK(n, c);", MISSING, ""),
        ("g(n, p, p);", "void g(int, const int *a, int *b);", "*b globals"),
        ("g(n);", "void g(int &a);", "*a globals"),
        ("g(1, p);", "void g(int, ...) {}", "*p escape"),
        ("std::sort(c, c, [](int a, int b) { return a < b; });", "", ""),
        ("std::generate(c, c, [] { return next++; });", "int next;", "globals"),
        ("std::accumulate(p, p + 2, 0); checkCudaErrors(cudaFree(p));", MISSING, ""),
        ("cudaMemcpy3DParms job; cudaMemcpy3D(&job);", "", "*job escaped"),
        ("thrust::device_reference<int> d(p);", "", "*p escape"),
        ("std::map<int, int> m; m.clear();", MISSING, "escaped"),
        ("std::function<void()> g; g();", "", "escaped globals"),
        ("g(unseen, p);", "void g(int, int *) {} void g(long, int *) {}", "*p globals p"),
        ("std::vector<int> v(UNSEEN);", MISSING, "escape"),
        ("S s(UNSEEN);", "struct S { S(int) {} S(long) {} };", "escape globals"),
        ("S s; s.g(p);", "struct S { void g(const int *) const; };", "globals"),
        ("g(n);", "void g(Index &) {}", "escape"),
        ("Thing t; t[n] = *t; for (auto x : t) x.y = 1;", "", "escaped"),
        (
            "Box b(p);",
            "template <class T> struct Box { Box(T) {} };",
            "*p escape globals p",
        ),
        ("int m = S{}; float4 v = {.q = n};", "struct S {};", "globals n"),
        ("Thing t; t.clear();", MISSING, "escaped globals"),
        ("cudaGraphAddNode(p);", "", "*p escape escaped"),
        ("((real *)p)[n] = 0;", "", "*p"),
        ("Part *q = (Part *)p;", "struct Part { Thing t; int a; };", "*p"),
        ('cudaMemcpyToSymbol("name", c, 4);', "", "globals"),
        ("k<<<1, 1>>>(p, c, n);", "", "*p globals"),
        ("again: if (n--) goto again;", "", "globals jump"),
        ("switch (n) { case 0: do { case 1:; } while (0); }", "", "globals jump n"),
        ("n = = p;", "", "*p escape globals jump n p"),
    ],
)
def test_on_the_host(code, before, expected):
    assert effects(code, before) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("foo();", "barrier globals"),
        ("__foo(n);", ""),
        ("cuda::barrier<cuda::thread_scope_block> b; b.arrive_and_wait();", "barrier"),
        ('asm("ex2.approx.f32 %0, %1;" : "=r"(n) : "r"(n));', ""),
        ('asm("{ .reg .pred p;\\n setp.ne.b32 p, %0, 0; }" : "+r"(n)); asm("cp.async.wait_all;");', ""),
        ('asm("ld.global.u32 %0, [%1];" : "=r"(n) : "l"(p));', "n"),
        ('asm("add.u32 %1, 1, 1; st.global.u32 [%0], %1;" :: "l"((size_t)p), "r"(n));', "*p escaped"),
        ('asm("@p cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(n), "l"(c));', "escaped"),
        ('asm("wgmma.fence.sync.aligned;");', ""),
        ('asm("bar.sync 1, 64;");', "barrier escaped"),
        ('asm("exit;");', "barrier escaped jump"),
        ("asm(UNSEEN);", "barrier globals jump"),
        ("n = __cvta_generic_to_global(p);", "escape"),
    ],
)
def test_on_the_device(code, expected):
    assert effects(code, MISSING, "__device__") == expected


def test_a_library_succeeds():
    assert printed("int f() { return cublasSwhatever(); }") == [
        "%1 = {opaque(`cublasSwhatever` is unseen; waits); 0}"
    ]


def test_a_branch_that_may_not_be_compiled():
    assert printed(
        f"{MISSING}int f() {{\n#ifdef A\nconst int n = 1;\n#else\nconst int n = 2;\n#endif\nreturn n; }}"
    ) == [
        "if UNKNOWN()",
        "  i32 n = 1",
        "if UNKNOWN()",
        "  n = 2",
        "%1 = n",
    ]


def test_the_reason_names_what_is_missing():
    function = lowered("void f(int *p) { p[2 * WIDTH + 1] = 0; }", "f")
    assert {node.reason for node in opaque_in(function)} == {"`WIDTH` is unseen"}


def test_a_shared_array_of_unknown_length_is_not_the_dynamic_one():
    function = lowered("__global__ void f() { __shared__ int s[WIDTH]; s[0] = 0; }", "f")
    assert not any(isinstance(node, ir.Address) for node in nodes_of(function))


def test_an_unknown_case_makes_every_case_possible():
    assert printed("void f(int n) { switch (n) { case A: n++; } }")[0].startswith("switch opaque(")


def test_the_seen_members_of_a_struct_are_followed():
    assert printed("struct S { Thing t; int n; }; int f(S *s) { return s->n; }") == ["%1 = i32*s.8"]
    assert opaque_in(lowered("struct S { Thing t; int n; }; int f() { return sizeof(S); }", "f"))


def test_no_bound_rests_on_a_made_up_size():
    text = """struct S { Thing t; int n, row[WIDTH]; }; __device__ S g;
        __device__ void f(S *p) { S s{}, a[2]; __shared__ S h; s = g; h.n = a[1].n + s.row[3] + p[1].n; new S; }"""
    nodes = nodes_of(lowered(text, "f"))
    targets = {node.target.name: node.target.size for node in nodes if isinstance(node, ir.Address)}
    assert targets == {"s": None, "a": None, "g": None}
    assert {node.size for node in nodes if isinstance(node, ir.Copy)} == {4}
    assert {node.stride for node in nodes if isinstance(node, ir.Offset)} == {1, 4}


def test_the_class_of_an_object_with_several_virtual_bases_is_unknown():
    text = "struct A { virtual void a() {} }; struct B { virtual void b() {} }; struct C : A, B {}; void f() { C c; }"
    assert printed(text)[-2:] == [f"p64*&c{at} = opaque(`C` has several bases)" for at in ("", ".8")]


def test_a_dispatch_runs_its_lambda_for_each_floating_type():
    text = """template <class T> __global__ void k(T *p, long n) { p[n] = 0; }
        void f(at::Tensor x) {
            AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "f", ([&] {
                k<<<1, 1>>>(x.data_ptr<scalar_t>(), x.numel());
            }));
        }"""
    stores = [node for node in nodes_of(lowered(text, "f")) if isinstance(node, ir.Store)]
    assert {str(node.type) for node in stores} >= {"f32", "f64"}


def test_a_variable_that_branches_declare_with_different_types_is_unknown():
    text = f"{MISSING}int f() {{\n#ifdef A\nchar a[1];\n#else\nchar a[2];\n#endif\nreturn sizeof a; }}"
    assert printed(text)[-1] == "%1 = i32(opaque(a type is unknown))"


def test_a_long_table_is_written_but_unknown():
    text = f"int f() {{ int table[] = {{{'1, ' * 5000}}}; return table[0]; }}"
    assert printed(text)[:2] == ["bytes[20000] table", "opaque(a table is too long to follow; writes &table)"]


def test_a_parameter_of_an_unseen_type_has_no_size():
    parameters = lowered("__global__ void f(Span s, long n) {}", "f").body().parameters
    assert [(str(each.type), each.size) for each in parameters] == [("i64", None), ("i64", 8)]


def test_a_kernel_without_a_body_may_write_through_its_pointers():
    assert effects("k<<<1, 1>>>(p);", "__global__ void k(int *out);") == "*out barrier globals"


def test_a_fault_of_our_own_costs_one_function(monkeypatch):
    monkeypatch.setattr(expressions, "expression", lambda *_: 1 // 0)
    (node,) = lowered("int f() { return 1; }", "f").body().code.statements
    assert node.reason.startswith(FAULT) and ir.Effect.JUMP in node.effects
