"""Generated CUDA that is free of mistakes, and keystrokes that put one in.

No two functions have the same text, and no edit returns to an earlier text, so no cache can answer for free.
"""

import random
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

COMMON = """\
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define BLOCK 256
#define DECAY 0.5f
#define CHECK(call) do { \\
    cudaError_t status = (call); \\
    if (status != cudaSuccess) { \\
        fprintf(stderr, "%s:%d: %s\\n", __FILE__, __LINE__, cudaGetErrorString(status)); \\
        exit(1); \\
    } \\
} while (0)

template <typename T>
__device__ T clamp_to(T value, T low, T high) {
    return value < low ? low : value > high ? high : value;
}
"""

_STAGE = """
// Stage @: weighs each element, and sums every block.
__global__ void reduce_@(const float *input, float *sums, int n) {
    __shared__ float partial[BLOCK];
    int lane = threadIdx.x;
    int i = blockIdx.x * blockDim.x + lane;
    float value = 0.0f;
    if (i < n) {
        value = clamp_to(input[i], -@.0f, @.0f) * 0.3f;
        value += value * DECAY;
    }
    partial[lane] = value;
    __syncthreads();
    for (int stride = BLOCK / 2; stride > 0; stride /= 2) {
        if (lane < stride) {
            partial[lane] += partial[lane + stride];
        }
        __syncthreads();
    }
    if (lane == 0) {
        sums[blockIdx.x] = partial[0];
    }
}

void run_@(const float *input, float *sums, int n) {
    int blocks = (n + BLOCK - 1) / BLOCK;
    float *d_input;
    float *d_sums;
    CHECK(cudaMalloc(&d_input, n * sizeof(float)));
    CHECK(cudaMalloc(&d_sums, blocks * sizeof(float)));
    CHECK(cudaMemcpy(d_input, input, n * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaMemset(d_sums, 0, blocks * sizeof(float)));
    reduce_@<<<blocks, BLOCK>>>(d_input, d_sums, n);
    CHECK(cudaGetLastError());
    /* The copy waits for the kernel. */
    CHECK(cudaMemcpy(sums, d_sums, blocks * sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaFree(d_input));
    CHECK(cudaFree(d_sums));
}
"""

THRUST = """\
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

float sorted_sum(const float *input, int n) {
    thrust::device_vector<float> values(input, input + n);
    thrust::sort(values.begin(), values.end());
    return thrust::reduce(values.begin(), values.end());
}

"""

_PRODUCT = """
#define TILE 16

__global__ void multiply(const float *a, const float *b, float *c, int m, int n, int depth) {
    __shared__ float left[TILE][TILE];
    __shared__ float right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0.0f;
    for (int first = 0; first < depth; first += TILE) {
        left[y][x] = row < m && first + x < depth ? a[row * depth + first + x] : 0.0f;
        right[y][x] = first + y < depth && column < n ? b[(first + y) * n + column] : 0.0f;
        __syncthreads();
        for (int k = 0; k < TILE; k++) {
            int at = k @;
            sum += left[y][k] * right[at][x];
        }
        __syncthreads();
    }
    if (row < m && column < n) {
        c[row * n + column] = sum;
    }
}

int main() {
    int m = 70, n = 45, depth = 91;
    float *a, *b, *c;
    CHECK(cudaMalloc(&a, m * depth * sizeof(float)));
    CHECK(cudaMalloc(&b, depth * n * sizeof(float)));
    CHECK(cudaMalloc(&c, m * n * sizeof(float)));
    CHECK(cudaMemset(a, 0, m * depth * sizeof(float)));
    CHECK(cudaMemset(b, 0, depth * n * sizeof(float)));
    dim3 grid((n + TILE - 1) / TILE, (m + TILE - 1) / TILE);
    multiply<<<grid, dim3(TILE, TILE)>>>(a, b, c, m, n, depth);
    CHECK(cudaGetLastError());
    CHECK(cudaFree(a));
    CHECK(cudaFree(b));
    CHECK(cudaFree(c));
}
"""

_SUM = (
    _STAGE.replace("@", "1")
    .replace("float value =", "int at = i @;\n    float value =")
    .replace("input[i]", "input[at]")
    + """
int main() {
    int n = 100000;
    float *input = (float *)malloc(n * sizeof(float));
    float *sums = (float *)malloc(n * sizeof(float));
    for (int i = 0; i < n; i++) {
        input[i] = i % 7;
    }
    run_1(input, sums, n);
    printf("%f\\n", sums[0]);
    free(input);
    free(sums);
}
"""
)

WHOLE_PROGRAMS = {
    name: COMMON + text.replace("@", "+ 0")
    for name, text in (("a reduction", _SUM), ("a tiled product", _PRODUCT))
}
"""Each has one index that ends in `+ 0`."""

_LINES_OF_A_SOURCE = 400
_SOURCES_OF_A_FOLDER = 25

Keystroke = tuple[int, int, str]
"""A range of the text, and what replaces it."""


def program(lines: int, head: str = COMMON, first_stage: int = 1) -> str:
    stages = round((lines - head.count("\n")) / _STAGE.count("\n"))
    return head + "".join(_STAGE.replace("@", str(first_stage + n)) for n in range(stages))


def write_project(root: Path, lines: int) -> Path:
    """Sources in folders, which share one header and one makefile."""
    (root / ".git").mkdir(parents=True)
    (root / "include").mkdir()
    (root / "include" / "common.cuh").write_text(f"#pragma once\n{COMMON}")
    (root / "Makefile").write_text(
        "all: $(patsubst %.cu,%.o,$(wildcard */*.cu))\n%.o: %.cu\n\tnvcc -arch=sm_86 -Iinclude -c $< -o $@\n"
    )
    for n in range(lines // _LINES_OF_A_SOURCE):
        path = root / f"part{n // _SOURCES_OF_A_FOLDER}" / f"stages{n}.cu"
        path.parent.mkdir(exist_ok=True)
        path.write_text(program(_LINES_OF_A_SOURCE, '#include "common.cuh"\n', n * 100 + 1))
    return root


def in_functions(text: str) -> Iterator[Keystroke]:
    """In turn, a kernel gets a double and a host function a wrong fill value. The length stays."""
    kernels = [(*each.span(), " ") for each in re.finditer(r"(?<=0\.3)f", text)]
    hosts = [(*each.span(), "1") for each in re.finditer(r"(?<=Memset\(d_sums, )0", text)]
    order = random.Random(1)
    for pair in zip(order.sample(kernels, len(kernels)), order.sample(hosts, len(hosts)), strict=True):
        yield from pair


def in_macro(text: str) -> Iterator[Keystroke]:
    """Every kernel uses it. It is a double and a float in turn, each time with another value."""
    start, length = text.index("DECAY 0.5f") + len("DECAY 0.5"), 1
    for n in count(1):
        new = f"{n}3" if n % 2 else f"{n}3f"
        yield start, start + length, new
        length = len(new)


def in_index(text: str) -> Iterator[Keystroke]:
    """In turn, an index goes past the end and comes back. Only a run finds that."""
    start, length = text.index("+ 0;") + len("+ "), 1
    for n in count(1):
        new = f"{n % 2} * {n} / {n}"
        yield start, start + length, new
        length = len(new)
