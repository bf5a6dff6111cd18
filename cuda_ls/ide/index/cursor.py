"""What surrounds the cursor. A half-typed line has no tree, so this reads brackets and not syntax."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.mentions import CURSOR, Sight
from cuda_ls.ide.index.words import directive_at, is_code
from cuda_ls.syntax.masking import blanked
from cuda_ls.syntax.scan import scan
from cuda_ls.text.source import Source

LAUNCH = "<<<"
_TOKEN = re.compile(r'"[^"\n]*"|<< ?<|>> ?>|<[\w\s,:*]*>(?=\s*(?:[({]|::|<< ?<))|[()\[\]{};,]')
_OPENER_OF = {")": "(", "]": "[", "}": "{"}
_WORD_BEFORE = re.compile(r"\s*(\w+)")
"""For reversed text."""
_LOOK_BACK = 600
_LONGEST = 200_000
"""Past this many characters of one declaration, only the text near the cursor is read."""
_DEEPEST = 200
_BEFORE_A_BLOCK = ("else", "do", "try", "const", "noexcept", "override", "mutable")
_RECORD_OR_RESULT = re.compile(r"\b(?:struct|class|union)\b|\)\s*->")
_ENDINGS = {"do": " while (0);", "try": " catch (...) {}"}


@dataclass(slots=True)
class Bracket:
    """A bracket that is still open at the cursor."""

    kind: str
    start: int
    end: int
    separators: list[int] = field(default_factory=list)
    is_block: bool = False
    keyword: str = ""
    """The word before it."""


class Cursor:
    def __init__(self, analysis: Analysis, offset: int, typed: str = "") -> None:
        """`typed` is code that the analysis does not have yet, between the offset and the cursor."""
        self.analysis = analysis
        self.unit = analysis.unit_at(offset)
        self.item = analysis.item_before(offset)
        file = analysis.reading_at(offset)
        self.directive = directive_at(file.scan, offset)
        if self.directive:
            length = offset - self.directive.argument_start
            text = self.directive.argument[: max(length, 0)].ljust(length)
        else:
            start = (
                self.item.start
                if self.item and offset - self.item.start < _LONGEST
                else max(offset - _LOOK_BACK, 0)
            )
            skipped = [
                (low - start, high - start) for low, high in file.skipped if start <= low and high < offset
            ]
            text = blanked(file.scan.code[start:offset], skipped) + typed
        self.text = text
        """The text of the declaration or directive, up to the cursor."""
        self.brackets: list[Bracket] = []
        self._finished = 0, ""
        """Where the last whole statement ends, and what would close the brackets that are open there."""
        self._read_brackets()

    def _read_brackets(self) -> None:
        text, stack = self.text, self.brackets
        finished: tuple[int, list[Bracket]] = 0, []
        for token in _TOKEN.finditer(text):
            kind, start, end = token[0].replace(" ", ""), token.start(), token.end()
            if len(stack) > _DEEPEST:
                stack.clear()
            if kind in ("(", "[", "{", LAUNCH):
                before = text[max(start - 80, 0) : start]
                word = _WORD_BEFORE.match(before[::-1])
                keyword = word[1][::-1] if word else ""
                is_block = kind == "{" and _opens_a_block(
                    text[max(finished[0], start - _LOOK_BACK) : start].rstrip(), keyword
                )
                stack.append(Bracket(kind, start, end, [], is_block, keyword))
                if is_block:
                    finished = end, stack[:]
            elif kind == "," and stack and stack[-1].keyword != "for":
                stack[-1].separators.append(start)
            elif kind == ";":
                while (
                    stack
                    and not stack[-1].is_block
                    and (stack[-1].keyword != "for" or len(stack[-1].separators) > 1)
                ):
                    stack.pop()  # An earlier line was left half typed.
                if stack and not stack[-1].is_block:
                    stack[-1].separators.append(start)
                finished = end, stack[:]
            elif kind == ">>>" and stack and stack[-1].kind == LAUNCH:
                stack.pop()
            elif kind in _OPENER_OF:
                while kind == "}" and stack and stack[-1].kind != "{":
                    stack.pop()
                if stack and stack[-1].kind == _OPENER_OF[kind]:
                    closed = stack.pop()
                    if (
                        closed.is_block
                        and closed.keyword not in _ENDINGS
                        and (not stack or stack[-1].is_block)
                    ):
                        finished = end, stack[:]
        self._finished = finished[0], _closing(finished[1])

    def arguments(self, bracket: Bracket) -> list[str]:
        """The arguments that a comma already ends."""
        starts = [bracket.end, *(separator + 1 for separator in bracket.separators)]
        return [self.text[start:end].strip() for start, end in zip(starts, bracket.separators, strict=False)]

    def operand_before(self, end: int) -> str:
        """Such as `a.b[i]->c` or `ns::f<T>(x)`."""
        text = self.text[max(end - _LOOK_BACK, 0) : end].rstrip()
        at = len(text)
        while at:
            if text[at - 1] in ")]" or (text[at - 1] == ">" and not text.endswith("->", 0, at)):
                opening = _opening(text, at - 1)
                if opening is None:
                    break
                at = opening
                continue
            word = _WORD_BEFORE.match(text[:at][::-1])
            if (
                word is None
                or word[1][::-1] in ("return", "if", "while", "for", "else")
                or text[at - 1].isspace()
            ):
                break
            at -= word.end()
            joint = re.search(r"\s*(?:\.|->|::)\s*\Z", text[max(at - 40, 0) : at])
            if joint is None:
                break
            at -= len(joint[0])
        return text[at:].strip()

    @cached_property
    def sight(self) -> Sight:
        return self.look()

    def look(self, *expressions: str) -> Sight:
        """Walks the function as far as the last whole statement, and evaluates some expressions there."""
        item = self.item or next(reversed(self.unit.items), None)
        if item is None:
            return Sight(self.unit.scope)
        scope = self.unit.scope.namespace(item.namespace)
        call = f"{CURSOR}({', '.join(expressions)})"
        end, closing = self._finished
        if closing and not self.directive:
            separator = "" if closing.startswith((";", ")")) else ";"
            text = (
                f"{self.text[:end]}{separator * self.text.endswith('}', 0, end)} {call}{separator}{closing}"
            )
            if sight := self.analysis.sight(self.unit, item, text):
                return sight
        outside = self.analysis.sight(self.unit, item, f"void probed() {{ {call}; }}")
        return Sight(scope, operands=outside.operands if outside else [])


def cursor_at(library: Library, source: Source, offset: int) -> Cursor | None:
    """None in a comment or a string. Typing within one line of a function needs no new analysis."""
    start = source.line_start(offset)
    earlier = library.analysis_but_for_line(source, offset)
    item = earlier.item_before(start) if earlier else None
    if earlier and item and item.start < start < item.end:
        line = Source(source.path, source.text[start : source.line_end(offset)])
        before, own = earlier.reading_at(start).scan, scan(line.text)
        if is_code(earlier.source, before, start) and not directive_at(before, start) and not own.directives:
            column = offset - start
            return Cursor(earlier, start, own.code[:column]) if is_code(line, own, column) else None
    analysis = library.analysis(source.path)
    is_in_code = analysis and is_code(source, analysis.reading_at(offset).scan, offset)
    return Cursor(analysis, offset) if analysis and is_in_code else None


def _opens_a_block(head: str, keyword: str) -> bool:
    """Whether a brace opens a block and not an initialiser. `head` is the statement so far."""
    if head.endswith("]"):  # A lambda, or an array.
        return not re.search(r"\w\s*(?:\[[^\]]*\]\s*)+\Z", head)
    if head.endswith(("=", ",", "(", "<")) or keyword == "return":
        return False
    if keyword.isupper() and head.lstrip() == keyword:  # A macro that heads a statement.
        return True
    return (
        not (keyword or head.endswith(">"))
        or keyword in _BEFORE_A_BLOCK
        or bool(_RECORD_OR_RESULT.search(head))
    )


def _closing(stack: list[Bracket]) -> str:
    closing = ""
    for bracket, outer in reversed(list(zip(stack, [None, *stack], strict=False))):
        if bracket.keyword == "for" and not bracket.is_block:
            closing += ";" * (2 - len(bracket.separators)) + ") {}"
            continue
        closing += {"(": ")", "[": "]", "{": "}", LAUNCH: ">>>()"}[bracket.kind]
        if outer is None or outer.is_block:
            closing += _ENDINGS.get(bracket.keyword, ";")
    return closing


def _opening(text: str, closing: int) -> int | None:
    closer = text[closing]
    opener, depth = {**_OPENER_OF, ">": "<"}[closer], 0
    for at in range(closing, -1, -1):
        if text[at] in ";{}":
            return None
        depth += (text[at] == closer and not text.startswith("->", at - 1)) - (text[at] == opener)
        if depth == 0:
            return at
    return None
