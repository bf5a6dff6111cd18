"""The build produces no code that the GPU can load.

Every launch then fails with "no kernel image is available for execution on the device". A cubin loads only on
its own major version, from its minor version up. PTX loads on its version and every later one. The commonest
form is an older cubin, with no PTX, on a newer card. It is a warning to have an `arch` in `cuda-ls.toml` or
in the editor's settings that the build contradicts, because the build is what runs. The finding stands on
the line of the build that sets the architectures. If there is none, it stands on each launch.

Bad (--arch 75-real --gpu sm_86):
    __global__ void clear(int *x) { x[threadIdx.x] = 0; }
    cudaError_t run(int *x) { clear<<<1, 64>>>(x); return cudaGetLastError(); }
Good (--arch sm_75 --gpu sm_86):
    __global__ void clear(int *x) { x[threadIdx.x] = 0; }
    cudaError_t run(int *x) { clear<<<1, 64>>>(x); return cudaGetLastError(); }

Not reported: anything while the card or a part of the architectures is unknown, a file that no build names,
and Tegra parts of the same major version.

Fix: adds an architecture for the card, in the build file and in `cuda-ls.toml`. Unsafe.
"""

from collections.abc import Iterator

from cuda_ls.analysis.program import Program
from cuda_ls.cuda.target import Target
from cuda_ls.lint.finding import ChangeArch, Finding, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.targets import arch_place, first_kernel, is_arch_certain, listed, unknown_to_toolkit


@rule("arch-mismatch", Severity.ERROR)
def arch_mismatch(program: Program) -> Iterator[Finding]:
    target = program.target
    yield from _contradiction(program)
    stranded = [gpu for gpu in target.gpus if target.runs_on(gpu) is False]
    if not stranded or unknown_to_toolkit(target) or target.arch_is_borrowed:
        return
    cure = max(target._replace(gpus=(stranded[0],)).usable_archs(), default=None)
    advice = f"Add {cure} to the build." if cure else f"Toolkit {target.toolkit} cannot build for it."
    problem = f"The build has {_images(target)}, which your GPU ({listed(stranded)}) cannot load"
    fixes = [ChangeArch(cure, "add")] if cure else []
    severity = None if is_arch_certain(target) else Severity.WARNING
    launches = [launch for launch in program.launches if not launch.name_site.item.uncertain]
    if (place := arch_place(target)) is None:
        for launch in (launch for launch in launches if not launch.region.is_doubtful):
            message = f'{problem}: `{launch.name}` fails with "no kernel image is available". {advice}'
            yield Finding(launch.name_site.span, message, (), lambda: fixes, severity)
    elif kernel := first_kernel(program) or next((launch.name_site.span for launch in launches), None):
        message = f'{problem}, so every launch fails with "no kernel image is available". {advice}'
        yield Finding(place, message, (Related(kernel, "a kernel that cannot run"),), lambda: fixes, severity)


def _images(target: Target) -> str:
    cubin = f"cubin for {listed(target.cubin)}" if target.cubin else "no cubin"
    return f"{cubin} and " + (f"PTX for {listed(target.ptx)}" if target.ptx else "no PTX")


def _contradiction(program: Program) -> Iterator[Finding]:
    target = program.target
    stated, built = target.arch_origin, target.contradiction
    span = (stated and stated.span) or (built and built.origin.span) or first_kernel(program)
    if not built or not stated or not span:
        return
    message = (
        f"`arch` is {listed(target.archs)} in {stated.label}, but the build ({built.origin.label}) compiles "
        f"for {listed(built.build)}, and the build is what runs. Make them agree."
    )
    missing = [
        arch for arch in target.archs if arch not in built.build and arch.plain in target.usable_archs()
    ]
    is_single = len(built.build) == 1
    fixes = [
        ChangeArch(arch, "raise" if is_single and arch > built.build[0] else "add") for arch in missing[:1]
    ]
    related = (Related(built.origin.span, "the build's setting"),) if built.origin.span else ()
    yield Finding(span, message, related, lambda: fixes, Severity.WARNING)
