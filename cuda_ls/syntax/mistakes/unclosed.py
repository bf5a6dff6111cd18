"""Comments and literals that never end."""

import re
from collections.abc import Iterator

from cuda_ls.syntax.mistakes.mistake import Mistake, Reading, Remedy

# In GBK and Shift JIS, the second byte of a character may be a backslash that escapes nothing.
_OTHER_ENCODING = re.compile("[\udc80-\udcff\ufffd]|[^\0-\x7f]\\\\")
_END_OF_STATEMENT = re.compile(r"\)*;\s*$")


def unclosed_comment(reading: Reading) -> Mistake | None:
    """It is wrong even in a branch that is not compiled."""
    source = reading.file.source
    start, end = reading.file.scan.comments[-1] if reading.file.scan.comments else (0, 0)
    if not source.text.startswith("/*", start, end) or source.text.endswith("*/", start + 2, end):
        return None
    line_end = source.line_end(start)
    following = source.text[line_end:].lstrip()
    is_one_line = source.text[start + 2 : line_end].strip("* \t") and not following.startswith("*")
    remedy = Remedy("End the comment on this line", [reading.edit(line_end, line_end, " */")])
    return Mistake(
        reading.span(start, start + 2),
        "This comment is never closed, so it takes in the rest of the file. End it with `*/`.",
        remedy if is_one_line else None,
    )


def unclosed_literals(reading: Reading) -> Iterator[Mistake]:
    source = reading.file.source
    for start in filter(reading.is_compiled, reading.file.scan.unclosed):
        end = source.line_end(start)
        text = source.text[start:end]
        if text[0] == "R":
            fence = text[2 : text.index("(")]
            message = f'This raw string is never closed. End it with `){fence}"`.'
            yield Mistake(reading.span(start, start + len(fence) + 3), message)
        elif text[0] == "'":
            yield Mistake(reading.span(start, start + 1), "This `'` is not closed on its line.")
        elif not _OTHER_ENCODING.search(text):
            message = 'This string is not closed on its line. End it with `"`.'
            yield Mistake(reading.span(start, end), message, _close_string(reading, start, text))


def _close_string(reading: Reading, start: int, text: str) -> Remedy | None:
    """Only where nothing but the statement's end follows it: after a comma, there may be arguments."""
    before = reading.code[reading.file.source.line_start(start) : start]
    tail = _END_OF_STATEMENT.search(text[-80:])
    if not tail or "," in text or before.count('"') or "\\" in text[-len(tail[0]) - 1]:
        return None
    still_open = before.count("(") - before.count(")")
    if not 0 <= still_open <= tail[0].count(")"):
        return None
    at = start + text.rindex(";") - still_open
    return Remedy("Close the string", [reading.edit(at, at, '"')])
