"""The first pass over a file: takes out comments and directives, and keeps every offset."""

import re
from bisect import bisect_left
from collections import deque
from typing import NamedTuple

from cuda_ls.syntax.lookalikes import LOOKALIKE, QUOTED, is_lookalike, mended
from cuda_ls.text.differences import Difference, difference

_CONTINUATION = r"\\[ \t]*+\n"
# In a comment that is not UTF-8, a backslash after a high byte is half of a GBK or Shift JIS character.
_LINE_COMMENT = (
    rf"//(?:[^\n\\\udc80-\udcff]+|{_CONTINUATION}|\\)*+(?:[^\n\\]+|(?<=[\0-\x7f]){_CONTINUATION}|\\)*+"
)
_BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)"
# An unclosed string ends with its line.
_OPEN_STRING = rf'"(?:[^"\\\n]+|{_CONTINUATION}|\\.)*+'
_STRING = f'{_OPEN_STRING}"?'
# Between two digits, an apostrophe is a separator.
_CHARACTER = r"'(?:(?<![0-9a-fA-F]')|(?!\w)|(?=\w'(?!\w)))(?:[^'\\\n]|\\.){1,10}'"
_RAW_STRING = (
    r'R"(?:(?<!\w..)|(?<=\b[uUL]..)|(?<=\bu8..))(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|(?P<raw>\Z))'
)
_LONE_APOSTROPHE = r"'(?<!\w')(?P<character>)(?=[^'\n]*+(?:\n|\Z))"
_COMMENT = f"{_LINE_COMMENT}|{_BLOCK_COMMENT}"
_DIRECTIVE = rf"""#(?:[^\n\\/"']+|{_CONTINUATION}|{_COMMENT}|{_STRING}|{_CHARACTER}|[^\n])*+"""
_LEXEME = re.compile(
    f'{_COMMENT}|{_DIRECTIVE}|{_RAW_STRING}|{_OPEN_STRING}(?:"|(?P<string>))|{_CHARACTER}'
    f"|{_LONE_APOSTROPHE}|{_CONTINUATION}",
    re.S,
)
_IN_DIRECTIVE = re.compile(f"{_COMMENT}|{_STRING}|{_CHARACTER}|{_CONTINUATION}", re.S)
_LOOKALIKE = re.compile(LOOKALIKE)
_DIRECTIVE_HEAD = re.compile(r"#\s*(\w*)\s*")
_INCLUDED_NAME = re.compile(r'"[^"\n]+"|<[^>\n]+>')
CUDA = re.compile(
    r"__(?:global|device)__|<<<|CUresult|cudaError|cu(?<!\wcu)(?:da|blas|fft|rand|sparse|solver|dnn|)[A-Z]\w+\s*\(|(?:nccl|nvrtc)[A-Z]\w+\s*\("
)
EMPTY_LINE = re.compile(r"\n ?\n")
"""In scanned code. A comment or a directive leaves more blanks than the one of a carriage return."""
DEVICE_CODE = re.compile(
    r"\b(?:threadIdx|blockIdx|blockDim|gridDim|__shared__|__sync\w+|__shfl\w*|atomic[A-Z]\w+)\b"
)
_STRUCTURAL = str.maketrans(dict.fromkeys("{}()[]<>;,#'\"\\\n", "."))
_PUNCTUATION, _STAND_INS = "{}()[]<>;,#'\"\\", "".join(map(chr, (*range(1, 9), *range(14, 20))))
_TO_STAND_INS = str.maketrans(_PUNCTUATION + "\n", _STAND_INS + ".")
FROM_STAND_INS = str.maketrans(_STAND_INS, _PUNCTUATION)
"""A character literal's value matters, so its punctuation is hidden in a way that can be undone."""
_PLAIN_SPACE = {"\r\n": " \n", "\r": "\n", **dict.fromkeys("\f\v\x1a", " ")}
# Found in scanned code, this is a place that no comment, directive or literal spans.
_CLEAN_BREAK = re.compile(r"; ?\n")

_LARGE = 2**14
"""From this length on, a text's scan is kept for the next edit."""
_LIKENESS = 256
_recent: deque[tuple[str, "Scan"]] = deque(maxlen=4)


class Directive(NamedTuple):
    kind: str
    start: int
    end: int
    argument: str
    """What follows the keyword, at its own length, with comments and continuations blanked."""
    argument_start: int


class Scan(NamedTuple):
    code: str
    """The text without comments and directives. No literal holds a bracket, a quote or a separator."""
    directives: list[Directive]
    comments: list[tuple[int, int]]
    holds_cuda: bool
    unclosed: list[int]
    """Where the literals start that have no end. Those in directives are left out."""
    lookalikes: list[int]
    """Where invisible and typographic characters stand in code or directives. Both are read as mended."""


def blank(text: str) -> str:
    """Spaces of the same length, with the line breaks kept."""
    if "\n" not in text:
        return " " * len(text)
    return "\n".join([" " * len(line) for line in text.split("\n")])


def scan(text: str) -> Scan:
    """Of a large text that is an edit of a recent one, only the lines around the edit are read."""
    if len(text) < _LARGE:
        return scan_whole(text)
    head, tail = text[:_LIKENESS], text[-_LIKENESS:]
    alike = [each for each in list(_recent) if each[0].startswith(head) or each[0].endswith(tail)]
    changes = [(difference(old, text), earlier) for old, earlier in alike]
    nearest = min(changes, key=lambda each: each[0].new_end - each[0].start, default=None)
    result = rescan(text, *nearest) if nearest else scan_whole(text)
    _recent.append((text, result))
    return result


def rescan(text: str, change: Difference, old: Scan) -> Scan:
    """The same as `scan_whole`, given the scan of the text before the change."""
    before = max(change.start - 1, 0)
    start = (
        old.code.find("\n", at) + 1
        if (at := max(old.code.rfind(each, 0, before) for each in (";\n", "; \n"))) >= 0
        else 0
    )
    following = _CLEAN_BREAK.search(old.code, change.old_end)
    old_end = following.end() if following else len(old.code)
    part = scan_whole(text[start : old_end + change.growth])
    # The edit may have opened a comment or a literal that goes on.
    if following and not part.code.endswith(following[0]):
        old_end, part = len(old.code), scan_whole(text[start:])
    pieces = (
        _moved(old, 0, start, 0),
        _moved(part, 0, len(part.code), start),
        _moved(old, old_end, len(old.code), change.growth),
    )
    code = "".join([each.code for each in pieces])
    directives = [directive for each in pieces for directive in each.directives]
    comments = pieces[0].comments + pieces[1].comments + pieces[2].comments
    unclosed = [offset for each in pieces for offset in each.unclosed]
    lookalikes = [offset for piece in pieces for offset in piece.lookalikes]
    return Scan(code, directives, comments, _holds_cuda(code, directives), unclosed, lookalikes)


def _moved(whole: Scan, start: int, end: int, by: int) -> Scan:
    """A part of a scan, with its offsets moved."""
    directives = [
        Directive(kind, first + by, last + by, argument, argument_start + by)
        for kind, first, last, argument, argument_start in whole.directives
        if start <= first < end
    ]
    comments = whole.comments[bisect_left(whole.comments, (start,)) : bisect_left(whole.comments, (end,))]
    comments = [(first + by, last + by) for first, last in comments] if by else comments
    unclosed = [offset + by for offset in whole.unclosed if start <= offset < end]
    lookalikes = [offset + by for offset in whole.lookalikes if start <= offset < end]
    return Scan(whole.code[start:end], directives, comments, whole.holds_cuda, unclosed, lookalikes)


def scan_whole(text: str) -> Scan:
    directives: list[Directive] = []
    comments: list[tuple[int, int]] = []
    unclosed: list[int] = []

    def note_comment(start: int, end: int) -> None:
        comments.append((start, end - (text[end - 1] == "\r")))

    def directive(lexeme: str, start: int) -> Directive:
        def neutral(match: re.Match[str]) -> str:
            if match[0][0] == "/":
                note_comment(start + match.start(), start + match.end())
            return _literal(match[0]) if match[0][0] in "\"'" else " " * len(match[0])

        cleaned = _IN_DIRECTIVE.sub(neutral, lexeme)
        head = _DIRECTIVE_HEAD.match(cleaned)
        assert head
        argument = cleaned[head.end() :].rstrip()
        if head[1] == "include" and (name := _INCLUDED_NAME.match(lexeme, head.end())):
            argument = name[0]
        return Directive(head[1], start, start + len(lexeme), argument, start + head.end())

    def mask(match: re.Match[str]) -> str:
        lexeme = match[0]
        if match.lastgroup in ("raw", "string", "character"):
            unclosed.append(match.start())
        if lexeme[0] == "/":
            note_comment(*match.span())
        elif lexeme[0] == "#":
            directives.append(directive(lexeme, match.start()))
        elif lexeme[0] == "R":
            return _literal(f'"{lexeme[1:]}')
        elif lexeme[0] != "\\":
            return _literal(lexeme)
        return blank(lexeme)

    plain = text
    for odd, replacement in _PLAIN_SPACE.items():
        plain = plain.replace(odd, replacement) if odd[0] in plain else plain
    lookalikes = _lookalikes(plain) if _LOOKALIKE.search(plain) else []
    code = _LEXEME.sub(mask, mended(plain, lookalikes) if lookalikes else plain)
    return Scan(code, directives, comments, _holds_cuda(code, directives), unclosed, lookalikes)


def _lookalikes(text: str) -> list[int]:
    # Compiled here, because most runs never need it.
    pattern = f"{_COMMENT}|{_RAW_STRING}|{_STRING}|{_CHARACTER}|(?P<quoted>{QUOTED})|(?P<lone>{LOOKALIKE})"
    offsets = []
    for found in re.finditer(pattern, text, re.S):
        start, last = found.start(), found.end() - 1
        if found.lastgroup == "quoted":
            offsets += [start] if text[last].isascii() else [start, last]
        elif found.lastgroup == "lone" and is_lookalike(text, start):
            offsets.append(start)
    return offsets


def _holds_cuda(code: str, directives: list[Directive]) -> bool:
    return bool(CUDA.search(code)) or any(
        each.kind == "define" and CUDA.search(each.argument) for each in directives
    )


def _literal(lexeme: str) -> str:
    """An unclosed string is closed at the end of its line."""
    if len(lexeme) < 2:
        return lexeme.replace('"', " ")
    return lexeme[0] + lexeme[1:-1].translate(_TO_STAND_INS if lexeme[0] == "'" else _STRUCTURAL) + lexeme[0]
