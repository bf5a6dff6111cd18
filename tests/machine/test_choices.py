"""What the machine does where the program leaves a size, a launch or a branch open."""

import pytest

from tests.machine.programs import finds, is_silent, program, summaries, witnesses

ARGV = "int main(int argc, char **argv)"
ROUNDED_UP = "<<<(n + 255) / 256, 256>>>"
REVERSE = (
    "__global__ void k(float *a, int n) { __shared__ float s[256]; int j[1] = {(int)threadIdx.x}; %s }\n"
)


def sized(kernel, launch=ROUNDED_UP, n="atoi(argv[1])", **more):
    return program(kernel, launch, n=n, main=ARGV, **more)


def test_a_size_from_the_command_line_is_chosen_and_named(tmp_path):
    finds(tmp_path, "out-of-bounds", sized("if (i < n) b[i] = «a[i + 1]»;"), "argv[1] = 1,024 chosen")


def test_a_ragged_size_counts_only_where_the_grid_is_rounded_up(tmp_path):
    hidden = "int j[1] = {i}; «b[j[0]]» = 1;"
    finds(tmp_path, "missing-bounds-check", sized(hidden), "argv[1] = 1,021 chosen")
    plain = hidden.replace("«", "").replace("»", "")
    is_silent(tmp_path, sized(plain, "<<<n / 256, 256>>>"))
    is_silent(tmp_path, sized(plain, "<<<4, 256>>>"))
    is_silent(tmp_path, sized(plain, host="if (n % 256) exit(1);"))


def test_the_programs_own_checks_decide_the_size(tmp_path):
    code = sized(
        "if (i < n) b[i] = «a[i + 1]»;", n="atoi(argv[1]); if (n < 10 || n > 28) exit(1); n = 1 << n"
    )
    finds(tmp_path, "out-of-bounds", code, "argv[1] = 16 chosen")


def test_with_no_options_the_defaults_hold(tmp_path):
    options = '256; while (getopt(argc, argv, "n:") != -1) n = atoi(optarg)'
    finds(tmp_path, "out-of-bounds", sized("b[i] = «a[i + 1]»;", n=options), "n = 256")


def test_a_fault_must_hold_for_larger_sizes(tmp_path):
    is_silent(tmp_path, sized("int j[1] = {i}; b[j[0]] = 1;", "<<<8, 256>>>"))


def test_a_fixed_array_may_limit_a_size(tmp_path):
    is_silent(
        tmp_path, sized("float r[64]; for (int j = 0; j < n; j++) r[j] = a[j]; if (i < n) b[i] = r[n / 2];")
    )


def test_a_small_size_shows_what_a_large_one_has_no_room_for(tmp_path):
    kernel = "if (i < n) a[i] = «b[i]» + 1;"
    code = sized(kernel, n="atoi(argv[1]) * atoi(argv[1]) * 2", host="cudaMemset(b, 0, 4);")
    finds(tmp_path, "uninitialized-read", code, "argv[1] = 256 chosen")


def test_every_arm_of_an_unknown_dispatch_is_run(tmp_path):
    other = "__global__ void other(float *a) { «a[threadIdx.x + 2]» = 1; }"
    host = "switch (atoi(argv[1])) { case 7: other<<<1, 256>>>(a); break; }"
    finds(tmp_path, "out-of-bounds", program("b[t] = 1;", before=other, host=host, main=ARGV))


def test_a_check_that_may_exit_leaves_the_rest_certain(tmp_path):
    for leave in ("exit(1)", "return 1"):
        code = program("b[t] = «a[t - 1]»;", before="bool bad();", host=f"if (bad()) {leave};")
        finds(tmp_path, "out-of-bounds", code)


def test_a_fault_must_hold_on_another_card(tmp_path):
    host = "cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);"
    code = program(
        "int j[1] = {(int)blockIdx.x}; if (!t) b[j[0]] = 1;",
        "<<<p.multiProcessorCount, 32>>>",
        n=80,
        host=host,
    )
    is_silent(tmp_path, code)
    assert "past the end" in witnesses(tmp_path, code.replace("n = 80", "n = 4"))


def test_an_unlaunched_kernel_shows_what_holds_for_every_block(tmp_path):
    race = "s[j[0]] = a[j[0]]; a[j[0]] = «s[j[0] ^ 1]»;"
    finds(tmp_path, "missing-barrier", REVERSE % race, "for any plausible block")
    partials = "if (j[0] % 32 == 0) s[j[0] / 32] = a[j[0]]; if (j[0] < blockDim.x / 32) a[j[0]] = «s[j[0]]»;"
    finds(tmp_path, "missing-barrier", REVERSE % partials)


@pytest.mark.parametrize(
    "body",
    [
        "s[j[0] % 32] = a[j[0]]; a[j[0]] = s[j[0] % 32];",
        "s[j[0]] = a[j[0]]; __syncthreads(); a[j[0]] = s[255 - j[0]];",
        "s[j[0] % 32] = a[j[0] % 32]; __syncwarp(); a[j[0] + 32] = s[31 - j[0] % 32];",
        "if (j[0] == 0) s[0] = a[0]; __syncwarp(); a[j[0] + 1] = s[0];",
        "a[j[0] - 1] = 1;",
        "a[0] = j[0];",
    ],
)
def test_an_unlaunched_kernel_may_be_meant_for_another_block(tmp_path, body):
    is_silent(tmp_path, REVERSE % body)


def test_open_sizes_are_chosen_at_the_launch(tmp_path):
    launch = "void run(float *a, int n) { k<<<n, 256>>>(a, n); }"
    race = "for (int r = 0; r < n; r += 128) { «s[j[0]]» = a[r + j[0]]; __syncthreads(); a[r + j[0]] = s[255 - j[0]]; }"
    finds(
        tmp_path,
        "missing-barrier",
        REVERSE % race.replace("a[r + j[0]] = ", "a[n * n + j[0]] += ") + launch,
        "n = 1,024 chosen",
    )
    is_silent(
        tmp_path,
        REVERSE % "for (int r = j[0]; r < n; r += 256) s[r] = 1; __syncthreads(); a[j[0]] = s[0];" + launch,
    )
    is_silent(tmp_path, REVERSE % "a[j[0] / 16 * n + j[0] % 16 * 128] = j[0];" + launch)


def test_a_rank_does_not_make_a_block_three_dimensional(tmp_path):
    code = "__global__ void k(float *a) { a[cooperative_groups::this_thread_block().thread_rank()] = 1; }"
    assert "a block of 256 (assumed)" in summaries(tmp_path, code)[0]


def test_a_field_that_the_host_sets_is_not_chosen(tmp_path):
    code = """struct P { int shift, n; float *x; };
    __global__ void k(P p) {
        __shared__ float s[256]; int j[1] = {(int)threadIdx.x};
        s[j[0]] = p.x[j[0] + p.n]; p.x[j[0]] = s[(j[0] + p.shift / 32) % 256];
    }
    void run(float *x, int n) { P p = {0, n, x}; k<<<n, 256>>>(p); }"""
    is_silent(tmp_path, code)
    finds(
        tmp_path,
        "missing-barrier",
        code.replace("{0,", "{32,").replace("= s[(", "= «s[(").replace("256];\n    }", "256]»;\n    }"),
    )


def test_a_size_that_the_kernel_loads_is_chosen_too(tmp_path):
    code = """struct P { const int *count; float *x; };
    __global__ void k(P p) {
        __shared__ float s[256]; int j[1] = {(int)threadIdx.x};
        if (j[0] >= *p.count) return;
        s[j[0]] = p.x[j[0]]; p.x[j[0]] = «s[j[0] ^ 1]»;
    }"""
    finds(tmp_path, "missing-barrier", code, "*p.count = 1,024 chosen")


@pytest.mark.parametrize(
    ("code", "summary"),
    [
        (
            program("if (i < n) b[i] = 1;", "<<<dim3(3, 1), 32>>>", n=70),
            "Simulated with 3 blocks of 32, n = 70: no fault",
        ),
        (
            program("f(b);", before="__device__ void f(float *);"),
            "Simulated with 1 block of 256, n = 256: no fault in the code that is seen",
        ),
        (
            program(
                "".join(f"f{i}(b);" for i in range(7)),
                before="".join(f"__device__ void f{i}(float *);" for i in range(7)),
            ),
            "Not simulated: `f0` is unseen (line 4)",
        ),
        (program("b[t] = a[t - 1];"), "Simulated with 1 block of 256, n = 256: a fault"),
        (REVERSE % "a[j[0]] = n;", "Simulated with a block of 256 (assumed), n = 1,024 chosen: no fault"),
        (
            program("b[t] = 1;", "<<<1, 2048>>>"),
            "Simulated with a block of 256 (assumed), n = 1,024 chosen: no fault",
        ),
        (program("assert(n < 100); b[t] = 1;"), "Not simulated: it fails one of its own checks (line 4)"),
        (
            "template <int N> __global__ void k(float *a) { a[N] = 0; }",
            "Not simulated: nothing in this file gives its template arguments",
        ),
    ],
)
def test_the_user_is_told_what_was_run(tmp_path, code, summary):
    assert summaries(tmp_path, code) == [summary]


def test_a_ragged_argument_shows_a_dropped_tail_and_a_guarded_barrier(tmp_path):
    finds(tmp_path, "grid-truncation", sized("if (i < n) b[i] = 1;", "<<<«n / 256», 256>>>"))
    finds(tmp_path, "divergent-barrier", sized("if (i < n) { b[i] = 1; «__syncthreads»(); }"), "1,021 chosen")
