"""Each way to embed CUDA, as a function from the CUDA to its host's text."""

import json
import textwrap
from typing import NamedTuple


def notebook(*cells, indent=1):
    listed = [
        {
            "cell_type": "code",
            "execution_count": 1,
            "metadata": {},
            "outputs": [],
            "source": cell.splitlines(True),
        }
        for cell in cells
    ]
    document = {"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(document, indent=indent, ensure_ascii=False) + "\n"


def escaped(cuda):
    return cuda.replace("\\", "\\\\").replace('"""', '\\"""')


def doubled(cuda):
    return cuda.replace("{", "{{").replace("}", "}}")


def by_lines(cuda):
    return "".join(f"    {json.dumps(line, ensure_ascii=False)}\n" for line in cuda.splitlines(True))


def in_halves(cuda):
    middle = cuda.find("\n", len(cuda) // 2) + 1
    return f"first = r'''{cuda[:middle]}'''\nsource = first\nsource += r'''{cuda[middle:]}'''\n"


class Wrapping(NamedTuple):
    name: str
    wrap: object
    prefix: str = ""
    """What the host puts before the source."""


CUPY, PYCUDA = "import cupy as cp\n", "from pycuda.compiler import SourceModule\n"
TORCH_HEADERS = "#include <torch/types.h>\n#include <cuda.h>\n#include <cuda_runtime.h>\n"
WRAPPINGS = {
    "raw": Wrapping("k.py", lambda cuda: f"{CUPY}é = cp.RawKernel(r'''{cuda}''', 'k')\n"),
    "f-string": Wrapping("k.py", lambda cuda: f'{CUPY}s = f"""{doubled(escaped(cuda))}"""\ncp.RawModule(code=s)\n'),
    "percent": Wrapping("k.py", lambda cuda: f'{PYCUDA}SourceModule("""{escaped(cuda).replace("%", "%%")}""" % {{}})\n'),
    "format": Wrapping("k.py", lambda cuda: f'{PYCUDA}SourceModule("""{doubled(escaped(cuda))}""".format())\n'),
    "dedent": Wrapping(
        "k.py",
        lambda cuda: f'import textwrap\n{PYCUDA}def f():\n    return SourceModule(textwrap.dedent("""\\\n{textwrap.indent(escaped(cuda), " " * 8)}"""))\n',
    ),
    "lines": Wrapping("k.py", lambda cuda: f"from cuda.core import Program\nProgram((\n{by_lines(cuda)}), 'c++')\n"),
    "parts": Wrapping(
        "k.py", lambda cuda: f"from cuda.bindings import nvrtc\n{in_halves(cuda)}_, p = nvrtc.nvrtcCreateProgram(source.encode(), b'k.cu', 0, [], [])\nnvrtc.nvrtcCompileProgram(p, 0, [])\n"
    ),
    "load_inline": Wrapping(
        "k.py", lambda cuda: f"from torch.utils.cpp_extension import load_inline\nload_inline('m', '', cuda_sources=[r'''{cuda}'''])\n", TORCH_HEADERS
    ),
    "crlf": Wrapping("k.py", lambda cuda: f"\ufeff{PYCUDA}SourceModule(r'''{cuda}''')\n".replace("\n", "\r\n")),
    "writefile": Wrapping("k.ipynb", lambda cuda: notebook("x = 1", f"%%writefile main.cu\n{cuda}", "!nvcc main.cu && ./a.out")),
    "cuda": Wrapping("k.ipynb", lambda cuda: notebook(f"%%cuda\n{cuda}")),
    "cu": Wrapping("k.ipynb", lambda cuda: notebook(f"%%cu\n{cuda}", indent=None)),
    "cell": Wrapping("k.ipynb", lambda cuda: notebook("!pip install pycuda", f"{PYCUDA}s = r'''{cuda}'''", "%time m = SourceModule(s)")),
    "nvrtc": Wrapping(
        "k.cpp",
        lambda cuda: f'const char *s = R"cuda({cuda})cuda";\nnvrtcResult f(nvrtcProgram p) {{\n  if (auto e = nvrtcCreateProgram(&p, s, "k.cu", 0, 0, 0)) return e;\n  return nvrtcCompileProgram(p, 0, 0);\n}}\n',
    ),
}  # fmt: skip
