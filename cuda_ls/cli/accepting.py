"""`--write-baseline`."""

import os
from collections import defaultdict
from functools import cache

from cuda_ls.cli.records import Outcome, printable, shown
from cuda_ls.cli.render import counted
from cuda_ls.cli.workers import Result, Wanted, outcome_of, results_of
from cuda_ls.cli.writing import write_all
from cuda_ls.project.settings import is_build_file
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import is_within
from cuda_ls.text.source import Source
from cuda_ls.workspace.baseline import Baseline, Entry, baseline_text
from cuda_ls.workspace.listing import is_header
from cuda_ls.workspace.selection import BASELINE_NAME
from cuda_ls.workspace.workspace import Workspace


def write_baselines(workspace: Workspace, named: list[str], paths: list[str], jobs: int | None) -> Outcome:
    """Each file's findings go to the baseline that a check of it reads."""
    results = results_of(workspace, paths, jobs, Wanted(fixes=False, fingerprints=True))
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        groups[_baseline_of(workspace, result.path, named)].append(result)
    # One whose files are all gone must still lose their entries.
    for inside in (os.path.join(folder, "*.cu") for folder in filter(os.path.isdir, named)):
        if os.path.exists(path := _baseline_of(workspace, inside, named)) or not groups:
            groups.setdefault(path, [])
    texts = [_updated(workspace, path, group, named) for path, group in sorted(groups.items())]
    write_all([(old, new) for old, new, _ in texts])
    for _, new, count in texts:
        print(f"{printable(shown(new.path))} accepts {counted(count, 'finding')}.")
    return outcome_of(results)


def _baseline_of(workspace: Workspace, path: str, named: list[str]) -> str:
    settings = workspace.settings(path)
    if settings.errors:
        raise InputError(settings.errors[0])
    top = min((each for each in named if is_within(path, each)), key=len)
    root = workspace.project.root(os.path.join(top, "*.cu") if os.path.isdir(top) else top)
    return workspace.selection.baseline_path(path, settings) or os.path.join(root, BASELINE_NAME)


def _updated(
    workspace: Workspace, path: str, results: list[Result], named: list[str]
) -> tuple[Source | None, Source, int]:
    """What this run cannot speak for stays: other files, files that failed, and rules that flags left out."""
    old = workspace.files.read(path)
    earlier = workspace.selection.baseline(path).entries if old else []
    flags, failed = workspace.project.overrides, {each.path for each in results if each.errors}

    def was_read(file: str) -> bool:
        is_left_out = file in failed or (flags.exclude and flags.exclude.match(file))
        return any(is_within(file, top) for top in named) and not is_left_out

    @cache
    def was_read_with_includers(file: str) -> bool:
        """A finding in a header or a build file may show only through one of the files that use it."""
        if not was_read(file) or (failed and is_build_file(file)):
            return False
        # A file that gave no text may include any header.
        if is_header(file) and not all(map(workspace.neighbours.text, failed)):
            return False
        users = [file]
        for used in users:
            users += [
                user
                for user in workspace.neighbours.mentioning(os.path.basename(used), file)
                if user not in users
            ]
        return all(
            was_read(user) or (workspace.project.is_excluded(user) and not flags.exclude) for user in users
        )

    def was_checked(entry: Entry) -> bool:
        has_run = entry.rule not in (flags.ignore or ()) and (not flags.select or entry.rule in flags.select)
        return has_run and was_read_with_includers(entry.path)

    found = [each.entry for each in outcome_of(results).found if each.entry]
    kept = [each for each in earlier if not was_checked(each) and os.path.exists(each.path)]
    # A header outside the named paths may have its entries already.
    known = Baseline(kept).accepts(found)
    entries = kept + [each for each, is_known in zip(found, known, strict=True) if not is_known]
    text = baseline_text(path, entries)
    return old, old.with_text(text.replace("\n", old.newline)) if old else Source(path, text), len(entries)
