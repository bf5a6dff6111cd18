"""What `check` does with the findings that take a run."""

from pathlib import Path

import pytest

from cuda_ls.lint.finding import Finding
from cuda_ls.lint.registry import RULES
from cuda_ls.text.source import Span
from cuda_ls.workspace import running
from tests.cli.helpers import found

BLUR = (Path(__file__).parents[2] / "examples/blur.cu").read_text()
MENDED = BLUR.replace("row <= M", "row < M")
SILENCED = BLUR.replace("N + x];", "N + x];  // cuda-ls: ignore[out-of-bounds]")
UNUSED = "--extend-select=unused-suppression"


@pytest.fixture
def runs(monkeypatch):
    done, simulate = [], running.simulate
    monkeypatch.setattr(running, "simulate", lambda *arguments: done.append(1) or simulate(*arguments))
    return done


def rules(run, *arguments, files=None):
    return [rule for (rule,) in found(run, *arguments, files=files, fields=["rule"])]


def test_selection(run, runs):
    assert rules(run, "--select=unchecked-call", files={"a.cu": BLUR}) == [] and not runs
    assert rules(run, "--select=out-of-bounds") == ["out-of-bounds"]
    assert rules(run, "--ignore=out-of-bounds") == []


def test_the_baseline(run):
    run("check", "--write-baseline", files={"a.cu": BLUR})
    assert rules(run, files={"a.cu": "\n" + BLUR.replace("M = 70", "M = 71")}) == []
    assert rules(run, "--no-baseline") == ["out-of-bounds"]


def test_a_comment_is_in_use_if_a_run_needs_it(run):
    assert rules(run, UNUSED, files={"a.cu": SILENCED}) == []
    assert rules(run, UNUSED, files={"a.cu": SILENCED.replace("<= M", "< M")}) == ["unused-suppression"]


def test_a_header_s_comment_is_in_use_if_its_includer_s_run_needs_it(run):
    kernel, start, main = SILENCED.partition("int main")
    assert rules(run, UNUSED, files={"k.cuh": kernel, "a.cu": f'#include "k.cuh"\n{start}{main}'}) == []


def test_statistics_count_each_kernel_once(run):
    kernel, start, main = MENDED.partition("int main")
    files = {
        "k.cuh": kernel + "template <class T> __global__ void never(T) {}\n",
        "a.cu": f'#include "k.cuh"\n{start}{main}',
    }
    assert (
        run("check", "--statistics", files=files)[1] == "1 of 2 kernels simulated.\nNo findings in 2 files.\n"
    )
    assert run("check", "--statistics", "--format=json") == (
        0,
        "[]\n",
        "cuda-ls: 1 of 2 kernels simulated.\n",
    )
    assert "simulated" not in run("check", "--statistics", "--select=unchecked-call")[1]


def test_the_cache_holds_runs(run, runs, monkeypatch, tmp_path_factory):
    monkeypatch.delenv("CUDA_LS_NO_CACHE")
    monkeypatch.setenv("CUDA_LS_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr("cuda_ls.workspace.cache._installed_code", dict)
    first = run("check", files={"a.cu": BLUR})
    runs.clear()
    assert run("check") == first
    assert "1 of 1 kernel simulated." in run("check", "--statistics")[1] and not runs


def test_the_fix_of_a_witness_is_tried_with_a_run(run):
    assert run("check", "--fix", "--unsafe-fixes", files={"a.cu": BLUR})[0] == 0
    assert Path("a.cu").read_text() == MENDED
    # With `<` the last row is still missing.
    short = BLUR.replace("&in, M * N", "&in, (M - 1) * N").replace("in, 0, M * N", "in, 0, (M - 1) * N")
    assert found(run, files={"a.cu": short}, fields=["rule", "fixes"]) == [("out-of-bounds", [])]


def test_other_fixes_are_tried_and_made_without_a_run(run, runs):
    text = SILENCED.replace("sum / 3", "sum * 0.3") + "void f() { cudaSetDevice(0); }\n"
    assert all(fixes for (fixes,) in found(run, files={"a.cu": text}, fields=["fixes"]))
    assert len(runs) == 1
    runs.clear()
    assert "CHECK(cudaSetDevice(0))" in run("check", "--diff")[1] and not runs


def test_a_fix_of_a_finding_that_a_witness_backs_is_tried_among_others(run):
    text = BLUR.replace("row <= M", "row < M").replace("y >= M ||", "y > M ||").replace("/ 3", "* 0.3")
    records = found(run, files={"a.cu": text}, fields=["rule", "fixes"])
    assert {"missing-bounds-check", "double-promotion"} <= {rule for rule, fixes in records if fixes}


def test_a_fix_that_crashes_does_not_cost_its_finding(run, monkeypatch):
    finding = Finding(Span(str(Path("a.cu").resolve()), 0, 1), "wrong", fixes=lambda: 1 / 0)
    monkeypatch.setitem(
        RULES, "out-of-bounds", RULES["out-of-bounds"]._replace(witnessed=lambda *_: [finding])
    )
    _, out, err = run("check", files={"a.cu": BLUR})
    assert "wrong" in out and "a fix of out-of-bounds" in err


@pytest.mark.parametrize(("error", "says"), [(KeyError, "internal error"), (MemoryError, "memory ran out")])
def test_a_run_that_fails_costs_only_its_own_findings(run, monkeypatch, error, says):
    def fail(*_):
        raise error

    monkeypatch.setattr(running, "simulate", fail)
    code, out, err = run("check", files={"a.cu": BLUR + "void f() { cudaSetDevice(0); }\n"})
    assert code == 2 and "unchecked-call" in out and says in err
