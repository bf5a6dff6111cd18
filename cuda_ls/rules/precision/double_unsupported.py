"""Device code uses `double`, but is built for an architecture below 1.3, which has none.

The compiler carries on with one warning, "Double is not supported. Demoting to float". The host still writes
8-byte values while the kernel reads 4-byte ones, so the results are garbage, and no call reports an error.
What counts is the architecture that you build for, not the card: toolkits up to 6.0 build for `sm_10` unless
told otherwise. Without a build file that architecture is only assumed, and this is a warning. So it is in a
build that also has an architecture with doubles, unless your card is known to load the code without them.

Bad (--toolkit 4.2 --gpu sm_13):
    __global__ void square(double *x) { x[threadIdx.x] *= x[threadIdx.x]; }
Good (--toolkit 4.2 --gpu sm_13 --arch sm_13):
    __global__ void square(double *x) { x[threadIdx.x] *= x[threadIdx.x]; }

Not reported: doubles that stay on the host or may not be compiled, and anything while the architecture is
unknown. Nor is a build for both kinds of architecture, if the file asks for the card's compute capability or
all your cards load code with doubles. In a template only the launch is marked.

Fix: if the card is 1.3 or later, raise the architecture. On an older card no flag helps: the fix converts the
kernel, the buffers that feed it and their `sizeof`s to `float`. It is not offered if one of them also goes to
code that we cannot see. Both are unsafe, because the choice is yours.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.function_trees import function_trees
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.archs import FIRST_WITH_DOUBLE, Arch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.target import Target
from cuda_ls.flow.summary import Local, Summary
from cuda_ls.lint.finding import ChangeArch, Finding, Fix, Related, Severity
from cuda_ls.lint.registry import rule
from cuda_ls.rules.precision.fixes import convert_kernel
from cuda_ls.rules.targets import arch_for_gpus, arch_source, is_arch_certain, listed, named
from cuda_ls.sema.types import Type


@rule("double-unsupported", Severity.ERROR, per_arch=True)
def double_unsupported(program: Program) -> Iterator[Finding]:
    archs = [arch for arch in program.archs if not arch.has_double]
    if not archs or program.target.arch_is_borrowed:
        return
    target = program.target
    is_mixed = any(arch.has_double for arch in target.archs)
    exposed = [gpu for gpu in target.gpus if _loads_demoted_code(target, gpu)]
    if is_mixed:
        # A test of the card's capability protects only the cards that have no doubles.
        is_guarded = _asks_capability(program) and not any(gpu.has_double for gpu in exposed)
        if is_guarded or (target.gpus and not exposed):
            return
    severity = None if is_arch_certain(target) and (exposed or not is_mixed) else Severity.WARNING
    cure, advice = _cure(program)
    demotes = f"which {named(target, archs)} demotes to `float`"
    misreads = ": the host writes 8 bytes where the kernel reads 4"
    kernel_of = {
        summary: kernel for kernel in reversed(program.kernels) for summary in program.called_by(kernel)
    }

    def fixes(kernel: Summary | None) -> Iterator[Fix | ChangeArch | None]:
        yield ChangeArch(cure) if cure else None
        yield convert_kernel(program, kernel) if kernel else None

    for summary in program.device_code:
        function = summary.function
        if function.item.uncertain or (summary.instance and summary.instance.all_arguments):
            continue
        for local in _with_doubles(summary.locals) or _with_doubles(summary.device_globals):
            if _may_be_left_out(local.site):
                continue
            is_passed = local.is_parameter and function.is_kernel
            subject = (
                f"`{function.name}` takes `double` in `{local.name}`"
                if is_passed
                else f"`{local.name}` holds `double`"
            )
            message = f"{subject}, {demotes}{misreads if is_passed else ''}. {advice}"
            related = _declaration(local.type, local) + arch_source(target)
            yield Finding(local.site.span, message, related, partial(fixes, kernel_of.get(summary)), severity)
    for launch in program.launches:
        kernel = program.kernel_of(launch)
        passed = [local for local in _with_doubles(kernel.locals) if local.is_parameter] if kernel else []
        if kernel and passed and not _may_be_left_out(launch.name_site):
            message = f"This launch hands `double` to `{launch.name}`, {demotes}{misreads}. {advice}"
            related = (Related(passed[0].site.span, "the parameter"), *arch_source(target))
            yield Finding(launch.name_site.span, message, related, partial(fixes, kernel), severity)


def _loads_demoted_code(target: Target, gpu: Arch) -> bool:
    """The driver takes the newest cubin that suits the card, and else compiles the newest PTX."""
    cubins = [arch for arch in target.cubin if Images(cubin=(arch,)).runs_on(gpu)]
    loaded = max(cubins or [arch for arch in target.ptx if arch <= gpu], default=None)
    source = max((arch for arch in target.archs if loaded and arch <= loaded), default=None)
    return source is not None and not source.has_double


def _asks_capability(program: Program) -> bool:
    tree_of = program.result(function_trees)
    return bool(program.mentions("cudaDevAttrComputeCapabilityMajor")) or any(
        call.name == "cuDeviceComputeCapability"
        or (call.name == "cudaGetDeviceProperties" and "major" in tree_of(summary).uses)
        for summary in program.host_code
        for call in summary.calls
    )


def _with_doubles(variables: list[Local]) -> list[Local]:
    """A typedef in a branch that may not be compiled is one of several."""
    return [
        variable
        for variable in variables
        if variable.type.holds_double
        and not any(part.written and _may_be_left_out(part.written) for part in variable.type.parts())
    ]


def _may_be_left_out(site: Site) -> bool:
    item, start = site.item, site.span.start
    return item.uncertain or any(low <= start < high for low, high in item.file.maybe)


def _declaration(type: Type, local: Local) -> tuple[Related, ...]:
    written = next((part.written for part in type.parts() if part.written and part.mentions_double), None)
    span = written and written.written
    if written is None or span is None or (written.item is local.site.item and written.macro is None):
        return ()
    return (Related(span, "the `double` comes from here"),)


def _cure(program: Program) -> tuple[Arch | None, str]:
    target = program.target
    old = [gpu for gpu in target.gpus if not gpu.has_double]
    if old:
        return None, f"Your GPU is {listed(old)}, so no flag can help: use `float`."
    if (best := arch_for_gpus(target)) and best.has_double:
        return best, f"Your GPU is {listed(target.gpus)}: build with `-arch={best}`."
    if FIRST_WITH_DOUBLE not in target.usable_archs():
        return None, "This toolkit has no architecture with doubles: use `float`."
    return FIRST_WITH_DOUBLE, "If your GPU is 1.3 or later, build with `-arch=sm_13`; if not, use `float`."
