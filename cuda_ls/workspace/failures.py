"""Turns a failure of the analysis into a report's error, so that it costs only one file or rule."""

from collections.abc import Iterator
from contextlib import contextmanager

from cuda_ls.text.errors import InputError
from cuda_ls.workspace.report import Report

_NO_MEMORY = "not checked, because memory ran out"


@contextmanager
def reporting_failure(report: Report) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        report.errors.append(str(error))
    except RecursionError:
        report.errors.append(f"{report.path}: not checked, because it nests too deeply")
    except MemoryError:
        report.errors.append(lack_of_memory(report.path))
    except Exception as error:
        report.errors.append(crash("the analysis", report.path, error))


def is_fault(error: str) -> bool:
    """It may not be due to the input, so another try may end otherwise."""
    return error.startswith("internal error") or is_lack_of_memory(error)


def lack_of_memory(path: str) -> str:
    return f"{path}: {_NO_MEMORY}"


def is_lack_of_memory(error: str) -> bool:
    return error.endswith(_NO_MEMORY)


def crash(what: str, path: str, error: Exception) -> str:
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"internal error: {what} failed on {path}: {error!r} in {frame.name}, line {frame.lineno}"
