"""A witness and the finding that names its cause are one finding. Other mistakes stay apart."""

from cuda_ls.workspace.baseline import Baseline
from tests.machine.programs import HABITS, program
from tests.support import check_text


def found(folder, code):
    return {
        finding.rule: finding
        for finding in check_text(folder, code)[1].findings
        if finding.rule not in HABITS
    }


def test_the_witness_becomes_a_note_of_its_cause(tmp_path):
    findings = found(tmp_path, program("b[t] = 1;").replace("&b, n * sizeof(float)", "&b, n * sizeof(short)"))
    assert findings.keys() == {"sizeof-mismatch"}
    assert "Thread 128 writes `b[128]`" in findings["sizeof-mismatch"].related[-1].message


def test_a_mistake_on_the_same_line_is_no_cause(tmp_path):
    code = program("b[t] = a[t - 1];").replace(
        "sizeof(float));\n    cudaMalloc(&b, n * sizeof(float)",
        "sizeof(float)); cudaMalloc(&b, n * sizeof(double)",
    )
    assert found(tmp_path, code).keys() == {"sizeof-mismatch", "out-of-bounds"}


def test_a_fault_of_order_hides_no_other(tmp_path):
    kernel = "__shared__ float s[256]; s[t] = __shfl_sync(1, a[t], 0); b[t] = s[255 - t]; __syncthreads(); b[t] = a[t + 1];"
    assert found(tmp_path, program(kernel)).keys() == {"warp-mask", "missing-barrier", "out-of-bounds"}


def test_a_harmless_size_does_not_hide_an_unwritten_read(tmp_path):
    code = program("a[t] = b[t] + 1;").replace("&b, n * sizeof(float)", "&b, n * sizeof(int)")
    assert found(tmp_path, code).keys() == {"sizeof-mismatch", "uninitialized-read"}


def test_a_mistake_about_memory_does_not_hide_a_race(tmp_path):
    code = program("b[t / 2] = a[t];").replace("    k<<<", "    cudaMemset(c, 1, n * sizeof(int)); k<<<")
    assert found(tmp_path, code).keys() == {"memset-value", "data-race"}


def test_a_call_that_leaves_the_memory_untouched_explains_the_witness(tmp_path):
    code = program("atomicAdd(c, 1);").replace(
        "cudaMemset(c, 0, n * sizeof(int))", "cudaMemset(c, n * sizeof(int), 0)"
    )
    assert found(tmp_path, code).keys() == {"memset-value"}


def test_the_steps_of_one_unsynced_reduction_are_one_finding(tmp_path):
    steps = "s[j[0]] += s[j[0] + 16];\ns[j[0]] += s[j[0] + 8];\ns[j[0]] += s[j[0] + 4];"
    code = program(
        f"__shared__ float s[256]; int j[1] = {{t}}; s[t] = a[t]; __syncthreads();\nif (t < 32) {{ {steps} }}"
    )
    notes = [note.message for note in found(tmp_path, code)["missing-barrier"].related]
    assert notes.count("this read races too") >= 2


def test_an_overrun_answers_to_the_rule_that_reported_it_before(tmp_path):
    code = program("b[i] = a[i + 1];")
    workspace, report = check_text(tmp_path, code)
    (entry,) = (each for each in workspace.selection.entries(report) if each.rule == "out-of-bounds")
    assert Baseline([entry._replace(rule="missing-bounds-check")]).accepts([entry]) == [True]
    assert found(tmp_path, code.replace("1];", "1]; // cuda-ls: ignore[missing-bounds-check]")) == {}
