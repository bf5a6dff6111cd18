local attach = require('cuda_ls.attach')
local target = require('cuda_ls.target')

---@type vim.lsp.Config
return {
  cmd = require('cuda_ls.server').start,
  -- No `filetypes`: a build file is known by its name, whatever type Neovim gives it.
  root_dir = attach.when_wanted,
  -- Findings change when another file does, and Neovim 0.11 never pulls them again for that: have them pushed.
  capabilities = { textDocument = { diagnostic = vim.NIL } },
  handlers = {
    ['cuda-ls/target'] = target.remember,
    ['workspace/applyEdit'] = target.apply_and_save,
  },
}
