-- Showing and changing what a buffer is built for.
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

---@param entries { text: string, run?: function }[]
local function select(prompt, entries)
  vim.ui.select(entries, {
    prompt = prompt,
    format_item = function(entry)
      return entry.text
    end,
  }, function(entry)
    if entry and entry.run then
      entry.run()
    end
  end)
end

---@param name? string An arch or a card; asks if nil.
function M.choose(name)
  local client, uri = server.attached(), vim.uri_from_bufnr(0)
  if not client then
    return
  end
  local function execute(command, arguments)
    server.request(client, 'workspace/executeCommand', { command = command, arguments = arguments })
  end
  if name then
    return execute('cuda-ls.server.' .. (name:lower():find('^sm_') and 'setArch' or 'setGpu'), { uri, name })
  end

  local function entry_of(change)
    local text = ('%s  [%s]  %s'):format(change.title, table.concat(change.writes, '  '), change.note)
    return {
      text = vim.trim(text),
      run = function()
        execute(change.command, change.arguments)
      end,
    }
  end

  -- Pickers select the first entry, so in each list it is one that loses nothing.
  server.request(client, 'cuda-ls/targetChoices', { uri = uri }, function(choices)
    local current = choices.current
    local keep = { text = ('Keep %s (current)'):format(#current > 0 and table.concat(current, ', ') or 'the target as it is') }

    local function wish_for(text, wish)
      local function confirm(answer)
        if #answer.changes == 0 then
          return vim.notify('cuda-ls: ' .. answer.reason)
        end
        local entries = vim.tbl_map(entry_of, answer.changes)
        table.insert(entries, vim.list_contains(current, wish.arch) and 1 or #entries + 1, keep)
        select('Choose what to write:', entries)
      end
      return {
        text = text,
        run = function()
          server.request(client, 'cuda-ls/targetChanges', vim.tbl_extend('error', { uri = uri }, wish), confirm)
        end,
      }
    end

    local entries = vim.list_extend({ keep }, vim.tbl_map(entry_of, choices.clear))
    for _, arch in ipairs(current) do
      table.insert(entries, wish_for(arch .. ' (in use)…', { arch = arch }))
    end
    for _, arch in ipairs(choices.archs) do
      if not vim.list_contains(current, arch) then
        table.insert(entries, wish_for(arch .. '…', { arch = arch }))
      end
    end
    -- The built-in picker cannot filter, so the many cards get a list of their own.
    local cards = vim.tbl_map(function(card)
      return wish_for(('%s (%s)'):format(card.name, card.arch), { card = card.name })
    end, choices.cards)
    table.insert(entries, {
      text = 'Name the card that it runs on…',
      run = function()
        select('It runs on:', cards)
      end,
    })
    select('CUDA target:', entries)
  end)
end

return M
