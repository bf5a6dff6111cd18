"""How the threads of a block work together: barriers, warp intrinsics and CUB's collectives."""

import re

from cuda_ls.cuda.archs import Arch

FIRST_WITH_INDEPENDENT_THREADS = Arch(7, 0)
"""From here on a warp's lanes need not keep in step, and a barrier waits for no thread that has returned."""

NAMESPACE = "cooperative_groups"
GROUP_ALGORITHMS = frozenset({"reduce", "inclusive_scan", "exclusive_scan"})
"""Their first argument is the group that takes part."""

BLOCK_BARRIERS = frozenset({"__syncthreads", "__syncthreads_count", "__syncthreads_and", "__syncthreads_or"})
SHUFFLES = frozenset({"__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"})
MASKED = SHUFFLES | {
    "__syncwarp",
    *(f"__{name}_sync" for name in ("all", "any", "ballot", "match_any", "match_all")),
    *(f"__reduce_{name}_sync" for name in ("add", "min", "max", "and", "or", "xor")),
}
"""Their first argument names the lanes that take part."""

COLLECTIVES = frozenset(
    f"Block{name}"
    for name in (
        "Reduce",
        "Scan",
        "Discontinuity",
        "AdjacentDifference",
        "Exchange",
        "MergeSort",
        "Histogram",
        "RadixSort",
    )
)

_PLAIN_BUILTIN = re.compile(
    r"__(?!.*(?:sync|bar|pipeline|wait|fence|nanosleep))|curand|make_|tex|surf|cuC|l*round"
)


def may_synchronise(name: str) -> bool:
    """Of a device function whose body we cannot see."""
    return not _PLAIN_BUILTIN.match(name) and name not in ("isnan", "isinf", "isfinite", "sincos", "sincosf")
