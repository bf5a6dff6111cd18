"""`cuda-ls clangd-config`: prints a `.clangd` for a folder."""

import os
import sys

from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import canonical
from cuda_ls.workspace.clangd import clangd_config
from cuda_ls.workspace.installed import library_folders, toolkit_home
from cuda_ls.workspace.workspace import Workspace

_NEEDED_BY_CLANG = "curand_mtgp32_kernel.h"


def run(workspace: Workspace, path: str) -> int:
    if not os.path.isdir(path):
        raise InputError(f"{path}: no such folder")
    folder = canonical(path)
    workspace.project.use_machine = True
    settings = workspace.settings(os.path.join(folder, "*.cuh"))
    if settings.errors:
        raise InputError("\n".join(settings.errors))
    toolkit, installed = toolkit_home(settings.root), library_folders(settings.root)
    if toolkit is None:
        raise InputError("clangd needs a CUDA toolkit, and none was found; set CUDA_HOME to its folder")
    text = clangd_config(workspace, folder, toolkit, installed)
    if text is None:
        raise InputError(f"{path} has no CUDA files")
    for notice in settings.notices:
        print(f"cuda-ls: {notice}", file=sys.stderr)
    if not any(os.path.exists(os.path.join(each, _NEEDED_BY_CLANG)) for each in installed):
        print("cuda-ls: clang also needs cuRAND's headers: `pip install nvidia-curand`", file=sys.stderr)
    print(text, end="")
    return 0
