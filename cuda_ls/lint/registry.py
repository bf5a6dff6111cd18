"""The rules, as they register themselves."""

import inspect
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Severity

Check = Callable[[Program], Iterable[Finding]]


class Rule(NamedTuple):
    name: str
    severity: Severity
    module: str
    """Its docstring is the rule's page."""
    check: Check | None
    """None if it asks about the other rules' findings, and not about the program."""
    per_arch: bool
    """It looks at device code, so it runs once for each text that the archs compile."""
    opt_in: bool = False
    """It is off unless it is selected."""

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
