"""The IR of one file's functions, made as it is asked for."""

from functools import cached_property

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.copies import constructors_of, copiers
from cuda_ls.lower.counterparts import counterpart
from cuda_ls.lower.frame import Shared, Side
from cuda_ls.lower.functions import FunctionFrame, function_of
from cuda_ls.lower.invocation import is_constructor, takes_object
from cuda_ls.lower.prelude import Library
from cuda_ls.lower.remarks import launchers
from cuda_ls.lower.spelling import sources_of
from cuda_ls.lower.storage import static_place
from cuda_ls.lower.symbols import is_linked, symbol_of
from cuda_ls.lower.units import with_prelude
from cuda_ls.sema.entities import Declared, Function, Instance, Variable
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.templates import instantiate
from cuda_ls.sema.translation_unit import TranslationUnit
from cuda_ls.syntax.expansion import IDENTIFIER


class Lowering:
    """It reads the units' items and changes nothing in them. It is of no use once they are edited."""

    def __init__(self, host: TranslationUnit, device: TranslationUnit) -> None:
        self.items = host.items
        self._device_items = device.items
        self._path = next((item.file.source.path for item in host.items if not item.file.depth), "")

    def host_function(self, instance: Instance) -> ir.Function:
        return function_of(self._host, counterpart(self._host.unit, instance))

    def device_function(self, instance: Instance) -> ir.Function:
        return function_of(self._device, counterpart(self._device.unit, instance))

    def launchers_by_comment(self, kernel: Instance, instances: list[Instance]) -> list[ir.Function]:
        """`instances` are those of the kernel that the file makes."""
        host = self._host
        own = [counterpart(host.unit, each) for each in instances]
        return [
            function_of(host, each) for each in launchers(host, counterpart(host.unit, kernel).function, own)
        ]

    def constructor_for(self, method: Instance) -> ir.Function | None:
        """The one of its class that is given the most, and so sets the most up."""
        function = counterpart(self._host.unit, method).function
        owner = function.owner if takes_object(function) and not is_constructor(function) else None
        overloads = constructors_of(owner) if owner else None
        if not (owner and overloads):
            return None
        copying = copiers(FunctionFrame(self._host, function.item, function.scope), owner, assigns=False)
        own = [each for each in overloads.functions if not (each.template or each.node.is_defaulted)]
        best = max((each for each in own if each not in copying), key=_parameter_count, default=None)
        return function_of(self._host, instantiate(best, ())) if best else None

    def definition(self, symbol: ir.Symbol) -> ir.Function | None:
        """Of a function that another file declares."""
        side = self._device if symbol.on_device else self._host
        word = IDENTIFIER.findall(symbol.name)[0]
        namesakes = {
            symbol_of(side, instance): instance
            for instance in side.unit.definitions_in(
                lambda item: word in item.parsed.expansion.text, symbol.name
            )
            if instance.function.name == symbol.name and instance.function.node.body
            if is_linked(instance.function) and not instance.is_generic
        }
        # A type that one of the two files does not see has another name there.
        alike = [each for each in namesakes if _outline(each) == _outline(symbol)]
        exact = [each for each in alike if each.parameters == symbol.parameters] or alike
        return function_of(side, namesakes[exact[0]]) if len(exact) == 1 else None

    def variable(self, name: str) -> ir.Global | None:
        """The definition of one that another file declares."""
        *namespaces, own = name.split("::")
        found: Entity | None = self._host.unit.scope
        for part in (*namespaces, own):
            found = found.names.get(part) if isinstance(found, Scope) else None
        if not isinstance(found, Declared):
            return None
        frame = FunctionFrame(self._host, found.item, found.scope)
        variable = resolve(frame.context, found)
        address = static_place(frame, variable).address if isinstance(variable, Variable) else None
        stored = address.target if isinstance(address, ir.Address) else None
        return stored if isinstance(stored, ir.Global) and stored.is_defined else None

    @cached_property
    def _device(self) -> Side:
        library, items = Library(), self._device_items
        lacks_header = any(item.file.lacks_header for item in items)
        return Side(
            with_prelude(items, library), Shared(library), lacks_header, sources_of(items), self._path
        )

    @cached_property
    def _host(self) -> Side:
        device, items = self._device, self.items
        unit = device.unit if items is self._device_items else with_prelude(items, device.shared.library)
        return Side(unit, device.shared, device.lacks_header, sources_of(items), self._path, device)


def _parameter_count(function: Function) -> int:
    return len(function.node.parameters)


def _outline(symbol: ir.Symbol) -> tuple[object, ...]:
    return symbol.scope, len(symbol.parameters), symbol.template_arguments
