"""APIs that toolkits deprecate or have removed."""

from enum import Enum
from typing import NamedTuple

from cuda_ls.cuda.toolkits import Toolkit


class Removal(NamedTuple):
    deprecated: Toolkit | None
    removed: Toolkit | None
    advice: str
    renamed: str | None = None
    """A name that does the same with the same arguments."""
    arguments: tuple[int, ...] = ()
    """Only the forms with this many arguments are gone."""
    is_minor: bool = False
    unsigned: str | None = None
    """The name that does the same if an argument is unsigned."""


class OldArgument(Enum):
    DEVICE = "a device's number"
    COUNT = "the count"
    COUNT_POINTER = "a pointer to the count"


class ChangedArgument(NamedTuple):
    """A changed signature that the number of arguments does not give away."""

    position: int
    was: OldArgument
    removal: Removal


def _each(names: str, removal: Removal) -> dict[str, Removal]:
    return dict.fromkeys(names.split(), removal)


def _renamed(deprecated: Toolkit, removed: Toolkit | None, names: dict[str, str]) -> dict[str, Removal]:
    return {old: Removal(deprecated, removed, f"Use `{new}`.", new) for old, new in names.items()}


_11_3, _11_7, _11_8, _12, _13 = Toolkit(11, 3), Toolkit(11, 7), Toolkit(11, 8), Toolkit(12, 0), Toolkit(13, 0)
_NOTHING = "It has no successor: leave it out."
_ATTRIBUTES = {
    "clockRate": "ClockRate",
    "memoryClockRate": "MemoryClockRate",
    "computeMode": "ComputeMode",
    "kernelExecTimeoutEnabled": "KernelExecTimeout",
    "singleToDoublePrecisionPerfRatio": "SingleToDoublePrecisionPerfRatio",
}

_EDGE_DATA = "Pass the edge data, or null, before the count."

UNSYNCED_VOTES = frozenset({"__any", "__all", "__ballot"})
UNSYNCED_WARP_FUNCTIONS = UNSYNCED_VOTES | {"__shfl", "__shfl_up", "__shfl_down", "__shfl_xor"}
"""Deprecated from toolkit 9.0, and gone wherever the arch is 7.0 or later."""

STRING_SYMBOL = Removal(Toolkit(4, 1), Toolkit(5, 0), "Pass the variable itself.")
DEVICE_SYNCHRONIZE = Removal(Toolkit(11, 6), _12, "Launch the rest of the work into `cudaStreamTailLaunch`.")

REMOVALS = {
    **_renamed(
        Toolkit(10, 0),
        _13,
        {"cudaThreadExit": "cudaDeviceReset"}
        | {
            f"cudaThread{name}": f"cudaDevice{name}"
            for name in ("Synchronize", "GetLimit", "SetLimit", "GetCacheConfig", "SetCacheConfig")
        },
    ),
    **_renamed(
        _11_8,
        _12,
        {
            name: f"__{name}"
            for name in (
                "mul24",
                "umul24",
                "float_as_int",
                "int_as_float",
                "float_as_uint",
                "uint_as_float",
            )
        },
    ),
    **{
        name: Removal(_11_8, _12, f"Use `__{name}`.", f"__{name}", unsigned=f"__u{name}")
        for name in ("mulhi", "mul64hi")
    },
    **_each("saturate", Removal(_11_8, _12, "Use `__saturatef`.", "__saturatef")),
    **{
        name: Removal(_11_8, _12, f"Use `__{name}_{mode}`.", f"__{name}_{mode}", (1,))
        for name, mode in (
            ("float2int", "rz"),
            ("float2uint", "rz"),
            ("int2float", "rn"),
            ("uint2float", "rn"),
        )
    },
    **_each(
        """texture surface cudaBindTexture cudaBindTexture2D cudaBindTextureToArray cudaUnbindTexture
        cudaBindTextureToMipmappedArray cudaBindSurfaceToArray cudaGetTextureReference cudaGetSurfaceReference
        cudaGetTextureAlignmentOffset""",
        Removal(_11_3, _12, "Use texture and surface objects."),
    ),
    **{
        f"cudaDeviceProp::{name}": Removal(
            None, _13, f"Use `cudaDeviceGetAttribute` with `cudaDevAttr{attribute}`."
        )
        for name, attribute in _ATTRIBUTES.items()
    },
    "cudaDeviceProp::deviceOverlap": Removal(None, _13, "Use `asyncEngineCount`."),
    "cudaDeviceProp::maxTexture1DLinear": Removal(None, _13, "Use `cudaDeviceGetTexture1DLinearMaxWidth`."),
    "cudaDeviceProp::cooperativeMultiDeviceLaunch": Removal(None, _13, _NOTHING),
    "cudaLaunchCooperativeKernelMultiDevice": Removal(_11_3, _13, "Launch on each device separately."),
    **_each("cudaSetDoubleForDevice cudaSetDoubleForHost", Removal(Toolkit(7, 5), _13, _NOTHING)),
    **_each(
        "cudaConfigureCall cudaSetupArgument cudaLaunch",
        Removal(None, Toolkit(10, 2), "Use `cudaLaunchKernel`."),
    ),
    "cudaProfilerInitialize": Removal(None, _12, _NOTHING),
    **_each(
        "cudaMemcpyToArray cudaMemcpyFromArray cudaMemcpyToArrayAsync cudaMemcpyFromArrayAsync "
        "cudaMemcpyArrayToArray",
        Removal(_11_7, None, "Use the `cudaMemcpy2D` form."),
    ),
    **_each(
        "cudaGLRegisterBufferObject cudaGLUnregisterBufferObject cudaGLMapBufferObject "
        "cudaGLUnmapBufferObject cudaGLSetGLDevice",
        Removal(_11_7, None, "Use the `cudaGraphics` functions."),
    ),
    **_each(
        "cudaDeviceGetSharedMemConfig cudaDeviceSetSharedMemConfig cudaFuncSetSharedMemConfig",
        Removal(Toolkit(12, 4), None, _NOTHING),
    ),
    **{
        name: Removal(_13, None, f"Use `{name}_16a` or `{name}_32a`.", is_minor=True)
        for name in ("double4", "long4", "ulong4", "longlong4", "ulonglong4")
    },
    "cudaGetDriverEntryPoint": Removal(_13, None, "Use `cudaGetDriverEntryPointByVersion`."),
    **_each(
        "cuDeviceComputeCapability cuDeviceGetProperties", Removal(_11_7, None, "Use `cuDeviceGetAttribute`.")
    ),
    **_each("cuCtxAttach cuCtxDetach", Removal(_11_7, None, "Use the primary context.")),
    **_each(
        "cuParamSeti cuParamSetf cuParamSetv cuParamSetSize cuParamSetTexRef cuLaunch cuLaunchGrid "
        "cuLaunchGridAsync cuFuncSetBlockShape",
        Removal(_11_7, None, "Use `cuLaunchKernel`."),
    ),
    **_each(
        """cuTexRefSetArray cuTexRefSetAddress cuTexRefSetAddress2D cuTexRefSetFormat cuTexRefSetAddressMode
        cuTexRefSetFilterMode cuTexRefSetFlags cuSurfRefSetArray""",
        Removal(_11_7, None, "Use texture and surface objects."),
    ),
    "cuCtxCreate": Removal(
        None, _13, "Pass a `CUctxCreateParams *`, or null, as the second argument.", arguments=(3,)
    ),
    **{
        f"{prefix}{name}": Removal(None, _13, _EDGE_DATA, arguments=(count,))
        for prefix in ("cu", "cuda")
        for name, count in (
            ("GraphAddNode", 5),
            ("GraphAddDependencies", 4),
            ("GraphRemoveDependencies", 4),
            ("GraphGetEdges", 4),
            ("GraphNodeGetDependencies", 3),
            ("GraphNodeGetDependentNodes", 3),
        )
    },
    "cudaStreamUpdateCaptureDependencies": Removal(None, _13, _EDGE_DATA, arguments=(3,)),
    "cuStreamUpdateCaptureDependencies": Removal(None, _13, _EDGE_DATA, arguments=(4,)),
    "cuStreamGetCaptureInfo": Removal(None, _13, _EDGE_DATA, arguments=(6,)),
    "cuMemPrefetchAsync": Removal(None, _13, "Pass a `CUmemLocation`, and flags.", arguments=(4,)),
    **{
        name: Removal(None, _13, "Leave out the pointer to the index that failed.", arguments=counts)
        for name, counts in (
            ("cudaMemcpyBatchAsync", (7, 9)),
            ("cuMemcpyBatchAsync", (9,)),
            ("cudaMemcpy3DBatchAsync", (5,)),
            ("cuMemcpy3DBatchAsync", (5,)),
        )
    },
    **{
        name: Removal(None, _13, f"Use `{name[:-3]}`, in the form that 13.0 gives it.")
        for name in """cuCtxCreate_v2 cuCtxCreate_v3 cuStreamGetCaptureInfo_v2 cudaEventElapsedTime_v2
        cudaGetDeviceProperties_v2 cudaGraphAddDependencies_v2 cudaGraphAddNode_v2 cudaGraphGetEdges_v2
        cudaGraphNodeGetDependencies_v2 cudaGraphNodeGetDependentNodes_v2 cudaGraphRemoveDependencies_v2
        cudaMemAdvise_v2 cudaMemPrefetchAsync_v2 cudaSignalExternalSemaphoresAsync_v2
        cudaStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v3 cudaStreamUpdateCaptureDependencies_v2
        cudaWaitExternalSemaphoresAsync_v2""".split()  # noqa: SIM905
    },
    "cuGetProcAddress": Removal(None, _12, "Pass a pointer to the query's result, or null.", arguments=(4,)),
    "cuGraphExecUpdate": Removal(None, _12, "Pass one `CUgraphExecUpdateResultInfo *`.", arguments=(4,)),
    "cuGraphInstantiate": Removal(None, _12, "Pass flags in place of the last three.", arguments=(5,)),
}

_LOCATION = Removal(None, _13, "Pass a `cudaMemLocation` (and, to prefetch, flags).")
_BEFORE_COUNT = Removal(None, _13, _EDGE_DATA)
CHANGED_ARGUMENTS = {
    "cudaMemPrefetchAsync": ChangedArgument(2, OldArgument.DEVICE, _LOCATION),
    "cudaMemAdvise": ChangedArgument(3, OldArgument.DEVICE, _LOCATION),
    "cuMemAdvise": ChangedArgument(3, OldArgument.DEVICE, Removal(None, _13, "Pass a `CUmemLocation`.")),
    "cudaStreamUpdateCaptureDependencies": ChangedArgument(2, OldArgument.COUNT, _BEFORE_COUNT),
    "cudaStreamGetCaptureInfo": ChangedArgument(5, OldArgument.COUNT_POINTER, _BEFORE_COUNT),
}
