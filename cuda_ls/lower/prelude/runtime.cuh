// The host's side of the CUDA runtime. Every call succeeds. The numbers of spaces are those of `ir.Space`.

//: cudaStream_t cudaEvent_t cudaArray_t cudaMipmappedArray_t cudaGraph_t cudaGraphExec_t cudaGraphNode_t
//: cudaMemPool_t cudaGraphicsResource_t CUstream CUevent CUcontext CUmodule CUfunction cublasHandle_t
//: cublasLtHandle_t cusparseHandle_t cusolverDnHandle_t cudnnHandle_t curandGenerator_t ncclComm_t
// Nothing that the program can see is written through a handle.
typedef const struct __handle *$;

//: __handle
struct __handle {};

//: cudaTextureObject_t cudaSurfaceObject_t
typedef unsigned long long $;

//: cudaMemcpyKind cufftHandle CUdevice
typedef int $;

//: cudaMalloc cudaMallocAsync cudaMallocFromPoolAsync
cudaError_t $(void *result, size_t bytes, ...) {
    *(void **)result = __ir::ALLOCATE<void *>(bytes, 1);
    return cudaSuccess;
}

//: cudaMallocManaged cudaMallocHost cudaHostAlloc
cudaError_t $(void *result, size_t bytes, ...) {
    *(void **)result = __ir::ALLOCATE<void *>(bytes, 2);
    return cudaSuccess;
}

//: cudaMallocPitch
cudaError_t cudaMallocPitch(void *result, size_t *pitch, size_t width, size_t height) {
    size_t row = (width + 511) / 512 * 512;
    *pitch = row;
    return cudaMalloc(result, row * height);
}

//: cudaMalloc3D
cudaError_t cudaMalloc3D(cudaPitchedPtr *result, cudaExtent extent) {
    result->xsize = extent.width;
    result->ysize = extent.height;
    return cudaMallocPitch(&result->ptr, &result->pitch, extent.width, extent.height * extent.depth);
}

//: cudaHostGetDevicePointer
cudaError_t cudaHostGetDevicePointer(void *result, void *host, ...) {
    *(void **)result = host;
    return cudaSuccess;
}

//: cudaFree cudaFreeAsync cudaFreeHost
cudaError_t $(const void *memory, ...) {
    __ir::FREE(memory);
    return cudaSuccess;
}

//: cudaMemcpy cudaMemcpyAsync
cudaError_t $(void *target, const void *source, size_t bytes, ...) {
    __ir::COPY(target, source, bytes);
    return cudaSuccess;
}

//: cudaMemcpyPeer cudaMemcpyPeerAsync
cudaError_t $(void *target, int target_device, const void *source, int source_device, size_t bytes, ...) {
    return cudaMemcpy(target, source, bytes);
}

//: cudaMemcpy2D cudaMemcpy2DAsync
cudaError_t $(void *target, size_t target_pitch, const void *source, size_t source_pitch, size_t width,
              size_t height, ...) {
    __ir::COPY_ROWS(target, target_pitch, source, source_pitch, width, height);
    return cudaSuccess;
}

//: cudaMemcpyToSymbol cudaMemcpyToSymbolAsync
template <class T> cudaError_t $(T &&symbol, const void *source, size_t bytes, size_t offset = 0, ...) {
    return cudaMemcpy(__ir::symbol(symbol) + offset, source, bytes);
}

//: cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync
template <class T> cudaError_t $(void *target, T &&symbol, size_t bytes, size_t offset = 0, ...) {
    return cudaMemcpy(target, __ir::symbol(symbol) + offset, bytes);
}

//: cudaGetSymbolAddress
template <class T> cudaError_t cudaGetSymbolAddress(void *result, T &&symbol) {
    *(void **)result = __ir::symbol(symbol);
    return cudaSuccess;
}

//: cudaMemset cudaMemsetAsync
cudaError_t $(void *target, int value, size_t bytes, ...) {
    __ir::FILL(target, (unsigned char)value, bytes);
    return cudaSuccess;
}

//: cudaStreamCreate cudaStreamCreateWithFlags cudaStreamCreateWithPriority cudaEventCreate
//: cudaEventCreateWithFlags
cudaError_t $(void *handle, ...) {
    *(void **)handle = __ir::ALLOCATE<void *>((size_t)1, 0);
    return cudaSuccess;
}

//: cudaStreamBeginCapture cudaStreamBeginCaptureToGraph
cudaError_t $(...) {
    __ir::CAPTURE();
    return cudaSuccess;
}

//: cudaEventElapsedTime
cudaError_t cudaEventElapsedTime(float *milliseconds, ...) {
    *milliseconds = __ir::UNKNOWN<float>();
    return cudaSuccess;
}

//: cudaGetLastError cudaPeekAtLastError cudaDeviceSynchronize cudaThreadSynchronize cudaDeviceReset
//: cudaThreadExit cudaSetDevice cudaSetDeviceFlags cudaStreamSynchronize cudaStreamDestroy cudaStreamQuery
//: cudaStreamWaitEvent cudaEventRecord cudaEventSynchronize cudaEventDestroy cudaEventQuery
//: cudaFuncSetAttribute cudaFuncSetCacheConfig cudaFuncSetSharedMemConfig cudaDeviceSetCacheConfig
//: cudaDeviceSetLimit cudaMemPrefetchAsync cudaMemAdvise cudaStreamAttachMemAsync cudaProfilerStart
//: cudaProfilerStop cudaHostRegister cudaHostUnregister cudaBindTexture cudaBindTexture2D cudaUnbindTexture
//: cudaBindTextureToArray cudaDestroyTextureObject cudaDestroySurfaceObject cudaFreeArray cudaMemcpyToArray
//: cudaMemcpy2DToArray
cudaError_t $(...) { return cudaSuccess; }

//: cudaGetDeviceCount
cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}

//: cudaGetDevice
cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

//: cudaComputeMode cudaComputeModeDefault cudaComputeModeExclusive cudaComputeModeProhibited
//: cudaComputeModeExclusiveProcess
enum cudaComputeMode {
    cudaComputeModeDefault, cudaComputeModeExclusive, cudaComputeModeProhibited,
    cudaComputeModeExclusiveProcess
};

//: cudaDeviceProp
struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, totalConstMem, sharedMemPerBlock, sharedMemPerBlockOptin;
    size_t sharedMemPerMultiprocessor, memPitch, textureAlignment, texturePitchAlignment;
    int major, minor, warpSize, multiProcessorCount, maxThreadsPerBlock, maxThreadsPerMultiProcessor;
    int maxThreadsDim[3], maxGridSize[3], maxBlocksPerMultiProcessor, regsPerBlock, regsPerMultiprocessor;
    int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize, persistingL2CacheMaxSize, computeMode;
    int managedMemory, concurrentManagedAccess, cooperativeLaunch, canMapHostMemory, unifiedAddressing;
    int concurrentKernels, deviceOverlap, asyncEngineCount, integrated, ECCEnabled, streamPrioritiesSupported;
    int pciBusID, pciDeviceID, pciDomainID, kernelExecTimeoutEnabled, tccDriver;
};

//: cudaGetDeviceProperties
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *card, int device) {
    __ir::FILL(card, __ir::UNKNOWN<unsigned char>(), sizeof(cudaDeviceProp));
    card->warpSize = 32;
    card->maxThreadsPerBlock = card->maxThreadsDim[0] = card->maxThreadsDim[1] = 1024;
    card->maxThreadsDim[2] = 64;
    card->maxGridSize[0] = INT_MAX;
    card->maxGridSize[1] = card->maxGridSize[2] = 65535;
    card->sharedMemPerBlock = 48 * 1024;
    card->totalConstMem = card->regsPerBlock = 64 * 1024;
    card->computeMode = cudaComputeModeDefault;
    card->managedMemory = card->cooperativeLaunch = card->canMapHostMemory = card->unifiedAddressing = 1;
    card->concurrentKernels = card->deviceOverlap = card->streamPrioritiesSupported = 1;
    card->major = __ir::DEVICE_PROPERTY<int>(8);
    card->minor = __ir::DEVICE_PROPERTY<int>(0);
    card->clockRate = __ir::DEVICE_PROPERTY<int>(1400000);
    card->multiProcessorCount = __ir::DEVICE_PROPERTY<int>(108);
    card->maxThreadsPerMultiProcessor = __ir::DEVICE_PROPERTY<int>(2048);
    card->sharedMemPerBlockOptin = __ir::DEVICE_PROPERTY<size_t>((size_t)163 * 1024);
    card->sharedMemPerMultiprocessor = __ir::DEVICE_PROPERTY<size_t>((size_t)164 * 1024);
    card->totalGlobalMem = __ir::DEVICE_PROPERTY<size_t>((size_t)40 << 30);
    return cudaSuccess;
}

//: cudaDeviceAttr cudaDevAttrMaxThreadsPerBlock cudaDevAttrMaxSharedMemoryPerBlock cudaDevAttrWarpSize
//: cudaDevAttrClockRate cudaDevAttrMultiProcessorCount cudaDevAttrComputeMode
//: cudaDevAttrMaxThreadsPerMultiProcessor cudaDevAttrComputeCapabilityMajor cudaDevAttrComputeCapabilityMinor
//: cudaDevAttrCooperativeLaunch cudaDevAttrMaxSharedMemoryPerBlockOptin
enum cudaDeviceAttr {
    cudaDevAttrMaxThreadsPerBlock = 1, cudaDevAttrMaxSharedMemoryPerBlock = 8, cudaDevAttrWarpSize = 10,
    cudaDevAttrClockRate = 13, cudaDevAttrMultiProcessorCount = 16, cudaDevAttrComputeMode = 20,
    cudaDevAttrMaxThreadsPerMultiProcessor = 39, cudaDevAttrComputeCapabilityMajor = 75,
    cudaDevAttrComputeCapabilityMinor = 76, cudaDevAttrCooperativeLaunch = 95,
    cudaDevAttrMaxSharedMemoryPerBlockOptin = 97
};

//: cudaDeviceGetAttribute
cudaError_t cudaDeviceGetAttribute(int *value, int asked, int device) {
    *value = asked == cudaDevAttrWarpSize ? 32
        : asked == cudaDevAttrMaxThreadsPerBlock ? 1024
        : asked == cudaDevAttrMaxSharedMemoryPerBlock ? 48 * 1024
        : asked == cudaDevAttrComputeMode ? 0
        : asked == cudaDevAttrCooperativeLaunch ? 1
        : asked == cudaDevAttrClockRate ? __ir::DEVICE_PROPERTY<int>(1400000)
        : asked == cudaDevAttrMultiProcessorCount ? __ir::DEVICE_PROPERTY<int>(108)
        : asked == cudaDevAttrMaxThreadsPerMultiProcessor ? __ir::DEVICE_PROPERTY<int>(2048)
        : asked == cudaDevAttrComputeCapabilityMajor ? __ir::DEVICE_PROPERTY<int>(8)
        : asked == cudaDevAttrComputeCapabilityMinor ? __ir::DEVICE_PROPERTY<int>(0)
        : asked == cudaDevAttrMaxSharedMemoryPerBlockOptin ? __ir::DEVICE_PROPERTY<int>(163 * 1024)
        : __ir::UNKNOWN<int>();
    return cudaSuccess;
}

//: cudaOccupancyMaxActiveBlocksPerMultiprocessor cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
cudaError_t $(int *blocks, ...) {
    *blocks = __ir::DEVICE_PROPERTY<int>(2);
    return cudaSuccess;
}

//: cudaOccupancyMaxPotentialBlockSize
template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *grid, int *block, Kernel kernel, size_t bytes = 0,
                                               int most = 0) {
    *grid = __ir::DEVICE_PROPERTY<int>(216);
    *block = __ir::DEVICE_PROPERTY<int>(most > 0 && most < 1024 ? most : 1024);
    return cudaSuccess;
}
