"""Runs from functions that no `main` calls, in one file and across several."""

import pytest

from tests.machine.programs import is_silent, summaries
from tests.support import check_text, marked

OVERRUNS = {"out-of-bounds", "missing-bounds-check"}
KERNEL = """__global__ void k(float *x, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    {}
}}
"""
GUARDED, SHIFTED = KERNEL.format("if (i < n) x[i] = 0;"), KERNEL.format("if (i < n) «x[i + 1]» = 0;")
LAUNCH = "k<<<(n + 255) / 256, 256>>>(x, n);"
ALLOCATE = "float *x; cudaMalloc(&x, n * sizeof(float));"


def unmarked(code):
    return code.replace("«", "").replace("»", "")


def finds(folder, code, files=None, rules=OVERRUNS):
    _, report = check_text(folder, unmarked(code), "", files or {})
    assert not report.errors
    assert marked(report, rules) == code
    return report


def summary(folder, code, files=None):
    return finds(folder, code, files).runs[0].summary


@pytest.mark.parametrize(("checks", "numbers"), [
    ("", "n = 1,024"),
    ("assert(n == 300);", "n = 300"),
    ("if (n > 100) return;", "n = 64"),
    ("if (n % 3) throw 1;", "n = 3,072"),
    ("assert(m == 3 && n == 2 * m);", "n = 6"),
    ("bool fits = n < 50 && m > 0; if (!fits) return;", "n = 32"),
    ("if (n * m * mode->kind > 100) return; n += m;", "n = 64, m = 64"),
    ("n += m + mode->tables[m][0];", "m = 4"),
    ("n = n - m;", "n = 512"),
    ("switch (n) { case 96: break; default: return; }", "n = 96"),
    ("if (!mode->is_on || mode->kind != 7 || mode->next) return;", "n = 1,024"),
])  # fmt: skip
def test_inputs_are_chosen_so_that_the_checks_pass(tmp_path, checks, numbers):
    head = "struct Mode { bool is_on; int kind; Mode *next; int tables[8][2]; };\nvoid f(float *x, int n, int m, Mode *mode)"
    found = summary(tmp_path, f"{GUARDED}{head} {{ {checks} {LAUNCH} }}")
    assert (
        "blocks of 256" in found.replace("block ", "blocks ") and numbers in found and "a block" not in found
    )


@pytest.mark.parametrize("host", [
    "void f(int n) {{ {} }}",
    "struct Job {{ int counts[2]; }}; void f(const Job *job) {{ int n = job->counts[1]; {} }}",
    "int count; void f() {{ int n = count; {} }}",
    "int count(); void f() {{ int n = count(); {} }}",
    "void f(int rows, int columns, bool is_wide) {{ int n = is_wide ? rows * columns : rows; {} }}",
    "#include <vector>\nvoid f(std::vector<float> &values) {{ int n = values.size(); {} }}",
    "int pick(int kind) {{ if (kind == 1) return 512; return 768; }} void f(int kind) {{ int n = pick(kind); {} }}",
    "void f(int a, int b, int c, int d) {{ int n = a * b * c * d; {} }}",
])  # fmt: skip
def test_a_size_is_chosen_at_its_source(tmp_path, host):
    finds(tmp_path, SHIFTED + host.format(ALLOCATE + LAUNCH))
    is_silent(tmp_path, GUARDED + host.format(ALLOCATE + LAUNCH + "cudaFree(x);"))


def test_each_arm_of_a_dispatch_runs(tmp_path):
    code = """template <int Width> __global__ void k(float *x) {
    __shared__ float row[64];
    row[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = row[threadIdx.x] + 1;
}
void f(float *x, int width, bool is_on) {
    if (!is_on) return;
    switch (width) {
    case 32: k<32><<<1, width>>>(x); break;
    case 64: k<64><<<1, width>>>(x); break;
    case 128: k<128><<<1, width>>>(x); break;
    }
}"""
    assert summaries(tmp_path, code)[0].endswith("block of 128, width = 128 chosen: a fault")
    assert summaries(tmp_path, code.replace("row[64]", "row[128]"))[0].endswith("no fault")


@pytest.mark.parametrize("helper", [
    "template <class K, class... A> void run(K kernel, int n, A... a) { kernel<<<(n + 255) / 256, 256>>>(a...); }",
    "template <class... P, class... A> void run(void (*kernel)(P...), int n, A &&...a) { kernel<<<(n + 255) / 256, 256>>>(std::forward<A>(a)...); }",
    "template <class K, class... A> void run(K kernel, int n, A... a) { void *all[] = {&a...}; cudaLaunchKernel((void *)kernel, (n + 255) / 256, 256, all, 0, 0); }",
    "template <class K, class... A> void run(K kernel, int n, A... a) { void *all[] = {&a...}; cudaLaunchCooperativeKernel((void *)kernel, (n + 255) / 256, 256, all); }",
    "template <class K, class... A> void run(K kernel, int n, A... a) { cudaLaunchConfig_t c = {}; c.gridDim = (n + 255) / 256; c.blockDim = 256; cudaLaunchKernelEx(&c, kernel, a...); }",
])  # fmt: skip
def test_a_helper_that_launches_any_kernel(tmp_path, helper):
    first = (
        GUARDED.replace("void k(", "void first(")
        + f"{helper}\nvoid f(int n) {{ {ALLOCATE} run(first, n, x, n); }}\n"
    )
    finds(tmp_path, first + SHIFTED + f"void g(int n) {{ {ALLOCATE} run(k, n, x, n); }}")


@pytest.mark.parametrize(("kernel", "host"), [
    ("if (i < n) x[i] = 0;", "void f(int m, int n) { float *x; cudaMalloc(&x, m * 2); LAUNCH }"),
    ("float own[8]; for (int j = 0; j < n; j++) own[j] = 1; x[i] = own[0];", "void f(float *x, int n, int m) { k<<<m, 32>>>(x, n); }"),
    ("x[blockIdx.x * n + threadIdx.x * 2048] = i;", "void f(float *x, int n, int m) { k<<<m, 32>>>(x, n); }"),
    ("__shared__ float s[32]; s[threadIdx.x] = 1; x[i] = s[threadIdx.x];", "void f(float *x, int n, int t) { k<<<n, t>>>(x, n); }"),
    ("if (i < n) x[i] = 0;", "void f(int a, int b) { int n = a * b; float *x; cudaMalloc(&x, 4096); LAUNCH }"),
    ("if (i < n) x[i] = 0;", "int more(); void f() { int n = 0; while (more()) n++; float *x; cudaMalloc(&x, 8); LAUNCH }"),
    ("if (i < n) x[i] = 0;", "struct P { float *x; }; void fill(int); void f(int n) { P p = {}; fill(n); float *x = p.x; LAUNCH }"),
    ("x[i] = __shfl_down_sync(~0u, x[i], 1);", "void f(float *x, int n, int t) { k<<<(n * 1024 + t - 1) / t, t / 4>>>(x, n); }"),
    ("x[i] += 1;", "void f(float *x, dim3 grid, dim3 block) { k<<<grid, 32>>>(x, 1); k<<<1, block>>>(x, 1); }"),
    ("if (i < n) x[i] = 0;", "int caps[2]; void f(float *x, int device, int n) { n += device + caps[device + 8]; LAUNCH }"),
    ("if (4 * i < n) ((float4 *)x)[i] = float4{};", "void f(int n) { ALLOCATE k<<<(n + 1023) / 1024, 256>>>(x, n); }"),
])  # fmt: skip
def test_a_fault_that_other_inputs_mend_is_a_precondition(tmp_path, kernel, host):
    code = KERNEL.format(kernel) + host.replace("LAUNCH", LAUNCH).replace("ALLOCATE", ALLOCATE)
    assert (
        finds(
            tmp_path,
            code,
            rules={"out-of-bounds", "data-race", "racy-update", "null-dereference", "warp-mask"},
        )
        .runs[0]
        .has_run
    )


@pytest.mark.parametrize("grid", [
    "(n + 255) / 256", "(n - 1) / 256 + 1", "n / 256 + (n % 256 > 0)", "(int)ceil(n / 256.0)", "min((n + 255) / 256, 4096)",
])  # fmt: skip
def test_a_grid_that_rounds_up_gets_a_ragged_size(tmp_path, grid):
    code = KERNEL.format("x[i] = 0;") + f"void f(int n) {{ {ALLOCATE} k<<<{grid}, 256>>>(x, n); }}"
    assert summaries(tmp_path, code)[0].endswith("n = 1,021 chosen: a fault")


def test_the_largest_size_that_a_check_allows(tmp_path):
    kernel = KERNEL.format("float own[40]; for (int j = 0; j < n; j++) «own[j]» = x[j]; x[64 + i] = own[0];")
    host = "void f(float *x, int n) {{ assert(n <= {}); k<<<1, 1>>>(x, n); }}"
    finds(tmp_path, kernel + host.format(50))
    finds(tmp_path, unmarked(kernel) + host.format(40))


@pytest.mark.parametrize(("check", "is_found"), [("assert(n >= 0);", True), ("assert(n > 0);", False), ("", False), ("assert(n >= 0); if (n == 0) return;", False)])  # fmt: skip
def test_a_count_of_zero_counts_if_a_check_names_it(tmp_path, check, is_found):
    code = f"{GUARDED}void f(float *x, int n) {{ {check} {LAUNCH} }}"
    assert summaries(tmp_path, code)[0].endswith("a fault") == is_found


def test_a_count_of_one_counts_if_a_check_names_it(tmp_path):
    kernel = KERNEL.format("if (i == 0) «x[n - 2]» = 0;")
    host = "void f(int n) {{ {} " + ALLOCATE + LAUNCH + " }}"
    finds(tmp_path, kernel + host.format("if (n <= 0) return;"))
    finds(tmp_path, unmarked(kernel) + host.format(""))


def test_less_than_a_block_counts_if_the_host_shrinks_the_block(tmp_path):
    kernel = KERNEL.format("if (i < 64) «x[i + 32]» = 0;")
    host = "void f(int n) {{ " + ALLOCATE + " k<<<1, {}>>>(x, n); }}"
    finds(tmp_path, kernel + host.format("min(n, 256)"))
    finds(tmp_path, unmarked(kernel) + host.format("256"))


@pytest.mark.parametrize(("type", "index", "is_found"), [
    ("int64_t", "blockIdx.x * blockDim.x", True),
    ("int64_t", "(int64_t)blockIdx.x * blockDim.x", False),
    ("int", "blockIdx.x * blockDim.x", False),
])  # fmt: skip
def test_a_huge_count_counts_if_it_keeps_64_bits(tmp_path, type, index, is_found):
    code = f"""__global__ void k(float *x, {type} n) {{ int64_t i = {index} + threadIdx.x; if (i < n) x[i] = 0; }}
void f(float *x, int64_t n) {{ {LAUNCH} }}"""
    assert summaries(tmp_path, code)[0].endswith("a fault") == is_found


def test_an_array_larger_than_any_memory_is_no_wrapped_index(tmp_path):
    is_silent(
        tmp_path,
        f"""struct Tile {{ char bytes[144]; }};
__global__ void k(void *x, int64_t n) {{
    int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    char4 own = make_char4(0, 0, 0, 0), *row = (char4 *)((Tile *)x)[i].bytes;
    row[1] = own;
}}
void f(int64_t n) {{ void *x, *y; cudaMalloc(&x, n * 144); cudaMalloc(&y, 4); {LAUNCH} }}""",
    )


def test_an_instance_that_is_never_launched_does_not_take_the_block_of_another(tmp_path):
    is_silent(
        tmp_path,
        """template <int B> __global__ void k(float *a) {
    __shared__ float s[B];
    s[threadIdx.x] = a[threadIdx.x];
    a[threadIdx.x] = 2 * s[threadIdx.x];
}
void run(float *a) { int side = 32; if (side == 16) k<16><<<1, side>>>(a); else k<32><<<1, side>>>(a); }""",
    )


def test_a_class_with_its_own_new_is_not_placed_in_the_argument(tmp_path):
    pooled = "struct Node { int a[8]; Node() { a[7] = 0; } void *operator new(size_t, int *pool); };"
    is_silent(tmp_path, GUARDED + pooled + "int main() { int pool; new (&pool) Node; }")


def test_a_table_that_is_too_long_to_read_has_no_known_end(tmp_path):
    table = "struct Row { int a, b; }; const Row rows[] = {" + "{1, 2}, " * 40_000 + "};\n"
    is_silent(tmp_path, GUARDED + table + "int main() { return rows[100].b; }")


def test_a_static_local_gets_its_first_value(tmp_path):
    host = "int first() { return 300; } void f(float *x) { static int n = first(); " + LAUNCH + " }"
    assert "2 blocks of 256, n = 300:" in summary(tmp_path, GUARDED + host)


@pytest.mark.parametrize("body", ["exit(1);", "n = 1;" + "n += more();" * 900], ids=["exits", "is costly"])
def test_a_method_runs_without_a_constructor_that_leads_nowhere(tmp_path, body):
    host = f"int more(); struct A {{ float *x; int n; A() {{ {body} }} void f() {{ {LAUNCH} }} }};"
    assert "4 blocks of 256, n = 1,024 chosen" in summary(tmp_path, GUARDED + host)


CLASS = """struct Field {{
    float *x; int n; float *spare = nullptr;
    Field(int count) : n(count) {{ cudaMalloc(&x, n * sizeof(float)); }}
    void grow() {{ cudaMalloc(&spare, n * sizeof(float)); }}
    void clear() {{ {} }}
}};"""


def test_a_method_runs_on_what_the_constructor_sets_up(tmp_path):
    finds(tmp_path, SHIFTED + CLASS.format(LAUNCH))
    rules = OVERRUNS | {"null-dereference"}
    finds(tmp_path, GUARDED + CLASS.format(LAUNCH.replace("(x,", "(spare,")), rules=rules)


LAUNCHER = "void clear(float *x, int n) { " + LAUNCH + " }"
HEADER = {"api.h": "void clear(float *x, int n);\nint count(int rows);\nextern int size;\n"}


def test_a_caller_in_another_file_gives_the_sizes(tmp_path):
    caller = '#include "api.h"\nint main() { int n = 2000; ' + ALLOCATE + " clear(x, n); }"
    report = finds(tmp_path, SHIFTED + LAUNCHER, HEADER | {"main.cpp": caller})
    assert report.runs[0].summary.startswith("Simulated with 8 blocks of 256, n = 2,000")
    related = {note.span.path for finding in report.findings for note in finding.related}
    assert str(tmp_path / "main.cpp") in related <= report.sources.keys()


def test_an_op_two_files_up(tmp_path):
    files = {
        "op.cpp": "void middle(float *, int);\nvoid op(int n) { " + ALLOCATE + " middle(x, n); }",
        "middle.cpp": '#include "api.h"\nvoid middle(float *x, int n) { clear(x, n); }',
    }
    finds(tmp_path, SHIFTED + LAUNCHER, HEADER | files)


def test_a_kernel_that_another_file_launches(tmp_path):
    caller = "__global__ void k(float *, int);\nvoid f(int n) { " + ALLOCATE + LAUNCH + " }"
    finds(tmp_path, SHIFTED, {"launch.cu": caller})


@pytest.mark.parametrize(("other", "use"), [
    ("int count(int rows) { return 10 * rows; }", "int n = count(30);"),
    ("int size = 300;", "int n = size;"),
    ("int size;\nint count(int rows) { size = rows; return 0; }", "count(300); int n = size;"),
])  # fmt: skip
def test_values_come_from_another_file(tmp_path, other, use):
    code = f'#include "api.h"\n{GUARDED}int main() {{ {use} {ALLOCATE} {LAUNCH} }}'
    assert "2 blocks of 256, n = 300" in summary(tmp_path, code, HEADER | {"other.cpp": other})


def test_an_open_run_asks_another_file_for_what_it_needs(tmp_path):
    code = f'#include "api.h"\n{GUARDED}void f(float *x) {{ int n = count(30); {LAUNCH} }}'
    files = HEADER | {"other.cpp": "int count(int rows) { return 10 * rows; }"}
    assert "2 blocks of 256, n = 300:" in summary(tmp_path, code, files)


def test_an_explicit_instance_of_another_file(tmp_path):
    files = {
        "other.cpp": "template <class T> int bytes(int n) { return n * sizeof(T); }\ntemplate int bytes<short>(int);\ntemplate int bytes<int>(int);"
    }
    code = f"template <class T> int bytes(int);\n{GUARDED}int main() {{ int n = bytes<short>(150); {ALLOCATE} {LAUNCH} }}"
    assert "2 blocks of 256, n = 300" in summary(tmp_path, code, files)


def test_a_device_function_of_another_file(tmp_path):
    code = "__device__ int next(int);\n" + KERNEL.format("if (i < n) «x[next(i)]» = 0;")
    files = {"next.cu": "__device__ int next(int i) { return i + 1; }"}
    finds(tmp_path, code + f"void f(int n) {{ {ALLOCATE} {LAUNCH} }}", files)


@pytest.mark.parametrize("files", [
    {"a.cpp": "int count(int rows) { return 300; }", "b.cpp": "int count(int rows) { return 5; }"},
    {"a.cpp": "static int count(int rows) { return 300; }"},
    {"a.cpp": "int count(int rows) { return 300; }\nint main() {}"},
    {"a.cpp": "namespace other { int count(int rows) { return 300; } }"},
])  # fmt: skip
def test_a_namesake_is_not_linked(tmp_path, files):
    code = f'#include "api.h"\n{GUARDED}int main() {{ int n = count(30); {ALLOCATE} {LAUNCH} }}'
    assert "n = 300" not in summary(tmp_path, code, HEADER | files)


ARRAY = {
    "array.h": "struct Array { float *x; Array(int n); ~Array(); };\n",
    "array.cpp": '#include "array.h"\nArray::Array(int n) { cudaMalloc(&x, n * 4); }\nArray::~Array() { cudaFree(x); }',
}


def test_a_constructor_of_another_file(tmp_path):
    main = f"int main() {{ int n = 256; Array array(n); float *x = array.x; {LAUNCH} }}"
    finds(tmp_path, '#include "array.h"\n' + SHIFTED + main, ARRAY)


@pytest.mark.parametrize(("use", "is_freed"), [
    ("{ Array array(n); x = array.x; }", True),
    ("for (;;) { Array array(n); x = array.x; break; }", True),
    ("Array *array = new Array(n); x = array->x; delete array;", True),
    ("struct Holder { Array own{256}; }; { Holder holder; x = holder.own.x; }", True),
    ("x = [&] { Array array(n); return array.x; }();", True),
    ("Array array(n); x = array.x;", False),
    ("Array array(n); for (;;) { x = array.x; break; }", False),
    ("Array array = [&] { Array made(n); return made; }(); x = array.x;", False),
])  # fmt: skip
def test_destructors(tmp_path, use, is_freed):
    code = f'#include "array.h"\n{GUARDED}int main() {{ int n = 256; float *x; {use} {LAUNCH} }}'
    _, report = check_text(tmp_path, code, "", ARRAY)
    assert ("use-after-free" in {finding.rule for finding in report.findings}) == is_freed


def test_an_edit_outdates_only_the_runs_that_used_it(tmp_path):
    files = HEADER | {
        "used.cpp": "int count(int rows) { return 300; }",
        "idle.cpp": "int idle() { return 1; }",
    }
    code = f'#include "api.h"\n{GUARDED}int main() {{ int n = count(30); {ALLOCATE} {LAUNCH} }}'
    workspace, report = check_text(tmp_path, code, "", files)
    for name, is_current in (("idle.cpp", True), ("used.cpp", False)):
        (tmp_path / name).write_text(files[name].replace("return", "return 7 +"))
        workspace.refresh()
        assert workspace.is_current(report) == is_current
