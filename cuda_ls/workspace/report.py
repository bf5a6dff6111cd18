"""The result of checking one file."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.kernel_runs import KernelRun as KernelRun
from cuda_ls.lint.finding import ChangeArch, Finding, Fix
from cuda_ls.project.settings import Settings
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Source, Span
from cuda_ls.workspace.inputs import Inputs


class DueRun(NamedTuple):
    program: Program
    settings: Settings
    findings: tuple[Finding, ...]
    """All that the rules found without it, the suppressed ones too."""


@dataclass(slots=True)
class Report:
    path: str
    findings: list[Finding] = field(default_factory=list)
    """Sorted. Those in the headers that the file uses are among them."""
    accepted: list[Finding] = field(default_factory=list)
    """Those that the baseline took out."""
    errors: list[str] = field(default_factory=list)
    """Why the check is incomplete."""
    unread: list[str] = field(default_factory=list)
    """Those of the errors that name code which does not parse. It may be half typed."""
    notices: list[str] = field(default_factory=list)
    sources: dict[str, Source] = field(default_factory=dict)
    settings: Settings | None = None
    inputs: Inputs = field(default_factory=Inputs)
    """All that the check consulted. The report is right for as long as these hold."""
    damaged: int = 0
    """Top-level declarations that did not parse."""
    damaged_in_headers: int = 0
    unparsed: list[Span] = field(default_factory=list)
    """Where the file's own damaged declarations are."""
    unparsed_in_headers: list[Span] = field(default_factory=list)
    left_out: list[Span] = field(default_factory=list)
    """The file's `#if` branches that this build does not compile."""
    runs: list[KernelRun] | None = None
    """None until the program has been run."""
    due_run: DueRun | None = None
    """What is left to do, if the check has stopped short of the run."""
    before_run: "Report | None" = None
    """This report without what a run has added."""
    vetted: dict[tuple[Edit, ...], bool] = field(default_factory=dict)
    """Many findings share one fix, and its trial is a whole check."""
    arch_changes: dict[ChangeArch, Fix | None] = field(default_factory=dict)
    programs: list[Program] = field(default_factory=list)
    """Those that were built for this report alone."""

    def release(self) -> None:
        """Frees their memory quickly. No fix can be built afterwards."""
        while self.programs:
            self.programs.pop().release()

    def found_by_run(self) -> list[Finding]:
        """Those that a check without a run lacks, accepted or not."""
        first = self.before_run or self
        known = {finding.key for finding in first.findings + first.accepted}
        return [finding for finding in self.findings + self.accepted if finding.key not in known]

    def is_worse_read_than(self, other: "Report") -> bool:
        return (
            self.damaged > other.damaged
            or self.damaged_in_headers > other.damaged_in_headers
            or len(self.errors) > len(other.errors)
        )
