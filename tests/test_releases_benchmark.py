"""The comparison with another version, on a tiny project."""

from benchmarks import releases

CODE = "void start() { cudaSetDevice(0); }\n"


def test_it_tells_differences_and_leaves_the_project_alone(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_LS_NO_CACHE", raising=False)
    project = tmp_path / "tiny"
    project.mkdir()
    (project / "main.cu").write_text(CODE)
    finds_nothing = [releases.THIS[0], "-c", "print([])"]
    rows = list(releases.project_rows(finds_nothing, project, tmp_path, runs=1))
    assert [row.findings for row in rows] == ["+1 unchecked-call", "the same 1", "the same 1"]
    assert (project / "main.cu").read_text() == CODE
