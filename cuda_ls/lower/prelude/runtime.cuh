// The host's side of the CUDA runtime. Every call succeeds. The numbers of spaces are those of `ir.Space`.

//: cudaStream_t cudaEvent_t cudaArray_t cudaMipmappedArray_t cudaGraph_t cudaGraphExec_t cudaGraphNode_t
//: cudaMemPool_t cudaGraphicsResource_t CUstream CUevent CUcontext CUmodule CUfunction
//: cublasLtHandle_t cusparseHandle_t cusolverDnHandle_t cudnnHandle_t ncclComm_t
// Nothing that the program can see is written through a handle.
typedef const struct __handle *$;

//: __handle
struct __handle {};

//: cudaTextureObject_t cudaSurfaceObject_t
typedef unsigned long long $;

//: cudaMemcpyKind CUdevice
typedef int $;

//: cudaMalloc
cudaError_t cudaMalloc(void *result, size_t bytes) {
    __ir::CHANGE_MEMORY();
    return cudaMallocAsync(result, bytes);
}

//: cudaMallocAsync cudaMallocFromPoolAsync
cudaError_t $(void *result, size_t bytes, ...) {
    *(void **)result = __ir::ALLOCATE<void *>(bytes, 1);
    return cudaSuccess;
}

//: cudaMallocManaged cudaMallocHost cudaHostAlloc
cudaError_t $(void *result, size_t bytes, ...) {
    *(void **)result = __ir::PIN<void *>(__ir::ALLOCATE<void *>(bytes, 2));
    __ir::CHANGE_MEMORY();
    return cudaSuccess;
}

//: cudaHostRegister
cudaError_t cudaHostRegister(void *memory, ...) {
    __ir::PIN(memory);
    __ir::MAY_WAIT();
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

//: cudaFree cudaFreeHost
cudaError_t $(const void *memory) {
    __ir::RELEASE(memory);
    __ir::CHANGE_MEMORY();
    __ir::MAY_WAIT();
    return cudaSuccess;
}

//: cudaFreeAsync
cudaError_t cudaFreeAsync(const void *memory, const void *stream) {
    __ir::START_WORK(stream);
    __ir::RELEASE(memory);
    __ir::END_WORK(false);
    return cudaSuccess;
}

//: __copy_on __copy_rows_on __fill_on
// Every argument is evaluated before the work starts, since what the host reads for it is not the device's.
cudaError_t __copy_on(const void *stream, bool waits, void *target, const void *source, size_t bytes) {
    __ir::START_WORK(stream);
    __ir::COPY(target, source, bytes);
    __ir::END_WORK(waits);
    return cudaSuccess;
}
cudaError_t __copy_rows_on(const void *stream, bool waits, void *target, size_t target_pitch,
                           const void *source, size_t source_pitch, size_t width, size_t height) {
    __ir::START_WORK(stream);
    __ir::COPY_ROWS(target, target_pitch, source, source_pitch, width, height);
    __ir::END_WORK(waits);
    return cudaSuccess;
}
cudaError_t __fill_on(const void *stream, bool waits, void *target, int value, size_t bytes) {
    __ir::START_WORK(stream);
    __ir::FILL(target, (unsigned char)value, bytes);
    __ir::END_WORK(waits);
    return cudaSuccess;
}

//: cudaMemcpy
cudaError_t cudaMemcpy(void *target, const void *source, size_t bytes, ...) {
    return __copy_on(nullptr, true, target, source, bytes);
}

//: cudaMemcpyAsync
cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes, int kind = 0,
                            const void *stream = nullptr) {
    return __copy_on(stream, false, target, source, bytes);
}

//: cudaMemcpyPeer
cudaError_t cudaMemcpyPeer(void *target, int to_device, const void *source, int from_device, size_t bytes) {
    __ir::MAY_WAIT();
    return cudaMemcpy(target, source, bytes);
}

//: cudaMemcpyPeerAsync
cudaError_t cudaMemcpyPeerAsync(void *target, int to_device, const void *source, int from_device,
                                size_t bytes, const void *stream = nullptr) {
    return __copy_on(stream, false, target, source, bytes);
}

//: cudaMemcpy2D
cudaError_t cudaMemcpy2D(void *target, size_t target_pitch, const void *source, size_t source_pitch,
                         size_t width, size_t height, ...) {
    return __copy_rows_on(nullptr, true, target, target_pitch, source, source_pitch, width, height);
}

//: cudaMemcpy2DAsync
cudaError_t cudaMemcpy2DAsync(void *target, size_t target_pitch, const void *source, size_t source_pitch,
                              size_t width, size_t height, int kind, const void *stream = nullptr) {
    return __copy_rows_on(stream, false, target, target_pitch, source, source_pitch, width, height);
}

//: cudaMemcpyToSymbol
template <class T>
cudaError_t cudaMemcpyToSymbol(T &&symbol, const void *source, size_t bytes, size_t offset = 0, ...) {
    return cudaMemcpy(__ir::symbol(symbol) + offset, source, bytes);
}

//: cudaMemcpyToSymbolAsync
template <class T>
cudaError_t cudaMemcpyToSymbolAsync(T &&symbol, const void *source, size_t bytes, size_t offset = 0,
                                    int kind = 0, const void *stream = nullptr) {
    return __copy_on(stream, false, __ir::symbol(symbol) + offset, source, bytes);
}

//: cudaMemcpyFromSymbol
template <class T>
cudaError_t cudaMemcpyFromSymbol(void *target, T &&symbol, size_t bytes, size_t offset = 0, ...) {
    return cudaMemcpy(target, __ir::symbol(symbol) + offset, bytes);
}

//: cudaMemcpyFromSymbolAsync
template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void *target, T &&symbol, size_t bytes, size_t offset = 0, int kind = 0,
                                      const void *stream = nullptr) {
    return __copy_on(stream, false, target, __ir::symbol(symbol) + offset, bytes);
}

//: cudaGetSymbolAddress
template <class T> cudaError_t cudaGetSymbolAddress(void *result, T &&symbol) {
    *(void **)result = __ir::symbol(symbol);
    return cudaSuccess;
}

//: cudaMemset
cudaError_t cudaMemset(void *target, int value, size_t bytes) {
    return __fill_on(nullptr, true, target, value, bytes);
}

//: cudaMemsetAsync
cudaError_t cudaMemsetAsync(void *target, int value, size_t bytes, const void *stream = nullptr) {
    return __fill_on(stream, false, target, value, bytes);
}

//: cudaStreamDefault cudaStreamNonBlocking
constexpr unsigned cudaStreamDefault = 0, cudaStreamNonBlocking = 1;

//: cudaStreamLegacy cudaStreamPerThread
const cudaStream_t cudaStreamLegacy = (cudaStream_t)1, cudaStreamPerThread = (cudaStream_t)2;

//: cudaStreamCreate cudaStreamCreateWithFlags cudaStreamCreateWithPriority
cudaError_t $(void *stream, unsigned flags = 0, ...) {
    *(void **)stream = __ir::CREATE_STREAM<void *>(flags);
    return cudaSuccess;
}

//: cudaEventCreate cudaEventCreateWithFlags
cudaError_t $(void *event, ...) {
    *(void **)event = __ir::CREATE_EVENT<void *>();
    return cudaSuccess;
}

//: cudaEventRecord cudaEventRecordWithFlags
cudaError_t $(const void *event, const void *stream = nullptr, ...) {
    __ir::RECORD_EVENT(event, stream);
    return cudaSuccess;
}

//: cudaStreamWaitEvent
cudaError_t cudaStreamWaitEvent(const void *stream, const void *event, ...) {
    __ir::ORDER_STREAM(stream, event);
    return cudaSuccess;
}

//: cudaStreamSynchronize cudaStreamQuery
cudaError_t $(const void *stream) {
    __ir::SYNC_STREAM(stream);
    return cudaSuccess;
}

//: cudaEventSynchronize cudaEventQuery
cudaError_t $(const void *event) {
    __ir::SYNC_EVENT(event);
    return cudaSuccess;
}

//: cudaDeviceSynchronize cudaThreadSynchronize
cudaError_t $() {
    __ir::SYNC_DEVICE();
    return cudaSuccess;
}

//: cudaStreamCaptureMode cudaStreamCaptureModeGlobal cudaStreamCaptureModeThreadLocal
//: cudaStreamCaptureModeRelaxed
enum cudaStreamCaptureMode {
    cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed
};

//: cudaStreamBeginCapture
cudaError_t cudaStreamBeginCapture(const void *stream, int mode = cudaStreamCaptureModeRelaxed) {
    __ir::BEGIN_CAPTURE(stream, mode);
    return cudaSuccess;
}

//: cudaStreamBeginCaptureToGraph
cudaError_t cudaStreamBeginCaptureToGraph(const void *stream, const void *graph, const void *nodes,
                                          const void *edges, size_t count, int mode) {
    return cudaStreamBeginCapture(stream, mode);
}

//: cudaStreamEndCapture
cudaError_t cudaStreamEndCapture(const void *stream, void *graph) {
    __ir::END_CAPTURE();
    if (graph) *(void **)graph = __ir::UNKNOWN<void *>();
    return cudaSuccess;
}

//: cudaSetDevice
// The machine has one device. A real one has a legacy stream and `__device__` variables of its own.
cudaError_t cudaSetDevice(int device) {
    __ir::MAY_WAIT();
    __ir::RELAX_CAPTURE();
    return cudaSuccess;
}

//: cudaThreadExchangeStreamCaptureMode
cudaError_t cudaThreadExchangeStreamCaptureMode(void *mode) {
    *(int *)mode = __ir::UNKNOWN<int>();
    __ir::RELAX_CAPTURE();
    return cudaSuccess;
}

//: cudaLaunchAttribute cudaLaunchAttributeValue cudaLaunchConfig_t
union cudaLaunchAttributeValue {
    char pad[64];
    int cooperative, priority, programmaticStreamSerializationAllowed;
    struct { unsigned x, y, z; } clusterDim;
};
struct cudaLaunchAttribute {
    int id;
    alignas(8) cudaLaunchAttributeValue val;
};
struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

//: cudaLaunchAttributeCooperative cudaLaunchAttributeClusterDimension
//: cudaLaunchAttributeProgrammaticStreamSerialization
constexpr int cudaLaunchAttributeCooperative = 2, cudaLaunchAttributeClusterDimension = 4,
              cudaLaunchAttributeProgrammaticStreamSerialization = 6;

//: __apply_attributes
void __apply_attributes(const cudaLaunchConfig_t *config) {
    bool overlaps = false;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        if (config->attrs[i].id == cudaLaunchAttributeProgrammaticStreamSerialization)
            overlaps = config->attrs[i].val.programmaticStreamSerializationAllowed;
    }
    __ir::ALLOW_OVERLAP(overlaps);
}

//: cudaLaunchKernelEx
template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, Kernel kernel, Arguments &&...arguments) {
    __apply_attributes(config);
    kernel<<<config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream>>>(arguments...);
    return cudaSuccess;
}

//: cudaLaunchKernelExC
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **arguments) {
    __apply_attributes(config);
    return cudaLaunchKernel(kernel, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes,
                            config->stream);
}

//: cudaEventElapsedTime
cudaError_t cudaEventElapsedTime(float *milliseconds, ...) {
    *milliseconds = __ir::UNKNOWN<float>();
    return cudaSuccess;
}

//: cudaGetLastError cudaPeekAtLastError cudaSetDeviceFlags cudaStreamDestroy cudaEventDestroy
//: cudaFuncSetAttribute cudaFuncSetCacheConfig cudaFuncSetSharedMemConfig cudaMemPrefetchAsync cudaMemAdvise
//: cudaStreamAttachMemAsync cudaProfilerStart cudaBindTexture cudaBindTexture2D cudaUnbindTexture
//: cudaBindTextureToArray cudaDestroyTextureObject cudaDestroySurfaceObject
cudaError_t $(...) { return cudaSuccess; }

//: cudaDeviceReset cudaThreadExit cudaDeviceSetCacheConfig cudaDeviceSetLimit cudaProfilerStop
//: cudaHostUnregister cudaFreeArray cudaMemcpyToArray cudaMemcpy2DToArray
cudaError_t $(...) {
    __ir::MAY_WAIT();
    return cudaSuccess;
}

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
