"""The strings of a C++ file that go to NVRTC."""

import re
from collections.abc import Iterator

from cuda_ls.embedded.literals import c_string
from cuda_ls.embedded.mapped import Quoting, Text, joined, verbatim
from cuda_ls.embedded.modules import KERNEL
from cuda_ls.embedded.values import Library, Module

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|(?:u8)?R"(?P<fence>[^\s()\\]{0,16})\((?P<raw>.*?)\)(?P=fence)"|(?P<word>\w+)"""
    r"""|(?P<string>"(?:[^"\\\n]++|\\\r?.)*+")|'(?:[^'\\\n]|\\.){1,10}'|\S""",
    re.DOTALL,
)

_Token = str | Text
_READS: list[list[_Token]] = [[","], [")"], [".", "c_str"], [".", "data"], [".", "size"]]
_PUNCTUATION = ("=", "[", "]", "{", "}", "(", ")", ",")


def _tokens(host: str) -> list[_Token]:
    """Adjacent strings are one."""
    tokens: list[str | list[Text]] = []
    for token in _TOKEN.finditer(host):
        if token["string"] or token["raw"] is not None:
            start = token.start()
            text = (
                c_string(host, start)
                if token["string"]
                else verbatim(host, *token.span("raw"), Quoting(start))
            )
            if tokens and isinstance(tokens[-1], list):
                tokens[-1].append(text)
            else:
                tokens.append([text])
        elif not token[0].startswith(("//", "/*")):
            tokens.append(token[0])
    return [token if isinstance(token, str) else joined(token) for token in tokens]


def _arguments(tokens: list[_Token], function: str, position: int) -> Iterator[list[_Token]]:
    """One argument of each call."""
    for start in (index for index, token in enumerate(tokens) if token == function):
        depth, arguments = 0, [list[_Token]()]
        for index in range(start + 2, len(tokens)):
            depth += (tokens[index] == "(") - (tokens[index] == ")")
            if depth < 0 or tokens[index] == ";":
                break
            if tokens[index] == "," and not depth:
                arguments.append([])
            else:
                arguments[-1].append(tokens[index])
        yield from arguments[position : position + 1]


def _initialisers(tokens: list[_Token], argument: list[_Token]) -> list[_Token] | None:
    """What a variable is set to, if that is done in one place and nothing else is done to it."""
    name = argument[0] if argument else ""
    if not isinstance(name, str):
        return argument
    uses = [index for index, token in enumerate(tokens) if token == name]
    changing = [
        index for index in uses if all(tokens[index + 1 : index + 1 + len(read)] != read for read in _READS)
    ]
    if len(changing) != 1 or ";" not in tokens[changing[0] :]:
        return None
    return [
        token
        for token in tokens[changing[0] + 1 : tokens.index(";", changing[0])]
        if token not in _PUNCTUATION
    ]


def cpp_modules(host: str) -> list[Module]:
    """A kernel whose way to NVRTC cannot be followed is taken for a part of something larger."""
    tokens = _tokens(host)
    compiled = [_initialisers(tokens, each) for each in _arguments(tokens, "nvrtcCreateProgram", 1)]
    options: list[_Token] | None = None
    if len(given := list(_arguments(tokens, "nvrtcCompileProgram", 2))) == 1:
        options = [] if given[0] in (["0"], ["NULL"], ["nullptr"]) else _initialisers(tokens, given[0])
    words = tuple(word.text for word in options or () if isinstance(word, Text))
    is_unseen = options is None or len(words) < len(options)
    return [
        Module(text, Library.NVRTC if [text] in compiled else None, words, is_unseen, uses_nvrtc=True)
        for text in tokens
        if isinstance(text, Text) and ([text] in compiled or KERNEL.search(text.text))
    ]
