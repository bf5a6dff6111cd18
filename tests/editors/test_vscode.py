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
    RULES,
    base_python,
    fixed_by_command_line,
    path_of_only,
    program,
    run,
    unavailable,
    write_project,
)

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
    assert not trace.exists()


def test_picker_settings_commands_and_fix_on_save(vsix: Path, tmp_path: Path) -> None:
    from tests.editors.code_server import editing, eventually, expect

    project = write_project(tmp_path / "my project")
    path = path_of_only(tmp_path / "bin", *LAUNCHER_NEEDS, program("uv"), base_python())
    settings = {"editor.codeActionsOnSave": {"source.fixAll": "explicit"}, "cuda-ls.toolkit": "6.0"}

    with editing(project / "square.cu", tmp_path, vsix, path, settings) as window:
        expect(window.status).to_have_text("sm_10 (CMakeLists.txt:4)")
        window.command("Problems: Focus on Problems View")
        window.expect_problems(DOUBLE, SIZEOF, UNCHECKED)

        window.status.click()
        window.pick("Tesla K40", "Tesla K40")
        eventually((project / "cuda-ls.toml").read_text, CONFIG.replace("GTX 260", "Tesla K40"))
        # Only the toolkit in the editor's settings has sm_35.
        window.status.click()
        window.pick("sm_35", "sm_35")
        eventually((project / "CMakeLists.txt").read_text, CMAKE.replace("sm_10", "sm_35"))
        expect(window.status).to_have_text("sm_35 (CMakeLists.txt:4)")
        window.expect_problems(SIZEOF, UNCHECKED)

        window.command("cuda-ls: Restart Server")
        [log] = tmp_path.glob("user/logs/*/exthost*/cuda-ls.cuda-ls/cuda-ls.log")
        eventually(lambda: log.read_text().count("Starting "), 2)
        expect(window.status).to_have_text("sm_35 (CMakeLists.txt:4)")
        window.expect_problems(SIZEOF, UNCHECKED)
        assert log.read_text().count("uv venv") == 1

        window.go_to("unchecked-call")
        window.page.keyboard.press("Control+s")
        eventually((project / "square.cu").read_bytes, fixed_by_command_line(tmp_path / "expected", *RULES))
        window.expect_problems()

        window.command("cuda-ls: Explain a Rule")
        window.pick("sizeof-mismatch", "sizeof-mismatch")
        expect(window.page.locator(".tab", has_text="Preview sizeof-mismatch.md")).to_be_visible()
