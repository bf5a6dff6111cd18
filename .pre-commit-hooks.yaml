- id: cuda-ls
  name: cuda-ls
  description: Catches CUDA's silent failures. Needs no toolkit and no GPU.
  entry: cuda-ls check
  language: python
  # pre-commit's `cuda` is only .cu and .cuh. Other files are skipped quickly if they hold no CUDA.
  types_or: [cuda, c++, c, python, jupyter]
  # One process, which uses every core itself, so that a header's finding appears once.
  require_serial: true
  minimum_pre_commit_version: 2.9.0
