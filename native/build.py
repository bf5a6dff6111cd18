"""Compiles the syntax and the model with mypyc: `python -m native.build FOLDER` puts the libraries there."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from mypyc.build import mypycify
from setuptools import setup

from native.rewrite import for_mypyc

_PACKAGE = Path(__file__).parent.parent / "cuda_ls"
_COMPILED = ("syntax/*.py", "model/**/*.py", "ide/watcher.py", "ide/observer.py")
"""The last two derive from a compiled class."""
_NEEDS_PLAIN_OBJECTS = ("cached_property", "WeakValueDictionary")


def build(output: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        package = shutil.copytree(_PACKAGE, Path("cuda_ls"), ignore=shutil.ignore_patterns("*.so", "*.pyd"))
        modules = []
        for path in sorted(each for pattern in _COMPILED for each in package.glob(pattern)):
            text = path.read_text("utf-8")
            if path.stem != "__init__" and not any(word in text for word in _NEEDS_PLAIN_OBJECTS):
                path.write_text(for_mypyc(text), "utf-8")
                modules.append(str(path))
        extensions: Any = mypycify(
            modules, opt_level="1", debug_level="0", multi_file=True, group_name="cuda_ls"
        )
        setup(packages=[], ext_modules=extensions, script_args=["-q", "build_ext", "-b", str(output)])


if __name__ == "__main__":
    build(Path(sys.argv[1]).resolve())
