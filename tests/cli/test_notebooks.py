"""`check` on Python files and notebooks."""

import json
from pathlib import Path

import pytest

from tests.cli.helpers import FIXED, UNCHECKED, found, process
from tests.embedded.wrapping import PYCUDA, notebook

CELLS = ["x = 1\n", f"%%writefile a.cu\n{UNCHECKED}", f"%%cuda\n\n{UNCHECKED}"]
FIELDS = ("path", "cell", "line", "column")


def saved(cells, **style):
    """With a cell of text, an output, and escapes and numbers that `json` would write otherwise."""
    document = json.loads(notebook(*cells))
    document["cells"][0] = {"cell_type": "markdown", "metadata": {}, "source": "`__global__ void k() {}`"}
    document["cells"][1]["outputs"] = [
        {"output_type": "stream", "name": "stdout", "text": ["cudaSetDevice(0)\n"]}
    ]
    document["cells"][2]["source"] = cells[2]
    text = json.dumps(document, **style).replace('"nbformat_minor": 5', '"nbformat_minor": 5, "x": 1.50')
    return text.replace("writefile", "\\u0077ritefile")


def test_a_folder_yields_only_the_python_that_holds_cuda(run):
    files = {
        "k.py": f"{PYCUDA}SourceModule('''{UNCHECKED}''')",
        "plain.py": "load('a.cu'); x = y.cuda(",
        "n.ipynb": notebook("1"),
    }
    _, out, err = run("check", files=files)
    assert "k.py:3:21: warning[unchecked-call]" in out and "in 1 file." in out and err == ""


def test_every_format_names_the_cell(run):
    assert found(run, files={"n.ipynb": notebook(*CELLS)}, fields=FIELDS) == [
        ("n.ipynb", 2, 3, 21),
        ("n.ipynb", 3, 4, 21),
    ]
    line = next(n for n, text in enumerate(notebook(*CELLS).split("\n"), 1) if "cudaSetDevice" in text)

    def output(form):
        return run("check", "--format", form)[1]

    assert all(output(form).startswith("n.ipynb:cell 2:3:21: warning") for form in ("text", "concise"))
    assert f"file=n.ipynb,line={line},endLine={line}::n.ipynb:cell 2:3:21: The status" in output("github")
    issue = json.loads(output("gitlab"))[0]
    assert issue["description"].startswith("cell 2:3:21: ") and issue["location"]["lines"]["begin"] == line
    result = json.loads(output("sarif"))["runs"][0]["results"][0]
    assert result["message"]["text"].startswith("cell 2:3:21: ") and result["fixes"] == []
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": line}


@pytest.mark.parametrize("style", [{"indent": 1, "ensure_ascii": False}, {"indent": "\t"}, {}])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_fix_changes_only_the_source_of_its_cells(run, style, newline):
    def as_bytes(cells):
        return ("\ufeff" + saved(cells, **style)).replace("\n", newline).encode()

    assert run("check", "--fix", files={"n.ipynb": as_bytes(CELLS)})[0] == 0
    assert Path("n.ipynb").read_bytes() == as_bytes([cell.replace(UNCHECKED, FIXED) for cell in CELLS])


def test_a_notebook_on_standard_input(tmp_path):
    done = process(
        "check", "--fix", "--stdin-filename", "n.ipynb", "-", stdin=notebook(*CELLS).encode(), cwd=tmp_path
    )
    assert done.stdout.decode() == notebook(*(cell.replace(UNCHECKED, FIXED) for cell in CELLS))


@pytest.mark.parametrize(("text", "says"), [
    (notebook(*CELLS)[:-20], "not JSON"),
    ('{"worksheets": ["__global__"]}', "format 3"),
    ('["__global__"]', "no list of `cells`"),
    (notebook(*CELLS).replace('"source": [', '"source": [1, ', 1), "cell 1 lacks"),
])  # fmt: skip
def test_a_broken_notebook_is_named_and_left_alone(run, text, says):
    code, _, err = run("check", "--fix", files={"n.ipynb": text})
    assert code == 2 and "n.ipynb is a" in err and says in err and "internal" not in err
    assert Path("n.ipynb").read_text("utf-8") == text


def test_python_that_does_not_parse_is_named(run):
    source = f"{PYCUDA}SourceModule('''{UNCHECKED}''')\n"
    code, out, err = run("check", files={"k.py": f"{source}x = = 1\n"})
    assert (code, "unchecked-call" in out) == (1, True) and "k.py:5: this is not valid Python" in err
    code, _, err = run("check", files={"k.py": f"{source}k = '__global__'\nif x:\n"})
    assert code == 2 and "k.py:6: not checked" in err


def test_a_baseline_outlasts_moves_and_other_edits(run):
    def files(before, more):
        cuda = UNCHECKED + more
        python = f"{before}\n{PYCUDA}SourceModule('''{cuda}''')"
        return {"k.py": python, "n.ipynb": notebook(before, *[before] * bool(more), f"%%cuda\n{cuda}")}

    assert run("check", "--write-baseline", files=files("", ""))[0] == 0
    new = "void g() { cudaSetDevice(1); }\n"
    assert found(run, files=files("x = 1", new)) == [("k.py", 5), ("n.ipynb", 4)]


def test_patterns_are_matched_against_the_host(run):
    files = {"k.py": f"{PYCUDA}SourceModule('''{UNCHECKED}''')", "n.ipynb": notebook(*CELLS)}
    files["cuda-ls.toml"] = 'exclude = ["*.cu"]\nper-file-ignores = {"*.ipynb" = ["unchecked-call"]}'
    assert found(run, files=files) == [("k.py", 3)]


def test_the_cache_follows_an_edit_outside_the_cuda(run, tmp_path):
    python = "import cupy as cp\ncp.RawKernel('__global__ void k(float *x) {}', 'k')((1,), (1,), (cp.ones(1, '%s'),))"
    for dtype, findings in (("f", []), ("d", [("k.py", 2)]), ("d", [("k.py", 2)]), ("f", [])):
        assert found(run, "--cache-dir", str(tmp_path / ".cache"), files={"k.py": python % dtype}) == findings
