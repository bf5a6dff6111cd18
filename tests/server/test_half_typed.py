"""Unsaved lines that parse only together with the next statement."""

import pytest

from cuda_ls.server.half_typed import is_half_typed
from cuda_ls.syntax.scan import scan
from cuda_ls.text.source import Source

SAVED = "struct S {\n  void f() {\n    MACRO(x)\n    a();\n    b();\n  }\n};\n"


def with_typed(lines):
    text = "// New.\n" + SAVED.replace("    b();", f"{lines}\n    b();")
    return is_half_typed(Source("a", text), scan(text).code, SAVED, [])


@pytest.mark.parametrize(
    "lines", ["    __sync", "    x[i] =  // Why.", "    if (x)", "    if (x)\n      y ="]
)
def test_half_typed(lines):
    assert with_typed(lines)


@pytest.mark.parametrize("lines", [
    "", "    c();", "    if (x)\n      c();", "    if (x)\n    {\n    }", "    c(1,\n      2);", "#pragma unroll",
    "    x = 1 +\n      2 +\n      3;", "    template <class T>\n    T g();", "    case 1:", "void\ng();",
    "    int t[] = {\n      1,\n      2\n    };",
])  # fmt: skip
def test_whole(lines):
    assert not with_typed(lines)
