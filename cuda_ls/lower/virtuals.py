"""Virtual functions. An object starts with a pointer to a table of its class's, as in the ABI."""

from functools import cache

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER, Space
from cuda_ls.lower import code
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import is_polymorphic, parts_of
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
    if record is None or record.scope is None or not is_polymorphic(type):
        return {}
    table = next((_table(frame, base) for base in record.bases if is_polymorphic(base)), {})
    for overloads in record.scope.names.values():
        for function in overloads.functions if isinstance(overloads, Overloads) else ():
            if not function.template and not function.name.startswith("~"):
                signature = _signature(frame, function)
                if signature in table or "virtual" in function.attributes:
                    table[signature] = function
    return table


def _table_offsets(type: Type) -> list[int]:
    """Of the pointers to tables that an object holds. It shares its own with a base that has one."""
    bases = [part for part in parts_of(type) if not part.name] if is_polymorphic(type) else []
    inherited = [part.offset + offset for part in bases for offset in _table_offsets(part.type)]
    return inherited or [0] * is_polymorphic(type)


def table_pointers(frame: Frame, target: Operand) -> list[ir.Node]:
    """Marks a new object as one of its class. Where there are several bases, its class is left unknown."""
    type, site = target.type, target.site
    offsets = _table_offsets(type)
    if offsets != [0]:
        unknown = ir.Opaque(POINTER, f"`{type}` has several bases", [], [], site=site)
        return [
            ir.Store(POINTER, code.displaced(address_of(target), at), unknown, site=site) for at in offsets
        ]
    functions = list(_table(frame, type).values())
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


def overrider(address: ir.Expression, type: Type, slot: int, site: Site | None) -> ir.Expression:
    table = ir.Load(POINTER, code.displaced(address, _table_offsets(type)[0], site), site=site)
    return ir.Load(POINTER, code.displaced(table, 8 * slot, site), site=site)
