"""A rule's page, from its docstring."""

import re
import textwrap

from cuda_ls.lint.registry import RULES, Rule

_EXAMPLE = re.compile(r"^(Bad|Good)(?: \((.*)\))?:\n((?:(?:    .*)?\n)+)", re.MULTILINE)


def examples(rule: Rule) -> list[tuple[str, str, str]]:
    """`Bad` or `Good`, the flags for `check`, and the code."""
    selection = f" --extend-select {rule.name}" if rule.opt_in else ""
    return [
        (kind, flags + selection, textwrap.dedent(code).strip() + "\n")
        for kind, flags, code in _EXAMPLE.findall(rule.documentation + "\n")
    ]


def language_of(example: str) -> str:
    return "python" if example.startswith("import ") else "cuda"


def page(rule: Rule) -> str:
    def example(match: re.Match[str]) -> str:
        flags = f"With `{match[2]}`:\n\n" if match[2] else ""
        code = textwrap.dedent(match[3]).strip()
        return f"## {match[1]}\n\n{flags}```{language_of(code)}\n{code}\n```\n\n"

    text = _EXAMPLE.sub(example, rule.documentation + "\n")
    text = re.sub(r"(?m)^(Not reported|Fix): *(.)", lambda part: f"## {part[1]}\n\n{part[2].upper()}", text)
    opt_in = f' Opt-in: it is off until you set `extend-select = "{rule.name}"`.' if rule.opt_in else ""
    return f"# {rule.name}\n\nSeverity: {rule.severity}.{opt_in}\n\n{text.rstrip()}\n"


def pages() -> dict[str, str]:
    """Every page and their index, by file name."""
    rules = sorted(RULES.values())
    rows = "".join(
        f"| [{rule.name}]({rule.name}.md) | {rule.severity}{', opt-in' * rule.opt_in} | {rule.summary} |\n"
        for rule in rules
    )
    index = f"# Rules\n\n| rule | severity | finds |\n|---|---|---|\n{rows}"
    return {"README.md": index} | {f"{rule.name}.md": page(rule) for rule in rules}
