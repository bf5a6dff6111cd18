"""What a run counts. The figures for single requests are a GPU's."""

from pathlib import Path

import pytest

from benchmarks.access_patterns import generated
from benchmarks.against_ncu import read_record, summed, traffic_of
from tests.speed.programs import access, counts_of, launched

COUNTERS = read_record(Path(__file__).with_name("ncu_counters.csv"))
TILE = "__shared__ float s[2048]; for (int j = t; j < 2048; j += 256) s[j] = a[j]; __syncthreads();"


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_totals_agree_with_nsight_compute(first):
    kernels = {}
    for program in generated(range(first, first + 20)):
        kernels |= traffic_of(program, [])
    assert len(kernels) == 20
    for name, accesses in kernels.items():
        theirs = {metric: float(count) for metric, count in COUNTERS[name].items() if metric != "kernel"}
        assert dict(summed(accesses, merging=False)) == pytest.approx(theirs, rel=0.1), name


def test_blocks_and_rounds_that_did_not_run_are_scaled_up(tmp_path):
    body = "if (i >= n) return; float sum = 0; for (int j = 0; j < 5000; j++) sum += 2 * a[j]; b[i] = sum;"
    counts = counts_of(tmp_path, launched(body, "<<<4001, 256>>>", n="4000 * 256 + 1"))
    threads, profile = 4000 * 256 + 1, counts.profile
    assert access(counts, "a[j]").requests == pytest.approx(5000 * (4000 * 8 + 1))
    assert access(counts, "b[i]", "write").bytes == pytest.approx(4 * threads)
    assert profile.operations == pytest.approx(2 * 5000 * threads)
    assert profile.is_scaled and not profile.is_partial


def test_the_sums_of_an_unknown_grid_are_those_of_one_block(tmp_path):
    counts = counts_of(tmp_path, launched("b[i] = a[i];").partition("cudaError_t")[0])
    assert counts.grid is None and counts.is_block_assumed
    assert access(counts, "a[i]").bytes == pytest.approx(4 * counts.block[0])


def test_an_unknown_address_is_not_counted_and_a_branch_on_data_is_in_doubt(tmp_path):
    counts = counts_of(tmp_path, launched("float x = a[c[i]]; if (x > 0) b[i * 32] = x;"))
    assert [(each.text, each.is_certain) for each in counts.profile.traffic] == [
        ("c[i]", True),
        ("b[i * 32]", False),
    ]
    assert counts.profile.is_partial and not counts.wasteful()


def test_a_librarys_made_up_accesses_are_not_counted(tmp_path):
    body = """using namespace nvcuda::wmma; fragment<accumulator, 16, 16, 16, float> f;
        load_matrix_sync(f, a, 1024, mem_row_major); b[i] = f.x[0];"""
    profile = counts_of(tmp_path, launched(body, "<<<1, 32>>>", "#include <mma.h>")).profile
    assert [each.text for each in profile.traffic] == ["b[i]"] and profile.is_partial


def test_a_struct_takes_a_request_for_each_aligned_part(tmp_path):
    counts = counts_of(
        tmp_path, launched("float3 *p = (float3 *)a; float3 v = p[i]; b[i] = v.x + v.y + v.z;")
    )
    read = access(counts, "p[i]")
    assert (read.width, read.requests, read.cost / read.requests) == (4, 3 * 32, 12)


@pytest.mark.parametrize(
    ("body", "text", "width"),
    [
        ("for (int j = 0; j < 4; j++) b[i] += s[4 * t + j];", "s[4 * t + j]", 16),
        ("b[i] = s[4 * t] + s[4 * t + 1];", "s[4 * t]", 8),
        ("b[i] = s[4 * t] + s[4 * t + 2];", "s[4 * t]", None),
        ("for (int j = 0; j < 4; j++) b[i] += s[5 * t + j];", "s[5 * t + j]", None),
        ("for (int j = 1; j < 5; j++) b[i] += s[4 * t + j];", "s[4 * t + j]", None),
        ("float4 *p = (float4 *)a; b[i] = p[i].x + p[i].y + p[i].z;", "p[i].x", 16),
        ("b[i] = a[4 * i] + a[4 * i + 1] + a[4 * i + 2] + a[4 * i + 3];", "a[4 * i]", None),
    ],
)
def test_what_the_compiler_may_merge(tmp_path, body, text, width):
    merged = access(counts_of(tmp_path, launched(TILE + body)), text).merged
    assert (merged and merged.width) == width


def test_active_lanes_of_branches_and_loops(tmp_path):
    code = launched(
        "if (t % 4 == 0) a[i] = 0; else b[i] = 0; if (t < 64) a[i] = 1; for (int j = t % 2; j < 2; j++) a[i]++;"
    )
    branches = counts_of(tmp_path, code).profile.branches
    assert {code[start:end]: shares for (_, start, end), _, shares in branches} == {
        "if (t % 4 == 0": (0.25, 0.75),
        "if (t < 64": (1,),
        "for (int j = t % 2; j < 2": (0.75,),
    }


def test_an_index_has_its_range_through_a_loop(tmp_path):
    profile = counts_of(tmp_path, launched("for (int j = 0; j < 9; j++) a[j * 1024 + i] = 0;")).profile
    found = {each.text: (each.low, each.high, each.first[:2], each.is_complete) for each in profile.indices}
    assert found["i"] == (0, 1023, (0, 1), True)
    assert found["j * 1024 + i"] == (0, 9 * 1024 - 1, (0, 1), False)
