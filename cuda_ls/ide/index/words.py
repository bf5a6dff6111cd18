"""Identifiers as text: where they stand outside comments and strings, and which of them are macros."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from cuda_ls.syntax.macros import Definition, MacroTable, parse_definition
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.syntax.scan import Directive, Scan
from cuda_ls.text.source import Source, Span

_WORD = re.compile(r"\w*")
_CALLED_OR_PASSED = re.compile(r"\s*[(,)]")
_LONGEST_WORD = 200
_PROSE = ("include", "error", "warning")

KEYWORDS = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend
    goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
    protected public register reinterpret_cast requires return short signed sizeof static static_assert
    static_cast struct switch template this thread_local throw true try typedef typeid typename union
    unsigned using virtual void volatile wchar_t while xor xor_eq""".split()  # noqa: SIM905
)


def word_at(source: Source, offset: int) -> Span:
    """The word that touches an offset, which may be empty."""
    before = _WORD.match(source.text[max(offset - _LONGEST_WORD, 0) : offset][::-1])
    after = _WORD.match(source.text, offset)
    assert before and after
    return Span(source.path, offset - before.end(), after.end())


def letters_in_order(typed: str) -> re.Pattern[str]:
    """Matches the names that an editor would offer for some typed letters."""
    return re.compile("".join(f"[^{letter}\n]*+{letter}" for letter in map(re.escape, typed)), re.IGNORECASE)


def directive_at(scan: Scan, offset: int) -> Directive | None:
    index = bisect_right(scan.directives, offset, key=lambda directive: directive.start)
    return scan.directives[index - 1] if index and offset <= scan.directives[index - 1].end else None


def is_code(source: Source, scan: Scan, offset: int) -> bool:
    """What is typed here is neither a comment, a string, a file's name nor a directive's keyword."""
    index = bisect_right(scan.comments, offset - 1, key=lambda comment: comment[0])
    if index:
        start, end = scan.comments[index - 1]
        if offset < end or (offset == end and not source.text.endswith("*/", start + 2, end)):
            return False
    if directive := directive_at(scan, offset):
        before = directive.argument[: max(offset - directive.argument_start, 0)]
        is_after_keyword = (
            offset >= directive.argument_start and offset > directive.start + len(directive.kind) + 1
        )
        return is_after_keyword and directive.kind not in _PROSE and not _is_in_literal(before)
    start = source.line_start(offset)
    return not _is_in_literal(scan.code[start:offset]) and not any(
        start <= opening < offset for opening in scan.unclosed
    )


def _is_in_literal(line: str) -> bool:
    return line.count('"') % 2 == 1 or (line.count("'") % 2 == 1 and not re.search(r"\d'\d", line))


def spellings(source: Source, scan: Scan, name: str) -> Iterator[Span]:
    """Every place where an identifier is written. A macro's parameter of that name is another thing."""
    for found in re.finditer(rf"{re.escape(name)}(?!\w)(?<!\w{re.escape(name)})", source.text):
        if is_code(source, scan, found.start()) and name not in macro_parameters(scan, found.start()):
            yield Span(source.path, *found.span())


def macro_parameters(scan: Scan, offset: int) -> tuple[str, ...]:
    directive = directive_at(scan, offset)
    parsed = parse_definition(directive.argument) if directive and directive.kind == "define" else None
    return parsed[0].parameters or () if parsed else ()


def macro_at(file: Inclusion, macros: MacroTable, word: Span) -> Definition | None:
    name = file.source.text[word.start : word.end]
    history = [definition for definition in macros.history.get(name, ()) if definition.macro]
    if not history or name in macro_parameters(file.scan, word.start):
        return None
    directive = directive_at(file.scan, word.start)
    clock = file.clocks[bisect_right(file.offsets, directive.end if directive else word.start) - 1]
    found = macros.definition(name, clock)
    if directive and not (found and found.macro):  # It is tested, or used in a body, before it is defined.
        return history[0]
    if found and found.macro and not directive and found.macro.parameters is not None:
        return found if _CALLED_OR_PASSED.match(file.scan.code, word.end) else None
    return found if found and found.macro else None


def macro_name_span(scan: Scan, definition: Definition) -> Span | None:
    """`scan` is that of the file which holds the definition."""
    body = definition.body_span
    directive = directive_at(scan, body.start) if body else None
    if body is None or directive is None or definition.macro is None:
        return None
    return Span(body.path, directive.argument_start, directive.argument_start + len(definition.macro.name))
