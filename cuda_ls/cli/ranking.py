"""Orders findings for a reader who will not get through all of them."""

from collections import defaultdict

from cuda_ls.cli.records import Found

_GRAVEST_FIRST = ("error", "warning", "hint")


def by_importance(found: list[Found]) -> list[list[Found]]:
    """One group for each rule and severity: the gravest first, and of those the rarest.

    A rule that fires all over a project points to a habit, and one that fires once points to a bug.
    """
    groups: dict[tuple[int, str], list[Found]] = defaultdict(list)
    for finding in found:
        groups[_GRAVEST_FIRST.index(finding.record["severity"]), finding.record["rule"]].append(finding)
    return [groups[key] for key in sorted(groups, key=lambda key: (key[0], len(groups[key]), key[1]))]
