"""The safe fixes to memory and sizes, against the compiler."""

from tests.rules.test_memory_fixes import SAFE, fixes, text_after


def test_they_compile(tmp_path, nvcc):
    text = "#include <cstdlib>\n"
    for number, (rule, code, _) in enumerate(SAFE):
        workspace, (fix, *_) = fixes(tmp_path, rule, code)
        text += f"namespace case{number} {{ {text_after(workspace, fix)} }}\n"
    result = nvcc(text, "--cuda")
    assert result.returncode == 0, result.stderr
