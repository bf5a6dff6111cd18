"""The server's promises to its client: isolation, an answer to everything, no stale results, and a clean end."""

import json
import subprocess
import sys

import pytest

from benchmarks.ide_client import Client, RefusedError
from benchmarks.ide_typing import SETTINGS, Replay
from benchmarks.peers.programs import program

PUSHED = "textDocument/publishDiagnostics"
FADE = "__global__ void fade(float *x) { /* é😀 */ x[0] *= 0.1; }\n"
SABOTAGED = """
import sys, time
from cuda_ls.server import answers, main

def fail(asked, params):
    print("a stray line")
    raise RuntimeError("planted")

def search_for_ever(asked, params):
    asked.server.tell("searching")
    while True:
        asked.library.checkpoint()
        time.sleep(0.001)

answers.ANSWERS.update({"textDocument/hover": fail, "textDocument/references": search_for_ever})
main.serve()
"""


def code_of(client, id):
    with pytest.raises(RefusedError) as refusal:
        client.result(id)
    return refusal.value.code


def told(client):
    return [each["message"] for each in client.sent("window/showMessage")]


def test_a_failing_or_endless_request_costs_only_itself(tmp_path):
    with Client([sys.executable, "-c", SABOTAGED]) as client:
        uri = client.start(None).open(tmp_path / "a.cu", FADE)
        place = client.at(uri, FADE.index("x[0]"), context={"includeDeclaration": True})
        assert [code_of(client, client.ask("textDocument/hover", place)) for _ in range(2)] == [-32603] * 2
        assert client.request("textDocument/definition", place)
        assert len(told(client)) == 1 and "planted" in told(client)[0]

        running, queued = (client.ask("textDocument/references", place) for _ in range(2))
        client.until(lambda: len(told(client)) == 2)
        for id in (queued, running):
            client.notify("$/cancelRequest", {"id": id})
            assert code_of(client, id) == -32800
        assert client.request("textDocument/definition", place)

        endless = client.ask("textDocument/references", place)
        client.request("shutdown")
        assert code_of(client, endless) == -32800
        assert code_of(client, client.ask("textDocument/definition", place)) == -32600
        client.notify("exit")
        assert client.process.wait(30) == 0


def test_every_malformed_request_is_answered(tmp_path):
    with Client() as client:
        assert code_of(client, client.ask("textDocument/hover", {})) == -32002
        assert code_of(client, client.ask("initialize", {"capabilities": 3})) == -32602
        uri = client.start(None).open(tmp_path / "a.cu", FADE)
        document = {"textDocument": {"uri": uri}}
        for method, params, code in [
            ("textDocument/hover", document, -32602),
            ("textDocument/hover", None, -32602),
            ("textDocument/hover", [1], -32602),
            ("textDocument/hover", {**document, "position": {"line": -1, "character": 0}}, -32602),
            ("textDocument/rename", client.at(uri, 0), -32602),
            ("workspace/executeCommand", {"command": "none"}, -32602),
            ("workspace/executeCommand", {"command": "cuda-ls.server.setArch", "arguments": [uri]}, -32602),
            ("workspace/executeCommand", {"command": "cuda-ls.server.setArch"}, -32602),
            ("cuda-ls/targetChoices", {}, -32602),
            ("textDocument/didSave", document, -32600),
            ("no/such", {}, -32601),
            (7, {}, -32600),
        ]:
            assert code_of(client, client.ask(method, params)) == code, (method, params)
        client.send_bytes(b"{not json")
        assert code_of(client, None) == -32700
        client.send_bytes(b"[]")
        assert code_of(client, None) == -32600
        client.notify("textDocument/didChange", {"textDocument": 1})
        client.notify("$/cancelRequest")
        far = {"position": {"line": 99, "character": 99}}
        assert client.request("textDocument/hover", document | far) is None
        assert (
            client.request("textDocument/hover", {"textDocument": {"uri": "file:///no/such.cu"}} | far)
            is None
        )
        assert client.request("textDocument/hover", client.at(uri, 0)) and told(client) == []
        client.notify("exit")
        assert client.process.wait(30) == 1


def test_pushed_diagnostics_never_go_back_and_stop_on_close(tmp_path):
    with Client() as client:
        uri = client.start(None, {}, arch="sm_86").open(tmp_path / "a.cu", FADE)
        at = FADE.index("; }")
        for _ in range(20):  # Odd versions have the finding.
            client.replace(uri, at, at, "f")
            client.request("textDocument/hover", client.at(uri, 0))
            client.replace(uri, at, at + 1, "")
        client.until(lambda: any(each["version"] == 41 for each in client.sent(PUSHED)))
        versions = [each["version"] for each in client.sent(PUSHED)]
        assert versions == sorted(versions)
        assert all(len(each["diagnostics"]) == each["version"] % 2 for each in client.sent(PUSHED))
        client.replace(uri, 0, 0, "\n")
        client.close(uri)
        other = client.open(tmp_path / "b.cu", FADE)
        client.until(lambda: client.sent(PUSHED)[-1]["uri"] == other)
        assert client.sent(PUSHED)[-2] == {"uri": uri, "diagnostics": []}


def test_typing_gives_the_findings_of_a_cold_run_and_of_the_command_line(tmp_path):
    path = tmp_path / "a.cu"
    path.write_bytes((FADE + program(50)).encode())
    with Client() as client:
        replay = Replay(client.start(None, **SETTINGS), seed=1)
        replay.visit(path, 300)
        assert replay.failures == []
        assert min(replay.counts[each] for each in ("comparisons", "findings compared", "cancelled")) > 2
        (found,) = client.diagnostics(client.open(path))
    command = [
        sys.executable,
        "-m",
        "cuda_ls",
        "check",
        "--format=json",
        "--arch=sm_61",
        "--arch=sm_86",
        path,
    ]
    (printed,) = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    # The emoji is one character, and two units of UTF-16.
    assert (printed["column"], printed["message"]) == (found["range"]["start"]["character"], found["message"])


def test_a_broken_set_up_is_told_and_what_needs_the_arch_stays_silent(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("set(CMAKE_CUDA_ARCHITECTURES 52\n")
    (tmp_path / "a.cu").write_text(
        "__global__ void k(int *p) { *p = __dp4a(1, 2, 3); }\nvoid f() { cudaDeviceSynchronize(); }"
    )
    with Client() as client:
        uri = client.start(tmp_path, features="some", compileOnSave="yes").open(tmp_path / "a.cu")
        assert [each["code"] for each in client.diagnostics(uri)] == ["unchecked-call"]
        client.until(lambda: len(told(client)) == 2)
        assert "CMakeLists.txt:1" in told(client)[0]
        assert "`features` is `all` or `cuda`; `compileOnSave` is `false` or `true`" in told(client)[1]
        assert client.request("textDocument/documentSymbol", client.at(uri, 0))


def test_it_exits_when_its_input_closes_in_the_middle_of_work(tmp_path):
    with Client([sys.executable, "-c", SABOTAGED]) as client:
        uri = client.start(None).open(tmp_path / "a.cu", FADE)
        client.ask("textDocument/references", client.at(uri, 0, context={"includeDeclaration": True}))
        client.until(lambda: told(client))
        client.process.stdin.close()
        assert client.process.wait(30) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="there, only the end of input tells")
def test_it_exits_when_its_client_dies_and_the_input_stays_open():
    with (
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor,
        Client() as client,
    ):
        client.start(None, process_id=editor.pid).request("cuda-ls/rules")
        editor.kill()
        editor.wait()
        assert client.process.wait(30) == 0


def test_the_first_diagnostics_need_neither_ide_nor_most_of_lsprotocol(tmp_path):
    reporting = """
import os, sys
from cuda_ls.server import main

def report(status, exit=os._exit):
    built = [each for each in vars(sys.modules["lsprotocol.types"]).values() if isinstance(each, type) and type(vars(each).get("__attrs_attrs__")).__name__.endswith("Attributes")]
    exit(len(built) // 10 if "cuda_ls.ide" not in sys.modules else 0)

os._exit = report
main.serve()
"""
    with Client([sys.executable, "-c", reporting]) as client:
        assert client.diagnostics(
            client.start(None).open(tmp_path / "a.cu", "void f() { cudaDeviceSynchronize(); }")
        )
        client.process.stdin.close()
        assert 0 < client.process.wait(30) < 25
