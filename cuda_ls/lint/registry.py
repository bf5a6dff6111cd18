"""The rules, as they register themselves."""

import inspect
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome
from cuda_ls.lint.finding import Finding, Severity

Check = Callable[[Program], Iterable[Finding]]
Witnessed = Callable[[Program, Outcome], Iterable[Finding]]


class Rule(NamedTuple):
    name: str
    severity: Severity
    module: str
    """Its docstring is the rule's page."""
    check: Check | None
    """None if it needs a run, or asks about the other rules' findings."""
    per_arch: bool
    """It looks at device code, so it runs once for each text that the archs compile."""
    opt_in: bool = False
    """It is off unless it is selected."""
    witnessed: Witnessed | None = None
    """Words what a run of the program showed."""

    @property
    def documentation(self) -> str:
        return inspect.getdoc(sys.modules[self.module]) or ""

    @property
    def summary(self) -> str:
        return " ".join(self.documentation.split("\n\n")[0].split())


RULES: dict[str, Rule] = {}


def rule(
    name: str, severity: Severity, per_arch: bool = False, opt_in: bool = False
) -> Callable[[Check], Check]:
    """Register a rule. Its module's docstring is its page."""

    def register(check: Check) -> Check:
        RULES[name] = Rule(name, severity, check.__module__, check, per_arch, opt_in)
        return check

    return register


def simulated_rule(name: str, severity: Severity) -> Callable[[Witnessed], Witnessed]:
    """Register a rule that reports the machine's witnesses, or that part of a rule registered above it."""

    def register(witnessed: Witnessed) -> Witnessed:
        known = RULES.get(name) or Rule(name, severity, witnessed.__module__, None, per_arch=False)
        RULES[name] = known._replace(witnessed=witnessed)
        return witnessed

    return register
