"""cuda-ls: a language server and checker for CUDA. There is no public Python API."""

__version__ = "0.2.0"


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext cuda_ls` calls."""
    from cuda_ls.cli.ipython import load

    load(shell)


def unload_ipython_extension(shell: object) -> None:
    from cuda_ls.cli.ipython import unload

    unload(shell)
