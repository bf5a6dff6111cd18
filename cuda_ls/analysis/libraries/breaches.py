"""The machine's witnesses of calls against a library's contract, as rules see them."""

from collections.abc import Iterator

from cuda_ls.analysis.simulation.faults import arguments_at, callee_name, site_of
from cuda_ls.machine.contracts import Breach as Breach
from cuda_ls.machine.contracts import Contract as Contract
from cuda_ls.machine.witnesses import Outcome
from cuda_ls.syntax.items import Site


def breaches(outcome: Outcome, *contracts: Contract) -> Iterator[Breach]:
    for witness in outcome.witnesses:
        if isinstance(witness, Breach) and witness.contract in contracts and witness.place.site:
            yield witness


def function_of(breach: Breach) -> str:
    """In backticks."""
    return f"`{callee_name(breach.place.site).text}`"


def argument_of(breach: Breach) -> Site:
    """The one at fault. The whole call, if that is not found."""
    arguments = arguments_at(breach.place.site)
    return arguments[breach.position] if 0 <= breach.position < len(arguments) else site_of(breach.place.site)
