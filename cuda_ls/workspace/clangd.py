"""A `.clangd` with which clangd can read a project's CUDA files, from the build that cuda-ls has read."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator

from cuda_ls.project.settings import Settings
from cuda_ls.syntax.scan import DEVICE_CODE
from cuda_ls.text.paths import is_within, relative
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.listing import has_cuda_suffix, is_header
from cuda_ls.workspace.units import Headers
from cuda_ls.workspace.workspace import Workspace

_FOR_CUDA = (
    "-xcuda",
    "-std=c++20",
    "--cuda-device-only",
    "-ferror-limit=0",
    "-Wno-unknown-cuda-version",
    "-Wno-pragma-once-outside-header",
)
_USUAL_ARCH = "sm_80"
_QUALIFIED = re.compile(r"\b__(?:global|device)__\b|<<<")
_SPECIAL = re.compile(r"[.^$*+?()\[\]{}|\\]")

Flags = tuple[str, ...]


def clangd_config(workspace: Workspace, folder: str, toolkit: str, installed: list[str]) -> str | None:
    """For the top of `folder`. `installed` has the libraries' include folders. None if no file is CUDA."""
    index = Index(workspace.files, workspace.project.root(os.path.join(folder, "*")))
    paths = [path for path in index.paths if is_within(path, folder) and _is_cuda(workspace, index, path)]
    groups: dict[Flags, list[str]] = defaultdict(list)
    for path in paths:
        groups[_flags(workspace, index, path)].append(relative(path, folder))
    if not groups:
        return None
    names = [name for group in groups.values() for name in group]
    every = [r".*\.cuh?", *(_escaped(name) for name in names if not name.endswith((".cu", ".cuh")))]
    usual, *others = sorted(groups, key=lambda flags: -len(groups[flags]))
    unusual = [_escaped(name) for flags in others for name in groups[flags]]
    fragments = [
        _fragment([], [], [f"-isystem{each}" for each in installed]),
        # A database has nvcc's flags, which clang rejects. What matters of them is given here.
        _fragment(every, [], [*_FOR_CUDA, f"--cuda-path={toolkit}"]) + "  CompilationDatabase: None\n",
        _fragment(every, unusual, list(usual)),
        *(_fragment([*map(_escaped, groups[flags])], [], list(flags)) for flags in others),
    ]
    return "# Written by `cuda-ls clangd-config`. Its paths are this machine's.\n" + "---\n".join(fragments)


def _is_cuda(workspace: Workspace, index: Index, path: str) -> bool:
    if has_cuda_suffix(path):
        return True
    source = index.read(path) if is_header(path) else None
    code = workspace.compiler.scan(source).code if source else ""
    return bool(_QUALIFIED.search(code) or DEVICE_CODE.search(code))


def _flags(workspace: Workspace, index: Index, path: str) -> Flags:
    settings = workspace.settings(path)
    target, preamble = settings.target, settings.preamble
    folders = dict.fromkeys(
        [*settings.include_dirs, *sorted(_other_folders(workspace, index, path, settings))]
    )
    # clang refuses an arch that the toolkit has dropped.
    lowest = min(target.toolkit.archs) if target.toolkit else None
    archs = [arch for arch in target.archs or target.gpus if lowest is None or arch >= lowest]
    # Projects test these of nvcc, and clang leaves them undefined.
    versions = [
        f"__CUDACC_VER_{part}__={n}"
        for part, n in zip(("MAJOR", "MINOR"), target.toolkit or (), strict=False)
    ]
    return (
        f"--cuda-gpu-arch={max(archs) if archs else _USUAL_ARCH}",
        *(f"-D{define}" for define in (*versions, *settings.defines, *preamble.opaque)),
        *(f"-I{folder}" for folder in folders),
        *(f"--include={header}" for header in preamble.headers),
    )


def _other_folders(workspace: Workspace, index: Index, path: str, settings: Settings) -> Iterator[str]:
    """Where cuda-ls finds the headers that are on no include path which it could read."""
    headers = Headers(workspace.compiler.scan, index, settings.include_dirs)
    sources = list(filter(None, [index.read(path)]))
    seen = set(sources)
    for source in sources:
        for directive in headers.scan(source).directives:
            name, is_quoted = directive.argument[1:-1].replace("\\", "/"), directive.argument.startswith('"')
            header = headers.find(name, source.path, is_quoted) if directive.kind == "include" else None
            if header and header not in seen:
                seen.add(header)
                sources.append(header)
                folder = header.path[: -len(name) - 1]
                is_beside = is_quoted and folder == os.path.dirname(source.path)
                if relative(header.path, folder) == name and not is_beside:
                    yield folder


def _escaped(path: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", path)


def _fragment(matched: list[str], excluded: list[str], flags: list[str]) -> str:
    def listed(key: str, values: list[str]) -> str:
        lines = (f"    - {json.dumps(value, ensure_ascii=False)}\n" for value in values)
        return f"  {key}:\n{''.join(lines)}" if values else ""

    condition = listed("PathMatch", matched) + listed("PathExclude", excluded)
    return f"If:\n{condition}" * bool(condition) + "CompileFlags:\n" + (listed("Add", flags) or "  Add: []\n")
