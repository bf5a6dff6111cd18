"""cuda-ls beside clangd, clang-tidy and bare tree-sitter. docs/performance.md has the method."""
