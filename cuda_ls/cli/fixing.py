"""`--fix` and `--diff`."""

import sys
from collections.abc import Iterable
from typing import NamedTuple

from cuda_ls.cli.collector import sweeping
from cuda_ls.cli.records import Outcome, shown
from cuda_ls.cli.writing import diff, write_all
from cuda_ls.project.settings import is_build_file
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import Source
from cuda_ls.workspace.fixing import Writable, fix_all
from cuda_ls.workspace.workspace import Workspace


class Result(NamedTuple):
    applied: int
    errors: list[str]
    notices: list[str]
    """The files that were changed, and those that were left alone."""


def fix_files(
    workspace: Workspace, outcome: Outcome, unsafe: bool, as_diff: bool, stdin: str | None
) -> Result:
    """One file after another, because two may fix one header."""
    files, applied, errors = workspace.files, 0, []
    originals: dict[str, Source | None] = {}
    writable = Writable(workspace, outcome.paths)
    written: set[str] = set()
    fixable = {
        each.checked for each in outcome.found if any(fix["safe"] or unsafe for fix in each.record["fixes"])
    }
    for path in sweeping(sorted(fixable)):
        try:
            fixed = fix_all(workspace, path, unsafe, stdin if path == stdin else None, writable)
            if as_diff:
                _refuse_wide(fixed.sources.values())
            if as_diff or path == stdin:
                originals = fixed.originals | originals
                files.buffers |= fixed.sources
            else:
                write_all([(fixed.originals[name], source) for name, source in fixed.sources.items()])
                written.update(fixed.sources)
                if any(map(is_build_file, fixed.sources)):
                    workspace.refresh()
            applied += fixed.applied
        except InputError as error:
            errors.append(str(error))
    workspace.refresh()
    if as_diff:
        sys.stdout.buffer.write(
            b"".join(diff(originals[path], files.buffers[path]) for path in sorted(originals))
        )
    elif stdin:
        sys.stdout.buffer.write(files.buffers[stdin].encode())
    notices = [f"changed {shown(path)}" for path in sorted(written)]
    notices += [
        f"left {shown(path)} alone, since it is ignored or outside the project; name it to have it fixed"
        for path in sorted(writable.refused - written)
    ]
    return Result(applied, errors, notices)


def _refuse_wide(sources: Iterable[Source]) -> None:
    for source in sources:
        if source.codec != "utf-8":
            raise InputError(
                f"{shown(source.path)} is UTF-16, which a patch cannot hold; `--fix` can change it"
            )
