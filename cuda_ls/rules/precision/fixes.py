"""Fixes that take device code from double to float."""

import re

from cuda_ls.analysis import Site
from cuda_ls.analysis.cursor import cursor_around
from cuda_ls.analysis.precision.conversion import convert_to_float
from cuda_ls.analysis.precision.doubles import Promotion, literals_of
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.maths import float_form
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.values import Operand
from cuda_ls.lint.finding import Fix
from cuda_ls.text.edits import Edit, insert

_NUMBER = re.compile(r"[\d.]")


def convert_kernel(program: Program, kernel: Summary) -> Fix | None:
    edits = convert_to_float(program, kernel)
    title = f"Convert `{kernel.function.name}` and its buffers to float"
    return Fix(title, edits, safe=False, needs_vetting=True) if edits else None


def make_float(program: Program, promotion: Promotion) -> Fix | None:
    """Where the floats are a template's or a typedef's, constants take that type, and so follow it."""
    generic = _generic_name(program, promotion)
    edits: list[list[Edit] | None] = [_constant(constant, generic) for constant in promotion.constants]
    for call in promotion.calls:
        form = float_form(call.name)
        if form and not generic:
            span = call.site.spelled or call.site.written
            edits.append([Edit(span, form)] if span else None)
        else:
            edits += [
                _cast(site, generic or "float") for value, site in call.operands if value.type.is_integer
            ]
    if None in edits:
        return None
    return Fix(
        f"Compute this in {generic or 'float'}", [edit for group in edits for edit in group or ()], safe=False
    )


def _generic_name(program: Program, promotion: Promotion) -> str | None:
    spelled = promotion.float_type.spelled
    name = spelled.text if spelled else "float"
    if spelled is None or name == "float" or not name.isidentifier():
        return None
    site = promotion.expression
    if spelled.item is site.item and spelled.start < site.start:
        return name
    known = program.device.type_named(name, site)
    return name if known and known.key == "float" else None


def _constant(constant: Operand, generic: str | None) -> list[Edit] | None:
    literals = literals_of(constant)
    are_numbers = all(_NUMBER.match(site.expanded) for site in literals)
    cursor = cursor_around(constant.site) if constant.value.operation else None
    is_plain = cursor is None or not any(inner.callee for inner in cursor.walk())
    is_in_place = all(site.macro is None for site in literals)
    if are_numbers and is_plain and ((is_in_place and not generic) or constant.site.spelled is None):
        spans = [site.written for site in literals]
        edits = [
            Edit(span, site.expanded.rstrip("lL") + "f")
            for span, site in zip(spans, literals, strict=True)
            if span
        ]
        return edits if len(edits) == len(literals) else None
    return _cast(constant.site, generic or "float")


def _cast(site: Site, type: str) -> list[Edit] | None:
    span = site.spelled or site.written
    return [insert(span.path, span.start, f"{type}("), insert(span.path, span.end, ")")] if span else None
