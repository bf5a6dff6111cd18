local attach = require('cuda_ls.attach')
local display = require('cuda_ls.display')
local target = require('cuda_ls.target')

---@type vim.lsp.Config
return {
  cmd = require('cuda_ls.server').start,
  -- No `filetypes`: a build file is known by its name, whatever type Neovim gives it.
  root_dir = attach.when_wanted,
  settings = {},
  before_init = require('cuda_ls.settings').withhold,
  capabilities = {
    -- Findings change when another file does, and Neovim 0.11 never pulls them again for that: have them pushed.
    textDocument = { diagnostic = vim.NIL },
    workspace = { codeLens = { refreshSupport = true } },
  },
  handlers = {
    ['cuda-ls/target'] = target.remember,
    ['workspace/applyEdit'] = require('cuda_ls.applying').apply,
    ['workspace/codeLens/refresh'] = display.on_lens_refresh,
  },
}
