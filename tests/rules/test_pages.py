from pathlib import Path

import pytest

from cuda_ls.lint.pages import examples, pages
from cuda_ls.lint.registry import RULES
from tests.support import check_text

PAGES = Path(__file__).parents[2] / "docs" / "rules"


@pytest.mark.parametrize("name", sorted(RULES))
def test_the_bad_example_fires_and_the_good_one_is_clean(tmp_path, name):
    found = {
        kind: {each.rule for each in check_text(tmp_path, code, flags)[1].findings}
        for kind, flags, code in examples(RULES[name])
    }
    assert name in found["Bad"]
    assert found["Good"] <= {"double-slow"} - {name}


def test_the_pages_are_up_to_date():
    assert {path.name: path.read_text("utf-8") for path in PAGES.iterdir()} == pages(), (
        "run: python -m cuda_ls.rules docs/rules"
    )


def test_the_page_quotes_the_warning_that_users_search_for():
    assert "Double is not supported. Demoting to float" in pages()["double-unsupported.md"]
