"""A small blocking LSP client for a real server process. It adds next to nothing to what is timed."""

import itertools
import json
import queue
import subprocess
import sys
import threading
from pathlib import Path

SERVER = [sys.executable, "-m", "cuda_ls", "server", "--no-cache"]
TIMEOUT_SECONDS = 120
_MARKDOWN = {"documentationFormat": ["markdown"]}
CAPABILITIES = {
    "textDocument": {
        "diagnostic": {},
        "hover": {"contentFormat": ["markdown"]},
        "completion": {"completionItem": {"snippetSupport": True, **_MARKDOWN}},
        "signatureHelp": {
            "signatureInformation": {"parameterInformation": {"labelOffsetSupport": True}, **_MARKDOWN}
        },
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "rename": {"prepareSupport": True},
    },
    "workspace": {
        "workspaceEdit": {"documentChanges": True},
        **{
            name: {"refreshSupport": True}
            for name in ("diagnostics", "codeLens", "inlayHint", "semanticTokens")
        },
    },
    "window": {"workDoneProgress": True, "showDocument": {"support": True}},
}


class RefusedError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


def position(text, offset):
    """In UTF-16, for text whose lines end in LF or CRLF."""
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return {"line": text.count("\n", 0, offset), "character": len(line.encode("utf-16-le")) // 2}


def offset_of(text, place):
    lines = text.split("\n")
    before = lines[place["line"]].encode("utf-16-le", "replace")[: 2 * place["character"]].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: place["line"]]) + len(before)


class Client:
    def __init__(self, command=SERVER, **popen):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **popen)
        self.texts, self.versions = {}, {}
        self.answers, self.heard = {}, []
        """By id; and every notification and request of the server, in order."""
        self.replies = {}
        """By method: makes the result of a request of the server from its parameters."""
        self._ids = itertools.count(1)
        self._inbox = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def start(self, root, capabilities=CAPABILITIES, process_id=None, **settings):
        parameters = {
            "processId": process_id,
            "rootUri": root and Path(root).as_uri(),
            "capabilities": capabilities,
            "initializationOptions": {"detectMachine": False, **settings},
        }
        self.capabilities = self.request("initialize", parameters)["capabilities"]
        self.notify("initialized", {})
        return self

    def _read(self):
        output, length = self.process.stdout, 0
        while line := output.readline():
            if line.lower().startswith(b"content-length"):
                length = int(line.partition(b":")[2])
            elif not line.strip():
                self._inbox.put(json.loads(output.read(length)))
        self._inbox.put(None)

    def send_bytes(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def send(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def notify(self, method, params=None):
        self.send(method=method, params=params)

    def ask(self, method, params=None):
        """Gives the request's id, and does not wait."""
        self.send(id=(id := next(self._ids)), method=method, params=params)
        return id

    def until(self, condition):
        while not (result := condition()):
            message = self._inbox.get(timeout=TIMEOUT_SECONDS)
            assert message is not None, "the server has exited"
            if "method" not in message:
                assert message["id"] not in self.answers, "a request was answered twice"
                self.answers[message["id"]] = message
                continue
            self.heard.append(message)
            if "id" in message:
                reply = self.replies.get(message["method"], lambda _: None)
                self.send(id=message["id"], result=reply(message.get("params")))
        return result

    def result(self, id):
        self.until(lambda: id in self.answers)
        answer = self.answers.pop(id)
        if "error" in answer:
            raise RefusedError(answer["error"])
        return answer["result"]

    def request(self, method, params=None):
        return self.result(self.ask(method, params))

    def sent(self, method):
        """The parameters of what the server has sent with this method."""
        return [each.get("params") for each in self.heard if each["method"] == method]

    def open(self, path, text=None):
        uri = Path(path).as_uri()
        self.texts[uri] = Path(path).read_bytes().decode("utf-8-sig", "replace") if text is None else text
        self.versions[uri] = 1
        document = {"uri": uri, "languageId": "cuda-cpp", "version": 1, "text": self.texts[uri]}
        self.notify("textDocument/didOpen", {"textDocument": document})
        return uri

    def close(self, uri):
        del self.texts[uri]
        self.notify("textDocument/didClose", {"textDocument": {"uri": uri}})

    def replace(self, uri, start, end, new):
        self.notify("textDocument/didChange", self.change(uri, start, end, new))

    def change(self, uri, start, end, new):
        """Edits our copy, and gives the parameters that tell the server."""
        text = self.texts[uri]
        change = {"range": {"start": position(text, start), "end": position(text, end)}, "text": new}
        self.texts[uri] = text[:start] + new + text[end:]
        self.versions[uri] += 1
        document = {"uri": uri, "version": self.versions[uri]}
        return {"textDocument": document, "contentChanges": [change]}

    def at(self, uri, offset, **more):
        return {"textDocument": {"uri": uri}, "position": position(self.texts[uri], offset), **more}

    def diagnostics(self, uri):
        return self.request("textDocument/diagnostic", {"textDocument": {"uri": uri}})["items"]

    def wait_for_pull(self, uri, is_expected):
        """As an editor does, it pulls again only when it is asked to."""

        def refreshes():
            return len(self.sent("workspace/diagnostic/refresh"))

        seen = refreshes()
        while not is_expected(self.diagnostics(uri)):
            self.until(lambda seen=seen: refreshes() > seen)
            seen = refreshes()

    def wait_for_push(self, uri, is_expected):
        """Until the last diagnostics that were pushed for a file are as expected."""

        def has_come():
            pushed = [sent for sent in self.sent("textDocument/publishDiagnostics") if sent["uri"] == uri]
            is_latest = pushed and (uri not in self.texts or pushed[-1].get("version") == self.versions[uri])
            return is_latest and is_expected(pushed[-1]["diagnostics"])

        self.until(has_come)

    def resident_mib(self):
        listed = subprocess.run(
            ["ps", "-o", "rss=", "-p", str(self.process.pid)], capture_output=True, check=True
        )
        return int(listed.stdout) / 1024
