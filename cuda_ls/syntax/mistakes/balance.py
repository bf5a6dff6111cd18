"""Whether a file's brackets are unbalanced for certain, whatever its macros, headers and `#if`s may add."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from cuda_ls.cuda.headers import is_system_header
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.macros import parse_definition
from cuda_ls.syntax.masking import ARGUMENTS, blanked
from cuda_ls.syntax.mistakes.mistake import Reading
from cuda_ls.syntax.nesting import residue
from cuda_ls.syntax.preprocess import Inclusion
from cuda_ls.syntax.scan import Directive

_DIGRAPH = re.compile(r"<%|%>|:>|\?\?[<>()]")
_HEADER = re.compile(r"(?i)\.(?:h|hh|hpp|hxx|cuh)\Z")
_KEYWORD = r"(?:if|else|for|while|do|switch|return|template|__\w+__)\b"
# A statement that is no C++ as it stands, or whose name says that it starts or ends something.
_MACRO_STATEMENT = re.compile(
    rf"(?m)^[ \t]*+(?!{_KEYWORD})(?:(\w++)[ \t]*+(?:{ARGUMENTS}[ \t]*+)?$(?!\s*+[{{:.,)=<?+*/|&-])"
    r"|((?=[A-Z\d_]*?(?:BEGIN|END|START|OPEN|CLOSE|TRY|CATCH|FOR|LOOP))[A-Z\d_]++)\s*[(;]"
    rf"|([A-Z][A-Z\d_]++)\s*+{ARGUMENTS}[ \t]*+\w)"
)


def may_be_balanced_after_all(reading: Reading, suspect: str) -> bool:
    """`suspect` is the part of the code that the parser rejects."""
    return bool(
        _DIGRAPH.search(suspect)
        or _branches_may_balance(reading)
        or _macros_may_balance(reading)
        or _headers_may_balance(reading.file)
    )


def has_unseen_statement_macro(reading: Reading, text: str) -> bool:
    """Such a macro may open or close a block."""
    names = (found[found.lastindex or 0] for found in _MACRO_STATEMENT.finditer(text))
    return any(
        (name.isupper() or reading.file.lacks_header)
        and ((macro := reading.macros.current(name)) is None or macro.body is None)
        for name in names
    )


@dataclass(slots=True)
class _Group:
    """An `#if`, with the residue of each of its branches."""

    branches: list[Directive]
    residues: list[str] = field(default_factory=lambda: [""])

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(f"{each.kind} {each.argument}" for each in self.branches if each.kind != "else")

    @property
    def choices(self) -> list[str]:
        """With the empty branch that a missing `#else` stands for, and without those that are ruled out."""
        found = []
        for branch, left in zip(self.branches, self.residues, strict=True):
            if branch.argument != "0":
                found.append(left)
            if branch.kind == "else" or branch.argument == "1":
                return found
        return [*found, ""]


def _branches_may_balance(reading: Reading) -> bool:
    """The build may define more than we know of, so every branch counts that is not `#if 0`."""
    file = reading.file
    directives = file.scan.directives[1:-1] if file.guard else file.scan.directives
    groups: list[_Group] = []
    lopsided: defaultdict[tuple[str, ...], list[_Group]] = defaultdict(list)
    done = 0
    for directive in directives:
        if groups:
            groups[-1].residues[-1] = residue(
                groups[-1].residues[-1] + file.scan.code[done : directive.start]
            )
        done = directive.end
        if directive.kind.startswith("if"):
            groups.append(_Group([directive]))
        elif directive.kind.startswith(("el", "endif")) and not groups:
            return True
        elif directive.kind.startswith("el"):
            groups[-1].branches.append(directive)
            groups[-1].residues.append("")
        elif directive.kind == "endif":
            group = groups.pop()
            if len(set(group.choices)) == 1:
                if groups:
                    groups[-1].residues[-1] += group.choices[0]
            elif all(outer.branches[-1].argument != "0" for outer in groups):
                lopsided[group.conditions].append(group)
    # Groups with one condition go together, as do the two halves of `extern "C" {`.
    undecided = [
        same
        for same in lopsided.values()
        if len({residue("".join(choice)) for choice in zip(*(each.choices for each in same), strict=False)})
        > 1
    ]
    if groups or len(undecided) > 1:
        return True
    if not undecided:
        return False
    # One branch that is compiled, and that nothing in any other could make up for, holds the mistake.
    uneven = [
        branch
        for group in undecided[0]
        for branch, left in zip(group.branches, group.residues, strict=True)
        if left and branch.argument != "0"
    ]
    return not (len(uneven) == 1 and reading.is_compiled(uneven[0].end))


def _macros_may_balance(reading: Reading) -> bool:
    """True unless the uses of macros that open or close a bracket cancel out."""
    macros = [each.macro for history in reading.macros.history.values() for each in history]
    # Definitions in the branches that are skipped count too.
    for file in _files(reading.file):
        texts = (each.argument for each in file.scan.directives if each.kind == "define" and file.skipped)
        macros += [parsed[0] for parsed in map(parse_definition, texts) if parsed]
    bodies = {(macro.name, macro.body) for macro in macros if macro and macro.body}
    effects: dict[str, str] = {}
    for name, body in bodies:
        if left := residue(body):
            effects[name] = left if effects.get(name, left) == left else "?"
    if not effects:
        return False
    uses = {name: set(IDENTIFIER.findall(body)) for name, body in bodies}
    while wrappers := [name for name, used in uses.items() if name not in effects and used & effects.keys()]:
        effects |= dict.fromkeys(wrappers, "?")
    total = "".join(effects.get(name, "") for name in IDENTIFIER.findall(reading.code))
    return "?" in total or bool(residue(total))


def _headers_may_balance(main: Inclusion) -> bool:
    """A header that is missing is trusted only where headers usually stand: before any code."""
    first_code = len(main.scan.code) - len(main.scan.code.lstrip())
    for directive, header in main.includes:
        name = directive.argument[1:-1]
        is_usual = directive.start < first_code and _HEADER.search(name)
        if header is None and not (is_usual or is_system_header(name) or directive.argument[:1] == "<"):
            return True
    return any(residue(blanked(file.scan.code, file.skipped)) for file in _files(main)[1:] if not file.guard)


def _files(main: Inclusion) -> list[Inclusion]:
    files = [main]
    for file in files:
        files += [header for _, header in file.includes if header]
    return files
