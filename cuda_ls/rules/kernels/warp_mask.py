"""A warp intrinsic's mask or width contradicts the lanes that reach it.

Each lane that calls must be in the mask, and each lane in the mask that is still running must call. Otherwise
the result is undefined, and the kernel can hang. A shuffle's width is a power of two, up to 32.

Bad:
    __global__ void spread(int *x) { x[threadIdx.x] = __shfl_sync(0x1f, x[threadIdx.x], 0); }
Good:
    __global__ void spread(int *x) { x[threadIdx.x] = __shfl_sync(0xffffffff, x[threadIdx.x], 0); }

A shuffle from a named lane that is absent counts too, if the value reaches an output.

Not reported: a mask that we cannot compute, a branch that whole warps take, lanes that return or meet the
others no more, a condition that depends on data, and a mask of the first 2, 4, 8 or 16 lanes if the block may
be that small.

Fix: names all lanes, where all of them arrive. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import MaskFault, Outcome, WrongMask, arguments_at, callee_name
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.cuda.cooperation import MASKED
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import simulated_rule
from cuda_ls.lint.rewrite import replace
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import finding, given, sentence, who


@simulated_rule("warp-mask", Severity.WARNING)
def warp_mask(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, WrongMask):
        name = callee_name(witness.place.site)
        # A tile of cooperative groups makes its own mask.
        arguments = arguments_at(witness.place.site) if name.expanded in MASKED else []
        quoted = [f" `{argument.text}`" for argument in arguments] or [""]
        message = _message(witness, mask=quoted[0], width=quoted[-1])
        yield finding(witness, message, fixes=partial(_fixes, witness, arguments), at=name)


def _message(witness: WrongMask, mask: str, width: str) -> str:
    named, arriving = witness.mask.bit_count(), witness.arriving.bit_count()
    thread = who(witness.thread, witness)
    if witness.fault is MaskFault.WIDTH:
        return f"The width{width} is not a power of two up to 32, so the result is undefined."
    if witness.fault is MaskFault.VALUE:
        return f"The first argument{mask} is a value, but it must be the mask of lanes. Put the mask first."
    if witness.fault is MaskFault.UNNAMED:
        return (
            f"{arriving} lanes get here, but the mask{mask} has a bit for only {named}, and leaves out "
            f"{thread}{given(witness)}: the result is undefined."
        )
    if witness.source is not None:
        return (
            f"{sentence(thread)} reads lane {witness.source}, which the mask names, but which does not get "
            f"here{given(witness)}: the result is undefined. Let every lane take part, with a neutral value."
        )
    return (
        f"The mask names {named} lanes, but only {arriving} get here in the warp of {thread}"
        f"{given(witness)}, and the others go on: the result is undefined, or the warp hangs. Call it "
        "outside the branch, or take the mask from `__ballot_sync`."
    )


def _fixes(witness: WrongMask, arguments: list[Site]) -> Iterator[Fix | None]:
    if witness.fault is MaskFault.UNNAMED and witness.arriving.bit_count() == WARP_SIZE and arguments:
        yield offer("Name all 32 lanes", replace(arguments[0], "0xffffffff"))
