"""cuda-ls: a language server and checker for CUDA. There is no public Python API."""

__version__ = "0.2.0"
