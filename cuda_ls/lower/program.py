"""The IR of one file's functions, made as it is asked for."""

from functools import cached_property

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.counterparts import counterpart
from cuda_ls.lower.frame import Shared, Side
from cuda_ls.lower.functions import function_of
from cuda_ls.lower.prelude import Library
from cuda_ls.lower.spelling import sources_of
from cuda_ls.lower.units import with_prelude
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.translation_unit import TranslationUnit


class Lowering:
    """It reads the units' items and changes nothing in them. It is of no use once they are edited."""

    def __init__(self, host: TranslationUnit, device: TranslationUnit) -> None:
        self._host_items = host.items
        self._device_items = device.items

    def host_function(self, instance: Instance) -> ir.Function:
        return function_of(self._host, counterpart(self._host.unit, instance))

    def device_function(self, instance: Instance) -> ir.Function:
        return function_of(self._device, counterpart(self._device.unit, instance))

    @cached_property
    def _device(self) -> Side:
        library, items = Library(), self._device_items
        lacks_header = any(item.file.lacks_header for item in items)
        return Side(with_prelude(items, library), Shared(library), lacks_header, sources_of(items))

    @cached_property
    def _host(self) -> Side:
        device, items = self._device, self._host_items
        unit = device.unit if items is self._device_items else with_prelude(items, device.shared.library)
        return Side(unit, device.shared, device.lacks_header, sources_of(items), device)
