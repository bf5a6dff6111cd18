"""Where a finding stands after edits. `«...»` marks it; a text without marks has lost it."""

import re

import pytest

from cuda_ls.server.moves import Moves
from cuda_ls.text.source import Source, Span


@pytest.mark.parametrize(("before", "after"), [
    ("a «b» c", "aa «b» c"), ("a «b» c", "a «b» cc"), ("a «b» c", "«b» c"), ("a «bb» c", "a bxb c"),
    ("a «b» c", "a c"), ("«b»", ""),
    ("  «x[i]» = 0;\n", "  x[j] = 1;\n  «x[i]» = 0;\n"), ("  x[j] = 1;\n  «x[i]» = 0;\n", "  «x[i]» = 0;\n"),
    ("a\nb «c» d\ne\n", "aa\nb «c» d\nee\n"), ("a\nb «c» d\ne\nf\n", "\nb «c» dd\ne\nff\n"),
    ("a\nb «c» d\ne\n", "aa\nb x d\nee\n"), ("a\r\n«c»\r\ne", "aa\r\n\r\n«c»\r\nee"),
    ("n = 1;\nn «x[i]»;\nn = 2;\n", "count = 1;\ncount «x[i]»;\ncount = 2;\n"),
])  # fmt: skip
def test_a_span_follows_its_text(before, after):
    def span(text):
        return Span("a", text.index("«"), text.index("»") - 1) if "«" in text else None

    old, new = ({"a": Source("a", re.sub("[«»]", "", text))} for text in (before, after))
    assert Moves(old, new).of(span(before)) == span(after)


def test_a_file_that_is_no_longer_read_loses_its_spans():
    assert Moves({"a": Source("a", "x")}, {}).of(Span("a", 0, 1)) is None
