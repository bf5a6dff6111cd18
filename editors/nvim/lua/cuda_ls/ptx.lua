-- The PTX of the kernel under the cursor, in a window beside its source.
local server = require('cuda_ls.server')

local M = {}

local function show(result)
  require('cuda_ls.window').open(result.text, 'ptx', 'right')
end

function M.show()
  local client = server.attached()
  if not client then
    return
  end
  if not require('cuda_ls.settings').is_trusted(client, 0) then
    return vim.notify('cuda-ls: not compiled, because the folder is not trusted: see :help trust', vim.log.levels.WARN)
  end
  server.request(client, 'cuda-ls/ptx', { uri = vim.uri_from_bufnr(0), line = vim.fn.line('.') - 1 }, show)
end

return M
