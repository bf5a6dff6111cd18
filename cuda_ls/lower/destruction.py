"""Destructors, which the host runs for its named locals and for `delete`."""

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import is_polymorphic, parts_of
from cuda_ls.lower.operands import Operand, effects_of, part_of
from cuda_ls.sema.entities import Overloads
from cuda_ls.sema.templates import instantiate
from cuda_ls.syntax.items import Site


def destroy(frame: Frame, target: Operand, site: Site | None) -> list[ir.Node]:
    """Its own destructor, and then its members' and its bases'. The target's address may be repeated."""
    type = target.type
    if frame.on_device or not (type.record and type.members) or type.record.is_union:
        return []
    found = type.members.names.get(f"~{type.name}")
    own = found.functions[0] if isinstance(found, Overloads) else None
    statements: list[ir.Node] = []
    if own and not own.node.is_defaulted:
        statements = effects_of(frame.invoke(instantiate(own, ()), target.at(site), [], site))
    for part in reversed(parts_of(type)):
        statements += destroy(frame, part_of(target, part, site), site) if part.type.record else []
    return statements


def destroy_pointee(frame: Frame, target: Operand, site: Site | None) -> list[ir.Node]:
    """An object with virtual functions may be of another class, whose destructor is not known."""
    return [] if is_polymorphic(target.type) else destroy(frame, target, site)
