"""What the extension repeats from the server must agree with it."""

import json

from cuda_ls import __version__
from cuda_ls.project.layout import BUILD_FILE_GLOBS, CACHE, DATABASE
from cuda_ls.project.options import EDITOR_KEYS, KEYS, canonical_key
from tests.editors.helpers import CHECKOUT


def read(name: str):
    return json.loads((CHECKOUT / "editors/vscode" / name).read_text("utf-8"))


def test_version() -> None:
    assert read("package.json")["version"] == __version__


def test_schema_has_every_key() -> None:
    assert set(read("schemas/cuda-ls.json")["properties"]) == set(KEYS)


def test_settings_have_every_key() -> None:
    names = read("package.json")["contributes"]["configuration"]["properties"]
    keys = {canonical_key(name.split(".")[1]) for name in names}
    editor_only = {"detectmachine", "features", "compileonsave", "enable", "path", "interpreter", "trace"}
    assert keys == {*EDITOR_KEYS, *editor_only}


def test_every_hand_written_build_file_is_served() -> None:
    served = {*read("src/build-files.json"), CACHE, DATABASE, "*.rsp"}
    assert {f"**/{name}" for name in served} == set(BUILD_FILE_GLOBS)
