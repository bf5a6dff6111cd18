"""Collects a host's compilations, and the kernels that are not seen to reach one."""

import re

from cuda_ls.embedded.mapped import Text
from cuda_ls.embedded.templates import unfilled
from cuda_ls.embedded.values import Module

KERNEL = re.compile(r"__global__[^;{}`]{1,4000}\)[^;(){}`]{0,200}\{")
"""Tells a definition from prose about one."""


def _kernels(text: Text) -> set[int]:
    return {text.place(found.start(), found.start() + 1)[0] for found in re.finditer("__global__", text.text)}


class Modules:
    def __init__(self) -> None:
        self._compiled: dict[object, Module] = {}
        self._strings: dict[object, Text] = {}
        """Those with a kernel, in the order of their making. One that is added to replaces itself."""

    def add(self, module: Module) -> Module:
        key = module.source, module.library, module.options, module.has_unknown_options
        return self._compiled.setdefault(key, module)

    def saw(self, text: Text) -> None:
        if (last := text.text.rfind("__global__")) >= 0:
            key = text.pieces[0], hash(text.text[:last])
            known = self._strings.get(key)
            if known is None or not known.text.startswith(text.text):
                self._strings.pop(key, None)
                self._strings[key] = text

    def all(self) -> list[Module]:
        modules = list(self._compiled.values())
        compiled = {place for module in modules for place in _kernels(module.source)}
        latest = {place: text for text in self._strings.values() for place in _kernels(text)}
        loose = dict.fromkeys(text for place, text in latest.items() if place not in compiled)
        sources = (source for source in map(unfilled, loose) if KERNEL.search(source.text))
        return modules + [Module(source, None, has_unknown_options=True) for source in sources]
