"""Programs whose memory accesses are worth counting: generated ones, and three well-known series."""

import random
from pathlib import Path

_TYPES = ("char", "short", "float", "float", "float", "double", "float2", "float4", "float4")
_BLOCKS = ((32, 1), (48, 1), (128, 1), (256, 1), (8, 8), (16, 16), (32, 8), (4, 32))
_TILE = 1_024
_KERNELS_PER_PROGRAM = 10
_MAIN = """
int main() {{
    char *a, *b, *c;
    cudaMalloc(&a, 1 << 24); cudaMalloc(&b, 1 << 24); cudaMalloc(&c, 1 << 24);
    cudaMemset(a, 0, 1 << 24); cudaMemset(b, 0, 1 << 24); cudaMemset(c, 0, 1 << 24);
    {}
    return cudaDeviceSynchronize();
}}
"""


def _index(dice: random.Random) -> str:
    small, stride = dice.choice((2, 4, 8, 16)), dice.choice((1, 2, 3, 4, 5, 8, 12, 16, 17, 32, 33))
    index = dice.choice(
        [
            f"t * {stride}",
            f"t * {stride} + {dice.randrange(1, 9)}",
            f"t / {small} * {stride}",
            f"t % {small} * {stride}",
            f"t % {small} * {dice.choice((16, 32, 33))} + t / {small}",
            f"(t * {stride}) ^ (t / {small})",
            f"threadIdx.x * {dice.choice((16, 17, 32, 33))} + threadIdx.y",
            f"t * t + {stride} * t",
            f"{_TILE - 1} - t",
        ]
    )
    return f"({index}) % {_TILE}"


def _guard(dice: random.Random) -> str:
    part = dice.choice((2, 3, 4, 8))
    return dice.choice(
        ["true"] * 4 + [f"t % {part} == 0", f"t % 32 < {dice.randrange(1, 32)}", f"t / {part} % 2 == 1"]
    )


def _copy(dice: random.Random, offset: str) -> str:
    """Through shared memory. Threads that meet at an element all write one value to it."""
    guard = _guard(dice)
    return f"""int i = {_index(dice)};
        if ({guard}) tile[i] = in[{offset} + i];
        __syncthreads();
        if ({guard}) out[{offset} + i] = tile[i];
        __syncthreads();"""


def _kernel(seed: int) -> tuple[str, str]:
    """Its definition and its launch."""
    dice = random.Random(seed)
    type, block, rounds = dice.choice(_TYPES), dice.choice(_BLOCKS), dice.choice((0, 0, 3, 40))
    definition = f"""
__global__ void pattern{seed}(const {type} *in, {type} *out, int rounds) {{
    __shared__ {type} tile[{_TILE}];
    int t = threadIdx.y * blockDim.x + threadIdx.x, start = blockIdx.x * (rounds + 1) * {_TILE};
    {{
        {_copy(dice, "start")}
    }}
    for (int round = 1; round <= rounds; round++) {{
        {_copy(dice, f"start + round * {_TILE}")}
    }}
}}"""
    launch = f"pattern{seed}<<<{dice.choice((1, 4, 20))}, dim3{block}>>>(({type} *)a, ({type} *)b, {rounds});"
    return definition, launch


def _program(head: str, launches: list[str]) -> str:
    return head + _MAIN.format("\n    ".join(launches))


def generated(seeds: range) -> list[str]:
    groups = [seeds[at : at + _KERNELS_PER_PROGRAM] for at in range(0, len(seeds), _KERNELS_PER_PROGRAM)]
    kernels = [list(map(_kernel, group)) for group in groups]
    return [_program("".join(text for text, _ in own), [launch for _, launch in own]) for own in kernels]


def _sgemm(checkout: Path) -> list[str]:
    steps = [
        ("sgemm_naive", 16, 16, "dim3(32, 32)"),
        ("sgemm_global_mem_coalesce<32>", 16, 16, 1024),
        ("sgemm_shared_mem_block<32>", 16, 16, 1024),
        ("sgemm1DBlocktiling<64, 64, 8, 8>", 8, 8, 512),
        ("sgemm2DBlocktiling<128, 128, 8, 8, 8>", 4, 4, 256),
        ("sgemmVectorize<128, 128, 8, 8, 8>", 4, 4, 256),
        ("sgemmResolveBankConflicts<128, 128, 8, 8, 8>", 4, 4, 256),
        ("sgemmResolveBankExtraCol<128, 128, 8, 8, 8>", 4, 4, 256),
        ("sgemmAutotuned<128, 128, 16, 8, 8>", 4, 4, 256),
        ("sgemmWarptiling<128, 128, 16, 64, 64, 4, 8, 4, 128>", 4, 4, 128),
    ]
    arguments = "512, 512, 512, 1.0f, (float *)a, (float *)b, 1.0f, (float *)c"
    return [
        _program(
            f'#include "{next(checkout.glob(f"src/kernels/{step}_*.cuh"))}"',
            [f"{kernel}<<<dim3({x}, {y}), {block}>>>({arguments});"],
        )
        for step, (kernel, x, y, block) in enumerate(steps, 1)
    ]


def _transposes(checkout: Path) -> str:
    kinds = ("Naive", "Coalesced", "NoBankConflicts", "Diagonal", "FineGrained", "CoarseGrained")
    source = checkout / "Samples/6_Performance/transpose/transpose.cu"
    return _program(
        f'#define main sample_main\n#include "{source}"\n#undef main',
        [
            f"{kernel}<<<dim3(32, 32), dim3(TILE_DIM, BLOCK_ROWS)>>>((float *)b, (float *)a, 1024, 1024);"
            for kernel in ("copy", "copySharedMem", *(f"transpose{kind}" for kind in kinds))
        ],
    )


def _reductions(checkout: Path) -> str:
    rests = ["", "", "", "", ", 256", ", 256", ", 256, true", ", 256, true"]
    return _program(
        f'#include "{checkout / "Samples/2_Concepts_and_Techniques/reduction/reduction_kernel.cu"}"\n'
        'extern "C" bool isPow2(unsigned x) { return !(x & (x - 1)); }',
        [
            f"reduce{step}<float{rest}><<<{(1024, 512, 64)[step // 3]}, 256, 1024>>>"
            "((float *)a, (float *)b, 1 << 18);"
            for step, rest in enumerate(rests)
        ],
    )


def series(projects: Path) -> list[str]:
    """The folder holds checkouts of siboehm/SGEMM_CUDA and NVIDIA/cuda-samples."""
    samples = projects / "cuda-samples"
    return [*_sgemm(projects / "SGEMM_CUDA"), _transposes(samples), _reductions(samples)]
