"""The run that follows a check. The tests decide when it happens, so none depends on the clock."""

import asyncio
import gc
import sys
import weakref
from pathlib import Path
from unittest.mock import Mock

import pytest
from lsprotocol import types as lsp

from benchmarks.ide_client import CAPABILITIES, Client
from cuda_ls.ide.display.lenses import lenses
from cuda_ls.server.documents import Document
from cuda_ls.server.shell import Server
from cuda_ls.server.worker import GaveWayError
from cuda_ls.text.source import Source
from cuda_ls.workspace import running
from cuda_ls.workspace.inputs import Inputs

BLUR = (Path(__file__).parents[2] / "examples/blur.cu").read_text()
KERNEL, MAIN = BLUR.replace("int main", '‸#include "k.cuh"\nint main').split("‸")
WITNESS = [("out-of-bounds", "in[row * N + x]")]
LITERALS = {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}}


class Editing:
    """A server whose session is edited directly, so that no run starts by itself."""

    def __init__(self, root, monkeypatch):
        self.root, self.server, self.simulations = root, Server(), 0
        self.server.protocol.set_writer(Mock())
        self.server.change = Mock()
        self.session, self.meanwhile, self.undisturbed = self.server.session, [], 0
        self.configure()
        simulate = running.simulate

        def interrupted(program, poll, sources):
            self.simulations += 1
            while self.meanwhile and self.simulations > self.undisturbed:
                self.served = self.server._worker.submit(self.meanwhile.pop(0))
                poll()
            return simulate(program, poll, sources)

        monkeypatch.setattr(running, "simulate", interrupted)

    def configure(self, **settings):
        self.session.configure({"detectMachine": False, **settings}, [str(self.root)])

    def path(self, name="a.cu"):
        return str(self.root / name)

    def open(self, text, name="a.cu"):
        (self.root / name).write_text(text)
        self.session.update(Document(name, 1, Source(self.path(name), text)))

    def text(self, name="a.cu"):
        return self.session.documents[self.path(name)].source.text

    def type(self, old, new, name="a.cu"):
        assert old in self.text(name)
        self.session.update(Document(name, 2, Source(self.path(name), self.text(name).replace(old, new))))

    def save(self):
        (self.root / "a.cu").write_text(self.text())
        self.session.refresh()

    async def pause(self):
        await self.server.run_now(self.path())

    def findings(self, name="a.cu"):
        return [finding for finding, _ in self.session.findings(self.path(name))]

    def shown(self, name="a.cu"):
        return [(each.rule, self.text(name)[each.span.start : each.span.end]) for each in self.findings(name)]

    def lenses(self, name="a.cu"):
        runs = self.session.kernel_runs(self.path(name))
        return [(self.text(name)[run.span.start : run.span.end], run.summary.split(": ")[-1]) for run in runs]

    def fixes(self):
        return [fix.title for pair in self.session.findings(self.path()) for fix in self.session.fixes(*pair)]


@pytest.fixture
def editing(tmp_path, monkeypatch):
    return Editing(tmp_path, monkeypatch)


@pytest.fixture
async def ran(editing):
    editing.open(BLUR)
    await editing.pause()
    assert editing.shown() == WITNESS
    return editing


async def test_a_key_checks_without_a_run_and_the_run_needs_no_second_parse(editing):
    editing.open(BLUR.replace("/ 3", "* 0.3"))
    assert [rule for rule, _ in editing.shown()] == ["double-promotion"] and editing.simulations == 0
    editing.session.workspace.compiler.compile = None
    await editing.pause()
    await editing.pause()
    assert editing.shown()[:1] == WITNESS and editing.simulations == 1


async def test_the_last_run_moves_with_the_edits_until_the_next_replaces_it(ran):
    ran.type("// One", "\n\n// One")
    ran.type("float sum = 0;", "float sum = 0 ;")
    assert ran.shown() == WITNESS and ran.lenses() == [("blur", "a fault")]
    ran.type("row <= M", "row < M")
    (finding,) = ran.findings()
    related = [ran.text()[start:end] for (_, start, end), _ in finding.related]
    assert related and all(text.startswith(("cudaMalloc", "blur<<<")) for text in related)
    await ran.pause()
    assert ran.shown() == [] and ran.lenses() == [("blur", "no fault")]


async def test_a_finding_goes_with_its_own_text(ran):
    ran.type("in[row * N", "in[row  * N")
    assert ran.shown() == []


async def test_a_finding_keeps_its_evidence_and_has_fresh_fixes(editing):
    editing.open(
        BLUR.replace("row <= M", "row < M").replace(
            "&out, M * N * sizeof(float)", "&out, M * N * sizeof(short)"
        )
    )
    (before,) = editing.findings()
    await editing.pause()
    (after,) = editing.findings()
    editing.type("// One", "\n// One")
    assert len(before.related) < len(after.related) == len(editing.findings()[0].related)
    assert editing.fixes()


async def test_a_finding_does_not_keep_the_lowered_code_alive(editing, monkeypatch):
    outcomes, simulate = [], running.simulate
    monkeypatch.setattr(running, "simulate", lambda *given: outcomes.append(simulate(*given)) or outcomes[0])
    editing.open(BLUR)
    await editing.pause()
    kernel = outcomes.pop().launches[0].kernel
    body, kernel = weakref.ref(kernel.body), None
    gc.collect()
    assert body() is None and editing.fixes()


async def test_the_last_run_has_no_fixes(ran):
    assert ran.fixes() == ["Use `<`"]
    ran.type("// One", "\n// One")
    assert ran.fixes() == []
    await ran.pause()
    assert ran.fixes() == ["Use `<`"]


async def test_a_comment_or_a_setting_hides_the_last_run_s_finding_at_once(ran):
    ran.type("N + x];", "N + x];  // cuda-ls: ignore")
    assert ran.shown() == []
    ran.type("  // cuda-ls: ignore", "")
    assert ran.shown() == WITNESS
    ran.configure(ignore="out-of-bounds")
    assert ran.shown() == []


async def test_a_comment_is_unused_only_if_the_run_says_so(editing):
    editing.configure(select=["unused-suppression", "out-of-bounds"])
    editing.open(BLUR.replace("N + x];", "N + x];  // cuda-ls: ignore[out-of-bounds]"))
    assert editing.shown() == []
    editing.type("row <= M", "row < M")
    await editing.pause()
    assert editing.shown() == [("unused-suppression", "out-of-bounds")]
    editing.type("// One", "\n// One")
    assert editing.shown() == [("unused-suppression", "out-of-bounds")]


async def test_a_request_is_served_during_the_run_which_then_goes_on(editing):
    editing.open(BLUR)
    editing.meanwhile += editing.session.refresh, editing.shown
    await editing.pause()
    assert editing.served.result() == [] and editing.shown() == WITNESS and editing.simulations == 1


async def test_garbage_is_not_collected_during_a_run(editing):
    def check():
        with editing.server.collector.checking():
            pass

    editing.open(BLUR)
    editing.meanwhile += check, gc.isenabled
    await editing.pause()
    assert not editing.served.result() and gc.isenabled()


@pytest.mark.parametrize("closes", [False, True])
async def test_a_key_or_closing_cancels_the_run(editing, closes):
    editing.open(BLUR)
    session = editing.session
    editing.meanwhile.append(lambda: session.close(editing.path()) if closes else editing.type("One", "1"))
    await editing.pause()
    assert not editing.server.change.called and session.problems() == (set(), set())


async def test_a_setting_that_changes_during_the_run_counts(editing):
    editing.open(BLUR.replace("/ 3", "* 0.3"))
    editing.meanwhile += lambda: editing.configure(ignore="double-promotion"), editing.shown
    await editing.pause()
    assert editing.served.result() == editing.shown() == []


async def test_what_a_request_reads_during_the_run_is_not_the_run_s_input(editing):
    editing.open(BLUR)
    editing.meanwhile.append(lambda: editing.session.source(editing.path("b.cu")))
    await editing.pause()
    assert ("text", editing.path("b.cu")) not in editing.session.report(editing.path()).inputs.record()


async def test_a_file_that_only_the_run_has_read_changes_meanwhile(editing):
    def shrink_the_launch():
        (editing.root / "a.cu").write_text(MAIN.replace("(M + 15) / 16", "1"))
        editing.session.refresh()
        editing.shown("k.cuh")

    (editing.root / "a.cu").write_text(MAIN)
    editing.configure(select=["unused-suppression", "out-of-bounds"])
    editing.open(KERNEL.replace("N + x];", "N + x];  // cuda-ls: ignore[out-of-bounds]"), "k.cuh")
    # The first half then has no reason to read the includer.
    editing.session.report(editing.path("k.cuh")).inputs = Inputs()
    editing.undisturbed, editing.meanwhile = 1, [shrink_the_launch]
    for _ in range(2):
        await editing.server.run_now(editing.path("k.cuh"))
    assert editing.shown("k.cuh") == [("unused-suppression", "out-of-bounds")]


async def test_a_run_does_not_start_on_the_model_of_an_older_text(editing):
    editing.open(BLUR)
    editing.shown()
    editing.type("One", "1")
    await editing.server.runs.now(editing.path())
    assert editing.simulations == 0


async def test_the_lens_prefers_the_includer_that_got_to_run_the_kernel(ran):
    (run,) = ran.session.kernel_runs(ran.path())
    runs = [run, run._replace(has_run=False, summary="Not simulated")]
    assert run.summary in [lens.title for lens in lenses(ran.session.library, ran.path(), runs=runs)]


async def test_a_trial_ends_when_its_request_is_cancelled(ran):
    ran.session.workspace.poll = Mock(side_effect=GaveWayError)
    with pytest.raises(GaveWayError):
        ran.fixes()
    assert ran.session.problems() == (set(), set())


async def test_half_typed_code_is_not_run_until_it_is_saved(ran):
    ran.type("    out[y", "    sum = (1 +\n    out[y")
    await ran.pause()
    assert ran.simulations == 1 and WITNESS[0] in ran.shown() and ran.lenses() == [("blur", "a fault")]
    ran.save()
    await ran.pause()
    ran.type("M = 70", "M = 71")
    await ran.pause()
    assert ran.simulations == 3


async def test_a_header_shows_its_includer_s_run(editing):
    editing.open(KERNEL, "k.cuh")
    editing.open(MAIN)
    await editing.server.run_now(editing.path("k.cuh"))
    editing.type("// One", "\n// One", "k.cuh")
    assert editing.shown("k.cuh") == WITNESS and editing.lenses("k.cuh")[-1] == ("blur", "a fault")
    editing.type("    out[y", "    sum = (1 +\n    out[y", "k.cuh")
    await editing.pause()
    assert editing.simulations == 2


@pytest.mark.parametrize("line", ["    __syncthreads();\n", "    s[t] = x[t];\n", "    if (t > 0)\n"])
async def test_no_witness_appears_while_a_line_is_half_typed(editing, line):
    text = (
        "__global__ void k(float *x) {\n    __shared__ float s[64];\n    int t = threadIdx.x;\n"
        "    s[t] = x[t];\n    __syncthreads();\n    if (t > 0)\n        x[t] = s[t - 1];\n}\n"
        "int f(float *x) { k<<<1, 64>>>(x); return cudaGetLastError(); }\n"
    )
    editing.open(text)
    for length in range(5, len(line) - 1):
        editing.type(editing.text(), text.replace(line, line[:length] + "\n"))
        await editing.pause()
        assert editing.session.report(editing.path()).found_by_run() == [], line[:length]


async def test_a_client_that_pulled_just_before_the_run_is_asked_to_pull_again(editing):
    server, path = editing.server, editing.path()
    server.client_pulls = server.client_refreshes = True
    editing.open(BLUR)
    assert await server.pull(path) == []
    await editing.pause()
    assert server._show(path, server._view(path))


async def test_a_client_that_cannot_be_asked_to_pull_again_waits_for_the_run(editing):
    editing.open(BLUR)
    assert len(await editing.server.pull(editing.path())) == 1


async def test_a_long_run_waits_for_a_pause(tmp_path, monkeypatch):
    server, path = Server(), str(tmp_path / "a.cu")
    server.runs.now, slept = Mock(), []
    server.runs._seconds[path] = 60

    async def type_meanwhile(seconds):
        slept.append(seconds)
        server._typed_at += 1

    server._typed_at = asyncio.get_running_loop().time()
    with monkeypatch.context() as patch:
        patch.setattr(asyncio, "sleep", type_meanwhile)
        await server._run_after_pause(path)
    assert slept[0] < 1 and not server.runs.now.called


@pytest.mark.parametrize("pushes", [False, True])
def test_the_server_shows_the_run_and_then_nothing_flickers(tmp_path, pushes):
    (path := tmp_path / "a.cu").write_text(BLUR)
    with Client() as client:
        uri = client.start(tmp_path, {} if pushes else CAPABILITIES).open(path)
        wait, seen = client.wait_for_push if pushes else client.wait_for_pull, []
        wait(uri, bool)
        client.heard.clear()
        for key in "int total = sum;\n":
            at = client.texts[uri].index("for (int row")
            client.replace(uri, at, at, key)
            wait(uri, lambda found: seen.append(found) or True)
        seen += [each["diagnostics"] for each in client.sent("textDocument/publishDiagnostics")]
        assert all("out-of-bounds" in [each["code"] for each in found] for found in seen)
        at = client.texts[uri].index("<= M")
        client.replace(uri, at, at + 2, "<")
        wait(uri, lambda found: "out-of-bounds" not in [each["code"] for each in found])


def test_opening_a_file_keeps_what_the_workspace_s_check_has_shown(tmp_path):
    (path := tmp_path / "a.cu").write_text(BLUR)
    # The server in this test never starts a run.
    lazy = "from cuda_ls.server import main, session; session.Session.awaiting_run = lambda *_: None; main.serve(no_cache=True)"
    with Client([sys.executable, "-c", lazy]) as client:
        (closed,) = client.start(tmp_path).request("workspace/diagnostic", {"previousResultIds": []})["items"]
        assert client.diagnostics(client.open(path)) == closed["items"] != []
        client.close(path.as_uri())
        assert client.diagnostics(client.open(path, BLUR.replace("<= M", "<  M"))) == []


def test_a_fix_that_the_user_asks_for_waits_for_the_run(tmp_path):
    (path := tmp_path / "a.cu").write_text(BLUR)
    # In this server only a request starts a run after an edit.
    lazy = "from cuda_ls.server import main, runs; runs.Runs.pause_for = lambda self, _: 999 * len(self._seconds); main.serve()"
    with Client([sys.executable, "-c", lazy]) as client:
        uri = client.start(tmp_path, {"textDocument": LITERALS}).open(path)
        client.wait_for_push(uri, bool)
        client.replace(uri, 0, 0, "\n")

        def fixes(kind):
            cursor = client.at(uri, client.texts[uri].index("in[row"))
            cursor["range"] = dict.fromkeys(["start", "end"], cursor["position"])
            cursor["context"] = {"diagnostics": [], "triggerKind": kind}
            return [
                each for each in client.request("textDocument/codeAction", cursor) if "`<`" in each["title"]
            ]

        assert fixes(lsp.CodeActionTriggerKind.Automatic) == []
        (edit,) = fixes(lsp.CodeActionTriggerKind.Invoked)[0]["edit"]["changes"][uri]
        assert edit["range"]["start"] == client.at(uri, client.texts[uri].index("<= M"))["position"]
