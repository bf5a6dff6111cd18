"""Work done ahead of a request. The server runs in this process, so that the work can be counted."""

import asyncio
from unittest.mock import Mock

import pytest
from lsprotocol import types as lsp

from cuda_ls.ide.completion.completion import complete
from cuda_ls.ide.index import analysis
from cuda_ls.server.documents import path_of
from cuda_ls.server.shell import Server

TEXT = "__global__ void k() {}\nvoid f(int count) {\n    int first = count;\n    k<<<1, 1>>>();\n}\n"


class Typist:
    def __init__(self, folder):
        self.server, self.uri = Server(), (folder / "a.cu").as_uri()
        self.server.protocol.set_writer(Mock())
        self.server.indexing = Mock(is_stale=False)
        self.server.has_settings.set()
        self.session, self.path = self.server.session, path_of(self.uri)
        self.session.configure({"detectMachine": False}, [str(folder)])
        self.finished, prepare = [], self.session.prepare

        def note_when_done(path, cursor=None):
            prepare(path, cursor)
            self.finished.append("hover" if cursor is None else "completion")

        self.session.prepare = note_when_done
        opened = lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(self.uri, "cuda", 1, TEXT))
        self.server.protocol.lsp_text_document__did_open(opened)

    def write(self, text):
        change = lsp.DidChangeTextDocumentParams(
            lsp.VersionedTextDocumentIdentifier(2, self.uri),
            [lsp.TextDocumentContentChangeWholeDocument(text)],
        )
        self.server.protocol.lsp_text_document__did_change(change)

    async def complete(self, offset):
        with self.server.completing():
            found = await self.server.ask(lambda: complete(self.session.library, self.path, offset))
        return [each.label for each in found.suggestions]

    async def prepared(self, feature):
        """Until one has run to its end: asking earlier would make it give way."""
        async with asyncio.timeout(60):
            while feature not in self.finished:
                await asyncio.sleep(0.01)
        self.finished.clear()


@pytest.mark.parametrize("added", [" int second;", "\n    int second;\n    "])
async def test_the_first_key_of_a_statement_finds_its_walk_done(tmp_path, monkeypatch, added):
    typist, at = Typist(tmp_path), TEXT.index(";\n") + 1
    await typist.complete(at)
    typist.write(TEXT[:at] + added + TEXT[at:])
    await typist.prepared("completion")
    monkeypatch.setattr(analysis, "observe", walk := Mock(wraps=analysis.observe))
    typist.write(TEXT[:at] + added + "s" + TEXT[at:])
    assert (await typist.complete(at + len(added) + 1))[0] == "second"
    assert not walk.called


async def test_the_whole_file_is_walked_in_a_pause_once_features_are_in_use(tmp_path):
    typist = Typist(tmp_path)
    await typist.prepared("hover")
    assert typist.session._library is None
    library = typist.session.library
    typist.write(TEXT.replace("first", "other"))
    await typist.prepared("hover")
    found = await typist.server.ask(lambda: library.analysis(typist.path))
    host = found.compilation.host
    assert host.roots() and all(root in host.cache.summaries for root in host.roots())
