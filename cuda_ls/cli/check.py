"""`cuda-ls check`."""

import json
import os
import sys
from argparse import Namespace

from cuda_ls.cli.records import Record
from cuda_ls.cli.render import render, summary
from cuda_ls.cli.workers import check_files
from cuda_ls.cli.writing import diff, write_all
from cuda_ls.text.errors import InputError
from cuda_ls.text.source import MAX_FILE_BYTES, Source, readable
from cuda_ls.workspace.fixing import fix_all
from cuda_ls.workspace.listing import may_hold_cuda, sources_under
from cuda_ls.workspace.workspace import Workspace


def run(workspace: Workspace, arguments: Namespace) -> int:
    if arguments.unsafe_fixes and not (arguments.fix or arguments.diff):
        raise InputError("`--unsafe-fixes` goes with `--fix` or `--diff`")
    stdin = os.path.abspath(arguments.stdin_filename) if "-" in arguments.paths else None
    if stdin:
        workspace.files.buffers[stdin] = Source.decode(stdin, sys.stdin.buffer.read(MAX_FILE_BYTES + 1))
    paths = _collect(workspace, arguments.paths, stdin)
    errors: list[str] = []
    applied = 0
    if arguments.fix or arguments.diff:
        changed, applied = _fix(workspace, paths, arguments, stdin, errors)
        if arguments.diff:
            return _finish(errors, [], changed and not arguments.exit_zero)

    results = check_files(workspace, paths, arguments.jobs)
    # A header's finding appears once, however many files reveal it.
    unique = {_key(record): (record, line) for result in reversed(results) for record, line in result.records}
    found = [unique[key] for key in sorted(unique)]
    records = [record for record, _ in found]
    # With `--fix`, standard output carries the fixed standard input.
    output = sys.stderr if stdin and arguments.fix else sys.stdout
    if arguments.format == "json":
        text = json.dumps(records, indent=2)
    else:
        text = "\n".join(
            [*(render(record, line) for record, line in found), summary(records, len(paths), applied)]
        )
    print(text.encode(output.encoding, "replace").decode(output.encoding), file=output)
    errors += [error for result in results for error in result.errors]
    has_findings = any(record["severity"] != "hint" for record in records)
    return _finish(
        errors,
        [each for result in results for each in result.notices],
        has_findings and not arguments.exit_zero,
    )


def _key(record: Record) -> tuple[str, int, int, str]:
    return record["path"], record["line"], record["column"], record["rule"]


def _finish(errors: list[str], notices: list[str], has_findings: bool) -> int:
    for message in dict.fromkeys(notices + errors):
        print(f"cuda-ls: {readable(message)}", file=sys.stderr)
    return 2 if errors else int(has_findings)


def _collect(workspace: Workspace, given: list[str], stdin: str | None) -> list[str]:
    paths: list[str] = []
    for name in given:
        path = os.path.abspath(name)
        if name == "-" and stdin:
            paths.append(stdin)
        elif os.path.isdir(path):
            workspace.project.folders.append(path)
            paths += [each for each in sources_under(path) if os.path.isfile(each) and may_hold_cuda(each)]
        elif os.path.isfile(path):
            paths.append(path)
        else:
            raise InputError(f"{name}: no such file or folder{_nearest(path)}")
    return list(dict.fromkeys(paths))


def _nearest(path: str) -> str:
    from difflib import get_close_matches

    folder, name = os.path.split(path)
    close = get_close_matches(name, os.listdir(folder), n=1) if os.path.isdir(folder) else []
    return f"; the nearest is `{close[0]}`" if close else ""


def _fix(
    workspace: Workspace, paths: list[str], arguments: Namespace, stdin: str | None, errors: list[str]
) -> tuple[bool, int]:
    """One file after another, because two may fix the same header.

    Gives whether anything changed, and the count.
    """
    files, applied = workspace.files, 0
    originals: dict[str, Source | None] = {}
    for path in paths:
        try:
            if broken := workspace.project.settings(path).errors:
                raise InputError(broken[0])
            fixed = fix_all(workspace, path, arguments.unsafe_fixes, only_in=stdin if path == stdin else None)
            originals = {each: files.read(each) for each in fixed.sources} | originals
            if arguments.diff or path == stdin:
                files.buffers |= fixed.sources
            elif fixed.sources:
                write_all(list(fixed.sources.values()))
                workspace.refresh()
            applied += fixed.applied
        except InputError as error:
            errors.append(str(error))
    if arguments.diff:
        errors += [error for path in paths for error in workspace.check(path).errors]
        sys.stdout.buffer.write(
            b"".join(diff(originals[path], files.buffers[path]) for path in sorted(originals))
        )
    elif stdin:
        sys.stdout.buffer.write(files.buffers[stdin].encode())
    return applied > 0, applied
