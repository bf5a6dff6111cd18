// Meant to be single precision, but one literal and one call drag it through FP64.
__global__ void fade(float *pixels, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        float dimmed = pixels[i] * 0.9;
        pixels[i] = pow(dimmed, 2);
    }
}
