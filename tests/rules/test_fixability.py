"""What a rule's page says of its fix holds for its own example."""

import re

import pytest

from cuda_ls.lint.pages import examples
from cuda_ls.lint.registry import RULES
from cuda_ls.workspace.fixing import fix_all
from cuda_ls.workspace.offers import fixes_of
from tests.support import check_text


@pytest.mark.parametrize("name", sorted(RULES))
def test_the_example_s_fixes_are_as_the_page_says_and_settle(tmp_path, name):
    says = RULES[name].documentation.partition("\nFix:")[2].lower()
    flags, code = next(each[1:] for each in examples(RULES[name]) if each[0] == "Bad")
    workspace, report = check_text(tmp_path, code, flags)
    fixes = [
        fix for each in report.findings if each.rule == name for fix in fixes_of(workspace, each, report)
    ]
    assert says and not (fixes and says.startswith(" none"))
    stated = set(re.findall(r"\b(?:un)?safe\b", says))
    assert {"safe" if fix.safe else "unsafe" for fix in fixes} <= (stated or {"safe", "unsafe"})
    workspace.files.buffers |= fix_all(workspace, report.path, unsafe=True).sources
    assert fix_all(workspace, report.path, unsafe=True).applied == 0
