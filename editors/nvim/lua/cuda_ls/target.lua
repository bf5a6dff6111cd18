-- Showing and changing what a buffer is built for.
local files = require('cuda_ls.files')
local server = require('cuda_ls.server')

local M = {}

---Handles `cuda-ls/target`.
function M.remember(_, target)
  local buffer = vim.uri_to_bufnr(target.uri)
  vim.b[buffer].cuda_ls_target = target
  vim.api.nvim_exec_autocmds('User', { pattern = 'CudaLsTarget', data = { buffer = buffer }, modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

function M.label(buffer)
  local target = vim.b[buffer].cuda_ls_target
  if not target or #vim.lsp.get_clients({ name = 'cuda_ls', bufnr = buffer }) == 0 then
    return ''
  end
  local archs = #target.cubin > 0 and target.cubin or target.ptx
  if #archs == 0 then
    return 'arch unknown'
  end
  local text = #archs > 3 and archs[1] .. '…' .. archs[#archs] or table.concat(archs, ', ')
  return type(target.source) == 'string' and ('%s (%s)'):format(text, target.source) or text
end

local function edited_uris(edit)
  local uris = vim.tbl_keys(edit.changes or {})
  for _, change in ipairs(edit.documentChanges or {}) do
    table.insert(uris, change.textDocument and change.textDocument.uri or change.uri)
  end
  return uris
end

---Handles `workspace/applyEdit`. A build file left unsaved and hidden would show one target and build another.
function M.apply_and_save(failure, params, context)
  local clean = vim.tbl_filter(function(buffer)
    return files.is_build_file(buffer) and not vim.bo[buffer].modified
  end, vim.tbl_map(vim.uri_to_bufnr, edited_uris(params.edit)))
  local result = vim.lsp.handlers['workspace/applyEdit'](failure, params, context)
  for _, buffer in ipairs(clean) do
    vim.api.nvim_buf_call(buffer, vim.cmd.update)
  end
  return result
end

---@param name? string An arch or a card; asks if nil.
function M.choose(name)
  local client, uri = server.attached(), vim.uri_from_bufnr(0)
  if not client then
    return
  end
  local function set(command, value)
    server.request(client, 'workspace/executeCommand', { command = 'cuda-ls.server.' .. command, arguments = { uri, value } })
  end
  if name then
    return set(name:lower():find('^sm_') and 'setArch' or 'setGpu', name)
  end

  local now = M.label(0)
  server.request(client, 'cuda-ls/targetChoices', { uri = uri }, function(choices)
    local items = {}
    for _, arch in ipairs(choices.archs) do
      table.insert(items, { text = 'Build for ' .. arch, command = 'setArch', value = arch })
    end
    -- The built-in picker cannot filter, so the many cards get a list of their own.
    table.insert(items, { text = 'Name the card that it runs on…' })
    vim.ui.select(items, {
      prompt = now == '' and 'CUDA target:' or ('CUDA target, now %s:'):format(now),
      format_item = function(item)
        return item.text
      end,
    }, function(item)
      if item and item.command then
        set(item.command, item.value)
      elseif item then
        vim.ui.select(choices.cards, {
          prompt = 'It runs on:',
          format_item = function(card)
            return ('%s (%s)'):format(card.name, card.arch)
          end,
        }, function(card)
          if card then
            set('setGpu', card.name)
          end
        end)
      end
    end)
  end)
end

return M
