"""What the manual tells users to copy for other systems and tools."""

import re

from tests.editors.helpers import CHECKOUT


def read(name):
    return (CHECKOUT / name).read_text("utf-8")


def test_no_deprecated_set_up():
    assert int(re.search(r"upload-sarif@v(\d+)", read("docs/ci.md"))[1]) >= 4
    assert "LanguageServers.sublime-settings" in read("docs/editors.md")
    assert '"clients"' not in read("docs/editors.md")
