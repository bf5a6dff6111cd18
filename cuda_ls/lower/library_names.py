"""What is known of the libraries' functions and classes that the prelude does not declare."""

import re

from cuda_ls.cuda.host_library import SYSTEM_CALLS
from cuda_ls.cuda.statuses import FAMILY_OF_DESCRIBER
from cuda_ls.sema.types import Type

NAMESPACES = frozenset({"std", "thrust", "cub", "cuda", "nvcuda", "cooperative_groups", "at", "c10", "torch"})
_READING_ALGORITHMS = frozenset(
    {"accumulate", "count", "count_if", "inner_product", "equal", "all_of", "any_of"}
)
_READERS = frozenset(
    """printf fprintf vprintf vfprintf puts fputs putchar putc fputc perror fflush fwrite fopen fclose fseek
    ftell rewind feof ferror fgetc getc getchar strcmp strncmp strcasecmp strncasecmp strlen strchr strrchr
    strstr memcmp getenv setenv strerror system srand srandom srand48 sleep usleep setw setprecision setfill
    isdigit isalpha isspace isprint tolower toupper access remove mkdir va_start va_end cudaGetErrorName
    getLastCudaError findCudaDevice checkCmdLineFlag getCmdLineArgumentInt getCmdLineArgumentFloat
    """.split()  # noqa: SIM905
).union(FAMILY_OF_DESCRIBER)
_C_FUNCTIONS = SYSTEM_CALLS.union(
    """time strtok strdup getopt getopt_long stat memchr vsnprintf vsprintf glob globfree opendir readdir
    closedir gethostname""".split()  # noqa: SIM905
)
_C_LIBRARIES = re.compile(r"__|(?:gl|glu|glut|glew|glfw|egl|vk|nvtx|nvml|sdk)[A-Z]|MPI_|omp_")
_CLASSES = frozenset(
    """ifstream ofstream fstream istream ostream stringstream istringstream ostringstream map unordered_map
    set unordered_set list deque queue stack priority_queue mt19937""".split()  # noqa: SIM905
)


def only_reads_arguments(function: str) -> bool:
    """It writes nothing that the program can see."""
    return function in _READERS


def may_wait(qualified: str) -> bool:
    """For the device. Only the C and C++ libraries are known not to."""
    name = qualified.rpartition("::")[2]
    is_standard = qualified.startswith("std::") or (name in _C_FUNCTIONS and "thrust::" not in qualified)
    return not (is_standard or name in _READERS)


def is_reading_algorithm(name: str) -> bool:
    """It leaves its ranges as they are, and gives no iterator into them."""
    return name in _READING_ALGORITHMS


def is_c_function(name: str) -> bool:
    """It is a library's, and takes no references."""
    return name in _C_FUNCTIONS or bool(_C_LIBRARIES.match(name))


def is_library_class(type: Type) -> bool:
    """Of one that is unseen."""
    namespace = type.spelled.expanded.partition("::")[0].strip() if type.spelled else ""
    return type.name in _CLASSES or namespace in NAMESPACES
