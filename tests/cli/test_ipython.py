"""`%load_ext cuda_ls` in a real IPython kernel."""

import pytest
from jupyter_client.manager import KernelManager

RACE = """\
extern "C" __global__ void reverse(float *x) {
    __shared__ float tile[256];
    tile[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = tile[255 - threadIdx.x];
}
"""


@pytest.fixture
def run_cell(tmp_path, monkeypatch):
    """The kernel has a stand-in for CuPy."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    (tmp_path / "cupy.py").write_text(
        "RawKernel = lambda *_: lambda *_: print('launched')\nones = lambda *_: 0\n"
    )
    manager = KernelManager()
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(60)

    def run(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=120)
        assert reply["content"]["status"] == "ok", reply
        assert not [message for message in messages if message["msg_type"] == "error"]
        return "".join(message["content"]["text"] for message in messages if message["msg_type"] == "stream")

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_findings_stand_under_their_cell(run_cell, tmp_path):
    run_cell("import sys, cupy as cp\nlimit = sys.getrecursionlimit()")
    assert run_cell("%load_ext cuda_ls") == ""

    output = run_cell(f"%%writefile a.cu\n{RACE}")
    assert output.startswith("In [3]:5:22: warning[missing-barrier]: Thread 0")
    assert "\n    x[threadIdx.x] = tile[255 - threadIdx.x];\n    note: In [3]:4:5: " in output
    assert (tmp_path / "a.cu").read_text() == RACE
    assert run_cell("print(1 + 1)") == "2\n"

    mended = RACE.replace("    x[", "    __syncthreads();\n    x[")
    assert run_cell(f"k = cp.RawKernel('''{mended}''', 'reverse')") == ""
    for number in (6, 7):
        output = run_cell("k((1,), (256,), (cp.ones(256),))")
        assert output.startswith(f"In [{number}]:1:18: error[argument-type]") and output.endswith(
            "launched\n"
        )
        assert output.count("argument-type") == 1

    run_cell("%unload_ext cuda_ls\nassert sys.getrecursionlimit() == limit")
    assert "missing-barrier" not in run_cell(f"%%writefile a.cu\n{RACE}")
