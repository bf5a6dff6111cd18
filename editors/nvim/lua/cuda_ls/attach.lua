-- When a buffer gets the server, and how the server hears of files that it is not attached to.
local display = require('cuda_ls.display')
local files = require('cuda_ls.files')
local server = require('cuda_ls.server')
local settings = require('cuda_ls.settings')

local M = {}

---Buffers that may yet want the server, each with the function that attaches it.
---@type table<integer, fun(root?: string)>
local waiting = {}

local function is_running_in(root)
  return vim.iter(vim.lsp.get_clients({ name = 'cuda_ls' })):any(function(client)
    return root ~= nil and client.root_dir == root
  end)
end

local function try(buffer)
  local attach, root = waiting[buffer], files.root(buffer)
  if not (files.mentions_cuda(buffer) or (is_running_in(root) and not files.is_python(buffer))) then
    return
  end
  if server.is_missing() then
    return vim.notify_once('cuda-ls is not installed: run :CudaLs install', vim.log.levels.WARN)
  end
  waiting[buffer] = nil
  attach(root)
end

---The configuration's `root_dir`.
function M.when_wanted(buffer, attach)
  local is_file = vim.startswith(vim.uri_from_bufnr(buffer), 'file:') and vim.api.nvim_buf_get_name(buffer) ~= ''
  if is_file and (files.is_source(buffer) or files.is_python(buffer) or files.is_build_file(buffer)) then
    waiting[buffer] = attach
    try(buffer)
  end
end

---@param only? integer A buffer; all that wait if nil.
function M.retry(only)
  if vim.lsp.is_enabled and not vim.lsp.is_enabled('cuda_ls') then
    return
  end
  for buffer in pairs(waiting) do
    if not vim.api.nvim_buf_is_loaded(buffer) then
      waiting[buffer] = nil
    elseif buffer == (only or buffer) then
      try(buffer)
    end
  end
end

---With no file named, the server looks at them all.
local function report()
  for _, client in ipairs(vim.lsp.get_clients({ name = 'cuda_ls' })) do
    client:notify('workspace/didChangeWatchedFiles', { changes = {} })
  end
end

local group = vim.api.nvim_create_augroup('cuda_ls.attach', {})

-- Autocommands rather than `on_attach`, which users replace with their own.
vim.api.nvim_create_autocmd('LspAttach', {
  group = group,
  callback = function(event)
    if vim.lsp.get_client_by_id(event.data.client_id).name == 'cuda_ls' then
      if files.is_python(event.buf) then
        require('cuda_ls.python').highlight(event.buf)
      end
      M.retry()
    end
  end,
})

-- Any server's coming or going counts. Scheduled, so that one that leaves is gone, and the user's own set-up is first.
vim.api.nvim_create_autocmd({ 'LspAttach', 'LspDetach' }, {
  group = group,
  callback = function(event)
    local moving = vim.lsp.get_client_by_id(event.data.client_id)
    if moving and moving.name == 'cuda_ls' then
      display.forget(event.buf)
    end
    vim.schedule(function()
      for _, client in ipairs(vim.lsp.get_clients({ name = 'cuda_ls' })) do
        settings.decide_features(client)
        if vim.api.nvim_buf_is_loaded(event.buf) and client.attached_buffers[event.buf] then
          display.update(client, event.buf)
        end
      end
    end)
  end,
})

vim.api.nvim_create_autocmd('BufWritePre', {
  group = group,
  callback = function(event)
    for _, client in ipairs(vim.lsp.get_clients({ name = 'cuda_ls', bufnr = event.buf })) do
      settings.decide_compiling(client, event.buf)
    end
  end,
})

-- Neovim does not watch files on Linux, so the server is told when one may have changed.
vim.api.nvim_create_autocmd('BufWritePost', {
  group = group,
  callback = function(event)
    M.retry(event.buf)
    report()
  end,
})
vim.api.nvim_create_autocmd({ 'FocusGained', 'ShellCmdPost', 'TermLeave', 'QuickFixCmdPost' }, {
  group = group,
  callback = report,
})

return M
