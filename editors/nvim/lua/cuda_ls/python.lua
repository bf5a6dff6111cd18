-- Highlights the CUDA in Python's strings. With tree-sitter, queries/python/injections.scm does that.
local M = {}

local QUOTES = [[\%("""\|'''\)]]
local FIRST_LINE = [[^\s*\%(#\s*include\s*[<"]\|#define\s\|extern\s\+"C"\|template\s*<\|]]
  .. [[\%(\w\+\s\+\)*__\%(global\|device\|constant\|host\)__\s\)]]

---It begins at the first line that plainly is CUDA, and ends at the closing quotes.
function M.highlight(buffer)
  vim.api.nvim_buf_call(buffer, function()
    if vim.b.current_syntax ~= 'python' then
      return
    end
    vim.b.current_syntax = nil
    vim.cmd('syntax include @cudaLsCuda syntax/cuda.vim')
    vim.b.current_syntax = 'python'
    vim.cmd(
      ('syntax region cudaLsEmbedded start=/%s\\@=/ end=/%s\\@=/ keepend contained contains=@cudaLsCuda containedin=%s'):format(
        ('\\%%(%s\\)'):format(FIRST_LINE),
        QUOTES,
        'python.*String'
      )
    )
    vim.cmd('highlight default link cudaLsEmbedded Normal')
  end)
end

return M
