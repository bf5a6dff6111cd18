import pytest

from cuda_ls.syntax.conditions import evaluate
from cuda_ls.syntax.expansion import expand
from cuda_ls.syntax.macros import MacroTable, parse_definition


def table(*definitions, complete=True):
    macros = MacroTable()
    macros.complete = complete
    for text in definitions:
        macros.define(parse_definition(text)[0])
    return macros


def expanded(text, *definitions):
    macros = table(*definitions)
    return expand(text, lambda name, _: macros.current(name), set(macros.history))


@pytest.mark.parametrize(("definitions", "text", "result"), [
    (["N 1 + 2"], 'N * N "N"', '1+2*1+2"N"'),
    (["F(a, b) b - a"], "F((1, 2), F(3, 4)) F", "4-3-(1,2)F"),
    (["G F", "F(x) [x]"], "G(1)", "[1]"),
    (["A B", "B A x"], "A", "Ax"),
    (["CAT(a, b) a ## b", "XY 7"], "CAT(X, Y) CAT(, Y) CAT(X, )", "7YX"),
    (["P(f, ...) p(f, ## __VA_ARGS__)"], "P(1) P(1, 2, 3)", "p(1)p(1,2,3)"),
    (["P(f, ...) p(f __VA_OPT__(, g(__VA_ARGS__)))", "NONE"], "P(1) P(1, 2) P(1, NONE)", "p(1)p(1,g(2))p(1)"),
    (["CAT(a, b) a ## b", "B CAT(, B) x"], "CAT(, B)", "CAT(,B)x"),
    (["S(x) #x"], "S(a b)", '""'),
    (["F(a) a"], "F(1, 2) F(", "F(1,2)F("),
    (["f 2"], "1.f 1e5f", "1.f1e5f"),
])  # fmt: skip
def test_expansion(definitions, text, result):
    assert "".join(expanded(text, *definitions).text.split()) == result


@pytest.mark.parametrize(("part", "spelled", "exact"), [
    ("g( 8 )", "g(N)", True),
    ("8", "N", True),
    ("exit", "CHECK(g(N))", False),
    ("if ( g( 8 ) ) exit(1)", "CHECK(g(N))", True),
])  # fmt: skip
def test_expanded_text_is_traced_to_where_it_is_spelled(part, spelled, exact):
    text = "a; CHECK(g(N)); b;"
    expansion = expanded(text, "N 8", "CHECK(x) if (x) exit(1)")
    start = expansion.text.index(part)
    low, high, is_exact = expansion.locate(start, start + len(part))
    assert (text[low:high], is_exact) == (spelled, exact)


@pytest.mark.parametrize(("text", "complete", "outcome"), [
    ("V >= 2 && defined V && !defined(W)", True, True),
    ("W", True, False),
    ("W", False, None),
    ("V == 3 || W", False, True),
    ("0 && W", False, False),
    ("-7 / 2 == -3 ? 0x10 >> 4 : 0", True, True),
    ("__has_include(<a.h>)", True, None),
    ("not W and (V bitand 1 or 0)", True, True),
    ("not -1", True, False),
    ("V + 1u > 3", True, True),
    ("-1 < 1u", True, None),
    ("0x7FFFFFFFFFFFFFFF + 1 > 0", True, None),
    ("0xFFFFFFFFFFFFFFFF > 0xFFFFFFFF", True, True),
    ("1 / 0", True, None),
    ("V >", True, None),
])  # fmt: skip
def test_conditions(text, complete, outcome):
    assert evaluate(text, table("V 3", complete=complete)) is outcome
