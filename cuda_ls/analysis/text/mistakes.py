"""Mistakes in the file's own text, which no compiler accepts."""

from collections.abc import Iterator
from itertools import islice

from cuda_ls.analysis.program import Program
from cuda_ls.flow.unit import Unit
from cuda_ls.syntax.masking import blanked
from cuda_ls.syntax.mistakes.launches import malformed_launches
from cuda_ls.syntax.mistakes.mistake import Mistake, Reading
from cuda_ls.syntax.mistakes.unclosed import unclosed_comment, unclosed_literals
from cuda_ls.syntax.nesting import residue

__all__ = ["Mistake", "mistakes_in", "text_mistakes"]

_MAX_MISTAKES = 20
"""The most that are reported for one file. A file with more is hardly a program."""


def text_mistakes(program: Program) -> list[Mistake]:
    units = dict.fromkeys([program.host, *(variant.device for variant in program.variants)])
    return [mistake for unit in units for mistake in mistakes_in(unit)]


def mistakes_in(unit: Unit) -> list[Mistake]:
    return list(islice(_mistakes(unit), _MAX_MISTAKES))


def _mistakes(unit: Unit) -> Iterator[Mistake]:
    items = [item for item in unit.items if item.file.depth == 0]
    file = items[0].file
    parsed = [(item.start, item.end) for item in items if not item.parsed.has_error]
    reading = Reading(file, unit.macros, blanked(file.scan.code, file.skipped), parsed)

    def is_kernel(name: str) -> bool:
        return any(function.name == name and function.is_kernel for function in unit.functions)

    comment = unclosed_comment(reading)
    yield from filter(None, [comment])
    if file.scan.lookalikes:
        from cuda_ls.syntax.mistakes.characters import stray_characters  # Most runs never need it.

        yield from stray_characters(reading)
    yield from unclosed_literals(reading)
    yield from malformed_launches(reading, is_kernel)
    # An unclosed comment or string hides brackets, and code that is past a limit is reported elsewhere.
    has_open_literal = any(reading.code[start] != " " for start in file.scan.unclosed)
    if residue(reading.code) and not (
        comment or has_open_literal or any(item.parsed.limit for item in items)
    ):
        from cuda_ls.syntax.mistakes.brackets import unbalanced_bracket  # Most runs never need it.

        yield from filter(None, [unbalanced_bracket(reading)])
