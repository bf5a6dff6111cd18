"""Which explicit instances of a template a file is checked with."""

from tests.support import check_text

HEADER = """
template <int THREADS> __global__ void fill(int *out) { out[threadIdx.x] = 0; }
template <int THREADS> void run(int *out) { fill<THREADS><<<1, THREADS>>>(out); }
extern template void run<2048>(int *out);
"""
FLAGS = "--select launch-limits"


def test_an_includer_is_not_checked_with_an_instance_that_is_only_announced(tmp_path):
    code = '#include "run.cuh"\ntemplate void run<256>(int *out);\n'
    assert not check_text(tmp_path, code, FLAGS, {"run.cuh": HEADER})[1].findings


def test_the_file_that_makes_an_instance_is_checked_with_it_however_many_are_announced(tmp_path):
    others = "".join(f"extern template void run<{threads}>(int *out);\n" for threads in range(1, 40))
    code = '#include "run.cuh"\ntemplate void run<4096>(int *out);\n'
    (finding,) = check_text(tmp_path, code, FLAGS, {"run.cuh": HEADER + others})[1].findings
    assert "4096" in finding.message.replace(",", "")


def test_a_header_is_checked_with_the_instances_that_it_announces(tmp_path):
    (finding,) = check_text(tmp_path, HEADER, FLAGS, name="run.cuh")[1].findings
    assert "2048" in finding.message.replace(",", "")
