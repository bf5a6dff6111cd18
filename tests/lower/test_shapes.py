"""The forms that the machine relies on."""

import pytest

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.program import Lowering
from tests.lower.helpers import lowered, nodes_of, printed
from tests.sema.helpers import unit_of


def test_a_loop_keeps_its_counter_in_a_register():
    assert printed(
        "void f(int *p, int n) { for (int i = 0; i < n; i++) { if (p[i]) continue; p += 2; } }"
    ) == [
        "i32 i = 0",
        "loop while (i < n) step i = (i + 1)",
        "  block L1",
        "    if b8(i32*p[i x 4])",
        "      leave L1",
        "    p = p[2 x 4]",
    ]


def test_only_an_early_return_needs_a_label():
    assert printed("int f() { return 1; }") == ["%1 = 1"]
    assert printed("int f(bool b) { if (b) return 1; return 2; }") == [
        "block L1",
        "  if b",
        "    %1 = 1",
        "    leave L1",
        "  %1 = 2",
    ]


def test_subscripts_of_arrays_have_their_extents():
    text = "__global__ void f() { __shared__ volatile char s[2][3]; s[1][threadIdx.y] += 1; }"
    assert printed(text) == ["volatile i8*@s[1 of 2 x 3][THREAD_INDEX(1) of 3 x 1] += 1"]


def test_a_switch_falls_through():
    assert printed("void f(char c, int n) { switch (c) { case 1: n++; default: break; } }") == [
        "block L1",
        "  switch i32(c)",
        "    case 1",
        "      n = (n + 1)",
        "    case default",
        "      leave L1",
    ]


def test_the_prelude_takes_no_addresses_and_stands_at_the_call():
    text = "void f(int *a, int *b, std::vector<int> &v) { cudaMalloc(&a, 4); std::swap(a, b); v[1] = 2; }"
    nodes = nodes_of(lowered(text, "f"))
    assert not any(isinstance(node, ir.Address) for node in nodes)
    assert [node.site.text for node in nodes if isinstance(node, ir.Store)] == ["v[1]"]


def test_a_reference_to_const_leaves_its_argument_in_a_register():
    assert printed("void g(const int &) {} void f(int n) { g(n); }") == ["@g({i32 %1 = n; &%1})"]


def test_a_struct_is_copied_as_a_whole():
    assert printed("void f(float4 *p) { p[0] = p[1]; }") == ["copy(p[0 x 16], p[1 x 16], 16 bytes)"]


def test_both_sides_share_kernels_and_globals():
    text = "struct S { int a; }; __device__ int g; template <class T> __global__ void k(T t) { g = t.a; } int main() { k<<<1, 1>>>(S{}); cudaMemcpyToSymbol(g, 0, 4); }"
    text += " template __global__ void k<S>(S);"
    host, device = unit_of(text), unit_of(text)
    lowering = Lowering(host, device)
    main, kernel, _ = host.definitions_in(lambda _: True)
    targets = [node.target for node in nodes_of(lowering.host_function(main)) if isinstance(node, ir.Address)]
    assert lowering.device_function(kernel) in targets
    assert len({target for target in targets if isinstance(target, ir.Global)}) == 1


def test_a_kernel_sees_the_device_text_of_its_arguments():
    text = """struct S { __host__ __device__ static int get() { return SIDE; } }; __host__ __device__ int side() { return SIDE; }
        template <int (*F)(), class... T> __global__ void k(int *p, T *...t) { *p = F() + (t->get() + ...); }
        int main() { k<side><<<1, 1>>>(nullptr, (S *)0); }"""
    host, device = (unit_of(f"#define SIDE {side}\n{text}") for side in (77, 88))
    main = next(each for each in host.definitions_in(lambda _: True) if each.function.name == "main")
    values = {getattr(node, "value", 0) for node in nodes_of(Lowering(host, device).host_function(main))}
    assert values & {77, 88} == {88}


def test_stand_ins_for_the_built_ins_are_passed_over():
    before = '#include "missing.h"\n#ifdef EDITOR\nvoid __threadfence() {}\n#endif\nextern dim3 threadIdx;\n'
    assert printed(before + "__device__ unsigned f() { __threadfence(); return threadIdx.x; }") == [
        "FENCE(1:b8)",
        "%1 = THREAD_INDEX(0)",
    ]


def test_lowering_leaves_the_units_alone():
    unit = unit_of("template <int N> int f() { return N; } int main() { return f<1>(); }")
    nodes_of(Lowering(unit, unit).host_function(unit.definitions_in(lambda _: True)[0]))
    assert ("1",) not in next(iter(unit.functions)).instances


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("__syncthreads;", [("__syncthreads", True)]),
        ("n == 1;", [("n == 1", False)]),
        ("dim3 b = (ROWS, 8);", [("ROWS", False)]),
        ("(void)n; n++; NOTHING; UNSEEN; PAIR(n); *v; std::cout << n; n && g();", []),
    ],
)
def test_discarded_values(code, expected):
    before = "#define ROWS 16\n#define NOTHING 0\n#define PAIR(x) x = (1, 2)\nint g();\n"
    nodes = nodes_of(lowered(f"{before}__device__ void f(int n, volatile int *v) {{ {code} }}", "f"))
    assert [(node.site.text, node.is_function) for node in nodes if isinstance(node, ir.Discard)] == expected
