"""Inlay hints, semantic tokens and code lenses; and what is left of everything beside another server."""

from itertools import takewhile

import pytest

from benchmarks.ide_client import offset_of

EVERYWHERE = {"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}}
PROGRAM = """__device__ float twice(float x) { return 2 * x; }
__global__ void k(float *p) { __shared__ float s[8192]; s[threadIdx.x] = twice(*p); }
void run(float *h) {
    float *d;
    cudaMalloc(&d, 64);
    k<<<4, 128>>>(d);
}
"""


def hinted(project):
    text = project.text(project.uri)
    for hint in reversed(project.ask("inlayHint", range=EVERYWHERE)):
        at = offset_of(text, hint["position"])
        text = f"{text[:at]}«{hint['label']}»{text[at:]}"
    return text


@pytest.mark.parametrize(
    "body",
    [
        "dim3 b(16, 16); k<<<{4, 2}, b>>>«2,048 threads, 64 warps»();",
        "k<<<n, (100)>>>«100 threads, 4 warps a block»();",
        "k<<<1, n>>>();",
        "k<<<1, m>>>«64 threads, 2 warps»();",
        "cudaMemcpy(a, b, 1024 * 1536 * sizeof(float)«= 6 MiB», cudaMemcpyDefault);",
        "CHECK(cudaMemset(a, 0, m * 2«= 128 bytes»));",
        "cudaMemset(a, 0, n); cudaMemset(a, 0, 16);",
    ],
)
def test_hints(project, body):
    text = f"#define CHECK(c) if (c) abort()\n__global__ void k() {{}}\nvoid f(int n, int m) {{ {body} }}\nvoid g() {{ f(1, 64); f(2, 64); }}"
    bare = "".join(part.rpartition("»")[2] for part in text.split("«"))
    assert hinted(project.open(bare)) == text


def coloured(project):
    legend = project.client.capabilities["semanticTokensProvider"]["legend"]
    data, lines = project.ask("semanticTokens/full")["data"], project.text(project.uri).splitlines()
    found, line, column = [], 0, 0
    for down, right, length, type, bits in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, right + column * (not down)
        modifiers = [name for bit, name in enumerate(legend["tokenModifiers"]) if bits >> bit & 1]
        found.append(
            (lines[line][column : column + length], ".".join([legend["tokenTypes"][type], *modifiers]))
        )
    return found


def test_tokens(project):
    assert coloured(project.open(PROGRAM)) == [
        ("twice", "function.declaration.device"),
        ("k", "function.declaration.kernel"),
        ("s", "variable.declaration.shared"),
        ("s", "variable.shared"),
        ("threadIdx", "variable.defaultLibrary.device"),
        ("twice", "function.device"),
        ("d", "variable.declaration.device"),
        ("d", "variable.device"),
        ("k", "function.kernel"),
        ("d", "variable.device"),
    ]


def test_only_branches_that_no_target_compiles_are_dimmed(project):
    project.open(
        "#if __CUDA_ARCH__ >= 900\nint hopper;\n#elif __CUDA_ARCH__ >= 800\nint ampere;\n#else\nint host;\n#endif\n"
    )
    assert coloured(project) == [("int hopper;", "comment")]
    assert coloured(project.configure(arch=["sm_80", "sm_90"])) == []
    assert coloured(project.configure(arch=None)) == []
    project.open(
        '#include "gone.h"\nvoid f() {\n#ifdef A\nif (a) {\n#else\nif (b) {\n#endif\n}}', name="b.cu"
    )
    assert coloured(project) == []
    project.open(
        "#ifdef WIDE\nlong n;\n#else\nint n;\n#endif\n", {"c.cu": '#define WIDE\n#include "c.cuh"'}, "c.cuh"
    )
    assert coloured(project) == [("int n;", "comment")]


@pytest.mark.parametrize(
    ("around", "is_dimmed"),
    [
        ("__device__ void f() { BODY }", True),
        ("template <class T> __global__ void f(T x) { BODY }", True),
        ("namespace n { template <class T> struct S { void g() {} __device__ void f() { BODY } }; }", True),
        ("struct S { __device__ void f(); };\nvoid S::f() { BODY }", True),
        ("struct S { __device__ void g() {} __host__ __device__ void f() { BODY } };", False),
        ("__host__ __device__ void f();\n__device__ void f() { BODY }", False),
        ('#include "gone.h"\nHOST __device__ void f() { BODY }', False),
        ("#ifdef __CUDA_ARCH__\n__device__\n#endif\nvoid f() { BODY }", False),
        ("void f() { BODY }", False),
    ],
)
@pytest.mark.parametrize("name", ["main.cu", "own.cuh"])
def test_the_host_does_not_count_in_a_function_that_only_the_device_runs(project, around, is_dimmed, name):
    text = around.replace("BODY", "\n#if __CUDA_ARCH__ >= 600\nint now;\n#else\nint old;\n#endif\n")
    project.open(text, {"user.cu": '#include "own.cuh"'}, name)
    assert [line for line, type in coloured(project) if type == "comment"] == ["int old;"] * is_dimmed
    assert "comment" not in dict(coloured(project.configure(arch=["sm_52", "sm_86"]))).values()


def titles(project):
    """Those before the run's own, so it does not matter whether that has ended."""
    found = [each["command"]["title"] for each in project.ask("codeLens")]
    return list(takewhile(lambda title: "simulated" not in title.lower(), found))


def run_lens(project):
    """As an editor does, it asks again only when it is told to."""
    client = project.client
    while True:
        client.heard.clear()
        found = [each for each in project.ask("codeLens") if "simulated" in each["command"]["title"].lower()]
        if found:
            return found[0]
        client.until(lambda: client.sent("workspace/codeLens/refresh"))


def test_lenses(project):
    occupancy = "occupancy 25% on sm_86, limited by shared memory (registers not counted)"
    assert titles(project.open(PROGRAM)) == ["1 launch", occupancy]
    assert titles(project.configure(arch=None))[1] == "occupancy: no target"
    assert titles(project.configure(arch=["sm_75", "sm_90"]))[1].startswith("lowest occupancy 25% on sm_75")
    project.configure()
    assert titles(project.open("__global__ void k() {}", name="b.cu")) == ["no launch found"]
    assert (
        titles(project.open("__global__ void k() {}\nvoid f(int n) { k<<<1, n>>>(); }", name="c.cu"))[1]
        == "occupancy: block size not known"
    )
    assert (
        "no block fits"
        in titles(project.open("__global__ void k() {}\nvoid f() { k<<<1, 2048>>>(); }", name="d.cu"))[1]
    )


@pytest.mark.parametrize(("body", "line"), [(" {\n\n}", 1), ("\n{\n\n}", 2), (" {}", 0)])
def test_the_lens_of_a_run_has_a_line_of_its_own_and_explains(project, body, line):
    lens = run_lens(project.open(f"__global__ void k(int n){body}\nvoid f() {{ k<<<3, 32>>>(70); }}\n"))
    assert lens["range"]["start"] == {"line": line, "character": 0}
    assert lens["command"]["title"] == "Simulated with 3 blocks of 32, n = 70: no fault"
    project.client.request("workspace/executeCommand", lens["command"])
    assert "Every block ran." in project.client.sent("window/showMessage")[-1]["message"]


def test_a_block_that_the_run_chose_gives_no_occupancy(project):
    run_lens(project.open("__global__ void k() {}\nvoid f(int n) { k<<<1, n>>>(); }"))
    assert titles(project)[1] == "occupancy: block size not known"


def test_a_long_summary_keeps_its_verdict(project):
    name = "count" * 20
    text = f"__global__ void k(int {name}) {{}}\nvoid f() {{ k<<<1, 1>>>(1); }}"
    command = run_lens(project.open(text))["command"]
    assert len(command["title"]) == 100 and command["title"].endswith(" = 1: no fault")
    assert name in command["arguments"][0]


def test_lenses_start_at_the_margin_and_fit_a_line(project):
    text = PROGRAM.replace("128>>>", "128, unknown()>>>") + "void g() { k<<<1, 33>>>(0); }"
    lenses = project.configure(arch=["sm_75", "sm_90a"]).open(text).ask("codeLens")
    assert [each["range"]["start"] for each in lenses[:2]] == [{"line": 1, "character": 0}] * 2
    assert len(" | ".join(titles(project))) <= 100
    assert "some shared memory not counted" in lenses[1]["command"]["arguments"][0]
    project.configure().open(PROGRAM.replace("128>>>", "128, unknown()>>>"), name="b.cu")
    assert titles(project)[1].startswith("occupancy ≤25% on sm_86")


def test_choosing_a_lens(project):
    client = project.client
    launches, occupancy, *_ = project.open(PROGRAM + "void g() { k<<<1, 32>>>(0); }").ask("codeLens")
    client.replies["window/showMessageRequest"] = lambda question: question["actions"][1]
    client.replies["window/showDocument"] = lambda _: {"success": True}
    for lens in (launches, occupancy):
        client.request("workspace/executeCommand", lens["command"])
    (shown,) = client.sent("window/showDocument")
    assert (shown["uri"], shown["selection"]["start"]) == (project.uri, {"line": 7, "character": 11})
    assert "holds 3 blocks, 12 of its 48 warps" in client.sent("window/showMessage")[-1]["message"]


def test_beside_another_server_only_cuda_is_left(project):
    project.open(PROGRAM.replace("(d);", "(‸d);")).configure(features="cuda")
    for method in (
        "definition",
        "documentHighlight",
        "documentSymbol",
        "documentLink",
        "foldingRange",
        "prepareRename",
    ):
        assert project.ask(method) is None
    assert project.hover().startswith("**Device memory**")
    assert titles(project) and "«" in hinted(project) and project.ask("signatureHelp")
    assert "k" in project.completions() and project.completions().keys().isdisjoint(["d", "run", "while"])
    project.cursor = PROGRAM.index("run")
    assert project.hover() is None
    assert project.configure(features="all").hover() and project.ask("definition")
