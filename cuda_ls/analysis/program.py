"""What rules ask about: one file, built for the host and for some of its archs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Protocol, TypeVar

from cuda_ls.analysis.call_table import CallTable
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.target import Target
from cuda_ls.flow.events import Launch
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.unit import Unit
from cuda_ls.sema.entities import Instance
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Site
from cuda_ls.text.source import Source

_Result = TypeVar("_Result")


class Sources(Protocol):
    """The rest of the project."""

    def mentioning(self, name: str, path: str) -> list[str]:
        """The other files that have this identifier, nearest to `path` first."""

    def defining(self, name: str, path: str) -> list[str]:
        """Those of them that may define it."""

    def using(self, name: str, path: str) -> list[str]:
        """Those that have it within a body."""

    def text(self, path: str) -> str: ...

    def program(self, path: str) -> Program | None:
        """Of another file, as the host compiles it."""

    def can_refer(self, other: str, name: str, scope: str, path: str) -> bool:
        """Whether `other` can mean the function that `path` declares, in the class or namespace `scope`."""

    def calls_to(self, name: str, path: str) -> CallTable:
        """The part of a file's call table that is about functions of this name."""


class Program:
    def __init__(
        self, host: Unit, device: Unit, archs: tuple[Arch, ...], target: Target, sources: Sources
    ) -> None:
        self.host = host
        self.device = device
        self.archs = archs
        """Those of the target for which `device` is the text. Empty if the target is unknown."""
        self.target = target
        self.sources = sources
        self.variants = [self]
        """This file's programs, one for each text that the archs compile."""
        self.pinned_types: tuple[str, ...] = ()
        """Those whose storage the user says is pinned."""
        self._passes: dict[Callable[[Program], object], object] = {}

    @property
    def path(self) -> str:
        return self.host.path

    def result(self, run: Callable[[Program], _Result]) -> _Result:
        """What a pass gives, computed once."""
        if run not in self._passes:
            self._passes[run] = run(self)
        return self._passes[run]  # type: ignore[return-value]

    def release(self) -> None:
        """Breaks the cycles that hold most of it, after which it must not be used.

        Reference counts then free that part, several times as fast as the cycle collector would.
        """
        for unit in {self.host, self.device}:
            unit.release()
        vars(self).clear()

    @cached_property
    def host_code(self) -> list[Summary]:
        """The file's host functions, and what they call in its headers."""
        roots = [root for root in self.host.roots() if root.function.runs_on_host]
        return list(_reach(self.host, roots, {}).values())

    @cached_property
    def device_code(self) -> list[Summary]:
        """The file's kernels and device functions, the kernels that it launches, and all that they call."""
        kernels = [
            launch.kernel for summary in self.host_code for launch in summary.launches if launch.kernel
        ]
        kernels += [
            each for summary in self.host_code for each in summary.referenced if each.function.is_kernel
        ]
        reached: dict[Instance, Summary] = {}
        self.device.reach(filter(None, map(self.device.counterpart, kernels)), reached)
        # A `__host__ __device__` function that only the host calls never runs on the device.
        called = {
            callee.function.site.span
            for each in self.host_code
            for callee in each.callees
            if callee.function.runs_on_device
        }
        roots = [root for root in self.device.roots() if root.function.runs_on_device]
        _reach(
            self.device,
            [
                root
                for root in roots
                if not root.function.runs_on_host or root.function.site.span not in called
            ],
            reached,
        )
        self.device.reach(
            [
                launch.kernel
                for summary in list(reached.values())
                for launch in summary.launches
                if launch.kernel
            ],
            reached,
        )
        return list(reached.values())

    @cached_property
    def device_set(self) -> set[Summary]:
        return set(self.device_code)

    @cached_property
    def code(self) -> list[Summary]:
        return self.host_code + [summary for summary in self.device_code if not summary.function.runs_on_host]

    @cached_property
    def kernels(self) -> list[Summary]:
        return [summary for summary in self.device_code if summary.function.is_kernel]

    @cached_property
    def launches(self) -> list[Launch]:
        """Each as written, and again with the arguments of each chain of callers."""
        return sorted(
            (launch for summary in self.code for launch in summary.launches), key=lambda each: len(each.via)
        )

    def kernel_of(self, launch: Launch) -> Summary | None:
        instance = self.device.counterpart(launch.kernel) if launch.kernel and self.device_code else None
        return self.device.cache.summaries.get(instance) if instance else None

    def called_by(self, summary: Summary) -> list[Summary]:
        """Itself, and everything that it calls, directly or not."""
        if not summary.callees and not summary.referenced:
            return [summary]
        reached: dict[Instance, Summary] = {}
        self.device.reach([summary.instance] if summary.instance else [], reached)
        return list(reached.values())

    @cached_property
    def files(self) -> dict[str, tuple[Source, str]]:
        """The file and its headers, each with its code: the text without comments and directives."""
        return {item.file.source.path: (item.file.source, item.file.scan.code) for item in self.host.items}

    def mentions(self, name: str, within: Site | None = None) -> int:
        """How often an identifier is written in one declaration, or else in the file and its headers."""
        if within:
            item = within.item
            return IDENTIFIER.findall(item.file.scan.code, item.start, item.end).count(name)
        return sum(len(re.findall(rf"\b{re.escape(name)}\b", text)) for text in self._texts if name in text)

    @cached_property
    def _texts(self) -> list[str]:
        definitions = [each.macro for history in self.host.macros.history.values() for each in history]
        bodies = "\n".join(macro.body or "" for macro in definitions if macro)
        return [bodies, *(code for _, code in self.files.values())]


def _reach(
    unit: Unit, roots: Iterable[Instance], reached: dict[Instance, Summary]
) -> dict[Instance, Summary]:
    """A template is walked with unknown arguments only if nothing has instantiated it by then."""
    seen: set[object] = set()
    counted = 0
    for root in roots:
        if root.is_generic:
            seen.update(instance.function.node for instance in list(reached)[counted:])
            counted = len(reached)
            if root.function.node in seen:
                continue
        unit.reach([root], reached)
    return reached
