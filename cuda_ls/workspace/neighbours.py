"""What the check of one file asks about the project's other files."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from cuda_ls.analysis.call_table import Callee, CallTable
from cuda_ls.analysis.errors.launch_checks import call_table
from cuda_ls.analysis.program import Program
from cuda_ls.project.settings import Settings
from cuda_ls.text.errors import InputError
from cuda_ls.text.structs import struct
from cuda_ls.workspace.definitions import Definitions
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.inputs import Inputs, Recorder
from cuda_ls.workspace.referring import Referring
from cuda_ls.workspace.units import Compilation, Compiler

_MAX_COMPILATIONS = 8
"""They are large. Their call tables are small, and all are kept."""

_Calls = dict[str, list[list[Any]]]
"""A call table as plain data: by name, each callee followed by its callers."""


@struct
class _Compiled:
    inputs: Inputs
    settings: Settings
    compilation: Compilation
    program: Program | None = None
    asker: Inputs | None = None
    """The check for which `program` was made."""


class Neighbours:
    def __init__(
        self,
        recorder: Recorder,
        compiler: Compiler,
        settings: Callable[[str], Settings],
        index: Callable[[str], Index],
    ) -> None:
        self._recorder = recorder
        self._compiler = compiler
        self._settings = settings
        self._index = index
        self._compiled: dict[str, _Compiled] = {}
        self.follows_typing = False
        """Update an open file's model in place. That ends the results which were worked out from it."""
        self._mentioning = recorder.question(
            "mentions", lambda name, path: index(path).mentioning(name, path)
        )
        self._can_refer = recorder.question("refers", Referring(recorder, compiler.scan, index).can_refer)
        definitions = Definitions(recorder, compiler.scan, index)
        self._defining = recorder.question("defines", definitions.defining)
        self._using = recorder.question("uses", definitions.using)
        self._calls_to = recorder.question("calls", self._look_up_calls)

    def mentioning(self, name: str, path: str) -> list[str]:
        return self._mentioning(name, path)

    def defining(self, name: str, path: str) -> list[str]:
        return self._defining(name, path)

    def using(self, name: str, path: str) -> list[str]:
        return self._using(name, path)

    def can_refer(self, other: str, name: str, scope: str, path: str) -> bool:
        return self._can_refer(other, name, scope, path)

    def calls_to(self, name: str, path: str) -> CallTable:
        return self._calls_to(name, path)

    def text(self, path: str) -> str:
        source = self._index(path).read(path)
        return source.text if source else ""

    def program(self, path: str) -> Program | None:
        compiled = self._compile(path)
        if compiled is None:
            return None
        # A program keeps what its passes have asked of other files, and each check must record that itself.
        if compiled.program is None or compiled.asker is not self._recorder.current or not compiled.asker:
            host = compiled.compilation.host
            compiled.program = Program(host, host, (), compiled.settings.target, self)
            compiled.asker = self._recorder.current
        return compiled.program

    def _compile(self, path: str) -> _Compiled | None:
        known = self._compiled.pop(path, None)
        if known and self._recorder.holds(known.inputs):
            self._recorder.use(known.inputs)
        else:
            index, earlier = self._index(path), None
            if (
                known
                and self.follows_typing
                and path in index.files.buffers
                and not self._recorder.is_assuming
            ):
                known.inputs.revoke()
                earlier = known.compilation
            with self._recorder.recording() as inputs:
                settings, source = self._settings(path), index.read(path)
                if source is None:
                    return None
                try:
                    compilation = self._compiler.compile(source, settings, index, earlier, host_only=True)
                except InputError:  # Its own check says why.
                    return None
            known = _Compiled(inputs, settings, compilation)
        self._compiled[path] = known
        if len(self._compiled) > _MAX_COMPILATIONS:
            del self._compiled[next(iter(self._compiled))]
        return known

    def _look_up_calls(self, name: str, path: str) -> CallTable:
        """Only one name's part of the table, so that other edits to the file leave the asker's result."""
        calls = self._recorder.fact(("calls", path), lambda: self._calls(path), self._settings(path))
        rows = calls.get(name, [])
        return {Callee(*callee): {Callee(*caller) for caller in callers} for callee, *callers in rows}

    def _calls(self, path: str) -> _Calls:
        program, calls = self.program(path), defaultdict(list)
        for callee, callers in (call_table(program) if program else {}).items():
            calls[callee.name].append([callee, *callers])
        return dict(calls)
