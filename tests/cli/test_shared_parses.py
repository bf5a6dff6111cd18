"""Files share their headers' parses, yet each one's result is that of checking it alone."""

from itertools import permutations

from tests.support import workspace_for

HEADER = """
void start(int device);
void start(int number) { cudaSetDevice(number); }
void start(float) {}
template <int THREADS> __global__ void fill(int *out) { out[threadIdx.x] = 0; }
template <int THREADS> void run(int *out) { start(0); fill<THREADS><<<1, THREADS>>>(out); }
extern template void run<256>(int *out);
extern template void run<2048>(int *out);
"""
UNREAD = "__global__ void scale(float *x) {\n  x[0] = 1 +* / 2;\n}\n"
FILES = {
    "run.cuh": HEADER,
    "small.cu": f'#include "run.cuh"\ntemplate void run<256>(int *out);\n{UNREAD}',
    "large.cu": f'#include "run.cuh"\n\n\ntemplate void run<2048>(int *out);\n{UNREAD}',
}


def outcome(workspace, path):
    report = workspace.check(str(path))
    findings = [(finding.rule, finding.span, finding.message) for finding in report.findings]
    read = {question[1] for question in report.inputs.record() if question[0] == "text"}
    return findings, report.errors, read


def test_the_order_changes_neither_a_result_nor_the_files_that_it_rests_on(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    alone = {name: outcome(workspace_for(tmp_path), tmp_path / name) for name in FILES}
    for name, line, exceeds in (("small.cu", 4, False), ("large.cu", 6, True)):
        findings, (error,), read = alone[name]
        assert any(rule == "launch-limits" for rule, _, _ in findings) == exceeds
        assert f"{name}:{line}: `scale` is only partly checked" in error
        assert str(tmp_path / "run.cuh") in read
    for order in permutations(FILES):
        workspace = workspace_for(tmp_path)
        assert {name: outcome(workspace, tmp_path / name) for name in order} == alone
