import gc
import random
import weakref
from pathlib import Path

from cuda_ls.flow.walk import functions
from cuda_ls.text.source import Source
from cuda_ls.workspace.offers import fixes_of
from tests.support import CHECK, workspace_for

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXT = f"""{CHECK}typedef double real;
size_t bytes_for(int n) {{ return n * sizeof(float); }}
template <class T> void clear(T *p, int n) {{ cudaMemset(p, 0, bytes_for(n)); }}
__device__ float scale(float x) {{
#if __CUDA_ARCH__ > 700
    return x * 0.1;
#endif
}}
__global__ void k(real *p) {{ *p = scale(*p); }}
void launch(real *p) {{ k<<<1, 1>>>(p); }}
void run(real *p) {{ clear(p, 4); launch(p); CHECK(cudaGetLastError()); }}
void large(int n) {{
{"    n += 1;  if (n) { CHECK(cudaSetDevice(n)); }" * 60}
}}
{(EXAMPLES / "square.cu").read_text()}"""
SWAPS = [
    ("float", "double"),
    ("double", "float"),
    ("0.1", "0.1f"),
    ("CHECK(", "("),
    (";", "; cudaSetDevice(0);"),
    ("{", "{\n"),
    ("n ", "2 * n "),
    ("real", "int"),
]


THREADS = f"""{CHECK}float *table;
void make() {{ CHECK(cudaMalloc(&table, 1024)); }}
__global__ void turn(float *x, int n) {{
    __shared__ float s[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    s[threadIdx.x] = i < n ? x[i] : 0.0f;
    __syncthreads();
    if (i < n) x[i] = s[255 - threadIdx.x];
}}
void go(float *x, int n) {{ turn<<<(n + 255) / 256, 256>>>(x, n); CHECK(cudaGetLastError()); }}
float first() {{ return table[0]; }}
float run() {{ float *u; CHECK(cudaMallocManaged(&u, 4000)); go(u, 1000); float v = u[0]; cudaFree(u); return v; }}
"""
BOTH_WAYS = [
    ("__syncthreads();", "/**/;"),
    (", 256>>>", ", 512>>>"),
    ("cudaMalloc(&table", "cudaMallocHost(&table"),
    ("if (i < n) x[i] = s", "if (i <= n) x[i] = s"),
    ("x[i] = s[255", "float y = s[255"),
    ("go(u, 1000)", "go(u, 1024)"),
    ("(n + 255) / 256", "(n) / 256"),
]


def findings(workspace, path, text, keep):
    workspace.files.buffers[path] = Source(path, text)
    report = workspace.check(path, keep)
    assert report.errors == report.unread
    return [
        (each.key, each.message, each.related, [fix for fix in fixes_of(workspace, each, report) if fix.safe])
        for each in report.findings
    ]


def test_after_any_edit_the_findings_are_those_of_a_cold_run(tmp_path):
    rng, path, text = random.Random(1), str(tmp_path / "a.cu"), TEXT
    warm = workspace_for(tmp_path, "--arch sm_86")
    for _ in range(40):
        old, new = rng.choice(SWAPS)
        at = text.find(old, rng.randrange(len(text)))
        text = text[:at] + new + text[at + len(old) :] if at >= 0 else text
        cut = rng.randrange(len(text))
        half_typed = [text[:cut] + text[cut + rng.randrange(12) :]] if rng.random() < 0.3 else []
        for version in (*half_typed, text):
            assert findings(warm, path, version, keep=True) == findings(
                workspace_for(tmp_path, "--arch sm_86"), path, version, keep=False
            )


def test_an_edit_to_one_function_changes_what_is_found_in_those_that_rely_on_it(tmp_path):
    rng, path, text, seen = random.Random(2), str(tmp_path / "a.cu"), THREADS, set()
    warm = workspace_for(tmp_path, "--arch sm_86")
    for _ in range(60):
        old, new = rng.sample(rng.choice(BOTH_WAYS), 2)
        text = text.replace(old, new)
        found = findings(warm, path, text, keep=True)
        assert found == findings(workspace_for(tmp_path, "--arch sm_86"), path, text, keep=False)
        seen |= {rule for (_, rule), *_ in found}
    assert seen >= {
        "missing-barrier",
        "block-shape",
        "device-pointer-on-host",
        "missing-sync",
        "grid-truncation",
    }


def test_a_keystroke_walks_its_function_and_that_function_s_callers(tmp_path, monkeypatch):
    path, workspace, walked = str(tmp_path / "a.cu"), workspace_for(tmp_path, "--arch sm_86"), set()
    findings(workspace, path, TEXT, keep=True)
    walk = functions.walk_function
    monkeypatch.setattr(
        functions,
        "walk_function",
        lambda each: walked.add(each.summary.function.name) or walk(each),
    )
    workspace.files.buffers[path] = Source(path, TEXT.replace("n * sizeof(float)", "n * sizeof(real)"))
    workspace.check_without_run(path, keep=True)
    assert walked == {"bytes_for", "clear", "run"}


def test_a_file_that_is_closed_leaves_none_of_its_versions_behind(tmp_path):
    path, workspace, versions = str(tmp_path / "a.cu"), workspace_for(tmp_path), []
    for n in range(3):
        workspace.files.buffers[path] = Source(path, f"int f() {{ return {n}; }}\n")
        workspace.check(path, keep=True)
        versions.append(weakref.ref(workspace.neighbours.program(path).host.items[0].file.layout))
    workspace.files.buffers[path] = Source(path, "")
    workspace.neighbours.program(path)
    gc.collect()
    assert all(each() for each in versions)
    workspace.forget(path)
    gc.collect()
    assert not any(each() for each in versions)
