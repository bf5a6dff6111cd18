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
        self._strings: dict[int, Text] = {}
        """By the place of a kernel, the last text that was made from it."""
        self._seen: set[object] = set()

    def add(self, module: Module) -> Module:
        key = module.source, module.library, module.options, module.has_unknown_options
        return self._compiled.setdefault(key, module)

    def saw(self, text: Text) -> None:
        if (
            "__global__" in text.text
            and (key := (hash(text.text), text.pieces[0], text.pieces[-1])) not in self._seen
        ):
            self._seen.add(key)
            self._strings |= dict.fromkeys(_kernels(text), text)

    def all(self) -> list[Module]:
        modules = list(self._compiled.values())
        compiled = {place for module in modules for place in _kernels(module.source)}
        loose = dict.fromkeys(text for place, text in self._strings.items() if place not in compiled)
        sources = (source for source in map(unfilled, loose) if KERNEL.search(source.text))
        return modules + [Module(source, None, has_unknown_options=True) for source in sources]
