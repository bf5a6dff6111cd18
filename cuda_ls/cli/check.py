"""`cuda-ls check`."""

import sys
from argparse import Namespace

from cuda_ls.cli.formats import FORMATS, simulated, statistics
from cuda_ls.cli.paths import Chosen, Listed, choose_files, named_by
from cuda_ls.cli.records import Outcome, printable
from cuda_ls.cli.workers import Wanted, check_files
from cuda_ls.text.errors import InputError
from cuda_ls.text.paths import canonical
from cuda_ls.text.source import MAX_FILE_BYTES, Source
from cuda_ls.workspace.workspace import Workspace


def run(workspace: Workspace, arguments: Namespace, listed: dict[str, Listed] | None = None) -> int:
    _refuse_conflicts(arguments)
    stdin = canonical(arguments.stdin_filename) if "-" in arguments.paths else None
    if stdin:
        workspace.files.buffers[stdin] = Source.decode(stdin, sys.stdin.buffer.read(MAX_FILE_BYTES + 1))
    named = [
        path for name in arguments.paths for path in ([stdin] if stdin and name == "-" else named_by(name))
    ]
    chosen = choose_files(workspace, named, listed)
    paths = chosen.paths
    workspace.selection.uses_baseline = not (arguments.no_baseline or arguments.write_baseline)
    if arguments.write_baseline:
        from cuda_ls.cli.accepting import write_baselines

        outcome = write_baselines(workspace, named, paths, arguments.jobs)
        return _finish(_with_choice(outcome, chosen), has_findings=False)

    form = FORMATS[arguments.format]
    is_fixing = arguments.fix or arguments.diff
    wanted = Wanted(is_fixing or (form.has_fixes and not arguments.statistics), form.has_fingerprints)
    if arguments.diff and not arguments.unsafe_fixes:  # It prints only fixes, and those of a run are unsafe.
        wanted = wanted._replace(runs=False)
    outcome = _with_choice(check_files(workspace, paths, arguments.jobs, wanted), chosen)
    applied = 0
    if is_fixing:
        from cuda_ls.cli.fixing import fix_files

        applied, errors, notices = fix_files(
            workspace, outcome, arguments.unsafe_fixes, arguments.diff, stdin
        )
        if applied and not arguments.diff:
            outcome = _with_choice(check_files(workspace, paths, arguments.jobs, wanted), chosen)
        outcome.errors.extend(errors)
        outcome.notices.extend(notices)
        if arguments.diff:
            return _finish(outcome, applied > 0 and not arguments.exit_zero)

    outcome = outcome._replace(applied=applied)
    text = statistics(outcome, arguments.format == "json") if arguments.statistics else form.write(outcome)
    if arguments.statistics and arguments.format == "json":
        outcome.notices.extend(simulated(outcome))  # Programs expect only rules in the array.
    # With `--fix`, standard output carries the fixed standard input.
    output = sys.stderr if stdin and arguments.fix else sys.stdout
    if text:
        print(text.encode(output.encoding, "replace").decode(output.encoding), file=output)
    has_findings = any(record["severity"] != "hint" for record in outcome.records)
    return _finish(outcome, has_findings and not arguments.exit_zero)


def _with_choice(outcome: Outcome, chosen: Chosen) -> Outcome:
    return outcome._replace(errors=chosen.errors + outcome.errors, notices=chosen.notices + outcome.notices)


def _refuse_conflicts(arguments: Namespace) -> None:
    is_fixing = arguments.fix or arguments.diff
    if arguments.unsafe_fixes and not is_fixing:
        raise InputError("`--unsafe-fixes` goes with `--fix` or `--diff`")
    if arguments.write_baseline and (is_fixing or arguments.statistics or "-" in arguments.paths):
        raise InputError("`--write-baseline` does not go with `--fix`, `--diff`, `--statistics` or `-`")
    if arguments.statistics and arguments.format not in ("text", "json"):
        raise InputError("`--statistics` goes with `--format text` or `--format json`")


def _finish(outcome: Outcome, has_findings: bool) -> int:
    for message in dict.fromkeys(outcome.notices + outcome.errors):
        print(f"cuda-ls: {printable(message)}", file=sys.stderr)
    return 2 if outcome.errors else int(has_findings)
