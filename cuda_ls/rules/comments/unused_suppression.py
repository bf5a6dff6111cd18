"""A `cuda-ls: ignore` comment suppresses nothing, or names a rule that does not exist.

Once its finding has been mended, the comment only hides the next mistake in that place.

Bad:
    cudaError_t start() { return cudaSetDevice(0); }  // cuda-ls: ignore[unchecked-call]
Good:
    cudaError_t start() { return cudaSetDevice(0); }

Not reported: a comment for a rule that is switched off, or that needs an architecture, card or toolkit
which is not known; one that covers code which this build leaves out or which did not parse; and one in a
header where it suppresses a finding for any file that includes it, or that more than 32 files include.

Fix: removes the rule's name, or the comment. Unsafe, because another build may need it.
"""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.cuda.target import Target
from cuda_ls.lint.finding import Finding, Fix, Severity, former_rule
from cuda_ls.lint.registry import RULES, Rule
from cuda_ls.lint.suppressions import UNUSED, Suppression
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import unknown_value
from cuda_ls.text.source import Source, Span

MAX_INCLUDERS = 32

RULES[UNUSED] = Rule(UNUSED, Severity.WARNING, __name__, check=None, per_arch=False, opt_in=True)


def conclusive_rules(selected: frozenset[str], target: Target) -> set[str]:
    """The rules whose silence means that nothing is wrong.

    A rule needs those settings that the examples on its page have as flags.
    """
    from cuda_ls.lint.pages import examples  # The rule is opt-in, so most runs need no pages.

    known = {"--arch": target.archs, "--gpu": target.gpus, "--toolkit": target.toolkit}
    return {
        name
        for name in selected & RULES.keys() - {UNUSED}
        if all(known.get(word, True) for _, flags, _ in examples(RULES[name]) for word in flags.split())
    }


def unused(
    source: Source,
    comments: list[Suppression],
    found: list[Finding],
    unread: list[Span],
    conclusive: set[str],
) -> Iterator[Finding]:
    """`found` has the file's findings before any was suppressed."""
    defaults = {name for name, rule in RULES.items() if not rule.opt_in}
    for comment in (comment for comment in comments if comment.is_ours):
        was_read = not any(span.start <= comment.end and comment.start < span.end for span in unread)
        used = {finding.rule for finding in found if comment.covers(finding)}
        used |= set(map(former_rule, used))
        for name, span in comment.rules.items():
            if name not in RULES:
                message = f"This suppresses nothing: {unknown_value('rule', name, RULES)}."
                yield Finding(span, message, severity=Severity.WARNING, rule=UNUSED)
            elif was_read and name in conclusive and name not in used:
                yield _finding(source, comment, span, f"`{name}` has no finding")
        # A comment that names no rule may be there for a rule that cannot speak in this build.
        if not comment.rules and was_read and not used and defaults <= conclusive:
            yield _finding(source, comment, comment.span, "There is no finding")


def _finding(source: Source, comment: Suppression, span: Span, problem: str) -> Finding:
    message = f"{problem} here, so this could only hide a new mistake. Remove it."
    return Finding(span, message, (), partial(_removal, source, comment, span), Severity.WARNING, UNUSED)


def _removal(source: Source, comment: Suppression, name: Span) -> Iterator[Fix]:
    names = sorted(comment.rules.values())
    if len(names) > 1:
        index = names.index(name)
        gone = name._replace(start=names[index - 1].end) if index else name._replace(end=names[1].start)
        yield Fix("Remove the rule from the comment", [Edit(gone, "")], safe=False)
        return
    text, (path, start, end) = source.text, comment.within
    end = start + len(text[start:end].rstrip())
    # Whatever else the comment says must stay.
    if text[start : comment.span.start].strip("/* \t") or re.search(
        r"\n|cuda.ls", text[comment.span.end : end]
    ):
        return
    first, last = source.line_start(start), source.line_end(end)
    if text[end:last].strip():
        gone = Span(path, start, last - len(text[end:last].lstrip()))
    elif before := text[first:start].rstrip():
        gone = Span(path, first + len(before), last)
    else:
        gone = Span(path, first, source.offset(source.line_of(end) + 1, 0))
    yield Fix("Remove the comment", [Edit(gone, "")], safe=False)
