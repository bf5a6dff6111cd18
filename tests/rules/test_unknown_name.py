import pytest

from cuda_ls.analysis.text.spelling import is_near, listed_near_misses, near_misses
from cuda_ls.cuda.declared_names import CUDA, SYSTEM, sections
from tests.support import Case, check_text, verify

MISSING = '#include "missing.h"\n'
POINT = "struct Base { int weight; }; struct Point : Base { float height; int count() const; };\n"


def case(statements, before="", **expected):
    return Case(f"{before}\n__global__ void k(float *data, int length) {{ {statements} }}\n", **expected)


@pytest.mark.parametrize("each", [
    case("data[«threadidx».x] = 0;", says="Did you mean `threadIdx`?", fixed="data[threadIdx.x]"),
    case("«__synchthreads»();", MISSING, fixed="__syncthreads();"),
    case("«__syncthread»();", MISSING, fixed="__syncthreads();"),
    Case(MISSING + "cudaError_t f(int *a) { return «cudaMemCpy»(a, a, 4, cudaMemcpyDefault); }", fixed="cudaMemcpy(a"),
    case("data[0] = «lenght»;", fixed="= length;"),
    case("«flaot» sum = 0; data[0] = sum;", fixed="float sum"),
    case("data[0] = «sqrtff»(2);", fixed="sqrtf(2)"),
    case("int idz = 1; data[«idx»] = idx;", says="`idz`", fixed="int idx = 1"),
    case("data[«j»] = 0; int jj;", "__device__ int i;", says="mean `i`", fixed="data[i]"),
    case("int a = 1, b = 2; data[a] = «c»;", fixed="= b;"),
    case("int tile = 1; data[0] = «tila»(tile);", "__device__ int tilt(int);", fixed="tilt(tile)"),
    case("data[0] = 2 * «WIDHT»;", "#define WIDTH 4", fixed="2 * WIDTH"),
    case("data[0] = TWICE;", "#define TWICE (2 * «lenth»)", fixed="(2 * length)"),
    case("data[blockIdx.«X»] = 0;", MISSING, says="`dim3` has no member `X`", fixed="blockIdx.x"),
    case("Point p; data[0] = p.«wieght» + p.«cuont»();", POINT, fixed="p.weight"),
    case("data[0] = my::«sacle»;", "namespace my { constexpr int scale = 2; }", fixed="my::scale"),
    Case("int f(cudaDeviceProp p) { return p.«totalGlobalMen» + p.clockRate; }", fixed="totalGlobalMem "),
    Case("#include <vector>\nstd::«vecter»<int> v;", fixed="std::vector<"),
    Case("#include <vector>\nusing namespace std;\n«vecter»<int> v; vector<int> w;", fixed="\nvector<int> v"),
    case("data[0] = «lenght»;", "#include <cublas_v2.h>\n__device__ int other(int lenght) { return lenght; }"),
    # A library declares it.
    case("float tine = 0, fmaxx = 0; data[0] = time(0) + fmaxf(tine, fmaxx) + __shfl(1, 0) + __builtin_clz(1);"),
    Case("#include <cublas_v2.h>\nvoid f(int cublasCreat) { cublasCreate(0); }"),
    Case("#include <algorithm>\nvoid f(std::vector<int> v, int sorts) { sort(v.begin(), v.end()); }"),
    Case("#include <thrust/sort.h>\nusing thrust::tabulate;\nvoid f(int *p, int tabulated) { tabulate(p, p); }"),
    Case("#include <cuda/barrier>\nvoid f(Barrier *b, int unit) { init(b, 1); }"),
    Case("#include <cub/cub.cuh>\nnamespace cub { int f(int LaneIds) { return LaneId; } }"),
    case("data[0] = lenght;", "#include <cub/cub.cuh>\nusing namespace cub;"),
    # Code that we do not see may declare it.
    case("data[0] = lenght;", MISSING),
    case("data[0] = lenght;", "#include <zlib.h>"),
    case("atomicMaxf(data, 1); AtomicAdd(data, 1); cudlaGetLastError(); __half2float3(1);", MISSING),
    case("data[0] = lenght + apple + banana;"),
    case("data[0] = lenght;", "#if 0\nint lenght;\n#endif"),
    case("data[0] = lenght;", "// nvcc -Dlenght=4"),
    case("data[0] = LENGTH * LENGTH;"),
    case("length = LENGTH;"),
    case("DECLARE(1); data[0] = lenght;", "#if __GNUC__ > 7\n#define DECLARE(x) A\n#else\n#define DECLARE(x) B\n#endif"),
    case("data[0] = lenght;", files={"all.cu": 'int lenght;\n#include "main.cu"\n'}),
    Case("struct S : Unseen { int size; int f(S s) { return sized + s.sized; } };"),
    Case("int Unseen::f(int size) { return sized; }"),
    # We misread its declaration.
    case("cg::thread_block_tile<32> tile = cg::tiled_partition<32>(0);", "#include <cooperative_groups.h>"),
    case("union { float fres; int ires; }; data[0] = fres;"),
    # It may not be compiled, or is near nothing.
    case("\n#if __CUDA_ARCH__ > 700\ndata[0] = lenght;\n#endif\n"),
    case("data[0] = elephant;"),
])  # fmt: skip
def test_unknown_name(tmp_path, each):
    verify(tmp_path, "unknown-name", each)


@pytest.mark.parametrize("other, severities", [("", ["warning"]), ("int lenght;", [])])
def test_a_header_may_rely_on_its_includer(tmp_path, other, severities):
    _, report = check_text(tmp_path, case("data[0] = lenght;").code, files={"a.cu": other}, name="a.cuh")
    assert [finding.severity for finding in report.findings] == severities


@pytest.mark.parametrize("word", ["sxrtf", "qsrtf", "prinft", "pintf", "cudaFre", "udaFree", "cuadFree", "dim4", "flot4"])  # fmt: skip
def test_the_table_of_ends_loses_no_near_miss(word):
    found = [list(listed_near_misses(word, section)) for section in (CUDA, SYSTEM)]
    assert any(found) and found == [near_misses(word, sections()[section]) for section in (CUDA, SYSTEM)]


def test_two_slips_are_too_many():
    assert not any(is_near(word, "length") for word in ("lengthen", "elnght", "lang", "Lenght"))
