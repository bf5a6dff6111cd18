"""Chooses the check that a fix writes: the project's own, PyTorch's, or a new macro."""

from typing import NamedTuple

from cuda_ls.analysis import Site
from cuda_ls.analysis.errors.check_fitness import always_builds, is_used_in_function, reaction_of
from cuda_ls.analysis.errors.check_probes import MESSAGE, Checker
from cuda_ls.analysis.errors.checkers import Checkers, hides
from cuda_ls.analysis.errors.outputs import is_program
from cuda_ls.analysis.errors.reactions import Reaction
from cuda_ls.analysis.errors.statuses import checks_last_error
from cuda_ls.analysis.errors.visibility import Visibility
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.statuses import DRIVER, RUNTIME, Family
from cuda_ls.flow.events import Enclosure
from cuda_ls.rules.errors.check_macro import define_macro, may_add_directives
from cuda_ls.rules.errors.torch_checks import CHECK, LAUNCH_CHECK, is_torch_habit, torch_includes
from cuda_ls.text.edits import Edit

_LAST_ERROR = "cudaGetLastError"


class Check(NamedTuple):
    name: str
    opening: str
    closing: str
    """The text before and after the status. For a launch, the two make the whole statement."""
    is_one_statement: bool
    definition: list[Edit]
    reaction: Reaction
    is_certain: bool
    """It builds there in every configuration, and it is how this code may be expected to fail."""
    reads_last_error: bool = False
    """Besides the status that it is given."""


def status_check(
    program: Program, family: Family, site: Site, context: Enclosure, argument: str, subject: str
) -> Check | None:
    """`argument` is the text to check, and `subject` the function whose status it is."""
    checker = program.result(Checkers).best(family, site, context, argument, subject)
    definition: list[Edit] = []
    if family is RUNTIME and (includes := _by_torch(program, checker, site, context)) is not None:
        checker, definition = Checker(CHECK, (), is_one_statement=True), includes
        reaction, is_certain = Reaction.THROWS, is_torch_habit(program, site)
    elif checker:
        reaction, is_certain = reaction_of(program, checker), always_builds(program, checker, site, context)
        is_certain &= not (reaction is Reaction.EXITS and _returns_status(program, checker, site, context))
    elif may_add_directives(program, site):
        name, definition = define_macro(program, family, site, context.on_device)
        checker = Checker(name, (), is_one_statement=True)
        reaction, is_certain = Reaction.EXITS, _may_exit(program, site, context)
        is_certain &= _has_status_type(program, family, site)
    else:
        return None
    # A comma between template arguments would split a macro's argument.
    guard = checker.is_macro and "," in argument.partition("(")[0]
    extra = "".join(f", {text}" for text in _extra(checker, subject))
    opening, closing = f"{checker.name}({'(' * guard}", f"{')' * guard}{extra})"
    probe = checker.probe
    reads = probe is not None and any(
        checks_last_error(probe, call) for call in probe.calls if call.api or call.callee
    )
    return Check(
        checker.name, opening, closing, checker.is_one_statement, definition, reaction, is_certain, reads
    )


def launch_check(program: Program, site: Site, context: Enclosure, kernel: str) -> Check | None:
    checkers = program.result(Checkers)
    own = checkers.best(None, site, context, "")
    last_error, is_known = _last_error(program, site, context)
    general = checkers.best(RUNTIME, site, context, "", last_error)
    is_habit = own is not None and checkers.is_used(own)
    if not is_habit and (includes := _by_torch(program, general, site, context)) is not None:
        is_certain = is_torch_habit(program, site)
        return Check(LAUNCH_CHECK, f"{LAUNCH_CHECK}()", ";", True, includes, Reaction.THROWS, is_certain)
    is_common = own is not None and len(program.sources.mentioning(own.name, program.path)) > 1
    if own and (is_habit or is_common or not general or not is_known):
        use = f"{own.name}({', '.join(_extra(own, kernel))})" if own.has_arguments else own.name
        reaction, is_certain = reaction_of(program, own, False), always_builds(program, own, site, context)
        is_certain &= not (reaction is Reaction.EXITS and _returns_status(program, own, site, context))
        return Check(own.name, use, _terminator(program, own), own.is_one_statement, [], reaction, is_certain)
    check = status_check(program, RUNTIME, site, context, "", last_error)
    return check and check._replace(
        opening=f"{check.opening}{last_error}()",
        closing=check.closing.replace(f'"{last_error}"', f'"{kernel}"') + ";",
        is_certain=check.is_certain and is_known,
    )


def _terminator(program: Program, checker: Checker) -> str:
    """A macro without parentheses that is a whole statement is written bare."""
    defines = [] if checker.has_arguments else program.result(Visibility).defines.get(checker.name, [])
    bodies = [(define.macro.body or "").rstrip() for define in defines]
    return "" if bodies and all(body.endswith((";", "}")) for body in bodies) else ";"


def _last_error(program: Program, site: Site, context: Enclosure) -> tuple[str, bool]:
    """The file's name for `cudaGetLastError`, and whether every build has it."""
    visibility = program.result(Visibility)
    for alias in program.result(_aliases):
        if visibility.has_macro(alias, site) or visibility.is_used_before(alias, site):
            return alias, True
    is_there = not visibility.is_portable or visibility.is_used_before(_LAST_ERROR, site)
    is_mapped = _LAST_ERROR in visibility.defines
    return _LAST_ERROR, (is_there or is_mapped) and not hides(program, context, _LAST_ERROR)


def _aliases(program: Program) -> list[str]:
    return [
        name
        for name, defines in program.result(Visibility).defines.items()
        if any((macro.body or "").strip() in (_LAST_ERROR, f"{_LAST_ERROR}()") for macro, _, _ in defines)
        and all(
            macro.parameters == () or not (macro.body or "").rstrip().endswith(")") for macro, _, _ in defines
        )
    ]


def _by_torch(program: Program, own: Checker | None, site: Site, context: Enclosure) -> list[Edit] | None:
    """As `torch_includes`, but a check of the project's that this file already uses comes first."""
    if own is not None and own.name != CHECK and program.result(Checkers).is_used(own):
        return None
    includes = torch_includes(site, context)
    if includes is not None and is_torch_habit(program, site):
        return []
    return None if includes and not may_add_directives(program, site) else includes


def _may_exit(program: Program, site: Site, context: Enclosure) -> bool:
    """Only a program's own file may end the program. A library throws, or returns a status."""
    visibility = program.result(Visibility)
    return (
        program.result(is_program)
        and program.host.is_own(site.item)
        and not program.result(_is_included)
        and not visibility.is_portable
        and not context.on_device
        and context.returns.family is None
    )


def _has_status_type(program: Program, family: Family, site: Site) -> bool:
    """C may call a function that nothing declares. The libraries' calls need their handles' types."""
    if not program.path.endswith(".c") or family not in (RUNTIME, DRIVER):
        return True
    headers = {"cuda.h"} if family is DRIVER else {"cuda_runtime.h", "cuda_runtime_api.h"}
    return program.result(Visibility).has_header(headers, site)


def _is_included(program: Program) -> bool:
    return any(program.result(Visibility).includers(program.path))


def _returns_status(program: Program, checker: Checker, site: Site, context: Enclosure) -> bool:
    """The function leaves failures to its caller, unless it has used this check already."""
    return context.returns.family is not None and not is_used_in_function(program, checker, site, context)


def _extra(checker: Checker, subject: str) -> list[str]:
    return [f'"{subject}"' if argument == MESSAGE else argument for argument in checker.extra]
