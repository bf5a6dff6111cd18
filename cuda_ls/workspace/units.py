"""Finds a file's headers, and compiles it for the host and for each distinct device text."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cuda_ls.analysis.observers import OBSERVERS
from cuda_ls.cuda import predefined
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.headers import is_system_header
from cuda_ls.flow.unit import Unit
from cuda_ls.project.settings import Settings
from cuda_ls.syntax.assumptions import Assumptions
from cuda_ls.syntax.macros import Macro, parse_definition
from cuda_ls.syntax.preprocess import Inclusion, Preprocessor
from cuda_ls.syntax.reader import Reader
from cuda_ls.syntax.scan import Scan, scan
from cuda_ls.text.source import Source
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.listing import is_header

_HOST_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")


class Compilation(NamedTuple):
    host: Unit
    devices: list[tuple[Unit, tuple[Arch, ...]]]
    sources: dict[str, Source]
    """Every file that was read."""
    readings: dict[Unit, Inclusion]
    """The file as each unit reads it, the host first."""


class Headers:
    def __init__(self, scan: Callable[[Source], Scan], index: Index, folders: tuple[str, ...]) -> None:
        self.scan = scan
        self.index = index
        self.folders = folders
        self.found: dict[tuple[str, str, bool], Source | None] = {}

    def find(self, name: str, includer: str, quoted: bool) -> Source | None:
        key = name, os.path.dirname(includer), quoted
        if key not in self.found:
            self.found[key] = self._search(name, includer, quoted)
        return self.found[key]

    def _search(self, name: str, includer: str, quoted: bool) -> Source | None:
        is_system = is_system_header(name)
        own = [os.path.dirname(includer)] if quoted else []
        # A copy of the toolkit's or the system's headers on the include path is not the project's code.
        for folder in own + ([] if is_system else list(self.folders)):
            if source := self.index.read_in(folder, name):
                return source
        return None if is_system else self.index.header(name, includer)


def _preprocessor(
    headers: Headers, source: Source, settings: Settings, as_cuda: bool, of_device: dict[str, str | None]
) -> Preprocessor:
    """With the macros that hold before the first line."""
    preamble, platform = settings.preamble, settings.target.platform
    bodies = (
        predefined.compiler_macros(settings.target.toolkit, as_cuda, preamble.by_clang, platform) | of_device
    )
    bodies |= dict.fromkeys(preamble.implied, "1") | dict.fromkeys(preamble.opaque)
    defined = [
        parsed[0]
        for text in settings.defines
        if (parsed := parse_definition(text.replace("=", " ", 1) if "=" in text else f"{text} 1"))
    ]
    preprocessor = Preprocessor(
        headers, [*(Macro(name, None, body) for name, body in bodies.items()), *defined]
    )
    macros = preprocessor.macros
    macros.platform = platform
    macros.never_assumed = re.compile(predefined.never_assumed_macros(preamble.by_clang, platform))
    if as_cuda:
        macros.built_in = re.compile(predefined.QUALIFIERS)
    macros.allow(predefined.MAY_BE_PREDEFINED)
    macros.allow(predefined.MAY_BE_DEFINED_ON[platform])
    macros.allow("|".join(preamble.possible))
    if of_device and not settings.target.archs:
        macros.allow(predefined.OF_SUFFIXED_ARCHS)
    if is_header(source.path):
        preprocessor.starts_in_header = True
        macros.allow("CUDA_VERSION")  # Its includer may have included cuda.h.
    return preprocessor


class Compiler:
    def __init__(self) -> None:
        self.reader = Reader()
        self._scans: WeakKeyDictionary[Source, Scan] = WeakKeyDictionary()

    def scan(self, source: Source) -> Scan:
        if source not in self._scans:
            self._scans[source] = scan(source.text)
        return self._scans[source]

    def compile(
        self,
        source: Source,
        settings: Settings,
        index: Index,
        earlier: Compilation | None,
        host_only: bool = False,
        assumed: Assumptions | None = None,
    ) -> Compilation:
        """`earlier` is used up: its units are updated in place where the edit allows."""
        headers = Headers(self.scan, index, settings.include_dirs)
        target = settings.target
        by_nvcc = not source.path.lower().endswith(_HOST_SUFFIXES) or "__global__" in self.scan(source).code
        spare = (
            [earlier.host, *(unit for unit, _ in earlier.devices if unit is not earlier.host)]
            if earlier
            else []
        )

        def preprocess(of_device: dict[str, str | None]) -> tuple[Preprocessor, Inclusion]:
            preprocessor = _preprocessor(headers, source, settings, by_nvcc, of_device)
            preprocessor.assumed = assumed or {}
            return preprocessor, preprocessor.read(source, pre_includes=settings.preamble.headers)

        readings: dict[Unit, Inclusion] = {}

        def build(preprocessor: Preprocessor, main: Inclusion) -> Unit:
            items = self.reader.items(main, preprocessor.macros)
            unit = spare.pop(0) if spare else None
            if not (unit and unit.update(items, preprocessor.macros)):
                unit = Unit(source.path, items, preprocessor.macros, self.reader, OBSERVERS)
            readings[unit] = main
            return unit

        for_host, main = preprocess({})
        host = build(for_host, main)
        has_device_text = for_host.tests_arch and by_nvcc and not host_only
        groups: dict[tuple[object, ...], tuple[Unit, tuple[Arch, ...]]] = {
            tuple(for_host.outcomes): (host, ())
        }
        used = []
        for arch in (target.archs or (None,)) if has_device_text else ():
            for_device, main = preprocess(predefined.device_macros(arch))
            key: tuple[object, ...] = tuple(for_device.outcomes)
            unit, archs = groups.get(key) or (build(for_device, main), ())
            if unit is not host and any(
                "__CUDA_ARCH__" in item.parsed.expansion.names for item in unit.items
            ):
                key += (arch,)  # The code holds this arch's number, so no other arch can share it.
            groups[key] = unit, (*archs, arch) if arch else archs
            used.append(key)
        sources = {each.path: each for each in (source, *headers.found.values()) if each}
        devices = [groups[key] for key in dict.fromkeys(used)] or [(host, target.archs)]
        return Compilation(host, devices, sources, readings)
