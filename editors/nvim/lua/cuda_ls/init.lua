-- The public functions: see `:help cuda-ls`.
local M = {}

---The buffer's target for a status line, or '' if it holds no CUDA.
---@param buffer? integer
---@return string
function M.status(buffer)
  return require('cuda_ls.target').label(buffer or 0)
end

---Applies the safe fixes to the current buffer. It waits for them, so it can run just before a write.
function M.fix_all()
  local client = require('cuda_ls.server').attached()
  if not client then
    return
  end
  local params = { command = 'cuda-ls.server.fixAll', arguments = { vim.uri_from_bufnr(0) } }
  local response, failure = client:request_sync('workspace/executeCommand', params, 10000, 0)
  if not response or response.err then
    vim.notify('cuda-ls: ' .. (response and response.err.message or failure or 'no answer'), vim.log.levels.ERROR)
  end
end

return M
