"""Edits through the tree. `«...»` marks the expression that is edited."""

import pytest

from cuda_ls.analysis.cursor import Precedence, roots
from cuda_ls.lint import rewrite
from cuda_ls.text.edits import apply_edits
from tests.sema.helpers import unit_of

HEAD = "#define SUM a + b\n#define WHOLE (a + b)\n#define TWICE g(a, a)\nvoid f(int a, int b, int *p) { "


def edited(statement, make_edits):
    code = HEAD + statement + " }\n"
    start, end = code.index("«"), code.index("»") - 1
    (item,) = unit_of(code.replace("«", "").replace("»", "")).items
    marked = [cursor for cursor in roots(item)[0].walk() if cursor.site.span[1:] == (start, end)]
    edits = make_edits(marked[0])
    return edits and apply_edits(item.file.source, edits).text[len(HEAD) : -len(" }\n")]


@pytest.mark.parametrize(
    "before, after",
    [
        ("g(«a»);", "g(a * 4);"),
        ("g(«a / b»);", "g(a / b * 4);"),
        ("g(«a + b»);", "g((a + b) * 4);"),
        ("g(«a ? 1 : 2»);", "g((a ? 1 : 2) * 4);"),
        ("g(«SUM»);", "g((SUM) * 4);"),
        ("g(«WHOLE»);", "g(WHOLE * 4);"),
        ("g(b / «a»);", "g(b / (a * 4));"),
        ("g(b / («a»));", "g(b / (a * 4));"),
        ("g(«a» / b);", "g(a * 4 / b);"),
        ("g(-«a»);", "g(-(a * 4));"),
        ("g((long)«a»);", "g((long)(a * 4));"),
        ("g(static_cast<long>(«a»));", "g(static_cast<long>(a * 4));"),
        ("g(p[«a»]);", "g(p[a * 4]);"),
    ],
)
def test_an_operator_gets_the_parentheses_that_it_needs(before, after):
    assert (
        edited(before, lambda cursor: rewrite.wrap(cursor.site, "", " * 4", Precedence.MULTIPLICATIVE))
        == after
    )


@pytest.mark.parametrize(
    "before, after",
    [
        ("g(«p»);", "g((char *)p);"),
        ("g(«p + 1»);", "g((char *)(p + 1));"),
        ("«p»[0] = 1;", "((char *)p)[0] = 1;"),
    ],
)
def test_a_cast_gets_the_parentheses_that_it_needs(before, after):
    assert edited(before, lambda cursor: rewrite.wrap(cursor, "(char *)", "", Precedence.PREFIX)) == after


@pytest.mark.parametrize("before, after", [("g(«a»);", "g(x + y);"), ("g(b - «a»);", "g(b - (x + y));")])
def test_a_replacement_gets_the_parentheses_that_its_place_needs(before, after):
    assert edited(before, lambda cursor: rewrite.replace(cursor, "x + y", Precedence.ADDITIVE)) == after


@pytest.mark.parametrize(
    "before, position, after",
    [
        ("«g(a, (b), 1)»;", 0, "g((b), 1);"),
        ("«g(a, (b), 1)»;", 1, "g(a, 1);"),
        ("«g(a, WHOLE)»;", 1, "g(a);"),
        ("«g((a))»;", 0, "g();"),
        ("«TWICE»;", 1, None),
    ],
)
def test_an_argument_is_dropped_with_its_comma(before, position, after):
    assert edited(before, lambda call: rewrite.drop_argument(call, position)) == after


def test_an_argument_is_added_outside_its_neighbours_parentheses():
    assert edited("g((«a»));", lambda cursor: rewrite.add_argument_after(cursor, "0")) == "g((a), 0);"
    assert edited("g(a, («b»));", lambda cursor: rewrite.add_argument_before(cursor, "0")) == "g(a, 0, (b));"
    assert (
        edited("k<<<a, («b»)>>>();", lambda cursor: rewrite.add_argument_after(cursor, "0"))
        == "k<<<a, (b), 0>>>();"
    )


def test_arguments_are_swapped():
    assert edited("«g(WHOLE, p[0])»;", lambda call: rewrite.swap(*call.arguments)) == "g(p[0], WHOLE);"


def test_casts_and_an_address_are_stripped():
    def strip(cursor):
        return rewrite.replace(cursor, rewrite.as_operand(cursor.without_address()))

    assert edited("g(«(void **)&p»);", strip) == "g(p);"
    assert edited("g(«reinterpret_cast<void *>(p + 1)»);", strip) == "g((p + 1));"


def test_edits_are_combined_all_or_none():
    def rename_and_drop(call):
        return rewrite.combined(rewrite.replace(call, "h()"), rewrite.drop_argument(call, 0))

    assert edited("«TWICE»;", rename_and_drop) is None
