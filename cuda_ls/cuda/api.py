"""The API table: what each function does, and what its parameters mean. A new function is one row.

A call of CUDA's that has no row may wait for the device. One that `queues`, `orders` two streams, or releases
a stream or an event never does.
"""

import re
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from cuda_ls.cuda.statuses import Family, family_of_function

_TABLE = """
allocates device
    cudaMalloc cuMemAlloc(out bytes)
    cudaMallocAsync cuMemAllocAsync(out bytes stream)
    cudaMallocFromPoolAsync cuMemAllocFromPoolAsync(out bytes _ stream)
    cudaMallocPitch cuMemAllocPitch(out pitch width height)
    cudaMalloc3D(pitched extent)
    cublasAlloc(count element_size out)
allocates managed
    cudaMallocManaged cuMemAllocManaged(out bytes)
allocates pinned
    cudaMallocHost cudaHostAlloc cuMemAllocHost cuMemHostAlloc(out bytes)
allocates host
    malloc(bytes)
    calloc(count element_size)
    realloc aligned_alloc memalign(_ bytes)
    posix_memalign(out _ bytes)
allocates array
    cudaMallocArray(_ _ count)
    cudaMalloc3DArray cudaMallocMipmappedArray(_ _ element_extent)
copies
    cudaMemcpy(dst src bytes kind)
    cudaMemcpyAsync(dst src bytes kind stream)
    memcpy memmove cuMemcpy cuMemcpyHtoD cuMemcpyDtoH cuMemcpyDtoD(dst src bytes)
    cuMemcpyAsync cuMemcpyHtoDAsync cuMemcpyDtoHAsync cuMemcpyDtoDAsync(dst src bytes stream)
    cudaMemcpyPeer cuMemcpyPeer(dst _ src _ bytes)
    cudaMemcpyPeerAsync cuMemcpyPeerAsync(dst _ src _ bytes stream)
    cudaMemcpyToSymbol(dst_symbol src bytes offset kind)
    cudaMemcpyToSymbolAsync(dst_symbol src bytes offset kind stream)
    cudaMemcpyFromSymbol(dst src_symbol bytes offset kind)
    cudaMemcpyFromSymbolAsync(dst src_symbol bytes offset kind stream)
    cudaMemcpy2D(dst dst_pitch src src_pitch width height kind)
    cudaMemcpy2DAsync(dst dst_pitch src src_pitch width height kind stream)
    cudaMemcpy2DToArray cudaMemcpy2DToArrayAsync(array _ _ src src_pitch width height kind stream)
    cudaMemcpy2DFromArray cudaMemcpy2DFromArrayAsync(dst dst_pitch array _ _ width height kind stream)
    cudaMemcpyToArray cudaMemcpyToArrayAsync(array _ _ src bytes kind stream)
    cudaMemcpyFromArray cudaMemcpyFromArrayAsync(dst array _ _ bytes kind stream)
    cudaMemcpy3D cudaMemcpy3DAsync cudaMemcpy3DPeer cudaMemcpy3DPeerAsync(params stream)
    cuMemcpyHtoA cuMemcpyHtoAAsync(_ _ src bytes stream)
    cuMemcpyAtoH cuMemcpyAtoHAsync(dst _ _ bytes stream)
    cublasSetVector cublasGetVector(count element_size src _ dst)
    cublasSetVectorAsync cublasGetVectorAsync(count element_size src _ dst _ stream)
    cublasSetMatrix cublasGetMatrix(count columns element_size src _ dst)
    cublasSetMatrixAsync cublasGetMatrixAsync(count columns element_size src _ dst _ stream)
sets
    cudaMemset memset cuMemsetD8(dst value bytes)
    cudaMemsetAsync cuMemsetD8Async(dst value bytes stream)
    cudaMemset2D cudaMemset2DAsync cuMemsetD2D8 cuMemsetD2D8Async(dst dst_pitch value width height stream)
    cudaMemset3D cudaMemset3DAsync(dst_pitched value extent stream)
counts
    cuMemsetD16 cuMemsetD32 cuMemsetD16Async cuMemsetD32Async(dst _ count stream)
    cublas?axpy cublas?scal(_ count _ dst)
    cublas?copy cublas?dot cublas?nrm2 cublas?asum(_ count src)
    curandGenerate curandGenerateUniform curandGenerateUniformDouble(_ dst count)
    curandGenerateNormal curandGenerateNormalDouble(_ dst count)
    ncclAllReduce ncclReduce ncclBroadcast ncclAllGather ncclReduceScatter(src dst count datatype)
    ncclSend(src count datatype)
    ncclRecv ncclBcast(dst count datatype)
    fill_n(dst count)
    copy_n(src count dst)
covers
    cudaMemPrefetchAsync cudaMemAdvise cudaHostRegister cuMemHostRegister cuMemPrefetchAsync(src bytes)
releases device
    cudaFree cuMemFree(dst)
    cudaFreeAsync cuMemFreeAsync(dst stream)
releases
    cudaStreamDestroy cuStreamDestroy(stream)
    cudaEventDestroy cuEventDestroy(event)
releases pinned
    cudaFreeHost cuMemFreeHost(dst)
releases host
    free(dst)
locates
    cudaGetSymbolAddress(out src_symbol)
    cudaHostGetDevicePointer cuMemHostGetDevicePointer(out src)
creates
    cudaStreamCreate cudaStreamCreateWithFlags cudaStreamCreateWithPriority cuStreamCreate(out)
    cudaEventCreate cudaEventCreateWithFlags cuEventCreate(out)
waits
    cudaStreamSynchronize cuStreamSynchronize(stream)
    cudaEventSynchronize cuEventSynchronize(event)
records
    cudaEventRecord cudaEventRecordWithFlags cuEventRecord(event stream)
orders
    cudaStreamWaitEvent cuStreamWaitEvent(stream event)
queues
    cudaGetDevice cudaGetDeviceCount cudaGetDeviceProperties cudaDeviceGetAttribute cudaSetDevice()
    cudaEventElapsedTime cudaFuncSetCacheConfig cudaGetSymbolSize cudaOccupancyMaxPotentialBlockSize()
reads_last_error
    cudaGetLastError cudaPeekAtLastError()
answers
    cudaStreamQuery cudaEventQuery cuStreamQuery cuEventQuery()
    cudaDeviceEnablePeerAccess cuCtxEnablePeerAccess()
sets_attribute
    cudaFuncSetAttribute(kernel attribute value)
launches
    cudaLaunchKernel cudaLaunchCooperativeKernel(kernel grid block table shared stream)
    cudaLaunchKernelEx(config kernel)
exits
    exit _exit _Exit quick_exit abort terminate __trap __builtin_trap __builtin_unreachable longjmp()
reads_only
    printf fprintf puts fputs perror fflush fclose fopen atoi atof rand srand strlen()
    strcmp strncmp memcmp time clock getenv fwrite to_string __syncthreads __syncwarp __threadfence()
"""

# Tearing down is left unchecked by custom: there is nothing left to do about a failure.
_RELEASE = re.compile(
    r"Free|Destroy|Unbind|Unregister|Unload|Release|Shutdown|CloseMemHandle|DeviceReset|ThreadExit"
)
NCCL_TYPE_BYTES = {
    f"nccl{name}": size
    for size, names in {
        1: "Char Int8 Uint8 Float8e4m3 Float8e5m2",
        2: "Half Float16 Bfloat16",
        4: "Int Int32 Uint32 Float Float32",
        8: "Int64 Uint64 Double Float64",
    }.items()
    for name in names.split()
}
_ROW = re.compile(r" +(.+)\((.*)\)")


class Effect(StrEnum):
    """What a function does. The table above has a heading for each."""

    ALLOCATES = "allocates"
    COPIES = "copies"
    SETS = "sets"
    COUNTS = "counts"
    COVERS = "covers"
    RELEASES = "releases"
    LOCATES = "locates"
    CREATES = "creates"
    WAITS = "waits"
    RECORDS = "records"
    ORDERS = "orders"
    QUEUES = "queues"
    READS_LAST_ERROR = "reads_last_error"
    ANSWERS = "answers"
    SETS_ATTRIBUTE = "sets_attribute"
    LAUNCHES = "launches"
    EXITS = "exits"
    READS_ONLY = "reads_only"
    OTHER = "other"


class ApiRole(StrEnum):
    """What a parameter means. The table above names each parameter by its role."""

    OUT = "out"
    """It receives the address of new memory, or a new handle."""
    PITCH = "pitch"
    """It receives the pitch of new memory."""
    PITCHED = "pitched"
    """It receives a `cudaPitchedPtr` to new memory."""
    DST = "dst"
    SRC = "src"
    DST_SYMBOL = "dst_symbol"
    SRC_SYMBOL = "src_symbol"
    """These two name a variable of the device."""
    DST_PITCH = "dst_pitch"
    SRC_PITCH = "src_pitch"
    DST_PITCHED = "dst_pitched"
    SRC_PITCHED = "src_pitched"
    """These two are a `cudaPitchedPtr`."""
    ARRAY = "array"
    """A CUDA array at the other end of a copy."""
    BYTES = "bytes"
    WIDTH = "width"
    """The bytes of one row."""
    HEIGHT = "height"
    OFFSET = "offset"
    """The bytes to skip in the symbol."""
    COUNT = "count"
    """A number of elements."""
    COLUMNS = "columns"
    """It multiplies the count."""
    ELEMENT_SIZE = "element_size"
    DATATYPE = "datatype"
    """An `ncclDataType_t`, which is the unit of the count."""
    EXTENT = "extent"
    """A `cudaExtent` whose width is in bytes."""
    ELEMENT_EXTENT = "element_extent"
    """A `cudaExtent` whose width is in elements."""
    PARAMS = "params"
    """The address of a `cudaMemcpy3DParms`."""
    VALUE = "value"
    """The byte that fills the memory, or an attribute's value."""
    ATTRIBUTE = "attribute"
    KERNEL = "kernel"
    GRID = "grid"
    BLOCK = "block"
    SHARED = "shared"
    TABLE = "table"
    """The addresses of a kernel's arguments."""
    CONFIG = "config"
    """The address of a `cudaLaunchConfig_t`."""
    KIND = "kind"
    """A `cudaMemcpyKind`."""
    STREAM = "stream"
    EVENT = "event"
    OTHER = "_"


SYMBOL_ROLES = (ApiRole.DST_SYMBOL, ApiRole.SRC_SYMBOL)


class MemorySpace(StrEnum):
    HOST = "host"
    PINNED = "pinned"
    REGISTERED = "registered"
    """Ordinary host memory that `cudaHostRegister` has pinned."""
    MANAGED = "managed"
    DEVICE = "device"
    CONSTANT = "constant"
    SHARED = "shared"
    ARRAY = "array"
    """A CUDA array, which has no pointer."""
    UNKNOWN = "unknown"


class Api(NamedTuple):
    name: str
    effect: Effect
    home: MemorySpace | None = None
    roles: tuple[ApiRole, ...] = ()
    family: Family | None = None

    @property
    def may_go_unchecked(self) -> bool:
        return self.effect in (Effect.RELEASES, Effect.READS_LAST_ERROR, Effect.ANSWERS)

    @property
    def has_effect(self) -> bool:
        return self.effect is not Effect.READS_LAST_ERROR and not self.name.endswith("Query")


@cache
def _rows() -> dict[str, Api]:
    rows = {}
    effect, home = "", ""
    for line in _TABLE.strip("\n").split("\n"):
        if row := _ROW.fullmatch(line):
            for pattern in row[1].split():
                for name in {pattern.replace("?", precision) for precision in "SDCZ"}:
                    rows[name] = Api(
                        name,
                        Effect(effect),
                        MemorySpace(home) if home else None,
                        tuple(map(ApiRole, row[2].split())),
                    )
        else:
            effect, _, home = line.partition(" ")
    return rows


@cache
def lookup(name: str) -> Api | None:
    """By qualified name; `std::` and `thrust::` are optional."""
    name = name.removeprefix("std::").removeprefix("thrust::")
    family = family_of_function(name)
    if row := _rows().get(re.sub(r"_v\d$", "", name)):
        return row._replace(family=family)
    return (
        Api(name, Effect.RELEASES if _RELEASE.search(name) else Effect.OTHER, family=family)
        if family
        else None
    )
