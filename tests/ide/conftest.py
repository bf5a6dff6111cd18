"""One real server for all these tests, and a project of its own for each. `‸` marks the cursor."""

import copy
from pathlib import Path

import pytest
from pygls.uris import to_fs_path

from benchmarks.ide_client import CAPABILITIES, Client, offset_of


def capable():
    """Also takes the optional parts of completions and signatures."""
    capabilities = copy.deepcopy(CAPABILITIES)
    text = capabilities["textDocument"]
    text["completion"]["completionItem"] |= {"preselectSupport": True, "tagSupport": {"valueSet": [1]}}
    text["signatureHelp"]["signatureInformation"]["activeParameterSupport"] = True
    text["completion"]["completionItemKind"] = {"valueSet": list(range(1, 26))}
    text["documentSymbol"]["symbolKind"] = {"valueSet": list(range(1, 27))}
    capabilities["workspace"]["symbol"] = {"symbolKind": {"valueSet": list(range(1, 27))}}
    return capabilities


class Project:
    def __init__(self, client, root):
        self.client, self.root = client, root
        (root / ".git").mkdir(parents=True)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(
                text if isinstance(text, bytes) else text.replace("‸", "").encode()
            )

    def open(self, text, files=None, name="main.cu"):
        self.write({name: text, **(files or {})})
        self.uri, self.cursor = self.client.open(self.root / name), max(text.find("‸"), 0)
        return self

    def configure(self, **settings):
        settings = {"cuda-ls": {"detectMachine": False, "arch": "sm_86", **settings}}
        self.client.notify("workspace/didChangeConfiguration", {"settings": settings})
        return self

    def ask(self, method, **more):
        return self.client.request(f"textDocument/{method}", self.client.at(self.uri, self.cursor, **more))

    def text(self, uri):
        return self.client.texts.get(uri) or Path(to_fs_path(uri)).read_bytes().decode()

    def name(self, uri):
        return Path(to_fs_path(uri)).relative_to(self.root).as_posix()

    def covered(self, range, uri=None):
        text = self.text(uri or self.uri)
        return text[offset_of(text, range["start"]) : offset_of(text, range["end"])]

    def places(self, locations):
        return [f"{self.name(each['uri'])}:{each['range']['start']['line'] + 1}" for each in locations]

    def hover(self):
        found = self.ask("hover")
        return found and found["contents"]["value"]

    def completions(self):
        found = self.ask("completion") or {"items": []}
        return {each["label"]: each for each in sorted(found["items"], key=lambda each: each["sortText"])}


@pytest.fixture(scope="session")
def shared_server():
    with Client() as client:
        yield client.start(None, capable())


@pytest.fixture
def project(shared_server, tmp_path):
    shared_server.heard.clear()
    yield Project(shared_server, tmp_path / "my (projé)").configure()
    for uri in list(shared_server.texts):
        shared_server.close(uri)
    assert not [each for each in shared_server.sent("window/showMessage") if "internal" in each["message"]]
