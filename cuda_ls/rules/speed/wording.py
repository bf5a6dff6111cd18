"""The parts of a finding that the hints about accesses share."""

from cuda_ls.analysis.simulation.kernel_runs import geometry, sizes
from cuda_ls.analysis.speed.waste import Waste
from cuda_ls.lint.finding import Finding, Fixes, Related

_MAX_OTHERS = 6


def given(waste: Waste) -> str:
    """` (n = 1,024 chosen)`"""
    return f" ({sizes(None, waste.record.chosen)})" if waste.record.chosen else ""


def finding(waste: Waste, message: str, fixes: Fixes) -> Finding:
    """On the costliest access, leading to the others and to the launch."""
    first, *others = dict.fromkeys(each.span for each in waste.accesses)
    related = [Related(span, "this access is slow in the same way") for span in others[:_MAX_OTHERS]]
    record = waste.record
    if record.place.site:
        launch = "launched here" if record.is_explored else f"launched here, with {geometry(record)}"
        related.append(Related(record.place.site.span, launch))
    return Finding(first, message, tuple(related), fixes)
