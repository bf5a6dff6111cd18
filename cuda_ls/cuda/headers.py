"""Headers of the toolkit and the system, which are never read, and the macros that they and nvcc define."""

import re

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.toolkits import Toolkit

_SYSTEM = re.compile(
    r"""(?x)
    (?: assert | complex | ctype | errno | fcntl | float | getopt | inttypes | limits | malloc | math
      | memory | omp
      | mpi | pthread | signal | std(?:arg|bool|def|int|io|lib) | strings? | time | unistd | windows
      | builtin_types | cooperative_groups | device_(?:functions|launch_parameters|atomic_functions|types)
      | driver_types | math_(?:constants|functions) | mma | vector_(?:types|functions) | sm_\d+_\w+
      | cuda(?:_runtime(?:_api)?|_fp\d+|_bf16|_profiler_api|_gl_interop|_pipeline|_device_runtime_api)?
      | cuComplex | cublas(?:_v2|_api|Lt|Xt)? | cufft(?:Xt)? | curand(?:_kernel)? | cusparse(?:_v2)?
      | cusolver(?:Dn|Sp|Rf|_common) | cudnn | nccl | nvrtc | nvToolsExt
    )\.h
    | (?:sys|thrust|cub|cooperative_groups|nvtx3|GL)/.* | cuda/[\w/]+ | \w+
    """
)

# Projects test these to learn which libraries they may call.
_HEADER_MACROS = {
    "cuda.h": ("__cuda_cuda_h__",),
    "cublas.h": ("CUBLAS_API_H_", "CUBLAS_H_"),
    "cublas_v2.h": ("CUBLAS_API_H_", "CUBLAS_V2_H_"),
    "cublasLt.h": ("CUBLAS_API_H_",),
    "cufft.h": ("_CUFFT_H_",),
    "cufftXt.h": ("_CUFFT_H_",),
    "curand.h": ("CURAND_H_",),
    "curand_kernel.h": ("CURAND_H_", "CURAND_KERNEL_H_"),
    "cusparse.h": ("CUSPARSEAPI", "CUSPARSE_H_", "CUSPARSE_VERSION"),
    "cusolverDn.h": ("CUSOLVER_COMMON_H_",),
    "cusolverSp.h": ("CUSOLVER_COMMON_H_",),
    "cudnn.h": ("CUDNN_H_", "CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_VERSION"),
    "nccl.h": ("NCCL_H_", "NCCL_MAJOR", "NCCL_MINOR", "NCCL_VERSION_CODE"),
}


def is_system_header(name: str) -> bool:
    return _SYSTEM.fullmatch(name) is not None


def macros_of_header(name: str) -> tuple[str, ...]:
    return _HEADER_MACROS.get(name, ())


def compiler_macros(toolkit: Toolkit | None, by_nvcc: bool) -> dict[str, str | None]:
    """For the host pass, with g++ on Linux.

    None is a macro that is defined, with a value that we do not know.
    """
    version = str(toolkit.major * 1000 + toolkit.minor * 10) if toolkit else None
    macros: dict[str, str | None] = {"CUDART_VERSION": version, "CUDA_VERSION": version}
    macros |= dict.fromkeys(("__DRIVER_TYPES_H__", "__CUDA_RUNTIME_H__", "__CUDA_RUNTIME_API_H__"), "")
    macros |= dict.fromkeys(("__linux__", "__unix__", "__x86_64__", "__LP64__"), "1")
    macros |= dict.fromkeys(("__cplusplus", "__GNUC__"))
    if by_nvcc:
        macros |= {"__CUDACC__": "1", "__NVCC__": "1"}
        macros["__CUDACC_VER_MAJOR__"] = str(toolkit.major) if toolkit else None
        macros["__CUDACC_VER_MINOR__"] = str(toolkit.minor) if toolkit else None
    return macros


def device_macros(arch: Arch | None) -> dict[str, str | None]:
    """What a device pass adds."""
    if arch is None:
        return {"__CUDA_ARCH__": None}
    value = str(arch.macro_value)
    macros: dict[str, str | None] = {"__CUDA_ARCH__": value}
    if arch.suffix:
        macros["__CUDA_ARCH_FAMILY_SPECIFIC__"] = value
    if arch.suffix == "a":
        macros |= {"__CUDA_ARCH_SPECIFIC__": value, f"__CUDA_ARCH_FEAT_SM{arch.plain.digits}_ALL": "1"}
    return macros
