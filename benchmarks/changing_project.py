"""A small project that is edited at random. Each edit changes what is found in some other file."""

import random
from pathlib import Path

FILES = {
    "Makefile": "include flags.inc\nall:\n"
    "\tnvcc -arch=sm_86 $(FLAGS) -Iinclude main.cu launch.cu kernel.cu sized.cu\n",
    "flags.inc": "FLAGS = -DQUIET\n",
    "cuda-ls.toml": 'ignore = ["double-slow"]\ngpu = "sm_86"\n',
    "main.cu": "void launch();\nint main() { launch(); return cudaGetLastError() != cudaSuccess; }\n",
    "launch.cu": "__global__ void idle() {}\nvoid launch() { idle<<<1, 1>>>(); }\n",
    "kernel.cu": "__global__ void clear(float *x, int n) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n    x[i] = 0;\n}\n",
    "caller.cu": "__global__ void clear(float *x, int n);\n"
    "cudaError_t run(float *x, int n) { clear<<<(n + 255) / 256, 256>>>(x, n);\n"
    "    return cudaGetLastError(); }\n",
    "sized.cu": '#include "size.h"\n#include "shared.cuh"\n__global__ void wide() {}\n'
    "cudaError_t go() { wide<<<1, THREADS>>>(); return cudaGetLastError(); }\n",
    "shared.cuh": "#ifndef QUIET\ninline void pick() { cudaSetDevice(0); }\n#endif\n"
    "__global__ void fade(float *x) { x[0] *= 0.1f; }\n",
    "fill.cu": '#include "fill.cuh"\ncudaError_t start() {\n    float *x;\n'
    "    if (cudaMalloc(&x, 64 * sizeof(float))) abort();\n"
    "    fill<<<1, 128>>>(x, 64);\n    return cudaFree(x);\n}\n"
    "__global__ void mark(int *y) { int a[8] = {}; for (int k = 0; k <= 8; k++) y[k] = a[k]; }\n",
    "fill.cuh": "__global__ void fill(float *x, int n) {\n"
    "    if (threadIdx.x < n) x[threadIdx.x + 1] = 0;\n}\n",
    "size.h": "#define THREADS 1024\n",
    "include/size.h": "#define THREADS 2048\n",
    "far/away/size.h": "#define THREADS 4096\n",
}
_SWAPS = [
    ("Makefile", "sm_86", "sm_90"),
    ("Makefile", "-Iinclude", "-Iexclude"),
    ("flags.inc", "-DQUIET", "-DLOUD"),
    ("cuda-ls.toml", "double-slow", "unchecked-call"),
    ("main.cu", "cudaGetLastError() != cudaSuccess", "false"),
    ("main.cu", "{ launch();", "{ /* nothing */"),
    ("launch.cu", "void launch()", "void start()"),
    ("kernel.cu", "    x[i]", "    if (i < n) x[i]"),
    ("caller.cu", "{ clear<<<", "{ other<<<"),
    ("sized.cu", '#include "shared.cuh"', "// No kernels."),
    ("shared.cuh", "0.1f;", "0.1;"),
    ("fill.cu", "(&x, 64", "(&x, 96"),
    ("fill.cu", "k <= 8", "k < 8"),
    ("fill.cuh", "x + 1]", "x]"),
    ("size.h", "1024", "1056"),
    ("include/size.h", "2048", "0512"),
]
_OPTIONAL = ["size.h", "include/size.h", "far/away/size.h", "caller.cu", "main.cu", "cuda-ls.toml"]


class ChangingProject:
    def __init__(self, root: Path, seed: int):
        self.root, self.order = root, random.Random(seed)
        self.texts = dict(FILES)
        (root / ".git").mkdir(parents=True)
        for name in FILES:
            self.save(name)

    def save(self, name):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(self.texts[name], newline="")

    def edit(self):
        """Changes one of `texts`, and gives its name."""
        name, first, second = self.order.choice(_SWAPS)
        text = self.texts[name]
        self.texts[name] = text.replace(first, second) if first in text else text.replace(second, first)
        if self.order.random() < 0.2:
            self.texts[name] = "\n" + self.texts[name]
        return name

    def create_or_delete(self, spared=()):
        name = self.order.choice([name for name in _OPTIONAL if name not in spared] or ["far/away/size.h"])
        if (self.root / name).exists():
            (self.root / name).unlink()
        else:
            self.save(name)
