// Compiles without a complaint, and prints garbage. Run `cuda-ls check examples` to see why.
#include <stdio.h>

#define COUNT 256

__global__ void square(double *values)
{
    values[threadIdx.x] *= values[threadIdx.x];
}

int main()
{
    double host[COUNT], *device;
    size_t bytes = COUNT * sizeof(float);
    for (int i = 0; i < COUNT; i++)
        host[i] = i;

    cudaMalloc(&device, sizeof(host));
    if (cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice) != cudaSuccess)
        return 1;
    square<<<1, COUNT>>>(device);
    if (cudaMemcpy(host, device, sizeof(host), cudaMemcpyDeviceToHost) != cudaSuccess)
        return 1;

    printf("%g\n", host[COUNT - 1]);
    cudaFree(device);
    return 0;
}
