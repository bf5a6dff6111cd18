"""A kernel's asynchronous copies, and the waits for them."""

import pytest

from tests.machine.programs import finds, is_silent, program

PTX = r"""
#define SHARED(p) (unsigned)__cvta_generic_to_shared(p)
#define COPY(to, from) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(SHARED(to)), "l"(from))
#define COMMIT() asm volatile("cp.async.commit_group;")
#define WAIT(n) asm volatile("cp.async.wait_group %0;" :: "n"(n))
#define ROWS(v, p) asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(v) : "r"(SHARED(p)))
namespace cg = cooperative_groups;
"""
ISSUE = "__pipeline_memcpy_async(&s[0][t], &a[t], 4);"
TWO = "COPY(&s[0][t], a + t); COMMIT(); COPY(&s[1][t], a + 64 + t); COMMIT();"
PIPE = "auto pipe = cuda::make_pipeline(); for (int j = 0; j < 2; j++) { pipe.producer_acquire(); cuda::memcpy_async(&s[j][t], a + t, 4, pipe); pipe.producer_commit(); }"
GROUP = "auto block = cg::this_thread_block(); cg::memcpy_async(block, s[0], a, 256); cg::memcpy_async(block, s[1], a, 256);"
STAGES = """COPY(&s[0][t], a + t); COMMIT(); float sum = 0;
    for (int j = 0; j < 2000; j++) {{ COPY(&s[(j + 1) % 2][t], a + t); COMMIT(); WAIT({}); __syncthreads(); sum += {}; __syncthreads(); }}
    b[t] = sum;"""


def kernel(body):
    return program(f"__shared__ float s[2][64]; {body}", "<<<1, 64>>>", before=PTX)


@pytest.mark.parametrize("body, says", [
    (f"{ISSUE} __pipeline_commit(); __syncthreads(); b[t] = «s[0][63 - t]»;", "no wait has covered"),
    (f"{ISSUE} __pipeline_wait_prior(0); b[t] = «s[0][t]»;", "no committed group"),
    (f"{ISSUE} __pipeline_commit(); __syncthreads(); __pipeline_wait_prior(0); b[t] = «s[0][63 - t]»;", "Wait before the barrier"),
    (f"{ISSUE} __pipeline_commit(); if (t < 32) __pipeline_wait_prior(0); __syncthreads(); b[t] = «s[0][63 - t]»;", "Thread 0"),
    (f"{TWO} WAIT(1); b[t] = s[0][t] + «s[1][t]»;", "`s[64]`"),
    (f"{TWO} WAIT(1); __syncthreads(); int v; «ROWS(v, &s[1][t % 8 * 4])»; c[t] = v;", ""),
    (f"{PIPE} pipe.consumer_wait(); b[t] = s[0][t] + «s[1][t]»;", ""),
    (f"{GROUP} cg::wait_prior<1>(block); b[t] = s[0][t] + «s[1][t]»;", ""),
    (f"{GROUP} block.sync(); b[t] = «s[0][t]»;", ""),
    (STAGES.format(2, "«s[j % 2][63 - t]»"), "fewer groups"),
    ('asm("cp.async.ca.shared.global [%0+256], [%1], 4, %2;" :: "r"(SHARED(&s[0][t])), "l"(a + 250 + t), "r"(t < 6 ? 4 : 0)); b[t] = «s[1][t]»;', ""),
])  # fmt: skip
def test_a_read_before_the_wait(tmp_path, body, says):
    finds(tmp_path, "async-copy-wait", kernel(body), says)


@pytest.mark.parametrize("body", [
    f"{ISSUE} __pipeline_commit(); __pipeline_wait_prior(0); b[t] = s[0][t];",
    f"{TWO} WAIT(1); __syncthreads(); b[t] = s[0][63 - t];",
    f"{TWO} WAIT(1); __syncwarp(); b[t] = s[0][t ^ 1];",
    f"{TWO} WAIT(1); __syncthreads(); int v; ROWS(v, &s[t / 8 % 2][t % 8 * 4]); c[t] = v;",
    'COPY(&s[0][t], a + t); asm volatile("cp.async.wait_all;"); b[t] = s[0][t];',
    'COPY(&s[0][t], a + t); asm volatile("cp.async.commit_group; cp.async.wait_group 0;"); b[t] = s[0][t];',
    f"{TWO} if (a[0] > 0) WAIT(1); b[t] = s[1][t];",
    f"{TWO} finish(); b[t] = s[1][t];",
    f"{PIPE} pipe.consumer_wait(); b[t] = s[0][t]; pipe.consumer_release(); pipe.consumer_wait(); b[t] += s[1][t];",
    f"{PIPE} cuda::pipeline_consumer_wait_prior<0>(pipe); b[t] = s[1][t];",
    f"{GROUP} cg::wait(block); b[t] = s[0][t] + s[1][t];",
    "__shared__ cuda::barrier<cuda::thread_scope_block> bar; cuda::memcpy_async(&s[0][t], a + t, 4, bar); bar.arrive_and_wait(); b[t] = s[0][63 - t];",
    STAGES.format(1, "s[j % 2][63 - t]"),
])  # fmt: skip
def test_a_read_after_the_wait(tmp_path, body):
    is_silent(tmp_path, kernel(body).replace("namespace cg", "__device__ void finish(); namespace cg"))


def test_a_wait_with_no_barrier_is_a_missing_barrier(tmp_path):
    finds(tmp_path, "missing-barrier", kernel(f"{TWO} WAIT(0); b[t] = «s[0][63 - t]»;"))


def test_a_size_too_small_to_read_the_tile_excuses_nothing(tmp_path):
    code = f"""{PTX}
    __global__ void k(float *a, int n) {{
        __shared__ float s[64];
        COPY(s + threadIdx.x, a + threadIdx.x); COMMIT();
        for (int j = 0; j < n / 16; j++) a[threadIdx.x] += «s[threadIdx.x]»;
    }}
    void run(float *a, int n) {{ k<<<1, 64>>>(a, n); }}"""
    finds(tmp_path, "async-copy-wait", code)
