"""After an edit, only its surroundings are read again, and the result is that of a whole reading."""

import gc

from hypothesis import given, settings
from hypothesis import strategies as st

from cuda_ls.syntax import chunks, scan
from cuda_ls.syntax.items import Parsed
from cuda_ls.syntax.parser import CudaParser
from cuda_ls.text.differences import difference
from cuda_ls.text.source import Source
from tests.support import workspace_for

LEXEMES = ["/*", "*/", "//", '"', "'", 'R"(', ')"', "\\", "\n", "\r", ";\n", ";\n", ";\r\n", "#define A ", "a", "1", " ", "cudaFree("]  # fmt: skip
CONSTRUCTS = ["void f() {\n", "    g();\n", "}\n", "}\n", "int a;\n", "namespace n {\n", "struct S {\n", "};\n", "(", ")", ",", "catch", " " * 70, "void g() { h(); }\n"]  # fmt: skip


@st.composite
def versions(draw, pieces):
    head, old, new, tail = (
        "".join(draw(st.lists(st.sampled_from(pieces), max_size=n))) for n in (25, 3, 3, 25)
    )
    return head + old + tail, head + new + tail


@given(versions(["a", "b", "a" * 9000]))
def test_the_difference_is_the_smallest(texts):
    old, new = texts
    start, old_end, new_end = difference(old, new)
    assert old[:start] + new[start:new_end] + old[old_end:] == new
    assert start in (old_end, new_end) or (old[start] != new[start] and old[old_end - 1] != new[new_end - 1])


@settings(max_examples=300)
@given(versions(LEXEMES))
def test_a_rescan_equals_a_scan(texts):
    old, new = texts
    assert scan.rescan(new, difference(old, new), scan.scan_whole(old)) == scan.scan_whole(new)


@settings(max_examples=300)
@given(versions(CONSTRUCTS), st.booleans())
def test_a_split_from_an_earlier_one_equals_a_fresh_one(texts, is_balanced):
    old, new = texts
    earlier = chunks.split(old, is_balanced)
    later = chunks.split(new, is_balanced, earlier)
    assert later.chunks == chunks.split(new, is_balanced).chunks
    before, after = ([each.code[start:end] for start, end, _ in each.chunks] for each in (earlier, later))
    head, tail = later.kept
    assert (before[:head], before[len(before) - tail :]) == (after[:head], after[len(after) - tail :])


def counting(monkeypatch, owner, name, argument):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given[argument]) or real(*given))
    return calls


def typed(workspace, path, text):
    workspace.files.buffers[path] = Source(path, text)
    assert workspace.check(path, keep=True).errors == []


LARGE = "#define N 4\n" + "".join(
    f"int f{n}(int n) {{\n    // Step {n}.\n    return n * N + {n};\n}}\n" for n in range(400)
)


def test_a_keystroke_scans_cuts_and_parses_only_its_surroundings(tmp_path, monkeypatch):
    workspace, path = workspace_for(tmp_path), str(tmp_path / "a.cu")
    typed(workspace, path, LARGE)
    scanned = counting(monkeypatch, scan, "scan_whole", 0)
    blocks = counting(monkeypatch, chunks, "closing_brace", 1)
    parsed = counting(monkeypatch, CudaParser, "parse", 1)
    typed(workspace, path, LARGE.replace("+ 200;", "+ 2001;"))
    assert len("".join(scanned)) < 200 and len(blocks) < 8
    assert [text.split("(")[0] for text in parsed] == ["int f200"]


def test_a_header_is_parsed_once_whatever_other_macros_its_includers_define(tmp_path, monkeypatch):
    (tmp_path / "h.cuh").write_text("int shared() { return N; }")
    workspace, parsed = workspace_for(tmp_path), counting(monkeypatch, CudaParser, "parse", 1)
    for name, value in (("a", 1), ("b", 1), ("c", 2)):
        typed(workspace, str(tmp_path / f"{name}.cu"), f'#define {name}\n#define N {value}\n#include "h.cuh"')
    assert ["".join(text.split()) for text in parsed] == ["intshared(){return1;}", "intshared(){return2;}"]


def test_typing_does_not_pile_up_parses(tmp_path):
    workspace, path, alive = workspace_for(tmp_path), str(tmp_path / "a.cu"), []
    for n in range(80):
        typed(workspace, path, f"int f() {{ return {n}; }}")
        if n % 40 == 39:
            gc.collect()
            alive.append(sum(type(each) is Parsed for each in gc.get_objects()))
    assert alive[0] >= alive[1]  # Those of earlier tests may go meanwhile.
