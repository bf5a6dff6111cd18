"""The precision and recall commands, on a tiny folder of checkouts."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.recall_plants import KINDS
from tests.support import CHECK

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
KERNEL = "__global__ void k(float *x, int n) { int i = blockIdx.x * 8 + threadIdx.x; @ }"


def benchmark(folder, name, *arguments):
    command = [sys.executable, BENCHMARKS / name, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(("kind", "code", "planted"), [
    ("check", '{ OK(cudaSetDevice(f(0)), "x"); OK(cudaFree(p)); if (cudaSetDevice(0)); }', ['{ cudaSetDevice(f(0)); OK(cudaFree(p)); if (cudaSetDevice(0)); }']),
    ("launch-check", "{ k<<<1, 1>>>(); OK(cudaGetLastError()); k<<<1, 1>>>(); getLastCudaError(m);\n}", ["{ k<<<1, 1>>>(); OK(cudaGetLastError()); k<<<1, 1>>>(); \n}"]),
    ("sizeof", "{ b = n * sizeof(double); c = sizeof(int); cudaMalloc(&d, b); }", ["{ b = n * sizeof(float); c = sizeof(int); cudaMalloc(&d, b); }"]),
    ("sizeof", "{ T *d; cudaMemset(d, 0, sizeof(T) + sizeof(x)); }", ["{ T *d; cudaMemset(d, 0, sizeof(int3) + sizeof(x)); }"]),
    ("direction", "cudaMemcpy(a, b, 4, cudaMemcpyHostToDevice); cudaMemcpy(a, b, 4, cudaMemcpyHostToHost);", ["cudaMemcpy(a, b, 4, cudaMemcpyDeviceToHost); cudaMemcpy(a, b, 4, cudaMemcpyHostToHost);"]),
    ("barrier", "__syncthreads(); tile.sync();", ["; tile.sync();"]),
    ("guard", KERNEL.replace("@", "if (i >= n) return; if (i < n) a(); else b();"), [KERNEL.replace("@", " if (i < n) a(); else b();")]),
    ("guard", KERNEL.replace("@", "if (i < n) { a(); } if (n < 4) b();"), [KERNEL.replace("@", " { a(); } if (n < 4) b();")]),
    ("suffix", KERNEL.replace("@", "a = x[i] * 0.1f; b = x[i] * 0.5f; c = 0.1f;"), [KERNEL.replace("@", "a = x[i] * 0.1; b = x[i] * 0.5f; c = 0.1f;")]),
    ("suffix", "float host(float x) { return x * 0.1f; }", []),
])  # fmt: skip
def test_plants(kind, code, planted):
    assert [code[:start] + text + code[end:] for start, end, text in KINDS[kind].plants(code)] == planted


def test_recall_counts_catches_and_misses_and_changes_no_file(tmp_path):
    files = {
        "a.cu": f'{CHECK}#define REAL float\n#include "h.cuh"\nint g(REAL **d) {{ return make(d); }}\n',
        "h.cuh": "int make(REAL **d) { return cudaMalloc(d, 8 * sizeof(float)); }\n",
        "b.cu": f"{CHECK}void f() {{\n  CHECK(\n    cudaSetDevice(0));\n#if 0\n  CHECK(cudaSetDevice(1));\n#endif\n}}\n",
    }
    (tmp_path / "p").mkdir()
    for name, text in files.items():
        (tmp_path / "p" / name).write_text(text)
    out = benchmark(tmp_path, "recall.py", ".", "--kinds", "check,sizeof", "--misses").splitlines()
    assert out[2:] == [
        "| check | 2 | 2 | 1 | 50% | 1 |",
        "| sizeof | 1 | 1 | 1 | 100% | 0 |",
        "p/b.cu:6: missed check, in code that the build leaves out",
    ]
    assert {path.name: path.read_text() for path in (tmp_path / "p").iterdir()} == files


def test_precision_compares_samples_and_scores(tmp_path):
    def run(name, lines):
        body = "\n".join("cudaSetDevice(0);" * (line in lines) for line in range(2, 6))
        (tmp_path / "all/p/a.cu").write_text(f"void f() {{\n{body}\n}}")
        benchmark(tmp_path, "precision.py", "run", "all", name, "--select", "unchecked-call")

    (tmp_path / "all/p").mkdir(parents=True)
    run("old.json", [2, 3])
    run("new.json", [3, 4, 5])
    out = benchmark(tmp_path, "precision.py", "diff", "old.json", "new.json").splitlines()
    assert out[2] == "| unchecked-call | 2 | 3 | 2 | 1 |"
    assert [line.split(": ")[0] for line in out[5:]] == ["- p/a.cu:2", "+ p/a.cu:4", "+ p/a.cu:5"]
    first, second = benchmark(tmp_path, "precision.py", "sample", "new.json", "--count", "2").splitlines()
    (tmp_path / "v.csv").write_text(f"{first}true\r\n{second}False\r\np,,a.cu,2,unchecked-call,true\r\n")
    out = benchmark(tmp_path, "precision.py", "score", "new.json", "--verdicts", "v.csv")
    assert out.endswith("| unchecked-call | 3 | 2 | 1 | 50% |\n")
    assert (
        benchmark(tmp_path, "precision.py", "sample", "new.json", "--count", "2", "--verdicts", "v.csv") == ""
    )
