"""Virtual functions. An object starts with a pointer to a table of its class's, as in the ABI."""

from functools import cache

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER, Space
from cuda_ls.lower import code
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import base_offset
from cuda_ls.lower.operands import Operand, address_of
from cuda_ls.sema.entities import Function, Overloads
from cuda_ls.sema.templates import instantiate, parameter_types
from cuda_ls.sema.types import Type
from cuda_ls.syntax.items import Site

_Signature = tuple[object, ...]


def _signature(frame: Frame, function: Function) -> _Signature:
    types = parameter_types(frame.context, instantiate(function, ()))
    return function.name, function.node.qualifiers, *(type.key for type in types)


def _table(frame: Frame, type: Type) -> dict[_Signature, Function]:
    """The final overriders, with those that the first base declares at the front."""
    record = type.record
    if record is None or record.scope is None or not record.is_polymorphic:
        return {}
    table = _table(frame, record.bases[0]) if record.bases else {}
    for overloads in record.scope.names.values():
        for function in overloads.functions if isinstance(overloads, Overloads) else ():
            if not function.template and not function.name.startswith("~"):
                signature = _signature(frame, function)
                if signature in table or "virtual" in function.attributes:
                    table[signature] = function
    return table


def table_pointers(frame: Frame, target: Operand) -> list[ir.Node]:
    """Marks a new object as one of its class. Where there are several bases, its class is left unknown."""
    type, site = target.type, target.site
    if not (type.record and type.record.is_polymorphic):
        return []
    functions = list(_table(frame, type).values())
    is_simple = all(base_offset(type, each.owner or type) == 0 for each in functions)
    if not is_simple or any(base.record and base.record.is_polymorphic for base in type.record.bases[1:]):
        return [ir.Opaque(None, f"`{type}` has several bases", [], [address_of(target)], site=site)]
    known, key = frame.side.shared.globals, (type.key, frame.on_device)

    @cache
    def fill() -> ir.Body:
        table = ir.Address(POINTER, known[key])
        entries = [ir.Address(POINTER, frame.function(instantiate(each, ()))) for each in functions]
        stores = [ir.Store(POINTER, code.displaced(table, 8 * at), entry) for at, entry in enumerate(entries)]
        return ir.Body([], ir.Block([*stores]))

    if key not in known:
        name, space = f"the virtual functions of {type}", Space.CONSTANT if frame.on_device else Space.HOST
        initializer = ir.Function(name, None, fill)
        known[key] = ir.Global(name, space, 8 * len(functions), 8, None, initializer, is_const=True)
    return [ir.Store(POINTER, address_of(target), ir.Address(POINTER, known[key]), site=site)]


def slot_of(frame: Frame, function: Function) -> int | None:
    """None if it is not virtual."""
    table = _table(frame, function.owner) if function.owner else {}
    return next((slot for slot, each in enumerate(table.values()) if each is function), None)


def overrider(address: ir.Expression, slot: int, site: Site | None) -> ir.Expression:
    table = ir.Load(POINTER, address, site=site)
    return ir.Load(POINTER, code.displaced(table, 8 * slot, site), site=site)
