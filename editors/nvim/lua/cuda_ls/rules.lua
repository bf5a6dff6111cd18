-- A rule's page in a window.
local server = require('cuda_ls.server')

local M = {}

local function show(rule)
  if rule then
    require('cuda_ls.window').open(rule.page, 'markdown', 'below')
  end
end

---@param name? string If nil, the rule reported on the cursor's line; asks unless there is just one.
function M.explain(name)
  local client = server.attached()
  if not client then
    return
  end
  local wanted = { name }
  for _, finding in ipairs(name and {} or vim.diagnostic.get(0, { lnum = vim.fn.line('.') - 1 })) do
    if finding.source == 'cuda-ls' then
      table.insert(wanted, finding.code)
    end
  end
  server.request(client, 'cuda-ls/rules', vim.empty_dict(), function(rules)
    local matches = vim.tbl_filter(function(rule)
      return vim.list_contains(wanted, rule.name)
    end, rules)
    if #matches == 1 then
      return show(matches[1])
    end
    vim.ui.select(#matches > 0 and matches or rules, {
      prompt = name and ('There is no rule %s. Explain:'):format(name) or 'Explain:',
      format_item = function(rule)
        return ('%s: %s'):format(rule.name, rule.summary)
      end,
    }, show)
  end)
end

return M
