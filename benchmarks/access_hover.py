"""Times the hover on an access after a run, with its picture, beside the ordinary hover on the same name.

Usage: python -m benchmarks.access_hover [--kernels N]
"""

import argparse
import re
import statistics
import tempfile
from pathlib import Path

from benchmarks.ide_client import CAPABILITIES, Client
from benchmarks.ide_latency import timed

_SAMPLES = 600
_KERNEL = """
__global__ void transpose{0}(const float *in, float *out) {{
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
    __syncthreads();
    out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}}
cudaError_t run{0}(float *a, float *b) {{
    transpose{0}<<<1, dim3(32, 32)>>>(a, b);
    return cudaGetLastError();
}}
"""


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--kernels", type=int, default=50)
    text = "".join(map(_KERNEL.format, range(parser.parse_args().kernels)))
    offsets = [found.start() for found in re.finditer(r"\b(?:tile|in|out)\[thread", text)]
    with tempfile.TemporaryDirectory() as folder, Client() as plain, Client() as after_run:
        capabilities = CAPABILITIES | {"experimental": {"markdownImages": True}}
        # With no rule that needs one, the first server makes no run.
        uri = plain.start(folder, capabilities, select="sizeof-mismatch").open(Path(folder, "a.cu"), text)
        after_run.start(folder, capabilities).open(Path(folder, "a.cu"), text)
        after_run.wait_for_pull(uri, lambda found: any(each["code"] == "bank-conflict" for each in found))
        for offset in offsets:
            for client in (plain, after_run):
                shown = client.request("textDocument/hover", client.at(uri, offset))["contents"]["value"]
                assert ("image/svg" in shown) == (client is after_run)
        rounds = [
            [timed(client, "hover", uri, offsets[sample % len(offsets)]) for client in (plain, after_run)]
            for sample in range(_SAMPLES)
        ]
    ordinary, counted = (1000 * statistics.median(column) for column in zip(*rounds, strict=True))
    ratio = counted / ordinary
    print(f"median: {ordinary:.2f} ms ordinary, {counted:.2f} ms with a picture, {ratio:.2f} times")


if __name__ == "__main__":
    main()
