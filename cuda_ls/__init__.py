"""cuda-ls: a language server and checker for CUDA. There is no public Python API."""

from importlib import import_module

__version__ = "0.2.0"


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext cuda_ls` calls. The import is by name, since every layer imports this module."""
    import_module("cuda_ls.cli.ipython").load(shell)


def unload_ipython_extension(shell: object) -> None:
    import_module("cuda_ls.cli.ipython").unload(shell)
