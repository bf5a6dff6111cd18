-- What a user does in Neovim. A scenario runs with these as globals.

function eventually(expected, read, seconds)
  local reached = vim.wait((seconds or 60) * 1000, function()
    return vim.deep_equal(read(), expected)
  end, 20)
  assert(reached, ('expected %s, got %s'):format(vim.inspect(expected), vim.inspect(read())))
end

---Each finding of the current buffer, as its rule and the text that it marks.
function findings()
  local found = {}
  for _, each in ipairs(vim.diagnostic.get(0)) do
    if each.source == 'cuda-ls' then
      local marked = vim.api.nvim_buf_get_text(0, each.lnum, each.col, each.end_lnum, each.end_col, {})
      table.insert(found, each.code .. ' ' .. table.concat(marked))
    end
  end
  return vim.fn.sort(found)
end

DOUBLE, SIZEOF, UNCHECKED = 'double-unsupported x', 'sizeof-mismatch cudaMemcpy', 'unchecked-call cudaMemcpy'

function status()
  return require('cuda_ls').status()
end

function is_attached(buffer)
  return #vim.lsp.get_clients({ name = 'cuda_ls', bufnr = buffer or 0 }) == 1
end

---Answers the next pickers, each with the one entry that holds the text.
function will_pick(...)
  local texts = { ... }
  vim.ui.select = function(items, options, on_choice)
    local text, labels = table.remove(texts, 1), vim.tbl_map(options.format_item, items)
    local matches = vim.tbl_filter(function(item)
      return options.format_item(item):find(text, 1, true) ~= nil
    end, items)
    assert(#matches == 1, ('%d of %s hold %s'):format(#matches, vim.inspect(labels), text))
    on_choice(matches[1])
  end
end

function go_to(rule)
  local finding = vim.iter(vim.diagnostic.get(0)):find(function(each)
    return each.code == rule
  end)
  vim.api.nvim_win_set_cursor(0, { finding.lnum + 1, finding.col })
end

function quick_fix(rule, title)
  go_to(rule)
  will_pick(title)
  vim.lsp.buf.code_action()
end

function messages()
  return vim.fn.execute('messages')
end

function health()
  vim.cmd.checkhealth('cuda_ls')
  eventually('checkhealth', function()
    return vim.bo.filetype
  end)
  local report = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n')
  vim.cmd.bwipeout()
  return report
end

function assert_holds(text, part)
  assert(text:find(part, 1, true), ('%s is not in: %s'):format(part, text))
end

function play(scenario)
  local passed, failure = xpcall(dofile, debug.traceback, scenario)
  io.stderr:write('\n', passed and 'SCENARIO PASSED' or failure, '\n')
  vim.cmd(passed and 'qall!' or 'cquit!')
end
