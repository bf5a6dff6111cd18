-- A change of target: applied, shown, saved and, on request, taken back.
local M = {}

---The files of the last change. `before` is nil for one that it created.
---@type { path: string, line: integer, before?: string[], after?: string[], had_changes?: boolean }[]
local last = {}

local function loaded(path)
  local buffer = vim.fn.bufadd(path)
  vim.fn.bufload(buffer)
  return buffer
end

local function lines(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
end

local function files_before(edit)
  local files, changes = {}, vim.deepcopy(edit.changes or {})
  for _, change in ipairs(edit.documentChanges or {}) do
    if change.textDocument then
      changes[change.textDocument.uri] = change.edits
    end
  end
  for uri, edits in pairs(changes) do
    local file = { path = vim.uri_to_fname(uri), line = edits[1].range.start.line + 1 }
    if vim.uv.fs_stat(file.path) or vim.fn.bufloaded(file.path) == 1 then
      local buffer = loaded(file.path)
      file.before, file.had_changes = lines(buffer), vim.bo[buffer].modified
    end
    table.insert(files, file)
  end
  return files
end

---A build file left unsaved would show one target and build another. The user's own changes stay unsaved.
local function save(file)
  if not file.had_changes then
    vim.api.nvim_buf_call(loaded(file.path), function()
      vim.cmd('silent update')
    end)
  end
end

local function show(buffer, line)
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = vim.api.nvim_open_win(buffer, false, { split = 'below', height = 7 })
  end
  vim.api.nvim_win_set_cursor(window, { math.min(line, vim.api.nvim_buf_line_count(buffer)), 0 })
end

---Handles `workspace/applyEdit`. Only a change of target has a label.
function M.apply(failure, params, context)
  local apply = vim.lsp.handlers['workspace/applyEdit']
  if type(params.label) ~= 'string' then
    return apply(failure, params, context)
  end
  local files = files_before(params.edit)
  local result = apply(failure, { edit = params.edit }, context) -- It would print the label.
  if result.applied then
    for _, file in ipairs(files) do
      save(file)
      file.after = lines(loaded(file.path))
      show(loaded(file.path), file.line)
    end
    last = files
    vim.notify(('cuda-ls: %s. :CudaLs undo takes it back'):format(params.label))
  end
  return result
end

function M.undo()
  if #last == 0 then
    return vim.notify('cuda-ls: there is no change of target to undo', vim.log.levels.WARN)
  end
  for _, file in ipairs(last) do
    if not vim.deep_equal(lines(loaded(file.path)), file.after) then
      return vim.notify(('cuda-ls: %s has changed since, so nothing was undone'):format(file.path), vim.log.levels.WARN)
    end
  end
  for _, file in ipairs(last) do
    if file.before then
      vim.api.nvim_buf_set_lines(loaded(file.path), 0, -1, true, file.before)
      save(file)
    else
      assert(os.remove(file.path))
      vim.api.nvim_buf_delete(loaded(file.path), { force = true }) -- Closing it makes the server look again.
    end
  end
  last = {}
end

return M
