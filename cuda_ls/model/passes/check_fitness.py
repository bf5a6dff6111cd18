"""Whether one of the project's checks is certain to build at a place, and how it takes a failure there."""

from cuda_ls.model.effects import Context, Summary
from cuda_ls.model.passes.check_probes import Checker
from cuda_ls.model.passes.reactions import Reaction, Reactions
from cuda_ls.model.passes.visibility import Visibility
from cuda_ls.model.program import Program
from cuda_ls.model.types import UNKNOWN
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Site

_STDIO = {"stdio.h", "cstdio", "iostream", "string"}
_HEADERS_OF = {
    **dict.fromkeys(("fprintf", "stderr", "stdout", "puts", "fflush"), _STDIO),
    **dict.fromkeys(("cerr", "cout"), frozenset({"iostream"})),
    "runtime_error": {"stdexcept", "iostream"},
}
"""A macro that is never used builds without the headers that it needs."""


def reaction_of(program: Program, checker: Checker, of_status: bool = True) -> Reaction:
    """One that we cannot see is taken to end the program."""
    if checker.probe is None:
        return Reaction.EXITS
    reactions = program.result(Reactions)
    return reactions.to_parameter(checker.probe, 0) if of_status else reactions.to_last_error(checker.probe)


def always_builds(program: Program, checker: Checker, site: Site, context: Context) -> bool:
    """In every configuration, for every includer, and with the call still made."""
    visibility = program.result(Visibility)
    if not _keeps_call(visibility, checker.name, checker.has_arguments):
        return False
    probe, function = checker.probe, context.function
    if probe is None or any(kind not in ("throw", "return") for kind, _ in probe.jumps):
        # It may need a label, a variable or a return type that only this function is known to have.
        if function is None or context.returns is UNKNOWN:
            return False
        start = Site(function.item, function.node.body_start, function.node.end).span.start
        return visibility.is_used_before(checker.name, site, start)
    if checker.is_macro and visibility.is_used_before(checker.name, site):
        return True
    macros = _macros_in(visibility, checker.name)
    words = set(IDENTIFIER.findall(probe.function.item.parsed.expansion.text))
    return (
        all(visibility.has_macro(name, site) for name in macros)
        and (checker.name in macros or not checker.is_macro)
        and all(_is_declared(visibility, callee, site) for callee in probe.callees)
        and all(visibility.has_header(set(_HEADERS_OF[word]), site) for word in words & _HEADERS_OF.keys())
    )


def _is_declared(visibility: Visibility, callee: Summary, site: Site) -> bool:
    return any(visibility.has_declaration(head, site) for head in callee.function.heads)


def _macros_in(visibility: Visibility, name: str) -> set[str]:
    """The project's macros that a use of a name expands. Not CUDA's names, which another build may map."""
    found = [name] if name in visibility.defines else []
    for outer in found:
        for macro, _, _ in visibility.defines[outer]:
            words = set(IDENTIFIER.findall(macro.body or "")) - set(macro.parameters or ())
            inner = words & visibility.defines.keys() - set(found)
            found += [word for word in inner if not word.startswith("cuda")]
    return set(found)


def _keeps_call(visibility: Visibility, name: str, has_arguments: bool) -> bool:
    """No build defines it otherwise: with other parameters, as nothing, or as an `assert`."""
    macros = [define.macro for define in visibility.defines.get(name, ())]
    for macro in macros if has_arguments else ():
        words = IDENTIFIER.findall(macro.body or "")
        if "assert" in words or (macro.parameters and macro.parameters[0] not in words):
            return False
    return len({macro.parameters and len(macro.parameters) for macro in macros}) <= 1
