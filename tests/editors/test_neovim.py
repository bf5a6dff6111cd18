"""The plugin in a real, headless Neovim, with the real server."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.editors.helpers import (
    CHECKOUT,
    CMAKE,
    LISTING_CMAKE,
    RULES,
    SERVER,
    base_python,
    fixed_by_command_line,
    path_of_only,
    private_folders,
    program,
    run,
    unavailable,
    write_blur,
    write_nvcc,
    write_project,
    write_tour,
)

STEPS = Path(__file__).with_name("nvim_steps.lua")
ALL_THREE = "eventually({ DOUBLE, SIZEOF, UNCHECKED }, findings)\n"


def lua(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)


class Neovim:
    def __init__(self, executable: Path, folder: Path) -> None:
        self.executable, self.folder = executable, folder
        self.project = write_project(folder / "my project")
        self.programs: list[str | Path] = [SERVER]
        self.init = f"vim.opt.runtimepath:prepend({lua(CHECKOUT)})\nvim.lsp.enable('cuda_ls')\n"

    def play(self, scenario: str, file: str = "square.cu") -> None:
        config = self.folder / "config" / "nvim"
        config.mkdir(parents=True)
        (config / "init.lua").write_text(self.init, "utf-8")
        (self.folder / "scenario.lua").write_text(scenario, "utf-8")
        env = os.environ | private_folders(self.folder)
        env |= {
            "XDG_CONFIG_HOME": str(config.parent),
            "PATH": path_of_only(self.folder / "bin", *self.programs),
        }
        start = f"lua dofile({lua(STEPS)}); vim.schedule(function() play({lua(self.folder / 'scenario.lua')}) end)"
        output = run(self.executable, "--headless", "-n", file, "-c", start, cwd=self.project, env=env)
        # Neovim also exits with 0 when a prompt reads the end of its input.
        assert "SCENARIO PASSED" in output, output
        assert "stack traceback" not in output, output


@pytest.fixture(params=["nvim", "nvim-oldest"])
def neovim(request: pytest.FixtureRequest, tmp_path: Path) -> Neovim:
    return Neovim(program(request.param), tmp_path)


def test_quick_fixes_reach_the_disk(neovim: Neovim) -> None:
    neovim.play(
        ALL_THREE
        + """
        eventually('sm_10 (CMakeLists.txt:4)', status)
        quick_fix('unchecked-call', 'Wrap in CUDA_CHECK')
        eventually({ DOUBLE, SIZEOF }, findings)
        quick_fix('double-unsupported', 'sm_13')
        eventually({ SIZEOF }, findings)
        eventually('sm_13 (CMakeLists.txt:4)', status)
        vim.cmd.wall()
        """
    )
    expected = fixed_by_command_line(neovim.folder / "expected", "unchecked-call")
    assert (neovim.project / "square.cu").read_bytes() == expected
    assert (neovim.project / "CMakeLists.txt").read_text() == CMAKE.replace("sm_10", "sm_13")


def test_a_run_shows_its_lens_and_its_finding_which_is_then_fixed(neovim: Neovim) -> None:
    neovim.play(
        """
        eventually({ 'out-of-bounds in[row * N + x]' }, findings)
        eventually_holds('N = 45: a fault', virtual_text)
        quick_fix('out-of-bounds', 'Use `<`')
        eventually({}, findings)
        eventually_holds('N = 45: no fault', virtual_text)
        """,
        write_blur(neovim.project),
    )


def test_a_build_file_opened_alone_shows_its_findings(neovim: Neovim) -> None:
    (neovim.project / "cuda-ls.toml").write_text('toolkit = "12.4"\nselect = "arch-unsupported"\n')
    neovim.play("eventually({ 'arch-unsupported sm_10' }, findings)", "CMakeLists.txt")


def test_fix_all_on_save(neovim: Neovim) -> None:
    neovim.play(
        ALL_THREE
        + """
        vim.api.nvim_create_autocmd('BufWritePre', { command = 'CudaLs fix' })
        vim.cmd.write()
        """
    )
    expected = fixed_by_command_line(neovim.folder / "expected", *RULES)
    assert (neovim.project / "square.cu").read_bytes() == expected


def test_picking_a_target_saves_the_build_and_creates_the_configuration(neovim: Neovim) -> None:
    (neovim.project / "cuda-ls.toml").unlink()
    neovim.init += "vim.lsp.config('cuda_ls', { settings = { ['cuda-ls'] = { detectMachine = false } } })"
    neovim.play("""
        eventually('sm_10 (CMakeLists.txt:4)', status)
        will_pick('sm_86', 'Set arch to sm_86')
        vim.cmd('CudaLs target')
        eventually('sm_86 (CMakeLists.txt:4)', status)
        will_pick('card', 'RTX 4090 (', 'cuda-ls.toml:1: gpu = "RTX 4090"')
        vim.cmd('CudaLs target')
        eventually({ 'sm_89' }, function() return vim.b.cuda_ls_target.gpu end)
    """)
    assert (neovim.project / "CMakeLists.txt").read_text() == CMAKE.replace("sm_10", "sm_86")
    assert (neovim.project / "cuda-ls.toml").read_text().strip() == 'gpu = "RTX 4090"'


@pytest.mark.parametrize("archs", ["75 80 86 90", "all-major"])
def test_the_picker_keeps_adds_and_undoes(neovim: Neovim, archs: str) -> None:
    (neovim.project / "CMakeLists.txt").write_text(LISTING_CMAKE.format(archs))
    (neovim.project / "cuda-ls.toml").write_text('toolkit = "12.4"\ngpu = "H100"\n')
    added = "75 80 86 89 90" if archs != "all-major" else "50 60 70 80 89 90"
    neovim.play(f"""
        local function on_disk() return vim.fn.readfile('CMakeLists.txt')[2] end
        local before, after = on_disk(), 'set(CMAKE_CUDA_ARCHITECTURES {added})'
        eventually_holds('CMakeLists.txt:2', status)
        local answered = will_pick(FIRST)
        vim.cmd('CudaLs target')
        eventually(true, answered)
        answered = will_pick('sm_80 (in use)', FIRST)
        vim.cmd('CudaLs target')
        eventually(true, answered)
        vim.cmd('CudaLs target sm_80')
        eventually_holds('has sm_80 already', messages)
        assert(on_disk() == before and vim.fn.bufnr('CMakeLists.txt') == -1)

        will_pick('sm_89', 'CMakeLists.txt:2: ' .. after)
        vim.cmd('CudaLs target')
        eventually(after, on_disk)
        assert(vim.fn.line('.', vim.fn.bufwinid('CMakeLists.txt')) == 2)
        vim.cmd('CudaLs undo')
        assert(on_disk() == before)

        will_pick('sm_89', 'Replace sm_')
        vim.cmd('CudaLs target')
        eventually('set(CMAKE_CUDA_ARCHITECTURES 89)', on_disk)
        will_pick('Remove gpu')
        vim.cmd('CudaLs target')
        eventually({{ 'toolkit = "12.4"' }}, function() return vim.fn.readfile('cuda-ls.toml') end)
    """)


def test_with_native_the_picker_says_that_it_writes_the_configuration(neovim: Neovim) -> None:
    (neovim.project / "CMakeLists.txt").write_text(LISTING_CMAKE.format("native"))
    (neovim.project / "cuda-ls.toml").unlink()
    neovim.play("""
        eventually('arch unknown', status)
        will_pick('sm_86', '[cuda-ls.toml:1: arch = "sm_86"]  This changes what cuda-ls checks, not the build')
        vim.cmd('CudaLs target')
        eventually('sm_86 (cuda-ls.toml)', status)
        vim.cmd('CudaLs undo')
        eventually('arch unknown', status)
    """)
    assert (neovim.project / "CMakeLists.txt").read_text() == LISTING_CMAKE.format("native")
    assert not (neovim.project / "cuda-ls.toml").exists()


def test_picking_a_target_leaves_the_users_changes_unsaved(neovim: Neovim) -> None:
    neovim.play(
        ALL_THREE
        + """
        vim.cmd('split CMakeLists.txt')
        vim.fn.append('$', '# a draft')
        eventually(true, is_attached)
        vim.cmd.wincmd('p')
        vim.cmd('CudaLs target sm_13')
        eventually('sm_13 (CMakeLists.txt:4)', status)
        """
    )
    assert (neovim.project / "CMakeLists.txt").read_text() == CMAKE


def test_files_changed_behind_the_server_are_noticed(neovim: Neovim) -> None:
    (neovim.project / "real.def").write_text("typedef double real;\n")
    (neovim.project / "fill.cu").write_text(
        '#include "real.def"\n__global__ void fill(real *x) { *x = 1; }\n'
    )
    (neovim.project / "CMakeLists.txt").write_text(CMAKE.replace("square.cu", "fill.cu"))
    neovim.play(
        """
        eventually({ DOUBLE }, findings)
        vim.cmd('split real.def')
        vim.cmd('%s/double/float/ | write | quit')
        eventually({}, findings)

        local build = table.concat(vim.fn.readfile('CMakeLists.txt'), '\\n')
        vim.fn.writefile(vim.split(vim.fn.substitute(build, 'sm_10', 'sm_20', ''), '\\n'), 'CMakeLists.txt')
        vim.cmd.doautocmd('FocusGained')
        eventually('sm_20 (CMakeLists.txt:4)', status)
        """,
        "fill.cu",
    )


def test_it_attaches_only_within_a_cuda_project(neovim: Neovim) -> None:
    names = json.loads((CHECKOUT / "editors/vscode/src/build-files.json").read_text())
    (neovim.project / "plain.cpp").write_text("int main() {}\n")
    neovim.play(
        f"""
        assert(#vim.lsp.get_clients({{ _uninitialized = true }}) == 0)
        local plain = vim.api.nvim_get_current_buf()
        vim.cmd.edit('script.py')
        local script = vim.api.nvim_get_current_buf()
        vim.fn.setline(1, 'import cuda')
        vim.cmd.write()
        vim.wait(200)
        assert(#vim.lsp.get_clients({{ _uninitialized = true }}) == 0)

        vim.cmd.edit('square.cu')
        eventually(true, function() return is_attached(plain) end)
        for _, name in ipairs({{ {", ".join(lua(name.replace("*", "x")) for name in names)} }}) do
          vim.cmd.edit(name)
          vim.cmd.setfiletype('make') -- For a name that Neovim does not know.
          eventually({{ name, true }}, function() return {{ name, is_attached() }} end, 10)
        end
        assert(not is_attached(script))
        assert(#vim.lsp.get_clients() == 1)
        """,
        "plain.cpp",
    )


def test_settings_rule_pages_and_health(neovim: Neovim) -> None:
    neovim.init += (
        "vim.lsp.config('cuda_ls', { settings = { ['cuda-ls'] = { ignore = 'sizeof-mismatch' } } })"
    )
    neovim.play("""
        eventually({ DOUBLE, UNCHECKED }, findings)
        local report = health()
        assert_holds(report, 'OK cuda-ls ')
        assert_holds(report, 'square.cu: sm_10 (CMakeLists.txt:4)')
        go_to('unchecked-call')
        vim.cmd('CudaLs rule')
        eventually('# unchecked-call', function() return vim.fn.getline(1) end)
    """)


def test_hover_definition_completion_and_what_is_drawn(neovim: Neovim) -> None:
    neovim.init += "vim.lsp.config('cuda_ls', { settings = { ['cuda-ls'] = { features = 'auto' } } })"
    neovim.play(
        """
        eventually_holds('occupancy 50% on sm_35', virtual_text)
        eventually_holds('256 threads', virtual_text)
        eventually(true, function() return is_drawn_as('CudaLsKernel', 12, 5) end)
        assert(is_drawn_as('CudaLsSharedMemory', 6, 23) and not is_drawn_as('CudaLsSharedMemory', 12, 22))
        assert(is_drawn_as('CudaLsDeviceMemory', 12, 22) and is_drawn_as('Comment', 2, 1))

        if not vim.treesitter.language.add('markdown') then -- Some builds of Neovim come without it.
          vim.treesitter.start = function() end
        end
        after_keys('11GfcK', function() return floating_text():find('bytes of device memory') end)
        after_keys('12G^<C-]>', function() return vim.fn.line('.') == 4 end)

        vim.opt.completeopt:append('menuone')
        local function offers(word)
          return function() return vim.tbl_get(vim.fn.complete_info(), 'items', 1, 'abbr') == word end
        end
        after_keys('13GicudaMemcpy(host, device, 4, <C-x><C-o>', offers('cudaMemcpyDeviceToHost'))
        after_keys('<C-y><Esc>cclaun<C-x><C-o>', offers('launch scale'))
        after_keys('<C-y>', function() return vim.fn.mode() == 's' end)
        assert_holds(vim.fn.getline('.'), 'scale<<<blocks, threads>>>(x);')
        assert(not messages():find('settings'), messages())
        """,
        write_tour(neovim.project),
    )


def test_features_follow_clangd_as_it_comes_and_goes(tmp_path: Path) -> None:
    neovim = Neovim(program("nvim"), tmp_path)
    neovim.play(
        f"""
        local function definitions()
          local place = {{ textDocument = {{ uri = vim.uri_from_bufnr(0) }}, position = {{ line = 11, character = 5 }} }}
          local answer = vim.lsp.get_clients({{ name = 'cuda_ls' }})[1]:request_sync('textDocument/definition', place, 60000)
          return #(answer.result or {{}})
        end
        local function renamers()
          return vim.tbl_map(function(each) return each.name end, vim.lsp.get_clients({{ method = 'textDocument/rename' }}))
        end
        eventually_holds('256 threads', virtual_text)
        eventually(1, definitions)

        local clangd = vim.lsp.start({{ name = 'clangd', cmd = {{ {lua(program("clangd"))}, '--log=error' }} }})
        eventually(0, definitions)
        eventually({{ 'clangd' }}, renamers)
        assert(not vim.lsp.inlay_hint.is_enabled({{ bufnr = 0 }}))
        eventually_holds('occupancy', virtual_text)

        vim.lsp.get_client_by_id(clangd):stop(true)
        eventually(1, definitions)
        eventually({{ 'cuda_ls' }}, renamers)
        """,
        write_tour(neovim.project),
    )


@pytest.mark.parametrize("answer", ["allow", "ignore"])
def test_only_a_trusted_folder_is_compiled(answer: str, tmp_path: Path) -> None:
    neovim = Neovim(program("nvim"), tmp_path)
    nvcc, trace = write_nvcc(tmp_path)
    neovim.programs.append(nvcc)
    neovim.init += "vim.lsp.config('cuda_ls', { settings = { ['cuda-ls'] = { compileOnSave = true } } })"
    if answer == "ignore":
        neovim.init += "\nvim.lsp.config('cuda_ls', { before_init = function() end })"
    wait = "eventually_holds('7 registers', virtual_text)" if answer == "allow" else "vim.wait(500)"
    neovim.play(
        f"""
        eventually_holds('registers not counted', virtual_text)
        vim.fn.confirm = function() return {4 if answer == "allow" else 1} end
        vim.fn.setline(13, '    scale<<<4, 64>>>(device);')
        eventually_holds('2 launches', virtual_text)
        vim.cmd.write()
        {wait}
        """,
        write_tour(neovim.project),
    )
    assert trace.exists() == (answer == "allow")


def test_beside_clangd_nothing_shows_twice(neovim: Neovim) -> None:
    neovim.init += f"""
        vim.lsp.config('clangd', {{ cmd = {{ {lua(program("clangd"))}, '--log=error' }}, filetypes = {{ 'cuda' }} }})
        vim.lsp.enable('clangd')
    """
    (neovim.project / "compile_flags.txt").write_text("-nocudainc\n-nocudalib\n-ferror-limit=0\n")
    with (neovim.project / "square.cu").open("ab") as source:
        source.write(b"int broken = undeclared;\r\n")
    neovim.play(
        ALL_THREE
        + """
        eventually(1, function()
          return #vim.tbl_filter(function(each) return each.message:find("'undeclared'") end, vim.diagnostic.get(0))
        end)
        local seen = {}
        for _, each in ipairs(vim.diagnostic.get(0)) do
          local key = ('%d:%d %s'):format(each.lnum, each.col, each.message)
          assert(not seen[key], key)
          seen[key] = true
        end
        quick_fix('unchecked-call', 'Wrap in CUDA_CHECK')
        eventually({ DOUBLE, SIZEOF }, findings)
        """
    )


@pytest.mark.parametrize("installer", ["python", "uv"])
def test_from_vim_pack_to_the_first_finding(installer: str, tmp_path: Path) -> None:
    neovim = Neovim(program("nvim"), tmp_path)
    if "v0.11" in run(neovim.executable, "--version", cwd=tmp_path):
        unavailable("Neovim 0.12, for vim.pack")
    repository = tmp_path / "cuda-ls"
    for name in ("cuda_ls", "docs/rules", "editors/nvim", "plugin"):
        shutil.copytree(CHECKOUT / name, repository / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, repository)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Add"],
    ):
        run("git", *step, cwd=repository)

    neovim.programs = ["git", "basename", "sed", "uname", base_python()]
    neovim.programs += [program("uv")] if installer == "uv" else []
    neovim.init = f"vim.pack.add({{ {lua(repository)} }}, {{ confirm = false }})\nvim.lsp.enable('cuda_ls')"
    neovim.play("""
        assert_holds(messages(), 'run :CudaLs install')
        assert_holds(health(), 'The server is not installed')
        vim.cmd('CudaLs install')
        eventually(true, function() return vim.fn.match(messages(), [[cuda-ls \\(is\\|could not be\\) installed]]) >= 0 end, 240)
        eventually({ DOUBLE, SIZEOF, UNCHECKED }, findings)
        vim.cmd.help('CudaLs-install')
        assert_holds(vim.api.nvim_get_current_line(), ':CudaLs install')
    """)
    made_by = (tmp_path / "data/nvim/cuda-ls/pyvenv.cfg").read_text()
    assert ("\nuv = " in made_by) == (installer == "uv")


def test_help_tags_are_current(tmp_path: Path) -> None:
    """Plugin managers index only the root's doc/, so the tags are committed."""
    doc = CHECKOUT / "editors/nvim/doc"
    shutil.copy(doc / "cuda-ls.txt", tmp_path)
    run(program("nvim"), "--clean", "--headless", "-c", "helptags .", "-c", "quit", cwd=tmp_path)
    assert (tmp_path / "tags").read_text() == (doc / "tags").read_text()


def test_cuda_in_python(neovim: Neovim) -> None:
    write_blur(neovim.project)
    (neovim.project / "plain.py").write_text("import torch\nx = torch.ones(4).cuda()\n")
    neovim.play(
        """
        vim.wait(300)
        assert(#vim.lsp.get_clients() == 0, 'a server runs for Python without CUDA')
        vim.cmd.edit('examples/reverse.py')
        eventually({ 'argument-type x', 'missing-barrier tile[blockDim.x - 1 - threadIdx.x]' }, findings)
        local function group(line, column)
          return vim.fn.synIDattr(vim.fn.synID(line, column, 1), 'name')
        end
        assert(group(8, 5) == 'cudaStorageClass' and group(8, 16) == 'cType', group(8, 5))
        assert(not vim.startswith(group(13, 1), 'c') and vim.startswith(group(17, 1), 'python'), group(17, 1))
        eventually_holds('Simulated with 1 block of 256', virtual_text)
        quick_fix('argument-type', 'dtype=cp.float32')
        eventually({ 'missing-barrier tile[blockDim.x - 1 - threadIdx.x]' }, findings)
        quick_fix('missing-barrier', 'Add __syncthreads()')
        eventually({}, findings)
        vim.cmd.write()
        """,
        "plain.py",
    )
    fixed = (neovim.project / "examples/reverse.py").read_text()
    assert "TILE, dtype=cp.float32)" in fixed and "    __syncthreads();\n    x[" in fixed
