"""A declaration's comment, which may be Doxygen's, as Markdown."""

import re
from bisect import bisect_left

from cuda_ls.ide.display.markdown import code, paragraphs, plain
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.source import Source, readable

_DOXYGEN = ("/**", "/*!", "///", "//!")
_LONGEST = 1200
_LONGEST_HEAD = 2000
_HEAD = re.compile(r"[^;{},<]*+(?:<[^;{}]*+)?")
_EMPTY_LINE = re.compile(r"[^\n]*\n\s*\n")
_MARKS = re.compile(r"(?m)^[ \t]*(?:/[/*]+!?<?|\*+(?!/)!?)|\*+/\s*$")
_OF_NO_DECLARATION = re.compile(r"[\\@](?:file|addtogroup|defgroup|name|cond|endcond)\b|@[{}]|Copyright|SPDX")
_LEFT_OUT = re.compile(
    r"[\\@](internal|code|verbatim|latexonly|htmlonly|xmlonly)\b(?s:.*?)(?:[\\@]end\1|\Z)"
    r"|(?:[\\@](?:ingroup|rst|endrst|note_\w+|notefnerr)\b|NOLINT|clang-format).*|[-=+*/#~]{4,}"
)
_PARAGRAPH = re.compile(
    r"\n\s*\n|\n\s*(?=- )"
    r"|(?=[\\@](?:brief|details|t?param|returns?|note|warning|deprecated|sa|see|par|pre|post|throws?)\b)"
)
_WORD = re.compile(r"(?<![\\@])\b\w")
_COMMAND = re.compile(r"[\\@](\w+)(?:\[[^\]]*\])?\s*")
_HEADINGS = {"return": "Returns ", "returns": "Returns ", "note": "Note: ", "deprecated": "Deprecated: "}
_INLINE = re.compile(
    r"[\\@][pca] +([\w:*>.-]*\w)|(?<![\w>])::(\w[\w:]*\w)|(?:(?:\\ )?:[\w:]+:)?`+([^`]+?)(?: <[^`]*>)?`+_?"
    r"|<tt>(.*?)</tt>|\\cuda_math_formula (.*?)\\end_cuda_math_formula"
)
_MARKUP = re.compile(r"[\\@](?:ref|b|e|em|p|c|n)\b|</?(?:b|i|em|tt|p|br|a(?: href=[^>]*)?)>")


def documentation_at(source: Source, scan: Scan, name: int) -> str:
    """The comment above the declaration whose name is at an offset, or else the one after it on its line."""
    index = bisect_left(scan.comments, (name,))
    text = _above(source, scan, index, name) if index else ""
    if not text and index < len(scan.comments):
        start, end = scan.comments[index]
        text = "" if "\n" in source.text[name:start] else source.text[start:end]
    return _as_markdown(text) if text and not _OF_NO_DECLARATION.search(text) else ""


def _above(source: Source, scan: Scan, index: int, name: int) -> str:
    text, (start, end) = source.text, scan.comments[index - 1]
    # Only the head of this very declaration may stand between, which may have commas in its template.
    if name - end > _LONGEST_HEAD or not _HEAD.fullmatch(scan.code, end, name):
        return ""
    if "#define" in text[end : source.line_start(name)]:
        return ""
    if not text.startswith(_DOXYGEN, start) and _EMPTY_LINE.match(text, end, name):
        return ""
    first = end
    for start, last in map(scan.comments.__getitem__, range(index - 1, -1, -1)):
        gap = text[last:first]
        is_next_line = text.startswith("//", start) and not gap.strip() and gap.count("\n") == 1
        if text[source.line_start(start) : start].strip() or (last != end and not is_next_line):
            break
        first = start
    return text[first:end]


def _as_markdown(comment: str) -> str:
    text = _LEFT_OUT.sub("", _MARKS.sub("", readable(comment)))
    prose: list[str] = []
    details: list[str] = []
    length = 0
    for paragraph in filter(None, map(str.strip, _PARAGRAPH.split(text))):
        command = _COMMAND.match(paragraph)
        kind = command[1] if command and not _INLINE.match(paragraph) else ""
        rest = paragraph[command.end() :] if command and kind else paragraph
        if kind in ("param", "tparam") and rest:
            name, *about = rest.split(maxsplit=1)
            details.append(f"- {code(name)} {_inline(''.join(about).lstrip('- '))}")
        elif kind not in ("sa", "see", "par") and length < _LONGEST and _WORD.search(rest):
            heading = "- " if rest.startswith("- ") else _HEADINGS.get(kind, "")
            prose.append(heading + _inline(rest.removeprefix(heading)[:_LONGEST]))
            length += len(rest)
    return paragraphs(*prose, "\n".join(details))


def _inline(text: str) -> str:
    """All but names in code stays text."""
    text, pieces, done = " ".join(text.split()), [], 0

    def add_text(part: str) -> None:
        part = _MARKUP.sub("", part)
        pieces.append(" " * part.startswith(" ") + plain(part) + " " * part.endswith(" "))

    for found in _INLINE.finditer(text):
        add_text(text[done : found.start()])
        pieces.append(code(found[found.lastindex or 0]))
        done = found.end()
    add_text(text[done:])
    return " ".join("".join(pieces).split())
