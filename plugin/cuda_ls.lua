-- Neovim's plugin managers load a repository's root, but the plugin is in editors/nvim.
local checkout = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h')
local plugin = vim.fs.joinpath(checkout, 'editors', 'nvim')
vim.opt.runtimepath:append(vim.fn.escape(plugin, ','))
dofile(vim.fs.joinpath(plugin, 'plugin', 'cuda_ls.lua'))
