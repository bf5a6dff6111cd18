import os
import subprocess
import sys

import pytest

from benchmarks.ide_client import Client

UNCHECKED = "void sync_all() { cudaDeviceSynchronize(); }\n"


@pytest.fixture
def root(tmp_path):
    files = {
        "k.cuh": "namespace img {\n__global__ void blur(float *p) { *p = 0; }\n}\nvoid blur_all();\n",
        "a.cu": '#include "k.cuh"\nint f(float *p) { img::blur<<<1, 256>>>(p); return cudaGetLastError(); }\n',
        "b.cu": UNCHECKED,
        "binary.h": "\0\0",
        # Nothing of the project's may be imported by the background process.
        "pickle.py": "open('ran', 'w')",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def changed(client, path, text):
    path.write_text(text) if text else path.unlink()
    client.notify("workspace/didChangeWatchedFiles", {"changes": []})


def test_the_index(root):
    def symbols(query):
        return [
            (each["name"], each.get("containerName"))
            for each in client.request("workspace/symbol", {"query": query})
        ]

    with Client([sys.executable, "-P", "-m", "cuda_ls", "server"], cwd=root) as client:
        uri = client.start(root, arch="sm_86").open(root / "k.cuh")
        client.until(
            lambda: (
                client.sent("workspace/codeLens/refresh")
                and client.sent("$/progress")[-1:]
                and client.sent("$/progress")[-1]["value"]["kind"] == "end"
            )
        )
        progress = [each["value"] for each in client.sent("$/progress")]
        assert (progress[0]["title"], progress[-2]["message"]) == ("Indexing", "4/4")
        assert symbols("blr") == [("blur", "__global__ img"), ("blur_all", None)]
        assert symbols("img::") == [("blur", "__global__ img")]
        titles = [
            each["command"]["title"] for each in client.request("textDocument/codeLens", client.at(uri, 0))
        ]
        assert titles[:2] == ["1 launch", "occupancy 100% on sm_86 (registers not counted)"]

        client.replace(uri, 0, 0, "int unsaved;\n")
        assert symbols("unsaved") == [("unsaved", None)] and symbols("sync_all")
        changed(client, root / "b.cu", None)
        changed(client, root / "c.cu", "struct Fresh {};")
        client.until(lambda: symbols("Fresh"))
        assert symbols("sync_all") == []
    assert not (root / "ran").exists()


def test_workspace_diagnostics(root):
    known = {}

    def pull(**more):
        previous = [{"uri": uri, "value": id} for uri, id in known.items()]
        reports = client.request("workspace/diagnostic", {"previousResultIds": previous, **more})["items"]
        reports += [
            each
            for sent in client.sent("$/progress")
            if sent["token"] == "part"
            for each in sent["value"]["items"]
        ]
        client.heard.clear()
        known.update({each["uri"]: each["resultId"] for each in reports})
        return {
            each["uri"].rpartition("/")[2]: [one["code"] for one in each["items"]]
            if each["kind"] == "full"
            else "same"
            for each in reports
        }

    with Client() as client:
        assert client.start(root).capabilities["diagnosticProvider"]["workspaceDiagnostics"]
        assert pull(partialResultToken="part") == {"b.cu": ["unchecked-call"]}
        assert pull() == {"b.cu": "same"}
        uri = client.open(root / "b.cu", "")
        assert pull() == {"b.cu": []}
        client.close(uri)
        assert pull() == {"b.cu": ["unchecked-call"]} and len(client.diagnostics(uri)) == 1
        subprocess.run([sys.executable, "-m", "cuda_ls", "check", "--write-baseline"], cwd=root, check=True)
        client.notify("workspace/didChangeWatchedFiles", {"changes": []})
        assert pull() == {"b.cu": []}
        changed(client, root / "cuda-ls-baseline.json", "")
        assert pull() == {"b.cu": ["unchecked-call"]}
        changed(client, root / "cuda-ls.toml", 'ignore = "unchecked-call"')
        assert pull() == {"b.cu": []}


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for nvcc is a shell script")
def test_only_the_editor_can_turn_compiling_on(root, tmp_path_factory):
    tools = tmp_path_factory.mktemp("tools")
    (tools / "nvcc").write_text(f"#!/bin/sh\ncat cuda_ls_unit.cu >> '{tools}/compiled' 2>/dev/null\nexit 0\n")
    (tools / "nvcc").chmod(0o755)
    (root / "cuda-ls.toml").write_text("compileOnSave = true\ncompile-on-save = true\n")
    with Client(env=os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}) as client:
        first, second = client.start(root).open(root / "a.cu"), client.open(root / "b.cu")
        client.notify("textDocument/didSave", {"textDocument": {"uri": first}})
        client.diagnostics(first)
        settings = {"cuda-ls": {"detectMachine": False, "compileOnSave": True}}
        client.notify("workspace/didChangeConfiguration", {"settings": settings})
        client.notify("textDocument/didSave", {"textDocument": {"uri": second}})
        client.until(lambda: (tools / "compiled").exists() and "b.cu" in (tools / "compiled").read_text())
    assert "a.cu" not in (tools / "compiled").read_text()
