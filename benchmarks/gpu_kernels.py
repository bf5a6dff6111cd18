"""Generates kernels whose integers CUDA defines: no signed overflow, no race, no read of an idle lane.

A kernel is a row of independent parts. Each has a row of `results`, so a difference names its cause.
"""

import math
import random
from typing import NamedTuple

HEADER = """#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
typedef unsigned long long u64;
"""

_BLOCKS = [(x, 1, 1) for x in (1, 32, 33, 72, 127)]
_BLOCKS += [(6, 4, 1), (16, 3, 1), (7, 11, 1), (3, 32, 1), (5, 3, 3), (4, 5, 2), (1, 2, 40)]
_GRIDS = [(1, 1, 1), (3, 1, 1), (2, 3, 1), (1, 2, 2), (2, 2, 2)]
_SMALL = ["bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned"]
_TYPES = [*_SMALL, "long long", "u64"]
_WORDS = ["int", "unsigned", "long long", "u64"]
_VARIABLES = "abcd"
_GEOMETRY = [f"{name}.{axis}" for name in ("threadIdx", "blockIdx", "blockDim", "gridDim") for axis in "xyz"]
_LITERALS = ["0", "1", "3", "-1", "-7", "31", "255", "1000"]
_LITERALS += ["5u", "0x80000000", "0x7fffffff", "-5ll", "~0ull", "0x123456789abll"]

# Each `@` is an operand of any type, and `<+|->` is a choice.
_OPERATIONS = [
    "((short)@ <+|-|*> (signed char)@)",
    "((long long)(int)@ <+|-|*> (int)@)",
    "((unsigned)@ <+|-|*> (short)@)",
    "((u64)@ <+|-|*> @)",
    "(@ </|%> ((@ & 63) + 1))",
    "(@ </|%> (-2 - (int)(@ & 63)))",
    "((u64)@ </|%> ((u64)@ BAR 1))",
    "(@ <&|BAR|^> @)",
    "(@ <==|!=|LT|GT|LT=|GT=|&&|BARBAR> @)",
    "(@ GTGT (@ & 31))",
    "((<long long|u64>)@ GTGT (@ & 63))",
    "((unsigned)@ LTLT (@ & 31))",
    "((u64)@ LTLT (@ & 63))",
    "(@ & 1 ? @ : @)",
    "(<~|!>@)",
    "(-(<short|unsigned|u64>)@)",
    f"((<{'|'.join(_TYPES)}>)@)",
    *(f"<min|max>(({word})@, ({word})@)" for word in _WORDS),
]
_BIT_COUNTS = ["<__popc|__clz|__ffs|__brev>((unsigned)@)", "<__popcll|__clzll|__ffsll|__brevll>((u64)@)"]
_RARE = [
    "<__umulhi|__umul24>((unsigned)@, (unsigned)@)",
    "<__mulhi|__mul24>((int)@, (int)@)",
    "__umul64hi((u64)@, (u64)@)",
    "abs((short)@)",
    "__byte_perm((unsigned)@, (unsigned)@, (unsigned)@ & 0x7777)",
    "<__funnelshift_l|__funnelshift_r>((unsigned)@, (unsigned)@, (unsigned)@)",
    "min((int)@, (unsigned)@)",
]
_SHUFFLE_SOURCES = {
    "shfl": "(lane & -width) + by % width",
    "shfl_up": "lane % width >= by ? lane - by : lane",
    "shfl_down": "lane % width + by < width ? lane + by : lane",
    "shfl_xor": "(lane ^ by) < (lane & -width) + width ? lane ^ by : lane",
}
_VOTES = [
    "<__ballot_sync|__any_sync|__all_sync>(mask, <@ & 1|lane != 5|(@ & 15) == 0>)",
    "__match_any_sync(mask, (<int|u64>)@ & <1|7|0x300000001>)",
    "__match_all_sync(mask, (unsigned)<lane / 16|rank / 32>, &flag); h = h * 31 + (flag != 0)",
    "<__reduce_add_sync|__reduce_min_sync|__reduce_max_sync>(mask, (<short|unsigned>)@ + 0)",
    "<__reduce_and_sync|__reduce_or_sync|__reduce_xor_sync>(mask, (unsigned)@)",
]
_TILE_OPERATIONS = [
    "tile.<thread_rank|size|meta_group_rank|meta_group_size>()",
    "tile.<shfl|shfl_up|shfl_down|shfl_xor>((<int|u64>)@, <0|1|2|5> % tile.size())",
    "tile.<ballot|any|all>(@ & 1)",
    "tile.match_any((int)@ & 3)",
    "cg::reduce(tile, (unsigned)@, cg::<plus|less|greater|bit_xor|bit_or>LTunsignedGT())",
    "cg::<inclusive_scan|exclusive_scan>(tile, (unsigned)@)",
    "cg::this_thread_block().<thread_rank()|size()|group_index().y|thread_index().z>",
]


class Kernel(NamedTuple):
    seed: int
    text: str
    """A namespace `k<seed>` with `results` and `launch`."""
    parts: list[tuple[str, str]]
    """The kind and the code of each."""
    threads: int


def generate(seed: int) -> Kernel:
    return _Generator(seed).kernel()


class _Generator:
    def __init__(self, seed: int) -> None:
        self.seed, self.rng = seed, random.Random(seed)
        self.block, self.grid = self.rng.choice(_BLOCKS), self.rng.choice(_GRIDS)
        self.size = math.prod(self.block)

    def kernel(self) -> Kernel:
        makers = [
            self.geometry,
            self.arithmetic,
            self.bit_counts,
            self.rare_intrinsic,
            self.branches,
            self.shared,
            self.shuffle,
            self.shuffle,
            self.vote,
            self.block_vote,
            self.shared_atomic,
            self.global_atomic,
            self.tile,
        ]
        parts = [(make.__name__, self.variables() + make()) for make in makers]
        threads = self.size * math.prod(self.grid)
        body = "".join(
            f"{{\nu64 h = 0, *row = results[{number}];\n{code}\n"
            + ("}\n" if kind == "global_atomic" else "row[id] = h;\n}\n")
            for number, (kind, code) in enumerate(parts)
        )
        text = f"""namespace k{self.seed} {{
__device__ u64 results[{len(parts)}][{threads}];
__global__ void kernel() {{
const int rank = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z), lane = rank % 32;
const int id = rank + {self.size} * (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z));
const unsigned live = rank / 32 < {self.size // 32} ? ~0u : {(1 << self.size % 32) - 1}u;
{body}}}
void launch() {{ kernel<<<dim3{self.grid}, dim3{self.block}>>>(); }}
}}
"""
        return Kernel(self.seed, text, parts, threads)

    def fill(self, pattern: str, depth: int = 1) -> str:
        """Makes the choices of a pattern, and puts in its operands."""
        head, *choices = pattern.split("<")
        for piece in choices:
            options, rest = piece.split(">")
            head += self.rng.choice(options.split("|")) + rest
        head, *pieces = head.replace("BAR", "|").replace("LT", "<").replace("GT", ">").split("@")
        return head + "".join(self.expression(depth) + piece for piece in pieces)

    def expression(self, depth: int) -> str:
        if depth and self.rng.random() < 0.8:
            return self.fill(self.rng.choice(_OPERATIONS), depth - 1)
        if self.rng.random() < 0.75:
            return self.rng.choice(_VARIABLES)
        return f"({self.rng.choice([*_LITERALS, *_LITERALS, *_GEOMETRY])})"

    def variables(self) -> str:
        """Some are the same in all threads, since the machine holds those differently."""
        lines = []
        for name in _VARIABLES:
            source, kind = self.rng.choice(["id", "id", "id", "id / 8", "1"]), self.rng.choice(_TYPES[1:])
            scrambled = f"({source} + 1) * {self.rng.getrandbits(64)}ull >> {self.rng.choice([0, 0, 17, 58])}"
            lines.append(f"{kind} {name} = {scrambled};\n")
        return "".join(lines)

    def hashed(self, patterns: list[str], count: int, depth: int = 1) -> str:
        chosen = (self.fill(self.rng.choice(patterns), depth) for _ in range(count))
        return "".join(f"h = h * 31 + {each};\n" for each in chosen)

    def geometry(self) -> str:
        return "".join(f"h = h * 31 + {each};\n" for each in [*_GEOMETRY, "warpSize"])

    def arithmetic(self) -> str:
        return self.hashed(_OPERATIONS, 6, depth=2)

    def bit_counts(self) -> str:
        return self.hashed(_BIT_COUNTS, 3)

    def rare_intrinsic(self) -> str:
        return self.hashed(_RARE, 1)

    def branches(self) -> str:
        statements = self.statements(3, False)
        return f"unsigned own[4] = {{1, 2}};\n{statements}h += own[0] + own[3] + (u64)a + b + c + d;"

    def statements(self, depth: int, in_loop: bool) -> str:
        return "".join(self.statement(depth, in_loop) + "\n" for _ in range(self.rng.randint(1, 3)))

    def statement(self, depth: int, in_loop: bool) -> str:
        simple = [
            "<a|b|c|d> <=|^=|&=> @;",
            "<a|b|c|d> <+=|-=|*=> (u64)@;",
            "own[@ & 3] += (unsigned)@;",
            "h = h * 31 + own[@ & 3];",
        ]
        if not depth or self.rng.random() < 0.25:
            jumps = ["if (@ & 2) <break|continue>;"] * 2 * in_loop
            return self.fill(self.rng.choice(simple + jumps)) + " h += h / 4 + 1;"
        i, kind = f"i{depth}", self.rng.choice(["if", "for", "do", "switch"])
        test, inner = self.expression(1), self.statements(depth - 1, in_loop or kind in ("for", "do"))
        if kind == "for":
            return f"for (int {i} = {test} & 3; {i} < 3; {i}++) {{\n{inner}}}"
        if kind == "do":
            return f"{{ int {i} = 0; do {{\n{inner}}} while (++{i} < 3 && {test} & 1); }}"
        other = self.statements(depth - 1, in_loop)
        if kind == "if":
            return f"if ({test} & 4) {{\n{inner}}} else {{\n{other}}}"
        cases = f"case 0: h++;\ncase 2: {{\n{inner}}} break;\ndefault: {{\n{other}}}\ncase 1: h ^= 5;"
        return f"switch ({test} & 3) {{\n{cases}\n}}"

    def shared(self) -> str:
        """Written in one width and read in another."""
        wide, narrow = self.rng.choice(_WORDS), self.rng.choice(_TYPES[1:5])
        view = self.rng.choice(["s", "s", "((unsigned char *)s)"])
        return self.fill(f"""__shared__ <{wide}|{narrow}> s[{self.size}];
for (int round = 0; round LT <1|2|3>; round++) {{
s[(rank + <0|1|13>) % {self.size}] = @;
__syncthreads();
if (@ & 1) a = {view}[(unsigned)@ % {self.size}]; else b ^= s[{self.size - 1} - rank];
h = h * 31 + a + b;
__syncthreads();
}}""")

    def under_mask(self, code: str) -> str:
        """For all the lanes of a warp, or for those on either side of a branch."""
        test = self.fill("<true|true|lane LT 16|lane % 3 == 0|(@ & 3) != 0>")
        return f"""const bool test = {test};
const unsigned chosen = __ballot_sync(live, test);
if (test) {{ const unsigned mask = chosen;\n{code}}}
else {{ const unsigned mask = live & ~chosen;\nh = 1; {code}}}"""

    def shuffle(self) -> str:
        name, source = self.rng.choice(sorted(_SHUFFLE_SOURCES.items()))
        setup = self.fill("const int width = <2|4|8|16|32|32>, by = <0|1|2|3|7|16|31|(int)(@ & 31)>;")
        value = self.fill("(<int|unsigned|long long|u64>)@")
        # The machine may forget what a lane reads from itself, which must not hide what the others read.
        only_others = self.rng.choice(["", "source != lane && "])
        return self.under_mask(f"""{setup}
const int source = {source};
const auto got = __{name}_sync(mask, {value}, by, width);
if ({only_others}mask >> source & 1) h += got;
""")

    def vote(self) -> str:
        return "int flag;\n" + self.under_mask(self.hashed(_VOTES, 1))

    def block_vote(self) -> str:
        return self.hashed(["__syncthreads_<count|and|or>(<@ & 1|rank != 40|id == 3>)"], 2)

    def shared_atomic(self) -> str:
        """Only what is left at the end is the same in every order."""
        kind = self.rng.choice(["int", "unsigned", "u64"])
        names = "Add|Min|Max|And|Or|Xor" + "|Sub" * (kind != "u64")
        update = f"atomic<{names}>(&cells[@ & 3], ({kind})@)"
        if kind == "unsigned" and self.rng.random() < 0.4:
            update = "atomic<Inc|Dec>(&cells[@ & 3], 9u)"
        return self.fill(f"""__shared__ {kind} cells[4];
for (int i = rank; i LT 4; i += {self.size}) cells[i] = i * 0x5a5a5a5u;
__syncthreads();
if (@ & 3) {update};
__syncthreads();
h = cells[rank & 3];""")

    def global_atomic(self) -> str:
        return self.fill(
            f"if (@ & 3) atomic<Add|Add|Max|Or|Xor>(row + (unsigned)@ % {min(self.size, 5)}, (u64)@);"
        )

    def tile(self) -> str:
        width = self.rng.choice([each for each in (1, 2, 4, 8, 16, 32) if self.size % each == 0][-3:])
        declaration = f"auto tile = cg::tiled_partition<{width}>(cg::this_thread_block());\n"
        return declaration + self.hashed(_TILE_OPERATIONS, 1)
