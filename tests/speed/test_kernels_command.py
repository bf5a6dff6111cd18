import json
import shutil
from html.parser import HTMLParser

import pytest

from benchmarks.ide_client import Client, RefusedError
from tests.cli.conftest import run  # noqa: F401
from tests.speed.programs import TRANSPOSE, launched

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
TEMPLATE = "template <int N> __global__ void fill(float *a) {\n    a[threadIdx.x * N] = 12345.0f;\n}\n"
USER = '#include "fill.cuh"\n__global__ void other(float *a) { *a = 0; }\nvoid go(float *a) { fill<8><<<2, 64>>>(a); }\n'
FILES = {
    "t.cu": TRANSPOSE,
    "fill.cuh": TEMPLATE,
    "user.cu": USER,
    "cuda-ls.toml": 'arch = "sm_86"\nselect = "sizeof-mismatch"\nignore = "bank-conflict"\n',
}


def test_the_table_has_each_kernel_once_whatever_rules_are_selected(run):  # noqa: F811
    status, out, err = run("kernels", files=FILES)
    assert (status, err) == (0, "")
    assert [" ".join(line.split()) for line in out.splitlines()[1:]] == [
        "fill fill.cuh:1 2 of 64 <=67% on sm_86 (block count) - yes 8x sectors a[threadIdx.x * N]",
        "transpose t.cu:1 32 x 32 of 32 x 32 <=67% on sm_86 (block size) 4 KiB yes 32-way tile[threadIdx.x][threadIdx.y]",
        "other user.cu:2 - - - block assumed -",
        "",
        "3 kernels, 3 simulated.",
    ]


def test_json(run):  # noqa: F811
    (kernel,) = json.loads(run("kernels", "t.cu", "--format", "json", files=FILES)[1])
    assert kernel["launches"][0]["line"] == 11 and kernel["occupancy"]["limited_by"] == ["block size"]
    assert (kernel["static_shared_bytes"], kernel["counts"]["bytes_read"]) == (4096, 4 << 20)
    (worst,) = (each for each in kernel["counts"]["accesses"] if each["wasteful"])
    assert (worst["line"], worst["cost"], worst["least"]) == (7, 32 * 32768, 32768)


def test_a_kernel_within_python_is_placed_in_its_host(run):  # noqa: F811
    kernel = TRANSPOSE.partition("cudaError_t")[0]
    code = f'import cupy\nk = cupy.RawKernel(r"""\nextern "C" {kernel}""", "transpose")\nk((4, 4), (32, 32), (a, b, 128))\n'
    row = run("kernels", files={"a.py": code})[1].splitlines()[1]
    assert row.split()[:2] == ["transpose", "a.py:3"] and "32-way" in row


def test_the_page_keeps_the_users_text_as_text(run):  # noqa: F811
    markup = "</pre></code><script>é</script><img src=x>"
    code = launched(f"/* {markup} */ b[i * 32 + 0 * (t<i>0)] = t<n&&n>1;")
    out = run("kernels", "--format", "html", files={"a&amp;b.cu": code})[1]
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(out)
    assert {"svg", "mark"} <= tags and not {"script", "img", "link"} & tags and out.isascii()
    assert all(line.strip() in "".join(texts) for line in [*code.splitlines()[1:4], "a&amp;b.cu:2"])


def test_compiling_needs_nvcc(run, monkeypatch):  # noqa: F811
    monkeypatch.setattr("cuda_ls.cli.kernels.command.find_program", lambda *_: None)
    status, _, err = run("kernels", "--compile", files=FILES)
    assert status == 2 and "needs nvcc" in err


@needs_nvcc
def test_compiling_adds_the_stack_frame_and_names_a_failure(run):  # noqa: F811
    good = launched("float v[64] = {}; for (int j = 0; j < n; j++) v[c[j]] += a[j]; b[i] = v[c[t]];")
    files = {"a.cu": good, "b.cu": "__global__ void broken() { missing(); }"}
    status, out, err = run("kernels", "--compile", "--arch", "sm_86", "--format", "json", files=files)
    kernel, broken = json.loads(out)
    assert kernel["compiled"]["local_bytes"] == kernel["counts"]["local_bytes"] == 256
    assert (status, broken["compiled"]) == (2, None) and "b.cu:1: nvcc:" in err


@needs_nvcc
def test_ptx_of_a_headers_kernel_in_a_folder_with_an_odd_name(tmp_path):
    def ptx(line):
        return client.request("cuda-ls/ptx", {"uri": uri, "line": line})

    (folder := tmp_path / "é $d").mkdir()
    (folder / "fill.cuh").write_text(TEMPLATE)
    (folder / "user.cu").write_text(USER)
    with Client() as client:
        uri = client.start(folder, arch="sm_86").open(folder / "fill.cuh")
        text = ptx(1)["text"]
        assert ".target sm_86" in text and "// 2: a[threadIdx.x * N] = 12345.0f;" in text
        assert text.count(".entry") == 1 and "fill" in text and text.endswith("}\n") and ".loc\t" not in text
        with pytest.raises(RefusedError, match="not in a kernel"):
            ptx(3)
        client.replace(uri, 0, 0, "\n")
        with pytest.raises(RefusedError, match="save the file"):
            ptx(1)
