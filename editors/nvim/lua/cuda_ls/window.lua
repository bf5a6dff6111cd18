-- A window of read-only text, which `q` closes.
local M = {}

---@param side 'below'|'right'
function M.open(text, filetype, side)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(text, '\n', { trimempty = true }))
  vim.api.nvim_open_win(buffer, true, { split = side })
  vim.bo[buffer].filetype = filetype
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].modifiable = false
  vim.keymap.set('n', 'q', '<C-w>q', { buffer = buffer })
end

return M
