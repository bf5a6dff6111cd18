"""What a file is built for, and what it must run on."""

from typing import NamedTuple

from cuda_ls.cuda.archs import CAPABILITIES, Arch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.platforms import Platform
from cuda_ls.cuda.toolkits import Toolkit
from cuda_ls.text.source import Span


class Origin(NamedTuple):
    """Where a setting came from."""

    label: str
    span: Span | None = None


class ArchFlag(NamedTuple):
    """An architecture, where it is written in a hand-written build file or the configuration."""

    arch: Arch
    span: Span


class Contradiction(NamedTuple):
    """What the build compiles for, when the configuration says otherwise."""

    build: tuple[Arch, ...]
    origin: Origin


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
    relaxed_constexpr: bool | None = None
    flags: tuple[ArchFlag, ...] = ()
    unknown_reason: str | None = None
    """Why the arch is unknown, for the user. Beside known archs: why the build may have more."""
    contradiction: Contradiction | None = None
    virtual: tuple[Arch, ...] = ()
    """As in `Images`. Read `archs` instead."""
    arch_is_assumed: bool = False
    """No build is known to compile the file: this is what a bare nvcc, or a rule that fits, would use."""
    arch_is_borrowed: bool = False
    """No build names the file, and these are the archs of the sources near it."""
    platform: Platform = Platform.LINUX
    platform_source: str | None = None
    """The build file or the setting that decides it. None if it is this machine's."""

    @property
    def images(self) -> Images:
        return Images(self.cubin, self.ptx, self.virtual)

    @property
    def archs(self) -> tuple[Arch, ...]:
        """The architectures that device code is compiled for: the values of `__CUDA_ARCH__`."""
        return self.images.archs

    def runs_on(self, gpu: Arch) -> bool | None:
        """None when unsure: the arch is unknown, or a Tegra part is involved."""
        answer = self.images.runs_on(gpu)
        return None if answer is False and self.unknown_reason else answer

    def usable_archs(self) -> list[Arch]:
        """The architectures, lowest first, that the toolkit knows and every gpu can run."""
        return [
            arch
            for arch in (self.toolkit.archs if self.toolkit else CAPABILITIES)
            if all(arch <= gpu for gpu in self.gpus)
            and not (arch.is_tegra and self.gpus and arch not in self.gpus)
        ]
