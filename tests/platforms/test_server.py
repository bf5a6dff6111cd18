"""An editor's spelling of a file is as good as any other."""

import os
from urllib.parse import quote

import pytest
from lsprotocol import types as lsp

from cuda_ls.server.documents import path_of
from tests.platforms.test_command_line import CHECKOUT, database

HEADER = "#pragma once\ntypedef float real;\n"
SOURCE = "cudaError_t make(real **d) { return cudaMalloc(d, 8 * sizeof(float)); }\n"


def as_vs_code(path):
    """It writes a drive as `c%3A`."""
    drive, rest = os.path.splitdrive(path.as_posix())
    return f"file://{'/' if drive else ''}{quote(drive.lower() + rest)}"


async def rename(editor, uri, name, new):
    position = editor.position(editor.texts[uri], editor.texts[uri].index(name))
    edit = await editor.client.text_document_rename_async(
        lsp.RenameParams(lsp.TextDocumentIdentifier(uri), position, new)
    )
    return sorted(change.text_document.uri for change in edit.document_changes)


async def edit_and_rename_through_a_header(editor, included, opened):
    root = editor.root
    (root / "include").mkdir()
    (root / "include/common.h").write_text(HEADER)
    (root / "a.cu").write_text(text := f'#include "{included}"\n{SOURCE}')
    (root / "compile_commands.json").write_text(
        database(str(root), "a.cu", f"-I{root / 'include'}", "-arch=sm_86")
    )
    await editor.start(pull=True)
    source, header = (
        editor.open(as_vs_code(root / "a.cu"), text),
        editor.open(as_vs_code(root / opened), HEADER),
    )
    assert await editor.rules(source) == []
    editor.type(header, "float", "double")
    assert await editor.rules(source) == ["sizeof-mismatch"]
    assert await rename(editor, source, "real", "scalar") == sorted([source, header])
    await editor.until(lambda: source in editor.targets)
    assert editor.targets[source].cubin == ["sm_86"]


async def test_the_drive_letter(editor):
    await edit_and_rename_through_a_header(editor, "common.h", "include/common.h")


@pytest.mark.usefixtures("any_case")
async def test_names_in_another_case(editor):
    await edit_and_rename_through_a_header(editor, "Common.h", "INCLUDE/common.H")


@pytest.mark.posix
async def test_a_linked_folder(editor):
    (editor.root / "linked").symlink_to("include")
    await edit_and_rename_through_a_header(editor, "linked/common.h", "include/common.h")


@pytest.mark.usefixtures("any_case")
async def test_a_document_closes_after_its_file_got_another_case(editor):
    await editor.start()
    uri = editor.open("kernel.cu", "void f() { cudaSetDevice(0); }\n")
    await editor.until_pushed(uri, ["unchecked-call"])
    (editor.root / "kernel.cu").rename(editor.root / "other")
    (editor.root / "other").rename(editor.root / "Kernel.cu")
    editor.client.text_document_did_close(lsp.DidCloseTextDocumentParams(lsp.TextDocumentIdentifier(uri)))
    await editor.until_pushed(uri, [])


async def test_a_header_on_another_drive(second_drive, editor):
    (second_drive / "far.h").write_text(HEADER.replace("float", "double"))
    await editor.start(pull=True, include=str(second_drive))
    source = editor.open("a.cu", f'#include "far.h"\n{SOURCE}')
    assert await editor.rules(source) == ["sizeof-mismatch"]
    editor.open(as_vs_code(second_drive / "far.h"), HEADER)
    assert await editor.rules(source) == []


async def test_runs_in_the_server_and_in_its_background_process(editor):
    """NumPy loads while a thread waits for the next message."""
    text = (CHECKOUT / "examples/blur.cu").read_text()
    (editor.root / "closed.cu").write_text(text)
    await editor.start(pull=True, select="out-of-bounds")
    uri = editor.open("blur.cu", text)
    await editor.until(lambda: editor.refreshes)
    assert await editor.rules(uri) == ["out-of-bounds"]
    report = await editor.client.workspace_diagnostic_async(lsp.WorkspaceDiagnosticParams([]))
    assert {path_of(each.uri): len(each.items) for each in report.items}[str(editor.root / "closed.cu")] == 1


async def test_a_change_of_platform_reaches_an_open_file(editor):
    await editor.start(platform="linux")
    uri = editor.open("a.cu", "cudaError_t make(long **d) { return cudaMalloc(d, 8 * sizeof(int)); }\n")
    await editor.until_pushed(uri, ["sizeof-mismatch"])
    editor.configure(platform="windows")
    await editor.until_pushed(uri, [])
    assert editor.targets[uri].platform == "windows"


def test_spellings_of_a_uri(tmp_path):
    file = tmp_path / "a b.cu"
    plain = file.as_uri()
    others = (
        plain.replace("file:///", "file:/"),
        plain.replace("file:///", "file://localhost/"),
        as_vs_code(file),
    )
    assert {path_of(uri) for uri in (plain, *others, plain.replace("a%20b", "x/../a%20b"))} == {str(file)}
