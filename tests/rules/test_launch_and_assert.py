import pytest

from tests.support import CHECK, Case, body, verify

K = f"{CHECK}__global__ void k();\n"
OK, BAD, LAST = "k<<<1, 1>>>();", "«k»<<<1, 1>>>();", "CHECK(cudaGetLastError());"

LAUNCHES = [
    Case(body(f"{BAD} TORCH_INTERNAL_ASSERT(n > 0); C10_CUDA_CHECK(cudaDeviceSynchronize());", K)),
    Case(body(BAD, K), fixed=f"{OK} {LAST}"),
    Case(body(BAD, f"#include <torch/extension.h>\n{K}"), fixed=f"{OK} C10_CUDA_KERNEL_LAUNCH_CHECK(); }}"),
    Case(body(BAD, f"#include <ATen/ATen.h>\n{K}"), fixed="ATen.h>\n#include <c10/cuda/CUDAException.h>\n#define CHECK"),
    Case(body(f"C10_CUDA_CHECK(cudaSetDevice(0)); {BAD}", f"#include <ATen/ATen.h>\n{K}"), fixed=f"{OK} C10_CUDA_KERNEL_LAUNCH_CHECK(); }}"),
    Case(body(f"CHECK(cudaSetDevice(0)); {BAD}", f"#include <ATen/ATen.h>\n{K}"), fixed=f"{OK} {LAST}"),
    Case(body(f"{OK} AFTER(); {BAD}", f"{K}#define AFTER()"), "--check-macros AFTER()", fixed=f"{OK} AFTER(); }}"),
    Case(body(f"{OK} SAFE(cudaGetLastError());", f"{K}#define SAFE(x) x"), "--check-macros SAFE"),
    body(f"{BAD} CHECK(cudaDeviceSynchronize());", K),
    body(f"{LAST} {BAD}", K),
    body(f"{BAD} cudaGetLastError(); {LAST}", K),
    body(f"{BAD} cudaError_t e = cudaGetLastError();", K),
    body(f"if (n) {{ {BAD} return; }} {LAST}", K),
    body(f"{BAD} if (cudaDeviceSynchronize() != cudaSuccess) log_error(\"sync\");", K),
    body(f"{BAD} int *p = new int[n]; check_result(p);", K),
    body(f"DISPATCH(n, [&] {{ {BAD} }});", K),
    body(f"g(); {LAST} g();", f"{K}static void g() {{ {BAD} }}"),
    body("«k»<< <1, {1, 2} >> >();", K),
    Case(f"{K}void f(int n) {{\n    for (;;)\n        {BAD}  // go\n}}", fixed=f"for (;;) {{\n        {OK}  // go\n        {LAST}\n    }}\n}}"),
    Case(body(f"if (n) {BAD} else g();", K), fixed=f"if (n) {{ {OK} {LAST} }} else"),
    Case(body("«RUN(2)»;", f"{K}#define RUN(n) do {{ k<<<n, 1>>>(); }} while (0)"), fixed=f"RUN(2); {LAST}"),
    Case(body(f"{OK} AFTER(); {BAD}", f"{K}#define AFTER() CHECK(cudaPeekAtLastError())"), fixed=f"{OK} AFTER(); }}"),
    Case(f"{K}void g() {{ {BAD} }}", files={"a.cpp": "void g(); int main() { g(); }"}),
    Case(f"{K}static void g() {{ {BAD} }}", files={"a.cpp": f"{CHECK}void g(); int main() {{ g(); {LAST} }}"}),
    *(body(each, K) for each in [
        f"{OK} {LAST}",
        f"{OK} {OK} if (cudaPeekAtLastError()) return;",
        f"for (;;) {{ {LAST} {OK} }}",
        f"{OK} if (n) {{ {LAST} }}",
        f"{OK} getLastCudaError(\"k\");",
        f"{OK}\n KERNEL_CHECK\n g();",
        f"auto after = [] {{ {LAST} }}; {OK} after();",
        f"auto run = [] {{ {OK} }}; run(); {LAST}",
        f"{OK}\n CHECK(cudaGetLast\n",
    ]),
    f"{K}cudaError_t g() {{ {OK} return cudaGetLastError(); }}",
    body(f"h(); {LAST}", f"{K}void g() {{ {OK} }} void h() {{ g(); }}"),
    body(f"Guard guard; {OK}", f"{K}struct Guard {{ ~Guard() {{ {LAST} }} }};"),
    body(f"table[n](); {LAST}", f"{K}static void g() {{ {OK} }} void (*table[])() = {{g}};"),
    f'{K}void g() {{ {BAD} }} PYBIND11_MODULE(NAME, m) {{ m.def("g", &g); }}',
    body(f"time(g); {LAST}", f"{K}void g() {{ {OK} }}"),
    Case(f"{K}void g() {{ {OK} }}", files={"a.cpp": "void g(); void h() { g(); }", "b.cpp": f"{CHECK}void h(); int main() {{ h(); {LAST} }}"}),
]  # fmt: skip

ASSERTS = [
    Case(body("assert(«cudaMemset»(p, 0, 4) == cudaSuccess);", CHECK), fixed="{ CHECK(cudaMemset(p, 0, 4)); }"),
    Case(body("assert(!«cudaFree»(p));", CHECK), fixed="{ CHECK(cudaFree(p)); }"),
    Case(body("OK(«cudaSetDevice»(0));", f"{CHECK}#define OK(x) assert(cudaSuccess == (x))"), fixed="{ CHECK(cudaSetDevice(0)); }"),
    Case(body("assert(«cudaSetDevice»(9) != cudaSuccess);"), fixed=None),
    Case(body("assert(«up»(0));", "bool up(int *p) { return !cudaMemset(p, 0, 4); }"), flags="-D NDEBUG", says="This build defines"),
    body("assert(cudaGetLastError() == cudaSuccess); assert(cudaStreamQuery(s) == cudaSuccess);"),
    body("cudaError_t e = cudaSetDevice(0); assert(e == cudaSuccess);"),
    body("assert(!cudaSetDevice(0));", "#undef NDEBUG\n#include <assert.h>"),
    body("assert(!cudaSetDevice(0));", "#define assert(x) if (!(x)) abort()"),
]  # fmt: skip


@pytest.mark.parametrize("case", LAUNCHES)
def test_unchecked_launch(tmp_path, case):
    verify(tmp_path, "unchecked-launch", case)


@pytest.mark.parametrize("case", ASSERTS)
def test_call_in_assert(tmp_path, case):
    verify(tmp_path, "call-in-assert", case, family={"unchecked-call"})
