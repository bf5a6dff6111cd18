"""The order of work on streams, as a run of the host sees it."""

import pytest

from tests.machine.programs import finds, is_silent

KERNELS = """
__global__ void put(float *x, float v) { x[blockIdx.x * blockDim.x + threadIdx.x] = v; }
__global__ void add(const float *x, float *y) { int i = blockIdx.x * blockDim.x + threadIdx.x; y[i] = x[i] + 1; }
"""
PUT_A = "put<<<1, 64, 0, a>>>(x, 1);"
ADD_B, RACE_B = "add<<<1, 64, 0, b>>>(x, y);", "«add»<<<1, 64, 0, b>>>(x, y);"
DOWN, UP = "cudaMemcpyDeviceToHost", "cudaMemcpyHostToDevice"


def host(statements, before="", size=512):
    """`a` and `b` take turns with the default stream, and `n` does not. `h` is pinned, and `u` is managed."""
    return f"""{KERNELS}{before}
bool asks();
int main() {{
    float *x, *y, *h, *u, r[64];
    cudaStream_t a, b, n; cudaEvent_t e, f; cudaGraph_t graph;
    bool c = time(0) & 1;
    cudaMalloc(&x, {size}); cudaMalloc(&y, {size}); cudaMallocHost(&h, 512); cudaMallocManaged(&u, 512);
    cudaMemset(x, 0, {size}); cudaMemset(y, 0, {size}); cudaMemset(u, 0, 512); cudaMemset(h, 0, 512);
    cudaStreamCreate(&a); cudaStreamCreate(&b); cudaStreamCreateWithFlags(&n, cudaStreamNonBlocking);
    cudaEventCreate(&e); cudaEventCreate(&f);
    put<<<1, 1>>>(y, 0); cudaDeviceSynchronize();
    {statements}
}}
"""


@pytest.mark.parametrize("statements, says", [
    (f"{PUT_A} {RACE_B}", "`add` on `b` reads byte 0 of `x` while `put` on `a` may still be writing it"),
    (f"{ADD_B} «put»<<<1, 64, 0, a>>>(x, 1);", "may still be reading it"),
    (f"{PUT_A} «put»<<<1, 64, 0, b>>>(x + 63, 2);", "writes byte 252"),
    (f"cudaEventRecord(e, a); {PUT_A} cudaStreamWaitEvent(b, e); {RACE_B}", ""),
    (f"{PUT_A} cudaEventRecord(e, n); cudaStreamWaitEvent(b, e); {RACE_B}", ""),
    (f"{PUT_A} cudaStreamSynchronize(n); printf(\"next\"); std::cout << 1; {RACE_B}", ""),
    (f"put<<<1, 64, 0, n>>>(x, 1); «cudaMemcpy»(r, x, 256, {DOWN});", "`cudaMemcpy` on the default stream reads"),
    ("cudaMemset(x, 0, 256); «add»<<<1, 64, 0, n>>>(x, y);", "`cudaMemset` on the default stream"),
    (f"cudaMemcpyAsync(h, x, 256, {DOWN}, a); «cudaMemcpyAsync»(y, h + 1, 256, {UP}, b);", "byte 4 of `h`"),
    (f"struct S {{ float *p; }} s[] = {{{{x}}}}; {PUT_A} «cudaMemsetAsync»(s[0].p, 0, 4, b);", "of `s[0].p`"),
    (f"{PUT_A} «cudaFreeAsync»(x, b);", ""),
    (f"put<<<1, 64, 0, cudaStreamPerThread>>>(x, 1); {RACE_B}", "`cudaStreamPerThread`"),
    (f"if (c) {{ {PUT_A} if (time(0)) cudaMemsetAsync(y, 0, 4, b); «cudaMemsetAsync»(x, 0, 4, b); }}", ""),
    ("cudaStream_t s[] = {a, b}; for (int i = 0; i < 2; i++) «put»<<<1, 64, 0, s[i]>>>(x, i);", "an earlier `put`"),
    (f"cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal); cudaEventRecord(e, a); cudaStreamWaitEvent(b, e); {PUT_A} {RACE_B}", ""),
    (f"float v = 1; void *p[] = {{&x, &v}}; cudaLaunchKernel((void *)put, 1, 64, p, 0, a); {RACE_B}", "`put` on `a`"),
])  # fmt: skip
def test_a_race_between_streams(tmp_path, statements, says):
    finds(tmp_path, "stream-race", host(statements), says)


@pytest.mark.parametrize("statements", [
    f"{PUT_A} add<<<1, 64, 0, a>>>(x, y);",
    f"{PUT_A} add<<<1, 64, 0, b>>>(x + 64, y);",
    f"{PUT_A} add<<<1, 64>>>(x, y); put<<<1, 64, 0, b>>>(x, 2);",
    f"{PUT_A} cudaEventRecord(e); {ADD_B}",
    f"{PUT_A} cudaEventRecord(e, a); cudaStreamWaitEvent(b, e); {ADD_B}",
    f"{PUT_A} cudaEventRecord(e, a); cudaStreamWaitEvent(n, e); cudaEventRecord(f, n); cudaStreamWaitEvent(b, f); {ADD_B}",
    f"{PUT_A} cudaEventRecord(e, a); cudaEventSynchronize(e); {ADD_B}",
    f"{PUT_A} if (c) cudaStreamSynchronize(a); {ADD_B}",
    f"{PUT_A} cudaStreamSynchronize(c ? a : n); {ADD_B}",
    f"{PUT_A} cudaEventRecord(c ? e : f, a); cudaStreamWaitEvent(b, e); {ADD_B}",
    f"{PUT_A} asks(); {ADD_B}",
    f"put<<<1, 64, 0, a>>>(x, 1); cudaMemcpy(getenv(\"A\"), y, time(0), {DOWN}); add<<<1, 64, 0, n>>>(x, y);",
    f"{PUT_A} cudaSetDevice(1); {ADD_B}",
    f"{PUT_A} Timer timer; timer.stop(); {ADD_B}",
    f"{PUT_A} cudaMalloc(&u, 4); {ADD_B}",
    f"{PUT_A} cudaMemcpyAsync(r, y, 4, {DOWN}, a); {ADD_B}",
    f"{PUT_A} add<<<1, 64, 0, c ? a : b>>>(x, y);",
    f"if (c) {PUT_A} else {ADD_B}",
    f"if (c) {{ {PUT_A} return 0; }} {ADD_B}",
    f"{PUT_A} put<<<1, 64, 0, b>>>(x, 1);",
    f"add<<<1, 64, 0, a>>>(x, y + 64); {ADD_B}",
    f"cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal); {PUT_A} cudaStreamEndCapture(a, &graph); {ADD_B}",
    f"cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal); {PUT_A} {ADD_B}",
    "for (int i = 0; i < 2; i++) cudaMemcpy2DAsync(x + 4 * i, 32, h + 4 * i, 32, 16, 8, cudaMemcpyDefault, i ? a : b);",
])  # fmt: skip
def test_work_that_is_ordered_or_apart(tmp_path, statements):
    is_silent(tmp_path, host(statements))


@pytest.mark.parametrize("kernel", [
    "x[2 * threadIdx.x + odd] = odd;",
    "atomicAdd(x, odd);",
    "if (odd) *(volatile float *)x = 1; else x[1] = *(volatile float *)x;",
    "x[0] = odd; __threadfence();",
])  # fmt: skip
def test_kernels_that_share_an_array_on_purpose(tmp_path, kernel):
    before = f"__global__ void k(float *x, int odd) {{ {kernel} }}"
    is_silent(tmp_path, host("k<<<1, 32, 0, a>>>(x, 0); k<<<1, 32, 0, b>>>(x, 1);", before))


def test_a_launch_that_is_skipped_does_what_one_of_its_size_did(tmp_path):
    loop = "for (int i = 0; i < 2; i++) «put»<<<4096, 64, 0, i ? a : b>>>(i ? {} : x, i);"
    finds(tmp_path, "stream-race", host(loop.format("x"), size=1 << 20))
    is_silent(tmp_path, host(loop.format("y").replace("«put»", "put"), size=1 << 20))


DEPENDENT = """
__global__ void next(const float *x, float *y) {{ {} }}
template <class Kernel, class... Given> void start(cudaStream_t s, bool early, Kernel k, Given... given) {{
    cudaLaunchAttribute attribute[1];
    attribute[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute[0].val.programmaticStreamSerializationAllowed = early;
    cudaLaunchConfig_t config = {{0}};
    config.gridDim = 1; config.blockDim = 64; config.stream = s; config.attrs = attribute; config.numAttrs = 1;
    cudaLaunchKernelEx(&config, k, given...);
}}"""
COPIES = "y[threadIdx.x] = x[threadIdx.x];"


def test_a_dependent_launch_reads_before_its_wait(tmp_path):
    kernel = "float v = «x[threadIdx.x]»; cudaGridDependencySynchronize(); y[threadIdx.x] = v;"
    code = host(f"{PUT_A} start(a, true, next, x, y);", DEPENDENT.format(kernel))
    finds(tmp_path, "stream-race", code, "Call `cudaGridDependencySynchronize()` first")


@pytest.mark.parametrize("kernel, statements, flags", [
    (f"cudaGridDependencySynchronize(); {COPIES}", "start(a, true, next, x, y);", ""),
    (f'asm volatile("griddepcontrol.wait;"); {COPIES}', "start(a, true, next, x, y);", ""),
    (COPIES, "start(a, false, next, x, y);", ""),
    (COPIES, "start(a, true, next, x + 64, y);", ""),
    (COPIES, "cudaMemsetAsync(y, 0, 4, a); start(a, true, next, x, y);", ""),
    (COPIES, "start(a, true, next, x, y);", "--arch sm_80"),
])  # fmt: skip
def test_a_dependent_launch_that_is_safe(tmp_path, kernel, statements, flags):
    is_silent(tmp_path, host(f"{PUT_A} {statements}", DEPENDENT.format(kernel)), flags)


@pytest.mark.parametrize("launch", [
    "cudaLaunchKernel((void *)k, 1, 129, p, 0, 0);",
    "void *any = (void *)k; cudaLaunchKernel(any, dim3(1), dim3(129), p);",
    "cudaLaunchCooperativeKernel((void *)k, 1, 129, p);",
    "cudaLaunchConfig_t g = {}; g.gridDim = 1; g.blockDim = 129; cudaLaunchKernelEx(&g, k, view, 1);",
    "cudaLaunchConfig_t g = {}; g.gridDim = 1; g.blockDim = 129; cudaLaunchKernelExC(&g, (void *)k, p);",
])  # fmt: skip
def test_the_runtime_s_launches_run(tmp_path, launch):
    kernel = "struct View { int n; float *x; };\n__global__ void k(View v, int by) { «v.x[v.n - by * threadIdx.x]» = 0; }"
    setup = "View view = {127, x}; int by = 1; void *p[] = {&view, &by};"
    finds(tmp_path, "out-of-bounds", host(f"{setup} {launch}", kernel), "Thread 128")


@pytest.mark.parametrize("statements, says, fixed", [
    (f"cudaMemcpyAsync(h, x, 256, {DOWN}, a); cudaStreamSynchronize(n); return «h[63]»;", "`h` is read while `cudaMemcpyAsync`", "cudaStreamSynchronize(a)"),
    (f"put<<<1, 64, 0, n>>>(u, 1); cudaMemcpy(r, x, 4, {DOWN}); for (int i = 0; i < 4; i++) r[i] = «u[i]»;", "`put` may still be writing", "); for (int i"),
    ("add<<<1, 64, 0, a>>>(u, y); «u[3]» = 1;", "`add` may still be reading", ""),
    (f"std::vector<float *> all = {{h}}; cudaMemcpyAsync(x, all[0], 8, {UP}, a); «h[1]» = 2;", "overwritten", ""),
    (f"std::vector<float> v(64); cudaHostRegister(v.data(), 256, 0); cudaMemcpyAsync(x, v.data(), 256, {UP}, a); cudaStreamSynchronize(n); «v[1]» = 2;", "", ""),
])  # fmt: skip
def test_the_host_meets_work_in_flight(tmp_path, statements, says, fixed):
    finds(tmp_path, "missing-sync", host(statements), says, fixed)


@pytest.mark.parametrize("statements", [
    f"cudaMemcpyAsync(h, x, 256, {DOWN}, a); cudaStreamSynchronize(n); return h[64];",
    f"cudaMemcpyAsync(x, h, 256, {UP}, a); return h[0];",
    f"cudaMemcpyAsync(h, x, 256, {DOWN}, a); cudaStreamSynchronize(0); return h[0];",
    "put<<<1, 64, 0, a>>>(u, 1); cudaStreamSynchronize(n); while (u[0] == 0) {} return u[1];",
    "put<<<1, 64, 0, a>>>(u, 1); cudaStreamSynchronize(n); if (*(volatile float *)u) return u[1];",
    "thrust::device_vector<float> v(64); put<<<1, 64>>>(thrust::raw_pointer_cast(v.data()), 1); return v[0];",
    "thrust::device_vector<float> v(64); put<<<1, 64>>>(u, 1); r[0] = v[0]; return u[0];",
    f"std::vector<float> v(64); cudaMemcpyAsync(x, v.data(), 256, {UP}, a); v[1] = 2;",
])  # fmt: skip
def test_the_host_keeps_clear_of_work_in_flight(tmp_path, statements):
    is_silent(tmp_path, host(statements))


def capturing(statements, mode="Global", stream="a"):
    begin = f"cudaStreamBeginCapture({stream}, cudaStreamCaptureMode{mode});"
    return f"{begin} {statements} cudaStreamEndCapture({stream}, &graph); cudaDeviceSynchronize();"


@pytest.mark.parametrize("statements, says", [
    (capturing("«cudaDeviceSynchronize»(); cudaFree(y);", "Relaxed"), "waits for the device"),
    (capturing("«cudaStreamSynchronize»(a);"), "only being captured"),
    (capturing("cudaEventRecord(e, a); «cudaEventQuery»(e);"), "only being captured"),
    (capturing("cudaEventRecord(e, a); cudaStreamWaitEvent(b, e); «cudaStreamSynchronize»(b);"), ""),
    (capturing("«cudaMalloc»(&y, 4);", "ThreadLocal"), "allocates or frees"),
    (capturing("«cudaFree»(y);"), "allocates or frees"),
    (capturing("«put»<<<1, 64>>>(x, 1);"), "default stream"),
    (capturing(f"«cudaMemcpy»(x, h, 4, {UP});"), "default stream"),
    ("if (c) { " + capturing("«cudaMemsetAsync»(x, 0, 4);") + " }", ""),
])  # fmt: skip
def test_what_a_capture_forbids(tmp_path, statements, says):
    finds(tmp_path, "capture-violation", host(statements), says)


@pytest.mark.parametrize("statements", [
    capturing("cudaMallocAsync(&y, 256, a); std::vector<float *> all = {y}; cudaFreeAsync(all[0], a);") + " cudaFree(y);",
    capturing("cudaMalloc(&y, 4);", "Relaxed"),
    capturing("cudaStreamSynchronize(n); cudaEventSynchronize(f);"),
    capturing(PUT_A.replace(", 0, a", ""), stream="cudaStreamPerThread"),
    capturing("if (c) cudaStreamSynchronize(a);"),
    capturing("asks(); cudaStreamSynchronize(a);"),
    capturing("cudaSetDevice(1); cudaMemset(x, 0, 4);"),
    capturing("auto mode = cudaStreamCaptureModeRelaxed; cudaThreadExchangeStreamCaptureMode(&mode); cudaMalloc(&y, 4);"),
    "if (c) cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal); if (!c) cudaStreamSynchronize(a);",
])  # fmt: skip
def test_what_a_capture_allows(tmp_path, statements):
    is_silent(tmp_path, host(statements))


KEEPS = "{0} void keep(float **to) {{ float own[4] = {{}}; *to = own; }}\n"


@pytest.mark.parametrize("statements, before, says", [
    ("std::vector<float *> all = {x, y}; cudaFree(all[0]); «put»<<<1, 64>>>(x, 1);", "", "`x` was released earlier"),
    ("std::vector<float *> all = {x, y, x}; for (float *p : all) «cudaFree»(p);", "", "Release it once"),
    ("std::vector<float *> all = {h}; if (c) { cudaFreeHost(all[0]); return «h[0]»; }", "", ""),
    ("keep(&h); return «h[0]»;", KEEPS.format(""), "the local `own`"),
    ("k<<<1, 1>>>(x);", KEEPS.format("__device__") + "__global__ void k(float *x) { float *p; keep(&p); *x = «*p»; }", "the local `own`"),
    ("return *last(c);", "float *last(bool c) { float own[4] = {}; if (c) «return own;» «return &own[3];» }", "`own` ends"),
    ("return same(1);", "int &same(int v) { «return v;» }", "`v` ends"),
])  # fmt: skip
def test_memory_is_used_after_its_end(tmp_path, statements, before, says):
    finds(tmp_path, "use-after-free", host(statements, before), says)


@pytest.mark.parametrize("statements, before", [
    ("std::vector<float *> all = {x}; if (c) cudaFree(all[0]); if (!c) cudaFree(x);", ""),
    ("std::vector<float *> all = {x}; cudaFree(all[0]); k<<<1, 1>>>(x, y);", "__global__ void k(float *x, float *y) { *y = 1; }"),
    ("return *first();", "float *first() { static float own[4]; return own; }"),
    ("return *first(r);", "float *first(float given[4]) { float *own = given; return &own[1]; }"),
])  # fmt: skip
def test_memory_that_has_not_ended(tmp_path, statements, before):
    is_silent(tmp_path, host(statements, before))


def test_chunks_that_overlap_only_at_their_ends(tmp_path):
    launches = "put<<<256, 64, 0, a>>>(x, 1); «put»<<<256, 64, 0, b>>>(x + 16383, 2);"
    finds(tmp_path, "stream-race", host(launches, size=1 << 18), "byte 65,532")
