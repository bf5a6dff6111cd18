"""Asks `sema` and g++ for the same constants."""

import re
import subprocess

from cuda_ls.sema.translation_unit import TranslationUnit
from cuda_ls.syntax import tree
from cuda_ls.syntax.preprocess import Preprocessor
from cuda_ls.syntax.reader import Reader
from cuda_ls.syntax.scan import scan
from cuda_ls.text.source import Source

HEADERS = "".join(
    f"#include <{name}>\n" for name in ("algorithm", "cstddef", "cstdio", "limits", "type_traits")
)


class NoHeaders:
    def find(self, *_):
        return None

    def scan(self, source):
        return scan(source.text)


def unit_of(text):
    preprocessor = Preprocessor(NoHeaders(), [])
    main = preprocessor.read(Source("/a.cu", text))
    return TranslationUnit(Reader().items(main, preprocessor.macros))


def value(declarations, expression):
    """Ours. None if it is unknown."""
    unit = unit_of(f"{declarations}\nconstexpr auto asked = {expression};\n")
    constant = unit.resolver(unit.items[-1]).evaluate(tree.Name(0, 0, "asked"))
    return constant and constant.value


def type_named(declarations, name):
    unit = unit_of(f"{declarations}\nusing asked = {name};\n")
    return unit.resolver(unit.items[-1]).type_of(tree.Name(0, 0, "asked"))


def values_by_gcc(folder, cases):
    """Of each pair of declarations and an expression. None where g++ rejects the case."""
    lines = [
        f"namespace n{number} {{ {declarations} constexpr auto asked = {expression}; }}"
        for number, (declarations, expression) in enumerate(cases)
    ]
    command = ["g++", "-std=c++17", "-pedantic-errors", "-Wno-invalid-offsetof", "-xc++", "-"]

    def run(text, *more):
        return subprocess.run(
            [*command, *more], input=f"{HEADERS}#line 1\n{text}", text=True, capture_output=True
        )

    errors = run("\n".join(lines), "-fsyntax-only").stderr
    rejected = {int(line) - 1 for line in re.findall(r"<stdin>:(\d+):\d+: (?:error|  required from)", errors)}
    kept = [number for number in range(len(cases)) if number not in rejected]
    prints = "".join(f'printf("%.21Lg\\n", (long double)n{number}::asked);' for number in kept)
    program = "\n".join(lines[number] for number in kept) + f"\nint main() {{ {prints} }}"
    built = run(program, "-w", "-o", str(folder / "oracle"))
    assert built.returncode == 0, built.stderr
    printed = subprocess.run([folder / "oracle"], text=True, capture_output=True, check=True).stdout.split()
    values = dict(
        zip(kept, (int(text) if text.lstrip("-").isdigit() else float(text) for text in printed), strict=True)
    )
    return [values.get(number) for number in range(len(cases))]
