"""Whether one of the project's checks is certain to build at a place, and how it reacts to a failure."""

import re
from collections import defaultdict

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.errors.check_probes import Checker, waits
from cuda_ls.analysis.errors.checkers import works_anywhere
from cuda_ls.analysis.errors.reactions import Reaction, Reactions
from cuda_ls.analysis.errors.visibility import Visibility
from cuda_ls.analysis.function_trees import function_trees, names_in
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.host_library import SYSTEM_CALLS
from cuda_ls.flow.events import Enclosure
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.sema.entities import Function
from cuda_ls.sema.types import UNKNOWN
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Site

_STRINGIFIED = re.compile(r'#\s*\w+|"(?:[^"\\]|\\.)*"')
_STDIO = {"stdio.h", "cstdio", "iostream", "string"}
_HEADERS_OF = {
    **dict.fromkeys(("fprintf", "stderr", "stdout", "puts", "fflush"), _STDIO),
    **dict.fromkeys(("cerr", "cout"), frozenset({"iostream"})),
    "runtime_error": {"stdexcept", "iostream"},
}
"""The headers that declare each name. A macro that is never used may lack the ones that it needs."""


def reaction_of(program: Program, checker: Checker, of_status: bool = True) -> Reaction:
    """A check that we cannot see is taken to end the program."""
    if checker.probe is None:
        return Reaction.EXITS
    reactions = program.result(Reactions)
    return reactions.to_parameter(checker.probe, 0) if of_status else reactions.to_last_error(checker.probe)


def always_builds(program: Program, checker: Checker, site: Site, context: Enclosure) -> bool:
    """The check builds in every configuration and for every includer, and makes the call exactly once."""
    visibility, probe = program.result(Visibility), checker.probe
    if not _keeps_call(visibility, checker.name, checker.has_arguments):
        return False
    if probe and (waits(probe) or _leaks_variable(program, probe)):
        return False
    if is_used_in_function(program, checker, site, context):
        return True
    # These may need a label, a variable or a member that only some functions have.
    if probe is None or not works_anywhere(probe, context):
        return False
    is_proven = checker.is_macro and visibility.is_used_before(checker.name, site)
    if not all(_can_call(program, call, site, is_proven) for call in probe.calls if not call.api):
        return False
    macros = _macros_in(visibility, checker.name)
    words = names_in(probe.function)
    return is_proven or (
        all(visibility.has_macro(name, site) for name in macros)
        and (checker.name in macros or not checker.is_macro)
        and all(visibility.has_header(set(_HEADERS_OF[word]), site) for word in words & _HEADERS_OF.keys())
    )


def is_used_in_function(program: Program, checker: Checker, site: Site, context: Enclosure) -> bool:
    """The function uses the check before the site, in every build. A lambda counts as another function."""
    function = context.function
    if function is None or context.returns is UNKNOWN:
        return False
    start = Site(function.item, function.node.body_start, function.node.end).span.start
    return program.result(Visibility).is_used_before(checker.name, site, start)


def _leaks_variable(program: Program, probe: Summary) -> bool:
    """A macro that declares a variable outside any braces cannot be used twice in a block."""
    body = program.result(function_trees)(probe)
    return any(
        sum(_is_scope(outer.node) for outer in variable.ancestors()) < 2
        for variables in body.variables.values()
        for variable in variables
    )


def _is_scope(node: tree.Node) -> bool:
    return node.is_scope if isinstance(node, tree.Block) else isinstance(node, tree.If | tree.Loop)


def _can_call(program: Program, call: CallSite, site: Site, is_proven: bool) -> bool:
    """What a check calls can be named at a site. `is_proven` says that the file has its declaration."""
    is_qualified = _is_qualified(call)
    functions = program.result(_functions_by_name).get(call.name)
    if not functions:  # It is a library's function or macro, or else a member of some class.
        return is_qualified or call.name in SYSTEM_CALLS or call.name.isupper() or call.name.startswith("__")
    visibility, namespace = program.result(Visibility), site.item.namespace
    return any(
        (is_qualified or call.callee or function.item.namespace == namespace[: len(function.item.namespace)])
        and (is_proven or any(visibility.has_declaration(head, site) for head in function.heads))
        for function in functions
    )


def _is_qualified(call: CallSite) -> bool:
    """It is a member's, or its name has a scope."""
    cursor = cursor_at(call.site)
    callee = cursor.callee.node if cursor and cursor.callee else None
    return isinstance(callee, tree.Member) or (isinstance(callee, tree.Name) and callee.scope is not None)


def _functions_by_name(program: Program) -> dict[str, list[Function]]:
    found = defaultdict(list)
    for function in program.host.functions:
        found[function.name].append(function)
    return found


def _macros_in(visibility: Visibility, name: str) -> set[str]:
    """The project's macros that a use of a name expands.

    CUDA's own names are left out: a portable project defines them only for other vendors' builds.
    """
    found = [name] if name in visibility.defines else []
    for outer in found:
        for macro, _, _ in visibility.defines[outer]:
            words = set(IDENTIFIER.findall(macro.body or "")) - set(macro.parameters or ())
            inner = words & visibility.defines.keys() - set(found)
            found += [word for word in inner if not word.startswith("cuda")]
    return set(found)


def _keeps_call(visibility: Visibility, name: str, has_arguments: bool) -> bool:
    """No build defines it with other parameters, to make the call twice or never, or as `assert`."""
    macros = [define.macro for define in visibility.defines.get(name, ())]
    for macro in macros if has_arguments else ():
        words = IDENTIFIER.findall(_STRINGIFIED.sub("", macro.body or ""))
        if "assert" in words or (macro.parameters and words.count(macro.parameters[0]) != 1):
            return False
    return len({macro.parameters and len(macro.parameters) for macro in macros}) <= 1
