"""Finds a header on a search path."""

import os
from collections.abc import Iterable

from cuda_ls.text.files import saved_stamp
from cuda_ls.text.paths import absolute


def find_header(name: str, folders: Iterable[str], includer: str = "") -> str | None:
    paths = (absolute(folder, name) for folder in folders if saved_stamp(os.path.join(folder, name)))
    return next((path for path in paths if path != includer), None)


def stamp_of(path: str) -> list[int]:
    """As JSON gives it back."""
    saved = saved_stamp(path)
    return [saved.modified, saved.size, saved.changed] if saved else []
