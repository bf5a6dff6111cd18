"""Takes half-typed lines out of a declaration, so that the statements around them still parse."""

import re

from cuda_ls.syntax.origins import Range

_STATEMENT = re.compile(r"(?:\bfor\s*\([^;{}]*;[^;{}]*;|[^;{}])*+")


def repair(text: str, errors: list[int]) -> tuple[str, list[Range]]:
    """Replace the lines to blame by empty statements, and close open braces. Also gives those lines.

    `errors` are the offsets at which the parser gave up.
    """
    body = text.find("{") + 1
    lines = _unbalanced_lines(text, body) or [
        _line(text, offset, body) for offset in errors[:1] if offset >= body > 0
    ]
    for start, end in lines:
        kept = re.sub(r"[^{}\n]", " ", text[start:end])
        text = text[:start] + kept.replace(" ", ";", 1) + text[end:]
    missing = text.count("{") - text.count("}")
    if missing < 0:
        return text, lines
    return text + "}" * missing, lines


def _line(text: str, offset: int, floor: int) -> Range:
    end = text.find("\n", offset)
    return max(text.rfind("\n", 0, offset) + 1, floor), len(text) if end < 0 else end


def _unbalanced_lines(text: str, body: int) -> list[Range]:
    """In each statement that is cut short, the lines up to the one that leaves it open."""
    lines = []
    if _is_balanced(text) and not re.search(r"(?:\.|->)\s*\n", text):
        return []
    for statement in _STATEMENT.finditer(text, body):
        source = statement[0]
        if (
            text[statement.end() : statement.end() + 1] == "{"
            and source.rstrip().endswith((")", "]"))
            and "[" in source
        ):
            continue  # A lambda's body opens inside the call.
        first = statement.start() + len(source) - len(source.lstrip())
        start, end = _line(text, first, first)
        is_open = not _is_balanced(source) and not source.lstrip().startswith((")", ","))
        if source.strip() and (
            is_open or (end < statement.end() and re.search(r"(?:\.|->)\s*$", text[start:end]))
        ):
            rest = text[end : statement.end()]
            lines.append((start, min(end, statement.end()) if _is_balanced(rest) else statement.end()))
    return lines


def _is_balanced(text: str) -> bool:
    launches_close = text.count("<<<") <= text.count(">>")
    return text.count("(") == text.count(")") and text.count("[") == text.count("]") and launches_close
