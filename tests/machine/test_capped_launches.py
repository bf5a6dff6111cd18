"""Where the host caps a grid or a block, the rounds that take the rest are run too."""

import pytest

from tests.machine.programs import finds, is_silent

ROWS = """__global__ void k(float *a, int rows, int width) {
    __shared__ float s[1024];
    int t = threadIdx.x;
    for (int row = blockIdx.x; row < rows; row += gridDim.x)
        for (int start = 0; start < width; start += blockDim.x) {
            «s[t]» = a[row * width + start + t];
            __syncthreads();
            a[row * width + start + t] = s[0];
            %s
        }
}
void run(float *a, int n) { %s; }
"""
LAUNCHES = ["k<<<min(n, 4096), 256>>>(a, n, 256)", "k<<<1, std::min(n, 1024)>>>(a, 1, n)"]


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_second_round_races_with_the_first(tmp_path, launch):
    finds(tmp_path, "missing-barrier", ROWS % ("", launch), "in the previous round")
    is_silent(tmp_path, (ROWS % ("__syncthreads();", launch)).replace("«s[t]»", "s[t]"))
