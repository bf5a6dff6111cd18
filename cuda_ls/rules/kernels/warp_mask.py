"""A warp intrinsic's mask or width contradicts the lanes that reach it.

Each lane that calls must be in the mask, and each lane in the mask that is still running must call. Otherwise
the result is undefined, and the kernel can hang. A shuffle's width is a power of two, up to 32.

Bad:
    __global__ void spread(int *x) { x[threadIdx.x] = __shfl_sync(0x1f, x[threadIdx.x], 0); }
Good:
    __global__ void spread(int *x) { x[threadIdx.x] = __shfl_sync(0xffffffff, x[threadIdx.x], 0); }

A simulated launch also shows a lane that is not in its own mask, and a shuffle from a named lane that is
absent, if the value reaches an output.

Not reported: a mask that is computed, a branch that whole warps take, lanes that return or do nothing more,
a condition that depends on data, and a mask of the first 2, 4, 8 or 16 lanes if the block may be that small.

Fix: names all lanes, where all of them arrive. Unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.kernels.warp_masks import ALL_LANES, MaskFault, mask_faults
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import LaneFault, Outcome, UndefinedLane
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.lint.rewrite import replace
from cuda_ls.rules.kernels.witnessed import claimed, finding, given, sentence, who
from cuda_ls.rules.wording import callers


@rule("warp-mask", Severity.WARNING, per_arch=True)
def warp_mask(program: Program) -> Iterator[Finding]:
    for fault in mask_faults(program):
        intrinsic, arriving = fault.intrinsic, fault.arriving.bit_count()
        mask = intrinsic.operands[0]
        named = ((mask.value.constant or 0) & ALL_LANES).bit_count()
        message = {
            "width": (
                f"The width `{intrinsic.operands[-1].site.text}` is not a power of two up to 32, so the "
                "result is undefined."
            ),
            "value": (
                f"`{mask.site.text}` is a value, but the first argument is the mask of lanes. Put the mask "
                "first."
            ),
            "unnamed": (
                f"{arriving} lanes get here, but the mask `{mask.site.text}` has a bit for only {named}, "
                "and leaves some out: the result is undefined."
            ),
            "absent": (
                f"The mask names {named} lanes, but only {arriving} get here, and the others go on: the "
                "result is undefined, or the warp hangs. Call it outside the branch, or take the mask from "
                "`__ballot_sync`."
            ),
        }[fault.kind]
        yield Finding(intrinsic.site.span, message, callers(intrinsic), partial(_fixes, fault))


def _fixes(fault: MaskFault) -> Iterator[Fix | None]:
    if fault.kind == "unnamed" and fault.arriving == ALL_LANES:
        yield offer("Name all 32 lanes", replace(fault.intrinsic.operands[0].site, "0xffffffff"))


@simulated_rule("warp-mask", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for witness in claimed(outcome, UndefinedLane, "warp-mask"):
        thread = sentence(who(witness.thread, witness))
        if witness.fault is LaneFault.OUTSIDE_MASK:
            problem, advice = "gets here, but the mask has no bit for it", "Name every lane that calls it"
        else:
            problem = f"reads lane {witness.source}, which the mask names, but which does not get here"
            advice = "Let every lane take part, with a neutral value"
        yield finding(witness, f"{thread} {problem}{given(witness)}: the result is undefined. {advice}.")
