-- The settings as the server gets them: `features` decided, and `compileOnSave` only where the user trusts the code.
local files = require('cuda_ls.files')

local M = {}

local CPP_SERVERS = { 'clangd', 'ccls' }
local GENERAL = vim.split(
  'definition references documentHighlight documentSymbol workspaceSymbol documentLink foldingRange rename',
  ' '
)

---What the user asked for, by the table of settings that now holds what we made of it.
local wishes = setmetatable({}, { __mode = 'k' })
---Neovim asks again about a folder that was neither allowed nor denied; once is enough.
local trusted = {}

---Takes the two keys out of the settings, the first time.
local function wish_of(settings)
  if not wishes[settings] then
    -- A copy that is sent as an object even when it is empty.
    local own = vim.empty_dict()
    for key, value in pairs(settings['cuda-ls'] or {}) do
      own[key] = value
    end
    settings['cuda-ls'] = own
    wishes[settings] = { features = own.features or 'auto', compiles = own.compileOnSave == true }
    own.features, own.compileOnSave = own.features ~= 'auto' and own.features or nil, nil
  end
  return wishes[settings]
end

function M.has_cpp_server(buffer)
  return vim.iter(vim.lsp.get_clients({ bufnr = buffer })):any(function(other)
    local names = other.name .. ' ' .. (other.server_info and other.server_info.name or '')
    return vim.iter(CPP_SERVERS):any(function(name)
      return names:find(name, 1, true) ~= nil
    end)
  end)
end

---CUDA files decide, since clangd may be set up for C++ files alone.
local function is_beside_cpp_server(buffers)
  local cuda = vim.tbl_filter(function(buffer)
    return vim.bo[buffer].filetype == 'cuda'
  end, buffers)
  return vim.iter(#cuda > 0 and cuda or buffers):any(M.has_cpp_server)
end

---The configuration's `before_init`.
function M.withhold(_, config)
  wish_of(config.settings)
end

---@param client vim.lsp.Client
function M.is_cuda_only(client)
  return vim.tbl_get(client.settings, 'cuda-ls', 'features') == 'cuda'
end

---Neovim asks each server in turn, and would follow clangd's rename with our "Nothing to rename".
local function hide_what_is_left_to_others(client)
  local wish = wish_of(client.settings)
  wish.capabilities = wish.capabilities or vim.deepcopy(client.server_capabilities)
  for _, name in ipairs(GENERAL) do
    local key = name .. 'Provider'
    client.server_capabilities[key] = not M.is_cuda_only(client) and wish.capabilities[key] or nil
  end
end

local function set(client, key, value)
  -- A user's own `before_init` takes the place of `withhold`, and lets the raw settings through.
  if client.settings['cuda-ls'][key] ~= value or client.config.before_init ~= M.withhold then
    client.settings['cuda-ls'][key] = value
    client:notify('workspace/didChangeConfiguration', { settings = client.settings })
  end
end

---Whether nvcc may run on a buffer's project. Asks the first time.
---@param client vim.lsp.Client
function M.is_trusted(client, buffer)
  local folder = client.root_dir or vim.fs.dirname(vim.api.nvim_buf_get_name(buffer))
  if trusted[folder] == nil then
    vim.api.nvim_echo({ { 'cuda-ls compiles only in a folder that you trust.\n' } }, false, {})
    trusted[folder] = vim.secure.read(folder) == true
    vim.cmd.redraw()
  end
  return trusted[folder]
end

---Before a write. Asked any sooner, Neovim's question could take a key that was meant for the text.
---@param client vim.lsp.Client
function M.decide_compiling(client, buffer)
  if wish_of(client.settings).compiles and files.is_source(buffer) then
    set(client, 'compileOnSave', M.is_trusted(client, buffer) or nil)
  end
end

---@param client vim.lsp.Client
function M.decide_features(client)
  if wish_of(client.settings).features == 'auto' then
    local buffers = vim.tbl_filter(function(buffer)
      return vim.api.nvim_buf_is_loaded(buffer) and files.is_source(buffer)
    end, vim.tbl_keys(client.attached_buffers))
    set(client, 'features', is_beside_cpp_server(buffers) and 'cuda' or nil)
  end
  hide_what_is_left_to_others(client)
end

return M
