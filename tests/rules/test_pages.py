import re
from pathlib import Path

import pytest

from cuda_ls.lint.pages import examples, pages
from cuda_ls.lint.registry import RULES
from cuda_ls.workspace.offers import fixes_of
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


@pytest.mark.parametrize("name", sorted(RULES))
def test_the_page_says_whether_the_fix_is_safe(tmp_path, name):
    _, flags, code = examples(RULES[name])[0]
    workspace, report = check_text(tmp_path, code, flags)
    fixes = [
        fix for each in report.findings if each.rule == name for fix in fixes_of(workspace, each, report)
    ]
    words = set(re.findall(r"\w+", RULES[name].documentation.rpartition("\nFix:")[2].lower()))
    assert words & {"safe", "unsafe", "none"}
    assert {"safe" if fix.safe else "unsafe" for fix in fixes} <= words


def test_the_pages_are_up_to_date():
    assert {path.name: path.read_text("utf-8") for path in PAGES.iterdir()} == pages(), (
        "run: python -m cuda_ls.rules docs/rules"
    )


def test_the_page_quotes_the_warning_that_users_search_for():
    assert "Double is not supported. Demoting to float" in pages()["double-unsupported.md"]
