"""What the C and C++ libraries, Thrust and PyTorch do, as far as memory and streams go."""

import re

HOST_ACCESSES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("fread", "fill", "iota", "generate", "generate_n", "bzero", "strcpy"), ("write",)),
    **dict.fromkeys(("sort", "stable_sort", "reverse", "qsort"), ("update",)),
    **dict.fromkeys(
        """fwrite accumulate count count_if find find_if max_element min_element minmax_element all_of any_of
        none_of is_sorted strlen""".split(),  # noqa: SIM905
        ("read",),
    ),
    **dict.fromkeys(("memcmp", "strcmp"), ("read", "read")),
    **dict.fromkeys(("equal", "inner_product", "mismatch"), ("read", "", "read")),
    **dict.fromkeys(("copy", "partial_sum"), ("read", "", "write")),
    "transform": ("read",),
}
"""By argument, what the CPU does with the memory. These keep no pointer and never wait for the device."""

TAKE_NO_RANGE = frozenset(
    {"fread", "fwrite", "generate_n", "bzero", "qsort", "strcpy", "strlen", "strcmp", "memcmp"}
)
"""Of those, the ones that do not start with the two ends of a range."""

CLOCKS = frozenset({"now", "clock", "gettimeofday", "clock_gettime", "omp_get_wtime", "MPI_Wtime"})
SYSTEM_CALLS = frozenset(
    """open close read write lseek dup dup2 fileno tmpfile fseek ftell rewind fgets fputc fscanf
    sscanf scanf sprintf snprintf putchar drand48 random srandom strcat strncpy count duration duration_cast
    setprecision setw""".split()  # noqa: SIM905
).union(HOST_ACCESSES, CLOCKS)
"""Functions of the system's libraries. They never wait for the device."""
_HOST_ONLY = frozenset(
    """rand srand drand48 exit fprintf sprintf snprintf puts putchar scanf fopen fclose fread fwrite time
    calloc realloc atoi atof strlen strcmp strcpy qsort cudaMemcpy cudaMemset cudaMemcpyToSymbol
    cudaMallocManaged cudaMallocHost cudaStreamSynchronize""".split()  # noqa: SIM905
)
_HOST_ONLY_IN_STD = frozenset(
    "cout cerr vector string map set sort stable_sort accumulate mt19937 random_device".split()  # noqa: SIM905
)

THRUST_ALGORITHM = re.compile(
    r"""(?:stable_)?(?:sort|partition)|reduce|transform|(?:in|ex)clusive_scan|fill|copy|sequence|for_each|count
    |unique|remove|replace|gather|scatter|tabulate|generate|m(?:in|ax|inmax)_element|(?:low|upp)er_bound|merge
    |inner_product|find|adjacent_difference|reverse|uninitialized_|a(?:ll|ny)_of|equal(?:_range)?$|shuffle""",
    re.VERBOSE,
)
"""Matches at the start of a name."""
REDUCTION = re.compile(r"(?i)reduce|scan|accumulate")
"""Is found in the names of the functions of the standard library, Thrust and CUB that combine many values."""
MAXIMUM_FUNCTORS = frozenset({"maximum", "Max"})
"""Of Thrust and CUB."""
DEFAULT_POLICIES = frozenset({"thrust::device", "thrust::cuda::par", "thrust::cuda::par_nosync"})
DEFAULT_POLICY = "thrust::device"
CEILING_DIVISIONS = frozenset({"ceil_div", "ceilDiv", "DivideAndRoundUp", "ATenCeilDiv", "THCCeilDiv"})
MAKES_GRID = re.compile(
    r"(?i)grid_?(?:size|dim|for)|(?:get|n|num)_?blocks$|ceil_?div|div_?(?:up|ceil|round_?up)"
)
"""By custom, such a function rounds a count up to whole blocks."""
ENFORCES = re.compile(
    r"(?:\w+_)?(?:CHECK|ASSERT|ASSERTM|ENFORCE|EXPECTS|REQUIRE)(?:_(LE|LT|GE|GT|EQ|NE|VALUE))?"
)
"""A macro that lets the program go on only if its condition holds."""
THROWS = frozenset({"AT_ERROR", "C10_THROW_ERROR", "TORCH_FAIL", "AT_INDEX_ERROR"})
CHECKING_MACRO = re.compile(r"CHECK|CHK|ASSERT|EXPECT|REQUIRE|ENFORCE|VERIFY|SAFE|CALL|TRY|ERR")
"""By custom, a macro with this in its name evaluates its first argument at once, on the host."""
NEVER_ASKS_LAST_ERROR = re.compile(
    r"(?:STD_)?TORCH_|AT_(?!.*LAUNCH)|C10_CUDA_CHECK$|(?:ASSERT|EXPECT)_[A-Z]+$"
)
"""Macros of PyTorch and GoogleTest that look at their arguments alone."""
COMPARISON_OF_SUFFIX = {"LE": "<=", "LT": "<", "GE": ">=", "GT": ">", "EQ": "==", "NE": "!="}

STREAM_TYPES = frozenset({"cudaStream_t", "CUstream", "CUDAStream", "cuda_stream_view", "stream_ref"})
DEVICE_GUARD = re.compile(r"(?:Optional)?(?:CUDA|Device|CUDAStream)Guard")
SETS_DEVICE = re.compile(r"(?i).*(?:set_?device|guard).*")
ASKS_CURRENT_DEVICE = frozenset(
    {"getCurrentCUDAStream", "getCurrentDeviceProperties", "current_device", "getCurrentCUDABlasHandle"}
)
EMPTY_TENSORS = frozenset({"empty", "empty_like", "new_empty", "empty_strided"})
NEW_TENSORS = EMPTY_TENSORS | {
    f"{before}{name}{after}"
    for name in ("zeros", "ones", "full")
    for before, after in (("", ""), ("new_", ""), ("", "_like"))
}
TENSOR_COPIES = frozenset({"contiguous", "to", "clone", "cuda", "cpu", "toType", "type_as"})
"""Methods that may give a tensor with memory of its own."""
TENSOR_QUERIES = re.compile(
    r"is_\w+|dim|ndimension|strides?|(?:scalar_|d)?type|options|(?:get_)?device|defined"
)
DATA_POINTERS = frozenset({"data_ptr", "data", "const_data_ptr", "mutable_data_ptr"})


def is_host_only(scope: str, name: str) -> bool:
    """Device code cannot use this name of the C or C++ library or of the CUDA runtime."""
    return (scope in ("", "std") and name in _HOST_ONLY) or (scope == "std" and name in _HOST_ONLY_IN_STD)
