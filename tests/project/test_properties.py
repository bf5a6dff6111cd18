"""Seeded checks of what the readers rest on."""

import random
import shlex

from cuda_ls.project.builds.shell import split_posix
from cuda_ls.project.builds.traced import Traced, concat, written
from cuda_ls.text.source import Source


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
