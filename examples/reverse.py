import cupy as cp

TILE = 256

source = f"""
extern "C" __global__ void reverse(float *x)
{{
    __shared__ float tile[{TILE}];
    tile[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}}
"""
reverse = cp.RawKernel(source, "reverse")

x = cp.linspace(0, 1, TILE)
reverse((1,), (TILE,), (x,))
print(x[:4])
