"""Chooses, of the project's own error checks, one that suits a place."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from cuda_ls.analysis.errors.check_probes import MESSAGE, Checker, Parameters, as_checker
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
_UNQUALIFIED_CALL = re.compile(r"(?<![\w.:>])([^\W\d]\w*)\s*\(")
_HOST_ONLY = re.compile(r"\b(?:fprintf|exit|abort|puts|cerr|cout|throw|fflush)\b")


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
        """One of them gets its status: at once, or later from the variable that holds it."""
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
    """By the text, since a macro that is empty in this build leaves nothing in the model."""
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
        self._habit = cache(self._count_uses)

    def best(
        self, family: Family | None, site: Site, context: Enclosure, argument: str, subject: str = ""
    ) -> Checker | None:
        """For a status of a family or, with None, for the last error. `subject` is the function to check.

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
                -self._habit(checker.name)[subject] if subject else 0,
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
        """In the file and its headers. A function's definition is none."""
        return self._habit(checker.name).total() - (not checker.is_macro)

    def _count_uses(self, name: str) -> Counter[str]:
        """By the first word of the argument."""
        name = name.rpartition("::")[2]
        use = re.compile(rf"\b{re.escape(name)}\b(?:\s*\(\s*(\w+))?")
        return Counter(
            word for _, code in self.program.files.values() if name in code for word in use.findall(code)
        )

    def _is_hidden(self, checker: Checker, context: Enclosure) -> bool:
        """A parameter, a local or a member has a name that its use needs for something else."""
        names = {checker.name}
        if checker.probe:
            function = checker.probe.function
            text = function.item.parsed.expansion.text[function.node.body_start :]
            names = set(_UNQUALIFIED_CALL.findall(text)) - checker.locals
        return any(hides(self.program, context, name) for name in names)

    def is_used(self, checker: Checker) -> bool:
        return checker.name in self._declared or self._uses[checker.name] > (0 if checker.is_macro else 1)

    def _declared_at(self, family: Family | None, site: Site, known: set[str]) -> list[Checker]:
        """Those whose definition shows no check. Their names tell which library they are for."""
        macros, clock, found = site.item.macros, site.item.clock_at(site.item.start), []
        for name in self._declared.of_status if family else self._declared.of_last_error:
            if macro := macros.at(name, clock):
                is_callable = macro.parameters is not None and len(macro.parameters) == bool(family)
            else:  # It may be in a header that we cannot see.
                is_callable = name not in macros.history and (self._uses[name] > 0 or not macros.complete)
            words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
            meant = next((each for each in FAMILIES[1:] if each.name in map(str.upper, words)), RUNTIME)
            if is_callable and name not in known and family in (None, meant):
                found.append(Checker(name, ()))
        return found

    def _probe(
        self, name: str, parameters: Parameters | None, definition: object, family: Family | None, site: Site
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
                    found += self._probe(macro.name, [(name, "") for name in rest], macro, family, site)
        return self._macros[family, clock]

    def _functions_at(self, family: Family | None, site: Site) -> Iterator[Checker]:
        for function, parameters in self._functions(family):
            namespace = function.item.namespace
            is_inside = namespace == site.item.namespace[: len(namespace)]
            name = function.name if is_inside else "::".join((*namespace, function.name))
            if function.name not in site.item.macros.history:
                yield from self._probe(name, parameters, function, family, site)

    def _find_functions(self, family: Family | None) -> list[tuple[Function, Parameters]]:
        found, first = [], int(family is not None)
        for function in self.program.host.functions:
            node, text = function.node, function.item.parsed.expansion.text
            required = [each for index, each in enumerate(node.parameters) if not function.default(index)]
            if family:
                may_fit = bool(function.template) or any(
                    name in text[: node.body_start] for name in family.types
                )
            else:
                may_fit = "LastError" in text
            if may_fit and node.body and not function.is_kernel and first <= len(required) <= _MAX_PARAMETERS:
                found.append(
                    (function, [(each.name, text[each.type.start : each.end]) for each in required[first:]])
                )
        return found

    def _find_unseen(self, family: Family | None, source: Source) -> list[Checker]:
        """What already wraps such calls in a file."""
        found = set()
        calls = [call for summary in self.program.host_code for call in summary.calls] if family else []
        for call in calls:
            if (
                call.api
                or call.callee
                or not call.arguments
                or call.site.source is not source
                or call.name_site.macro
            ):
                continue
            first, *rest = (each.value for each in call.arguments)
            wraps = any(
                isinstance(each, CallSite) and call.site.contains(each.site) for each in first.statuses
            )
            name = call.name_site.text
            if (
                wraps
                and first.type.family is family
                and all(each.type.key == "char*" for each in rest)
                and re.fullmatch(r"[\w:]+", name)
            ):
                found.add(Checker(name, (MESSAGE,) * len(rest)))
        return sorted(found, key=lambda each: each.name)

    def _is_declared(self, checker: Checker, site: Site) -> bool:
        """It, and every function that its expansion calls, is declared before the site."""
        names = [call.name for call in checker.probe.calls] if checker.probe else [checker.name]
        called = (
            [call.callee.function for call in checker.probe.calls if call.callee] if checker.probe else []
        )
        for entity in map(self.program.host.scope.find, names):
            called += entity.functions[:1] if isinstance(entity, Overloads) else []
        orders = (min([each.item.order, *(item.order for _, item in each.prototypes)]) for each in called)
        return all(order < site.item.order for order in orders)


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
        _HOST_ONLY.search(probe.function.item.parsed.expansion.text)
        or any(
            not call.api and not (call.callee and call.callee.function.runs_on_device) for call in probe.calls
        )
    ):
        return False
    if context.on_host and any(call.callee and not call.callee.function.runs_on_host for call in probe.calls):
        return False
    return works_anywhere(probe, context) or _is_used_before(checker, site, context)


def _is_used_before(checker: Checker, site: Site, context: Enclosure) -> bool:
    """In the same function, which then has whatever labels and variables it needs."""
    if context.returns is UNKNOWN or context.function is None or context.function.owner:
        return False
    use = re.compile(rf"\b{re.escape(checker.name)}\s*\(")
    return use.search(site.item.file.scan.code, site.item.start, site.span.start) is not None


def works_anywhere(probe: Summary, context: Enclosure) -> bool:
    """In any function with this return type."""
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
