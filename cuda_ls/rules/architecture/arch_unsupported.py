"""The toolkit does not know an architecture of the build: it has dropped it, or is too old for it.

nvcc stops with "Unsupported gpu architecture". The finding stands on the line of the build or the
configuration that names the architecture. If there is none, it stands on the first kernel of the file.

Bad (--arch sm_35 --toolkit 12.4):
    __global__ void clear(int *x) { x[threadIdx.x] = 0; }
Good (--arch sm_35 --toolkit 11.8):
    __global__ void clear(int *x) { x[threadIdx.x] = 0; }

Not reported: anything while the toolkit is unknown, or newer than our tables.

Fix: drops the architecture from the build or, if it is the only one, puts the nearest one in its place that
the toolkit knows and your card can run. Unsafe.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.target import Target
from cuda_ls.lint.finding import ChangeArch, Finding, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.targets import first_kernel, listed, unknown_to_toolkit
from cuda_ls.text.source import Span


@rule("arch-unsupported", Severity.ERROR)
def arch_unsupported(program: Program) -> Iterator[Finding]:
    target = program.target
    unknown = unknown_to_toolkit(target)
    if not unknown:
        return
    flags = [flag for flag in target.flags if flag.arch in unknown]
    for arch, span in flags:
        yield _finding(target, [arch], span)
    others = [arch for arch in unknown if all(flag.arch.plain != arch.plain for flag in flags)]
    origin = target.arch_origin.span if target.arch_origin else None
    if others and (place := origin or (None if target.arch_is_borrowed else first_kernel(program))):
        yield _finding(target, others, place)


def _finding(target: Target, archs: list[Arch], span: Span) -> Finding:
    assert target.toolkit
    known, usable = target.toolkit.archs, target.usable_archs()
    is_dropped = archs[0] < known[0]
    why = (
        f"it starts at {known[0]}"
        if is_dropped
        else f"it ends at {known[-1]}"
        if archs[0].plain > known[-1]
        else "it has no such target"
    )
    message = (
        f"Toolkit {target.toolkit} cannot build for {listed(archs)}: {why}. Change the architecture, or use "
        f"{'an older' if is_dropped else 'another'} toolkit."
    )
    fixes = (
        [ChangeArch(arch, "drop") for arch in archs]
        if any(map(target.toolkit.knows, target.images.named))
        else []
    )
    candidates = [arch for arch in usable if target.gpus or not arch.is_tegra]
    if not fixes and candidates:
        fixes = [ChangeArch(min(candidates) if is_dropped and not target.gpus else max(candidates), "choose")]
    return Finding(span, message, (), lambda: fixes)
