"""Seeded checks of what the readers rest on."""

import random
import shlex

import pytest

from cuda_ls.project.builds.shell import split_posix
from cuda_ls.project.builds.traced import Traced, concat, written
from cuda_ls.text.source import Source
from tests.project.helpers import vcproj, vcxproj
from tests.project.test_edits import OTHERS
from tests.project.test_real_tools import CMAKE_LISTS, MAKEFILES

SAMPLES = {
    "Makefile": [text for text in MAKEFILES.values() if isinstance(text, str)],
    "CMakeLists.txt": [text for text in CMAKE_LISTS.values() if isinstance(text, str)],
    "setup.py": [text.replace("«", "").replace("»", "") for name, _, text in OTHERS if name == "setup.py"],
    "p.vcxproj": [vcxproj("<CodeGeneration>compute_52,sm_52</CodeGeneration>", "")],
    "p.vcproj": [vcproj('Arch1="13"')],
}


def test_words_are_split_as_shlex_does():
    generator = random.Random(1)
    for _ in range(2000):
        command = "".join(generator.choices(["a", "b=", " ", '"', "'", "\\", "\t", "é"], k=8))
        try:
            expected = shlex.split(command)
        except ValueError:
            continue
        assert split_posix(command) == expected, command


def test_every_traced_character_is_where_it_says():
    generator, source = random.Random(2), Source("/f", "abcdefghijklmnopqrstuvwxyz")
    text = written(source)
    for _ in range(500):
        start = generator.randrange(len(text))
        text = concat(
            [text[start:][:20], "-", written(source, start % 20, start % 20 + 3), text[:start][-9:]]
        )
        assert isinstance(text, Traced)
        placed = {
            at + i: source.text[first + i] for at, _, first, end in text.marks for i in range(end - first)
        }
        assert placed == {index: letter for index, letter in enumerate(text) if letter != "-"}


def damaged(generator, text):
    start = generator.randrange(len(text))
    end = generator.choice([start, start + 1, start + 6, len(text)])
    return (
        text[:start]
        + generator.choice(["", "", *"()$\\\"'{}[]:=%#\n\té😀\udce9", text[start // 2 : start]])
        + text[end:]
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_has_an_answer_or_a_reason(tree, name):
    generator, project = random.Random(3), tree({name: ""}, toolkit="12.4")
    for _ in range(150):
        text = damaged(generator, generator.choice(SAMPLES[name]))
        project.type_into(name, text)
        target = project.target()
        assert target.archs or target.unknown_reason, text
        assert all(
            str(flag.arch.major) in text.lstrip("\ufeff")[flag.span.start : flag.span.end]
            for flag in target.flags
        )
        change = project.change("raise 90")
        assert not change or all(edit.span.end <= len(text) for edit in change.edits)
