"""Small kernels with a launch, and what a run counts in them."""

from tests.support import check_text

TRANSPOSE = """\
__global__ void transpose(const float *in, float *out, int n) {
    __shared__ float tile[32][32];
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    tile[threadIdx.y][threadIdx.x] = in[y * n + x];
    __syncthreads();
    x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
    out[y * n + x] = tile[threadIdx.x][threadIdx.y];
}

cudaError_t run(const float *in, float *out) {
    transpose<<<dim3(32, 32), dim3(32, 32)>>>(in, out, 1024);
    return cudaGetLastError();
}
"""


def launched(body, launch="<<<4, 256>>>", before="", n="256"):
    return f"""{before}
__global__ void k(float *a, float *b, const int *c, int n) {{
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    {body}
}}
cudaError_t run(float *a, float *b, const int *c, int n) {{
    k{launch}(a, b, c, {n});
    return cudaGetLastError();
}}
"""


def counts_of(folder, code):
    (run,) = check_text(folder, code)[1].runs
    return run.counted


def access(counts, text, verb="read"):
    (found,) = (each for each in counts.profile.traffic if (each.text, each.verb) == (text, verb))
    return found
