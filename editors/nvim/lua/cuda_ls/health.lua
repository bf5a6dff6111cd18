local server = require('cuda_ls.server')

local M = {}

local function check_server()
  local command = vim.lsp.config.cuda_ls.cmd
  if command ~= server.start then
    return vim.health.info('The server is started by your own `cmd`: ' .. vim.inspect(command))
  end
  local executable = server.executable()
  if not executable then
    local advice = { 'Run `:CudaLs install`.' }
    if not require('cuda_ls.install').find_installer() then
      table.insert(advice, 1, 'Install uv, or Python 3.11 or later with venv.')
    end
    return vim.health.error('The server is not installed', advice)
  end
  local started, process = pcall(vim.system, { executable, '--version' }, { text = true, cwd = vim.env.VIMRUNTIME })
  local result = started and process:wait(20000) or { stderr = process }
  if result.code == 0 then
    vim.health.ok(('%s at %s'):format(vim.trim(result.stdout), executable))
  else
    vim.health.error(('%s does not run: %s'):format(executable, result.stderr), 'Install it again.')
  end
end

function M.check()
  vim.health.start('cuda-ls')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('Neovim 0.11 or later is needed')
  end
  check_server()
  if vim.lsp.is_enabled and not vim.lsp.is_enabled('cuda_ls') then
    vim.health.warn('It is not enabled', "Add `vim.lsp.enable('cuda_ls')` to init.lua.")
  end
  for _, client in ipairs(vim.lsp.get_clients({ name = 'cuda_ls' })) do
    if require('cuda_ls.settings').is_cuda_only(client) then
      vim.health.info('General C++ features are left to another server in ' .. (client.root_dir or 'loose files'))
    end
  end
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local label = require('cuda_ls.target').label(buffer)
    if label ~= '' then
      local reason = vim.b[buffer].cuda_ls_target.reason
      local name = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buffer), ':~:.')
      vim.health.info(('%s: %s%s'):format(name, label, type(reason) == 'string' and '; ' .. reason or ''))
    end
  end
end

return M
