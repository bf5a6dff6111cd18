"""The spellings that only Windows has."""

import os

import pytest

from cuda_ls.text.paths import canonical, relative, shared_folder

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


def test_drives_and_long_paths():
    assert {canonical(path) for path in ("q:/a/b", r"Q:\a\.\x\..\b", r"\\?\q:\a\b")} == {r"Q:\a\b"}
    assert relative(r"Q:\a\b", r"R:\a") == "Q:/a/b"
    assert shared_folder(r"Q:\a", r"R:\a") == ""


def test_a_short_name(tmp_path):
    import ctypes

    (folder := tmp_path / "a long folder name").mkdir()
    short = ctypes.create_unicode_buffer(1024)
    ctypes.windll.kernel32.GetShortPathNameW(str(folder), short, len(short))
    if "~" not in short.value:
        pytest.skip("needs a drive with short names")
    assert canonical(short.value) == str(folder)
