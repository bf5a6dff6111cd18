"""The libraries, as the prelude has them."""

import pytest

from cuda_ls.lower.prelude import items_of, sections
from cuda_ls.syntax import tree
from tests.lower.helpers import lowered, opaque_in, outcome_of, reported


def test_each_section_parses_and_declares_what_it_lists():
    for path, section in sections().items():
        name = path.rpartition("::")[2]
        items = items_of(section.text.replace("$", name))
        assert not any(item.parsed.has_error for item in items), path
        declared = {each for item in items for node in item.parsed.declarations for each in names_of(node)}
        listed = {name} if "$" in section.text else {own.rpartition("::")[2] for own in section.names}
        assert declared - {"operator+"} == listed, path


def names_of(node):
    own = [node.name.name if isinstance(node.name, tree.Name) else node.name]
    is_open_enum = isinstance(node, tree.Enum) and not node.is_scoped
    return own + [name.name for name, _ in node.members] if is_open_enum else own


ON_THE_HOST = {
    "vectors": (
        "std::vector<int> a(3, 7), b = a, c{1, 2}, d(c.begin(), c.end()); b[0] = 1; a.push_back(2); a.resize(6); std::swap(a, c); REPORT(c[0] + c[3] + c[5] + d.back()); REPORT(a.size()); b = c; c[0] = 0; REPORT(b[0] + b.size());",
        [11, 2, 13],
    ),
    "vectors of classes": (
        "std::vector<std::vector<int>> m(2, std::vector<int>(3)); m[0][1] = 4; m.emplace_back(2, 5); std::vector<int2> p(2); p.push_back({1, 2}); std::vector<dim3> d(1); REPORT(m[0][1] + m[1][1] + m[2][1]); REPORT(p[1].x + p[2].y + d[0].z);",
        [9, 3],
    ),
    "algorithms": (
        "std::array<int, 4> a = {1, 2}; int b[4]; std::iota(std::begin(b), std::end(b), 5); std::copy(b, b + 2, a.begin() + 2); std::fill(b, b + 4, 1); int s = 0; for (int x : a) s = s * 10 + x; REPORT(s + b[3]); REPORT(std::max({1, 5, 2}) + std::min<long>(1, 2) + std::clamp(9, 0, 3));",
        [1257, 9],
    ),
    "insertion": ("std::vector<int> a{1}, b{2, 3}; a.insert(a.end(), b.begin(), b.end()); a.insert(a.begin(), 2, 7); int s = 0; for (int x : a) s = s * 10 + x; REPORT(s);", [77123]),
    "pairs and limits": ("auto [a, b] = std::make_pair(1, 2L); REPORT(a + b); REPORT(std::numeric_limits<short>::max());", [3, 32767]),
    "owning pointers": ("auto p = std::make_unique<int[]>(3); auto q = std::make_shared<int>(4); std::unique_ptr<int> r; r.reset(new int(1)); REPORT(p[2] + *q + *r.get() + !r);", [5]),
    "the C library's memory": ("int *p = (int *)calloc(2, 4), q[2]; p[1] = 3; p = (int *)std::realloc(p, 12); p[2] = 1; memcpy(q, p + 1, 8); memset(p, 1, 2); REPORT(q[0] + q[1] + p[0]); free(p);", [261]),
    "maths": ("REPORT((int)ceil(7 / 2.0) + (int)std::log2(8) + abs(-1) + lround(1.6));", [10]),
    "copies and pitches": (
        "int *d, h[4] = {1, 2, 3, 4}, r; size_t pitch; cudaMallocPitch(&d, &pitch, 8, 2); cudaMemcpy2D(d, pitch, h, 8, 8, 2, cudaMemcpyHostToDevice); cudaMemcpy(&r, d + 129, 4, cudaMemcpyDeviceToHost); REPORT(pitch + r);",
        [516],
    ),
    "symbols": ("int v = 4, r; const void *named = table; cudaMemcpyToSymbol(table, &v, 4, 4); cudaMemcpyFromSymbol(&r, named, 4, 4); REPORT(r);", [4]),
    "the card": (
        "cudaDeviceProp p; int n, w; cudaGetDeviceCount(&n); cudaGetDeviceProperties(&p, 0); cudaDeviceGetAttribute(&w, cudaDevAttrWarpSize, 0); cudaStream_t s; cudaStreamCreate(&s); REPORT(p.maxThreadsPerBlock + n + w + (s != 0)); REPORT(cudaStreamQuery(s) == cudaErrorNotReady);",
        [1058, 0],
    ),
    "Thrust's vectors": ("thrust::host_vector<int> h(2, 3); thrust::device_vector<int> d = h; store<<<1, 1>>>(thrust::raw_pointer_cast(d.data()), {4, 5}); h = d; REPORT(h[0] + h[1]);", [12]),
    "a launch by the runtime's function": ("int *p; int2 v{1, 2}; cudaMallocManaged(&p, 4); void *all[] = {&p, &v}; cudaLaunchCooperativeKernel((void *)store, 1, dim3(1), all); REPORT(*p);", [3]),
    "a pointer to a kernel": ("int *p; cudaMallocManaged(&p, 4); auto k = store; k<<<{1, 1}, 1>>>(p, make_int2(1, 2)); REPORT(*p);", [3]),
}  # fmt: skip


def host_program(code):
    before = "__device__ int table[2]; __global__ void store(int *p, int2 v) { *p = v.x + v.y; }"
    return f"{before} int main() {{ {code} }}"


@pytest.mark.parametrize("name", ON_THE_HOST)
def test_on_the_host(name):
    code, expected = ON_THE_HOST[name]
    assert reported(host_program(code)) == expected


def program(code, shown=(0, 37)):
    """Each of 64 threads has its `t`, and leaves an `r`."""
    reports = "".join(f"REPORT(out[{thread}]);" for thread in shown)
    return f"""namespace cg = cooperative_groups; using namespace nvcuda;
    __global__ void k(int *out, int *data) {{ int t = threadIdx.x, r = 0; {code} out[t] = r; }}
    int main() {{ int *out, *data; cudaMallocManaged(&out, 256); cudaMallocManaged(&data, 1024);
        for (int i = 0; i < 256; i++) data[i] = i;
        k<<<1, 64>>>(out, data); {reports} }}"""


ON_THE_DEVICE = {
    "shuffles": ("r = __shfl_xor_sync(~0, t, 1) + 100 * __shfl_sync(~0, t, 2, 4);", [201, 3836]),
    "votes": ("r = __popc(__ballot_sync(~0, t > 40)) + 100 * __all_sync(~0, t < 40) + 1000 * __syncthreads_count(t & 1);", [32100, 32023]),
    "a warp's sum": ("r = __reduce_add_sync(~0, 1);", [32, 32]),
    "atomics": ("atomicAdd(data, 3); atomicSub(data + 1, 1u); atomicMax(data + 2, t); __syncthreads(); r = data[0] + data[1] + data[2];", [192, 192]),
    "atomic references": ("cuda::atomic_ref<int, cuda::thread_scope_device> a(data[0]); a.fetch_add(2); (*(cuda::atomic<int> *)(data + 1))++; __syncthreads(); r = a + data[1];", [193, 193]),
    "the built-in variables": ("uint3 own = threadIdx; dim3 all(blockDim); r = own.x + all.x + (threadIdx.x < 9 && own.x >= 0);", [65, 101]),
    "cached loads": ("int4 v = __ldg((int4 *)data + t); __stcs(data + 4 * t, v.y); r = __ldcs(data + 4 * t);", [1, 149]),
    "integer intrinsics": ("r = __ffs(t) + __clz(1) + __mul24(-1, t) + __umulhi(1u << 31, 4) + __funnelshift_l(1u << 31, 1, 1);", [36, 0]),
    "tiles": (
        "auto b = cg::this_thread_block(); cg::thread_block_tile<16> g = cg::tiled_partition<16>(b); r = g.meta_group_rank() * 1000 + cg::reduce(g, t, cg::greater<int>()) + g.shfl(t, 1) + g.ballot(g.thread_rank() == 1);",
        [18, 2082],
    ),
    "sums over a tile": ("auto g = cg::tiled_partition<32>(cg::this_thread_block()); r = cg::reduce(g, 2, cg::plus<int>()) + 100 * cg::exclusive_scan(g, 1);", [64, 564]),
    "a group of any kind": ("cg::thread_group g = cg::this_thread_block(); data[t] = 1; g.sync(); g = cg::tiled_partition(g, 8); r = data[63 - t] + g.thread_rank() + cg::this_grid().size();", [65, 70]),
    "coalesced threads": ("if (t % 4 == 1) { auto g = cg::coalesced_threads(); r = g.shfl(t, 2) * 100 + g.size() * 10 + g.thread_rank(); }", [0, 4181]),
    "a block's reduction": ("using R = cub::BlockReduce<int, 64>; __shared__ typename R::TempStorage s; int sum = R(s).Sum(t); if (t == 0) r = sum;", [2016, 0]),
    "a block's scan": ("using S = cub::BlockScan<int, 64>; __shared__ S::TempStorage s; int v[2], all; cub::BlockLoad<int, 64, 2>().Load(data, v); S(s).ExclusiveSum(v, v, all); r = v[1] + all;", [8128, 10903]),
    "a warp's scan": ("__shared__ cub::WarpScan<int>::TempStorage s[2]; cub::WarpScan<int>(s[t / 32]).InclusiveSum(1, r);", [1, 6]),
    "one variable as operand and result": ("cub::WarpScan<int>::TempStorage s; int v = 1; cub::WarpScan<int>(s).ExclusiveSum(v, r, v); r += v;", [32, 37]),
    "asynchronous copies": (
        "__shared__ int s[128]; auto b = cg::this_thread_block(); cg::memcpy_async(b, s, data, 256); __pipeline_memcpy_async(s + 64 + t, data + t, 4); __pipeline_commit(); __pipeline_wait_prior(0); cg::wait(b); r = s[t] + s[127 - t];",
        [63, 63],
    ),
    "a thread's pipeline": ("__shared__ int s[64]; auto p = cuda::make_pipeline(); p.producer_acquire(); cuda::memcpy_async(s + t, data + t, cuda::aligned_size_t<4>(4), p); p.producer_commit(); p.consumer_wait(); r = s[t];", [0, 37]),
    "the lane in PTX": ('unsigned lane, below; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below)); r = lane + below;', [0, 36]),
}  # fmt: skip


@pytest.mark.parametrize("name", ON_THE_DEVICE)
def test_on_the_device(name):
    code, expected = ON_THE_DEVICE[name]
    assert reported(program(code)) == expected


FRAGMENT = "wmma::fragment<wmma::accumulator, 16, 16, 16, int> f;"
FAULTS = {
    "a sum that only the first thread has": ("__shared__ cub::BlockReduce<int, 64>::TempStorage s; r = cub::BlockReduce<int, 64>(s).Sum(t);", ["UndefinedLane"]),
    "storage that is used again at once": ("using R = cub::BlockReduce<int, 64>; __shared__ R::TempStorage s; R(s).Sum(t); R(s).Sum(t);", ["Race"]),
    "a tile within its matrix": (f"{FRAGMENT} if (t < 32) {{ wmma::load_matrix_sync(f, data, 16, wmma::mem_row_major); wmma::store_matrix_sync(data, f, 16, wmma::mem_col_major); }}", []),
    "a tile past its matrix": (f"{FRAGMENT} wmma::load_matrix_sync(f, data, 24, wmma::mem_row_major);", ["OutOfBounds"]),
    "a tile that two warps store": (f"{FRAGMENT} wmma::fill_fragment(f, 0); wmma::store_matrix_sync(data, f, 16, wmma::mem_row_major);", ["Race"]),
    "a random state that threads share": ("curand_init(1, t, 0, (curandState *)data);", ["Race"]),
}  # fmt: skip


@pytest.mark.parametrize("name", FAULTS)
def test_faults(name):
    code, expected = FAULTS[name]
    assert [type(each).__name__ for each in outcome_of(program(code, ())).witnesses] == expected


def test_narrow_types_and_textures_are_not_opaque():
    kernel = lowered(
        """texture<float, 2> image;
        __global__ void f(half2 *p, __nv_bfloat16 *q, __nv_fp8_e4m3 *e, cudaTextureObject_t t, curandState *s) {
            half2 v = __hfma2(p[0], p[1], __float2half2_rn(1)) * -p[2];
            v += __shfl_xor_sync(~0, v, 1);
            atomicAdd(p, v);
            thrust::complex<float> z(1, 2);
            z *= std::numeric_limits<float>::infinity() * z * std::numeric_limits<float>::epsilon();
            *q = __float2bfloat16(__half22float2(v).x + __low2float(v) + float(*e)) + *q;
            *q = __nv_bfloat16_raw{((__nv_bfloat16_raw)*q).x};
            *e = __nv_fp8_e4m3(tex2D<float4>(t, 1, 2).x + tex2D(image, 1, 2) + curand_uniform(s));
        }""",
        "f",
    )
    assert opaque_in(kernel) == []


def test_a_library_uses_all_of_a_dense_operand():
    def faults(leading):
        outcome = outcome_of(f"""int main() {{ float *a, *c, one = 1; cublasHandle_t h = 0;
            cudaMalloc(&a, 64); cudaMalloc(&c, 16); cudaMemset(a, 0, 8);
            cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, &one, a, {leading}, a, {leading}, &one, c, 2); }}""")
        return [type(each).__name__ for each in outcome.witnesses]

    assert (faults(2), faults(4)) == (["UnwrittenRead"], [])
