-- Finding, starting and asking the server.
local M = {}

M.environment = vim.fs.joinpath(vim.fn.stdpath('data'), 'cuda-ls')

---A program of the environment that `:CudaLs install` makes.
function M.installed(name)
  return vim.fs.joinpath(M.environment, vim.fn.has('win32') == 1 and 'Scripts' or 'bin', name)
end

---@return string?
function M.executable()
  return vim.iter({ 'cuda-ls', M.installed('cuda-ls') }):map(vim.fn.exepath):find(function(path)
    return path ~= ''
  end)
end

function M.start(dispatchers)
  local command = { assert(M.executable(), 'cuda-ls is not installed: run :CudaLs install'), 'server' }
  -- Outside the project, whose files could steer a launcher such as pyenv's.
  return vim.lsp.rpc.start(command, dispatchers, { cwd = vim.env.VIMRUNTIME })
end

function M.is_missing()
  return vim.lsp.config.cuda_ls.cmd == M.start and not M.executable()
end

---The current buffer's client. Tells the user if there is none.
---@return vim.lsp.Client?
function M.attached()
  local client = vim.lsp.get_clients({ name = 'cuda_ls', bufnr = 0 })[1]
  if not client then
    vim.notify('cuda-ls is not attached to this buffer: see :checkhealth cuda_ls', vim.log.levels.WARN)
  end
  return client
end

---@param client vim.lsp.Client
---@param on_result? fun(result: any)
function M.request(client, method, params, on_result)
  client:request(method, params, function(failure, result)
    if failure then
      vim.notify('cuda-ls: ' .. failure.message, vim.log.levels.ERROR)
    elseif on_result then
      on_result(result)
    end
  end)
end

return M
