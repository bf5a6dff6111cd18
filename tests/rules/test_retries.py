"""A loop that allocates until it succeeds loses nothing."""

import pytest

from tests.support import body, verify


@pytest.mark.parametrize("loop", [
    "cudaMalloc(&p, n); while (cudaGetLastError() != cudaSuccess && n) { n /= 2; cudaMalloc(&p, n); }",
    "cudaError_t s; do { s = cudaMalloc(&p, n); n /= 2; } while (s != cudaSuccess);",
    "while (cudaMalloc(&p, n) != cudaSuccess) n /= 2;",
    "while (!p) { cudaMalloc(&p, n); n /= 2; }",
    "bool done = false; while (!done) { done = cudaMalloc(&p, n) == cudaSuccess; n /= 2; }",
    "for (int i = 0; i < n; i++) «cudaMalloc»(&p, n);",
    "cudaError_t s; for (int i = 0; i < n; i++) s = «cudaMalloc»(&p, n);",
])  # fmt: skip
def test_retry(tmp_path, loop):
    verify(tmp_path, "memory-leak", body(f"void *p = 0; {loop} cudaFree(p);"))
