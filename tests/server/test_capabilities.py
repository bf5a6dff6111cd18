"""A client gets only what it declared, and may declare what we do not know."""

import pytest

from benchmarks.ide_client import Client

SOURCE = """struct Pair { int a; };
enum Side { LEFT };
__global__ void square(double *x) { x[0] *= x[0]; }
void run(float *x) {
    cudaMemset(x, 0, 4);
    cudaMemset(x, 1, 4);
    cudaMemcpy(x, x, 4, cudaMemcpyDeviceToDevice);
}
"""
APPLIES = {"workspace": {"applyEdit": True}}
LITERALS = {
    "textDocument": {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}}
}


@pytest.fixture
def client():
    with Client() as client:
        client.replies["workspace/applyEdit"] = lambda _: {"applied": True}
        yield client


def start(client, root, capabilities, **settings):
    (root / "a.cu").write_text(SOURCE)
    uri = client.start(root, capabilities, toolkit="4.2", gpu="sm_13", **settings).open(root / "a.cu")
    client.until(lambda: client.sent("textDocument/publishDiagnostics"))
    return uri


def actions(client, uri, line):
    whole_line = {"start": {"line": line, "character": 0}, "end": {"line": line, "character": 99}}
    params = {"textDocument": {"uri": uri}, "range": whole_line, "context": {"diagnostics": []}}
    return client.request("textDocument/codeAction", params)


def execute(client, command):
    client.request("workspace/executeCommand", {key: command[key] for key in ("command", "arguments")})


def test_enum_values_from_the_future_are_accepted(client, tmp_path):
    capabilities = {
        "general": {"positionEncodings": ["utf-7"]},
        "workspace": {
            "symbol": {"symbolKind": {"valueSet": [1, 99]}, "tagSupport": {"valueSet": [7]}},
            "workspaceEdit": {"resourceOperations": ["create", "link"], "failureHandling": "retry"},
        },
        "textDocument": {
            "hover": {"contentFormat": ["asciidoc", "markdown"]},
            "completion": {"insertTextMode": 9, "completionItemKind": {"valueSet": [99]}},
            "semanticTokens": {"requests": {}, "tokenTypes": [], "tokenModifiers": [], "formats": ["new"]},
        },
    }
    uri = start(client, tmp_path, capabilities)
    at = client.at(uri, SOURCE.index("cudaMemset") + 4)
    assert client.request("textDocument/hover", at)["contents"]["kind"] == "markdown"
    assert client.request("textDocument/completion", at | {"context": {"triggerKind": 9}})["items"]

    (tmp_path / "cuda-ls.toml").write_text('select = "sizeof-mismatch"\n')
    event = {"uri": (tmp_path / "cuda-ls.toml").as_uri(), "type": 9}
    client.notify("workspace/didChangeWatchedFiles", {"changes": [event]})
    client.until(lambda: not client.sent("textDocument/publishDiagnostics")[-1]["diagnostics"])


def test_a_client_with_no_capabilities_gets_nothing_optional(client, tmp_path):
    (tmp_path / "Makefile").write_text("a: a.cu\n\tnvcc -arch=sm_10 a.cu\n")
    uri = start(client, tmp_path, {})
    assert client.capabilities["codeActionProvider"] is True
    assert actions(client, uri, 2) == []
    found = client.sent("textDocument/publishDiagnostics")[0]["diagnostics"]
    assert {key for finding in found for key in finding} == {"range", "message", "severity", "code", "source"}

    symbols = client.request("textDocument/documentSymbol", {"textDocument": {"uri": uri}})
    items = client.request("textDocument/completion", client.at(uri, SOURCE.index("cudaMemcpyDevice")))[
        "items"
    ]
    assert max(entry["kind"] for entry in symbols + items) <= 18
    assert not any("preselect" in item or "tags" in item for item in items)

    execute(client, {"command": "cuda-ls.server.setGpu", "arguments": [uri, "H100"]})
    execute(client, {"command": "cuda-ls.server.setArch", "arguments": [uri, "sm_13"]})
    assert "does not let a server edit" in client.sent("window/showMessage")[-1]["message"]
    assert not [message for message in client.heard if "id" in message]
    assert not (tmp_path / "cuda-ls.toml").exists()


def test_without_literals_each_action_is_a_command_for_its_own_finding(client, tmp_path):
    uri = start(client, tmp_path, APPLIES)
    offered = actions(client, uri, 5)
    assert all(isinstance(action["command"], str) for action in offered)
    execute(client, next(action for action in offered if action["title"].startswith("Suppress")))
    [[edit]] = client.sent("workspace/applyEdit")[0]["edit"]["changes"].values()
    assert edit["range"]["start"]["line"] == 5


def test_a_client_that_cannot_create_files_gets_a_command(client, tmp_path):
    uri = start(client, tmp_path, APPLIES | LITERALS)
    first = actions(client, uri, 2)[0]
    assert first.keys() == {"title", "kind", "diagnostics", "command"}
    execute(client, first["command"])
    [(target, [edit])] = client.sent("workspace/applyEdit")[0]["edit"]["changes"].items()
    assert (target, edit["newText"]) == ((tmp_path / "cuda-ls.toml").as_uri(), 'arch = "sm_13"\n')
    assert (tmp_path / "cuda-ls.toml").exists()


def test_an_action_on_a_closed_gbk_file_says_why_it_is_not_made(client, tmp_path):
    (tmp_path / "Makefile").write_bytes("a: a.cu\n\tnvcc -I头文件 -arch=sm_10 a.cu\n".encode("gbk"))
    uri = start(client, tmp_path, APPLIES | LITERALS)
    first = actions(client, uri, 2)[0]
    assert (first["title"], first.get("edit")) == ("Set arch to sm_13 in Makefile", None)
    execute(client, first["command"])
    assert "Makefile is not UTF-8" in client.sent("window/showMessage")[-1]["message"]
    assert not client.sent("workspace/applyEdit")


def test_an_edit_that_the_editor_turns_down_is_reported(client, tmp_path):
    client.replies["workspace/applyEdit"] = lambda _: {"applied": False, "failureReason": "read-only"}
    uri = start(client, tmp_path, APPLIES)
    execute(client, actions(client, uri, 2)[0])
    assert client.sent("window/showMessage")[-1]["message"].endswith("did not make the edit: read-only")
