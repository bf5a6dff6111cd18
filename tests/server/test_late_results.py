"""A check that ends after its document has changed or closed is not shown."""

import sys

import pytest

from benchmarks.ide_client import Client

PUSHED = "textDocument/publishDiagnostics"
UNCHECKED = "void f() { cudaDeviceSynchronize(); }\n"
OVERTAKEN = """
import time
from cuda_ls.server import main, shell

def held(server, path, view=shell.Server._view):
    result = view(server, path)
    if result and path.endswith("a.cu") and result.document.version == 1:
        server.tell("checked")
        while server.documents.get(path) is result.document:
            time.sleep(0.001)
    return result

shell.Server._view = held
main.serve()
"""


@pytest.mark.parametrize("closes", [True, False])
def test_an_overtaken_check_is_dropped(tmp_path, closes):
    with Client([sys.executable, "-c", OVERTAKEN]) as client:
        uri = client.start(None, {}).open(tmp_path / "a.cu", UNCHECKED)
        client.until(lambda: client.sent("window/showMessage"))
        if closes:
            client.close(uri)
        else:
            client.replace(uri, 0, len(UNCHECKED), "")
        other = client.open(tmp_path / "b.cu", UNCHECKED)
        client.until(lambda: {uri, other} <= {each["uri"] for each in client.sent(PUSHED)})
        assert [each["diagnostics"] for each in client.sent(PUSHED) if each["uri"] == uri] == [[]]
