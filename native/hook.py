"""Adds the compiled modules to a wheel. It runs only with `HATCH_BUILD_HOOKS_ENABLE=1`."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Compile(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("an editable install cannot be compiled: its libraries would hide every edit")
        self.libraries = TemporaryDirectory()
        subprocess.run([sys.executable, "-m", "native.build", self.libraries.name], cwd=self.root, check=True)
        for path in Path(self.libraries.name).rglob("*.*"):
            build_data["force_include"][str(path)] = path.relative_to(self.libraries.name).as_posix()
        build_data["pure_python"], build_data["infer_tag"] = False, True
