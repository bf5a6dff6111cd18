"""Chooses, of the project's own error checks, one that suits a place."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.errors.check_probes import MESSAGE, Checker, Parameter, as_checker, words_of
from cuda_ls.analysis.function_trees import body_of, names_in
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.statuses import FAMILIES, RUNTIME, Family
from cuda_ls.flow.events import Enclosure
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.sema.entities import Declared, Function, Overloads
from cuda_ls.sema.types import UNKNOWN, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Site
from cuda_ls.text.source import Source

_MAX_PARAMETERS = 4
_LOOKS_AT_ERRORS = re.compile(r"\bif\b|\?|\w\s*\(")
_GLOBAL_NAME = re.compile(r"std(?:err|out)|cerr|cout|endl|errno|__\w+|[A-Z0-9_]+|cuda\w+")
_HOST_ONLY = frozenset({"fprintf", "exit", "abort", "puts", "cerr", "cout", "fflush"})


class DeclaredChecks:
    """The names that the user calls checks. They count whatever they do in this build."""

    def __init__(self, program: Program) -> None:
        self.of_status: list[str] = []
        self.of_last_error: list[str] = []

    def declare(self, names: tuple[str, ...]) -> None:
        self.of_status = [name for name in names if not name.endswith("()")]
        self.of_last_error = [name.removesuffix("()") for name in names if name.endswith("()")]

    def __contains__(self, name: str) -> bool:
        return name in self.of_status or name in self.of_last_error

    def reads(self, call: CallSite) -> bool:
        """One of them gets the call's status: at once, or later from the variable that holds it."""
        if not self.of_status:
            return False
        code = call.site.item.file.scan.code
        names = [code[use.start : use.end].partition("(")[0].strip() for use in call.site.enclosing_uses]
        names += [call.ignored_by.name] if call.ignored_by else []
        if call.stored_in and _is_used_after(
            call.site, self.of_status, rf"\(\s*{re.escape(call.stored_in.text)}\b"
        ):
            return True
        return not set(self.of_status).isdisjoint(names)

    def follow(self, launch: Site) -> bool:
        """One that checks the last error stands later in the same definition."""
        last_error = r"\(\s*cuda(?:Get|PeekAt)LastError\b"
        return _is_used_after(launch, self.of_last_error, r"\(") or _is_used_after(
            launch, self.of_status, last_error
        )


def _is_used_after(site: Site, names: list[str], arguments: str) -> bool:
    """This searches the text, since a macro that is empty in this build leaves nothing in the tree."""
    code = site.item.file.scan.code
    return any(
        re.compile(rf"\b{name}\s*{arguments}").search(code, site.span.end, site.item.end) for name in names
    )


class Checkers:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._probed: dict[tuple[str, Family | None, object], Checker | None] = {}
        self._functions = cache(self._find_functions)
        self._unseen = cache(self._find_unseen)
        self._declared = program.result(DeclaredChecks)
        self._macros: dict[tuple[Family | None, int], list[Checker]] = {}
        code = program.files.get(program.path, (None, ""))[1]
        self._uses = Counter(IDENTIFIER.findall(code))
        self._uses_by_subject = cache(self._count_uses)

    def best(
        self, family: Family | None, site: Site, context: Enclosure, argument: str, subject: str = ""
    ) -> Checker | None:
        """The best check for a status of a family or, with None, for the last error.

        `argument` is the text to check, and `subject` the function whose status that is.

        The declared ones come first, then the one most used for that function, then the most used of all.
        """
        found = [
            *self._macros_at(family, site),
            *self._functions_at(family, site),
            *self._unseen(family, site.source),
        ]
        found += self._declared_at(family, site, {checker.name for checker in found})
        found.sort(
            key=lambda checker: (
                checker.name not in self._declared,
                -self._uses_by_subject(checker.name)[subject] if subject else 0,
                -self._total_uses(checker),
                not checker.is_macro,
                len(checker.extra),
            )
        )
        names = set(IDENTIFIER.findall(argument))
        fitting = (
            checker
            for checker in found
            if names.isdisjoint(checker.locals)
            and self._is_declared(checker, site)
            and not self._is_hidden(checker, context)
        )
        return next((checker for checker in fitting if _suits(checker, site, context)), None)

    def _total_uses(self, checker: Checker) -> int:
        """Its uses in the file and its headers, without a function's own definition."""
        return self._uses_by_subject(checker.name).total() - (not checker.is_macro)

    def _count_uses(self, name: str) -> Counter[str]:
        """Count the uses of a check by the first word of their argument, which is the function checked."""
        name = name.rpartition("::")[2]
        literal = re.escape(name)  # A pattern that starts with it is searched for far faster.
        use = re.compile(rf"{literal}(?<!\w{literal})\b(?:\s*\(\s*(\w+))?")
        return Counter(
            word for _, code in self.program.files.values() if name in code for word in use.findall(code)
        )

    def _is_hidden(self, checker: Checker, context: Enclosure) -> bool:
        """A parameter, a local or a member has a name that its use needs for something else."""
        names = {checker.name}
        if checker.probe:
            callees = filter(None, (cursor.callee for cursor in body_of(checker.probe.function)))
            names = {name for callee in callees if (name := callee.identifier)} - checker.locals
        return any(hides(self.program, context, name) for name in names)

    def is_used(self, checker: Checker) -> bool:
        return checker.name in self._declared or self._uses[checker.name] > (0 if checker.is_macro else 1)

    def _declared_at(self, family: Family | None, site: Site, known: set[str]) -> list[Checker]:
        """The declared checks that no probe recognises. Their names tell which library they are for."""
        macros, clock, found = site.item.macros, site.item.clock_at(site.item.start), []
        for name in self._declared.of_status if family else self._declared.of_last_error:
            if macro := macros.at(name, clock):
                is_callable = macro.parameters is not None and len(macro.parameters) == bool(family)
            else:  # It may be in a header that we cannot see.
                is_callable = name not in macros.history and (self._uses[name] > 0 or not macros.complete)
            meant = next((other for other in FAMILIES[1:] if other.name.lower() in words_of(name)), RUNTIME)
            if is_callable and name not in known and family in (None, meant):
                found.append(Checker(name, ()))
        return found

    def _probe(
        self,
        name: str,
        parameters: list[Parameter] | None,
        definition: object,
        family: Family | None,
        site: Site,
    ) -> Iterator[Checker]:
        key = name, family, definition
        if key not in self._probed:
            is_macro = not isinstance(definition, Function)
            self._probed[key] = as_checker(self.program.host, name, parameters, is_macro, family, site)
        if checker := self._probed[key]:
            yield checker

    def _macros_at(self, family: Family | None, site: Site) -> list[Checker]:
        macros, clock, first = site.item.macros, site.item.clock_at(site.item.start), int(family is not None)
        if (family, clock) not in self._macros:
            found = self._macros[family, clock] = []
            for macro in filter(None, (macros.at(name, clock) for name in macros.history)):
                names = macro.parameters
                if not macro.certain or not _LOOKS_AT_ERRORS.search(macro.body or ""):
                    continue
                if names is None:
                    if family is None and self._uses[macro.name] + ("LastError" in (macro.body or "")):
                        found += self._probe(macro.name, None, macro, family, site)
                elif len(names) >= first:
                    rest = names[first:-1] if macro.variadic else names[first:]
                    found += self._probe(macro.name, [*map(Parameter, rest)], macro, family, site)
        return self._macros[family, clock]

    def _functions_at(self, family: Family | None, site: Site) -> Iterator[Checker]:
        for function, parameters in self._functions(family):
            namespace = function.item.namespace
            is_inside = namespace == site.item.namespace[: len(namespace)]
            name = function.name if is_inside else "::".join((*namespace, function.name))
            if function.name not in site.item.macros.history:
                yield from self._probe(name, parameters, function, family, site)

    def _find_functions(self, family: Family | None) -> list[tuple[Function, list[Parameter]]]:
        """The functions that are worth a probe, each with its required parameters after the status."""
        found, first = [], int(family is not None)
        for function in self.program.host.functions:
            if not function.node.body or function.is_kernel or not _may_be_a_check(function, family):
                continue
            required = [
                Parameter(parameter.name, parameter.type)
                for position, parameter in enumerate(function.node.parameters)
                if not function.default(position)
            ]
            if first <= len(required) <= _MAX_PARAMETERS:
                found.append((function, required[first:]))
        return found

    def _find_unseen(self, family: Family | None, source: Source) -> list[Checker]:
        """The macros and functions that we cannot see, and that already wrap such calls in a file."""
        calls = [call for summary in self.program.host_code for call in summary.calls] if family else []
        found = {
            Checker(call.name_site.text, (MESSAGE,) * (len(call.arguments) - 1))
            for call in calls
            if call.site.source is source and _is_unseen_wrapper(call, family)
        }
        return sorted(found, key=lambda checker: checker.name)

    def _is_declared(self, checker: Checker, site: Site) -> bool:
        """It, and every function that its expansion calls, is declared before the site."""
        names = [call.name for call in checker.probe.calls] if checker.probe else [checker.name]
        called = (
            [call.callee.function for call in checker.probe.calls if call.callee] if checker.probe else []
        )
        for entity in map(self.program.host.scope.find, names):
            called += entity.functions[:1] if isinstance(entity, Overloads) else []
        orders = (
            min([function.item.order, *(item.order for _, item in function.prototypes)])
            for function in called
        )
        return all(order < site.item.order for order in orders)


def _may_be_a_check(function: Function, family: Family | None) -> bool:
    """A quick search for CUDA's own names, so that most of a header's functions are never probed."""
    text = function.item.parsed.expansion.text
    if family is None:
        return "LastError" in text
    return bool(function.template) or any(name in text[: function.node.body_start] for name in family.types)


def _is_unseen_wrapper(call: CallSite, family: Family | None) -> bool:
    """Its first argument is a call that gives a status of this family, and any others are strings."""
    if call.api or call.callee or not call.arguments or call.name_site.macro:
        return False
    first, *rest = (argument.value for argument in call.arguments)
    wraps = any(isinstance(source, CallSite) and call.site.contains(source.site) for source in first.statuses)
    if not wraps or first.type.family is not family or any(value.type.key != "char*" for value in rest):
        return False
    cursor = cursor_at(call.name_site)
    return cursor is not None and isinstance(cursor.node, tree.Name) and cursor.node.arguments is None


def hides(program: Program, context: Enclosure, name: str) -> bool:
    """In this function the name means a parameter, a local, a member, or a variable of a namespace."""
    function = context.function
    if function is None:
        return False
    record = function.owner.record if function.owner else None
    if record and record.scope and record.scope.member(name):
        return True
    if name in program.result(_local_names)[function]:
        return True
    entity = function.scope.find(name)
    return isinstance(entity, Declared) and isinstance(entity.node, tree.VariableDecl)


def _local_names(program: Program) -> dict[Function, set[str]]:
    found: dict[Function, set[str]] = defaultdict(set)
    for summary in program.code:
        found[summary.function].update(local.name for local in summary.locals)
    return found


def may_throw(context: Enclosure) -> bool:
    function = context.function
    must_not = function is not None and (function.name.startswith("~") or "noexcept" in function.attributes)
    return not (must_not or context.on_device)


def _suits(checker: Checker, site: Site, context: Enclosure) -> bool:
    """It compiles here, and can leave this function in the way that it wants to."""
    probe = checker.probe
    if probe is None:
        return not context.on_device or _is_used_before(checker, site, context)
    if any(kind is tree.JumpKind.THROW for kind, _ in probe.jumps) and not may_throw(context):
        return False
    if context.on_device and (
        not _HOST_ONLY.isdisjoint(names_in(probe.function))
        or any(
            not call.api and not (call.callee and call.callee.function.runs_on_device) for call in probe.calls
        )
    ):
        return False
    if context.on_host and any(call.callee and not call.callee.function.runs_on_host for call in probe.calls):
        return False
    return works_anywhere(probe, context) or _is_used_before(checker, site, context)


def _is_used_before(checker: Checker, site: Site, context: Enclosure) -> bool:
    """The same function has used the check, and so has whatever labels and variables that needs."""
    if context.returns is UNKNOWN or context.function is None or context.function.owner:
        return False
    use = re.compile(rf"\b{re.escape(checker.name)}\s*\(")
    return use.search(site.item.file.scan.code, site.item.start, site.span.start) is not None


def works_anywhere(probe: Summary, context: Enclosure) -> bool:
    """The check needs no label or variable, so it builds in any function with this return type."""
    for kind, value in probe.jumps:
        if kind is tree.JumpKind.RETURN:
            returns = context.returns
            fits = (
                returns.kind is TypeKind.VOID
                if value is None
                else returns.key == value.type.key
                or (returns.key == "int" and value.type.kind is TypeKind.STATUS)
            )
            if not fits:
                return False
        elif kind is not tree.JumpKind.THROW:
            return False
    return all(_GLOBAL_NAME.fullmatch(name) for name in probe.free_names)
