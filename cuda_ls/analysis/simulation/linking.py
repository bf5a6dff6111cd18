"""Finds the code of other files for a run, and lowers it when it is first called."""

from weakref import WeakKeyDictionary

from cuda_ls.analysis.link_index import definers
from cuda_ls.analysis.program import Program
from cuda_ls.flow.unit import Unit
from cuda_ls.ir import nodes as ir
from cuda_ls.lower.program import Lowering
from cuda_ls.machine.process import Linker
from cuda_ls.text.source import Source

_MAX_FILES = 8
"""That one check reads for definitions. Each costs about as much as the checked file did."""
_LOWERINGS: WeakKeyDictionary[Unit, Lowering] = WeakKeyDictionary()
"""The checks of many files call into the same few others."""


class ProjectLinker(Linker):
    def __init__(self, program: Program) -> None:
        super().__init__(program.path)
        self.own = Lowering(program.host, program.device)
        self.sources: dict[str, Source] = {}
        """Of the other files that were used, into which a finding's related places may lead."""
        self._program = program
        self._lowerings: dict[str, Lowering] = {}
        self._definitions: dict[ir.Symbol, ir.Function | None] = {}

    def lowering_of(self, other: Program) -> Lowering:
        if other.path not in self._lowerings:
            known = _LOWERINGS.get(other.host)
            if known is None or known.items is not other.host.items:
                known = _LOWERINGS[other.host] = Lowering(other.host, other.host)
            self._lowerings[other.path] = known
            self.sources |= {path: source for path, (source, _) in other.files.items()}
        return self._lowerings[other.path]

    def definition(self, symbol: ir.Symbol) -> ir.Function | None:
        if symbol not in self._definitions:
            found = [self.own.definition(symbol)]
            if found == [None]:
                found = [each.definition(symbol) for each in self._defining(symbol.name, symbol.on_device)]
            functions = [function for function in found if function]
            self._definitions[symbol] = functions[0] if len(functions) == 1 else None
        return self._definitions[symbol]

    def variable(self, declared: ir.Global) -> ir.Global | None:
        lowerings = [self.own, *self._defining(declared.name, on_device=False)]
        found = [variable for each in lowerings if (variable := each.variable(declared.linked_as))]
        return found[0] if len(found) == 1 else None

    def _defining(self, name: str, on_device: bool) -> list[Lowering]:
        paths = definers(self._program, name)
        if len(self._lowerings.keys() | paths) > _MAX_FILES:
            return []
        programs = [other for path in paths if (other := self._program.sources.program(path))]
        return [
            self.lowering_of(other)
            for other in programs
            if self._is_of_this_program(other) and not (on_device and _has_device_text(other))
        ]

    def _is_of_this_program(self, other: Program) -> bool:
        return not (_has_main(self._program) and _has_main(other))


def _has_main(program: Program) -> bool:
    return "main" in program.host.scope.names


def _has_device_text(other: Program) -> bool:
    """Other files are read only as the host compiles them."""
    return "__CUDA_ARCH__" in other.files[other.path][0].text
