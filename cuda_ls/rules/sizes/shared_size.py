"""A kernel gets the wrong amount of shared memory, or asks for more than the architecture has.

`extern __shared__` memory has the size of the launch's third argument, in bytes. Left out, it is empty.
Static arrays stop at 48 KiB (16 KiB on 1.x), and so do static and dynamic memory together, unless
`cudaFuncSetAttribute` raises the limit for that kernel. It is an error only where the kernel certainly fails
to build, to start, or to stay within its memory. Otherwise it is a warning, as is the `sizeof` of too large a
type.

Bad (--arch sm_86):
    __global__ void flip(float *x) {
        extern __shared__ float tile[];
        tile[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
    }
    cudaError_t run(float *x) { flip<<<1, 256, 256>>>(x); return cudaGetLastError(); }
Good (--arch sm_86):
    __global__ void flip(float *x) {
        extern __shared__ float tile[];
        tile[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
    }
    cudaError_t run(float *x) { flip<<<1, 256, 256 * sizeof(float)>>>(x); return cudaGetLastError(); }

Dynamic memory that has fewer elements than the block has threads counts too, however its size is written.

Not reported: sizes that we do not know; memory that is carved into several types, or that an argument may
switch off; and a kernel whose address goes to code that we cannot see.

Fix: corrects the unit or the type of the third argument, which is safe where a thread certainly goes past the
end. A missing one becomes an element for each thread, which is unsafe: the kernel may need more.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import Outcome, OutOfBounds
from cuda_ls.analysis.sizes.layouts import is_byte, is_part, makes_up, sole_sizeof
from cuda_ls.analysis.sizes.shared_memory import (
    SharedUse,
    certain_static_bytes,
    element_counts,
    may_apply,
    may_opt_in_elsewhere,
    may_switch_off_dynamic,
    opt_ins,
    shared_uses,
)
from cuda_ls.cuda.archs import CAPABILITIES, DEFAULT_SHARED_LIMIT
from cuda_ls.flow.events import Launch
from cuda_ls.flow.summary import Local, Summary
from cuda_ls.flow.symbolic import ZERO, Operation, SymInt
from cuda_ls.lint.finding import Finding, Fixes, Related, Severity
from cuda_ls.lint.registry import rule, simulated_rule
from cuda_ls.rules.kernels.claims import claimed
from cuda_ls.rules.kernels.witnessed import overrun as witnessed_overrun
from cuda_ls.rules.sizes.common import shortfall
from cuda_ls.rules.sizes.launch_fixes import in_bytes, one_per_thread
from cuda_ls.rules.targets import arch_source, named
from cuda_ls.rules.wording import callers


@rule("shared-size", Severity.ERROR, per_arch=True)
def shared_size(program: Program) -> Iterator[Finding]:
    uses = program.result(shared_uses)
    too_large = {
        kernel: found for kernel, use in uses.items() if (found := _static_excess(program, kernel, use))
    }
    yield from too_large.values()
    for launch, kernel, use in _launches(program):
        if kernel not in too_large and (finding := _over_limit(program, launch, kernel, use)):
            yield replace(finding, related=(*finding.related, *callers(launch)))


@simulated_rule("shared-size", Severity.WARNING)
def witnessed(program: Program, outcome: Outcome) -> Iterator[Finding]:
    for launch, kernel, use in _launches(program):
        if finding := _wrong_unit(program, launch, kernel, use, _demand(outcome, launch)):
            yield replace(finding, related=(*finding.related, *callers(launch)))
    for witness in claimed(outcome, OutOfBounds, "shared-size"):
        found = witnessed_overrun(
            witness, "The launch's third argument must give the bytes for every thread."
        )
        yield replace(found, severity=Severity.WARNING)


def _launches(program: Program) -> Iterator[tuple[Launch, Summary, SharedUse]]:
    uses = program.result(shared_uses)
    for launch in program.launches:
        kernel = program.kernel_of(launch)
        if kernel and kernel in uses and len(launch.configuration) > 1 and ZERO not in launch.guards:
            yield launch, kernel, uses[kernel]


class _Demand(NamedTuple):
    exceeds: bool
    """A thread certainly goes past the bytes that the launch gives."""
    fits: bool
    """No thread can. Where the run cannot tell, neither holds."""


def _demand(outcome: Outcome, launch: Launch) -> _Demand:
    runs = [record for record in outcome.launches if record.place.site == launch.site]
    overruns = [each for each in outcome.witnesses if isinstance(each, OutOfBounds) and each.launch in runs]
    return _Demand(
        any(
            each.touch.storage and each.touch.storage.is_dynamic and not each.is_switched for each in overruns
        ),
        bool(runs) and all(record.fits_dynamic_shared for record in runs),
    )


def _severity(is_certain: bool) -> Severity:
    return Severity.ERROR if is_certain else Severity.WARNING


def _static_excess(program: Program, kernel: Summary, use: SharedUse) -> Finding | None:
    archs = [arch for arch in program.archs if use.static_bytes > arch.max_static_shared]
    if not archs:
        return None
    limit = min(arch.max_static_shared for arch in archs)
    largest = max(reversed(use.static), key=lambda local: local.type.size or 0)
    message = (
        f"`{kernel.function.name}` declares {use.static_bytes:,} bytes of static shared memory, but "
        f"{named(program.target, archs)} allows {limit:,}. Shrink `{largest.name}`, or make it `extern "
        "__shared__`."
    )
    others = [
        Related(local.site.span, f"{local.type.size:,} bytes")
        for local in use.static
        if local is not largest and local.type.size
    ]
    is_certain = certain_static_bytes(kernel, use) > limit
    return Finding(
        largest.site.span, message, (*others, *arch_source(program.target)), severity=_severity(is_certain)
    )


def _wrong_unit(
    program: Program, launch: Launch, kernel: Summary, use: SharedUse, needed: _Demand
) -> Finding | None:
    size = launch.configuration[2].value.integer if len(launch.configuration) > 2 else ZERO
    if not use.dynamic or size is None:
        return None
    element = use.dynamic[0].type.element
    if size == ZERO:
        return _missing(program, launch, kernel, use, needed)
    if use.is_partitioned or not element.size or is_byte(element):
        return None
    judge = _wrong_sizeof if size.sizeofs else _in_elements
    return judge(program, launch, kernel, use, size, needed)


def _at_launch(launch: Launch, array: Local, message: str, fixes: Fixes, is_certain: bool) -> Finding:
    related = (Related(array.site.span, "the `extern __shared__` array"),)
    return Finding(launch.name_site.span, message, related, fixes, _severity(is_certain))


def _missing(
    program: Program, launch: Launch, kernel: Summary, use: SharedUse, needed: _Demand
) -> Finding | None:
    array = use.dynamic[0]
    if needed.fits or may_switch_off_dynamic(launch, kernel):
        return None
    message = (
        f"`{launch.name}` uses the `extern __shared__` array `{array.name}`, but this launch gives it 0 "
        "bytes. Pass its size as the third argument."
    )
    fixes: Fixes = (
        tuple if use.is_partitioned else partial(one_per_thread, program, launch, array.type.element)
    )
    return _at_launch(launch, array, message, fixes, needed.exceeds)


def _in_elements(
    program: Program, launch: Launch, kernel: Summary, use: SharedUse, size: SymInt, needed: _Demand
) -> Finding | None:
    array, given = use.dynamic[0], launch.configuration[2].site
    element = array.type.element
    assert element.size
    is_one_element = size.constant is not None and size.constant <= element.size
    if is_one_element or needed.fits or size not in element_counts(launch, kernel, use):
        return None
    message = (
        f"The third launch argument counts bytes, but `{given.text}` is the number of `{element}` elements "
        f"in `{array.name}`: {shortfall(1, element.size, 'there')}. Multiply it by `sizeof({element})`."
    )
    fixes = partial(in_bytes, program, launch, given, element, None, needed.exceeds)
    return _at_launch(launch, array, message, fixes, needed.exceeds)


def _wrong_sizeof(
    program: Program, launch: Launch, kernel: Summary, use: SharedUse, size: SymInt, needed: _Demand
) -> Finding | None:
    array, sole = use.dynamic[0], sole_sizeof(size)
    if sole is None:
        return None
    (sizeof, times), element = sole, array.type.element
    counted = sizeof.type.element
    if not counted.size or not element.size or counted.size == element.size:
        return None
    may_be_meant = (
        is_byte(counted)
        or is_part(counted, element)
        or is_part(element, counted)
        or makes_up(size, counted, element)
    )
    if may_be_meant and times.plain not in element_counts(launch, kernel, use):
        return None
    is_short = counted.size < element.size
    if is_short and needed.fits:
        return None
    message = (
        f"`{array.name}` holds `{element}` ({element.size} bytes), but the launch's size counts `{counted}` "
        f"({counted.size}): {shortfall(counted.size, element.size, 'there')}. Use `sizeof({element})`."
    )
    is_certain = is_short and needed.exceeds
    fixes = partial(in_bytes, program, launch, launch.configuration[2].site, element, sizeof, is_certain)
    return _at_launch(launch, array, message, fixes, is_certain)


def _is_tested(launch: Launch, dynamic: int) -> bool:
    """It stands under a comparison with its size that we cannot decide, so it may be for large cards only."""
    constants = [
        side.constant or 0
        for guard in launch.guards
        if guard.constant is None
        for atom in guard.atoms
        if isinstance(atom, Operation)
        for side in (atom.left, atom.right)
    ]
    # The walk writes `a <= n` as `a < n + 1`.
    return any(dynamic in (abs(constant), abs(constant - 1)) for constant in constants)


def _over_limit(program: Program, launch: Launch, kernel: Summary, use: SharedUse) -> Finding | None:
    dynamic = launch.configuration[2].value.constant if len(launch.configuration) > 2 else None
    if not dynamic or launch.kernel is None:
        return None
    total, span = dynamic + use.static_bytes, launch.name_site.span
    parts = f" ({use.static_bytes:,} static and {dynamic:,} dynamic)" if use.static_bytes else ""
    needs = f"`{launch.name}` needs {total:,} bytes of shared memory{parts}"
    related = tuple(Related(local.site.span, "static shared memory") for local in use.static)
    least = dynamic + certain_static_bytes(kernel, use)
    target = program.target
    if (
        archs := [arch for arch in target.gpus or program.archs if total > arch.max_shared]
    ) and not _is_tested(launch, dynamic):
        limit = min(arch.max_shared for arch in archs)
        message = (
            f"{needs}, but {named(program.target, archs)} has at most {limit:,} a block: the launch fails."
        )
        # PTX runs on later cards too, and the host may choose this launch for those that have the room.
        cards = target.gpus or (
            CAPABILITIES if target.ptx or target.arch_is_default or target.unknown_reason else target.archs
        )
        is_certain = all(least > card.max_shared for card in cards)
        return Finding(span, message, related + arch_source(target), severity=_severity(is_certain))
    raised = [opt_in for opt_in in program.result(opt_ins) if may_apply(opt_in, launch.kernel)]
    if total <= DEFAULT_SHARED_LIMIT or any(
        opt_in.bytes is None or (opt_in.bytes.constant or dynamic) >= dynamic for opt_in in raised
    ):
        return None
    if may_opt_in_elsewhere(program, launch.kernel):
        return None
    state = (
        "its limit is raised too little"
        if raised
        else f"the limit is {DEFAULT_SHARED_LIMIT:,} unless it is raised"
    )
    message = (
        f"{needs}, but {state}: the launch fails. Call `cudaFuncSetAttribute` with "
        "`cudaFuncAttributeMaxDynamicSharedMemorySize` first."
    )
    related += tuple(Related(opt_in.site.span, "raised here") for opt_in in raised)
    return Finding(span, message, related, severity=_severity(least > DEFAULT_SHARED_LIMIT))
