local subcommands = {
  target = function(name)
    require('cuda_ls.target').choose(name)
  end,
  undo = function()
    require('cuda_ls.applying').undo()
  end,
  fix = function()
    require('cuda_ls').fix_all()
  end,
  rule = function(name)
    require('cuda_ls.rules').explain(name)
  end,
  ptx = function()
    require('cuda_ls.ptx').show()
  end,
  install = function()
    require('cuda_ls.install').run()
  end,
}
local names = vim.fn.sort(vim.tbl_keys(subcommands))

vim.api.nvim_create_user_command('CudaLs', function(command)
  local run = subcommands[command.fargs[1]]
  if not run then
    return vim.notify('cuda-ls: choose one of ' .. table.concat(names, ', '), vim.log.levels.ERROR)
  end
  run(command.fargs[2] and table.concat(command.fargs, ' ', 2))
end, {
  nargs = '+',
  desc = 'cuda-ls: ' .. table.concat(names, ', '),
  complete = function(typed, line)
    return vim.tbl_filter(function(name)
      return vim.startswith(name, typed) and not line:find('CudaLs%s+%S+%s')
    end, names)
  end,
})
