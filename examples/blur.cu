// One character is wrong. cuda-ls runs the launch, with no GPU, and names the thread that goes astray.
#include <stdlib.h>

#define CHECK(call) do { if ((call) != cudaSuccess) abort(); } while (0)

__global__ void blur(const float *in, float *out, int M, int N)
{
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (y >= M || x >= N)
        return;
    float sum = 0;
    for (int row = y - 1; row < y + 2; row++)
        if (row >= 0 && row <= M)
            sum += in[row * N + x];
    out[y * N + x] = sum / 3;
}

int main()
{
    int M = 70, N = 45;
    float *in, *out;
    CHECK(cudaMalloc(&in, M * N * sizeof(float)));
    CHECK(cudaMalloc(&out, M * N * sizeof(float)));
    CHECK(cudaMemset(in, 0, M * N * sizeof(float)));
    blur<<<dim3((N + 15) / 16, (M + 15) / 16), dim3(16, 16)>>>(in, out, M, N);
    CHECK(cudaGetLastError());
    CHECK(cudaFree(in));
    CHECK(cudaFree(out));
}
