"""The project's own error checks, recognised by walking a made-up use of each."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from cuda_ls.cuda.statuses import RUNTIME, Family
from cuda_ls.model.effects import Call, Context, Guards, Summary
from cuda_ls.model.passes.statuses import checks_last_error
from cuda_ls.model.program import Program
from cuda_ls.model.sizes import number
from cuda_ls.model.types import UNKNOWN
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Item, Site

MESSAGE = "{message}"
_STATUS = "probed_status"
_MESSAGE_NAME = re.compile(r"(?i)msg|message|str|what|text|desc|info|name|step|label|tag|func|^s$|^m$")
_LOOKS_AT_ERRORS = re.compile(r"\bif\b|\?|\w\s*\(")
_GLOBAL_NAME = re.compile(r"std(?:err|out)|cerr|cout|endl|errno|__\w+|[A-Z0-9_]+|cuda\w+")
_HOST_ONLY = re.compile(r"\b(?:fprintf|exit|abort|puts|cerr|cout|throw|fflush)\b")


@dataclass(frozen=True, slots=True)
class Checker:
    name: str
    extra: tuple[str, ...]
    """Its arguments after the status. `MESSAGE` stands for a string."""
    is_macro: bool = True
    is_one_statement: bool = False
    """With its `;`, it can be the body of an `if` that has an `else`."""
    locals: frozenset[str] = frozenset()
    """Variables that it declares, which would capture those of its argument."""
    probe: Summary | None = None


class Checkers:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._found: dict[tuple[Family | None, Item], list[Checker]] = {}
        self._probes: dict[tuple[str, Family | None, object], Checker | None] = {}
        code = program.files.get(program.path, (None, ""))[1]
        self._uses = Counter(re.findall(r"\b(\w+)\s*\(", code))

    def best(self, family: Family | None, site: Site, context: Context, argument: str) -> Checker | None:
        """For a status of a family or, with None, for the last error."""
        key = family, site.item
        if key not in self._found:
            found = [*self._seen(family, site), *self._unseen(family, site)]
            self._found[key] = sorted(
                found, key=lambda each: (-self._uses[each.name], not each.is_macro, len(each.extra))
            )
        names = set(IDENTIFIER.findall(argument))
        return next(
            (
                each
                for each in self._found[key]
                if names.isdisjoint(each.locals) and self._suits(each, site, context)
            ),
            None,
        )

    def is_used(self, checker: Checker) -> bool:
        return self._uses[checker.name] > (0 if checker.is_macro else 1)

    def _seen(self, family: Family | None, site: Site) -> Iterator[Checker]:
        macros, clock = site.item.macros, site.item.clock_at(site.span.start)
        first = 1 if family else 0
        candidates: list[tuple[str, list[tuple[str, str]], object]] = []
        for name in macros.history:
            macro = macros.at(name, clock)
            if (
                macro
                and macro.certain
                and macro.parameters is not None
                and _LOOKS_AT_ERRORS.search(macro.body or "")
            ):
                optional = macro.variadic and len(macro.parameters) > first
                if len(macro.parameters) >= first:
                    candidates.append(
                        (
                            name,
                            [(each, "") for each in macro.parameters[first : -1 if optional else None]],
                            macro,
                        )
                    )
        for function in self.program.host.functions:
            declared = min([function.item.order, *[item.order for _, item in function.prototypes]])
            required = [
                each for index, each in enumerate(function.node.parameters) if not function.default(index)
            ]
            if (
                declared < site.item.order
                and function.node.body
                and not function.is_kernel
                and first <= len(required) <= 4
                and not macros.at(function.name, clock)
            ):
                text = function.item.parsed.expansion.text
                takes_status = family is not None and (
                    any(name in text[: function.node.body_start] for name in family.types)
                    or bool(function.template)
                )
                if takes_status or (family is None and "LastError" in text):
                    inner = (
                        function.item.namespace
                        if function.item.namespace != site.item.namespace[: len(function.item.namespace)]
                        else ()
                    )
                    candidates.append(
                        (
                            "::".join((*inner, function.name)),
                            [(each.name, text[each.type.start : each.end]) for each in required[first:]],
                            function,
                        )
                    )
        for name, parameters, definition in candidates:
            key = name, family, definition
            if key not in self._probes:
                extra = _extra_arguments(parameters)
                self._probes[key] = (
                    None
                    if extra is None
                    else self._probe(name, extra, family, site, isinstance(definition, tuple))
                )
            if checker := self._probes[key]:
                yield checker

    def _probe(
        self, name: str, extra: tuple[str, ...], family: Family | None, site: Site, is_macro: bool
    ) -> Checker | None:
        arguments = ", ".join([*([_STATUS] if family else []), *extra]).replace(MESSAGE, '"probed"')
        probe = self.program.host.probe(
            f"auto probe({(family or RUNTIME).types[0]} {_STATUS}) {{ {name}({arguments}); }}", site
        )
        if (
            probe is None
            or probe.rejects_status
            or probe.launches
            or probe.transfers
            or not probe.returns
            or any(call.assertion for call in probe.calls)
        ):
            return None
        text = probe.function.item.parsed.expansion.text
        body = text[probe.function.node.body_start + 1 : -1].strip()
        if family is None:
            is_check = any(
                (call.api or call.callee) and checks_last_error(probe, call) for call in probe.calls
            ) and not _waits(probe)
        else:
            is_check = _checks(probe, family) and not re.search(r"\bassert\b", body)
        if not is_check:
            return None
        is_one = not is_macro or bool(
            re.fullmatch(r"(?s)(?:do\b.*while\s*\(\s*(?:0|false)\s*\)|(?!if\b)[^;{}]*)\s*;", body)
        )
        return Checker(name, extra, is_macro, is_one, frozenset(each.name for each in probe.locals), probe)

    def _unseen(self, family: Family | None, site: Site) -> Iterator[Checker]:
        """What already wraps such calls in this file."""
        for summary in self.program.code if family else ():
            for call in summary.calls:
                if (
                    call.api
                    or call.callee
                    or not call.arguments
                    or call.site.source is not site.source
                    or call.name_site.macro
                ):
                    continue
                first, *rest = (each.value for each in call.arguments)
                wraps = first.type.family is family and any(
                    isinstance(each, Call) and call.site.contains(each.site) for each in first.statuses
                )
                is_declared = (
                    call.name_site.item.order <= site.item.order
                    or not site.item.macros.complete
                    or call.name not in site.item.macros.history
                )
                if (
                    wraps
                    and is_declared
                    and all(each.type.key == "char*" for each in rest)
                    and call.context.on_host
                    and re.fullmatch(r"[\w:]+", call.name_site.text)
                ):
                    yield Checker(call.name_site.text, (MESSAGE,) * len(rest))

    def _suits(self, checker: Checker, site: Site, context: Context) -> bool:
        """It compiles here, and can leave this function in the way that it wants to."""
        function, probe = context.function, checker.probe
        before = site.item.file.scan.code[site.item.start : site.span.start]
        is_used_here = (
            context.returns is not UNKNOWN
            and function is not None
            and not function.owner
            and re.search(rf"\b{re.escape(checker.name)}\s*\(", before) is not None
        )
        must_not_throw = function is not None and (
            function.name.startswith("~") or "noexcept" in function.attributes
        )
        if probe is None:
            return is_used_here or not context.on_device
        if any(kind == "throw" for kind, _ in probe.jumps) and (must_not_throw or context.on_device):
            return False
        if context.on_device and (
            _HOST_ONLY.search(probe.function.item.parsed.expansion.text)
            or any(
                not call.api and not (call.callee and call.callee.function.runs_on_device)
                for call in probe.calls
            )
        ):
            return False
        if context.on_host and any(
            call.callee and not call.callee.function.runs_on_host for call in probe.calls
        ):
            return False
        if is_used_here:
            return True
        for kind, value in probe.jumps:
            if kind == "return":
                returns = context.returns
                fits = (
                    returns.kind == "void"
                    if value is None
                    else returns.key == value.type.key
                    or (returns.key == "int" and value.type.kind == "status")
                )
                if not fits:
                    return False
            elif kind != "throw":
                return False
        return all(_GLOBAL_NAME.fullmatch(name) for name in probe.free_names)


def _extra_arguments(parameters: list[tuple[str, str]]) -> tuple[str, ...] | None:
    """From each parameter's name and, for a function, its declaration. None if one is not evident."""
    extra = []
    for name, declaration in parameters:
        if "file" in name.lower():
            extra.append("__FILE__")
        elif "line" in name.lower() or (name in ("where", "at") and "int" in declaration):
            extra.append("__LINE__")
        elif re.search(r"char\b.*\*|string", declaration) or (not declaration and _MESSAGE_NAME.search(name)):
            extra.append(MESSAGE)
        else:
            return None
    return tuple(extra)


def _checks(probe: Summary, family: Family) -> bool:
    """It raises an alarm on a failure and not on success, or hands this very type on to an unseen check."""
    status = next(iter(probe.inputs))
    if status not in probe.read or probe.families - {family}:
        return False

    def can_hold(guards: Guards, value: int) -> bool:
        tested = [guard.mapped(lambda atom: number(value) if atom is status else None) for guard in guards]
        return all(guard.constant != 0 for guard in tested)

    if any(can_hold(guards, 2) and not can_hold(guards, 0) for guards in probe.alarms):
        return True
    return any(
        call.may_check
        and call.arguments
        and status in call.arguments[0].value.statuses
        and family in probe.families
        for call in probe.calls
    )


def _waits(probe: Summary) -> bool:
    """A fix must not slow the program down."""
    return any(
        "Synchronize" in call.name or (call.callee is not None and _waits(call.callee))
        for call in probe.calls
    )
