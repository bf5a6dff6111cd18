"""Which bracket is to blame when they do not balance."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.syntax.expansion import closing_parenthesis, expand
from cuda_ls.syntax.limits import FEW_TOKENS, TooLarge
from cuda_ls.syntax.mistakes.balance import has_unseen_statement_macro, may_be_balanced_after_all
from cuda_ls.syntax.mistakes.mistake import Mistake, Reading, Remedy
from cuda_ls.syntax.nesting import OPENER_OF, residue
from cuda_ls.syntax.origins import Range

_CLOSER_OF = {opener: closer for closer, opener in OPENER_OF.items()}
_BRACKET = re.compile(r"[][(){}]")
_STRUCTURE = re.compile(r"[][(){};]")
_CALLEE = re.compile(r"(\w+|>)\s*\Z")
_LABEL = r"(?:case\b|\w+[ \t]*:(?!:))"
_HEAD_WITHOUT_BRACE = re.compile(r"(?:\)|\b(?:else|do|const))\Z")
_MAX_WEIGHED = 500
"""Pairs of braces whose layout is looked at, and parentheses that may be a macro's."""


class _Block(NamedTuple):
    opener: int
    head: int
    """A place on the first line of the statement that the brace belongs to."""
    closer: int | None = None


def unbalanced_bracket(reading: Reading) -> Mistake | None:
    """For code with a residue. Only the first: what follows it can be read in too many ways."""
    ranges = list(_unparsed(reading))
    suspect = "\n".join(reading.code[start:end] for start, end in ranges)
    if may_be_balanced_after_all(reading, suspect):
        return None
    return _Matcher(reading, suspect).first_mistake(ranges)


def _unparsed(reading: Reading) -> Iterator[Range]:
    done = 0
    for start, end in [*reading.parsed, (len(reading.code), 0)]:
        if start > done and not reading.code[done:start].isspace():
            yield done, start
        done = end


class _Matcher:
    def __init__(self, reading: Reading, suspect: str) -> None:
        self.reading, self.suspect = reading, suspect
        self.code, self.source = reading.code, reading.file.source
        self.open: list[_Block] = []
        self.closed: list[_Block] = []
        """Pairs of braces, in the order in which they close."""

    def first_mistake(self, ranges: list[Range]) -> Mistake | None:
        code, group = self.code, _Block(0, 0)
        resume = 0
        for at in (each.start() for start, end in ranges for each in _BRACKET.finditer(code, start, end)):
            if at < resume:
                continue
            if code[at] in _CLOSER_OF:
                follows_group = group.closer and not code[group.closer + 1 : at].strip("const \t\n")
                self.open.append(_Block(at, group.opener if follows_group else at))
            elif self.open and code[self.open[-1].opener] == OPENER_OF[code[at]]:
                block = self.open.pop()._replace(closer=at)
                if code[at] == "}":
                    self.closed.append(block)
                group = block if code[at] == ")" else _Block(0, 0)
            elif not (resume := self._end_of_swallowing_macro()):
                return self._mismatch(at)
        return self._left_open(None) if self.open else None

    def _end_of_swallowing_macro(self) -> int:
        """A macro that quotes or drops its argument may be given any brackets but parentheses."""
        macros = self.reading.macros
        for depth in range(len(self.open))[::-1][:_MAX_WEIGHED]:
            opener = self.open[depth].opener
            name = _CALLEE.search(self.code, max(opener - 80, 0), opener)
            if name and macros.current(name[1]) and (end := closing_parenthesis(self.code, opener)):
                use = self.code[name.start() : end]
                try:
                    text = expand(use, lambda word, _: macros.current(word), {name[1]}, FEW_TOKENS).text
                except TooLarge:
                    text = ""
                if not residue(text):
                    del self.open[depth:]
                    return end
        return 0

    def _mismatch(self, at: int) -> Mistake | None:
        closer = self.code[at]
        inner = self.code[self.open[-1].opener] if self.open else ""
        if closer == "}" and not inner:
            return self._stray_brace(at)
        lacks = self.suspect.count(inner) > self.suspect.count(_CLOSER_OF[inner]) if inner else False
        has_extra = self.suspect.count(closer) > self.suspect.count(OPENER_OF[closer])
        if lacks and has_extra and ";" not in self.code[self.open[-1].opener : at]:
            right = _CLOSER_OF[inner]
            opener = self.open[-1].opener
            return Mistake(
                self.reading.span(at, at + 1),
                f"This `{closer}` closes a `{inner}`, which needs `{right}`.",
                Remedy(f"Replace it by `{right}`", [self.reading.edit(at, at + 1, right)]),
                (self.reading.span(opener, opener + 1), f"the `{inner}`"),
            )
        if inner and (not has_extra or (lacks and inner != "{")):
            return self._left_open(at)
        if not inner and self._is_fragment():
            return None
        is_doubled = self.code[at - 1] == closer and self.code[at + 1 : at + 80].lstrip().startswith(
            (";", "{")
        )
        remedy = Remedy(f"Remove the `{closer}`", [self.reading.edit(at, at + 1, "")])
        return self._closes_nothing(at, remedy if is_doubled else None)

    def _left_open(self, stop: int | None) -> Mistake | None:
        opener = self.open[-1].opener
        if self.code[opener] == "{":
            return self._unclosed_brace(is_at_end=stop is None)
        if stop is None and ";" not in self.code[opener:] and self._is_fragment():
            return None
        return self._never_closed(opener, self._close_group(opener, stop))

    def _close_group(self, opener: int, stop: int | None) -> Remedy | None:
        """The parentheses of a call or a condition end with it. Others may end anywhere."""
        callee = _CALLEE.search(self.code, max(opener - 80, 0), opener)
        if self.code[opener] != "(" or not callee or callee[1] == "return":
            return None
        depth, semicolons = 0, 2 * (callee[1] == "for")
        for token in _STRUCTURE.finditer(self.code, opener + 1, len(self.code) if stop is None else stop):
            if depth == 0 and token[0] in ";{":
                if token[0] == ";" and (semicolons := semicolons - 1) >= 0:
                    continue
                at = self.reading.end_of_code(token.start())
                is_condition = callee[1] in ("if", "for", "switch")
                if self.code[at - 1] in ",]=" and token[0] == "{" and not is_condition:
                    return None
                if self.code[at - 1] == "," or (is_condition and token[0] == ";"):
                    return None
                return Remedy("Add the `)`", [self.reading.edit(at, at, ")")])
            depth += (token[0] in "([{") - (token[0] in ")]}")
        return None

    def _unclosed_brace(self, is_at_end: bool) -> Mistake | None:
        """Each `}` after the missing one has closed the wrong block. The layout tells which came first."""
        if has_unseen_statement_macro(self.reading, self.suspect):
            return None
        last = self.open[-1]
        inside = [block for block in self.closed if block.opener > last.opener]
        for block in [*inside[:_MAX_WEIGHED], last]:
            if (end := self._end_by_layout(block)) is not None:
                return self._never_closed(block.opener, self._close_block(block, end))
        if is_at_end and self._may_be_meant_at_top_level():
            return None
        return self._never_closed(last.opener, self._close_block(last, len(self.code)) if is_at_end else None)

    def _end_by_layout(self, block: _Block) -> int | None:
        """The first line that is no longer indented as a part of the block, unless that is its `}`."""
        if block.closer and "\n" not in self.code[block.opener : block.closer]:
            return None
        indent = self._indent(block.head)
        outside = re.compile(rf"\n[ \t]{{0,{indent}}}+(?!{_LABEL})(?=\S)")
        found = outside.search(self.code, block.opener, block.closer + 1 if block.closer else len(self.code))
        if not found or (found.end() == block.closer and self._indent(found.end()) == indent):
            return None
        has_indented_body = self.code[block.opener + 1 : found.start()].strip()
        closes_further_out = block.closer and self._indent(block.closer) < indent
        return found.start() if has_indented_body or closes_further_out else None

    def _close_block(self, block: _Block, end: int) -> Remedy | None:
        """Only for a block of statements: a class or an initialiser would need its `;` too."""
        source, last = self.source, self.reading.end_of_code(end)
        head = self.code[max(block.opener - 200, 0) : block.opener].rstrip()
        is_code = _HEAD_WITHOUT_BRACE.search(head) or re.search(r"\bnamespace\b[\w\s:]*\Z", head)
        at = source.line_end(last)
        in_comment = any(start < at < stop for start, stop in self.reading.file.scan.comments)
        if not is_code or self.code[last - 1] not in ";{}" or in_comment or self.code[last:at].strip():
            return None
        if self.code[block.opener + 1 : source.line_end(block.opener)].strip():
            return None
        if any(block.opener < each.start < end for each in self.reading.file.scan.directives):
            return None
        text = f"{source.newline}{source.indent_at(block.head)}}}"
        return Remedy(f"Add a `}}` after line {source.line_of(at) + 1}", [self.reading.edit(at, at, text)])

    def _stray_brace(self, at: int) -> Mistake | None:
        if has_unseen_statement_macro(self.reading, self.suspect):
            return None
        for block in self.closed[-_MAX_WEIGHED:]:
            closer = block.closer or 0
            if self._starts_line(closer) and self._indent(closer) > self._indent(block.head):
                return self._closes_nothing(closer, self._mend_stray(closer))
        return None if self._may_be_meant_at_top_level() else self._closes_nothing(at, self._mend_stray(at))

    def _mend_stray(self, at: int) -> Remedy | None:
        """The nearest line above that is no deeper either lacks its `{`, or ends the block already."""
        source, line = self.source, self.source.line_of(at)
        if not self._starts_line(at):
            return None
        starts = source.line_starts
        for above in range(line - 1, max(line - _MAX_WEIGHED, -1), -1):
            text = self.code[starts[above] : starts[above + 1]].rstrip()
            if text and self._indent(starts[above]) <= self._indent(at):
                end = starts[above] + len(text)
                if _HEAD_WITHOUT_BRACE.search(text):
                    return Remedy(f"Add a `{{` to line {above + 1}", [self.reading.edit(end, end, " {")])
                if end == self.reading.end_of_code(at) and source.line_text(line).strip() == "}":
                    whole_line = self.reading.edit(source.line_end(starts[line - 1]), source.line_end(at), "")
                    return Remedy("Remove the `}`", [whole_line])
                return None
        return None

    def _never_closed(self, opener: int, remedy: Remedy | None) -> Mistake:
        bracket = self.code[opener]
        message = f"This `{bracket}` is never closed: a `{_CLOSER_OF[bracket]}` is missing."
        return Mistake(self.reading.span(opener, opener + 1), message, remedy)

    def _closes_nothing(self, at: int, remedy: Remedy | None) -> Mistake:
        bracket = self.code[at]
        message = (
            f"This `{bracket}` closes nothing: it is one too many, or a `{OPENER_OF[bracket]}` is missing."
        )
        return Mistake(self.reading.span(at, at + 1), message, remedy)

    def _may_be_meant_at_top_level(self) -> bool:
        return self._is_fragment() or has_unseen_statement_macro(self.reading, self.code)

    def _is_fragment(self) -> bool:
        """It may be included in the middle of something, which another file starts or ends."""
        file = self.reading.file
        is_once = any((each.kind, each.argument) == ("pragma", "once") for each in file.scan.directives)
        return not (file.guard or is_once or self.source.path.lower().endswith((".cu", ".c", ".cc", ".cpp")))

    def _indent(self, offset: int) -> int:
        return len(self.source.indent_at(offset))

    def _starts_line(self, offset: int) -> bool:
        return self.source.line_start(offset) + self._indent(offset) == offset
