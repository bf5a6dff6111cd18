"""Macro expansion that remembers where each token is spelled and where it is used."""

import re
from collections.abc import Callable
from functools import lru_cache

from cuda_ls.syntax.limits import MAX_NESTED_MACROS, MAX_TOKENS
from cuda_ls.syntax.limits import TooLarge as TooLarge
from cuda_ls.syntax.macros import Macro
from cuda_ls.syntax.origins import Expansion, Range, Segment
from cuda_ls.syntax.scan import EMPTY_LINE

IDENTIFIER = re.compile(r"\b[^\W\d]\w*")
_NUMBER = r"\.?\d(?:[eEpP][+-]|[\w.'])*"
_WORD = re.compile(rf"\"[^\"]*\"|{_NUMBER}|'[^']*'|\w+")
_TOKEN = re.compile(rf"{_WORD.pattern}|##|[(),#]|[^\w\s\"'(),#.]+|\S")
_PARENTHESIS = re.compile(r"[()]")
_ENDS_IN_NAME = re.compile(r"\b[^\W\d]\w*$")
_TO_SPACES = str.maketrans({chr(code): " " for code in range(128) if not re.match(r"\w", chr(code))})
_CHARACTERS_OF_A_TOKEN = 16
"""A longer token counts as several."""
_LONGEST_INDENT = 80
_OPENING = re.compile(r"\s*\(")

Lookup = Callable[[str, int], Macro | None]
"""The macro of a name, at an offset in the text."""

# Text, origin, the macro whose body spells it, the use that it stands for, and the macros that it came from.
_Token = tuple[str, int, str | None, Range | None, frozenset[str]]
_NOTHING: frozenset[str] = frozenset()


def words_of(text: str) -> frozenset[str]:
    """Every identifier, and perhaps some numbers."""
    return frozenset(text.translate(_TO_SPACES).split() if text.isascii() else IDENTIFIER.findall(text))


def expand(
    text: str, lookup: Lookup, candidates: set[str] | frozenset[str], max_tokens: int = MAX_TOKENS
) -> Expansion:
    """Expand every use of the candidates: the identifiers of the text that may be macros.

    Raises `TooLarge`.
    """
    expander = _Expander(text, lookup, max_tokens)
    done = 0
    for word in _WORD.finditer(text) if candidates else ():
        if word[0] in candidates and word.start() >= done:
            macro = lookup(word[0], word.start())
            if macro and macro.body is not None:
                expander.copy(done, word.start())
                done = expander.expand_use(word.start(), word.end(), macro)
    expander.copy(done, len(text))
    return expander.result()


def closing_parenthesis(text: str, start: int) -> int | None:
    """The offset just past the group in parentheses that follows `start`."""
    if not _OPENING.match(text, start):
        return None
    depth = 0
    for parenthesis in _PARENTHESIS.finditer(text, start):
        depth += 1 if parenthesis[0] == "(" else -1
        if depth == 0:
            return parenthesis.end()
    return None


@lru_cache(maxsize=2**12)
def _body_tokens(body: str) -> list[tuple[str, int]]:
    return [(token[0], token.start()) for token in _TOKEN.finditer(body)]


class _Expander:
    def __init__(self, text: str, lookup: Lookup, max_tokens: int) -> None:
        self.text = text
        self.lookup = lookup
        self.position = 0
        self.max_tokens = max_tokens
        self.tokens = 0
        self.pieces: list[str] = []
        self.length = 0
        self.segments: list[Segment] = []
        self.uses: list[Range] = []
        self.macros: dict[str, Macro | None] = {}
        self.names: set[str] = set()

    def result(self) -> Expansion:
        segments = self.segments or [Segment(0, 0, 0, None, (0, 0))]
        return Expansion("".join(self.pieces), segments, self.uses, frozenset(self.names), self.tokens)

    def copy(self, start: int, end: int) -> None:
        piece = self.text[start:end]
        if stripped := piece.strip():
            start += len(piece) - len(piece.lstrip())
            self._emit(stripped, start, None, None)

    def expand_use(self, start: int, end: int, macro: Macro) -> int:
        """Expand the macro whose name is at this range; return where its arguments end."""
        assert macro.body is not None
        # The expansion may itself end in the name of a function-like macro.
        if macro.parameters is not None or _ENDS_IN_NAME.search(macro.body):
            while closing := closing_parenthesis(self.text, end):
                end = closing
        self.position = start
        self.macros.clear()
        tokens: list[_Token] = [
            (token[0], token.start(), None, None, _NOTHING)
            for token in _TOKEN.finditer(self.text, start, end)
        ]
        self._write(self._expand(tokens, 0))
        return end

    def _expand(self, tokens: list[_Token], depth: int) -> list[_Token]:
        output: list[_Token] = []
        pending = tokens[::-1]
        macros = self.macros
        while pending:
            token = pending.pop()
            name = token[0]
            if name not in macros:
                macros[name] = self.lookup(name, self.position) if name.isidentifier() else None
                self.names.add(name)
            macro = macros[name]
            if macro is None or macro.body is None or name in token[4]:
                output.append(token)
                continue
            last = token
            arguments: dict[str, list[_Token]] = {}
            if macro.parameters is not None:
                taken = _take_arguments(macro, pending)
                if taken is None:
                    output.append(token)
                    continue
                arguments, last = taken
            use = token[3] or (token[1], token[1] + len(name))
            if last is not token and last[2] is None:
                use = (min(use[0], last[1]), max(use[1], last[1] + 1))
            if token[2] is None:
                self.uses.append(use)
            if max(depth, len(token[4])) >= MAX_NESTED_MACROS:
                raise TooLarge(f"its macros nest more than {MAX_NESTED_MACROS} deep")
            replacement = self._substitute(macro, arguments, use, token[4] | {name}, depth)
            self._count(len(replacement) + 1)
            pending += reversed(replacement)
        return output

    def _count(self, tokens: int) -> None:
        self.tokens += tokens
        if self.tokens > self.max_tokens:
            raise TooLarge(f"its macros expand to more than {self.max_tokens:,} tokens")

    def _substitute(
        self, macro: Macro, arguments: dict[str, list[_Token]], use: Range, hidden: frozenset[str], depth: int
    ) -> list[_Token]:
        body = _body_tokens(macro.body or "")
        if macro.variadic and macro.parameters and "__VA_OPT__" in (macro.body or ""):
            body = _with_options(body, bool(self._expand(arguments[macro.parameters[-1]], depth + 1)))
        output: list[_Token] = []
        expanded: dict[str, list[_Token]] = {}
        previous, left_is_empty = "", False
        for index, (text, offset) in enumerate(body):
            if text == "##" or (text == "#" and macro.parameters is not None):
                previous = text
                continue
            tokens: list[_Token]
            if text not in arguments:
                tokens = [(text, offset, macro.name, use, hidden)]
            elif previous == "#":
                tokens = [('""', -1, macro.name, use, hidden)]
            elif previous == "##" or (index + 1 < len(body) and body[index + 1][0] == "##"):
                tokens = [(*token[:4], token[4] | hidden) for token in arguments[text]]
            else:
                if text not in expanded:
                    expanded[text] = [
                        (word, origin, source, at, hides | hidden if self.macros.get(word) else hides)
                        for word, origin, source, at, hides in self._expand(arguments[text], depth + 1)
                    ]
                tokens = expanded[text]
            if previous == "##" and output and not left_is_empty:
                if output[-1][0] == ",":
                    del output[len(output) - (not tokens) :]  # GNU's `, ## __VA_ARGS__`
                elif tokens:
                    output[-1] = (output[-1][0] + tokens[0][0], -1, macro.name, use, hidden)
                    self._count(len(output[-1][0]) // _CHARACTERS_OF_A_TOKEN)
                    output += tokens[1:]
                    previous = ""
                    continue
            left_is_empty = not tokens and (previous != "##" or left_is_empty)
            output += tokens
            if len(output) > self.max_tokens:
                self._count(len(output))
            previous = ""
        return output

    def _write(self, tokens: list[_Token]) -> None:
        """Tokens that follow one another in their source become one segment."""
        index = 0
        while index < len(tokens):
            text, origin, macro, use, _ = tokens[index]
            first, index = index, index + 1
            if origin >= 0:
                definition = self.macros.get(macro) if macro else None
                source = definition.body or "" if definition else self.text
                end = origin + len(text)
                while index < len(tokens):
                    word, start, next_macro, next_use, _ = tokens[index]
                    if next_macro != macro or next_use != use or start < end or source[end:start].strip():
                        break
                    end = start + len(word)
                    index += 1
                text = source[origin:end]
            if len(text) > _CHARACTERS_OF_A_TOKEN * (index - first):
                self._count(len(text) // _CHARACTERS_OF_A_TOKEN)
            self._emit(text, origin, macro, use)

    def _emit(self, text: str, origin: int, macro: str | None, use: Range | None) -> None:
        use = use or (origin, origin + len(text))
        if self.segments:
            separator = self._layout_between(self.segments[-1].use[1], use[0])
            self.pieces.append(separator)
            self.length += len(separator)
        self.segments.append(Segment(self.length, self.length + len(text), origin, macro, use))
        self.pieces.append(text)
        self.length += len(text)

    def _layout_between(self, start: int, end: int) -> str:
        """Line breaks and indentation tell a macro that stands alone, or a half-typed line, from the rest."""
        line_break = self.text.rfind("\n", start, end)
        if line_break < 0:
            return " "
        indent = self.text[line_break + 1 : end]
        breaks = "\n\n" if EMPTY_LINE.search(self.text, start, end) else "\n"
        return breaks + indent[: min(len(indent) - len(indent.lstrip()), _LONGEST_INDENT)]


def _with_options(body: list[tuple[str, int]], are_kept: bool) -> list[tuple[str, int]]:
    """Each `__VA_OPT__(...)` becomes its content, or nothing."""
    result, depth = [], 0
    for index, token in enumerate(body):
        if depth:
            depth += (token[0] == "(") - (token[0] == ")")
            if depth and are_kept:
                result.append(token)
        elif token[0] == "(" and body[index - 1][0] == "__VA_OPT__":
            depth = 1
        elif token[0] != "__VA_OPT__":
            result.append(token)
    return result


def _take_arguments(macro: Macro, pending: list[_Token]) -> tuple[dict[str, list[_Token]], _Token] | None:
    """Pop a call's arguments and closing parenthesis. Nothing is popped if they do not fit the macro."""
    if not pending or pending[-1][0] != "(":
        return None
    parameters = macro.parameters or ()
    groups: list[list[_Token]] = [[]]
    depth = 0
    for index in range(len(pending) - 2, -1, -1):
        token = pending[index]
        text = token[0]
        if depth == 0 and text == ")":
            if macro.variadic and len(groups) == len(parameters) - 1:
                groups.append([])
            if len(groups) != len(parameters) and (parameters or groups != [[]]):
                return None
            del pending[index:]
            return dict(zip(parameters, groups, strict=False)), token
        if depth == 0 and text == "," and not (macro.variadic and len(groups) == len(parameters)):
            groups.append([])
            continue
        depth += (text == "(") - (text == ")")
        groups[-1].append(token)
    return None
