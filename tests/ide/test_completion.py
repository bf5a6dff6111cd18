import pytest

NAMES = """#define TILE 16
struct Base { int id; };
struct Body : Base { float3 position; float mass; __device__ float energy(); void print(); };
namespace sim { int steps; enum class Mode { Fast, Exact }; }
enum Colour { Red, Green };
void paint(int, Colour colour);
int host_counter;
__constant__ float weights[4];
__device__ float on_device(float x) { return x; }
float on_host(float x) { return x; }
__global__ void step(Body *bodies, int count) {}
"""


def in_kernel(line):
    return f"{NAMES}__global__ void k(Body *b, int total) {{\n    int index = 0;\n    {line}\n    int later = index;\n}}\n"


def in_host(line):
    setup = "float *d, *m, h[4];\n    cudaMalloc(&d, 16);\n    cudaMallocManaged(&m, 16);"
    return (
        f"{NAMES}void run(Body body) {{\n    {setup}\n    {line}\n    cudaFree(d);\n}}\nvoid after() {{}}\n"
    )


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        (in_kernel("on_‸"), "on_device", "on_host"),
        (in_host("on_‸"), "on_host", "on_device"),
        (in_kernel("__sync‸"), "__syncthreads __syncwarp", ""),
        (in_host("__sync‸"), "", "__syncthreads"),
        (in_host("cudaMal‸"), "cudaMalloc cudaMallocManaged", ""),
        (in_kernel("cudaMal‸"), "", "cudaMallocManaged"),
        (in_kernel("index = ‸"), "index total b TILE weights", "later host_counter"),
        (in_kernel("for (int row = 0; row < ro‸"), "row", ""),
        (in_kernel("for (int row = 0; row < 4; ++row) b[ro‸"), "row", ""),
        (in_kernel("if (total) { int inner; }\n inn‸"), "", "inner"),
        (in_kernel("do { int inner; if (inn‸"), "inner", ""),
        (in_kernel("float v[2] = {1, ind‸"), "index", ""),
        (in_kernel("foo(index,\n    int more;\n    tot‸"), "total", ""),
        (in_host("each(1, [&](int item) { use(ite‸"), "item", ""),
        (in_kernel("b->‸"), "position mass id energy", "print index"),
        (in_kernel("float f = 2 * b[index + 1].position.‸"), "x y z", "mass"),
        (in_host("body.‸"), "mass print", "energy"),
        (in_host("CHECK(use(body.ma‸"), "mass", "id"),
        (in_host("sim::‸"), "steps Mode", "d"),
        (in_host("sim::Mode::‸"), "Fast Exact", "steps"),
        (in_host("auto get = [&](int) { return body; };\n    get(1).‸"), "mass print", "d"),
        (
            in_host(
                "auto get = [&] { auto other = [] { return 1; }; return &body; };\n    auto got = get();\n    got->‸"
            ),
            "mass",
            "d",
        ),
        (in_host("struct Handle { int own; Body *operator->(); } handle;\n    handle->‸"), "mass", "own"),
        (
            in_host("struct Cell { int tag; union { int bits; float real; }; } cell;\n    cell.‸"),
            "tag bits real",
            "d",
        ),
        (in_host("unknown.‸"), "", "d mass"),
        (in_host("if (d >‸"), "", "d"),
        (in_host("// cudaMal‸"), "", "cudaMalloc"),
        (in_host('puts("cudaMal‸");'), "", "cudaMalloc"),
        (in_host('puts("a cudaMal‸'), "", "cudaMalloc"),
        (in_host('puts("a ‸'), "", "d"),
        (in_host("/* a ‸"), "", "d"),
        (in_host("float f = 1.‸"), "", "d"),
        ("struct S {\n  void f() { int a; siz‸ }\n  int size_;\n};", "size_", ""),
        ("struct S { void f(); int size_; };\nvoid S::f() {\n  this->‸\n}", "size_", ""),
        ("template <int WIDTH> struct S {\n  float row[WID‸\n};", "WIDTH", ""),
        ("__glo‸", "__global__", ""),
        ("#define CALL cudaMal‸", "cudaMalloc", ""),
        ("__global__ void k() {\n  int first;\n  if (first) {\n    fir‸\n\nvoid g() {}\n", "first", ""),
    ],
)
def test_what_is_offered(project, text, offered, withheld):
    labels = project.open(text).completions().keys()
    assert set(offered.split()) <= labels and labels.isdisjoint(withheld.split()), labels


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (in_kernel("int i = threadIdx.‸"), "x y z"),
        (in_host("cudaMemcpy(d, h, 16, ‸"), "cudaMemcpyHostToDevice"),
        (in_host("CHECK(cudaMemcpyAsync(&h[1], d + 1, min(4, 8), cudaMem‸));"), "cudaMemcpyDeviceToHost"),
        (in_host("cudaMemcpy(d, d + 2, 8, ‸"), "cudaMemcpyDeviceToDevice"),
        (in_host("cudaMemcpy(m, d, 8, ‸"), "cudaMemcpyDefault"),
        (in_host("cudaMemcpyToSymbol(weights, h, 8, 0, ‸"), "cudaMemcpyHostToDevice"),
        ("void f(int *h_in, int *d_in) { cudaMemcpy(h_in, d_in, 8, ‸ }", "cudaMemcpyDeviceToHost"),
        (in_host("paint(1, ‸"), "Green Red"),
        (in_kernel("ind‸"), "index"),
        ("void f(cudaError_t err) { cudaGetErrorString(‸ }", "err"),
        ("void f(int value) { cudaDeviceGetAttribute(&value, val‸ }", "value"),
    ],
)
def test_what_comes_first(project, text, first):
    assert list(project.open(text).completions())[: len(first.split())] == first.split()


def test_what_the_target_lacks_is_ranked_down(project):
    def order():
        labels = list(project.completions())
        return labels.index("__reduce_or_sync") < labels.index("__syncthreads_and")

    project.open(in_kernel("__ync‸".replace("__ync", "ync")))
    assert order()
    project.configure(arch="sm_75")
    assert not order()
    assert project.completions()["__reduce_or_sync"]["detail"].startswith("needs sm_80")


@pytest.mark.parametrize(
    ("text", "target", "old", "new", "fate"),
    [
        (in_kernel("__shfl‸"), {}, "__shfl", "__shfl_down_sync", "gone"),
        (in_kernel("__shfl‸"), {"arch": ["sm_61", "sm_86"]}, "__shfl", "__shfl_down_sync", "deprecated"),
        (in_kernel("__ballot‸"), {"arch": None}, "__ballot", "__ballot_sync", "deprecated"),
        (in_kernel("__ballot‸"), {"arch": "sm_35", "toolkit": "8.0"}, "__ballot", "__ballot_sync", "current"),
        (in_host("Synchronize‸"), {"toolkit": "13.0"}, "cudaThreadSynchronize", "cudaDeviceSynchronize", "gone"),
        (in_host("Synchronize‸"), {"toolkit": "12.4"}, "cudaThreadSynchronize", "cudaDeviceSynchronize", "deprecated"),
        (in_host("Synchronize‸"), {}, "cudaThreadSynchronize", "cudaDeviceSynchronize", "deprecated"),
        (in_host("cudaGraphAdd‸"), {"toolkit": "13.0"}, "cudaGraphAddNode", "cudaGraphAddKernelNode", "current"),
        (in_host("doub‸"), {}, "double4", "double", "current"),
    ],
)  # fmt: skip
def test_what_is_removed_is_left_out_and_what_is_deprecated_comes_last(project, text, target, old, new, fate):
    items = project.configure(**target).open(text).completions()
    assert (old in items, new in items) == (fate != "gone", True)
    assert items.get(old, {}).get("tags") == ([1] if fate == "deprecated" else None)
    assert fate != "deprecated" or items[new]["sortText"] < items[old]["sortText"]


CHECK = "#define MUST(call) do { if ((call) != cudaSuccess) abort(); } while (0)\n"


@pytest.mark.parametrize(
    ("text", "label", "inserts"),
    [
        ("ker‸", "kernel", "__global__ void ${1:name}("),
        (in_kernel("grid‸"), "grid-stride loop", "+= blockDim.x * gridDim.x"),
        (CHECK + in_host("lau‸"), "launch step", "step<<<${2:blocks}, ${3:threads}>>>(${4:bodies}, ${5:count});\nMUST(cudaGetLastError());"),
        (CHECK + "typedef double real;\nvoid f(real *x) {\n  cudaMa‸\n}", "cudaMalloc x", "MUST(cudaMalloc(&x, ${1:n} * sizeof(real)));"),
    ],
)  # fmt: skip
def test_snippets(project, text, label, inserts):
    item = project.open(text).completions()[label]
    assert (
        inserts in item["insertText"] and item["insertTextFormat"] == 2 and "additionalTextEdits" not in item
    )


def test_a_snippet_brings_a_check_to_a_file_that_has_none(project):
    item = project.open("void f(int *x) {\n  cudaMa‸\n}").completions()["cudaMalloc x"]
    assert item["insertText"].startswith("CUDA_CHECK(cudaMalloc(&x, ${1:n} * sizeof(int)));")
    assert "#define CUDA_CHECK(call)" in item["additionalTextEdits"][-1]["newText"]


def test_a_snippet_adds_no_includes_to_a_file_that_is_included_in_a_namespace(project):
    includer = {"main.cu": 'namespace lib {\n#include "part.cuh"\n}\n__global__ void k() {}\n'}
    item = project.open("void f(int *x) {\n  cudaMa‸\n}", includer, "part.cuh").completions()["cudaMalloc x"]
    assert item["insertText"].startswith("if (cudaMalloc(&x, ${1:n} * sizeof(int)) != cudaSuccess) {")
    assert "additionalTextEdits" not in item


def test_a_macros_detail_has_its_literals_as_written(project):
    items = project.open('#define FORMAT "[%d]\\n"\n__global__ void k() { FORM‸ }').completions()
    assert items["FORMAT"]["detail"] == '"[%d]\\n"'


@pytest.mark.parametrize(
    ("line", "label", "active"),
    [
        ("cudaMemcpy(d, f(h, 1), ‸", "cudaMemcpy(", "size_t count"),
        ("CHECK(cudaMemset(‸));", "cudaMemset(", "void *devPtr"),
        ("step<<<‸", "<<<", "dim3 grid"),
        ("step<<<dim3(1, 2), {3, 4}, ‸>>>(d, 1);", "<<<", "size_t sharedBytes = 0"),
        ("step<<<1, 2>>>(d, ‸", "__global__ void step(", "int count"),
        ("step << <n >> 1, 2 >> > (‸", "__global__ void step(", "Body *bodies"),
        ("on_host(pair<int, int>(1, 2).first + ‸", "float on_host(", "float x"),
        ('paint(strlen("a,b"), ‸', "void paint(", "Colour colour"),
        ("if (n < 3 && on_host(‸", "float on_host(", "float x"),
    ],
)
def test_signature_help(project, line, label, active):
    found = project.open(in_host(line)).ask("signatureHelp")
    signature = found["signatures"][found["activeSignature"]]
    assert label in signature["label"]
    assert signature["label"][slice(*signature["parameters"][found["activeParameter"]]["label"])] == active
    assert signature["activeParameter"] == found["activeParameter"]  # It overrides the other, even if null.


@pytest.mark.parametrize("line", ["on_host(1); ‸", "if (‸", "each([&] { ‸", "step<<<1, 2>>>‸"])
def test_no_signature(project, line):
    assert project.open(in_host(line)).ask("signatureHelp") is None


def test_typing_key_by_key_offers_what_a_fresh_file_does(project):
    project.open(in_kernel("‸")).completions()
    line = 'int own = b->mass; f("in, b.", /* t */ ow'
    for key in line:
        project.client.replace(project.uri, project.cursor, project.cursor, key)
        project.cursor += 1
    typed = [
        project.client.at(project.uri, at) for at in range(project.cursor - len(line), project.cursor + 1)
    ]
    while_typing = [project.client.request("textDocument/completion", each) for each in typed]
    for parameters, answer in zip(typed, while_typing, strict=True):
        project.configure()  # Drops what is kept.
        assert project.client.request("textDocument/completion", parameters) == answer
    assert while_typing[-1]["items"][0]["label"] == "own"
