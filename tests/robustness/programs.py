"""Small correct programs for the fuzzer to start from. Together they use most of lowering and the machine."""

RUNNABLE = [
    """__constant__ int weights[3];
__global__ void smooth(const int *in, int *out, int width, int height) {
    __shared__ int tile[4][10];
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    for (int i = threadIdx.x; i < 10; i += 8) {
        int from = blockIdx.x * 8 + i - 1;
        tile[threadIdx.y][i] = from >= 0 && from < width && y < height ? in[y * width + from] : 0;
    }
    __syncthreads();
    if (x >= width || y >= height) return;
    int sum = 0;
    for (int k = 0; k < 3; k++) sum += weights[k] * tile[threadIdx.y][threadIdx.x + k];
    out[y * width + x] = sum / 4;
}
int main(int argc, char **argv) {
    int width = argc > 1 ? atoi(argv[1]) : 21, height = 6, *in, *out;
    int taps[] = {1, 2, 1};
    size_t bytes = width * height * sizeof(int);
    int *host = (int *)malloc(bytes);
    for (int i = 0; i < width * height; i++) host[i] = i % 7;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpyToSymbol(weights, taps, sizeof taps);
    cudaMemcpy(in, host, bytes, cudaMemcpyHostToDevice);
    smooth<<<dim3((width + 7) / 8, ceil(height / 4.0)), dim3(8, 4)>>>(in, out, width, height);
    cudaMemcpy(host, out, bytes, cudaMemcpyDeviceToHost);
    cudaFree(in);
    free(host);
}
""",
    """namespace cg = cooperative_groups;
__global__ void count(const unsigned *keys, unsigned *bins, int n) {
    extern __shared__ unsigned own[];
    auto tile = cg::tiled_partition<16>(cg::this_thread_block());
    if (threadIdx.x < 8) own[threadIdx.x] = 0;
    __syncthreads();
    unsigned sum = 0;
    for (int i = blockIdx.x * 64 + threadIdx.x; i < n; i += gridDim.x * 64) {
        switch (keys[i] & 3) {
        case 0:
            continue;
        case 1:
            sum++;
            break;
        default:
            atomicAdd(&own[keys[i] % 8], 1);
        }
    }
    for (int by = 16; by > 0; by >>= 1) sum += __shfl_down_sync(~0u, sum, by);
    unsigned votes = __ballot_sync(0xffffffff, tile.shfl(threadIdx.x, 1) & 2);
    __syncthreads();
    if (threadIdx.x % 32 == 0) atomicMax(bins + 8, sum + __popc(votes));
    if (threadIdx.x < 8) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}
int main() {
    unsigned *keys, *bins;
    cudaMallocManaged(&keys, 300 * sizeof(unsigned));
    cudaMalloc(&bins, 9 * 4);
    cudaMemset(bins, 0, 9 * 4);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 300; ++i) keys[i] = round ? rand() : i * 5;
        count<<<2, 64, 8 * 4>>>(keys, bins, 300);
        cudaDeviceSynchronize();
    }
}
""",
    """template <class T> struct Buffer {
    T *data;
    size_t size;
    explicit Buffer(size_t n) : size(n) { cudaMalloc(&data, n * sizeof(T)); }
    ~Buffer() { cudaFree(data); }
};
struct View {
    float *first;
    int length;
    __device__ float &operator[](int i) const { return first[i]; }
};
template <int N, class F> __device__ void repeat(F body) {
    if constexpr (N > 0) {
        body(N - 1);
        repeat<N - 1>(body);
    }
}
template <class T> __global__ void scale(View from, float4 *to, T factor) {
    int i = threadIdx.x + blockDim.x * blockIdx.x;
    float parts[4] = {0};
    repeat<4>([&](int k) { parts[k] = 4 * i + k < from.length ? from[4 * i + k] * factor : 0.0f; });
    if (4 * i < from.length) to[i] = make_float4(parts[0], parts[1], parts[2], parts[3]);
}
int main() {
    std::vector<float> host(200, 1.5f);
    Buffer<float> in(host.size()), out(200);
    cudaMemcpy(in.data, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice);
    View view{in.data, 200};
    scale<<<2, 32>>>(view, reinterpret_cast<float4 *>(out.data), 2);
    std::swap(in.data, out.data);
    cudaMemcpy(&host[0], in.data, 200 * sizeof(float), cudaMemcpyDeviceToHost);
}
""",
]
