-- Installs the server from the checkout that this file is in.
local server = require('cuda_ls.server')

local M = {}

local checkout = vim.fn.fnamemodify(vim.uv.fs_realpath(debug.getinfo(1, 'S').source:sub(2)), ':h:h:h:h:h')
local PYTHONS = { 'python3', 'python', 'python3.14', 'python3.13', 'python3.12', 'python3.11', 'py' }
local is_installing = false

-- Never in the user's project, whose uv.toml or .python-version would choose what runs.
local function run(command, on_exit)
  return vim.system(command, { cwd = checkout, text = true }, on_exit)
end

---uv, or else a Python that is new enough.
---@return string? path
---@return boolean? is_uv
function M.find_installer()
  if vim.fn.executable('uv') == 1 then
    return vim.fn.exepath('uv'), true
  end
  return vim.iter(PYTHONS):map(vim.fn.exepath):find(function(path)
    return path ~= '' and run({ path, '-I', '-c', 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' }):wait(10000).code == 0
  end)
end

local function run_steps(steps)
  if #steps == 0 then
    is_installing = false
    local is_running = #vim.lsp.get_clients({ name = 'cuda_ls' }) > 0
    vim.notify(is_running and 'cuda-ls is installed: restart Neovim to use it' or 'cuda-ls is installed')
    return require('cuda_ls.attach').retry()
  end
  run(steps[1], vim.schedule_wrap(function(result)
    if result.code == 0 then
      return run_steps(vim.list_slice(steps, 2))
    end
    is_installing = false
    vim.notify('cuda-ls could not be installed:\n' .. result.stdout .. result.stderr, vim.log.levels.ERROR)
  end))
end

function M.run()
  if is_installing then
    return vim.notify('cuda-ls is being installed already')
  end
  local installer, is_uv = M.find_installer()
  if not installer then
    return vim.notify('cuda-ls needs uv, or Python 3.11 or later with venv: install one, then try again', vim.log.levels.ERROR)
  end
  local python = server.installed('python')
  is_installing = true
  vim.notify('Installing cuda-ls…')
  run_steps(is_uv and {
    { installer, 'venv', '--clear', '--no-project', '--python', '>=3.11', server.environment },
    { installer, 'pip', 'install', '--python', python, '--reinstall-package', 'cuda-ls', checkout },
  } or {
    { installer, '-I', '-m', 'venv', '--clear', server.environment },
    { python, '-I', '-m', 'pip', 'install', '--no-input', checkout },
  })
end

return M
