"""One hand-written build file, read with as much effort as it takes to find a source in it."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cuda_ls.cuda.arch_lists import Host
from cuda_ls.cuda.platforms import Platform
from cuda_ls.project.allowance import MAX_STEPS, STEPS_WORTH_WAITING_FOR, Allowance
from cuda_ls.project.builds.compilation import BLOW_UPS, TOO_COMPLEX, Effort, Findings
from cuda_ls.project.layout import CMAKE_LISTS, MAKEFILES
from cuda_ls.project.view import View
from cuda_ls.text.files import Files
from cuda_ls.text.source import Span

_ABOUT_CUDA = re.compile(r"(?i)nvcc|cuda|\.cu\b")


class BuildKey(NamedTuple):
    path: str
    root: str
    host: Host
    cache: str | None = None
    callers: tuple[str, ...] = ()


class Build:
    def __init__(
        self, files: Files, key: BuildKey, put_off: Callable[[BuildKey], object] | None = None
    ) -> None:
        """With `put_off`, a reading that takes long is given up, and left to that."""
        self.key = key
        self.is_put_off = False
        self._put_off = put_off
        self.view = View(files, key.root)
        self._readings: dict[Effort, Findings] = {}

    @property
    def is_about_cuda(self) -> bool:
        return any(_ABOUT_CUDA.search(source.text) for source in self.view.sources.values())

    @property
    def platform(self) -> Platform | None:
        """None for a build that works on any."""
        return next(self.readings()).platform

    def readings(self) -> Iterator[Findings]:
        for effort in Effort:
            if effort not in self._readings:
                self._readings[effort] = self._read(effort)
            yield self._readings[effort]
            if not self._readings[effort].has_options:
                return

    def _read(self, effort: Effort) -> Findings:
        path, _, host, cache, callers = self.key
        name, view, findings = os.path.basename(path), self.view, Findings()
        source = view.read(path)
        if source is None and not cache:
            findings.unreadable[os.path.dirname(path)] = f"{view.where(Span(path, 0, 0))} cannot be read"
            return findings
        view.allowance = Allowance(STEPS_WORTH_WAITING_FOR if self._put_off else MAX_STEPS)
        # Each reader loads only when its kind of file is met, so that a lone source starts fast.
        try:
            if name == CMAKE_LISTS:
                from cuda_ls.project.builds.cmake import interpreter

                return interpreter.read(view, path, host, effort, cache)
            if name in MAKEFILES:
                from cuda_ls.project.builds.make import recipes

                is_from_cmake = source and source.text.startswith("# CMAKE generated")
                return findings if is_from_cmake else recipes.read(view, path, host, effort, callers)
            if name == "setup.py":
                from cuda_ls.project.builds.setup_py import extensions

                return extensions.read(view, path, host, effort)
            from cuda_ls.project.builds import visual_studio

            return visual_studio.read(view, path, host)
        except BLOW_UPS:
            if self._put_off:
                self.is_put_off = True
                self._put_off(self.key)
            else:
                findings.unreadable[os.path.dirname(path)] = view.notice(Span(path, 0, 0), TOO_COMPLEX)
            return findings
