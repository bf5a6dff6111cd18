"""The packaged extension in a real VS Code. No `cuda-ls` is on PATH, so it must install its own."""

import importlib.util
import json
import os
import sys
from pathlib import Path

import pytest

from tests.editors.helpers import (
    CHECKOUT,
    CMAKE,
    CONFIG,
    LISTING_CMAKE,
    RULES,
    SERVER,
    base_python,
    fixed_by_command_line,
    path_of_only,
    program,
    run,
    unavailable,
    write_blur,
    write_nvcc,
    write_project,
    write_tour,
)
from tests.editors.speed_steps import see_a_warp, see_ptx_once_trusted, write_ptx_compiler, write_transpose

EXTENSION = CHECKOUT / "editors/vscode"
LAUNCHER_NEEDS = ("sh", "bash", "dirname", "readlink", "uname")
# The emoji before the copy is two columns to VS Code.
DOUBLE, SIZEOF, UNCHECKED = (
    "double-unsupported Ln 3, Col 32",
    "sizeof-mismatch Ln 6, Col 15",
    "unchecked-call Ln 6, Col 15",
)


@pytest.fixture(scope="module")
def vsix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    for name in ("code-server", "chromium"):
        program(name)
    if not importlib.util.find_spec("playwright"):
        unavailable("Playwright")
    if not (EXTENSION / "node_modules").exists():
        unavailable("the extension's npm packages")
    path = tmp_path_factory.mktemp("package") / "cuda-ls.vsix"
    env = os.environ | {"PYTHON": sys.executable}
    run(program("npm"), "run", "package", "--", path, cwd=EXTENSION, env=env)
    return path


def test_from_nothing_to_quick_fixes_in_an_untrusted_workspace(vsix: Path, tmp_path: Path) -> None:
    from tests.editors.code_server import editing, eventually, expect

    project = write_project(tmp_path / "my project")
    planted, trace = project / "planted", tmp_path / "planted-ran"
    planted.write_text(f"#!/bin/sh\n: > '{trace}'\n")
    planted.chmod(0o755)
    (project / ".vscode").mkdir()
    (project / ".vscode/settings.json").write_text(
        json.dumps({"cuda-ls.path": str(planted), "cuda-ls.interpreter": str(planted)})
    )
    path = path_of_only(tmp_path / "bin", *LAUNCHER_NEEDS)
    settings = {"cuda-ls.path": "${workspaceFolder}/planted"}

    with editing(project / "square.cu", tmp_path, vsix, path, settings) as window:
        expect(window.page.locator(".statusbar")).to_contain_text("Restricted Mode")
        advice = window.notification("needs uv, or Python 3.11")
        expect(advice).to_have_count(1)
        (tmp_path / "bin/python3").symlink_to(base_python())
        advice.get_by_role("button", name="Retry").click()
        expect(window.notification("Installing the cuda-ls server")).to_be_visible()
        expect(window.status).to_have_text("sm_10 (CMakeLists.txt:4)")

        window.command("Problems: Focus on Problems View")
        window.expect_problems(DOUBLE, SIZEOF, UNCHECKED)
        window.quick_fix("unchecked-call", "Wrap in CUDA_CHECK")
        expect(window.problems).to_have_count(2)
        window.quick_fix("double-unsupported", "sm_13")
        expect(window.status).to_have_text("sm_13 (CMakeLists.txt:4)")
        expect(window.problems).to_have_count(1)
        expect(window.page.locator(".tab.dirty")).to_have_count(2)
        window.command("File: Save All Files")
        eventually((project / "CMakeLists.txt").read_text, CMAKE.replace("sm_10", "sm_13"))
        eventually(
            (project / "square.cu").read_bytes, fixed_by_command_line(tmp_path / "expected", "unchecked-call")
        )
        mend_what_a_run_finds(window, project / write_blur(project))
    assert not trace.exists()


def test_picker_settings_commands_fix_on_save_and_editing(vsix: Path, tmp_path: Path) -> None:
    """One test, since VS Code is slow to start."""
    from tests.editors.code_server import add_extension, editing, eventually, expect

    project = write_project(tmp_path / "my project")
    tour, (nvcc, compiled) = write_tour(project), write_nvcc(tmp_path)
    add_extension(tmp_path, "llvm-vs-code-extensions", "vscode-clangd")
    path = path_of_only(tmp_path / "bin", *LAUNCHER_NEEDS, program("uv"), base_python(), nvcc)
    settings = {"editor.codeActionsOnSave": {"source.fixAll": "explicit"}, "cuda-ls.toolkit": "6.0"}
    settings["cuda-ls.compileOnSave"] = True

    with editing(project / "square.cu", tmp_path, vsix, path, settings) as window:
        expect(window.status).to_have_text("sm_10 (CMakeLists.txt:4)")
        window.command("Problems: Focus on Problems View")
        window.expect_problems(DOUBLE, SIZEOF, UNCHECKED)

        window.status.click()
        window.pick("Tesla K40", "Tesla K40")
        window.pick("", "Set gpu to Tesla K40 in cuda-ls.toml")
        eventually((project / "cuda-ls.toml").read_text, CONFIG.replace("GTX 260", "Tesla K40"))
        # Only the toolkit in the editor's settings has sm_35.
        window.status.click()
        window.pick("sm_35", "sm_35")
        window.pick("Set arch", "Set arch to sm_35 in CMakeLists.txt")
        eventually((project / "CMakeLists.txt").read_text, CMAKE.replace("sm_10", "sm_35"))
        expect(window.status).to_have_text("sm_35 (CMakeLists.txt:4)")
        window.close_edited("Set arch to sm_35")
        window.expect_problems(SIZEOF, UNCHECKED)

        window.command("cuda-ls: Restart Server")
        [log] = tmp_path.glob("user/logs/*/exthost*/cuda-ls.cuda-ls/cuda-ls.log")
        eventually(lambda: log.read_text().count("[info] Starting "), 2)
        expect(window.status).to_have_text("sm_35 (CMakeLists.txt:4)")
        window.expect_problems(SIZEOF, UNCHECKED)
        assert log.read_text().count("uv venv") == 1

        window.go_to("unchecked-call")
        window.page.keyboard.press("Control+s")
        eventually((project / "square.cu").read_bytes, fixed_by_command_line(tmp_path / "expected", *RULES))
        expect(window.problems).to_contain_text(["sizeof-mismatch"])
        expect(window.problems).to_have_count(1)

        window.page.keyboard.press("Control+j")
        window.page.keyboard.press("Control+p")
        window.pick(str(project / tour), "tour.cu")
        edit_without_clangd(window)
        trust_and_so_start_clangd(window, compiled)

        window.command("cuda-ls: Explain a Rule")
        window.pick("sizeof-mismatch", "sizeof-mismatch")
        expect(window.page.locator(".tab", has_text="Preview sizeof-mismatch.md")).to_be_visible()


def test_no_edit_surprises(vsix: Path, tmp_path: Path) -> None:
    from tests.editors.code_server import editing, eventually, expect

    project = write_project(tmp_path / "my project")
    build, config, listing = project / "CMakeLists.txt", project / "cuda-ls.toml", LISTING_CMAKE.format
    build.write_text(listing("75 80 86 90"))
    config.write_text('toolkit = "12.4"\ngpu = "H100"\nselect = "sizeof-mismatch"\n')
    caller = "// 计算\nvoid upload(double *device, const double *host, int n);\n".encode("gbk")
    (project / "caller.cu").write_bytes(caller)
    transpose = write_transpose(project)
    path = path_of_only(tmp_path / "bin", *LAUNCHER_NEEDS, SERVER, write_ptx_compiler(tmp_path, transpose))

    with editing(project / "square.cu", tmp_path, vsix, path, {}) as window:
        page, rows = window.page, window.page.locator(".quick-input-list .monaco-list-row")
        expect(window.status).to_have_text("sm_75…sm_90 (CMakeLists.txt:2)")
        window.status.click()
        expect(rows.first).to_contain_text("current")
        page.screenshot(path=tmp_path / "choices.png")
        window.pick("", "Keep sm_75, sm_80, sm_86, sm_90")
        expect(rows.first).to_be_hidden()

        window.status.click()
        window.pick("sm_89", "sm_89")
        expect(rows.first).to_contain_text("CMakeLists.txt:2: set(CMAKE_CUDA_ARCHITECTURES 75 80 86 89 90)")
        expect(rows.nth(1)).to_contain_text("Replace sm_75, sm_80, sm_86 and sm_90 with sm_89")
        assert build.read_text() == listing("75 80 86 90")
        page.screenshot(path=tmp_path / "changes.png")
        window.pick("", "Add sm_89 in CMakeLists.txt")
        eventually(build.read_text, listing("75 80 86 89 90"))
        expect(page.locator(".editor-instance .view-lines", has_text="75 80 86 89 90")).to_be_visible()
        undo = window.notification("Add sm_89").get_by_role("button", name="Undo")
        page.screenshot(path=tmp_path / "applied.png")
        undo.click()
        eventually(build.read_text, listing("75 80 86 90"))

        window.status.click()
        window.pick("Remove gpu", "Remove gpu from cuda-ls.toml")
        eventually(config.read_text, 'toolkit = "12.4"\nselect = "sizeof-mismatch"\n')
        window.close_edited("Remove gpu")

        build.write_text(listing("native"))
        expect(window.status).to_have_text("CUDA arch unknown")
        window.status.click()
        window.pick("sm_86", "sm_86")
        expect(rows.first).to_contain_text("This changes what cuda-ls checks, not the build")
        expect(rows.first).to_contain_text('cuda-ls.toml:3: arch = "sm_86"')
        page.screenshot(path=tmp_path / "native.png")
        page.keyboard.press("Escape")

        # VS Code reads the GBK file as UTF-8, and would save it with its comment destroyed.
        window.word("upload").click()
        page.keyboard.press("F2")
        page.locator(".rename-box input").fill("send")
        page.keyboard.press("Enter")
        expect(page.get_by_text("caller.cu is not UTF-8").first).to_be_attached()
        assert (project / "caller.cu").read_bytes() == caller

        window.command("Notifications: Clear All Notifications")
        window.command("Problems: Focus on Problems View")
        window.problems.get_by_text("sizeof-mismatch").click()
        preview = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        expect(preview.get_by_role("heading", level=1)).to_have_text("sizeof-mismatch")

        see_a_warp(window, transpose)
        see_ptx_once_trusted(window)


def test_the_first_minute(vsix: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """With no folder and no packages to be had. Then with two folders and no open file, beside clangd."""
    from tests.editors.code_server import browsing, expect

    monkeypatch.setenv("PIP_NO_INDEX", "1")
    add_clangd(tmp_path)
    path = path_of_only(tmp_path / "bin", *LAUNCHER_NEEDS, base_python())
    write_project(tmp_path / "first")
    second = write_project(tmp_path / "second")
    (second / "CMakeLists.txt").write_text(CMAKE.replace("sm_10", "sm_13"))
    (second / "host.cpp").write_text("int size;\ncudaError_t f() { cudaSetDevice(size); return wrong; }\n")
    both = tmp_path / "both.code-workspace"
    both.write_text(json.dumps({"folders": [{"path": "first"}, {"path": "second"}]}))

    with browsing(tmp_path, vsix, path, {}) as window:
        page = window.page
        window.load(ew="true")
        window.command("Welcome: Open Walkthrough...")
        window.pick("cuda-ls", "Get started with cuda-ls")
        page.locator(".getting-started-step").get_by_text("Open an Example").click()
        page.screenshot(path=tmp_path / "walkthrough.png")
        advice = window.notification("could not get its dependencies from PyPI")
        expect(advice).to_be_visible()
        expect(page.locator(".notification-toast")).to_have_count(1)
        (tmp_path / "bin/cuda-ls").symlink_to(SERVER)
        advice.get_by_role("button", name="Retry").click()
        window.command("Problems: Focus on Problems View")
        expect(window.problems.filter(has_text="out-of-bounds")).to_have_count(1)

        window.load(workspace=both)
        window.command("Problems: Focus on Problems View")
        in_host = "unchecked-call Ln 2, Col 19"
        window.expect_problems(DOUBLE, SIZEOF, UNCHECKED, SIZEOF, UNCHECKED, in_host)
        expect(page.locator(".tab", has_text=".cu")).to_have_count(0)

        window.problems.filter(has_text="cudaSetDevice").locator(".marker-line").dblclick()
        expect(window.status).to_have_text("sm_13 (CMakeLists.txt:4)")
        expect(window.problems.filter(has_text="clang").filter(has_text="cudaError_t")).to_have_count(1)
        expect(window.problems.filter(has_text="Ln 2, Col 19").filter(has_text="cuda-ls")).to_have_count(1)


def add_clangd(folder: Path) -> None:
    """The real server, behind a few lines that stand in for its extension."""
    from tests.editors.code_server import add_extension

    code = f"""
        const {{ LanguageClient }} = require({json.dumps(str(EXTENSION / "node_modules/vscode-languageclient/lib/node/main.js"))});
        const server = {{ command: {json.dumps(str(program("clangd")))} }};
        exports.activate = () => new LanguageClient("clangd", server, {{ documentSelector: ["cpp"] }}).start();
    """
    fields = {
        "activationEvents": ["onLanguage:cpp"],
        "capabilities": {"untrustedWorkspaces": {"supported": True}},
    }
    add_extension(folder, "llvm-vs-code-extensions", "vscode-clangd", code, **fields)


def mend_what_a_run_finds(window, file: Path) -> None:
    """With the installed server, this also shows that its wheel has all that a run needs."""
    from tests.editors.code_server import expect

    window.command("View: Close All Editors")
    window.page.keyboard.press("Control+p")
    window.pick(str(file), file.name)
    lens = window.page.locator(".codelens-decoration").get_by_text("Simulated with 3 x 5 blocks")
    expect(lens).to_contain_text("a fault")
    window.quick_fix("out-of-bounds", "Use `<`")
    expect(lens).to_contain_text("no fault")
    lens.click()
    expect(window.notification("Simulated with")).to_be_visible()


def edit_without_clangd(window) -> None:
    from tests.editors.code_server import expect

    page, keyboard = window.page, window.page.keyboard
    lenses, cursor = page.locator(".codelens-decoration"), page.locator('[id="status.editor.selection"]')
    expect(lenses).to_contain_text("occupancy 50% on sm_35")
    expect(page.locator(".editor-instance .view-lines")).to_contain_text("256 threads")
    expect(window.word("retired;")).to_have_css("opacity", "0.45")
    expect(window.word("scale")).to_have_css("font-weight", "700")

    window.word("cudaMalloc").hover()
    expect(page.locator(".monaco-hover", has_text="bytes of device memory")).to_be_visible()
    window.word("scale").click()
    keyboard.press("F12")
    expect(cursor).to_have_text("Ln 4, Col 17")
    lenses.get_by_text("1 launch").click()
    expect(cursor).to_have_text("Ln 12, Col 5")

    keyboard.press("ArrowDown")
    keyboard.type("cudaMemcpy(host, device, 4, ")
    keyboard.press("Control+Space")
    expect(page.locator(".suggest-widget .monaco-list-row.focused")).to_contain_text("cudaMemcpyDeviceToHost")
    keyboard.press("Tab")
    keyboard.type(");")
    keyboard.press("Control+s")
    expect(page.locator(".tab.dirty")).to_have_count(0)


def trust_and_so_start_clangd(window, compiled: Path) -> None:
    from tests.editors.code_server import expect

    page, keyboard = window.page, window.page.keyboard
    page.locator(".statusbar-item", has_text="Restricted Mode").click()
    trust = page.get_by_role("button", name="Trust", exact=True)
    trust.wait_for()
    assert not compiled.exists()
    trust.click()
    page.locator(".modal-editor-action-container .codicon-close").click()
    expect(page.locator(".statusbar")).not_to_contain_text("Restricted Mode")
    window.word("scale").click()
    keyboard.press("Control+s")
    expect(page.locator(".codelens-decoration")).to_contain_text("7 registers")

    expect(window.word("retired;")).to_have_css("opacity", "1")
    keyboard.press("F12")
    expect(page.locator(".monaco-editor-overlaymessage")).to_contain_text("No definition found")
    expect(window.word("scale")).to_have_css("font-weight", "700")


def test_cuda_in_python_and_in_a_notebook(vsix: Path, tmp_path: Path) -> None:
    from tests.editors.code_server import editing, eventually, expect
    from tests.embedded.wrapping import notebook

    project, python = tmp_path / "project", (CHECKOUT / "examples/reverse.py").read_text()
    project.mkdir()
    cell = "%%cuda\n__global__ void k(float *x) {\n    __shared__ float s[64];\n    s[threadIdx.x] = x[0];\n    x[threadIdx.x + 1] = s[63 - threadIdx.x];\n}"
    (project / "plain.py").write_text("import torch\nx = torch.ones(4).cuda()\n")
    (project / "reverse.py").write_text(python)
    (project / "cells.ipynb").write_text(notebook("x = 1", cell))
    path = path_of_only(tmp_path / "bin", *LAUNCHER_NEEDS, SERVER)

    def colour(text: str) -> str:
        word = window.page.locator(".view-lines").get_by_text(text, exact=True).last
        return word.evaluate("node => getComputedStyle(node).color")

    def switch_to(name: str) -> None:
        expect(window.page.locator(".tab.dirty")).to_have_count(0)
        window.command("View: Close All Editors")
        window.page.keyboard.press("Control+p")
        window.pick(str(project / name), name)

    with editing(project / "plain.py", tmp_path, vsix, path, {}) as window:
        window.command("cuda-ls: Show Log")
        eventually(lambda: len(list(tmp_path.glob("user/logs/*/exthost*/cuda-ls.cuda-ls/cuda-ls.log"))), 1)
        [log] = tmp_path.glob("user/logs/*/exthost*/cuda-ls.cuda-ls/cuda-ls.log")
        window.command("Problems: Focus on Problems View")
        assert "Starting" not in log.read_text()

        switch_to("reverse.py")
        window.expect_problems("missing-barrier Ln 10, Col 22", "argument-type Ln 16, Col 25")
        expect(window.page.locator(".codelens-decoration").first).to_contain_text("1 launch")
        assert colour("float") != colour('"reverse"') and colour("4") == colour("256")
        window.quick_fix("argument-type", "dtype=cp.float32")
        window.expect_problems("missing-barrier Ln 10, Col 22")
        window.quick_fix("missing-barrier", "Add __syncthreads()")
        window.expect_problems()
        window.command("File: Save All Files")
        fixed = python.replace("1, TILE", "1, TILE, dtype=cp.float32").replace(
            "    x[", "    __syncthreads();\n    x["
        )
        eventually((project / "reverse.py").read_text, fixed)

        switch_to("cells.ipynb")
        window.expect_problems("missing-barrier Ln 5, Col 26")
        eventually(lambda: colour("float") == colour("void") != colour("64"), True)
        window.quick_fix("missing-barrier", "Add __syncthreads()")
        window.expect_problems()
        window.command("File: Save All Files")
        eventually(lambda: '"    __syncthreads();\\n"' in (project / "cells.ipynb").read_text(), True)
