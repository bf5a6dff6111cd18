"""What a file is built for, and what it must run on."""

from typing import NamedTuple

from cuda_ls.cuda.archs import CAPABILITIES, Arch
from cuda_ls.cuda.toolkits import Toolkit
from cuda_ls.text.source import Span


class Origin(NamedTuple):
    """Where a setting came from."""

    label: str
    span: Span | None = None


class Target(NamedTuple):
    """What is unknown is empty or None."""

    cubin: tuple[Arch, ...] = ()
    ptx: tuple[Arch, ...] = ()
    gpus: tuple[Arch, ...] = ()
    toolkit: Toolkit | None = None
    fast_math: bool = False
    arch_origin: Origin | None = None
    arch_is_default: bool = False
    """Nobody chose the arch: it is the toolkit's default."""

    @property
    def archs(self) -> tuple[Arch, ...]:
        """The architectures that device code is compiled for: the values of `__CUDA_ARCH__`."""
        return tuple(sorted({*self.cubin, *self.ptx}))

    def usable_archs(self) -> list[Arch]:
        """The architectures, lowest first, that the toolkit knows and every gpu can run."""
        return [
            arch
            for arch in CAPABILITIES
            if (self.toolkit is None or self.toolkit.knows(arch)) and all(arch <= gpu for gpu in self.gpus)
        ]
