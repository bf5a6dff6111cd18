-- Turns on what Neovim leaves off: lenses, hints, snippets, and colours for CUDA's semantic tokens.
local files = require('cuda_ls.files')
local settings = require('cuda_ls.settings')

local M = {}

local HIGHLIGHTS = {
  CudaLsKernel = { bold = true },
  CudaLsDeviceFunction = { italic = true },
  -- Every colour scheme tells these four apart.
  CudaLsDeviceMemory = { link = 'DiagnosticOk' },
  CudaLsSharedMemory = { link = 'DiagnosticWarn' },
  CudaLsConstantMemory = { link = 'DiagnosticInfo' },
  CudaLsManagedMemory = { link = 'DiagnosticHint' },
  CudaLsPinnedMemory = { link = 'CudaLsManagedMemory' },
  ['@lsp.mod.kernel'] = { link = 'CudaLsKernel' },
  ['@lsp.typemod.function.device'] = { link = 'CudaLsDeviceFunction' },
  ['@lsp.typemod.method.device'] = { link = 'CudaLsDeviceFunction' },
}
for _, space in ipairs({ 'Device', 'Shared', 'Constant', 'Managed', 'Pinned' }) do
  for _, kind in ipairs({ 'variable', 'parameter', 'property' }) do
    HIGHLIGHTS[('@lsp.typemod.%s.%s'):format(kind, space:lower())] = { link = 'CudaLs' .. space .. 'Memory' }
  end
end

local group = vim.api.nvim_create_augroup('cuda_ls.display', {})
---The buffers that have been set up, and whether it was we who turned their hints on.
---@type table<integer, { is_alone?: boolean, has_our_hints?: boolean }>
local buffers = {}

local function define_highlights()
  for name, definition in pairs(HIGHLIGHTS) do
    vim.api.nvim_set_hl(0, name, vim.tbl_extend('error', definition, { default = true }))
  end
end
define_highlights()
vim.api.nvim_create_autocmd('ColorScheme', { group = group, callback = define_highlights })

local function is_wanted(name)
  return (vim.g.cuda_ls or {})[name] ~= false
end

local function refresh_lenses(client, buffer)
  if not vim.lsp.codelens.enable then
    local params = { textDocument = vim.lsp.util.make_text_document_params(buffer) }
    client:request('textDocument/codeLens', params, vim.lsp.codelens.on_codelens, buffer)
  elseif vim.lsp.codelens.is_enabled({ bufnr = buffer }) then
    -- Neovim 0.12 ignores the server's request to refresh once the buffer has been edited.
    vim.lsp.codelens.enable(false, { bufnr = buffer })
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  end
end

local function show_lenses(client, buffer)
  if vim.lsp.codelens.enable then
    return vim.lsp.codelens.enable(true, { bufnr = buffer })
  end
  refresh_lenses(client, buffer)
  vim.api.nvim_create_autocmd({ 'TextChanged', 'InsertLeave' }, {
    group = group,
    buffer = buffer,
    callback = function()
      if not vim.lsp.buf_is_attached(buffer, client.id) then
        return true
      end
      refresh_lenses(client, buffer)
    end,
  })
end

---Handles `workspace/codeLens/refresh`.
function M.on_lens_refresh(_, _, context)
  local client = vim.lsp.get_client_by_id(context.client_id)
  for buffer in pairs(client and client.attached_buffers or {}) do
    if buffers[buffer] and (vim.lsp.codelens.enable or is_wanted('lenses')) then
      refresh_lenses(client, buffer)
    end
  end
  return vim.NIL
end

---Hints are on or off for all of a buffer's servers, so beside another one they are the user's to turn on.
local function follow_with_hints(buffer, is_alone)
  local state, filter = buffers[buffer], { bufnr = buffer }
  if state.is_alone == is_alone then
    return
  end
  state.is_alone = is_alone
  if is_alone and is_wanted('hints') and not vim.lsp.inlay_hint.is_enabled(filter) then
    state.has_our_hints = true
    vim.lsp.inlay_hint.enable(true, filter)
  elseif not is_alone and state.has_our_hints then
    state.has_our_hints = false
    vim.lsp.inlay_hint.enable(false, filter)
  end
end

---@param client vim.lsp.Client
function M.update(client, buffer)
  if not buffers[buffer] then
    if not ((files.is_source(buffer) or files.is_python(buffer)) and files.mentions_cuda(buffer)) then
      return
    end
    buffers[buffer] = {}
    -- Without this, |i_CTRL-X_CTRL-O| inserts a snippet's name instead of its text.
    vim.lsp.completion.enable(true, client.id, buffer)
    if is_wanted('lenses') and client:supports_method('textDocument/codeLens') then
      show_lenses(client, buffer)
    end
  end
  local has_python_server = files.is_python(buffer) and #vim.lsp.get_clients({ bufnr = buffer }) > 1
  follow_with_hints(buffer, not (has_python_server or settings.has_cpp_server(buffer)))
end

function M.forget(buffer)
  buffers[buffer] = nil
end

return M
