"""What Python's ways of filling a template make of a text. A hole has a value only if it is constant."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import count, pairwise

from cuda_ls.embedded.literals import BRACES
from cuda_ls.embedded.mapped import MAX_TEXT, Escapes, Place, Text, generated, hole, joined, separated
from cuda_ls.embedded.values import Scalar, Term, Value

Names = Mapping[str, Value]

_PERCENT = re.compile(r"%%|%(?:\((?P<key>[^()]*)\))?(?P<spec>[-+ #0]*\d{0,2}(?:\.\d{0,2})?[hlL]?[a-zA-Z])")
_FIELD = re.compile(r"\{\{|\}\}|\{(?P<key>[\w.\[\]]*)(?:![rsa])?(?::(?P<spec>[^{}\n;]*))?\}")
_DOLLAR = re.compile(r"\$\$|\$\{(?P<key>[^{}\n]+)\}|\$(?P<bare>[A-Za-z_]\w*)")
_JINJA = re.compile(r"\{\{\s*(?P<key>[^{}\n;]+?)\s*\}\}")
_MARGIN = re.compile(r"^[ \t]*(?=\S)", re.MULTILINE)
_WIDE = re.compile(r"\d{3}")


def filled(value: Value, name: str, place: Place, spell: Callable[[object], str] = str) -> Text:
    """Code stays where it is written. A word or a number stands at its hole."""
    if isinstance(value, Text) and (value.holes or any(mark in value.text for mark in ";\n")):
        return value
    number = value.term if isinstance(value, Scalar) else value
    constant = value.text if isinstance(value, Text) else number.value if isinstance(number, Term) else None
    try:
        return hole(name, place) if constant is None else generated(spell(constant), place)
    except (TypeError, ValueError, OverflowError):
        return hole(name, place)


def with_spec(spec: str) -> Callable[[object], str]:
    return str if _WIDE.search(spec) else lambda constant: format(constant, spec)


def percent(template: Text, values: Sequence[Value], names: Names) -> Text:
    remaining = iter(values)

    def fill(field: re.Match[str], place: Place) -> Text:
        value = names.get(field["key"]) if field["key"] else next(remaining, None)
        return filled(value, field["key"] or "", place, lambda constant: f"%{field['spec']}" % constant)

    return _substituted(template, _PERCENT, fill, (("%", "%%"),))


def braces(template: Text, values: Sequence[Value], names: Names) -> Text:
    known, positions = {**{str(index): value for index, value in enumerate(values)}, **names}, count()

    def fill(field: re.Match[str], place: Place) -> Text:
        key = field["key"] or str(next(positions))
        return filled(known.get(key), key, place, with_spec(field["spec"] or ""))

    return _substituted(template, _FIELD, fill, BRACES)


def dollars(template: Text, names: Names) -> Text:
    """Of `string.Template`, and of Mako."""

    def fill(field: re.Match[str], place: Place) -> Text:
        key = field["key"] or field["bare"]
        return filled(names.get(key), key, place)

    return _substituted(template, _DOLLAR, fill, (("$", "$$"),))


def jinja(template: Text, names: Names) -> Text:
    return _substituted(template, _JINJA, lambda field, at: filled(names.get(field["key"]), field["key"], at))


def unfilled(template: Text) -> Text:
    """For a string that code which we do not see may fill: with holes where it plainly has fields."""
    if any(field["key"] for field in _PERCENT.finditer(template.text)):
        return percent(template, (), {})
    if "{{" in template.text and not {"{", "}"} & set(_FIELD.sub("", template.text)):
        return braces(template, (), {})
    return dollars(jinja(template, {}), {})


def with_whole_statements(text: Text) -> Text:
    """Closes each hole that stands for whole statements, or it would be read as a part of the next."""
    if not text.holes:
        return text
    names = "|".join(sorted(text.holes))
    alone = re.compile(rf"(?:\A|[;}}])\s*+(?:{names})++(?=[ \t]*\n)|\A(?:{names})++(?=[\w#/])")
    ends = [found.end() for found in alone.finditer(text.text)]
    return separated((text.cut(start, end) for start, end in pairwise([0, *ends, len(text.text)])), ";\n")


def replaced(text: Text, old: str, new: Value) -> Text:
    return _substituted(text, re.compile(re.escape(old)), lambda _, place: filled(new, old, place))


def dedented(text: Text) -> Text:
    margin = os.path.commonprefix(_MARGIN.findall(text.text))  # noqa: RUF071
    removed = re.compile(rf"^[ \t]+$|^{margin}", re.MULTILINE)
    return _substituted(text.escaped_by((), margin), removed, lambda *_: Text())


def _substituted(
    template: Text,
    pattern: re.Pattern[str],
    fill: Callable[[re.Match[str], Place], Text],
    escapes: Escapes = (),
) -> Text:
    template, plain = template.escaped_by(escapes), {escaped: meant for meant, escaped in escapes}
    parts, done, growth = list[Text](), 0, 0
    for field in pattern.finditer(template.text):
        if field[0] in plain:
            new = template.cut(*field.span()).standing_for(plain[field[0]])
        else:
            new = fill(field, template.place(*field.span()))
        growth += len(new.text)
        if growth > MAX_TEXT:
            return hole("", template.place(0, len(template.text)))
        parts += template.cut(done, field.start()), new
        done = field.end()
    return joined([*parts, template.cut(done)])
