"""What the size rules share: their faults and their wording."""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.sizes.faults import Fault, FaultKind
from cuda_ls.analysis.sizes.sizing import size_faults
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.symbolic import BufferKind
from cuda_ls.lint.finding import Related

_VERBS = {Effect.ALLOCATES: "allocated", Effect.COPIES: "copied", Effect.SETS: "set"}
_FRACTIONS: dict[float, str] = {2: "half", 3: "a third", 4: "a quarter", 8: "an eighth"}


def faults(program: Program, *kinds: FaultKind) -> Iterator[Fault]:
    return (fault for fault in program.result(size_faults) if fault.kind in kinds)


def verb(transfer: Transfer) -> str:
    return _VERBS.get(transfer.effect, "covered")


def shortfall(counted: int, needed: int, done: str) -> str:
    if counted > needed:
        return f"{counted / needed:.3g} times as much is {done}"
    return f"only {_FRACTIONS.get(needed / counted, f'{counted}/{needed}')} of it is {done}"


def related(fault: Fault) -> tuple[Related, ...]:
    transfer, found = fault.transfer, []
    if fault.sizeof and not transfer.site.contains(fault.sizeof.site):
        found.append(
            Related(fault.sizeof.site.written or fault.sizeof.site.span, "the size is computed here")
        )
    buffer = fault.buffer or (fault.memory.pointer.buffer if fault.memory else None)
    if buffer and buffer.site != transfer.site and not transfer.site.contains(buffer.site):
        found.append(
            Related(
                buffer.site.span,
                "allocated here" if buffer.kind is BufferKind.ALLOCATION else "declared here",
            )
        )
    return (*found, *(Related(site.span, "with the arguments of this call") for site in transfer.via))
