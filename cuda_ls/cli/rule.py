"""`cuda-ls rule`."""

import cuda_ls.rules  # noqa: F401  Registers them.
from cuda_ls.lint.pages import page
from cuda_ls.lint.registry import RULES
from cuda_ls.project.options import parse_rule_name


def run(name: str | None) -> int:
    if name:
        print(page(RULES[parse_rule_name(name, tuple(RULES))]), end="")
    else:
        width = max(map(len, RULES))
        for rule in sorted(RULES.values()):
            print(f"{rule.name:{width}}  {'(opt-in) ' * rule.opt_in}{rule.summary}")
    return 0
