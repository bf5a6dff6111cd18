"""`__CUDA_ARCH__` decides something that the host uses too.

The macro is defined only while device code is compiled. In the host pass it counts as 0, whatever the card,
so host code always takes the same branch, and the two sides get different sizes, layouts or signatures.

Bad (--arch sm_86):
    #if __CUDA_ARCH__ >= 800
    #define TILE 512
    #else
    #define TILE 256
    #endif
    __global__ void clear(int *x) { x[blockIdx.x * TILE + threadIdx.x] = 0; }
    cudaError_t run(int *x) { clear<<<4, TILE>>>(x); return cudaGetLastError(); }
Good (--arch sm_86):
    __global__ void clear(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 0; }
    cudaError_t run(int *x, int tile) { clear<<<4, tile>>>(x); return cudaGetLastError(); }

Not reported: tests in device and `__host__ __device__` functions, and in lambdas and local classes; a test
that hides host code from the device pass, or gives that pass an intrinsic such as `__trap()` in its place;
names that only the device uses, or that come out the same on both; and launch bounds.

Fix: none. Ask the card at run time, with `cudaDeviceGetAttribute`, and pass the answer to the kernel.
"""

from collections.abc import Iterator

from cuda_ls.analysis.architecture.arch_tests import DisagreementKind, disagreements
from cuda_ls.analysis.program import Program
from cuda_ls.lint.finding import Finding, Related, Severity
from cuda_ls.lint.registry import rule

_MESSAGES = {
    DisagreementKind.HOST_CODE: (
        "`{name}` is host code, where `__CUDA_ARCH__` is never defined: this comes out the same on every "
        "card. Ask the card with `cudaDeviceGetAttribute`."
    ),
    DisagreementKind.SIGNATURE: (
        "`__CUDA_ARCH__` decides the parameters of `{user}`, but is undefined on the host: the launch "
        "passes other types than the kernel takes. Use one signature."
    ),
    DisagreementKind.SHARED_NAME: (
        "`__CUDA_ARCH__` decides `{name}`, but is undefined on the host: `{user}` never gets the `{name}` "
        "that is meant for the card. Use one definition, or choose at run time."
    ),
}


@rule("arch-macro-on-host", Severity.WARNING, per_arch=True)
def arch_macro_on_host(program: Program) -> Iterator[Finding]:
    for kind, test, name, user in disagreements(program):
        related = (Related(user.site.span, "the kernel" if user.is_kernel else "host code"),)
        yield Finding(test, _MESSAGES[kind].format(name=name, user=user.name), related)
