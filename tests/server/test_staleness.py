"""The server's answer equals a fresh check's, whichever file has changed."""

import os
import sys

import pytest

from benchmarks.changing_project import FILES, ChangingProject
from benchmarks.ide_client import Client
from benchmarks.ide_project import ProjectReplay
from cuda_ls.server.documents import Document
from cuda_ls.server.problems import Told
from cuda_ls.server.session import Session
from cuda_ls.server.shell import Server
from cuda_ls.text.source import Source

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")


class Editing:
    """A session, without the process around it."""

    def __init__(self, root):
        self.root, self.checked, self.told = root, [], Told()
        ChangingProject(root, seed=0)
        self.session = Session(lambda: None)
        self.session.configure({"detectMachine": False}, [str(root)])
        check = self.session.workspace.check_without_run
        self.session.workspace.check_without_run = lambda path, keep=False: (
            self.checked.append(os.path.basename(path)) or check(path, keep)
        )

    def open(self, *names):
        for name in names:
            self.put(name, (self.root / name).read_text())

    def put(self, name, text):
        self.session.update(Document(name, 1, Source(str(self.root / name), text)))

    def type(self, name, old, new):
        text = self.session.documents[str(self.root / name)].source.text
        assert old in text
        self.put(name, text.replace(old, new))

    def save(self, name):
        (self.root / name).write_text(self.session.documents[str(self.root / name)].source.text)
        self.session.refresh()

    def rules(self, name):
        return [finding.rule for finding, _ in self.session.findings(str(self.root / name))]

    def messages(self):
        return self.told.news(self.session.problems())


@pytest.fixture
def editing(tmp_path):
    return Editing(tmp_path)


@pytest.mark.parametrize(("pushes", "seed", "steps"), [(False, 1, 60), (True, 2, 40)])
def test_random_edits_to_a_project(tmp_path, pushes, seed, steps):
    with Client() as client:
        replay = ProjectReplay(client, tmp_path, seed, pushes)
        replay.run(steps)
    assert len(replay.seen) >= 4 and replay.seen["out-of-bounds"]


def test_an_unsaved_edit_to_a_caller_reaches_the_launch(editing):
    editing.open("launch.cu", "main.cu")
    assert editing.rules("launch.cu") == []
    editing.type("main.cu", "cudaGetLastError() != cudaSuccess", "0")
    assert editing.rules("launch.cu") == ["unchecked-launch"]


def test_a_keystroke_checks_only_what_it_changes(editing):
    editing.open("launch.cu", "main.cu", "sized.cu")
    editing.session.reports()
    editing.checked.clear()
    editing.type("main.cu", "int main() {", "int main() { int unused;")
    editing.session.reports()
    editing.save("main.cu")
    editing.session.reports()
    assert editing.checked == ["main.cu"]


def test_a_keystroke_does_not_wait_for_the_files_that_consulted_it(editing):
    editing.open("launch.cu", "main.cu")
    editing.session.reports()
    editing.checked.clear()
    editing.type("main.cu", "cudaGetLastError() != cudaSuccess", "cudaSuccess != cudaFree(0)")
    editing.rules("main.cu")
    assert editing.checked == ["main.cu"]


def test_a_report_ends_with_the_model_of_a_neighbour_that_is_updated_in_place(editing):
    editing.open("caller.cu", "kernel.cu")
    workspace, caller = editing.session.workspace, str(editing.root / "caller.cu")
    report = editing.session.report(str(editing.root / "kernel.cu"))
    host = workspace.neighbours.program(caller).host
    editing.type("caller.cu", "{ clear", "{ n++; clear")
    assert workspace.neighbours.program(caller).host is host
    editing.type("caller.cu", "{ n++; clear", "{ clear")
    assert not workspace.is_current(report)


def test_a_buffer_that_a_makefile_includes(editing):
    editing.open("sized.cu", "shared.cuh", "flags.inc")
    assert editing.rules("shared.cuh") == []
    editing.type("flags.inc", "-DQUIET", "")
    assert editing.rules("shared.cuh") == ["unchecked-call"]


def test_an_unsaved_include_gives_a_header_its_includer(editing):
    editing.open("sized.cu", "main.cu")
    workspace, header = editing.session.workspace, str(editing.root / "shared.cuh")
    assert workspace.includer(header) == str(editing.root / "sized.cu")
    editing.type("sized.cu", '#include "shared.cuh"', "")
    editing.type("main.cu", "void launch();", '#include "shared.cuh"')
    assert workspace.includer(header) == str(editing.root / "main.cu")


@pytest.mark.posix
@needs_links
def test_files_that_are_edited_through_links(editing, tmp_path_factory):
    outside = tmp_path_factory.mktemp("links")
    for name in ("size.h", "main.cu"):
        (outside / name).symlink_to(editing.root / name)
    editing.open("sized.cu", "launch.cu", outside / "size.h", outside / "main.cu")
    assert editing.rules("sized.cu") == editing.rules("launch.cu") == []
    editing.type(outside / "size.h", "1024", "2048")
    editing.type(outside / "main.cu", "cudaGetLastError() != cudaSuccess", "0")
    assert len(editing.rules("sized.cu")) == len(editing.rules("launch.cu")) == 1


def test_a_header_that_is_replaced_with_equal_size_and_time(editing, monkeypatch):
    monkeypatch.setattr("cuda_ls.text.files._CLOCK_TICK_NS", 0)
    editing.open("sized.cu")
    assert editing.rules("sized.cu") == []
    header, new = editing.root / "size.h", editing.root / "new"
    new.write_text(FILES["size.h"].replace("1024", "2048"))
    os.utime(new, ns=(0, header.stat().st_mtime_ns))
    new.replace(header)
    editing.session.refresh()
    assert len(editing.rules("sized.cu")) == 1


def test_two_writes_in_one_tick_of_the_clock(editing, monkeypatch):
    header, files = editing.root / "size.h", editing.session.workspace.files
    stamp = files.stamp(str(header))
    monkeypatch.setattr("cuda_ls.text.files.saved_stamp", lambda _: stamp)
    monkeypatch.setattr("cuda_ls.text.files._CLOCK_TICK_NS", 10**15)
    assert files.read(str(header)) is files.read(str(header))
    header.write_text(FILES["size.h"].replace("1024", "2048"))
    assert "2048" in files.read(str(header)).text


def test_unread_code_is_told_once_and_not_while_it_is_typed(editing):
    deep = f"int deep() {{ return {'(' * 3000}1{')' * 3000}; }}\n"
    editing.open("launch.cu")
    editing.put("launch.cu", FILES["launch.cu"] + deep)
    assert editing.messages() == []
    editing.save("launch.cu")
    (message,) = editing.messages()
    assert "launch.cu" in message and "not checked" in message
    for text in (FILES["launch.cu"], "\n\n" + deep):
        editing.put("launch.cu", text)
        editing.save("launch.cu")
        assert editing.messages() == []
    (editing.root / "other.cu").write_text(deep)
    editing.open("other.cu")
    assert len(editing.messages()) == 1


@pytest.mark.parametrize("pulls", [False, True])
def test_a_wrong_flag_is_shown_in_a_build_file_that_is_not_open(tmp_path, pulls):
    project = ChangingProject(tmp_path, seed=0)
    (tmp_path / "Makefile").write_text(FILES["Makefile"].replace("sm_86", "sm_90"))
    build = (tmp_path / "Makefile").as_uri()
    capabilities = {
        "textDocument": {"publishDiagnostics": {}, **({"diagnostic": {}} if pulls else {})},
        "workspace": {"diagnostics": {"refreshSupport": True}},
    }
    with Client() as client:
        client.start(tmp_path, capabilities).open(tmp_path / "launch.cu")
        client.wait_for_push(build, lambda found: [one["code"] for one in found] == ["arch-mismatch"])
        if pulls:  # From now on the workspace's diagnostics have it.
            reports = client.request("workspace/diagnostic", {"previousResultIds": []})["items"]
            assert [len(report["items"]) for report in reports if report["uri"] == build] == [1]
        else:
            project.save("Makefile")
            client.notify("workspace/didChangeWatchedFiles", {"changes": []})
        client.wait_for_push(build, lambda found: found == [])


async def test_a_client_that_pulled_during_an_undone_edit_is_asked_to_pull_again(tmp_path):
    ChangingProject(tmp_path, seed=0)
    server, path = Server(), str(tmp_path / "launch.cu")
    server.client_pulls = True

    def put(name, text):
        server.session.update(Document(name, 1, Source(str(tmp_path / name), text)))

    async def needs_refresh():
        view = await server.ask(lambda: server._view(path))
        return server._show(path, view._replace(target=None))

    put("launch.cu", FILES["launch.cu"])
    assert not await needs_refresh()
    put("main.cu", "void launch();\nint main() { launch(); }\n")
    assert len(await server.pull(path)) == 1
    put("main.cu", FILES["main.cu"])
    assert await needs_refresh()
