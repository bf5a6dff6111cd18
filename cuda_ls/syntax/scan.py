"""The first pass over a file: takes out comments and directives, and keeps every offset."""

import re
from typing import NamedTuple

# A byte that is not UTF-8 before a backslash is half of a GBK or Shift JIS character, not a continuation.
_CONTINUATION = r"\\[ \t]*\n"
_LINE_COMMENT = rf"//(?:[^\n\\]+|(?<![\udc80-\udcff]){_CONTINUATION}|\\)*+"
_BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)"
_STRING = rf'"(?:[^"\\\n]+|{_CONTINUATION}|\\.)*+"'
# Between two digits, an apostrophe is a separator.
_CHARACTER = r"'(?:(?<![0-9a-fA-F]')|(?!\w)|(?=\w'(?!\w)))(?:[^'\\\n]|\\.){1,10}'"
_RAW_STRING = (
    r'R"(?:(?<!\w..)|(?<=\b[uUL]..)|(?<=\bu8..))(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|(?P<raw>\Z))'
)
_UNCLOSED = r""""(?P<string>[^\n]*)|'(?<!\w')(?P<character>)(?=[^'\n]*(?:\n|\Z))"""
_COMMENT = f"{_LINE_COMMENT}|{_BLOCK_COMMENT}"
_DIRECTIVE = rf"""#(?:[^\n\\/"']+|{_CONTINUATION}|{_COMMENT}|{_STRING}|{_CHARACTER}|[^\n])*+"""
_LEXEME = re.compile(
    f"{_COMMENT}|{_DIRECTIVE}|{_RAW_STRING}|{_STRING}|{_CHARACTER}|{_UNCLOSED}|{_CONTINUATION}", re.S
)
_IN_DIRECTIVE = re.compile(f"{_COMMENT}|{_STRING}|{_CHARACTER}|{_CONTINUATION}", re.S)
_DIRECTIVE_HEAD = re.compile(r"#\s*(\w*)\s*")
_INCLUDED_NAME = re.compile(r'"[^"\n]+"|<[^>\n]+>')
CUDA = re.compile(
    r"__(?:global|device)__|<<<|CUresult|cudaError|cu(?<!\wcu)(?:da|blas|fft|rand|sparse|solver|dnn|)[A-Z]\w+\s*\(|(?:nccl|nvrtc)[A-Z]\w+\s*\("
)
_STRUCTURAL = str.maketrans(dict.fromkeys("{}()[]<>;,#'\"\\\n", "."))
_ODD_SPACE = str.maketrans("\r\f\v\xa0\x1a\ufeff", "\n     ")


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


def blank(text: str) -> str:
    """Spaces of the same length, with the line breaks kept."""
    if "\n" not in text:
        return " " * len(text)
    return "\n".join([" " * len(line) for line in text.split("\n")])


def scan(text: str) -> Scan:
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

    code = _LEXEME.sub(mask, text.replace("\r\n", " \n").translate(_ODD_SPACE))
    holds_cuda = bool(CUDA.search(code)) or any(
        each.kind == "define" and CUDA.search(each.argument) for each in directives
    )
    return Scan(code, directives, comments, holds_cuda, unclosed)


def _literal(lexeme: str) -> str:
    """An unclosed string is closed at the end of its line."""
    if len(lexeme) < 2:
        return lexeme.replace('"', " ")
    return lexeme[0] + lexeme[1:-1].translate(_STRUCTURAL) + lexeme[0]
