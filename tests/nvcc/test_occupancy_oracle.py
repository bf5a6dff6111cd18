"""Occupancy against the toolkit's own calculator, `cuda_occupancy.h`.

The header takes a device's sizes as input, so those come from our table. What it holds itself is the rounding,
the partitions, the blocks on a multiprocessor, and which sizes of shared memory each arch can have.
"""

import itertools
import subprocess

from cuda_ls.cuda.archs import CAPABILITIES, KIB, Arch
from cuda_ls.cuda.occupancy import MULTIPROCESSORS, occupancy

ORACLE = r"""
#include <cstdio>
#include <cuda_occupancy.h>

int main() {
    cudaOccDeviceProp device;
    cudaOccFuncAttributes kernel;
    cudaOccDeviceState state;
    device.maxThreadsPerBlock = kernel.maxThreadsPerBlock = 1024;
    device.warpSize = 32;
    device.numSms = kernel.numBlockBarriers = 1;
    device.sharedMemPerBlock = 48 * 1024;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    int threads;
    while (scanf("%d %d %d %d %d %zu %zu %d %zu %zu %d", &device.computeMajor, &device.computeMinor,
                 &device.maxThreadsPerMultiprocessor, &device.regsPerMultiprocessor, &device.regsPerBlock,
                 &device.sharedMemPerMultiprocessor, &device.sharedMemPerBlockOptin, &threads,
                 &kernel.sharedSizeBytes, &kernel.maxDynamicSharedSizeBytes, &kernel.numRegs) == 11) {
        device.reservedSharedMemPerBlock = device.computeMajor >= 8 ? 1024 : 0;
        cudaOccResult result = {};
        int status = cudaOccMaxActiveBlocksPerMultiprocessor(
            &result, &device, &kernel, &state, threads, kernel.maxDynamicSharedSizeBytes);
        printf("%d %d %u\n", status, result.activeBlocksPerMultiprocessor, result.limitingFactors);
    }
}
"""
UNKNOWN_DEVICE = 2
BITS = {"warps": 1, "registers": 2, "shared memory": 4, "blocks": 8}
THREADS = (1, 32, 33, 64, 96, 128, 160, 200, 256, 288, 384, 512, 640, 768, 800, 992, 1024, 1025)
STATIC = (0, 1, 3073, 16384, 49152)
REGISTERS = (0, 8, 17, 32, 33, 40, 64, 65, 73, 96, 128, 168, 200, 255, 256, 257)


def test_it_equals_the_toolkits_calculator(nvcc, tmp_path):
    built = nvcc(ORACLE, "-x", "c++", "-cudart", "none", "-nodlink", "-o", "oracle")
    assert built.returncode == 0, built.stderr
    compared = set()
    for arch, unit in MULTIPROCESSORS.items():
        dynamic = (0, 6300, 33000, arch.max_shared - 1, arch.max_shared)
        launches = list(itertools.product(THREADS, STATIC, dynamic, REGISTERS))
        device = f"{arch.major} {arch.minor} {unit.threads} {unit.registers} {unit.registers_per_block} {unit.shared_kib * KIB} {arch.max_shared}"
        lines = "".join(f"{device} {' '.join(map(str, launch))}\n" for launch in launches)
        output = subprocess.run(
            [tmp_path / "oracle"], input=lines, capture_output=True, text=True, check=True
        )
        for launch, line in zip(launches, output.stdout.splitlines(), strict=True):
            status, blocks, factors = map(int, line.split())
            if status == UNKNOWN_DEVICE:
                continue
            compared.add(arch)
            ours = occupancy(arch, *launch)
            limits = sum(BITS[name] for name in ours.limited_by)
            assert (0, ours.blocks, limits) == (status, blocks, factors & 15), (arch, launch)
    assert compared >= {arch for arch in CAPABILITIES if Arch(3, 0) <= arch <= Arch(9, 0)}
    print(f"{len(compared)} archs, {len(launches)} launches each")
