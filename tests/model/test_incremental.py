import random
from pathlib import Path

from cuda_ls.model.walk import functions
from cuda_ls.text.source import Source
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


def findings(workspace, path, text, keep):
    workspace.files.buffers[path] = Source(path, text)
    report = workspace.check(path, keep)
    assert report.errors == []
    return [
        (each.key, each.message, each.related, [fix for fix in workspace.fixes(each, report) if fix.safe])
        for each in report.findings
    ]


def test_after_any_edit_the_findings_are_those_of_a_cold_run(tmp_path):
    rng, path, text = random.Random(1), str(tmp_path / "a.cu"), TEXT
    warm = workspace_for(tmp_path, "--arch sm_86")
    for _ in range(120):
        old, new = rng.choice(SWAPS)
        at = text.find(old, rng.randrange(len(text)))
        text = text[:at] + new + text[at + len(old) :] if at >= 0 else text
        cut = rng.randrange(len(text))
        half_typed = [text[:cut] + text[cut + rng.randrange(12) :]] if rng.random() < 0.3 else []
        for version in (*half_typed, text):
            assert findings(warm, path, version, keep=True) == findings(
                workspace_for(tmp_path, "--arch sm_86"), path, version, keep=False
            )


def test_a_keystroke_walks_its_function_and_that_function_s_callers(tmp_path, monkeypatch):
    path, workspace, walked = str(tmp_path / "a.cu"), workspace_for(tmp_path, "--arch sm_86"), set()
    findings(workspace, path, TEXT, keep=True)
    walk = functions._walk_function
    monkeypatch.setattr(
        functions,
        "_walk_function",
        lambda instance, depth: walked.add(instance.function.name) or walk(instance, depth),
    )
    workspace.files.buffers[path] = Source(path, TEXT.replace("n * sizeof(float)", "n * sizeof(real)"))
    workspace.check(path, keep=True)
    assert walked == {"bytes_for", "clear", "run"}
