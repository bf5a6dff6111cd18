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

---Stands for Enter on the entry that a picker selects by itself.
FIRST = {}

---Answers the next pickers, each with the one entry that holds the text. The result tells whether all were asked.
function will_pick(...)
  local texts = { ... }
  vim.ui.select = function(items, options, on_choice)
    local text, labels = table.remove(texts, 1), vim.tbl_map(options.format_item, items)
    if text == FIRST then
      return on_choice(items[1])
    end
    local matches = vim.tbl_filter(function(item)
      return options.format_item(item):find(text, 1, true) ~= nil
    end, items)
    assert(#matches == 1, ('%d of %s hold %s'):format(#matches, vim.inspect(labels), text))
    on_choice(matches[1])
  end
  return function()
    return #texts == 0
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

---The text of the floating windows, such as a hover.
function floating_text()
  local lines = {}
  for _, window in ipairs(vim.api.nvim_list_wins()) do
    if vim.api.nvim_win_get_config(window).relative ~= '' then
      vim.list_extend(lines, vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true))
    end
  end
  return table.concat(lines, '\n')
end

---All that is drawn into the buffer without being its text: hints and lenses.
function virtual_text()
  vim.cmd.redraw({ bang = true })
  local texts = {}
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })) do
    for _, chunk in ipairs(mark[4].virt_text or vim.tbl_get(mark[4], 'virt_lines', 1) or {}) do
      table.insert(texts, chunk[1])
    end
  end
  return table.concat(texts)
end

---Whether a semantic token gives the character at a place, counted from 1, a highlight.
function is_drawn_as(group, line, column)
  vim.cmd.redraw({ bang = true })
  return vim.iter(vim.inspect_pos(0, line - 1, column - 1).semantic_tokens):any(function(token)
    return vim.fn.synIDtrans(vim.fn.hlID(token.opts.hl_group:match('(.*)%.'))) == vim.fn.synIDtrans(vim.fn.hlID(group))
  end)
end

function eventually_holds(part, read)
  local reached = vim.wait(60000, function()
    return read():find(part, 1, true) ~= nil
  end, 20)
  assert(reached, ('%s is not in: %s'):format(part, read()))
end

---Lets Neovim take keys until the condition holds. `vim.wait` would keep them waiting.
function after_keys(keys, condition)
  local scenario, deadline = coroutine.running(), vim.uv.now() + 60000
  local function look()
    if condition() or vim.uv.now() > deadline then
      return coroutine.resume(scenario)
    end
    vim.defer_fn(look, 20)
  end
  vim.api.nvim_input(keys)
  vim.defer_fn(look, 20)
  coroutine.yield()
  assert(condition(), keys .. ' did not have its effect')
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
  coroutine.wrap(function()
    local passed, failure = xpcall(assert(loadfile(scenario)), debug.traceback)
    io.stderr:write('\n', passed and 'SCENARIO PASSED' or failure, '\n')
    vim.cmd(passed and 'qall!' or 'cquit!')
  end)()
end
