"""The libraries that report failure through a status, and how to recognise their functions."""

import os
import re
from functools import cache
from typing import NamedTuple


class Family(NamedTuple):
    name: str
    types: tuple[str, ...]
    success: str
    constants: str
    """A pattern for its enumerators."""
    describe: str | None
    """The function that names a status, where every release has one."""
    functions: str | None = None
    """A pattern for the functions that return it. Those of the runtime and the driver are listed by name."""


RUNTIME = Family("CUDA", ("cudaError_t", "cudaError"), "cudaSuccess", r"cudaError[A-Z]", "cudaGetErrorString")
DRIVER = Family("CU", ("CUresult", "cudaError_enum"), "CUDA_SUCCESS", r"CUDA_ERROR_[A-Z]", None)
CUBLAS = Family(
    "CUBLAS",
    ("cublasStatus_t", "cublasStatus"),
    "CUBLAS_STATUS_SUCCESS",
    "CUBLAS_STATUS_",
    None,
    r"cublas(?!GetCudartVersion|LtGet(?:Cudart)?Version|LtDisableCpuInstructionsSetMask)"
    r"(?:[SDCZHI][a-z]|Create|Destroy|[GS]et|Gemm|Lt|Xt|\w+Ex$|Init$|Alloc$|Free$|Shutdown$)",
)
FAMILIES = (
    RUNTIME,
    DRIVER,
    CUBLAS,
    Family(
        "CUFFT",
        ("cufftResult", "cufftResult_t"),
        "CUFFT_SUCCESS",
        r"CUFFT_(?:INVALID_|\w+_(?:FAILED|ERROR))",
        None,
        r"cufft(?:Plan|MakePlan|Exec|Create|Destroy|Estimate|[GS]et|Xt)",
    ),
    Family(
        "CURAND",
        ("curandStatus_t", "curandStatus"),
        "CURAND_STATUS_SUCCESS",
        "CURAND_STATUS_",
        None,
        r"curand(?:Create|Destroy|Generate|[GS]et|Make)",
    ),
    Family(
        "CUSPARSE",
        ("cusparseStatus_t",),
        "CUSPARSE_STATUS_SUCCESS",
        "CUSPARSE_STATUS_",
        None,
        r"cusparse(?!GetMat)[A-Z]",
    ),
    Family(
        "CUSOLVER",
        ("cusolverStatus_t",),
        "CUSOLVER_STATUS_SUCCESS",
        "CUSOLVER_STATUS_",
        None,
        r"cusolver(?:Dn|Sp|Rf|Mg)[A-Z]",
    ),
    Family(
        "CUDNN",
        ("cudnnStatus_t",),
        "CUDNN_STATUS_SUCCESS",
        "CUDNN_STATUS_",
        "cudnnGetErrorString",
        r"cudnn(?!Get\w*Version)[A-Z]",
    ),
    Family(
        "NCCL",
        ("ncclResult_t",),
        "ncclSuccess",
        r"nccl(?:\w+Error|Invalid\w+|InProgress)$",
        "ncclGetErrorString",
        # Whole names, since its functions for kernels start alike and return pointers or nothing.
        r"nccl(?:Comm[A-Z]\w+|Group(?:Start|End|SimulateEnd)|All(?:Reduce|Gather|toAll)|Reduce(?:Scatter)?"
        r"|Broadcast|Bcast|Send|Recv|Gather|Scatter|Get(?:Version|UniqueId)|Mem(?:Alloc|Free))$",
    ),
    Family(
        "NVRTC",
        ("nvrtcResult",),
        "NVRTC_SUCCESS",
        "NVRTC_ERROR_",
        "nvrtcGetErrorString",
        r"nvrtc(?:Create|Compile|Destroy|Get|Add|Version)",
    ),
)

FAMILY_OF_TYPE = {name: family for family in FAMILIES for name in family.types}
FAMILY_OF_DESCRIBER = {
    "cudaGetErrorString": RUNTIME,
    "cudaGetErrorName": RUNTIME,
    "cuGetErrorString": DRIVER,
    "cuGetErrorName": DRIVER,
    "cublasGetStatusString": CUBLAS,
    "cublasGetStatusName": CUBLAS,
    "cublasLtGetStatusString": CUBLAS,
    "cublasLtGetStatusName": CUBLAS,
} | {f"{family.name.lower()}GetErrorString": family for family in FAMILIES[3:]}

# Projects give their own helpers the library's prefix.
_HELPER = re.compile(r"Check|Err|Safe|Assert|Call$|Verify|Try$|_t$")
_CUB = re.compile(r"cub::Device\w+::\w+")
_MAY_FAIL_HARMLESSLY = re.compile(
    r"""cu(?:da)?(?:
        # Questions, to which a failure is an answer.
        Init | GetDeviceCount | DeviceGetCount | (?:Driver|Runtime)GetVersion | PointerGetAttributes?
        | (?:Stream|Event)Query | (?:Device|Ctx)(?:En|Dis)ablePeerAccess
        # Advice and tuning, which some cards, systems or earlier calls rule out.
        | MemAdvise | MemPrefetchAsync | StreamAttachMemAsync | (?:Mem)?HostRegister | Profiler\w+
        | SetDeviceFlags | (?:Device|Thread|Ctx|Func)Set(?:CacheConfig|SharedMemConfig|Limit)
        | (?:Func|Stream|MemPool)SetAttribute | CtxResetPersistingL2Cache
    )(?:_v\d)?""",
    re.VERBOSE,
)


def may_fail_harmlessly(name: str) -> bool:
    """A correct program may make this call, see it fail, and compute the right result all the same."""
    return _MAY_FAIL_HARMLESSLY.fullmatch(name) is not None


@cache
def _listed() -> dict[str, Family]:
    with open(os.path.join(os.path.dirname(__file__), "status_functions.txt"), encoding="ascii") as file:
        return {name: RUNTIME if name.startswith("cuda") else DRIVER for name in file.read().split()}


def family_of_function(name: str) -> Family | None:
    if name in FAMILY_OF_DESCRIBER:
        return None
    if family := _listed().get(re.sub(r"_v\d$", "", name)):
        return family
    if _CUB.fullmatch(name):
        return RUNTIME
    if _HELPER.search(name):
        return None
    return next(
        (family for family in FAMILIES if family.functions and re.match(family.functions, name)), None
    )


@cache
def family_of_constant(name: str) -> Family | None:
    return next(
        (family for family in FAMILIES if name == family.success or re.match(family.constants, name)), None
    )
