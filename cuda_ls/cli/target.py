"""`cuda-ls target`: what a file is built for, and where that is set."""

import json
import os
import sys

from cuda_ls.project.describe import describe
from cuda_ls.project.settings import Settings
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import canonical, relative
from cuda_ls.workspace.workspace import Workspace


def run(workspace: Workspace, path: str, as_json: bool) -> int:
    """An unknown target is an answer too, so it exits 0."""
    if not os.path.exists(path):
        raise InputError(f"{path}: no such file or folder")
    # A folder has the target of a header in it: what the sources nearest to it agree on.
    settings = workspace.settings(canonical(os.path.join(path, "*.cuh") if os.path.isdir(path) else path))
    if settings.errors:
        raise InputError("\n".join(settings.errors))
    for notice in settings.notices:
        print(f"cuda-ls: {notice}", file=sys.stderr)
    print(json.dumps(describe(settings)) if as_json else _text(settings))
    return 0


def _text(settings: Settings) -> str:
    target, values = settings.target, describe(settings)
    rows: dict[str, object]
    if target.archs:
        rows = {name: values[name] or "none" for name in ("cubin", "ptx", "source")}
        rows["note"] = target.unknown_reason
    else:
        rows = {"arch": f"unknown: {target.unknown_reason}"}
    rows["as for"] = settings.built_like and relative(settings.built_like, settings.root)
    if target.contradiction:
        build, origin = target.contradiction
        rows["conflict"] = f"the build compiles for {', '.join(map(str, build))} ({origin.label})"
    rows["gpu"] = [
        f"{gpu} (cannot load this build)" if target.runs_on(gpu) is False else str(gpu) for gpu in target.gpus
    ] or "unknown"
    rows["toolkit"] = values["toolkit"] or "unknown"
    rows["platform"] = f"{target.platform} ({target.platform_source or 'default'})"
    rows["math"] = "fast" if target.fast_math else None
    rows["define"] = list(settings.defines)
    rows["include"] = list(settings.include_dirs)
    return "\n".join(
        f"{name:<9}{', '.join(value) if isinstance(value, list) else value}"
        for name, value in rows.items()
        if value
    )
