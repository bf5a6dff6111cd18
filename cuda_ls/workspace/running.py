"""The second half of a check: runs the program, and has the rules word what went wrong."""

from collections.abc import Callable
from dataclasses import replace

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.kernel_runs import kernel_runs
from cuda_ls.analysis.simulation.run import simulate
from cuda_ls.lint.finding import Finding, Fixes
from cuda_ls.lint.registry import RULES, Rule
from cuda_ls.project.settings import Settings
from cuda_ls.workspace.failures import crash, lack_of_memory
from cuda_ls.workspace.report import DueRun, Report
from cuda_ls.workspace.witnesses import with_witnesses


def simulated_rules(settings: Settings) -> list[Rule]:
    return [RULES[name] for name in sorted(settings.rules & RULES.keys()) if RULES[name].witnessed]


def due_run(report: Report, programs: list[Program], settings: Settings) -> DueRun | None:
    """Of the texts that the archs compile, the newest is run."""
    if not simulated_rules(settings):
        return None
    program = max(programs, key=lambda program: max(program.archs, default=()))
    return DueRun(program, settings, tuple(report.findings))


def with_run(first: Report, poll: Callable[[], None]) -> Report:
    """A new report, whose findings are yet to be selected. `first` stays as it is."""
    if first.due_run is None:
        return first
    program, settings, findings = first.due_run
    report = replace(first, findings=list(findings), accepted=[], errors=list(first.errors), vetted={})
    report.due_run, report.before_run = None, replace(first, due_run=None)
    try:
        report.sources = dict(report.sources)
        outcome = simulate(program, poll, report.sources)
        report.runs = kernel_runs(program, outcome)
        witnessed = [
            replace(
                finding, rule=rule.name, severity=finding.severity or rule.severity, fixes=_built(finding)
            )
            for rule in simulated_rules(settings)
            if rule.witnessed
            for finding in rule.witnessed(program, outcome)
        ]
        report.findings = with_witnesses(report.findings, witnessed)
    except MemoryError:
        report.errors.append(lack_of_memory(report.path))
    except Exception as error:
        report.errors.append(crash("the simulation", report.path, error))
    return report


def _built(finding: Finding) -> Fixes:
    """Until it is built, a fix keeps its witness alive, and with that all the lowered code."""
    try:
        fixes = tuple(finding.fixes())
    except Exception:  # It is reported if the fixes are asked for, and costs only them.
        return finding.fixes
    return lambda: fixes
