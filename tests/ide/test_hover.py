import pytest

HOST = "void run(int n) {{\n    float *d, *h = (float *)malloc(1024 * sizeof(float));\n    {}\n}}\n"
KERNEL = """__global__ void blur(const float *in, int n) {
    __shared__ float tile[16][32];
    tile[0][threadIdx.x] = in[0] * 0.5;
}
void run() {
    float *d;
    cudaMalloc(&d, 1 << 20);
    blur<<<4, 256>>>(d, 1);
}
"""


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (HOST.format("cuda‸Memcpy(d, h, 4, cudaMemcpyHostToDevice);"), ["cudaMemcpy(void *dst", "Pitfall", "https://docs.nvidia.com/"]),
        (HOST.format("cudaMem‸cpy(d, h,"), ["cudaMemcpy(void *dst"]),
        ("__glo‸bal__ void k() {}", ["__global__", "docs.nvidia.com"]),
        ("__global__ void k(int *p) { *p = thread‸Idx.x; }", ["threadIdx"]),
        ("__global__ void k(int *p) { *p = threadIdx.‸x; }", ["threadIdx"]),
        ("bool f(cudaError_t e) { return e == cudaErrorIllegal‸Address; }", ["cudaErrorIllegalAddress"]),
        ("__global__ void k(int *p) { *p = __reduce_add‸_sync(~0, 1); }", ["Needs `sm_80` or later; the target's lowest is `sm_86`"]),
        (HOST.format("cudaMalloc(&d, 2048 * sizeof(float));\n    cudaFree(‸d);"), ["float *d", "**Device memory**, 8 KiB (2,048 of `float`)", "main.cu:3"]),
        (HOST.format("cudaMallocManaged(&‸d, n * sizeof(float));"), ["**Managed memory**, `4 * n` bytes"]),
        ("void f(const dim3 &d) { float *p; cudaMalloc(&‸p, d.x * d.y * 4); }", ["`4 * d.x * d.y` bytes"]),
        ("template <class T, int N> void ‸f() {}", ["template <typename T, int N> void f()"]),
        ('#define FMT "x[%d],  (%f)\\n" /* c */\nconst char *s = ‸FMT;', ['#define FMT "x[%d],  (%f)\\n"\n']),
        ("#define SEP ','\n#define SAY(x) say(\"(%c)\", SEP, x)\nvoid f() { ‸SAY(\"a;b\"); }", ['say("(%c)",', "','", '"a;b"']),
        ('void ‸f(const char *s = R"(a"b)", char c = \'#\');', ['s = R"(a"b)"', "c = '#'"]),
        ('__global__ void ‸k() {}\nvoid f() { k<<<blocks("a,b"), 1>>>(); }', ['<<<blocks("a,b"), 1>>>']),
        ('void f() { float *p; cudaMalloc(&‸p, bytes("[x]")); }', ['bytes("[x]")']),
        ("#define SHOW(x) show(#x, x)\nvoid f() { ‸SHOW(1); }", ['show( "…" , 1 )']),
        (HOST.format("free(‸h);"), ["**Host memory**, 4 KiB", "main.cu:2"]),
        ("template <class T> void make(T **p, int n) { cudaMallocHost(p, n * sizeof(T)); }\nvoid f() { double *‸p; make(&p, 8); }", ["**Pinned memory**, 64 bytes"]),
        ("float *g;\nvoid init() { cudaMalloc(&g, 64); }\nvoid use() { cudaFree(‸g); }", ["**Device memory**, 64 bytes", "main.cu:2"]),
        ("struct S { int *p; };\nvoid f() { S s; cudaMalloc(&s.p, 40); cudaFree(s.‸p); }", ["int *p", "**Device memory**, 40 bytes (10 of `int`)"]),
        (KERNEL.replace("in[0]", "‸in[0]"), ["const float *in", "**Device memory**, 1 MiB", "main.cu:7"]),
        (KERNEL.replace("tile[0]", "ti‸le[0]"), ["__shared__ float tile[16][32]", "**Shared memory**, 2 KiB"]),
        (KERNEL.replace("blur<", "bl‸ur<"), ["__global__ void blur(const float *in, int n)", "Static shared memory: 2 KiB", "Uses FP64", "1 launch:", "`<<<4, 256>>>`"]),
        (KERNEL.replace("blur(", "bl‸ur(").replace("0.5", "0.5f"), ["No FP64."]),
        ("struct P { char c; double d; int i; };\n‸P p;", ["`P`: 24 bytes, aligned to 8", "     1     7  // padding", "     8     8  double d"]),
        ("struct ‸V { virtual void f(); union { int i; float x; }; };", ["     0     8  // vtable pointer", "     8     4  union {…}"]),
        ("struct P { int i; };\nvoid f(P p) { auto g = [copy = p] { return co‸py.i; }; }", ["Type: `P`"]),
        ("typedef double real;\nint n = size‸of(real);", ["`double`: 8 bytes"]),
        ("flo‸at3 v;", ["12 bytes, aligned to 4"]),
        ("#define N (1 << 10)\n#define BYTES(T) (N * sizeof(T))\nint f() { return BYT‸ES(int); }", ["#define BYTES(T) (N * sizeof(T))", "1 << 10", "Value: `4096`"]),
        ("enum { A = 3, B };\nint f() { return ‸B; }", ["Value: `4`"]),
        ("void f() { dim3 block(16, 8); g(blo‸ck); }", ["dim3 block", "(16, 8, 1)"]),
        ("int f() { int a = 1; return 0; return ‸a; }", ["int a"]),
        ("// Adds one.\nint inc(int a, int b = 1);\nint f() { return i‸nc(2); }", ["int inc(int a, int b = 1)", "Adds one"]),
        ("/* é😀 */\r\nvoid f() {\r\n\t/* 😀 */ long k = 2; g(‸k);\r\n}\r\n", ["long k"]),
    ],
)  # fmt: skip
def test_hover(project, text, says):
    shown = project.open(text).hover()
    assert [each for each in says if each not in shown] == [], shown


@pytest.mark.parametrize("text", ["// cuda‸Malloc", 'const char *s = "cuda‸Malloc";', "int f() { return unkn‸own; }", "int a = 1‸2;", ""])  # fmt: skip
def test_nothing_to_say(project, text):
    assert project.open(text).hover() is None


def test_the_target_lacks_it(project):
    project.configure(arch="sm_75").open("__global__ void k(int *p) { *p = __reduce_add‸_sync(~0, 1); }")
    assert "**Needs `sm_80` or later, but the target has `sm_75`.**" in project.hover()


def test_the_projects_own_name_hides_cudas(project):
    assert "docs.nvidia" not in project.open("void f() { int warpSize = 4; g(warp‸Size); }").hover()


def test_an_edit_to_a_callee_shows_in_its_caller(project):
    project.open("void make(int **p) { cudaMalloc(p, 16); }\nvoid f() { int *p; make(&p); g(‸p); }")
    assert "16 bytes" in project.hover()
    at = project.text(project.uri).index("16")
    project.client.replace(project.uri, at, at + 2, "32")
    assert "32 bytes" in project.hover()


def test_text_stays_text(project):
    header = b'// [click](command:x) <img src=x> **bold** $(zap) caf\xe9\nint f();\n#define M "```"\n'
    project.open('#include "a`b.h"\nint g() { return ‸f(); }\nconst char *s = M;', {"a`b.h": header})
    assert project.hover().endswith(
        r"\[click\]\(command\:x\) \<img src\=x\> \*\*bold\*\* \$\(zap\) caf" + "\ufffd"
    )
    project.cursor = project.text(project.uri).index("M;")
    assert project.hover().startswith('````cpp\n#define M "```"\n````')
    project.open('void f() { int *p; cudaMalloc(&p, size("`*x*`")); g(‸p); }', name="[a](b).cu")
    assert "[`[a](b).cu:1`](file:" in project.hover() and "%28b%29.cu#L1)" in project.hover()
    assert '`` cudaMalloc(&p, size("`*x*`")) ``' in project.hover()
