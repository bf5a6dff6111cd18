"""The benchmark that renames a program's identifiers."""

from benchmarks import renaming
from benchmarks.renaming import Program

MAIN = """// flags: --arch sm_60
#include "box.h"
#define COUNT 8
__global__ void fill(Box box, float *x, int size) { x[threadIdx.x] = box.side * COUNT + size; }
int main() { std::vector<int> vector; printf("box %d", vector.size()); unseen(); cudaSetDevice(0); }
"""
PROGRAM = Program("main.cu", {"main.cu": MAIN, "box.h": "struct Box { float side; };\n"})


def test_only_the_programs_own_names_change(tmp_path):
    declared = PROGRAM.declared(tmp_path)
    renamed = PROGRAM.renamed(declared, {name: f"{name}2" for name in declared.names})
    assert renamed.texts["box.h"] == "struct Box2 { float side2; };\n"
    assert renamed.texts["main.cu"].splitlines()[1:] == [
        '#include "box.h"',
        "#define COUNT2 8",
        "__global__ void fill2(Box2 box2, float *x2, int size2) { x2[threadIdx.x] = box2.side2 * COUNT2 + size2; }",
        'int main() { std::vector<int> vector2; printf("box %d", vector2.size()); unseen(); cudaSetDevice(0); }',
    ]


def test_a_seed_gives_the_same_distinct_names(tmp_path):
    declared = PROGRAM.declared(tmp_path)
    first, second = (renaming.choose_names(PROGRAM, declared, renaming.misleading, 3) for _ in range(2))
    assert first == second
    assert len(set(first.values())) == len(declared.names)


def test_a_verdict_that_changes_is_listed(tmp_path, monkeypatch):
    assert list(renaming.changes(PROGRAM, 1, tmp_path / "sound")) == []
    monkeypatch.setattr(renaming, "choose_names", lambda *_: {"cudaSetDevice": "other"})
    lines = list(renaming.changes(PROGRAM, 1, tmp_path / "unsound"))
    assert lines[0].startswith("main.cu:5: meaningless loses unchecked-call (warning)")
