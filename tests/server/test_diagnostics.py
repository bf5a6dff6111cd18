import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

KERNEL = "__global__ void fade(float *x) { /* é😀\f\u2028 */ x[0] *= 0.1f; }\r\n"
DOUBLES = "__global__ void square(double *x) { x[0] *= x[0]; }\n"


@pytest.mark.parametrize(("encoding", "pull"), [("utf-8", True), ("utf-16", False), ("utf-32", False)])
async def test_a_finding_comes_and_goes_as_one_types(editor, encoding, pull):
    await editor.start(encoding=encoding, pull=pull, arch="sm_86")
    assert editor.capabilities.position_encoding == encoding
    uri = editor.open("a.cu", KERNEL)
    assert await editor.diagnostics(uri) == []
    editor.type(uri, "f; }", "; }")
    (found,) = await editor.diagnostics(uri)
    assert (found.code, found.source, editor.underlined(uri, found.range)) == (
        "double-promotion",
        "cuda-ls",
        "0.1",
    )
    assert Path(to_fs_path(found.code_description.href)).read_text().startswith("# double-promotion")
    editor.type(uri, "0.1", "0.1f")
    assert await editor.diagnostics(uri) == []
    assert (editor.capabilities.diagnostic_provider is not None, bool(editor.published)) == (pull, not pull)


async def test_lone_and_unsaved_files_need_no_workspace(editor):
    await editor.start(workspace=False, plain=True)
    for name in ("lone.cu", "untitled:Untitled-1"):
        assert await editor.rules(editor.open(name, "void f() { cudaDeviceSynchronize(); }")) == [
            "unchecked-call"
        ]
    assert (
        await editor.rules(editor.open("plain.cpp", "void f(double *p) { memset(p, 1, sizeof(p)); }")) == []
    )


async def test_headers_configuration_and_settings_recheck_at_once(editor):
    await editor.start()
    editor.write("real.h", "typedef float real;\n")
    editor.write("cuda-ls.toml", 'arch = "sm_10"\n')
    uri = editor.open("a.cu", '#include "real.h"\n' + DOUBLES.replace("double", "real"))
    assert await editor.rules(uri) == []
    editor.write("real.h", "typedef double real;\n")
    await editor.until_pushed(uri, ["double-unsupported"])
    assert {
        each.location.uri.rpartition("/")[2]
        for each in editor.published[uri].diagnostics[0].related_information
    } == {"real.h", "cuda-ls.toml"}
    editor.write("cuda-ls.toml", 'arch = "8.6"\n')
    await editor.until_pushed(uri, ["double-slow"])
    assert editor.published[uri].diagnostics[0].severity == lsp.DiagnosticSeverity.Information
    editor.configure(arch="sm_90")
    await editor.until_pushed(uri, [])
    await editor.until(lambda: editor.targets[uri].cubin == ["sm_90"])
    editor.configure()
    await editor.until_pushed(uri, ["double-slow"])
    header = editor.open("real.h", "typedef double real;\n")
    editor.type(header, "double", "float")
    await editor.until_pushed(uri, [])


@pytest.mark.parametrize(
    ("name", "configuration"),
    [("cuda-ls-baseline.json", ""), ("accepted.json", 'baseline = "accepted.json"')],
)
async def test_the_baseline_is_watched(editor, name, configuration):
    (editor.root / "cuda-ls.toml").write_text(configuration)
    await editor.start()
    uri = editor.open("a.cu", "void f() { cudaDeviceSynchronize(); }")
    await editor.until_pushed(uri, ["unchecked-call"])
    (files,) = [each for each in editor.registrations if each.id == "files"]
    assert any((editor.root / name).match(each["globPattern"]) for each in files.register_options["watchers"])
    command = [sys.executable, "-m", "cuda_ls", "check", "--write-baseline", "a.cu"]
    await asyncio.to_thread(subprocess.run, command, cwd=editor.root, check=True)
    editor.write(name, (editor.root / name).read_text())
    await editor.until_pushed(uri, [])


async def test_other_json_files_start_no_check(editor):
    await editor.start(pull=True)
    uri = editor.open("a.cu", "void f() { cudaDeviceSynchronize(); }")
    await editor.until(lambda: uri in editor.targets)
    # Nobody tells the server of this, so only a refresh would find it.
    (editor.root / "cuda-ls.toml").write_text('ignore = "unchecked-call"')
    editor.write("log.json", "{}")
    assert await editor.rules(uri) == ["unchecked-call"]
    editor.write("CMakePresets.json", "{}")
    assert await editor.rules(uri) == []


async def test_a_client_that_pulls_is_asked_to_pull_again(editor):
    await editor.start(pull=True, arch="sm_90")
    uri = editor.open("a.cu", DOUBLES)
    assert await editor.rules(uri) == []
    await editor.until(lambda: uri in editor.targets)
    editor.configure(arch="sm_10")
    await editor.until(lambda: editor.refreshes)
    assert await editor.rules(uri) == ["double-unsupported"]


async def test_a_header_shows_what_its_open_includer_reveals(editor):
    await editor.start(arch="sm_90")
    header = editor.open("k.cuh", "template <class T> __global__ void k(T *x) { x[0] *= 0.1; }\n")
    assert await editor.rules(header) == []
    editor.open("a.cu", '#include "k.cuh"\ntemplate __global__ void k<float>(float *);\n')
    await editor.until_pushed(header, ["double-promotion"])


async def test_bad_set_up_gives_one_message_each_and_serving_goes_on(editor):
    await editor.start(arch="sm_85", toolkti="12.4")
    editor.write("cuda-ls.toml", "arch = [\n")
    uri = editor.open("a.cu", "void f() { cudaDeviceSynchronize(); }\n")
    assert await editor.rules(uri) == ["unchecked-call"]
    editor.type(uri, "f()", "g()")
    assert await editor.rules(uri) == ["unchecked-call"]
    await editor.until(lambda: len(editor.messages) >= 2)
    broken, settings = editor.messages
    assert "broken TOML" in broken
    assert "`sm_86`" in settings and "`toolkit`" in settings


async def test_a_build_file_shows_its_findings_and_rechecks_sources_as_it_is_typed(editor):
    await editor.start(gpu="sm_86")
    editor.write(
        "a.cu", source := "__global__ void k() {}\nint f() { k<<<1, 1>>>(); return cudaGetLastError(); }\n"
    )
    build = editor.open(
        "CMakeLists.txt", "set(CMAKE_CUDA_ARCHITECTURES 75-real)\nproject(p CUDA)\nadd_executable(a a.cu)\n"
    )
    (found,) = await editor.diagnostics(build)
    assert found.code == "arch-mismatch" and "75" in editor.underlined(build, found.range)
    uri = editor.open("a.cu", source)
    assert await editor.rules(uri) == []
    editor.apply((await editor.actions(build, found))[0].edit)
    await editor.until_pushed(build, [])
    assert await editor.rules(build) == []
    editor.type(build, "project(p CUDA)", "project(p CUDA")
    await editor.until(lambda: editor.messages)
    assert "CMakeLists.txt:2" in editor.messages[0]


async def test_closing_clears_the_findings(editor):
    await editor.start(arch="sm_10")
    uri = editor.open("a.cu", DOUBLES)
    await editor.until_pushed(uri, ["double-unsupported"])
    editor.client.text_document_did_close(lsp.DidCloseTextDocumentParams(lsp.TextDocumentIdentifier(uri)))
    await editor.until_pushed(uri, [])
    assert editor.messages == []


async def test_a_cancelled_request_is_answered_as_cancelled(editor):
    await editor.start(pull=True)
    uri = editor.open(
        "a.cu", "".join(f"int f{n}(int *p) {{ return cudaMemset(p, 0, {4 * n}); }}\n" for n in range(3000))
    )
    parameters = lsp.DocumentDiagnosticParams(lsp.TextDocumentIdentifier(uri))
    request = editor.client.protocol.send_request(lsp.TEXT_DOCUMENT_DIAGNOSTIC, parameters, msg_id="slow")
    editor.client.protocol.notify(lsp.CANCEL_REQUEST, lsp.CancelParams("slow"))
    with pytest.raises(JsonRpcException) as error:
        await asyncio.wrap_future(request)
    assert error.value.code == lsp.LSPErrorCodes.RequestCancelled
    assert await editor.rules(uri) == []
