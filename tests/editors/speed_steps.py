"""A kernel with a bank conflict, and what a user of VS Code sees of it."""

from pathlib import Path

from tests.speed.programs import TRANSPOSE


def write_transpose(project: Path) -> Path:
    (project / "speed").mkdir()
    (project / "speed/cuda-ls.toml").write_text('arch = "sm_86"\n')
    (file := project / "speed/transpose.cu").write_text(TRANSPOSE)
    return file


def write_ptx_compiler(folder: Path, file: Path) -> Path:
    """A stand-in for nvcc, which compiles the transpose to one instruction."""
    ptx = f'.target sm_86\n.entry transpose()\n{{\n.loc 1 1 0\n.loc 1 5 5\nbar.sync 0;\n}}\n.file 1 "{file}"'
    (nvcc := folder / "ptx/nvcc").parent.mkdir()
    nvcc.write_text(f"#!/bin/sh\ncase \"$*\" in *-ptx*) echo '{ptx}' > unit.ptx;; esac\n")
    nvcc.chmod(0o755)
    return nvcc


def see_a_warp(window, file: Path) -> None:
    from tests.editors.code_server import eventually, expect

    page = window.page
    window.command("View: Close All Editors")
    page.keyboard.press("Control+p")
    window.pick(str(file), file.name)
    expect(page.locator(".editor-instance .view-lines")).to_contain_text("32-way")
    expect(page.locator(".codelens-decoration", has_text="4 MiB read")).to_be_visible()
    window.word("tile").hover()
    picture = page.locator(".monaco-hover", has_text="32 wavefronts per request").locator("img")
    eventually(lambda: picture.evaluate("image => image.naturalWidth > 400"), True)


def see_ptx_once_trusted(window) -> None:
    from tests.editors.code_server import expect

    page = window.page
    window.word("__syncthreads").click()
    window.command("cuda-ls: Show PTX")
    expect(window.notification("only in a workspace that you trust")).to_be_visible()
    page.locator(".statusbar-item", has_text="Restricted Mode").click()
    page.get_by_role("button", name="Trust", exact=True).click()
    page.locator(".modal-editor-action-container .codicon-close").click()
    expect(page.locator(".statusbar")).not_to_contain_text("Restricted Mode")
    window.word("__syncthreads").click()
    window.command("cuda-ls: Show PTX")
    expect(page.locator(".editor-instance .view-lines", has_text="bar.sync")).to_contain_text(
        "// 5: __syncthreads();"
    )
