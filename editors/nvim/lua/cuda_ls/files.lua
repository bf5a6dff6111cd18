-- Which files concern cuda-ls, and which project they belong to.
local M = {}

local BUILD_FILE = vim.regex(
  [[\v\C^(\.?cuda-ls\.toml|pyproject\.toml|CMakeLists\.txt|CMake(User)?Presets\.json|setup\.py]]
    .. [[|(GNUm|m|M)akefile|Makefile\..*|make\.(config|inc)|.*\.(cmake|mk|mak|make|vcx?proj|props|targets))$]]
)
local CUDA = vim.regex(
  [[\v\c<cuda|_cuda|<nvcc|__(global|device)__|\.cuh?>|<(cublas|cufft|curand|cusparse|cusolver|cudnn|nccl|nvrtc|cuInit|cuMem)]]
)
-- Far stricter, since most Python that says `cuda` only calls a library.
local CUDA_IN_PYTHON = vim.regex([[\v\C__global__|<(RawKernel|RawModule|SourceModule|cuda_sources|nvrtcCreateProgram)>]])
local ROOT_FILES = { 'cuda-ls.toml', '.cuda-ls.toml', 'CMakeLists.txt', 'Makefile', 'setup.py', 'compile_commands.json' }

function M.is_build_file(buffer)
  return BUILD_FILE:match_str(vim.fs.basename(vim.api.nvim_buf_get_name(buffer))) ~= nil
end

function M.is_source(buffer)
  return vim.list_contains({ 'cuda', 'c', 'cpp' }, vim.bo[buffer].filetype)
end

---Another server has these, and cuda-ls only their CUDA.
function M.is_python(buffer)
  return vim.bo[buffer].filetype == 'python' and not M.is_build_file(buffer)
end

---A rough look, to keep the server out of projects that have no CUDA. The server has the last word.
function M.mentions_cuda(buffer)
  if vim.bo[buffer].filetype == 'cuda' or vim.endswith(vim.api.nvim_buf_get_name(buffer), 'cuda-ls.toml') then
    return true
  end
  local pattern = M.is_python(buffer) and CUDA_IN_PYTHON or CUDA
  for line = 0, vim.api.nvim_buf_line_count(buffer) - 1 do
    if pattern:match_line(buffer, line) then
      return true
    end
  end
  return false
end

---The repository; else the top of the nested build files, so that one server sees them all.
---@return string?
function M.root(buffer)
  local root = vim.fs.root(buffer, '.git')
  if root then
    return root
  end
  for folder in vim.fs.parents(vim.api.nvim_buf_get_name(buffer)) do
    local has_build = vim.iter(ROOT_FILES):any(function(name)
      return vim.uv.fs_stat(vim.fs.joinpath(folder, name)) ~= nil
    end)
    if folder == vim.fs.normalize('~') or (root and not has_build) then
      break
    end
    root = has_build and folder or nil
  end
  return root
end

return M
