from pathlib import Path

import pytest

from tests.editors.helpers import program
from tests.editors.speed_steps import write_ptx_compiler, write_transpose
from tests.editors.test_neovim import Neovim


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_warp_under_the_cursor_and_ptx_in_a_trusted_folder(is_trusted: bool, tmp_path: Path) -> None:
    neovim = Neovim(program("nvim"), tmp_path)
    file = write_transpose(neovim.project)
    neovim.programs.append(write_ptx_compiler(tmp_path, file))
    shown = """eventually('ptx', function() return vim.bo.filetype end)
        assert_holds(table.concat(vim.fn.getline(1, '$'), '\\n'), '// 5: __syncthreads();\\nbar.sync')"""
    neovim.play(
        f"""
        eventually_holds('worst access 32-way', virtual_text)
        vim.fn.search('= \\\\zstile')
        vim.lsp.buf.hover()
        eventually_holds('32 wavefronts per request', floating_text)
        assert_holds(floating_text(), 'ways   32! 32! 32!')
        vim.fn.confirm = function() return {4 if is_trusted else 1} end
        vim.cmd('CudaLs ptx')
        {shown if is_trusted else "eventually_holds('not trusted', messages)"}
        """,
        str(file),
    )
