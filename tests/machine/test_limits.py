"""Whatever a program asks for, its run costs a bounded number of steps and bytes, and invents no fault."""

import tracemalloc

import pytest

from cuda_ls.machine import simulation
from cuda_ls.machine.state import Machine
from cuda_ls.machine.witnesses import EndlessLoop, LostValue, OutOfBounds
from cuda_ls.workspace.stack import make_room
from tests.lower.helpers import lowered, opaque_in

MAX_NODES = 1_500_000
MAX_BYTES = 100 << 20


def host(statements, before=""):
    """A small launch follows, which must not be blamed either."""
    return f"""{before}
        __global__ void fill(int *p, int v) {{ p[threadIdx.x] = v; }}
        int main(int argc, char **argv) {{
            int *d, n = 1;
            cudaMalloc(&d, 32 * sizeof(int));
            {statements}
            fill<<<1, 32>>>(d, n);
        }}"""


def device(statements, shape="2, 64", before="", elements=128):
    """`in` holds data that is not known."""
    return f"""{before}
        __global__ void k(const int *in, int *out, int zero) {{
            size_t t = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
            {statements}
        }}
        int main() {{
            int *in, *out, data[128];
            for (int i = 0; i < 128; i++) data[i] = rand();
            cudaMalloc(&in, sizeof data);
            cudaMalloc(&out, {elements} * sizeof(int));
            cudaMemcpy(in, data, sizeof data, cudaMemcpyHostToDevice);
            k<<<{shape}>>>(in, out, 0);
        }}"""


def nest(opening, depth, innermost, closing="}"):
    return "".join(opening.replace("#", str(level)) for level in range(depth)) + innermost + closing * depth


def doubling(qualifier, depth=40):
    """No loop and no recursion, but 2 ** depth calls."""
    calls = (f"{qualifier} int f{n + 1}(int x) {{ return f{n}(x) + f{n}(x + 1); }}\n" for n in range(depth))
    return f"{qualifier} int f0(int x) {{ return x; }}\n" + "".join(calls)


ENDLESS_RECURSION = "__host__ __device__ int f(int x) { return f(x + 1) + 1; }"
DEEP_RECURSION = "__host__ __device__ int f(int x) { return x ? f(x - 1) + 1 : 0; }"
FIBONACCI = "__host__ __device__ int f(int x) { return x < 2 ? x : f(x - 1) + f(x - 2); }"

LONG = {
    "endless host loop": host("for (;;) n++;"),
    "endless empty host loop": host("while (true) {}"),
    "endless goto": host("again: n ^= 3; if (n) goto again;"),
    "endless launches": host("while (true) fill<<<1, 32>>>(d, n++);"),
    "endless vector": host("std::vector<int> v; for (;;) v.push_back(n++);"),
    "long host loop": host("for (unsigned long long i = 0; i < ~0ull; i++) n += n * i;"),
    "host loop that never settles": host("unsigned x = 1; while (x) x = x * 5 + 2; n = x;"),
    "spin on data": device("while (((volatile const int *)in)[0]) {} out[t] = 1;"),
    "spin on a lock": device("while (atomicCAS(&lock, 0, 1)) {} atomicExch(&lock, 0);", before="__device__ int lock;"),
    "long device loop": device("unsigned s = t; for (long long i = 0; i < 1ll << 60; i++) s = s * 3 + 1; out[t] = s;"),
    "long loop with barriers": device("__shared__ int s[64]; int a = 0; for (int i = 0; i < 1 << 30; i++) { s[threadIdx.x] = i; __syncthreads(); a ^= s[63 - threadIdx.x]; __syncthreads(); } out[t] = a;"),
    "long loop of atomics": device("if (!t) out[0] = 0; __syncthreads(); for (int i = 0; i < 1 << 30; i++) atomicMax(out, i ^ t);", "1, 1024"),
    "thousands of launches": host("for (int i = 0; i < 100000; i++) fill<<<1, 1 + i % 32>>>(d, i);"),
    "a thousand launches in a row": host("fill<<<1, 32>>>(d, n++);" * 1000),
    "endless host recursion": host("n = f(0);", ENDLESS_RECURSION),
    "endless device recursion": device("out[t] = f(t);", before=ENDLESS_RECURSION),
    "deep host recursion": host("n = f(1000000);", DEEP_RECURSION),
    "deep device recursion": device("out[t] = f(t * 1000);", before=DEEP_RECURSION),
    "recursion on data": device("out[t] = f(in[t]);", before=FIBONACCI),
    "wide host recursion": host("n = f(45);", FIBONACCI),
    "wide device recursion": device("out[t] = f(t % 45);", before=FIBONACCI),
    "recursion within nested code": host("n = f(0);", "int f(int x) {" + nest("for (int i# = 0; i# < 2; i#++) if (x >= 0) {", 25, "x += f(x + 1);") + "return x; }"),
    "recursion of main": host("n = main(argc, argv);"),
    "kernel that launches itself": device("if (!t) k<<<2, 64>>>(in, out, zero);"),
    "doubling host calls": host("n = f40(1);", doubling("")),
    "doubling device calls": device("out[t] = f40(t);", before=doubling("__device__")),
    "nested host loops": host(nest("for (int i# = 0; i# < 9; i#++) {", 40, "n += n * 3;")),
    "nested launching loops": host(nest("for (int i# = 0; i# < 9; i#++) {", 20, "fill<<<1, 32>>>(d, n++);")),
    "nested device loops": device("int s = 0;" + nest("for (int i# = 0; i# < 9; i#++) {", 40, "s += s * 3 + 1;") + "out[t] = s;"),
    "nested loops on host data": host(nest("while (rand() % 3) {", 40, "n++;")),
    "nested loops on device data": device("int s = 0;" + nest("for (int i# = 0; i# < in[#]; i#++) {", 40, "s++;") + "out[t] = s;"),
    "nested branches on data": device("int s = 0;" + nest("if (in[t] > #) { s++; ", 60, "s = 7;", "} else s--;") + "out[t] = s;"),
    "a row of branches on data": host("if (rand() & 1) n += 2; else fill<<<1, 32>>>(d, n);" * 200),
    "a long expression": device("out[t] = " + " + ".join(["in[t]"] * 150) + ";"),
}  # fmt: skip

LARGE = {
    "endless allocations": host("for (;;) { int *p; cudaMalloc(&p, 1 << 20); fill<<<1, 32>>>(p, n); }"),
    "long loop of stores in many threads": device("for (int i = 0; i < 1 << 30; i++) out[t] = i;", "128, 1024", elements=1 << 17),
    "largest grid": device("if (!t && !blockIdx.y && !blockIdx.z) out[0] = 1;", "dim3(2147483647, 65535, 65535), 1024"),
    "largest grid and array": device("out[t] = 1;", "1 << 26, 1024", elements=1 << 36),
    "many small blocks": device("out[t] = 1;", "1 << 17, 1", elements=1 << 17),
    "many blocks with large shared arrays": device("__shared__ int s[12000]; s[threadIdx.x] = 1; out[t] = s[threadIdx.x];", "1 << 16, 2", elements=1 << 17),
    "impossible grid": device("out[t] = 1;", "dim3(~0u, ~0u, ~0u), dim3(~0u, ~0u, ~0u)"),
    "impossible block": device("out[t] = 1;", "1, 1 << 30"),
    "empty grid": device("out[t] = 1;", "0, 0"),
    "impossible shared size": device("extern __shared__ int s[]; s[t] = 1; out[t] = s[t];", "1, 64, ~0ull"),
    "huge allocation": host("cudaMalloc(&d, 1ull << 62);"),
    "largest allocation": host("cudaMalloc(&d, ~0ull);"),
    "huge host allocations": host("char *p = (char *)calloc(1ull << 20, 1ull << 20), *q = new char[1ull << 45](); if (p) p[5] = q[1ull << 44];"),
    "calloc that overflows": host("char *p = (char *)calloc(1ull << 40, 1ull << 40); if (p) p[5] = 1;"),
    "huge vector": host("std::vector<int> v(1ull << 34, 7), w = v; w.resize(1ull << 35); n = w[1ull << 33];"),
    "many written allocations": host("for (int i = 0; i < 5000; i++) { int *p; cudaMalloc(&p, 4 << 20); fill<<<1, 32>>>(p, i); }"),
    "huge copy and fill": host("size_t b = 1ull << 38; char *p, *h = (char *)malloc(b); cudaMalloc(&p, b); memset(h, 1, b); cudaMemset(p, 3, b); cudaMemcpy(p, h, b, cudaMemcpyHostToDevice); cudaMemcpy(h, p, b, cudaMemcpyDeviceToHost);"),
    "copy of many rows": host("char *p, *q; size_t rows = 1ull << 32; cudaMalloc(&p, 8 * rows); cudaMalloc(&q, 8 * rows); cudaMemset2D(p, 8, 0, 4, rows); cudaMemcpy2D(q, 8, p, 8, 4, rows, cudaMemcpyDeviceToDevice);"),
    "many copies": host("int *p, *q; cudaMalloc(&p, 4 << 20); cudaMalloc(&q, 4 << 20); for (int i = 0; i < 1 << 20; i++) { cudaMemset(p, i, 4 << 20); cudaMemcpy(q, p, 4 << 20, cudaMemcpyDeviceToDevice); }"),
    "huge filling loop": host("int *h = new int[1ull << 33]; for (size_t i = 0; i < 1ull << 33; i++) h[i] = i % 7; n = h[9];"),
    "huge fill in a kernel": device("memset(out + (t << 26), 1, 4 << 26);", elements=1 << 33),
    "huge copy in a kernel": device("memset(out + (t << 26), 1, 2 << 26); memcpy(out + (t << 26) + (1 << 25), out + (t << 26), 2 << 26);", elements=1 << 33),
    "huge host array": host("int a[1 << 28] = {1}; a[rand() % 9] = 2; n = a[1 << 27];"),
    "huge global arrays": host("big[1ull << 31] = 3; n = big[7];", "int big[1ull << 32] = {1, 2}; __device__ int other[1ull << 32];"),
    "huge array of objects": host("A a[1 << 26]; A *b = new A[1ull << 32]; n = a[5].v + b[5].v; delete[] b;", "struct A { int v; A() : v(1) {} ~A() { v = 0; } };"),
    "huge local array": device("int a[1 << 26] = {}; a[t * 4099] = 1; out[t] = a[in[t] & 0xffffff];"),
    "local array filled by many threads": device("int a[1 << 16]; for (int i = 0; i < 1 << 16; i++) a[i] = t + i; out[t] = a[t & 0xffff];", "128, 1024", elements=1 << 17),
    "local array indexed by many threads": device("int a[1 << 12] = {}; a[t & 0xfff] = t; out[t] = a[~t & 0xfff];", "128, 1024", elements=1 << 17),
    "many locals in many threads": device("".join(f"size_t v{i} = t * {i + 2};" for i in range(300)) + "".join(f"t ^= v{i} & 0;" for i in range(300)) + "out[t] = 1;", "128, 1024", elements=1 << 17),
    "huge struct by value": device("B a = {}; a.v[t] = 1; B b = same(a); out[t] = b.v[t];", before="struct B { int v[1 << 24]; }; __device__ B same(B b) { return b; }"),
    "huge shared array": device("__shared__ int s[1 << 28]; s[t << 20] = 1; __syncthreads(); out[t] = s[t << 20];"),
}  # fmt: skip

UNDEFINED = {
    "host division by zero": host("int z = n - 1; n = n / z + n % z + (int)(1.0 / z) + (int)(0.0 / z) + (int)(1ull / z); n += (-2147483647 - 1) / (z - 1) + (-9223372036854775807ll - 1) % (z - 1);"),
    "device division by zero": device("out[t] = t / zero + 5 % zero + 7 / (int)(t & 1) + (-9223372036854775807ll - 1) / ((long long)t - 1);"),
    "grid divided by zero": host("fill<<<32 / (n - 1), 32 % (n - 1)>>>(d, n);"),
    "absurd host shifts": host("long long b = 1ll << 62; n = (n << b) + (n >> -n) + (1ull << -b) + (b >> b);"),
    "absurd device shifts": device("out[t] = (1 << (t << 40)) + (t >> -t) + (t << (zero - 1)) + (zero << 2000000000);"),
    "absurd floats": host("double x = 1e308 * n * 10; n = (int)x + (long long)(x - x) + (int)ceil(x) + (int)pow(10.0, 1e9 * n) + (int)sqrt(-1.0 * n) + (int)log2(n - 1.0) + (int)exp(1e9 * n) + (int)round(x - x) + (int)fmod(x, 0.0);"),
}  # fmt: skip

ENDLESS_KERNELS = {
    "empty": device("while (true) {}"),
    "stores": device("for (int i = 0;; i++) out[t] = i;"),
    "index stands still": device("for (int i = t; i < 128; i += zero) out[t] = i;"),
    "one thread": device("unsigned i = t; while (i != 200) i += t != 5; out[t] = i;"),
}


@pytest.fixture
def run(monkeypatch):
    """Counts the nodes itself, since the machine's own budget is what is tested."""
    run_node, count = Machine.run, 0

    def counted(machine, node):
        nonlocal count
        count += 1
        # NumPy's arrays are traced too. This stops a run before it takes all memory.
        if count > MAX_NODES or (count % 64 == 0 and tracemalloc.get_traced_memory()[1] > MAX_BYTES):
            pytest.fail(f"{count:,} nodes, {tracemalloc.get_traced_memory()[1]:,} bytes", pytrace=False)
        return run_node(machine, node)

    def witnesses(text, weighed=False):
        """Tracing memory makes a run several times as slow."""
        main = lowered(text)
        opaque_in(main)  # Lowers all that it calls, and fails if lowering does.
        if weighed:
            tracemalloc.start()
        try:
            outcome = simulation.simulate_alone(main)
            assert tracemalloc.get_traced_memory()[1] < MAX_BYTES
        except RecursionError:
            raise AssertionError("RecursionError") from None  # Its traceback takes a minute to print.
        finally:
            tracemalloc.stop()
        # Those are found without a run.
        return [type(witness) for witness in outcome.witnesses if not isinstance(witness, LostValue)]

    make_room()
    monkeypatch.setattr(Machine, "run", counted)
    return witnesses


@pytest.mark.parametrize("name", LONG)
def test_a_long_run_costs_bounded_steps(run, name):
    assert run(LONG[name]) == []


@pytest.mark.parametrize("name", LARGE)
def test_a_large_run_costs_bounded_bytes(run, name):
    assert run(LARGE[name], weighed=True) == []


def test_absurd_shuffles_are_reported_and_raise_nothing(run):
    shuffles = "__shfl_sync(~0u, 1, -t, zero) + __shfl_xor_sync(~0u, 2, 1 << 30, 33) + __shfl_up_sync(~0u, 3, -1, -4)"
    assert [kind.__name__ for kind in run(device(f"out[t] = {shuffles};"))] == ["WrongMask"] * 3


@pytest.mark.parametrize("name", UNDEFINED)
def test_undefined_arithmetic_raises_nothing(run, name):
    assert run(UNDEFINED[name]) == []


@pytest.mark.parametrize("name", ENDLESS_KERNELS)
def test_an_endless_kernel_is_blamed_for_nothing_else(run, name):
    assert run(ENDLESS_KERNELS[name]) in ([], [EndlessLoop])


@pytest.mark.parametrize("text", [
    device("out[t + 1] = 1;"),
    device("out[t + 1] = 1;", "1 << 22, 1024", elements=1 << 32),
    device("for (size_t i = t; i <= 1ull << 32; i += 128) out[i] = 1;", elements=1 << 32),
    host("for (long long i = 0; i < 1ll << 60; i++) n += n * i; d++;"),
    host("char *p; cudaMalloc(&p, 1ull << 36); cudaMemset(p, 1, 1ull << 36); d++;"),
], ids=["small", "last block", "last round", "after a long loop", "after a huge fill"])  # fmt: skip
def test_a_fault_is_found_in_spite_of_the_cost(run, text):
    assert run(text) == [OutOfBounds]
