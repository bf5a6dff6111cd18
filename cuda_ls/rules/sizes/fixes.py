"""Fixes to a byte count."""

import re

from cuda_ls.lint.finding import Fix
from cuda_ls.model import Site
from cuda_ls.model.passes.faults import Fault, Memory, memories
from cuda_ls.model.program import Program
from cuda_ls.model.sizes import SizeOf
from cuda_ls.model.types import Type
from cuda_ls.text.edits import Edit, insert

_BINDS_TIGHTLY = re.compile(r"(?:[\w.:\s*/]|->|\[[^\[\]]*\]|\((?:[^()]|\([^()]*\))*\))+")


def type_name(program: Program, type: Type, near: Site) -> str | None:
    """A name for a type that is valid at a site: the one that the program uses for it, if it can."""
    if type.kind == "pointer" and type.inner and not type.spelled:
        inner = type_name(program, type.inner, near)
        return inner and f"{inner} *"
    spelled = type.spelled
    if (
        spelled
        and spelled.item is near.item
        and spelled.start < near.start
        and not near.item.parsed.expansion.text[spelled.end : near.start].count("}")
        > near.item.parsed.expansion.text[spelled.end : near.start].count("{")
    ):
        return spelled.text
    for text in (spelled.text if spelled else None, type.name):
        if text and (known := program.host.type_named(text, near)) and known.key == type.key:
            return text
    return None


def element_size(program: Program, memory: Memory, near: Site, at_call: bool) -> str | None:
    """The operand for `sizeof`.

    In a template, only the pointer itself names the element in every instance.
    """
    spelled = memory.element.spelled or (memory.element.inner.spelled if memory.element.inner else None)
    is_foreign = (
        spelled is not None
        and spelled.item is not near.item
        and re.match(r"\s*template\b", spelled.item.parsed.expansion.text) is not None
    )
    name = None if is_foreign else type_name(program, memory.element, near)
    is_plain_pointer = (
        memory.pointer.element is memory.element
        and not memory.pointer.is_object
        and re.fullmatch(r"[\w.>\[\]-]+", memory.name)
    )
    if name is None and at_call and is_plain_pointer and memory.operand.site.item is near.item:
        return f"*{memory.name}"
    return name


def scale(count: Site, suffix: str) -> list[Edit] | None:
    span = count.spelled
    if span is None:
        return None
    # `N` may be a macro for `a + b`.
    if _BINDS_TIGHTLY.fullmatch(count.expanded):
        return [insert(span.path, span.end, suffix)]
    return [insert(span.path, span.start, "("), insert(span.path, span.end, f"){suffix}")]


def correct_sizeof(program: Program, fault: Fault) -> Fix | None:
    """Where it is written, if every use of the count wants the same type; else in this call alone."""
    transfer, sizeof, memory = fault.transfer, fault.sizeof, fault.memory
    if sizeof is None or memory is None:
        return None
    is_inline = transfer.site.contains(sizeof.site)
    written = sizeof.site.spelled or sizeof.site.written
    if written and sizeof.type.kind != "array" and _all_uses_agree(program, fault, sizeof):
        same_function = sizeof.site.item is transfer.site.item
        name = element_size(
            program,
            memory,
            sizeof.site,
            is_inline or (same_function and _is_declared_before(memory, sizeof.site)),
        )
        if name and (sizeof.site.spelled or not name.startswith("*")):
            return Fix(f"Use sizeof({name})", [Edit(written, f"sizeof({name})")], safe=True)
    name = element_size(program, memory, transfer.site, at_call=True)
    old = type_name(program, sizeof.type.element, transfer.site)
    if (
        transfer.via
        or not name
        or not old
        or not transfer.site.contains(transfer.count.site)
        or "3D" in transfer.name
    ):
        return None
    edits = scale(transfer.count.site, f" / sizeof({old}) * sizeof({name})")
    return Fix(f"Count sizeof({name}) in this call", edits, safe=True) if edits else None


def _spelling(type: Type) -> str | None:
    """Instances of a template differ in their types, and agree in how they name them."""
    inner = _spelling(type.inner) if type.inner else None
    return type.spelled.text if type.spelled else inner and f"{inner} *"


def _is_declared_before(memory: Memory, site: Site) -> bool:
    root = re.match(r"\w+", memory.name)
    return (
        root is not None
        and re.search(rf"\b{root[0]}\b", site.item.parsed.expansion.text[: site.start]) is not None
    )


def _all_uses_agree(program: Program, fault: Fault, sizeof: SizeOf) -> bool:
    assert fault.memory
    place = sizeof.site.written or sizeof.site.span
    users = [
        transfer
        for summary in program.code
        for transfer in summary.transfers
        if transfer.count.value.size
        and any((each.site.written or each.site.span) == place for each in transfer.count.value.size.sizeofs)
    ]
    wanted = fault.memory.element
    for transfer in users:
        elements = [each.element for each in memories(transfer)]
        if not any(
            each.key == wanted.key or _spelling(each) == (_spelling(wanted) or "?") for each in elements
        ) and (elements or transfer.via):
            return False
    calls = {
        site
        for transfer in users
        for site in (transfer.site, *transfer.via)
        if site.item is sizeof.site.item or not transfer.via
    }
    if sizeof.site.macro is None and any(
        call.contains(sizeof.site) for call in (*calls, fault.transfer.site)
    ):
        return True
    # It is kept in a variable or a macro: each mention of that must be one of these calls.
    before = sizeof.site.item.parsed.expansion.text[: sizeof.site.start]
    variable = re.search(r"(\w+)\s*(?:=|\{|\()[^;,={}]*$", before[-400:])
    holder = sizeof.site.macro or (variable[1] if variable else None)
    if holder is None:
        return False
    is_local = (
        not sizeof.site.macro
        and "{" in before
        and not re.match(r"\s*(?:template\b[^{]*)?(?:struct|class)\b", before)
    )
    in_calls = sum(len(re.findall(rf"\b{holder}\b", call.text)) for call in calls)
    return program.mentions(holder, sizeof.site if is_local else None) == in_calls + (
        0 if sizeof.site.macro else 1
    )
