"""Work done ahead of the requests that would otherwise wait for it. It only fills caches."""

from cuda_ls.ide.completion.completion import complete
from cuda_ls.ide.index.library import Library


def prepare_completion(library: Library, path: str, offset: int) -> None:
    """Does the analysis and the walk that every keystroke of the next statement will reuse."""
    library.analysis(path)
    library.checkpoint()
    complete(library, path, offset)


def prepare_hover(library: Library, path: str) -> None:
    """What is said of a kernel or a parameter comes from a walk of the whole file."""
    if analysis := library.analysis(path):
        _ = analysis.programs
