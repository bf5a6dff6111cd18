"""`cuda-ls clean`."""

from cuda_ls.text.errors import InputError
from cuda_ls.workspace.cache import cache_folder, clear


def run(chosen: str | None) -> int:
    folder = cache_folder(chosen)
    try:
        count = clear(folder)
    except OSError as error:
        raise InputError(f"cannot clear {folder}: {error.strerror}") from error
    print(f"Removed {count} cached result{'s' * (count != 1)} from {folder}")
    return 0
