"""A line that ends in `::` is half typed, unless the next is indented as its continuation."""

import pytest

from tests.support import check_text


@pytest.mark.parametrize("rest", ["unpack(n);", "Options options;"])
@pytest.mark.parametrize(("first", "second", "is_read"), [
    ("    ", "            ", True),
    ("\t", "\t\t", True),
    ("    ", "    ", False),
    ("\t", "    ", False),
])  # fmt: skip
def test_name_broken_after_its_scope(tmp_path, rest, first, second, is_read):
    code = f"#include <lib/api.h>\nvoid f(int n) {{\n{first}lib::codes::\n{second}{rest}\n{first}cudaFree(0);\n}}\n"
    assert (check_text(tmp_path, code)[1].unread == []) == is_read
