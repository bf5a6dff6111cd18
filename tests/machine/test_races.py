import pytest

from tests.machine.programs import finds, is_silent, program, witnesses

S = "__shared__ float s[256]; s[t] = a[t]; "


@pytest.mark.parametrize(
    ("code", "says", "fixed"),
    [
        (
            program(S + "int j = t + 1; if (j == 256) j = 0; b[t] = «s[j]»;"),
            "before thread",
            "__syncthreads(); b[t]",
        ),
        (program(S + "__syncthreads(); «s[t]» = s[255 - t]; b[t] = s[t];"), "Read into a variable", None),
        (
            program(S + "if (n > 1000) __syncthreads(); b[t] = «s[255 - t]»;"),
            "Thread 0 can read `s[255]`",
            "",
        ),
        (program(S + "__threadfence_block(); b[t] = «s[255 - t]»;"), "Put `__syncthreads()`", ""),
        (program(S + "int j[1] = {t ^ 1}; b[t] = «s[j[0]]»;"), "Put `__syncwarp()`", "__syncwarp(); b[t]"),
        (
            program(S + "int j[1] = {t + 128}; if (t < 128) { b[t] = «s[j[0]]»; }"),
            "",
            "__syncthreads(); if (t < 128)",
        ),
        (
            program(
                "__shared__ float s[256]; int j[1] = {255 - t}; float x = 0;"
                "for (int r = 0; r < 4; r++) { «s[t]» = a[t] + r; __syncthreads(); x += s[j[0]]; } b[t] = x;"
            ),
            "still reading it in the previous round",
            "{ __syncthreads(); s[t]",
        ),
        (
            program(
                "__shared__ int s[1]; if (!t) s[0] = 0; __syncthreads(); atomicAdd(s, 1); if (!t) c[0] = «s[0]»;"
            ),
            "has updated it",
            "",
        ),
    ],
)
def test_a_barrier_is_missing(tmp_path, code, says, fixed):
    finds(tmp_path, "missing-barrier", code, says, fixed)


@pytest.mark.parametrize(
    ("code", "says"),
    [
        (program("if (t + 1 < n) «a[t]» = a[t + 1];"), "Put `__syncthreads()`"),
        (program("«b[t]» = a[i];", "<<<2, 128>>>"), "of block 1"),
        (
            program("float x = a[(i + 128) % n]; __syncthreads(); «a[i]» = x;", "<<<2, 128>>>"),
            "Blocks run in any order",
        ),
        (
            program("__shared__ float s[256]; «s[t / 2]» = a[t]; __syncthreads(); b[t] = s[t / 2];"),
            "another value",
        ),
        (program("«b[t / 2]» = a[t];", host="cudaMemset(a, 0, n * sizeof(float));"), "another value"),
        (program("char *p = (char *)c; if (t == 0) c[0] = 1; if (t == 40) b[0] = «p[3]»;"), "Thread 40"),
    ],
)
def test_a_race_that_no_barrier_mends(tmp_path, code, says):
    finds(tmp_path, "data-race", code, says, None)


def test_an_update_is_racy(tmp_path):
    code = program("int j[1] = {t / 2}; «a[j[0]]» += 1;")
    finds(tmp_path, "racy-update", code, "update `a[0]` at once", "atomicAdd(&a[j[0]], 1)")


WARP_SUM = "float x = a[t % 32]; for (int d = 16; d; d /= 2) x {}; b[0] = x;"


@pytest.mark.parametrize(
    "code",
    [
        program(S + "__syncthreads(); b[t] = s[255 - t];"),
        program(S + "__syncwarp(); b[t] = s[t ^ 1];"),
        program(S + "if (a[0] > 0) __syncthreads(); b[t] = s[255 - t];"),
        program(S + "unseen(); b[t] = s[255 - t];", before="__device__ void unseen();"),
        program(S + 'asm volatile("bar.sync 0;"); b[t] = s[255 - t];'),
        # Everyone writes the same value.
        program("b[0] = 1;"),
        program("b[0] = a[0] * 2 + n;"),
        program("c[0] = 1; b[t] = c[0];"),
        program(
            "__shared__ float s[32]; int j[1] = {t % 32}; s[j[0]] = a[j[0]]; __syncwarp(); b[t] = s[31 - j[0]];"
        ),
        program(WARP_SUM.format("+= __shfl_xor_sync(~0u, x, d)")),
        program(WARP_SUM.format("= fmaxf(x, __shfl_xor_sync(~0u, x, d))")),
        # Threads that order themselves.
        program("atomicAdd(c, 1); b[t] = c[0];"),
        program("volatile int *f = c; if (i == 0) *f = 1; b[i] = *f;", "<<<2, 128>>>"),
        program(
            "b[i] = a[i]; __threadfence(); __syncthreads(); if (t == 0 && atomicAdd(c, 1) == 1) a[0] = b[0];",
            "<<<2, 128>>>",
        ),
        program("if (t == 0) { while (atomicCAS(c, 0, 1)) {} a[0] = i; atomicExch(c, 0); }", "<<<2, 128>>>"),
        program(
            "float x = a[(i + 128) % n]; cooperative_groups::this_grid().sync(); a[i] = x;",
            host="void *all[] = {&a, &b, &c, &n}; cudaLaunchCooperativeKernel((void *)k, 2, 128, all); return 0;",
        ),
        program("if (t == 0) b[0] = 0; __syncthreads(); if (t == 200) b[0] = a[0];"),
        # Blocks pass different numbers of barriers.
        program(
            "__shared__ float s[128]; for (int r = 0; r <= blockIdx.x; r++) "
            "{ s[t] = a[i]; __syncthreads(); b[i] = s[127 - t]; __syncthreads(); }",
            "<<<2, 128>>>",
        ),
    ],
)
def test_ordered_accesses_are_left_alone(tmp_path, code):
    is_silent(tmp_path, code)


def test_a_barrier_is_missing_under_a_branch_on_data(tmp_path):
    tile = "__shared__ float s[256]; int j[1] = {255 - t}; "
    finds(tmp_path, "missing-barrier", program(tile + "s[t] = a[t]; if (a[t] > 1) b[t] = «s[j[0]]»;"))


def test_a_count_of_the_data_that_pass_a_test_loses_updates(tmp_path):
    kernel = "__shared__ float s[256]; s[t] = 0; __syncthreads(); if (a[t] > 0) «s[0]» += 1;"
    finds(tmp_path, "racy-update", program(kernel))


@pytest.mark.parametrize(
    "kernel",
    [
        "if (a[t] == 1) s[t] = s[j[0]];",
        "if (a[0] > 0) s[t] = 1; else b[t] = s[j[0]];",
        "if (a[0] > 0) { s[t] = 1; return; } b[t] = s[j[0]];",
        "if (a[t / 32] > 0) s[j[0] % 32] = a[t]; __syncwarp(); b[t] = t < 32 ? s[t] : 0;",
        "s[t] = 1; if (a[t] > 1) b[t] = s[255 - j[0] ^ 1];",
    ],
)
def test_an_unknown_condition_may_keep_two_accesses_apart(tmp_path, kernel):
    is_silent(
        tmp_path,
        program("__shared__ float s[256]; int j[1] = {255 - t}; s[t] = 0; __syncthreads(); " + kernel),
    )


def test_a_warp_keeps_in_step_only_below_volta(tmp_path):
    exchange = "int j[1] = {t ^ 1}; __shared__ %s float s[256]; s[t] = a[t]; b[t] = s[j[0]];"
    assert "__syncwarp()" in witnesses(tmp_path, program(exchange % ""), "--arch sm_70")
    is_silent(tmp_path, program(exchange % ""), "--arch sm_61")
    assert "__syncwarp()" in witnesses(tmp_path, program(exchange % "volatile"))


def test_a_barrier_that_some_threads_skip(tmp_path):
    hidden = "int j[1] = {t}; "
    code = program(hidden + "if (j[0] < 100) «__syncthreads»(); b[t] = 1;")
    finds(tmp_path, "divergent-barrier", code, "thread 100 of that block does not come")
    is_silent(tmp_path, program(hidden + "if (j[0] >= 100) return; __syncthreads(); b[t] = 1;"))
    is_silent(tmp_path, program("if (blockIdx.x == 1) __syncthreads(); b[i] = 1;", "<<<2, 128>>>"))
